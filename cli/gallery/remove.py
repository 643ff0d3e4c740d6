"""``mpxface remove`` and ``mpxface forget``."""

import click

from ..wording import count
from .options import face_ids_option, gallery_argument, open_gallery


@click.command()
@gallery_argument
@click.argument("names", metavar="[NAME]...", nargs=-1)
@face_ids_option
def remove(path: str, names: tuple[str, ...], faces: tuple[int, ...]) -> None:
    """Erase people, with their scanned faces, or single faces. This cannot be undone."""
    if bool(names) == bool(faces):
        raise click.UsageError("Give either the names to erase, or --face.")
    with open_gallery(path) as gallery:
        n_faces = gallery.remove_faces(faces) if faces else gallery.remove(*names)
        n_left, has_scan = len(gallery.people), gallery.has_scan
    done = f"Erased {count(n_faces, 'face')}" if n_faces else "Finished an earlier removal"
    click.echo(f"{done}; {count(n_left, 'person', 'people')} left.")
    if has_scan:
        click.echo("If you have exported names, export again to update the sidecars.", err=True)


@click.command()
@gallery_argument
def forget(path: str) -> None:
    """Erase the whole scan: its faces, paths and decisions. Enrolled people stay."""
    with open_gallery(path) as gallery:
        n_photos = gallery.forget_scan()
        n_left = len(gallery.people)
    click.echo(
        f"Forgot {count(n_photos, 'photo')}; {count(n_left, 'person', 'people')} still enrolled."
    )
