"""Faces and frames share the networks' batches, and half precision is there for those who ask."""

import numpy as np
import pytest
import torch
import toy
from PIL import Image

import facewright
from facewright import FacewrightError
from facewright.core.host import Host
from facewright.editing.diffusion import Engine, diffusing
from facewright.editing.sampler import Sampling
from facewright.editing.schedules import Schedule
from facewright.media.samples import SAMPLES
from facewright.networks.diffae import FFHQ256, DiffAE

WOMAN, MAN = (Image.open(SAMPLES[name]).convert("RGB").resize((384, 384)) for name in ("woman", "man"))


def batches_of(network):
    sizes = []
    network.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    return sizes


@pytest.mark.parametrize(("room", "expected"), [(1, [1] * 5), (2, [2, 2, 1]), (8, [5])])
def test_frames_fill_the_room_and_come_out_as_they_would_alone(smiling, serious, room, expected):
    class Cramped(Host):
        def at_once(self, network):
            return room

    engine = Engine(toy.weights(), Cramped())
    frames = list(enumerate([smiling, serious, smiling, smiling, serious]))

    def plan(frame):
        return diffusing(frame[1], engine, Sampling(frame[0], steps=2, guide=False), Schedule())

    alone = [engine.done(plan(frame)).picture for frame in frames]
    sizes = batches_of(engine.weights.backbone.network)
    together = list(engine.each(plan, frames))
    assert sizes[::2] == expected and [frame for frame, _ in together] == frames
    assert all(
        (made.picture - own).abs().max() < 1e-3 for (_, made), own in zip(together, alone, strict=True)
    )
    assert (alone[0] - alone[2]).abs().max() > 0.01


def test_frames_that_are_sampled_differently_do_not_share_a_batch():
    asked = {"engine": "diffusion", "yaw": 5, "sequence": "separate"}
    both = facewright.edit([WOMAN, MAN], strength=[0.1, 0.4], **asked)
    assert np.array_equal(both[1], facewright.edit(MAN, strength=0.4, **asked))


def test_a_batch_grows_with_a_gpus_free_memory(monkeypatch):
    with torch.device("meta"):
        network = DiffAE(FFHQ256)
    sizes = []
    for gigabytes in (1, 8, 24, 1000):
        monkeypatch.setattr(Host, "free_memory", lambda *_, free=gigabytes: free * 2**30)
        sizes.append(Host().at_once(network))
    assert sizes == [1, 3, 9, 32]


@pytest.mark.parametrize(
    "run",
    [
        lambda **more: facewright.edit(MAN, engine="diffusion", attributes="age=0.3", steps=3, **more),
        lambda **more: facewright.swap(MAN, WOMAN, engine="latent", detail=0, **more),
    ],
    ids=["diffusion", "latent"],
)
def test_half_precision_is_close_and_leaves_float32_as_it_was(run):
    full, half, again = (np.asarray(run(**more), int) for more in ({}, {"precision": "bfloat16"}, {}))
    assert 0 < np.abs(half - full).mean() < 1 and np.array_equal(again, full)


def test_a_precision_that_a_network_cannot_hold_is_refused():
    with pytest.raises(FacewrightError, match="Set `precision` to bfloat16"):
        facewright.swap(MAN, WOMAN, engine="latent", precision="float16")
