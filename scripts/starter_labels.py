"""The starter models' training labels: musicnn's tags, mixed with each collection's human labels.

A "clip" is an original file of a collection. A "copy" is an altered excerpt from make_copies.py.
"""

import csv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsetone.datasets.examples import Example
from sparsetone.datasets.sources import read_sources
from sparsetone.text import genre_key

# The weight of a genre is the largest of these musicnn tags. musicnn has none for disco or reggae.
GENRES = {
    "blues": ["msd:blues"],
    "country": ["msd:country"],
    "folk": ["msd:folk"],
    "hip-hop": ["msd:hip-hop"],
    "jazz": ["msd:jazz"],
    "pop": ["msd:pop"],
    "rock": ["msd:rock"],
    "classical": ["mtt:classical"],
    "disco": [],
    "electronic": ["msd:electronic", "msd:electronica", "msd:electro", "msd:house", "msd:dance"],
    "metal": ["msd:metal", "msd:heavy metal"],
    "reggae": [],
    "soul": ["msd:soul", "msd:rnb", "msd:funk"],
}
UNKNOWN_ARTIST = "unnamed"  # All clips without an artist are given this one.
HUMAN_SHARE = 0.2  # The part of a clip's genre weights that goes to its human label
HUMAN_ONLY_GENRES = ("classical", "disco", "reggae")  # These human labels get all of the weight.
ALLMUSIC_BOOST = 3  # The factor for the genres that agree with AllMusic's labels of a 4Q clip
# For each AllMusic label, the genres that agree with it.
ALLMUSIC_TO_GENRES = {
    "Blues": ["blues"],
    "Classical": ["classical"],
    "Country": ["country"],
    "Electronic": ["electronic"],
    "Folk": ["folk"],
    "Jazz": ["jazz"],
    "Pop/Rock": ["pop", "rock", "metal"],
    "R&B": ["soul"],
    "Rap": ["hip-hop"],
}
# Each starter tag, and the musicnn tag that it is trained on. These are the musicnn tags that
# sparse codes predict well on a collection that is left out of training.
TAGS = {
    "style:alternative": "msd:alternative",
    "style:ambient": "msd:ambient",
    "style:chillout": "msd:chillout",
    "style:dance": "msd:dance",
    "style:experimental": "msd:experimental",
    "style:funk": "msd:funk",
    "style:hard rock": "msd:hard rock",
    "style:house": "msd:house",
    "style:indie": "msd:indie",
    "style:oldies": "msd:oldies",
    "style:progressive rock": "msd:progressive rock",
    "style:punk": "msd:punk",
    "style:80s": "msd:80s",
    "style:70s": "msd:70s",
    "style:easy listening": "msd:easy listening",
    "style:r&b": "msd:rnb",
    "style:techno": "mtt:techno",
    "style:new age": "mtt:new age",
    "mood:mellow": "msd:mellow",
    "mood:party": "msd:party",
    "mood:sad": "msd:sad",
    "mood:beautiful": "msd:beautiful",
    "mood:catchy": "msd:catchy",
    "mood:fast": "mtt:fast",
    "mood:slow": "mtt:slow",
    "mood:loud": "mtt:loud",
    "mood:soft": "mtt:soft",
    "sound:acoustic": "msd:acoustic",
    "sound:instrumental": "msd:instrumental",
    "sound:guitar": "mtt:guitar",
    "sound:piano": "mtt:piano",
    "sound:strings": "mtt:strings",
    "sound:violin": "mtt:violin",
    "sound:flute": "mtt:flute",
    "sound:drums": "mtt:drums",
    "sound:beat": "mtt:beat",
    "sound:solo": "mtt:solo",
    "sound:female voice": "msd:female vocalists",
    "sound:male voice": "mtt:male",
}
# A musicnn tag is divided by this quantile of its values, so the top 1% of the clips get nearly 1.
TAG_SCALE_QUANTILE = 0.99
# Tags are fitted as log-odds, in which a human label of exactly 0 or 1 would outweigh all other
# labels. These offsets and this maximum keep the labels away from 0 and 1.
EMOTION_TAG_OFFSET = 0.03
GENRE_TAG_OFFSET = 0.005
MAX_TAG_VALUE = 0.95

GENRE_FILES = [
    "gtzan/six.csv",
    "gtzan/other.csv",
    "emotify/genre.csv",
    "deam/genre.csv",
    "4q/genre.csv",
]
EMOTION_FILES = ["deam/static.csv", "soundtracks/static.csv", "4q/static.csv"]
# Emotify rates nine emotions, but not valence or arousal. Those two are computed as weighted sums
# of the ratings. The weights are our choice.
VALENCE_WEIGHTS = {
    "joyful_activation": 1,
    "amazement": 0.5,
    "tenderness": 0.5,
    "sadness": -1,
    "tension": -1,
}
AROUSAL_WEIGHTS = {
    "joyful_activation": 1,
    "power": 1,
    "tension": 1,
    "calmness": -1,
    "tenderness": -1,
    "sadness": -0.5,
    "nostalgia": -0.5,
}
EMOTIFY_DEVIATION = 0.35  # Both sums are centred, and scaled to this standard deviation.


class ClipOrCopy(NamedTuple):
    """A clip or a copy, with the path of the original clip."""

    example: Example
    clip_path: str


def read_examples(data: Path, label_files: list[str], task: str) -> dict[str, Example]:
    """Return the examples of the label files by path. Each ``source`` is the collection's name."""
    examples = {}
    for label_file in label_files:
        collection, _, _ = label_file.partition("/")
        for example in read_sources([data / label_file], task).examples:
            examples[example.path] = replace(example, source=collection)
    return examples


