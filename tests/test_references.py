"""Finding models by name, the catalogue, and the Hub: a stand-in on loopback, and once the real one."""

import errno
import hashlib
import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from huggingface_hub import constants, file_download
from safetensors.torch import save

from facewright import FacewrightError
from facewright.core.host import Host
from facewright.model_loaders.catalogue import CATALOGUE, Entry, catalogue_lines
from facewright.model_loaders.checkpoints import read_checkpoint
from facewright.model_loaders.hub import LARGEST
from facewright.model_loaders.references import locate

WEIGHTS = save({"weight": torch.arange(1000.0)})
SHARED = "hf:maker/faces/sets/old age.safetensors"
OFFICIAL = b"the authors' checkpoint"
ENTRY = Entry(
    "An encoder",
    "encoder/last.pt",
    "the authors' page",
    "MIT",
    sha256=hashlib.sha256(OFFICIAL).hexdigest(),
    hub="hf:mirror/copies/encoder.pt",
)


class Watcher(Host):
    def __init__(self):
        self.seen = []

    def progress(self, done, total):
        self.seen.append((done, total))


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer({"X-Linked-Size": self.server.announced or len(self.server.content)})

    def do_GET(self):
        self.answer({})
        self.wfile.write(self.server.content)

    def answer(self, headers):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers))
        self.send_response(hub.status)
        for name, value in {"Content-Length": len(hub.content), "X-Error-Code": hub.code, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def point_at(port, monkeypatch):
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    for module in (constants, file_download):  # versions before 1 keep a copy in the second
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=WEIGHTS, announced=None, status=200, code="", requests=[])
        point_at(server.server_port, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folders(tmp_path):
    return tmp_path / "first", tmp_path / "second"


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(WEIGHTS)
    return path


def find(reference, folders, confined=True):
    return locate(str(reference), folders, Host(), confined=confined)


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def refusal(reference, folders, confined=True):
    """The message, once it is known that nothing was left behind."""
    with pytest.raises(FacewrightError) as caught:
        find(reference, folders, confined)
    assert not files(folders[0])
    return str(caught.value)


@pytest.mark.parametrize("name", ["sets/a.safetensors", "sets\\a.safetensors"])
def test_a_name_is_found_in_the_first_folder_that_has_it(name, folders):
    later = put(folders[1] / "sets/a.safetensors")
    assert find(name, folders) == later
    earlier = put(folders[0] / "sets/a.safetensors")
    assert find(name, folders) == earlier


def test_only_scripts_may_name_any_path(folders, tmp_path, monkeypatch):
    outside = put(tmp_path / "outside.safetensors")
    monkeypatch.chdir(tmp_path)
    folders[0].mkdir()
    for name in (outside, outside.name, f"first/../{outside.name}"):
        assert find(name, folders, confined=False).samefile(outside)
        assert str(folders[0]) in refusal(name, folders)


@pytest.mark.parametrize(
    "name", ["../a", "..\\a", "a/../../b", ".. /a", "/a", "C:a", "a/C:b", "a:b", "", "."]
)
def test_names_that_could_leave_the_folders(name, folders):
    assert "not a name within" in refusal(name, folders)


@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.parametrize("name", ["absent.safetensors", "a" * 5000, "a\0b"], ids=["absent", "long", "null"])
def test_an_unknown_name_lists_the_catalogue(name, confined, folders):
    assert "diffae_ffhq256" in refusal(name, folders, confined)


def test_the_users_own_links_are_followed(folders, tmp_path):
    outside = put(tmp_path / "disk/a.safetensors")
    folders[0].mkdir()
    (folders[0] / "linked").symlink_to(outside.parent)
    assert find("linked/a.safetensors", folders).samefile(outside)


@pytest.mark.parametrize("name", CATALOGUE)
def test_official_files_get_instructions_and_are_found_where_those_say(name, folders, hub):
    entry, message = CATALOGUE[name], refusal(name, folders)
    assert entry.source in message and str(folders[0] / entry.file) in message
    assert ("never downloads" in message) == (name in ("deca", "emoca", "flame"))
    assert put(folders[1] / entry.file) == find(name, folders)
    assert (
        bool(hub.requests)
        == ("checksum" in message)
        == (name in ("arcface_irse50", "e4e_ffhq", "bisenet", "auraface"))
    )


def test_the_catalogues_lines(folders, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "encoder", ENTRY)
    present = put(folders[1] / "deca_model.tar")
    lines = [line.strip() for line in catalogue_lines(folders)]
    at = lines.index("present  deca: DECA, 434 MB")
    assert lines[at + 1 : at + 3] == [CATALOGUE["deca"].licence, str(present)]
    assert CATALOGUE["flame"].instructions(folders[0]) in lines
    assert lines[-3:] == [
        "missing  encoder: An encoder, size not known",
        "MIT",
        "It is downloaded on first use, or now with --fetch encoder.",
    ]


def test_an_official_file_with_a_hash_and_a_copy_is_downloaded_and_verified(folders, hub, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "encoder", ENTRY)
    message = refusal("encoder", folders)
    assert "checksum" in message and ENTRY.instructions(folders[0]) in message
    hub.content = OFFICIAL
    assert find("encoder", folders) == folders[0] / ENTRY.file
    assert (folders[0] / ENTRY.file).read_bytes() == OFFICIAL


@pytest.mark.parametrize("change", [{"gated": True}, {"sha256": None}, {"hub": None}])
def test_no_other_official_file_is_downloaded(change, folders, hub, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "encoder", replace(ENTRY, **change))
    assert ENTRY.source in refusal("encoder", folders)
    assert not hub.requests


def test_a_hub_file_is_fetched_once_with_progress_and_without_telemetry(folders, hub, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 2000)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    path = locate(SHARED, folders, host := Watcher(), confined=True)
    assert files(folders[0]) == [path] == [folders[0] / "hub/maker/faces/main/sets/old age.safetensors"]
    assert path.read_bytes() == WEIGHTS
    assert host.seen == [(done, len(WEIGHTS)) for done in (0, 2000, 4000, len(WEIGHTS))]
    assert find(SHARED, folders) == find(SHARED, folders[::-1]) == path
    assert [method for method, _, _ in hub.requests] == ["HEAD", "GET"]
    for _, _, headers in hub.requests:
        assert headers["Authorization"] == "Bearer hf_made_up"
        assert "torch" not in headers["User-Agent"]
    assert not constants.HF_HUB_DISABLE_TELEMETRY


def test_a_timeout_that_means_never(folders, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**12)
    assert find(SHARED, folders).is_file()


def test_revisions_are_kept_apart(folders, hub):
    assert find(SHARED, folders) != find(f"{SHARED}@refs/pr/1", folders)
    assert hub.requests[-1][1] == "/maker/faces/resolve/refs%2Fpr%2F1/sets/old%20age.safetensors"


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("hf:maker/a.safetensors", "not a Hub reference"),
        ("hf:maker/faces/../../../a.safetensors", "not a Hub reference"),
        ("hf:maker/faces/a\\..\\b.safetensors", "not a Hub reference"),
        ("hf:../faces/a.safetensors", "not a Hub reference"),
        ("hf:maker/faces/a.safetensors@..", "not a Hub reference"),
        ("hf:maker/fa--ces/a.safetensors", "not a repository's name"),
        ("hf:mirror/copies/deca_model.tar", "only .safetensors"),
    ],
)
@pytest.mark.parametrize("confined", [True, False])
def test_references_that_are_never_requested(reference, cause, confined, folders, hub):
    assert cause in refusal(reference, folders, confined)
    assert not hub.requests


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"status": 401, "code": "RepoNotFound"}, "private or missing"),
        ({"status": 403, "code": "GatedRepo"}, "Accept the terms"),
        ({"status": 404, "code": "RevisionNotFound"}, "no such revision"),
        ({"status": 404, "code": "EntryNotFound"}, "no such file"),
        ({"status": 403}, "Try again later"),
        ({"announced": LARGEST + 1}, "over 2,000 MB"),
        ({"content": b""}, "no size"),
    ],
)
def test_failures_before_the_download(state, cause, folders, hub):
    vars(hub).update(state)
    assert cause in refusal(SHARED, folders)
    assert [method for method, _, _ in hub.requests] == ["HEAD"]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"announced": 100}, "more than it announced"),
        ({"announced": 10_000}, "Check the connection"),
        ({"content": b"PK\x03\x04 and a pickle"}, "not a safetensors file"),
    ],
)
def test_failures_during_the_download(state, cause, folders, hub):
    vars(hub).update(state)
    assert cause in refusal(SHARED, folders)


