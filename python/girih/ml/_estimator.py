"""What the estimators share. It follows scikit-learn's conventions without depending on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .. import _girih
from .._array import Array, Operand, wrap
from .._convert import array_node, computed, scalar_or_array
from .._girih import Node
from ._features import CONTAINERS, as_table, check_names, column_names, default_container

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class NotFittedError(ValueError, AttributeError):
    """It has the bases of scikit-learn's error of this name."""


class Estimator:
    """An estimator stores its constructor's arguments as they are, and checks them when it is fitted."""

    _kind: ClassVar[str | None] = None
    n_features_in_: int
    feature_names_in_: NDArray[Any]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        import inspect  # here, to keep `import girih` quick

        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Changes some of the constructor's arguments, for the next fit."""
        known = self._defaults()
        for name in params.keys() - known.keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}")
        vars(self).update(params)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Has `transform` give a "pandas" or a "polars" DataFrame in place of a NumPy array, which is the "default"."""
        if transform is not None:
            if transform not in CONTAINERS:
                raise ValueError(f"transform must be one of {', '.join(CONTAINERS)}, not {transform!r}")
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

    def fit(self, X: Operand, y: object = None) -> Self:
        """Fits the rows of `X`, which must be finite. `y` is ignored."""
        return self._fit_table(X, will_transform=False)

    def transform(self, X: Operand) -> Any:
        """Each row's scores on the components, or its distances to the centres.

        The result is lazy for a girih array, and otherwise a NumPy array or what `set_output` chose.
        """
        result = self._apply("transform", X)
        container = getattr(self, "_sklearn_output_config", {}).get("transform") or default_container()
        if container == "default" or isinstance(result, Array):
            return result
        return as_table(container, result, self.get_feature_names_out(), X)

    def fit_transform(self, X: Operand, y: object = None) -> Any:
        """`fit`, then `transform`."""
        self._fit_table(X, will_transform=not isinstance(X, Array))
        fitting, result = _girih.last_run(), self.transform(X)
        if fitting is not None and not isinstance(result, Array):
            _girih.begin_last_run_with(fitting)
        return result

    def __repr__(self) -> str:
        defaults, values = self._defaults(), self.get_params()
        changed = (f"{name}={value!r}" for name, value in values.items() if repr(value) != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(self._kind, TargetTags(required=False), TransformerTags(preserves_dtype=["float64", "float32"]))

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _fit_table(self, X: Operand, *, will_transform: bool) -> Self:
        data = array_node(X)
        self._fit(data, is_lazy=isinstance(X, Array), will_transform=will_transform)
        self.n_features_in_ = len(wrap(data).T)
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names
        return self

    def _fit(self, data: Node, *, is_lazy: bool, will_transform: bool) -> None:
        """Sets the fitted attributes. With `will_transform`, it first makes sure that that result will fit too."""
        raise NotImplementedError

    def _columns_out(self) -> int:
        raise NotImplementedError

    def _build(self, name: str, data: Node) -> Node:
        """The lazy result of the fitted model's method of this name."""
        raise NotImplementedError

    def _apply(self, name: str, X: Operand) -> Any:
        """The result is lazy for a girih array, and NumPy's for anything else."""
        self._check_fitted()
        return wrap(self._build(name, X._node)) if isinstance(X, Array) else self._apply_now(name, X)

    def _apply_now(self, name: str, X: Operand) -> Any:
        self._check_fitted()
        if name != "inverse_transform":
            check_names(column_names(X), getattr(self, "feature_names_in_", None))
        data = array_node(X)
        result, is_finite = computed([self._build(name, data), data.unary("isfinite").reduce("all", None, False, 0)])
        if not is_finite:
            _girih.check_finite(type(self).__name__, data)
        return scalar_or_array(result)
