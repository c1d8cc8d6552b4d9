"""Bringing the head's mean face, smile and parting lips into line with tracked photographs."""

from dataclasses import replace

import scipy.optimize
import torch
from attach import PARTED
from torch import Tensor

from facewright.faces import landmarks as names
from facewright.faces.fit import fit_head, rigid_motions, similarity
from facewright.faces.head import PARTING, TRAITS, UNITS, Head, Morphable, smile_of, units
from facewright.faces.lips import sealed
from facewright.renderers.filters import smoothstep

STILL = [10, 151, 9, 8, 168, 6, 197, 33, 133, 362, 263, 127, 356, 162, 389, 21, 251, 234, 454, 67, 297]


def smile_and_gap(tracked: Tensor, head: Head) -> tuple[Tensor, Tensor]:
    """Faces in head space, and for each `[1, smile, gap]` with 0 for rest and 1 for a broad smile."""
    faces, smiles = [], []
    for landmarks in tracked:
        scale, turn, shift = similarity(landmarks[STILL], head.landmarks.mean[STILL])
        faces.append(scale * landmarks[: names.MESH_POINTS] @ turn.T + shift)
        smiles.append(smile_of(fit_head(landmarks, head).expression))
    local, smile = torch.stack(faces), torch.tensor(smiles)
    rest, broad = smile.quantile(torch.tensor([0.2, 0.95]))
    gap = (local[:, 14, 1] - local[:, 13, 1]) / PARTING
    return local, torch.stack([torch.ones_like(smile), (smile - rest) / (broad - rest), gap], 1)


def calibrate(head: Head, tracked: Tensor) -> Head:
    local, features = smile_and_gap(tracked, head)
    usual = features[:, 2] < 1.3
    solved = torch.linalg.lstsq(features[usual], local[usual].flatten(1)).solution.view(3, -1, 3)
    rest, smile, parting = _symmetric(solved)
    head = _with_mean(head, sealed(rest))
    x, y, _ = head.landmarks(torch.zeros(len(head.landmarks.shape)), PARTED).T
    below = y - y[[61, 291]].mean()
    lower = smoothstep(below, -0.02 - 0.3 * (x.abs() - 0.25).clamp(min=0), 0.02 + x**2)[:, None]
    # Only what happens near the mouth is taken to be caused by parting the lips.
    parting = parting * smoothstep(torch.hypot(x, 0.7 * (y - y[14])), 0.7, 0.35)[:, None]
    parting[:, 2] = 0
    left = smoothstep(x, -0.15, 0.15)[:, None]
    learnt = {
        "mouthSmile": sealed(smile),
        "mouthUpperUp": parting * (1 - lower),
        "mouthLowerDown": parting * lower,
    }
    mesh, marks = head.mesh.expression.clone(), head.landmarks.expression.clone()
    spread = _spread(head)
    for name, motion in learnt.items():
        for side, share in (("Left", left), ("Right", 1 - left)):
            unit = UNITS.index(name + side)
            kept = 0.4 * (name == "mouthSmile")  # of the modelled unit, for folds too fine for landmarks
            mesh[unit] = kept * mesh[unit] + spread @ (share * motion - kept * marks[unit])
            marks[unit] = share * motion
    for brow in names.BROWS:  # a brow moves as one, where the modelled units would thicken it
        marks[:, brow[:4:-1]] = marks[:, brow[:5]] = (marks[:, brow[:4:-1]] + marks[:, brow[:5]]) / 2
    landmarks = Morphable(head.landmarks.mean, sealed(head.landmarks.shape), marks)
    return _in_place(replace(head, mesh=replace(head.mesh, expression=mesh), landmarks=landmarks))


def _in_place(head: Head) -> Head:
    """Take shift, turn and size out of the components, so that a new shape fills the old face's place."""
    weight = torch.ones(names.MESH_POINTS, 1).index_fill(0, torch.tensor(names.OVAL), 5.0)
    weight = weight * torch.tensor([1, 1, 0.3])
    mesh, marks = head.mesh.shape.clone(), head.landmarks.shape.clone()
    fitted = slice(len(TRAITS), None)
    rigid = (rigid_motions(head.landmarks.mean) * weight).flatten(1)
    amounts = (marks[fitted] * weight).flatten(1) @ rigid.pinverse()
    mesh[fitted] -= torch.tensordot(amounts, rigid_motions(head.mesh.mean), 1)
    marks[fitted] -= torch.tensordot(amounts, rigid_motions(head.landmarks.mean), 1)
    return replace(head, mesh=replace(head.mesh, shape=mesh), landmarks=replace(head.landmarks, shape=marks))


def _symmetric(solved: Tensor) -> Tensor:
    """Average each of `[3, 468, 3]` with its mirror image; twins are found on the first, a face."""
    mirror, face = torch.tensor([-1.0, 1, 1]), solved[0] + solved[2]
    face = face - face.mean(0)
    twin = scipy.optimize.linear_sum_assignment(torch.cdist(face, face * mirror).square())[1]
    return (solved + solved[:, twin] * mirror) / 2


def _with_mean(head: Head, rest: Tensor) -> Head:
    """Reshape the mesh to the resting face. What no shape explains is the tracker's bias."""
    basis = head.landmarks.shape[..., :2].flatten(1)
    wanted = (rest - head.landmarks.mean)[:, :2].flatten()
    shape = torch.linalg.solve(basis @ basis.T + 0.02**2 * torch.eye(len(basis)), basis @ wanted)
    mesh = replace(head.mesh, mean=head.mesh(shape, units()))
    return replace(head, mesh=mesh, landmarks=replace(head.landmarks, mean=rest))


def _spread(head: Head) -> Tensor:
    """`[V, 468]` weights that carry landmark motion to the mesh, without crossing the mouth."""
    shape = torch.zeros(len(head.mesh.shape))
    flatten = torch.tensor([1.0, 1, 0.4])
    distance = torch.cdist(head.mesh(shape, PARTED) * flatten, head.landmarks(shape, PARTED) * flatten)
    nearest = distance.amin(1, keepdim=True)
    weights = (-((distance / (0.03 + 1.2 * nearest)) ** 2)).softmax(1)
    return weights * smoothstep(nearest, 0.35, 0.1)
