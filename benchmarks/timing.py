"""Clocks, tables and pictures for the speed benchmark."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from facewright.media.pictures import read_picture


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def warm(calls: Iterable[Callable[[], Any]]) -> float:
    """The median of all but the first."""
    return statistics.median([seconds(call) for call in calls][1:])


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def row(*cells: str | float) -> None:
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


@dataclass
class Pictures:
    """No two that it gives are the same: each is cut a little differently."""

    paths: Sequence[Path]

    def __post_init__(self) -> None:
        self._numbers = count()

    def portrait(self, side: int, index: int) -> Image.Image:
        return ImageOps.fit(
            read_picture(self.paths[index % len(self.paths)]),
            (side, side),
            bleed=next(self._numbers) % 997 / 5e4,
        )

    def scene(self, kind: str, index: int) -> Image.Image:
        index *= 3  # a few calls then sample the whole folder
        if kind.endswith("px"):
            return self.portrait(int(kind.split()[0]), index)
        if kind == "24 MP, filled":
            return ImageOps.pad(self.portrait(4000, index), (6000, 4000), color="grey")
        crowd = kind == "10 faces"
        scene = Image.new("RGB", (2560, 1024) if crowd else (6000, 4000), "grey")
        for n in range(10 if crowd else 1):
            place = (n % 5 * 512, n // 5 * 512) if crowd else (2000, 1200)
            scene.paste(self.portrait(512 if crowd else 1024, index + n), place)
        return scene

    def scenes(self, kind: str, many: int) -> Iterator[Image.Image]:
        return (self.scene(kind, index + 1) for index in range(many))
