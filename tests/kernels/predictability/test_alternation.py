import numpy as np
import pytest

from ibnumba.kernels.predictability.alternation import Columns, Response, encode, respond
from ibnumba.kernels.predictability.bins import CANDIDATES, SQUARED, Bins


@pytest.mark.parametrize("measure", [SQUARED, CANDIDATES])
def test_encoder_is_the_argmin_of_lemma_2(measure):
    rng = np.random.default_rng(0)
    features, joint = rng.random((3, 700)), rng.random((9, 700))
    codewords = rng.random((5, 3)) if measure == SQUARED else np.eye(3)[[0, 1, 2, 0, 1]]
    guesses, below = rng.integers(5, size=9), np.pad(joint.cumsum(axis=0), ((1, 0), (0, 0)))
    costs = np.square(codewords[:, :, None] - features).sum(axis=1) if measure == SQUARED else codewords @ features
    found = encode(Columns(features, below, measure), Response(codewords, codewords, guesses), 0.4)
    np.testing.assert_array_equal(found, (costs - 0.4 * np.eye(5)[guesses].T @ joint).argmin(axis=0))


def test_response_to_changed_labels_follows_lemmas_1_and_3():
    rng = np.random.default_rng(1)
    costs, joint, previous = rng.random((30, 6)), rng.dirichlet(np.ones(30 * 8)).reshape(30, 8), np.full(30, -1)
    sums, codewords, guesses = np.zeros((4, 15)), np.zeros((4, 6)), np.zeros(8, np.int64)
    bins = Bins(np.c_[costs, joint.sum(axis=1), joint], np.tile([7, 15], (30, 1)), 6, np.array([0, 6]), CANDIDATES)
    for _ in range(3):
        labels = rng.permutation(30) % 4
        figures = respond(bins, previous, labels, Response(sums, codewords, guesses))
        cells, previous = np.eye(4)[labels].T, labels
        np.testing.assert_array_equal(codewords.argmax(axis=1), (cells @ costs).argmin(axis=1))
        np.testing.assert_array_equal(guesses, (cells @ joint).argmax(axis=0))
        np.testing.assert_allclose(figures, [(cells @ costs).min(axis=1).sum(), 1 - (cells @ joint).max(axis=0).sum()])
