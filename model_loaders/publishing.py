"""Uploading trained weights to the Hugging Face Hub, with a model card."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, errors
from safetensors import safe_open

from ..core.errors import FacewrightError
from .formats import KINDS, kind_of
from .hub import LARGEST, NAME, REFERENCE, SCHEME, SIGN_IN, UNREACHED, asking

SHAREABLE = ("backbone", "control", "attributes", "e4e", "recogniser", "unsup3d", "mappers", "regressor")
CARD = "README.md"
CAUSES: dict[type[Exception], str] = {  # subclasses first
    errors.HFValidationError: "that is not a repository's name. Write owner/name",
    errors.OfflineModeIsEnabled: "offline mode is on. Unset HF_HUB_OFFLINE",
    errors.HfHubHTTPError: f"the Hub refused. Check the owner's name, and {SIGN_IN}, with the right to write",
    errors.HTTPError: UNREACHED,
    OSError: UNREACHED,
    RuntimeError: UNREACHED,  # as the library wraps the failure of a large file
}


@dataclass(frozen=True)
class Published:
    references: list[str]  # of that very commit, so a workflow that names one always gets the same weights
    private: bool
    carded: bool  # a card that was there already is kept


def publish(files: Sequence[Path], repo: str, public: bool = False, licence: str | None = None) -> Published:
    """In one commit. Unless `public`, nothing goes to a repository that others can see."""

    def failure(cause: str) -> FacewrightError:
        return FacewrightError(f"Nothing was published to {repo!r}: {cause}.")

    if not re.fullmatch(f"{NAME}/{NAME}", repo):
        raise failure(CAUSES[errors.HFValidationError])
    _check(files, repo)
    hub, uploads = HfApi(), [CommitOperationAdd(path.name, path) for path in files]
    with asking(CAUSES, failure):
        hub.create_repo(repo, private=not public, exist_ok=True)
        there = hub.model_info(repo)
        if not (public or there.private):
            raise failure("it exists and is public. Add --public, or name a new repository")
        if carded := CARD not in [each.rfilename for each in there.siblings or ()]:
            uploads.append(CommitOperationAdd(CARD, card(files, repo, licence).encode()))
        commit = hub.create_commit(repo, uploads, commit_message="Add Facewright weights").oid
    return Published([f"{SCHEME}{repo}/{path.name}@{commit}" for path in files], bool(there.private), carded)


def _check(files: Sequence[Path], repo: str) -> None:
    for path in files:
        if not path.is_file():
            raise FacewrightError(f"'{path}' is not a file. Name the .safetensors files that training wrote.")
        if (kind := kind_of(path)) in ("face", "identity"):
            raise FacewrightError(f"'{path}' is {KINDS[kind][0]}, which is personal and is never uploaded.")
        if kind not in SHAREABLE:
            raise FacewrightError(f"'{path}' is not weights that Facewright trained. Give those alone.")
        if not (REFERENCE.fullmatch(f"{SCHEME}{repo}/{path.name}") and path.suffix == ".safetensors"):
            raise FacewrightError(
                f"No workflow could name '{path.name}'. Rename it, like my-set.safetensors."
            )
        if path.stat().st_size > LARGEST:
            raise FacewrightError(f"'{path}' is too large for a workflow to fetch. Share it another way.")
        if [other.name for other in files].count(path.name) > 1:
            raise FacewrightError(f"Two of the files are called '{path.name}'. Rename one.")


def card(files: Sequence[Path], repo: str, licence: str | None) -> str:
    """Text from the user or a file's header is written as JSON, where it can close no block."""
    terms = f"license: {json.dumps(licence)}\n" if licence else ""
    opening = f"""---
library_name: facewright
pipeline_tag: image-to-image
tags: [facewright, comfyui]
{terms}---
# Weights for Facewright

Facewright is a ComfyUI node pack that edits and swaps faces. Put a reference from below in the `hub` box of
its loader, or give it by name in Python.

They are not for a person's face without their consent, sexual content, or deception. They can reflect the
people that they were trained on, and the terms of those photos and of any weights that they started from
apply to them too."""
    return "\n\n".join([opening, *(_section(path, repo) for path in files)]) + "\n"


def _section(path: Path, repo: str) -> str:
    kind = kind_of(path)
    with safe_open(path, "np") as file:
        notes = file.metadata() | ({"attributes": ", ".join(file.keys())} if kind == "attributes" else {})
    what, use = KINDS[kind]
    return f"""## `{path.name}`
It is {what}, of {path.stat().st_size / 1e6:,.1f} MB. {use}

`{SCHEME}{repo}/{path.name}`

Its header has its design, and the fingerprints of any networks that it must be used with:

```json
{json.dumps(notes, indent=1, sort_keys=True)}
```"""
