"""The named data sets and networks: where they are, on what terms, and how to download them."""

import os
import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from platformdirs import user_cache_path

from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import DatasetUnavailableError

_EMBEDDED_FOLDER = Path(str(resources.files("mpxface_data")))


def data_folders() -> list[Path]:
    """Return where data sets are looked for: ``MPXFACE_DATA`` if set, then the download cache."""
    chosen = os.environ.get("MPXFACE_DATA")
    return [*([Path(chosen).expanduser()] if chosen else []), user_cache_path("mpxface")]


def find_data_file(name: str | Path) -> Path | None:
    """Return the first of the data folders' files with this name, if there is one."""
    return next((path for folder in data_folders() if (path := folder / name).exists()), None)


@dataclass
class _DownloadBar:
    """Passes on what Pooch tells a progress bar."""

    stage: str
    progress: ProgressCallback
    total: int = 0
    n_done: int = 0

    def update(self, n_bytes: int) -> None:
        self.n_done += n_bytes
        self.progress(self.stage, min(1, self.n_done / self.total) if self.total else 0)

    def reset(self) -> None:
        self.n_done = 0

    def close(self) -> None:
        self.progress(self.stage, 1)


@dataclass(frozen=True)
class RegisteredSet:
    """A data set or a network that has a name. ``datasets/registry.toml`` explains the fields."""

    name: str
    title: str
    credit: str
    terms: str
    home: str
    files: list[str]
    url: str | None = None
    sha256: str | None = None
    embedded: bool = False
    person_pattern: str | None = None
    default_size: list[int] | None = None
    scikit_learn_folder: str | None = None
    face_box: list[int] | None = None

    def locate(self) -> Path | None:
        """Return the copy on this machine, if there is one."""
        folders = [_EMBEDDED_FOLDER] if self.embedded else data_folders()
        if self.scikit_learn_folder:
            # Its `get_data_home` would make the folder, and takes a second to import.
            home = Path(os.environ.get("SCIKIT_LEARN_DATA", "~/scikit_learn_data")).expanduser()
            folders.append(home / self.scikit_learn_folder)
        candidates = (folder / file for folder in folders for file in self.files)
        return next((path for path in candidates if path.exists()), None)

    def fetch(self, progress: ProgressCallback | None = None) -> Path:
        """Return the copy on this machine, downloading and verifying it first if need be.

        Parameters
        ----------
        progress : callable, optional
            Told how much of a download is done.

        Raises
        ------
        DatasetUnavailableError
            If the set has no download or the download fails. It says which file to put where.
        """
        if path := self.locate():
            return path
        folders = data_folders()
        remedy = (
            f"Get {self.files[0]} from {self.home} and put it in {folders[0]}"
            f"{'' if folders[1:] else ', or in a folder named by MPXFACE_DATA'}."
        )
        if self.url is None:
            raise DatasetUnavailableError(f"{self.name} has no verified download. {remedy}")

        # Imported here because it is slow to load and seldom needed.
        import pooch

        pooch.get_logger().setLevel("WARNING")
        bar = _DownloadBar(f"Downloading {self.url}", progress or (lambda stage, fraction: None))
        bar.update(0)
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)
        try:
            pooch.retrieve(
                self.url, f"sha256:{self.sha256}", self.files[0], folders[-1], downloader=downloader
            )
        except (OSError, ValueError) as error:
            reason = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
            raise DatasetUnavailableError(
                f"Could not download {self.url} ({reason}). {remedy}"
            ) from error
        return folders[-1] / self.files[0]


def _read_table(file: str) -> dict[str, RegisteredSet]:
    entries = tomllib.loads((_EMBEDDED_FOLDER / file).read_text(encoding="utf-8"))
    return {name: RegisteredSet(name, **fields) for name, fields in entries.items()}


#: The registered data sets, by name.
REGISTRY = _read_table("registry.toml")
#: The pretrained networks, by name.
NETWORKS = _read_table("networks.toml")
