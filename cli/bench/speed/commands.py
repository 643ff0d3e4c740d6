"""Time each command in a process of its own, as a user waits for it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from mpxface.exceptions import MpxfaceError

from ..inputs import jittered_faces, save_photo
from ..timing import GROWTH, Measurement, Runner

# Each runs in a folder of faces/ by person, heads/ by pose, inbox/ and photo.jpg.
_COMMANDS = (
    "--help",
    "eval --db faces --size 26x31 --train 2",
    "eval --db faces --size 26x31 --train 2 --report report.html",
    "enroll people.db faces",
    "info people.db",
    "identify people.db photo.jpg --detect",
    "identify people.db inbox",
    "verify people.db 0 photo.jpg --detect",
    "explain people.db photo.jpg --detect",
    "remove people.db 1",
    "pose train model.npz --db heads --cropped",
    "pose predict model.npz inbox --cropped",
    "pose eval --db heads --cropped --mix-people",
)
_QUICK = "--help", "eval --db faces --size 9x9 --train 2 --splits 1"
_PHOTOS_PER_PERSON = 5


def time_commands(runner: Runner) -> Iterator[Measurement]:
    """Time the commands on 20 people and 100 probes, and for their growth on ten times as many."""
    quick, n_threads = runner.quick, runner.n_threads
    commands = _QUICK if quick else _COMMANDS
    # The small inputs go more than once, since a first run may have to compile.
    scales = (1, GROWTH) if quick else (1, 1, 1, GROWTH)
    runs: dict[str, list[tuple[float, float]]] = {command: [] for command in commands}
    for scale in runner.track(scales):
        with tempfile.TemporaryDirectory() as folder:
            _write_inputs(Path(folder), scale * (2 if quick else 20))
            for command in commands:
                runs[command].append(run_command(command, folder, n_threads))
    for command, (*small_runs, large_run) in runs.items():
        seconds, peak_megabytes = min(small_runs)
        growth = large_run[0] / seconds
        yield Measurement(
            "commands", command, n_threads, seconds, peak_megabytes=peak_megabytes, growth=growth
        )


def _write_inputs(folder: Path, n_people: int) -> None:
    n_images = n_people * _PHOTOS_PER_PERSON
    gallery, probes = (
        jittered_faces(92, 112, min(n_people, 40), n_images, photos, 0)[0]
        for photos in (range(5), range(5, 10))
    )
    for number, (enrolled, probe) in enumerate(zip(gallery, probes, strict=True)):
        person, pose = number // _PHOTOS_PER_PERSON, 30 * (number % 3 - 1)
        for place, image in (
            (f"faces/{person}", enrolled),
            (f"heads/{pose}", enrolled),
            ("inbox", probe),
        ):
            (folder / place).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / place / f"{number}.png")
    save_photo(folder / "photo.jpg", 100, (1632, 1224))


def run_command(command: str, folder: str, n_threads: int) -> tuple[float, float]:
    """Return the seconds and the peak resident megabytes."""
    if sys.platform == "win32":
        raise MpxfaceError("This suite measures memory in a way that Windows lacks.")
    # A child's peak starts at its parent's size, so a small process starts the command.
    measure = (
        "import os, sys, time; start = time.perf_counter(); "
        "_, status, use = os.wait4(os.posix_spawn(sys.executable, sys.argv[1:], os.environ), 0); "
        "print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, use.ru_maxrss)"
    )
    arguments = [sys.executable, "-m", "mpxface_cli", *shlex.split(command)]
    process = subprocess.run(
        [sys.executable, "-c", measure, *arguments],
        cwd=folder,
        env=os.environ | {"NUMBA_NUM_THREADS": str(n_threads)},
        capture_output=True,
        text=True,
        check=True,
    )
    status, seconds, peak = map(float, process.stdout.split()[-3:])
    # For verify, 1 is an answer.
    if status not in (0, command.startswith("verify")):
        raise MpxfaceError(f"'mpxface {command}' failed: {process.stderr.strip()}")
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
