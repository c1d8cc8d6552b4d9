"""InsightFace's ONNX models: the SCRFD detector, and the buffalo_l and AuraFace recognisers."""

from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..core.errors import FacewrightError
from ..core.extras import require
from ..faces.scrfd import propose
from ..faces.tracker import Detector
from ..networks.graph import OPERATORS, Graph, GraphConfig, Step

SUFFIX = ".onnx"
PROVIDERS = ["CPUExecutionProvider"]  # ComfyUI could not free the memory that a GPU's would take


def required(module: str = "insightface") -> Any:
    return require(module, "insightface", "An InsightFace or AuraFace model")


def load_scrfd(path: Path) -> Detector:
    zoo = required().model_zoo
    try:
        model = zoo.get_model(str(path), providers=PROVIDERS)
    except Exception as error:  # onnxruntime's errors have no base of their own
        raise _refused(path, "it cannot be read") from error
    if not getattr(model, "use_kps", False):
        raise _refused(path, "it is not an SCRFD detector with landmarks")
    return partial(propose, model)


def load_graph(path: Path) -> Graph:
    """A recogniser that reads 112 px crops in -1..1."""
    onnx = required("onnx")
    try:
        graph = onnx.load(path, load_external_data=False).graph
    except required("google.protobuf.message").DecodeError as error:
        raise _refused(path, "it cannot be read") from error
    if len(graph.output) != 1 or any(map(onnx.external_data_helper.uses_external_data, graph.initializer)):
        raise _refused(path, "it is not a recogniser in one file")
    if unknown := {node.op_type for node in graph.node} - OPERATORS.keys():
        raise _refused(path, f"it uses the operator {min(unknown)}")
    try:
        return _built(graph, onnx)
    except (RuntimeError, LookupError, TypeError, ValueError) as error:
        raise _refused(path, "it does not turn a 112 px face into an embedding") from error


def _built(graph: Any, onnx: Any) -> Graph:
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    steps = tuple(
        Step(
            node.op_type,
            tuple(filter(None, node.input)),
            node.output[0],
            {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute},
        )
        for node in graph.node
    )
    (source,) = (each.name for each in graph.input if each.name not in weights)
    length = graph.output[0].type.tensor_type.shape.dim[-1].dim_value
    config = GraphConfig(source, steps, {name: tuple(each.shape) for name, each in weights.items()}, length)
    network = Graph(config).requires_grad_(False).eval()
    network.weights.load_state_dict({str(index): each for index, each in enumerate(weights.values())})
    if network(torch.zeros(1, 3, config.size, config.size)).shape != (1, length):
        raise ValueError("not an embedding")
    return network


def _refused(path: Path, why: str) -> FacewrightError:
    return FacewrightError(f"'{path}' is refused: {why}. `facewright models` lists the files that work.")
