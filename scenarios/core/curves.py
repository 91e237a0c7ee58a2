"""A trade-off between rate and relevance or distortion, as one design for each budget."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.results import Result, text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def checked_budgets(name: str, budgets: ArrayLike) -> Floats:
    array = checks.finite_array(name, budgets, ndim=1)
    if array.min() < 0:
        raise ValueError(f"{name} must be at least 0 bit, not {array.min():g}")
    return array


class Series(Result):
    """A result that consists of several designs."""

    designs: tuple[Any, ...]

    @property
    def relevances(self) -> Floats:
        """The relevance of each design, if they have one."""
        return np.array([design.relevance for design in self.designs])

    @property
    def distortions(self) -> Floats:
        """The distortion of each design, if they have one."""
        return np.array([design.distortion for design in self.designs])

    @property
    def history(self) -> Floats:
        """The objective of each design."""
        return np.array([getattr(design, getattr(self, "objective", "distortion")) for design in self.designs])

    @property
    def converged(self) -> bool:
        """Whether all designs are."""
        return all(design.converged for design in self.designs)


class Curve(Series):
    """Designs along a trade-off.

    Attributes:
        budgets: the rates or total capacities asked for, in bits.
        designs: one for each budget, in the same order.
        objective: the designs' field that is traded against the budget, "relevance" or "distortion".
        bounds: what no quantizer can beat at each budget, if `curve(rates, bound=True)` asked for it; else None.

    Example:
        >>> table = [[0.45, 0.05], [0.05, 0.45]]
        >>> ib.ScalarIB(table, levels=2).curve([0.5, 1], bound=True)
        Curve of 2 designs
        budget  relevance   bound
        0.5000     0.3027  0.3027
        1.0000     0.5310  0.5310
    """

    budgets: Floats
    objective: str = "relevance"
    bounds: Floats | None = None

    def _describe(self) -> str:
        columns = {"budget": self.budgets, self.objective: self.history}
        columns |= {} if self.bounds is None else {"bound": self.bounds}
        table = text_table(list(columns), zip(*columns.values(), strict=True))
        return f"Curve of {len(self.designs)} designs{'' if self.converged else ', not all converged'}\n{table}"

    def _draw(self, ax: Axes) -> None:
        order = self.budgets.argsort()
        ax.plot(self.budgets[order], self.history[order], marker=".")
        if self.bounds is not None:
            ax.plot(self.budgets[order], self.bounds[order], "k--", linewidth=1, label="bound")
            ax.legend()
        ax.set(xlabel="rate budget (bit)", ylabel="relevance (bit)" if self.objective == "relevance" else "distortion")
