"""Train the network that continues a wall behind a head."""

from chance import Chance, soften, step
from finishing import arguments, train
from pictures import DEVICE, held_out, parsed, read_faces
from torch import Tensor
from walls import make_holes, make_walls, scraps

from facewright.networks.finishers import Backdrop
from facewright.renderers.filters import fill

SIZE = 96


def main() -> None:
    given = arguments(__doc__)
    pictures, _ = read_faces(given.pictures, given.work)
    pictures = pictures[~held_out(len(pictures))]
    bank, chance = scraps(pictures, parsed(pictures)), Chance(given.batch, DEVICE, SIZE)
    network = Backdrop()

    def one_step() -> tuple[Tensor, list[Tensor]]:
        wall, known = make_walls(bank, chance), make_holes(chance)
        filled = fill(wall.flatten(0, 1), known.expand_as(wall).flatten(0, 1)).view_as(wall)
        guess = network(filled, known)
        near = step(soften(soften(known, 12), 12) - 0.05, 0.1)  # little that is deeper is ever uncovered
        error = (guess - wall) / (wall.std((2, 3), keepdim=True).mean(1, keepdim=True) + 0.04)
        slopes = sum((near * error).diff(dim=axis).abs().mean() for axis in (2, 3))
        loss = ((near + 0.1) * error.abs()).mean() + 2 * slopes
        return loss, [wall * known, guess, wall]

    train(network, one_step, given, "backdrop")


if __name__ == "__main__":
    main()
