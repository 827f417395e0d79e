// Which tracks are listed: those that pass the filters, or else one track and its neighbours.
/* global everyTrack, library, searchTerms, confidentGenre */
/* exported choice */

const choice = {
  text: "",
  genres: new Set(), // A track must have any of these genres.
  tags: new Set(), // A track must have all of these tags.
  region: null, // The set of tracks in the selected region
  seed: null, // The track whose neighbours are listed

  tracks() {
    if (this.seed !== null) return [this.seed, ...library.neighbours[this.seed]];
    const [words, tags] = [searchTerms(this.text), [...this.tags]];
    return everyTrack.filter((track) =>
      (!this.genres.size || this.genres.has(confidentGenre(track))) &&
      (!this.region || this.region.has(track)) &&
      tags.every((tag) => library.tags[track].includes(tag)) &&
      words.every((word) => library.words[track].includes(word)));
  },

  // A name for the saved playlist's file.
  title() {
    const genres = [...this.genres].map((genre) => library.genres[genre]);
    const tags = [...this.tags].map((tag) => library.tagNames[tag].split(":").pop());
    const parts = this.seed === null ? [this.text, ...genres, ...tags] : ["like", library.label[this.seed]];
    return parts.join(" ").trim().slice(0, 80) || "playlist";
  },
};
