"""Training ControlFace's mappers, as its section 4.1 has it."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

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
from ..swapping.likeness import Embedders
from ..swapping.losses import Judges
from .consistency import Consistency
from .examples import Examples, Multiplying, Workshop, prepare
from .loop import Plan, Task, train
from .presets import Running
from .results import Run
from .swapping import Swapping, pair

PAPER = Plan(batch=16, rate=5e-4, steps=400_000, chunk=4)
DISCRIMINATOR_PACE = 0.1  # 5e-5
HELD_EXAMPLES, SHOWN = 64, 6


@dataclass(frozen=True)
class Routing(Controls):
    routing: str = choice(
        tuple(ROUTINGS),
        "Which embeddings each mapper reads. The others are Table 3's ablations.",
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Teachers:
    """The networks that mappers learn from. Each of the last three adds its losses."""

    e4e: Model[E4E]
    embedders: Embedders
    estimator: Estimator | None = None
    parser: Model[BiSeNet] | None = None
    discriminator: Model[Discriminator] | None = None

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
        )

    def objective(self, config: MappersConfig) -> Swapping:
        """Table 3 drops a map's loss along with its embedding, but keeps ArcFace's."""
        judged = {kind: self.embedders[kind] for kind in ("arcface", *kinds_of(config.routing))}
        return Swapping(
            Mappers(config),
            frozen_copy(self.e4e.network),
            Judges(judged),
            Consistency(self.estimator) if self.estimator else None,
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
    examples = prepare(folder, Square(teachers.e4e.network.config.size), Multiplying(0, 0), shop)
    if len(examples.files) < 2:
        raise FacewrightError(
            f"'{folder}' has one usable photo, and mappers learn from pairs. Add many more."
        )
    return examples


def train_mappers(
    examples: Examples, teachers: Teachers, config: MappersConfig, asked: Running, run: Run, host: Host
) -> Fuser:
    plan, prints = asked.adjusted(PAPER), teachers.fingerprints()
    held = examples.held_out if len(examples.held_out) > 1 else ()
    fixed = partial(pair, held or examples.files, examples.views, 0)
    estimator = teachers.estimator and teachers.estimator.name
    with learning(plan.seed):
        objective = teachers.objective(config)
        task = Task(
            objective,
            partial(pair, examples.files, examples.views, plan.seed),
            list(map(fixed, range(min(len(held), HELD_EXAMPLES)))),
            partial(objective.samples, list(map(fixed, range(SHOWN)))),
            {
                "stage": "mappers",
                "photos": examples.key,
                "network": asdict(config),
                "estimator": estimator,
                **prints,
            },
            {"discriminator": DISCRIMINATOR_PACE} if teachers.discriminator else {},
        )
        train(task, plan, run.folder, host)
    network = objective.mappers.cpu().requires_grad_(False)
    partners = {role: prints[role] for role in ("e4e", *network.kinds)}
    fuser = Fuser(Model(run.output.name, network, fingerprint(network)), partners)
    run.write(partial(save_mappers, fuser, half=asked.half))
    return fuser
