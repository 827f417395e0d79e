// Where each track lies on the canvas: the view, its zoom, and the part of it that is shown.
/* global byId, library */
/* exported canvas, camera */

const canvas = byId("map");

// Scale a view's two columns so that its data fills the unit square. NaN is not drawn.
function fitView(columns) {
  const axes = columns.map((values) => {
    let [low, high] = [Infinity, -Infinity];
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
    if (low > high) [low, high] = [-1, 1];
    const margin = 0.04 * (high - low) + 0.01;
    const [from, span] = [low - margin, high - low + 2 * margin];
    return {from, span, unit: Float32Array.from(values, (value) => (value - from) / span)};
  });
  return {x: axes[0], y: axes[1]};
}

// Valence and arousal mean nothing for a track that is not music, so it gets no point.
const onlyMusic = (values) => values.map((value, track) => (library.music[track] ? value : NaN));

const camera = {
  views: {emotion: fitView([library.valence, library.arousal].map(onlyMusic)), similarity: fitView(library.places)},
  name: "emotion",
  zoom: 1,
  corner: [0, 0], // The lower left of what is shown, in the unit square
  onChange: () => {},

  get view() { return this.views[this.name]; },

  // The plot's box within the canvas, and functions that convert between the unit square and pixels.
  frame() {
    const [left, top] = [this.name === "emotion" ? 50 : 1, 8];
    const [width, height] = [canvas.clientWidth - left - 1, canvas.clientHeight - 45];
    const [scaleX, scaleY, [fromX, fromY]] = [width * this.zoom, height * this.zoom, this.corner];
    return {
      left, top, width, height,
      x: (unit) => left + (unit - fromX) * scaleX,
      y: (unit) => top + height - (unit - fromY) * scaleY,
      toUnit: (x, y) => [fromX + (x - left) / scaleX, fromY + (top + height - y) / scaleY],
    };
  },

  // What is shown, as [left, bottom, right, top] in the unit square.
  bounds() { return [...this.corner, ...this.corner.map((position) => position + 1 / this.zoom)]; },

  isWithin(track, [left, bottom, right, top]) {
    const [x, y] = [this.view.x.unit[track], this.view.y.unit[track]];
    return x >= left && x <= right && y >= bottom && y <= top;
  },

  // Set the zoom and the corner. The view is kept inside the data.
  setView(zoom, corner) {
    this.zoom = zoom;
    this.corner = corner.map((position) => Math.min(Math.max(position, 0), 1 - 1 / zoom));
    this.onChange();
  },

  reset() { this.setView(1, [0, 0]); },

  panBy(right, down) {
    const {left, top, height, toUnit} = this.frame();
    this.setView(this.zoom, toUnit(left - right, top + height - down));
  },

  // Zoom around a pixel, or else around the middle of the view.
  zoomBy(factor, pixel) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), 500);
    const fixed = pixel ? this.frame().toUnit(...pixel) : this.corner.map((position) => position + 0.5 / this.zoom);
    this.setView(zoom, this.corner.map((position, axis) => fixed[axis] - (fixed[axis] - position) * this.zoom / zoom));
  },

  // Move the view to a track that is outside it.
  reveal(track) {
    const place = [this.view.x.unit[track], this.view.y.unit[track]];
    if (Number.isNaN(place[0]) || this.isWithin(track, this.bounds())) return;
    this.setView(this.zoom, place.map((position) => position - 0.5 / this.zoom));
  },
};
