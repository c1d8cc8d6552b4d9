"""Train the cover network, starting from the parser, on faces behind drawn things. It resumes if stopped."""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from chance import Chance
from covers import make_covered
from hands import draw_hand
from pictures import DEVICE, held_out, parsed, read_faces
from safetensors.torch import load_file, save_file
from torch import Tensor
from train import save

from facewright.faces import cover
from facewright.model_loaders.assets import load_parser
from facewright.networks.parser import COVERS, Parser
from facewright.training.optimisers import optimisers

RATE, BATCH, HANDS = 1.2e-3, 12, 1500


def prepared(pictures: Tensor, path: Path) -> dict[str, Tensor]:
    if not path.exists():
        random.seed(0)
        hands = torch.stack([draw_hand().half() for _ in range(HANDS)])
        classes = F.pad(parsed(pictures) * 255, (0, 0, 0, 0, 0, 1))  # and an empty layer, as `scenes` expects
        save_file({"hands": hands, "classes": classes.round().byte()}, path)
    return load_file(path, str(DEVICE))


def from_parser() -> Parser:
    parser = load_parser()
    network = Parser(replace(parser.config, classes=len(COVERS)))
    network.load_state_dict({k: v for k, v in parser.state_dict().items() if "head" not in k}, strict=False)
    return network.to(DEVICE).to(memory_format=torch.channels_last)


def loss_of(logits: Tensor, scene: Tensor) -> Tensor:
    shares, weight = scene[:, 3:6], scene[:, 6:]
    return -(weight * (1 + shares[:, 2:]) * shares * logits.log_softmax(1)).sum(1).mean()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("pictures", "work", "output"):
        arguments.add_argument(name, type=Path)
    arguments.add_argument("--steps", type=int, default=5000)
    given = arguments.parse_args()
    pictures, landmarks = read_faces(given.pictures, given.work)
    made, state = prepared(pictures, given.work / "cover-data.safetensors"), given.work / "cover-state.pt"
    used = (~held_out(len(pictures))).nonzero()[:, 0]
    network, chance = from_parser(), Chance(BATCH, DEVICE, cover.SIZE)
    steppers = optimisers("muon", list(network.parameters()), RATE, torch.float32)
    stateful: list[Any] = [network, *steppers]
    first, *states = torch.load(state, DEVICE, weights_only=True) if state.exists() else [0]
    for each, kept in zip(stateful, states, strict=False):
        each.load_state_dict(kept)
    torch.manual_seed(first)
    mean = 0.0
    for step in range(first + 1, given.steps + 1):
        chosen = used[torch.randint(len(used), (BATCH,))]
        sources = torch.cat([pictures[chosen], made["classes"][chosen]], 1) / 255
        scene = make_covered(sources, landmarks[chosen], made["hands"], chance)
        loss = loss_of(network(scene[:, :3]), scene)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for stepper in steppers:
            stepper.param_groups[0]["lr"] = RATE * min(step / 50, 1, 2 * (1 - step / given.steps))
            stepper.step()
        mean += loss.item() / 100
        if step % 100 == 0:
            print(f"step {step}: loss {mean:.4f}", flush=True)
            torch.save([step, *(each.state_dict() for each in stateful)], state)
            save(network, given.output)
            mean = 0.0


if __name__ == "__main__":
    main()
