"""Training the starter's kind of networks, for a few steps."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from test_train_command import shots

from facewright import FacewrightError
from facewright.cli import main
from facewright.core.host import Host
from facewright.faces.head import rotation
from facewright.faces.landmarks import SIXTY_EIGHT, ffhq_frame
from facewright.faces.recognition import ffhq_face
from facewright.media.samples import SAMPLES
from facewright.model_loaders.formats import save
from facewright.model_loaders.latent import load_mappers
from facewright.model_loaders.library import Library
from facewright.networks.models import learning
from facewright.networks.regressor import landmarks, named
from facewright.networks.windows import ALIGNED, reframed, resized, window
from facewright.renderers.shading import lamp, rolled
from facewright.swapping.likeness import embedders
from facewright.training import parts
from facewright.training.examples import Workshop
from facewright.training.imitating import pictured, swap_of
from facewright.training.mappers import Teachers
from facewright.training.presets import Running
from facewright.training.results import Run
from facewright.training.state import State
from facewright.training.swaps import prepare_swaps
from facewright.training.targets import reading
from facewright.training.tasks import batched


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    photos = shots(tmp_path_factory.mktemp("parts") / "faces", "man", 2)
    (photos / "woman.jpg").write_bytes(SAMPLES["woman"].read_bytes())
    (photos / "broken.jpg").write_text("no picture")
    return photos


@pytest.fixture(scope="module")
def shop(folder, models):
    return Workshop(folder.parent, models, Host())


@pytest.fixture(scope="module")
def swaps(folder, shop):
    return prepare_swaps(folder, parts.SQUARE, shop)


def test_mixed_precision_moves_no_pixel_of_a_reframed_face():
    faces = torch.rand(1, 3, 256, 256)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = reframed(faces, 1.0, 0.8)
    assert mixed.equal(reframed(faces, 1.0, 0.8))


@pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs Apple's GPU")
def test_apples_gpu_reduces_by_any_ratio():
    faces = torch.rand(1, 3, 188, 188)
    assert resized(faces.to("mps"), 112).cpu().allclose(resized(faces, 112))


def test_a_framing_stands_on_the_bottom_edge(woman):
    whole, part = (
        ffhq_face(woman.picture, woman.main.face.landmarks, 128, share)[None] for share in (1, 0.8)
    )
    assert (reframed(whole, 1, 0.8) - part).abs().mean() < 0.03
    assert (reframed(part, 0.8, 1) - whole)[..., 28:, 15:113].abs().mean() < 0.03


@given(st.integers(0, 16), st.integers(0, 16), st.integers(1, 48))
def test_a_window_on_whole_pixels_is_a_plain_crop(top, left, side):
    faces = torch.arange(64.0 * 64).view(1, 1, 64, 64)
    place = tuple(each * ALIGNED // 64 for each in (top, left, side))
    assert window(faces, place, side).equal(faces[..., top : top + side, left : left + side])


@given(st.floats(-3, 3))
def test_a_rolled_light_follows_its_lamp(angle):
    direction = torch.tensor([0.6, -0.48, -0.64])
    turned = rotation(torch.tensor([0, 0, angle])) @ direction
    assert torch.allclose(rolled(lamp(direction), angle), lamp(turned), atol=1e-5)


def test_a_reading_gives_back_the_landmarks(woman):
    tilted = replace(woman.main, edited=replace(woman.main.fitted, angles=torch.tensor([0.3, 0.1, 0.4])))
    points = tilted.edited.landmarks(tilted.head)
    frame = ffhq_frame(points, 64, 0.8)
    read = named(reading(woman.picture, tilted, frame)[None])
    assert torch.allclose(
        64 * (landmarks(read, read)[0] + 0.5), frame.from_picture(points[SIXTY_EIGHT, :2]), atol=0.01
    )


def test_a_swaps_goal_has_what_its_lenders_have(swaps):
    assert (len(swaps.files), len(swaps.skipped)) == (3, 1)
    drawn = [swap_of(swaps.files, 0, number) for number in range(400)]
    for swap in drawn:
        assert swap.goal.file == swap.target.file
        assert swap.goal.owners() == (swap.texture.owners()[0], swap.structure.owners()[1])
    assert sum(swap.goal == swap.target for swap in drawn) / 400 == pytest.approx(0.09, abs=0.04)


def test_the_regressors_losses_reach_the_mappers_alone(swaps, tmp_path):
    library = Library((tmp_path,), Host())
    networks = embedders(library.recogniser("starter"), library.unsup3d("starter"))
    teachers = Teachers(
        library.e4e("starter"), networks, regressor=library.regressor("starter"), imitating=True
    )
    with learning(0):
        objective = teachers.objective(teachers.config("paper")).train()
        batch = batched(objective, [pictured(swaps.files, 0, number) for number in range(2)])
        terms = objective.terms(batch, *objective.swap(batch))
        for name in ("landmarks", "colour"):
            objective.zero_grad()
            terms[name].backward(retain_graph=True)
            reached = {
                key.split(".")[0] for key, value in objective.named_parameters() if value.grad is not None
            }
            assert reached == {"mappers"} and objective.mappers.levels[2].out.weight.grad.any(), name


def test_a_finished_run_gives_the_same_file_again(folder, shop):
    """Its state holds no batch norm's statistics."""
    run, reports = Run(folder.parent / "again.safetensors", folder.parent), []
    course = parts.Course(folder, Running(3, 4, precision="float32"), run, shop, reports.append)
    first, second = (parts.train_recogniser(course).network.state_dict() for _ in range(2))
    assert all(value.equal(second[key]) for key, value in first.items())
    assert first["input_layer.1.running_mean"].any() and "1 skipped" in reports[0]
    with pytest.raises(FacewrightError, match="a chunk of one"):
        parts.train_recogniser(replace(course, asked=Running(3, 7, 3)))


