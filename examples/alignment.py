"""Manifold alignment: matches the rows of two tables that describe the same things by different features.

    python alignment.py first.csv second.csv FOLDER

Each table gets a diffusion map, from QUIC-SVD of its normalised Gaussian kernel, which is never held whole. The rows
whose names are in both then fix the rotation from one map to the other (Procrustes). Writes matches.csv, with the
nearest row of the second table for each of the first.
"""

import argparse
from pathlib import Path

import numpy as np

import girih as gr

DIMENSIONS = 4
# The kernel's variance, as a share of the data's.
WIDTH = 0.1


def diffusion_map(X: gr.Array) -> gr.Array:
    X = ((X - X.mean(axis=0)) / gr.sqrt(WIDTH * X.var(axis=0).sum())).persist()
    halves = (X * X).sum(axis=1) / 2
    kernel = gr.exp(X @ X.T - halves[:, None] - halves)
    roots = gr.sqrt(kernel.sum(axis=1)).persist()
    U, S, _ = gr.linalg.truncated_svd(kernel / roots[:, None] / roots, k=DIMENSIONS + 1, method="quic")
    # The first vector only repeats the degrees.
    return (U[:, 1:] * S[1:] / U[:, :1]).persist()


def main(first_path: str, second_path: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables = [gr.open(first_path), gr.open(second_path)]
    names = [table.labels(0).column(0).to_pylist() for table in tables]
    _, *anchors = np.intersect1d(*names, return_indices=True)
    maps = zip(map(diffusion_map, tables), anchors, strict=True)
    first, second = (each - each[rows].mean(axis=0) for each, rows in maps)

    own, other = first[anchors[0]], second[anchors[1]]
    U, S, Vh = gr.linalg.svd(own.T @ other)
    aligned = (first @ (U @ Vh) * (S.sum() / (own * own).sum())).persist()
    matches = gr.linalg.pairs(aligned, "euclidean", top_k=1, Y=second)
    gr.save(folder / "matches.csv", matches, rows=names[0], columns=names[1], entries=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first_path")
    parser.add_argument("second_path")
    parser.add_argument("folder", type=Path)
    main(**vars(parser.parse_args()))
