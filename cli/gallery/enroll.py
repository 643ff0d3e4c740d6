"""``mpxface enroll``."""

from typing import TYPE_CHECKING, Any

import click

from mpxface._registry import NAMED_METHODS

from .. import output
from ..options import (
    Rate,
    Setting,
    detector_option,
    device_option,
    jobs_option,
    merge_settings,
    name_level_option,
)
from ..wording import count, percent
from .options import gallery_argument, open_gallery

if TYPE_CHECKING:
    from mpxface.gallery import Enrolment, GalleryInfo

_POOR_SHARE = 0.75


@click.command()
@gallery_argument
@click.argument("photos", nargs=-1)
@click.option("--name", help="Who is in all the PHOTOS. [default: their paths or their list say]")
@name_level_option
@click.option(
    "--regions/--no-regions",
    default=None,
    help="Take names from the face regions in the photos' XMP. [default: unless the paths say]",
)
@click.option(
    "--face",
    type=click.IntRange(1),
    help="Which face of each photo, counting from the largest. [default: the main one]",
)
@click.option(
    "--cropped/--detect",
    default=None,
    help="Take each image as a cropped face, or search it. [default: a new gallery decides]",
)
@click.option(
    "--method",
    type=click.Choice(list(NAMED_METHODS)),
    help="Stored. sface is a pretrained network, and implies --detector yunet. [at first: fused]",
)
@detector_option
@click.option("--set", "settings", type=Setting(), multiple=True, help="A parameter of the method.")
@click.option(
    "--far",
    type=Rate(),
    help="The share of strangers to be given a name. Stored. [at first: 1%]",
)
@jobs_option
@device_option
@output.count_omissions()
def enroll(
    path: str,
    photos: tuple[str, ...],
    name: str | None,
    name_level: int | None,
    regions: bool | None,
    face: int | None,
    cropped: bool | None,
    detector: str | None,
    settings: tuple[tuple[str, Any], ...],
    n_jobs: int | None,
    device: str,
    **choices: Any,
) -> None:
    """Add people to a gallery, which is made if need be.

    PHOTOS is a folder per person, photos that are named after people, a zip of either, or a CSV of
    paths and names; with --name, any files and folders. A CSV from identify, with names typed in,
    enrolls the faces of those rows. Without PHOTOS, only the stored settings change.

    \b
    Examples:
      mpxface enroll people.db photos/
      mpxface enroll news.db photos/ --method sface
      mpxface enroll people.db ada1.jpg ada2.jpg --name "Ada"
      mpxface enroll people.db --far 0.1%
    """
    from mpxface.gallery import EnrolmentError

    choices["parameters"] = merge_settings(settings) or None
    has_choices = any(choice is not None for choice in choices.values())
    if not photos and (
        name is not None or name_level or face or detector or cropped is not None or not has_choices
    ):
        raise click.UsageError("Give the gallery's file and then the photos to enroll.")
    report, failure = None, None
    with open_gallery(path, n_jobs, device) as gallery:
        is_new = not (gallery.people or gallery.has_scan)
        try:
            if photos:
                report = gallery.enroll(
                    photos,
                    name,
                    name_level=name_level,
                    regions=regions,
                    face=face,
                    cropped=cropped,
                    detector=detector,
                    **choices,
                )
            else:
                gallery.configure(**choices)
        except EnrolmentError as error:
            report, failure = error.enrolment, error
        info = gallery.info(check=False) if gallery.people else None

    if report and is_new and report.added:
        click.echo(_describe_kind(report.cropped, was_chosen=cropped is not None))
    if report:
        click.echo(_summarise(report))
    if info:
        click.echo(
            f"{output.printable(path)} holds {count(sum(info.people.values()), 'face')} of "
            f"{count(len(info.people), 'person', 'people')}. The threshold is "
            f"{info.threshold:.3f}, for {percent(info.far)} false accepts with {info.method}."
        )
        if info.known_named < _POOR_SHARE * info.known_trials:
            output.warn(_describe_poor_naming(info))
    for doubt in report.doubts if report else ():
        output.warn(str(doubt))
    if failure:
        raise failure


def _describe_poor_naming(info: GalleryInfo) -> str:
    found = (
        f"only {info.known_named} of {info.known_trials} enrolled faces "
        f"({info.known_named / info.known_trials:.0%}) are named when held out."
    )
    if info.method == "sface":
        return f"{found} Clearer photos would help, as would a look for any under the wrong name."
    how = (
        "give --method sface"
        if info.detector == "yunet"
        else "enroll them in a new file with --method sface"
    )
    return (
        f"{found} More photos of each person would help"
        f"{'' if info.method == 'fused' else ', and so would --method fused'}. For everyday "
        f"photos, {how}, which uses a pretrained network."
    )


def _describe_kind(cropped: bool, was_chosen: bool) -> str:
    if cropped:
        kind, other = "cropped faces: each image is taken whole", "--detect"
    else:
        kind, other = "photos: faces are detected in each image", "--cropped"
    remedy = "" if was_chosen else f" If that is wrong, start a new one with {other}."
    return f"This is a gallery of {kind}.{remedy}"


def _summarise(report: Enrolment) -> str:
    parts = [
        f"Added {count(sum(report.added.values()), 'face')} of "
        f"{count(len(report.added), 'person', 'people')}"
    ]
    if report.n_known:
        parts.append(f"{count(report.n_known, 'photo')} already enrolled")
    if report.skipped:
        parts.append(f"{count(len(report.skipped), 'photo')} skipped")
    return f"{'; '.join(parts)}."
