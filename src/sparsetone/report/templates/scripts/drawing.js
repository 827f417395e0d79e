// The points go on a plain canvas, which needs no WebGL and stays smooth at 50,000 tracks.
/* global camera, canvas, everyTrack, library, confidentGenre */
/* exported scene, redraw, drawSwatch, trackAt */

const PALETTE = [
  "#2f86c9", "#e2711d", "#1aa37a", "#c964a8", "#d9a400", "#8565d6", "#d6404e",
  "#27b5c9", "#7fa52b", "#a5714a", "#f08fa0", "#4f63b0", "#2e7d4f", "#b8a0ee",
];
const SHAPES = [[12, 0], [4, 0], [3, 0], [4, 0.5], [3, 0.5]]; // Corners, and their turn
const SLICES = 12;

const scene = {lit: new Uint8Array(everyTrack.length).fill(1), playing: null, box: null};

// Changing colour is slow, so tracks are drawn by genre: in slices, so that none lies all on top.
const layerOf = (track) => (confidentGenre(track) < 0 ? -1 : track % SLICES * library.genres.length + confidentGenre(track));
const drawingOrder = Uint32Array.from(everyTrack).sort((one, other) => layerOf(one) - layerOf(other));
const themed = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

function colourOf(genre) {
  return genre < 0 ? themed("grey") : PALETTE[genre] || `hsl(${genre * 137.5 % 360}, 55%, ${45 + genre % 3 * 8}%)`;
}

// Shapes go with the colours, so that no two genres differ by hue alone.
function mark(pen, genre, x, y, radius) {
  if (radius < 2.5) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  const [corners, turn] = SHAPES[Math.max(genre, 0) % SHAPES.length];
  const reach = radius * (genre < 0 ? 0.8 : 1 + 1.2 / corners);
  pen.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = 2 * Math.PI * (corner + turn) / corners;
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.fill();
}

function drawSwatch(genre) {
  const swatch = Object.assign(document.createElement("canvas"), {width: 24, height: 24});
  const pen = swatch.getContext("2d");
  pen.fillStyle = colourOf(genre);
  mark(pen, genre, 12, 12, 8.5);
  return swatch;
}

// Round values along the shown part of an axis, each with its place in the unit square.
function ticksOf(axis, from) {
  const span = axis.span / camera.zoom;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(span / 7))).find((n) => span / n <= 7);
  const low = axis.from + from * axis.span;
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= low + span; n++) {
    ticks.push([String(Number((n * step).toFixed(5))), (n * step - axis.from) / axis.span]);
  }
  return ticks;
}

function drawAxes(pen, at) {
  const [bottom, middle] = [at.top + at.height, at.left + at.width / 2];
  Object.assign(pen, {font: "12px system-ui, sans-serif", textAlign: "center", strokeStyle: themed("rule")});
  pen.strokeRect(at.left, at.top, at.width, at.height);
  pen.fillStyle = themed("soft");
  if (camera.name === "similarity") return pen.fillText("Near points sound alike; the axes have no unit.", middle, bottom + 22);
  pen.fillText("valence: gloomy to cheerful", middle, bottom + 32);
  const tick = (text, place, rule) => {
    pen.fillStyle = themed("soft");
    pen.fillText(text, ...place);
    pen.fillStyle = themed(text === "0" ? "grey" : "rule");
    pen.fillRect(...rule);
  };
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText("arousal: calm to lively", -(at.top + at.height / 2), 11);
  pen.restore();
  for (const [text, unit] of ticksOf(camera.view.x, camera.corner[0])) {
    tick(text, [at.x(unit), bottom + 15], [at.x(unit), at.top, 0.6, at.height]);
  }
  for (const [text, unit] of ticksOf(camera.view.y, camera.corner[1])) {
    tick(text, [at.left - 17, at.y(unit) + 4], [at.left, at.y(unit), at.width, 0.6]);
  }
}

function drawPoints(pen, at) {
  const [xs, ys, bounds] = [camera.view.x.unit, camera.view.y.unit, camera.bounds()];
  const shown = drawingOrder.filter((track) => camera.isWithin(track, bounds));
  const lit = shown.filter((track) => scene.lit[track]);
  const radiusFor = (count) => Math.max(0.8, Math.min(4.5, at.width / 7 / Math.sqrt(count)));
  const [faint, radius] = [Math.min(radiusFor(shown.length), 2), radiusFor(lit.length)];
  pen.fillStyle = themed("rule");
  for (const track of shown) if (!scene.lit[track]) mark(pen, -1, at.x(xs[track]), at.y(ys[track]), faint);
  let inked = null;
  for (const track of lit) {
    const genre = confidentGenre(track);
    if (genre !== inked) pen.fillStyle = colourOf(inked = genre);
    mark(pen, genre, at.x(xs[track]), at.y(ys[track]), radius);
  }
}

const ringed = () => (scene.playing === null ? [] : [...library.neighbours[scene.playing], scene.playing]);

function drawMarks(pen, at) {
  pen.strokeStyle = themed("ink");
  for (const track of ringed()) {
    pen.lineWidth = track === scene.playing ? 3 : 1;
    pen.beginPath();
    pen.arc(at.x(camera.view.x.unit[track]), at.y(camera.view.y.unit[track]), 8, 0, 2 * Math.PI);
    pen.stroke();
  }
  if (!scene.box || scene.box.view !== camera.name) return;
  const [left, bottom, right, top] = scene.box.bounds;
  Object.assign(pen, {strokeStyle: themed("accent"), lineWidth: 2});
  pen.strokeRect(at.x(left), at.y(top), at.x(right) - at.x(left), at.y(bottom) - at.y(top));
}

function draw() {
  const ratio = window.devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const [pen, at] = [canvas.getContext("2d"), camera.frame()];
  pen.scale(ratio, ratio);
  drawAxes(pen, at);
  pen.beginPath();
  pen.rect(at.left, at.top, at.width, at.height);
  pen.clip();
  drawPoints(pen, at);
  drawMarks(pen, at);
}

let drawingSoon = false;
function redraw() {
  if (drawingSoon) return;
  drawingSoon = true;
  requestAnimationFrame(() => {
    drawingSoon = false;
    draw();
  });
}

// The lit or ringed track nearest to a pixel, or null if none is within reach.
function trackAt([x, y], reach) {
  const [at, rings, xs, ys] = [camera.frame(), new Set(ringed()), camera.view.x.unit, camera.view.y.unit];
  let [best, least] = [null, reach ** 2];
  for (const track of everyTrack) {
    const gap = (at.x(xs[track]) - x) ** 2 + (at.y(ys[track]) - y) ** 2;
    if (gap < least && (scene.lit[track] || rings.has(track))) [best, least] = [track, gap];
  }
  return best;
}
