"""Colour arithmetic on `[3, H, W]` pictures.

Light is linearised with a plain power, so that a gain in light is also a gain in the encoded picture.
"""

from torch import Tensor

GAMMA = 2.2
TOE = 0.04  # added before a logarithm, so that noise in the blacks does not count


def to_linear(picture: Tensor) -> Tensor:
    return picture.clamp(min=0) ** GAMMA


def to_srgb(light: Tensor) -> Tensor:
    return light.clamp(min=0) ** (1 / GAMMA)


def to_log(picture: Tensor) -> Tensor:
    return (picture.clamp(min=0) + TOE).log()


def luminance(picture: Tensor) -> Tensor:
    """`[1, H, W]`."""
    return (0.2126 * picture[:1]).add_(picture[1], alpha=0.7152).add_(picture[2], alpha=0.0722)


def expose_(picture: Tensor, gain: Tensor) -> None:
    """Multiply an encoded picture by `gain` in place, rolling highlights off instead of clipping them.

    One factor holds back all channels, which keeps the hue. A gain of 1 changes no bit of a picture in 0..1.
    """
    near_white = picture.amax(0).square_().pow_(3)
    held = gain.amax(0).sub_(1).clamp_(min=0).mul_(near_white).add_(1)
    picture.mul_(gain).div_(held).clamp_(0, 1)


def tintable(colour: Tensor) -> Tensor:
    """0 where a channel is nearly empty. No gain can pale such a colour: trying turns orange to yellow."""
    return (4 * colour.amin(0, keepdim=True) / (colour.amax(0) + 1e-3) - 0.4).clamp_(0, 1)


def on_skin(shade: Tensor, colour: Tensor) -> Tensor:
    """A gain for skin of `colour`. Light scatters under skin, so its shadows deepen in hue."""
    colour = colour.clamp(min=0)
    hue = (colour + 0.05) / (luminance(colour) + 0.05)
    return shade * hue ** (-0.55 * shade.mean(0).clamp(0.4, 1.5).log())
