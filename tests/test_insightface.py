"""SCRFD and ONNX recognisers, through the real library on small graphs of the real signatures."""

import sys
from dataclasses import replace

import insightface
import numpy as np
import onnx
import pytest
import torch
from insightface.utils.face_align import norm_crop
from onnx import helper, numpy_helper

import facewright
from facewright import FacewrightError
from facewright.core.host import Host
from facewright.faces.landmarks import EYES, OVAL
from facewright.faces.recognition import ffhq_face
from facewright.faces.search import overview, track
from facewright.media.samples import SAMPLES
from facewright.model_loaders.insight import PROVIDERS, load_scrfd
from facewright.model_loaders.latent import load_recogniser
from facewright.model_loaders.library import Library
from facewright.networks.graph import GraphConfig
from facewright.networks.windows import window


def write(path, nodes, weights, size, outputs):
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info("input.1", onnx.TensorProto.FLOAT, ["N", 3, *size])],
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in outputs.items()
        ],
        [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in weights.items()],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 11)]), path)
    return path


def iresnet(path, last="BatchNormalization"):
    """One unit of each kind, with the operators that the real ones are exported to."""
    chance = np.random.default_rng(0)
    shapes = {
        "stem": (4, 3, 3, 3),
        "bias": (4,),
        "slope": (4, 1, 1),
        "conv": (4, 4, 3, 3),
        "skip": (4, 4, 1, 1),
    }
    weights = {name: 0.3 * chance.normal(size=shape) for name, shape in (shapes | {"fc": (512, 784)}).items()}
    norms = {width: [f"norm{width}.{n}" for n in range(4)] for width in (4, 512)}
    weights |= {name: chance.uniform(0.1, 1, width) for width, names in norms.items() for name in names}
    nodes = [
        helper.make_node("Conv", ["input.1", "stem", "bias"], ["a"], pads=[1] * 4, strides=[4, 4]),
        helper.make_node("PRelu", ["a", "slope"], ["b"]),
        helper.make_node("BatchNormalization", ["b", *norms[4]], ["c"], epsilon=1e-3),
        helper.make_node(
            "Conv", ["c", "conv"], ["d"], pads=[1] * 4, strides=[2, 2], dilations=[1, 1], group=1
        ),
        helper.make_node("Conv", ["b", "skip"], ["e"], strides=[2, 2]),
        helper.make_node("Add", ["d", "e"], ["f"]),
        helper.make_node("Flatten", ["f"], ["g"], axis=1),
        helper.make_node("Gemm", ["g", "fc", "norm512.0"], ["h"], transB=1, alpha=1.0, beta=1.0),
        helper.make_node(last, ["h", *norms[512]], ["683"]),
    ]
    return write(path, nodes, weights, (112, 112), {"683": [1, 512]})


def five_points(landmarks):
    return landmarks[[EYES[0].iris[0], EYES[1].iris[0], 1, 61, 291], :2]


