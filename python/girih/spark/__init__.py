"""Girih under Apache Spark: MLlib's distributed matrices, and DataFrames as arrays. It needs `girih[spark]`.

>>> df = spark.createDataFrame([([1.0, 2.0],), ([3.0, 6.0],)], ["features"])
>>> X = gr.spark.from_dataframe(df, "features")
>>> with gr.options(cluster=spark):
...     gr.mean(X, axis=0).compute()
array([2., 4.])
"""

import typing as _typing

# Each is imported when it is first used. The launcher runs without pyspark, and most tasks without MLlib.
_MODULES = {
    "BlockMatrix": "_block_matrix",
    "CoordinateMatrix": "_coordinate_matrix",
    "IndexedRowMatrix": "_row_matrices",
    "RowMatrix": "_row_matrices",
    "from_dataframe": "_dataframes",
    "install": "_install",
    "to_dataframe": "_dataframes",
    "uninstall": "_install",
}

if _typing.TYPE_CHECKING:
    from ._block_matrix import BlockMatrix
    from ._coordinate_matrix import CoordinateMatrix
    from ._dataframes import from_dataframe, to_dataframe
    from ._install import install, uninstall
    from ._row_matrices import IndexedRowMatrix, RowMatrix
else:

    def __getattr__(name):
        import importlib.util

        if name not in _MODULES:
            raise AttributeError(f"module 'girih.spark' has no attribute {name!r}")
        if importlib.util.find_spec("pyspark") is None:
            raise ImportError(f"girih.spark.{name} needs pyspark; install it with: pip install 'girih[spark]'")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__():
        return __all__


__all__ = [
    "BlockMatrix",
    "CoordinateMatrix",
    "IndexedRowMatrix",
    "RowMatrix",
    "from_dataframe",
    "install",
    "to_dataframe",
    "uninstall",
]
