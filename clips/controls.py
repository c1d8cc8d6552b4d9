"""How a batch is to be read."""

from dataclasses import dataclass

from ..core.controls import Controls, choice


@dataclass(frozen=True)
class Sequencing(Controls):
    sequence: str = choice(
        ("auto", "clip", "separate"),
        "Whether a batch is a clip, whose faces are followed and steadied, or unrelated pictures. "
        "auto links only frames that continue each other.",
        advanced=True,
    )
    unusable: str = choice(
        ("skip", "stop"),
        "For a frame of a batch with no usable face: pass it on unchanged and say so, or stop the run.",
        advanced=True,
    )
