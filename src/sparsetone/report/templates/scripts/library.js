// The library's columns, and what is said of one track. A track is its number in them.
/* global clock */
/* exported byId, library, everyTrack, sureGenre, summaryOf, factsOf, fileOf, searchTerms, playlistText */

const byId = (id) => document.getElementById(id);
const library = JSON.parse(byId("library").textContent);
const everyTrack = library.label.map((_, track) => track);

// The number of a track's genre, or -1 for a weak guess and for what is not music.
const sureGenre = (track) => (library.percent[track] >= library.sure ? library.genre[track] : -1);

function genreOf(track) {
  if (library.genre[track] < 0) return "not music";
  const doubt = sureGenre(track) < 0 ? "?" : "";
  return `${library.genres[library.genre[track]]}${doubt} ${library.percent[track]}%`;
}

function summaryOf(track) {
  return [clock(library.seconds[track]), genreOf(track), library.album[track]].filter(Boolean).join(" · ");
}

function factsOf(track) {
  if (library.genre[track] < 0) return summaryOf(track);
  const mood = (name) => `${name} ${library[name][track] < 0 ? "" : "+"}${library[name][track].toFixed(2)}`;
  const tags = library.tags[track].map((tag) => library.tagNames[tag]).filter((tag) => !tag.startsWith("genre:"));
  const names = tags.map((tag) => tag.slice(tag.indexOf(":") + 1)).join(", ");
  return [summaryOf(track), mood("valence"), mood("arousal"), names].filter(Boolean).join(" · ");
}

// Its address for the browser, its line in a playlist, and its start if it is part of a file.
function fileOf(track) {
  const [path, folder] = library.folders[library.folder[track]];
  const name = library.name[track];
  const [address, entry, start] =
    library.special[track] || [`${folder}/${encodeURIComponent(name)}`, path + name, null];
  return {address, entry, start};
}

// The table spells letters as the command line's search does.
function searchTerms(text) {
  const spell = (letter) => (letter in library.letters ? library.letters[letter] : letter);
  const plain = text.replace(/ - /g, " ").normalize("NFKC").toLowerCase().replace(/[^ -&(-~]/gu, spell);
  return plain.split(/\s+/).filter(Boolean);
}

function playlistText(tracks) {
  const lines = tracks.map(
    (track) => `#EXTINF:${Math.round(library.seconds[track])},${library.label[track]}\n${fileOf(track).entry}\n`,
  );
  return `#EXTM3U\n${lines.join("")}`;
}
