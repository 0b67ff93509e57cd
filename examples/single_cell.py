"""From raw counts to principal components and neighbours, by the steps and formulas of Scanpy.

    python single_cell.py cells.h5ad FOLDER

Writes scores.parquet, loadings.parquet and neighbours.parquet, with the names of the cells and the genes.
"""

import argparse
from pathlib import Path

import numpy as np

import girih as gr

LEAST_GENES, LEAST_CELLS, GENES_KEPT, COMPONENTS, NEIGHBOURS = 200, 3, 2000, 50, 15


def most_variable(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Seurat's choice: the genes with the highest dispersion among those of like mean."""
    level, dispersion = np.log1p(mean), np.log(variance / mean)
    bins = np.digitize(level, np.linspace(level.min(), level.max(), 21)[1:-1], right=True)
    score = np.ones_like(level)
    for peers in (bins == each for each in range(20)):
        if peers.sum() > 1:
            score[peers] = (dispersion[peers] - dispersion[peers].mean()) / dispersion[peers].std(ddof=1)
    return score >= np.sort(score)[-GENES_KEPT:][0]


def main(path: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    counts = gr.open(path)
    cells = ((counts > 0).sum(axis=1) >= LEAST_GENES).compute()
    genes = ((counts[cells] > 0).sum(axis=0) >= LEAST_CELLS).compute()
    X = counts[cells][:, genes].astype(gr.float64)
    X = X * (10_000 / X.sum(axis=1, keepdims=True))
    chosen = most_variable(*gr.compute(X.mean(axis=0), X.var(axis=0, ddof=1)))
    X = gr.log1p(X[:, chosen]).persist()
    # This is still held as the sparse entries, plus one row that stands for the zeros.
    X = gr.clip((X - X.mean(axis=0)) / X.std(axis=0, ddof=1), -10, 10)

    pca = gr.ml.PCA(COMPONENTS).fit(X)
    scores = pca.transform(X).persist()
    # Scanpy counts a cell among its own neighbours.
    neighbours = gr.linalg.pairs(scores, "euclidean", top_k=NEIGHBOURS - 1)

    cell_names, gene_names = counts.labels(0).filter(cells), counts.labels(1).filter(genes).filter(chosen)
    axes = [f"PC{number + 1}" for number in range(COMPONENTS)]
    gr.save(folder / "scores.parquet", scores, rows=cell_names, columns=axes)
    gr.save(folder / "loadings.parquet", pca.components_.T, rows=gene_names, columns=axes)
    gr.save(folder / "neighbours.parquet", neighbours, rows=cell_names, columns=cell_names, entries=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("folder", type=Path)
    main(**vars(parser.parse_args()))
