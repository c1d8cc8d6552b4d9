"""Gaze and blinks: the iris slides under the lids, and the lids slide over it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..faces import landmarks as names
from ..faces.fit import EYEBALL_RADIUS
from ..faces.head import units
from ..faces.portrait import Subject
from ..renderers.colour import luminance
from ..renderers.filters import blur, blur_within, fill, mean_within, smoothstep
from ..renderers.frames import Frame, crop, pixel_grid, sample
from ..renderers.outlines import between, curve
from .canvas import Canvas

MAX_WIDTH = 256  # pixels from corner to corner at which an eye is drawn
LOOK = 0.5  # radians of gaze for an eyeLook unit of 1


@dataclass(frozen=True, eq=False)
class EyeView:
    """One eye, upright. Lengths are in the frame's pixels."""

    frame: Frame
    picture: Tensor
    size: float  # the eye's width, were it facing the camera
    x: Tensor  # [H, W]
    y: Tensor
    top: Tensor  # [W] the lids' edges
    bottom: Tensor
    along: Tensor  # [W] -1 and 1 at the corners
    iris: Tensor
    radius: float

    def read(self, picture: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return sample(picture, torch.stack(torch.broadcast_tensors(x, y), -1), "bicubic").clamp(0, 1)

    def opening(self, top: Tensor, bottom: Tensor) -> Tensor:
        return between(top, bottom, self.y, 1 + 0.03 * self.size)


def view_eye(picture: Tensor, landmarks: Tensor, eye: names.Eye) -> EyeView:
    size = 0.3 * names.eye_span(landmarks)
    step = max(size / MAX_WIDTH, min(size / 64, 1.0))
    x, y = landmarks[eye.upper + eye.lower, :2].mean(0).tolist()
    size /= step
    frame = Frame((x, y), step, names.slant(landmarks[33], landmarks[263]), round(1.9 * size), round(1.7 * size))
    upper, lower, iris = (frame.from_picture(landmarks[points, :2]) for points in (eye.upper, eye.lower, eye.iris))
    xs, ys = pixel_grid(frame.height, frame.width).unbind(-1)
    top, bottom = curve(upper, xs[0]), curve(lower, xs[0])
    along = (2 * xs[0] - upper[0, 0] - upper[-1, 0]) / (upper[-1, 0] - upper[0, 0]).clamp(min=1)
    radius = max(float((iris[1:] - iris[0]).norm(dim=1).mean()), 1.0)
    view = crop(picture, frame, "bicubic").clamp(0, 1)
    return EyeView(frame, view, size, xs, ys, top, torch.maximum(top, bottom), along, iris[0], radius)


def move_eyes(canvas: Canvas, subject: Subject) -> None:
    fitted, edited = subject.fitted, subject.edited
    change = edited.expression - fitted.expression
    for eye, side, outwards in zip(names.EYES, ("Right", "Left"), (-1, 1), strict=True):
        unit = {name: float(change @ units(**{f"eye{name}{side}": 1})) for name in _UNITS}
        look = [outwards * (unit["LookOut"] - unit["LookIn"]), unit["LookUp"] - unit["LookDown"]]
        gaze = edited.gaze - fitted.gaze + LOOK * torch.tensor(look)
        still_open = max(1 - float(fitted.expression @ units(**{f"eyeBlink{side}": 1})), 0.3)
        # The upper lid follows the eye up and down.
        closure = unit["Blink"] / still_open - 0.3 * unit["Wide"] - 0.7 * float(gaze[1]) * (1 - unit["Blink"])
        if abs(closure) > 1e-3 or gaze.abs().max() > 1e-3:
            view = view_eye(canvas.colour, subject.face.landmarks, eye)
            shift = gaze.clamp(-0.7, 0.7).sin() * torch.tensor([1, -0.8]) * EYEBALL_RADIUS * view.size / 0.3
            _draw(canvas, view, min(max(closure, -0.4), 1.0), shift, subject.parts.mask(view.frame, "glasses"))


_UNITS = ("Blink", "Wide", "LookIn", "LookOut", "LookUp", "LookDown")


def _draw(canvas: Canvas, eye: EyeView, closure: float, shift: Tensor, glasses: Tensor) -> None:
    gap = eye.bottom - eye.top
    top, bottom = eye.top + 0.88 * closure * gap, eye.bottom - 0.12 * closure * gap
    lids, changed = _lids(eye, top, bottom, closure)
    opening = eye.opening(top, bottom)
    picture = torch.lerp(lids, _eyeball(eye, top, shift, closure), opening)
    canvas.paint(eye.frame, picture, torch.maximum(changed, opening) * smoothstep(glasses, 0.7, 0.4))
    canvas.invent(eye.frame, (eye.opening(eye.top, eye.bottom) - opening).abs())


def _eyeball(eye: EyeView, top: Tensor, shift: Tensor, closure: float) -> Tensor:
    """The eyeball continued under the lids, turned by `shift`, in the shadow of a lid at `top`."""
    seen = eye.opening(eye.top + 0.035 * eye.size, eye.bottom - 0.02 * eye.size)
    distance = torch.hypot(eye.x - eye.iris[0], eye.y - eye.iris[1]) / eye.radius
    disc = smoothstep(distance, 1.2, 1.0)[None]
    rings = (1 - (distance.flatten()[:, None] * 10 - torch.arange(14)).abs()).clamp(min=0)
    weight = rings * (seen * smoothstep(luminance(eye.picture - blur(eye.picture, 0.3 * eye.radius)), 0.12, 0.04) + 1e-4).flatten()[:, None]
    iris = (eye.picture.flatten(1) @ weight / weight.sum(0).clamp(min=1e-9) @ rings.T).view_as(eye.picture)
    white = blur_within(eye.picture, seen * (1 - disc) * luminance(eye.picture) + 1e-6 * (1 - disc), 0.04 * eye.size)
    whole = torch.lerp(torch.lerp(white, iris, disc), eye.picture, seen)

    # The iris moves as one; the white stretches between it and the corners.
    centre = eye.iris[0] + shift[0]
    room = ((1.05 - eye.along.abs()).clamp(min=0) * eye.size / 2)
    rigid = (room / (room + ((eye.x[0] - centre).abs() - 1.1 * eye.radius).clamp(min=0) + 1e-3)).clamp(0, 1)
    x, y = eye.x - shift[0] * rigid, eye.y - shift[1] * rigid
    shadow = (1 - 0.45 * torch.exp(-(eye.y - top).clamp(min=0) / (0.07 * eye.size)))
    before = (1 - 0.45 * torch.exp(-(y - eye.top).clamp(min=0) / (0.07 * eye.size)))
    turned = eye.read(whole, x, y) * (shadow / before)
    # The lids' own wet edges stay where the lids do.
    rim = 1 - eye.opening(top + 0.03 * eye.size, eye.bottom - 0.025 * eye.size)
    return torch.lerp(turned, eye.read(eye.picture, eye.x, eye.y - (top - eye.top) * (eye.y < (top + eye.bottom) / 2)), rim)


def _lids(eye: EyeView, top: Tensor, bottom: Tensor, closure: float) -> tuple[Tensor, Tensor]:
    """The lids with their edges at `top` and `bottom`, and where they differ from the photo."""
    size, y = eye.size, eye.y
    fall, rise = top - eye.top, eye.bottom - bottom
    lashes, lid = 0.06 * size, 0.36 * size
    # Lashes move with the edge; the skin above them unfolds.
    follow = ((y - eye.top + lid) / (lid - lashes + fall).clamp(min=1)).clamp(0, 1)
    up, down = fall * follow, rise * smoothstep(y - bottom, 0.3 * size, 0.0)
    shift = torch.where(y < (top + bottom) / 2, -up, down)
    picture = eye.read(eye.picture, eye.x, y + shift)
    changed = smoothstep(shift.abs(), 0.0, 0.3)[None]
    if closure <= 0:
        return picture, changed
    skin = _lid_skin(eye, top)
    fresh = smoothstep(fall / size, 0.02, 0.14) * smoothstep(y - eye.top, -0.2 * size, -0.05 * size)
    fresh = smoothstep(torch.tensor(closure), 0.1, 0.6) * _oval(eye) * smoothstep(y - top, 0.02 * size, -0.01 * size)
    picture = torch.lerp(picture, skin, fresh[None])
    dark = _lashes(eye, top, closure) * smoothstep(torch.tensor(closure), 0.1, 0.5)
    ink = mean_within(eye.picture, eye.opening(eye.top - 0.06 * size, eye.top + 0.02 * size) * (1 - luminance(eye.picture)) ** 8)
    picture = torch.lerp(picture, torch.minimum(picture, 0.8 * ink), dark[None])
    return picture, torch.maximum(changed, smoothstep(torch.maximum(fresh, dark), 0.0, 0.05)[None])


def _oval(eye: EyeView) -> Tensor:
    """The old opening with its lashes, softly."""
    reach = eye.opening(eye.top - 0.13 * eye.size * smoothstep(eye.along.abs(), 1.25, 0.6), eye.bottom + 0.03 * eye.size)
    return smoothstep(blur(reach * (eye.along.abs() < 1.1), 0.04 * eye.size), 0.15, 0.85)[0]


def _lid_skin(eye: EyeView, top: Tensor) -> Tensor:
    """Skin for a lowered lid: the colour around the eye, a dome's shading, and the grain from under the eye."""
    size = eye.size
    around = 1 - blur(eye.opening(eye.top - 0.12 * size, eye.bottom + 0.08 * size) * (eye.along.abs() < 1.1), 0.02 * size)
    around = around * smoothstep(eye.y - eye.top, -0.36 * size, -0.26 * size)
    grey = luminance(eye.picture)
    around = around * smoothstep(grey / blur_within(grey, around, 0.2 * size).clamp(min=0.01), 0.6, 1.0)
    colour = blur_within(eye.picture, around, 0.07 * size)
    height = ((top - eye.y) / (top - eye.top + 0.13 * size).clamp(min=1)).clamp(0, 1)
    dome = 0.8 + 0.26 * (torch.pi * (0.12 + 0.8 * height)).sin() * smoothstep(eye.along.abs(), 1.1, 0.1)
    grain = ((grey + 0.05) / (blur(grey, 0.025 * size) + 0.05) - 1).clamp(-0.12, 0.12)
    grain = sample(grain, torch.stack([eye.x, eye.bottom + 0.16 * size + (top - eye.y).abs()], -1))
    return colour * dome * (1 + 0.8 * grain) * (colour / colour[:1].clamp(min=0.01)) ** 0.06


def _lashes(eye: EyeView, top: Tensor, closure: float) -> Tensor:
    """How dark the lid's edge is: a line, with lashes that turn downwards as the eye shuts."""
    size, below = eye.size, eye.y - top
    taper = smoothstep(eye.along.abs(), 1.1, 0.7)
    line = torch.exp(-((below / (0.6 + 0.028 * size)) ** 2))
    strands = torch.rand(1, 1, 90, generator=torch.Generator().manual_seed(0))
    root = eye.along - 2.2 * eye.along * below / size
    length = sample(strands, torch.stack([45 + 30 * root, torch.zeros_like(root)], -1))[0] * 0.13 * size * closure**2
    fringe = smoothstep(below / (length + 0.01 * size), 1.0, 0.0) * (below > 0)
    return blur(torch.maximum(0.95 * line, 0.75 * fringe)[None], 0.5)[0] * taper
