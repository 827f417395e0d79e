// Playing tracks one after another.
/* global byId, factsOf, fileOf, library */
/* exported queue */

const MAX_FAILURES = 10; // After this many failures in a row, a whole drive is probably missing.
const audio = byId("player");

const queue = {
  tracks: [],
  place: 0,
  failures: 0,
  onTrack: () => {},

  get track() { return this.tracks[this.place]; },

  // Play a list from some place. If that track is already playing, it is not restarted.
  play(tracks, place) {
    const isAlreadyPlaying = tracks[place] === this.track && !audio.paused;
    Object.assign(this, {tracks, place, failures: 0});
    byId("trouble").hidden = true;
    if (!isAlreadyPlaying) this.load();
    this.show();
  },

  skip(step) {
    if (this.tracks[this.place + step] === undefined) return audio.pause();
    this.place += step;
    this.load();
    this.show();
  },

  load() {
    const {address, start} = fileOf(this.track);
    audio.src = start ? `${address}#t=${start}` : address;
    audio.play().catch(() => {}); // A failure also fires the player's error event.
  },

  show() {
    byId("now").hidden = false;
    byId("playing").textContent = library.label[this.track];
    byId("facts").textContent = factsOf(this.track);
    byId("previous").disabled = this.place === 0;
    byId("next").disabled = this.place === this.tracks.length - 1;
    this.onTrack(this.track);
  },
};

audio.onended = () => queue.skip(1);
audio.onplaying = () => { queue.failures = 0; };
audio.ontimeupdate = () => {
  const {start} = fileOf(queue.track);
  const hasEnded = start !== null && audio.currentTime >= start + library.seconds[queue.track];
  if (hasEnded && !audio.paused) queue.skip(1);
};
audio.onerror = () => {
  const cause = "its file is missing, or this browser cannot play its format";
  byId("trouble").textContent = `Could not play ${library.label[queue.track]}: ${cause}.`;
  byId("trouble").hidden = false;
  if (++queue.failures < MAX_FAILURES) queue.skip(1);
};
