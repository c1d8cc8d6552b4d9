"""DECA, EMOCA and FLAME against the authors' code, and their loaders against bad files."""

import pickle
import shutil
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from cases import case, save_lightning
from flame_files import save_data, save_deca, save_flame, save_marks
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file

from facewright import FacewrightError
from facewright.faces.deca import Codes, crop_frame
from facewright.faces.displacement import SIDE, soft_normals
from facewright.faces.flame import turn_about
from facewright.model_loaders.deca import load_estimator
from facewright.model_loaders.flame import load_flame, load_marks, load_uv_space
from facewright.renderers.frames import crop
from facewright.renderers.rasteriser import rasterise

DECA, EMOCA, FLAME = case("deca"), case("emoca"), case("flame")
CAMERAS = torch.tensor([[8.0, 0.01, -0.02], [9.5, -0.02, 0.015]])
BRIGHTER = torch.tensor([3.0] + [0] * 8)[:, None]
NAMES = {"shape": "shape", "tex": "texture", "exp": "expression", "pose": "pose", "cam": "camera"}
NAMES |= {"light": "light", "detail": "detail"}
MASK = FLAME.tensor("flame.mask", [1, 1, SIDE, SIDE], 0.5, 0.5).clamp(0, 1)[0]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    save_data(FLAME.state_dict(), folder, MASK[0], FLAME.tensor("flame.fixed", [SIDE, SIDE], std=1e-4))
    return folder


@pytest.fixture(scope="module")
def flame(data):
    return load_flame(data / "generic_model.pkl")


@pytest.fixture(scope="module")
def deca_file(tmp_path_factory):
    path = save_deca(DECA.state_dict(), tmp_path_factory.mktemp("deca"))
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def deca(deca_file, data):
    return load_estimator(deca_file, data / "generic_model.pkl")


@pytest.fixture(scope="module")
def emoca_weights():
    return EMOCA.state_dict()


def crops(recorded):
    coarse = recorded.tensor("face.coarse", [2, 3, 4, 4], std=0.18)
    coarse = coarse.repeat_interleave(56, 2).repeat_interleave(56, 3)
    return recorded.tensor("face.fine", [2, 3, 224, 224], 0.5, 0.1) + coarse


def estimated(estimator, codes):
    uv_z = estimator.displacement(codes.pose[3:], codes.expression, codes.detail)
    return {key: getattr(codes, name) for key, name in NAMES.items()} | {"uv_z": uv_z[:, ::2, ::2]}, uv_z


def drawn(codes, vertices, uv):
    return rasterise(32 * (codes.project(vertices)[None] + 1), uv.triangles, (64, 64))


def batched(faces):
    return {key: torch.stack([face[key] for face in faces]) for key in faces[0]}


def check(recorded, outputs, tolerance, exact=None, pictures=None):
    """Every output. In `pictures`, a centre on a triangle's edge may go either way."""
    assert set(outputs) == set(recorded.expected)
    for key, expected in recorded.expected.items():
        assert outputs[key].shape == expected.shape, key
        atol = {**(exact or {}), **(pictures or {})}.get(key, tolerance)
        missed = ~((outputs[key] - expected).abs() <= atol)
        assert missed.float().mean() <= (0.002 if key in (pictures or {}) else 0), key


@pytest.mark.reference
def test_deca_matches_the_authors(deca):
    faces = [estimated(deca, deca.encode(view))[0] for view in crops(DECA)]
    for face, code in zip(faces, DECA.tensor("deca.code", [2, 181], std=0.4), strict=True):
        face["uv_z_direct"] = deca.displacement(*code.split([3, 50, 128]))[:, ::2, ::2]
    photo = DECA.tensor("deca.photo", [150, 130, 3], 127.5, 73).round().permute(2, 0, 1) / 255
    frame = crop_frame(DECA.tensor("deca.landmarks", [68, 2], 60, 30) + 0.5)  # their first centre is at 0
    origin, right, down = frame.from_picture(torch.tensor([[0.0, 0], [1, 0], [0, 1]]) + 0.5) - 0.5
    matrix = torch.cat([torch.stack([right - origin, down - origin, origin], 1), torch.eye(3)[2:]])
    cropped = {"crop_matrix": matrix, "crop": crop(photo, frame, padding="zeros")[:, ::2, ::2]}
    check(DECA, batched(faces) | cropped, 1e-4, {"uv_z": 1e-6, "uv_z_direct": 1e-6})


