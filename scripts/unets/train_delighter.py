"""Train the network that takes a face's shadows and shine away."""

import torch
import torch.nn.functional as F
from camera import degrade, grade
from chance import Chance, luminance, mean_over, soften
from evening import LAYERS, SIZE, evened
from finishing import arguments, train
from lamps import lighting
from pictures import DEVICE, held_out, parsed, read_faces
from torch import Tensor

from facewright.networks.finishers import TOE, Delighter

SOFT = 0.45  # the share of the faces whose own light is soft enough to put another on top


def jittered(layers: Tensor, chance: Chance) -> dict[str, Tensor]:
    side = 2 * chance.coin(0.5) - 1
    view = (chance.x * side * chance.factor(0.93, 1.07) + 1j * chance.y) * torch.polar(
        chance.factor(0.88, 1.12), chance.between(-0.1, 0.1)
    )
    grid = (
        torch.cat([view.real, view.imag], 1)
        + chance.between(-0.05, 0.05, 2)
        + chance.noise(5, channels=2) * 0.012
    )
    seen = F.grid_sample(
        layers.float(), grid.permute(0, 2, 3, 1), padding_mode="reflection", align_corners=True
    )
    face = dict(zip(LAYERS, seen.split(list(LAYERS.values()), 1), strict=True))
    face["normals"][:, :1] *= side
    return face


def make_pair(face: dict[str, Tensor], relit: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """A face in some light, and evenly lit in the same mean colour."""
    both = torch.cat([face["picture"], face["even"]], 2)
    both = both.lerp(grade(both, chance), chance.between(0, 1))
    pigment = torch.cat([face["skin"]] * 2, 2) * chance.coin(0.3)
    own, even = both.lerp(both * chance.between(0.5, 0.9), pigment).clamp(min=1e-3).chunk(2, 2)
    gain, shine = lighting(face, chance)
    gain = gain.lerp((chance.noise(4) * 0.6).exp() * mean_over(gain, face["plain"]), 1 - face["person"])
    albedo, contrast = own.lerp(even, chance.between(0, 1)) ** 2.2, chance.between(0.85, 1.3) / 2.2
    shine = shine * (0.04 + 1.8 * luminance(mean_over(albedo, face["plain"])))
    matte, lit = (albedo * gain) ** contrast, (albedo * gain + shine) ** contrast
    level = luminance(mean_over(own, face["plain"])) / luminance(mean_over(matte, face["plain"]))
    level = level * chance.factor(0.7, 1.25)
    matte, lit = (
        own.lerp(level * each / (1 + (level * each) ** 8) ** (1 / 8), relit) for each in (matte, lit)
    )
    even = even ** (2.2 * contrast).lerp(torch.ones_like(relit), 1 - relit)
    return lit, even * mean_over(matte, face["plain"]) / mean_over(even, face["plain"])


def main() -> None:
    given = arguments(__doc__)
    pictures, landmarks = read_faces(given.pictures, given.work)
    kept = ~held_out(len(pictures))
    made = list(map(evened, pictures[kept].cpu(), parsed(pictures[kept]).cpu(), landmarks[kept].cpu()))
    faces = torch.stack([layers for layers, _ in sorted(made, key=lambda each: each[1])]).to(DEVICE)
    network, chance = Delighter(), Chance(given.batch, DEVICE, SIZE)

    def one_step() -> tuple[Tensor, list[Tensor]]:
        relit = chance.coin(0.78)
        rank = chance.between(0, 1) * (0.97 - relit * (0.97 - SOFT * chance.between(0.5, 1.2)))
        face = jittered(faces[(rank.flatten() * len(faces)).long()], chance)
        lit, even = make_pair(face, relit, chance)
        gain = network(degrade(lit, chance))
        error = (lit + TOE).log() + gain - (even + TOE).log()
        error = error + 1.5 * (error - luminance(error))  # a wrong hue shows most
        weight, low = 0.03 + 0.5 * face["skin"] + face["plain"], soften(soften(error, 3), 3)
        # The guess at a harsh photo's own light is right only broadly.
        fine = (error - low).abs() * (rank < SOFT * 1.2).clamp(min=0.05)
        return (weight * (low.abs() + 3 * fine)).mean() * 3, [lit, (lit + TOE) * gain.exp() - TOE, even]

    train(network, one_step, given, "delighter")


if __name__ == "__main__":
    main()
