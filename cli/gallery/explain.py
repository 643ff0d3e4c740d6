"""``mpxface explain``."""

from typing import Any

import click

from ..output import printable
from .options import cropped_option, far_option, gallery_argument, open_gallery


@click.command()
@gallery_argument
@click.argument("photo")
@click.option(
    "-o", "--output", default="why.png", show_default=True, help="The PNG or JPEG file to write."
)
@click.option("--face", default=1, show_default=True, help="Which face, counting from the largest.")
@click.option("--top", default=3, show_default=True, help="How many candidates to draw, up to 6.")
@far_option
@cropped_option
def explain(path: str, photo: str, output: str, **options: Any) -> None:
    """Draw a face, its best candidates, and which regions voted for whom."""
    with open_gallery(path) as gallery:
        figure = gallery.explain(photo, output, **options)
    click.echo(printable(f"{figure.get_suptitle()}. Saved {output}."))
