"""Photos in, names out."""

from mpxface.gallery.enrolment import EnrolmentError
from mpxface.gallery.gallery import Gallery
from mpxface.gallery.results import (
    Candidate,
    Enrolment,
    GalleryInfo,
    Identification,
    Skipped,
    Verification,
)

__all__ = [
    "Candidate",
    "Enrolment",
    "EnrolmentError",
    "Gallery",
    "GalleryInfo",
    "Identification",
    "Skipped",
    "Verification",
]
