"""The diffusion engine's loaders, sampler and trainers in a real ComfyUI server."""

import asyncio
import shutil

import numpy as np
import pytest
import torch
from comfyui_host import Refused, serve
from graphs import batch, close, core, grey, heads, listed, node, prompt_for, show
from PIL import Image
from safetensors.torch import load_file
from stand_in_flame import answer, save_stand_in
from test_conversion import LIGHT
from test_train_command import shots

import facewright
from facewright.media.samples import SAMPLES
from facewright.model_loaders.checkpoints import read_checkpoint
from facewright.model_loaders.deca import load_estimator

pytestmark = pytest.mark.comfyui

WOMAN, MAN = (node("Sample", sample=name) for name in ("woman", "man"))
BACKBONE = node("LoadBackbone")
STARTER = {"backbone": BACKBONE, "controlnet": node("LoadControlNet")}
TURNED = node("EditPose", heads=heads(WOMAN), yaw=10)
PREPARED = node("PreparePhotos", folder="顔/one", variants=1, crosses=0)
BRIEF = {"steps": 2, "batch": 2}


def sampler(**inputs):
    return node("MaskedDDIMSampler", **{"heads": TURNED, "steps": 3, **STARTER, **inputs})


def stock(base, tracker_files):
    (base / "models" / "facewright").mkdir(parents=True)
    for path in tracker_files:
        shutil.copy(path, base / "models" / "facewright")
    return base


@pytest.fixture(scope="module")
def server(tmp_path_factory, tracker_files):
    base = stock(tmp_path_factory.mktemp("comfyui"), tracker_files)
    for folder, name in (("顔/one", "woman"), ("labelled/smile/yes", "smile"), ("labelled/smile/no", "man")):
        shots(base / "input" / folder, name)
    with serve(base) as started:
        yield started


def test_every_stage_together_is_the_function(server):
    looks = node("SemanticEncode", heads=TURNED, backbone=BACKBONE)
    looks = node("EditAttributes", semantics=looks, directions=node("LoadAttributes"), attributes="age=0.3")
    start, schedule = (
        node("DDIMInvert", heads=TURNED, inversion_steps=4, **STARTER),
        node("MaskSchedule", schedule="D"),
    )
    result, plot = show(
        server, sampler(semantics=looks, inversion=start, schedule=schedule, seed=5), schedule[1]
    )
    asked = {
        "attributes": "age=0.3",
        "invert": True,
        "inversion_steps": 4,
        "schedule": "D",
        "seed": 5,
        "steps": 3,
    }
    assert close(result[0], facewright.edit(SAMPLES["woman"], engine="diffusion", yaw=10, **asked))
    assert plot.shape == (1, 400, 640, 3)


def test_one_face_takes_each_of_a_batch_of_looks(server):
    looks = node("SemanticEncode", heads=heads(batch(MAN, node("Sample", sample="smile"))), backbone=BACKBONE)
    mixed, unseen = show(
        server, sampler(semantics=looks, guide=False), grey(sampler(guide=False, detail=0)[1])
    )
    assert len(mixed) == 2 and not close(*mixed) and unseen[0, 320, 320, 0] == 255


def test_training_nodes_write_what_the_loaders_list(server):
    backbone = node("TrainBackbone", examples=PREPARED, name="mine", **BRIEF)
    control = node("TrainControlNet", examples=PREPARED, backbone=backbone, name="mine é", **BRIEF)
    directions = node("FitAttributes", backbone=backbone, folder="labelled", name="smiles")
    personal = node("Personalise", **STARTER, folder="顔/one", name="her", variants=0, **BRIEF)
    prompt, ids = prompt_for(server, backbone, control, directions, personal)
    assert [len(pictures) for pictures in map(server.run(prompt).get, ids)] == [2, 2, 0, 4]
    assert listed(server, "LoadBackbone") == [
        "starter",
        "diffae_ffhq256",
        "her.safetensors",
        "mine.safetensors",
    ]
    assert listed(server, "LoadControlNet") == ["starter", "her-control.safetensors", "mine é.safetensors"]
    assert listed(server, "LoadAttributes")[2:] == ["smiles.safetensors"]
    saved = {
        "backbone": node("LoadBackbone", file="her.safetensors"),
        "controlnet": node("LoadControlNet", file="her-control.safetensors"),
    }
    loaded, direct = show(server, sampler(**saved), sampler(backbone=personal, controlnet=personal[1]))
    assert close(loaded, direct)
    with pytest.raises(Refused, match="trained on another backbone"):
        show(server, sampler(backbone=saved["backbone"]))


