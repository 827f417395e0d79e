"""The engine's recipes do their jobs, and the table for scikit-learn's users is true."""

import inspect

import numpy as np
import pytest
from manual import porting_lines, python_blocks
from scipy.ndimage import gaussian_filter
from skimage.color import rgb_from_hdx
from sklearn import decomposition, linear_model
from sparse.problems import problem

import sparsetone as st
from sparsetone.arrays import unit_rows


def run_recipe(number, *names):
    variables = {}
    exec(python_blocks("recipes.md")[number], variables)
    return [variables[name] for name in names]


def psnr(image, estimate):
    return -10 * np.log10(np.square(image - estimate).mean())


def test_denoising_beats_any_blur():
    image, noisy, result = run_recipe(0, "image", "noisy", "result")
    blurred = max(psnr(image, gaussian_filter(noisy, width)) for width in np.arange(0.5, 2, 0.1))
    assert psnr(image, result) > blurred + 1.5


def test_inpainting_beats_interpolation():
    image, damaged, result = run_recipe(1, "image", "damaged", "result")
    observed = ~np.isnan(damaged)
    smooth = gaussian_filter(image * observed, 0.7) / gaussian_filter(1.0 * observed, 0.7)
    assert psnr(image, result) > psnr(image, np.where(observed, image, smooth)) + 0.5


def test_the_stains_are_near_the_published_haematoxylin_and_dab():
    stains, concentrations, density = run_recipe(2, "stains", "concentrations", "density")
    likeness = stains @ unit_rows(rgb_from_hdx[:2]).T
    assert likeness.diagonal().min() > 0.95
    assert likeness.argmax(axis=1).tolist() == [0, 1]
    assert np.abs(concentrations.reshape(-1, 2) @ stains - density).mean() < 0.03


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("theirs", "ours"), porting_lines("scikit-learn"))
def test_each_line_for_scikit_learn_gives_its_answer(theirs, ours):
    X, D = problem(200, 12, 10)
    inputs = {
        "X": X,
        "D": D,
        "Z": np.ones((200, 12)),
        "a": 0.3,
        "k": 4,
        "m": 12,
        "eps": 1,
        "st": st,
    }
    expected = eval(theirs, vars(decomposition) | vars(linear_model) | inputs)
    result = eval(ours, inputs)
    if isinstance(result, np.ndarray):
        assert result.any()
        np.testing.assert_allclose(result, expected, atol=1e-3)
    else:  # Two dictionaries, of which ours must be about as good
        our_score = result.score(X)
        result.components_ = expected.components_
        assert our_score > 1.03 * result.score(X)


@pytest.mark.parametrize(
    "public", [st.encode, st.SparseCoder, st.OnlineDictionary.fit, st.RegressionDictionary.fit]
)
def test_help_shows_type_aliases_by_name(public):
    signature = str(inspect.signature(public))
    assert "ArrayLike" in signature
    assert len(signature) < 600