@pytest.mark.reference
def test_emoca_matches_the_authors(emoca_weights, tmp_path):
    folder = tmp_path / "detail" / "checkpoints"
    weights = emoca_weights | {"deca.flametex.texture_mean": torch.zeros(3)}
    best = save_lightning(weights, folder / "deca-epoch=10-val_loss" / "dataloader_idx_0=3.25521111.ckpt")
    for other in ("last.ckpt", "deca-epoch=02-val_loss=11.5.ckpt"):
        (folder / other).touch()
    emoca, faces = load_estimator(tmp_path), []
    best.unlink()
    for view, camera in zip(crops(EMOCA), CAMERAS, strict=True):
        codes = emoca.encode(view)
        face, uv_z = estimated(emoca, codes)
        vertices = emoca.flame.vertices(codes.shape, codes.expression, codes.pose)
        codes = replace(codes, camera=camera, light=codes.light + BRIGHTER)
        fragments, normals = drawn(codes, vertices, emoca.uv), emoca.uv.detail_normals(vertices, uv_z)
        face |= {
            "exp_deca": emoca.network.coarse(view[None])[0, 150:200],
            "vertices": vertices,
            "alpha": fragments.mask[0],
            "detail_normal_image": emoca.uv.wrap(normals, fragments),
            "detail_shaded_image": emoca.uv.wrap(0.5 * codes.shade(normals), fragments),
        }
        faces.append(face)
    pictures = dict.fromkeys(("alpha", "detail_normal_image", "detail_shaded_image"), 5e-3)
    check(EMOCA, batched(faces), 1e-4, {"uv_z": 1e-6, "vertices": 1e-5}, pictures)


@pytest.mark.reference
def test_flame_matches_the_authors(flame, data):
    uv = load_uv_space([data], flame, blended=True)
    assert torch.allclose(uv.mask, MASK, atol=0.002)
    uv = replace(uv, mask=MASK)  # the case's mask is finer than a PNG's 8 bits
    turns = torch.tensor([[0, 0.6, 0, 0.2, 0, 0], [0.2, -0.3, 0, 0, 0, 0]])
    faces = []
    for shape, expression, pose, camera, light, uv_z, loose in zip(
        FLAME.tensor("flame.shape", [2, 100]),
        FLAME.tensor("flame.exp", [2, 50]),
        FLAME.tensor("flame.pose", [2, 6], std=0.15) + turns,
        CAMERAS,
        FLAME.tensor("flame.light", [2, 9, 3], std=0.4) + BRIGHTER,
        FLAME.tensor("flame.uv_z", [2, 1, SIDE, SIDE], std=3e-4),
        FLAME.tensor("flame.normals", [2, 3, 16, 16], std=0.6),
        strict=True,
    ):
        codes = Codes(shape, torch.zeros(50), expression, pose, camera, light, torch.zeros(128))
        vertices = flame.vertices(shape, expression, pose)
        normals, detail = soft_normals(vertices, uv.triangles), uv.detail_normals(vertices, uv_z)
        fragments = drawn(codes, vertices, uv)
        alpha, seen = fragments.mask[0], fragments.interpolate(normals[None], uv.triangles)[0]
        faces.append(
            {
                "vertices": vertices,
                "vertices_rest": flame.vertices(shape, expression, torch.zeros(6)),
                "projected": codes.project(vertices),
                "vertex_normals": normals,
                "sh": codes.shade(loose),
                "uv_vertices": uv.unwrap(vertices)[:, ::3, ::3],
                "uv_normals_deca": detail[:, ::3, ::3],
                "uv_normals_emoca": replace(uv, blended=False).detail_normals(vertices, uv_z)[:, ::3, ::3],
                "alpha": alpha,
                "grid": (2 * uv.places(fragments) / SIDE - 1) * alpha[0, ..., None],
                "normal_image": seen,
                "shaded_image": 0.5 * codes.shade(seen) * alpha,
                "detail_normal_image": uv.wrap(detail, fragments),
            }
        )
    pictures = {key: 1e-3 for key, value in faces[0].items() if value.ndim == 3 and key != "sh"}
    check(FLAME, batched(faces), 1e-5, {"vertex_normals": 1e-3}, pictures | {"uv_vertices": 1e-5})


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1, 1, width=32), min_size=6, max_size=6))
def test_the_root_turns_the_whole_head_about_its_joint(flame, pose):
    pose, codes = torch.tensor(pose), (torch.zeros(100), torch.zeros(50))
    root = flame.regressor[0] @ flame.template
    turned = (flame.unturned(*codes, pose[3:]) - root) @ turn_about(pose[:3]).T + root
    assert torch.allclose(flame.vertices(*codes, pose), turned, atol=1e-4)


