"""Write `identify`'s results as they come, so that an interrupted run can be taken up."""

import contextlib
import csv
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mpxface._io.saving import naming_errors, private, replacing
from mpxface.exceptions import InputError

from .result_formats import ResultEntry, ResultFormat, TableFormat
from .result_origins import Origin, Origins

if TYPE_CHECKING:
    from mpxface.gallery import Identification

# A file's name need not be valid UTF-8, and must come back the same.
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": "\n"}


class ResultFile:
    """Results on stdout or in a file, which is not touched until `writing`.

    Parameters
    ----------
    path : Path or None
    form : ResultFormat
    conditions : dict
        As for `Origins`.
    """

    def __init__(self, path: Path | None, form: ResultFormat, conditions: dict[str, Any]) -> None:
        self._path, self._form = path, form
        self._origins = None
        if path and not isinstance(form, TableFormat) and (path.is_file() or not path.exists()):
            self._origins = Origins(path, conditions)
        #: Whether the file holds anything already.
        self.is_begun = bool(path and path.is_file() and path.stat().st_size)
        self._kept: dict[str, str] = {}
        self._respelled: list[tuple[str, Origin]] = []
        self._places: dict[str, int] = {}
        self._wanted: dict[str, Origin] = {}

    @property
    def n_earlier(self) -> int:
        """How many photos need not be done again."""
        return len(self._kept)

    def resume(self, files: Iterable[str]) -> None:
        """Keep the entries that a fresh run on these photos would give again, or raise."""
        assert self._origins
        origins = self._origins
        entries = list(self._entries())
        origins.load()
        now: dict[str, list[tuple[str, Origin]]] = {}
        for file in files:
            self._places.setdefault(file, len(self._places))
            now.setdefault((origin := Origin.of(file)).path, []).append((file, origin))
        earlier = [(entry, origins.of(entry.text)) for entry in entries if not entry.is_error]
        if others := [origin.path for _, origin in earlier if origin.path not in now]:
            raise origins.refusal(
                f"{len(others):,} of its photos are not among these, such as {others[0]}"
            )
        for entry, origin in earlier:
            (file, current), *repeats = now[origin.path]
            if current == origin and not repeats:
                self._kept[file] = entry.text
                if file != entry.file:
                    self._kept[file] = self._form.respell(entry.text, file)
                    self._respelled.append((self._kept[file], origin))

    def holds(self, file: str) -> bool:
        """Tell whether a photo is done. If not, note its state before it is read."""
        if self._origins and file not in self._kept and file not in self._wanted:
            self._wanted[file] = Origin.of(file)
        return file in self._kept

    @contextlib.contextmanager
    def writing(self) -> Iterator[Callable[[Sequence[Identification]], None]]:
        """Yield a function that writes a photo's rows out."""
        form, origins, has_entries = self._form, self._origins, bool(self._kept)

        def add(rows: Sequence[Identification]) -> None:
            nonlocal has_entries
            entry, name = form.write(rows), rows[0].file
            with naming_errors(self._path):
                if origins:
                    origins.add(entry, self._wanted[name])
                file.write(form.separator * has_entries + entry)
                file.flush()
            has_entries = True

        with naming_errors(self._path), contextlib.ExitStack() as stack:
            file = self._begin(stack)
            try:
                yield add
            except BaseException as error:
                # After a failed write, the last entry may be incomplete and must look so.
                if not isinstance(error, OSError):
                    file.write(form.foot)
                raise
            file.write(form.foot)
        if self._kept:
            entries = sorted(self._entries(), key=lambda e: self._places.get(e.file, sys.maxsize))
            self._replace([entry.text for entry in entries], form.foot)

    def _begin(self, stack: contextlib.ExitStack) -> IO[str]:
        if not self._path:
            sys.stdout.write(self._form.head)
            return sys.stdout
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._origins:
            stack.enter_context(self._origins.open(is_new=not self.is_begun))
            for text, origin in self._respelled:
                self._origins.add(text, origin)
        if self.is_begun:
            self._replace(list(self._kept.values()))
        file = stack.enter_context(open(self._path, "a", opener=private, **_TEXT))  # noqa: SIM115
        file.write("" if self.is_begun else self._form.head)
        return file

    def _replace(self, entries: Sequence[str], foot: str = "") -> None:
        assert self._path
        with replacing(path := self._path.resolve()) as draft:
            draft.write_text(self._form.head + self._form.separator.join(entries) + foot, **_TEXT)
            shutil.copymode(path, draft)

    def _entries(self) -> Iterator[ResultEntry]:
        """Yield the file's whole entries."""
        assert self._path
        try:
            with self._path.open(**_TEXT) as file:
                if not self._form.head.startswith(file.read(len(self._form.head))):
                    raise ValueError("it starts differently")
                yield from self._form.read(file)
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            raise InputError(
                f"Cannot resume {self._path}: it was not written with this --format and --top, "
                "or has been edited since. Name a new file."
            ) from error
