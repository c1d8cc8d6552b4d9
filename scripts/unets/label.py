"""Step 3: model labels. Probes on DINOv2 features learn from the seeds, then from their refined output."""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from chance import luminance, mean_over, soften, step
from features import MODEL, describe, directions, load_model
from pictures import DEVICE, SIZE, overlay, read_faces, write_sheet
from refine import refine
from safetensors.torch import load_file
from seeds import FRAMES, UNKNOWN, fill, find_seeds
from torch import Tensor, nn

from facewright.faces.landmarks import BROWS, EYES, NOSE, ring

GRID, STEPS, BATCH = 48, 800, 8192


def probe(features: Tensor, targets: Tensor, classes: int, hidden: int = 0) -> Tensor:
    """Every patch's logits, `[N, classes, grid, grid]`, from a classifier fitted to the known targets."""
    points, targets = features.flatten(0, 2), targets.flatten()
    known, width = (targets != UNKNOWN).nonzero()[:, 0], points.shape[1]
    layers = [nn.Linear(width, hidden), nn.GELU()] if hidden else []
    model = nn.Sequential(nn.Dropout(0.2), *layers, nn.Linear(hidden or width, classes)).to(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    for done in range(STEPS):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - done / STEPS)
        chosen = known[torch.randint(len(known), (BATCH,), device=DEVICE)]
        optimiser.zero_grad()
        F.cross_entropy(model(points[chosen].float()), targets[chosen]).backward()
        optimiser.step()
    model.eval().requires_grad_(False)
    return torch.cat([model(batch.float()) for batch in features.split(32)]).permute(0, 3, 1, 2)


def refine_all(pictures: Tensor, logits: Tensor) -> Tensor:
    return torch.cat([refine(*pair) for pair in zip(pictures.split(32), logits.split(32), strict=True)])


def grow(mask: Tensor, radius: int) -> Tensor:
    return F.max_pool2d(mask, 2 * radius + 1, 1, radius)


def find_glasses(pictures: Tensor, landmarks: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """What surely is glasses (thin dark lines and dark lenses where the probe fires), and what may be."""
    belief = F.interpolate(logits.softmax(1)[:, 1:], SIZE, mode="bilinear")
    belief = belief * ((belief > 0.5).sum((2, 3), keepdim=True) > 400)
    eyes = grow(fill(landmarks, [ring(eye.upper, eye.lower) for eye in EYES]), 4)
    grey, nose = luminance(pictures) + 0.04, mean_over(luminance(pictures), fill(landmarks, [NOSE]))
    lines = step((-grow(-grow(grey, 4), 4) / grey).log() - 0.4, 0.2) * step(belief - 0.6, 0.2)
    lines = lines * (1 - torch.maximum(eyes, fill(landmarks, list(BROWS))))
    shaded = (mean_over(belief, eyes) > 0.5) & (mean_over(luminance(pictures), eyes) < 0.5 * nose)
    lenses = step(0.6 * nose + 0.04 - grey, 0.05) * step(belief - 0.5, 0.2) * shaded
    maybe = torch.maximum(grow((belief > 0.25).float(), 3), grow(eyes, 6) * (mean_over(belief, eyes) > 0.4))
    return step(soften(torch.maximum(lines, lenses), 1) - 0.4, 0.4), maybe


def make_labels(
    pictures: Tensor, landmarks: Tensor, features: Tensor, mattes: Tensor, centres: Tensor
) -> Tensor:
    clusters = torch.cat([(directions(batch) @ centres.T).argmax(-1) for batch in features.split(32)])
    seeds = find_seeds(clusters, landmarks, mattes)
    shares = refine_all(pictures, probe(features, seeds, 4))
    share, commonest = F.interpolate(shares, features.shape[1], mode="area").max(1)
    shares = refine_all(pictures, probe(features, commonest.where(share > 0.6, UNKNOWN), 4, hidden=128))
    glasses, maybe = find_glasses(pictures, landmarks, probe(features, (clusters == FRAMES).long(), 2))
    return torch.cat([shares * (1 - glasses), glasses, maybe], 1)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pictures", type=Path)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("--model", default=MODEL, help="a Hub name or a folder")
    given = arguments.parse_args()
    torch.manual_seed(0)
    pictures, landmarks = read_faces(given.pictures, given.work)
    mattes = load_file(given.work / "mattes.safetensors", str(DEVICE))["mattes"]
    centres = load_file(given.work / "centres.safetensors", str(DEVICE))["centres"]
    features = describe(pictures, load_model(given.model), GRID)
    labels = make_labels(pictures / 255, landmarks, features, mattes, centres)
    np.savez_compressed(given.work / "labels.npz", labels=((labels * 15).round() * 17).byte().cpu().numpy())
    write_sheet(overlay(pictures[::16] / 255, labels[::16]), 10, given.work / "labels.jpg")


if __name__ == "__main__":
    main()
