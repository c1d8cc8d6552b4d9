"""What can be asked of a face. Every default leaves it as it is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PIL import ImageColor

from ..core.controls import Controls, check_names, named_amounts, number, text
from ..core.errors import FacewrightError
from .head import UNITS

ASPECTS = ("pose", "expression", "light", "shape")


@dataclass(frozen=True)
class Pose(Controls):
    yaw: float = number(
        0, -45, 45, "Turn, in degrees. Positive moves the nose to the picture's right.", step=0.5
    )
    pitch: float = number(0, -30, 30, "Nod, in degrees. Positive lifts the nose.", step=0.5)
    roll: float = number(0, -30, 30, "Tilt, in degrees. Positive is clockwise.", step=0.5)
    shift_x: float = number(0, -0.5, 0.5, "Move the head to the right, in eye spans.", advanced=True)
    shift_y: float = number(0, -0.5, 0.5, "Move the head up, in eye spans.", advanced=True)
    zoom: float = number(1, 0.8, 1.25, "The head's size against the body.", advanced=True)
    hold_gaze: float = number(
        0, 0, 1, "1 keeps the eyes on what they looked at, such as the camera, as the head turns.", late=True
    )


@dataclass(frozen=True)
class Expression(Controls):
    smile: float = number(
        0, -1, 1, "1 is a broad smile. Negative takes a smile away, then turns the mouth down."
    )
    mouth_open: float = number(0, -1, 1, "Drop the jaw. Negative closes an open mouth.")
    pucker: float = number(0, -1, 1, "Purse the lips. Negative stretches them.")
    blink: float = number(0, -1, 1, "1 shuts both eyes. Negative widens them.")
    wink: float = number(0, -1, 1, "1 shuts the eye on the picture's right, -1 the other.")
    brows: float = number(0, -1, 1, "Raise the brows. Negative lowers them in a frown.")
    gaze_x: float = number(0, -30, 30, "Look towards the picture's right, in degrees.", step=0.5)
    gaze_y: float = number(0, -20, 20, "Look up, in degrees.", step=0.5)
    neutralise: float = number(
        0, 0, 1, "Take the photo's own expression away; the other controls add to that."
    )
    units: str | Mapping[str, float] = text(
        "",
        'ARKit units to add, from -1 to 1, such as "cheekPuff=0.5, browOuterUpLeft=1". '
        "tongueOut shows in the snapshots only.",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.named_units()

    def named_units(self) -> dict[str, float]:
        named = named_amounts(self.units, "units", "jawOpen=0.5")
        check_names(named, UNITS, "ARKit unit")
        return named


@dataclass(frozen=True)
class Light(Controls):
    light_azimuth: float = number(
        0, -120, 120, "Light from the side, in degrees. Positive is from the picture's right.", step=1
    )
    light_elevation: float = number(
        0, -60, 80, "Light from above, in degrees. Negative is from below.", step=1
    )
    light_strength: float = number(
        0.8, 0, 1, "How far the lamp replaces the photo's light, once it is moved."
    )
    light_softness: float = number(0.2, 0, 1, "0 is a bare lamp; 1 wraps round the face like a large window.")
    light_front: float = number(0, 0, 1, "Light from the camera.", advanced=True)
    light_colour: str = text("#ffffff", 'The light\'s colour, such as "#ffd9b0" or "lightblue".')
    flatten: float = number(0, 0, 1, "Even out the photo's own light.", advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rgb()

    def rgb(self) -> tuple[float, ...]:
        try:
            channels = ImageColor.getrgb(str(self.light_colour).strip())[:3]
        except ValueError:
            channels = (0, 0, 0)
        if not any(channels):
            raise FacewrightError(f'light_colour is {self.light_colour!r}. Give a colour such as "#ffd9b0".')
        return tuple(channel / max(channels) for channel in channels)


@dataclass(frozen=True)
class Shape(Controls):
    face_width: float = number(0, -1, 1, "A wider or narrower face.")
    jaw: float = number(0, -1, 1, "A squarer or slimmer jaw.")
    chin: float = number(0, -1, 1, "A longer or shorter chin.")
    cheeks: float = number(0, -1, 1, "Fuller or leaner cheeks.")
    nose: float = number(0, -1, 1, "A larger or smaller nose.")
    eyes: float = number(0, -1, 1, "Larger or smaller eyes.")
    lips: float = number(0, -1, 1, "Fuller or thinner lips.")


@dataclass(frozen=True)
class Transfer(Controls):
    take: str | Sequence[str] = text(
        "expression", f"What to take from the reference face: any of {', '.join(ASPECTS)}."
    )
    amount: float = number(1, 0, 1.5, "How far to go towards the reference face.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names(self.aspects(), ASPECTS, "choice for `take`")

    def aspects(self) -> list[str]:
        return re.findall(r"\w+", str(self.take))
