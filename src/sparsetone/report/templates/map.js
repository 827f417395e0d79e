// The points are drawn on a plain canvas, which needs no WebGL and stays smooth at 50,000 tracks.
"use strict";
const byId = (id) => document.getElementById(id);
const library = JSON.parse(byId("library").textContent);
const canvas = byId("map");
const everyTrack = library.label.map((_, track) => track);
const MARGIN = {left: 54, right: 12, top: 12, bottom: 44};
const state = {view: "emotion", zoom: 1, centre: [0, 0], matches: null, genre: null, selected: null};

// The table spells letters as the command line's search does.
const plain = (text) =>
  text.normalize("NFKC").toLowerCase().replace(/[^ -&(-~]/gu, (letter) => library.letters[letter] ?? letter);
const genreOf = (track) => library.genres[library.genre[track]];
let searchable;

function frame() {
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
  const [scaleX, scaleY] = [width / 2.1 * state.zoom, height / 2.1 * state.zoom];
  return {
    width, height, scaleX, scaleY,
    x: (value) => MARGIN.left + width / 2 + (value - state.centre[0]) * scaleX,
    y: (value) => MARGIN.top + height / 2 - (value - state.centre[1]) * scaleY,
  };
}

function placeOf(track, at = frame()) {
  const [x, y] = library[state.view][track];
  return [at.x(x), at.y(y)];
}

// Shapes go with the colours, so that no two genres differ by hue alone.
function mark(pen, genre, x, y, radius) {
  if (radius < 2) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  const [corners, turn] = [[12, 0], [4, 0], [3, 0], [4, 0.5], [3, 0.5]][genre % 5];
  const reach = radius * (1 + 1.2 / corners);
  pen.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = 2 * Math.PI * (i + turn) / corners;
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.fill();
}

const colourOf = (genre) => library.colours[genre % library.colours.length];
const isLit = (track) =>
  (state.matches === null || state.matches[track]) &&
  (state.genre === null || library.genre[track] === state.genre);

function drawAxes(pen, at) {
  const bottom = MARGIN.top + at.height;
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = "#333";
  pen.textAlign = "center";
  if (state.view === "similarity") {
    pen.fillText("Near points sound alike; the axes have no unit.", canvas.clientWidth / 2, bottom + 30);
    return;
  }
  const step = state.zoom > 12 ? 0.02 : state.zoom > 3 ? 0.1 : 0.5;
  for (let i = -1 / step; i <= 1 / step; i++) {
    const [x, y, text] = [at.x(i * step), at.y(i * step), String(+(i * step).toFixed(2))];
    const rule = (...box) => {
      pen.fillStyle = i ? "#e8e8e8" : "#aaa";
      pen.fillRect(...box);
      pen.fillStyle = "#333";
    };
    if (x >= MARGIN.left && x <= MARGIN.left + at.width) {
      rule(x, MARGIN.top, 1, at.height);
      pen.fillText(text, x, bottom + 15);
    }
    if (y >= MARGIN.top && y <= bottom) {
      rule(MARGIN.left, y, at.width, 1);
      pen.fillText(text, MARGIN.left - 17, y + 4);
    }
  }
  pen.fillText("valence (sad to happy)", MARGIN.left + at.width / 2, bottom + 35);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText("arousal (calm to excited)", -(MARGIN.top + at.height / 2), 15);
  pen.restore();
}

function draw() {
  const ratio = window.devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const pen = canvas.getContext("2d");
  const at = frame();
  pen.scale(ratio, ratio);
  drawAxes(pen, at);
  pen.beginPath();
  pen.rect(MARGIN.left, MARGIN.top, at.width, at.height);
  pen.clip();

  const inSight = ([x, y]) => x > 0 && y > 0 && x < canvas.width && y < canvas.height;
  const points = everyTrack.map((track) => placeOf(track, at));
  const visible = everyTrack.filter((track) => inSight(points[track]));
  const lit = visible.filter(isLit);
  const radiusFor = (count) => Math.max(0.9, Math.min(4.5, at.width / 6 / Math.sqrt(count)));
  pen.fillStyle = "#e0e0e0";
  const faint = radiusFor(visible.length);
  for (const track of visible) if (!isLit(track)) mark(pen, 0, ...points[track], faint);
  // Changing colour is slow, so each slice of the tracks is drawn genre by genre.
  const radius = radiusFor(lit.length);
  for (let start = 0; start < 16; start++) {
    const slice = Map.groupBy(lit.filter((_, i) => i % 16 === start), (track) => library.genre[track]);
    for (const [genre, tracks] of slice) {
      pen.fillStyle = colourOf(genre);
      for (const track of tracks) mark(pen, genre, ...points[track], radius);
    }
  }

  if (state.selected === null) return;
  for (const track of [...library.neighbours[state.selected], state.selected]) {
    pen.lineWidth = track === state.selected ? 3 : 1;
    pen.beginPath();
    pen.moveTo(...points[state.selected]);
    pen.lineTo(...points[track]);
    pen.stroke();
    pen.beginPath();
    pen.arc(...points[track], 8, 0, 2 * Math.PI);
    pen.stroke();
  }
}

let drawing = false;
function redraw() {
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    draw();
  });
}

