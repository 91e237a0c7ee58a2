"""A trade-off between rate and relevance or distortion, as one design for each budget."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.records import Result, text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def checked_budgets(name: str, budgets: ArrayLike) -> Floats:
    array = checks.finite_array(name, budgets, ndim=1)
    if array.min() < 0:
        raise ValueError(f"{name} must be at least 0 bit, not {array.min():g}")
    return array


class Curve(Result):
    """Designs along a trade-off.

    Attributes:
        budgets: the rates or total capacities asked for, in bits.
        designs: one for each budget, in the same order.
        objective: the designs' field that is traded against the budget, "relevance" or "distortion".
    """

    budgets: Floats
    designs: tuple[Any, ...]
    objective: str = "relevance"

    @property
    def relevances(self) -> Floats:
        return self._column("relevance")

    @property
    def distortions(self) -> Floats:
        return self._column("distortion")

    @property
    def history(self) -> Floats:
        """The objective of each design."""
        return self._column(self.objective)

    @property
    def converged(self) -> bool:
        return all(design.converged for design in self.designs)

    def _column(self, field: str) -> Floats:
        if field != self.objective:
            raise AttributeError(f"this curve has {self.objective}s, not {field}s")
        return np.array([getattr(design, field) for design in self.designs])

    def _describe(self) -> str:
        table = text_table(["budget", self.objective], zip(self.budgets, self.history, strict=True))
        return f"Curve of {len(self.designs)} designs{'' if self.converged else ', not all converged'}\n{table}"

    def _draw(self, ax: "Axes") -> None:
        order = self.budgets.argsort()
        ax.plot(self.budgets[order], self.history[order], marker=".")
        ax.set(xlabel="rate budget (bit)", ylabel="relevance (bit)" if self.objective == "relevance" else "distortion")
