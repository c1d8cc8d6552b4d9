"""The latent engine's nodes in a real ComfyUI server, on toy networks."""

from pathlib import Path

import pytest
from comfyui_host import Refused, serve
from graphs import batch, close, heads, listed, node, prompt_for, show
from test_comfyui_diffusion import MAN, WOMAN, stock
from test_train_command import shots
from toy_latent import save_networks

import facewright
from facewright.media.samples import SAMPLES

pytestmark = pytest.mark.comfyui

E4E = node("LoadE4E", file="e4e-0.safetensors")
NETWORKS = {
    "recogniser": node("LoadRecogniser", file="recogniser-0.safetensors"),
    "unsup3d": node("LoadUnsup3D", file="unsup3d-0.safetensors"),
}
TARGET = node("InvertToLatent", heads=heads(WOMAN), e4e=E4E)


def embedded(source, **options):
    identity = node("ArcFaceEmbed", heads=source, recogniser=NETWORKS["recogniser"], **options)
    for name in ("DepthEmbed", "AlbedoEmbed"):
        identity = node(name, heads=source, unsup3d=NETWORKS["unsup3d"], identity=identity, **options)
    return identity


HIM = embedded(heads(MAN))


@pytest.fixture(scope="module")
def base(tmp_path_factory, tracker_files):
    return stock(tmp_path_factory.mktemp("comfyui"), tracker_files)


@pytest.fixture(scope="module")
def files(base, woman):
    return save_networks(base / "models" / "facewright", woman)


@pytest.fixture(scope="module")
def server(base, files):
    shots(base / "input" / "faces", "man", 3)
    with serve(base) as started:
        yield started


def test_fit_fusion_is_the_function(server, files):
    decoded = node("Decode", latent=node("FitFusion", latent=TARGET, source=HIM, fit_steps=2, **NETWORKS))
    result, faces, albedo = show(server, decoded, decoded[2], HIM[1])
    assert close(
        result[0], facewright.swap(SAMPLES["man"], SAMPLES["woman"], engine="latent", fit_steps=2, **files)
    )
    assert faces.shape == (1, 64, 64, 3) and albedo.shape == (1, 16, 16, 3)


def test_trained_mappers_and_a_saved_identity_are_listed_and_work(server):
    trained = node("TrainMappers", e4e=E4E, name="mine", steps=2, batch=2, **NETWORKS)
    server.run(prompt_for(server, trained, node("SaveIdentity", identity=HIM, name="him"))[0])
    (*_, mappers), (_, identity) = listed(server, "LoadMappers"), listed(server, "LoadIdentity")
    assert (mappers, Path(identity).parts) == ("mine.safetensors", ("identities", "him.safetensors"))

    def swapped(mappers, source):
        fused = node("LatentFusion", mappers=mappers, latent=TARGET, source=source, **NETWORKS)
        return node("Decode", latent=fused, detail=0)

    stored = swapped(node("LoadMappers", file=mappers), node("LoadIdentity", file=identity))
    loaded, each = show(server, stored, swapped(trained, embedded(heads(batch(MAN, WOMAN)), average=False)))
    assert len(each) == 2 and close(loaded[0], each[0])


def test_the_small_networks_train_in_one_graph(server):
    short = {"steps": 2, "batch": 2}
    recogniser, unsup3d, regressor = (
        node(f"Train{name}", **short) for name in ("Recogniser", "Unsup3D", "Regressor")
    )
    e4e, networks = (
        node("TrainE4E", recogniser=recogniser, **short),
        {"recogniser": recogniser, "unsup3d": unsup3d},
    )
    mappers = node("TrainMappers", e4e=e4e, regressor=regressor, name="small", **networks, **short)
    server.run(prompt_for(server, mappers)[0])
    for name in ("Recogniser", "Unsup3D", "Regressor", "E4E"):
        assert f"my-{name.lower()}.safetensors" in listed(server, f"Load{name}")
    assert "small.safetensors" in listed(server, "LoadMappers")


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (node("SaveIdentity", identity=HIM, name="../away"), "a plain name without folders"),
        (node("SaveIdentity", identity=node("LoadIdentity")), "has no file"),
        (
            node(
                "Save",
                images=node(
                    "Decode",
                    latent=node(
                        "LatentFusion",
                        mappers=node("LoadMappers", file="none"),
                        latent=TARGET,
                        source=HIM,
                        **NETWORKS,
                    ),
                ),
            ),
            "use Fit Fusion",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_remedy(server, end, words):
    with pytest.raises(Refused, match=words):
        server.run(prompt_for(server, end)[0])
