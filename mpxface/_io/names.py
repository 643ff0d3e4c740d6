"""People's names, spelled one way however they were typed."""

import os
import unicodedata
from collections.abc import Iterable
from numbers import Real

from mpxface.exceptions import InputError

_CONTROLS = [chr(code) for code in (*range(32), *range(127, 160)) if not chr(code).isspace()]
_INVISIBLE = dict.fromkeys(map(ord, [*_CONTROLS, *"\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"]))


def tidy_name(name: object) -> str:
    """Compose accents, which macOS stores apart from their letters, and drop stray spaces."""
    if isinstance(name, bytes):
        name = os.fsdecode(name)
    elif isinstance(name, Real) and float(name).is_integer():
        name = str(name).removesuffix(".0")
    # Every blank of a table would otherwise become one person, called "nan" or "None".
    if not isinstance(name, str):
        raise InputError(f"A name must be text or a whole number, not {name!r}.")
    text = name.encode(errors="backslashreplace").decode().translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold_name(name: str) -> str:
    """Return what is the same for names that differ only in case or width."""
    return unicodedata.normalize("NFKC", name).casefold()


def check_spellings(names: Iterable[str]) -> None:
    """Raise if two names differ only in case or width, since they may or may not be one person."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(fold_name(name), name)) != name:
            raise InputError(
                f"{name!r} differs from {first!r} only in case or form. Use one spelling for one "
                "person, and distinct names for two."
            )
