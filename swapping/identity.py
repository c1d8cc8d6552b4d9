"""Transfer Identity: a source's structure, texture or both, on a target who keeps all else."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.controls import Controls, choice, number
from ..core.errors import NoFaceError
from ..editing.canvas import Canvas
from ..faces.controls import Transfer
from ..faces.head import HeadParams
from ..faces.portrait import Portrait, Subject
from ..faces.transfer import transfer
from .donor import Donor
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


def swappable(sources: Sequence[Portrait], target: Portrait, asked: Identity) -> Portrait:
    """With only the faces that can be swapped. `sources` are one for each face, or one for all."""

    def problem(subject: Subject) -> NoFaceError | None:
        if len(sources) != 1 and subject.face.place >= len(sources):
            return NoFaceError(
                f"The source has {len(sources)} faces, and more are chosen in the target. Choose as many.",
                "there are more chosen faces than sources",
            )
        source = source_of(subject, sources)
        return source.lack("source") or turned_away("source", source.main) or turned_away("target", subject)

    return target.keeping(problem) if asked.mode != "self" else target


def source_of(subject: Subject, sources: Sequence[Portrait]) -> Portrait:
    return sources[subject.face.place % len(sources)]


def turned_away(name: str, subject: Subject) -> NoFaceError | None:
    if (yaw := subject.turned) <= MAX_YAW:
        return None
    return NoFaceError(
        f"A face in the {name} is turned {yaw:.0f} degrees, and a swap needs both eyes in view. "
        f"Use a photo turned less than {MAX_YAW}.",
        f"a face in the {name} is turned over {MAX_YAW} degrees",
    )


def transfer_identity(source: Portrait, target: Portrait, asked: Identity) -> Portrait:
    return transfer_identities([source], target, asked)


def transfer_identities(sources: Sequence[Portrait], target: Portrait, asked: Identity) -> Portrait:
    """Texture goes into the picture at once. Structure is an edit of shape, which Warp Photo draws."""
    target = swappable(sources, target, asked)
    if asked.of_texture and target.subjects:
        canvas = Canvas(target.picture)
        for subject in target.subjects:
            with canvas.sparing(subject.parts):
                wear_texture(canvas, subject, Donor.of(source_of(subject, sources)), asked.texture)
        target = target.redrawn(canvas.picture)
    if asked.of_structure:
        shape = Transfer("shape", asked.structure)
        target = target.edit(
            lambda subject: transfer(subject, _build(source_of(subject, sources).main), shape)
        )
    return target


def _build(donor: Subject) -> HeadParams:
    return donor.usual if donor.edited is donor.fitted else donor.edited
