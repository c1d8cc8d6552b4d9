"""Training the small networks that the latent engine builds on, at the starter's size."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..core.errors import FacewrightError
from ..editing.aligned import Square
from ..faces.recognition import Recogniser
from ..model_loaders.latent import save_network
from ..networks.arcface import ArcFace, ArcFaceConfig
from ..networks.e4e import E4E, E4EConfig
from ..networks.generator import GeneratorConfig
from ..networks.irse import TrunkConfig
from ..networks.models import Model, Network, fingerprint, frozen_copy, learning
from ..networks.regressor import HeadRegressor
from ..networks.unsup3d import Unsup3D, Unsup3DConfig
from ..networks.windows import WHOLE
from .autoencoding import Autoencoding, couple, quietened, ways_of
from .examples import Examples, Multiplying, Workshop, prepare
from .loop import redraw, train
from .presets import Running
from .processes import processes
from .recognising import Recognising, person
from .results import Run
from .surfaces import Regressing, Surfacing, mapped, read_out
from .swaps import View, prepare_swaps
from .tasks import Drawer, Example, Plan, Task, batched, task_of

SQUARE = Square(64, 0.8)
SMALL_E4E = E4EConfig(
    TrunkConfig((1, 1, 2, 1), (8, 32, 64, 64), 4),
    GeneratorConfig((16, 96, 64, 32, 16), 64, 0, painted=True),
    SQUARE.size,
    framing=SQUARE.framing,
)
SMALL_RECOGNISER = ArcFaceConfig(
    TrunkConfig((1, 1, 2, 1), (16, 32, 64, 96), 4), 48, 96, 0.1, (40, 32, 192), SQUARE.framing
)
SMALL_UNSUP3D = Unsup3DConfig((16, 32, 64, 64), 96, WHOLE, SQUARE.framing, lean=True)
SMALL_REGRESSOR = replace(SMALL_UNSUP3D, widths=(16, 32, 64, 96), embedding=192)
KINDS: dict[type, str] = {ArcFace: "recogniser", E4E: "e4e", Unsup3D: "unsup3d", HeadRegressor: "regressor"}
QUICK = Plan(batch=32, rate=4e-3, optimiser="muon", warm_up=30, cool_down=0.6, chunk=32)
GENERATOR_PACE = 14.0  # its weights are stored with unit spread
SETTLING = 32  # batches


@dataclass(frozen=True, eq=False)
class Course:
    """One network's training, from a folder of photos to its file."""

    folder: Path
    asked: Running
    run: Run
    shop: Workshop
    report: Callable[[str], object]  # is told how many photos were used

    def swaps(self) -> Examples:
        examples = prepare_swaps(self.folder, SQUARE, self.shop)
        self.report(examples.report())
        return examples

    def teach(
        self,
        network: Any,
        objective: nn.Module,
        example: Drawer,
        examples: Examples,
        plan: Plan,
        paces: dict[str, float] | None = None,
        **terms: Any,
    ) -> None:
        terms |= {"stage": KINDS[type(network)], "photos": examples.key, "network": asdict(network.config)}
        task = task_of(objective, example, examples, plan, terms, paces)
        train(task, plan, self.run.folder, self.shop.host)
        _settle(task, plan)
        redraw(task, self.run.folder)
        network.cpu().requires_grad_(False).eval()

    def result(self, network: Network) -> Model[Network]:
        self.run.write(partial(save_network, KINDS[type(network)], network, half=self.asked.half))
        return Model(self.run.output.name, network, fingerprint(network))


@torch.no_grad()
def _settle(task: Task, plan: Plan) -> None:
    """Measure the batch norms' statistics anew, as a run's state does not hold them."""
    modules = task.objective.train().modules()
    norms = [each for each in modules if isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d) and each.training]
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
    size = min(plan.chunk, plan.batch)
    for step in range(min(SETTLING, plan.steps) if norms else 0):
        numbers = range(step * size, (step + 1) * size)
        task.objective(batched(task.objective, list(map(task.example, numbers))))


def train_recogniser(course: Course) -> Recogniser:
    """It never sees the held-out people, and its loss has no class by which to measure them."""
    crew = processes().num_processes
    plan = course.asked.adjusted(replace(QUICK, batch=64, steps=2000, chunk=64))
    if any(len(range(n, plan.batch, crew)) % plan.chunk == 1 or plan.chunk == 1 for n in range(crew)):
        raise FacewrightError(
            "A recogniser cannot learn from a chunk of one face. Change `batch` or `chunk`."
        )
    examples = replace(course.swaps(), held_out=())
    example = partial(person, {file: index for index, file in enumerate(examples.files)})
    with learning(plan.seed):
        network = ArcFace(SMALL_RECOGNISER)
        objective = Recognising(network, len(examples.files))
        course.teach(network, objective, example, examples, plan)
    return Recogniser(**vars(course.result(network)))


def train_unsup3d(course: Course) -> Model[Unsup3D]:
    examples, plan = course.swaps(), course.asked.adjusted(replace(QUICK, steps=2000))
    with learning(plan.seed):
        network = Unsup3D(SMALL_UNSUP3D)
        course.teach(network, Surfacing(network), mapped, examples, plan)
    return course.result(network)


def train_regressor(course: Course) -> Model[HeadRegressor]:
    examples, plan = course.swaps(), course.asked.adjusted(replace(QUICK, batch=64, steps=1000, chunk=64))
    with learning(plan.seed):
        network = HeadRegressor(SMALL_REGRESSOR)
        network.mean.copy_(torch.stack([View(file, 0).reading() for file in examples.files[:256]]).mean(0))
        course.teach(network, Regressing(network), read_out, examples, plan)
    return course.result(network)


def train_e4e(course: Course, recogniser: Recogniser) -> Model[E4E]:
    """The perceptual loss, which is slow, counts in the second half."""
    if not isinstance(judge := recogniser.network, ArcFace):
        raise FacewrightError(f"'{recogniser.name}' shows no features to learn from. Use the starter's.")
    swaps, examples = course.swaps(), prepare(course.folder, SQUARE, Multiplying(2, 1), course.shop)
    plan = course.asked.adjusted(replace(QUICK, batch=8, steps=8000))

    def example(files: Sequence[Path], seed: int, number: int) -> Example:
        return couple(files, examples.views, seed, plan.steps // 2 * plan.batch, number)

    with learning(plan.seed):
        e4e = quietened(E4E(SMALL_E4E))
        objective = Autoencoding(e4e, frozen_copy(judge))
        paces = {"e4e.decoder": GENERATOR_PACE}
        course.teach(e4e, objective, example, examples, plan, paces, recogniser=recogniser.fingerprint)
        e4e.ways = ways_of(e4e, swaps.files)
    return course.result(e4e)
