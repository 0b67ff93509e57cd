"""Linear algebra."""

from ._linalg import eigh, gram, matmul
from ._shaping import matrix_transpose

__all__ = ["eigh", "gram", "matmul", "matrix_transpose"]
