"""The error with which a decoder turns down an image, without knowing its name."""


class RefusedImageError(Exception):
    """The message is the rest of a sentence that starts with the file's name."""
