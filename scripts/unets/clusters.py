"""Step 2: k-means over the patch features, with contact sheets from which to name the clusters."""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from features import MODEL, describe, directions, load_model
from pictures import DEVICE, read, write_sheet
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from torch import Tensor

CLUSTERS, PER_SHEET, EXAMPLES, TILE = 180, 45, 5, 100


def k_means(points: Tensor) -> Tensor:
    centres = points[torch.randperm(len(points))[:CLUSTERS]]
    for _ in range(25):
        nearest = (points @ centres.T).argmax(1)
        centres = F.normalize((centres * 1e-3).index_add(0, nearest, points), dim=1)
    return centres


def examples(cluster: int, members: Tensor, pictures: Tensor) -> Tensor:
    """A numbered strip of pictures, with the cluster's patches outlined."""
    chosen = torch.multinomial(members.flatten(1).count_nonzero(1) + 1e-6, EXAMPLES)
    inside = F.interpolate(members[chosen, None].float(), TILE)
    outline = F.max_pool2d(inside, 3, 1, 1) - inside
    tiles = F.interpolate(pictures[chosen] / 255, TILE, mode="area")
    tiles = tiles.lerp(torch.tensor([0.0, 1, 0])[:, None, None], outline)
    strip = Image.fromarray((torch.cat(list(tiles), 2) * 255).byte().permute(1, 2, 0).numpy())
    ImageDraw.Draw(strip).text((2, 0), str(cluster), "yellow", font_size=18, stroke_width=2, stroke_fill=0)
    return F.pad(
        torch.tensor(bytearray(strip.tobytes())).view(TILE, -1, 3).permute(2, 0, 1) / 255, (0, 8, 0, 2)
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pictures", type=Path)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("--model", default=MODEL, help="a Hub name or a folder")
    given = arguments.parse_args()
    pictures = read(sorted(given.pictures.glob("*.jpg"))[::6])
    features = describe(pictures.to(DEVICE), load_model(given.model), 32).cpu()
    torch.manual_seed(0)
    centres = k_means(directions(features).flatten(0, 2))
    save_file({"centres": centres}, given.work / "centres.safetensors")
    nearest = (directions(features) @ centres.T).argmax(-1)
    strips = torch.stack([examples(k, nearest == k, pictures) for k in range(CLUSTERS)])
    for page, part in enumerate(strips.split(PER_SHEET)):
        write_sheet(part, 3, given.work / f"clusters-{page}.jpg")


if __name__ == "__main__":
    main()
