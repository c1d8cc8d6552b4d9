"""Write each node's help page into web/docs, and their index, from a real ComfyUI's definitions."""

import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any

from comfyui_host import ROOT, Json, inputs_of, serve, widget_defaults

OPENING = """# Nodes

<!-- Written by scripts/write_nodes.py from the nodes' schemas. -->

Each name leads to the node's inputs and outputs. ComfyUI shows the same page when you select the node and
press its info button. To find one there, double-click the canvas and type its name, or `facewright`."""
PADS = {  # by a slider that each moves
    "yaw": "Drag the head to turn it, with Shift to tilt it. A double click resets it.",
    "light_azimuth": "Drag the lamp to move it. A double click switches it off.",
}


def _values(kind: Any, options: Json) -> str:
    if "min" in options:
        return f"{options['min']:.10g} to {options['max']:.10g}"
    if kind == "COMBO":
        return ", ".join(options["options"])
    return {"BOOLEAN": "on or off", "STRING": "text", "COLOR": "a colour"}[kind]


def _input(name: str, kind: Any, options: Json, default: Any, optional: bool) -> str:
    if default is None:
        facts = ["optional"] * optional
    else:
        facts = [_values(kind, options), *[f"default {default}"] * (default != "")]
    facts += ["advanced"] * options.get("advanced", False)
    aside = f" ({'; '.join(facts)})" if facts else ""
    return f"- **{name}**{aside}: {options['tooltip']}"


def help_page(definition: Json) -> str:
    """Lists, as the frontend's panel is too narrow for tables."""
    defaults, optional = widget_defaults(definition), definition["input_order"].get("optional", ())
    lines = {
        name: _input(name, kind, options, defaults.get(name), name in optional)
        for name, (kind, options) in inputs_of(definition).items()
    }
    outputs = zip(definition["output_name"], definition["output_tooltips"], strict=True)
    sections = {
        "Inputs": [line for name, line in lines.items() if name not in defaults],
        "Controls": [line for name, line in lines.items() if name in defaults],
        "Outputs": [f"- **{name}**: {about}" for name, about in outputs],
    }
    listed = ("\n".join([f"## {title}", *items]) for title, items in sections.items() if items)
    about = [definition["description"], *(how for name, how in PADS.items() if name in defaults)]
    return "\n\n".join([f"# {definition['display_name']}", *about, *listed]) + "\n"


def pages(definitions: Json) -> dict[Path, str]:
    ours = [each for name, each in definitions.items() if name.startswith("Facewright")]
    index = [OPENING]
    for menu, nodes in groupby(
        sorted(ours, key=lambda each: each["category"]), lambda each: each["category"]
    ):
        rows = (f"- [{n['display_name']}](../web/docs/{n['name']}/en.md): {n['description']}" for n in nodes)
        index.append("\n".join([f"## {menu.replace('/', ' > ')}", *rows]))
    helps = {ROOT / "web" / "docs" / each["name"] / "en.md": help_page(each) for each in ours}
    return helps | {ROOT / "docs" / "nodes.md": "\n\n".join(index) + "\n"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base, serve(Path(base)) as server:
        for path, text in pages(server.nodes).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
