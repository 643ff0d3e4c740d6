"""Judge whether a file or a folder is named after a person. Only English words are known."""

import enum
import re
import statistics
from collections.abc import Iterable

from mpxface._io.names import tidy_name


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_OCCASIONS = _vocabulary(
    """album albums all archive backup backups beach birthday christmas classmates colleagues copy
    dcim downloads easter edited event events export exports family friends garden graduation
    holiday holidays home indoor indoors misc new office old originals other others outdoor
    outdoors party picnic reunion school studio travel trip unsorted vacation wedding work xmas
    monday tuesday wednesday thursday friday saturday sunday
    january february march july september october november december
    engineering female male marketing masked men neighbors neighbours sales unmasked women
    gallery probe probes query session test testing train training val valid validation"""
)
# These also name people, or are numbered to stand for them.
_PERHAPS_OCCASIONS = _vocabulary(
    """april may june august spring summer autumn fall winter day night morning evening week year
    batch cam camera class disc disk group part phone roll set take team video webcam
    color colour fold glasses gray grey happy neutral noglasses res sad site"""
)
_ALSO_NAMES = _vocabulary("april may june august summer autumn")
_SHOTS = _vocabulary(
    """avatar background banner capture cover crop cropped face faces file front frontal headshot
    image images img known left logo people photo photos pic pics picture pictures portrait preview
    profile raw right sample screenshot selfie shot side smile smiling thumb thumbnail unknown
    unnamed untitled sunset data dataset staff students"""
)
_LEFTOVERS = re.compile(
    r"_?(backups?|cache|deleted|duplicates|misc|new folder|old|"
    r"snapshots|te?mp|thumb(nail)?s|unsorted)",
    re.IGNORECASE,
)
# What cameras, scanners and apps call their files.
_CAMERA_PREFIX = re.compile(
    r"""(_?(img|dsc[fn]?|mg|mvi|mvimg|pxl|pict?|dji|gopr|vid|cimg|imgp|pano|burst) | fb_img
    | image[nm]? | photo | foto | bild(schirmfoto)? | picture | (cam)?scan(ner)? | screen[ ]?shot
    | captura | snap(shot|chat|seed)? | whatsapp | signal | kakaotalk | received | attachment
    | fullsizerender | frame | download | output | slide | untitled | (line|win)_\d
    | [a-z]{3}_\d{3,}$ | снимок | фото | 写真 | 画像 | 照片 | 图片 | 사진)(?![a-z])""",
    re.IGNORECASE | re.VERBOSE,
)
# Four characters and a count, as the DCF standard has it.
_CAMERA_FILE = re.compile(r"[A-Z\d_]{4}\d{4}")
_DATE = re.compile(r"(?<!\d)(19|20)\d\d((0[1-9]|1[012])[0-3]\d)?(?!\d)|^\d{3}[A-Z_]\w{4}$")
_NUMBERED_PERSON = re.compile(
    r"(person|subj(ect)?|user|student|emp(loyee)?|member|id|[nps])[ _-]?\d+", re.IGNORECASE
)
_SHOT_NUMBER = re.compile(r"([ _.-]*(\(\d+\)|(?<!\d)\d{1,2}|[ _.-]0\d{2,3}|\bcopy))*$", re.I)
_WORDS_OF_A_NAME = re.compile(r"[^\W\d_][^\d#@%&+=~()\[\]{}]+|[^\W\d_\0-\u2e7f]")


class Likeness(enum.IntEnum):
    """How much a name reads as a person's, from least to most."""

    ALBUM = enum.auto()
    NUMBER = enum.auto()
    UNCLEAR = enum.auto()
    #: ``s1`` may be a subject or a session.
    INITIAL_AND_NUMBER = enum.auto()
    PERSON = enum.auto()


def likeness(name: str) -> Likeness:
    """Judge one name."""
    if numbered := _NUMBERED_PERSON.fullmatch(name):
        return Likeness.INITIAL_AND_NUMBER if numbered[1] in "sS" else Likeness.PERSON
    words = _words(name)
    n_common = sum(
        any(w in known for known in (_OCCASIONS, _PERHAPS_OCCASIONS, _SHOTS)) for w in words
    )
    is_capitalised = len(words) > 1 and all(part[:1].isupper() for part in re.split("[ _]", name))
    if _DATE.search(name):
        return Likeness.ALBUM
    if n_common:
        # Billie Holiday is a person, and Summer Camp is not.
        return Likeness.UNCLEAR if is_capitalised and n_common < len(words) else Likeness.ALBUM
    return Likeness.PERSON if is_capitalised else Likeness.UNCLEAR if words else Likeness.NUMBER


def usual_likeness(names: Iterable[str]) -> Likeness:
    """Judge the folders of one level together."""
    return statistics.median_low(map(likeness, set(names)))


def is_occasion(name: str) -> bool:
    """Tell whether a name is surely a date's or an occasion's."""
    words = _words(name)
    return bool(_DATE.match(name) or (words and _OCCASIONS.issuperset(words)))


def is_leftover(name: str) -> bool:
    """Tell whether a folder is one that people keep beside their real ones."""
    return bool(_LEFTOVERS.fullmatch(name))


def is_numbered(name: str) -> bool:
    """Tell whether a name is such as ``person7``."""
    return bool(_NUMBERED_PERSON.fullmatch(name))


def person_in_file_name(stem: str) -> str | None:
    """Return who a file is named after, without a number that tells their photos apart."""
    if _CAMERA_FILE.match(stem := tidy_name(stem)):
        return None
    if (numbered := _NUMBERED_PERSON.match(stem)) and _SHOT_NUMBER.fullmatch(stem, numbered.end()):
        # Cameras count too, as in P1010042.
        return None if re.fullmatch(r"\w\d{4,}", numbered[0]) else numbered[0]
    name = _SHOT_NUMBER.sub("", stem, count=1)
    # Only after a full name is a long number taken for a count.
    if likeness(counted := re.sub(r"[ _-]\d{3,4}$", "", name)) is Likeness.PERSON:
        name = name if _DATE.search(name) else counted
    if not _WORDS_OF_A_NAME.fullmatch(name) or _CAMERA_PREFIX.match(stem):
        return None
    has_name = _ALSO_NAMES.intersection(words := _words(name)) and not _OCCASIONS.intersection(
        words
    )
    return name if has_name or likeness(name) is not Likeness.ALBUM else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())
