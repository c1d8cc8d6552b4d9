"""What passes between nodes. Our own types carry a tuple with one item for each picture of a batch."""

from comfy_api.latest import io

from ..faces.portrait import Portrait

FACES = io.Custom("FACEWRIGHT_FACES")  # of Detection
HEADS = io.Custom("FACEWRIGHT_HEADS")  # of Portrait
PLACEMENT = io.Custom("FACEWRIGHT_PLACEMENT")  # of Placement
IDENTITY = io.Custom("FACEWRIGHT_IDENTITY")  # of Likeness
BACKBONE = io.Custom("FACEWRIGHT_BACKBONE")  # these and the rest carry one model each
CONTROLNET = io.Custom("FACEWRIGHT_CONTROLNET")
ATTRIBUTES = io.Custom("FACEWRIGHT_ATTRIBUTES")
ESTIMATOR = io.Custom("FACEWRIGHT_ESTIMATOR")
E4E = io.Custom("FACEWRIGHT_E4E")
RECOGNISER = io.Custom("FACEWRIGHT_RECOGNISER")
UNSUP3D = io.Custom("FACEWRIGHT_UNSUP3D")
REGRESSOR = io.Custom("FACEWRIGHT_REGRESSOR")
MAPPERS = io.Custom("FACEWRIGHT_MAPPERS")
PARSER = io.Custom("FACEWRIGHT_PARSER")
DISCRIMINATOR = io.Custom("FACEWRIGHT_DISCRIMINATOR")
Heads = tuple[Portrait, ...]


def faces_input() -> io.Input:
    return FACES.Input("faces", tooltip="From Find Faces.")


def person_input() -> io.Input:
    about = "Photos of one person. Only their face is chosen, in place of what `faces` says."
    return io.Image.Input("person", optional=True, tooltip=about)


def mask_inputs() -> list[io.Input]:
    return [
        io.Mask.Input(
            "protect",
            optional=True,
            tooltip="No pixel under it changes. Hands and hair need none, as a rule.",
        ),
        io.Mask.Input(
            "alpha", optional=True, tooltip="Load Image's MASK of a cut-out, to move with the outline."
        ),
    ]


def heads_input() -> io.Input:
    return HEADS.Input("heads", tooltip="From Estimate, or from any edit after it.")


def backbone_input() -> io.Input:
    return BACKBONE.Input("backbone", tooltip="From Load Diff-AE.")


def estimator_input(use: str) -> io.Input:
    return ESTIMATOR.Input("estimator", optional=True, tooltip=f"From Load EMOCA or DECA. {use}")


def e4e_input() -> io.Input:
    return E4E.Input("e4e", tooltip="From Load e4e.")


def recogniser_input() -> io.Input:
    return RECOGNISER.Input("recogniser", tooltip="From Load ArcFace.")


def unsup3d_input(optional: bool) -> io.Input:
    return UNSUP3D.Input("unsup3d", optional=optional, tooltip="From Load Unsup3D, for depth and albedo.")


def parser_input(use: str) -> io.Input:
    return PARSER.Input("parser", optional=True, tooltip=f"From Load Face Parser. {use}")


def heads_output() -> io.Output:
    return HEADS.Output("heads", tooltip="Edit them further, or draw them with Warp Photo.")
