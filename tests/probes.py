"""Nodes that the tests add to a ComfyUI server."""

import gc
import json

import numpy as np
import torch


def held_bytes():
    gc.collect()
    stores = (
        each.untyped_storage()
        for each in gc.get_objects()
        if type(each) in (torch.Tensor, torch.nn.Parameter)
    )
    return sum({store.data_ptr(): store.nbytes() for store in stores}.values())


class TensorBytes:
    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "run", True

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"attempt": ("INT", {"default": 0})}}

    def run(self, attempt):
        return {"ui": {"bytes": [held_bytes()]}}


class StoredLandmarks:
    """In the layout of ComfyUI's landmarker, whose weights the tests do not have."""

    RETURN_TYPES, FUNCTION = ("FACE_LANDMARKS",), "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"frames": ("STRING", {"default": ""}), "side": ("INT", {"default": 1})}}

    def run(self, frames, side):
        found = [
            [
                {"landmarks_xy": face[:, :2], "landmarks_3d": face / 2, "score": 1.0}
                for face in np.array(faces)
            ]
            for faces in json.loads(frames)
        ]
        return ({"frames": found, "image_size": (side, side)},)


NODE_CLASS_MAPPINGS = {"TensorBytes": TensorBytes, "StoredLandmarks": StoredLandmarks}
