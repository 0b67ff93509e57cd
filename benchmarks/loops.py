"""Plain loops for `gr.parallel`, and the same for Numba with `prange` placed by hand.

Numba gets each in its best form, and may regroup sums too (`fastmath`).
"""

import math

import numpy as np


def product(A, B, C):
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            total = 0.0
            for k in range(A.shape[1]):
                total += A[i, k] * B[k, j]
            C[i, j] = total
    return C


def jacobi(A, B, steps):
    rows, columns = A.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                B[i, j] = 0.25 * (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1])
        A, B = B, A
    return A


def histogram(x, low, high, bins):
    counts = np.zeros(bins, np.int64)
    scale = bins / (high - low)
    for i in range(len(x)):
        if low <= x[i] < high:
            counts[int((x[i] - low) * scale)] += 1
    return counts


def distances(X, D):
    for i in range(len(X)):
        for j in range(len(X)):
            total = 0.0
            for k in range(X.shape[1]):
                difference = X[i, k] - X[j, k]
                total += difference * difference
            D[i, j] = math.sqrt(total)
    return D


def with_prange():
    """By name."""
    import numba
    from numba import prange

    def product(A, B, C):
        for i in prange(A.shape[0]):
            C[i] = 0.0
            for k in range(A.shape[1]):
                factor = A[i, k]
                for j in range(B.shape[1]):
                    C[i, j] += factor * B[k, j]
        return C

    def jacobi(A, B, steps):
        rows, columns = A.shape
        for _ in range(steps):
            for i in prange(1, rows - 1):
                for j in range(1, columns - 1):
                    B[i, j] = 0.25 * (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1])
            A, B = B, A
        return A

    def histogram(x, low, high, bins):
        parts = numba.get_num_threads()
        counts = np.zeros((parts, bins), np.int64)
        scale = bins / (high - low)
        for part in prange(parts):
            own = counts[part]
            for value in x[len(x) * part // parts : len(x) * (part + 1) // parts]:
                if low <= value < high:
                    own[int((value - low) * scale)] += 1
        return counts.sum(axis=0)

    def distances(X, D):
        for i in prange(len(X)):
            for j in range(len(X)):
                total = 0.0
                for k in range(X.shape[1]):
                    difference = X[i, k] - X[j, k]
                    total += difference * difference
                D[i, j] = math.sqrt(total)
        return D

    functions = (product, jacobi, histogram, distances)
    return {function.__name__: numba.njit(function, parallel=True, fastmath=True) for function in functions}
