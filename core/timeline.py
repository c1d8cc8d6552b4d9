"""Controls that change through a clip: a value for each frame, or keyframes."""

import re
from collections import ChainMap
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from .controls import Control, Controls
from .errors import FacewrightError
from .streams import Batch, Item, Stream

MAX_FRAMES = 200_000
LISTS = ("take",)  # controls of which one value is a list
KEY = re.compile(r"\s*(\d+|\d*\.?\d+%)\s*:\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
Values = Mapping[str, Any]


def check_length(count: int, name: str) -> None:
    if count > MAX_FRAMES:
        raise FacewrightError(f"The {name} has over {MAX_FRAMES:,} frames. Split it into shorter clips.")


class Keyframes:
    """From text such as "0:0, 24:15, 100%:0". Values change evenly between keys, and hold beyond them."""

    def __init__(self, text: str, name: str) -> None:
        keys = [KEY.fullmatch(entry) for entry in re.split(r"[,;\n]", text) if entry.strip()]
        if not keys or not all(keys):
            raise FacewrightError(
                f'{name} is {text!r}. Give a number, or frames and values as in "0:0, 24:0.5, 100%:0".'
            )
        self.name, self.places = name, [key[1] for key in keys if key]
        self.values = [float(key[2]) for key in keys if key]

    def over(self, count: int) -> list[float]:
        """For a single picture, up to the last key."""
        if count == 1:
            count = 1 + int(min(max(self._frames(1)), MAX_FRAMES))
            check_length(count, f"ramp of {self.name}")
        frames = self._frames(count)
        if (np.diff(frames) <= 0).any():
            raise FacewrightError(
                f"The keyframes of {self.name} fall on frames {', '.join(f'{at:g}' for at in frames)}. "
                "Put them in rising order. With a single picture, give the last as a number, such as 48."
            )
        return np.interp(range(count), frames, self.values).tolist()

    def _frames(self, count: int) -> list[float]:
        return [float(at[:-1]) / 100 * (count - 1) if at.endswith("%") else float(at) for at in self.places]


class Timeline:
    """`values`, of which those that belong to `groups` may vary. All are checked at once."""

    def __init__(self, values: Values, *groups: type[Controls]) -> None:
        self._controls = {name: control for group in groups for name, control in group.declared().items()}
        self._curves = {
            name: curve
            for name, control in self._controls.items()
            if (curve := _curve(name, control, values.get(name))) is not None
        }
        steps = {name: each if isinstance(each, list) else each.values for name, each in self._curves.items()}
        self.first = {**values, **{name: each[0] for name, each in steps.items()}}
        for group in groups:
            group.pick(self.first)
            for name in steps.keys() & group.declared().keys():
                for value in steps[name]:
                    group.pick({**self.first, name: value})

    def along(self, items: Batch[Item]) -> Stream[tuple[Item, Values]]:
        """Each item with its frame's values. A single item is repeated for as long as any control changes."""
        count = len(items)
        if count == 1:
            count = max((len(self._steps(name, 1)) for name in self._curves), default=1)
        steps = {name: self._steps(name, count) for name in self._curves}
        for name, each in steps.items():
            if len(each) not in (1, count):
                raise FacewrightError(
                    f"{name} has {len(each)} values for {count} frames. Give one for each, or one for all. "
                    "A Keyframes node gives one for each frame of its `clip`."
                )

        def frame(item: Item, index: int) -> tuple[Item, Values]:
            return item, ChainMap({name: each[index % len(each)] for name, each in steps.items()}, self.first)

        return Stream(count, lambda: map(frame, repeat(*items) if len(items) == 1 else items, range(count)))

    def _steps(self, name: str, count: int) -> list[Any]:
        curve = self._curves[name]
        if isinstance(curve, list):
            return curve
        return [round(value) if self._controls[name].whole else value for value in curve.over(count)]


def _curve(name: str, control: Control, value: Any) -> list[Any] | Keyframes | None:
    if control.span and isinstance(value, str) and ":" in value:
        return Keyframes(value, name)
    if name in LISTS or not (isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0):
        return None
    if not len(value):
        raise FacewrightError(f"{name} is an empty list. Give one value, or one for each frame.")
    check_length(len(value), f"list for {name}")
    return value.tolist() if hasattr(value, "tolist") else list(value)