def test_the_networks_run_in_the_dtype_that_they_were_given(deca):
    view, moved = crops(DECA)[0], replace(deca, network=deepcopy(deca.network).double())
    outputs, plain = (estimated(each, each.encode(view))[0] for each in (moved, deca))
    assert all(value.dtype == torch.float32 for value in outputs.values())
    assert all(torch.allclose(outputs[key], plain[key], atol=1e-4) for key in plain)
    moved.network.decoder.l1[0].bias.fill_(torch.nan)
    with pytest.raises(FacewrightError, match=r"deca_model\.tar.*not finite"):
        moved.displacement(torch.zeros(3), torch.zeros(50), torch.zeros(128))


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_flame_saved_again_by_python_3_is_the_same(flame, tmp_path, protocol):
    again = load_flame(save_flame(FLAME.state_dict(), tmp_path / "again.pkl", protocol))
    assert all(value.equal(getattr(again, name)) for name, value in vars(flame).items())


def test_flame_as_python_2_wrote_it_is_the_same(flame, tmp_path, monkeypatch):
    class Old(pickle._Pickler):
        def save_bytes(self, value):
            self.write(pickle.BINSTRING + len(value).to_bytes(4, "little") + value)

        dispatch = pickle._Pickler.dispatch | {bytes: save_bytes}

    monkeypatch.setattr(pickle, "_Pickler", Old)
    monkeypatch.setattr(pickle, "dumps", pickle._dumps)
    path = save_flame(FLAME.state_dict(), tmp_path / "old.pkl")
    assert b"_codecs" not in path.read_bytes()
    assert all(value.equal(getattr(load_flame(path), name)) for name, value in vars(flame).items())


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("flame2023.pkl", {}, "FLAME 2023, by its name.*FLAME2020.zip"),
        ("renamed.pkl", {"supr_expression_metadata": {"n": 100}}, "FLAME 2023 Open.*FLAME2020.zip"),
        ("masks.pkl", {"v_template": None}, "not a FLAME model"),
        ("short.pkl", {"shapedirs": torch.zeros(143, 3, 300).numpy()}, "300 shape and expression"),
        ("body.pkl", {"kintree_table": torch.arange(10).view(2, 5).numpy()}, "joints are not FLAME's"),
        ("torn.pkl", {"f": torch.full((4, 3), 143).numpy()}, "f points outside"),
        ("nan.pkl", {"weights": torch.full((143, 5), torch.nan).numpy()}, "not finite"),
    ],
)
def test_a_flame_that_does_not_fit_is_refused(tmp_path, name, changes, cause):
    with pytest.raises(FacewrightError, match=f"{name}.*{cause}"):
        load_flame(save_flame(FLAME.state_dict(), tmp_path / name, **changes))


