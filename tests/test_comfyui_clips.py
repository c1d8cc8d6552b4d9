"""Clips, masks and saved faces in a real ComfyUI server."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from comfyui_host import Refused, serve
from graphs import batch, close, core, grey, heads, listed, load, node, prompt_for, show
from PIL import Image, ImageDraw
from scenery import WALL, change, head, portrait
from test_comfyui import stocked

import facewright

pytestmark = [pytest.mark.comfyui, pytest.mark.filterwarnings("ignore::facewright.FacewrightWarning")]

WOMAN, MAN, BLANK = portrait("woman"), portrait("man"), Image.new("RGB", (192, 192), WALL)
FRAMES, CLIP = [BLANK, WOMAN, WOMAN], batch(batch(load("blank"), load("woman")), load("woman"))
PATCH = Image.new("RGB", (192, 192))
ImageDraw.Draw(PATCH).rectangle((100, 110, 160, 150), "white")
PROTECT = core("ImageToMask", image=load("patch"), channel="red")


@pytest.fixture(scope="module")
def server(tmp_path_factory, tracker_files):
    pictures = {"woman": WOMAN, "man": MAN, "blank": BLANK, "patch": PATCH, "cutout": head("woman", 192)}
    base = stocked(tmp_path_factory.mktemp("模型 é"), pictures)
    (base / "custom_nodes").mkdir()
    shutil.copy(Path(__file__).with_name("probes.py"), base / "custom_nodes")
    with serve(base) as started:
        yield started


def latent(source, target):
    networks = {"recogniser": node("LoadRecogniser"), "unsup3d": node("LoadUnsup3D")}
    identity = node("ArcFaceEmbed", heads=source, recogniser=networks["recogniser"])
    for name in ("DepthEmbed", "AlbedoEmbed"):
        identity = node(name, heads=source, unsup3d=networks["unsup3d"], identity=identity)
    inverted = node("InvertToLatent", heads=target, e4e=node("LoadE4E"))
    return node(
        "Decode",
        latent=node(
            "LatentFusion", mappers=node("LoadMappers"), latent=inverted, source=identity, **networks
        ),
    )


def test_every_engine_passes_a_blank_frame_through_and_says_so(server):
    found, source = heads(CLIP), heads(load("man"))
    turned = node("EditPose", heads=found, yaw=10)
    ends = [
        node("EditFace", image=CLIP, yaw=10),
        node("WarpPhoto", heads=node("TransferIdentity", source=source, target=found)),
        node(
            "MaskedDDIMSampler",
            heads=turned,
            backbone=node("LoadBackbone"),
            controlnet=node("LoadControlNet"),
        ),
        latent(source, found),
    ]
    expected = [
        facewright.edit(FRAMES, yaw=10),
        facewright.swap(MAN, FRAMES),
        facewright.edit(FRAMES, yaw=10, engine="diffusion"),
        facewright.swap(MAN, FRAMES, engine="latent"),
    ]
    for result, wanted in zip(show(server, *ends), expected, strict=True):
        assert close(result, np.stack(wanted)) and np.array_equal(result[0], BLANK)
    prompt, ids = prompt_for(
        server, *(core("PreviewAny", source=end[3 + (end.kind == "FacewrightDecode")]) for end in ends)
    )
    texts = server.wait(server.queue(prompt))["outputs"]
    assert all("Skipped frame 0 (1 of 3" in texts[key]["text"][0] for key in ids)
    with pytest.raises(Refused, match="picture 1 of 3"):
        show(server, node("SwapFace", source=load("man"), target=CLIP, unusable="stop"))


def test_keyframes_drive_any_slider(server):
    ramp = node("Keyframes", keyframes="0:0, 2:12")
    staged = node("WarpPhoto", heads=node("EditPose", heads=heads(load("woman")), yaw=ramp))
    spanning = node("EditFace", image=CLIP, yaw=node("Keyframes", keyframes="0:0, 100%:12", clip=CLIP))
    quick, staged, spanning = show(server, node("EditFace", image=load("woman"), yaw=ramp), staged, spanning)
    assert close(quick, np.stack(facewright.edit(WOMAN, yaw=[0, 6, 12]))) and close(staged, quick)
    assert close(spanning, np.stack(facewright.edit(FRAMES, yaw=[0, 6, 12])))


def test_alpha_moves_with_the_outline_and_is_otherwise_kept(server):
    cutout, alpha = load("cutout"), np.array(head("woman", 192))[..., 3]
    turned, lit = (
        node("EditFace", image=cutout, alpha=cutout[1], **more)
        for more in ({"roll": 15}, {"light_azimuth": 50})
    )
    prompt, ids = prompt_for(server, *(node("Save", images=end, alpha=end[2]) for end in (turned, lit)))
    shown = server.run(prompt)
    moved, kept = (np.array(shown[key][0]) for key in ids)
    assert np.array_equal(kept[..., 3], alpha) and change(moved[..., 3], alpha).mean() > 3
    assert close(moved, facewright.edit(head("woman", 192), roll=15))
    assert show(server, turned)[0].shape[-1] == 3


def test_protect_and_the_placeholder_mask(server):
    woman = load("woman")
    found = node("Estimate", faces=node("FindFaces", image=woman, protect=PROTECT))
    nothing = node("EditFace", image=woman, smile=1, protect=woman[1], alpha=woman[1])
    swapped, plain, alpha = show(server, latent(heads(load("man")), found), nothing, grey(nothing[2]))
    assert not change(swapped[0], WOMAN)[110:150, 100:160].any() and change(swapped[0], WOMAN).mean() > 1
    assert close(plain[0], facewright.edit(WOMAN, smile=1)) and not alpha.any()


def test_a_face_is_saved_from_several_photos_and_used_again(server):
    photos = heads(batch(load("man"), load("man")))
    server.run(prompt_for(server, node("SaveFace", heads=photos, name="é 模型"))[0])
    (name,) = (name for name in listed(server, "LoadFace") if name != "none")
    swap = node("TransferIdentity", source=node("LoadFace", file=name), target=heads(load("woman")))
    assert change(show(server, node("WarpPhoto", heads=swap))[0][0], facewright.swap(MAN, WOMAN)).mean() < 1
    with pytest.raises(Refused, match="plain name"):
        server.run(prompt_for(server, node("SaveFace", heads=photos, name="../out"))[0])


def test_crops_of_a_clip_with_a_gap_go_back(server):
    crops = node("CropFace", faces=node("FindFaces", image=CLIP), size=128)
    faces, pasted = show(
        server, crops, node("PasteFace", crops=core("ImageInvert", image=crops), placement=crops[1])
    )
    assert len(faces) == 2 and [change(*pair).any() for pair in zip(pasted, FRAMES, strict=True)] == [
        False,
        True,
        True,
    ]


def test_cores_landmarks_stand_in_for_our_tracker(server, look):
    points = look(WOMAN).main.face.landmarks.tolist()
    given = core("StoredLandmarks", frames=json.dumps([[], [points], [points]]), side=192)
    found = node("Estimate", faces=node("FacesFromLandmarks", image=CLIP, face_landmarks=given))
    (result,) = show(server, node("WarpPhoto", heads=node("EditPose", heads=found, yaw=10)))
    assert change(result, np.stack(facewright.edit(FRAMES, yaw=10))).mean() < 0.1


def test_ten_runs_and_an_unload_give_the_memory_back(server):
    def held(runs):
        for run in runs:
            target = heads(core("ImageScaleBy", image=load("woman"), scale_by=1 + run / 20))
            sampled = node("MaskedDDIMSampler", heads=target, backbone=node("LoadBackbone"))
            show(server, latent(heads(load("man")), target) if run % 2 else sampled)
        server.fetch("/free", {"unload_models": True, "free_memory": True})
        for attempt in range(2):  # the server unloads between prompts
            prompt, (key,) = prompt_for(server, core("TensorBytes", attempt=attempt))
            answer = server.wait(server.queue(prompt))["outputs"][key]["bytes"][0]
        return answer

    before = held(range(2))
    assert held(range(2, 12)) - before < 200_000
