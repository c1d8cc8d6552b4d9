"""Files from strangers name their own config, so every value of one is bounded."""

from collections.abc import Mapping, Sequence

from ..core.errors import FacewrightError


def within(values: Sequence[int], least: int, most: int) -> bool:
    """False if there are none."""
    return bool(values) and least <= min(values) and max(values) <= most


def check_config(config: object, what: str, checks: Mapping[str, object]) -> None:
    """`checks` says, for each field, whether its value will do."""
    for name in (name for name, passed in checks.items() if not passed):
        raise FacewrightError(f"{what} cannot be built with {name} = {getattr(config, name)!r}.")
