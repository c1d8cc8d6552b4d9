"""Downloading one wheel with the user's own pip and index settings. Nothing is installed."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..core.host import Host

POLL, PATIENCE = 0.25, 90.0  # seconds: between looks at the download, and without a new byte
# pip's own words are never passed on, as they may hold an index's address with its password or token.
CAUSES = {
    "certificate": "the package index's certificate was not accepted",
    "retrying": "the package index could not be reached",
    "timed out": "the connection timed out",
    "no space left": "the disk is full",
    "do not match the hashes": "the file arrived damaged",
    "is invalid": "the file arrived damaged",
    "no matching distribution": "the package index does not offer it, or refused the request",
}


class DownloadError(Exception):
    """Its message is the cause, safe to show."""


def download_wheel(arguments: Sequence[str], into: Path, size: int, host: Host) -> None:
    """Run `pip ARGUMENTS` into an empty folder. `size` is the expected number of bytes."""
    options = ["--dest", str(into), "--retries", "2", "--quiet", "--no-input"]
    # pip's partial file lands in the folder too, where its growth shows and it is cleared away.
    settings = {"TMPDIR": str(into), "PIP_REQUIRE_VIRTUALENV": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    try:
        process = subprocess.Popen(
            [sys.executable, *_pip(), *arguments, *options],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | settings | {"PYTHONIOENCODING": "utf-8"},
        )
    except OSError as error:
        raise DownloadError(f"pip could not be started ({error.strerror})") from error
    with process:
        try:
            said = _watch(process, into, size, host).lower()
        finally:
            process.kill()
    if process.returncode:
        known = (cause for words, cause in CAUSES.items() if words in said)
        raise DownloadError(next(known, f"pip stopped with status {process.returncode}"))


def _pip() -> list[str]:
    """Environments made by uv have no pip, but the copy bundled with Python runs from its wheel."""
    if find_spec("pip"):
        return ["-m", "pip"]
    bundler = find_spec("ensurepip")
    wheels = Path(bundler.origin).parent.glob("_bundled/pip-*.whl") if bundler and bundler.origin else ()
    if newest := max(wheels, default=None):
        return [str(newest / "pip")]
    raise DownloadError("this Python has no pip")


def _watch(process: subprocess.Popen[bytes], folder: Path, size: int, host: Host) -> str:
    """What the process printed, once it ends."""
    arrived, grew = 0, time.monotonic()
    while time.monotonic() - grew < PATIENCE:
        host.progress(min(arrived, size), size)
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL)[0].decode(errors="replace")
        with suppress(OSError):  # pip moves its files about
            now = sum(path.stat().st_size for path in folder.rglob("*.whl"))
            if now != arrived:
                arrived, grew = now, time.monotonic()
    raise DownloadError(f"nothing arrived for {PATIENCE:g} seconds")
