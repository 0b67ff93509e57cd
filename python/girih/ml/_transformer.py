"""What the estimators that give new columns share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import one_of
from .._array import Array, Operand
from ._estimator import Estimator
from ._features import as_table, check_names, default_container

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class Transformer(Estimator):
    """An estimator with `transform`."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Has `transform` give a "pandas" or a "polars" DataFrame in place of a NumPy array, which is the "default"."""
        if transform is not None:
            one_of("transform", transform, "default", "pandas", "polars")
            # scikit-learn's `clone` copies an attribute of this name.
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the columns that `transform` gives, such as "pca0". `input_features` is only checked."""
        self._check_fitted()
        if input_features is not None:
            given = np.asarray(input_features, object)
            check_names(given, getattr(self, "feature_names_in_", None))
            if given.shape != (self.n_features_in_,):
                raise ValueError(f"input_features must have {self.n_features_in_} names, not {given.size}")
        return np.array([f"{type(self).__name__.lower()}{column}" for column in range(self._columns_out())], object)

    def transform(self, X: Operand) -> Any:
        """Each row's scores on the components, or its distances to the centres.

        The result is lazy for a girih array, and otherwise a NumPy array or what `set_output` chose.
        """
        result = self._apply("transform", X)
        container = getattr(self, "_sklearn_output_config", {}).get("transform") or default_container()
        if container == "default" or isinstance(result, Array):
            return result
        return as_table(container, result, self.get_feature_names_out(), X)

    def fit_transform(self, X: Operand, y: Any = None, **fit_params: Any) -> Any:
        """`fit`, then `transform`."""
        self._fit_table(X, y, will_transform=not isinstance(X, Array), **fit_params)
        fitting, result = _girih.last_run(), self.transform(X)
        if fitting is not None and not isinstance(result, Array):
            _girih.begin_last_run_with(fitting)
        return result

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags

    def _columns_out(self) -> int:
        raise NotImplementedError
