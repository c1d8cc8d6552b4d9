"""Making borrowed skin belong in its new photo: the photo's contrast, light and grain."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..renderers.colour import TOE, luminance, on_skin, to_log
from ..renderers.filters import blur, blur_within, length, mean_within, resize, smoothstep
from ..renderers.poisson import membrane
from ..renderers.resample import sample


@dataclass(frozen=True, eq=False)
class Overlay:
    """The target's face on a coarse grid. Masks are `[1, H, W]`."""

    target: Tensor
    span: float  # cells to the eye span
    area: Tensor  # where borrowed skin goes
    plain: Tensor  # where both faces show skin
    features: Tensor  # eyes, brows and mouth
    beard: Tensor  # where one can grow
    mirror: Tensor  # [H, W, 2] the matching place on the other side


def match_contrast(skin: Tensor, overlay: Overlay) -> tuple[Tensor, Tensor]:
    """`skin` with highlights, shadows and blotches of colour little stronger than the target's, and the
    share of its contrast that is left."""
    logs = to_log(skin), to_log(overlay.target)
    detail, theirs = (log - blur_within(log, overlay.plain, 0.15 * overlay.span) for log in logs)
    shaven = overlay.plain * (1 - 0.9 * overlay.beard)
    keep = _strengths(theirs, shaven) / _strengths(detail, shaven)
    # Lines that ran at full strength up to the rim would outline a mask.
    rim = smoothstep(blur(overlay.area, 0.16 * overlay.span), 0.95, 0.55)
    bright, dark, tint = (keep**0.8).clamp(0.35, 1.0) ** ((1 + 1.2 * rim) * (1 - 0.5 * overlay.features))
    grey = luminance(detail)
    kept = grey * bright.where(grey > 0, dark) + tint * (detail - grey)
    return (logs[0] - detail + kept).exp() - TOE, (bright + dark) / 2


def smoothing(skin: Tensor, overlay: Overlay) -> Tensor:
    """The gain that leaves the target no more lined than `skin`. Its wrinkles would frame a smoother face."""
    own, theirs = (
        grey - blur_within(grey, overlay.plain + 1e-3, 0.035 * overlay.span)
        for grey in (to_log(luminance(picture)) for picture in (skin, overlay.target))
    )
    have, want = (mean_within(lines.abs(), overlay.plain) + 1e-4 for lines in (own, theirs))
    return (-(1 - have / want).clamp(0, 0.75) * 0.3 * (theirs / 0.3).tanh() * (1 - overlay.features)).exp()


def _strengths(detail: Tensor, weight: Tensor) -> Tensor:
    """`[3, 1, 1]`: the root mean square of highlights, shadows and tint."""
    grey = luminance(detail)
    parts = torch.cat([grey.clamp(min=0), grey.clamp(max=0), length(detail - grey)])
    return (mean_within(parts.square(), weight) + 1e-5).sqrt()


def match_light(skin: Tensor, overlay: Overlay) -> Tensor:
    """The coarse gain that puts `skin` in the target's light.

    Faces are nearly symmetric and light seldom is, so the target gives all that differs between left and
    right, and the broad shading. A Poisson membrane then removes the step at the rim.
    """
    span, plain, area = overlay.span, overlay.plain, overlay.area
    ratio = blur_within(to_log(overlay.target) - to_log(skin), plain, 0.035 * span)
    mirrored = sample(ratio, overlay.mirror)
    # Where both sides of the jaw differ from the rest of the face, one of the two has a beard.
    odd = (ratio + mirrored) / 2 - mean_within(ratio, plain * (1 - overlay.beard) + 1e-6)
    shaven = 1 - 0.9 * overlay.beard * smoothstep(length(blur(odd, 0.05 * span)), 0.15, 0.4)
    broad = _limited(blur_within(ratio, plain * shaven, 0.22 * span), 2.0, 0.06)
    uneven = luminance(ratio - broad)
    light = broad + 0.7 * ((uneven - sample(uneven, overlay.mirror)) / 1.4).tanh()
    rim = membrane(_limited(ratio - light, 0.5, 0.12) * shaven.sqrt(), blur(area, 0.02 * span) > 0.7)
    return on_skin((light + rim * smoothstep(blur(area, 0.15 * span), 1.0, 0.7)).exp(), skin)


def _limited(change: Tensor, brightness: float, tint: float) -> Tensor:
    """A log gain, softly held within limits."""
    grey = luminance(change)
    return brightness * (grey / brightness).tanh() + tint * ((change - grey) / tint).tanh()


def match_grain(skin: Tensor, target: Tensor, overlay: Overlay, span: float) -> Tensor:
    """Skin that is sharper than the target is softened; softer skin takes the target's grain."""
    plain = resize(overlay.plain, skin.shape[1:])
    own, theirs = (green - blur(green, max(span / 400, 0.78)) for green in (skin[1:2], target[1:2]))
    have, want = (float(mean_within(grain.abs(), plain)) + 1e-5 for grain in (own, theirs))
    if want < have:
        return skin.sub(own, alpha=min(1 - want / have, 0.6))
    grain = theirs.clamp(-2.5 * want, 2.5 * want)  # without the edges of wrinkles
    return skin.addcmul(grain, plain, value=(1 - (have / want) ** 2) ** 0.5)
