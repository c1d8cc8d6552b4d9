"""Changes of light: the person is multiplied by the new shading over the old."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..faces.head import turn_between
from ..faces.landmarks import face_frame
from ..faces.portrait import Subject
from ..faces.regions import height_on_face, region, whole_face
from ..faces.surface import Surface, fitted_surface
from ..renderers.colour import GAMMA, luminance, on_skin, tintable, to_linear, to_srgb
from ..renderers.filters import blur, blur_within, gradient, grow, mean_within, smoothstep, unit
from ..renderers.frames import Box, Frame, crop, view_of
from ..renderers.shading import cast_shadow, gloss, shade
from .canvas import Canvas
from .delighting import EVENING, evening

CELLS_PER_SPAN = 44
FLOOR = 0.06  # light that reaches even the deepest shadow
FOLLOWING = 0.6  # how far the photo's estimated light is trusted, in a turn


def relight(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    if (new.light - old.light).abs().max() > 1e-5 or new.own_light != 1:
        _light_anew(canvas, subject)
    elif (new.angles - old.angles).abs().max() > 1e-4:
        _follow_turn(canvas, subject)


def _follow_turn(canvas: Canvas, subject: Subject) -> None:
    """The lamps stay where they are, so the side that turns towards them brightens."""
    old, frame = subject.fitted, face_frame(subject.face.landmarks, 2.8, 56)
    seen = fitted_surface(subject.head, old, frame)
    normals = _modelled(seen, _hollows(subject, frame), old.scale / frame.step)
    light = old.light.mean(1, keepdim=True)
    ratio = _lifted(shade(_turned(normals, subject), light)) / _lifted(shade(normals, light))
    gain = to_srgb(ratio.clamp(0.4, 1.8)) ** (FOLLOWING * _face(subject, frame))
    canvas.shade(frame, on_skin(gain, crop(canvas.colour, frame)))


def _light_anew(canvas: Canvas, subject: Subject) -> None:
    old, new = subject.fitted, subject.edited
    frame, fade = subject.surroundings(canvas.picture, CELLS_PER_SPAN)
    span, seen = old.scale / frame.step, fitted_surface(subject.head, old, frame)
    view, person = view_of(canvas.colour, frame), subject.parts.person(frame)
    skin = subject.parts.mask(frame, "skin", "glasses")
    face, hollows = _face(subject, frame), _hollows(subject, frame)
    modelled, inflated = _modelled(seen, hollows, span), _inflated(person, span)
    before, after = (unit(inflated.lerp(own, face)) for own in (modelled, _turned(modelled, subject)))
    lamp = (new.light - new.own_light * old.light)[1:4].mean(1)
    shadow = _shadow(seen, turn_between(old, new).T @ lamp, span) * skin * (1 - hollows)

    was = _old_shading(canvas.colour, subject, frame, before, skin, seen)
    ratio = _lifted(shade(after, new.light) * (1 - shadow)) / was
    # The old light is only estimated, so brightening is held back; off the face the shape is a guess too.
    gain = to_srgb(ratio / (1 + (luminance(ratio) - 1).clamp(min=0) / 4.5)) ** (0.9 + 0.3 * face)
    plain = _plain(subject, frame, face)
    gain = gain.lerp(_hue_held(gain, blur(view, 0.02 * span), plain), skin)
    shine = gloss(after, lamp) * (1 - shadow) ** 4 * _oily(subject, frame, view, plain)
    # Part of the shine is a gain, which the skin's pores break up. The rest is added, which pales it.
    matte = luminance(gain * blur(view, 0.04 * span)) + 0.03
    shine = (to_srgb(to_linear(matte) + shine) - matte) * (plain > 0)
    gain = gain * (1 + 0.5 * shine / matte)
    canvas.shade_within(frame, 1 + (gain - 1) * fade, person, 0.04 * span, (0.4, 0.95))
    tint = new.light[0, :, None, None] / new.light[0].mean()
    box = Box.around(subject.face.landmarks[:, :2], canvas.picture, 0.4 * old.scale)
    canvas.glaze(frame, 0.45 * shine * to_srgb(tint), box)


def _old_shading(
    picture: Tensor, subject: Subject, frame: Frame, normals: Tensor, skin: Tensor, seen: Surface
) -> Tensor:
    """Harmonics hold the photo's broad light. On skin, the network adds its hard shadows and its shine."""
    broad, share = _lifted(shade(normals, subject.fitted.light)), EVENING * (1 - subject.edited.own_light)
    if share <= 0:
        return broad
    span = subject.fitted.scale / frame.step
    near = smoothstep(blur(skin * grow(seen.mask, 0.1 * span), 0.03 * span), 0.2, 0.8)
    even = (GAMMA * evening(picture, subject).on(frame)).exp()
    return broad.lerp(broad ** (1 - share) / even**share, near)


