"""Holds every command and estimator to the memory limit, on inputs of four shapes at 10 and 100 times that limit.

    python sweep.py FOLDER [--megabytes 16] [--factors 10 100] [--shapes tall ...] [--cases pca ...]

Each run has a fresh process, whose resident memory the kernel measures. It passes if that grows by at most the limit
plus 64 MB, whether it ends in a result or in a refusal. `growth` is the ratio of two runs' times over that of their
work, and must be at most 2 for a run of more than a second. FOLDER needs room for three times the largest input.
"""

import argparse
import itertools
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import girih as gr
from girih.__main__ import main as girih_command

ALLOWANCE = 64e6
MOST_GROWTH = 2
SHAPES = ["tall", "wide", "square", "sparse"]
CLASSES = 3
SPARSE_COLUMNS, SPARSE_ROW_ENTRIES = 2000, 40

COMMANDS = {
    "info": "{x}",
    "convert": "{x} {out}/x.{other_format}",
    "gram": "{x} {short_side} -o {out}/gram.npy",
    "matmul": "{x} {thin} -o {out}/product.npy",
    "pca": "{x} -k 2 -o {out}",
    "svd": "{x} -k 3 -o {out}",
    "kmeans": "{x} -k 3 -o {out}",
    "pairs": "{x} --against {queries} --top-k 2 -o {out}/pairs.npz",
}
ESTIMATORS = {
    "PCA": {"n_components": 2},
    "TruncatedSVD": {"n_components": 3},
    "KMeans": {"n_clusters": 3, "random_state": 0},
    "LogisticRegression": {"max_iter": 5},
    "Ridge": {"max_iter": 5},
    "GaussianNB": {},
    "LinearDiscriminantAnalysis": {},
}


def make_input(folder, shape, size):
    """Writes a matrix of about `size` bytes, with rows around a few centres, and its companions. Gives its shape."""
    side, random = int((size / 8) ** 0.5), gr.random.default_rng(0)
    rows, columns = {
        "tall": (size // (8 * 32), 32),
        "wide": (2000, size // (8 * 2000)),
        "square": (side, side),
        "sparse": (size // (12 * SPARSE_ROW_ENTRIES), SPARSE_COLUMNS),
    }[shape]
    labels = gr.arange(rows) % CLASSES
    if shape == "sparse":
        import scipy.sparse as sp

        # Each row has an entry in each stretch of columns, and its class decides where most of them are.
        stretch, draw = SPARSE_COLUMNS // SPARSE_ROW_ENTRIES, np.random.default_rng(0)
        within = draw.integers(stretch, size=(rows, SPARSE_ROW_ENTRIES), dtype="i4")
        within[:, ::2] = np.asarray(labels)[:, None]
        indices = (within + stretch * np.arange(SPARSE_ROW_ENTRIES, dtype="i4")).ravel()
        offsets = np.arange(0, len(indices) + 1, SPARSE_ROW_ENTRIES, dtype="i4")
        matrix = gr.asarray(sp.csr_array((1 + draw.random(len(indices)), indices, offsets), shape=(rows, columns)))
    else:
        matrix = random.normal(size=(CLASSES, columns)).persist()[labels] + random.random((rows, columns))
    gr.save(path_of(folder, shape), matrix)
    gr.save(folder / "labels.npy", labels)
    gr.save(folder / "thin.npy", random.normal(size=(columns, 4)))
    gr.save(folder / "queries.npy", random.normal(size=(4, columns)))
    return rows, columns


def path_of(folder, shape):
    return folder / ("x.h5ad" if shape == "sparse" else "x.npy")


def work(case, shape, rows, columns):
    return rows * columns * (min(rows, columns) if case == "gram" and shape != "sparse" else 1)


def perform(case, shape, folder, limit):
    """Returns whether it was refused for want of memory."""
    x, out = path_of(folder, shape), folder / "out"
    if case in COMMANDS:
        names = {name: folder / f"{name}.npy" for name in ("thin", "queries")}
        names |= {"other_format": "npz" if shape == "sparse" else "zarr", "short_side": "--rows" * (shape == "wide")}
        words = [word.format(x=x, out=out, **names) for word in COMMANDS[case].split()]
        sys.argv = ["girih", case, *filter(None, words), "--memory", str(limit), "--device", "cpu", "--quiet"]
        return girih_command() != 0
    with gr.options(memory=limit, device="cpu"):
        X, y = gr.open(x), gr.open(folder / "labels.npy")
        try:
            model = getattr(gr.ml, case)(**ESTIMATORS[case]).fit(X, y)
            gr.save(out / "result.npy", model.predict(X) if hasattr(model, "predict") else model.transform(X))
        except gr.MemoryLimitError as refusal:
            print(refusal, file=sys.stderr)
            return True
    return False


def resident(field):
    return 1024 * int(re.search(field + r":\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_here(case, shape, folder, limit):
    before, start = resident("VmRSS"), time.perf_counter()
    has_failed = perform(case, shape, Path(folder), int(limit))
    print(json.dumps([has_failed, time.perf_counter() - start, resident("VmHWM") - before]))


def measure(case, shape, folder, limit):
    """Gives the refusal if there is one, the seconds, and the bytes by which the process grew."""
    (folder / "out").mkdir()
    try:
        command = [sys.executable, __file__, "--measure", case, shape, folder, str(limit)]
        run = subprocess.run(command, capture_output=True, text=True)
    finally:
        shutil.rmtree(folder / "out")
    has_failed, seconds, grown = json.loads(run.stdout.splitlines()[-1]) if run.returncode == 0 else (True, 0, 0)
    if has_failed and (run.returncode != 0 or "memory" not in run.stderr):
        raise RuntimeError(f"{case} failed on the {shape} input: {run.stderr}")
    return run.stderr.strip() if has_failed else None, seconds, grown


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=16)
    parser.add_argument("--factors", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--cases", nargs="+", choices=[*COMMANDS, *ESTIMATORS], default=[*COMMANDS, *ESTIMATORS])
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    limit, rates, broken = args.megabytes * 10**6, {}, []
    for shape, factor in itertools.product(args.shapes, args.factors):
        rows, columns = make_input(args.folder, shape, factor * limit)
        print(f"{shape}, {rows} x {columns}, {factor} times the limit")
        for case in args.cases:
            refusal, seconds, grown = measure(case, shape, args.folder, limit)
            rate = seconds / work(case, shape, rows, columns)
            growth = 1 if refusal else rate / rates.setdefault((case, shape), rate)
            outcome = f"refused: {refusal}" if refusal else f"growth {growth:.2f}"
            print(f"  {case:27}{seconds:7.2f} s{grown / 1e6:5.0f} MB  {outcome}", flush=True)
            if grown > limit + ALLOWANCE or (growth > MOST_GROWTH and seconds > 1):
                broken.append(f"{case} on {shape} at {factor}")
        path_of(args.folder, shape).unlink()
    if broken:
        sys.exit("too much memory or time: " + ", ".join(broken))


if __name__ == "__main__":
    measure_here(*sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else main()
