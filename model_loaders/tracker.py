"""The tracker's TFLite models: finding them, fetching them once, and loading them."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ..core.errors import FacewrightError
from ..core.host import Host
from .folders import default_folders
from .wheels import DownloadError, download_wheel

if TYPE_CHECKING:
    from ..faces.tracker import Tracker

Folder = str | os.PathLike[str] | None

# Google's wheel serves as an archive only. Installing it would force numpy<2.
WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
WHEEL_BYTES = 35_622_638
DOWNLOAD = (
    "download --no-deps --only-binary=:all: --implementation cp --python-version 3.11 "
    "--platform manylinux_2_28_x86_64 mediapipe==0.10.21"
)
MODELS = {
    "face_detection_short_range.tflite": "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    "face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "selfie_segmentation.tflite": "9ee168ec7c8f2a16c56fe8e1cfbc514974cbbb7e434051b455635f1bd1462f5c",
    "face_landmark_with_attention.tflite": "e06a804e0144f9929eda782122916b35d60c697c3c9344013ca2bbe76a6ce2b4",
}
# LiteRT lacks the custom operators that crop the attention mesh's features, so the network is cut at them
# into a trunk and heads for the lips and each eye, and `faces.tracker` does the cropping.
MESH_PARTS = ((0, (191, 35, 710)), (199, (697,)), (200, (700, 703)), (201, (704, 707)))


def tracker_folders(named: Folder = None) -> tuple[Path, ...]:
    """Outside ComfyUI: the folder that the user names, or else the default."""
    return default_folders() if named is None else (Path(named).expanduser(),)


@cache
def load_tracker(folders: tuple[Path, ...]) -> "Tracker":
    from ..faces.tracker import Tracker
    from .tflite import LiteModel, split

    near, far, matte, mesh = (path.read_bytes() for path in fetch_tracker(folders))
    return Tracker(LiteModel(near), LiteModel(far), LiteModel(matte), *split(mesh, MESH_PARTS))


def find_tracker(folders: Sequence[Path]) -> dict[str, Path | None]:
    """Each model's first intact copy."""
    return {name: _find(name, sha256, folders) for name, sha256 in MODELS.items()}


def fetch_tracker(folders: Sequence[Path], host: Host | None = None) -> list[Path]:
    """The models' paths. Any that is missing or damaged is put in the first folder that can be written."""
    found = find_tracker(folders)
    missing = [name for name, path in found.items() if path is None]
    folder = _unpack(missing, folders, host or Host()) if missing else folders[0]
    return [path or folder / name for name, path in found.items()]


def _find(name: str, sha256: str, folders: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders if _digest(folder / name) == sha256), None)


def _digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _unpack(names: list[str], folders: Sequence[Path], host: Host) -> Path:
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Made before the download, so that a read-only folder is passed over at once.
            with tempfile.TemporaryDirectory(".partial", ".", folder, ignore_cleanup_errors=True) as staging:
                wheel = _find(WHEEL, WHEEL_SHA256, folders) or _download(Path(staging), host)
                _extract(wheel, names, Path(staging), folder)
            return folder
        except OSError as error:
            cause = error.strerror
        except DownloadError as error:
            raise FacewrightError(
                f"The face tracker is missing or damaged ({', '.join(names)}) and its download failed: "
                f"{error}. Try again, or run `pip {DOWNLOAD}` on any machine "
                f"and put the .whl file in '{folder}'."
            ) from None
    raise FacewrightError(
        f"The face tracker cannot be written to '{folders[-1]}' ({cause}). "
        "Make that folder writable, or name another models folder."
    )


def _download(into: Path, host: Host) -> Path:
    download_wheel(DOWNLOAD.split(), into.absolute(), WHEEL_BYTES, host)
    if _digest(into / WHEEL) != WHEEL_SHA256:
        raise DownloadError("the file did not match its checksum")
    return into / WHEEL


def _extract(wheel: Path, names: list[str], staging: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        for name in names:
            # On Windows a file made in a temporary folder would keep that folder's owner-only access.
            partial = folder / f"{staging.name}-{name}"
            try:
                partial.write_bytes(archive.read(members[name]))
                partial.replace(folder / name)
            finally:
                partial.unlink(missing_ok=True)
