"""Giving a person another's colouring: all the skin about the head, and the irises."""

import torch
from scipy.ndimage import binary_fill_holes, binary_opening, binary_propagation
from torch import Tensor

from ..faces import landmarks as names
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, plain_skin, region
from ..faces.transfer import how_shut
from ..renderers.colour import luminance
from ..renderers.filters import blur, gradient, grow, length, mean_within, smoothstep
from ..renderers.frames import Frame, crop, view_of
from ..renderers.outlines import polygon
from .canvas import Canvas
from .eye_view import MIN_SIZE, EyeView, view_eye

CELLS_PER_SPAN = 40
MIDFACE = [117, 6, 346, 411, 327, 2, 98, 187]  # cheeks and nose, above any beard
# Skins differ only so far in saturation and hue. The rest of a difference is the photos' light.
SATURATION_LIMIT, HUE_LIMIT = 0.55, 0.22
HUES = (-0.76, -0.44)  # of skin in white light, from yellow to pink
OPEN_EYES = 40  # their area, at 60 pixels to the eye span


def skin_colour(picture: Tensor, subject: Subject) -> Tensor:
    """`[3, 1, 1]`, read where skin is neither in shadow nor shining."""
    landmarks = subject.face.landmarks
    frame = names.face_frame(landmarks, 2.0, 64)
    view = view_of(picture, frame)
    weight = polygon(frame, landmarks[MIDFACE]) + 0.1 * plain_skin(landmarks, frame)
    weight = weight * (subject.parts.mask(frame, "skin") + 1e-3)
    off = (luminance(view) + 0.02).log() - (mean_within(luminance(view), weight) + 0.02).log()
    return mean_within(view, weight / (1 + (off / 0.3) ** 2)) + 0.005


