"""Templates of the photo engine."""

from comfyui_host import Json

from .graph import BLUE, PURPLE, WIDTH, Graph
from .parts import filmed, heads, result, samples, save


def quick_edit(graph: Graph) -> None:
    note = (
        "On *Edit Face*, drag the head, the lamp or any slider, and press **Run**. "
        "For the rarer controls, right-click the node and choose *Show Advanced*."
    )
    (photo,) = samples(graph, note, portrait="woman")
    with graph.group("Edit", BLUE):
        edited = graph.add("FacewrightEditFace", width=400, image=photo, yaw=15, smile=0.6)
    result(graph, edited, "edit")


def stage_by_stage(graph: Graph) -> None:
    note = "The edits chain in any order, and *Warp Photo* draws them. A slider reruns only what follows it."
    (photo,) = samples(graph, note, portrait="man")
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
    result(graph, edited, "stages")


def copy_expression(graph: Graph) -> None:
    note = "*Transfer* copies the expression. Its switches also copy pose, light and shape."
    photo, reference = samples(graph, note, portrait="woman", expression_to_copy="smile")
    with graph.group("Portrait's head", BLUE):
        head = heads(graph, photo)
    with graph.group("Reference's head", BLUE):
        like = heads(graph, reference)
    with graph.group("Copy", BLUE):
        edited = graph.add(
            "FacewrightWarpPhoto", heads=graph.add("FacewrightTransfer", heads=head, like=like)
        )
    result(graph, edited, "expression")


def relight(graph: Graph) -> None:
    note = (
        "Drag the lamp on *Edit Light*, and press **Run**. It lights the person, and leaves the wall alone."
    )
    (photo,) = samples(graph, note, portrait="man")
    with graph.group("Find", BLUE):
        head = heads(graph, photo)
    with graph.group("Light", BLUE):
        lamp: Json = {"light_azimuth": 60, "light_elevation": 15, "light_colour": "#ffe8d0"}
        head = graph.add("FacewrightEditLight", heads=head, **lamp)
        graph.column()
        edited = graph.add("FacewrightWarpPhoto", heads=head)
    result(graph, edited, "relight")


def quick_swap(graph: Graph) -> None:
    note = (
        "The source's face goes on the target, who keeps pose, expression, light and hair. Try each **mode**."
    )
    source, target = samples(graph, note, source="man", target="woman")
    with graph.group("Swap", BLUE):
        swapped = graph.add("FacewrightSwapFace", source=source, target=target)
    result(graph, swapped, "swap")


def swap_modes(graph: Graph) -> None:
    note = "**structure** takes the source's shape, **texture** its skin, **full** both and **self** neither."
    photos = samples(graph, note, source="woman", target="man")
    with graph.group("Source's head", BLUE):
        source = heads(graph, photos[0])
    with graph.group("Target's head", BLUE):
        target = heads(graph, photos[1])
    graph.thumbnail = []
    for mode in ("self", "structure", "texture", "full"):
        with graph.group(mode.capitalize(), PURPLE):
            head = graph.add("FacewrightTransferIdentity", source=source, target=target, mode=mode)
            graph.thumbnail.append(graph.add("FacewrightWarpPhoto", heads=head))
            save(graph, graph.thumbnail[-1], f"swap-{mode}", WIDTH)


def group_photo(graph: Graph) -> None:
    note = (
        "*Find Faces* shows each face's number. Write those to edit in **faces**, or **all**. "
        "Here faces 0 and 1 are given a smile, and face 2 is left alone."
    )
    (photo,) = samples(graph, note, group="group")
    with graph.group("Choose", BLUE):
        head = heads(graph, photo, "0, 1")
    with graph.group("Edit", BLUE):
        head = graph.add("FacewrightEditExpression", heads=head, smile=0.8)
        graph.column()
        edited = graph.add("FacewrightWarpPhoto", heads=head)
    result(graph, edited, "group")


def clip(graph: Graph) -> None:
    note = "The face is followed through the clip, which keeps its sound. *Edit Face* takes a clip likewise."
    source, frames = samples(graph, note, source="man", clip="clip")
    with graph.group("Swap", BLUE):
        swapped = graph.add("FacewrightSwapFace", source=source, target=frames)
    filmed(graph, swapped, "clip", fps=(frames[0], 1), audio=(frames[0], 2))


def animation(graph: Graph) -> None:
    note = "Each *Keyframes* node drives a slider, as *frame:value*. End them all on the same frame."
    (photo,) = samples(graph, note, portrait="man")
    curves = {"yaw": "0:0, 8:12, 16:12, 24:0", "smile": "0:0, 12:0.6, 24:0", "blink": "2:0, 4:1, 7:0, 24:0"}
    with graph.group("Keyframes", BLUE):
        keys: Json = {
            name: graph.add("FacewrightKeyframes", name.capitalize(), keyframes=curve)
            for name, curve in curves.items()
        }
    with graph.group("Edit", BLUE):
        frames = graph.add("FacewrightEditFace", width=400, image=photo, hold_gaze=1, **keys)
    filmed(graph, frames, "animation")


def driving(graph: Graph) -> None:
    note = "The portrait follows the clip's pose and expression. **amount** scales the motion."
    photo, frames = samples(graph, note, portrait="man", driving_clip="clip")
    with graph.group("Edit", BLUE):
        driven = graph.add("FacewrightEditFace", width=400, image=photo, like=frames, take_pose=True)
    filmed(graph, driven, "driven", fps=(frames[0], 1), audio=(frames[0], 2))
