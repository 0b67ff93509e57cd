"""Estimators with scikit-learn's interface, for data of any size. Samples are the rows of a matrix."""

from ._kmeans import KMeans
from ._pca import PCA

__all__ = ["PCA", "KMeans"]
