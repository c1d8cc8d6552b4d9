"""Templates of the latent engine."""

from comfyui_host import Json

from .graph import BLUE, Graph, Output
from .parts import heads, result, samples


def embedding(graph: Graph) -> Json:
    """The fusion nodes' inputs for the starter's embedders."""
    return {
        "recogniser": graph.add("FacewrightLoadRecogniser"),
        "unsup3d": graph.add("FacewrightLoadUnsup3D"),
    }


def identity(graph: Graph, photo: Output, networks: Json, *kinds: str) -> Output:
    inputs: Json = {"heads": heads(graph, photo)}
    graph.column()
    for kind in kinds:
        role = "recogniser" if kind == "ArcFace" else "unsup3d"
        own: Json = {role: networks[role]}
        inputs["identity"] = graph.add(f"Facewright{kind}Embed", **inputs, **own)
    return inputs["identity"]


def latent_graph(
    graph: Graph, name: str, note: str, fusion: str = "LatentFusion", **lenders: tuple[str, ...]
) -> None:
    """Each of `lenders` is a fusion node's input: a sample, and the embeddings to take of it."""
    *photos, target = samples(
        graph, note, **{role: each[0] for role, each in lenders.items()}, target="woman"
    )
    with graph.group("Weights", BLUE):
        e4e, networks = graph.add("FacewrightLoadE4E"), embedding(graph)
        inputs = dict(networks)
        if fusion == "LatentFusion":
            inputs["mappers"] = graph.add("FacewrightLoadMappers")
    for photo, (role, (_, *kinds)) in zip(photos, lenders.items(), strict=True):
        with graph.group(f"Embed the {role.replace('_', ' ')}", BLUE):
            inputs[role] = identity(graph, photo, networks, *kinds)
    inputs["latent"] = inverted(graph, target, e4e)
    result(graph, decoded(graph, fusion, inputs), name)


def inverted(graph: Graph, target: Output, e4e: Output) -> Output:
    with graph.group("Target in W+", BLUE):
        return graph.add("FacewrightInvertToLatent", heads=heads(graph, target), e4e=e4e)


def decoded(graph: Graph, fusion: str, inputs: Json) -> Output:
    with graph.group("Fuse", BLUE):
        return graph.add("FacewrightDecode", latent=graph.add(f"Facewright{fusion}", **inputs))


WHOLE = ("man", "ArcFace", "Depth", "Albedo")


def stage_by_stage(graph: Graph) -> None:
    note = "The paper's stages, on 64 px starter weights. Choose the **mode** and amounts on *W+ Fusion*."
    latent_graph(graph, "latent", note, source=WHOLE)


def two_sources(graph: Graph) -> None:
    note = "The first face gives its structure, and the second its texture, on 64 px starter weights."
    latent_graph(graph, "two-sources", note, source=WHOLE[:3], texture_source=("smile", "Albedo"))


def fitted_swap(graph: Graph) -> None:
    note = "*Fit Fusion* needs no mappers, so the loaders can be set to the official, non-commercial models."
    latent_graph(graph, "fitted", note, "FitFusion", source=WHOLE)