function listTracks(list, tracks) {
  list.replaceChildren(...tracks.map((track) => {
    const item = document.createElement("li");
    const button = item.appendChild(document.createElement("button"));
    button.textContent = library.label[track];
    button.onclick = () => select(track);
    return item;
  }));
}

function select(track) {
  const [valence, arousal] = library.emotion[track].map((value) => value.toFixed(2));
  const facts = [library.album[track], genreOf(track), `valence ${valence}`, `arousal ${arousal}`];
  state.selected = track;
  byId("selection").hidden = false;
  byId("trouble").hidden = true;
  byId("playing").textContent = library.label[track];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  listTracks(byId("neighbours"), library.neighbours[track]);
  byId("player").src = library.address[track];
  byId("player").play().catch(() => {}); // A failure also fires the player's error event.
  redraw();
}

function trackAt(event) {
  const at = frame();
  let [best, least] = [null, 12 ** 2];
  for (const track of everyTrack) {
    const [x, y] = placeOf(track, at);
    const gap = (x - event.offsetX) ** 2 + (y - event.offsetY) ** 2;
    if (gap < least && isLit(track)) [best, least] = [track, gap];
  }
  return best;
}

function resetView() {
  Object.assign(state, {zoom: 1, centre: [0, 0]});
  redraw();
}

function press(buttons, chosen) {
  for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
}

byId("search").oninput = (event) => {
  searchable ??= everyTrack.map((track) => plain(`${library.label[track]} ${library.album[track]} ${genreOf(track)}`));
  const words = plain(event.target.value).split(/\s+/).filter(Boolean);
  state.matches = words.length ? searchable.map((text) => words.every((word) => text.includes(word))) : null;
  const found = words.length ? everyTrack.filter((track) => state.matches[track]) : [];
  byId("count").textContent = words.length ? `${found.length.toLocaleString("en")} found` : "";
  listTracks(byId("results"), found.slice(0, 50));
  redraw();
};

let dragged = 0;
canvas.onpointerdown = () => { dragged = 0; };
canvas.onpointermove = (event) => {
  if (event.buttons) {
    const at = frame();
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    state.centre = [state.centre[0] - event.movementX / at.scaleX, state.centre[1] + event.movementY / at.scaleY];
    return redraw();
  }
  const track = trackAt(event);
  if (track !== null) byId("hover").textContent = `${library.label[track]} (${genreOf(track)})`;
};
canvas.onclick = (event) => {
  const track = dragged < 5 ? trackAt(event) : null;
  if (track !== null) select(track);
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const at = frame();
  const zoom = Math.min(200, Math.max(1, state.zoom * Math.exp(-event.deltaY / 400)));
  const share = 1 - state.zoom / zoom; // This keeps the point under the pointer in its place.
  state.centre[0] += share * (event.offsetX - at.x(state.centre[0])) / at.scaleX;
  state.centre[1] -= share * (event.offsetY - at.y(state.centre[1])) / at.scaleY;
  state.zoom = zoom;
  redraw();
}, {passive: false});
canvas.ondblclick = resetView;
window.onresize = redraw;
byId("player").onerror = () => { byId("trouble").hidden = false; };

for (const button of byId("views").children) {
  button.onclick = () => {
    state.view = button.dataset.view;
    press(byId("views").children, button);
    resetView();
  };
}

library.genres.forEach((name, genre) => {
  const button = byId("legend").appendChild(document.createElement("button"));
  const swatch = Object.assign(document.createElement("canvas"), {width: 24, height: 24});
  const pen = swatch.getContext("2d");
  pen.fillStyle = colourOf(genre);
  mark(pen, genre, 12, 13, 9);
  button.append(swatch, name);
  button.onclick = () => {
    state.genre = state.genre === genre ? null : genre;
    press(byId("legend").children, state.genre === null ? null : button);
    redraw();
  };
});
draw();
