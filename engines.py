"""The engine that draws an edit, from the keywords of `facewright.edit` or the flags of the command."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from torch import Tensor

from .core.controls import Controls, check_names, names, switch
from .core.errors import FacewrightError
from .editing.chain import GROUPS, Edit
from .editing.diffusion import Engine, diffuse, invert
from .editing.photo import Warped, warp_photo
from .editing.presets import Presetting, edit_of, read_preset
from .editing.sampler import Inverting, Sampling
from .editing.schedules import Schedule
from .editing.semantics import Restyling, restyled, semantics_of
from .faces.controls import Selection
from .faces.portrait import Portrait
from .media.stills import Pictures, Still, stills
from .model_loaders.library import Choosing, Detecting, Estimating, Library
from .pipeline import Job, Loader, choice, edit_jobs, portraits

EDITING = ("photo", "diffusion")
PICTURES = ("appearance", "inpaint")


@dataclass(frozen=True)
class Starting(Controls):
    invert: bool = switch(False, "Start from the photo's DDIM inversion, instead of the guide or noise.")


DIFFUSION = (Sampling, Starting, Inverting, Schedule, Restyling, Choosing)


def jobs(
    image: Pictures,
    like: Pictures | None,
    engine: str,
    values: Mapping[str, Any],
    load: Loader,
    library: Library,
) -> list[Job]:
    """`values` are what a person typed: any that would be ignored is refused."""
    check_names([engine], EDITING, "editing engine")
    neural = [*names(*DIFFUSION), *PICTURES]
    check_names(
        values, [*names(Selection, Detecting, Estimating, Presetting, *GROUPS), "person", *neural], "control"
    )
    if engine == "photo" and (idle := [name for name in neural if values.get(name) is not None]):
        raise FacewrightError(f"`{idle[0]}` belongs to the diffusion engine. Set `engine` to diffusion.")
    asked = Edit.checked(values, has_reference=like is not None)
    if (named := Presetting.pick(values)).preset:
        asked = replace(asked, preset=edit_of(read_preset(library.preset(named.preset)), named.preset_amount))
    elif "preset_amount" in values:
        raise FacewrightError("`preset_amount` does nothing without a `preset`. Name one, or leave it out.")
    load = library.detecting(load, Detecting.pick(values))
    faces = choice(values, load, library)
    draw = warp_photo if engine == "photo" else Diffusion(values, load, library)
    estimator = library.estimator(Estimating.pick(values).estimator)
    if estimator:
        library.host.place(estimator.network)
    return edit_jobs(image, like, asked, faces, load, draw, estimator)


class Diffusion:
    """The stages from Semantic Encode to the sampler, as one function of a portrait."""

    def __init__(self, values: Mapping[str, Any], load: Loader, library: Library) -> None:
        self.sampling, self.schedule = Sampling.pick(values), Schedule.pick(values)
        self.restyling, self.load = Restyling.pick(values), load
        self.inverting = Inverting.pick(values) if Starting.pick(values).invert else None
        self.other, mask = (_one(values.get(name), name) for name in PICTURES)
        self.mask = _mask(mask.tensor()) if mask else None
        for name, needed, met in (
            ("curve", 'schedule="custom"', self.schedule.schedule == "custom"),
            ("inversion_steps", "invert", self.inverting),
        ):
            if name in values and not met:
                raise FacewrightError(f"`{name}` does nothing without {needed}. Add that, or leave it out.")
        if self.mask is not None and not self.mask.any():
            raise FacewrightError("The `inpaint` mask is all black. Make it white where to paint anew.")
        self.engine = Engine(library.weights(Choosing.pick(values)), library.host)

    @cached_property
    def appearance(self) -> Portrait | None:
        return portraits(Selection(), self.load)(self.other) if self.other else None

    def __call__(self, portrait: Portrait) -> Warped:
        weights, other = self.engine.weights, self.appearance
        owners = (
            [(other.picture, other.main)]
            if other
            else [(portrait.picture, each) for each in portrait.subjects]
        )
        semantics = [
            restyled(semantics_of(*owner, weights.backbone), weights.attributes, self.restyling)
            for owner in owners
        ]
        weight = self.sampling.control_weight
        inversions = invert(portrait, self.engine, self.inverting, weight) if self.inverting else ()
        return diffuse(portrait, self.engine, self.sampling, self.schedule, semantics, inversions, self.mask)


def _one(pictures: Pictures | None, name: str) -> Still | None:
    if pictures is None:
        return None
    if isinstance(pictures, Tensor) and name == "inpaint" and (pictures.ndim == 2 or pictures.shape[-1] > 4):
        pictures = pictures[..., None]  # a MASK has no axis for channels
    first, *others = stills(pictures, f"`{name}` picture")
    if others:
        raise FacewrightError(f"`{name}` has {1 + len(others)} pictures. Give one.")
    return first


def _mask(picture: Tensor) -> Tensor:
    """White, or else transparent, as ComfyUI's mask editor saves it."""
    return (
        1 - picture[3:] if len(picture) == 4 and picture[3].min() < 1 else picture[:3].mean(0, keepdim=True)
    )
