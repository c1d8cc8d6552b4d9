"""Train the network that continues a wall behind a head."""

import torch
import torch.nn.functional as F
from chance import Chance, soften, step
from finishing import Perception, arguments, halved, train
from pictures import DEVICE, held_out, parsed, read_faces
from torch import Tensor
from walls import make_holes, make_walls, scraps

from facewright.networks.finishers import Backdrop
from facewright.renderers.filters import fill

SIZE = 192 if DEVICE.type == "cuda" else 96


def unlikeness(ours: list[Tensor], theirs: list[Tensor]) -> Tensor:
    """Features in place, and their means over a few pixels: a texture may be right though it is shifted."""
    errors = [own - other for own, other in zip(ours, theirs, strict=True)]
    return torch.stack(
        [e.abs().mean() + 3 * F.avg_pool2d(e, e.shape[-1] // 12).abs().mean() for e in errors]
    ).sum()


def main() -> None:
    given = arguments(__doc__)
    pictures, _ = read_faces(given.pictures, given.work)
    pictures = pictures[~held_out(len(pictures))]
    bank, chance = scraps(pictures, parsed(pictures)), Chance(given.batch, DEVICE, SIZE)
    network, perceive = Backdrop(), Perception(given.work / "vgg16.safetensors")

    def one_step() -> tuple[Tensor, list[Tensor]]:
        wall, known = make_walls(bank, chance), make_holes(chance)
        filled = fill(wall.flatten(0, 1), known.expand_as(wall).flatten(0, 1)).view_as(wall)
        with halved():
            guess = network(filled, known)
        near = step(soften(soften(known, 12), 12) - 0.05, 0.1)  # nothing deeper is ever uncovered
        scored, contrast = wall.lerp(guess, near), wall.std((2, 3), keepdim=True).mean(1, keepdim=True) + 0.04
        loss = ((near + 0.1) * (guess - wall).abs() / contrast).mean()
        if DEVICE.type == "cuda":
            ours, theirs = (
                perceive(0.45 + (each - wall.mean((2, 3), keepdim=True)) * 0.2 / contrast)
                for each in (scored, wall)
            )
            loss = loss + 0.12 * unlikeness(ours, theirs)
        else:
            loss = loss + 2 * sum(((scored - wall) / contrast).diff(dim=axis).abs().mean() for axis in (2, 3))
        return loss, [wall * known, guess, wall]

    train(network, one_step, given, "backdrop")


if __name__ == "__main__":
    main()
