"""``mpxface remove``."""

import click

from ..wording import count
from .options import gallery_argument, open_gallery


@click.command()
@gallery_argument
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(path: str, names: tuple[str, ...]) -> None:
    """Erase people from a gallery's file. This cannot be undone."""
    with open_gallery(path) as gallery:
        n_faces = gallery.remove(*names)
        n_left = len(gallery.people)
    done = f"Erased {count(n_faces, 'face')}" if n_faces else "Finished an earlier removal"
    click.echo(f"{done}; {count(n_left, 'person', 'people')} left.")
