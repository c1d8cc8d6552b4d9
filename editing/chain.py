"""Every edit at once, as Edit Face, `facewright.edit` and the command line offer it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import FacewrightError
from ..faces.controls import Expression, Light, Pose, Shape, Transfer
from ..faces.edits import edit_expression, edit_light, edit_pose, edit_shape
from ..faces.head import HeadParams
from ..faces.portrait import Portrait, Subject
from ..faces.transfer import driven, transfer

GROUPS = (Pose, Expression, Light, Shape, Transfer)


@dataclass(frozen=True)
class Edit:
    pose: Pose
    expression: Expression
    light: Light
    shape: Shape
    transfer: Transfer
    preset: "Edit | None" = None  # applied before the sliders

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> "Edit":
        return cls(*(group.pick(values) for group in GROUPS))  # type: ignore[arg-type]

    @classmethod
    def checked(cls, controls: Mapping[str, Any], has_reference: bool) -> "Edit":
        """From controls that a person typed: one that needs a reference and has none is refused."""
        if not has_reference and (idle := [name for name in Transfer.declared() if name in controls]):
            raise FacewrightError(f"`{idle[0]}` needs a face to take from. Give a picture as `like`.")
        return cls.pick(controls)

    def apply(self, portrait: Portrait, reference: Portrait | None = None) -> Portrait:
        if reference is not None:
            portrait = take_from(portrait, reference, self.transfer)
        if self.preset:
            portrait = self.preset.apply(portrait)
        return (
            portrait.edit(lambda subject: edit_pose(subject, self.pose))
            .edit(lambda subject: edit_expression(subject, self.expression))
            .edit(lambda subject: edit_light(subject, self.light))
            .edit(lambda subject: edit_shape(subject, self.shape))
        )


def take_from(portrait: Portrait, reference: Portrait, asked: Transfer) -> Portrait:
    """Every chosen face takes after the reference's largest."""
    portrait = portrait.keeping(lambda _: reference.lack("reference"))
    if "expression" in asked.aspects() and asked.amount:
        portrait = replace(
            portrait, subjects=tuple(replace(each, lender=reference) for each in portrait.subjects)
        )
    return portrait.edit(lambda subject: transfer(subject, _lead(subject, reference.main, asked), asked))


def _lead(subject: Subject, other: Subject, asked: Transfer) -> HeadParams:
    driving = other.face.track and other.face.track.moves and "shape" not in asked.aspects()
    return driven(subject.usual, other) if driving else other.edited
