"""What a gallery answers."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mpxface.detection import Box


class Candidate(NamedTuple):
    """An enrolled person, and their score for one face."""

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """One face of a photo, or the reason why the photo has none.

    Attributes
    ----------
    file : str
        The path as reached from the argument. An image in memory is ``<image N>``, counting from 0.
    status : {"match", "unknown", "no-face", "error"}
    name : str or None
        None unless the status is "match".
    score : float or None
        The best candidate's.
    box : Box or None
    candidates : tuple of Candidate
        Best first.
    error : str or None
        Why the photo could not be read.
    size : (int, int) or None
        The photo's width and height as a viewer shows it.
    """

    file: str
    status: Literal["match", "unknown", "no-face", "error"]
    name: str | None = None
    score: float | None = None
    box: Box | None = None
    candidates: tuple[Candidate, ...] = ()
    error: str | None = None
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Verification:
    """Whether a photo shows the person claimed. It is true in an ``if`` only when it does.

    Attributes
    ----------
    file, name : str
    match : bool
        Whether `score` is above `threshold`.
    score, threshold : float
    box : Box
    """

    file: str
    name: str
    match: bool
    score: float
    threshold: float
    box: Box

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class PhotoComparison:
    """Whether two photos show one person. It is true in an ``if`` only when they do.

    Attributes
    ----------
    files : (str, str)
    match : bool
        Whether `score` is above `threshold`.
    score, threshold : float
    boxes : (Box, Box)
    """

    files: tuple[str, str]
    match: bool
    score: float
    threshold: float
    boxes: tuple[Box, Box]

    def __bool__(self) -> bool:
        return self.match


class Skipped(NamedTuple):
    """A photo that was not enrolled, who it was given for, and a sentence that says why."""

    file: str
    name: str
    reason: str


class Doubt(NamedTuple):
    """Something in a gallery that looks like a mistake. Its `str` is a sentence that says so.

    Attributes
    ----------
    kind : {"person", "photo"}
        Whether `name` and `other` look like one person, or a photo of `name` looks like `other`.
    name, other : str
    file : str or None
        The photo, if it was among those just given to `Gallery.enroll`.
    """

    kind: Literal["person", "photo"]
    name: str
    other: str
    file: str | None = None

    def __str__(self) -> str:
        if self.kind == "person":
            return (
                f"{self.name} and {self.other} look like one person. If they are, merge them with "
                "`Gallery.rename`."
            )
        return (
            f"{self.file or 'A photo'}, enrolled as {self.name}, looks like {self.other}. "
            "`Gallery.review` shows their faces, and lets you correct them."
        )


@dataclass
class Enrolment:
    """What one call of `Gallery.enroll` did.

    Attributes
    ----------
    cropped : bool
        Whether the images were taken as cropped faces.
    added : dict of str to int
        How many new faces each person got.
    n_known : int
        The photos that their person had already.
    skipped : list of Skipped
    doubts : tuple of Doubt
        About these photos' faces, or the last 500 of them.
    """

    cropped: bool
    added: dict[str, int] = field(default_factory=dict)
    n_known: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class GalleryInfo:
    """A gallery's contents and settings, and the trials that its threshold rests on.

    Attributes
    ----------
    people : dict of str to int
        Each person's number of faces.
    cropped : bool
        Whether it is a gallery of cropped faces rather than of photos.
    method : str
    parameters : dict
        Those that were given for the method.
    far : float
        The false-accept rate that the threshold is set for.
    threshold : float or None
        None if nobody is enrolled.
    own_share : float
        How much of the threshold comes from the gallery's own people, from 0 to 1. The rest comes
        from the embedded faces.
    stranger_people, stranger_trials, strangers_accepted : int
        How many people were held out as strangers, their faces, and those that got a name.
    known_trials, known_named : int
        How many faces were held out while their person stayed, and those that got the right name.
    format_version : int
    doubts : tuple of Doubt
        About the faces, or the newest 500 of them. Empty unless the gallery was checked.
    is_erasing : bool
        Whether a removal was cut short, so that the file may still hold traces of someone.
    detector : {"cascade", "yunet"}
    scanned_photos, scanned_faces : int
        What `Gallery.scan` has stored.
    """

    people: dict[str, int]
    cropped: bool
    method: str
    parameters: dict[str, Any]
    far: float
    format_version: int
    threshold: float | None = None
    own_share: float = 0.0
    stranger_people: int = 0
    stranger_trials: int = 0
    strangers_accepted: int = 0
    known_trials: int = 0
    known_named: int = 0
    doubts: tuple[Doubt, ...] = ()
    is_erasing: bool = False
    detector: str = "cascade"
    scanned_photos: int = 0
    scanned_faces: int = 0
