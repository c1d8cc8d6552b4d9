"""The tracker's TFLite models: finding them, fetching them once, and running them."""

import hashlib
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..faces.tracker import Tracker

# Google's wheel serves as an archive only. Installing it would force numpy<2.
WHEEL = "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
DOWNLOAD = (
    "pip download --no-deps --only-binary=:all: --implementation cp --python-version 3.11 "
    "--platform manylinux_2_28_x86_64 mediapipe==0.10.21"
)
# In the order of Tracker's fields.
MODELS = {
    "face_detection_short_range.tflite": "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    "face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    "iris_landmark.tflite": "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f",
}


class LiteModel:
    """A TFLite network as a function of one picture."""

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_content=content)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        outputs = sorted(self._interpreter.get_output_details(), key=lambda output: -output["shape"].prod())
        self._outputs = [output["index"] for output in outputs]
        self._lock = threading.Lock()

    def __call__(self, picture: Tensor) -> list[Tensor]:
        with self._lock:
            self._interpreter.set_tensor(self._input, picture.permute(1, 2, 0)[None].cpu().numpy())
            self._interpreter.invoke()
            return [torch.from_numpy(self._interpreter.get_tensor(i)).flatten() for i in self._outputs]


@cache
def load_tracker(folders: tuple[Path, ...]) -> Tracker:
    return Tracker(*(LiteModel(path.read_bytes()) for path in fetch_tracker(folders)))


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
