"""What the estimators share. It follows scikit-learn's conventions without depending on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .. import _girih
from .._array import Array, Operand, wrap
from .._convert import computed, scalar_or_array
from .._elementwise import isfinite, isnan, where
from .._girih import Node
from . import _inputs
from ._features import check_names, column_names

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class Training(NamedTuple):
    """What a fit is given."""

    data: Node
    y: Any
    weights: Node | None
    is_lazy: bool
    # If so, the fit first makes sure that that result will fit in memory too.
    will_transform: bool


class Estimator:
    """An estimator stores its constructor's arguments as they are, and checks them when it is fitted."""

    _kind: ClassVar[str | None] = None
    _takes_weights: ClassVar[bool] = False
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

    def __repr__(self) -> str:
        defaults, values = self._defaults(), self.get_params()
        changed = (f"{name}={value!r}" for name, value in values.items() if repr(value) != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        return utils.Tags(
            self._kind,
            utils.TargetTags(
                required=self._kind in ("classifier", "regressor"), multi_output=self._kind == "regressor"
            ),
            classifier_tags=utils.ClassifierTags() if self._kind == "classifier" else None,
            regressor_tags=utils.RegressorTags() if self._kind == "regressor" else None,
            input_tags=utils.InputTags(sparse=True, allow_nan=self._takes_nan()),
        )

    def _takes_nan(self) -> bool:
        return False

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            error = _inputs.sklearns("NotFittedError", _inputs.NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _fit_table(self, X: Operand, y: Any, sample_weight: Any = None, *, will_transform: bool = False) -> Self:
        if sample_weight is not None and not self._takes_weights:
            raise TypeError(f"{type(self).__name__} takes no sample_weight")
        data = _inputs.matrix(X)
        # Data of unknown length has just been persisted, which belongs in the fit's report.
        keeping = _girih.last_run() if isinstance(X, Array) and None in X.shape else None
        self._fit(Training(data, y, _inputs.weights(sample_weight), isinstance(X, Array), will_transform))
        if keeping is not None:
            _girih.begin_last_run_with(keeping)
        self.n_features_in_ = len(wrap(data).T)
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names
        return self

    def _fit(self, training: Training) -> None:
        """Sets the fitted attributes."""
        raise NotImplementedError

    def _build(self, name: str, data: Node) -> Node:
        """The lazy result of the fitted model's method of this name."""
        raise NotImplementedError

    def _apply(self, name: str, X: Operand) -> Any:
        """The result is lazy for a girih array, and NumPy's for anything else."""
        if not isinstance(X, Array):
            return self._apply_now(name, X)
        return wrap(self._build(name, self._rows(name, X)))

    def _apply_now(self, name: str, X: Operand) -> Any:
        data = wrap(self._rows(name, X))
        checked = where(isnan(data), 0, data) if self._takes_nan() else data
        result, is_finite = computed([self._build(name, data._node), isfinite(checked).all()._node])
        if not is_finite:
            _girih.check_finite(type(self).__name__, checked._node)
        return scalar_or_array(result)

    def _rows(self, name: str, X: Operand) -> Node:
        self._check_fitted()
        if name == "inverse_transform":
            return _inputs.matrix(X)
        check_names(column_names(X), getattr(self, "feature_names_in_", None))
        data, wanted = _inputs.matrix(X), self.n_features_in_
        if data.shape[1] != wanted:
            name = type(self).__name__
            raise ValueError(f"X has {data.shape[1]} features, but {name} is expecting {wanted} features as input")
        return data
