"""What can be trained: the backbone, Face-ControlNet, and both for one person (section 4.4)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.host import Host, reported
from ..model_loaders.diffusion import Backbone, ControlNet, Weights, fingerprint, save_backbone, save_control
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import DiffAE
from .denoising import Denoising, example
from .examples import Examples, Multiplying, Workshop, digest, photos_in, prepare
from .loop import Task, train
from .presets import Preset, Recipe, Training
from .results import Run

HELD_EXAMPLES, SHOWN = 256, 8
FEWEST, MOST = 5, 500  # photos of one person
Network = TypeVar("Network", DiffAE, FaceControlNet)


@contextmanager
def _learning(seed: int) -> Iterator[None]:
    """ComfyUI runs nodes in inference mode, whose tensors cannot be trained. Networks are built in here."""
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def _copy(network: Network) -> Network:
    """In float32 on the CPU, wherever and however its host keeps the original."""
    copy = type(network)(network.config)
    copy.load_state_dict(network.state_dict())
    return copy


def _fit(
    objective: Denoising,
    start: tuple[str, ...],
    examples: Examples,
    recipe: Recipe,
    asked: Training,
    run: Run,
    host: Host,
) -> None:
    """`start` is the lineage of the backbone that the run builds on."""
    config = objective.backbone.config
    if (examples.size, examples.framing) != (config.size, config.framing):
        raise FacewrightError(
            f"The photos were prepared for another backbone, at {examples.size} px. Prepare them for this."
        )
    plan, drawing = asked.plan(recipe, len(examples.files) * examples.views), asked.drawing(recipe)
    unseen, count = examples.held_out or examples.files, len(examples.held_out) * examples.views
    fixed = partial(example, unseen, examples.views, replace(drawing, tint=0), 0)
    terms = {
        "photos": digest(*((file.parent.name, file.name) for file in examples.files)),
        "backbone": start,
        "network": asdict(config),
        "stage": "control" if objective.control else "backbone",
        "masking": asdict(drawing),
    }
    task = Task(
        objective,
        partial(example, examples.files, examples.views, drawing, plan.seed),
        [fixed(number) for number in range(min(count, HELD_EXAMPLES))],
        partial(objective.samples, [fixed(number) for number in range(SHOWN)]),
        terms,
    )
    train(task, plan, run.folder, host)
    objective.cpu().requires_grad_(False).eval()


def _tuned_backbone(
    network: DiffAE,
    parents: tuple[str, ...],
    examples: Examples,
    recipe: Recipe,
    asked: Training,
    run: Run,
    host: Host,
) -> Backbone:
    _fit(Denoising(network), parents, examples, recipe, asked, run, host)
    backbone = Backbone(run.output.name, network, (fingerprint(network), *parents))
    run.write(partial(save_backbone, backbone, half=asked.half))
    return backbone


def _tuned_control(
    network: FaceControlNet,
    backbone: Backbone,
    examples: Examples,
    recipe: Recipe,
    asked: Training,
    run: Run,
    host: Host,
) -> ControlNet:
    _fit(Denoising(_copy(backbone.network), network), backbone.lineage, examples, recipe, asked, run, host)
    control = ControlNet(run.output.name, network, backbone.lineage[0], examples.head)
    run.write(partial(save_control, control, half=asked.half))
    return control


def train_backbone(examples: Examples, preset: Preset, asked: Training, run: Run, host: Host) -> Backbone:
    with _learning(asked.random_seed):
        return _tuned_backbone(DiffAE(preset.config), (), examples, preset.backbone, asked, run, host)


def train_control(
    backbone: Backbone, examples: Examples, preset: Preset, asked: Training, run: Run, host: Host
) -> ControlNet:
    """By masked autoencoding, with the backbone frozen (section 4.3)."""
    with _learning(asked.random_seed):
        network = FaceControlNet.mirroring(backbone.network)
        return _tuned_control(network, backbone, examples, preset.control, asked, run, host)


def personal_examples(folder: Path, weights: Weights, variants: int, shop: Workshop) -> Examples:
    """The photos of one person, whose snapshots all have their mean shape."""
    if weights.control is None:
        raise FacewrightError("Personalising tunes a Face-ControlNet too. Give the backbone's own.")
    if weights.control.head == "built-in":
        shop = replace(shop, estimator=None)
    elif shop.estimator is None:
        raise FacewrightError(
            f"{weights.control.name} reads snapshots of FLAME. Give an EMOCA or DECA model."
        )
    shapes = _shapes(folder, shop)
    return prepare(
        folder,
        weights.backbone.network.config,
        Multiplying(variants, 0),
        shop,
        shapes.mean(0).round(decimals=3),
    )


def _shapes(folder: Path, shop: Workshop) -> Tensor:
    photos, shapes = photos_in(folder), []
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


def personalise(
    weights: Weights, examples: Examples, preset: Preset, asked: Training, run: Run, host: Host
) -> Weights:
    """First the backbone as Diff-AE trains it, then Face-ControlNet on that."""
    assert weights.control
    old, second = weights.backbone, run.companion()
    with _learning(asked.random_seed):
        network, control = _copy(old.network), _copy(weights.control.network)
        backbone = _tuned_backbone(network, old.lineage, examples, preset.personal_backbone, asked, run, host)
        return Weights(
            backbone,
            _tuned_control(control, backbone, examples, preset.personal_control, asked, second, host),
        )
