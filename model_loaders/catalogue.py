"""The official files: where each comes from, under what licence, and whether it may be downloaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    title: str
    file: str  # its place in a models folder, as the authors lay it out
    source: str
    licence: str
    size: int | None = None  # in bytes
    sha256: str | None = None
    hub: str | None = None  # the `hf:` reference of a copy
    gated: bool = False  # the licence forbids passing it on, so no copy is used

    @property
    def downloads(self) -> bool:
        """Only a copy that may be passed on, and that can be verified."""
        return bool(self.hub and self.sha256) and not self.gated

    def find(self, folders: Sequence[Path]) -> Path | None:
        return next((folder / self.file for folder in folders if (folder / self.file).is_file()), None)

    def instructions(self, folder: Path) -> str:
        """How to get it by hand."""
        why = "Its licence forbids passing it on, so Facewright never downloads it. " if self.gated else ""
        return f"{why}Get it from {self.source}, and save it as '{folder / self.file}'."


_DRIVE = "https://drive.google.com"
_DIFFAE_LICENCE = "MIT; trained on FFHQ and CelebA-HQ, whose own terms restrict commercial use"
_BUFFALO = "https://github.com/deepinsight/insightface/releases/download/v0.7/buffalo_l.zip (unpack it)"
_INSIGHTFACE = "For non-commercial research"
_MAX_PLANCK = "Max Planck licence: non-commercial, no redistribution"

# Sizes and hashes are those that other projects report. EMOCA's size is approximate.
CATALOGUE = {
    "diffae_ffhq256": Entry(
        "Diff-AE FFHQ256",
        "ffhq256_autoenc/last.ckpt",
        f"{_DRIVE}/drive/folders/1-5zfxT6Gl-GjxM7z9ZO2AHlB70tfmF6V",
        _DIFFAE_LICENCE,
        2_722_085_968,
        "9bd2ba9e4c22afde8f18958026a4e8e625ef67d2c3ee76bb3aa72f3e67d3b9ca",
    ),
    "diffae_ffhq256_cls": Entry(
        "Diff-AE's attribute classifier",
        "ffhq256_autoenc_cls/last.ckpt",
        f"{_DRIVE}/drive/folders/117Wv7RZs_gumgrCOIhDEWgsNy6BRJorg",
        _DIFFAE_LICENCE,
        sha256="a83381098ec856ee07acfc0fed2d99f5d039c532b48ba43aef800eaca3731134",
    ),
    "deca": Entry(
        "DECA",
        "deca_model.tar",
        f"{_DRIVE}/file/d/1rp8kdyLPvErw2dTmqtjISRVvQLj6Yzje (do not unpack it)",
        _MAX_PLANCK,
        434_142_943,
        "e714ed293054cba5eea9c96bd3b6b57880074cd84b3fd00d606cbaf0bee7c5c2",
        gated=True,
    ),
    "emoca": Entry(
        "EMOCA v2",
        "EMOCA_v2_lr_mse_20/detail/checkpoints/deca-epoch=10-val_loss/dataloader_idx_0=3.25521111.ckpt",
        "EMOCA_v2_lr_mse_20.zip at https://emoca.is.tue.mpg.de (register there and for FLAME)",
        _MAX_PLANCK,
        395_000_000,
        gated=True,
    ),
    "flame": Entry(
        "FLAME 2020",
        "generic_model.pkl",
        "FLAME2020.zip at https://flame.is.tue.mpg.de (register there; the 2023 models do not fit)",
        _MAX_PLANCK,
        53_023_716,
        "efcd14cc4a69f3a3d9af8ded80146b5b6b50df3bd74cf69108213b144eba725b",
        gated=True,
    ),
    "arcface_irse50": Entry(
        "ArcFace IR-SE50",
        "model_ir_se50.pth",
        f"{_DRIVE}/file/d/1KW7bjndL3QG3sxBbZxreGHigcCCpsDgn",
        "No terms are stated for the weights: treat them as non-commercial, for research",
        175_367_323,
        "a035c768259b98ab1ce0e646312f48b9e1e218197a0f80ac6765e88f8b6ddf28",
        "hf:Fubei/splatviz_inversion_checkpoints/model_ir_se50.pth",
    ),
    "scrfd": Entry(
        "InsightFace's SCRFD detector",
        "buffalo_l/det_10g.onnx",
        _BUFFALO,
        _INSIGHTFACE,
        16_923_827,
        "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91",
    ),
    "buffalo_l": Entry(
        "InsightFace's buffalo_l recogniser",
        "buffalo_l/w600k_r50.onnx",
        _BUFFALO,
        _INSIGHTFACE,
        174_383_860,
        "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
    ),
    "auraface": Entry(
        "fal's AuraFace recogniser",
        "auraface/glintr100.onnx",
        "https://huggingface.co/fal/AuraFace-v1",
        "Apache-2.0",
        260_694_151,
        "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
        "hf:fal/AuraFace-v1/glintr100.onnx",
    ),
    "e4e_ffhq": Entry(
        "e4e with its StyleGAN2 generator",
        "e4e_ffhq_encode.pt",
        f"{_DRIVE}/file/d/1cUv_reLE6k3604or78EranS7XzuVMWeO",
        "Non-commercial: NVIDIA's StyleGAN2 licence (research and evaluation), and FFHQ's CC BY-NC-SA 4.0",
        1_201_649_680,
        "2ace1d9a8c05c10a399bcd500b8dda118f759ff1aac89dbdab7435f2136a0999",
        "hf:AIRI-Institute/HairFastGAN/pretrained_models/encoder4editing/e4e_ffhq_encode.pt",
    ),
    "unsup3d_celeba": Entry(
        "Unsup3D",
        "pretrained_celeba/checkpoint030.pth",
        "https://www.robots.ox.ac.uk/~vgg/research/unsup3d/data/pretrained_celeba.zip (unpack it)",
        "MIT code; trained on CelebA, which is for non-commercial research",
    ),
    "bisenet": Entry(
        "BiSeNet face parser",
        "79999_iter.pth",
        f"{_DRIVE}/file/d/154JgKpzCPW82qINcVieuPH3fZ2e0P812",
        "MIT code; trained on CelebAMask-HQ, which is for non-commercial research",
        53_289_463,
        "468e13ca13a9b43cc0881a9f99083a430e9c0a38abd935431d1c28ee94b26567",
        "hf:camenduru/MuseTalk/face-parse-bisent/79999_iter.pth",
    ),
    "stylegan2_discriminator_256": Entry(
        "StyleGAN2's 256 px discriminator",
        "550000.pt",
        f"{_DRIVE}/file/d/1PQutd-JboOCOZqmd95XWxWrO8gGEvRcO",
        "MIT code; trained on FFHQ, which is non-commercial (CC BY-NC-SA 4.0)",
    ),
}


def catalogue_lines(folders: Sequence[Path]) -> list[str]:
    """What `facewright models` says of each file."""
    lines = []
    for name, entry in CATALOGUE.items():
        path = entry.find(folders)
        size = f", {entry.size / 1e6:,.0f} MB" if entry.size else ", size not known"
        fetching = f"It is downloaded on first use, or now with --fetch {name}."
        remedy = fetching if entry.downloads else entry.instructions(folders[0])
        lines.append(f"  {'present' if path else 'missing':8} {name}: {entry.title}{size}")
        lines += [f"  {'':8} {detail}" for detail in (entry.licence, path or remedy)]
    return lines
