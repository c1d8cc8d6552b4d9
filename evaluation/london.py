"""The engine's figures on the Face Research Lab London Set (DeBruine and Jones, 2017).

A figure is the mean over people unless its row says otherwise. In a swap, each person is the source once,
onto the next person by number. Matching is always against everyone's neutral photo, however few are edited.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from operator import ge
from pathlib import Path

import numpy as np
from PIL import Image
from platformdirs import user_cache_path

from ..core.controls import check_names
from ..core.errors import FacewrightError, NoFaceError
from ..media.pictures import read_picture
from . import Maker, goals, measures
from .baseline import classic_swap
from .goals import Count, Goal, Row, Value, Worst
from .judge import SAME_PERSON, Reading, read
from .tables import markdown

MEMORY = user_cache_path("facewright") / "judge"
Finding = tuple[Goal, Value]
Findings = Iterator[Finding]


class London:
    """The set's frontal photos, by index; the index after the last is the first again."""

    def __init__(self, folder: Path, edit: Maker, swap: Maker, latent: bool = False) -> None:
        self.folder, self.edit, self.swap, self.latent = folder, edit, swap, latent
        self.ids = sorted(path.name.split("_")[0] for path in folder.glob("*_neutral_front.jpg"))
        if len(self.ids) < 2:
            raise FacewrightError(
                f"'{folder}' does not hold the London set. Name a folder with two or more pairs of files "
                "such as 002_neutral_front.jpg and 002_smiling_front.jpg."
            )

    def photo(self, person: int, expression: str = "neutral") -> tuple[Image.Image, Reading]:
        path = self.folder / f"{self.ids[person % len(self.ids)]}_{expression}_front.jpg"
        picture = read_picture(path, "London photo").convert("RGB")
        return picture, read(picture, f"'{path}'", MEMORY)

    @cached_property
    def gallery(self) -> np.ndarray:
        return np.stack([self.photo(person)[1].identity for person in range(len(self.ids))])

    def best_match(self, face: Reading) -> int:
        return int(np.linalg.norm(self.gallery - face.identity, axis=1).argmin())

    def matched(self, face: Reading, person: int) -> bool:
        """Nearest to this person of all, and near enough to count as them."""
        return self.best_match(face) == person and _apart(face.identity, self.gallery[person]) < SAME_PERSON


def _apart(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(a - b))


def _landmarks_apart(start: Reading, result: Reading, goal: Reading, part: slice = measures.ALL) -> Value:
    return tuple(measures.landmark_distance(face.landmarks, goal.landmarks, part) for face in (start, result))


def _default(london: London, person: int) -> Findings:
    photo, before = london.photo(person)
    yield goals.UNTOUCHED, np.array_equal(np.asarray(london.edit(photo)), before.pixels)
    yield goals.SMILE_AREA, measures.changed(before.pixels, np.asarray(london.edit(photo, smile=1.0))).mean()


def _yaw(london: London, person: int) -> Findings:
    photo, before = london.photo(person)
    for angle, allowed in ((15, 3), (-15, 3), (25, 4), (-25, 4)):
        after, name = read(london.edit(photo, yaw=angle)), f"Yaw {angle:+}"
        turn = measures.yaw(after.landmarks) - measures.yaw(before.landmarks)
        was, now = (measures.fine_detail(face.pixels, face.landmarks) for face in (before, after))
        yield Goal(f"{name}: turn, degrees", form="+.1f"), turn
        yield (
            Goal(f"{name}: error, degrees", f"{allowed} or less", partial(ge, allowed), ".1f"),
            abs(turn - angle),
        )
        yield Goal(f"{name}: fine detail kept", "80% or more", lambda v: v >= 0.8), now / was
        yield Count(f"{name}: matched to the person", "all", lambda v: v == 1), london.matched(after, person)


def _smile(london: London, person: int) -> Findings:
    (photo, before), (smiling, real) = london.photo(person), london.photo(person, "smiling")
    after = read(london.edit(photo, like=smiling, take=["expression"]))
    yield goals.SMILE_SHARE, _landmarks_apart(before, after, real, measures.MOUTH)
    yield goals.SMILE_LIKENESS, _apart(after.identity, real.identity) - _apart(before.identity, real.identity)


