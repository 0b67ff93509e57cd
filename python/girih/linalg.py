"""Linear algebra: the Array API's extension, with `norm`, `lstsq`, `gram`, `pairs` and `truncated_svd`.

`LinAlgError` is NumPy's own class.

>>> U, S, Vh = gr.linalg.svd([[3.0, 0], [0, 4], [0, 0]], full_matrices=False)
>>> S.compute()
array([4., 3.])
"""

from numpy.linalg import LinAlgError

from ._linalg import (
    cholesky,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    lstsq,
    matrix_norm,
    matrix_power,
    matrix_rank,
    norm,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    vector_norm,
)
from ._pairs import pairs
from ._products import cross, diagonal, gram, matmul, outer, tensordot, trace, vecdot
from ._shaping import matrix_transpose
from ._truncated import LowRank, truncated_svd

__all__ = [
    "LinAlgError",
    "LowRank",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "gram",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pairs",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "truncated_svd",
    "vecdot",
    "vector_norm",
]
