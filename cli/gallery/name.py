"""``mpxface name`` and ``mpxface rename``."""

from typing import TYPE_CHECKING

import click

from ..output import printable
from ..wording import count
from .options import face_ids_option, gallery_argument, open_gallery

if TYPE_CHECKING:
    from mpxface.gallery import Naming


@click.command()
@gallery_argument
@click.argument("words", metavar="GROUP... NAME | FILE", nargs=-1, required=True)
@face_ids_option
@click.option("--reject", is_flag=True, help="Say that the faces are not of this person.")
def name(path: str, words: tuple[str, ...], faces: tuple[int, ...], reject: bool) -> None:
    """Name groups or single faces, or apply the decisions that the review page saved.

    \b
    Examples:
      mpxface name people.db 12 "Ada Lovelace"
      mpxface name people.db decisions.csv
      mpxface name people.db --face 345 "Ada Lovelace" --reject
    """
    *numbers, last = words
    if (faces and numbers) or not all(number.isdecimal() for number in numbers):
        raise click.UsageError(
            "Give groups' numbers or --face, and then one name, in quotes if it has spaces."
        )
    if reject and not faces:
        raise click.UsageError("--reject is for single faces. Give their ids with --face.")
    with open_gallery(path) as gallery:
        if (faces or numbers) and last.isdecimal() and last not in gallery.people:
            raise click.UsageError(
                f"The name comes last, and {last} looks like a number. Add the name."
            )
        if faces:
            report = gallery.reject(faces, last) if reject else gallery.confirm(faces, last)
        else:
            report = gallery.name(list(map(int, numbers)), last) if numbers else gallery.name(last)
    click.echo(printable(_summarise(report)))


@click.command()
@gallery_argument
@click.argument("old")
@click.argument("new")
def rename(path: str, old: str, new: str) -> None:
    """Change someone's name. If another person has the new one, the two become one."""
    with open_gallery(path) as gallery:
        n_before = len(gallery.people)
        n_faces = gallery.rename(old, new)
        done = "Merged" if len(gallery.people) < n_before else "Renamed"
    click.echo(
        printable(
            f"{done} {old} {'into' if done == 'Merged' else 'to'} {new}: {count(n_faces, 'face')}."
        )
    )


def _summarise(report: Naming) -> str:
    parts = []
    if names := list(report.confirmed):
        whose = names[0] if len(names) == 1 else count(len(names), "person", "people")
        parts.append(f"confirmed {count(sum(report.confirmed.values()), 'face')} of {whose}")
    others = {
        "enrolled": report.n_enrolled,
        "rejected": report.n_rejected,
        "erased": report.n_erased,
    }
    text = "; ".join(parts + [f"{done} {number:,}" for done, number in others.items() if number])
    return f"{text[:1].upper()}{text[1:]}."
