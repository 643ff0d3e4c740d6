"""How long jobs report their progress."""

import threading
from collections.abc import Callable

#: Called with the name of a stage and the fraction of it that is done, from any thread.
ProgressCallback = Callable[[str, float], None]


class Meter:
    """Adds up the work done in one stage, and passes the fraction to a callback."""

    def __init__(
        self, callback: ProgressCallback | None = None, stage: str = "", total: float = 1
    ) -> None:
        self._callback = callback
        self._stage = stage
        self._total = total
        self._done = 0.0
        self._lock = threading.Lock()

    def advance(self, amount: float) -> None:
        """Record `amount` more work, in the unit of `total`."""
        if self._callback is not None:
            with self._lock:
                self._done += amount
                self._callback(self._stage, min(self._done / self._total, 1.0))
