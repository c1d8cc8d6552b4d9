"""Training ControlFace's mappers: as its section 4.1 has it, or from the photo engine's swaps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.controls import Controls, choice
from ..core.errors import FacewrightError
from ..core.host import Host
from ..editing.aligned import Square
from ..faces.deca import Estimator
from ..model_loaders.latent import Fuser, save_mappers
from ..networks.bisenet import BiSeNet
from ..networks.discriminator import Discriminator
from ..networks.e4e import E4E
from ..networks.mappers import ROUTINGS, Mappers, MappersConfig, kinds_of, splits_of
from ..networks.models import Model, copy_of, fingerprint, frozen_copy, learning
from ..networks.regressor import HeadRegressor
from ..swapping.likeness import Embedders
from ..swapping.losses import Judges
from .consistency import Consistency, Regressed
from .examples import Examples, Multiplying, Workshop, prepare, several
from .imitating import Encodings, Imitating, pictured
from .loop import train
from .presets import Running
from .processes import processes
from .results import STATE, Run
from .swapping import Swapping, pair
from .swaps import prepare_swaps
from .tasks import Example, Plan, task_of

PAPER = Plan(batch=16, rate=5e-4, steps=400_000, chunk=4)
WARM_UP = Plan(batch=128, rate=5e-3, steps=2000, warm_up=50, cool_down=0.7, chunk=128)
STARTER = Plan(batch=16, rate=5e-4, steps=2400, ema=0.99, warm_up=30, cool_down=0.7)
WIDTH = 128  # of the starter's units
DISCRIMINATOR_PACE = 0.1  # 5e-5


@dataclass(frozen=True)
class Routing(Controls):
    routing: str = choice(
        tuple(ROUTINGS),
        "Which embeddings each mapper reads. The others are Table 3's ablations.",
        advanced=True,
    )


@dataclass(frozen=True)
class Method(Controls):
    preset: str = choice(
        ("auto", "starter", "paper"),
        "paper is ControlFace's section 4.1, for GPUs. starter learns from the photo engine's swaps, on a "
        "CPU. auto is starter for an e4e of the starter's design, and else paper.",
    )

    def imitates(self, e4e: Model[E4E]) -> bool:
        return self.preset == "starter" or (self.preset == "auto" and e4e.network.config.generator.painted)


@dataclass(frozen=True, eq=False)
class Teachers:
    """The networks that mappers learn from. Each optional one adds its losses."""

    e4e: Model[E4E]
    embedders: Embedders
    estimator: Estimator | None = None
    parser: Model[BiSeNet] | None = None
    discriminator: Model[Discriminator] | None = None
    regressor: Model[HeadRegressor] | None = None  # stands in for the estimator
    imitating: bool = False  # the photo engine teaches too

    def config(self, routing: str) -> MappersConfig:
        if not set(kinds_of(routing)) <= self.embedders.keys():
            raise FacewrightError(
                f"The routing {routing!r} reads depth or albedo. Give `unsup3d`, or choose 'arcface-only'."
            )
        generator = self.e4e.network.config.generator
        lengths = {kind: model.network.config.embedding for kind, model in self.embedders.items()}
        return MappersConfig(
            splits_of(generator.rows),
            generator.latent,
            lengths["arcface"],
            lengths.get("depth", 1),
            routing=routing,
            rows=generator.rows * self.imitating,
            width=WIDTH * self.imitating,
        )

    def objective(self, config: MappersConfig) -> Swapping:
        """Table 3 drops a map's loss along with its embedding, but keeps ArcFace's."""
        judged = {kind: self.embedders[kind] for kind in ("arcface", *kinds_of(config.routing))}
        regressed = Regressed(self.regressor.network) if self.regressor else None
        return Swapping(
            Mappers(config),
            frozen_copy(self.e4e.network),
            Judges(judged, self.e4e.network.config.framing),
            Consistency(self.estimator) if self.estimator else regressed,
            frozen_copy(self.parser.network) if self.parser else None,
            copy_of(self.discriminator.network) if self.discriminator else None,
        )

    def fingerprints(self) -> dict[str, str]:
        models = {
            "e4e": self.e4e,
            **self.embedders,
            "parser": self.parser,
            "discriminator": self.discriminator,
        }
        return {role: model.fingerprint if model else "" for role, model in models.items()}


def mapper_examples(folder: Path, teachers: Teachers, shop: Workshop) -> Examples:
    config = teachers.e4e.network.config
    square = Square(config.size, config.framing)
    if teachers.imitating:
        return prepare_swaps(folder, square, shop)
    return several(prepare(folder, square, Multiplying(0, 0), shop), folder)


def _warm_up(
    objective: Swapping, examples: Examples, plan: Plan, terms: Mapping[str, Any], folder: Path, host: Host
) -> None:
    """The state of the main run holds what this taught, but not the embeddings' statistics."""
    encodings = Encodings(objective.to(processes().device).eval().e4e, objective.judges)
    encodings.standardise(objective.mappers, examples.files[:32])
    if not (folder / STATE).exists():
        imitating = Imitating(objective.mappers, objective.e4e)
        train(task_of(imitating, encodings.example, examples, plan, terms), plan, folder / "warm-up", host)


def train_mappers(
    examples: Examples, teachers: Teachers, config: MappersConfig, asked: Running, run: Run, host: Host
) -> Fuser:
    plan, prints = asked.adjusted(STARTER if teachers.imitating else PAPER), teachers.fingerprints()
    if len(examples.held_out) < 2:
        examples = replace(examples, held_out=())
    estimator = teachers.estimator and teachers.estimator.name
    terms: dict[str, Any] = {
        "stage": "mappers",
        "photos": examples.key,
        "network": asdict(config),
        "estimator": estimator,
        **prints,
    }

    def paired(files: Sequence[Path], seed: int, number: int) -> Example:
        return pair(files, examples.views, seed, number)

    with learning(plan.seed):
        objective = teachers.objective(config)
        if teachers.imitating:
            steps = math.ceil(WARM_UP.steps * min(plan.steps / STARTER.steps, 1))  # less for a short run
            first = replace(WARM_UP, seed=plan.seed, steps=steps)
            _warm_up(objective, examples, first, terms, run.folder, host)
            terms |= {"length of warm-up": steps}
        paces = {"discriminator": DISCRIMINATOR_PACE} if teachers.discriminator else {}
        example = pictured if teachers.imitating else paired
        train(task_of(objective, example, examples, plan, terms, paces), plan, run.folder, host)
    network = objective.mappers.cpu().requires_grad_(False)
    partners = {role: prints[role] for role in ("e4e", *network.kinds)}
    fuser = Fuser(Model(run.output.name, network, fingerprint(network)), partners)
    run.write(partial(save_mappers, fuser, half=asked.half))
    return fuser
