"""`facewright publish` and `facewright models`, against a Hub on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from mock_hub import TOKEN, serving

from facewright.cli import main
from facewright.model_loaders.catalogue import CATALOGUE
from facewright.model_loaders.folders import ASSETS
from facewright.model_loaders.publishing import card

DATA = Path(__file__).parent / "data"
FILES = [ASSETS / "starter" / f"starter-{kind}.safetensors" for kind in ("control", "attributes")]


@pytest.fixture
def hub(tmp_path):
    with serving(tmp_path / "home") as started:
        yield started


def command(hub, *arguments, token=TOKEN):
    """In a process of its own, as the library reads its endpoint once."""
    settings = os.environ | hub.environment | {"HF_TOKEN": token}
    line = [sys.executable, "-m", "facewright", *map(str, arguments)]
    return subprocess.run(line, env=settings, capture_output=True, text=True)


def test_weights_go_up_privately_with_a_card_and_come_down_for_those_with_access(hub, tmp_path):
    done = command(hub, "publish", *FILES, "--repo", "maker/faces", "--licence", "cc-by-4.0")
    repo, references = hub.repos["maker/faces"], done.stdout.splitlines()[1:]
    assert done.returncode == 0 and repo["private"] and "is private" in done.stdout
    assert [repo["files"][path.name] for path in FILES] == [path.read_bytes() for path in FILES]
    written = ModelCard(repo["files"]["README.md"].decode())
    assert written.data.license == "cc-by-4.0" and "Load Face-ControlNet" in written.text
    assert "beard" in written.text and str(ASSETS) not in written.text

    fetch = ("models", "--models", tmp_path / "other", "--fetch", *references)
    refused = command(hub, *fetch, token="")
    assert refused.returncode == 1 and "private" in refused.stderr and "Traceback" not in refused.stderr
    assert FILES[0].name in command(hub, *fetch).stdout
    assert next((tmp_path / "other").rglob(FILES[0].name)).read_bytes() == FILES[0].read_bytes()


def test_a_public_repository_is_written_only_when_asked_and_keeps_its_card(hub):
    hub.repos["maker/open"] = repo = {"private": False, "files": {"README.md": b"Mine."}}
    refused = command(hub, "publish", FILES[1], "--repo", "maker/open")
    assert "Add --public" in refused.stderr and list(repo["files"]) == ["README.md"] and not hub.blobs
    assert "is public" in command(hub, "publish", FILES[1], "--repo", "maker/open", "--public").stdout
    assert repo["files"] == {"README.md": b"Mine.", FILES[1].name: FILES[1].read_bytes()}


def test_without_a_token_it_says_to_sign_in(hub):
    refused = command(hub, "publish", FILES[1], "--repo", "maker/faces", token="")
    assert refused.returncode == 1 and "hf auth login" in refused.stderr and not hub.repos


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        (next(DATA.rglob("*face-v1*")), "me.safetensors", "personal"),
        (next(DATA.rglob("*identity*")), "me.safetensors", "personal"),
        (ASSETS / "head.safetensors", "head.safetensors", "not weights that Facewright trained"),
        (FILES[1], "a`b.safetensors", "Rename it"),
    ],
)
def test_what_must_not_be_shared_is_refused_before_any_request(
    tmp_path, capsys, monkeypatch, source, name, words
):
    monkeypatch.setattr("facewright.model_loaders.publishing.HfApi", None)
    assert main(["publish", str(shutil.copy(source, tmp_path / name)), "--repo", "maker/faces"]) == 1
    assert words in capsys.readouterr().err


def test_a_licence_stays_text():
    licence = 'mit"\n---\n# Heading'
    assert ModelCard(card(FILES, "maker/faces", licence)).data.license == licence


def test_models_lists_sizes_and_licences_and_fetches_no_gated_one(tmp_path, capsys):
    assert main(["models", "--models", str(tmp_path)]) == 0
    listed = capsys.readouterr().out
    assert "present  starter-backbone, " in listed and "missing  deca: DECA, 434 MB" in listed
    assert all(entry.licence in listed for entry in CATALOGUE.values())
    for name, words in (("flame", "never downloads it"), ("e4e", "no official model called")):
        assert main(["models", "--models", str(tmp_path), "--fetch", name]) == 1
        assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
