"""The starter models' labels: musicnn's tags, mixed with what people said of each collection."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from sparsetone.datasets.examples import Example
from sparsetone.datasets.sources import read_sources
from sparsetone.text import genre_key

# Each genre takes the largest of these tags. musicnn knows neither disco nor reggae.
GENRES = {
    **{
        name: [f"msd:{name}"]
        for name in ("blues", "country", "folk", "hip-hop", "jazz", "pop", "rock")
    },
    "classical": ["mtt:classical"],
    "disco": [],
    "electronic": ["msd:electronic", "msd:electronica", "msd:electro", "msd:house", "msd:dance"],
    "metal": ["msd:metal", "msd:heavy metal"],
    "reggae": [],
    "soul": ["msd:soul", "msd:rnb", "msd:funk"],
}
UNNAMED = "unnamed"  # The one artist of all clips that have none
HUMAN_SHARE = 0.2
HUMAN_ALONE = ("classical", "disco", "reggae")
ALLMUSIC_BOOST = 3  # For the genres that AllMusic allows a 4Q clip
ALLMUSIC = {
    **{
        name.title(): [name]
        for name in ("blues", "classical", "country", "electronic", "folk", "jazz")
    },
    "Pop/Rock": ["pop", "rock", "metal"],
    "R&B": ["soul"],
    "Rap": ["hip-hop"],
}
# Those of musicnn's tags that sparse codes reproduce on a collection left out, under plain names
TAGS = {
    **{
        f"style:{name}": f"msd:{name}"
        for name in (
            "alternative",
            "ambient",
            "chillout",
            "dance",
            "experimental",
            "funk",
            "hard rock",
            "house",
            "indie",
            "oldies",
            "progressive rock",
            "punk",
            "80s",
            "70s",
            "easy listening",
        )
    },
    "style:r&b": "msd:rnb",
    "style:techno": "mtt:techno",
    "style:new age": "mtt:new age",
    **{f"mood:{name}": f"msd:{name}" for name in ("mellow", "party", "sad", "beautiful", "catchy")},
    **{f"mood:{name}": f"mtt:{name}" for name in ("fast", "slow", "loud", "soft")},
    **{f"sound:{name}": f"msd:{name}" for name in ("acoustic", "instrumental")},
    **{
        f"sound:{name}": f"mtt:{name}"
        for name in ("guitar", "piano", "strings", "violin", "flute", "drums", "beat", "solo")
    },
    "sound:female voice": "msd:female vocalists",
    "sound:male voice": "mtt:male",
}
GENRE_FILES = [
    "gtzan/six.csv",
    "gtzan/other.csv",
    "emotify/genre.csv",
    "deam/genre.csv",
    "4q/genre.csv",
]
EMOTION_FILES = ["deam/static.csv", "soundtracks/static.csv", "4q/static.csv"]
# Emotify rates nine emotions and no axes. These weights, which are our choice, place its clips.
VALENCE = {
    "joyful_activation": 1,
    "amazement": 0.5,
    "tenderness": 0.5,
    "sadness": -1,
    "tension": -1,
}
AROUSAL = {
    "joyful_activation": 1,
    "power": 1,
    "tension": 1,
    "calmness": -1,
    "tenderness": -1,
    "sadness": -0.5,
    "nostalgia": -0.5,
}


def read(data: Path, names: list[str], task: str) -> dict:
    """Examples by path, each with its collection as its source."""
    return {
        example.path: replace(example, source=name.partition("/")[0])
        for name in names
        for example in read_sources([data / name], task).examples
    }


def allmusic_genres(data: Path) -> dict[str, list[str]]:
    with (data / "4q/allmusic.csv").open(encoding="utf-8") as file:
        return {
            str(data / "4q" / row["path"]): row["allmusic_genres"].split("; ")
            for row in csv.DictReader(file)
        }


def human_genres(data: Path) -> dict[str, str]:
    known = {genre_key(name): name for name in GENRES}
    found = {path: genre_key(e.genre) for path, e in read(data, GENRE_FILES, "genre").items()}
    return {path: known[key] for path, key in found.items() if key in known}


def clips(data: Path) -> dict:
    return read(data, [*GENRE_FILES, *EMOTION_FILES, "emotify/tags.csv"], "similarity")


def with_copies(data: Path) -> list[tuple]:
    """Every clip and every copy that make_copies.py wrote, each beside the path of its clip.

    A copy keeps its clip's collection and artist, and so its fold. Its emotion is no longer known.
    """
    found = clips(data)
    pairs = [(path, replace(e, artist=e.artist or UNNAMED)) for path, e in found.items()]
    with (data / "copies/sources.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            path, copy = str(data / row["source"]), str(data / "copies" / row["path"])
            clip = found[path]
            pairs.append((path, Example(copy, clip.artist or UNNAMED, source=clip.source)))
    return pairs


def music(data: Path, teacher: Path) -> list:
    """Every clip and copy, with its weights for the genres and its tags."""
    pairs = with_copies(data)
    taught = {
        Path(e.path).resolve(): e.tags for e in read_sources([teacher], "similarity").examples
    }
    rows = [taught[Path(example.path).resolve()] for _, example in pairs]
    plain = [row for (path, example), row in zip(pairs, rows, strict=True) if example.path == path]
    # A tag's strongest hundredth of the clips get nearly its full weight.
    tops = {tag: np.quantile([row[tag] for row in plain], 0.99) for tag in TAGS.values()}
    humans, allmusic = human_genres(data), allmusic_genres(data)
    for (path, example), row in zip(pairs, rows, strict=True):
        weights = {
            name: max((row[tag] for tag in tags), default=0) for name, tags in GENRES.items()
        }
        weights["classical"] **= 2  # The second network's tags run higher.
        for name in {own for label in allmusic.get(path, []) for own in ALLMUSIC.get(label, [])}:
            weights[name] *= ALLMUSIC_BOOST
        human, total = humans.get(path), sum(weights.values())
        share = 1 if human in HUMAN_ALONE else HUMAN_SHARE * bool(human)
        weights = {
            name: (1 - share) * w / total + share * (name == human) for name, w in weights.items()
        }
        example.weigh_genres(weights)
        # The bounds keep a person's flat yes or no from outweighing all else in log-odds.
        example.tags = {
            **{
                name: min(w + 0.03, 0.95)
                for name, w in example.tags.items()
                if name.startswith("emotion:")
            },
            **{f"genre:{name}": min(w + 0.005, 0.95) for name, w in weights.items()},
            **{name: min(row[tag] / tops[tag], 0.95) for name, tag in TAGS.items()},
        }
    return [example for _, example in pairs]


def emotions(data: Path) -> list:
    emotify = list(read(data, ["emotify/tags.csv"], "similarity").values())
    axes = np.array(
        [
            [
                sum(w * e.tags[f"emotion:{name}"] for name, w in axis.items())
                for axis in (VALENCE, AROUSAL)
            ]
            for e in emotify
        ]
    )
    axes = (0.35 * (axes - axes.mean(axis=0)) / axes.std(axis=0)).clip(-1, 1)
    placed = [replace(e, emotion=tuple(own), tags={}) for e, own in zip(emotify, axes, strict=True)]
    return [*read(data, EMOTION_FILES, "emotion").values(), *placed]
