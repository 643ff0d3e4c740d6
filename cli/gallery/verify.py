"""``mpxface verify``."""

import dataclasses
import sys
from typing import Any

import click

from .. import output
from ..options import format_option
from .options import cropped_option, far_option, gallery_argument, open_gallery


@click.command()
@gallery_argument
@click.argument("name")
@click.argument("photo")
@far_option
@cropped_option
@format_option
def verify(path: str, name: str, photo: str, output_format: str, **options: Any) -> None:
    """Check whether a photo is of an enrolled person.

    The exit status is 0 for a match, 1 for no match and 2 for an error, such as a photo without a
    face. This is no basis for access control: a printed photo passes.
    """
    with open_gallery(path) as gallery:
        result = gallery.verify(name, photo, **options)
    record = dataclasses.asdict(result)
    if output_format == "json":
        output.print_json(record)
    elif output_format == "csv":
        box = record.pop("box")
        output.print_csv([record | box._asdict()])
    else:
        verdict = "Match" if result.match else "No match"
        click.echo(
            f"{verdict}: {output.printable(result.name)} scores {result.score:.3f}, and the "
            f"threshold is {result.threshold:.3f}."
        )
    sys.exit(0 if result.match else 1)
