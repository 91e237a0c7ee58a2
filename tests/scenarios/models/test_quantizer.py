import numpy as np
import pytest

import ibnumba as ib


def test_thresholds_are_where_the_label_changes():
    quantizer = ib.Quantizer.from_labels([1, 1, 0, 0, 1], edges=[10, 20, 30, 40])
    assert quantizer.thresholds.tolist() == [20, 40]
    assert quantizer.cell_labels.tolist() == [1, 0, 1]
    assert quantizer.encode([-1e308, 19.9, 20, 39.9, 40, np.inf, np.nan]).tolist() == [1, 1, 0, 0, 1, 1, -1]


def test_a_table_of_zeros_and_ones_is_deterministic():
    quantizer = ib.Quantizer([[0, 1, 0], [1, 0, 0]])
    assert (quantizer.labels.tolist(), quantizer.levels, quantizer.thresholds.tolist()) == ([1, 0], 3, [1])
    assert quantizer.pmf.tolist() == [[0, 1, 0], [1, 0, 0]]
    assert quantizer.encode([1, 0]).tolist() == [0, 1]


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3, 4)])
def test_encode_keeps_the_shape(shape):
    sent = ib.Quantizer.from_thresholds([0]).encode(np.ones(shape))
    assert sent.shape == shape and (sent == 1).all()


def test_no_thresholds_make_one_cell():
    assert ib.Quantizer.from_thresholds([]).encode([-3, 4]).tolist() == [0, 0]


def test_a_random_quantizer_draws_from_its_table():
    pmf = np.array([[0.2, 0, 0.8, 0], [0, 0.5, 0.25, 0.25]])
    quantizer, readings = ib.Quantizer(pmf, edges=[0]), np.repeat([[-1.0], [1.0]], 40_000, axis=1)
    sent = quantizer.encode(readings)
    shares = np.array([np.bincount(row, minlength=4) for row in sent]) / 40_000
    assert np.abs(shares - pmf).max() < 0.01 and not shares[pmf == 0].any()
    assert (sent == quantizer.encode(readings)).all()
    assert (quantizer.encode(readings, rng=1) != quantizer.encode(readings, rng=2)).any()


def test_a_random_quantizer_is_not_rounded():
    with pytest.raises(ValueError, match="deterministic=True"):
        _ = ib.Quantizer([[0.999, 0.001], [0, 1]]).thresholds


@pytest.mark.parametrize("quantizer", [ib.Quantizer.from_labels([2, 0, 2], levels=4), ib.Quantizer([[0.3, 0.7]] * 3)])
def test_push_is_the_product_with_the_table(quantizer):
    table = np.random.default_rng(0).random((2, 3))
    assert np.allclose(quantizer.push(table), table @ quantizer.pmf)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ib.Quantizer([[0.5, 0.4]]), "sums to"),
        (lambda: ib.Quantizer.from_labels([0, -1]), "labels"),
        (lambda: ib.Quantizer.from_labels([0, 3], levels=2), "levels"),
        (lambda: ib.Quantizer.from_thresholds([1, 0]), "increasing"),
        (lambda: ib.Quantizer.from_thresholds([0], cell_labels=[0]), "cell_labels"),
        (lambda: ib.Quantizer.from_labels([0, 1, 1, 0], edges=[[0], [0]]).thresholds, "complex"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