def _light(london: London, person: int) -> Findings:
    photo, before = london.photo(person)
    wall = measures.wall(before.pixels, before.landmarks)
    for angle in (60, -60):
        after, name = read(london.edit(photo, light_azimuth=angle)), f"Light from {angle:+}"
        left, right = measures.cheeks(after.pixels, before.landmarks)[:, 0]
        lead = (right - left) * np.sign(angle)
        spill = np.abs(after.pixels[wall].astype(int) - before.pixels[wall]).max(initial=0)
        yield Goal(f"{name}: lit cheek over the other, L*", "10 or more", lambda v: v >= 10, ".1f"), lead
        yield Worst(f"{name}: largest change in the background, of 255", "0", lambda v: v == 0, ".0f"), spill
        yield Count(f"{name}: matched to the person", "all", lambda v: v == 1), london.matched(after, person)


def _swap(london: London, person: int) -> Findings:
    (source_photo, source), (target_photo, target) = london.photo(person), london.photo(person + 1, "smiling")
    after = read(london.swap(source_photo, target_photo, mode="full"))
    baseline = read(classic_swap(source, target), memory=MEMORY)
    distance = _apart(after.identity, source.identity)
    yield goals.SWAP_MATCH, london.best_match(after) == person
    yield goals.BASELINE_MATCH, london.best_match(baseline) == person
    yield goals.SWAP_DISTANCE, distance
    yield goals.SWAP_GAIN, distance - _apart(baseline.identity, source.identity)
    yield goals.SWAP_NEARER, distance < _apart(after.identity, target.identity)
    was, now = (measures.fine_detail(face.pixels, face.landmarks) for face in (target, after))
    yield goals.SWAP_DETAIL, now / was
    yield goals.SWAP_YAW, abs(measures.yaw(after.landmarks) - measures.yaw(target.landmarks))
    yield (
        goals.SWAP_MOUTH,
        abs(measures.mouth_opening(after.landmarks) - measures.mouth_opening(target.landmarks)),
    )


def _partial_swap(london: London, person: int, mode: str) -> Findings:
    """Neutral onto neutral, so that a smile is not counted as a difference in structure."""
    (source_photo, source), (target_photo, target) = london.photo(person), london.photo(person + 1)
    after = read(london.swap(source_photo, target_photo, mode=mode))
    start, result, goal = (measures.skin_colour(f.pixels, f.landmarks) for f in (target, after, source))
    landmarks, colour = (goals.LATENT_SWAPS if london.latent else goals.PARTIAL_SWAPS)[mode]
    yield landmarks, _landmarks_apart(target, after, source)
    yield colour, (_apart(start, goal), _apart(result, goal))


GROUPS: dict[str, Callable[[London, int], Findings]] = {
    "default": _default,
    "yaw": _yaw,
    "smile": _smile,
    "light": _light,
    "swap": _swap,
    "structure": partial(_partial_swap, mode="structure"),
    "texture": partial(_partial_swap, mode="texture"),
}


def measure(
    london: London,
    people: int | None = None,
    only: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Row]:
    """Run `only` these `GROUPS` on the first `people`; by default all of both. `progress(done, total)`.

    Of the latent engine, only swaps are measured.
    """
    if people is not None and people < 1:
        raise FacewrightError(f"people is {people}. Give 1 or more, or leave it out to measure everyone.")
    usable = ["swap", *goals.PARTIAL_SWAPS] if london.latent else list(GROUPS)
    check_names(only or (), usable, "group of figures for this engine")
    groups, count = [group for group in usable if group in (only or usable)], len(london.ids[:people])
    rows = []
    for index, group in enumerate(groups):
        found = []
        for person in range(count):
            found.append(_findings(london, group, person))
            if progress:
                progress(index * count + person + 1, len(groups) * count)
        rows += _rows(group, found)
    return rows


def _findings(london: London, group: str, person: int) -> list[Finding]:
    """None at all if a face is lost on the way."""
    try:
        return list(GROUPS[group](london, person))
    except NoFaceError:
        return []


def _rows(group: str, people: Sequence[Sequence[Finding]]) -> list[Row]:
    """Everyone who was not lost has the same goals, in the same order."""
    by_goal = zip(*filter(None, people), strict=True)
    rows = [findings[0][0].row(group, [value for _, value in findings]) for findings in by_goal]
    lost = [not findings for findings in people]
    return [*rows, goals.LOST.row(group, lost)] if any(lost) else rows


def table(rows: Sequence[Row]) -> str:
    """The rows in Markdown."""
    verdicts = {True: "yes", False: "**no**", None: ""}
    lines = [(row.group, row.measure, row.figure, row.target, verdicts[row.met]) for row in rows]
    return markdown(("Group", "Measure", "Figure (range)", "Target", "Met"), lines)
