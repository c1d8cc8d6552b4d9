"""Converting between FLAME and the built-in head, by fitting one to the other's landmarks.

Edits are always made to the built-in head. FLAME then follows what they did to the landmarks.
"""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..networks.deca import DETAIL
from ..renderers.colour import to_linear
from ..renderers.rasteriser import vertex_areas
from ..renderers.shading import harmonics
from .correspondence import Correspondence, correspondence
from .deca import CROP, Codes, Estimator, FlameHead, crop_frame
from .edits import LIPS
from .fit import fit_head, landmark_trust, similarity
from .flame import FLIP
from .flame_fit import fit_flame
from .head import Head, HeadParams, turn_between
from .landmarks import MESH_POINTS, SIXTY_EIGHT, eye_span
from .light import shown_areas, solve_light
from .portrait import Subject

HEADS = ("built-in", "flame")
ASTRAY = 0.2  # eye spans: an estimate whose landmarks miss the tracked ones by more is not of this face
EXACT = 3.0  # how much more an edit's motion is trusted than a tracked landmark


def from_estimator(
    picture: Tensor, landmarks: Tensor, head: Head, estimator: Estimator, shape: Tensor | None = None
) -> tuple[HeadParams, FlameHead]:
    """The estimator's FLAME, and the built-in head fitted to it, in its light and without creases."""
    shared, codes = correspondence(estimator, head), estimator.codes(picture, landmarks)
    flame = _landed(_placed(codes, landmarks, estimator), shared, landmarks)
    params = fit_head(landmarks, head, shared.pins(flame.vertices()), shared.known, shape)
    params = replace(params, light=_light(codes, head, params))
    return params, _at_depth(flame, shared, params.landmarks(head))


def with_head(subject: Subject, head: str, estimator: Estimator | None) -> Subject:
    """The subject, to be drawn with one of HEADS. Its edits are kept."""
    if head not in HEADS:
        raise FacewrightError(f"There is no head called {head!r}. Choose {' or '.join(HEADS)}.")
    if head == "built-in":
        return replace(subject, flame=None)
    if subject.flame is not None:
        return subject
    if estimator is None:
        raise FacewrightError(
            "These weights read snapshots of FLAME, which the built-in head cannot draw. "
            "Connect an EMOCA or DECA model."
        )
    return replace(subject, flame=_fitted_flame(subject, estimator))


def edited_flame(subject: Subject, flame: FlameHead) -> FlameHead:
    """The subject's `flame`, changed as its built-in head has been."""
    old, new, head = subject.fitted, subject.edited, subject.head
    shared = correspondence(flame.estimator, head)
    trust, before = EXACT * shared.known * landmark_trust() / old.scale, old.landmarks(head)
    offset = shared.pins(flame.vertices()) - before
    # Shape goes first and alone, so that a smile cannot reshape the skull.
    reshaped = replace(old, shape=new.shape, residual=new.residual.lerp(old.residual, LIPS))
    expressed = replace(reshaped, expression=new.expression, residual=new.residual)
    for params, free in ((reshaped, ("shape",)), (expressed, ("expression", "jaw"))):
        after = params.landmarks(head)
        if not after.equal(before):
            flame = fit_flame(flame, shared.pins, after + offset, trust, free)
        before = after
    zoom, turn = new.scale / old.scale, turn_between(old, new)
    shift = zoom * turn @ (flame.shift - F.pad(old.position, (0, 1))) + F.pad(new.position, (0, 1))
    return replace(flame, scale=zoom * flame.scale, turn=turn @ flame.turn, shift=shift)


def _placed(codes: Codes, landmarks: Tensor, estimator: Estimator) -> FlameHead:
    """The codes' pose, camera and crop as one similarity."""
    flame, frame, jaw = estimator.flame, crop_frame(landmarks[SIXTY_EIGHT, :2]), codes.pose[3:]
    inside = codes.project(flame.vertices(codes.shape, codes.expression, codes.pose))
    placed = inside * CROP / 2 * frame.step + torch.tensor([*frame.centre, 0])
    camera = similarity(flame.unturned(codes.shape, codes.expression, jaw), placed)
    return FlameHead(estimator, codes.shape, codes.expression, jaw, codes.detail, *camera)


def _landed(flame: FlameHead, shared: Correspondence, landmarks: Tensor) -> FlameHead:
    """At the tracked landmarks' depth, or an error if it is not on them."""
    seen = landmarks[:MESH_POINTS]
    miss = float((shared.pins(flame.vertices()) - seen)[:, :2].norm(dim=1).mean()) / eye_span(landmarks)
    if not miss < ASTRAY:
        raise FacewrightError(
            f"The head that {flame.estimator.name} estimated misses the face by {miss:.2f} eye spans. "
            "Check that it is an official EMOCA or DECA model with FLAME 2020, or estimate without it."
        )
    return _at_depth(flame, shared, seen)


def _at_depth(flame: FlameHead, shared: Correspondence, points: Tensor) -> FlameHead:
    """Moved along the line of sight, on to 468 points."""
    gap = (points - shared.pins(flame.vertices())).mean(0)
    return replace(flame, shift=flame.shift + gap * torch.tensor([0, 0, 1]))


def _light(codes: Codes, head: Head, params: HeadParams) -> Tensor:
    """The estimator's light as `estimate_light` would give it: linear, and averaging 1 over the face."""
    areas = vertex_areas(params.vertices(head), head.triangles)
    normals, shown = F.normalize(areas, dim=1), shown_areas(areas, head)
    shading, shown = to_linear(codes.shade((normals * FLIP).T)).T + 1e-3, shown / shown.sum()
    return solve_light(harmonics(normals.T), shading / (shown @ shading), shown)


def _fitted_flame(subject: Subject, estimator: Estimator) -> FlameHead:
    """FLAME on the built-in head's landmarks. No picture is read, so its wrinkles are nobody's own."""
    flame, shared = estimator.flame, correspondence(estimator, subject.head)
    goal, trust = subject.fitted.landmarks(subject.head), shared.known * landmark_trust()
    shape, expression, jaw, detail = map(torch.zeros, (len(flame.shape), len(flame.expression), 3, DETAIL))
    mean = FlameHead(
        estimator, shape, expression, jaw, detail, *similarity(shared.pins(flame.template), goal)
    )
    free = ("shape", "expression", "jaw")
    return fit_flame(mean, shared.pins, goal, trust / subject.fitted.scale, free, rigid=True)
