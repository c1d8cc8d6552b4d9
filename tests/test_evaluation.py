"""The measures are checked on known changes, and the runners on stand-in engines with known answers."""

import sys

import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image, ImageFilter
from scipy.spatial.transform import Rotation
from skimage import color, data

from facewright.core.errors import FacewrightError, NoFaceError
from facewright.evaluation import judge, london, measures, sheets
from facewright.evaluation.baseline import classic_swap
from facewright.media.labels import DIGITAL_SOURCE_TYPE
from facewright.media.pictures import read_picture

ASTRONAUT = Image.fromarray(data.astronaut()).crop((100, 0, 356, 256))
HOPPER = read_picture(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
BLANK = Image.new("RGB", (200, 200), "grey")


def unedited(image, **controls):
    return image


def unswapped(source, target, **controls):
    return target


@pytest.fixture(scope="module")
def face():
    return judge.read(HOPPER)


def apart(a, b):
    return np.linalg.norm(a.identity - b.identity)


def test_judge_tells_people_apart(face):
    smaller = judge.read(HOPPER.reduce(2).convert("L"))
    assert np.abs(2 * smaller.landmarks - face.landmarks).mean() < 0.03 * measures.eye_span(face.landmarks)
    assert apart(face, smaller) < judge.SAME_PERSON < apart(face, judge.read(ASTRONAUT))
    with pytest.raises(NoFaceError, match="the wall"):
        judge.read(BLANK, "the wall")


def test_judge_remembers_identities(face, tmp_path, monkeypatch):
    assert apart(judge.read(HOPPER, memory=tmp_path), face) == 0
    monkeypatch.setattr(judge, "_recogniser", None)
    assert apart(judge.read(HOPPER, memory=tmp_path), face) == 0


def test_missing_package_names_the_extra(face, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(FacewrightError, match=r'pip install "\.\[evaluate\]"'):
        classic_swap(face, face)


@pytest.mark.parametrize("angle", [-15, 0, 40])
def test_yaw_ignores_pitch_roll_scale_and_shift(angle):
    turned = Rotation.from_euler("yxz", [angle, 8, 25], degrees=True).apply(measures.MEAN_FACE.astype(float))
    landmarks = np.concatenate([np.zeros((17, 2)), 0.3 * turned[:, :2] + 100])
    assert measures.yaw(landmarks) == pytest.approx(angle, abs=1e-6)


def test_positive_yaw_is_a_nose_to_the_right(face):
    moved = face.landmarks.copy()
    moved[28:36, 0] += 5
    assert measures.yaw(moved) > measures.yaw(face.landmarks) + 2


def test_landmark_measures(face):
    start, goal = face.landmarks, face.landmarks.copy()
    assert measures.landmark_distance(start @ [[1.6, 1.2], [-1.2, 1.6]] + 40, start) < 1e-9
    goal[55:60, 1] += 0.1 * measures.eye_span(start)
    goal[65:68] = goal[63:60:-1] + np.array([0, 0.1 * measures.eye_span(start)])
    assert measures.mouth_opening(goal) == pytest.approx(0.1)
    distances = (measures.landmark_distance(p, goal, measures.MOUTH) for p in (start, (start + 3 * goal) / 4))
    assert measures.share_of_the_way(*distances) == pytest.approx(0.75, abs=0.01)


def test_colour_measures(face):
    assert np.abs(measures.lab(face.pixels) - color.rgb2lab(face.pixels)).max() < 0.05
    pixels = np.zeros_like(face.pixels)
    pixels[:, int(face.landmarks[30, 0]) :] = 255
    assert measures.cheeks(pixels, face.landmarks)[:, 0] == pytest.approx([0, 100], abs=1e-6)
    assert measures.skin_colour(pixels, face.landmarks) == pytest.approx([50, 0, 0], abs=1e-6)


def test_fine_detail_sees_blur_only_from_brows_to_nose(face):
    sharp, soft = face.pixels.copy(), np.array(HOPPER.filter(ImageFilter.GaussianBlur(1)))
    detail = measures.fine_detail(sharp, face.landmarks)
    assert measures.fine_detail(soft, face.landmarks) < 0.5 * detail
    sharp[int(face.landmarks[51, 1]) :] = 0
    assert measures.fine_detail(sharp, face.landmarks) == detail


def test_wall_keeps_clear_of_the_person(face):
    pixels = np.full_like(face.pixels, 200)
    pixels[100:, 150:380] = 120
    wall = measures.wall(pixels, face.landmarks)
    assert wall[:80].all() and wall[:200, :130].all() and not wall[95:, 145:385].any()


def test_baseline_is_a_real_swap(face):
    target = judge.read(ASTRONAUT)
    result = judge.read(classic_swap(face, target))
    assert apart(result, face) < apart(target, face) - 0.1
    assert measures.changed(result.pixels, target.pixels).mean() < 0.2
    assert np.abs(np.asarray(classic_swap(face, face), float) - face.pixels).mean() < 0.2


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setattr(london, "MEMORY", tmp_path / "memory")
    for number, picture in enumerate([ASTRONAUT, HOPPER.reduce(2)]):
        for expression in ("neutral", "smiling"):
            picture.save(tmp_path / f"{number:03}_{expression}_front.jpg")
    return tmp_path


def test_an_engine_that_does_nothing_fails_what_it_should(studio):
    calls = []
    rows = london.measure(
        london.London(studio, unedited, unswapped), people=1, progress=lambda *call: calls.append(call)
    )
    met = {group: [r.met for r in rows if r.group == group and r.target] for group in london.GROUPS}
    assert met["default"] == [True, True]
    assert met["yaw"] == [False, True, True] * 4
    assert met["light"][1::3] == met["light"][2::3] == [True, True] and False in met["light"][::3]
    assert met["swap"] == [False, False, True, True]
    assert (met["structure"], met["texture"]) == ([False, True], [True, False])
    assert calls == [(done, 7) for done in range(1, 8)]
    assert [line.count("|") for line in london.table(rows).splitlines()] == [6] * (len(rows) + 2)


def test_an_engine_that_returns_the_source_goes_all_the_way(studio):
    rows = london.measure(
        london.London(studio, unedited, lambda source, target, **_: source), only=["texture"]
    )
    assert [row.figure for row in rows] == ["100% (100% to 100%); pooled 100%"] * 2
    assert [row.met for row in rows] == [False, True]


def test_a_lost_face_is_a_failure(studio):
    blanking = london.London(studio, lambda image, **controls: BLANK, unswapped)
    assert [(row.figure, row.met) for row in london.measure(blanking, only=["yaw"])] == [("2 of 2", False)]


def test_bad_requests_are_explained(studio):
    with pytest.raises(FacewrightError, match="Choose from: default, yaw"):
        london.measure(london.London(studio, unedited, unswapped), only=["roll"])
    with pytest.raises(FacewrightError, match="people is 0"):
        london.measure(london.London(studio, unedited, unswapped), people=0)
    with pytest.raises(FacewrightError, match="does not hold the London set"):
        london.measure(london.London(studio / "nowhere", unedited, unswapped))
    with pytest.raises(FacewrightError, match="no pictures"):
        sheets.contact_sheets(studio / "nowhere", studio, unedited, unswapped)


def test_sheets_carry_on_past_bad_files(face, tmp_path):
    def edit(image, **controls):
        if image.size == BLANK.size:
            raise NoFaceError("There is no face in the image.")
        return Image.new("RGB", image.size, "red")

    for name, picture in {"a.png": ASTRONAUT, "b.png": BLANK, "d.png": HOPPER}.items():
        picture.save(tmp_path / name)
    (tmp_path / "c.jpg").write_text("not a picture")
    paths = sheets.contact_sheets(tmp_path, tmp_path / "out", edit, unswapped, per_page=3, cell=100)
    pages = {path.stem: read_picture(path) for path in paths}
    assert list(pages)[:4] == ["edits-01", "edits-02", "edits-01-a", "edits-02-d"]
    assert list(pages)[4:] == ["swaps-01", "swaps-01-a-onto-d", "swaps-02-d-onto-a"]
    assert all(DIGITAL_SOURCE_TYPE.encode() in page.info["xmp"] for page in pages.values())
    row = 100 + sheets.CAPTION
    assert (pages["edits-01"].size, pages["swaps-01"].size) == ((900, 3 * row), (500, 2 * row))
    assert [pages["edits-01"].getpixel((850, 70 + row * i))[0] > 200 for i in range(3)] == [
        True,
        False,
        False,
    ]
    assert pages["edits-02-d"].width == 3 * round(sheets.FACE * measures.eye_span(face.landmarks))
