"""ControlFace's equations 10 and 11. It reads faces with the Basel model; here DECA, EMOCA or our regressor
does. The swap should have one face's shape, another's albedo, and all else of the target."""

from copy import deepcopy
from dataclasses import fields, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..faces.deca import CROP, Codes, Estimator
from ..networks.deca import Deca
from ..networks.models import frozen_copy
from ..networks.regressor import HeadRegressor, landmarks, named
from ..networks.windows import window
from ..renderers.shading import harmonics

DECA_WINDOW = (62, 33, 190)  # about where DECA's crop lies in an aligned face
CHEEKS = (132, 88, 32)  # one of them; the other is its mirror image
NORMALS = F.normalize(torch.cartesian_prod(*[torch.linspace(-1, 1, 5)] * 2, torch.ones(1)), dim=1).T


def _cloned(tensors: Any) -> Any:
    """Out of inference mode."""
    return tensors and replace(tensors, **{f.name: getattr(tensors, f.name).clone() for f in fields(tensors)})


class Regressed(nn.Module):
    def __init__(self, regressor: HeadRegressor) -> None:
        super().__init__()
        self.network, self.framing = frozen_copy(regressor), regressor.config.framing

    def forward(self, *faces: Tensor) -> dict[str, Tensor]:
        """As `Consistency`'s."""
        got, own, shaped, coloured = (named(self.network(each).float()) for each in faces)
        basis = harmonics(NORMALS * torch.tensor([[1], [1], [-1]])).to(got["light"])
        colour, wanted = (
            skin["albedo"] * (lit["light"].mT @ basis) for skin, lit in ((got, got), (coloured, own))
        )
        return {
            "landmarks": CROP * F.l1_loss(landmarks(got, got), landmarks(own, shaped)),
            "colour": F.l1_loss(colour, wanted),
        }


class Consistency(nn.Module):
    framing = 1.0

    def __init__(self, estimator: Estimator) -> None:
        super().__init__()
        own = estimator.network  # its parts alone, as its host may have hung things on it
        parts = deepcopy((own.coarse, own.detail, own.decoder, own.expression))
        self.network = Deca(*parts).to("cpu", torch.float32)
        self.flame, self.marks = _cloned(estimator.flame), _cloned(estimator.marks)

    def forward(
        self, swapped: Tensor, target: Tensor, structure: Tensor, texture: Tensor
    ) -> dict[str, Tensor]:
        rows = list(zip(*map(self._read, (swapped, target, structure, texture)), strict=True))
        marks, colours = [], []
        with torch.autocast("cpu", enabled=False):
            for (got, albedo), (own, _), (shaped, _), (_, wanted) in rows:
                fused = replace(own, shape=shaped.shape)
                marks.append(F.l1_loss(self._landmarks(got), self._landmarks(fused)))
                colours.append(F.l1_loss(albedo * got.shade(NORMALS), wanted * own.shade(NORMALS)))
        terms = {"landmarks": marks, "colour": colours}
        return {name: torch.stack(each).mean().to(swapped.device) for name, each in terms.items()}

    def _read(self, faces: Tensor) -> list[tuple[Codes, Tensor]]:
        """Each face's codes, and its albedo as `[3, 1]`: FLAME's own texture space is licence-gated too."""
        pictures = faces / 2 + 0.5
        batch = {
            name: code.float().cpu()
            for name, code in self.network(window(pictures, DECA_WINDOW, CROP)).items()
        }
        codes = [Codes(**{name: code[index] for name, code in batch.items()}) for index in range(len(faces))]
        colours = window((pictures + pictures.flip(-1)) / 2, CHEEKS, 1).float().cpu()[..., 0]
        return [
            (each, colour / each.shade(NORMALS).float().mean(1, keepdim=True).clamp(min=0.1))
            for each, colour in zip(codes, colours, strict=True)
        ]

    def _landmarks(self, codes: Codes) -> Tensor:
        """In pixels of the crop."""
        vertices = self.flame.vertices(codes.shape, codes.expression, codes.pose)
        return CROP / 2 * codes.project(self.marks(vertices) if self.marks else vertices)[:, :2]
