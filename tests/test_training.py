"""The training loop and its recipes, at toy size."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import toy
from PIL import Image
from safetensors.torch import load_file

from facewright import FacewrightError
from facewright.core.host import Host
from facewright.model_loaders.diffusion import Weights, load_backbone, load_control
from facewright.training import recipes
from facewright.training.attributes import ACROSS, direction, untinted
from facewright.training.denoising import Denoising, Drawing, example
from facewright.training.optimisers import orthogonalised
from facewright.training.presets import PRESETS, Training
from facewright.training.results import Run
from facewright.training.steps import fresh_state, update
from facewright.training.tasks import Plan, Task

DATA = Path(__file__).parent / "data"


def apart(first, second):
    first, second = load_file(first), load_file(second)
    return max(float((first[key] - second[key]).abs().max()) for key in first)


def losses(folder, name):
    return load_file(folder / "runs" / name / "state.safetensors")["losses"]


class Cancelling(Host):
    def progress(self, done, total):
        if done == 3:
            raise KeyboardInterrupt


def test_the_backbone_learns_and_shows_its_work(tmp_path):
    path = toy.train(tmp_path, "first", steps=120, batch=16)
    assert losses(tmp_path, "first")[-30:].mean() < 0.85 * losses(tmp_path, "first")[:30].mean()
    assert load_backbone(path).network.config == toy.CONFIG
    assert Image.open(tmp_path / "runs/first/samples.png").size == (8 * 16, 3 * 16)
    assert len(Image.open(tmp_path / "runs/first/loss.png").getcolors(10**4)) > 10


def test_face_controlnet_trains_in_inference_mode_and_leaves_the_backbone_alone(tmp_path):
    with torch.inference_mode():  # as in ComfyUI, where the loader's weights are inference tensors
        backbone = load_backbone(toy.train(tmp_path, "backbone", steps=30))
        before = {key: value.clone() for key, value in backbone.network.state_dict().items()}
        run, asked = Run(tmp_path / "control.safetensors", tmp_path), Training(30, 8, precision="float32")
        recipes.train_control(
            backbone, recipes.Lesson(toy.examples(tmp_path), toy.PRESET, asked, Host()), run
        )
    assert all(value.equal(before[key]) for key, value in backbone.network.state_dict().items())
    control = Weights(backbone, load_control(run.output)).control
    assert control.head == "built-in" and all(gate.weight.any() for gate in control.network.gates)


def test_only_face_controlnet_gets_gradients(tmp_path):
    weights, files = toy.weights(), toy.examples(tmp_path).files
    objective = Denoising(weights.backbone.network, weights.control.network.requires_grad_()).train()
    objective({name: value[None] for name, value in example(files, 3, Drawing(), 0, 0).items()}).backward()
    assert not objective.backbone.training
    assert all(each.grad is None for each in objective.backbone.parameters())
    assert all(each.grad is not None for each in objective.control.parameters())


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("optimiser", ["muon", "adamw"])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, precision, optimiser):
    recipe = replace(toy.PRESET.backbone, plan=replace(toy.PRESET.backbone.plan, optimiser=optimiser))
    preset = replace(toy.PRESET, config=replace(toy.CONFIG, dropout=0.2), backbone=recipe)
    asked = {"preset": preset, "precision": precision, "steps": 5}
    with pytest.raises(KeyboardInterrupt):
        toy.train(tmp_path, "stopped", Cancelling(), **asked)
    assert len(losses(tmp_path, "stopped")) == 3 and not (tmp_path / "stopped.safetensors").exists()
    assert apart(toy.train(tmp_path, "stopped", **asked), toy.train(tmp_path, "whole", **asked)) == 0


@pytest.mark.parametrize("spoilt", ["weight", "bias"])
def test_an_overflow_in_float16_skips_the_step_of_every_optimiser(spoilt):
    layer, plan = torch.nn.Linear(32, 32), Plan(1, 0.1, steps=2, optimiser="muon", precision="float16")
    task, before = Task(layer, None, [], None, {}), [each.clone() for each in layer.parameters()]
    state = fresh_state(task, plan, torch.device("cpu"))
    scale = state.scaler.get_scale()
    state.scaler.scale(layer(torch.ones(32)).sum()).backward()
    getattr(layer, spoilt).grad[0] = torch.nan
    update(task, state, plan, 1.0)
    assert all(map(torch.equal, layer.parameters(), before)) and state.scaler.get_scale() < scale


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    command = [sys.executable, toy.__file__, tmp_path, "killed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "stalled\n"
        process.kill()
    assert len(losses(tmp_path, "killed")) == 5
    assert apart(toy.train(tmp_path, "killed"), toy.train(tmp_path, "whole")) == 0


def test_two_processes_train_as_one_does(tmp_path):
    alone = toy.train(tmp_path, "alone")
    toy.in_two_processes(toy.__file__, tmp_path, "pair")
    assert torch.allclose(losses(tmp_path, "pair"), losses(tmp_path, "alone"), atol=1e-5)
    assert apart(alone, tmp_path / "pair.safetensors") < 0.01 * apart(
        alone, toy.train(tmp_path, "brief", steps=1)
    )


def test_chunks_change_only_the_memory_that_a_step_takes(tmp_path):
    toy.train(tmp_path, "whole")
    toy.train(tmp_path, "chunked", chunk=2)
    assert torch.allclose(losses(tmp_path, "whole"), losses(tmp_path, "chunked"), atol=1e-5)


def test_the_result_is_the_moving_average(tmp_path):
    result, state = load_file(toy.train(tmp_path, "run")), load_file(tmp_path / "runs/run/state.safetensors")
    key = "out.2.weight"
    assert result[key].equal(state[f"average.backbone.{key}"])
    assert not result[key].equal(state[f"weights.backbone.{key}"])


def test_a_finished_run_can_be_taken_further(tmp_path):
    toy.train(tmp_path, "run", steps=2)
    first = losses(tmp_path, "run")
    toy.train(tmp_path, "run", steps=4)
    assert len(losses(tmp_path, "run")) == 4 and losses(tmp_path, "run")[:2].equal(first)
    toy.train(tmp_path, "run", steps=4)
    assert sorted(path.stem for path in tmp_path.glob("*.safetensors")) == ["run", "run-earlier-1"]
    assert apart(tmp_path / "run-earlier-1.safetensors", toy.train(tmp_path, "brief", steps=2)) == 0


def test_nothing_of_another_run_is_overwritten(tmp_path):
    path = toy.train(tmp_path, "run", steps=1)
    with pytest.raises(FacewrightError, match="differs in its batch"):
        toy.train(tmp_path, "run", batch=2)
    path.write_bytes(b"someone's weights")
    with pytest.raises(FacewrightError, match="this run did not write it"):
        toy.train(tmp_path, "run")
    assert path.read_bytes() == b"someone's weights"


def test_damaged_state_is_named(tmp_path):
    toy.train(tmp_path, "run", steps=1)
    state = tmp_path / "runs/run/state.safetensors"
    state.write_bytes(state.read_bytes()[:2000])
    with pytest.raises(FacewrightError, match=r"state.safetensors' is damaged.*delete that file"):
        toy.train(tmp_path, "run")


def test_a_loss_that_is_not_a_number_stops_the_run(tmp_path):
    broken = toy.weights().backbone
    broken.network.out[2].bias.fill_(torch.nan)
    run = Run(tmp_path / "control.safetensors", tmp_path)
    with pytest.raises(FacewrightError, match="stopped being a number at step 0"):
        recipes.train_control(
            broken, recipes.Lesson(toy.examples(tmp_path), toy.PRESET, Training(2, 2), Host()), run
        )
    assert not run.output.exists()


def test_version_1_state_resumes(tmp_path):
    (tmp_path / "runs/old").mkdir(parents=True)
    shutil.copy(DATA / "training-v1.safetensors", tmp_path / "runs/old/state.safetensors")
    stored = losses(tmp_path, "old").clone()
    toy.train(
        tmp_path,
        "old",
        preset=replace(toy.PRESET, config=replace(toy.CONFIG, widths=(2, 2), encoder_widths=(2,))),
        steps=5,
    )
    assert (
        len(stored) == 3 and losses(tmp_path, "old")[:3].equal(stored) and len(losses(tmp_path, "old")) == 5
    )


def test_the_paper_preset_is_table_2():
    paper, asked = PRESETS["paper"], Training()
    generic, personal = asked.plan(paper.control, 70_000), asked.plan(paper.personal_control, 20)
    assert (generic.steps, generic.batch, generic.rate, generic.ema) == (437_500, 32, 1e-4, 0.9999)
    assert (personal.steps, personal.batch, personal.rate, personal.ema) == (50, 4, 1e-5, 0)
    assert paper.config.size == 256 and generic.optimiser == personal.optimiser == "adamw"
    assert paper.control.drawing == paper.personal_control.drawing == Drawing(masking=(0.25, 0.75))
    assert paper.personal_backbone.drawing.masking == (0, 0)


def test_the_encoder_sees_a_masked_picture_unless_masking_is_off(tmp_path):
    files, recipe = toy.examples(tmp_path).files, PRESETS["paper"].control
    for number in range(18):
        masked, whole = (
            example(files, 3, Training(masking=on).drawing(recipe), 0, number) for on in (True, False)
        )
        assert 0.25 <= (masked["seen"] == 0).float().mean() <= 0.75
        assert whole["seen"].equal(whole["clean"])


def test_an_epoch_shows_every_view_once(tmp_path):
    files = toy.examples(tmp_path).files
    shown = {tuple(example(files, 3, Drawing(), 7, n)["clean"][:, 0, 0].tolist()) for n in range(18, 36)}
    assert len(shown) == 18


def test_orthogonalising_evens_out_singular_values():
    matrix = torch.randn(48, 20, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1, 20)
    values = torch.linalg.svdvals(orthogonalised(matrix))
    assert values.min() > 0.6 and values.max() < 1.25


def test_a_direction_leads_from_one_class_to_the_other():
    codes = torch.randn(2, 4000, 6, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 7)
    gap = torch.tensor([2.0, 0, 0, 0, 0, 0])
    assert torch.allclose(ACROSS * direction(codes[0] + gap, codes[1]), gap, atol=0.35)


def test_a_direction_leaves_the_tint_alone():
    codes = torch.randn(4000, 6, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(
        untinted(torch.ones(6), codes, 3 * codes[:, :2]), (torch.arange(6) > 1).float(), atol=0.1
    )
