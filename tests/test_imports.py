"""The directions in which the pack's parts may import each other, as docs/architecture.md has them."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {"core": set(), "media": {"core"}, "networks": {"core"}, "renderers": {"core"}}
MAY_IMPORT["faces"] = {"core", "networks", "renderers"}
MAY_IMPORT["model_loaders"] = {"core", "networks", "faces"}
MAY_IMPORT["clips"] = {"core", "renderers", "faces"}
for part in ("editing", "swapping", "training", "evaluation", "top"):  # each may use all before it
    MAY_IMPORT[part] = set(MAY_IMPORT)
MAY_IMPORT |= dict.fromkeys(("commands", "nodes"), frozenset(MAY_IMPORT))  # but not each other
COMFYUI = {"comfy", "comfy_api", "comfy_execution", "folder_paths", "server", "nodes"}


def files(part):
    return sorted(ROOT.glob("*.py") if part == "top" else (ROOT / part).rglob("*.py"))


def imports(path):
    """(level, first name) of each, wherever in the file it stands."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, (node.module or alias.name).split(".")[0]) for alias in node.names)


def test_every_package_has_its_rule():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == MAY_IMPORT.keys() - {"top"}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_below_it(part):
    for path in set(files(part)) - {ROOT / "__init__.py"}:  # ComfyUI's entry point
        depth = len(path.relative_to(ROOT).parts)
        used = {name if name in MAY_IMPORT else "top" for level, name in imports(path) if level == depth}
        assert used <= MAY_IMPORT[part] | {part}, path


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_are_relative_and_only_nodes_know_comfyui(part):
    banned = {"facewright", *(() if part == "nodes" else COMFYUI), *(() if part == "evaluation" else ["cv2"])}
    for path in files(part):
        assert not banned & {name for level, name in imports(path) if not level}, path
