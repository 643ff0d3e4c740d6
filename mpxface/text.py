"""Show a user's names and paths safely."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that it or XML would choke on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
