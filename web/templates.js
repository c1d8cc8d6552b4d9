// Opens Facewright's templates at their note, large enough to read. The frontend would fit the whole graph
// into the window, where it draws no text below 57%.

import { app } from "../../scripts/app.js";

const READABLE = 0.62;
const CORNER = [75, 92]; // pixels of the canvas that the frontend's bars cover
let fresh = false;

app.registerExtension({
  name: "Facewright.templates",
  beforeConfigureGraph({ extra }) {
    fresh = extra?.facewright_template && !extra.ds; // a workflow that a user saved has its own view
  },
  afterConfigureGraph() {
    const view = app.canvas.ds;
    if (!fresh || view.scale >= READABLE) return;
    view.scale = READABLE;
    view.offset = CORNER.map((pixels) => pixels / READABLE);
    app.canvas.setDirty(true, true);
  },
});
