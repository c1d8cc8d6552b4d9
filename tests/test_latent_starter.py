"""The latent engine's starter, on sample faces that it never trained on."""

import numpy as np
import pytest
from PIL import Image

import facewright
from facewright.cli import main
from facewright.core.host import Host
from facewright.evaluation import judge, measures
from facewright.media.samples import SAMPLES
from facewright.model_loaders.controls import Naming
from facewright.model_loaders.library import Library
from facewright.swapping.likeness import embedders, likeness_of

pytestmark = pytest.mark.usefixtures("tracker_files")
MAN, WOMAN = (Image.open(SAMPLES[name]) for name in ("man", "woman"))


def swapped(mode, **controls):
    return judge.read(facewright.swap(MAN, WOMAN, mode, engine="latent", **controls))


def apart(face, photo):
    return np.linalg.norm(face.identity - judge.read(photo).identity)


def test_a_full_swap_is_the_source_and_stays_sharp():
    after, before = swapped("full"), judge.read(WOMAN)
    assert apart(after, MAN) < apart(after, WOMAN)
    was, now = (measures.fine_detail(face.pixels, face.landmarks) for face in (before, after))
    assert now > 0.8 * was


def test_the_generators_own_pixels_move_towards_the_source():
    assert apart(swapped("full", detail=0), MAN) < apart(swapped("self", detail=0), MAN) - 0.05


def test_a_self_swap_returns_the_photo():
    assert np.abs(swapped("self").pixels.astype(int) - np.asarray(WOMAN)).max() <= 3


def test_the_recogniser_knows_a_person_through_a_smile(woman, look, tmp_path):
    networks = embedders(Library((tmp_path,), Host()).recogniser("starter"), None)
    her, smiling, him = (
        likeness_of([each], networks, Host()).vectors["arcface"]
        for each in (woman, look(facewright.edit(WOMAN, smile=0.8, yaw=10)), look(MAN))
    )
    assert her @ smiling > her @ him + 0.2


@pytest.mark.parametrize(
    ("given", "settled"),
    [
        ({}, ("starter", "starter", "starter")),
        ({"recogniser": "auraface"}, ("auraface", "starter", "none")),
        ({"unsup3d": "none"}, ("starter", "none", "none")),
        ({"e4e": "e4e_ffhq", "recogniser": "arcface_irse50"}, ("arcface_irse50", "none", "none")),
    ],
)
def test_the_starters_parts_come_only_with_their_partners(given, settled):
    named = Naming(**given).settled()
    assert (named.recogniser, named.unsup3d, named.mappers) == settled


def test_evaluate_gives_both_engines_tables(tmp_path, capsys):
    for name, photo in (("a", MAN), ("b", WOMAN)):
        photo.save(tmp_path / f"{name}.png")
    assert main(["evaluate", "--swaps", str(tmp_path)]) == 0
    heads, _, *rows = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
    table = {name: list(map(float, figures)) for name, *figures in rows}
    assert (
        heads == ["Measure, over 2 of 2 pairs", "Target, unswapped", "photo", "latent"] and len(table) == 10
    )
    unswapped, *swaps = table["dlib's distance to the source"]
    assert max(swaps) < unswapped and table["Pose error, mm"][0] == 0
    assert main(["evaluate", "--swaps", str(tmp_path), "--strength=0.3"]) == 1
    assert "`strength` has no part in --swaps" in capsys.readouterr().err
