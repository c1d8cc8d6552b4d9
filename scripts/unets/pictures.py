"""Reading the training pictures and writing contact sheets."""

import copy
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from facewright.model_loaders.assets import load_parser

SIZE, ZOOM = 256, 0.8  # the parser knows faces smaller than FFHQ's
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def read(paths: Iterable[Path]) -> Tensor:
    """`[N, 3, H, W]` bytes."""
    pixels = np.stack([np.array(Image.open(path).convert("RGB")) for path in paths])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()


def read_faces(folder: Path, work: Path) -> tuple[Tensor, Tensor]:
    """The tracked pictures and their `[N, 478, 3]` landmarks, sorted by name."""
    landmarks = load_file(work / "landmarks.safetensors")
    names = sorted(landmarks)
    pictures = read(folder / name for name in names)
    return pictures.to(DEVICE), torch.stack([landmarks[name] for name in names]).to(DEVICE)


@torch.no_grad()
def parsed(pictures: Tensor) -> Tensor:
    """The shipped parser's classes, `[N, 5, H, W]`."""
    parser = copy.deepcopy(load_parser()).to(DEVICE)
    smaller = (
        F.interpolate(each / 255, scale_factor=ZOOM, mode="bilinear", antialias=True)
        for each in pictures.split(16)
    )
    return torch.cat([F.interpolate(parser(each).softmax(1), SIZE, mode="bilinear") for each in smaller])


def write_sheet(tiles: Tensor, columns: int, path: Path) -> None:
    """`[N, 3, H, W]` tiles in 0..1, in rows."""
    tiles = torch.cat([tiles, tiles.new_zeros(-len(tiles) % columns, *tiles.shape[1:])])
    sheet = tiles.unflatten(0, (-1, columns)).permute(0, 3, 1, 4, 2).flatten(0, 1).flatten(1, 2)
    Image.fromarray((sheet.clamp(0, 1) * 255).byte().cpu().numpy()).save(path, quality=92)


def read_labels(work: Path) -> Tensor:
    """`[N, 6, H, W]` bytes: the five classes' shares, then where real frames may lie unlabelled."""
    with np.load(work / "labels.npz") as archive:
        return torch.from_numpy(archive["labels"]).to(DEVICE)


def held_out(count: int) -> Tensor:
    """Every twentieth picture is kept from the parser."""
    return torch.arange(count, device=DEVICE) % 20 == 10


def overlay(pictures: Tensor, shares: Tensor) -> Tensor:
    """Skin red, hair green, wear blue and glasses yellow, over pictures in 0..1."""
    colours = shares.new_tensor([[0, 0, 0], [1, 0.1, 0.1], [0, 1, 0], [0.1, 0.3, 1], [1.6, 1.6, 0]])
    return pictures * 0.65 + torch.einsum("bkhw,kc->bchw", shares[:, :5], colours) * 0.4
