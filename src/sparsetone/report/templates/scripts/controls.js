// The buttons and filters, which tie the map, the list and the player together.
/* global byId, camera, canvas, choice, clock, drawSwatch, everyTrack, gestures, library, list */
/* global playlistText, queue, redraw, scene */

function addButton(parent, content, action) {
  const button = parent.appendChild(document.createElement("button"));
  button.append(...content);
  button.onclick = action;
  return button;
}

// Show a chip for each active filter. A click on a chip removes its filter.
function showChips() {
  let chips = [...choice.tags].map((tag) => [library.tagNames[tag], () => choice.tags.delete(tag)]);
  if (choice.region) chips.push(["selected region", () => { choice.region = scene.box = null; }]);
  if (choice.seed !== null) chips = [[`like ${library.label[choice.seed]}`, () => {}]];
  byId("chips").replaceChildren();
  for (const [name, remove] of chips) {
    const chip = addButton(byId("chips"), [`${name} ×`], () => {
      filterBy(remove);
      list.element.focus({preventScroll: true});
    });
    chip.setAttribute("aria-label", `Remove: ${name}`);
  }
}

function showChoice() {
  const tracks = choice.tracks();
  const seconds = tracks.reduce((sum, track) => sum + library.seconds[track], 0);
  const count = `${tracks.length.toLocaleString("en")} track${tracks.length === 1 ? "" : "s"}`;
  byId("count").textContent = tracks.length ? `${count}, ${clock(seconds)}` : "No track matches";
  for (const id of ["play", "shuffle", "save"]) byId(id).disabled = !tracks.length;
  scene.listed.fill(0);
  for (const track of tracks) scene.listed[track] = 1;
  showChips();
  list.show(tracks);
  redraw();
}

// Change the filters. If a matching track is then outside the view, zoom out.
function filterBy(change) {
  change();
  choice.seed = null;
  showChoice();
  const bounds = camera.bounds();
  if (list.tracks.length < everyTrack.length && !list.tracks.every((track) => camera.isWithin(track, bounds))) {
    camera.reset();
  }
}

function setSelecting(selecting) {
  gestures.selecting = selecting;
  byId("selecting").setAttribute("aria-pressed", selecting);
  canvas.classList.toggle("selecting", selecting);
}

function playFromList(track) {
  const place = list.tracks.indexOf(track);
  queue.play(place < 0 ? [track] : list.tracks, Math.max(place, 0));
}

gestures.onPick = list.onChoose = playFromList;
gestures.onRegion = (bounds) => {
  scene.box = {view: camera.name, bounds};
  setSelecting(false);
  filterBy(() => { choice.region = new Set(everyTrack.filter((track) => camera.isWithin(track, bounds))); });
};
queue.onTrack = (track) => {
  scene.playing = list.playing = track;
  const place = list.tracks.indexOf(track);
  list.moveTo(place < 0 ? list.active : place);
  camera.reveal(track);
  redraw();
};
camera.onChange = () => {
  canvas.classList.toggle("zoomed", camera.zoom > 1);
  redraw();
};

byId("selecting").onclick = () => setSelecting(!gestures.selecting);
byId("select-view").onclick = () => gestures.onRegion(camera.bounds());
byId("zoom-in").onclick = () => camera.zoomBy(1.5);
byId("zoom-out").onclick = () => camera.zoomBy(1 / 1.5);
byId("reset").onclick = () => camera.reset();
for (const button of byId("views").children) {
  button.onclick = () => {
    for (const other of byId("views").children) other.setAttribute("aria-pressed", other === button);
    camera.name = button.dataset.view;
    camera.reset();
  };
}

byId("search").oninput = (event) => filterBy(() => { choice.text = event.target.value; });
library.tagNames.forEach((name, tag) => byId("tags").add(new Option(name, tag)));
byId("tags").hidden = !library.tagNames.length;
// An arrow key changes a closed menu at every step, so from the keyboard Enter adds the tag.
let browsingTags = false;
function addTag() {
  if (byId("tags").value) filterBy(() => choice.tags.add(Number(byId("tags").value)));
  byId("tags").value = "";
}
byId("tags").onkeydown = () => { browsingTags = true; };
byId("tags").onkeyup = (event) => {
  browsingTags = false;
  if (event.key === "Enter") addTag();
};
byId("tags").onchange = () => {
  if (!browsingTags) addTag();
};
byId("tags").onblur = addTag;

// The genres are one stop for the Tab key, and the arrow keys move among them.
for (const [genre, name] of library.genres.entries()) {
  const button = addButton(byId("genres"), [drawSwatch(genre), name], () => {
    filterBy(() => {
      if (choice.genres.has(genre)) choice.genres.delete(genre);
      else choice.genres.add(genre);
    });
    button.setAttribute("aria-pressed", choice.genres.has(genre));
  });
  button.setAttribute("aria-pressed", false);
  button.tabIndex = button.previousSibling ? -1 : 0;
  button.onkeydown = (event) => {
    const neighbour = {ArrowLeft: button.previousSibling, ArrowRight: button.nextSibling}[event.key];
    if (!neighbour) return;
    for (const other of byId("genres").children) other.tabIndex = other === neighbour ? 0 : -1;
    neighbour.focus();
  };
}

byId("play").onclick = () => queue.play(list.tracks, 0);
byId("previous").onclick = () => queue.skip(-1);
byId("next").onclick = () => queue.skip(1);
byId("shuffle").onclick = () => {
  const entries = list.tracks.map((track) => ({track, order: Math.random()}));
  entries.sort((first, second) => first.order - second.order);
  list.show(entries.map((entry) => entry.track));
};
byId("more").onclick = () => {
  choice.seed = queue.track;
  showChoice();
  queue.play(list.tracks, 0);
};
byId("save").onclick = () => {
  const href = URL.createObjectURL(new Blob([playlistText(list.tracks)], {type: "audio/x-mpegurl"}));
  Object.assign(document.createElement("a"), {href, download: `${choice.title()}.m3u8`}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
};

new ResizeObserver(redraw).observe(canvas);
new ResizeObserver(() => list.render()).observe(list.element);
window.matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
showChoice();