def cancelled(server, end, total):
    """Interrupts a node once it is under way. Returns how the job ended, and how many previews came."""
    import aiohttp  # ComfyUI's, present once the server is set up

    async def watch():
        previews = 0
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{server.address}/ws?clientId=me") as ws,
        ):
            job = server.queue(prompt_for(server, end)[0], client_id="me")
            async for message in ws:
                if message.type == aiohttp.WSMsgType.BINARY:
                    previews += 1
                    continue
                kind, data = message.json()["type"], message.json()["data"]
                assert kind not in ("execution_error", "execution_success"), data
                if kind == "progress" and data["max"] == total and data["value"] > 2:
                    server.fetch("/interrupt", {})
                    return server.wait(job)["status"]["messages"][-1][0], previews

    return asyncio.run(watch())


def test_the_sampler_shows_previews_and_can_be_cancelled(server):
    many = heads(core("RepeatImageBatch", image=WOMAN, amount=8))
    ending, previews = cancelled(
        server, node("Save", images=sampler(heads=many, steps=250, guide=False)), 250
    )
    assert ending == "execution_interrupted" and previews


def test_cancelled_training_keeps_its_state(server):
    ending, _ = cancelled(
        server, node("TrainBackbone", examples=PREPARED, name="long", steps=400, batch=2), 400
    )
    state = load_file(server.base / "output/facewright-training/runs/long/state.safetensors")
    assert ending == "execution_interrupted" and 2 < len(state["losses"]) < 400
    assert not (server.base / "models/facewright/long.safetensors").exists()


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (node("PreparePhotos", folder="../models"), "within ComfyUI's input folder"),
        (node("PreparePhotos", folder="/"), "within ComfyUI's input folder"),
        (node("TrainBackbone", examples=PREPARED, name="../away"), "a plain name without folders"),
        (
            node("Save", images=sampler(backbone=node("LoadBackbone", file="diffae_ffhq256"))),
            "is missing. Get it",
        ),
        (node("Save", images=sampler(backbone=node("LoadBackbone", hub="a/b/c.ckpt"))), "only .safetensors"),
        (
            node("Save", images=sampler(inpaint=core("SolidMask", value=0, width=64, height=64))),
            "the empty one",
        ),
        (node("Save", images=sampler(estimator=node("LoadEstimator"))), "never downloads it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_remedy(server, end, words):
    with pytest.raises(Refused) as caught:
        server.run(prompt_for(server, end)[0])
    assert words in str(caught.value)


def test_in_half_precision_with_deca(tmp_path, tracker_files, models, woman):
    """ComfyUI casts the networks. The starter, trained on the built-in head, runs from DECA's estimate."""
    path = save_stand_in(models.head, stock(tmp_path, tracker_files) / "models" / "facewright")
    estimator, stored = load_estimator(path), dict(read_checkpoint(path).tensors)
    answer(estimator, woman.main.fitted, woman.main.face.landmarks, LIGHT)
    torch.save(stored | estimator.network.coarse.state_dict(prefix="E_flame."), tmp_path / "answering.tar")
    (tmp_path / "answering.tar").replace(path)
    flame = node(
        "Estimate", faces=node("FindFaces", image=WOMAN), estimator=node("LoadEstimator", file="deca")
    )
    with serve(tmp_path, "--bf16-unet") as server:
        normals = (node("RenderSnapshots", heads=each) for each in (flame, heads(WOMAN)))
        own, converted, first, second = show(
            server, sampler(), sampler(heads=node("EditPose", heads=flame, yaw=10)), *normals
        )
    expected = np.asarray(facewright.edit(SAMPLES["woman"], engine="diffusion", yaw=10, steps=3), int)
    moved = np.abs(expected - np.asarray(Image.open(SAMPLES["woman"]))).mean()
    assert np.abs(own - expected).mean() < 0.1 and np.abs(converted - expected).mean() < 0.3 * moved
    assert 0 < np.abs(first - second).mean() < 5
