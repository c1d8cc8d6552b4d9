"""Training the backbone, and Face-ControlNet on it."""

from dataclasses import asdict, dataclass, replace
from functools import partial

from ..core.errors import FacewrightError
from ..core.host import Host
from ..model_loaders.diffusion import Backbone, ControlNet, save_backbone, save_control
from ..networks.controlnet import FaceControlNet
from ..networks.diffae import DiffAE
from ..networks.models import copy_of, fingerprint, learning
from .denoising import Denoising, example
from .examples import Examples
from .loop import train
from .presets import Preset, Recipe, Training
from .results import Run
from .tasks import HELD_EXAMPLES, Task

SHOWN = 8


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a network is trained on, and how."""

    examples: Examples
    preset: Preset
    asked: Training
    host: Host

    def backbone(self, network: DiffAE, parents: tuple[str, ...], recipe: Recipe, run: Run) -> Backbone:
        self._fit(Denoising(network), parents, recipe, run)
        backbone = Backbone(run.output.name, network, (fingerprint(network), *parents))
        run.write(partial(save_backbone, backbone, half=self.asked.half))
        return backbone

    def control(self, network: FaceControlNet, backbone: Backbone, recipe: Recipe, run: Run) -> ControlNet:
        self._fit(Denoising(copy_of(backbone.network), network), backbone.lineage, recipe, run)
        control = ControlNet(run.output.name, network, backbone.lineage[0], self.examples.head)
        run.write(partial(save_control, control, half=self.asked.half))
        return control

    def _fit(self, objective: Denoising, lineage: tuple[str, ...], recipe: Recipe, run: Run) -> None:
        """`lineage` is that of the backbone that the run builds on."""
        examples, config, drawing = self.examples, objective.backbone.config, self.asked.drawing(recipe)
        if (examples.size, examples.framing) != (config.size, config.framing):
            raise FacewrightError(
                f"The photos were prepared for another backbone, at {examples.size} px. Prepare for this one."
            )
        plan = self.asked.plan(recipe, len(examples.files) * examples.views)
        fixed = partial(
            example, examples.held_out or examples.files, examples.views, replace(drawing, tint=0), 0
        )
        terms = {
            "photos": examples.key,
            "backbone": lineage,
            "network": asdict(config),
            "stage": "control" if objective.control else "backbone",
            "masking": asdict(drawing),
        }
        task = Task(
            objective,
            partial(example, examples.files, examples.views, drawing, plan.seed),
            list(map(fixed, range(min(len(examples.held_out) * examples.views, HELD_EXAMPLES)))),
            partial(objective.samples, list(map(fixed, range(SHOWN)))),
            terms,
        )
        train(task, plan, run.folder, self.host)
        objective.cpu().requires_grad_(False).eval()


def train_backbone(lesson: Lesson, run: Run) -> Backbone:
    with learning(lesson.asked.random_seed):
        return lesson.backbone(DiffAE(lesson.preset.config), (), lesson.preset.backbone, run)


def train_control(backbone: Backbone, lesson: Lesson, run: Run) -> ControlNet:
    """By masked autoencoding, with the backbone frozen (section 4.3)."""
    with learning(lesson.asked.random_seed):
        return lesson.control(
            FaceControlNet.mirroring(backbone.network), backbone, lesson.preset.control, run
        )