@pytest.mark.parametrize("part", ["recogniser", "unsup3d", "regressor", "e4e"])
def test_the_command_trains_each_part(folder, part, tracker_files):
    out = folder.parent / f"{part}.safetensors"
    command = ["train", part, str(folder), "-o", str(out), f"--work={folder.parent}"]
    assert main([*command, "--steps=3", "--batch=2"]) == 0
    assert getattr(Library((), Host()), part)(out).network.config.framing == parts.SQUARE.framing
    state = load_file(folder.parent / "runs" / part / "state.safetensors")
    moments = [value for key, value in state.items() if key.endswith(("exp_avg", "momentum"))]
    assert len(state["losses"]) == 3 and sum(bool(each.any()) for each in moments) > 0.8 * len(moments)


def test_mappers_for_the_starter_are_warmed_up(folder, tracker_files):
    out = folder.parent / "mappers.safetensors"
    assert (
        main(
            [
                "train",
                "mappers",
                str(folder),
                "-o",
                str(out),
                f"--work={folder.parent}",
                "--steps=2",
                "--batch=2",
            ]
        )
        == 0
    )
    assert load_mappers(out).partners == Library((), Host()).mappers("starter").partners
    assert len(load_file(folder.parent / "runs/mappers/warm-up/state.safetensors")["losses"]) > 1


def test_state_opens_after_its_config_gains_a_field(tmp_path):
    def state(**network):
        return State({"network": network}, {"a": torch.ones(1)}, {}, [], None)

    state(units=10).save(path := tmp_path / "state.safetensors")
    state(units=10, rows=0).load(path)
    with pytest.raises(FacewrightError, match="differs in its network"):
        state(units=9, rows=0).load(path)


def test_what_float16_cannot_hold_is_stored_whole(tmp_path):
    save(
        "e4e",
        {"small": torch.ones(1), "large": torch.tensor([1e6])},
        {},
        tmp_path / "a.safetensors",
        half=True,
    )
    stored = load_file(tmp_path / "a.safetensors")
    assert stored["small"].dtype == torch.float16 and stored["large"] == 1e6
