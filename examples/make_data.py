"""Writes the small synthetic files that the README, the tour and the guides read.

    python make_data.py FOLDER

It needs SciPy and pyarrow.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

import girih as gr

random = np.random.default_rng(0)


def matrices(folder: Path) -> None:
    """Points in 4 clusters, near a space of 3 dimensions."""
    points = 4 * random.standard_normal((4, 3))[random.integers(4, size=2000)] + random.standard_normal((2000, 3))
    X = 20 + points @ random.standard_normal((3, 16)) + 0.001 * random.standard_normal((2000, 16))
    np.save(folder / "big.npy", X)
    gr.save(folder / "data.csv", X[:300], rows=[f"s{row}" for row in range(300)], columns=[f"x{j}" for j in range(16)])


def cells(folder: Path) -> None:
    """Counts for 3 kinds of cell."""
    rates = np.exp(random.normal(-1, 1, 800) + 0.8 * random.standard_normal((3, 800)))
    counts = random.poisson(rates[np.arange(300) % 3] * random.uniform(0.2, 1.5, (300, 1)))
    obs = {"cell": [f"cell{row}" for row in range(300)], "donor": [f"donor{row // 100}" for row in range(300)]}
    genes = [f"gene{column}" for column in range(800)]
    gr.save(folder / "cells.h5ad", scipy.sparse.csr_array(counts.astype("f4")), rows=obs, columns=genes)


def genotypes(folder: Path) -> None:
    """Two populations, with missing calls. The last person is a twin of the first."""
    frequencies = np.clip(random.uniform(0.1, 0.9, 2000) + 0.06 * random.standard_normal((2, 2000)), 0.02, 0.98)
    calls = random.binomial(2, frequencies[np.arange(80) % 2])
    calls[-1] = calls[0]
    # PLINK has two bits for a call, and four people to a byte.
    codes = np.where(random.random(calls.shape) < 0.02, 1, np.array([3, 2, 0])[calls])
    packed = (codes.T.reshape(2000, 20, 4) << [0, 2, 4, 6]).sum(axis=2)
    (folder / "cohort.bed").write_bytes(b"\x6c\x1b\x01" + packed.astype("u1").tobytes())
    (folder / "cohort.fam").write_text("".join(f"family{row} person{row} 0 0 0 -9\n" for row in range(80)))
    (folder / "cohort.bim").write_text("".join(f"1 rs{column} 0 {column + 1} A G\n" for column in range(2000)))


def embeddings(folder: Path) -> None:
    """Documents on 8 topics, of which the last 3 nearly repeat the first 3."""
    X = random.standard_normal((8, 64))[np.arange(600) % 8] + random.standard_normal((600, 64))
    X[-3:] = X[:3] + 0.05 * random.standard_normal((3, 64))
    (folder / "embeddings").mkdir(exist_ok=True)
    for number, rows in enumerate(np.split(np.arange(600), 3)):
        vectors = pa.FixedSizeListArray.from_arrays(X[rows].astype("f2").ravel(), 64)
        shard = pa.table({"id": [f"doc{row}" for row in rows], "embedding": vectors})
        pq.write_table(shard, folder / "embeddings" / f"part-{number}.parquet")


def climate(folder: Path) -> None:
    """Five years of monthly temperatures, packed as int16 and missing over land."""
    seasons = 3 * np.sin(np.arange(60) * np.pi / 6)[:, None, None] * np.linspace(-1, 1, 9)[:, None]
    modes = random.standard_normal((60, 4)) * [1, 0.7, 0.4, 0.2] @ random.standard_normal((4, 9 * 12))
    packed = np.where(random.random((9, 12)) < 0.3, -32768, 500 * (seasons + modes.reshape(60, 9, 12)))
    axes = {"time": 30.4375 * np.arange(60), "lat": np.linspace(-80, 80, 9), "lon": 30.0 * np.arange(12)}
    with scipy.io.netcdf_file(folder / "sst.nc", "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "d", [name])[:] = values
        file.variables["time"].units = "days since 2000-01-15"
        sst = file.createVariable("sst", "h", list(axes))
        sst[:], sst.scale_factor, sst.add_offset, sst._FillValue = packed, 0.002, 288.0, np.int16(-32768)


def tables(folder: Path) -> None:
    """Sales, of which the dear ones are more often returned; their shops; and links between pages."""
    price, year = random.lognormal(3, 0.5, 2000).round(2), random.integers(2023, 2026, 2000)
    sales = {"shop": random.integers(6, size=2000), "year": year, "price": price}
    pq.write_table(pa.table(sales | {"returned": price + random.normal(0, 8, 2000) > 35}), folder / "sales.parquet")
    shops = {"shop": range(6), "town": ["Ely", "Rye", "Wem"] * 2, "area": [80, 120, 45, 200, 60, 95]}
    gr.table.from_arrow(shops).save(folder / "shops.csv")
    links = np.column_stack([random.integers(100, size=500), 100 * random.random(500) ** 3])
    np.savetxt(folder / "links.txt", links, "%d")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for write in (matrices, cells, genotypes, embeddings, climate, tables):
        write(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(**vars(parser.parse_args()))
