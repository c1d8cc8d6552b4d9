"""Finding every face in a picture, from coarse to fine, with MediaPipe's two detectors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import torch
from torch import Tensor

from ..renderers.filters import resize
from ..renderers.frames import Frame, crop, pixel_grid
from .landmarks import slant
from .tracker import CELLS, Face, Model, Proposal, Tracker, follow

NEAR_SCORE, FAR_SCORE, SURE = 0.68, 0.4, 0.85  # below 0.68 the near detector also finds cats and clocks
NEAR_LAYERS, CONFIRMED = ((16, 2), (8, 6)), 0.75
VIEW, FAR_LAYERS, TILE_SCORE = 192, ((48, 1),), 0.55  # of the far detector; tiles give it more to mistake
FINEST = 0.075  # the smallest face that it is sure to see, as a share of its view
SMALLEST = 40  # pixels
LEANING = math.radians(40)  # one face so far from upright suggests that others are too


def track(picture: Tensor, tracker: Tracker, known: Sequence[Face] = (), closely: bool = True) -> list[Face]:
    """Every face in an RGB picture, from left to right, with those that are `known`.

    A search made `closely` goes on in ever smaller tiles, while there is reason to expect more.
    """
    faces, whole = list(known), overview(picture, VIEW)
    first = tracker.detector(picture) if tracker.detector else _glance(picture, whole, tracker)
    _gather(faces, first, picture, tracker, doubted=False)
    side, least = VIEW * whole.step, tracker.smallest or SMALLEST
    while closely and not tracker.detector:
        tiles = _tiles(picture, side)
        if side < VIEW * whole.step:
            _gather(faces, _scan(picture, tiles, (0,), tracker), picture, tracker)
        if not faces or max(abs(face.roll) for face in faces) > LEANING:
            _gather(faces, _scan(picture, tiles, (1, 2, 3), tracker), picture, tracker)
        plain = faces and min(face.size for face in faces) > 2 * FINEST * side
        if FINEST * side <= least or (plain and not tracker.smallest):
            break
        side = max(side / 2, least / FINEST)
    return in_order(
        [face for face in faces if face.size >= 0.8 * tracker.smallest and not _part(face, faces)]
    )


def _part(face: Face, faces: list[Face]) -> bool:
    """An eye can pass for a face."""
    return taken(face.centre, [other for other in faces if other.size > 2 * face.size])


def _gather(
    faces: list[Face], proposals: list[Proposal], picture: Tensor, tracker: Tracker, doubted: bool = True
) -> None:
    """What is `doubted` needs the near detector's word too: among many tiles, the mesh is fooled at times."""
    for score, frame in sorted(proposals, key=lambda proposal: -proposal[0]):
        face = None if taken(torch.tensor(frame.centre), faces) else follow(picture, frame, tracker)
        if face and (doubted or score < SURE):
            face = _checked(face, picture, tracker, doubted)
        if face and not taken(face.centre, faces):
            faces.append(face)


def _checked(face: Face, picture: Tensor, tracker: Tracker, doubted: bool) -> Face | None:
    """The mesh also settles on a face that is upside down, or on a part of one. A close look tells."""
    views = (Frame.square(face.centre, 2 * face.size, face.roll + turn, 128) for turn in (0, math.pi))
    looks = (
        _detect(2 * crop(picture, v) - 1, v, tracker.near_detector, NEAR_LAYERS, NEAR_SCORE) for v in views
    )
    score, frame = max(chain(*looks), key=lambda proposal: proposal[0], default=(0.0, None))
    if doubted and (score < CONFIRMED or face.size < 0.8 * (tracker.smallest or SMALLEST)):
        return None
    if frame and score > SURE:
        turned, larger = math.cos(frame.angle - face.roll) < 0.93, frame.step * CELLS > 1.9 * face.size
        return follow(picture, frame, tracker) if turned or larger else face
    return face


