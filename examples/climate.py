"""Empirical orthogonal functions of a packed field by time, latitude and longitude, which is missing over land.

    python climate.py sst.nc FOLDER VARIABLE

Cells are weighted by the root of the cosine of their latitude. Writes patterns.parquet, with NaN over land, and
series.csv.
"""

import argparse
from pathlib import Path

import numpy as np

import girih as gr

MODES = 4


def main(path: str, folder: Path, variable: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    field = gr.open(path, key=variable)
    latitudes, longitudes = (field.labels(axis).column(0).to_numpy() for axis in (1, 2))
    weighted = field * np.sqrt(np.cos(np.deg2rad(latitudes)).clip(0))[:, None]
    X = weighted.reshape(len(field), -1)
    pca = gr.ml.PCA(MODES, missing="drop_columns").fit(X)

    names = [f"EOF{number + 1}" for number in range(MODES)]
    cells = {"latitude": np.repeat(latitudes, len(longitudes)), "longitude": np.tile(longitudes, len(latitudes))}
    patterns = np.where(np.isnan(pca.mean_), np.nan, pca.components_)
    gr.save(folder / "patterns.parquet", patterns.T, rows=cells, columns=names)
    gr.save(folder / "series.csv", pca.transform(X), rows=field.labels(0), columns=names)
    for name, share in zip(names, pca.explained_variance_ratio_, strict=True):
        print(f"{name}: {share:.1%} of the variance")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("folder", type=Path)
    parser.add_argument("variable")
    main(**vars(parser.parse_args()))
