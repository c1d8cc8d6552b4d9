"""Training ControlFace's mappers, on toy networks."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import toy
from safetensors.torch import load_file
from stand_in_flame import save_stand_in
from test_train_command import shots
from torch.utils.data import default_collate
from toy_latent import save_networks

import facewright
from facewright.cli import main
from facewright.core.host import Host
from facewright.media.samples import SAMPLES
from facewright.model_loaders.deca import load_estimator
from facewright.model_loaders.latent import load_e4e, load_recogniser, load_unsup3d
from facewright.networks.bisenet import BiSeNet, BiSeNetConfig
from facewright.networks.discriminator import Discriminator, DiscriminatorConfig
from facewright.networks.models import Model, learning
from facewright.networks.resnet import ResNetConfig
from facewright.swapping import losses
from facewright.swapping.likeness import embedders
from facewright.training import mappers
from facewright.training.presets import Running
from facewright.training.results import Run
from facewright.training.swapping import pair


@pytest.fixture(scope="module")
def files(tmp_path_factory, woman):
    return save_networks(tmp_path_factory.mktemp("latent"), woman)


def teachers(files, **others):
    e4e, recogniser, unsup3d = map(Path, files.values())
    critic = Model("critic", Discriminator(DiscriminatorConfig((4, 4, 4))), "critic")
    networks = embedders(load_recogniser(recogniser), load_unsup3d(unsup3d))
    return mappers.Teachers(load_e4e(e4e), networks, discriminator=critic, **others)


def test_the_recipe_is_the_papers(tmp_path):
    plan, files = mappers.PAPER, toy.examples(tmp_path).files
    assert (plan.batch, plan.rate, plan.steps) == (16, 5e-4, 400_000)
    assert plan.rate * mappers.DISCRIMINATOR_PACE == pytest.approx(5e-5)
    assert list(losses.WEIGHTS.values()) == [1, 10, 10, 0.1, 5, 1, 1, 0.05]
    drawn = [pair(files, 3, 0, number) for number in range(1500)]
    modes = Counter(
        (
            not each["structure"].equal(each["target"]),
            not each["texture"].equal(each["target"]),
            float(each["same"]),
        )
        for each in drawn
    )
    expected = {
        (True, True, 0): 0.49,
        (True, False, 0): 0.21,
        (False, True, 0): 0.21,
        (False, False, 1): 0.09,
    }
    assert {mode: count / len(drawn) for mode, count in modes.items()} == pytest.approx(expected, abs=0.035)


def test_every_loss_reaches_the_mappers_and_nothing_else(files, models, tmp_path):
    with torch.inference_mode():  # as ComfyUI loads them
        parser = BiSeNet(BiSeNetConfig(ResNetConfig((1, 1, 1, 1), 4, bottleneck=False)))
        estimator = load_estimator(save_stand_in(models.head, tmp_path))
        given = teachers(files, parser=Model("parser", parser), estimator=estimator)
    with learning(0):
        objective = given.objective(given.config("paper")).train()
        toy.randomised(objective.mappers, 0).requires_grad_(True)
        batch = default_collate([pair(toy.examples(tmp_path).files, 3, 0, 0)]) | {"same": torch.ones(1)}
        terms = objective.terms(batch, *objective.swap(batch))
        assert terms.keys() == losses.WEIGHTS.keys() and not any(
            part.training for part in objective.modules()
        )
        for name, term in terms.items():
            objective.zero_grad()
            term.backward(retain_graph=True)
            reached = {
                key.split(".")[0] for key, value in objective.named_parameters() if value.grad is not None
            }
            assert reached == {"mappers"} and objective.mappers.levels[2].out.weight.grad.any(), name


def test_the_discriminator_learns_at_a_tenth_of_the_rate_and_a_run_resumes(files, tmp_path):
    given, examples = teachers(files), toy.examples(tmp_path)

    def train(name, steps):
        asked, run = Running(steps, 2, precision="float32"), Run(tmp_path / f"{name}.safetensors", tmp_path)
        mappers.train_mappers(examples, given, given.config("paper"), asked, run, Host())
        return load_file(run.folder / "state.safetensors")

    first, key = train("resumed", 1), "final_linear.1.weight"
    moved = first[f"weights.discriminator.{key}"] - given.discriminator.network.state_dict()[key]
    assert float(moved.abs().max()) == pytest.approx(5e-5, rel=0.02)
    assert float(first["weights.mappers.levels.2.out.weight"].abs().max()) == pytest.approx(5e-4, rel=0.02)
    assert {key.split(".")[1] for key in first if key.startswith("weights")} == {"mappers", "discriminator"}
    resumed, whole = train("resumed", 3), train("whole", 3)
    assert all(value.equal(whole[key]) for key, value in resumed.items())


def test_the_command_trains_mappers_that_swap(files, tmp_path, capsys, tracker_files):
    out, flags = str(tmp_path / "mappers.safetensors"), [f"--{name}={path}" for name, path in files.items()]
    command = ["train", "mappers", str(shots(tmp_path / "faces", "man", 3)), "-o", out, f"--work={tmp_path}"]
    assert main([*command, *flags[:2]]) == 1 and "choose 'arcface-only'" in capsys.readouterr().err
    assert main([*command, *flags, "--steps=2", "--batch=2"]) == 0
    full, same = (
        facewright.swap(SAMPLES["man"], SAMPLES["woman"], mode, engine="latent", mappers=out, **files)
        for mode in ("full", "self")
    )
    assert not np.array_equal(full, same) and (tmp_path / "runs/mappers/samples.png").exists()
