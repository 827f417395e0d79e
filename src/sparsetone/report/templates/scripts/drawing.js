// The points go on a plain canvas, which needs no WebGL and stays smooth at 50,000 tracks.
/* global camera, canvas, everyTrack, library, confidentGenre */
/* exported scene, redraw, drawSwatch, trackAt */

const PALETTE = [
  "#2f86c9", "#e2711d", "#1aa37a", "#c964a8", "#d9a400", "#8565d6", "#d6404e",
  "#27b5c9", "#7fa52b", "#a5714a", "#f08fa0", "#4f63b0", "#2e7d4f", "#b8a0ee",
];
const SHAPES = [[12, 0], [4, 0], [3, 0], [4, 0.5], [3, 0.5]]; // The number of corners, and the rotation in corners
const SLICES = 12;

// What is drawn: which tracks are in the list, the track that is playing, and the selection box.
const scene = {listed: new Uint8Array(everyTrack.length).fill(1), playing: null, box: null};

// Changing the colour is slow, so tracks are drawn genre by genre. They are first split into slices,
// so that no genre covers all the others.
const layerOf = (track) => (confidentGenre(track) < 0 ? -1 : track % SLICES * library.genres.length + confidentGenre(track));
const drawingOrder = Uint32Array.from(everyTrack).sort((one, other) => layerOf(one) - layerOf(other));
const themeColour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

function colourOf(genre) {
  return genre < 0 ? themeColour("grey") : PALETTE[genre] || `hsl(${genre * 137.5 % 360}, 55%, ${45 + genre % 3 * 8}%)`;
}

// Draw one point. Each genre also has a shape, so that no two genres differ by hue alone.
function drawPoint(context, genre, x, y, radius) {
  if (radius < 2.5) return context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  const [corners, turn] = SHAPES[Math.max(genre, 0) % SHAPES.length];
  const reach = radius * (genre < 0 ? 0.8 : 1 + 1.2 / corners);
  context.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = 2 * Math.PI * (corner + turn) / corners;
    context.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  context.fill();
}

function drawSwatch(genre) {
  const swatch = Object.assign(document.createElement("canvas"), {width: 24, height: 24});
  const context = swatch.getContext("2d");
  context.fillStyle = colourOf(genre);
  drawPoint(context, genre, 12, 12, 8.5);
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

function drawAxes(context, frame) {
  const [bottom, middle] = [frame.top + frame.height, frame.left + frame.width / 2];
  Object.assign(context, {font: "12px system-ui, sans-serif", textAlign: "center", strokeStyle: themeColour("rule")});
  context.strokeRect(frame.left, frame.top, frame.width, frame.height);
  context.fillStyle = themeColour("soft");
  if (camera.name === "similarity") return context.fillText("Near points sound alike; the axes have no unit.", middle, bottom + 22);
  context.fillText("valence: gloomy to cheerful", middle, bottom + 32);
  const tick = (text, place, rule) => {
    context.fillStyle = themeColour("soft");
    context.fillText(text, ...place);
    context.fillStyle = themeColour(text === "0" ? "grey" : "rule");
    context.fillRect(...rule);
  };
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText("arousal: calm to lively", -(frame.top + frame.height / 2), 11);
  context.restore();
  for (const [text, unit] of ticksOf(camera.view.x, camera.corner[0])) {
    tick(text, [frame.x(unit), bottom + 15], [frame.x(unit), frame.top, 0.6, frame.height]);
  }
  for (const [text, unit] of ticksOf(camera.view.y, camera.corner[1])) {
    tick(text, [frame.left - 17, frame.y(unit) + 4], [frame.left, frame.y(unit), frame.width, 0.6]);
  }
}

function drawPoints(context, frame) {
  const [xs, ys, bounds] = [camera.view.x.unit, camera.view.y.unit, camera.bounds()];
  const shown = drawingOrder.filter((track) => camera.isWithin(track, bounds));
  const listed = shown.filter((track) => scene.listed[track]);
  const radiusFor = (count) => Math.max(0.8, Math.min(4.5, frame.width / 7 / Math.sqrt(count)));
  const [faintRadius, radius] = [Math.min(radiusFor(shown.length), 2), radiusFor(listed.length)];
  context.fillStyle = themeColour("rule");
  for (const track of shown) if (!scene.listed[track]) drawPoint(context, -1, frame.x(xs[track]), frame.y(ys[track]), faintRadius);
  let currentGenre = null;
  for (const track of listed) {
    const genre = confidentGenre(track);
    if (genre !== currentGenre) context.fillStyle = colourOf(genre);
    currentGenre = genre;
    drawPoint(context, genre, frame.x(xs[track]), frame.y(ys[track]), radius);
  }
}

// The track that is playing and its neighbours get rings.
const ringed = () => (scene.playing === null ? [] : [...library.neighbours[scene.playing], scene.playing]);

function drawRingsAndBox(context, frame) {
  context.strokeStyle = themeColour("ink");
  for (const track of ringed()) {
    context.lineWidth = track === scene.playing ? 3 : 1;
    context.beginPath();
    context.arc(frame.x(camera.view.x.unit[track]), frame.y(camera.view.y.unit[track]), 8, 0, 2 * Math.PI);
    context.stroke();
  }
  if (!scene.box || scene.box.view !== camera.name) return;
  const [left, bottom, right, top] = scene.box.bounds;
  Object.assign(context, {strokeStyle: themeColour("accent"), lineWidth: 2});
  context.strokeRect(frame.x(left), frame.y(top), frame.x(right) - frame.x(left), frame.y(bottom) - frame.y(top));
}

function draw() {
  const ratio = window.devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const [context, frame] = [canvas.getContext("2d"), camera.frame()];
  context.scale(ratio, ratio);
  drawAxes(context, frame);
  context.beginPath();
  context.rect(frame.left, frame.top, frame.width, frame.height);
  context.clip();
  drawPoints(context, frame);
  drawRingsAndBox(context, frame);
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

// The listed or ringed track nearest to a pixel, or null if none is within reach.
function trackAt([x, y], reach) {
  const [frame, rings, xs, ys] = [camera.frame(), new Set(ringed()), camera.view.x.unit, camera.view.y.unit];
  let [nearest, smallestDistance] = [null, reach ** 2];
  for (const track of everyTrack) {
    const distance = (frame.x(xs[track]) - x) ** 2 + (frame.y(ys[track]) - y) ** 2;
    if (distance < smallestDistance && (scene.listed[track] || rings.has(track))) [nearest, smallestDistance] = [track, distance];
  }
  return nearest;
}
