"""The engine that draws an edit, from the keywords of `facewright.edit` or the flags of the command."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

from .core.controls import Controls, check_names, names, switch
from .core.errors import FacewrightError
from .core.streams import Batch, Item, Stream
from .core.timeline import Timeline, Values
from .editing.chain import GROUPS, Edit
from .editing.diffusion import Engine, diffusing, inverting
from .editing.photo import Warped
from .editing.pooling import Job
from .editing.presets import Presetting, edit_of, read_preset
from .editing.sampler import Inverting, Sampling
from .editing.schedules import Schedule
from .editing.semantics import Restyling, restyled, semantics_of
from .faces.portrait import Portrait
from .finder import FINDING, FINDING_PICTURES, Finder, Loader
from .media.masks import painted
from .media.stills import stills
from .model_loaders.controls import Choosing, Computing, Estimating
from .model_loaders.library import Library
from .pipeline import Asked, Frames, Result, edited, warp_photos

EDITING = ("photo", "diffusion")
PICTURES = ("appearance", "inpaint")


@dataclass(frozen=True)
class Starting(Controls):
    invert: bool = switch(False, "Start from the photo's DDIM inversion, instead of the guide or noise.")


DIFFUSION = (Sampling, Starting, Inverting, Schedule, Restyling, Choosing, Computing)


def results(
    image: Frames, like: Frames | None, engine: str, values: Values, load: Loader, library: Library
) -> Stream[Result]:
    """`values` are what a person typed: any that would be ignored is refused."""
    check_names([engine], EDITING, "editing engine")
    neural = [*names(*DIFFUSION), *PICTURES]
    check_names(
        values, [*names(*FINDING, Estimating, Presetting, *GROUPS), *FINDING_PICTURES, *neural], "control"
    )
    if engine == "photo" and (idle := [name for name in neural if values.get(name) is not None]):
        raise FacewrightError(f"`{idle[0]}` belongs to the diffusion engine. Set `engine` to diffusion.")
    timeline = Timeline(values, *GROUPS, Presetting, Sampling, Restyling)
    Edit.checked(timeline.first, has_reference=like is not None)
    if "preset_amount" in values and not values.get("preset"):
        raise FacewrightError("`preset_amount` does nothing without a `preset`. Name one, or leave it out.")
    preset = cache(lambda name: read_preset(library.preset(name)))

    def asked(now: Values) -> Edit:
        named = Presetting.pick(now)
        added = edit_of(preset(named.preset), named.preset_amount) if named.preset else None
        return replace(Edit.pick(now), preset=added)

    asked(timeline.first)  # a bad preset is refused before any model loads
    finder = Finder.pick(values, load, library)
    draw = warp_photos if engine == "photo" else Diffusion(timeline.first, finder, library)
    if estimator := library.estimator(Estimating.pick(values).estimator):
        library.host.place(estimator.network)
    return edited(image, like, timeline, replace(finder, estimator=estimator), asked, draw)


class Diffusion:
    """The stages from Semantic Encode to the sampler, as one function of portraits."""

    def __init__(self, values: Values, finder: Finder, library: Library) -> None:
        self.schedule, self.finder = Schedule.pick(values), finder
        self.inverting = Inverting.pick(values) if Starting.pick(values).invert else None
        other, mask = (values.get(name) for name in PICTURES)
        self.other = None if other is None else _one(stills(other, "`appearance` picture"), "appearance")
        self.mask = None if mask is None else _one(painted(mask, "inpaint"), "inpaint")
        for name, needed, met in (
            ("curve", 'schedule="custom"', self.schedule.schedule == "custom"),
            ("inversion_steps", "invert", self.inverting),
        ):
            if name in values and not met:
                raise FacewrightError(f"`{name}` does nothing without {needed}. Add that, or leave it out.")
        if self.mask is not None and not self.mask.any():
            raise FacewrightError("The `inpaint` mask is all black. Make it white where to paint anew.")
        library = replace(library, computing=Computing.pick(values))
        self.engine = Engine(library.weights(Choosing.pick(values)), library.host)

    @cached_property
    def appearance(self) -> Portrait | None:
        finder = self.finder.of_references(unusable="stop")
        return next(iter(finder.references(self.other.given, self.other.name))) if self.other else None

    def __call__(self, rows: Batch[Asked]) -> Batch[tuple[Asked, Warped]]:
        return self.engine.each(lambda row: self._job(*row[1:]), rows)

    def _job(self, portrait: Portrait, values: Values) -> Job[Warped]:
        weights, other, sampling = self.engine.weights, self.appearance, Sampling.pick(values)
        owners = (
            [(other.picture, other.main)]
            if other
            else [(portrait.picture, each) for each in portrait.subjects]
        )
        semantics = [
            restyled(semantics_of(*owner, weights.backbone), weights.attributes, Restyling.pick(values))
            for owner in owners
        ]
        weight = sampling.control_weight
        inversions = (
            self.engine.done(inverting(portrait, self.engine, self.inverting, weight))
            if self.inverting
            else ()
        )
        return diffusing(portrait, self.engine, sampling, self.schedule, semantics, inversions, self.mask)


def _one(pictures: Batch[Item], name: str) -> Item:
    if len(pictures) > 1:
        raise FacewrightError(f"`{name}` has {len(pictures)} pictures. Give one.")
    return next(iter(pictures))
