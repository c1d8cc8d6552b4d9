// Gives Facewright's nodes their pads, and folds their advanced controls away on the classic canvas.

import { app } from "../../scripts/app.js";
import { padsFor } from "./pads.js";

const HEIGHT = 200; // of the pads, with their margin
const PADS = "facewright_pads";

/** Last among the widgets and never saved, since workflows hold the others' values by position. */
function addPads(node) {
  const pads = padsFor(node);
  if (!pads.length) return;
  const row = document.createElement("div");
  row.style.cssText = `display:flex;justify-content:center;gap:6px;max-height:${HEIGHT - 20}px`;
  row.append(...pads);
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
}

app.registerExtension({
  name: "Facewright",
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
