"""What the two finishers' training shares: a loop that follows the clock."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from pictures import DEVICE, write_sheet
from safetensors.torch import load_file
from torch import Tensor, nn
from train import save

from facewright.networks.parser import Parser
from facewright.training.optimisers import optimisers

Step = Callable[[], tuple[Tensor, list[Tensor]]]  # a loss, and batches of pictures to look at


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name in ("pictures", "work", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=500)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rate", type=float, default=1.2e-3)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    return parser.parse_args()


def train(network: Parser, step: Step, given: argparse.Namespace, kind: str) -> None:
    with torch.no_grad():
        for each in network.head.parameters():
            each.mul_(0.1)
    if given.start:
        network.load_state_dict(load_file(given.start))
    network.to(DEVICE).to(memory_format=torch.channels_last)
    steppers = optimisers("muon", list(network.parameters()), given.rate, torch.float32)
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