def read_clips(data: Path) -> dict[str, Example]:
    """Return the clips of all collections by path."""
    return read_examples(data, [*GENRE_FILES, *EMOTION_FILES, "emotify/tags.csv"], "similarity")


def allmusic_genres(data: Path) -> dict[str, list[str]]:
    """Return AllMusic's genre labels for each clip of 4Q, by path."""
    with (data / "4q/allmusic.csv").open(encoding="utf-8") as file:
        return {
            str(data / "4q" / row["path"]): row["allmusic_genres"].split("; ")
            for row in csv.DictReader(file)
        }


def human_genres(data: Path) -> dict[str, str]:
    """Return each clip's human genre label by path, if the label is one of GENRES."""
    names_by_key = {genre_key(name): name for name in GENRES}
    genres = {}
    for path, example in read_examples(data, GENRE_FILES, "genre").items():
        key = genre_key(example.genre)
        if key in names_by_key:
            genres[path] = names_by_key[key]
    return genres


def read_clips_and_copies(data: Path) -> list[ClipOrCopy]:
    """Return every clip, followed by every copy.

    A copy has the collection and the artist of its clip, so both fall in the same fold. A copy has
    no emotion labels, because altering the audio may change the emotion.
    """
    clips = {
        path: replace(clip, artist=clip.artist or UNKNOWN_ARTIST)
        for path, clip in read_clips(data).items()
    }
    clips_and_copies = [ClipOrCopy(clip, path) for path, clip in clips.items()]
    with (data / "copies/sources.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            clip = clips[str(data / row["source"])]
            copy = Example(str(data / "copies" / row["path"]), clip.artist, source=clip.source)
            clips_and_copies.append(ClipOrCopy(copy, clip.path))
    return clips_and_copies


def genre_weights(musicnn_tags: dict, allmusic_labels: list[str], human_genre: str | None) -> dict:
    """Return a weight for each genre of one clip or copy. The weights add up to 1."""
    weights = {}
    for genre, tags in GENRES.items():
        weights[genre] = max((musicnn_tags[tag] for tag in tags), default=0)
    # This tag comes from the MTT network, whose values are higher than those of the MSD network.
    weights["classical"] **= 2

    boosted_genres = set()
    for label in allmusic_labels:
        boosted_genres.update(ALLMUSIC_TO_GENRES.get(label, []))
    for genre in boosted_genres:
        weights[genre] *= ALLMUSIC_BOOST

    if human_genre is None:
        human_share = 0
    elif human_genre in HUMAN_ONLY_GENRES:
        human_share = 1
    else:
        human_share = HUMAN_SHARE
    total = sum(weights.values())
    weights = {genre: (1 - human_share) * weight / total for genre, weight in weights.items()}
    if human_genre is not None:
        weights[human_genre] += human_share
    return weights


def training_tags(human_tags: dict, weights: dict, musicnn_tags: dict, scales: dict) -> dict:
    """Return the tags of one clip or copy: its human emotion tags, its genres, and TAGS."""
    tags = {}
    for name, value in human_tags.items():
        if name.startswith("emotion:"):
            tags[name] = value + EMOTION_TAG_OFFSET
    for genre, weight in weights.items():
        tags[f"genre:{genre}"] = weight + GENRE_TAG_OFFSET
    for name, musicnn_name in TAGS.items():
        tags[name] = musicnn_tags[musicnn_name] / scales[musicnn_name]
    return {name: min(value, MAX_TAG_VALUE) for name, value in tags.items()}


def music_examples(data: Path, musicnn_file: Path) -> list[Example]:
    """Return every clip and copy, labelled with genre weights and tags.

    ``musicnn_file`` is the CSV file that musicnn_tags.py wrote.
    """
    clips_and_copies = read_clips_and_copies(data)
    tags_by_file = {
        Path(example.path).resolve(): example.tags
        for example in read_sources([musicnn_file], "similarity").examples
    }
    clip_tags = [
        tags_by_file[Path(clip_path).resolve()]
        for example, clip_path in clips_and_copies
        if example.path == clip_path
    ]
    scales = {
        name: np.quantile([tags[name] for tags in clip_tags], TAG_SCALE_QUANTILE)
        for name in TAGS.values()
    }
    genres = human_genres(data)
    allmusic = allmusic_genres(data)
    for example, clip_path in clips_and_copies:
        musicnn_tags = tags_by_file[Path(example.path).resolve()]
        weights = genre_weights(musicnn_tags, allmusic.get(clip_path, []), genres.get(clip_path))
        example.weigh_genres(weights)
        example.tags = training_tags(example.tags, weights, musicnn_tags, scales)
    return [example for example, _ in clips_and_copies]


def weighted_rating(clip: Example, weights: dict[str, float]) -> float:
    """Return a weighted sum of the emotion ratings of an Emotify clip."""
    return sum(weight * clip.tags[f"emotion:{name}"] for name, weight in weights.items())


def emotify_examples(data: Path) -> list[Example]:
    """Return Emotify's clips, labelled with a valence and an arousal from -1 to 1."""
    clips = read_examples(data, ["emotify/tags.csv"], "similarity").values()
    sums = np.array(
        [
            [weighted_rating(clip, VALENCE_WEIGHTS), weighted_rating(clip, AROUSAL_WEIGHTS)]
            for clip in clips
        ]
    )
    emotions = (EMOTIFY_DEVIATION * (sums - sums.mean(axis=0)) / sums.std(axis=0)).clip(-1, 1)
    return [
        replace(clip, emotion=tuple(emotion), tags={})
        for clip, emotion in zip(clips, emotions, strict=True)
    ]


def emotion_examples(data: Path) -> list[Example]:
    """Return every clip that has a valence and an arousal."""
    return [*read_examples(data, EMOTION_FILES, "emotion").values(), *emotify_examples(data)]
