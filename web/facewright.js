// Gives Facewright's nodes their pads, folds their advanced controls away, and shows their errors.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { padsFor } from "./pads.js";
import "./templates.js";

const HEIGHT = 200; // of the pads, with their margin
const PADS = "facewright_pads";

/** So that zooming, panning and the menu work over a pad. In the newer design, events bubble up to them. */
function passToCanvas(event) {
  if (LiteGraph.vueNodesMode) return;
  event.preventDefault();
  app.canvas.canvas.dispatchEvent(new event.constructor(event.type, event));
}

/** Last among the widgets and never saved, since workflows hold the others' values by position. */
function addPads(node) {
  const pads = padsFor(node);
  if (!pads.length) return;
  const row = document.createElement("div");
  row.style.cssText = `display:flex;justify-content:center;gap:6px;max-height:${HEIGHT - 20}px`;
  row.append(...pads);
  row.onwheel = passToCanvas;
  row.onpointerdown = (event) => (event.button ? passToCanvas(event) : undefined);
  row.oncontextmenu = (event) => event.preventDefault();
  const height = { getMinHeight: () => HEIGHT, getMaxHeight: () => HEIGHT };
  const options = { serialize: false, hideOnZoom: false, hideInPanel: true, ...height };
  node.addDOMWidget(PADS, PADS, row, options).serialize = false;
}

/** The newer design of nodes does this itself. A control that a workflow sets or wires stays in view. */
function foldAdvanced(node) {
  const rare = node.widgets.filter((widget) => widget.options?.advanced);
  const defaults = rare.map((widget) => widget.value);
  const wired = (widget) => node.inputs.some((input) => input.name === widget.name && input.link != null);
  const fold = () => rare.forEach((each, n) => (each.advanced = each.value === defaults[n] && !wired(each)));
  const configured = node.onConfigure;
  node.onConfigure = function (...given) {
    configured?.apply(this, given);
    fold();
  };
  fold();
}

/** With the pads on top, and no gaps for what is folded. */
function layOut(node) {
  const listed = node.getLayoutWidgets;
  node.getLayoutWidgets = function () {
    const shown = listed.call(this).filter((widget) => !widget.advanced || this.showAdvanced);
    return shown.sort((a, b) => (b.name === PADS) - (a.name === PADS));
  };
  const toggle = node.toggleAdvanced;
  node.toggleAdvanced = function () {
    const spare = this.size[1] - this.computeSize()[1]; // for the preview
    toggle.call(this);
    this.setSize([this.size[0], this.computeSize()[1] + spare]);
  };
}

/** The frontend says only that a node failed, and keeps the remedy below a traceback. */
function tell({ detail: { exception_type: kind, exception_message: message, node_type: type } }) {
  if (!/\.(Facewright|NoFace)Error$/.test(kind)) return;
  const summary = LiteGraph.registered_node_types[type]?.title;
  app.extensionManager.toast.add({ severity: "error", summary, detail: message, life: 15000 });
}

app.registerExtension({
  name: "Facewright",
  setup: () => api.addEventListener("execution_error", tell),
  nodeCreated(node) {
    if (!node.comfyClass?.startsWith("Facewright") || !node.widgets) return;
    addPads(node);
    if (node.comfyClass === "FacewrightSample") node.previewMediaType = "image"; // despite its video input
    if (node.getLayoutWidgets) {
      foldAdvanced(node);
      layOut(node);
    }
    const [width, height] = node.computeSize();
    node.setSize([Math.max(width, node.size[0]), height]);
  },
});
