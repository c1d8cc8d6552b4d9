"""Networks small enough to train in a test, and made-up examples for them."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file

from facewright.core.host import Host
from facewright.model_loaders.diffusion import Backbone, ControlNet, Weights
from facewright.networks.controlnet import FaceControlNet
from facewright.networks.diffae import DiffAE, DiffAEConfig
from facewright.networks.models import fingerprint
from facewright.training import loop, recipes
from facewright.training.examples import Examples
from facewright.training.presets import PRESETS, Training
from facewright.training.processes import processes
from facewright.training.results import Run

CONFIG = DiffAEConfig(16, 1.0, (8, 32), (8, 8), 1, (), 8, 2, 0.0, 2, True, "picture")
PRESET = replace(PRESETS["starter"], config=CONFIG)


def randomised(network, seed):
    """Every layer does something, which those of a fresh network do not."""
    generator = torch.Generator().manual_seed(seed)
    for parameter in network.requires_grad_(False).parameters():
        parameter.copy_(0.1 * torch.randn(parameter.shape, generator=generator))
    return network.eval()


def weights(seed=0, config=CONFIG, head="built-in"):
    network = randomised(DiffAE(config), seed)
    backbone = Backbone("toy", network, (fingerprint(network),))
    control = ControlNet("toy-control", randomised(FaceControlNet(config), seed), backbone.lineage[0], head)
    return Weights(backbone, control)


def examples(folder):
    """Each picture is a flat colour, which its shading snapshot gives away."""
    files = [folder / "examples" / f"{index}.safetensors" for index in range(8)]
    files[0].parent.mkdir(exist_ok=True)
    for index, file in enumerate(files):
        if not file.exists():
            colours = torch.randint(256, (1, 3, 3, 1, 1), generator=torch.Generator().manual_seed(index))
            save_file({"views": colours.repeat(1, 1, 3, 16, 16).byte()}, file)
    return Examples(tuple(files[2:]), tuple(files[:2]), 3, 16, 1.0, "built-in", ())


def train(folder, name, host=None, preset=PRESET, **asked):
    """The path of a backbone."""
    run = Run(folder / f"{name}.safetensors", folder)
    asked = Training(**{"steps": 8, "batch": 5, "precision": "float32", **asked})
    recipes.train_backbone(recipes.Lesson(examples(folder), preset, asked, host or Host()), run)
    return run.output


def in_two_processes(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = ["--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address, *arguments]
    subprocess.run(command, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, check=True, timeout=300)


class Stalling(Host):
    def progress(self, done, total):
        if done == 5:
            print("stalled", flush=True)
            sys.stdin.read()


if __name__ == "__main__":
    loop.SAVE_EVERY = 0
    assert processes().num_processes == (2 if sys.argv[2] == "pair" else 1)
    train(Path(sys.argv[1]), sys.argv[2], Stalling() if sys.argv[2] == "killed" else Host())