def test_no_network(folders, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(deaf.getsockname()[1], monkeypatch)
        assert "Check the connection" in refusal(SHARED, folders)


def test_offline_mode(folders, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with ThreadPoolExecutor() as pool:  # before version 1, the library reads that once for each thread
        assert "Unset HF_HUB_OFFLINE" in pool.submit(refusal, SHARED, folders).result()
    assert not hub.requests


def test_a_folder_that_cannot_be_written(folders, hub):
    assert "cannot be written" in refusal(SHARED, [put(folders[0]) / "models"])


def test_a_full_disk(folders, hub, monkeypatch):
    class Full(io.FileIO):
        def write(self, piece):
            raise OSError(errno.ENOSPC, "No space left")

    hub.content = bytes(1 << 20)
    monkeypatch.setattr(io, "FileIO", Full)
    assert "No space left" in refusal(SHARED, folders)


def test_an_interrupt_passes_through_and_leaves_nothing(folders, hub):
    class Impatient(Host):
        def progress(self, done, total):
            if done:
                raise RuntimeError("cancelled")

    with pytest.raises(RuntimeError, match="cancelled"):
        locate(SHARED, folders, Impatient(), confined=True)
    assert not files(folders[0])


def test_a_download_from_the_real_hub(folders):
    path = locate("hf:timm/resnet18.a1_in1k/model.safetensors", folders, host := Watcher(), confined=True)
    assert read_checkpoint(path).tensors["fc.weight"].shape == (1000, 512)
    assert len(host.seen) > 2 and host.seen[-1] == (path.stat().st_size,) * 2
