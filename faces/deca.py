"""DECA and EMOCA as estimators: their crop, their camera, their light, and what they say of a face."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..networks.deca import Deca
from ..renderers.frames import Frame, crop
from ..renderers.shading import shade
from .displacement import UVSpace
from .flame import FLIP, Flame, Pins
from .landmarks import SIXTY_EIGHT

CROP = 224
# What turns DECA's coefficients into those of `renderers.shading.harmonics`.
BANDS = torch.tensor([0.282095, *[1.023327] * 3, *[0.858086] * 3, 0.429043, 0.247708])[:, None]


def crop_frame(points: Tensor) -> Frame:
    """The unturned square about `[68, 2]` landmarks. Its corners are the centres of the outermost pixels."""
    low, high = points.aminmax(dim=0)
    side = int(1.25 * 1.1 * float((high - low).mean()))
    return Frame.square((low + high) / 2, side * CROP / (CROP - 1), 0.0, CROP)


@dataclass(frozen=True, eq=False)
class Codes:
    """One face, in the networks' own terms and FLAME's axes."""

    shape: Tensor  # [100]
    texture: Tensor  # [50]
    expression: Tensor  # [50]
    pose: Tensor  # [6] axis-angles in radians: the head's, then the jaw's
    camera: Tensor  # [3] scale, x and y
    light: Tensor  # [9, 3]
    detail: Tensor  # [128]

    def project(self, vertices: Tensor) -> Tensor:
        """In camera axes, with x and y from -1 to 1 across the crop."""
        return self.camera[0] * (vertices + F.pad(self.camera[1:], (0, 1))) * FLIP

    def shade(self, normals: Tensor) -> Tensor:
        """`[3, ...]` in FLAME's axes. It multiplies an encoded picture, not linear light."""
        return shade(normals, BANDS * self.light)


@dataclass(frozen=True, eq=False)
class Estimator:
    """`network` runs on whatever device and dtype it has been moved to. All else is CPU float32."""

    name: str  # the file's, for errors
    network: Deca
    flame: Flame
    uv: UVSpace
    marks: Pins | None  # FLAME's 68 landmarks, where the files had them

    def codes(self, picture: Tensor, landmarks: Tensor) -> Codes:
        """The face that has the tracker's `landmarks` in a `[3 or 4, H, W]` picture."""
        frame = crop_frame(landmarks[SIXTY_EIGHT, :2])
        return self.encode(crop(picture[:3], frame, padding="zeros"))

    @torch.no_grad()
    def encode(self, view: Tensor) -> Codes:
        """The face in a `[3, 224, 224]` crop."""
        codes = self.network(self._sent(view))
        return Codes(**{name: self._received(code) for name, code in codes.items()})

    @torch.no_grad()
    def displacement(self, jaw: Tensor, expression: Tensor, detail: Tensor) -> Tensor:
        """`[1, 256, 256]`: the wrinkles of a face with this expression, in metres."""
        return self._received(self.network.decoder(*map(self._sent, (jaw, expression, detail))))

    def _sent(self, value: Tensor) -> Tensor:
        return value[None].to(next(self.network.parameters()))

    def _received(self, batch: Tensor) -> Tensor:
        if not batch.isfinite().all():
            raise FacewrightError(
                f"{self.name} gave values that are not finite. Run it in float32; if it already is, "
                "the file is damaged, so download it again."
            )
        return batch[0].to("cpu", torch.float32)


@dataclass(frozen=True, eq=False)
class FlameHead:
    """FLAME as it stands in a picture. Its depth has the same origin as the built-in head's."""

    estimator: Estimator
    shape: Tensor  # [100]
    expression: Tensor  # [50]
    jaw: Tensor  # [3] axis-angle
    detail: Tensor  # [128]
    scale: float  # pixels per metre
    turn: Tensor  # [3, 3] from FLAME's axes to the camera's
    shift: Tensor  # [3] pixels

    def mesh(self) -> Tensor:
        """The vertices in FLAME's space."""
        return self.estimator.flame.unturned(self.shape, self.expression, self.jaw)

    def project(self, points: Tensor) -> Tensor:
        """Points of FLAME's space as picture pixels, with depth."""
        return self.scale * points @ self.turn.T + self.shift

    def vertices(self) -> Tensor:
        return self.project(self.mesh())
