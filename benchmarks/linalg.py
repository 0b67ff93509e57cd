"""Times linear algebra against NumPy, in memory: the least processor time of a few calls, on one thread each."""

import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import girih as gr

CASES = [
    ("qr, R alone", [(1_000_000, 20), (200_000, 100), (20_000, 500)], lambda xp, x: xp.linalg.qr(x, mode="r")),
    ("qr", [(1_000_000, 20), (200_000, 100), (1500, 1500)], lambda xp, x: xp.linalg.qr(x)),
    ("svd", [(200_000, 100), (700, 700)], lambda xp, x: xp.linalg.svd(x, full_matrices=False)),
    ("svdvals", [(200_000, 100), (700, 700)], lambda xp, x: xp.linalg.svdvals(x)),
    ("lstsq", [(200_000, 100)], lambda xp, x: xp.linalg.lstsq(x, x[:, 0])[0]),
    ("solve", [(2000, 2000)], lambda xp, x: xp.linalg.solve(x, x[0])),
    ("inv", [(1500, 1500), (200_000, 3, 3), (2000, 40, 40)], lambda xp, x: xp.linalg.inv(x)),
    ("det", [(200_000, 3, 3)], lambda xp, x: xp.linalg.det(x)),
    ("cholesky", [(2000, 2000), (200_000, 3, 3)], lambda xp, x: xp.linalg.cholesky(x)),
    ("eigh", [(1000, 1000), (50_000, 3, 3)], lambda xp, x: xp.linalg.eigh(x)),
    ("matmul", [(200_000, 4, 4), (20_000, 12, 12), (2000, 40, 40), (8, 500, 500)], lambda xp, x: x @ x),
    ("einsum", [(300, 60, 70)], lambda xp, x: xp.einsum("ijk,ljk,lab->iab", x, x, x, optimize=True)),
]


def least_seconds(call):
    times = []
    for _ in range(3):
        start = time.process_time()
        result = call()
        parts = result if isinstance(result, tuple) else [result]
        if isinstance(parts[0], gr.Array):
            gr.compute(*parts)
        times.append(time.process_time() - start)
    return min(times)


def main():
    print("| call | shape | Girih, s | NumPy, s |\n|---|---|---|---|")
    for name, shapes, function in CASES:
        for shape in shapes if name in sys.argv[1:] or not sys.argv[1:] else []:
            x = np.random.default_rng(0).standard_normal(shape)
            if name == "cholesky":
                x += shape[-1] * 3 * np.eye(shape[-1])
            with gr.options(threads=1):
                times = [least_seconds(lambda xp=xp, x=x, call=function: call(xp, xp.asarray(x))) for xp in (gr, np)]
            print(f"| {name} | {' x '.join(map(str, shape))} | {times[0]:.3f} | {times[1]:.3f} |", flush=True)


if __name__ == "__main__":
    main()
