"""The tracker's download, with the real pip and a small stand-in wheel in a local folder or on loopback."""

import hashlib
import os
import socket
import subprocess
import threading
import traceback
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

from facewright.core.errors import FacewrightError
from facewright.model_loaders import tracker, wheels

CONTENTS = {name: name.encode() * 100 for name in tracker.MODELS}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture(autouse=True)
def wheel(tmp_path, monkeypatch):
    """pip sees this one file, and no index."""
    path = tmp_path / "index" / tracker.WHEEL
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        about = "mediapipe-0.10.21.dist-info"
        archive.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr("mediapipe/library.so", bytes(2_000_000))
        for name, content in CONTENTS.items():
            archive.writestr(f"mediapipe/modules/{name}", content)
    monkeypatch.setattr(tracker, "WHEEL_SHA256", sha256(path.read_bytes()))
    monkeypatch.setattr(tracker, "MODELS", {name: sha256(content) for name, content in CONTENTS.items()})
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", path.parent.as_uri())
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "模型 é" / "facewright"


@pytest.fixture
def index_at(monkeypatch, wheel):
    def point(port):
        wheel.unlink()
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:secret-word@127.0.0.1:{port}/secret-token/simple")

    return point


@pytest.fixture
def port():
    """A socket of our own. It refuses connections until it listens, and never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture
def started(monkeypatch):
    """Every process that is started."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return processes


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def failure(folder):
    """The message of a fetch that fails, leaving nothing behind and no secret in its traceback."""
    with pytest.raises(FacewrightError) as caught:
        tracker.fetch_tracker([folder])
    assert "secret-" not in "".join(traceback.format_exception(caught.value))
    assert f"put the .whl file in '{folder}'" in str(caught.value)
    assert held(folder) == {}
    return str(caught.value)


def test_it_is_fetched_once(folder, started):
    paths = tracker.fetch_tracker([folder])
    assert paths == [folder / name for name in CONTENTS] == tracker.fetch_tracker([folder])
    assert held(folder) == CONTENTS
    assert len(started) == 1


@pytest.mark.parametrize("damage", [lambda content: content[: len(content) // 2], lambda content: b"<html>"])
def test_a_damaged_file_is_replaced_or_named(folder, wheel, damage):
    victim = tracker.fetch_tracker([folder])[2]
    victim.write_bytes(damage(victim.read_bytes()))
    tracker.fetch_tracker([folder])
    assert held(folder) == CONTENTS

    victim.write_bytes(damage(victim.read_bytes()))
    wheel.unlink()
    with pytest.raises(FacewrightError, match=rf"damaged \({victim.name}\)"):
        tracker.fetch_tracker([folder])


def test_a_wheel_put_in_any_folder_needs_no_pip(folder, wheel, started):
    tracker.fetch_tracker([folder, wheel.parent])
    assert held(folder) == CONTENTS
    assert started == []


def test_models_in_a_later_folder_are_not_copied(folder, tmp_path):
    paths = tracker.fetch_tracker([folder])
    assert tracker.fetch_tracker([tmp_path / "first", folder]) == paths
    assert not (tmp_path / "first").exists()


def test_a_folder_that_cannot_be_written_is_passed_over(folder, wheel):
    impossible = wheel / "models"
    with pytest.raises(FacewrightError, match="Make that folder writable"):
        tracker.fetch_tracker([impossible])
    assert tracker.fetch_tracker([impossible, folder]) == [folder / name for name in CONTENTS]


def test_two_fetches_at_once_both_succeed(folder):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(tracker.fetch_tracker, [[folder], [folder]])
    assert first == second
    assert held(folder) == CONTENTS


def test_another_file_under_the_same_name_is_refused(folder, wheel):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("mediapipe/extra.txt", "changed")
    assert "did not match its checksum" in failure(folder)


def test_offline(folder, index_at, port):
    index_at(port.getsockname()[1])
    assert "could not be reached" in failure(folder)


@contextmanager
def serving(answer):
    """The port of a loopback server that answers each GET with `answer(request)`."""
    with HTTPServer(
        ("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), {"do_GET": answer})
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def test_an_index_that_refuses(folder, index_at):
    with serving(lambda request: request.send_error(401)) as port:
        index_at(port)
        assert "refused the request" in failure(folder)


def test_a_slow_download_is_seen_to_grow(folder, wheel, index_at):
    """Otherwise the bar would stand still, and a slow connection would pass for a hung one."""
    content, noticed = wheel.read_bytes(), threading.Event()

    class Watching:
        def progress(self, done, total):
            if 0 < done <= len(content) // 2:
                noticed.set()

    def answer(request):
        wanted = request.path.endswith(".whl")
        body = content if wanted else f'<a href="{wheel.name}">wheel</a>'.encode()
        request.send_response(200)
        request.send_header("Content-Type", "application/zip" if wanted else "text/html")
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        request.wfile.write(body[: len(body) // 2])
        if wanted:
            noticed.wait(60)
        request.wfile.write(body[len(body) // 2 :])

    with serving(answer) as port:
        index_at(port)
        tracker.fetch_tracker([folder], Watching())
    assert noticed.is_set()
    assert held(folder) == CONTENTS


def test_a_hung_download_is_ended(folder, index_at, port, started, monkeypatch):
    port.listen()
    index_at(port.getsockname()[1])
    monkeypatch.setattr(wheels, "PATIENCE", 1)
    assert "nothing arrived for 1 seconds" in failure(folder)
    assert started[0].returncode


def test_the_host_can_cancel(folder, index_at, port, started):
    class Cancelling:
        def progress(self, done, total):
            raise KeyboardInterrupt

    port.listen()
    index_at(port.getsockname()[1])
    with pytest.raises(KeyboardInterrupt):
        tracker.fetch_tracker([folder], Cancelling())
    assert started[0].wait()
    assert held(folder) == {}


def test_without_pip_the_copy_bundled_with_python_serves(folder, tmp_path, started, monkeypatch):
    bundle = tmp_path / "ensurepip" / "_bundled" / "pip-1.0-py3-none-any.whl"
    bundle.parent.mkdir(parents=True)
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr("pip/__main__.py", "import runpy; runpy.run_module('pip', run_name='__main__')")
    (tmp_path / "ensurepip" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(wheels, "find_spec", lambda name: None if name == "pip" else find_spec(name))
    tracker.fetch_tracker([folder])
    assert held(folder) == CONTENTS
    assert started[0].args[1] == str(bundle / "pip")


def test_with_no_pip_at_all(folder, monkeypatch):
    monkeypatch.setattr(wheels, "find_spec", lambda name: None)
    assert "this Python has no pip" in failure(folder)
