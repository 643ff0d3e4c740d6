"""Photos in, names out."""

from mpxface.gallery._comparison import compare
from mpxface.gallery._enrolment import EnrolmentError
from mpxface.gallery._gallery import Gallery
from mpxface.gallery._results import (
    Candidate,
    Doubt,
    Enrolment,
    GalleryInfo,
    Identification,
    PhotoComparison,
    Skipped,
    Verification,
)

__all__ = [
    "Candidate",
    "Doubt",
    "Enrolment",
    "EnrolmentError",
    "Gallery",
    "GalleryInfo",
    "Identification",
    "PhotoComparison",
    "Skipped",
    "Verification",
    "compare",
]
