"""Prompts for a real ComfyUI, written as nested calls."""

import json
from dataclasses import dataclass

import numpy as np
from comfyui_host import inputs_of, widget_defaults


@dataclass(frozen=True, eq=False)
class Wire:
    """A node's first output; index it for another."""

    kind: str
    inputs: dict
    slot: int = 0

    def __getitem__(self, slot):
        return Wire(self.kind, self.inputs, slot)


def core(kind, **inputs):
    return Wire(kind, inputs)


def node(name, /, **inputs):
    return Wire(f"Facewright{name}", inputs)


def load(name):
    return core("LoadImage", image=f"{name}.png")


def heads(image, faces="largest"):
    return node("Estimate", faces=node("FindFaces", image=image, faces=faces))


def batch(first, second):
    return core("ImageBatch", image1=first, image2=second)


def grey(mask):
    return core("MaskToImage", mask=mask)


def prompt_for(server, *ends):
    """A prompt that ends in these nodes, with every other widget at its default, and the ends' ids."""
    prompt = {}

    def add(wire):
        key = str(id(wire.inputs))
        given = {name: [add(v), v.slot] if isinstance(v, Wire) else v for name, v in wire.inputs.items()}
        prompt[key] = {"class_type": wire.kind, "inputs": widget_defaults(server.nodes[wire.kind]) | given}
        return key

    return prompt, [add(end) for end in ends]


def show(server, *images):
    """Each IMAGE output as a `[B, H, W, C]` array of whole numbers, by way of Save."""
    ends = [node("Save", images=image) for image in images]
    prompt, ids = prompt_for(server, *ends)
    shown = server.run(prompt)
    return [np.stack(shown[key]).astype(int) for key in ids]


def listed(server, name, widget="file"):
    """What that node offers now."""
    definition = json.loads(server.fetch(f"/object_info/Facewright{name}"))[f"Facewright{name}"]
    return inputs_of(definition)[widget][1]["options"]


def close(result, expected):
    """Another process may sum in another order, which moves a few pixels a little."""
    difference = np.abs(np.asarray(result, int) - np.asarray(expected, int))
    return difference.mean() < 0.05
