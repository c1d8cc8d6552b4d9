"""Building a workflow in the frontend's format, laid out in groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from comfyui_host import Json, inputs_of, widget_defaults

WIDTH, GAP, TITLE, BANNER = 270, 30, 30, 50  # of a node; between nodes; a node's title bar; a group's
PICTURE, PADS = 230, 200  # the room for a preview, and for the pads of web/pads.js
BLUE, GREEN, PURPLE = "#3f789e", "#4f8a5b", "#80609e"
Output = tuple[int, int]  # a node's id, and the number of its output


class Graph:
    """Lays nodes out as they are added: downwards within a column, and columns rightwards within a group."""

    def __init__(self, definitions: Json) -> None:
        self.definitions = definitions
        self.nodes: list[Json] = []
        self.links: list[list[Any]] = []
        self.groups: list[Json] = []
        self.thumbnail: list[Output] = []  # pictures that need nothing from outside the pack
        self.x = self.y = self.top = self.bottom = self.right = 0

    def column(self) -> None:
        self.x, self.y = self.right + GAP, self.top

    @contextmanager
    def group(self, title: str, colour: str, below: bool = False) -> Iterator[None]:
        """A frame around the nodes added inside it, to the right of all others or else below the last."""
        left, top = max((g["bounding"][0] + g["bounding"][2] + GAP for g in self.groups), default=0), 0
        if below:
            left, top, _, height = self.groups[-1]["bounding"]
            top += height + GAP
        self.bottom, self.top, self.right = top, top + BANNER + TITLE, left - GAP // 2
        self.column()
        yield
        bottom = self.bottom - TITLE - GAP
        bounding = [left, top, self.right + GAP // 2 - left, bottom + GAP // 2 - top]
        self.groups.append(
            {"id": len(self.groups) + 1, "title": title, "bounding": bounding, "color": colour}
        )

    def add(self, kind: str, title: str = "", extra: int = 0, width: int = WIDTH, **given: Any) -> Output:
        """`given` holds widget values and, for sockets, outputs. `extra` is more height."""
        definition, number = self.definitions[kind], len(self.nodes) + 1
        widgets, inputs = widget_defaults(definition), inputs_of(definition)
        if unknown := given.keys() - inputs.keys():
            raise KeyError(f"{kind} has no input {unknown}")
        wired = [name for name in widgets if isinstance(given.get(name), tuple)]
        sockets = [
            {"name": name, "type": inputs[name][0], "link": None} for name in inputs if name not in widgets
        ]
        sockets += [
            {"name": name, "type": inputs[name][0], "widget": {"name": name}, "link": None} for name in wired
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
        rows = sum(not inputs.get(name, (0, {}))[1].get("advanced") for name in widgets)
        extra += PICTURE * bool(definition.get("has_intermediate_output"))
        extra += PADS * bool({"yaw", "light_azimuth"} & widgets.keys())
        height = 20 * max(len(sockets) - len(wired), len(outputs)) + 24 * rows + 20 + extra
        values = [default if name in wired else given.get(name, default) for name, default in widgets.items()]
        self._place(kind, title, (width, height), values, sockets, outputs)
        self.y += 8 * rows + 30  # the frontend's newer design of nodes is taller
        self.bottom = max(self.bottom, self.y)
        return number, 0

    def note(self, text: str) -> None:
        lines = sum(len(paragraph) // 110 + 1.5 for paragraph in text.split("\n\n"))
        self._place(
            "MarkdownNote", "How to use it", (2 * WIDTH + GAP, 30 + round(16 * lines)), [text], [], []
        )
        self.bottom = self.y

    def loader(self, kind: str, widget: str, directory: str, address: str) -> Output:
        """Of an outside model, which the frontend then offers to download."""
        name = address.rpartition("/")[2]
        given: Json = {widget: name}
        output = self.add(kind, **given)
        self.nodes[-1]["properties"]["models"] = [{"name": name, "url": address, "directory": directory}]
        return output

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
        parts = {"nodes": self.nodes, "links": self.links, "groups": self.groups}
        return counts | parts | {"extra": {"facewright_template": True}, "version": 0.4}  # see templates.js
