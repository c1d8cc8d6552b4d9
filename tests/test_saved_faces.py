"""One source from several photos, and its file."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import ImageDraw
from safetensors.torch import load_file, save_file
from scenery import change, portrait

import facewright
from facewright import FacewrightError, cli

WOMAN, MAN = portrait("woman", 256), portrait("man", 256)


def test_a_saved_face_swaps_as_its_photo_does(tmp_path):
    path = facewright.save_face(MAN, tmp_path / "é 模型.safetensors")
    direct = facewright.swap(MAN, WOMAN)
    assert change(facewright.swap(path, WOMAN), direct).mean() < 0.15 * change(WOMAN, direct).mean()
    assert change(facewright.swap(path, WOMAN, engine="latent"), WOMAN).mean() > 1
    assert facewright.save_face(MAN, path) == path and facewright.save_face(WOMAN, path).stem.endswith("-2")


def test_the_first_version_of_the_format_still_opens():
    direct, kept = (
        facewright.swap(each, WOMAN) for each in (MAN, Path(__file__).parent / "data/face-v1.safetensors")
    )
    assert change(kept, direct).mean() < 0.4 * change(WOMAN, direct).mean()


def test_merging_evens_out_each_photos_light():
    def shaded(side):
        shadow = 1 - 0.45 * np.exp(-(((np.arange(256) - 128 - side * 28) / 12) ** 2))[:, None]
        return torch.from_numpy(np.array(MAN) / 255 * shadow).float()

    plain, photos = facewright.swap(MAN, WOMAN), [shaded(-1), shaded(1), MAN]
    one, merged = (facewright.swap(each, WOMAN, pairing="merge") for each in (photos[0], photos))
    shadow = np.s_[120:180, 90:112]
    assert change(merged, plain)[shadow].mean() < 0.8 * change(one, plain)[shadow].mean()


def test_merging_fills_what_one_photo_hides():
    def patched(left):
        picture = MAN.copy()
        ImageDraw.Draw(picture).rectangle((left, 140, left + 50, 200), (40, 90, 200))
        return picture

    plain, photos = facewright.swap(MAN, WOMAN, "texture"), [patched(60), patched(146)]
    merged = change(facewright.swap(photos, WOMAN, "texture", pairing="merge"), plain)
    for photo, half in zip(photos, (np.s_[145:190, 85:108], np.s_[145:190, 148:171]), strict=True):
        assert merged[half].mean() < change(facewright.swap(photo, WOMAN, "texture"), plain)[half].mean()


def test_the_command_builds_and_uses_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in (("a", MAN), ("b", portrait("man")), ("her", WOMAN)):
        picture.save(f"{name}.png")
    assert cli.main(["face", "a.png", "b.png", "-o", "him.safetensors"]) == 0
    assert cli.main(["swap", "him.safetensors", "her.png", "-o", "out.png"]) == 0
    assert change(facewright.edit("out.png"), facewright.swap(MAN, WOMAN)).mean() < 1


@pytest.mark.parametrize(
    ("key", "value"),
    [("landmarks", torch.zeros(478, 3)), ("picture", torch.zeros(5)), ("shape", torch.zeros(3))],
)
def test_a_damaged_file_is_refused(tmp_path, key, value):
    tensors = load_file(Path(__file__).parent / "data/face-v1.safetensors") | {key: value}
    save_file(tensors, tmp_path / "bad.safetensors", {"format": "facewright-face", "version": "1"})
    with pytest.raises(FacewrightError, match=r"bad\.safetensors' does not fit"):
        facewright.swap(tmp_path / "bad.safetensors", WOMAN)
