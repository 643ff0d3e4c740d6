"""``mpxface scan``."""

from typing import TYPE_CHECKING, Any

import click

from mpxface._registry import NAMED_METHODS

from .. import output
from ..options import detector_option, jobs_option, scheduler_option
from ..wording import count
from .options import cropped_option, gallery_argument, open_gallery

if TYPE_CHECKING:
    from mpxface.gallery import ScanReport


@click.command()
@gallery_argument
@click.argument("photos", nargs=-1, required=True)
@click.option(
    "--method",
    type=click.Choice(list(NAMED_METHODS)),
    help="Stored. sface is a pretrained network, and groups far better. [at first: fused]",
)
@detector_option
@cropped_option
@click.option(
    "--prune", is_flag=True, help="Forget missing photos even if their disk may only be unplugged."
)
@click.option("--restore", is_flag=True, help="Find again, unnamed, the faces that were erased.")
@jobs_option
@scheduler_option
@output.count_omissions()
def scan(
    path: str, photos: tuple[str, ...], n_jobs: int | None, scheduler: str | None, **options: Any
) -> None:
    """Find and keep every face in folders of photos, in a gallery that is made if need be.

    Only new and changed files are read, so run it again after an interruption or when you add
    photos. Names in the photos' XMP are taken over. The exit status is 1 if a photo cannot be read.

    \b
    Example:
      mpxface scan people.db archive/ --method sface
    """
    from mpxface._compute.distributed import connect

    with connect(scheduler) as client, open_gallery(path, n_jobs) as gallery:
        if not gallery.has_scan:
            click.echo(
                "A scan stores the face and the photo's path of everyone in these photos, "
                "including people who were never enrolled. 'mpxface forget' erases it.",
                err=True,
            )
        report = gallery.scan(photos, client=client, **options)
    for error in report.errors:
        output.warn(error)
    click.echo(_summarise(report))
    if report.unreachable:
        output.warn(
            f"Kept {count(len(report.unreachable), 'missing photo')}, such as "
            f"{report.unreachable[0]}, since a disk may be unplugged. If they were deleted, give "
            "--prune."
        )
    if report.errors:
        raise click.ClickException(f"{count(len(report.errors), 'photo')} could not be used.")


def _summarise(report: ScanReport) -> str:
    kinds = {
        "new": report.n_new,
        "changed": report.n_changed,
        "moved": report.n_moved,
        "unchanged": report.n_unchanged,
        "deleted": report.n_deleted,
    }
    photos = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
    imported = f", and took {count(report.n_imported, 'name')} from XMP" * bool(report.n_imported)
    return f"Photos: {photos or 'none'}. Found {count(report.n_faces, 'face')}{imported}."
