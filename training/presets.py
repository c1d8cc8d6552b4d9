"""The two ways to train: our small starter set, and the paper's Table 2."""

import math
from dataclasses import dataclass, replace

import torch

from ..core.controls import Controls, choice, count, switch
from ..model_loaders.diffusion import Backbone
from ..networks.diffae import FFHQ256, DiffAEConfig
from .denoising import Drawing
from .examples import Multiplying
from .processes import processes
from .tasks import PRECISIONS, Plan

STARTER = DiffAEConfig(
    size=64,
    framing=0.8,
    widths=(32, 48, 64, 96),
    encoder_widths=(32, 32, 64, 96),
    blocks=1,
    attention=(),
    code=128,
    groups=8,
    dropout=0.0,
    fold=2,
    places=True,
    predicts="picture",
)


@dataclass(frozen=True)
class Recipe:
    epochs: float
    plan: Plan  # without its steps
    drawing: Drawing


@dataclass(frozen=True)
class Preset:
    config: DiffAEConfig
    multiplying: Multiplying
    backbone: Recipe
    control: Recipe
    personal_backbone: Recipe
    personal_control: Recipe


def _paper() -> Preset:
    whole, masked = Drawing(masking=(0, 0)), Drawing(masking=(0.25, 0.75))
    generic, personal = Plan(batch=32, rate=1e-4, ema=0.9999, chunk=4), Plan(batch=4, rate=1e-5, chunk=4)
    stages = ((200, generic, whole), (200, generic, masked), (10, personal, whole), (10, personal, masked))
    return Preset(FFHQ256, Multiplying(0, 0), *(Recipe(*stage) for stage in stages))


def _starter() -> Preset:
    # So small an encoder must learn what a hidden patch is. And when it is shown another view of the
    # person, pose and light can come from the snapshots alone.
    own = Drawing(masking=(0, 0.75), tint=0.12, focus=4)
    other = replace(own, siblings=0.75)
    generic = Plan(batch=32, rate=4e-3, ema=0.998, optimiser="muon", warm_up=20, cool_down=0.6, chunk=32)
    personal = Plan(batch=8, rate=3e-4, optimiser="muon", warm_up=5, cool_down=0.6)
    stages = (
        (16, generic, own),
        (5, replace(generic, batch=16, rate=3e-3), other),
        (15, personal, own),
        (15, personal, other),
    )
    return Preset(STARTER, Multiplying(2, 1), *(Recipe(*stage) for stage in stages))


PRESETS = {"starter": _starter(), "paper": _paper()}


@dataclass(frozen=True)
class Varying(Controls):
    preset: str = choice(
        ("auto", *PRESETS),
        "starter is 64 px and trains on a CPU. paper is DisControlFace's Table 2, for GPUs. "
        "auto is paper for a backbone of over 64 px, and else starter.",
    )
    variants: int = count(
        -1, -1, 32, "New poses, expressions and lights of each face. -1 is the preset's.", advanced=True
    )

    def chosen(self, backbone: Backbone | None) -> Preset:
        """With that backbone's config, and the numbers asked for."""
        large = backbone and backbone.network.config.size > STARTER.size
        preset = PRESETS.get(self.preset) or PRESETS["paper" if large else "starter"]
        asked = {name: value for name, value in vars(self).items() if name != "preset" and value >= 0}
        config = backbone.network.config if backbone else preset.config
        return replace(preset, config=config, multiplying=replace(preset.multiplying, **asked))


@dataclass(frozen=True)
class Preparing(Varying):
    crosses: int = count(
        -1, -1, 8, "New people of each face, in another's skin. -1 is the preset's.", advanced=True
    )


@dataclass(frozen=True)
class Running(Controls):
    steps: int = count(0, 0, 10**7, "Steps to train for. 0 is the preset's.")
    batch: int = count(0, 0, 1024, "Examples in a step, over all devices. 0 is the preset's.", advanced=True)
    chunk: int = count(
        0,
        0,
        1024,
        "Examples in memory at once. Lower it if memory runs out. 0 is the preset's.",
        advanced=True,
    )
    precision: str = choice(
        ("auto", *PRECISIONS), "auto is the quickest that the hardware has.", advanced=True
    )
    random_seed: int = count(
        0, 0, 2**32 - 1, "Chooses the first weights, and the order of the examples.", advanced=True
    )
    half: bool = switch(False, "Store the weights in float16, at half the size.", advanced=True)

    def adjusted(self, plan: Plan) -> Plan:
        return replace(
            plan,
            steps=self.steps or plan.steps,
            batch=self.batch or plan.batch,
            chunk=self.chunk or plan.chunk,
            seed=self.random_seed,
            precision=_quickest() if self.precision == "auto" else self.precision,
        )


@dataclass(frozen=True)
class Training(Running):
    masking: bool = switch(True, "Hide patches from the encoder. Off is the paper's ablation.", advanced=True)
    face_only: bool = switch(False, "Hide patches of the head alone.", advanced=True)

    def plan(self, recipe: Recipe, views: int) -> Plan:
        steps = math.ceil(recipe.epochs * views / (self.batch or recipe.plan.batch))
        return self.adjusted(replace(recipe.plan, steps=steps))

    def drawing(self, recipe: Recipe) -> Drawing:
        """Without masking, the encoder sees the very picture that is to be drawn."""
        if not self.masking:
            return replace(recipe.drawing, masking=(0, 0), siblings=0)
        return replace(recipe.drawing, face_only=self.face_only)


def _quickest() -> str:
    device = processes().device
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device)[0] >= 8 else "float16"
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)  # torch has no public way to ask
    return "bfloat16" if device.type == "cpu" and native() else "float32"
