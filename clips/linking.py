"""Linking the faces of successive frames into one trail for each person."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import torch.nn.functional as F
from torch import Tensor

from ..faces.choosing import Choice
from ..faces.lips import snapped
from ..faces.search import taken, track
from ..faces.tracker import PRESENCE, Face, Tracker, follow
from .looks import Glimpse, look_of

Reader = Callable[[], Tensor]
SEARCH_EVERY, MEMORY = 8, 150  # frames: between close searches, and until a lost face is forgotten
# How alike two looks must be. Strangers in one studio seldom pass 0.6, nor one person's photos 0.9.
IN_PLACE, LIKELY, CERTAIN = 0.3, 0.62, 0.95
POSSIBLE, RUN = 0.7, 4  # so many frames in a row that are so alike are a clip too
REACH = 1.0  # how far a face may move, in its own widths, and still be in its place


@dataclass(eq=False)
class Trail:
    """One person, by frame."""

    faces: dict[int, Face] = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)  # of each frame; once sure, of every few
    looks: tuple[Tensor, ...] = ()  # the latest, and a running mean that outlasts something passing by
    last: int = -1
    sure: bool = False  # that these are frames of a clip

    def likeness(self, look: Tensor) -> float:
        return max(float(look @ own) for own in self.looks)

    def near(self, face: Face) -> bool:
        own = self.faces[self.last]
        return bool((face.centre - own.centre).norm() < REACH * own.size) and 0.6 < face.size / own.size < 1.6


class Linker:
    """Give it the frames in order. It holds only the last few. `sequence` is auto, clip or separate."""

    def __init__(self, tracker: Tracker, choice: Choice, sequence: str) -> None:
        self.tracker, self.choice, self.sequence = tracker, choice, sequence
        self.trails: list[Trail] = []
        self.related: list[bool] = []  # of each frame, to the one before
        self.steady: list[bool] = []
        self.unbroken = self.steady if sequence == "auto" else self.related
        self._known: list[Trail] = []
        self._glimpse: Glimpse | None = None
        self._recent: deque[Reader] = deque(maxlen=SEARCH_EVERY)

    def add(self, read: Reader, given: list[Face] | None = None) -> None:
        """`given` are the frame's faces, if another tracker has found them."""
        picture, now = read()[:3], len(self.related)
        linked = self.sequence != "separate"
        self._compare(Glimpse.of(picture) if linked else None, now)
        faces = self._faces(picture, now) if given is None else given
        looks = [look_of(picture, face) if linked else picture.new_zeros(1) for face in faces]
        for face, look, owner in zip(faces, looks, self._owners(faces, looks), strict=True):
            trail = owner or Trail(looks=(look,))
            if not trail.sure or len(trail.faces) % SEARCH_EVERY == 0:
                trail.scores.append(self.choice.score(picture, face))
            trail.faces[now], trail.last = snapped(picture, face), now
            trail.looks = look, F.normalize(trail.looks[-1].lerp(look, 0.1), dim=0)
            if owner is None:
                if given is None:
                    self._trace_back(trail)
                self.trails.append(trail)
                self._known.append(trail)
        self._recent.append(read)

    def finish(self) -> None:
        """What never proved to be a clip falls apart into single pictures."""
        doubtful = [trail for trail in self.trails if not trail.sure]
        self.trails = [trail for trail in self.trails if trail.sure] + [
            Trail({index: face}, [score])
            for trail in doubtful
            for (index, face), score in zip(trail.faces.items(), trail.scores, strict=True)
        ]

    def _compare(self, glimpse: Glimpse | None, now: int) -> None:
        before, self._glimpse = self._glimpse, glimpse
        memory = MEMORY if glimpse and before and before.size == glimpse.size else 0
        self.related.append(bool(glimpse and before and glimpse.related(before)))
        self.steady.append(bool(glimpse and before and glimpse.steady(before)))
        for trail in [trail for trail in self._known if now - trail.last > memory]:
            trail.looks = ()
            self._known.remove(trail)

    def _faces(self, picture: Tensor, now: int) -> list[Face]:
        """Those that can be followed from the frame before, and whatever else a search finds."""
        live, followed = [trail for trail in self._known if trail.last == now - 1], []
        for trail in live:
            if face := self._followed(picture, trail.faces[trail.last]):
                likeness = trail.likeness(look_of(picture, face))
                if likeness > self._needed(trail, face):
                    followed.append((likeness, face))
        faces: list[Face] = []
        for _, face in sorted(followed, key=lambda pair: -pair[0]):
            if not taken(face.centre, faces):
                faces.append(face)
        goes_on = len(faces) == len(live) and (bool(faces) or self.unbroken[-1])
        return track(picture, self.tracker, faces, closely=not goes_on or now % SEARCH_EVERY == 0)

    def _followed(self, picture: Tensor, face: Face) -> Face | None:
        """In the same view for as long as that fits, since a new one alone moves the landmarks."""
        return follow(picture, face.view, self.tracker, (PRESENCE[1], *PRESENCE[1:])) if face.view else None

    def _needed(self, trail: Trail, face: Face, trusted: bool = False) -> float:
        """The less that says these frames are a clip, the more alike the faces must be."""
        trusted = trusted or self.sequence == "clip" or trail.sure
        in_place = trail.near(face) and all(self.steady[trail.last + 1 :])
        return (CERTAIN, LIKELY, IN_PLACE)[trusted + in_place]

    def _owners(self, faces: list[Face], looks: list[Tensor]) -> list[Trail | None]:
        pairs = [(trail.likeness(looks[i]), trail, i) for trail, i in product(self._known, range(len(faces)))]
        trusted = any(likeness > self._needed(trail, faces[i]) for likeness, trail, i in pairs)
        owners: list[Trail | None] = [None] * len(faces)
        pairs.sort(key=lambda pair: -(pair[0] + 0.001 * pair[1].last))  # the most alike, then the latest seen
        for likeness, trail, i in pairs:
            if owners[i] or trail in owners:
                continue
            if likeness > self._needed(trail, faces[i], trusted):
                owners[i], trail.sure = trail, True
            elif likeness > POSSIBLE and trail.last == len(self.related) - 2 and trail.near(faces[i]):
                owners[i], trail.sure = trail, len(trail.faces) + 1 >= RUN
        return owners

    def _trace_back(self, trail: Trail) -> None:
        """A small face shows only to a close search, so it may have been there for some frames."""
        face, look = trail.faces[trail.last], trail.looks[0]
        for index, read in zip(range(trail.last - 1, -1, -1), reversed(self._recent), strict=False):
            others = [other.faces[index] for other in self._known if index in other.faces]
            if not (self.unbroken[index + 1] or self._shared(index)):
                return
            picture = read()[:3]
            earlier = self._followed(picture, face)
            if not earlier or taken(earlier.centre, others) or look_of(picture, earlier) @ look < LIKELY:
                return
            face = trail.faces[index] = snapped(picture, earlier)
            look, trail.sure = look_of(picture, earlier), True

    def _shared(self, index: int) -> bool:
        return any(index in trail.faces and index + 1 in trail.faces for trail in self._known)
