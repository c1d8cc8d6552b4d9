"""The whole chain from pictures to pictures, as Edit Face, Swap Face and `api` all run it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .clips.skips import Skips
from .core.host import Host, reported
from .core.streams import Batch, Stream, mapped
from .core.timeline import Timeline, Values
from .editing.chain import Edit
from .editing.photo import Warped, warp_photo
from .faces.choosing import Selection
from .faces.portrait import Portrait
from .finder import Finder
from .media.batches import together
from .media.footage import Footage
from .media.stills import Pictures, Still, listed
from .swapping.identity import Identity, swappable, transfer_identities, turned_away
from .swapping.merging import Sourcing, donors
from .swapping.saved import is_saved, load_face

LIKE = "reference picture (like)"
Frames = Pictures | Footage
Asked = tuple[Still, Portrait, Values]  # an edited portrait, yet to be drawn


@dataclass(frozen=True, eq=False)
class Result:
    still: Still
    portrait: Portrait
    warped: Warped


def returned(results: Batch[Result], host: Host) -> Iterator[Any]:
    """Each picture alone, in the form that it was given in. What was skipped is told at the end."""
    skips = Skips()
    for result in reported(results, host):
        skips.add(result.portrait.terms.problem, bool(result.portrait.subjects))
        yield result.still.returned(result.warped.picture)
    skips.tell(host)


def warp_photos(rows: Batch[Asked]) -> Batch[tuple[Asked, Warped]]:
    return mapped(torch.inference_mode()(lambda row: (row, warp_photo(row[1]))), rows)


def edited(
    image: Frames,
    like: Frames | None,
    timeline: Timeline,
    finder: Finder,
    asked: Callable[[Values], Edit] = Edit.pick,
    draw: Callable[[Batch[Asked]], Batch[tuple[Asked, Warped]]] = warp_photos,
) -> Stream[Result]:
    """Each result is made only when its turn comes, so a clip is never held whole."""

    @torch.inference_mode()
    def changed(row: tuple[Any, Values]) -> Asked:
        ((still, portrait), reference), values = row
        return still, asked(values).apply(portrait, reference), values

    def result(made: tuple[Asked, Warped]) -> Result:
        (still, portrait, _), warped = made
        return Result(still, portrait, warped)

    references = None if like is None else finder.of_references().references(like, LIKE)
    rows = together({"image": finder.portraits(image, "image"), LIKE: references}, finder.host)
    return mapped(result, draw(mapped(changed, timeline.along(rows))))


def swap_photo(sources: Sequence[Portrait], target: Portrait, values: Values) -> Warped:
    return warp_photo(transfer_identities(sources, target, Identity.pick(values)))


def swapped(
    source: Frames,
    target: Frames,
    timeline: Timeline,
    finder: Finder,
    draw: Callable[[Sequence[Portrait], Portrait, Values], Warped] = swap_photo,
) -> Stream[Result]:
    @torch.inference_mode()
    def run(row: tuple[Any, Values]) -> Result:
        ((still, portrait), lenders), values = row
        portrait = swappable(lenders, portrait, Identity.pick(values))
        warped = draw(lenders, portrait, values) if portrait.subjects else warp_photo(portrait)
        return Result(still, portrait, warped)

    lenders = sources(source, Sourcing.pick(timeline.first), finder)
    if len(lenders) == 1 and Identity.pick(timeline.first).mode != "self":  # now, and not after a whole clip
        for lender in next(iter(lenders)):
            if problem := turned_away("source", lender.main):
                raise problem
    rows = together({"target": finder.portraits(target, "target"), "source": lenders}, finder.host)
    return mapped(run, timeline.along(rows))


def sources(source: Frames, asked: Sourcing, finder: Finder) -> Batch[tuple[Portrait, ...]]:
    """From pictures, or from the files of saved faces."""
    items = listed(source)
    if items and all(map(is_saved, items)):
        return donors([load_face(Path(path), finder.load()) for path in items], asked)
    if asked.pairing == "picture":
        finder = finder.of_references()
    else:
        choice = Selection("all" if asked.pairing == "face" else "largest")
        finder = finder.of_references(choice, sequence="separate")
    with torch.inference_mode():
        return donors(finder.references(source, "source"), asked)
