"""Warp Photo: a portrait's edits, drawn with its own pixels at its own resolution."""

from dataclasses import dataclass

from torch import Tensor

from ..faces.portrait import Portrait
from .canvas import Canvas
from .eyes import move_eyes
from .relight import relight
from .reshape import reshape
from .turn import turn


@dataclass(frozen=True, eq=False)
class Warped:
    picture: Tensor
    unseen: Tensor  # [1, H, W]: pixels that were painted, or stretched far by a turn


def warp_photo(portrait: Portrait) -> Warped:
    canvas = Canvas(portrait.picture, portrait.terms.protect)
    # Each step finds the face where it was fitted, so the steps that move most come last, for everyone.
    for step in (move_eyes, relight, reshape, turn):
        for subject in portrait.subjects:
            step(canvas, subject)
    return protected(canvas.picture, canvas.unseen, portrait)


def protected(picture: Tensor, unseen: Tensor, portrait: Portrait) -> Warped:
    """A drawing of the portrait, in which what the user protects is put back."""
    protect = portrait.terms.protect
    return Warped(portrait.redrawn(picture).picture, unseen if protect is None else unseen * (1 - protect))
