"""Queries as values, and the checks on what users put in them."""

from pathlib import Path

import pytest

import sparsetone as st
from sparsetone.library.query import Filters, Limits, Query, as_seeds


def test_a_stored_query_gives_the_same_tracks(invented):
    filters = Filters.of(["jazz", "rock"], "piano", {"valence": (0.1, None), "arousal": None})
    seeds = as_seeds(["record 04", [next(invented.tracks()).path]])
    query = Query(filters, Limits(minutes=20, per_artist=2), seeds=seeds)
    stored = Query.from_json(query.to_json())
    assert (stored, hash(stored)) == (query, hash(query))
    tracks = invented.search().similar_tracks(stored)
    assert len(tracks) > 3
    assert tracks == invented.similar(
        [seeds[0], list(seeds[1])],
        genre=["jazz", "rock"],
        tag="piano",
        valence=(0.1, None),
        minutes=20,
        per_artist=2,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda library: st.Library(3), "path must be a path"),
        (lambda library: library.scan([3]), "folders must be a path"),
        (lambda library: library.get(None), "must be a path"),
        (lambda library: library.forget(3), "must be a path"),
        (lambda library: library.similar([3]), "a seed must be a path"),
        (lambda library: library.tracks(3), "words must be text"),
        (lambda library: library.tracks(valence="a"), "valence must be a pair"),
        (lambda library: library.tracks(valence=0.5), "valence must be a pair"),
        (lambda library: library.tracks(valance=(0, 1)), "the filters are: genre, tag, seconds"),
        (lambda library: st.write_playlist([3], "a.m3u"), "LibraryTrack"),
        (lambda library: st.write_playlist(None, "a.m3u"), "LibraryTrack"),
        (lambda library: st.write_playlist([], Path("nowhere", "a.m3u")), "does not exist"),
    ],
)
def test_bad_input_gets_an_input_error(call, message, invented):
    with pytest.raises(st.InputError, match=message):
        call(invented)
