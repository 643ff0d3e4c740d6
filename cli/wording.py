"""Put counts, rates, boxes and the library's remedies in the commands' words."""

import re
from collections.abc import Sequence

#: The library's messages put an argument or a method in backticks, spelled as in Python.
COMMAND_LINE_TERMS = {
    "cache": "--cache",
    "cropped=False": "--detect",
    "cropped=True": "--cropped",
    "detect=True": "--detect",
    "face": "--face",
    "like": "--like",
    "min_photos": "--min-photos",
    "mix_people=True": "--mix-people",
    "name": "--name",
    "name_level": "--name-level",
    "regions=False": "--no-regions",
    "regions=True": "--regions",
    "source": "--db",
    "train": "--train",
    "within": "--within",
    "image_shape=(32, 32)": "--size 32x32",
    "load(..., image_shape=(64, 64))": "--size 64x64",
    "Gallery.enroll": "'mpxface enroll'",
    "Gallery.groups": "'mpxface groups'",
    "Gallery.info": "'mpxface info'",
    "Gallery.rename": "'mpxface rename'",
    "Gallery.review": "'mpxface review'",
    "Gallery.scan": "'mpxface scan'",
    "MacropixelClassifier.save_weights": "eval --save-weights",
    "save_pose_model": "'mpxface pose train'",
}
_WITH_VALUE = re.compile(r"`(axis|detector|name_level)='?(\w+)'?`")


def for_command_line(message: str) -> str:
    """Replace each Python argument that a message names by the option that stands for it."""
    message = _WITH_VALUE.sub(lambda term: f"--{term[1].replace('_', '-')} {term[2]}", message)
    return re.sub(r"`([^`]+)`", lambda term: COMMAND_LINE_TERMS.get(term[1], term[0]), message)


def count(number: int, one: str, several: str = "") -> str:
    """Put a number before its noun."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def percent(share: float) -> str:
    """Write a rate without needless digits."""
    return f"{100 * share:g}%"


def describe_box(box: Sequence[int] | None) -> str:
    """Write a box as its size and its top-left corner."""
    return "{2}x{3} at {0},{1}".format(*box) if box else ""
