"""Transfer Identity: a source's structure, texture or both, on a target who keeps all else."""

from dataclasses import dataclass, replace

from ..core.controls import Controls, choice, number
from ..core.errors import FacewrightError
from ..editing.canvas import Canvas
from ..faces.controls import Transfer
from ..faces.portrait import Portrait, Subject
from ..faces.transfer import transfer
from .texture import wear_texture

MAX_YAW = 50  # degrees


@dataclass(frozen=True)
class Identity(Controls):
    mode: str = choice(
        ("full", "structure", "texture", "self"),
        "What comes from the source: everything, the face's shape, its skin and colouring, or nothing.",
    )
    structure: float = number(1, 0, 1.5, "How much of the source's shape, in the full and structure modes.")
    texture: float = number(1, 0, 1, "How much of the source's skin, in the full and texture modes.")

    @property
    def of_structure(self) -> float:
        return self.structure if self.mode in ("full", "structure") else 0.0

    @property
    def of_texture(self) -> float:
        return self.texture if self.mode in ("full", "texture") else 0.0


def transfer_identity(source: Portrait, target: Portrait, asked: Identity) -> Portrait:
    """Texture goes into the picture at once. Structure is an edit of shape, which Warp Photo draws."""
    donor = source.main
    if asked.mode != "self":
        check_facing("source", donor)
        for subject in target.subjects:
            check_facing("target", subject)
    if asked.of_texture:
        canvas = Canvas(target.picture)
        for subject in target.subjects:
            wear_texture(canvas, subject, source.picture[:3], donor, asked.texture)
        target = replace(target, picture=canvas.picture)
    if asked.of_structure:
        target = target.edit(
            lambda subject: transfer(subject, donor.edited, Transfer("shape", asked.structure))
        )
    return target


def check_facing(name: str, subject: Subject) -> None:
    if (yaw := abs(float(subject.fitted.angles[0].rad2deg()))) > MAX_YAW:
        raise FacewrightError(
            f"A face in the {name} is turned {yaw:.0f} degrees, and a swap needs both eyes in view. "
            f"Use a photo turned less than {MAX_YAW}."
        )
