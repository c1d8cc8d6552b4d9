"""Mask Schedule: how much of the photo is hidden from the encoder at each step (sections 4.5 and 7.3)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..core.controls import Controls, choice, switch, text
from ..core.errors import FacewrightError
from ..media.plots import plot

HALVES = {"A": (0.25, 0.25), "B": (0.75, 0.75), "C": (0.25, 0.75), "D": (0.75, 0.25)}


@dataclass(frozen=True)
class Schedule(Controls):
    schedule: str = choice(
        ("linear", *HALVES, "custom"),
        "The share of the photo that is hidden at each step; more follows the edit, less keeps the person. "
        "linear falls from 75% to 25%. A is 25% and B 75% throughout; C jumps up halfway, and D down.",
    )
    curve: str | Sequence[float] = text(
        "0.75, 0.25", "For custom: shares from 0 to 1, spread evenly from the first step to the last."
    )
    face_only: bool = switch(False, "Hide patches of the head alone, which keeps the background steadier.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._knots()

    def ratios(self, steps: int) -> list[float]:
        """From the noisiest step to the last."""
        if self.schedule in HALVES:
            return [HALVES[self.schedule][2 * step >= steps] for step in range(steps)]
        if self.schedule == "linear":
            return [0.75 - 0.5 * step / steps for step in range(steps)]
        knots = self._knots()
        return np.interp(np.linspace(0, len(knots) - 1, steps), range(len(knots)), knots).tolist()

    def plotted(self, steps: int) -> Image.Image:
        return plot({self.schedule: list(enumerate(self.ratios(steps), 1))}, "step", "share hidden", (0, 1))

    def _knots(self) -> list[float]:
        try:
            knots = [float(word) for word in re.findall(r"[^\s,;()\[\]]+", str(self.curve))]
        except ValueError:
            knots = []
        if not knots or not all(0 <= knot <= 1 for knot in knots):
            raise FacewrightError(
                f'curve is {self.curve!r}. Give numbers from 0 to 1, as in "0.9, 0.5, 0.1".'
            )
        return knots
