"""Tuning both networks to one person (DisControlFace, section 4.4)."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import reported
from ..model_loaders.diffusion import Weights
from ..networks.models import copy_of, fingerprint, learning
from .examples import Examples, Multiplying, Workshop, prepare
from .photos import photos_in
from .recipes import Lesson
from .results import Run

FEWEST, MOST = 5, 500  # photos


def personal_examples(folder: Path, weights: Weights, variants: int, shop: Workshop) -> Examples:
    """The photos of one person, whose snapshots all have their mean shape."""
    if (control := weights.control) is None:
        raise FacewrightError("Personalising tunes a Face-ControlNet too. Give the backbone's own.")
    if control.head == "built-in":
        shop = replace(shop, estimator=None)
    elif shop.estimator is None:
        raise FacewrightError(f"{control.name} reads snapshots of FLAME. Give an EMOCA or DECA model.")
    shape = _shapes(folder, shop).mean(0).round(decimals=3)
    return prepare(folder, weights.backbone.network.config, Multiplying(variants, 0), shop, shape)


def _shapes(folder: Path, shop: Workshop) -> Tensor:
    photos, shapes = photos_in(folder, shop.folder), []
    for photo in reported(photos if len(photos) <= MOST else [], shop.host):
        try:
            shapes.append(shop.read(photo).main.fitted.shape)
        except FacewrightError:  # `prepare` reports it
            continue
    if len(shapes) < FEWEST:
        found = f"{len(photos)} files" if len(photos) > MOST else f"{len(shapes)} photos with a usable face"
        raise FacewrightError(
            f"'{folder}' has {found}. Give {FEWEST} to 20 of one person, and at most {MOST}."
        )
    return torch.stack(shapes)


def personalise(weights: Weights, lesson: Lesson, run: Run) -> Weights:
    """First the backbone as Diff-AE trains it, then Face-ControlNet on that."""
    assert weights.control
    second, preset = run.companion(), lesson.preset
    with learning(lesson.asked.random_seed):
        network, control = copy_of(weights.backbone.network), copy_of(weights.control.network)
        backbone = lesson.backbone(network, weights.backbone.lineage, preset.personal_backbone, run)
        second.forget_unless(backbone.lineage[0] + fingerprint(control))
        return Weights(backbone, lesson.control(control, backbone, preset.personal_control, second))
