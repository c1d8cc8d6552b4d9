"""What the diffusion networks see of a face: FFHQ-aligned squares in -1..1."""

from dataclasses import dataclass

from torch import Tensor

from ..faces.landmarks import ffhq_frame
from ..faces.portrait import Subject
from ..faces.surface import surface
from ..networks.diffae import DiffAEConfig
from ..renderers.frames import Frame, crop
from ..renderers.resample import reduced
from .snapshots import draw_head

DRAWN = 128  # smaller squares are drawn larger and averaged, so that their edges are smooth


@dataclass(frozen=True)
class Square:
    """All that framing needs of a config."""

    size: int
    framing: float = 1.0


def own_frame(subject: Subject, config: DiffAEConfig) -> Frame:
    """On the face as the photo shows it."""
    return ffhq_frame(subject.fitted.landmarks(subject.head), config.size, config.framing)


def edited_frame(subject: Subject, config: DiffAEConfig | Square) -> Frame:
    """On the face as edited, which keeps a turned head in the alignment that the networks know."""
    return ffhq_frame(subject.edited.landmarks(subject.head), config.size, config.framing)


def aligned(picture: Tensor, frame: Frame) -> Tensor:
    """`[3, S, S]`."""
    return 2 * reduced(crop(picture[:3], frame.resized(2 * frame.width), padding="reflection"), 2) - 1


def aligned_snapshots(subject: Subject, frame: Frame) -> Tensor:
    """`[6, S, S]`: normals and shading, as Face-ControlNet reads them."""
    factor = max(DRAWN // frame.width, 1)
    layers = draw_head(subject, frame.resized(factor * frame.width))[:6]
    return 2 * (reduced(layers, factor) if factor > 1 else layers) - 1


def head_mask(subject: Subject, frame: Frame) -> Tensor:
    """`[1, S, S]`: where the edited head is."""
    return surface(subject.head, subject.edited, frame).mask


def reached(mask: Tensor, frame: Frame) -> Tensor:
    """1 on each of the frame's pixels that a full-size mask touches."""
    return (aligned(mask, frame) > -0.98).float()


def on_head(snapshots: Tensor) -> Tensor:
    """`[..., 1, S, S]`: 1 where aligned snapshots show the head."""
    return (snapshots[..., :3, :, :].amax(-3, keepdim=True) > -0.9).to(snapshots.dtype)
