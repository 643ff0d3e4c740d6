"""``mpxface export``."""

import click

from ..output import printable, warn
from ..wording import count
from .options import gallery_argument, open_gallery

_MOST_WARNINGS = 20


@click.command()
@gallery_argument
@click.option("--xmp", is_flag=True, help="Write face regions and names to XMP sidecars.")
@click.option(
    "--dry-run", is_flag=True, help="List the sidecars that would be written, and write none."
)
@click.option(
    "--short-names",
    is_flag=True,
    help="Call a new sidecar a.xmp, as Lightroom does, and not a.jpg.xmp.",
)
def export(path: str, xmp: bool, dry_run: bool, short_names: bool) -> None:
    """Write the named faces of scanned photos where other programs can read them.

    All else in an existing sidecar is kept, and no photo is changed. The exit status is 1 if a
    photo is left out.
    """
    if not xmp:
        raise click.UsageError("Give --xmp to write sidecars. For a table, use 'mpxface find'.")
    with open_gallery(path) as gallery:
        report = gallery.export_xmp(dry_run=dry_run, short_names=short_names)
    if dry_run:
        for verb, sidecars in ("create", report.created), ("update", report.updated):
            for sidecar in sidecars:
                click.echo(printable(f"{verb} {sidecar}"))
    for problem in report.problems[:_MOST_WARNINGS]:
        warn(problem)
    create, update = ("Would create", "update") if dry_run else ("Created", "updated")
    click.echo(
        f"{create} {count(len(report.created), 'sidecar')} and {update} {len(report.updated):,}; "
        f"{report.n_unchanged:,} needed no change."
    )
    if report.problems:
        raise click.ClickException(f"Left out {count(len(report.problems), 'photo')}.")
