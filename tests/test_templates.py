"""The templates in a real ComfyUI server, and what they share: samples, clips and weights from the Hub."""

import json
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
import write_workflows
from comfyui_host import PACK, Refused, serve, to_prompt
from graphs import close, core, node, prompt_for
from mock_hub import serving
from PIL import Image
from safetensors.torch import save_file

import facewright
from facewright.core.host import Host
from facewright.editing.masks import Masking, face_mask
from facewright.faces.choosing import Selection
from facewright.faces.estimate import estimate, find_faces
from facewright.media.labels import COMMENT, DIGITAL_SOURCE_TYPE, PNG_XMP_KEY
from facewright.media.pictures import read_picture, to_pil, to_tensor
from facewright.media.samples import SAMPLES, SCENES
from facewright.media.video import Sound, write_video
from facewright.model_loaders.assets import load_models
from facewright.model_loaders.folders import ASSETS
from facewright.model_loaders.library import Library
from facewright.model_loaders.tracker import tracker_folders
from facewright.swap_engines import LatentSwap
from facewright.swapping.decoding import Decoding
from facewright.swapping.fusion import Wish
from facewright.swapping.identity import Identity

pytestmark = pytest.mark.comfyui

WOMAN, MAN, SMILE = SAMPLES.values()
CLIPS = {"Swap in a clip": 32, "Animate a still": 25, "Drive a still with a clip": 32}  # frames
TRAININGS = ("Personalise", "Train DisControlFace", "Train ControlFace")
# What each workflow saves, in the API's terms.
PICTURES = {
    "Quick edit": lambda: [facewright.edit(WOMAN, yaw=15, smile=0.6)],
    "Edit stage by stage": lambda: [
        facewright.edit(MAN, yaw=-10, smile=0.4, brows=0.3, light_azimuth=-30, light_strength=0.5, jaw=0.3)
    ],
    "Copy an expression": lambda: [facewright.edit(WOMAN, like=SMILE, take=["expression"])],
    "Relight": lambda: [facewright.edit(MAN, light_azimuth=60, light_elevation=15, light_colour="#ffe8d0")],
    "Quick swap": lambda: [facewright.swap(MAN, WOMAN)],
    "Swap modes": lambda: [
        facewright.swap(WOMAN, MAN, mode) for mode in ("self", "structure", "texture", "full")
    ],
    "DisControlFace stage by stage": lambda: [facewright.edit(WOMAN, engine="diffusion", yaw=12, smile=0.5)],
    "Edit a group photo": lambda: [facewright.edit(SCENES["group"], faces=[0, 1], smile=0.8)],
    "Edit attributes": lambda: [facewright.edit(MAN, engine="diffusion", yaw=-8, attributes="age=0.3")],
    "Mix two people": lambda: [facewright.edit(WOMAN, engine="diffusion", appearance=MAN)],
    "Inpaint a face": lambda: [facewright.edit(WOMAN, engine="diffusion", inpaint=nose(WOMAN))],
    "ControlFace stage by stage": lambda: [facewright.swap(MAN, WOMAN, engine="latent")],
    "Swap from two people": lambda: [from_two(MAN, SMILE, WOMAN)],
    "Fit a swap": lambda: [facewright.swap(MAN, WOMAN, engine="latent", mappers="none")],
}


def portrait_of(path):
    models = load_models(tracker_folders())
    return estimate(find_faces(to_tensor(read_picture(path)), Selection(), models), models)


def nose(path):
    return face_mask(portrait_of(path), Masking("nose"))


def from_two(structure, texture, target):
    engine = LatentSwap({}, lambda: load_models(tracker_folders()), Library(tracker_folders(), Host()))
    wish = Wish(*engine.likenesses((portrait_of(structure), portrait_of(texture))).values(), Identity())
    return to_pil(engine.grant(wish, portrait_of(target), Decoding()).picture)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hub")) as started:
        yield started


