"""Controls, declared once as dataclass fields. Nodes, keywords and flags are all made from these."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, TypeVar

from .errors import FacewrightError

Group = TypeVar("Group", bound="Controls")


@dataclass(frozen=True)
class Control:
    """A number if it has a `span`, a choice if it has `options`, else text."""

    default: float | str
    help: str
    span: tuple[float, float] | None = None
    step: float = 0.01
    options: tuple[str, ...] = ()
    advanced: bool = False

    def check(self, name: str, value: Any) -> None:
        if self.span:
            low, high = self.span
            if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
                raise FacewrightError(f"{name} is {value!r}. Give a number from {low:g} to {high:g}.")
        elif self.options and value not in self.options:
            raise FacewrightError(f"{name} is {value!r}. Choose one of: {', '.join(self.options)}.")


def _declare(control: Control) -> Any:
    return field(default=control.default, metadata={"control": control})


def number(
    default: float, low: float, high: float, help: str, *, step: float = 0.01, advanced: bool = False
) -> Any:
    return _declare(Control(default, help, span=(low, high), step=step, advanced=advanced))


def choice(options: tuple[str, ...], help: str) -> Any:
    """The first option is the default."""
    return _declare(Control(options[0], help, options=options))


def text(default: str, help: str, *, advanced: bool = False) -> Any:
    return _declare(Control(default, help, advanced=advanced))


@dataclass(frozen=True)
class Controls:
    """A group of controls, checked when it is made."""

    def __post_init__(self) -> None:
        for name, control in self.declared().items():
            control.check(name, getattr(self, name))
            if control.span:  # NumPy's numbers would change the tensors' precision
                object.__setattr__(self, name, float(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Control]:
        return {entry.name: entry.metadata["control"] for entry in fields(cls)}

    @classmethod
    def pick(cls: type[Group], values: Mapping[str, Any]) -> Group:
        """The group from those of `values` that belong to it."""
        return cls(**{name: values[name] for name in cls.declared() if name in values})


def check_names(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    """Refuse a name that is not known, suggesting the nearest that is."""
    known = list(known)
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, 1)
            remedy = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(known)}."
            raise FacewrightError(f"There is no {kind} called {name!r}. {remedy}")
