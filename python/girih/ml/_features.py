"""The names of columns, going in and coming out."""

from __future__ import annotations

import importlib
import sys
from typing import Any

import numpy as np


def column_names(X: object) -> Any:
    """The names of a table's columns as an array of objects, or `None` unless all are strings."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(name, str) for name in names) else None


def check_names(given: Any, fitted: Any) -> None:
    """Refuses names that differ from the fitted ones. Columns without names go by their position."""
    if given is None or fitted is None or list(given) == list(fitted):
        return
    differences = {"new": sorted({*given} - {*fitted}), "missing": sorted({*fitted} - {*given})}
    causes = [f"{kind}: {', '.join(map(repr, names[:5]))}" for kind, names in differences.items() if names]
    cause = "; ".join(causes) or "they are in another order, or repeated"
    raise ValueError(f"the feature names must be those that were fitted, which are in feature_names_in_ ({cause})")


def default_container() -> str:
    """What scikit-learn's `set_config` chose. If it has not been imported, nothing was chosen."""
    sklearn = sys.modules.get("sklearn")
    return "default" if sklearn is None else str(sklearn.get_config()["transform_output"])


def as_table(container: str, values: Any, names: Any, source: Any) -> Any:
    """`values` as a DataFrame of pandas or Polars. One of pandas keeps the index of `source`."""
    library = importlib.import_module(container)
    if container == "polars":
        return library.DataFrame(values, schema=list(names), orient="row")
    index = source.index if isinstance(source, library.DataFrame) else None
    return library.DataFrame(values, index=index, columns=names, copy=False)
