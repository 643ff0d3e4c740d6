"""``mpxface groups``."""

import sys
from typing import TYPE_CHECKING

import click

from mpxface._utils.text import for_spreadsheet, printable

from .. import output
from ..options import format_option
from ..wording import count
from .options import gallery_argument, open_gallery

if TYPE_CHECKING:
    from mpxface.gallery import Group

_MAX_LISTED = 50


@click.command()
@gallery_argument
@format_option
def groups(path: str, output_format: str) -> None:
    """List the scanned faces that have no name, grouped by person, largest first.

    The table has the 50 largest groups, and CSV and JSON have every face. Names that you type into
    the CSV can be applied with 'mpxface name'.
    """
    with open_gallery(path) as gallery:
        found = gallery.groups()
    if output_format == "json":
        output.print_json_list(
            {"group": n, "faces": [face._asdict() for face in faces]} for n, faces in found
        )
    elif output_format == "csv":
        rows = (
            [number, face.id, "", for_spreadsheet(face.file), *face.box]
            for number, faces in found
            for face in faces
        )
        sys.stdout.write(
            output.csv_lines([["group", "id", "name", "file", "x", "y", "width", "height"], *rows])
        )
    else:
        _print_table(found)


def _print_table(found: list[Group]) -> None:
    if found:
        click.echo("group   faces  such as")
    for number, faces in found[:_MAX_LISTED]:
        click.echo(f"{number:>5} {len(faces):>7,}  {printable(faces[0].file)}")
    n_alone = sum(len(faces) == 1 for _, faces in found)
    click.echo(
        f"{count(sum(len(faces) for _, faces in found), 'unnamed face')}: "
        f"{count(len(found) - n_alone, 'group')} of two or more, and {n_alone:,} alone."
    )
