"""The whole chain from picture to picture, as Edit Face, Swap Face and `api` all run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch

from .core.errors import FacewrightError
from .editing.chain import Edit
from .editing.photo import Warped, warp_photo
from .faces.controls import Selection
from .faces.deca import Estimator
from .faces.estimate import Choice, Models, estimate, find_faces
from .faces.person import Person
from .faces.portrait import Portrait
from .media.batches import paired
from .media.stills import Pictures, Still, stills
from .model_loaders.library import Library
from .swapping.identity import Identity, transfer_identity

LIKE = "reference picture (like)"
PERSON = "picture of the person"
Loader = Callable[[], Models]


@dataclass(frozen=True, eq=False)
class Job:
    """One result, made only when run, so that a batch needs one picture's working memory."""

    still: Still
    run: Callable[[], Warped]

    def result(self) -> Any:
        """The picture alone, in the form that it was given in."""
        return self.still.returned(self.run().picture)


def edit_jobs(
    image: Pictures,
    like: Pictures | None,
    asked: Edit,
    faces: Choice,
    load: Loader,
    draw: Callable[[Portrait], Warped] = warp_photo,
    estimator: Estimator | None = None,
) -> list[Job]:
    subject, reference = portraits(faces, load, estimator), portraits(Selection(), load, estimator)

    @torch.inference_mode()
    def run(still: Still, other: Still | None) -> Warped:
        return draw(asked.apply(subject(still), None if other is None else reference(other)))

    pairs = paired(stills(image, "image"), [None] if like is None else stills(like, LIKE), "image", LIKE)
    return [Job(still, partial(run, still, other)) for still, other in pairs]


def swap_photo(source: Portrait, target: Portrait, asked: Identity) -> Warped:
    return warp_photo(transfer_identity(source, target, asked))


def swap_jobs(
    source: Pictures,
    target: Pictures,
    asked: Identity,
    faces: Choice,
    load: Loader,
    draw: Callable[[Portrait, Portrait, Identity], Warped] = swap_photo,
) -> list[Job]:
    subject, donor = portraits(faces, load), portraits(Selection(), load)

    @torch.inference_mode()
    def run(still: Still, other: Still) -> Warped:
        return draw(donor(other), subject(still), asked)

    pairs = paired(stills(target, "target"), stills(source, "source"), "target", "source")
    return [Job(still, partial(run, still, other)) for still, other in pairs]


def choice(values: Mapping[str, Any], load: Loader, library: Library) -> Choice:
    """The faces that `values` ask for: by `faces`, or by a picture of the `person`."""
    selection, given = Selection.pick(values), values.get("person")
    if given is None:
        return selection
    if selection != Selection():
        raise FacewrightError(
            "Both `faces` and `person` choose faces. Leave `faces` as largest, or the other out."
        )
    recogniser, photos = library.best_recogniser(), stills(given, PERSON)
    library.host.place(recogniser.network)
    return Person.of(
        [find_faces(each.tensor(), Selection(), load(), each.name) for each in photos], recogniser
    )


def portraits(faces: Choice, load: Loader, estimator: Estimator | None = None) -> Callable[[Still], Portrait]:
    """It keeps its last answer, so that one picture paired with many is estimated once."""

    @lru_cache(maxsize=1)
    def portrait(still: Still) -> Portrait:
        picture, models = still.tensor(), load()
        return estimate(find_faces(picture, faces, models, still.name), models, estimator)

    return portrait
