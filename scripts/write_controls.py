"""Write docs/controls.md from the control declarations."""

from pathlib import Path

from facewright.clips.controls import Sequencing
from facewright.commands.flags import flag
from facewright.commands.train import Judging
from facewright.core.controls import Control, Controls
from facewright.edit_engines import Starting
from facewright.editing.crops import Cropping, Pasting
from facewright.editing.masks import Masking
from facewright.editing.presets import Presetting
from facewright.editing.sampler import Inverting, Sampling
from facewright.editing.schedules import Schedule
from facewright.editing.semantics import Restyling
from facewright.editing.snapshots import Rendering
from facewright.faces.choosing import Selection
from facewright.faces.controls import ASPECTS, Expression, Light, Pose, Shape, Transfer
from facewright.faces.head import UNITS
from facewright.media.video import Filming
from facewright.model_loaders.controls import Choosing, Computing, Detecting, Estimating, Naming
from facewright.swapping.decoding import Decoding
from facewright.swapping.fitting import Fitting
from facewright.swapping.identity import Identity
from facewright.swapping.merging import Sourcing
from facewright.training.mappers import Method, Routing
from facewright.training.presets import Preparing, Training

PAGE = Path(__file__).resolve().parent.parent / "docs" / "controls.md"
EDIT, SWAP = (
    "Edit Face, `facewright.edit` and `facewright edit`",
    "Swap Face, `facewright.swap` and `facewright swap`",
)
DIFFUSION = '`facewright.edit` and `facewright edit` with `engine="diffusion"`'
LATENT = '`facewright.swap` and `facewright swap` with `engine="latent"`'
TOGGLES = ", ".join(f"`take_{aspect}`" for aspect in ASPECTS)
SECTIONS: dict[str, tuple[type[Controls], str]] = {
    "Choosing faces": (Selection, "On Find Faces, and in every form of edit and swap."),
    "Detector": (Detecting, "On Find Faces, and in every form of edit and swap."),
    "Clips": (Sequencing, "On Find Faces, Faces from Landmarks, and in every form of edit and swap."),
    "Video": (
        Filming,
        "On Save Video (Labelled), and `facewright edit` when keyframes make a video of a picture.",
    ),
    "Pose": (Pose, f"On Edit Pose, {EDIT}. Angles add to the photo's own."),
    "Expression": (Expression, f"On Edit Expression, {EDIT}."),
    "Light": (Light, f"On Edit Light, {EDIT}."),
    "Shape": (Shape, f"On Edit Shape, {EDIT}."),
    "Transfer": (Transfer, f"On Transfer, {EDIT}. The reference is `like`. On nodes, `take` is {TOGGLES}."),
    "Presets": (Presetting, "On Apply Preset, `facewright.edit` and `facewright edit`."),
    "Identity": (Identity, f"On Transfer Identity, W+ Fusion, Fit Fusion, {SWAP}."),
    "Several sources": (Sourcing, f"On Transfer Identity, {SWAP}."),
    "Snapshots": (Rendering, "On Render Snapshots."),
    "Masks": (Masking, "On Face Mask."),
    "Cropping": (Cropping, "On Crop Face."),
    "Pasting": (Pasting, "On Paste Face."),
    "Sampling": (Sampling, f"On Masked DDIM Sampler, {DIFFUSION}."),
    "Starting": (Starting, f"On {DIFFUSION}. In a graph, connect DDIM Invert."),
    "Inverting": (Inverting, f"On DDIM Invert, {DIFFUSION}."),
    "Mask schedule": (Schedule, f"On Mask Schedule, {DIFFUSION}."),
    "Attributes": (Restyling, f"On Edit Attributes, {DIFFUSION}."),
    "Weights": (Choosing, f"On {DIFFUSION}, and `facewright train`. In a graph, use the loaders."),
    "Fitting": (Fitting, f"On Fit Fusion, {LATENT}."),
    "Decoding": (Decoding, f"On Decode, {LATENT}."),
    "Latent weights": (Naming, f"On {LATENT}, and `facewright train mappers`. In a graph, use the loaders."),
    "Precision": (Computing, f"On {DIFFUSION}, and {LATENT}. Nodes follow ComfyUI's own flags."),
    "Estimator": (Estimating, "On `facewright.edit` and the `edit`, `train` and `evaluate` commands."),
    "Preparing": (Preparing, "On Prepare Photos and `facewright train`; Personalise has the first two."),
    "Training": (Training, "On the training nodes and `facewright train`. The latent engine has no masking."),
    "Judges": (Judging, "On `facewright train mappers`."),
    "Method": (Method, "On Train Mappers and `facewright train mappers`."),
    "Routing": (Routing, "On Train Mappers and `facewright train mappers`."),
}
OPENING = f"""# Controls

<!-- Written by scripts/write_controls.py from the declarations in the code. -->

A control has one name on a node and as a Python keyword. On the command line, `mouth_open` is
`{flag("mouth_open")}`. An eye span is the distance between the outer corners of the eyes."""


def _row(name: str, control: Control) -> str:
    choices = ", ".join(f"`{option}`" for option in control.options)
    values = "{:.10g} to {:.10g}".format(*control.span) if control.span else choices or "text"
    values = "on or off" if control.switch else values
    default = "empty" if control.default == "" else f"`{control.default}`"
    return f"| `{name}` | {values} | {default} | {control.help} |"


def page() -> str:
    parts = [OPENING]
    for title, (group, where) in SECTIONS.items():
        rows = [_row(name, control) for name, control in group.declared().items()]
        table = "\n".join(["| Control | Values | Default | Effect |", "|---|---|---|---|", *rows])
        parts += [f"## {title}", where, table]
    names = ", ".join(f"`{unit}`" for unit in UNITS)
    parts += [
        "## ARKit units",
        f"The names that `units` takes. Left and right are the person's own.\n\n{names}.",
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_text(page(), encoding="utf-8")
