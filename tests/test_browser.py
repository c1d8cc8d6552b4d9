"""The pack in ComfyUI's real frontend, in Chromium."""

import json
import shutil
from itertools import combinations

import pytest
import write_workflows
from comfyui_host import ROOT, Refused, serve, to_prompt, widget_defaults
from frontend import chromium, opened
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not chromium(), reason="Chromium is not installed")]

NODES = "app.graph.nodes"
SHOWN = f"{NODES}.filter((node) => node.type.startsWith('FacewrightSave')).map((node) => node.imgs?.length)"


@pytest.fixture(scope="module")
def server(tmp_path_factory, tracker_files):
    base = tmp_path_factory.mktemp("browser")
    (base / "models" / "facewright").mkdir(parents=True)
    for path in tracker_files:
        shutil.copy(path, base / "models" / "facewright")
    with serve(base) as started:
        yield started


@pytest.fixture(scope="module")
def browser(server):
    with opened(server, 1600, 1000) as frontend:
        yield frontend


@pytest.fixture
def frontend(browser):
    errors = []
    browser.page.on("pageerror", lambda error: errors.append(error))
    yield browser
    assert not errors


def stored(name):
    return json.loads((write_workflows.FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def queued(frontend, kind):
    steps = frontend.exported()["output"].values()
    return next(step["inputs"] for step in steps if step["class_type"] == f"Facewright{kind}")


def assert_tidy(frontend):
    boxes = frontend.page.evaluate(f"{NODES}.map((node) => [node.title, ...node.getBounding()])")
    for (one, x, y, width, height), (other, u, v, across, down) in combinations(boxes, 2):
        assert x + width <= u or u + across <= x or y + height <= v or v + down <= y, (one, other)
    groups = frontend.page.evaluate("app.graph.groups.map((group) => [...group.pos, ...group.size])")
    for title, x, y, width, height in boxes:
        assert any(u <= x <= u + w - width and v <= y <= v + h - height for u, v, w, h in groups), title


@pytest.mark.parametrize("name", write_workflows.WORKFLOWS)
def test_a_template_opens_with_every_node_and_value_in_its_place(frontend, server, name):
    frontend.load(workflow := stored(name))
    assert frontend.page.evaluate(f"{NODES}.every((node) => node.type in LiteGraph.registered_node_types)")
    exported = frontend.exported()
    for key, step in to_prompt(workflow, server.nodes).items():
        step["inputs"].pop("control_after_generate", None)
        assert exported["output"][key]["inputs"] == step["inputs"]
    again = {node["id"]: node.get("widgets_values", []) for node in exported["workflow"]["nodes"]}
    for node in workflow["nodes"]:
        assert not node["type"].startswith("Facewright") or again[node["id"]] == node["widgets_values"]
    assert_tidy(frontend)


@pytest.mark.parametrize("name", ["Quick edit", "Quick swap", "Edit stage by stage", "Edit a group photo"])
def test_a_quick_template_runs_and_stays_tidy(frontend, name):
    frontend.load(stored(name))
    frontend.fit()
    frontend.run()
    frontend.page.wait_for_function(f"{SHOWN}.every((count) => count === 1)")
    assert_tidy(frontend)


def test_every_node_saves_the_values_that_it_always_has(frontend, server):
    for kind in json.loads((ROOT / "tests" / "data" / "widgets-v1.json").read_text()):
        made = "(kind) => LiteGraph.createNode(kind).serialize().widgets_values ?? []"
        assert frontend.page.evaluate(made, kind) == list(widget_defaults(server.nodes[kind]).values()), kind


def pad(frontend, kind):
    frontend.fit()
    return frontend.page.locator(f"canvas[data-facewright={kind}]:visible")


def drag(frontend, kind, right, down):
    """From the pad's middle, by those shares of its side."""
    box, mouse = pad(frontend, kind).bounding_box(), frontend.page.mouse
    mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(box["x"] + box["width"] * (0.5 + right), box["y"] + box["height"] * (0.5 + down), steps=3)
    mouse.up()


@pytest.mark.parametrize("newer", [False, True], ids=["classic", "newer nodes"])
def test_drags_move_the_sliders(frontend, newer):
    design = "(on) => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', on)"
    frontend.page.evaluate(design, newer)
    try:
        frontend.load(stored("Edit stage by stage"))
        drag(frontend, "head", 0.2, -0.1)
        drag(frontend, "lamp", 0.25, 2)
        pose, light = queued(frontend, "EditPose"), queued(frontend, "EditLight")
        assert (pose["yaw"], pose["pitch"]) == pytest.approx((12, 11), abs=1.5)
        assert light["light_azimuth"] == pytest.approx(70, abs=3) and light["light_elevation"] == -60
        pad(frontend, "head").dblclick()
        assert queued(frontend, "EditPose")["yaw"] == 0
    finally:
        frontend.page.evaluate(design, False)


def test_a_slider_moves_the_pad_and_a_wired_one_is_left_alone(frontend):
    frontend.load(stored("Animate a still"))
    head, edit = pad(frontend, "head"), f"{NODES}.find((node) => node.type === 'FacewrightEditFace')"
    before = head.evaluate("(canvas) => canvas.toDataURL()")
    frontend.page.evaluate(f"{edit}.widgets.find((widget) => widget.name === 'roll').value = 20")
    frontend.page.wait_for_function(
        "([pad, old]) => pad.toDataURL() !== old", arg=[head.element_handle(), before]
    )
    drag(frontend, "head", 0.2, 0.1)
    values = frontend.page.evaluate(f"Object.fromEntries({edit}.widgets.map((w) => [w.name, w.value]))")
    assert values["yaw"] == 0 and values["pitch"] < -8


def test_an_advanced_control_is_folded_unless_the_workflow_sets_it(frontend, server):
    workflow = stored("Relight")
    light = next(node for node in workflow["nodes"] if node["type"] == "FacewrightEditLight")
    light["widgets_values"][list(widget_defaults(server.nodes[light["type"]])).index("flatten")] = 0.5
    frontend.load(workflow)
    listed = f"app.graph.getNodeById({light['id']}).getLayoutWidgets().map((widget) => widget.name)"
    assert {"flatten", "light_front"} & set(frontend.page.evaluate(listed)) == {"flatten"}


def test_the_info_button_shows_a_nodes_page(frontend):
    frontend.load(stored("Relight"))
    frontend.fit()
    frontend.page.evaluate(f"app.canvas.selectNode({NODES}.find((n) => n.type === 'FacewrightEditLight'))")
    frontend.page.get_by_test_id("info-button").click()
    assert "light_azimuth" in frontend.page.locator("li", has_text="-120 to 120; default 0").inner_text()


def test_a_template_opens_large_enough_to_read_and_a_saved_view_is_kept(frontend):
    workflow = stored("ControlFace stage by stage")
    frontend.page.evaluate(
        "(graph) => app.loadGraphData(graph, true, true, 'a', {openSource: 'template'})", workflow
    )
    expect(frontend.page.get_by_text("The paper's stages").first).to_be_in_viewport()
    assert not frontend.page.evaluate("app.canvas.low_quality")
    workflow["extra"]["ds"] = {"scale": 0.3, "offset": [0, 0]}
    frontend.load(workflow)
    assert frontend.page.evaluate("app.canvas.ds.scale") == 0.3


def test_the_wheel_and_the_menu_work_over_a_pad_and_a_node_folds_back(frontend):
    frontend.load(stored("Quick edit"))
    height = f"{NODES}.find((node) => node.type === 'FacewrightEditFace').size[1]"
    head, heights = pad(frontend, "head"), [frontend.page.evaluate(height)]
    for choice in ("Show Advanced", "Hide Advanced"):
        head.click(button="right")
        frontend.page.get_by_role("menuitem", name=choice).click()
        heights.append(frontend.page.evaluate(height))
    assert heights[0] == heights[2] < heights[1]
    scale = frontend.page.evaluate("app.canvas.ds.scale")
    head.hover()
    frontend.page.mouse.wheel(0, -120)
    frontend.page.wait_for_function("(old) => app.canvas.ds.scale > old", arg=scale)


def test_an_error_is_shown_with_its_remedy(frontend):
    frontend.load(stored("Quick edit"))
    edit = f"{NODES}.find((node) => node.type === 'FacewrightEditFace')"
    frontend.page.evaluate(f"{edit}.widgets.find((widget) => widget.name === 'faces').value = '7'")
    with pytest.raises(Refused) as refusal:
        frontend.run()
    expect(frontend.page.locator(".p-toast-detail")).to_have_text(str(refusal.value).strip())
