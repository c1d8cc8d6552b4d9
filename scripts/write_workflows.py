"""Write workflows/: each graph in the frontend's format, and a thumbnail of what it makes of the samples.

A real ComfyUI supplies the nodes' sockets, widget order and defaults, and runs each workflow.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from comfyui_host import ROOT, Json, Server, inputs_of, serve, to_prompt, widget_defaults
from PIL import Image, ImageOps

from facewright.media.pictures import write_picture

FOLDER = ROOT / "workflows"
WIDTH, GAP, TITLE, BANNER = 260, 30, 30, 60  # of a node; between nodes; a node's title bar; a group's
PICTURE = 230  # the room left for a preview
BLUE, GREEN, PURPLE = "#3f789e", "#4f8a5b", "#80609e"
THUMBNAIL = 512
OWN_PHOTO = (
    "**Your own photo:** choose it in *Load Image*, then drag that node's **IMAGE** dot to **your_photo**. "
    "Use a face only with its owner's consent.\n\nThe first run downloads the face tracker (36 MB)."
)
Output = tuple[int, int]  # a node's id, and the number of its output


class Graph:
    """Lays nodes out as they are added: downwards within a column, and columns rightwards within a group."""

    def __init__(self, definitions: Json) -> None:
        self.definitions = definitions
        self.nodes: list[Json] = []
        self.links: list[list[Any]] = []
        self.groups: list[Json] = []
        self.x = self.y = self.top = self.right = 0

    def column(self) -> None:
        self.x, self.y = self.right + GAP, self.top

    @contextmanager
    def group(self, title: str, colour: str, below: bool = False) -> Iterator[None]:
        """A frame around the nodes added inside it, to the right of all others or else below the last."""
        left, top = max((g["bounding"][0] + g["bounding"][2] + GAP for g in self.groups), default=0), 0
        if below:
            left, top, _, height = self.groups[-1]["bounding"]
            top += height + GAP
        first, self.top, self.right = len(self.nodes), top + BANNER + TITLE, left - GAP // 2
        self.column()
        yield
        bottom = max(node["pos"][1] + node["size"][1] for node in self.nodes[first:])
        bounding = [left, top, self.right + GAP // 2 - left, bottom + GAP // 2 - top]
        self.groups.append(
            {"id": len(self.groups) + 1, "title": title, "bounding": bounding, "color": colour}
        )

    def add(self, kind: str, title: str = "", extra: int = 0, width: int = WIDTH, **given: Any) -> Output:
        """`given` holds widget values and, for sockets, outputs. `extra` is height for a preview."""
        definition, number = self.definitions[kind], len(self.nodes) + 1
        widgets, inputs = widget_defaults(definition), inputs_of(definition)
        if unknown := given.keys() - inputs.keys():
            raise KeyError(f"{kind} has no input {unknown}")
        sockets = [
            {"name": name, "type": inputs[name][0], "link": None} for name in inputs if name not in widgets
        ]
        for slot, socket in enumerate(sockets):
            if socket["name"] in given:
                origin, output = given[socket["name"]]
                socket["link"] = len(self.links) + 1
                self.links.append([socket["link"], origin, output, number, slot, socket["type"]])
                self.nodes[origin - 1]["outputs"][output]["links"].append(socket["link"])
        outputs = [
            {"name": name, "type": carried, "links": []}
            for name, carried in zip(definition["output_name"], definition["output"], strict=True)
        ]
        # Room for the taller of the frontend's two node designs.
        height = 20 * max(len(sockets), len(outputs)) + 32 * len(widgets) + 48 + extra
        values = [given.get(name, default) for name, default in widgets.items()]
        self._place(kind, title, (width, height), values, sockets, outputs)
        return number, 0

    def note(self, text: str, height: int) -> None:
        self._place(
            "MarkdownNote", "How to use it", (2 * WIDTH + GAP, height), [f"{text}\n\n{OWN_PHOTO}"], [], []
        )

    def _place(
        self,
        kind: str,
        title: str,
        size: tuple[int, int],
        values: list[Any],
        inputs: list[Json],
        outputs: list[Json],
    ) -> None:
        node = {"id": len(self.nodes) + 1, "type": kind, **({"title": title} if title else {})}
        node |= {"pos": [self.x, self.y], "size": size, "flags": {}, "order": len(self.nodes), "mode": 0}
        self.nodes.append(
            node | {"inputs": inputs, "outputs": outputs, "properties": {}, "widgets_values": values}
        )
        self.y, self.right = self.y + size[1] + TITLE + GAP, max(self.right, self.x + size[0])

    def workflow(self) -> Json:
        counts = {"last_node_id": len(self.nodes), "last_link_id": len(self.links)}
        return counts | {"nodes": self.nodes, "links": self.links, "groups": self.groups, "version": 0.4}


def portraits(graph: Graph, note: str, **samples: str) -> list[Output]:
    """The note, and below it a sample for each role with a Load Image ready beside it."""
    with graph.group("Start here", GREEN):
        graph.note(note, 130)
    images = []
    for role, sample in samples.items():
        with graph.group(role.replace("_", " ").capitalize(), GREEN, below=True):
            graph.add("LoadImage", extra=PICTURE + 20, image="")  # a named file would open as missing, in red
            graph.column()
            images.append(graph.add("FacewrightSample", extra=PICTURE + 20, sample=sample))
    return images


def heads(graph: Graph, image: Output) -> Output:
    return graph.add("FacewrightEstimate", faces=graph.add("FacewrightFindFaces", image=image))


def save(graph: Graph, image: Output, name: str, width: int = 480) -> None:
    graph.add("FacewrightSave", extra=width, width=width, images=image, filename_prefix=f"Facewright/{name}")


def result(graph: Graph, image: Output, name: str) -> None:
    with graph.group("Result", PURPLE):
        save(graph, image, name)


def quick_edit(graph: Graph) -> None:
    (photo,) = portraits(graph, "Move any slider on *Edit Face* and press **Run**.", portrait="woman")
    with graph.group("Edit", BLUE):
        edited = graph.add("FacewrightEditFace", width=380, image=photo, yaw=10, smile=0.6)
    result(graph, edited, "edit")


def stage_by_stage(graph: Graph) -> None:
    note = "The edits chain in any order, and *Warp Photo* draws them. The snapshots can guide a ControlNet."
    (photo,) = portraits(graph, note, portrait="man")
    with graph.group("Find", BLUE):
        head = heads(graph, photo)
    with graph.group("Edit", BLUE):
        head = graph.add("FacewrightEditPose", heads=head, yaw=-10)
        head = graph.add("FacewrightEditExpression", heads=head, smile=0.4, brows=0.3)
        graph.column()
        head = graph.add("FacewrightEditLight", heads=head, light_azimuth=-30, light_strength=0.5)
        head = graph.add("FacewrightEditShape", heads=head, jaw=0.3)
    with graph.group("Draw", BLUE):
        edited = graph.add("FacewrightWarpPhoto", heads=head)
        normals = graph.add("FacewrightRenderSnapshots", heads=head)
        graph.add("PreviewImage", "Normals", PICTURE, images=normals)
    result(graph, edited, "stages")


def copy_expression(graph: Graph) -> None:
    note = "*Transfer* copies the expression. Its switches also copy pose, light and shape."
    photo, reference = portraits(graph, note, portrait="woman", expression_to_copy="smile")
    with graph.group("Portrait's head", BLUE):
        head = heads(graph, photo)
    with graph.group("Reference's head", BLUE, below=True):
        like = heads(graph, reference)
    with graph.group("Copy", BLUE):
        edited = graph.add(
            "FacewrightWarpPhoto", heads=graph.add("FacewrightTransfer", heads=head, like=like)
        )
    result(graph, edited, "expression")


def relight(graph: Graph) -> None:
    note = "Move the lamp with **light_azimuth** and **light_elevation**. The grey head shows it alone."
    (photo,) = portraits(graph, note, portrait="man")
    with graph.group("Light", BLUE):
        lamp: Json = {"light_azimuth": 60, "light_elevation": 15, "light_colour": "#ffe8d0"}
        head = graph.add("FacewrightEditLight", heads=heads(graph, photo), **lamp)
    with graph.group("Draw", BLUE):
        edited = graph.add("FacewrightWarpPhoto", heads=head)
        snapshots, _ = graph.add("FacewrightRenderSnapshots", heads=head)
        graph.add("PreviewImage", "Shading", PICTURE, images=(snapshots, 1))
    result(graph, edited, "relight")


def quick_swap(graph: Graph) -> None:
    note = "The source's face goes on the target, who keeps their pose, expression, light and hair."
    source, target = portraits(graph, note, source="man", target="woman")
    with graph.group("Swap", BLUE):
        swapped = graph.add("FacewrightSwapFace", source=source, target=target)
    result(graph, swapped, "swap")


def swap_modes(graph: Graph) -> None:
    note = "**structure** takes the source's shape, **texture** its skin, **full** both and **self** neither."
    photos = portraits(graph, note, source="woman", target="man")
    with graph.group("Source's head", BLUE):
        source = heads(graph, photos[0])
    with graph.group("Target's head", BLUE, below=True):
        target = heads(graph, photos[1])
    for mode in ("self", "structure", "texture", "full"):
        with graph.group(mode.capitalize(), PURPLE):
            head = graph.add("FacewrightTransferIdentity", source=source, target=target, mode=mode)
            save(graph, graph.add("FacewrightWarpPhoto", heads=head), f"swap-{mode}", WIDTH)


def starter(graph: Graph) -> Json:
    """The sampler's inputs for the weights that ship with the pack."""
    return {
        "backbone": graph.add("FacewrightLoadBackbone"),
        "controlnet": graph.add("FacewrightLoadControlNet"),
    }


