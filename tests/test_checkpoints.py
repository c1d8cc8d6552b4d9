"""Weights files of every container, whole and broken."""

import zipfile
from argparse import Namespace

import pytest
import torch
from cases import save_lightning
from safetensors.torch import save_file
from torch import nn

from facewright import FacewrightError
from facewright.model_loaders.checkpoints import build, read_checkpoint

LEGACY = {"_use_new_zipfile_serialization": False}
WRITERS = {
    "safetensors": save_file,
    "zip": torch.save,
    "legacy": lambda tensors, path: torch.save(tensors, path, **LEGACY),
    "lightning": save_lightning,
    "legacy lightning": lambda tensors, path: save_lightning(tensors, path, **LEGACY),
}


def network():
    return nn.Sequential(nn.Conv2d(2, 40, 3), nn.BatchNorm2d(40))


@pytest.fixture
def weights():
    return {f"net.{key}": value for key, value in network().half().state_dict().items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bin"


def refusal(path):
    with pytest.raises(FacewrightError) as caught:
        build(network, read_checkpoint(path), "net.")
    assert str(path) in str(caught.value)
    return str(caught.value).replace(str(path), "")


@pytest.mark.parametrize("container", WRITERS)
def test_every_container_fills_a_network(container, weights, path):
    WRITERS[container](weights | {"other": torch.ones(1)}, path)
    built = build(network, read_checkpoint(path), "net.")
    assert all(torch.equal(value, weights[f"net.{key}"]) for key, value in built.state_dict().items())
    assert {(p.dtype, p.requires_grad) for p in built.parameters()} == {(torch.float32, False)}
    assert not built.training


def test_a_network_outlives_its_file(path):
    save_file(saved := network().state_dict(), path)
    built = build(network, read_checkpoint(path))
    path.write_bytes(bytes(path.stat().st_size))
    assert torch.equal(built[0].bias, saved["0.bias"])


def test_nested_dictionaries_give_dotted_keys_and_the_rest_is_dropped(path):
    content = {"a": {"b.c": torch.ones(1)}, "state_dict": {"d": torch.ones(1)}, "opts": Namespace(lr=1)}
    torch.save(content | {"step": 3, "hollow": torch.ones(1, device="meta")}, path)
    assert set(read_checkpoint(path).tensors) == {"a.b.c", "d"}


@pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])
def test_views_parameters_and_every_dtype_come_back(options, path):
    whole = torch.arange(24.0).view(4, 6)
    kinds = ["float64", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool"]
    saved = {kind: whole.to(getattr(torch, kind)) for kind in kinds}
    saved |= {"view": whole[1:, ::2].T, "one": whole[2, 3], "none": torch.ones(0), "own": nn.Parameter(whole)}
    torch.save(
        saved | {"opts": {"size": whole.shape, "device": whole.device, "type": "e4e"}}, path, **options
    )
    read = read_checkpoint(path)
    torch.testing.assert_close(dict(read.tensors), saved, rtol=0, atol=0)
    assert read.metadata == {"opts.type": "e4e"}


def test_dictionaries_that_hold_themselves_come_to_an_end(path):
    content = {"weight": torch.ones(1)}
    content.update(dict.fromkeys("abcdefghijklmnop", content))
    torch.save(content, path)
    assert "weight" in read_checkpoint(path).tensors


@pytest.mark.parametrize("container", WRITERS)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_file_cut_short(container, kept, weights, path):
    WRITERS[container](weights, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "cut short" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><title>Quota exceeded</title>", "web page"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "not a weights file"),
    ],
)
def test_what_is_saved_in_a_files_place(content, cause, path):
    path.write_bytes(content)
    assert cause in refusal(path)


def test_a_missing_file_and_a_folder(path):
    assert "cannot be read" in refusal(path)
    assert "cannot be read" in refusal(path.parent)


@pytest.mark.parametrize(
    ("members", "cause"), [(["EMOCA/cfg.yaml"], "Unpack"), (["m/data.pkl", "m/constants.pkl"], "TorchScript")]
)
def test_other_archives(members, cause, path):
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            archive.writestr(member, "")
    assert cause in refusal(path)


def test_a_torch_file_without_named_weights(path):
    torch.save([torch.ones(2)], path)
    assert "no named weights" in refusal(path)


@pytest.mark.parametrize("container", ["zip", "legacy"])
def test_code_in_a_pickle_is_named_and_not_run(container, weights, path):
    marker = path.with_name("ran")

    class Runs:
        def __reduce__(self):
            return open, (str(marker), "w")

    WRITERS[container](weights | {"extra": Runs()}, path)
    assert "io.open" in refusal(path)
    assert not marker.exists()


def test_a_pickle_named_safetensors_is_not_opened(weights, path):
    torch.save(weights, disguised := path.with_suffix(".safetensors"))
    assert "wrong ending" in refusal(disguised)


def test_a_torch_with_an_unsafe_reader_opens_no_pickle(weights, path, monkeypatch):
    torch.save(weights, path)
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.5.1+cu121"))
    assert "Update PyTorch" in refusal(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"net.0.bias": None, "net.0.weight": None}, "lacks net.0.bias and 1 more"),
        ({"net.2.bias": torch.ones(1)}, "no place for net.2.bias."),
        ({"net.0.bias": torch.ones(5)}, "net.0.bias has the shape [5], not [40]"),
        ({"net.0.bias": torch.full((40,), torch.nan)}, "not finite in net.0.bias"),
    ],
)
def test_weights_that_do_not_fit(changes, cause, weights, path):
    save_file({key: value for key, value in (weights | changes).items() if value is not None}, path)
    assert cause in refusal(path)
