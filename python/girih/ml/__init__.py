"""Estimators with scikit-learn's interface, for data of any size. Samples are the rows of a matrix, dense or sparse.

>>> X = gr.asarray([[0.0, 1], [1, 3], [2, 5]])
>>> scores = gr.ml.PCA(1).fit(X).transform(X)
>>> scores
girih.Array(shape=(3, 1), dtype=float64)
"""

from ._bayes import GaussianNB
from ._discriminant import LinearDiscriminantAnalysis
from ._kmeans import KMeans
from ._logistic import LogisticRegression
from ._pca import PCA
from ._ridge import Ridge
from ._truncated import TruncatedSVD

__all__ = ["PCA", "GaussianNB", "KMeans", "LinearDiscriminantAnalysis", "LogisticRegression", "Ridge", "TruncatedSVD"]
