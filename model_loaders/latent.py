"""The official networks that ControlFace builds on."""

from pathlib import Path

from ..faces.recognition import Recogniser
from ..networks.arcface import ArcFace, ArcFaceConfig
from .checkpoints import build
from .formats import read_kind


def load_recogniser(path: Path) -> Recogniser:
    """`model_ir_se50.pth`."""
    return Recogniser(path.name, build(lambda: ArcFace(ArcFaceConfig()), read_kind(path, "recogniser")))