def sample(graph: Graph, name: str, **inputs: Any) -> None:
    with graph.group("Sample", BLUE):
        drawn = graph.add("FacewrightMaskedDDIMSampler", extra=PICTURE, width=300, **inputs)
    result(graph, drawn, name)


def diffusion_edit(graph: Graph) -> None:
    note = "The network redraws the photo's edit by **strength**. With **guide** off it starts from noise."
    (photo,) = portraits(graph, note, portrait="woman")
    with graph.group("Edit", BLUE):
        head = graph.add("FacewrightEditPose", heads=heads(graph, photo), yaw=12)
        graph.column()
        head = graph.add("FacewrightEditExpression", heads=head, smile=0.5)
    with graph.group("Weights", BLUE):
        weights, schedule = starter(graph), graph.add("FacewrightMaskSchedule", extra=PICTURE)
    sample(graph, "diffusion", heads=head, schedule=schedule, **weights)


def attributes(graph: Graph) -> None:
    note = "Write **attributes** like *age=0.3, beard=-0.2*. They combine with any edit of the head."
    (photo,) = portraits(graph, note, portrait="man")
    with graph.group("Edit", BLUE):
        head = graph.add("FacewrightEditPose", heads=heads(graph, photo), yaw=-8)
    with graph.group("Attributes", BLUE):
        weights, directions = starter(graph), graph.add("FacewrightLoadAttributes")
        graph.column()
        looks = graph.add("FacewrightSemanticEncode", heads=head, backbone=weights["backbone"])
        looks = graph.add(
            "FacewrightEditAttributes", semantics=looks, directions=directions, attributes="age=0.3"
        )
    sample(graph, "attributes", heads=head, semantics=looks, **weights)


