"""LearnedIB as a scikit-learn transformer and classifier. Only this module needs scikit-learn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.measured.learned import LearnedIB

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        _check_sample_weight,
        assert_all_finite,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError("ibnumba.estimators needs scikit-learn 1.6 or later: pip install scikit-learn") from error

__all__ = ["LearnedClassifier", "LearnedQuantizer"]


class _Learned(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, levels: int | Sequence[int] | None = None, *, total_bits: int | None = None,
        capacity: float | Sequence[float | None] | None = None, receiver: str = "auto",
        cost: str | ArrayLike | None = None, contiguous: bool | None = None, effort: float = 1,
        random_state: Any = None,
    ) -> None:  # fmt: skip
        self.levels, self.total_bits, self.capacity, self.receiver = levels, total_bits, capacity, receiver
        self.cost, self.contiguous, self.effort, self.random_state = cost, contiguous, effort, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _checked(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> tuple[Any, NDArray[Any], Floats]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        readings, states = self._readings(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(states, input_name="y")
        if len(states) != len(readings):
            raise ValueError(f"X and y have inconsistent numbers of samples: {len(readings)} and {len(states)}")
        weights = _check_sample_weight(sample_weight, states, dtype=np.float64, ensure_non_negative=True)
        if len(set(states[weights > 0].tolist())) == 1:
            raise ValueError("y holds only one class; give samples of at least two")
        return readings, states, weights

    def _learn(self, readings: Any, states: NDArray[Any], weights: Floats, **more: Any) -> None:
        options, seed = self.get_params(), self.random_state
        del options["random_state"]
        rng = int(seed.randint(2**31 - 1)) if isinstance(seed, np.random.RandomState) else seed
        self.design_ = LearnedIB(states, readings, weights=weights, rng=rng, progress=False, **options, **more).run()

    def _readings(self, X: Any, reset: bool) -> Any:
        """A data frame stays one, since it may hold text and categories."""
        if hasattr(X, "iloc") and X.ndim == 2:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        is_text = np.asarray(X).dtype.kind in "OU" and any(isinstance(each, str) for each in np.asarray(X, object).flat)
        return validate_data(
            self, X, reset=reset, dtype=object if is_text else np.float64, ensure_all_finite="allow-nan"
        )

    def _indices(self, X: Any) -> Ints:
        check_is_fitted(self)
        readings = self._readings(X, reset=False)
        is_named = hasattr(self, "feature_names_in_") or not hasattr(readings, "iloc")
        return self.design_.encode(readings if is_named else readings.to_numpy())


class LearnedQuantizer(OneToOneFeatureMixin, TransformerMixin, _Learned):  # type: ignore[misc]
    """Replaces each feature by the index that its sensor would send. The fitted `design_` is a `LearnedDesign`.

    Args:
        levels, total_bits, capacity, receiver, cost, contiguous, effort: as in `LearnedIB`.
        random_state: a seed or generator. None is a fixed seed.

    Example:
        >>> from ibnumba.estimators import LearnedQuantizer
        >>> LearnedQuantizer(levels=2).fit([[20], [80]] * 50, ["dry", "wet"] * 50).transform([[15], [90]]).ravel()
        array([0, 1])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the readings `X`, their classes or numeric targets `y`, and each row's `sample_weight`."""
        self._learn(*self._checked(X, y, sample_weight))
        return self

    def transform(self, X: Any) -> Ints:
        """The indices for the readings `X`; -1 for a missing one."""
        return self._indices(X)


class LearnedClassifier(ClassifierMixin, _Learned):  # type: ignore[misc]
    """Decides from the indices that the sensors would send. The fitted `design_` is a `LearnedDesign`.

    Args:
        levels, total_bits, capacity, receiver, cost, contiguous, effort: as in `LearnedIB`.
        random_state: a seed or generator. None is a fixed seed.

    Example:
        >>> from ibnumba.estimators import LearnedClassifier
        >>> LearnedClassifier(levels=2).fit([[20], [80]] * 50, ["dry", "wet"] * 50).predict([[15], [90]]).tolist()
        ['dry', 'wet']
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the readings `X`, their classes `y`, and each row's `sample_weight`."""
        readings, states, weights = self._checked(X, y, sample_weight)
        check_classification_targets(states)
        self.classes_ = np.unique(states[weights > 0])
        state_bins = len(self.classes_) if states.dtype.kind in "iuf" else None  # So that no classes are merged.
        self._learn(readings, states, weights, state_bins=state_bins)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The posterior of each of `classes_`, for the readings `X`."""
        indices = self._indices(X)
        return self.design_.fuse(indices)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class for the readings `X`, or with a table of costs the cheapest."""
        indices = self._indices(X)
        return self.classes_[self.design_.decide(indices)]
