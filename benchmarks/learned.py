"""LearnedIB beside ordinary practice: an entropy tree for each sensor's thresholds, then gradient boosting."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import ibnumba as ib
from benchmarks.timing import Comparison
from ibnumba.scenarios.measured.splits import last_blocks

Predictor = Callable[[Any], Any]


def trees_and_boosting(states: Any, readings: Any, levels: int) -> Predictor:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.tree import DecisionTreeClassifier

    grower = partial(DecisionTreeClassifier, criterion="entropy", max_leaf_nodes=levels)
    nodes = [grower().fit(column.reshape(-1, 1), states).tree_ for column in readings.T]
    thresholds = [np.sort(each.threshold[each.children_left >= 0]) for each in nodes]

    def indices(rows: Any) -> Any:
        return np.transpose(list(map(np.searchsorted, thresholds, rows.T)))

    model = HistGradientBoostingClassifier(early_stopping=True, l2_regularization=1, random_state=0)
    with threadpool_limits(1):
        model.fit(indices(readings), states)
    return lambda rows: model.predict_proba(indices(rows))


def learnt(states: Any, readings: Any, levels: int) -> Predictor:
    design = ib.LearnedIB(states, readings, levels, progress=False).run()
    return lambda rows: design.fuse(design.encode(rows))


def log_loss(states: Any, readings: Any, predict: Predictor) -> float:
    return float(-np.log2(predict(readings)[np.arange(len(states)), states]).mean())


def comparisons() -> Iterator[Comparison]:
    from sklearn.datasets import load_digits

    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=20_000)
    shared = levels[:, None] * rng.random(16) + rng.normal(size=(20_000, 3)) @ rng.normal(size=(3, 16))
    sets = {
        "16 sensors in common noise": (shared + 0.3 * rng.normal(size=shared.shape), levels),
        "scikit-learn's digits": load_digits(return_X_y=True),
    }
    for name, (readings, states) in sets.items():
        held = last_blocks(states, 0.25)
        peer, own = (partial(each, states[~held], readings[~held], 4) for each in (trees_and_boosting, learnt))
        quality = partial(log_loss, states[held], readings[held])
        yield Comparison(f"Held-out log loss at 4 levels, {name}", "trees and gradient boosting", peer, own, quality)
