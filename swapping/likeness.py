"""An identity as ControlFace has it (section 3.1): ArcFace, depth and albedo embeddings."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.errors import FacewrightError
from ..core.files import unclaimed
from ..core.host import Host
from ..faces.portrait import Portrait, Subject
from ..faces.recognition import ffhq_face
from ..model_loaders.formats import holds, note, read_kind, save
from ..networks.mappers import KINDS
from ..networks.models import Model
from ..networks.unsup3d import Unsup3D
from ..networks.windows import ALIGNED

Embedders = Mapping[str, Model[Any]]  # by the kind of embedding
NODES = {"arcface": "ArcFace Embed", "depth": "Depth Embed", "albedo": "Albedo Embed"}


@dataclass(frozen=True, eq=False)
class Likeness:
    """By kind: each embedding, and the fingerprint of the network that made it."""

    vectors: Mapping[str, Tensor] = field(default_factory=dict)
    makers: Mapping[str, str] = field(default_factory=dict)
    photo: Portrait | None = None  # lends the fine detail of its skin, and is never saved

    @property
    def whose(self) -> Hashable:
        """The same throughout a clip of one person, and holds no picture."""
        track = self.photo and self.photo.subjects and self.photo.main.face.track
        return track or tuple(self.vectors.values())

    def joined(self, other: "Likeness") -> "Likeness":
        """The photo is the one that gave the albedo."""
        photo = self.photo if "albedo" in self.vectors.keys() - other.vectors.keys() else other.photo
        return Likeness({**self.vectors, **other.vectors}, {**self.makers, **other.makers}, photo)

    def vector(self, kind: str, embedder: Model[Any]) -> Tensor:
        """The embedding, if it can be compared with what that network gives."""
        if kind not in self.vectors:
            raise FacewrightError(f"The identity has no {kind} embedding. Pass it through {NODES[kind]}.")
        length = embedder.network.config.embedding
        if self.makers[kind] != embedder.fingerprint or self.vectors[kind].shape != (length,):
            raise FacewrightError(
                f"The identity's {kind} embedding comes from another network than '{embedder.name}'. "
                "Embed the photos again with this one."
            )
        return self.vectors[kind]


def embedders(recogniser: Model[Any], unsup3d: Model[Unsup3D] | None) -> Embedders:
    return {"arcface": recogniser, **(dict.fromkeys(KINDS[1:], unsup3d) if unsup3d else {})}


def embeddings(network: Any, kind: str, faces: Tensor) -> Tensor:
    """Of a batch of faces in its framing."""
    return network.embed(faces) if kind == "arcface" else network.embed(kind, faces)


def settled(kind: str, vector: Tensor) -> Tensor:
    """A mixture of embeddings as an embedding: ArcFace's have unit length."""
    return F.normalize(vector, dim=-1) if kind == "arcface" else vector


def embedded(faces: Sequence[tuple[Tensor, Subject]], networks: Embedders, host: Host) -> dict[str, Tensor]:
    """`[faces, length]` of each kind, for subjects with their pictures."""

    @cache
    def framed(framing: float) -> Tensor:
        return torch.stack(
            [ffhq_face(picture, one.face.landmarks, ALIGNED, framing) for picture, one in faces]
        )

    def of(kind: str, model: Model[Any]) -> Tensor:
        method, seen = partial(embeddings, model.network, kind), framed(model.network.config.framing)
        return model.answers(method, seen, at_once=host.at_once(model.network))

    host.place(*{model.network for model in networks.values()})
    return {kind: of(kind, model) for kind, model in networks.items()}


def likeness_of(photos: Sequence[Portrait], networks: Embedders, host: Host) -> Likeness:
    """The mean over each photo's largest face. The most frontal one lends its skin."""
    if not any(photo.subjects for photo in photos):
        return Likeness(photo=photos[0])
    photos = [photo for photo in photos if photo.subjects]
    rows = embedded([(photo.picture, photo.main) for photo in photos], networks, host)
    vectors = {kind: settled(kind, rows[kind].mean(0)) for kind in networks}
    frontal = min(photos, key=lambda photo: float(photo.main.fitted.angles[:2].norm()))
    return Likeness(vectors, {kind: model.fingerprint for kind, model in networks.items()}, frontal)


def map_of(likeness: Likeness, kind: str, unsup3d: Model[Unsup3D]) -> Tensor:
    """`[3, S, S]` in 0..1: the frontal albedo, or the depth with the nearest palest."""
    drawn = unsup3d.answer(partial(unsup3d.network.draw, kind), likeness.vector(kind, unsup3d))
    return (drawn / 2 + 0.5).expand(3, -1, -1)


def save_likeness(likeness: Likeness, path: Path) -> Path:
    """Where it went: another identity of that name is kept, and this one takes a number."""
    free = unclaimed(path, lambda taken: holds(taken, "identity", likeness.vectors, likeness.makers))
    if not free.exists():
        save("identity", likeness.vectors, likeness.makers, free, half=False)
    return free


def load_likeness(path: Path) -> Likeness:
    checkpoint = read_kind(path, "identity")
    if not checkpoint.tensors or not checkpoint.tensors.keys() <= set(KINDS):
        raise checkpoint.misfit(f"it must hold some of {', '.join(KINDS)}, and nothing else")
    vectors = {kind: checkpoint.tensor(kind, [held.numel()]) for kind, held in checkpoint.tensors.items()}
    return Likeness(vectors, {kind: note(checkpoint, kind) for kind in vectors})
