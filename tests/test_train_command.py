"""`facewright train`, from a folder of photos to weights that edit."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy
from PIL import Image, ImageOps
from safetensors import safe_open

import facewright
from facewright.cli import main
from facewright.core.host import Host
from facewright.media.samples import SAMPLES
from facewright.model_loaders.diffusion import load_attributes, load_backbone, load_control
from facewright.training.denoising import _mirrored
from facewright.training.examples import Multiplying, Workshop, prepare, read_views
from facewright.training.personal import personal_examples
from facewright.training.photos import by_content
from facewright.training.presets import PRESETS, STARTER, Preparing

BRIEF = "--steps 2 --batch 2 --variants 0 --crosses 0"


def shots(folder, name, count=5):
    folder.mkdir(parents=True)
    for index in range(count):
        Image.open(SAMPLES[name]).resize((256, 256)).rotate(3 * index).save(folder / f"{index}.JPG", "JPEG")
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, tracker_files):
    monkeypatch.chdir(tmp_path)
    shots(tmp_path / "faces", "woman")

    def command(line):
        return main(["train", *line.split()]), *capsys.readouterr()

    return command


def test_bad_files_are_reported_and_skipped(run, tmp_path):
    faces = tmp_path / "faces"
    (faces / "cut.jpg").write_bytes((faces / "0.JPG").read_bytes()[:900])
    Image.new("RGB", (99, 99), "teal").save(faces / "wall.png")
    shutil.copy(faces / "1.JPG", faces / "copy é.jpg")
    for unseen in ("._0.JPG", "0.txt"):
        (faces / unseen).write_text("not a photo")
    status, out, _ = run("prepare faces --variants 0 --crosses 0")
    assert status == 0 and out.startswith("5 photos to train on, 0 held out, 2 skipped.")
    assert "cut.jpg' is damaged" in out and "No face was found in the photo 'faces/wall.png'" in out


def test_a_new_set_trains_and_edits(run):
    assert run(f"backbone faces -o b.safetensors --half {BRIEF}")[0] == 0
    assert run(f"control faces -o c.safetensors --backbone b.safetensors {BRIEF}")[1].endswith(
        "c.safetensors\n"
    )
    own = {"engine": "diffusion", "backbone": "b.safetensors", "steps": 2, "guide": False}
    on, off = (facewright.edit("faces/0.JPG", controlnet=name, **own) for name in ("c.safetensors", "none"))
    assert not np.array_equal(on, off)
    with pytest.raises(facewright.FacewrightError, match="trained on another backbone"):
        facewright.edit("faces/0.JPG", controlnet="starter", **own)


def test_personalising_writes_a_pair_that_keeps_the_attributes(run, tmp_path):
    assert run("personalise faces -o me.safetensors --steps 2 --batch 2")[1].split()[-2:] == [
        "me.safetensors",
        "me-control.safetensors",
    ]
    backbone, control = (
        load_backbone(tmp_path / "me.safetensors"),
        load_control(tmp_path / "me-control.safetensors"),
    )
    assert len(set(backbone.lineage)) == 2 and control.backbone == backbone.lineage[0]
    own = {"backbone": "me.safetensors", "controlnet": "me-control.safetensors", "steps": 3}
    aged = facewright.edit("faces/0.JPG", engine="diffusion", attributes="age=0.5", **own)
    assert not np.array_equal(aged, Image.open("faces/0.JPG"))


def test_personalising_further_in_two_processes_keeps_both_pairs(run, tmp_path):
    brief = "personalise . -o me.safetensors --batch 2 --variants 0 --steps"  # its work lies among the photos
    assert run(f"{brief} 1")[0] == 0
    toy.in_two_processes("-m", "facewright", "train", *brief.split(), "2")
    for names in (("me", "me-control"), ("me-earlier-1", "me-control-earlier-1")):
        backbone, control = (tmp_path / f"{name}.safetensors" for name in names)
        assert load_control(control).backbone == load_backbone(backbone).lineage[0]


def test_a_photo_that_is_taken_out_lends_its_skin_no_more(tmp_path, models):
    folder, shop = shots(tmp_path / "faces", "man", 4), Workshop(tmp_path, models, Host())

    def donors():
        files = prepare(folder, STARTER, Multiplying(0, 2), shop).files
        return {key for file in files for key in safe_open(file, "pt").metadata()["donors"].split()}

    assert len(donors()) > 1
    for index in range(3):
        (folder / f"{index}.JPG").unlink()
    assert donors() == set(by_content([folder / "3.JPG"], Host())[0])


def test_a_large_backbone_gets_the_papers_recipe():
    large = toy.weights(config=replace(toy.CONFIG, size=128)).backbone
    assert Preparing().chosen(large).control == PRESETS["paper"].control
    assert Preparing().chosen(large).config.size == 128 and Preparing().chosen(None) == PRESETS["starter"]


def test_attributes_are_fitted_from_labelled_folders(run, tmp_path):
    shots(tmp_path / "labelled/Broad smile/yes", "smile")
    shots(tmp_path / "labelled/Broad smile/no", "woman")
    status, out, _ = run("attributes labelled -o a.safetensors")
    assert status == 0 and "Broad smile: 5 with, 5 without." in out
    (name, found), *others = load_attributes(tmp_path / "a.safetensors").directions.items()
    assert (name, others) == ("broad_smile", []) and found.norm() > 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("backbone faces", "Give -o OUT.safetensors"),
        ("backbone faces -o b.ckpt", "ends in .safetensors"),
        ("backbone gone -o b.safetensors", "'gone' is not a folder"),
        ("backbone faces -o b.safetensors --steps 1.5", "Give a whole number"),
        ("backbone faces -o b.safetensors --controlnet none", "has no part in `train backbone`"),
        ("attributes faces -o a.safetensors", "glasses/yes"),
        ("personalise faces -o p.safetensors --controlnet none", "tunes a Face-ControlNet too"),
        ("personalise few -o p.safetensors", "Give 5 to 20 of one person"),
        ("prepare few/empty", "no photo with a usable face"),
    ],
)
def test_errors_name_the_remedy(run, tmp_path, line, words):
    (shots(tmp_path / "few", "man", 2) / "empty").mkdir()
    status, _, error = run(line)
    assert status == 1 and words in error


def test_variants_differ_and_are_made_once(tmp_path, models):
    folder, shop = shots(tmp_path / "faces", "man", 2), Workshop(tmp_path, models, Host())
    examples = prepare(folder, STARTER, Multiplying(2, 1), shop)
    views, made = read_views(examples.files[0]), examples.files[0].stat().st_mtime_ns
    assert views.shape == (2, 3, 9, 64, 64) and examples.views == 6
    assert not views[0, 0, :3].equal(views[0, 1, :3]) and not views[0, 0, 3:].equal(views[0, 1, 3:])
    assert prepare(folder, STARTER, Multiplying(2, 1), shop).files[0].stat().st_mtime_ns == made


def test_mirroring_an_example_is_preparing_its_mirror_image(tmp_path, models, astronaut):
    views = []
    for name, picture in (("own", astronaut.rotate(20)), ("mirrored", ImageOps.mirror(astronaut.rotate(20)))):
        (tmp_path / name).mkdir()
        picture.save(tmp_path / name / "face.png")
        (file,) = prepare(
            tmp_path / name, STARTER, Multiplying(0, 0), Workshop(tmp_path, models, Host())
        ).files
        views.append(read_views(file)[0] / 127.5 - 1)
    assert (_mirrored(views[0]) - views[1]).abs().mean((0, 2, 3)).max() < 0.1


def test_personal_snapshots_share_the_mean_shape(tmp_path, models):
    folder, shop = shots(tmp_path / "faces", "woman", 4), Workshop(tmp_path, models, Host())
    shutil.copy(SAMPLES["man"], folder)
    weights = toy.weights(config=STARTER)
    own, mean = (
        prepare(folder, STARTER, Multiplying(0, 0), shop),
        personal_examples(folder, weights, 0, shop),
    )
    own, mean = (torch.cat([read_views(file)[0] for file in each.files]) for each in (own, mean))
    assert own[:, :3].equal(mean[:, :3]) and not any(map(torch.equal, own[:, 3:], mean[:, 3:]))
