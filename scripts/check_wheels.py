"""Check that the requirements resolve to wheels on each system and Python that the pack is for. Needs uv."""

import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parent.parent / "requirements.txt"
SYSTEMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28")
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
MACOS = "14.0"  # the oldest that PyAV has wheels for


def resolves(system: str, python: str) -> bool:
    target = ["--python-platform", system, "--python-version", python]
    done = subprocess.run(
        ["uv", "pip", "compile", "--only-binary", ":all:", *target, REQUIREMENTS],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS},
        capture_output=True,
        text=True,
    )
    print(system, python, *re.findall(r"^(?:torch|av|ai-edge-litert)==\S+", done.stdout, re.MULTILINE))
    print(done.stderr if done.returncode else "", end="")
    return not done.returncode


if __name__ == "__main__":
    outcomes = [resolves(*target) for target in product(SYSTEMS, PYTHONS)]
    sys.exit(not all(outcomes))
