"""Presets, as people save and edit them."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facewright
from facewright import FacewrightError
from facewright.cli import main
from facewright.core.host import Host
from facewright.editing.presets import DECLARED, edit_of, read_preset, settings
from facewright.model_loaders.library import SHIPPED, Library

CONTROLS = {
    "yaw": 8,
    "smile": 0.4,
    "units": {"cheekPuff": 0.5},
    "light_azimuth": 40,
    "light_colour": "#ffd9b0",
}
VERSION_1 = Path(__file__).with_name("data") / "preset-v1.json"


def test_version_1_opens_and_is_what_is_written(tmp_path):
    assert read_preset(VERSION_1) == CONTROLS
    written = facewright.save_preset(tmp_path / "a.json", pitch=0, **CONTROLS | {"units": "cheekPuff=0.5"})
    assert json.loads(written.read_bytes()) == json.loads(VERSION_1.read_bytes())


def test_a_preset_is_its_controls_and_others_add_to_it(hopper, tracker_files):
    assert np.array_equal(facewright.edit(hopper, preset=VERSION_1), facewright.edit(hopper, **CONTROLS))
    assert np.array_equal(facewright.edit(hopper, preset=VERSION_1, preset_amount=0), hopper)
    assert np.array_equal(
        facewright.edit(hopper, preset="chin-up", yaw=5), facewright.edit(hopper, pitch=8, gaze_y=-6, yaw=5)
    )


@given(st.floats(0, 1), st.booleans())
def test_any_amount_of_the_extremes_is_in_range(amount, high):
    extremes = settings({name: control.span[high] for name, control in DECLARED.items() if control.span})
    edit = edit_of(extremes, amount)
    assert edit.pose.yaw == pytest.approx(amount * extremes["yaw"])
    assert not amount or edit.light.light_azimuth == extremes["light_azimuth"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_opens_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "模型 é.JSON").write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    assert read_preset(path) == CONTROLS


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.4", "0,4", "not valid JSON.*line"),
        ("0.4", '"much"', "smile is 'much'"),
        ("0.4", "NaN", "smile is nan"),
        ('"smile"', '"smiel"', "Did you mean 'smile'"),
        ('"smile"', '"yaw"', "'yaw' twice"),
        ('"version": 1', '"version": 2', "has version 2"),
        ('"version": 1', '"version": 1, "blink": 1', "no part of a preset called 'blink'"),
        ("facewright-preset", "workflow", "lacks"),
        ("0.4", "0.4" + " " * 2**16, "over 64 kB"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named(tmp_path, old, new, words):
    (path := tmp_path / "a.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(FacewrightError, match=rf"a\.json' is refused.*{words}"):
        read_preset(path)


def test_the_command_never_writes_over_another(tmp_path, capsys):
    for smile in (0.4, 0.4, 0.6):
        assert main(["preset", "-o", str(tmp_path / "a.json"), f"--smile={smile}"]) == 0
    assert [Path(line).name for line in capsys.readouterr().out.splitlines()] == [
        "a.json",
        "a.json",
        "a-2.json",
    ]
    assert read_preset(tmp_path / "a.json") == {"smile": 0.4}
    assert main(["preset", "-o", str(tmp_path / "b.json")]) == 1


def test_names_are_found_and_a_nodes_cannot_leave_its_folders(tmp_path):
    own, outside = (
        facewright.save_preset(tmp_path / name, blink=1) for name in ("models/presets/own.json", "a.json")
    )
    confined = Library((tmp_path / "models",), Host(), confined=True)
    assert confined.preset("own") == confined.preset("presets/own.json") == own
    assert len(SHIPPED) > 5 and all(read_preset(confined.preset(name)) for name in SHIPPED)
    for name in (str(outside), "../a.json", "../a"):
        with pytest.raises(FacewrightError, match="There is no preset"):
            confined.preset(name)
