"""Hard faces and files as people really save them, for every engine."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageCms, ImageDraw
from scenery import WALL, change, portrait

import facewright
from facewright import FacewrightError, NoFaceError, cli
from facewright.faces.atlas import unseen_landmarks
from facewright.faces.lips import lip_gap
from facewright.media.pictures import to_tensor

WOMAN, MAN = portrait("woman", 256), portrait("man", 256)
RUNS = {
    "photo edit": lambda picture: facewright.edit(picture, smile=0.6),
    "diffusion": lambda picture: facewright.edit(picture, engine="diffusion", smile=0.6),
    "photo swap": lambda picture: facewright.swap(MAN, picture),
    "latent swap": lambda picture: facewright.swap(MAN, picture, engine="latent"),
}


@pytest.mark.parametrize("run", RUNS)
def test_an_inverted_face_gives_the_inverted_result(run):
    upright = RUNS[run](WOMAN)
    assert (
        change(RUNS[run](WOMAN.rotate(180)).rotate(180), upright).mean() < 0.5 * change(WOMAN, upright).mean()
    )


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    "box", [(70, 95, 186, 225), (95, 0, 256, 256)], ids=["brow to chin", "cut by the edge"]
)
def test_a_face_that_does_not_fit_its_picture(run, box):
    part, whole = WOMAN.crop(box), RUNS[run](WOMAN).crop(box)
    assert change(RUNS[run](part), whole).mean() < 0.75 * change(part, whole).mean()


@pytest.mark.parametrize("engine", ["photo", "latent"])
def test_a_swap_keeps_a_yawn_and_a_wink(look, engine):
    target = facewright.edit(WOMAN, mouth_open=1, wink=1)
    before, after = (
        look(each).main.face.landmarks for each in (target, facewright.swap(MAN, target, engine=engine))
    )
    assert lip_gap(after) == pytest.approx(lip_gap(before), rel=0.2)
    shut, was_shut, open_eye = (
        (each[a] - each[b])[:2].norm()
        for each, a, b in ((after, 386, 374), (before, 386, 374), (after, 159, 145))
    )
    assert shut < was_shut + 2 < open_eye  # pixels: the tracker never sees lids quite meet


@pytest.mark.parametrize("run", ["photo edit", "diffusion"])
def test_a_close_up_stays_sharp(run):
    grain = np.random.default_rng(0).normal(0, 5, (1500, 1500, 1))
    large = np.array(portrait("woman", 512).crop((110, 130, 400, 460)).resize((1500, 1500))) + grain
    large = Image.fromarray(large.clip(0, 255).astype("uint8"))
    before, after = (
        np.diff(np.array(each, float)[150:700, 400:1100], axis=1).std() for each in (large, RUNS[run](large))
    )
    assert after > 0.75 * before  # resampling once costs a fifth of the finest grain


def test_the_diffusion_engines_defaults_return_the_input():
    assert np.array_equal(facewright.edit(WOMAN, engine="diffusion"), WOMAN)


def test_a_turn_hides_only_the_far_side(woman):
    subject = woman.main
    turned = replace(subject.fitted, angles=torch.tensor([0.8, 0, 0])).landmarks(subject.head)
    hidden = unseen_landmarks(turned, subject.head) > 0.5
    assert hidden.sum() > 30 and (subject.head.landmarks.mean[hidden, 0] > 0).all()
    assert not unseen_landmarks(subject.face.landmarks, subject.head).any()


def test_a_cartoon_has_no_face():
    picture = Image.new("RGB", (256, 256), WALL)
    pen = ImageDraw.Draw(picture)
    pen.circle((128, 128), 90, "yellow", "black", 3)
    for x in (95, 161):
        pen.circle((x, 105), 10, "black")
    pen.arc((80, 100, 176, 185), 20, 160, "black", 4)
    with pytest.raises(NoFaceError):
        facewright.edit(picture)


def phone(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 26.0)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    WOMAN.rotate(90).save(path, exif=exif, icc_profile=profile, quality=98, subsampling=0)


FILES = {
    "phone.JPG": (phone, "RGB"),
    "palette.png": (WOMAN.quantize().save, "RGB"),
    "print.tif": (WOMAN.convert("CMYK").save, "RGB"),
    "é 模型.WEBP": (lambda path: WOMAN.save(path, lossless=True), "RGB"),
    "grey.png": (WOMAN.convert("L").save, "L"),
    "deep.png": (Image.fromarray(np.array(WOMAN.convert("L"), "uint16") * 257).save, "I;16"),
}


@pytest.mark.parametrize("name", FILES)
def test_any_file_gives_what_a_plain_one_does(tmp_path, name):
    (save, mode), output = FILES[name], tmp_path / "out.PNG"
    save(tmp_path / name)
    assert cli.main(["edit", str(tmp_path / name), "--smile", "0.6", "-o", str(output)]) == 0
    with Image.open(output) as result, Image.open(tmp_path / name) as given:
        assert result.mode == mode and not result.getexif()
        assert result.info.get("icc_profile") == given.info.get("icc_profile")
        plain = facewright.edit(WOMAN if mode == "RGB" else WOMAN.convert("L"), smile=0.6)
        assert (to_tensor(result) - to_tensor(plain)).abs().mean() < 2.5 / 255


@pytest.mark.parametrize(
    "huge", [lambda: Image.new("1", (10_001, 10_000)), lambda: torch.zeros(()).expand(1, 10_001, 10_000, 3)]
)
def test_too_many_pixels_are_refused(huge):
    with pytest.raises(FacewrightError, match="over 100 megapixels"):
        facewright.edit(huge())
