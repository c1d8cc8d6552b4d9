"""The files that ship in assets/."""

from functools import cache
from pathlib import Path

from safetensors.torch import load_file, save_file

from ..faces.estimate import Models
from ..faces.head import Head, Morphable
from ..networks.finishers import Backdrop, Delighter
from ..networks.parser import Parser, ParserConfig
from .checkpoints import build, read_checkpoint
from .folders import ASSETS
from .formats import parsed_note
from .tracker import load_tracker

HEAD_CREDIT = "From MakeHuman (MPFB2) and Mika Suominen's face units, both CC0, as packaged in NAVER's anny."


@cache
def load_head() -> Head:
    t = load_file(ASSETS / "head.safetensors")
    mesh = Morphable(t["vertices"], t["shape"].float(), t["expression"].float())
    landmarks = Morphable(t["marks"], t["mark_shape"], t["mark_expression"])
    return Head(mesh, t["triangles"].long(), landmarks, t["folds"])


def save_head(head: Head) -> None:
    tensors = {
        "vertices": head.mesh.mean,
        "shape": head.mesh.shape.half(),
        "expression": head.mesh.expression.half(),
        "triangles": head.triangles.short(),
        "marks": head.landmarks.mean,
        "mark_shape": head.landmarks.shape,
        "mark_expression": head.landmarks.expression,
        "folds": head.folds,
    }
    metadata = {"format": "facewright-head", "version": "1", "credit": HEAD_CREDIT}
    save_file({name: t.contiguous() for name, t in tensors.items()}, ASSETS / "head.safetensors", metadata)


@cache
def load_parser(name: str = "parser") -> Parser:
    checkpoint = read_checkpoint(ASSETS / f"{name}.safetensors")
    return build(lambda: Parser(parsed_note(checkpoint, "config", ParserConfig())), checkpoint)


@cache
def load_backdrop() -> Backdrop:
    return build(Backdrop, read_checkpoint(ASSETS / "backdrop.safetensors"))


@cache
def load_delighter() -> Delighter:
    return build(Delighter, read_checkpoint(ASSETS / "delighter.safetensors"))


def load_models(folders: tuple[Path, ...]) -> Models:
    """All that the photo engine needs; the tracker comes from `folders`, or is fetched into the first."""
    return Models(load_tracker(folders), load_parser(), load_parser("cover"), load_head())
