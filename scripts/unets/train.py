"""Step 4: train the parser on the model labels, and save it with its batch norms folded away."""

import argparse
import copy
import json
import math
import time
from dataclasses import asdict
from pathlib import Path

import torch
import torch.nn.functional as F
from chance import Chance, soften
from pictures import DEVICE, held_out, read_faces, read_labels
from safetensors.torch import save_file
from scenes import BACKGROUND, MAYBE_GLASSES, make_scenes
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from facewright.networks.parser import Parser, ParserConfig

RATE, WARM_UP = 4e-3, 0.03


class Normed(nn.Sequential):
    """A convolution and its batch norm."""


def add_norms(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Conv2d):
            child.bias = None
            setattr(module, name, Normed(child, nn.BatchNorm2d(child.out_channels, momentum=0.03)))
        elif name != "head":
            add_norms(child)


def fold_norms(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, Normed):
            setattr(module, name, fuse_conv_bn_eval(*child))
        else:
            fold_norms(child)


def loss_of(logits: Tensor, scene: Tensor) -> Tensor:
    """Cross-entropy, heavier near edges and on glasses. Where frames may lie, glasses cost little."""
    shares, maybe = scene[:, BACKGROUND:MAYBE_GLASSES], scene[:, MAYBE_GLASSES:]
    edges = (shares - soften(shares, 3)).abs().sum(1, keepdim=True).clamp(max=0.5)
    belief = logits.float().softmax(1)
    belief = belief + F.pad(0.6 * belief[:, -1:] * maybe.expand(-1, 4, -1, -1), (0, 0, 0, 0, 0, 1))
    entropy = -(shares * (belief + 1e-6).log()).sum(1, keepdim=True)
    return (entropy * (1 + 4 * edges + shares[:, -1:])).mean()


def fit(parser: Parser, sources: Tensor, landmarks: Tensor, batch: int, seconds: float) -> None:
    """The schedule follows the clock. Each batch of scenes is used twice, the second time mirrored."""
    optimiser = torch.optim.AdamW(parser.parameters(), RATE, (0.9, 0.98), weight_decay=0.05)
    chance, steps, progress, start = Chance(batch, DEVICE), 0, 0.0, math.inf
    while progress < 1:
        chosen = torch.randint(len(sources), (batch,), device=DEVICE)
        scenes = make_scenes(sources[chosen].float() / 255, landmarks[chosen], chance)
        optimiser.param_groups[0]["lr"] = RATE * min(progress / WARM_UP + 0.01, 1, 1.5 * (1 - progress))
        for scene in (scenes, scenes.flip(3)):
            with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE.type == "cuda"):
                logits = parser(scene[:, :3])
            loss = loss_of(logits, scene)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parser.parameters(), 1.0)
            optimiser.step()
        start = min(start, time.monotonic())
        steps, progress = steps + 2, (time.monotonic() - start) / seconds
        if steps % 200 == 0 or progress >= 1:
            print(f"step {steps}, {progress:.0%}: loss {loss.item():.4f}", flush=True)


def save(parser: Parser, path: Path, kind: str = "parser") -> None:
    folded = copy.deepcopy(parser).cpu().eval()
    fold_norms(folded)
    weights = {name: value.half().contiguous() for name, value in folded.state_dict().items()}
    config = json.dumps(asdict(parser.config))
    save_file(weights, path, {"format": f"facewright-{kind}", "version": "1", "config": config})


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pictures", type=Path)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("output", type=Path)
    arguments.add_argument("--seconds", type=float, default=180)
    arguments.add_argument("--batch", type=int, default=48)
    given = arguments.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    pictures, landmarks = read_faces(given.pictures, given.work)
    sources, used = torch.cat([pictures, read_labels(given.work)], 1), ~held_out(len(pictures))
    parser = Parser(ParserConfig())
    add_norms(parser)
    parser.to(DEVICE).to(memory_format=torch.channels_last)
    fit(parser, sources[used], landmarks[used], given.batch, given.seconds)
    save(parser, given.output)


if __name__ == "__main__":
    main()
