"""From trails to the faces that are chosen in each frame."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from scipy.cluster.hierarchy import DisjointSet

from ..core.errors import NoFaceError
from ..faces.choosing import Choice, no_face
from ..faces.tracker import Face
from .linking import Linker, Trail
from .steadying import bridged, steadied


@dataclass(frozen=True, eq=False)
class Cast:
    """Of one frame."""

    chosen: tuple[Face, ...]
    everyone: tuple[Face, ...]
    problem: NoFaceError | None


def cast(linker: Linker, names: list[str]) -> list[Cast]:
    """`names` are those of the frames, for errors. Each scene chooses once."""
    linker.finish()
    seen = _by_frame(linker.trails)
    for trail in linker.trails:
        trail.faces = bridged(trail.faces, partial(_passable, linker, seen))
    for trail in linker.trails:
        trail.faces = steadied(trail.faces)
    present = _by_frame(linker.trails)
    casts = [Cast((), (), no_face(name)) for name in names]
    for trails in _scenes(linker, present):
        for index, own in _scene_casts(trails, present, linker.choice, names):
            casts[index] = own
    return casts


def _scene_casts(
    trails: list[Trail], present: dict[int, list[Trail]], choice: Choice, names: list[str]
) -> Iterator[tuple[int, Cast]]:
    """By frame."""
    frames, problem = sorted({index for trail in trails for index in trail.faces}), None
    try:
        places = _places(trails, choice, names[frames[0]])
    except NoFaceError as error:
        places, problem = {}, error.with_traceback(None)
    numbers = {trail: number for number, trail in enumerate(trails)}
    spans = {} if choice.single else {trail: (min(trail.faces), max(trail.faces)) for trail in places}
    for index in frames:
        here = sorted(present[index], key=numbers.__getitem__)
        chosen = sorted((trail for trail in here if trail in places), key=places.__getitem__)
        faces = tuple(replace(trail.faces[index], place=places[trail]) for trail in chosen)
        away = any(first < index < last and trail not in here for trail, (first, last) in spans.items())
        lost = None
        if away or choice.wanted > len(faces):
            lost = NoFaceError(f"A chosen face is not in the {names[index]}.", "a chosen face was not found")
        yield index, Cast(faces, tuple(trail.faces[index] for trail in here), problem or lost)


def _by_frame(trails: list[Trail]) -> dict[int, list[Trail]]:
    present = defaultdict(list)
    for trail in trails:
        for index in trail.faces:
            present[index].append(trail)
    return present


def _passable(linker: Linker, seen: dict[int, list[Trail]], index: int, face: Face) -> bool:
    """The scene goes on through that frame, and nobody else stands there."""
    others = (trail.faces[index] for trail in seen[index])
    behind = any((other.centre - face.centre).norm() < other.radius + face.radius for other in others)
    return linker.related[index] and linker.related[index + 1] and not behind


def _scenes(linker: Linker, present: dict[int, list[Trail]]) -> Iterator[list[Trail]]:
    """Those who appear together, in the order of their numbers: by first frame, then from left to right."""
    scenes, waiting = DisjointSet(linker.trails), list[Trail]()
    for index, unbroken in enumerate(linker.unbroken):
        here = present[index]
        # A shot with nobody in it for a while is still one shot. All faces changing at once is a cut.
        waiting = waiting if unbroken and not (here and present[index - 1]) else []
        for trail in (*here, *waiting) if here else ():
            scenes.merge(here[0], trail)
        waiting = here or waiting
    for scene in scenes.subsets():
        yield sorted(scene, key=lambda trail: next((i, float(f.centre[0])) for i, f in trail.faces.items()))


def _places(trails: list[Trail], choice: Choice, name: str) -> dict[Trail, int]:
    """The chosen, each with its place in the choice. A person may have one trail after another."""
    merits = {trail: choice.merit(trail.scores, len(trail.faces)) for trail in trails}
    if not choice.single:
        return {trails[i]: place for place, i in enumerate(choice.choose(list(merits.values()), name))}
    present, chosen, refusal = _by_frame(trails), {}, None
    for trail in trails:
        company = {other for index in trail.faces for other in present[index]}
        rivals = [other for other in trails if other in company] if len(company) > 1 else [trail]
        try:
            if rivals[choice.choose([merits[other] for other in rivals], name)[0]] is trail:
                chosen[trail] = 0
        except NoFaceError as error:
            refusal = error
    if refusal and not chosen:
        raise refusal
    return chosen
