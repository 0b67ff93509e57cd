"""What the estimators share. It follows scikit-learn's conventions without depending on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from .. import _girih
from .._array import Array, Operand, wrap
from .._convert import array_node, computed, scalar_or_array
from .._girih import Node

if TYPE_CHECKING:
    from typing_extensions import Self


class NotFittedError(ValueError, AttributeError):
    """It has the bases of scikit-learn's error of this name."""


class Estimator:
    """An estimator stores its constructor's arguments as they are, and checks them when it is fitted."""

    _kind: ClassVar[str | None] = None
    n_features_in_: int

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

    def fit(self, X: Operand, y: object = None) -> Self:
        raise NotImplementedError

    def fit_transform(self, X: Operand, y: object = None) -> Any:
        """`fit`, then `transform`."""
        self.fit(X, y)
        fitting, result = _girih.last_run(), self._apply("transform", X)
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

    def _build(self, name: str, data: Node) -> Node:
        """The lazy result of the fitted model's method of this name."""
        raise NotImplementedError

    def _apply(self, name: str, X: Operand) -> Any:
        """The result is lazy for a girih array, and NumPy's for anything else."""
        self._check_fitted()
        return wrap(self._build(name, X._node)) if isinstance(X, Array) else self._apply_now(name, X)

    def _apply_now(self, name: str, X: Operand) -> Any:
        self._check_fitted()
        data = array_node(X)
        result, is_finite = computed([self._build(name, data), data.unary("isfinite").reduce("all", None, False, 0)])
        if not is_finite:
            raise ValueError(f"{type(self).__name__} needs finite data, but this contains NaN or infinity")
        return scalar_or_array(result)