def scrfd(path, portrait, score=0.9):
    """Whatever the picture, one of its anchors answers with that portrait's face."""
    view, landmarks = overview(portrait.picture, 640), portrait.main.face.landmarks
    low, high = (view.from_picture(landmarks[OVAL, :2]) / 32).aminmax(dim=0)
    points = view.from_picture(five_points(landmarks)) / 32
    weights = {
        f"{name}{stride}": torch.zeros(2 * (640 // stride) ** 2, width)
        for name, width in (("score", 1), ("box", 4), ("points", 10))
        for stride in (8, 16, 32)
    }
    anchor = 2 * (10 * 20 + 10)  # at (10, 10) of 20 by 20 cells
    weights["score32"][anchor], weights["box32"][anchor] = score, torch.cat([10 - low, high - 10])
    weights["points32"][anchor] = (points - 10).flatten()
    nodes = [helper.make_node("Identity", [name], [f"{name}.out"]) for name in weights]
    return write(path, nodes, weights, (640, 640), {f"{k}.out": list(v.shape) for k, v in weights.items()})


def test_a_recogniser_embeds_as_the_library_does(tmp_path):
    path, pixels = iresnet(tmp_path / "a.onnx"), np.random.default_rng(1).integers(256, size=(112, 112, 3))
    theirs = insightface.model_zoo.get_model(str(path), providers=PROVIDERS).get_feat(pixels.astype(np.uint8))
    ours = load_recogniser(path).network(torch.tensor(pixels).permute(2, 0, 1).flip(0)[None] / 127.5 - 1)
    assert np.allclose(ours, theirs / np.linalg.norm(theirs), atol=1e-5)


def test_its_crop_is_near_the_librarys(woman):
    """Each pixel of this picture holds its own place."""
    landmarks, (height, width) = woman.main.face.landmarks, woman.picture.shape[1:]
    places = torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy")).float()
    theirs = norm_crop(places.permute(1, 2, 0).numpy(), five_points(landmarks).numpy() - 0.5)
    ours = window(ffhq_face(places[[0, 1, 1]], landmarks)[None], GraphConfig.window, 112)[0, :2] / 2 + 0.5
    step = float(theirs[56, 57, 0] - theirs[56, 56, 0])
    assert np.abs(ours.permute(1, 2, 0).numpy() - theirs)[30:100, 20:92].max() / step < 4


def test_fit_fusion_follows_its_gradient(tmp_path, tracker_files):
    controls = {
        "engine": "latent",
        "recogniser": iresnet(tmp_path / "a.onnx"),
        "unsup3d": "none",
        "fit_steps": 3,
    }
    full, same = (
        facewright.swap(SAMPLES["man"], SAMPLES["woman"], mode, **controls) for mode in ("full", "self")
    )
    assert not np.array_equal(full, same)


def test_scrfd_finds_faces_for_the_mesh(tmp_path, woman, models):
    sure, unsure = (load_scrfd(scrfd(tmp_path / f"{score}.onnx", woman, score)) for score in (0.9, 0.1))
    (face,) = track(woman.picture, replace(models.tracker, detector=sure))
    assert (face.landmarks - woman.main.face.landmarks)[:, :2].norm(dim=1).mean() < 0.02 * face.radius
    assert not track(woman.picture, replace(models.tracker, detector=unsure))


def test_the_detector_is_a_control(tmp_path, woman, tracker_files):
    for file in tracker_files:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    with pytest.raises(FacewrightError, match=r"SCRFD detector is missing.*buffalo_l\.zip"):
        facewright.edit(SAMPLES["woman"], detector="scrfd", models=tmp_path)
    scrfd(tmp_path / "buffalo_l" / "det_10g.onnx", woman, 0.1)
    for run in (facewright.edit, lambda *photo, **rest: facewright.swap(*photo, *photo, **rest)):
        with pytest.raises(FacewrightError, match="No face was found"):
            run(SAMPLES["woman"], detector="scrfd", models=tmp_path)


def test_other_files_are_refused(tmp_path, woman):
    (tmp_path / "text.onnx").write_text("not a model")
    for load, path, words in (
        (load_recogniser, tmp_path / "text.onnx", "cannot be read"),
        (load_scrfd, tmp_path / "text.onnx", "cannot be read"),
        (load_recogniser, iresnet(tmp_path / "a.onnx", "Loop"), "the operator Loop"),
        (load_recogniser, iresnet(tmp_path / "b.onnx", "Add"), "does not turn a 112 px face"),
        (load_recogniser, scrfd(tmp_path / "c.onnx", woman), "not a recogniser"),
        (load_scrfd, iresnet(tmp_path / "d.onnx"), "not an SCRFD"),
    ):
        with pytest.raises(FacewrightError, match=words):
            load(path)


def test_without_the_extra_they_say_how_to_install_it(tmp_path, monkeypatch, tracker_files):
    for module in ("insightface", "onnx"):
        monkeypatch.setitem(sys.modules, module, None)
    library = Library((tmp_path,), Host())
    for choose in (
        lambda: library.recogniser("auraface"),
        lambda: library.recogniser("buffalo_l"),
        lambda: facewright.edit(SAMPLES["woman"], detector="scrfd"),
    ):
        with pytest.raises(FacewrightError, match=r'pip install "\.\[insightface\]"'):
            choose()
    assert not any(tmp_path.iterdir()) and facewright.edit(SAMPLES["woman"], smile=0.3)
