"""The engine that draws a swap, from the keywords of `facewright.swap` or the flags of the command."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import torch

from .core.controls import check_names, names
from .core.errors import FacewrightError
from .core.streams import Stream
from .core.timeline import Timeline, Values
from .editing.masks import parsed_by
from .editing.photo import Warped
from .faces.portrait import Portrait
from .finder import FINDING, FINDING_PICTURES, Finder, Loader
from .model_loaders.controls import NONE, Computing, Naming
from .model_loaders.library import Library
from .pipeline import Frames, Result, swap_photo, swapped
from .swapping.decoding import Builds, Decoding, decode
from .swapping.fitting import Fitter, Fitting
from .swapping.fusion import Wish, fuse, invert_faces
from .swapping.identity import Identity, source_of
from .swapping.likeness import embedders, likeness_of
from .swapping.merging import Sourcing

SWAPPING = ("photo", "latent")
LATENT = (Naming, Fitting, Decoding, Computing)


def results(
    source: Frames, target: Frames, engine: str, values: Values, load: Loader, library: Library
) -> Stream[Result]:
    """`values` are what a person typed: any that would be ignored is refused."""
    check_names([engine], SWAPPING, "swapping engine")
    check_names(values, [*names(*FINDING, Identity, Sourcing, *LATENT), *FINDING_PICTURES], "control")
    if engine == "photo" and (idle := [name for name in names(*LATENT) if name in values]):
        raise FacewrightError(f"`{idle[0]}` belongs to the latent engine. Set `engine` to latent.")
    timeline = Timeline(values, Identity, Decoding)
    draw = swap_photo if engine == "photo" else LatentSwap(timeline.first, load, library)
    return swapped(source, target, timeline, Finder.pick(values, load, library), draw)


class LatentSwap:
    """The stages from the embeddings to Decode, as one function of sources and a target."""

    def __init__(self, values: Values, load: Loader, library: Library) -> None:
        named, fitting = Naming.pick(values).settled(), Fitting.pick(values)
        if named.mappers != NONE and (idle := [name for name in names(Fitting) if name in values]):
            raise FacewrightError(
                f"`{idle[0]}` does nothing with `mappers`. Leave it out, or set `mappers` to none."
            )
        self.load, self.host = load, library.host
        library = replace(library, computing=Computing.pick(values))
        self.fuser, unsup3d = library.mappers(named.mappers), library.unsup3d(named.unsup3d)
        self.networks = embedders(library.recogniser(named.recogniser), unsup3d)
        self.e4e, self.parser = library.e4e(named.e4e), library.bisenet(named.parser)
        self.fit = Fitter(self.networks, fitting, self.host)
        self.builds: Builds = {}
        self.likenesses = lru_cache(maxsize=1)(
            lambda sources: {source: likeness_of([source], self.networks, self.host) for source in sources}
        )

    def __call__(self, sources: Sequence[Portrait], target: Portrait, values: Values) -> Warped:
        """One source after another, each on the picture so far."""
        picture, unseen = target.picture, torch.zeros_like(target.picture[:1])
        for source, likeness in self.likenesses(tuple(sources)).items():
            own = tuple(subject for subject in target.subjects if source_of(subject, sources) is source)
            wish = Wish(likeness, likeness, Identity.pick(values))
            warped = self.grant(wish, replace(target, picture=picture, subjects=own), Decoding.pick(values))
            picture, unseen = warped.picture, torch.maximum(unseen, warped.unseen)
        return Warped(picture, unseen)

    def grant(self, wish: Wish, target: Portrait, decoding: Decoding) -> Warped:
        latent = invert_faces(parsed_by(target, self.parser, self.host), self.e4e, self.host)
        if self.fuser:
            latent = fuse(latent, wish, self.fuser, self.networks, self.host)
        else:
            latent = self.fit(latent, wish)
        return decode(latent, decoding, self.load().tracker, self.host, self.builds)[0]
