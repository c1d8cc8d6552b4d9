"""What is in front of a face, or beside it, survives."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scenery import batch_of, change, portrait, stage

import facewright
from facewright import FacewrightError, FacewrightWarning, NoFaceError
from facewright.faces import estimate

WOMAN, MAN = portrait("woman", 256), portrait("man", 256)
RUNS = {
    "photo edit": lambda picture, **more: facewright.edit(picture, smile=1, jaw=0.6, blink=1, **more),
    "diffusion": lambda picture, **more: facewright.edit(
        picture, engine="diffusion", smile=1, strength=0.3, **more
    ),
    "photo swap": lambda picture, **more: facewright.swap(MAN, picture, **more),
    "latent swap": lambda picture, **more: facewright.swap(MAN, picture, engine="latent", **more),
}


def with_fingers(picture, colour):
    """Over a cheek and half the mouth; and a mask of their middles."""
    picture, mask = picture.resize((1024, 1024)), Image.new("L", (1024, 1024))
    for step in range(4):
        line = (590 + 12 * step, 600 + 62 * step, 1024, 760 + 62 * step)
        for width, shade in ((66, 0.6), (54, 0.85), (36, 1.0)):
            fill = tuple(round(shade * channel) for channel in colour)
            ImageDraw.Draw(picture).line(line, fill, width)
            ImageDraw.Draw(picture).circle(line[:2], width / 2, fill)
        ImageDraw.Draw(mask).line(line, 255, 30)
    return picture.resize((256, 256), Image.Resampling.LANCZOS), np.array(mask.resize((256, 256))) > 250


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("colour", [(225, 170, 145), (40, 90, 200)])
def test_fingers_over_a_cheek_survive_by_default(run, colour):
    picture, fingers = with_fingers(WOMAN, colour)
    moved = change(RUNS[run](picture), picture)
    assert moved[fingers].mean() < 1 and moved[90:200, 80:128].mean() > 4


@pytest.mark.parametrize("engine", ["photo", "latent"])
def test_the_sources_fingers_do_not_come_along(engine):
    result = np.array(facewright.swap(with_fingers(MAN, (40, 90, 200))[0], WOMAN, engine=engine), int)
    assert (result[..., 2] - result[..., 0])[130:205, 100:165].max() < 0


def test_a_bare_face_has_nothing_in_front(woman, smiling):
    assert woman.main.parts.things is None and smiling.main.parts.things is None


@pytest.mark.parametrize("run", [*RUNS, "turn"])
def test_nothing_changes_under_protect(run):
    mask = torch.zeros(1, 256, 256)
    mask[:, 150:200, 135:220] = 1
    run = RUNS.get(run, lambda picture, **more: facewright.edit(picture, yaw=15, light_azimuth=50, **more))
    moved = change(run(WOMAN, protect=mask), WOMAN)
    assert not moved[150:200, 135:220].any() and moved[90:200, 80:128].mean() > 4


def test_protect_takes_any_form_of_mask():
    mask = np.zeros((256, 256), bool)
    mask[150:200, 135:220] = True
    forms = (torch.from_numpy(mask), torch.from_numpy(mask).half()[None], Image.fromarray(mask))
    first, *others = (facewright.edit(WOMAN, smile=1, protect=form) for form in forms)
    assert all(np.array_equal(first, other) for other in others)
    assert np.array_equal(
        facewright.edit(WOMAN, smile=1, protect=torch.zeros(1, 64, 64)), facewright.edit(WOMAN, smile=1)
    )
    with pytest.raises(FacewrightError, match="one shape"):
        facewright.edit(WOMAN, protect=torch.ones(1, 100, 300))


CLOSE = stage(("woman", 0, 192), ("smile", 96, 192), ("man", 192, 192))
FACES = [np.s_[75:150, left + 76 : left + 116] for left in (0, 96, 192)]


@pytest.mark.parametrize("run", [*RUNS, "turn"])
def test_close_faces_keep_their_own_edits_and_no_others(run):
    dark = portrait("man").point(lambda level: level * 0.5)
    run = {
        "turn": lambda picture, **more: facewright.edit(picture, yaw=15, light_azimuth=50, **more),
        "photo swap": lambda picture, **more: facewright.swap(dark, picture, **more),
    }.get(run) or RUNS[run]
    every, middle = (change(run(CLOSE, faces=faces), CLOSE) for faces in ("all", "1"))
    assert min(every[face].mean() for face in FACES) > 1
    assert middle[FACES[1]].mean() > 3 and max(middle[FACES[0]].mean(), middle[FACES[2]].mean()) < 0.2


@pytest.mark.parametrize("engine", ["photo", "latent"])
def test_several_sources_go_to_several_targets(engine):
    couple, halves = stage(("woman", 0, 192), ("man", 192, 192)), (np.s_[:, :170], np.s_[:, 214:])
    sources = [MAN, WOMAN]
    both = facewright.swap(sources, couple, faces="all", pairing="face", engine=engine)
    for number, half in enumerate(halves):
        alone = facewright.swap(sources[number], couple, faces=[number], engine=engine)
        assert change(both, alone)[half].mean() < 0.2 * change(both, couple)[half].mean()
    traded = facewright.swap(couple, couple, faces="1, 0", pairing="face", engine=engine)
    assert change(traded, both).mean() < 0.5 * change(couple, both).mean()


def test_a_face_without_a_source_is_left_and_named():
    with pytest.warns(FacewrightWarning, match="more chosen faces than sources"):
        result = facewright.swap([MAN, MAN], CLOSE, faces="all", pairing="face")
    assert change(result, CLOSE)[FACES[2]].mean() < 0.2
    with pytest.raises(NoFaceError, match="picture 1 of 2"):
        facewright.swap([stage(), MAN], CLOSE, faces="all", pairing="face")


@pytest.mark.parametrize("run", RUNS)
def test_a_face_that_is_tracked_badly_is_refused(run, monkeypatch):
    monkeypatch.setattr(estimate, "TURNED", 0)
    assert change(RUNS[run](WOMAN), WOMAN).any()
    monkeypatch.setattr(estimate, "doubt", lambda *_: 0.05)
    with pytest.raises(NoFaceError, match="too far from the side"):
        RUNS[run](WOMAN)


@pytest.mark.parametrize("run", RUNS)
def test_odd_grey_cutouts_in_half_precision(run):
    grey = WOMAN.crop((3, 1, 250, 256)).convert("L")
    alpha = Image.new("L", grey.size)
    ImageDraw.Draw(alpha).rectangle((4, 4, 242, 250), 255)
    given = batch_of([Image.merge("RGBA", (grey, grey, grey, alpha))]).half()
    result = RUNS[run](given)
    assert result.shape == given.shape and result.dtype == torch.float16
    assert (result[..., :3].amax(-1) - result[..., :3].amin(-1)).max() < 1.5 / 255
    assert result[0, :200, :, 3].equal(given[0, :200, :, 3]) and not result.equal(given)
