"""More of each training face, from the photo engine: new poses, expressions, lights and owners."""

from random import Random

from ..editing.chain import Edit
from ..faces.portrait import Portrait
from ..swapping.identity import Identity, transfer_identity


def varied(portrait: Portrait, chance: Random) -> Portrait:
    """A random edit, within the range where the photo engine looks right at a small size."""
    yaw = float(portrait.main.fitted.angles[0].rad2deg())
    controls = {
        "yaw": min(max(chance.uniform(-26, 26) - 0.5 * yaw, -26), 26),
        "pitch": chance.triangular(-16, 16),
    }
    if chance.random() < 0.6:
        controls["smile"] = chance.uniform(-0.8, 1)
    if chance.random() < 0.2:
        controls["mouth_open"] = chance.uniform(-0.5, 0.8)
    if chance.random() < 0.1:
        controls["blink"] = chance.uniform(0.5, 1)
    if chance.random() < 0.2:
        controls["brows"] = chance.uniform(-1, 1)
    if chance.random() < 0.5:
        controls |= {"light_azimuth": chance.uniform(-90, 90), "light_elevation": chance.uniform(-25, 55)}
    elif chance.random() < 0.6:  # the training faces lean towards dramatic light
        controls["flatten"] = chance.uniform(0.5, 1)
    return Edit.pick(controls).apply(portrait)


def crossed(portrait: Portrait, other: Portrait) -> Portrait:
    """A new person, with the shape of one face and the texture of the other."""
    return transfer_identity(other, portrait, Identity("texture"))
