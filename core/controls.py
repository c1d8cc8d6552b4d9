"""Controls, declared once as dataclass fields. Nodes, keywords and flags are all made from these."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, TypeVar

from .errors import FacewrightError

Group = TypeVar("Group", bound="Controls")


@dataclass(frozen=True)
class Control:
    """A number if it has a `span`, a choice if it has `options`, else a switch or text."""

    default: float | str
    help: str
    span: tuple[float, float] | None = None
    step: float = 0.01
    options: tuple[str, ...] = ()
    advanced: bool = False
    whole: bool = False
    late: bool = False  # newer than its group's nodes, on which it must come last

    @property
    def switch(self) -> bool:
        return isinstance(self.default, bool)

    def check(self, name: str, value: Any) -> None:
        if self.span:
            low, high = self.span
            if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
                raise FacewrightError(f"{name} is {value!r}. Give a number from {low:.10g} to {high:.10g}.")
            if self.whole and float(value) % 1:
                raise FacewrightError(f"{name} is {value!r}. Give a whole number.")
        elif self.switch and value not in (True, False):
            raise FacewrightError(f"{name} is {value!r}. Give True or False.")
        elif self.options and value not in self.options:
            raise FacewrightError(f"{name} is {value!r}. Choose one of: {', '.join(self.options)}.")


def _declare(control: Control) -> Any:
    return field(default=control.default, metadata={"control": control})


def number(
    default: float,
    low: float,
    high: float,
    help: str,
    *,
    step: float = 0.01,
    advanced: bool = False,
    late: bool = False,
) -> Any:
    return _declare(Control(default, help, span=(low, high), step=step, advanced=advanced, late=late))


def count(default: int, low: int, high: int, help: str, *, step: int = 1, advanced: bool = False) -> Any:
    return _declare(Control(default, help, span=(low, high), step=step, advanced=advanced, whole=True))


def switch(default: bool, help: str, *, advanced: bool = False) -> Any:
    return _declare(Control(default, help, advanced=advanced))


def choice(options: tuple[str, ...], help: str, *, advanced: bool = False) -> Any:
    """The first option is the default."""
    return _declare(Control(options[0], help, options=options, advanced=advanced))


def text(default: str, help: str, *, advanced: bool = False) -> Any:
    return _declare(Control(default, help, advanced=advanced))


@dataclass(frozen=True)
class Controls:
    """A group of controls, checked when it is made."""

    def __post_init__(self) -> None:
        for name, control in self.declared().items():
            control.check(name, getattr(self, name))
            if control.span:  # NumPy's numbers would change the tensors' precision
                object.__setattr__(self, name, (int if control.whole else float)(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Control]:
        return {entry.name: entry.metadata["control"] for entry in fields(cls)}

    @classmethod
    def pick(cls: type[Group], values: Mapping[str, Any]) -> Group:
        """The group from those of `values` that belong to it."""
        return cls(**{name: values[name] for name in cls.declared() if name in values})


def names(*groups: type[Controls]) -> list[str]:
    return [name for group in groups for name in group.declared()]


def named_amounts(listing: str | Mapping[str, float], name: str, example: str) -> dict[str, float]:
    """The amounts, each from -1 to 1, of a control `name` that is written like `example`: "a=0.5, b=1"."""
    amounts = dict(listing) if isinstance(listing, Mapping) else {}
    for entry in () if isinstance(listing, Mapping) else filter(str.strip, re.split(r"[,;\n]", str(listing))):
        try:
            key, amount = re.split("[=:]", entry)
            amounts[key.strip()] = float(amount)
        except ValueError:
            raise FacewrightError(f'{name} has {entry.strip()!r}. Write each as in "{example}".') from None
    for key, value in amounts.items():
        Control(0, "", span=(-1, 1)).check(key, value)
    return amounts


def check_names(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    """Refuse a name that is not known, suggesting the nearest that is."""
    known = list(known)
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, 1)
            remedy = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(known)}."
            raise FacewrightError(f"There is no {kind} called {name!r}. {remedy}")
