import numpy as np
import pytest
from scipy.special import logsumexp, xlogy

from ibnumba.kernels.bounds.boxes import BOUND, BOX_ROWS, HIGH, LOW, MEAN, REACHED, bound_boxes


@pytest.mark.parametrize("g", [1, 1.05, 3, 200])
def test_no_distribution_whose_mean_is_in_a_box_exceeds_its_bound(g):
    rng = np.random.default_rng(0)
    posterior, offsets = rng.dirichlet(np.full(3, 0.5), 4).T.copy(), rng.normal(size=4)
    shares = rng.dirichlet(np.full(4, 0.5), 50_000)
    means = shares @ posterior.T
    values = shares @ offsets - xlogy(shares, shares).sum(1) + g * xlogy(means, means).sum(1)
    boxes, widths = np.zeros((60, BOX_ROWS, 3)), rng.choice([0.01, 0.05, 1], (60, 1))
    boxes[:, LOW], boxes[:, HIGH] = (means[:60] - widths).clip(0, 1), (means[:60] + widths).clip(0, 1)
    inside = ((boxes[:, None, LOW] <= means) & (means <= boxes[:, None, HIGH])).all(2)
    enough = np.median(values)
    found = bound_boxes(posterior, offsets, g, enough, boxes)
    assert (np.where(inside, values, -np.inf).max(1) <= found[:, BOUND] + 1e-12).all()
    kept = ((boxes[:, None, LOW] <= means) & (means <= boxes[:, None, HIGH])).all(2)
    assert (np.broadcast_to(values, kept.shape)[inside & ~kept] <= enough + 1e-12).all()
    assert (found[:, REACHED] <= logsumexp(offsets + g * np.log(boxes[:, MEAN]) @ posterior, axis=1) + 1e-9).all()
