"""Where to read a flash cell of four levels, so that a few comparisons keep most of what its voltage says.

The erased level is wider than the programmed ones. A read at each of the three crossings gives hard decisions; more
reads give a decoder soft information.
"""

import numpy as np
from scipy.stats import norm

import ibnumba as ib

MEANS, DEVIATIONS = np.array([1.4, 2.6, 3.2, 3.9]), np.array([0.35, 0.15, 0.15, 0.17])  # Volts.
VOLTAGES = np.arange(1.0, 4.5, 0.02)  # Those that the chip can read at.

bounds = np.concatenate([[-np.inf], VOLTAGES, [np.inf]])
p_xy = np.diff(norm.cdf(bounds, MEANS[:, None], DEVIATIONS[:, None])) / len(MEANS)


def best_reads(count: int) -> ib.ScalarDesign:
    return ib.ScalarIB(p_xy, levels=count + 1, edges=VOLTAGES, contiguous=True).run()


if __name__ == "__main__":
    midpoints = ib.Quantizer.from_thresholds((MEANS[1:] + MEANS[:-1]) / 2)
    scalar = ib.ScalarIB(p_xy, levels=4, edges=VOLTAGES)
    print(f"reads at the midpoints keep {scalar.evaluate(midpoints).relevance:.3f} of {scalar.bound():.3f} bit")
    for count in (3, 6, 9):
        design = best_reads(count)
        print(f"{count} reads keep {design.relevance:.3f} bit, at", design.quantizer.thresholds.round(2))
