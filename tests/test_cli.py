import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facewright
from facewright import cli
from facewright.commands import terminal
from facewright.commands.flags import flag
from facewright.editing.chain import GROUPS
from facewright.media.labels import DIGITAL_SOURCE_TYPE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, astronaut, hopper):
    monkeypatch.chdir(tmp_path)
    astronaut.save("astronaut.png", compress_level=0)
    hopper.save("hopper.png", compress_level=0)
    Image.new("RGB", (200, 200), "grey").save("wall.png")
    Path("notes.png").write_text("not a picture")


@pytest.fixture
def run(capfd):
    def run(line):
        try:
            status = cli.main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def same(path, picture):
    return np.array_equal(Image.open(path), picture)


def labelled(path):
    return DIGITAL_SOURCE_TYPE.encode() in Path(path).read_bytes()


def test_edit_gives_what_the_function_gives(run, astronaut, hopper):
    flags = "--yaw -10 --mouth-open 0.2 --like hopper.png --take expression,light --engine photo"
    assert run(f"edit astronaut.png -o 出力/é.png {flags}") == (0, f"{Path('出力/é.png')}\n", "")
    expected = facewright.edit(astronaut, yaw=-10, mouth_open=0.2, like=hopper, take=["expression", "light"])
    assert same("出力/é.png", expected)
    assert not same("astronaut.png", expected)
    assert labelled("出力/é.png")


def test_edit_without_flags_changes_nothing(run, hopper):
    assert run("edit hopper.png -o out.png")[0] == 0
    assert same("out.png", hopper)


@pytest.mark.parametrize(("faces", "changed"), [("0", [True, False]), ("0,1", [True, True])])
def test_faces_are_chosen_by_number(run, pair, faces, changed):
    pair.save("pair.png")
    assert run(f"edit pair.png -o out.png --mouth-open 0.5 --faces {faces}")[0] == 0
    difference = np.asarray(Image.open("out.png")) != np.asarray(pair)
    assert [half.any() for half in np.split(difference, 2, axis=1)] == changed


def test_swap_gives_what_the_function_gives(run, astronaut, hopper):
    assert run("swap hopper.png astronaut.png -o out.png --mode texture --texture 0.8")[0] == 0
    assert same("out.png", facewright.swap(hopper, astronaut, "texture", texture=0.8))
    assert not same("out.png", astronaut)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("edit gone.png -o out.png", "image 'gone.png' does not exist"),
        ("edit notes.png -o out.png", "image 'notes.png' is not a readable picture"),
        ("edit hopper.png -o out.png --like gone.png", "(like) 'gone.png' does not exist"),
        ("edit hopper.png -o out.png --yaw 90", "yaw is 90.0. Give a number from"),
        ("edit hopper.png -o out.png --yaw nan", "yaw is nan"),
        ("edit hopper.png -o out.png --yaw left", "--yaw: 'left' is not a number"),
        ("edit hopper.png -o out.png --smiel 1", "unrecognized arguments: --smiel"),
        ("edit hopper.png -o out.png --take pose", "Give a picture as `like`"),
        ("edit hopper.png -o out.png --amount 0.5", "Give a picture as `like`"),
        ("edit hopper.png -o out.png --like wall.png --take lihgt", "Did you mean 'light'?"),
        ("edit hopper.png -o out.png --faces first", "faces is 'first'"),
        ("edit hopper.png -o out.png --engine magic", "--engine: invalid choice"),
        ("edit hopper.png -o out.gif", "has no known format"),
        ("edit hopper.png -o .", "is a folder"),
        ("edit hopper.png", "required: -o"),
        ("edit hopper.png -o ./hopper.png", "is also an input"),
        ("edit astronaut.png -o hopper.png --like hopper.png", "is also an input"),
        ("swap hopper.png astronaut.png -o hopper.png", "is also an input"),
        ("swap gone.png hopper.png -o out.png", "source 'gone.png' does not exist"),
        ("swap hopper.png astronaut.png -o out.png --mode half", "--mode: invalid choice"),
        ("evaluate", "--london --paper --swaps --sheets is required"),
        ("evaluate --sheets .", "--sheets DIR -o OUT"),
        ("evaluate --sheets . -o .", "among the portraits"),
        ("evaluate --london gone", "'gone' is not a folder"),
        ("evaluate --london . --only yaw,smiel", "Did you mean 'smile'?"),
        ("evaluate --paper . --people -1", "--people is -1"),
        ("evaluate --swaps . --people 0", "--people is 0"),
        ("paint", "invalid choice: 'paint'"),
    ],
)
def test_mistakes_get_one_line_before_any_model_loads(run, monkeypatch, hopper, line, words):
    monkeypatch.setattr(terminal, "load", lambda folder: pytest.fail("the models were loaded"))
    status, out, err = run(line)
    assert status in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert words in err
    assert not Path("out.png").exists()
    assert same("hopper.png", hopper)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("edit wall.png -o out.png", "No face was found in the image 'wall.png'"),
        ("swap wall.png hopper.png -o out.png", "No face was found in the source 'wall.png'"),
        ("swap hopper.png wall.png -o out.png", "No face was found in the target 'wall.png'"),
        ("edit hopper.png -o out.png --faces 3", "faces asks for number 3"),
        ("edit hopper.png -o wall.png/out.png", "cannot be written"),
        ("edit hopper.png -o out.png --models wall.png", "tracker cannot be written to 'wall.png'"),
        ("evaluate --london .", "does not hold the London set"),
    ],
)
def test_later_failures_get_one_line(run, line, words):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert words in err


