"""Running TFLite networks, whole or in part."""

import copy
import threading
from collections.abc import Sequence
from typing import Any

import flatbuffers
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from torch import Tensor


class LiteModel:
    """A TFLite network as a function from one `[C, H, W]` tensor to its flat outputs."""

    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._lock = threading.Lock()

    def __call__(self, picture: Tensor) -> list[Tensor]:
        with self._lock:
            self._interpreter.set_tensor(self._input, picture.permute(1, 2, 0)[None].cpu().numpy())
            self._interpreter.invoke()
            return [torch.from_numpy(self._interpreter.get_tensor(i)).flatten() for i in self._outputs]


def split(content: bytes, parts: Sequence[tuple[int, Sequence[int]]]) -> list[LiteModel]:
    """One network for each (input, outputs) pair of tensor indices in the file."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    return [LiteModel(_between(model, source, outputs)) for source, outputs in parts]


def _between(model: Any, source: int, outputs: Sequence[int]) -> bytes:
    """`model` is a ModelT, whose declared types say that any of its lists may be missing."""
    model, graph = copy.copy(model), copy.copy(model.subgraphs[0])
    needed, kept = set(outputs), []
    for operator in reversed(graph.operators):
        if (needed - {source}).intersection(operator.outputs):
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators, graph.inputs, graph.outputs = kept[::-1], [source], list(outputs)
    model.subgraphs, model.signatureDefs = [graph], None
    builder = flatbuffers.Builder(1 << 22)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
