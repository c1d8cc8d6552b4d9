"""Where a run keeps its files, and writing its result without losing anyone's weights."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.files import replacing
from .processes import processes

SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Run:
    """Made before the work starts, so that an output that would be refused is refused at once."""

    output: Path
    work: Path

    def __post_init__(self) -> None:
        if self.output.suffix != SUFFIX or self.output.is_dir():
            raise FacewrightError(f"The output is '{self.output}'. Name a file that ends in {SUFFIX}.")
        if self.output.exists() and not self._receipt(self.output).exists():
            raise FacewrightError(
                f"'{self.output}' exists, and this run did not write it. Choose another name."
            )

    @property
    def folder(self) -> Path:
        """It holds the state, loss.png and samples.png."""
        return self.work / "runs" / self.output.stem

    def companion(self) -> "Run":
        """The run of a personal Face-ControlNet."""
        return Run(self.output.with_stem(f"{self.output.stem}-control"), self.work)

    def write(self, save: Callable[[Path], None]) -> None:
        if processes().is_main_process:
            with replacing(self.output) as partial:
                save(partial)
                self.folder.mkdir(parents=True, exist_ok=True)
                self._receipt(partial).touch()

    def _receipt(self, file: Path) -> Path:
        """An empty file, named for the content of a result."""
        return self.folder / f".wrote-{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
