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
from mpxface.gallery._scan.results import Finding, Group, Naming, ScannedFace, ScanReport, XmpExport

__all__ = [
    "Candidate",
    "Doubt",
    "Enrolment",
    "EnrolmentError",
    "Finding",
    "Gallery",
    "GalleryInfo",
    "Group",
    "Identification",
    "Naming",
    "PhotoComparison",
    "ScanReport",
    "ScannedFace",
    "Skipped",
    "Verification",
    "XmpExport",
    "compare",
]