def mixing(graph: Graph) -> None:
    note = "The first face gives shape, pose, expression and light. The second gives its looks."
    photo, other = portraits(graph, note, portrait="woman", looks_to_take="man")
    with graph.group("Portrait's head", BLUE):
        head = heads(graph, photo)
    with graph.group("Other head", BLUE, below=True):
        donor = heads(graph, other)
    with graph.group("Looks", BLUE):
        weights = starter(graph)
        looks = graph.add("FacewrightSemanticEncode", heads=donor, backbone=weights["backbone"])
    sample(graph, "mixing", heads=head, semantics=looks, **weights)


def inpainting(graph: Graph) -> None:
    note = "What the mask covers is painted anew. For your own, connect *Load Image*'s mask to **inpaint**."
    (photo,) = portraits(graph, note, portrait="woman")
    with graph.group("Mask", BLUE):
        head = heads(graph, photo)
        mask = graph.add("FacewrightFaceMask", heads=head, region="nose")
    with graph.group("Weights", BLUE):
        weights = starter(graph)
    sample(graph, "inpainting", heads=head, inpaint=mask, **weights)


def embedding(graph: Graph) -> Json:
    """The fusion nodes' inputs for the starter's embedders."""
    return {
        "recogniser": graph.add("FacewrightLoadRecogniser"),
        "unsup3d": graph.add("FacewrightLoadUnsup3D"),
    }


def identity(graph: Graph, photo: Output, networks: Json, *kinds: str) -> Output:
    inputs: Json = {"heads": heads(graph, photo)}
    for kind in kinds:
        graph.column()
        role, room = ("recogniser", 0) if kind == "ArcFace" else ("unsup3d", PICTURE)
        own: Json = {role: networks[role]}
        inputs["identity"] = graph.add(f"Facewright{kind}Embed", extra=room, **inputs, **own)
    return inputs["identity"]