def exposure(picture: Tensor, subject: Subject, skin: Tensor) -> Tensor:
    """Two guesses, below 1 where it is dim: at the light on the face, and in the whole scene.

    Dark skin is not dim light, so the whites of the eyes must say so too.
    """
    frame = names.face_frame(subject.face.landmarks, 1.6, 96)
    eyes = luminance(crop(picture, frame))[region(subject.face.landmarks, frame, "eyes") > 0.5]
    scene = luminance(picture[:, :: picture.shape[1] // 128 + 1, :: picture.shape[2] // 128 + 1])
    lit = scene.quantile(0.995) / 0.7
    whites = eyes.quantile(0.95) / 0.45 if len(eyes) > OPEN_EYES else lit
    around = (0.9 * whites).maximum(lit)
    on_face = whites.maximum(luminance(skin).squeeze() / 0.5).minimum(around)
    return torch.stack([on_face, around]).clamp(0.05, 1)


def colourful(colour: Tensor) -> float:
    """0 for the skin of a black-and-white photo, else 1."""
    return float(smoothstep(1 - colour.min() / colour.max(), 0.02, 0.07))


def met(own: Tensor, wanted: Tensor, amount: float) -> Tensor:
    """The colour that skin of `wanted` would have in the photo of skin of `own`."""
    brightness = luminance(own) * (luminance(wanted) / luminance(own)) ** amount
    was, goal = _tint(own).squeeze(), _tint(wanted).squeeze()
    goal = torch.polar(
        goal.abs(), goal.angle().clamp(min(HUES[0], float(was.angle())), max(HUES[1], float(was.angle())))
    )
    change = (goal / was).log() * colourful(own) * colourful(wanted)
    saturation, hue = (
        limit * (part / limit).tanh()
        for part, limit in ((change.real, SATURATION_LIMIT), (change.imag, HUE_LIMIT))
    )
    red, blue = torch.view_as_real(was * (amount * torch.complex(saturation, hue)).exp())
    tint = torch.stack([red, -(0.2126 * red + 0.0722 * blue) / 0.7152, blue])
    return brightness * (1 + tint[:, None, None]).clamp(min=0.05)


def toning(picture: Tensor, own: Tensor, goal: Tensor) -> Tensor:
    """The gain that turns skin of colour `own` to `goal`. Greys never lose a tint that they lack."""
    tint, new_tint, hue = map(_chroma, (own, goal, picture))
    least = 0.7 if new_tint.norm() > tint.norm() else 0.0
    skinlike = ((hue * tint).sum(0) / (tint.square().sum() + 1e-3)).clamp(least, 1.2 - 0.2 * least)
    # Pigment colours the light that enters the skin, not the shine on top of it.
    diffuse = (1.1 * luminance(own) / (luminance(picture) + 1e-3)).clamp(max=1)
    change = luminance(goal) / luminance(own) - 1
    brightness = 1 + change * diffuse ** (1.5 if change > 0 else 0.3)
    tinting = (1 + skinlike * (new_tint - tint) / (1 + tint)).clamp(min=0.1)
    # Dark skin mirrors the sky and the room, where paler skin shows its own colour.
    drowned = 0.8 * (change / (1 + change)).clamp(min=0)
    return brightness * tinting ** (1 - drowned) * ((1 + new_tint) / (1 + hue).clamp(min=0.2)) ** drowned


def recolour_skin(canvas: Canvas, subject: Subject, own: Tensor, goal: Tensor) -> None:
    frame, fade = subject.surroundings(canvas.picture, CELLS_PER_SPAN)
    view, span = view_of(canvas.colour, frame), subject.fitted.scale / frame.step
    whites = region(subject.face.landmarks, frame, "eyes", "mouth_inside")
    gain = torch.lerp(toning(view, own, goal), (luminance(goal) / luminance(own)) ** 0.4, whites)
    # A pale rim at the hairline shows far more than hair darkened a little too far.
    cut = (0.02, 0.5) if luminance(goal) < luminance(own) else (0.15, 0.85)
    canvas.shade_within(frame, 1 + (gain - 1) * fade, bare_skin(subject, frame, view, own), 0.03 * span, cut)


def bare_skin(subject: Subject, frame: Frame, view: Tensor, own: Tensor) -> Tensor:
    """The parser's skin, spread over a bare chest and shoulders as far as their colour runs unbroken."""
    skin, span = subject.parts.mask(frame, "skin"), subject.fitted.scale / frame.step
    below = height_on_face(subject.face.landmarks, frame)[0] < 0
    smooth = blur(view, 0.025 * span)
    neck = mean_within(smooth, skin * below + 1e-6 * skin)
    off = (_tint(smooth) / _tint(neck)).log()
    alike = (
        (off.real.abs() < 0.42)
        & (off.imag.abs() < 0.2)
        & (length(gradient(smooth[1:2].add(0.1).log()))[0] * span < 5)
    )
    body = alike & below & (subject.parts.person(frame)[0] > 0.5) & (colourful(own) > 0.5)
    if (cover := subject.parts.cover(frame)) is not None:  # or it would run up a hand and down the arm
        body &= cover[0] < 0.3
    spread = binary_propagation(
        (body & (skin[0] > 0.9)).numpy(), mask=binary_opening(body.numpy(), iterations=2)
    )
    return torch.maximum(skin, grow(torch.from_numpy(binary_fill_holes(spread))[None].float(), 0.035 * span))


def _chroma(colour: Tensor) -> Tensor:
    """Each channel against the brightness; 0 for a grey."""
    return (colour + 1e-3) / (luminance(colour) + 1e-3) - 1


def _tint(colour: Tensor) -> Tensor:
    """Complex: its length is the saturation and its angle the hue."""
    red, _, blue = _chroma(colour)
    return torch.complex(red + 1e-6, blue)


def iris_colour(picture: Tensor, subject: Subject) -> Tensor:
    return _mean_iris(_eyes(picture, subject))


def recolour_irises(canvas: Canvas, subject: Subject, wanted: Tensor, amount: float) -> None:
    views = _eyes(canvas.colour, subject)
    change = ((wanted + 0.03) / (_mean_iris(views) + 0.03)).log()
    change = luminance(change).clamp(-0.8, 0.4) + (change - luminance(change)).clamp(-0.3, 0.3)
    for view, eye in zip(views, names.EYES, strict=True):
        shown = smoothstep(how_shut(subject, eye), 1.0, 0.9) * _iris(view)
        canvas.shade(view.frame, (0.85 * amount * change * shown).exp())


def _eyes(picture: Tensor, subject: Subject) -> list[EyeView]:
    return [view_eye(picture, subject.face.landmarks, eye, MIN_SIZE) for eye in names.EYES]


def _mean_iris(eyes: list[EyeView]) -> Tensor:
    return torch.stack([mean_within(eye.picture, _iris(eye) + 1e-6) for eye in eyes]).mean(0)


def _iris(eye: EyeView) -> Tensor:
    """The visible iris, without its glints."""
    disc = smoothstep(eye.from_iris(), 1.0, 0.75) * eye.opening(eye.top + 0.03 * eye.size, eye.bottom)
    grey = luminance(eye.picture) + 0.05
    return disc * smoothstep(grey / mean_within(grey, disc + 1e-6), 2.2, 1.4)
