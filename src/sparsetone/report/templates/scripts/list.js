// The list of tracks. Only the visible rows exist, and the whole list is one stop for the Tab key.
/* global byId, library, summaryOf */
/* exported list */

const ROW_HEIGHT = 44;
const ENDING_LENGTH = 12; // The last letters of a long name are always shown, since names often differ only there.

const list = {
  element: byId("list"),
  tracks: [],
  active: 0,
  playing: null,
  onChoose: () => {},

  show(tracks) {
    Object.assign(this, {tracks, active: 0});
    byId("rows").style.height = `${ROW_HEIGHT * tracks.length}px`;
    this.element.scrollTop = 0;
    this.render();
  },

  render() {
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const visible = this.tracks.slice(first, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 2);
    byId("rows").replaceChildren(...visible.map((track, offset) => this.row(track, first + offset)));
    this.element.setAttribute("aria-activedescendant", `row-${this.active}`);
  },

  row(track, place) {
    const add = (parent, tag, text = "") =>
      parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
    const [row, letters] = [document.createElement("div"), [...library.label[track]]];
    Object.assign(row, {id: `row-${place}`, title: library.label[track]});
    row.classList.toggle("active", place === this.active);
    row.style.top = `${ROW_HEIGHT * place}px`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-selected", track === this.playing);
    row.setAttribute("aria-posinset", place + 1);
    row.setAttribute("aria-setsize", this.tracks.length);
    const name = add(row, "span");
    add(name, "i", letters.slice(0, -ENDING_LENGTH).join(""));
    add(name, "i", letters.slice(-ENDING_LENGTH).join(""));
    add(row, "small", summaryOf(track));
    row.onclick = () => {
      this.active = place;
      this.onChoose(track);
    };
    return row;
  },

  moveTo(place) {
    this.active = Math.max(Math.min(place, this.tracks.length - 1), 0);
    const [top, {scrollTop, clientHeight}] = [ROW_HEIGHT * this.active, this.element];
    this.element.scrollTop = Math.min(Math.max(scrollTop, top + ROW_HEIGHT - clientHeight), top);
    this.render();
  },
};

list.element.onscroll = () => list.render();
list.element.onkeydown = (event) => {
  const step = {ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity}[event.key];
  if (step) list.moveTo(list.active + step);
  else if (["Enter", " "].includes(event.key) && list.tracks.length) list.onChoose(list.tracks[list.active]);
  else return;
  event.preventDefault();
};
