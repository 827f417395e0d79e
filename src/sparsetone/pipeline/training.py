"""From examples to a model: read the audio, group the tracks, and run a method."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError
from sparsetone.learn.splits import link_groups
from sparsetone.models.base import FrontEnd, Model, count_blocks
from sparsetone.models.method import Method, Training
from sparsetone.pipeline.train_set import Corpus, gather
from sparsetone.text import lead_artist
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Workers


@dataclass(frozen=True)
class Recipe:
    """A method, ready to be trained any number of times."""

    method: Method
    front_end: FrontEnd
    reuse: Model | None = None
    reuse_name: str | None = None

    @classmethod
    def of(
        cls,
        method: Method,
        reuse: Model | None = None,
        name: str | None = None,
        given: Collection[str] = (),
    ) -> "Recipe":
        """With ``reuse``, the method takes that model's dictionaries and learns only the rest.

        It then has the settings that they were learned with, and none of these may be ``given``
        with another value.
        """
        if reuse is None:
            return cls(method, method.front_end())
        if not method.can_reuse(reuse):
            raise InputError(
                f"{method.name} cannot reuse the dictionaries of a {reuse.method} model"
            )
        theirs = reuse.info["settings"]
        for setting in set(given) & set(method.dictionary_settings):
            if getattr(method, setting) != theirs.get(setting):
                raise InputError(
                    f"{setting} cannot be set when dictionaries are reused: "
                    f"they were learned with {setting}={theirs.get(setting, 0)}"
                )
        taken = {key: theirs.get(key, 0.0) for key in method.dictionary_settings}
        return cls(replace(method, **taken), reuse.front_end, reuse, name)


@dataclass(frozen=True)
class Material:
    """Readable examples with their features, and what went wrong with the others."""

    corpus: Corpus
    examples: list[Example]
    groups: Array
    failures: dict[str, str]

    @classmethod
    def prepare(
        cls,
        examples: Sequence[Example],
        recipes: Sequence[Recipe],
        workers: Workers,
        *,
        tracks: Sequence[Track] | None = None,
        whole: bool = False,
        by_artist: bool = True,
    ) -> "Material":
        """Decode once for all recipes. Copies of one recording always share a group."""
        whole = whole or any(example.timeline for example in examples)
        tracks = tracks or [example.path for example in examples]
        corpus, errors = gather(
            tracks, [recipe.front_end for recipe in recipes], workers, whole=whole
        )
        failures = {examples[index].path: error for index, error in errors.items()}
        kept = [example for index, example in enumerate(examples) if index not in errors]
        if not kept:
            first = "".join(f": {path}: {error}" for path, error in list(failures.items())[:1])
            raise InputError(f"none of the {len(examples)} tracks could be read{first}")
        artists = [lead_artist(example.artist) if by_artist else None for example in kept]
        material = cls(corpus, kept, link_groups(artists, corpus.same_audio()), failures)
        material._refuse_late_labels()
        return material

    def _late_labels(self) -> list[int]:
        """How many of each track's timed labels lie past its end."""
        return [
            sum(round(time / BLOCK_SECONDS) > count_blocks(entry.seconds) for time in e.timeline)
            for e, entry in zip(self.examples, self.corpus.entries, strict=True)
        ]

    def _refuse_late_labels(self) -> None:
        late, total = sum(self._late_labels()), sum(len(e.timeline) for e in self.examples)
        if late > total / 2:
            some = f"{late:,} of {total:,} labels lie past the end of their track"
            cause = "no label's time lies within its track" if late == total else some
            raise InputError(f"{cause}; times are in seconds")

    @property
    def notes(self) -> list[str]:
        """What to tell the user about labels and tracks that were damaged or left out."""
        pairs = zip(self.examples, self.corpus.entries, strict=True)
        notes = [f"{example.path}: {entry.note}" for example, entry in pairs if entry.note]
        notes += [f"{path}: left out: {why}" for path, why in self.failures.items()]
        return notes + self.label_notes

    @property
    def label_notes(self) -> list[str]:
        late = sum(self._late_labels())
        return [f"{late:,} timed labels lie past the end of their track and are left out"] * (
            late > 0
        )

    def subset(self, indices: Array) -> "Material":
        examples = [self.examples[index] for index in indices]
        return replace(
            self, corpus=self.corpus.subset(indices), examples=examples, groups=self.groups[indices]
        )

    def train(self, recipe: Recipe, seed: int | np.random.Generator | None) -> Model:
        """Fit a model on all of this material."""
        rng = np.random.default_rng(seed)
        data = Training(
            self.corpus, self.examples, self.groups, recipe.front_end, rng, recipe.reuse
        )
        with single_blas_thread():
            model = recipe.method.train(data)
        info = {
            "method": recipe.method.name,
            "settings": dataclasses.asdict(recipe.method),
            "reused_dictionaries": recipe.reuse is not None,
            "data": self._summary(),
        }
        if recipe.reuse is not None:
            inherited = {"reused_model": recipe.reuse_name, "terms": recipe.reuse.info.get("terms")}
            info |= {key: value for key, value in inherited.items() if value}
        return replace(model, info={**info, **model.info})

    def _summary(self) -> dict[str, Any]:
        """Counts and the sources' own names: a shared model should not give away paths."""
        sources = ["/".join(Path(example.source).parts[-1:]) for example in self.examples]
        return {
            "tracks": len(self.examples),
            "artists": len({lead_artist(example.artist) for example in self.examples} - {None}),
            "genres": dict(sorted(Counter(e.genre for e in self.examples if e.genre).items())),
            "sources": list(dict.fromkeys(filter(None, sources))),
        }
