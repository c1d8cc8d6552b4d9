"""Widgets from the control declarations, and controls from the widgets' values."""

from collections.abc import Mapping
from typing import Any

from comfy_api.latest import io

from ..core.controls import Control, Controls
from ..faces.controls import ASPECTS, Transfer


def widgets(*groups: type[Controls], optional: bool = False, late: bool = False) -> list[io.Input]:
    """Saved workflows hold widget values by position, so a new control goes after all of a node's others.

    It is also `optional`, as workflows in the API's format lack it. `late` gives those that joined a group.
    """
    inputs: list[io.Input] = []
    for group in groups:
        for name, control in group.declared().items():
            if control.late == late:
                inputs += _take_toggles() if name == "take" else [_widget(name, control, optional or late)]
    return inputs


def with_take(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with `take` gathered from its toggles."""
    return {**values, "take": [aspect for aspect in ASPECTS if values[f"take_{aspect}"]]}


def _take_toggles() -> list[io.Input]:
    taken = Transfer().aspects()
    return [
        io.Boolean.Input(f"take_{aspect}", default=aspect in taken, tooltip=f"Take the {aspect} of `like`.")
        for aspect in ASPECTS
    ]


def _widget(name: str, control: Control, optional: bool) -> io.Input:
    shared = {"default": control.default, "tooltip": control.help, "advanced": control.advanced or None}
    shared["optional"] = optional
    if name == "seed":  # the frontend gives it a second widget, which would otherwise change it at each run
        shared["control_after_generate"] = io.ControlAfterGenerate.fixed
    if control.span:
        low, high = control.span
        kind, display = (io.Int, None) if control.whole else (io.Float, io.NumberDisplay.slider)
        return kind.Input(name, min=low, max=high, step=control.step, display_mode=display, **shared)
    if control.switch:
        return io.Boolean.Input(name, **shared)
    if control.options:
        return io.Combo.Input(name, options=list(control.options), **shared)
    if str(control.default).startswith("#"):
        return io.Color.Input(name, socketless=False, **shared)
    return io.String.Input(name, **shared)
