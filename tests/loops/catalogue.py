"""Plain loops of many kinds. The docstring of each gives the patterns of its loops, in the order of the source.

The tests fill each parameter by its name: `a`, `b` and `c` are vectors of floats, `k` holds keys below 5, `p` is a
permutation, `A`, `B` and `C` are square, `M` is a matrix of integers, and `n` is the length of every axis.
"""

import math
from math import sqrt

import numpy as np

SCALE = 0.25


def in_place(a, n):
    """map"""
    for i in range(n):
        a[i] = a[i] * 2 + SCALE


def swapped(a, b, n):
    """map"""
    for i in range(n):
        a[i], b[i] = b[i], a[i]


def reversed_in_place(a, n):
    """map"""
    for i in range(n // 2):
        a[i], a[n - 1 - i] = a[n - 1 - i], a[i]


def backwards_by_three(a, b):
    """map"""
    for i in range(len(a) - 1, -1, -3):
        b[i] = a[-i - 1]
    return i


def either_side(a, b, n):
    """map"""
    for i in range(n):
        if a[i] > 0:
            b[i] = sqrt(a[i])
        elif a[i] < -1:
            b[i] = math.exp(a[i])
        else:
            continue


def edges(a, b, n):
    """stencil"""
    for i in range(n):
        if i == 0:
            b[0] = a[0]
        elif i + 1 < n:
            b[i] = a[i - 1] + a[i + 1]


def shifted_under_a_guard(a, b, n):
    """map"""
    for i in range(n):
        if i > 0:
            b[i - 1] = a[i]


def ring(a, b, n):
    """stencil"""
    for i in range(n):
        b[i] = a[i - 1] + a[i] + a[(i + 1) % n]


def gathered(a, b, p):
    """map"""
    for i, at in enumerate(p):
        b[i] = a[at]


def scattered(a, b, p):
    """sequential"""
    for value, at in zip(a, p, strict=True):
        b[at] = value


def shifted_left(a, n):
    """sequential"""
    for i in range(n - 1):
        a[i] = a[i + 1]


def strided_by_an_induction_variable(a, b, n):
    """map"""
    j = 1
    for i in range(n // 2):
        b[j] = a[i]
        j += 2
    return j


def counted_by_hand(a, b, n):
    """map"""
    i = 0
    while i < n:
        b[i] = a[i] ** 3
        i += 1
    return i


def moments(a):
    """reduce"""
    total, squares, count = 0, 0.0, 0
    for x in a:
        total += x
        squares = squares + x * x - 1
        count += x > 0
    return total, squares, count


def extremes(a, k, n):
    """reduce"""
    least, most, key = math.inf, -math.inf, -1
    for i in range(n):
        least = min(least, a[i])
        most = max(a[i], most)
        if k[i] > key:
            key = k[i]
    return least, most, float(key)


def first_and_last_of_the_least(k, n):
    """reduce"""
    low, high, first, last = 99, 99, -1, -1
    for i in range(n):
        if k[i] < low:
            low, first = k[i], i
        if k[i] <= high:
            high = k[i]
            last = i
    return first, last


def position_alone(a, n):
    """reduce"""
    best = 0
    for i in range(1, n):
        if a[i] > a[best]:
            best = i
    return best


def flags(a, k, n):
    """reduce"""
    every, some, bits = True, False, 0
    for i in range(n):
        every = every and a[i] < 9
        some = some or a[i] > 2
        bits ^= k[i]
    return bool(every), bool(some), bits


def last_positive(a, n):
    """map"""
    found = -1
    for i in range(n):
        if a[i] > 0:
            found = i
    return found


def cleared_while_summed(a, n):
    """reduce"""
    total = 0.0
    for i in range(n):
        total += a[i]
        a[i] = 0
    return total


def offsets(k, p, n):
    """scan"""
    total = 3
    for i in range(n):
        p[i] = total
        total += k[i]
    return total


def running_maximum(a, b, n):
    """scan"""
    for i in range(1, n):
        b[i] = max(b[i - 1], a[i])


def summed_in_place(a, n):
    """scan"""
    for i in range(n - 2, -1, -1):
        a[i] += a[i + 1]


def truncated_at_each_step(a, p, n):
    """scan"""
    for i in range(1, n):
        p[i] = p[i - 1] + a[i]


def partitioned(a, b, c, n):
    """filter"""
    low = high = 0
    for i in range(n):
        if a[i] < 0:
            b[low] = a[i]
            low += 1
        else:
            high += 1
            c[high - 1] = a[i]
    return low, high


def chosen_rows(A, B, n):
    """filter map"""
    count = 0
    for i in range(n):
        if A[i, 0] <= 0:
            continue
        for j in range(n):
            B[count, j] = A[i, j]
        count += 1
    return count


def condensed_distances(a, n):
    """map map"""
    out = np.empty(n * (n - 1) // 2)
    at = 0
    for i in range(n):
        for j in range(i + 1, n):
            out[at] = abs(a[i] - a[j])
            at += 1
    return out


def binned(a, n):
    """group_by"""
    counts = np.zeros(8, dtype=np.int64)
    for i in range(n):
        at = int((a[i] + 2) * 2)
        if 0 <= at < 8:
            counts[at] += 1
    return counts


def least_by_key(a, k, n):
    """group_by"""
    least = np.full(5, np.inf)
    for i in range(n):
        if a[i] < least[k[i] - 5]:
            least[k[i] - 5] = a[i]
    return least


def sums_by_key(A, k, n):
    """group_by map"""
    sums, counts = np.zeros((5, n)), np.zeros(5, int)
    for i in range(n):
        counts[k[i]] += 1
        for j in range(n):
            sums[k[i], j] += A[i, j]
    return sums, counts


def pairs_of_keys(M, k, n):
    """group_by group_by"""
    table = np.zeros((5, 7), np.int32)
    for i in range(n):
        for j in range(n):
            table[k[i], M[i, j] % 7] += 1
    return table


def convolved(a, b, n):
    """group_by map"""
    out = np.zeros(2 * n)
    for i in range(n):
        for j in range(n):
            out[i + j] += a[i] * b[j]
    return out


def product(A, B, C, n):
    """map map reduce"""
    for i in range(n):
        for j in range(n):
            total = 0.0
            for at in range(n):
                total += A[i, at] * B[at, j]
            C[i, j] = total


def scaled_product(A, B, C, n):
    """map map reduce map"""
    for i in range(n):
        for j in range(n):
            C[i][j] *= 0.5
        for at in range(n):
            for j in range(n):
                C[i][j] += 2 * A[i][at] * B[at][j]


def product_by_outer_products(A, B, C, n):
    """reduce map map"""
    for at in range(n):
        for i in range(n):
            for j in range(n):
                C[i, j] -= A[i, at] * B[at, j]


def flat_transpose(A, n):
    """map map"""
    out = np.empty(n * n)
    for i in range(n):
        for j in range(n):
            out[j * n + i] = A[i, j]
    return out


def transposed_in_place(A, n):
    """map map"""
    for i in range(n):
        for j in range(i):
            A[i, j], A[j, i] = A[j, i], A[i, j]


def symmetric_distances(A, C, n):
    """map map reduce"""
    for i in range(n):
        C[i, i] = 0
        for j in range(i + 1, n):
            total = 0.0
            for at in range(n):
                total += (A[i, at] - A[j, at]) ** 2
            C[i, j] = C[j, i] = math.sqrt(total)


def softmax(A):
    """map reduce reduce map"""
    for row in A:
        top = -np.inf
        for x in row:
            top = max(top, x)
        total = 0.0
        for j in range(len(row)):
            row[j] = np.exp(row[j] - top)
            total += row[j]
        for j in range(len(row)):
            row[j] /= total


def sums_along_rows(A, n):
    """map scan"""
    for i in range(n):
        for j in range(1, n):
            A[i, j] += A[i, j - 1]


def smoothed_down_columns(A, B, n):
    """map sequential"""
    for j in range(n):
        for i in range(1, n):
            A[i, j] = 0.5 * A[i - 1, j] + B[i, j]


def nearest(A, B, p, n):
    """map reduce reduce"""
    for i in range(n):
        best = math.inf
        for centre in range(n):
            distance = 0.0
            for at in range(n):
                distance += abs(A[i, at] - B[centre, at])
            if distance < best:
                best = distance
                p[i] = centre


def ragged_rows(a, b, k, n):
    """stencil reduce"""
    for i in range(n - 5):
        b[i] = 0
        for j in range(i, i + k[i]):
            b[i] += a[j]


def escape_times(M, n):
    """map map sequential"""
    for i in range(n):
        for j in range(n):
            x = y = 0.0
            rounds = 0
            while x * x + y * y <= 4 and rounds < 20:
                x, y = x * x - y * y + 3 * j / n - 2, 2 * x * y + 2 * i / n - 1
                rounds += 1
            M[i, j] = rounds


def medians_of_three(a, b, n):
    """stencil map sequential sequential"""
    for i in range(1, n - 1):
        window = np.empty(3)
        for j in range(3):
            window[j] = a[i + j - 1]
        for j in range(1, 3):
            at = j
            while at > 0 and window[at - 1] > window[at]:
                window[at - 1], window[at] = window[at], window[at - 1]
                at -= 1
        b[i] = window[1]


def jacobi(A, B, n):
    """sequential stencil stencil map map"""
    for _ in range(3):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                B[i, j] = 0.25 * (A[i - 1, j] + A[i + 1, j] + A[i, j - 1] + A[i, j + 1])
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                A[i, j] = B[i, j]


def diffused_until_calm(a, n):
    """sequential reduce"""
    old, new = a.copy(), a.copy()
    change, rounds = 1.0, 0
    while change > 0.05:
        change = 0.0
        for i in range(1, n - 1):
            new[i] = (old[i - 1] + old[i] + old[i + 1]) / 3
            change = max(change, abs(new[i] - old[i]))
        old, new = new, old
        rounds += 1
    return old, rounds


def eliminated(A, n):
    """map sequential map map"""
    for i in range(n):
        A[i, i] += 4 * n
    for at in range(n):
        for i in range(at + 1, n):
            A[i, at] /= A[at, at]
            for j in range(at + 1, n):
                A[i, j] -= A[i, at] * A[at, j]


def substituted(A, a, b, n):
    """sequential reduce"""
    for i in range(n):
        a[i] = b[i]
        for j in range(i):
            a[i] -= A[i, j] * a[j] / n


def shortest_paths(M, n):
    """sequential sequential sequential"""
    for at in range(n):
        for i in range(n):
            for j in range(n):
                M[i, j] = min(M[i, j], M[i, at] + M[at, j])


def searched(a, n):
    """sequential"""
    for i in range(n):
        if a[i] > 1:
            return i, a[i]
    return -1, 0.0


def smallest_factors(p, n):
    """map sequential"""
    for i in range(2, n):
        for d in range(2, i):
            if i % d == 0:
                p[i] = d
                break
        else:
            p[i] = 0


def clamped(x, low=-1.0, high=1.0):
    if x < low:
        return low
    return high if x > high else x


def sum_of(values):
    """reduce"""
    total = 0.0
    for value in values:
        total += value
    return total


def with_helpers(A, a, n):
    """map"""
    for i in range(n):
        a[i] = clamped(sum_of(A[i]), high=0.5)


def through_a_temporary(a, b, n):
    """map stencil"""
    squares = np.empty_like(a)
    for i in range(n):
        squares[i] = a[i] * a[i]
    a[0] = 7
    for i in range(1, n):
        b[i] = squares[i] - squares[i - 1]
    return b
