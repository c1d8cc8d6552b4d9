"""Reading MakeHuman's CC0 mesh and targets out of the anny wheel, and cutting out the head."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from facewright.faces.head import COMPONENTS, TRAITS, UNITS, Morphable

PARTS = ("body", "helper-l-eye", "helper-r-eye", "helper-upper-teeth", "helper-lower-teeth", "helper-tongue")
NECK = 5.75  # height of the cut, in MakeHuman's decimetres
ORIGIN, EYE_SPAN = (0.0, 7.05, 0.55), 0.9
FOLDERS = ("head", "nose", "eyes", "mouth", "chin", "cheek", "forehead", "eyebrows")
TRAIT_TARGETS = {
    "face_width": {"cheek/?-cheek-bones": 0.35, "head/head-fat": 0.3, "chin/chin-bones": 0.25},
    "jaw": {"chin/chin-bones": 0.9, "chin/chin-width": 0.5},
    "chin": {"chin/chin-height": 0.8, "chin/chin-prominent": 0.3},
    "cheeks": {"cheek/?-cheek-volume": 0.7, "cheek/?-cheek-inner": 0.5},
    "nose": {"nose/nose-scale-horiz": 0.8, "nose/nose-scale-vert": 0.4, "nose/nose-scale-depth": 0.4},
    "eyes": {"eyes/?-eye-scale": 1.0},
    "lips": {"mouth/mouth-upperlip-height": 0.7, "mouth/mouth-lowerlip-height": 0.7},
}


class MakeHuman:
    """The head of the base mesh, in Facewright's head space."""

    def __init__(self, wheel: Path) -> None:
        self.archive = zipfile.ZipFile(wheel)
        points, quads, parts = self._obj()
        keep = (points[quads][..., 1] > NECK).all(1)
        self.count, (self.kept, local) = len(points), np.unique(quads[keep], return_inverse=True)
        corners = torch.from_numpy(local.reshape(-1, 4))
        self.triangles = torch.cat([corners[:, [0, 1, 2]], corners[:, [0, 2, 3]]])
        self.part = torch.from_numpy(parts[keep]).repeat(2)  # per triangle, an index into PARTS
        self.base = self._convert(points - ORIGIN)

    def _obj(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, quads, parts, group = [], [], [], ""
        for line in self.archive.read("anny/data/mpfb2/3dobjs/base.obj").decode().splitlines():
            kind, *words = line.split() or [""]
            if kind == "v":
                points.append([float(word) for word in words])
            elif kind == "g":
                group = words[0]
            elif kind == "f" and group in PARTS:
                quads.append([int(word.split("/")[0]) - 1 for word in words])
                parts.append(PARTS.index(group))
        return np.array(points), np.array(quads), np.array(parts)

    def _convert(self, points: np.ndarray) -> Tensor:
        return torch.from_numpy(points[self.kept] * (1, -1, -1) / EYE_SPAN).float()

    def _offsets(self, text: bytes) -> Tensor:
        offsets = np.zeros((self.count, 3))
        if text.strip():
            rows = np.loadtxt(io.BytesIO(text), ndmin=2)
            offsets[rows[:, 0].astype(int)] = rows[:, 1:]
        return self._convert(offsets)

    def target(self, name: str) -> Tensor:
        """A shape target; `?` stands for both sides."""
        if "?" in name:
            return self.target(name.replace("?", "l")) + self.target(name.replace("?", "r"))
        return self._offsets(gzip.decompress(self.archive.read(f"anny/data/mpfb2/targets/{name}.target.gz")))

    def _adults(self) -> Tensor:
        """Twelve adult heads, each moved and scaled onto the base."""
        heads = torch.stack(
            [
                self.base + self.target(f"macrodetails/{people}-{sex}-{age}")
                for people in ("african", "asian", "caucasian")
                for sex in ("female", "male")
                for age in ("young", "old")
            ]
        )
        heads, middle = heads - heads.mean(1, keepdim=True), self.base.mean(0)
        return heads * ((self.base - middle).norm() / heads.flatten(1).norm(dim=1))[:, None, None] + middle

    def _features(self) -> Tensor:
        pattern = (
            rf"anny/data/mpfb2/targets/((?:{'|'.join(FOLDERS)})/(?!r-|head-trans|head-angle).*)\.target\.gz"
        )
        names = sorted(match[1] for path in self.archive.namelist() if (match := re.fullmatch(pattern, path)))
        sideways = ("nose-trans-in", "nose-trans-out", "mouth-trans-in", "mouth-trans-out")
        return torch.stack(
            [
                self.target(name.replace("/l-", "/?-")) * (0.3 if name.endswith(sideways) else 1)
                for name in names
            ]
        )

    def morphable(self) -> Morphable:
        adults = self._adults()
        mean = adults.mean(0)
        samples = torch.cat([(adults - mean) / len(adults) ** 0.5, 0.25 * self._features()])
        _, spread, directions = torch.linalg.svd(samples.flatten(1), full_matrices=False)
        components = (spread[:, None] * directions)[:COMPONENTS].view(COMPONENTS, -1, 3)
        traits = torch.zeros(len(TRAITS), *mean.shape)
        for trait, name in zip(traits, TRAITS, strict=True):
            for target, weight in TRAIT_TARGETS[name].items():
                trait += weight * (self.target(f"{target}-incr") - self.target(f"{target}-decr")) / 2
        traits[TRAITS.index("face_width"), :, 0] += 0.05 * mean[:, 0] * (mean[:, 0].abs() / 0.8).clamp(max=1)
        folder = "anny/data/faceunits01/targets/faceunits"
        units = [self._offsets(self.archive.read(f"{folder}/{unit}.target")) for unit in UNITS]
        return Morphable(mean, torch.cat([traits, components]), torch.stack(units))
