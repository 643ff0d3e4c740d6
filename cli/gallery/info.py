"""``mpxface info``."""

import dataclasses
from typing import TYPE_CHECKING

import click

from .. import output
from ..options import format_option
from ..wording import count, percent
from .options import gallery_argument, open_gallery

if TYPE_CHECKING:
    from mpxface.gallery import GalleryInfo

_MAX_LISTED = 200


@click.command()
@gallery_argument
@format_option
def info(path: str, output_format: str) -> None:
    """Check a gallery, and show its people, its threshold and the rates to expect."""
    with open_gallery(path) as gallery:
        found = gallery.info()
    people = [{"name": name, "faces": n_faces} for name, n_faces in found.people.items()]
    if output_format == "json":
        doubts = [doubt._asdict() for doubt in found.doubts]
        output.print_json(dataclasses.asdict(found) | {"doubts": doubts})
    elif output_format == "csv":
        output.print_csv(people or [{}])
    else:
        for heading, text in _describe(found).items():
            click.echo(f"{heading + ':':<15}{output.printable(text)}")
        if people:
            click.echo()
            output.print_table([{k: str(v) for k, v in p.items()} for p in people[:_MAX_LISTED]])
        if len(people) > _MAX_LISTED:
            click.echo(f"and {len(people) - _MAX_LISTED:,} more; --format csv lists everyone.")
    for doubt in found.doubts:
        output.warn(str(doubt))
    if found.is_erasing:
        output.warn(
            "A removal was cut short, and the file may still hold traces of those who were "
            "removed. Run the same command again."
        )


def _describe(found: GalleryInfo) -> dict[str, str]:
    parameters = [f"{name}={value!s:.40}" for name, value in found.parameters.items()]
    lines = {
        "Gallery": f"of {'cropped faces' if found.cropped else 'photos'}, "
        f"format version {found.format_version}",
        "Detector": found.detector,
        "Enrolled": f"{count(sum(found.people.values()), 'face')} of "
        f"{count(len(found.people), 'person', 'people')}",
        "Method": " ".join([found.method, *parameters]),
    }
    if found.scanned_photos:
        lines["Scanned"] = (
            f"{count(found.scanned_faces, 'face')} in {count(found.scanned_photos, 'photo')}"
        )
    if found.threshold is None:
        return lines
    strangers = known = "not measured; that needs two "
    if found.stranger_trials:
        strangers = (
            f"{_out_of(found.strangers_accepted, found.stranger_trials)} faces of "
            f"{found.stranger_people} people, each held out as a stranger"
        )
    if found.known_trials:
        known = f"{_out_of(found.known_named, found.known_trials)} faces, each held out in turn"
    return lines | {
        "Threshold": f"{found.threshold:.3f}, set for {percent(found.far)} false accepts",
        "It rests on": f"{found.own_share:.0%} this gallery's people, "
        f"{1 - found.own_share:.0%} the embedded faces",
        "False accepts": strangers + "people" * (not found.stranger_trials),
        "Named rightly": known + "photos of someone" * (not found.known_trials),
        "Caution": "few faces make rough rates",
    }


def _out_of(n_events: int, n_trials: int) -> str:
    from scipy.stats import binomtest

    low, high = binomtest(n_events, n_trials).proportion_ci()
    interval = f"95% interval {low:.0%} to {high:.0%}"
    return f"{n_events / n_trials:.1%} ({interval}): {n_events} of {n_trials}"
