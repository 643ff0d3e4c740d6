"""People's names, spelled one way however they were typed."""

import unicodedata
from collections.abc import Iterable

from mpxface.exceptions import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))


def tidy_name(name: object) -> str:
    """Compose accents, which macOS stores apart from their letters, and drop stray spaces."""
    text = str(name).encode(errors="backslashreplace").decode().translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", text).split())


def check_spellings(names: Iterable[str]) -> None:
    """Raise if two names differ only in case, since they may or may not be one person."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"{name!r} differs from {first!r} only in case. Use one spelling for one person, "
                "and distinct names for two."
            )
