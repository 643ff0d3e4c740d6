"""Photos in, names out."""

from mpxface.gallery.enrolment import EnrolmentError
from mpxface.gallery.gallery import Gallery
from mpxface.gallery.results import (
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
