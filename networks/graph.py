"""An ONNX recogniser, run by torch so that Fit Fusion and the mappers' training get its gradient."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arcface import ArcFaceConfig
from .windows import Window, window

Options = Mapping[str, Any]


def _conv(options: Options, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    top, left, bottom, right = options.get("pads", [0] * 4)
    strides, dilations, groups = (options.get(name, 1) for name in ("strides", "dilations", "group"))
    return F.conv2d(F.pad(x, (left, right, top, bottom)), weight, bias, strides, 0, dilations, groups)


def _norm(
    options: Options, x: Tensor, scale: Tensor, shift: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    return F.batch_norm(x, mean, variance, scale, shift, eps=options.get("epsilon", 1e-5))


def _gemm(options: Options, x: Tensor, weight: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    product = x @ (weight.T if options.get("transB") else weight)
    return options.get("alpha", 1) * product + options.get("beta", 1) * bias


OPERATORS: dict[str, Callable[..., Tensor]] = {  # those of InsightFace's iresnets
    "Conv": _conv,
    "BatchNormalization": _norm,
    "Gemm": _gemm,
    "PRelu": lambda _, x, slope: x.where(x > 0, slope * x),
    "Add": lambda _, x, y: x + y,
    "Flatten": lambda _, x: x.flatten(1),
    "Identity": lambda _, x: x,
}


@dataclass(frozen=True)
class Step:
    operator: str
    inputs: tuple[str, ...]
    output: str
    options: Options


@dataclass(frozen=True)
class GraphConfig:
    source: str
    steps: tuple[Step, ...]  # the last gives the embedding
    shapes: Mapping[str, tuple[int, ...]]  # of the weights
    embedding: int
    size: int = 112
    window: Window = ArcFaceConfig.window  # about where InsightFace's five points put it
    framing: float = 1.0


class Graph(nn.Module):
    precisions = (torch.float32,)

    def __init__(self, config: GraphConfig) -> None:
        super().__init__()
        self.config = config
        self.weights = nn.ParameterList(torch.empty(shape) for shape in config.shapes.values())

    def forward(self, crops: Tensor) -> Tensor:
        steps = self.config.steps
        values = {self.config.source: crops, **dict(zip(self.config.shapes, self.weights, strict=True))}
        for step in steps:
            values[step.output] = OPERATORS[step.operator](step.options, *(values[x] for x in step.inputs))
        return F.normalize(values[steps[-1].output])

    def embed(self, faces: Tensor) -> Tensor:
        """Of faces in its framing."""
        return self(window(faces, self.config.window, self.config.size))
