"""The processes of `accelerate launch`. The library is slow to import, so it is not imported sooner."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from accelerate import Accelerator


def processes(cpu: bool = False) -> "Accelerator":
    """The first call fixes the device. Precision is left to the loop, as here it would be fixed as well."""
    from accelerate import Accelerator

    return Accelerator(cpu=cpu, mixed_precision="no")
