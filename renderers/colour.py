"""Colour arithmetic on `[3, H, W]` pictures.

Light is linearised with a plain power, so that a gain in light is also a gain in the encoded picture.
"""

from torch import Tensor

GAMMA = 2.2


def to_linear(picture: Tensor) -> Tensor:
    return picture.clamp(min=0) ** GAMMA


def to_srgb(light: Tensor) -> Tensor:
    return light.clamp(min=0) ** (1 / GAMMA)


def luminance(picture: Tensor) -> Tensor:
    """`[1, H, W]`."""
    return (0.2126 * picture[0] + 0.7152 * picture[1] + 0.0722 * picture[2])[None]


def expose(picture: Tensor, gain: Tensor) -> Tensor:
    """Multiply an encoded picture by `gain`, rolling highlights off instead of clipping them.

    One factor holds back all channels, which keeps the hue. A gain of 1 changes no bit.
    """
    peak = picture.amax(0, keepdim=True).clamp(0, 1)
    raised = (gain.amax(0, keepdim=True) - 1).clamp(min=0)
    return (picture * (gain / (1 + raised * peak**6))).clamp_(0, 1)


def on_skin(shade: Tensor, colour: Tensor) -> Tensor:
    """A gain for skin of `colour`. Light scatters under skin, so its shadows deepen in hue instead of greying."""
    hue = (colour + 0.05) / (luminance(colour) + 0.05)
    return shade * hue ** (-0.55 * shade.mean(0).clamp(0.4, 1.5).log())
