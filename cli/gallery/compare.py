"""``mpxface compare``."""

import dataclasses
import sys
from typing import Any

import click

from mpxface._registry import NAMED_METHODS

from .. import options, output
from .options import reporting


@click.command()
@click.argument("first", metavar="PHOTO")
@click.argument("second", metavar="PHOTO")
@click.option(
    "--method",
    type=click.Choice(list(NAMED_METHODS)),
    metavar="NAME",
    default="fused",
    show_default=True,
    help="As for eval. On everyday photos, sface recognises far more pairs.",
)
@click.option(
    "--far",
    type=options.Rate(),
    default="1%",
    show_default=True,
    help="The share of different people to be called a match.",
)
@click.option(
    "--cropped/--detect",
    default=None,
    help="Take each image as a cropped face, or search it for faces. [default: worked out]",
)
@options.detector_option
@options.jobs_option
@options.format_option
def compare(first: str, second: str, output_format: str, **choices: Any) -> None:
    """Tell whether two photos are of the same person, without a gallery.

    The exit status is 0 for a match, 1 for no match and 2 for an error, such as a photo without a
    face. No match means too little likeness to tell, and does not prove two people.
    """
    from mpxface import gallery

    with reporting() as progress:
        result = gallery.compare(first, second, progress=progress, **choices)
    record = dataclasses.asdict(result)
    if output_format == "json":
        output.print_json(record)
    elif output_format == "csv":
        files = dict(zip(("first", "second"), result.files, strict=True))
        output.print_csv([files | {key: record[key] for key in ("match", "score", "threshold")}])
    else:
        click.echo(
            f"{'Match' if result else 'No match'}: the photos score {result.score:.3f}, and the "
            f"threshold is {result.threshold:.3f}."
        )
    sys.exit(0 if result else 1)
