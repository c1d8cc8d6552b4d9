"""The full-resolution step: the network decides what changes, and the photo supplies the detail."""

import torch
from torch import Tensor

from .filters import blur, blur_within, resize, smoothstep
from .frames import Frame, uncrop

PLAIN = 0.02  # contrast at the network's scale below which a patch has no structure to lose
BLOTCH = 0.05  # the contrast of what noise leaves on plain skin


def agreement(output: Tensor, reference: Tensor) -> Tensor:
    """`[1, S, S]`: how far the output keeps the reference's edges. New shading or new edges leave it 1."""
    new, old = (picture - blur(picture, 1.5) for picture in (output, reference))
    shared, own = (blur((old * other).mean(0, keepdim=True), 1.0) + PLAIN**2 for other in (new, old))
    return smoothstep(shared / own, 0.25, 0.6)


def settled(output: Tensor, base: Tensor, shading: float) -> Tensor:
    """The output without its small slips, and with that share of its smooth changes.

    A change of edges counts only if it rivals the base's own.
    """
    change, edges = output - base, base - blur(base, 1.5)
    smooth = blur(change, 3.0)
    slip, own = (blur(each.square().mean(0, keepdim=True), 1.5).sqrt() for each in (change - smooth, edges))
    return base + (shading * smooth).lerp(change, smoothstep(slip / (own + BLOTCH), 0.7, 1.3))


def in_tone(output: Tensor, reference: Tensor, region: Tensor) -> Tensor:
    """The output in the reference's broad tones, as they are within the region."""
    return output - blur_within(output - reference, region, output.shape[-1] / 10)


def differing(output: Tensor, reference: Tensor, least: float) -> Tensor:
    """`[1, S, S]`: a soft mask over what the output has changed by more than `least`."""
    sigma = output.shape[-1] / 64
    change = blur((output - reference).abs().amax(0, keepdim=True), sigma)
    return blur(smoothstep(change, least, 3 * least), sigma)


def carry_(
    base: Tensor, frame: Frame, output: Tensor, reference: Tensor, region: Tensor, detail: float
) -> Tensor:
    """Lay a network's `[3, S, S]` output, drawn in `frame`, into `base` through a `[1, S, S]` region.

    `reference` is `base` as the network would give it. All that `base` has beyond that is its detail, which
    is kept where output and reference agree. Returns, on the frame, the share of each pixel that is replaced.
    """
    kept = detail * agreement(output, reference)
    # The result is base + region * (output - base + kept * (base - reference)), gathered to enlarge little.
    layers = torch.cat([region * (output - kept * reference), region * (1 - kept)])
    fine = frame.resized(frame.width * min(max(round(frame.step), 1), 4))
    box = frame.box(base)
    added, replaced = uncrop(resize(layers, (fine.height, fine.width), "bicubic"), fine, box).split([3, 1])
    box.of(base).mul_(1 - replaced).add_(added).clamp_(0, 1)
    return layers[3:]
