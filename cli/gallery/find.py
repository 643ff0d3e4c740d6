"""``mpxface find``."""

import itertools
import sys

import click

from ..options import format_option
from ..wording import count
from .options import gallery_argument, open_gallery
from .result_formats import FORMATS


@click.command()
@gallery_argument
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--like", metavar="PHOTO", help="Find the person in this photo, who need not have a name."
)
@click.option("--suggested", is_flag=True, help="Also list the faces that are only suggested.")
@format_option
def find(
    path: str, names: tuple[str, ...], like: str | None, suggested: bool, output_format: str
) -> None:
    """List someone's faces in the scanned photos. Several names mean photos of them together.

    \b
    Examples:
      mpxface find people.db "Ada Lovelace" "Jon Smith"
      mpxface find people.db --like photo.jpg --format csv
    """
    with open_gallery(path) as gallery:
        rows = gallery.find(*names, like=like, suggested=suggested)
    form = FORMATS[output_format](1, has_ids=True)
    entries = [form.write(list(own)) for _, own in itertools.groupby(rows, lambda row: row.file)]
    sys.stdout.write(form.head + form.separator.join(entries) + form.foot)
    sys.stdout.flush()
    click.echo(f"{count(len(rows), 'face')} in {count(len(entries), 'photo')}.", err=True)
