"""Templates that train on a folder of the user's, then try the result on a sample."""

from comfyui_host import Json

from . import diffusion, latent
from .graph import BLUE, Graph, Output
from .parts import heads, result, samples

RESUMING = (
    "It can take hours without a GPU. Cancel keeps the state, and **Run** resumes. "
    "The weights are saved in *models/facewright* under their **name**."
)
PEOPLE = "Put hundreds of portraits of different people in *ComfyUI/input/faces*, or name another **folder**."


def _turned(graph: Graph, photo: Output) -> Output:
    with graph.group("A turn to try it on", BLUE):
        head = heads(graph, photo)
        graph.column()
        head = graph.add("FacewrightEditPose", heads=head, yaw=15)
        graph.thumbnail.append(normals := graph.add("FacewrightRenderSnapshots", heads=head))
        graph.column()
        graph.add("PreviewImage", "Shading", 230, images=(normals[0], 1))
    return head


def personalising(graph: Graph) -> None:
    note = f"Put 5 to 20 photos of one person in *ComfyUI/input/person*, and load one more below. {RESUMING}"
    (photo,) = samples(graph, note, portrait="man")
    with graph.group("Personalise", BLUE):
        tuned, _ = graph.add("FacewrightPersonalise", "", 230, folder="person", **diffusion.starter(graph))
    weights: Json = {"backbone": (tuned, 0), "controlnet": (tuned, 1)}
    diffusion.sample(graph, "personal", False, heads=_turned(graph, photo), strength=0.3, **weights)


def diffusion_engine(graph: Graph) -> None:
    (photo,) = samples(
        graph, f"This trains a Diff-AE, then its Face-ControlNet. {PEOPLE} {RESUMING}", portrait="woman"
    )
    with graph.group("Train", BLUE):
        examples = graph.add("FacewrightPreparePhotos", extra=100)
        backbone = graph.add("FacewrightTrainBackbone", extra=230, examples=examples)
        graph.column()
        control = graph.add("FacewrightTrainControlNet", extra=230, examples=examples, backbone=backbone)
    head = _turned(graph, photo)
    diffusion.sample(graph, "trained", False, heads=head, backbone=backbone, controlnet=control)


def mappers(graph: Graph) -> None:
    note = f"This trains W+ mappers for the three networks that are loaded. {PEOPLE} {RESUMING}"
    source, target = samples(graph, note, source="man", target="woman")
    with graph.group("Train", BLUE):
        e4e, networks = graph.add("FacewrightLoadE4E"), latent.embedding(graph)
        graph.column()
        inputs = networks | {"mappers": graph.add("FacewrightTrainMappers", extra=230, e4e=e4e, **networks)}
    with graph.group("Embed the source", BLUE):
        inputs["source"] = latent.identity(graph, source, networks, *latent.WHOLE[1:])
    graph.thumbnail += [(inputs["source"][0] - back, 1) for back in (1, 0)]  # depth and albedo
    inputs["latent"] = latent.inverted(graph, target, e4e)
    result(graph, latent.decoded(graph, "LatentFusion", inputs), "mappers", runs=False)
