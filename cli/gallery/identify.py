"""``mpxface identify``."""

import collections
import contextlib
import dataclasses
import mimetypes
import sys
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpxface.exceptions import InputError

from ..options import device_option, jobs_option, scheduler_option
from ..output import count_omissions, warn
from ..wording import count, for_command_line
from .options import cropped_option, far_option, gallery_argument, open_gallery
from .result_files import ResultFile
from .result_formats import FORMATS

if TYPE_CHECKING:
    from mpxface.gallery import Gallery

# Formats that people ask for, and that Python's table of types lacks.
_OTHER_FORMATS = ".db", ".jsonl", ".mat", ".ndjson", ".npz", ".parquet", ".sqlite", ".xmp", ".yml"


@click.command()
@gallery_argument
@click.argument("photos", nargs=-1, required=True)
@click.option(
    "--top",
    type=click.IntRange(1, 1000),
    default=1,
    show_default=True,
    help="How many candidates to list for each face.",
)
@far_option
@cropped_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(list(FORMATS)),
    help="[default: table; with --output, json for a .json file and otherwise csv]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the results to this new file, as they come.",
)
@click.option(
    "--resume",
    is_flag=True,
    help="Go on with the photos that are new to --output, or have changed.",
)
@click.option(
    "--annotate",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save copies of the photos here, with boxes and names drawn on.",
)
@jobs_option
@device_option
@scheduler_option
@count_omissions()
def identify(
    path: str,
    photos: tuple[str, ...],
    top: int,
    output_format: str | None,
    output: Path | None,
    resume: bool,
    n_jobs: int | None,
    device: str,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Name every face in files, folders and archives of photos.

    A face is a 'match' or 'unknown'; a photo may instead be 'no-face' or 'error'. The exit status
    is 1 if any photo is an 'error'.

    \b
    Examples:
      mpxface identify people.db inbox/ --top 3
      mpxface identify people.db inbox/ --output names.csv --resume --annotate drawn/
    """
    from mpxface._compute.distributed import connect
    from mpxface._io.walking import PhotosLike, as_arguments, walk_photos

    if output:
        _check_suffix(output, output_format)
    if output_format is None:
        output_format = "table" if not output else "json" if _is_json(output) else "csv"
    if resume and (not output or output_format == "table"):
        raise click.UsageError("--resume needs an --output file in csv or json.")
    statuses: collections.Counter[str] = collections.Counter()
    # Rows on the terminal would tear a bar, and show the progress themselves.
    has_bar = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
    with connect(scheduler) as client, open_gallery(path, n_jobs, device, has_bar) as gallery:
        results = ResultFile(output, FORMATS[output_format](top), _conditions(gallery, options))
        if results.is_begun and not resume:
            raise InputError(
                f"{output} exists. Give --resume to go on with it, or name a new file."
            )
        inputs: PhotosLike = photos
        if results.is_begun:
            inputs = listed = list(walk_photos(as_arguments(photos)))
            results.resume(photo.file for photo in listed)
        found = gallery.identify_each(inputs, top=top, skip=results.holds, client=client, **options)
        with results.writing() as write, contextlib.closing(found):
            for rows in found:
                if error := rows[0].error:
                    rows = [dataclasses.replace(rows[0], error=for_command_line(error))]
                write(rows)
                statuses.update(["photo", *(row.status for row in rows)])
                if error:
                    warn(error)

    earlier = f" ({results.n_earlier:,} more were done before)" if results.n_earlier else ""
    click.echo(
        f"{count(statuses['photo'], 'photo')}{earlier}: {count(statuses['match'], 'face')} named, "
        f"{statuses['unknown']:,} unknown, {count(statuses['no-face'], 'photo')} without a face.",
        err=True,
    )
    if statuses["error"]:
        raise click.ClickException(f"{count(statuses['error'], 'photo')} could not be used.")


def _conditions(gallery: Gallery, options: dict[str, Any]) -> dict[str, Any]:
    return {
        "the gallery": gallery.revision,
        "mpxface's version": metadata.version("mpxface"),
        "--far": options["far"],
        "--cropped or --detect": options["cropped"],
        "--annotate": options["annotate"] and str(options["annotate"].resolve()),
    }


def _check_suffix(output: Path, output_format: str | None) -> None:
    """Raise if a file's name promises another format than it would hold."""
    from mpxface._io.formats import format_by_name

    suffix = output.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise click.UsageError(f"Name {output.with_suffix('.csv')}, which a spreadsheet can open.")
    # A file that holds something is resumed or refused, whatever its name.
    is_new = not (output.exists() and output.stat().st_size)
    if is_new and output_format is None and suffix not in (".csv", ".json", ".txt", ".log"):
        registered, encoding = mimetypes.MimeTypes().guess_file_type(output)
        if registered or encoding or suffix in _OTHER_FORMATS or format_by_name(output.name):
            raise click.UsageError(
                f"identify writes CSV or JSON, not {suffix}. End the name in .csv or .json."
            )


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
