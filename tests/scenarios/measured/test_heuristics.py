"""Each aid to training, against the same search without it, on rows of a kind that needs it."""

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.measured import search


def weak_and_independent(rng, rows):
    states = rng.integers(6, size=rows)
    return states, 0.5 * np.random.default_rng(0).normal(size=(6, 30))[states] + rng.normal(size=(rows, 30))


def few_that_tell(rng, rows):
    readings = rng.normal(size=(rows, 24))
    return (readings[:, 0] > 0) ^ (readings[:, 1] > 0.5) ^ (rng.random(rows) < 0.03), readings


def exact_rule(rng, rows):
    readings = rng.integers(4, size=(rows, 5))
    return (readings[:, 0] + readings[:, 1] * readings[:, 2] + readings[:, 3]) % 3, readings


def redundant(rng, rows):
    states, mixing = rng.integers(8, size=rows), np.random.default_rng(0).normal(size=(6, 24))
    causes = np.random.default_rng(1).normal(size=(8, 6))[states] + 0.6 * rng.normal(size=(rows, 6))
    return states, causes @ mixing + rng.normal(size=(rows, 24))


def held_out_loss(kind, rows, seeds):
    """A mean over seeds, since another processor gives other designs."""
    losses, fresh = [], kind(np.random.default_rng(99), 4000)
    for seed in range(seeds):
        design = ib.LearnedIB(*kind(np.random.default_rng(seed), rows), levels=4, progress=False).run()
        losses.append(design.score(*fresh).log_loss)
    return np.mean(losses)


def without(recipe):
    return {"RECIPES": tuple(each for each in search.RECIPES if each != recipe)}


SWITCHED_OFF = {
    "light": without(search.LIGHT),
    "heavy": without(search.HEAVY),
    "redundant": without(search.REDUNDANT),
    "independent": without(search.INDEPENDENT),
    "averaging": {"MAX_PARTNERS": 0},
    "lasso": {
        "RECIPES": tuple(each._replace(sparsity=0) for each in search.RECIPES),
        "PLAIN": search.PLAIN._replace(sparsity=0),
    },
}


@pytest.mark.parametrize(
    ("aid", "kind", "rows", "seeds"),
    [
        ("light", exact_rule, 3000, 6),
        ("heavy", weak_and_independent, 1000, 8),
        ("independent", weak_and_independent, 1000, 8),
        ("redundant", few_that_tell, 200, 20),
        ("lasso", few_that_tell, 1000, 2),
        ("averaging", redundant, 200, 10),
    ],
)
def test_the_held_out_loss_rises_without(aid, kind, rows, seeds, monkeypatch):
    loss = held_out_loss(kind, rows, seeds)
    for name, value in SWITCHED_OFF[aid].items():
        monkeypatch.setattr(search, name, value)
    assert held_out_loss(kind, rows, seeds) > loss