def test_a_pickle_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    with pytest.raises(FacewrightError, match=r"trap\.pkl.*names code \(_?io\.open\)"):
        load_flame(save_flame(FLAME.state_dict(), tmp_path / "trap.pkl", extra=Trap()))
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"PK\x03\x04", "not a pickled dict"), (pickle.dumps([1]), "not a pickled dict")],
)
def test_another_kind_of_file_is_not_flame(tmp_path, content, cause):
    (tmp_path / "other.pkl").write_bytes(content)
    with pytest.raises(FacewrightError, match=f"other.pkl.*{cause}"):
        load_flame(tmp_path / "other.pkl")


@pytest.mark.parametrize(
    "name", ["generic_model.pkl", "head_template.obj", "uv_face_eye_mask.png", "fixed_displacement_256.npy"]
)
def test_a_cut_or_missing_data_file_is_named(data, tmp_path, name):
    folder = shutil.copytree(data, tmp_path / "data")
    path = save_deca({"E_flame.encoder.conv1.weight": torch.zeros(1)}, folder)
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: len(whole) * 9 // 10])
    with pytest.raises(FacewrightError, match=f"{name}.*(cut short|does not fit)"):
        load_estimator(path)
    (folder / name).unlink()
    with pytest.raises(FacewrightError, match=f"{name}.*https://"):
        load_estimator(folder)


def test_landmarks_of_another_mesh_are_refused(flame, tmp_path):
    assert load_marks([tmp_path], flame) is None
    save_marks(torch.full((68,), 9000), torch.ones(68, 3) / 3, tmp_path)
    with pytest.raises(FacewrightError, match=r"landmark_embedding\.npy.*outside the mesh"):
        load_marks([tmp_path], flame)


def test_what_is_not_an_estimator_is_refused(deca_file, tmp_path):
    with pytest.raises(FacewrightError, match=r"holds neither.*emoca\.is\.tue"):
        load_estimator(tmp_path)
    save_file({"weight": torch.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(FacewrightError, match=r"other\.safetensors.*another kind"):
        load_estimator(tmp_path / "other.safetensors")
    with deca_file.open("rb") as file:
        (tmp_path / "cut.tar").write_bytes(file.read(1 << 20))
    with pytest.raises(FacewrightError, match=r"cut\.tar.*cut short"):
        load_estimator(tmp_path / "cut.tar")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("deca.E_expression.layers.2.weight", torch.zeros(53, 1024), r"\[53, 1024\]"),
        ("deca.E_expression.layers.3.weight", torch.zeros(1), "no place for"),
        ("deca.render.uvfaces", None, "lacks deca.render.uvfaces"),
    ],
)
def test_emoca_is_loaded_strictly(emoca_weights, tmp_path, key, value, cause):
    zero = torch.zeros(())  # weights that are one value take no room in the file
    weights = {k: zero.expand(t.shape) if ".E_" in k else t for k, t in emoca_weights.items()} | {key: value}
    with pytest.raises(FacewrightError, match=f"odd.ckpt.*{cause}"):
        load_estimator(save_lightning(weights, tmp_path / "odd.ckpt"))


def test_emoca_without_geometry_takes_it_from_the_files(emoca_weights, flame, data, tmp_path):
    zero = torch.zeros(())
    weights = {k: zero.expand(t.shape) for k, t in emoca_weights.items() if ".E_" in k or ".D_" in k}
    emoca = load_estimator(save_lightning(weights, tmp_path / "bare.ckpt"), data / "generic_model.pkl")
    assert emoca.flame.shape.equal(flame.shape) and not emoca.uv.blended
    assert emoca.network.expression is not None
