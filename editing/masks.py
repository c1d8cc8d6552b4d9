"""Face Mask and Poisson Blend."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..core.controls import Controls, choice, number
from ..core.errors import FacewrightError
from ..core.host import Host
from ..faces.parsing import reparsed
from ..faces.portrait import Portrait, Subject
from ..faces.regions import OUTLINES, region, whole_face
from ..networks.bisenet import BiSeNet
from ..networks.models import Model
from ..renderers.filters import resize, same_shape, soft_erode
from ..renderers.frames import Frame, uncrop
from ..renderers.poisson import poisson_blend
from .photo import warp_photo

SIZE = 512
PARSED = {"face": ("skin",), "skin": ("skin",), "hair": ("hair",), "glasses": ("glasses",)}
DRAWN = tuple(name for name in OUTLINES if name not in PARSED)


@dataclass(frozen=True)
class Masking(Controls):
    region: str = choice(
        (*PARSED, *DRAWN), '"face" leaves out hair and glasses over it; "skin" adds the ears and neck.'
    )
    erode: float = number(0, -0.3, 0.3, "Shrink the mask, in eye spans. Negative grows it.", step=0.005)
    feather: float = number(0.03, 0, 0.3, "The width of its soft edge, in eye spans.", step=0.005)


def face_mask(portrait: Portrait, asked: Masking) -> Tensor:
    """`[1, H, W]`: the region on every chosen face, where Warp Photo puts it."""
    mask = torch.zeros_like(portrait.picture[:1])
    for subject in portrait.subjects:
        frame = subject.parts.frame.resized(SIZE)
        span, box = subject.fitted.scale / frame.step, frame.box(mask)
        soft = soft_erode(_region(subject, frame, asked.region), asked.erode * span, asked.feather * span)
        box.of(mask).copy_(torch.maximum(box.of(mask), uncrop(soft, frame, box)))
    if asked.region in DRAWN:
        return mask
    return warp_photo(replace(portrait, picture=torch.cat([portrait.picture[:3], mask]))).picture[3:]


def parsed_by(portrait: Portrait, parser: Model[BiSeNet] | None, host: Host) -> Portrait:
    """With that parser's view of skin, hair and glasses, if there is one."""
    if parser is None:
        return portrait
    host.place(parser.network)
    subjects = (
        replace(each, parts=reparsed(each.parts, portrait.picture, each.face.landmarks, parser))
        for each in portrait.subjects
    )
    return replace(portrait, subjects=tuple(subjects))


def _region(subject: Subject, frame: Frame, name: str) -> Tensor:
    if name in DRAWN:
        return region(subject.edited.landmarks(subject.head), frame, name)
    parsed = subject.parts.mask(frame, *PARSED[name])
    return parsed * whole_face(subject.face.landmarks, frame) if name == "face" else parsed


def fitted_mask(mask: Tensor, picture: Tensor, name: str) -> Tensor:
    """A user's `[1, h, w]` mask at the picture's size. One of another shape is refused, not stretched."""
    (height, width), (rows, columns) = picture.shape[-2:], mask.shape[-2:]
    if not same_shape((height, width), (rows, columns)):
        raise FacewrightError(
            f"The mask is {columns}x{rows} and the {name} is {width}x{height}. Give them one shape."
        )
    return (mask if (rows, columns) == (height, width) else resize(mask, (height, width))).clamp(0, 1)


def blend(source: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """The source's detail within `mask`, meeting the target's colours at its edge. Alpha is the target's."""
    if source.shape[-2:] != target.shape[-2:]:
        sizes = [f"{picture.shape[-1]}x{picture.shape[-2]}" for picture in (source, target)]
        raise FacewrightError(f"The source is {sizes[0]} and the target is {sizes[1]}. Give them one size.")
    return torch.cat([poisson_blend(source[:3], target[:3], fitted_mask(mask, target, "target")), target[3:]])
