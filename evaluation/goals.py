"""The targets that the engines are held to on the London set, and how values become rows of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .measures import share_of_the_way

Value = float | tuple[float, ...]


@dataclass(frozen=True)
class Row:
    group: str
    measure: str
    figure: str
    target: str
    met: bool | None  # None for a figure that has no target


@dataclass(frozen=True)
class Goal:
    """How one value per person becomes a row. Subclasses summarise in other ways."""

    measure: str
    target: str = ""
    passes: Callable[[float], bool] | None = None
    form: str = ".0%"

    def summarise(self, values: np.ndarray) -> tuple[float, str]:
        mean, low, high = values.mean(), values.min(), values.max()
        return mean, f"{mean:{self.form}} ({low:{self.form}} to {high:{self.form}})"

    def row(self, group: str, values: Sequence[Value]) -> Row:
        value, figure = self.summarise(np.array(values, float))
        return Row(
            group, self.measure, figure, self.target, bool(self.passes(value)) if self.passes else None
        )


class Count(Goal):
    def summarise(self, values: np.ndarray) -> tuple[float, str]:
        return values.mean(), f"{values.sum():.0f} of {len(values)}"


class Worst(Goal):
    def summarise(self, values: np.ndarray) -> tuple[float, str]:
        return values.max(), f"{values.max():{self.form}} at worst (mean {values.mean():{self.form}})"


class Share(Goal):
    """From each person's (start, result) distances. Pooling them shows how much the near pairs weigh."""

    def summarise(self, values: np.ndarray) -> tuple[float, str]:
        mean, figure = super().summarise(np.array([share_of_the_way(*pair) for pair in values]))
        return mean, f"{figure}; pooled {share_of_the_way(*values.sum(0)):.0%}"


UNTOUCHED = Count("Default settings return the input, bit for bit", "all", lambda v: v == 1)
SMILE_AREA = Worst("Pixels that a broad smile changes", "under 25%", lambda v: v < 0.25, ".1%")
SMILE_SHARE = Share("Mouth landmarks, share of the way to the real smile", "65% or more", lambda v: v >= 0.65)
SMILE_LIKENESS = Goal(
    "Recogniser's distance to the real smile, less the neutral photo's",
    "below 0",
    lambda v: v < 0,
    "+.3f",
)
SWAP_MATCH = Count("The source is the best match", "95% or more", lambda v: v >= 0.95)
SWAP_DISTANCE = Goal("Recogniser's distance to the source", form=".3f")
SWAP_GAIN = Goal("That distance, less the 2D baseline's", "below 0", lambda v: v < 0, "+.3f")
SWAP_YAW = Goal("Error in the target's yaw, degrees", "3 or less", lambda v: v <= 3, ".1f")
SWAP_MOUTH = Goal("Error in its mouth opening, eye spans", "0.035 or less", lambda v: v <= 0.035, ".3f")
SWAP_NEARER = Count("It is nearer to the source than to the target")
SWAP_DETAIL = Goal("Fine detail, against the target's")
BASELINE_MATCH = Count("2D warp and seamlessClone baseline: the source is the best match")
LANDMARKS, COLOUR = "Landmarks, share of the way to the source", "Skin colour, share of the way to the source"
PARTIAL_SWAPS = {
    "structure": (
        Share(LANDMARKS, "30% or more", lambda v: v >= 0.3),
        Share(COLOUR, "under 15% either way", lambda v: abs(v) < 0.15),
    ),
    "texture": (
        Share(LANDMARKS, "under 20% either way", lambda v: abs(v) < 0.2),
        Share(COLOUR, "70% or more", lambda v: v >= 0.7),
    ),
}
LATENT_SWAPS = {  # the latent engine is asked for less
    "structure": (Share(LANDMARKS, "15% or more", lambda v: v >= 0.15), PARTIAL_SWAPS["structure"][1]),
    "texture": (PARTIAL_SWAPS["texture"][0], Share(COLOUR, "40% or more", lambda v: v >= 0.4)),
}
LOST = Count("People skipped because a face was not found", "none", lambda v: v == 0)
