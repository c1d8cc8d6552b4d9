"""What the two finishers' training shares: a loop that follows the clock, and a perceptual loss."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from pictures import DEVICE, write_sheet
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers
from train import save

from facewright.networks.parser import Parser
from facewright.training.optimisers import optimisers

HALF = torch.bfloat16 if DEVICE.type == "cuda" else torch.float32
Step = Callable[[], tuple[Tensor, list[Tensor]]]  # a loss, and batches of pictures to look at


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name in ("pictures", "work", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=500)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rate", type=float, default=1.2e-3)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    return parser.parse_args()


def halved() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.float32 != HALF)


class Perception(nn.Module):
    """VGG16's first three stages (Simonyan and Zisserman, 2015), from timm's `vgg16.tv_in1k`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.features, weights = make_layers(cfgs["D"][:9]), load_file(path)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.requires_grad_(False).to(DEVICE).to(memory_format=torch.channels_last)

    def forward(self, picture: Tensor) -> list[Tensor]:
        x = ((picture - 0.45) / 0.225).contiguous(memory_format=torch.channels_last)
        with halved():
            return [x := self.features[start:stop](x) for start, stop in ((0, 4), (4, 9), (9, 16))]


def train(network: Parser, step: Step, given: argparse.Namespace, kind: str) -> None:
    torch.backends.cudnn.benchmark = True
    with torch.no_grad():
        for each in network.head.parameters():
            each.mul_(0.1)
    if given.start:
        network.load_state_dict(load_file(given.start))
    network.to(DEVICE).to(memory_format=torch.channels_last)
    steppers = optimisers("muon", list(network.parameters()), given.rate, HALF)
    start, losses = time.monotonic(), []
    while (done := (time.monotonic() - start) / given.seconds) < 1:
        loss, shown = step()
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        losses.append(loss.detach())
        for stepper in steppers:
            stepper.param_groups[0]["lr"] = given.rate * min(len(losses) / 60, 1, 1.6 * (1 - done))
            stepper.step()
        if len(losses) % 500 == 0:
            print(f"{kind}, step {len(losses)}: loss {torch.stack(losses[-500:]).mean():.4f}", flush=True)
            save(network, given.output, kind)
    print(f"{kind}: {len(losses)} steps")
    save(network, given.output, kind)
    tiles = torch.stack([each[:16].detach().float() for each in shown], 1).flatten(0, 1)
    write_sheet(tiles, 2 * len(shown), given.output.with_suffix(".png"))