def _tiles(picture: Tensor, side: float) -> list[Frame]:
    """Squares that overlap by a quarter, which holds any face too small for the level above."""

    def centres(length: int) -> list[float]:
        count = math.ceil((length - side) / (0.75 * side) - 1e-6) + 1
        return torch.linspace(side / 2, length - side / 2, count).tolist() if count > 1 else [length / 2]

    height, width = picture.shape[-2:]
    return [Frame((x, y), side / VIEW, 0.0, VIEW, VIEW) for y in centres(height) for x in centres(width)]


def _scan(picture: Tensor, tiles: list[Frame], quarters: tuple[int, ...], tracker: Tracker) -> list[Proposal]:
    """Each tile, turned by each of those numbers of quarter turns."""
    proposals = []
    for tile in tiles:
        view = _view(picture, tile)
        for turns in quarters:
            turned = view.rot90(turns, (1, 2)), replace(tile, angle=turns * math.pi / 2)
            proposals += _detect(*turned, tracker.far_detector, FAR_LAYERS, TILE_SCORE)
    return proposals


def _view(picture: Tensor, frame: Frame) -> Tensor:
    """For a detector. Of a large picture, three pixels each way are enough for one of its own."""
    stride = max(int(frame.step / 3), 1)
    sparse = Frame.axes((0.5 - stride / 2, 0.5 - stride / 2), stride)
    return crop(picture[:, ::stride, ::stride], frame.within(sparse), padding="zeros") * 2 - 1


def in_order(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: float(face.centre[0]))


def overview(picture: Tensor, size: int) -> Frame:
    """A square that holds the whole picture."""
    height, width = picture.shape[-2:]
    return Frame((width / 2, height / 2), max(height, width) / size, 0.0, size, size)


def _glance(picture: Tensor, whole: Frame, tracker: Tracker) -> list[Proposal]:
    view = _view(picture, whole)
    proposals = _propose(view, whole, tracker)
    # An inverted face passes for a poor upright one, so when in doubt the picture is also tried upside down.
    if max((score for score, _ in proposals), default=0) < SURE:
        proposals += _propose(view.flip(-2, -1), replace(whole, angle=math.pi), tracker)
        wide = replace(whole, step=2 * whole.step)  # a lined face that fills the view is missed from close by
        far_off = _propose(_view(picture, wide), wide, tracker)
        proposals += [each for each in far_off if each[1].step * CELLS > VIEW * whole.step / 2]
    return proposals


def taken(centre: Tensor, faces: list[Face]) -> bool:
    return any((centre - face.centre).norm() < 0.8 * face.radius for face in faces)


def _propose(view: Tensor, frame: Frame, tracker: Tracker) -> list[Proposal]:
    near = _detect(
        resize(view, (128, 128)), frame.resized(128), tracker.near_detector, NEAR_LAYERS, NEAR_SCORE
    )
    return near + _detect(view, frame, tracker.far_detector, FAR_LAYERS, FAR_SCORE)


@cache
def _anchors(layers: tuple[tuple[int, int], ...]) -> Tensor:
    return torch.cat([pixel_grid(n, n).flatten(0, 1).repeat_interleave(each, 0) / n for n, each in layers])


def _detect(
    picture: Tensor, view: Frame, detector: Model, layers: tuple[tuple[int, int], ...], least: float
) -> list[Proposal]:
    """BlazeFace's output, decoded. `layers` holds (cells across, anchors per cell)."""
    boxes, logits = detector(picture)
    anchors = _anchors(layers) * view.width
    scores = logits.sigmoid()
    keep = scores > least
    proposals = []
    for score, box, anchor in zip(scores[keep], boxes.view(-1, 8, 2)[keep], anchors[keep], strict=True):
        centre, side = view.to_picture(box[0] + anchor), 1.5 * float(box[1].max()) * view.step
        proposals.append(
            (float(score), Frame.square(centre, side, view.angle + slant(box[2], box[3]), CELLS))
        )
    return proposals
