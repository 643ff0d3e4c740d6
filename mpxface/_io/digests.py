"""The hash by which content is recognised and checked. Galleries store it."""

import hashlib
from collections.abc import Buffer
from typing import IO

_DIGEST_BYTES = 16


def digest(data: Buffer) -> bytes:
    """Return the hash of some bytes."""
    return hashlib.sha256(data).digest()[:_DIGEST_BYTES]


def digest_file(file: IO[bytes]) -> bytes:
    """Return the hash of an open file."""
    return hashlib.file_digest(file, "sha256").digest()[:_DIGEST_BYTES]  # type: ignore[call-overload]