@pytest.fixture(scope="module")
def server(tmp_path_factory, tracker_files, hub):
    base = tmp_path_factory.mktemp("templates")
    (base / "models" / "facewright").mkdir(parents=True)
    for path in tracker_files:
        shutil.copy(path, base / "models" / "facewright")
    with serve(base, environment=hub.environment) as started:
        yield started


def stored(name):
    return json.loads((write_workflows.FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def saved(server, prompt, workflow=None):
    shown = server.run(prompt, workflow)
    return [shown[key][0] for key, step in prompt.items() if step["class_type"] == "FacewrightSave"]


def test_the_template_browser_lists_every_one_with_its_thumbnail(server):
    names = write_workflows.WORKFLOWS.keys()
    assert set(json.loads(server.fetch("/workflow_templates"))[PACK]) == names
    assert {path.stem for path in write_workflows.FOLDER.glob("*.jpg")} == names
    assert len(names - {*PICTURES, *CLIPS, *TRAININGS}) == 2  # those for outside models


@pytest.mark.parametrize("name", write_workflows.WORKFLOWS)
def test_it_is_current_has_a_note_and_saves_with_a_label(server, name):
    current = write_workflows.text_of(write_workflows.built(name, server.nodes))
    assert stored(name) == json.loads(current), "Run `python scripts/write_workflows.py`."
    kinds = {each["type"] for each in stored(name)["nodes"]}
    savers = {kind for kind in kinds if "Save" in kind}
    assert "MarkdownNote" in kinds and savers in ({"FacewrightSave"}, {"FacewrightSaveVideo"})


@pytest.mark.parametrize("name", PICTURES)
def test_it_runs_as_opened(server, name):
    workflow = stored(name)
    prompt = to_prompt(workflow, server.nodes)
    pictures = saved(server, prompt, workflow)
    for picture, expected in zip(pictures, PICTURES[name](), strict=True):
        assert close(picture, expected)
        assert DIGITAL_SOURCE_TYPE in picture.text[PNG_XMP_KEY]
        assert json.loads(picture.text["workflow"]) == workflow
        assert json.loads(picture.text["prompt"]).keys() == prompt.keys()
    assert not any(np.array_equal(pictures[-1], Image.open(sample)) for sample in SAMPLES.values())


def test_every_stage_shows_a_small_labelled_preview(server):
    for name in ("Edit stage by stage", "DisControlFace stage by stage", "ControlFace stage by stage"):
        prompt = to_prompt(stored(name), server.nodes)
        shown = server.run(prompt)
        for key, step in prompt.items():
            if not step["class_type"].startswith(("FacewrightLoad", "FacewrightSave", "Preview")):
                (picture,) = shown[key]
                assert 256 <= max(picture.size) <= 768 and DIGITAL_SOURCE_TYPE.encode() in picture.info["xmp"]


def filmed(server, prompt, workflow=None):
    history = server.wait(server.queue(prompt, extra_data={"extra_pnginfo": {"workflow": workflow}}))
    (file,) = next(shown["images"] for shown in history["outputs"].values() if shown.get("animated"))
    return av.open(str(server.base / "output" / file["subfolder"] / file["filename"]))


@pytest.mark.parametrize("name", CLIPS)
def test_a_clip_is_saved_as_altered_with_its_workflow(server, name):
    with filmed(server, to_prompt(stored(name), server.nodes), stored(name)) as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]
        assert video.metadata["comment"] == COMMENT and json.loads(video.metadata["workflow"]) == stored(name)
        assert len(frames) == CLIPS[name] and not video.streams.audio and not close(frames[0], frames[12])


@pytest.mark.parametrize("channels", [1, 2])
def test_your_video_keeps_its_rate_and_its_sound(server, channels):
    tone, rate = 0.5 * (torch.arange(44100) * 0.06).sin().expand(channels, -1), Fraction(30000, 1001)
    frames = [Image.new("RGB", (64, 64), (8 * n, 90, 200)) for n in range(30)]
    write_video(frames, server.base / "input" / f"own-{channels}.mp4", None, rate, Sound(tone, 44100))
    sample = node("Sample", your_video=core("LoadVideo", file=f"own-{channels}.mp4"))
    prompt, _ = prompt_for(server, node("SaveVideo", images=sample, fps=sample[1], audio=sample[2]))
    with filmed(server, prompt) as video:
        assert video.streams.video[0].guessed_rate == rate and video.streams.video[0].frames == 30
        heard = np.concatenate([frame.to_ndarray() for frame in video.decode(audio=0)], 1)
    assert len(heard) == channels and heard.shape[1] == pytest.approx(48000, rel=0.06)
    assert heard[:, 5000:40000].std() == pytest.approx(float(tone.std()), rel=0.05)


@pytest.mark.parametrize("name", TRAININGS)
def test_a_training_runs_for_a_few_steps(server, name, astronaut, hopper):
    for folder in ("faces", "person"):
        (server.base / "input" / folder).mkdir(exist_ok=True)
        for number, photo in enumerate([astronaut, hopper, *map(Image.open, SAMPLES.values())]):
            photo.save(server.base / "input" / folder / f"{number}.png")
    prompt = to_prompt(stored(name), server.nodes)
    trainers = [step["inputs"] for step in prompt.values() if "name" in step["inputs"]]
    for step in prompt.values():
        step["inputs"] |= {key: 2 for key in ("steps", "batch", "variants") if key in step["inputs"]}
    assert [picture.size for picture in saved(server, prompt)] == [(640, 640)]
    for inputs in trainers:
        assert (server.base / "models" / "facewright" / f"{inputs['name']}.safetensors").exists()


def outside_models(server, name):
    return [
        server.base / "models" / model["directory"] / model["name"]
        for each in stored(name)["nodes"]
        for model in each["properties"].get("models", ())
    ]


def test_restoring_runs_with_a_stand_in_upscaler(server):
    from spandrel.architectures.Compact import Compact  # ComfyUI's, present once the server is set up

    (path,) = outside_models(server, "Restore with an upscale model")
    path.parent.mkdir(exist_ok=True)
    network = Compact(num_feat=8, num_conv=1, upscale=2)  # with no weights, it enlarges plainly
    save_file({key: 0 * value for key, value in network.state_dict().items()}, path)
    (picture,) = saved(server, to_prompt(stored("Restore with an upscale model"), server.nodes))
    assert 0 < np.abs(np.asarray(picture, int) - Image.open(WOMAN)).mean() < 3


def test_repainting_is_wired_rightly_and_lacks_only_its_models(server):
    for path in outside_models(server, "Repaint with a ControlNet"):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    with pytest.raises(Refused, match=r"^(CheckpointLoaderSimple|ControlNetLoader): "):
        server.run(to_prompt(stored("Repaint with a ControlNet"), server.nodes))


def test_a_shared_workflow_fetches_its_weights_or_says_that_they_are_private(server, hub):
    weights = (ASSETS / "starter" / "starter-attributes.safetensors").read_bytes()
    hub.repos["maker/faces"] = repo = {"private": True, "files": {"looks.safetensors": weights}}
    prompt = to_prompt(stored("Edit attributes"), server.nodes)
    loader = next(step for step in prompt.values() if step["class_type"] == "FacewrightLoadAttributes")
    loader["inputs"] = {"file": "only-on-the-makers-machine.safetensors", "hub": ""}
    with pytest.raises(Refused, match="There is no model called"):
        server.run(prompt)
    loader["inputs"]["hub"] = "hf:maker/faces/looks.safetensors@0123abc"
    with pytest.raises(Refused, match="its repository is private"):
        server.run(prompt)
    repo["private"] = False
    assert close(saved(server, prompt)[0], PICTURES["Edit attributes"]()[0])
