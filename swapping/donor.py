"""What a swap reads from its source, once for all the faces and frames that it goes to."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from torch import Tensor

from ..editing.delighting import Evening, evening
from ..editing.tone import exposure, iris_colour, skin_colour
from ..faces.portrait import Portrait, Subject

_READ: "WeakKeyDictionary[Portrait, Donor]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Donor:
    picture: Tensor
    subject: Subject

    @classmethod
    def of(cls, source: Portrait) -> "Donor":
        return _READ.setdefault(source, cls(source.picture[:3], source.main))

    @cached_property
    def skin(self) -> Tensor:
        return skin_colour(self.picture, self.subject)

    @cached_property
    def exposure(self) -> Tensor:
        return exposure(self.picture, self.subject, self.skin)

    @cached_property
    def iris(self) -> Tensor:
        return iris_colour(self.picture, self.subject)

    @cached_property
    def evening(self) -> Evening:
        return evening(self.picture, self.subject)
