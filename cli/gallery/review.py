"""``mpxface review``."""

import click

from ..output import printable
from ..wording import count
from .options import gallery_argument, open_gallery


@click.command()
@gallery_argument
@click.option("-o", "--output", default="review.html", show_default=True, help="The page to write.")
@click.option(
    "--most-faces",
    type=click.IntRange(1, 50_000),
    default=5000,
    show_default=True,
    help="How many faces the page may hold.",
)
def review(path: str, output: str, most_faces: int) -> None:
    """Write a page on which to name, confirm and reject faces by eye.

    The page needs no server or network. It saves your decisions in a file for 'mpxface name'.
    """
    with open_gallery(path) as gallery:
        n_faces = gallery.review(output, most_faces=most_faces)
    click.echo(printable(f"Saved {output}, with {count(n_faces, 'face')}. Open it in a browser."))
