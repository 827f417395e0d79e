// Where each track lies on the canvas: the view, its zoom, and the part of it that is shown.
/* global byId, library */
/* exported canvas, camera */

const canvas = byId("map");

// A view's values, scaled so that its data fill the unit square. NaN is not drawn.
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

const ifMusic = (values) => values.map((value, track) => (library.music[track] ? value : NaN));

const camera = {
  views: {emotion: fitView([library.valence, library.arousal].map(ifMusic)), similarity: fitView(library.places)},
  name: "emotion",
  zoom: 1,
  corner: [0, 0], // The lower left of what is shown, in the unit square
  onChange: () => {},

  get view() { return this.views[this.name]; },

  // The plot's box within the canvas, and the maps from the unit square to pixels and back.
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
  bounds() { return [...this.corner, ...this.corner.map((at) => at + 1 / this.zoom)]; },

  isWithin(track, [left, bottom, right, top]) {
    const [x, y] = [this.view.x.unit[track], this.view.y.unit[track]];
    return x >= left && x <= right && y >= bottom && y <= top;
  },

  // The view never leaves the data.
  look(zoom, corner) {
    this.zoom = zoom;
    this.corner = corner.map((at) => Math.min(Math.max(at, 0), 1 - 1 / zoom));
    this.onChange();
  },

  reset() { this.look(1, [0, 0]); },

  panBy(right, down) {
    const {left, top, height, toUnit} = this.frame();
    this.look(this.zoom, toUnit(left - right, top + height - down));
  },

  // The point at a pixel, or else the middle, stays in its place.
  zoomBy(factor, pixel) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), 500);
    const fixed = pixel ? this.frame().toUnit(...pixel) : this.corner.map((at) => at + 0.5 / this.zoom);
    this.look(zoom, this.corner.map((at, axis) => fixed[axis] - (fixed[axis] - at) * this.zoom / zoom));
  },

  reveal(track) {
    const place = [this.view.x.unit[track], this.view.y.unit[track]];
    if (Number.isNaN(place[0]) || this.isWithin(track, this.bounds())) return;
    this.look(this.zoom, place.map((at) => at - 0.5 / this.zoom));
  },
};
