"""Every edit at once, as Edit Face, `facewright.edit` and the command line offer it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..faces.controls import Expression, Light, Pose, Shape, Transfer
from ..faces.edits import edit_expression, edit_light, edit_pose, edit_shape, transfer
from ..faces.portrait import Portrait

GROUPS = (Pose, Expression, Light, Shape, Transfer)


@dataclass(frozen=True)
class Edit:
    pose: Pose
    expression: Expression
    light: Light
    shape: Shape
    transfer: Transfer

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> "Edit":
        return cls(*(group.pick(values) for group in GROUPS))  # type: ignore[arg-type]

    def apply(self, portrait: Portrait, reference: Portrait | None = None) -> Portrait:
        if reference is not None:
            portrait = portrait.edit(lambda subject: transfer(subject, reference.main.edited, self.transfer))
        return (
            portrait.edit(lambda subject: edit_pose(subject, self.pose))
            .edit(lambda subject: edit_expression(subject, self.expression))
            .edit(lambda subject: edit_light(subject, self.light))
            .edit(lambda subject: edit_shape(subject, self.shape))
        )
