"""The wheel, and what the Comfy Registry asks of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parent.parent


def test_the_installed_wheel_has_every_file_and_runs_the_demo(tmp_path, tracker_files):
    source, site = tmp_path / "any name", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "tests", "*.egg-info", "__pycache__")
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", site, source], check=True
    )
    packages = [path.parent for path in source.glob("*/__init__.py")]
    for path in (each for folder in [*packages, source / "assets"] for each in folder.rglob("*.*")):
        assert (site / "facewright" / path.relative_to(source)).exists(), path
    shutil.rmtree(source)
    program = "import facewright.cli as c; print(c.__file__); raise SystemExit(c.main(['demo']))"
    settings = os.environ | {"PYTHONPATH": str(site), "FACEWRIGHT_MODELS": str(tracker_files[0].parent)}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=settings, text=True)
    assert said.startswith(str(site))
    assert Image.open(tmp_path / "facewright-demo" / "side-by-side.jpg").width > 1000


def test_the_registry_finds_what_it_needs():
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    version = re.search(r'^version = "(\d+\.\d+\.\d+)"', project, re.MULTILINE)[1]
    assert (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split("## ")[1].startswith(version)
    for needed in ('\nPublisherId = "', '\nRepository = "https://', 'license = { file = "LICENSE" }'):
        assert needed in project
    for path in (each for folder in ROOT.glob("*/__init__.py") for each in folder.parent.glob("*.py")):
        assert not re.search(r"(?<![.\w])(eval|exec)\(", path.read_text(encoding="utf-8")), path
