"""Invert to W+, and W+ Fusion (ControlFace, section 3.2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ..core.errors import FacewrightError, NoFaceError
from ..core.host import Host
from ..faces.portrait import Portrait, Subject
from ..faces.recognition import face_for
from ..model_loaders.latent import Fuser
from ..networks.e4e import E4E
from ..networks.models import Model
from .identity import Identity, turned_away
from .likeness import Embedders, Likeness, embedded, settled

Embeddings = Mapping[str, Tensor]
Change = Callable[[Tensor, Embeddings, Embeddings], Tensor]
"""From faces' W+, the embeddings that they should have and those that they have, to the changes of W+."""


@dataclass(frozen=True, eq=False)
class Wish:
    """Whose structure and whose texture a target is to have, and how much of each."""

    structure: Likeness
    texture: Likeness
    asked: Identity

    def vector(self, kind: str, own: Tensor, embedder: Model) -> Tensor:
        """The four modes differ only in which face gives each embedding."""
        whose, amount = (
            (self.texture, self.asked.of_texture)
            if kind == "albedo"
            else (self.structure, self.asked.of_structure)
        )
        return settled(kind, own.lerp(whose.vector(kind, embedder), amount) if amount else own)


@dataclass(frozen=True, eq=False)
class Latent:
    """A portrait's faces in W+, each `[faces, rows, latent]`: as the photo shows them, and as fused."""

    portrait: Portrait
    e4e: Model[E4E]
    own: Tensor
    fused: Tensor
    wish: Wish | None = None


def invert_faces(portrait: Portrait, e4e: Model[E4E], host: Host) -> Latent:
    if any(subject.edited is not subject.fitted for subject in portrait.subjects):
        raise FacewrightError(
            "These heads have edits, which W+ would lose. Swap first and edit the result, or draw the edits "
            "with Warp Photo and estimate that."
        )
    if not portrait.subjects:
        return Latent(portrait, e4e, torch.empty(0), torch.empty(0))
    own = inverted(portrait.picture, portrait.subjects, e4e, host)
    return Latent(portrait, e4e, own, own)


def inverted(picture: Tensor, subjects: Sequence[Subject], e4e: Model[E4E], host: Host) -> Tensor:
    host.place(e4e.network)
    faces = torch.stack([face_for(e4e, picture, subject.face.landmarks) for subject in subjects])
    return e4e.answers(e4e.network.invert, faces, at_once=host.at_once(e4e.network))


def changed(latent: Latent, wish: Wish, networks: Embedders, change: Change, host: Host) -> Latent:
    """Each face moved towards the embeddings that `networks` give."""
    if latent.wish:
        raise FacewrightError(
            "This latent is fused already. For two people, use one node's `texture_source`."
        )
    wish = _possible(wish, "albedo" in networks)
    portrait = latent.portrait.keeping(lambda subject: _problem(wish, subject))
    starts = latent.own[[n for n, each in enumerate(latent.portrait.subjects) if each in portrait.subjects]]
    if not portrait.subjects:
        return Latent(portrait, latent.e4e, starts, starts, wish)
    own = embedded([(portrait.picture, subject) for subject in portrait.subjects], networks, host)
    wanted = {kind: wish.vector(kind, own[kind], model) for kind, model in networks.items()}
    return Latent(portrait, latent.e4e, starts, starts + change(starts, wanted, own), wish)


def _problem(wish: Wish, subject: Subject) -> NoFaceError | None:
    lenders = (wish.structure, wish.asked.of_structure), (wish.texture, wish.asked.of_texture)
    photos = [lender.photo for lender, amount in lenders if amount and lender.photo]
    problems = (photo.lack("source") or turned_away("source", photo.main) for photo in photos)
    moved = any(amount for _, amount in lenders)
    return next(filter(None, problems), turned_away("target", subject) if moved else None)


def _possible(wish: Wish, albedo: bool) -> Wish:
    """Only the albedo embedding carries texture, so without it the target keeps its skin."""
    structure, texture = wish.asked.of_structure, wish.asked.of_texture
    if texture and not (albedo or structure):
        raise FacewrightError("Texture alone needs albedo. Give `unsup3d`, and mappers that read it or none.")
    return wish if albedo else replace(wish, asked=replace(wish.asked, texture=0))


def fuse(latent: Latent, wish: Wish, fuser: Fuser, networks: Embedders, host: Host) -> Latent:
    mappers = fuser.model
    _check_partners(fuser, {"e4e": latent.e4e, **networks})

    def change(w: Tensor, wanted: Embeddings, own: Embeddings) -> Tensor:
        """Mappers move a face even for its own embeddings. The less is asked, the less of that stays."""
        host.place(mappers.network)
        mapped = partial(mappers.answers, mappers.network, w, at_once=host.at_once(mappers.network))
        asked = mapped(*wanted.values())
        if unasked := 1 - min(wish.asked.of_structure + wish.asked.of_texture, 2) / 2:
            return asked - unasked * mapped(*(own[kind] for kind in wanted))
        return asked

    return changed(latent, wish, {kind: networks[kind] for kind in mappers.network.kinds}, change, host)


def _check_partners(fuser: Fuser, given: Embedders) -> None:
    name, config = fuser.model.name, fuser.model.network.config
    for role, fingerprint in fuser.partners.items():
        if role not in given:
            raise FacewrightError(f"The mappers '{name}' read depth or albedo. Give them their `unsup3d`.")
        own = given[role].network.config
        fits = config.suits(own.generator) if role == "e4e" else own.embedding == config.length(role)
        if given[role].fingerprint != fingerprint or not fits:
            raise FacewrightError(
                f"The mappers '{name}' were trained with another network than '{given[role].name}'. "
                "Load the one that came with them, train mappers for this one, or use Fit Fusion."
            )
