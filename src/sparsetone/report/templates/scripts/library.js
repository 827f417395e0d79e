// The library's data, and the text that describes one track. A track is an index into the columns.
/* global clock */
/* exported byId, library, everyTrack, confidentGenre, summaryOf, factsOf, fileOf, searchTerms, playlistText */

const byId = (id) => document.getElementById(id);
const library = JSON.parse(byId("library").textContent);
const everyTrack = library.label.map((_, track) => track);

// The number of a track's genre. It is -1 for a weak prediction, and for a track that is not music.
const confidentGenre = (track) => library.genre[track];

function summaryOf(track) {
  const genre = library.genreLabels[library.genreLabel[track]];
  return [clock(library.seconds[track]), genre, library.album[track]].filter(Boolean).join(" · ");
}

// Show a field's name and value. Its format is Python's, such as "+.2f".
function describeField(name, track) {
  const value = library[name][track];
  if (value === null) return "";
  const format = /^(\+?)\.(\d)f$/.exec(library.formats[name]);
  if (!format) return `${name} ${value}`;
  const [, plusSign, decimals] = format;
  return `${name} ${value < 0 ? "" : plusSign}${value.toFixed(decimals)}`;
}

function factsOf(track) {
  if (!library.music[track]) return summaryOf(track);
  const fields = Object.keys(library.formats).filter((name) => name !== "seconds");
  const tags = library.tags[track].map((tag) => library.tagNames[tag]).filter((tag) => !tag.startsWith("genre:"));
  const tagNames = tags.map((tag) => tag.slice(tag.indexOf(":") + 1)).join(", ");
  return [summaryOf(track), ...fields.map((name) => describeField(name, track)), tagNames].filter(Boolean).join(" · ");
}

// A track's address for the browser, its line in a playlist, and its start if it is part of a file.
function fileOf(track) {
  const [path, folder] = library.folders[library.folder[track]];
  const name = library.name[track];
  const [address, entry, start] =
    library.special[track] || [`${folder}/${encodeURIComponent(name)}`, path + name, null];
  return {address, entry, start};
}

// The words to search for. The table of letters makes them match the command line's search.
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
