"""Each part of the default search, on a table where the search is worse or slower without it."""

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.clustering import items, search
from ibnumba.scenarios.clustering.items import Items


def random_table(states, bins, concentration, seed):
    return np.random.default_rng(seed).dirichlet(np.full(states * bins, concentration)).reshape(states, bins)


def reading(source, snr_db, bins):
    return source.pmf[:, None] * ib.Channel.awgn(source, snr_db, bins=bins).pmf


def topics(count):
    return np.random.default_rng(0).poisson(0.2 * (np.arange(300)[:, None] % count == np.arange(600) % count) + 0.01)


def dealt(self, *_):
    return np.arange(self.size) % self.levels


# What is switched off, then the table, its levels, and the bits that this must cost.
PARTS = {
    "principal axis": ((Items, "intervals", dealt), lambda: reading(ib.Source.gaussian(32), 22, 1000), 5, 0.01),
    "merging": ((Items, "merged", dealt), lambda: reading(ib.Source.psk(16), 16, 32), 5, 0.01),
    "spare cells": ((search, "SPARE_CELLS", 0.99), lambda: topics(6), 6, 0.1),
    "kicks": ((search, "KICK_ROUNDS", 0), lambda: reading(ib.Source.gaussian(16), 22, 64), 5, 0.01),
    "kicks of many items": ((search, "KICK_ROUNDS_IF_MANY", 0), lambda: random_table(60, 200, 0.2, 0), 12, 2e-3),
    "freed items": ((search, "FREED", 0), lambda: random_table(60, 200, 0.2, 0), 12, 2e-3),
    "several finalists": ((search, "FINALISTS", 1), lambda: random_table(8, 600, 0.2, 1), 4, 1e-3),
    "last reassignment": ((search, "MAX_REASSIGNED", 0), lambda: random_table(8, 600, 1, 1), 12, 1e-3),
    "Lloyd steps": ((items, "LLOYD_STEPS", 1), lambda: random_table(30, 80_000, 0.5, 0), 8, 1e-4),
    "no atoms of many states": ((search, "MAX_ATOM_STATES", 1000), lambda: random_table(60, 200, 0.2, 1), 12, 5e-3),
    "a search on clean readings": ((search, "CLEAN", -1), lambda: reading(ib.Source.gaussian(8), 30, 1000), 5, 0.03),
}


@pytest.mark.parametrize("part", PARTS)
def test_the_result_is_worse_without(part, monkeypatch):
    switch, table, levels, cost = PARTS[part]
    driver = ib.ScalarIB(table(), levels)
    whole = driver.run().relevance
    monkeypatch.setattr(*switch)
    assert driver.run().relevance < whole - cost


SHORTCUTS = {
    "intervals alone": ((search, "suits_intervals", lambda items: False), lambda: reading(ib.Source.ask(4), 8, 64)),
    "atoms": ((search, "ATOMS", 600), lambda: random_table(8, 600, 1, 0)),
    "a sample": ((search, "MAX_SEARCHED", 10**6), lambda: random_table(60, 3000, 0.5, 0)),
    "negligible gains": ((items, "NEGLIGIBLE_SHARE", 0), lambda: random_table(60, 3000, 0.5, 0)),
}


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_more_items_are_visited_without(shortcut, monkeypatch):
    visits, reassign, (switch, table) = [], items.reassign, SHORTCUTS[shortcut]

    def counted(features, weights, levels, passes, labels, outcomes):
        for _ in range(passes):
            visits.append(np.count_nonzero(outcomes[:, items.MOVES]) * labels.shape[1])
            if visits[-1]:
                reassign(features, weights, levels, 1, labels, outcomes)

    monkeypatch.setattr(items, "reassign", counted)
    monkeypatch.setattr(items, "per_call", lambda work: 2)  # As on a far larger table,
    monkeypatch.setattr(search, "MAX_SEARCHED", 1000 if shortcut == "a sample" else 10**6)  # where these two act.
    monkeypatch.setattr(search, "MAX_REASSIGNED", 10**5)
    driver = ib.ScalarIB(table(), 8)
    quick, fewer = driver.run().relevance, sum(visits)
    monkeypatch.setattr(*switch)
    assert driver.run().relevance < 1.1 * quick
    assert sum(visits) - fewer > 1.2 * fewer
