"""Masks, blends and crops, for joining Facewright to other models."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.timeline import Timeline, Values
from ..editing.crops import Cropping, Pasting, Placement, crop_faces, paste_faces
from ..editing.masks import Masking, blend, face_mask, parsed_by
from ..faces.portrait import Detection, Portrait
from ..media.batches import together
from ..media.masks import masks_of, painted
from ..media.stills import Still, stills
from ..networks.models import Model
from .host import ComfyHost, each
from .results import batches, pictured, stacked
from .sockets import PLACEMENT, Heads, faces_input, heads_input, parser_input
from .widgets import widgets

CATEGORY = "Facewright/composite"


class FaceMask(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightFaceMask",
            display_name="Face Mask",
            category=CATEGORY,
            description="A soft mask of one region of the faces, where Warp Photo draws it.",
            search_aliases=["hair mask", "skin mask", "face parsing"],
            inputs=[heads_input(), parser_input("It replaces the built-in one."), *widgets(Masking)],
            outputs=[io.Mask.Output("mask", tooltip="1 on the region, at the photo's size.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads, parser: Model | None = None, **values: Any) -> io.NodeOutput:
        def mask(row: tuple[Portrait, Values]) -> list[Tensor]:
            return [face_mask(parsed_by(row[0], parser, ComfyHost()), Masking.pick(row[1]))]

        return pictured(ComfyHost(), *batches(Timeline(values, Masking).along(heads), mask))


class PoissonBlend(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightPoissonBlend",
            display_name="Poisson Blend",
            category=CATEGORY,
            description="Lays the source's detail into the target, meeting its colours with no seam.",
            search_aliases=["seamless clone"],
            inputs=[
                io.Image.Input("source", tooltip="What goes inside the mask. It has the target's size."),
                io.Image.Input("target", tooltip="The picture that stays outside the mask."),
                io.Mask.Input("mask", tooltip="Where to blend, such as a Face Mask."),
            ],
            outputs=[io.Image.Output("image", tooltip="The target, with the source blended in.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, source: Tensor, target: Tensor, mask: Tensor) -> io.NodeOutput:
        def blended(row: tuple[Still, Still, Tensor]) -> list[Tensor]:
            outside, inside, where = row
            return [blend(inside.tensor(), outside.tensor(), where)]

        host, masks = ComfyHost(), painted(mask, "mask")
        rows = together(
            {"target": stills(target, "target"), "source": stills(source, "source"), "mask": masks}, host
        )
        return pictured(host, *batches(rows, blended))


class CropFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightCropFace",
            display_name="Crop Face",
            category=CATEGORY,
            description="Cuts out each face, upright and square, for any other model to work on.",
            search_aliases=["align face", "face restore"],
            inputs=[faces_input(), *widgets(Cropping)],
            outputs=[
                io.Image.Output("crops", tooltip="A batch with one picture for each face."),
                PLACEMENT.Output("placement", tooltip="Where they came from, for Paste Face."),
            ],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, faces: tuple[Detection, ...], **values: Any) -> io.NodeOutput:
        asked, placements = Cropping.pick(values), []

        def rows() -> Iterator[list[Tensor]]:
            for detection in each(faces):
                crops, placement = crop_faces(detection, asked)
                placements.append(placement)
                yield from ([crop] for crop in crops)

        (batch,) = stacked(rows(), sum(len(detection.faces) for detection in faces))
        return pictured(ComfyHost(), batch, tuple(placements))


class PasteFace(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightPasteFace",
            display_name="Paste Face",
            category=CATEGORY,
            description="Puts the crops of Crop Face back into the photo.",
            search_aliases=["uncrop face"],
            inputs=[
                io.Image.Input(
                    "crops",
                    tooltip="In the same order, at any size. Several versions of one face give a batch.",
                ),
                PLACEMENT.Input("placement", tooltip="From Crop Face."),
                io.Mask.Input(
                    "mask", optional=True, tooltip="The part of each crop to paste; otherwise all."
                ),
                *widgets(Pasting),
            ],
            outputs=[io.Image.Output("image", tooltip="The photo, with the crops in place.")],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls, crops: Tensor, placement: tuple[Placement, ...], mask: Tensor | None = None, **values: Any
    ) -> io.NodeOutput:
        host, asked, given = ComfyHost(), Pasting.pick(values), masks_of(mask, "mask")
        rows = together({"crops input": stills(crops, "crops input"), "mask": given}, host)
        cropped = sum(len(place.frames) for place in placement)
        if cropped not in (1, len(rows)):
            raise FacewrightError(f"{cropped} faces were cropped, but crops has {len(rows)}. Keep them all.")
        waiting = iter(rows)

        def paste(place: Placement) -> list[Tensor]:
            own = list(islice(waiting, len(place.frames)))
            masks = [mask for _, mask in own] if given else None
            return [paste_faces([crop.tensor() for crop, _ in own], place, asked, masks)]

        return pictured(host, *batches(placement * (len(rows) // cropped), paste))
