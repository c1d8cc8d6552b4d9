"""The built-in head saved in FLAME's layout, and a DECA whose answer a test can set."""

import torch
import torch.nn.functional as F
from cases import case
from flame_files import save_data, save_deca, save_marks
from scipy.spatial.transform import Rotation

from facewright.faces.correspondence import nearest_pins
from facewright.faces.deca import BANDS, crop_frame
from facewright.faces.displacement import SIDE
from facewright.faces.flame import FLIP
from facewright.faces.head import UNITS, rotation, units
from facewright.faces.landmarks import SIXTY_EIGHT
from facewright.renderers.filters import blur
from facewright.renderers.rasteriser import rasterise

METRES = 0.09 * FLIP  # from head space
SPREAD = 0.4  # of a unit, to one expression component
KEPT = [index for index, unit in enumerate(UNITS) if unit not in ("jawOpen", "tongueOut")]
HINGE, OPEN = torch.tensor([0.0, 0.15, -0.1]), 0.4  # the jaw's, in head space; and radians at jawOpen=1


def save_stand_in(head, folder):
    """Returns the path of deca_model.tar. The jaw opens by its joint alone, as FLAME's does."""
    mesh, count = head.mesh, len(head.mesh.mean)
    bases = torch.zeros(400, count, 3)
    bases[: len(mesh.shape)], bases[300:350] = mesh.shape, SPREAD * mesh.expression[KEPT]
    arm = torch.linalg.cross(torch.tensor([[OPEN, 0, 0]]), mesh.mean - HINGE)
    jaw = ((mesh.expression[UNITS.index("jawOpen")] * arm).sum(1) / (arm.square().sum(1) + 1e-3)).clamp(0, 1)
    joint = torch.linalg.pinv(F.pad(mesh.mean, (0, 1), value=1).T) @ F.pad(HINGE, (0, 1), value=1)
    uvs, uv_triangles, mask = _front_view(head)
    arrays = {
        "v_template": mesh.mean * METRES,
        "f": head.triangles,
        "shapedirs": (bases * METRES).movedim(0, -1),
        "posedirs": torch.zeros(count, 3, 36),
        "J_regressor": joint.repeat(5, 1),
        "weights": F.pad(torch.stack([1 - jaw, jaw], 1), (1, 2)),
        "kintree_table": torch.tensor([[2**32 - 1, 0, 1, 1, 1], [0, 1, 2, 3, 4]]),
        "obj.vt": uvs,
        "obj.ft": uv_triangles,
    }
    save_data(arrays, folder, mask, torch.zeros(SIDE, SIDE))
    parted = torch.zeros(len(mesh.shape)), units(jawOpen=0.3)
    pins = nearest_pins(head.landmarks(*parted)[SIXTY_EIGHT], mesh(*parted), head.triangles)
    save_marks((pins.corners[:, None] == head.triangles).all(2).byte().argmax(1), pins.weights, folder)
    return save_deca(case("deca").state_dict(), folder)


def _front_view(head):
    """UVs for what shows from the front; all else is sent to a corner. The mask keeps clear of the seams."""
    uvs = 0.5 + head.mesh.mean[:, :2] * torch.tensor([1, -1]) / 3.3
    seen = rasterise(300 * (head.mesh.mean[None] + 1.65), head.triangles, (990, 990)).triangle
    shown = torch.bincount(seen[seen >= 0], minlength=len(head.triangles)) > 3
    uv_triangles = head.triangles.where(shown[:, None], len(uvs))
    mask = torch.zeros(1, SIDE, SIDE)
    mask[:, 60:90, 95:161] = mask[:, 120:145, 85:105] = mask[:, 120:145, 151:171] = 1  # forehead and cheeks
    return F.pad(uvs, (0, 0, 0, 1)), uv_triangles, blur(mask, 3.0)[0]


def answer(estimator, params, landmarks, light):
    """Make the coarse encoder give the built-in head's `params`, and a `[9]` white light in FLAME's axes."""
    shape = F.pad(params.shape, (0, 100 - len(params.shape)))
    expression, turn = params.expression[KEPT] / SPREAD, FLIP[:, None] * rotation(params.angles) * FLIP
    jaw = OPEN * params.expression[UNITS.index("jawOpen")] * torch.tensor([1.0, 0, 0])
    pose = torch.cat([torch.from_numpy(Rotation.from_matrix(turn).as_rotvec()).float(), jaw])
    frame, root = crop_frame(landmarks[SIXTY_EIGHT, :2]), HINGE * METRES
    per_metre = params.scale / METRES[0]
    origin = (params.position - torch.tensor(frame.centre)) * FLIP[:2] / per_metre
    camera = torch.cat([(per_metre / frame.step / 112)[None], origin - (root - turn @ root)[:2]])
    codes = [
        shape,
        torch.zeros(50),
        expression,
        pose,
        camera,
        (light[:, None] / BANDS).repeat(1, 3).flatten(),
    ]
    last = estimator.network.coarse.layers[-1]
    last.weight.zero_()
    last.bias.copy_(torch.cat(codes))
