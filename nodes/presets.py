"""Applying and saving presets."""

from typing import Any

import folder_paths
from comfy_api.latest import io, ui

from ..core.timeline import Timeline
from ..editing.presets import KEPT, SUFFIX, Presetting, edit_of, read_preset, write_preset
from ..model_loaders.library import PRESETS, SHIPPED
from .editing import CATEGORY
from .host import FOLDER, ComfyHost, changed_at, each, file_name, folders, library
from .results import heads_made
from .sockets import Heads, heads_input, heads_output
from .widgets import widgets


class ApplyPreset(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        files = (name.replace("\\", "/") for name in folder_paths.get_filename_list(FOLDER))
        own = [name for name in files if name.startswith(f"{PRESETS}/") and name.lower().endswith(SUFFIX)]
        about = f"A shipped one, or a file in models/facewright/{PRESETS}."
        return io.Schema(
            node_id="FacewrightApplyPreset",
            display_name="Apply Preset",
            category=CATEGORY,
            description="Adds a saved expression, pose, light or shape.",
            search_aliases=["expression preset", "face preset"],
            inputs=[
                heads_input(),
                io.Combo.Input("preset", options=[*SHIPPED, *own], tooltip=about),
                *widgets(Presetting)[1:],  # the list above stands in for its first
            ],
            outputs=[heads_output()],
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, preset: str | None = None, **_: Any) -> float:
        """A file that has been edited is read again."""
        return changed_at(preset)

    @classmethod
    def execute(cls, heads: Heads, preset: str, **values: Any) -> io.NodeOutput:
        settings, rows = read_preset(library().preset(preset)), Timeline(values, Presetting).along(heads)
        made = (edit_of(settings, now["preset_amount"]).apply(one) for one, now in each(rows))
        return heads_made(made, ComfyHost())


class SavePreset(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        about = f"Its name in models/facewright/{PRESETS}. A name that is taken gets a number."
        return io.Schema(
            node_id="FacewrightSavePreset",
            display_name="Save Preset",
            category=CATEGORY,
            description="Saves these controls as a JSON file, for Apply Preset.",
            inputs=[
                io.String.Input("name", default="my-preset", tooltip=about),
                *widgets(*KEPT),
                *widgets(*KEPT, late=True),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, name: str, **values: Any) -> io.NodeOutput:
        path = write_preset(values, folders()[0] / PRESETS / file_name(name, SUFFIX))
        return io.NodeOutput(ui=ui.PreviewText(path.name))
