"""Downloading one file from the Hugging Face Hub, with the user's own endpoint and token."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers
from safetensors import SafetensorError, safe_open

from ..core.errors import FacewrightError
from ..core.files import replacing
from ..core.host import Host

SCHEME = "hf:"
LARGEST = 2_000_000_000  # bytes; a backbone of the official size has 674 MB
LONGEST_WAIT = 300  # seconds; a timeout that is set to mean "never" overflows in the socket
# No part starts with a dot or holds a separator of any system, so each is safe as a folder's name.
NAME, _PART = r"\w[\w.-]*", r"\w[\w .,=+()-]*"
REFERENCE = re.compile(rf"{SCHEME}({NAME}/{NAME})/((?:{_PART}/)*{_PART})(?:@({NAME}(?:/{NAME})*))?")
SIGN_IN = "sign in with `hf auth login` or HF_TOKEN"
UNREACHED = "the Hub did not answer in full. Check the connection and try again"
# The library's own words are never passed on, as they may hold an address with its password or signature.
CAUSES: dict[type[Exception], str] = {  # subclasses first
    errors.GatedRepoError: f"its repository is gated. Accept the terms on its page, and {SIGN_IN}",
    errors.RepositoryNotFoundError: f"its repository is private or missing. Check the name; "
    f"or ask its owner for access, and {SIGN_IN}",
    errors.RevisionNotFoundError: "its repository has no such revision. Check what follows the @",
    errors.EntryNotFoundError: "its repository has no such file. Check the path",
    errors.HFValidationError: "that is not a repository's name. Check it",
    errors.OfflineModeIsEnabled: "offline mode is on. Unset HF_HUB_OFFLINE until it has been fetched once",
    errors.HfHubHTTPError: f"the Hub refused the request. Try again later, or {SIGN_IN}",
    errors.HTTPError: UNREACHED,  # that of whichever HTTP client the library uses
    OSError: UNREACHED,
}


@dataclass(frozen=True)
class HubFile:
    repo: str
    file: str
    revision: str

    @classmethod
    def parse(cls, reference: str) -> "HubFile":
        if not (match := REFERENCE.fullmatch(reference)):
            raise FacewrightError(
                f"{reference!r} is not a Hub reference. "
                f"Write {SCHEME}owner/repo/path/file.safetensors, with @revision after it if you need one."
            )
        return cls(match[1], match[2], match[3] or "main")

    @property
    def place(self) -> Path:
        """Where it is kept in a models folder."""
        return Path("hub", self.repo, quote(self.revision, safe=""), self.file)

    def failure(self, cause: str) -> FacewrightError:
        return FacewrightError(f"'{self.repo}/{self.file}' was not downloaded: {cause}.")


def download(
    source: HubFile, path: Path, host: Host, sha256: str | None = None, largest: int = LARGEST
) -> Path:
    """`path` appears only when the file is whole, and has that hash or else is safetensors."""
    with asking(CAUSES, source.failure):
        url, headers = hf_hub_url(source.repo, source.file, revision=source.revision), build_hf_headers()
        size = get_hf_file_metadata(url, timeout=min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)).size
    if not size or size < 0:
        raise source.failure("the Hub gave no size for it. Check the path, or download it by hand")
    if size > largest:
        raise source.failure(f"it has over {largest / 1e6:,.0f} MB. If you trust it, download it by hand")
    host.progress(0, size)
    try:
        with replacing(path) as partial:
            with _Sink(partial, source, size, host) as sink, asking(CAUSES, source.failure):
                http_get(url, cast(BinaryIO, sink), headers=headers, expected_size=size)
            _verify(partial, source, sha256)
    except OSError as error:
        raise _unwritable(source, path, error) from error
    return path


@contextmanager
def asking(
    causes: Mapping[type[Exception], str], failure: Callable[[str], FacewrightError]
) -> Iterator[None]:
    """Requests without telemetry, whose failures say what to do."""
    chosen, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    except tuple(causes) as error:
        raise failure(next(text for kind, text in causes.items() if isinstance(error, kind))) from None
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = chosen


class _Sink(io.BufferedWriter):
    """Before its version 1, the library takes no callback. Here the host follows each piece, or stops it."""

    def __init__(self, path: Path, source: HubFile, size: int, host: Host) -> None:
        super().__init__(io.FileIO(path, "w"))
        self._source, self._size, self._host = source, size, host

    def write(self, piece: Any) -> int:
        done = self.tell() + len(piece)
        if done > self._size:
            raise self._source.failure("the Hub sent more than it announced. Try again")
        self._host.progress(done, self._size)
        try:
            return super().write(piece)
        except OSError as error:  # or it would pass for the network's
            raise _unwritable(self._source, Path(self.name), error) from error


def _unwritable(source: HubFile, path: Path, error: OSError) -> FacewrightError:
    return source.failure(f"'{path.parent}' cannot be written ({error.strerror}). Check its rights and space")


def _verify(path: Path, source: HubFile, sha256: str | None) -> None:
    if sha256 is None:
        try:
            with safe_open(path, "np"):
                return
        except SafetensorError:
            raise source.failure("it is not a safetensors file, despite its name. Choose another") from None
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    if digest.hexdigest() != sha256:
        raise source.failure("the copy does not match the official checksum")
