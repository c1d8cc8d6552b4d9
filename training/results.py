"""Where a run keeps its files, and writing its result without losing anyone's weights."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.files import replacing
from .processes import processes

SUFFIX, STATE = ".safetensors", "state.safetensors"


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

    def forget_unless(self, start: str) -> None:
        """Drop state that was trained from another `start`. Only for short runs that follow another."""
        mark = self.folder / f"from-{start}"
        if processes().is_main_process and not mark.exists():
            for stale in (self.folder / STATE, *self.folder.glob("from-*")):
                stale.unlink(missing_ok=True)
            _touch(mark)
        processes().wait_for_everyone()

    def write(self, save: Callable[[Path], None]) -> None:
        """A different earlier result is kept under a number, since other weights may belong to it."""
        if not processes().is_main_process:
            return
        with replacing(self.output) as partial:
            save(partial)
            _touch(receipt := self._receipt(partial))
            if self.output.exists() and self._receipt(self.output) != receipt:
                names = (self.output.with_stem(f"{self.output.stem}-earlier-{n}") for n in count(1))
                self.output.rename(next(name for name in names if not name.exists()))

    def _receipt(self, file: Path) -> Path:
        """An empty file, named for a result's weights. The header is left out, as its order varies."""
        content = memoryview(file.read_bytes())
        weights = content[8 + int.from_bytes(content[:8], "little") :]
        return self.folder / f"wrote-{hashlib.sha256(weights).hexdigest()[:16]}"


def _touch(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
