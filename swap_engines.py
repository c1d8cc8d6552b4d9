"""The engine that draws a swap, from the keywords of `facewright.swap` or the flags of the command."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .core.controls import check_names, names
from .core.errors import FacewrightError
from .editing.masks import parsed_by
from .editing.photo import Warped
from .faces.controls import Selection
from .faces.portrait import Portrait
from .media.stills import Pictures
from .model_loaders.library import NONE, Detecting, Library, Naming
from .pipeline import Job, Loader, choice, swap_jobs, swap_photo
from .swapping.decoding import Decoding, decode
from .swapping.fitting import Fitter, Fitting
from .swapping.fusion import Wish, fuse, invert_faces
from .swapping.identity import Identity
from .swapping.likeness import embedders, likeness_of

SWAPPING = ("photo", "latent")
LATENT = (Naming, Fitting, Decoding)


def jobs(
    source: Pictures, target: Pictures, engine: str, values: Mapping[str, Any], load: Loader, library: Library
) -> list[Job]:
    """`values` are what a person typed: any that would be ignored is refused."""
    check_names([engine], SWAPPING, "swapping engine")
    check_names(values, [*names(Selection, Detecting, Identity, *LATENT), "person"], "control")
    if engine == "photo" and (idle := [name for name in names(*LATENT) if name in values]):
        raise FacewrightError(f"`{idle[0]}` belongs to the latent engine. Set `engine` to latent.")
    asked, finding = Identity.pick(values), library.detecting(load, Detecting.pick(values))
    draw = swap_photo if engine == "photo" else LatentSwap(values, load, library)
    return swap_jobs(source, target, asked, choice(values, finding, library), finding, draw)


class LatentSwap:
    """The stages from the embeddings to Decode, as one function of two portraits."""

    def __init__(self, values: Mapping[str, Any], load: Loader, library: Library) -> None:
        named, fitting, self.decoding = (
            Naming.pick(values).settled(),
            Fitting.pick(values),
            Decoding.pick(values),
        )
        if named.mappers != NONE and (idle := [name for name in names(Fitting) if name in values]):
            raise FacewrightError(
                f"`{idle[0]}` does nothing with `mappers`. Leave it out, or set `mappers` to none."
            )
        self.load, self.host = load, library.host
        self.fuser, unsup3d = library.mappers(named.mappers), library.unsup3d(named.unsup3d)
        self.networks = embedders(library.recogniser(named.recogniser), unsup3d)
        self.e4e, self.parser = library.e4e(named.e4e), library.bisenet(named.parser)
        self.fit = Fitter(self.networks, fitting, self.host)
        self.likeness = lru_cache(maxsize=1)(lambda source: likeness_of([source], self.networks, self.host))

    def __call__(self, source: Portrait, target: Portrait, asked: Identity) -> Warped:
        return self.grant(Wish(self.likeness(source), self.likeness(source), asked), target)

    def grant(self, wish: Wish, target: Portrait) -> Warped:
        latent = invert_faces(parsed_by(target, self.parser, self.host), self.e4e, self.host)
        if self.fuser:
            latent = fuse(latent, wish, self.fuser, self.networks, self.host)
        else:
            latent = self.fit(latent, wish)
        return decode(latent, self.decoding, self.load().tracker, self.host)[0]
