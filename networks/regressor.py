"""A small, differentiable stand-in for the head fit, from which ControlFace's attribute losses are read."""

import math

import torch
from torch import Tensor, nn

from .blocks import zeroed
from .unsup3d import Unsup3DConfig, encoder
from .windows import window

# Each part's shape, and about how far it varies between faces. Lengths are shares of the picture's side.
PARTS = {
    "marks": ((68, 2), 0.03),  # the landmarks of the mean shape, in this pose and expression
    "shaping": ((68, 3), 0.03),  # what this face's shape adds to them, in head space
    "camera": ((3, 2), 0.06),  # from head space to the picture
    "albedo": ((3, 1), 0.15),
    "light": ((9, 3), 0.25),
}
LENGTHS = [math.prod(shape) for shape, _ in PARTS.values()]
SPREADS = [spread for shape, spread in PARTS.values() for _ in range(math.prod(shape))]


def named(values: Tensor) -> dict[str, Tensor]:
    parts = zip(PARTS.items(), values.split(LENGTHS, 1), strict=True)
    return {name: part.unflatten(1, shape) for (name, (shape, _)), part in parts}


def landmarks(own: dict[str, Tensor], shaped: dict[str, Tensor]) -> Tensor:
    """Of one reading's pose and expression with another's shape."""
    return own["marks"] + shaped["shaping"] @ own["camera"]


class HeadRegressor(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, config: Unsup3DConfig) -> None:
        super().__init__()
        self.config, last = config, zeroed(nn.Linear(config.embedding, sum(LENGTHS)))
        self.network = nn.Sequential(*encoder(config), nn.Flatten(), last)
        self.register_buffer("mean", torch.zeros(sum(LENGTHS)))
        self.register_buffer("spread", torch.tensor(SPREADS))

    def forward(self, faces: Tensor) -> Tensor:
        """Faces in its framing to the values of `PARTS`, end to end."""
        return self.mean + self.spread * self.network(window(faces, self.config.window, self.config.size))