def _lifted(irradiance: Tensor) -> Tensor:
    return FLOOR + F.softplus(irradiance, beta=12)


def _turned(normals: Tensor, subject: Subject) -> Tensor:
    return torch.tensordot(turn_between(subject.fitted, subject.edited), normals, 1)


def _face(subject: Subject, frame: Frame) -> Tensor:
    bare = whole_face(subject.face.landmarks, frame) * subject.parts.mask(frame, "skin", "glasses")
    return smoothstep(blur(bare, 0.07 * subject.fitted.scale / frame.step), 0.15, 0.95)


def _hollows(subject: Subject, frame: Frame) -> Tensor:
    span = subject.fitted.scale / frame.step
    return grow(region(subject.face.landmarks, frame, "mouth_inside", "eyes"), 0.02 * span)


def _plain(subject: Subject, frame: Frame, face: Tensor) -> Tensor:
    """The face without its features, and with little of where a beard can grow."""
    landmarks, span = subject.face.landmarks, subject.fitted.scale / frame.step
    features = grow(region(landmarks, frame, "eyes", "brows", "mouth_inside"), 0.04 * span)
    return face * (1 - features) * (0.3 + 0.7 * smoothstep(height_on_face(landmarks, frame), 0.3, 0.42))


def _hue_held(gain: Tensor, colour: Tensor, plain: Tensor) -> Tensor:
    """Skin that is dimmed loses its shine, and skin that is brightened its shadow's tint. Left as they are,
    they would be ashen and blotchy."""
    mean, change = mean_within(colour, plain), luminance(gain).clamp(0.3, 2).log()
    own, usual = ((each + 0.03) / (luminance(each) + 0.03) for each in (colour, mean))
    # However pale the skin, light that has been through it is red.
    through = usual * (usual ** (0.25 / (usual[0] - usual[2]).clamp(0.12, 2) - 0.6).clamp(min=0))
    held = on_skin(gain, through) * (usual / own) ** (plain * (1.3 * change.abs()).clamp(max=0.8))
    return gain.lerp(held, tintable(colour))


def _oily(subject: Subject, frame: Frame, view: Tensor, plain: Tensor) -> Tensor:
    """How much light the skin mirrors: most on its raised grain."""
    grey = luminance(view) + 0.03
    grain = (grey / blur(grey, 0.05 * subject.fitted.scale / frame.step)).clamp(0.6, 1.15) ** 3
    return plain * grain * (0.015 + to_linear(mean_within(grey, plain))).clamp(max=0.2)


def _shadow(seen: Surface, towards: Tensor, span: float) -> Tensor:
    """The share of light lost to the nose's and chin's shadows. `towards` is the light's first band."""
    depth = (1.15 * seen.depth + 3 * (seen.mask < 0.5)) * span
    shadow = cast_shadow(depth, F.normalize(towards, dim=0), 0.8 * span) * seen.mask
    return blur(shadow, 0.025 * span) * 0.7 * float(towards.norm().clamp(max=1))


def _modelled(seen: Surface, hollows: Tensor, span: float) -> Tensor:
    """The head's normals, without the hollows of eyes and mouth."""
    normals = blur_within(seen.normals, seen.skull * (1 - hollows), 0.02 * span)
    normals[:2] *= 1.3  # the mean head is flatter than anyone's
    return unit(normals)


def _inflated(person: Tensor, span: float) -> Tensor:
    """Normals for hair and body, from their outline."""
    outline = gradient(person)
    slope = torch.stack([blur(outline, width * span) * width * span for width in (0.15, 0.4, 0.8)]).sum(0)
    return unit(torch.cat([-1.4 * slope, -torch.ones_like(person)]))
