"""Writing FLAME's and DECA's files as the official ones are laid out."""

import pickle
import sys
from types import ModuleType
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from scipy.sparse import csc_matrix

ARRAYS = ("v_template", "f", "shapedirs", "posedirs", "J_regressor", "weights", "kintree_table")


class Ch:
    """Pickles as chumpy's arrays do."""

    __module__ = "chumpy.ch"

    def __init__(self, x):
        self.x, self._dirty_vars = x, set()


def save_flame(arrays, path, protocol=2, **extras):
    content = {name: arrays[name].numpy() for name in ARRAYS} | {"bs_style": "lbs", "bs_type": "lrotmin"}
    content |= {name: content[name].astype(np.uint32) for name in ("f", "kintree_table")}
    content |= {"shapedirs": Ch(content["shapedirs"]), "J_regressor": csc_matrix(content["J_regressor"])}
    content["posedirs"] = np.asfortranarray(content["posedirs"])
    module = ModuleType("chumpy.ch")
    module.Ch = Ch
    with patch.dict(sys.modules, {"chumpy": module, "chumpy.ch": module}):
        path.write_bytes(pickle.dumps(content | extras, protocol))
    return path


def save_data(arrays, folder, mask, fixed):
    """FLAME and DECA's three data files. `mask` and `fixed` are `[256, 256]`."""
    corners = torch.stack([arrays["f"], arrays["obj.ft"]], -1) + 1
    lines = [
        *(f"v {x} {y} {z}" for x, y, z in arrays["v_template"].tolist()),
        *(f"vt {u} {v}" for u, v in arrays["obj.vt"].tolist()),
        *("f " + " ".join(f"{v}/{vt}" for v, vt in face) for face in corners.tolist()),
    ]
    (folder / "head_template.obj").write_text("\n".join(["# a template", "", *lines]))
    Image.fromarray((255 * mask).round().byte().numpy()).convert("RGB").save(folder / "uv_face_eye_mask.png")
    np.save(folder / "fixed_displacement_256.npy", fixed.double().numpy())
    return save_flame(arrays, folder / "generic_model.pkl")


def save_marks(triangles, weights, folder):
    content = {
        "full_lmk_faces_idx": triangles[None].numpy(),
        "full_lmk_bary_coords": weights[None].numpy(),
        "dynamic_lmk_faces_idx": torch.zeros(79, 17, dtype=torch.int64),
    }
    np.save(folder / "landmark_embedding.npy", content)


def save_deca(weights, folder):
    content = {"global_step": 7, "batch_size": 8}
    for key, value in weights.items():
        network, _, name = key.partition(".")
        content.setdefault(network, {})[name] = value
    torch.save(content, folder / "deca_model.tar", _use_new_zipfile_serialization=False)
    return folder / "deca_model.tar"
