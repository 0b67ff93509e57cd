"""Clusters and near-duplicates among shards of float16 embeddings.

    python embeddings.py SHARDS FOLDER CLUSTERS

Writes clusters.parquet and duplicates.parquet. They have the ids of Parquet shards, or else the numbers of the rows.
"""

import argparse
from pathlib import Path

import girih as gr

DUPLICATE = 0.95
ROWS_PER_CLUSTER = 256


def main(shards: str, folder: Path, clusters: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    X = gr.open(shards)
    kmeans = gr.ml.KMeans(clusters, spherical=True, max_samples=ROWS_PER_CLUSTER * clusters)
    gr.save(folder / "clusters.parquet", kmeans.fit_predict(X)[:, None], rows=X.labels(0), columns=["cluster"])
    gr.save(folder / "duplicates.parquet", gr.linalg.pairs(X, threshold=DUPLICATE, upper=True), entries=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shards")
    parser.add_argument("folder", type=Path)
    parser.add_argument("clusters", type=int)
    main(**vars(parser.parse_args()))