def latent_graph(
    graph: Graph, name: str, note: str, fitted: bool = False, **lenders: tuple[str, ...]
) -> None:
    """Each of `lenders` is a fusion node's input: a sample, and the embeddings to take of it."""
    *photos, target = portraits(
        graph, note, **{role: each[0] for role, each in lenders.items()}, target="woman"
    )
    with graph.group("Weights", BLUE):
        e4e, networks = graph.add("FacewrightLoadE4E"), embedding(graph)
        inputs = networks | ({} if fitted else {"mappers": graph.add("FacewrightLoadMappers")})
    with graph.group("Target in W+", BLUE):
        inputs["latent"] = graph.add("FacewrightInvertToLatent", heads=heads(graph, target), e4e=e4e)
    for photo, (role, (_, *kinds)) in zip(photos, lenders.items(), strict=True):
        with graph.group(f"Embed the {role.replace('_', ' ')}", BLUE, below=True):
            inputs[role] = identity(graph, photo, networks, *kinds)
    with graph.group("Fuse", BLUE):
        fused = graph.add("FacewrightFitFusion" if fitted else "FacewrightLatentFusion", **inputs)
        decoded = graph.add("FacewrightDecode", latent=fused)
    result(graph, decoded, name)


WHOLE = ("man", "ArcFace", "Depth", "Albedo")


def latent_swap(graph: Graph) -> None:
    note = "ControlFace, stage by stage. Choose the **mode** and the amounts on *W+ Fusion*."
    latent_graph(graph, "latent", note, source=WHOLE)


def two_sources(graph: Graph) -> None:
    note = "The first face gives its structure, and the second its texture."
    latent_graph(graph, "two-sources", note, source=WHOLE[:3], texture_source=("smile", "Albedo"))


def fitted_swap(graph: Graph) -> None:
    note = "*Fit Fusion* needs no mappers, so the loaders can be set to the official, non-commercial models."
    latent_graph(graph, "fitted", note, fitted=True, source=WHOLE)


WORKFLOWS: dict[str, Callable[[Graph], None]] = {
    "Quick edit": quick_edit,
    "Edit stage by stage": stage_by_stage,
    "Copy an expression": copy_expression,
    "Relight": relight,
    "Quick swap": quick_swap,
    "Swap modes": swap_modes,
    "Diffusion edit": diffusion_edit,
    "Edit attributes": attributes,
    "Mix two people": mixing,
    "Inpaint a face": inpainting,
    "Latent swap": latent_swap,
    "Swap from two people": two_sources,
    "Fit a swap": fitted_swap,
}


def build(name: str, definitions: Json) -> str:
    """The text of a workflow's file."""
    graph = Graph(definitions)
    WORKFLOWS[name](graph)
    return json.dumps(graph.workflow(), indent=1) + "\n"


def thumbnail(server: Server, workflow: Json) -> Image.Image:
    """The samples beside the result, or the results alone if there are several."""
    shown = server.run(to_prompt(workflow, server.nodes))
    samples, results = (
        [shown[str(node["id"])][0] for node in workflow["nodes"] if node["type"] == kind]
        for kind in ("FacewrightSample", "FacewrightSave")
    )
    pictures = results if len(results) > 1 else samples + results
    if len(pictures) == 2:
        boxes = [(0, 0, 1, 2), (1, 0, 2, 2)]
    elif len(pictures) == 3:
        boxes = [(0, 0, 1, 1), (0, 1, 1, 2), (1, 0, 2, 2)]
    else:
        boxes = [(x, y, x + 1, y + 1) for y in (0, 1) for x in (0, 1)]
    sheet = Image.new("RGB", (THUMBNAIL, THUMBNAIL))
    for picture, box in zip(pictures, boxes, strict=True):
        left, top, right, bottom = (edge * THUMBNAIL // 2 for edge in box)
        sheet.paste(
            ImageOps.fit(picture, (right - left, bottom - top), Image.Resampling.LANCZOS), (left, top)
        )
    return sheet


def write(server: Server) -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in WORKFLOWS:
        text = build(name, server.nodes)
        (FOLDER / f"{name}.json").write_text(text, encoding="utf-8")
        write_picture(thumbnail(server, json.loads(text)), FOLDER / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as started:
        write(started)
