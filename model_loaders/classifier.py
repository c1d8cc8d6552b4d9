"""Diff-AE's official attribute classifier: a linear layer on normalised semantic codes."""

from dataclasses import dataclass
from pathlib import Path

import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..networks.diffae import FFHQ256
from .checkpoints import Checkpoint, read_checkpoint

CELEBA = """
    5_o_clock_shadow arched_eyebrows attractive bags_under_eyes bald bangs big_lips big_nose black_hair
    blond_hair blurry brown_hair bushy_eyebrows chubby double_chin eyeglasses goatee gray_hair heavy_makeup
    high_cheekbones male mouth_slightly_open mustache narrow_eyes no_beard oval_face pale_skin pointy_nose
    receding_hairline rosy_cheeks sideburns smiling straight_hair wavy_hair wearing_earrings wearing_hat
    wearing_lipstick wearing_necklace wearing_necktie young
"""
NAMES = tuple(CELEBA.split())
STATISTICS = ("conds_mean", "conds_std")


@dataclass(frozen=True, eq=False)
class Classifier:
    weight: Tensor
    bias: Tensor
    mean: Tensor
    std: Tensor

    def normalised(self, z: Tensor) -> Tensor:
        return (z - self.mean) / self.std

    def logits(self, z: Tensor) -> Tensor:
        """`[B, 40]`, in the order of `NAMES`."""
        return F.linear(self.normalised(z), self.weight, self.bias)

    def directions(self) -> dict[str, Tensor]:
        """What a strength of 1 adds to a code."""
        return dict(zip(NAMES, FFHQ256.code**0.5 * self.std * F.normalize(self.weight), strict=True))


def classifier_from(checkpoint: Checkpoint) -> Classifier:
    weight = checkpoint.tensor("classifier.weight", [len(NAMES), FFHQ256.code])
    bias = checkpoint.tensor("classifier.bias", [len(NAMES)])
    if all(key in checkpoint.tensors for key in STATISTICS):
        source, shape = checkpoint, [1, FFHQ256.code]
    else:
        source, shape = read_checkpoint(_table_of_codes(checkpoint.path)), [FFHQ256.code]
    return Classifier(weight, bias, *(source.tensor(key, shape).flatten() for key in STATISTICS))


def _table_of_codes(classifier: Path) -> Path:
    """Beside the classifier, or in the autoencoder's folder as the authors have it."""
    folder = classifier.absolute().parent
    for place in (folder, folder.parent / folder.name.removesuffix("_cls")):
        if (place / "latent.pkl").is_file():
            return place / "latent.pkl"
    raise FacewrightError(
        f"'{classifier}' lacks the codes' mean and spread. "
        f"Put latent.pkl, from the official ffhq256_autoenc folder, in '{folder}'."
    )
