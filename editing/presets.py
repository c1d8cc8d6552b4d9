"""Presets: the values of edit controls, in a JSON file that people can read and change."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.controls import Controls, check_names, names, number, text
from ..core.errors import FacewrightError
from ..core.files import replacing, unclaimed
from ..faces.controls import Expression, Light, Pose, Shape
from .chain import Edit

FORMAT, VERSION, SUFFIX = "facewright-preset", 1, ".json"
LARGEST = 2**16  # bytes
KEPT = (Pose, Expression, Light, Shape)
DECLARED = {name: control for group in KEPT for name, control in group.declared().items()}
DIRECTIONS = ("light_azimuth", "light_elevation", "light_softness")  # a weaker preset keeps its lamp


@dataclass(frozen=True)
class Presetting(Controls):
    preset: str = text("", "A shipped preset such as smile, or a preset's file. Other controls add to it.")
    preset_amount: float = number(1, 0, 1, "How much of the preset to apply.")


def settings(controls: Mapping[str, Any]) -> dict[str, Any]:
    """Checked, and without those that are at their defaults."""
    check_names(controls, names(*KEPT), "control for a preset")
    groups = [group.pick(controls) for group in KEPT]
    values = {name: value for group in groups for name, value in vars(group).items()}
    values["units"] = {
        unit: float(amount) for unit, amount in Expression.pick(controls).named_units().items()
    } or ""
    return {name: value for name, value in values.items() if value != DECLARED[name].default}


def write_preset(controls: Mapping[str, Any], path: Path) -> Path:
    """Where it went: another preset of that name is kept, and this one takes a number."""
    if path.suffix.lower() != SUFFIX:
        raise FacewrightError(f"The preset is to be '{path}'. Name a file that ends in {SUFFIX}.")
    if not (kept := settings(controls)):
        raise FacewrightError("Every control is at its default, so the preset would do nothing. Set one.")
    content = (json.dumps({"format": FORMAT, "version": VERSION, "controls": kept}, indent=2) + "\n").encode()
    path = unclaimed(path, lambda taken: taken.is_file() and taken.read_bytes() == content)
    with replacing(path) as partial:
        partial.write_bytes(content)
    return path


def read_preset(path: Path) -> dict[str, Any]:
    try:
        return settings(_controls(path))
    except (FacewrightError, OSError) as error:
        raise FacewrightError(f"The preset '{path}' is refused. {error}") from error


def _controls(path: Path) -> dict[str, Any]:
    if path.stat().st_size > LARGEST:
        raise FacewrightError(f"It is over {LARGEST // 1024} kB, which no preset is. Choose another file.")
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise FacewrightError(f"It is not valid JSON ({error}). Mend it, and save it as UTF-8.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise FacewrightError(f'It lacks "format": "{FORMAT}". Choose another file.')
    if (version := content.get("version")) != VERSION:
        raise FacewrightError(f"It has version {version!r}, and this Facewright reads {VERSION}. Update it.")
    check_names(content, ("format", "version", "controls"), "part of a preset")
    if not isinstance(content.get("controls"), dict):
        raise FacewrightError('It lacks its controls. Write them as in "controls": {"smile": 0.5}.')
    return content["controls"]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        if name in content:
            raise FacewrightError(f"It gives {name!r} twice. Keep one.")
        content[name] = value
    return content


def edit_of(preset: Mapping[str, Any], amount: float) -> Edit:
    """Each number goes that share of the way from its default, and the lamp fades where it stands."""
    if not amount:
        return Edit.pick({})
    values = dict(preset)
    for name, value in preset.items():
        if DECLARED[name].span and name not in DIRECTIONS:
            values[name] = (1 - amount) * float(DECLARED[name].default) + amount * value
    values["light_strength"] = amount * preset.get("light_strength", Light.light_strength)
    values["units"] = {unit: amount * value for unit, value in preset.get("units", {}).items()}
    colour = (round(255 * (1 - amount + amount * channel)) for channel in Light.pick(preset).rgb())
    return Edit.pick(values | ({"light_colour": f"#{bytes(colour).hex()}"} if amount < 1 else {}))
