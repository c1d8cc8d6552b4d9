"""The tracker's TFLite models: finding them, fetching them once, and running them."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from ..core.errors import FacewrightError
from ..faces.tracker import Tracker

# Google's wheel serves as an archive only. Installing it would force numpy<2.
WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
DOWNLOAD = (
    "pip download --no-deps --only-binary=:all: --implementation cp --python-version 3.11 "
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


@cache
def load_tracker(folders: tuple[Path, ...]) -> Tracker:
    from .tflite import LiteModel, split

    near, far, matte, mesh = (path.read_bytes() for path in fetch_tracker(folders))
    return Tracker(LiteModel(near), LiteModel(far), LiteModel(matte), *split(mesh, MESH_PARTS))


def fetch_tracker(folders: Sequence[Path]) -> list[Path]:
    """Each model from the first folder with an intact copy; what is missing is put in the first folder."""
    found = {name: _find(name, sha256, folders) for name, sha256 in MODELS.items()}
    missing = [name for name, path in found.items() if path is None]
    if missing:
        _unpack(missing, folders)
    return [path or folders[0] / name for name, path in found.items()]


def _intact(path: Path, sha256: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


def _find(name: str, sha256: str, folders: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders if _intact(folder / name, sha256)), None)


def _unpack(names: list[str], folders: Sequence[Path]) -> None:
    folder = folders[0]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Working inside the folder makes the last step an atomic rename.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".download-") as temporary:
            wheel = _find(WHEEL, WHEEL_SHA256, folders) or _download(Path(temporary), names, folder)
            with zipfile.ZipFile(wheel) as archive:
                members = {PurePosixPath(member).name: member for member in archive.namelist()}
                for name in names:
                    (Path(temporary) / name).write_bytes(archive.read(members[name]))
                    (Path(temporary) / name).replace(folder / name)
    except OSError as error:
        raise FacewrightError(
            f"Cannot write the face tracker to {folder}: {error.strerror}. "
            "Make that folder writable, or name another models folder."
        ) from error


def _download(into: Path, names: list[str], folder: Path) -> Path:
    command = [sys.executable, "-m", *DOWNLOAD.split(), "--quiet", "--no-input", "--dest", str(into)]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if _intact(into / WHEEL, WHEEL_SHA256):
        return into / WHEEL
    said = run.stderr.strip().splitlines() or ["pip gave no reason"]
    cause = said[-1] if run.returncode else "the file did not match its checksum"
    raise FacewrightError(
        f"The face tracker is missing or damaged ({', '.join(names)}) and its download failed: {cause}. "
        f"Check the connection and try again, or run `{DOWNLOAD}` on any machine "
        f"and put the .whl file in {folder}."
    )
