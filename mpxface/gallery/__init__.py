"""Photos in, names out."""

from mpxface.gallery._enrolment import EnrolmentError
from mpxface.gallery._gallery import Gallery
from mpxface.gallery._results import (
    Candidate,
    Doubt,
    Enrolment,
    GalleryInfo,
    Identification,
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
    "Skipped",
    "Verification",
]
