// The mouse, fingers and keys on the canvas.
/* global byId, camera, canvas, library, redraw, scene, summaryOf, trackAt */
/* exported gestures */

const gestures = {selecting: false, onPick: () => {}, onRegion: () => {}};
const pointers = new Map(); // The last pixel of each pointer that is down
let stroke = null; // The drag that is in progress

function pixelOf(event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

const distanceBetween = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

function hover(pixel) {
  const [tooltip, track] = [byId("tooltip"), pixel && trackAt(pixel, 10)];
  tooltip.hidden = track === null;
  if (track === null) return;
  tooltip.textContent = `${library.label[track]}\n${summaryOf(track)}`;
  const [toLeft, above] = [pixel[0] > canvas.clientWidth / 2, pixel[1] > canvas.clientHeight / 2];
  tooltip.style.inset = [
    above ? "auto" : `${pixel[1] + 14}px`,
    toLeft ? `${canvas.clientWidth - pixel[0] + 10}px` : "auto",
    above ? `${canvas.clientHeight - pixel[1] + 10}px` : "auto",
    toLeft ? "auto" : `${pixel[0] + 10}px`,
  ].join(" ");
}

function stretchBox(from, to) {
  const [[x1, y1], [x2, y2]] = [from, to].map((pixel) => camera.frame().toUnit(...pixel));
  const bounds = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  scene.box = {view: camera.name, bounds};
  redraw();
}

canvas.onpointerdown = (event) => {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, pixelOf(event));
  // When the whole map is visible it cannot be moved, so dragging the mouse selects.
  const selects = gestures.selecting || event.shiftKey || (camera.zoom === 1 && event.pointerType === "mouse");
  if (pointers.size === 1) stroke = {start: pixelOf(event), moved: false, selects, box: scene.box};
  else Object.assign(stroke, {moved: true, selects: false});
  scene.box = stroke.box;
};

canvas.onpointermove = (event) => {
  const [pixel, last] = [pixelOf(event), pointers.get(event.pointerId)];
  hover(last ? null : pixel);
  if (!last) return;
  pointers.set(event.pointerId, pixel);
  const other = [...pointers.values()].find((position) => position !== pixel);
  if (distanceBetween(pixel, stroke.start) > 6) stroke.moved = true;
  if (other) camera.zoomBy(distanceBetween(pixel, other) / Math.max(distanceBetween(last, other), 1), other);
  else if (!stroke.selects) camera.panBy(pixel[0] - last[0], pixel[1] - last[1]);
  else if (stroke.moved) stretchBox(stroke.start, pixel);
};

canvas.onpointerup = (event) => {
  if (!pointers.delete(event.pointerId) || pointers.size) return;
  if (stroke.moved) {
    if (stroke.selects) gestures.onRegion(scene.box.bounds);
    return;
  }
  const track = trackAt(pixelOf(event), event.pointerType === "touch" ? 22 : 10);
  if (track !== null) gestures.onPick(track);
};

canvas.onpointercancel = (event) => {
  if (pointers.delete(event.pointerId)) scene.box = stroke.box;
  redraw();
};
canvas.onpointerleave = () => hover(null);

// One finger may scroll the page, but two fingers zoom the map.
canvas.addEventListener("touchmove", (event) => {
  if (event.touches.length > 1 && event.cancelable) event.preventDefault();
}, {passive: false});

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  camera.zoomBy(Math.exp(-event.deltaY / (event.deltaMode ? 12 : 400)), pixelOf(event));
}, {passive: false});

canvas.onkeydown = (event) => {
  const move = {ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60]}[event.key];
  const factor = {"+": 1.5, "=": 1.5, "-": 1 / 1.5, "0": 0}[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (move) camera.panBy(...move);
  else if (factor !== undefined) camera.zoomBy(factor);
  else if (event.key === "Enter") gestures.onRegion(camera.bounds());
  else return;
  event.preventDefault();
};