def test_control_c_leaves_no_traceback(run, monkeypatch):
    def interrupt(folder):
        raise KeyboardInterrupt

    monkeypatch.setattr(terminal, "load", interrupt)
    assert run("edit hopper.png -o out.png") == (130, "", "facewright: Interrupted.\n")


def test_every_control_is_a_flag(run):
    status, out, _ = run("edit --help")
    assert status == 0
    assert [name for group in GROUPS for name in group.declared() if f"{flag(name)} " not in out] == []


@pytest.mark.parametrize("arguments", [[], ["--help"], ["models"], ["demo", "--help"]])
def test_light_commands_do_not_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "facewright", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout
    assert "torch" not in {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_demo_writes_its_pictures_quietly(tracker_files):
    done = subprocess.run(
        [sys.executable, "-m", "facewright", "demo"], capture_output=True, text=True, check=True
    )
    paths = [Path(line) for line in done.stdout.splitlines()]
    assert done.stderr == ""
    assert set(paths) == set(Path("facewright-demo").iterdir())
    assert {path.name.split("-")[0] for path in paths} == {"edit", "swap", "side"}
    assert all(map(labelled, paths))
    assert len({Image.open(path).tobytes() for path in paths}) == len(paths)


def test_models_reports_each_file_and_fetches_only_on_request(run, monkeypatch, tracker_files):
    good, bad, *_ = tracker_files
    Path("kept").mkdir()
    Path("kept", good.name).write_bytes(good.read_bytes())
    Path("kept", bad.name).write_bytes(bad.read_bytes()[:1000])
    status, out, _ = run("models --models kept")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[1:5]] == ["ready", "damaged", "missing", "missing"]

    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", os.fspath(Path("kept").resolve()))
    status, out, err = run("models --models kept --fetch")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "download failed" in err


def test_evaluate_prints_a_table(run, astronaut):
    Path("london").mkdir()
    for person in ("001", "002"):
        astronaut.save(f"london/{person}_neutral_front.jpg")
    status, out, _ = run("evaluate --london london --people 1 --only default")
    assert status == 0
    assert "| default | Default settings return the input, bit for bit | 1 of 1 |" in out
    assert "| yaw |" not in out


def test_evaluate_writes_sheets(run):
    status, out, _ = run("evaluate --sheets . -o sheets --people 1")
    assert status == 0
    assert {Path(line) for line in out.splitlines()} == set(Path("sheets").rglob("*.jpg"))
    assert Path("sheets/edits-01.jpg").exists()
