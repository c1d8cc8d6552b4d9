"""Video through the command line."""

import errno
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from scenery import WALL, change, portrait

from facewright import FacewrightError, cli
from facewright.media.footage import EXACT, Footage
from facewright.media.labels import DIGITAL_SOURCE_TYPE
from facewright.media.video import write_video

WOMAN = portrait("woman")
TIMES = [0, 40, 80, 200, 240]  # milliseconds: phones vary their rate


def film(path, pictures, sound="aac", rotation=0, colours=(1, 1), layout="yuv420p"):
    with av.open(str(path), "w") as container:
        container.metadata["location"] = "+51.5074-000.1278/"
        video = container.add_stream("libx264", 25, {"crf": "5"}, time_base=Fraction(1, 1000))
        coder = video.codec_context
        coder.width, coder.height, coder.pix_fmt = *pictures[0].size, layout
        coder.colorspace, coder.color_range = colours
        if rotation:
            video.set_display_rotation(rotation)
        audio = sound and container.add_stream(sound, 44_100, layout="mono")
        for picture, time in zip(pictures, TIMES, strict=False):
            frame = av.VideoFrame.from_image(picture)
            frame.colorspace = colours[0]
            frame = frame.reformat(format=layout, dst_color_range=colours[1], interpolation=EXACT)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(video.encode(frame))
        packets = video.encode()
        for packet in packets:
            packet.duration = round(0.04 / float(packet.time_base))
        container.mux(packets)
        if audio:
            tone = np.sin(np.arange(12_000) * 2 * np.pi * 440 / 44_100, dtype="float32")[None] / 2
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 44_100, 0
            container.mux([*audio.encode(frame), *audio.encode()])


def frames(path):
    return [still.given for still in Footage(path, "result")]


def pitch(path):
    with av.open(str(path)) as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        rate = container.streams.audio[0].codec_context.rate
    return np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound), len(sound) / rate


def copy(given, path):
    footage = Footage(given, "video")
    write_video([still.given for still in footage], path, footage, Fraction(25))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, tracker_files):
    monkeypatch.chdir(tmp_path)
    WOMAN.save("woman.png")
    film("in.mp4", [WOMAN] * 5)


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".webm"])
@pytest.mark.parametrize("sound", ["aac", "pcm_s16le"])
def test_timing_and_sound_are_kept_and_the_place_is_not(tmp_path, suffix, sound):
    film("é 模型.mov", [WOMAN] * 5, sound)
    copy("é 模型.mov", path := tmp_path / f"out{suffix}")
    result = Footage(path, "result")
    assert len(list(result)) == 5 and np.allclose(
        np.diff(np.array(result.times, float)) * 1000, np.diff(TIMES), atol=2
    )
    assert pitch(path) == pytest.approx((440, 0.28), rel=0.12)
    assert DIGITAL_SOURCE_TYPE.encode() in path.read_bytes() and b"51.5" not in path.read_bytes()
    with av.open(str(path)) as container:
        assert not any("location" in key.lower() for key in container.metadata)


@pytest.mark.parametrize("colours", [(1, 1), (1, 2), (6, 1), (2, 1), (9, 1)])
def test_colours_survive_in_any_matrix_and_range(tmp_path, colours):
    for colour in ((200, 60, 40), (20, 20, 20), (40, 200, 90)):
        film("flat.mp4", [Image.new("RGB", (64, 64), colour)] * 2, None, colours=colours)
        copy("flat.mp4", tmp_path / "out.mp4")
        assert change(frames("out.mp4")[0], np.full((64, 64, 3), colour)).max() <= 3


def test_a_phones_rotation_and_an_odd_size(tmp_path):
    upright = WOMAN.crop((0, 0, 181, 191))
    film("phone.mp4", [upright.rotate(90, expand=True)] * 2, None, rotation=-90, layout="yuv444p")
    copy("phone.mp4", tmp_path / "out.mp4")
    assert change(frames("out.mp4")[0], upright).mean() < 4


def test_a_swap_names_the_frames_that_it_skipped(capfd):
    film("gap.mp4", [WOMAN, WOMAN, Image.new("RGB", WOMAN.size, WALL), WOMAN, WOMAN])
    portrait("man").save("man.png")
    assert cli.main(["swap", "man.png", "gap.mp4", "-o", "out.mp4"]) == 0
    assert "Skipped frame 2 (1 of 5" in capfd.readouterr().err
    moved = [change(*pair).mean() > 4 for pair in zip(frames("out.mp4"), frames("gap.mp4"), strict=True)]
    assert moved == [True, True, False, True, True]


def test_a_still_is_animated_by_keyframes_or_by_a_video():
    assert cli.main(["edit", "woman.png", "--yaw", "0:0,2:10", "--fps", "10", "-o", "ramp.mp4"]) == 0
    assert len(frames("ramp.mp4")) == 3 and Footage("ramp.mp4", "ramp").rate == 10
    assert cli.main(["edit", "woman.png", "--like", "in.mp4", "-o", "driven.mp4"]) == 0
    assert len(frames("driven.mp4")) == 5 and pitch("driven.mp4")[0] == pytest.approx(440, rel=0.05)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("edit in.mp4 -o out.png", "must be a video"),
        ("edit in.mp4 -o in.mp4", "also an input"),
        ("edit in.mp4 -o out.mp4 --fps 30", "--fps does nothing"),
        ("edit none.mp4 -o out.mp4", "does not exist"),
        ("edit text.mp4 -o out.mp4", "cannot be read as a video"),
        ("edit half.mp4 -o out.mp4", "cannot be read as a video"),
        ("edit list.mp4 -o out.mp4", "cannot be read as a video"),
        ("edit woman.png --yaw 0:0,3:9 -o out.png", "4 pictures"),
        ("edit woman.png --yaw 0:0,900000:9 -o out.mp4", "over 200,000 frames"),
        ("swap woman.png woman.png in.mp4 -o out.mp4", "--pairing"),
    ],
)
def test_a_mistake_gets_its_remedy_and_no_file(tmp_path, capfd, line, words):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile in.mp4\n")
    (tmp_path / "half.mp4").write_bytes((tmp_path / "in.mp4").read_bytes()[:3000])
    assert cli.main(line.split()) == 1 and words in capfd.readouterr().err
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), FacewrightError)],
)
def test_a_fault_spoils_no_earlier_file(tmp_path, fault, seen):
    def pictures():
        yield from [WOMAN] * 3
        raise fault

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(seen):
        write_video(pictures(), tmp_path / "in.mp4", None, Fraction(25))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_killed_process_leaves_nothing_half_written(tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code = (
        "import os, pathlib; from facewright.core.files import spooled\n"
        "with spooled(pathlib.Path('in.mp4')) as file: file.write(bytes(10**6)); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("count", [2, 60])
def test_a_full_disk_is_named(tmp_path, count):
    resource, before = pytest.importorskip("resource"), (tmp_path / "in.mp4").read_bytes()
    noise = [Image.effect_noise((96, 96), 60).convert("RGB") for _ in range(count)]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(FacewrightError, match=r"cannot be written \(File too large"):
            write_video(noise, tmp_path / "in.mp4", None, Fraction(25))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "in.mp4").read_bytes() == before and len(list(tmp_path.iterdir())) == 2
