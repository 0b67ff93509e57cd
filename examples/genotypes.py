"""Ancestry components and related pairs from genotypes with missing calls.

    python genotypes.py cohort.bed FOLDER

Writes scores.csv, and related.csv with the pairs whose genomic relationship shows the second degree or nearer. That
matrix is Z Zᵀ over the number of variants, where Z has (count - 2p) / sqrt(2p(1 - p)), and 0 for a missing call.
"""

import argparse
from pathlib import Path

import girih as gr

COMPONENTS = 10
# Halfway between the 1/4 of the second degree and the 1/8 of the third, by ratio.
RELATED = 2**-2.5


def main(path: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    calls = gr.open(path)
    people = calls.labels(0)
    pca = gr.ml.PCA(COMPONENTS, missing="mean", scale="binomial").fit(calls)
    axes = [f"PC{number + 1}" for number in range(COMPONENTS)]
    gr.save(folder / "scores.csv", pca.transform(calls), rows=people, columns=axes)

    Z = gr.nan_to_num((calls - pca.mean_) / pca.scale_) / calls.shape[1] ** 0.5
    related = gr.linalg.pairs(Z, "dot", threshold=RELATED, upper=True)
    gr.save(folder / "related.csv", related, rows=people, columns=people, entries=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("folder", type=Path)
    main(**vars(parser.parse_args()))
