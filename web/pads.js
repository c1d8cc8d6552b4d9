// Pads on which a drag moves a node's sliders. The sliders hold the only state.

import { drawBust, loadBust } from "./bust.js";

const WIDTH = 400; // of a pad's own pixels
const DEGREES = 110; // of turn, for a drag across a pad
const REACH = 0.86; // the share of a pad that the lamp's range covers
let bust;

/** For each kind of pad: its caption, and the values that a drag from one place to another gives. */
const KINDS = {
  head: {
    caption: "Drag to turn",
    hint: "Drag to turn the head. Shift-drag tilts it, and a double click resets it.",
    names: ["yaw", "pitch", "roll"],
    dragged: (start, from, to, event) =>
      event.shiftKey
        ? { roll: start.roll + DEGREES * (to.x - from.x) }
        : { yaw: start.yaw + DEGREES * (to.x - from.x), pitch: start.pitch - DEGREES * (to.y - from.y) },
  },
  lamp: {
    caption: "Drag the lamp",
    hint: "Drag the lamp. In the middle it is off, and a double click puts it there.",
    names: ["light_azimuth", "light_elevation"],
    dragged: (start, from, to) => ({ light_azimuth: (240 * to.x) / REACH, light_elevation: (-160 * to.y) / REACH }),
  },
};

/** The pads that suit a node's widgets. */
export function padsFor(node) {
  const has = (name) => node.widgets?.some((widget) => widget.name === name);
  return Object.keys(KINDS)
    .filter((kind) => KINDS[kind].names.every(has))
    .map((kind) => pad(node, kind));
}

const valuesOf = (node) => Object.fromEntries(node.widgets.map((widget) => [widget.name, widget.value]));

/** A slider that a wire drives is left alone. */
function move(node, values) {
  for (const [name, value] of Object.entries(values)) {
    if (node.inputs.some((input) => input.name === name && input.link != null)) continue;
    const widget = node.widgets.find((each) => each.name === name);
    const { min, max, step2: step = 1 } = widget.options;
    widget.value = Math.min(Math.max(Math.round(value / step) * step, min), max) || 0;
    widget.callback?.(widget.value);
  }
  node.setDirtyCanvas(true);
}

function pad(node, kind) {
  const { hint, names, dragged } = KINDS[kind];
  const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: WIDTH, title: hint });
  canvas.dataset.facewright = kind;
  canvas.style.cssText = "max-height:180px;min-width:0;border-radius:8px;cursor:grab;touch-action:none";
  const place = (event) => {
    const box = canvas.getBoundingClientRect();
    return { x: (event.clientX - box.left) / box.width - 0.5, y: (event.clientY - box.top) / box.height - 0.5 };
  };
  canvas.onpointerdown = (down) => {
    if (down.button) return;
    const [start, from] = [valuesOf(node), place(down)];
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => move(node, dragged(start, from, place(event), event));
    canvas.onpointermove(down);
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  canvas.ondblclick = () => move(node, Object.fromEntries(names.map((name) => [name, 0])));
  follow(canvas, () => valuesOf(node), (values, loaded) => paint(canvas, kind, values, loaded));
  return canvas;
}

/** Values change in many ways that call nobody back, so they are watched for as long as the pad shows. */
function follow(canvas, read, draw) {
  let timer, drawn;
  new IntersectionObserver(async (entries) => {
    const loaded = await (bust ??= loadBust());
    clearInterval(timer);
    if (!entries.at(-1).isIntersecting) return;
    timer = setInterval(() => {
      const now = JSON.stringify(read());
      if (now !== drawn) draw(read(), loaded);
      drawn = now;
    }, 30);
  }).observe(canvas);
}

function paint(canvas, kind, values, loaded) {
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#1c1e22";
  pen.fillRect(0, 0, WIDTH, WIDTH);
  pen.drawImage(drawBust(loaded, values), 0, 0, WIDTH, WIDTH);
  Object.assign(pen, { fillStyle: "#aab", font: "24px sans-serif", textAlign: "center" });
  pen.fillText(KINDS[kind].caption, WIDTH / 2, WIDTH - 14);
  if (kind !== "lamp") return;
  const { light_azimuth: azimuth, light_elevation: elevation, light_colour: colour } = values;
  pen.save();
  pen.beginPath();
  pen.arc(WIDTH * (0.5 + (REACH * azimuth) / 240), WIDTH * (0.5 - (REACH * elevation) / 160), 24, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: colour, shadowColor: colour, shadowBlur: 30, strokeStyle: "#fb3", lineWidth: 12 });
  pen.stroke();
  pen.globalAlpha = Math.min(Math.hypot(azimuth, elevation) / 30, 1); // as it comes on in faces/edits.py
  pen.fill();
  pen.restore();
}
