"""What most templates share: the note, the samples, and saving."""

from .graph import GREEN, PICTURE, PURPLE, Graph, Output

CONSENT = "Use a face only with its owner's consent. The first run downloads the face tracker (36 MB)."


def samples(graph: Graph, note: str, **roles: str) -> list[Output]:
    """The note, and below it a sample for each role with a loader ready beside it."""
    own = (
        "**Your own photo:** choose it in *Load Image*, and drag that node's **IMAGE** dot to **your_photo**."
    )
    if "clip" in roles.values():
        own += " For a clip, drag *Load Video*'s dot to **your_video**."
    with graph.group("Start here", GREEN):
        graph.note(f"{note}\n\n{own}\n\n{CONSENT}")
    images = []
    for role, sample in roles.items():
        with graph.group(role.replace("_", " ").capitalize(), GREEN, below=True):
            if sample == "clip":  # a named file would open as missing, in red
                graph.add("LoadVideo", extra=PICTURE + 40, file="")
            else:
                graph.add("LoadImage", extra=PICTURE + 20, image="")
            graph.column()
            images.append(graph.add("FacewrightSample", sample=sample))
    graph.thumbnail += images
    return images


def heads(graph: Graph, image: Output, faces: str = "largest") -> Output:
    return graph.add("FacewrightEstimate", faces=graph.add("FacewrightFindFaces", image=image, faces=faces))


def save(graph: Graph, image: Output, name: str, width: int = 480) -> None:
    graph.add("FacewrightSave", extra=width, width=width, images=image, filename_prefix=f"Facewright/{name}")


def result(graph: Graph, image: Output, name: str, runs: bool = True) -> None:
    """It `runs` as opened, unless it needs a model or photos from outside."""
    with graph.group("Result", PURPLE):
        save(graph, image, name)
    graph.thumbnail += [image] * runs


def filmed(graph: Graph, frames: Output, name: str, **timing: Output) -> None:
    with graph.group("Result", PURPLE):
        prefix = f"Facewright/{name}"
        graph.add("FacewrightSaveVideo", "", 480, 480, images=frames, filename_prefix=prefix, **timing)
    graph.thumbnail.append(frames)
