"""Workers compile and import while they start, and not within a track's time limit."""

import sys
from functools import partial

import numpy as np
import pytest
from support import encode, song

from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import Analysis, analyse, analyse_all, warm_up
from sparsetone.pipeline.cached import cache_tracks
from sparsetone.pipeline.features import FrontEnd
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.tasks import TASKS
from sparsetone.workers import Workers


@pytest.fixture
def counting_front_end():
    """A front end whose one feature is the number of its earlier calls in this process."""

    class CountingFrontEnd(FrontEnd):  # A local class is sent to a worker by value.
        calls = 0

        def __call__(self, samples):
            self.__class__.calls += 1
            return {"earlier_calls": np.array([self.calls - 1])}

    return CountingFrontEnd()


def test_analysing_warms_the_models_up_once(counting_front_end, paths):
    class CountingModel:
        front_end = counting_front_end
        timeline_delays = ()
        analysis_uses_solver = False

        def predict_segment(self, segment):
            return segment["earlier_calls"]

        def aggregate(self, parts):
            return Analysis(embedding=parts[0])

    analyses = analyse_all([CountingModel()], paths[:2], Workers(1))
    assert [analysis.embedding.item() for analysis in analyses] == [1, 2]


def test_reading_a_training_set_warms_the_front_ends_up_once(counting_front_end, paths):
    tracks = cache_tracks(paths[:2], [counting_front_end], Workers(1), whole=False)
    segments = [track.features(counting_front_end)[0] for track in tracks]
    assert [segment["earlier_calls"].item() for segment in segments] == [1, 2]


def test_after_the_warm_up_no_track_needs_another_kernel_or_library(tmp_path):
    models = [starter(task) for task in TASKS]
    short = encode(tmp_path / "short.mp3", song(seconds=1.2), "libmp3lame", rate=44_100)
    long = encode(tmp_path / "long.flac", np.tile(song("metal"), 11), "flac")

    def code_rows_that_need_float64():
        rng = np.random.default_rng(0)
        nearly_equal_atoms = (1 + 0.01 * rng.normal(size=(24, 16))).astype(np.float32)
        rows = rng.normal(size=(4, 16)).astype(np.float32)
        Dictionary(nearly_equal_atoms, alpha=1e-3, history=np.empty(0))(rows)

    def count_loads(job):
        from numba.core.event import install_recorder

        before = set(sys.modules)
        # Numba takes this lock to compile a kernel, and also to read one from its cache.
        with install_recorder("numba:compiler_lock") as recorder:
            job()
        return len(recorder.buffer), set(sys.modules) - before

    jobs = [
        partial(analyse, models, short, whole=False),
        partial(analyse, models, long, whole=False),
        partial(analyse, models, long, whole=True, timeline=True),
        code_rows_that_need_float64,
    ]
    outcomes = Workers(1).run(count_loads, jobs, "", warm_up=partial(warm_up, models))
    assert [outcome.value for outcome in outcomes] == [(0, set())] * len(jobs)
