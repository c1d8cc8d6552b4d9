// Draws the pack's grey head in a pose and a light. Axes are the engine's: x right, y down, z away.

const SIDE = 200; // pixels
const SPANS = 3.3; // eye spans across them
const NECK = 1.2; // where it has faded out
const RADIANS = Math.PI / 180;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => a.map((value, axis) => value - b[axis]);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const triples = (flat) => Array.from({ length: flat.length / 3 }, (_, n) => flat.slice(3 * n, 3 * n + 3));

/** As `rotation` in faces/head.py, in degrees. */
function rotation(...angles) {
  const [cy, cp, cr] = angles.map((angle) => Math.cos(angle * RADIANS));
  const [sy, sp, sr] = angles.map((angle) => Math.sin(angle * RADIANS));
  return ([x, y, z]) => {
    [y, z] = [cp * y + sp * z, cp * z - sp * y];
    [x, z] = [cy * x - sy * z, sy * x + cy * z];
    return [cr * x - sr * y, sr * x + cr * y, z];
  };
}

export async function loadBust() {
  const stored = await (await fetch(new URL("bust.json", import.meta.url))).json();
  const points = triples(stored.points.map((value) => value / stored.span));
  const triangles = triples(stored.triangles);
  const sums = points.map(() => [0, 0, 0]);
  for (const [a, b, c] of triangles) {
    const inwards = cross(minus(points[c], points[a]), minus(points[b], points[a]));
    for (const corner of [a, b, c]) sums[corner] = minus(sums[corner], inwards);
  }
  const normals = sums.map((sum) => sum.map((value) => value / (Math.hypot(...sum) || 1)));
  return { points, triangles, normals };
}

/** A canvas, for the values of the node's widgets by name. */
export function drawBust(bust, values) {
  const { yaw = 0, pitch = 0, roll = 0, light_azimuth = -25, light_elevation = 25, light_softness = 0.2 } = values;
  const turn = rotation(yaw, pitch, roll);
  const lamp = rotation(light_azimuth, light_elevation, 0)([0, 0, -1]);
  const corners = bust.points.map((point, n) => {
    const [x, y, z] = turn(point);
    const facing = dot(turn(bust.normals[n]), lamp);
    const light = (1 - light_softness) * Math.max(facing, 0) + (light_softness * (1 + facing)) / 2;
    const opacity = Math.min((NECK - point[1]) * 4, 1);
    return [SIDE * (0.5 + x / SPANS), SIDE * (0.5 + y / SPANS), z, 35 + 165 * light ** 0.8, 255 * opacity];
  });
  const pixels = new ImageData(SIDE, SIDE);
  const depths = new Float32Array(SIDE * SIDE).fill(Infinity);
  for (const [a, b, c] of bust.triangles) fill(pixels.data, depths, corners[a], corners[b], corners[c]);
  const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

/** One triangle, whose corners are [x, y, depth, grey, opacity]. */
function fill(pixels, depths, a, b, c) {
  const area = (p, q, x, y) => (q[0] - p[0]) * (y - p[1]) - (q[1] - p[1]) * (x - p[0]);
  const first = (axis) => Math.max(Math.ceil(Math.min(a[axis], b[axis], c[axis])), 0);
  const last = (axis) => Math.min(Math.max(a[axis], b[axis], c[axis]), SIDE - 1);
  const whole = area(a, b, c[0], c[1]);
  for (let y = first(1); y <= last(1); y++) {
    for (let x = first(0); x <= last(0); x++) {
      const [u, v, at] = [area(b, c, x, y) / whole, area(c, a, x, y) / whole, y * SIDE + x];
      const mixed = (n) => u * a[n] + v * b[n] + (1 - u - v) * c[n];
      if (u >= 0 && v >= 0 && u + v <= 1.0001 && mixed(2) < depths[at]) {
        depths[at] = mixed(2);
        pixels.fill(mixed(3), 4 * at, 4 * at + 3);
        pixels[4 * at + 3] = mixed(4);
      }
    }
  }
}
