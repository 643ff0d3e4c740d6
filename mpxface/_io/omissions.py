"""Account for the files that are passed over, as INFO records of the ``mpxface.files`` logger."""

import enum
import logging

logger = logging.getLogger("mpxface.files")


class Omission(enum.Enum):
    """Why a file is not read, in words for one file and for several."""

    VIDEO = "video", "videos"
    OTHER = "file that is not a picture", "files that are not pictures"
    HIDDEN = "hidden or system item", "hidden or system items"
    DRAWN = "picture that mpxface drew", "pictures that mpxface drew"
    LINK = "link that would repeat a folder", "links that would repeat folders"
    COPY = "second copy of a photo", "second copies of photos"
    UNLABELLED = "file without a label", "files without labels"

    def __str__(self) -> str:
        return self.value[0]


def pass_over(path: str, omission: Omission) -> None:
    """Record that a file or a folder is not read."""
    logger.info("Passed over %s (%s).", path, omission)
