"""Find Faces and Estimate over a whole batch or clip, as nodes, scripts and the command all run them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import torch
from torch import Tensor

from .clips.casting import Cast, cast
from .clips.controls import Sequencing
from .clips.linking import Linker
from .clips.skips import Skips
from .core.errors import FacewrightError
from .core.host import Host, reported
from .core.streams import Batch, Stream, mapped
from .core.timeline import Values
from .editing.masks import fitted_mask
from .faces.choosing import Choice, Selection
from .faces.deca import Estimator
from .faces.estimate import Models, find_faces, usable
from .faces.person import Person
from .faces.portrait import Detection, Portrait, Terms
from .faces.tracker import Face
from .media.batches import together
from .media.footage import Footage, frames_of
from .media.masks import masks_of
from .media.stills import Pictures, Still, stills
from .model_loaders.controls import Detecting
from .model_loaders.library import Library

PERSON = "picture of the person"
FINDING, FINDING_PICTURES = (Selection, Detecting, Sequencing), ("person", "protect")
LARGEST = Selection()
Loader = Callable[[], Models]
Given = Callable[[Tensor], list[Face]]  # another tracker's faces in a picture


@dataclass(frozen=True, eq=False)
class Finder:
    load: Loader
    host: Host
    choice: Choice = LARGEST
    sequencing: Sequencing = field(default_factory=Sequencing)
    protect: Batch[Tensor] | None = None
    alpha: Batch[Tensor] | None = None
    estimator: Estimator | None = None

    @classmethod
    def pick(cls, values: Values, load: Loader, library: Library) -> "Finder":
        load = lru_cache(library.detecting(load, Detecting.pick(values)))
        protect, alpha = (masks_of(values.get(name), name) for name in ("protect", "alpha"))
        return cls(
            load, library.host, _choice(values, load, library), Sequencing.pick(values), protect, alpha
        )

    def of_references(self, choice: Choice = LARGEST, **sequencing: str) -> "Finder":
        """For the pictures that faces are taken from."""
        asked = replace(self.sequencing, **sequencing)
        return Finder(partial(_any_size, self.load), self.host, choice, asked, estimator=self.estimator)

    def detections(
        self, pictures: Pictures | Footage, name: str, given: Batch[Given] | None = None
    ) -> Stream[tuple[Still, Detection]]:
        """All frames are searched at once, and each is read again when its turn comes."""
        frames, read = frames_of(pictures, name), lru_cache(maxsize=1)(Still.tensor)
        casts = self._casts(frames, read, given)
        found = Stream(len(casts), lambda: zip(frames, casts, strict=True))
        rows = together({name: found, "`protect` mask": self.protect, "`alpha` mask": self.alpha}, self.host)

        def detection(row: tuple[Any, ...]) -> tuple[Still, Detection]:
            (still, own), *masks = row
            picture = read(still)
            protect, alpha = (mask if mask is None else fitted_mask(mask, picture, name) for mask in masks)
            terms = Terms(protect, alpha is not None, self.sequencing.unusable == "skip", own.problem)
            picture = picture if alpha is None else torch.cat([picture, alpha])
            return still, Detection(picture, own.chosen, own.everyone, terms, still.name)

        return mapped(detection, rows)

    def portraits(self, pictures: Pictures | Footage, name: str) -> Stream[tuple[Still, Portrait]]:
        @torch.inference_mode()
        def estimated(row: tuple[Still, Detection]) -> tuple[Still, Portrait]:
            return row[0], usable(row[1], self.load(), self.estimator)

        return mapped(estimated, self.detections(pictures, name))

    def references(self, pictures: Pictures | Footage, name: str) -> Batch[Portrait]:
        """A single one is estimated at once, so that it cannot fail after a whole clip."""
        portraits = mapped(lambda row: row[1], self.portraits(pictures, name))
        if len(portraits) > 1:
            return portraits
        (portrait,) = portraits
        Skips([(portrait.terms.problem, bool(portrait.subjects))]).check()
        return [portrait]

    @torch.inference_mode()
    def _casts(
        self, frames: Batch[Still], read: Callable[[Still], Tensor], given: Batch[Given] | None
    ) -> list[Cast]:
        sequence, names = self.sequencing.sequence, []
        sequence = "clip" if sequence == "auto" and isinstance(frames, Footage) else sequence
        alone = len(frames) == 1 and not isinstance(frames, Footage)  # a video may hold more than it says
        linker = Linker(self.load().tracker, self.choice, "separate" if alone else sequence)
        others: Iterator[Given | None] = repeat(None) if given is None else iter(given)
        for still, other in zip(reported(frames, self.host), others, strict=False):
            linker.add(partial(read, still), other(read(still)) if other else None)
            names.append(still.name)
        casts = cast(linker, names)
        for each in casts:
            if each.problem and self.sequencing.unusable == "stop":
                raise each.problem
        Skips((each.problem, bool(each.chosen)) for each in casts).check()
        return casts


def _any_size(load: Loader) -> Models:
    models = load()
    return replace(models, tracker=replace(models.tracker, smallest=0))


def _choice(values: Values, load: Loader, library: Library) -> Choice:
    """By `faces`, or by pictures of the `person`."""
    selection, given = Selection.pick(values), values.get("person")
    if given is None:
        return selection
    if not selection.single:
        raise FacewrightError(
            "Both `faces` and `person` choose faces. Leave `faces` as largest, or the other out."
        )
    recogniser, photos = library.best_recogniser(), stills(given, PERSON)
    library.host.place(recogniser.network)
    return Person.of(
        [find_faces(one.tensor(), selection, _any_size(load), one.name) for one in photos], recogniser
    )
