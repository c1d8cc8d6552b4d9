"""Templates of the diffusion engine."""

from typing import Any

from comfyui_host import Json

from .graph import BLUE, Graph
from .parts import heads, result, samples

WEAK = "The starter weights are 64 px and briefly trained."


def starter(graph: Graph) -> Json:
    """The sampler's inputs for the weights that ship with the pack."""
    return {
        "backbone": graph.add("FacewrightLoadBackbone"),
        "controlnet": graph.add("FacewrightLoadControlNet"),
    }


def sample(graph: Graph, name: str, runs: bool = True, **inputs: Any) -> None:
    with graph.group("Sample", BLUE):
        drawn = graph.add("FacewrightMaskedDDIMSampler", width=300, **inputs)
    result(graph, drawn, name, runs)


def stage_by_stage(graph: Graph) -> None:
    note = (
        "The paper's stages, in order. The sampler redraws the photo's edit by **strength**. "
        f"With **guide** off and **detail** at 0 it is the paper's alone. {WEAK}"
    )
    (photo,) = samples(graph, note, portrait="woman")
    with graph.group("Estimate the head", BLUE):
        head = heads(graph, photo)
    with graph.group("Edit it", BLUE):
        head = graph.add("FacewrightEditPose", heads=head, yaw=12)
        head = graph.add("FacewrightEditExpression", heads=head, smile=0.5)
    with graph.group("Snapshots", BLUE):
        normals = graph.add("FacewrightRenderSnapshots", heads=head)
        graph.add("PreviewImage", "Shading", 230, images=(normals[0], 1))
    with graph.group("Encode and mask", BLUE):
        weights = starter(graph)
        looks = graph.add("FacewrightSemanticEncode", heads=head, backbone=weights["backbone"])
        schedule = graph.add("FacewrightMaskSchedule")
    sample(graph, "diffusion", heads=head, semantics=looks, schedule=schedule, **weights)


def attributes(graph: Graph) -> None:
    note = f"Write **attributes** like *age=0.3, beard=-0.2*. They combine with any edit. {WEAK}"
    (photo,) = samples(graph, note, portrait="man")
    with graph.group("Edit", BLUE):
        head = heads(graph, photo)
        graph.column()
        head = graph.add("FacewrightEditPose", heads=head, yaw=-8)
    with graph.group("Attributes", BLUE):
        weights, directions = starter(graph), graph.add("FacewrightLoadAttributes")
        graph.column()
        looks = graph.add("FacewrightSemanticEncode", heads=head, backbone=weights["backbone"])
        looks = graph.add(
            "FacewrightEditAttributes", semantics=looks, directions=directions, attributes="age=0.3"
        )
    sample(graph, "attributes", heads=head, semantics=looks, **weights)


def mixing(graph: Graph) -> None:
    note = f"The first face gives shape, pose, expression and light, and the second its looks. {WEAK}"
    photo, other = samples(graph, note, portrait="woman", looks_to_take="man")
    with graph.group("Portrait's head", BLUE):
        head = heads(graph, photo)
    with graph.group("Other head", BLUE):
        donor = heads(graph, other)
    with graph.group("Looks", BLUE):
        weights = starter(graph)
        looks = graph.add("FacewrightSemanticEncode", heads=donor, backbone=weights["backbone"])
    sample(graph, "mixing", heads=head, semantics=looks, **weights)


def inpainting(graph: Graph) -> None:
    note = f"Choose the **region** to paint anew, or wire *Load Image*'s mask to **inpaint**. {WEAK}"
    (photo,) = samples(graph, note, portrait="woman")
    with graph.group("Mask", BLUE):
        head = heads(graph, photo)
        graph.column()
        mask = graph.add("FacewrightFaceMask", heads=head, region="nose")
    with graph.group("Weights", BLUE):
        weights = starter(graph)
    sample(graph, "inpainting", heads=head, inpaint=mask, **weights)
