"""Heads in, heads out. These chain in any order, and Warp Photo draws the result."""

from collections.abc import Callable
from typing import Any

from comfy_api.latest import io

from ..core.controls import Controls, Group
from ..core.timeline import Timeline, Values
from ..editing.chain import take_from
from ..editing.previews import close_up
from ..faces.controls import Expression, Light, Pose, Shape, Transfer
from ..faces.edits import edit_expression, edit_light, edit_pose, edit_shape
from ..faces.head import HeadParams
from ..faces.portrait import Portrait, Subject
from ..media.batches import together
from ..swapping.identity import Identity, transfer_identities
from ..swapping.merging import Sourcing, donors
from .host import ComfyHost, each
from .previews import shown
from .results import heads_made, passed
from .sockets import HEADS, Heads, heads_input, heads_output
from .widgets import widgets, with_take

CATEGORY = "Facewright/edit"


def _schema(group: type[Controls], description: str, *aliases: str) -> io.Schema:
    return io.Schema(
        node_id=f"FacewrightEdit{group.__name__}",
        display_name=f"Edit {group.__name__}",
        category=CATEGORY,
        description=description,
        search_aliases=list(aliases),
        inputs=[heads_input(), *widgets(group), *widgets(group, late=True)],
        outputs=[heads_output()],
        has_intermediate_output=True,
    )


def _edited(
    heads: Heads, change: Callable[[Subject, Group], HeadParams], group: type[Group], values: Values
) -> io.NodeOutput:
    def edit(portrait: Portrait, now: Values) -> Portrait:
        return portrait.edit(lambda subject: change(subject, group.pick(now)))

    return heads_made((edit(*row) for row in each(Timeline(values, group).along(heads))), ComfyHost())


class EditPose(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(Pose, "Turns, nods, tilts and moves the head.", "rotate head", "head pose")

    @classmethod
    def execute(cls, heads: Heads, **values: Any) -> io.NodeOutput:
        return _edited(heads, edit_pose, Pose, values)


class EditExpression(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(Expression, "Moves the mouth, lids, brows and gaze.", "smile", "wink", "gaze")

    @classmethod
    def execute(cls, heads: Heads, **values: Any) -> io.NodeOutput:
        return _edited(heads, edit_expression, Expression, values)


class EditLight(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(Light, "Lights the person anew, and leaves the background alone.", "relight")

    @classmethod
    def execute(cls, heads: Heads, **values: Any) -> io.NodeOutput:
        return _edited(heads, edit_light, Light, values)


class EditShape(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(Shape, "Changes the proportions of the face.", "reshape face", "slim face")

    @classmethod
    def execute(cls, heads: Heads, **values: Any) -> io.NodeOutput:
        return _edited(heads, edit_shape, Shape, values)


class TransferAspects(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightTransfer",
            display_name="Transfer",
            category=CATEGORY,
            description="Takes the pose, expression, light or shape of another face.",
            search_aliases=["copy expression", "copy pose", "match light"],
            inputs=[
                heads_input(),
                HEADS.Input(
                    "like", tooltip="The face to take from, with its edits. Of several, the largest."
                ),
                *widgets(Transfer),
            ],
            outputs=[heads_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, heads: Heads, like: Heads, **values: Any) -> io.NodeOutput:
        host, timeline = ComfyHost(), Timeline(with_take(values), Transfer)
        rows = timeline.along(together({"heads input": heads, "like input": like}, host))
        made = (take_from(one, other, Transfer.pick(now)) for (one, other), now in each(rows))
        return heads_made(passed(made, host), host)


class TransferIdentity(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="FacewrightTransferIdentity",
            display_name="Transfer Identity",
            category=CATEGORY,
            description="Gives the target the source's face shape, skin or both. "
            "The target keeps its pose, expression, gaze, light and hair.",
            search_aliases=["face swap"],
            inputs=[
                HEADS.Input(
                    "source",
                    tooltip="Whose face to use, from Estimate or Load Face. For several, see pairing.",
                ),
                HEADS.Input("target", tooltip="The heads that receive it, from Estimate or any edit."),
                *widgets(Identity),
                *widgets(Sourcing, optional=True),
            ],
            outputs=[heads_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, source: Heads, target: Heads, **values: Any) -> io.NodeOutput:
        host, sources = ComfyHost(), donors(source, Sourcing.pick(values))
        rows = Timeline(values, Identity).along(together({"target": target, "source": sources}, host))
        made = (
            transfer_identities(lenders, portrait, Identity.pick(now))
            for (portrait, lenders), now in each(rows)
        )
        heads = passed(made, host)
        return host.output(heads, **shown(close_up(heads)))
