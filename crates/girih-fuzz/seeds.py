"""seeds.py TARGET FOLDER: writes the inputs that a fuzzing target starts from, with each format's own library.

An input is a line of options and then files, as src/case.rs describes. Small ones are the most fruitful.
"""

# Each function that a loop makes is called at once.
# ruff: noqa: B023

import datetime
import decimal
import gzip
import io
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
MATRIX = np.array([[1, 0, 2.5], [0, 0, -3], [4, 5, 0], [0, 6, 7]])


def given(files, options=""):
    """An input of these files, by name. Their content is text or bytes."""
    encoded = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    return options.encode() + b"".join(f"\n@@ {name}\n".encode() + content for name, content in encoded.items())


def written(name, write, options=""):
    """An input of all that `write` makes when it is given a path with this name."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        files = {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    return given(files, f"open={name};{options}")


def numpy_seeds():
    import scipy.sparse

    for array in [MATRIX, np.asfortranarray(MATRIX).astype(">i2"), MATRIX > 0, np.float16(1), np.zeros((2, 0, 3))]:
        yield written("x.npy", lambda path: np.save(path, array))
    stream = io.BytesIO()
    np.lib.format.write_array(stream, MATRIX.astype("u1"), version=(2, 0))
    yield given({"x.npy.gz": gzip.compress(stream.getvalue(), 0)})
    yield given({"part-1.npy": stream.getvalue(), "part-2.npy": stream.getvalue()})
    for save in [np.savez, np.savez_compressed]:
        yield written("x.npz", lambda path: save(path, a=MATRIX, b=np.arange(3)), "key=a")
    for layout in ["csr", "csc", "coo", "dia"]:
        matrix = scipy.sparse.csr_array(MATRIX).asformat(layout)
        for compressed in [False, True]:
            yield written("x.npz", lambda path: scipy.sparse.save_npz(path, matrix, compressed))


def text_seeds():
    import numcodecs

    texts = [
        "1,2,3\n4.5,-6e-3,nan\n",
        '\ufeffname,"a ""b""",c\r\n"x\ny",1,inf\r\nz,,NA\r\n',
        "A title\n\n# comment\na b\nr1 1.0D+02  2\nr2 3\t4\n",
        "a;b\n1,5;2.000,25\n-3,25;4\n",
        "id\tx\ty\t\n7 kg\t12345678901234567890\t0.000000001234567891\t\n8 kg\tTrue\t1e400\t\n",
        ',0,1\n0,"1.5",2\n1,3,4\n',
        "% note\nsep=|\n1|2\r3|4\r\x1a",
        "1\n2\n3",
    ]
    for text in texts:
        yield given({"x.csv": text})
    yield given({"x.txt": "a,b,c\nx,2,3\ny,5,6\n"}, "columns=c,b;header=1;separator=,;decimal=.")
    yield given({"x.txt": "id,a\n001,2\nA02,5\n"}, "row_names=1")
    yield given({"1.csv": "a,b\n1,2\n", "2.csv": "a,b\n3,4.5\n", "3.csv": "a,b\n", "_SUCCESS": ""})
    yield given({"x.csv.gz": gzip.compress(texts[0].encode()) * 2})
    yield given({"x.csv.zst": numcodecs.Zstd().encode(texts[1].encode())})


def sparse_seeds():
    banner = "%%MatrixMarket matrix "
    counts = banner + "coordinate integer general\n% note\n3 2 3\n1 1 5\n3 1 -2\n2 2 7\n"
    for text in [
        counts,
        banner + "coordinate real skew-symmetric\n3 3 2\n2 1 1.5e3\n\n3 2 -1\n",
        banner + "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n",
        banner + "array real general\n2 2\n1\n2\n3\n4\n",
        banner + "array integer symmetric\n2 2\n1\n2\n3\n",
        banner + "array real skew-symmetric\n3 3\n1\n2\n3\n",
    ]:
        yield given({"x.mtx": text})
    yield given({"matrix.mtx": counts, "barcodes.tsv": "A\nC\n", "features.tsv": "1\ta\tG\n2\tb\tG\n3\tc\tG\n"})
    yield given({"x.svm": "# note\n+1 qid:3 1:0.5 7:2 # why\n-1\n1,2 2:1e-3\n"})
    yield given({"1.svm": "1 0:1 3:2\n", "2.svm": "0 2:1\n0\n"})
    plink = {"bed": b"\x6c\x1b\x01\x1b\x02\xe4\x03", "fam": "".join(f"f i{n} 0 0 1 -9\n" for n in range(5))}
    plink["bim"] = "1\trs1\t0\t10\tA\tG\nX\trs2\t0.5\t20\tC\tT\n"
    yield given({f"x.{ending}": content for ending, content in plink.items()}, "open=x.bed")
    yield given({f"{stem}.{ending}": content for stem in "xy" for ending, content in plink.items()})


def cells(layout):
    import anndata
    import pandas as pd
    import scipy.sparse

    anndata.settings.allow_write_nullable_strings = True
    obs = pd.DataFrame({"kind": pd.Categorical(["a", "b", None, "a"]), "n": pd.array([1, None, 3, 4])}, list("wxyz"))
    return anndata.AnnData(scipy.sparse.csr_matrix(MATRIX).asformat(layout), obs)


def climate(calendar="standard"):
    import xarray as xr

    time = ("time", np.arange(4.0), {"units": "hours since 1900-01-01 06:30:00 +01:00", "calendar": calendar})
    packing = {"scale_factor": 0.5, "add_offset": 1.0, "missing_value": np.int16(4)}
    return xr.Dataset({"t": (("time", "x"), MATRIX.astype("i2"), packing)}, {"time": time, "x": ["a", "bc", "d"]})


def zarr_seeds():
    import numcodecs
    import zarr

    def array(options, data=MATRIX):
        return lambda path: zarr.create_array(path, data=data, **{"chunks": (3, 3), **options})

    long = (np.arange(600).reshape(2, 300) // 7).astype("i2")
    compressors = [numcodecs.Blosc(name, 5, shuffle) for name, shuffle in [("blosclz", 1), ("lz4", 2), ("zstd", 0)]]
    for compressor in [*compressors, numcodecs.Blosc("zlib"), numcodecs.LZ4(), numcodecs.Zlib(), numcodecs.GZip()]:
        yield written("x", array({"zarr_format": 2, "compressors": compressor, "chunks": long.shape}, long))
    filters = [numcodecs.Shuffle(8), numcodecs.Fletcher32()]
    yield written("x", array({"zarr_format": 2, "compressors": None, "order": "F", "filters": filters}))
    yield written("x", array({"filters": zarr.codecs.TransposeCodec(order=(1, 0)), "fill_value": np.nan}))
    yield written("x", array({"chunks": (2, 1), "shards": (4, 2), "compressors": zarr.codecs.Crc32cCodec()}))
    unchecked = zarr.codecs.ShardingCodec(chunk_shape=(1, 3), index_codecs=[zarr.codecs.BytesCodec()])
    yield written("x", array({"serializer": unchecked, "compressors": None}))
    for version, calendar in [(2, "standard"), (3, "360_day")]:
        plain = {name: {"compressors": None} for name in ["t", "time", "x"]}
        options = {"zarr_format": version, "consolidated": False, "encoding": plain}
        yield written("x", lambda path: climate(calendar).to_zarr(path, **options))

    def zipped(path):
        with zarr.storage.ZipStore(path, mode="w") as store:
            array({})(store)

    def annotated(path):
        cells("csr").write_zarr(path)
        for part in ["layers", "obsm", "obsp", "uns", "varm", "varp", "raw"]:
            for file in (path / part).glob("*"):
                file.unlink()

    yield written("x.zip", zipped)
    yield written("x", annotated)


def hdf5_seeds():
    import h5py
    import hdf5plugin

    def file(fill, **options):
        def write(path):
            with h5py.File(path, "w", **options) as root:
                fill(root)

        return write

    def records(root):
        root["X"] = MATRIX
        root["obs"] = np.array([(b"a", 1, True)] * 4, [("index", "S2"), ("kind", ">i1"), ("flag", "?")])
        root["var"] = np.array([(b"g", (1, 2))] * 3, [("index", "S1"), ("pair", "f4", 2)])
        root["uns/kind_categories"] = [b"x", b"y"]

    def tenx(root):
        parts = {"data": [1, 2], "indices": [0, 2], "indptr": [0, 1, 2], "shape": [3, 2], "barcodes": [b"A", b"C"]}
        root.create_group("m").update({**parts, "gene_names": np.array([b"a", b"b", b"c"])})
        root["link"] = h5py.SoftLink("/m")

    storages = [
        {},
        {"dtype": ">i2", "chunks": (1, 2), "fillvalue": 3},
        {"chunks": (4, 3), "compression": "lzf", "shuffle": True},
        {"chunks": (2, 3), "compression": "gzip", "fletcher32": True, "maxshape": (None, 3)},
        {"dtype": "i4", "chunks": (2, 2), "scaleoffset": 0, "maxshape": (None, None)},
        {"chunks": (4, 3), **hdf5plugin.Blosc()},
        {"chunks": (4, 3), **hdf5plugin.LZ4()},
    ]
    for storage in storages:
        for version in ["earliest", "latest"]:
            yield written("x.h5", file(lambda root: root.create_dataset("x", data=MATRIX, **storage), libver=version))
    yield written("x.h5", file(records, userblock_size=512))
    yield written("x.h5", file(tenx), "key=link")
    yield written("x.h5ad", cells("csc").write_h5ad)
    for kind in ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA", "NETCDF4"]:
        options = {"format": kind, "engine": "netcdf4", "unlimited_dims": ["time"]}
        yield written("x.nc", lambda path: climate("noleap").to_netcdf(path, **options))


def arrow_tables():
    """Tables of a few columns each, which between them have every kind."""
    import pyarrow as pa

    numbers, words = [1, None, 3, 3, 3, 3, 3, 3, 3, 70], ["a", None, "", "longer than twelve", *"bbbbbb"]
    exact = [number and decimal.Decimal(number) / 4 for number in numbers]
    days = [number and datetime.date(2000, 1, 1) + datetime.timedelta(number) for number in numbers]
    rows = [[1.5, float(row)] for row in range(10)]
    columns = [
        [pa.array(range(10), "int32"), pa.array(numbers, "float64"), pa.array(words)],
        [pa.array(numbers, "uint8"), pa.array(numbers, "int64"), pa.array([True, None] * 5)],
        [pa.array(exact, pa.decimal128(9, 2)), pa.array(exact, pa.decimal128(30, 2)), pa.array(np.ones(10, "f2"))],
        [pa.array(days), pa.array(numbers, pa.timestamp("us", "UTC")), pa.array(numbers, pa.duration("s"))],
        [pa.array(words).dictionary_encode(), pa.array(numbers, "float32").dictionary_encode(), pa.nulls(10)],
        [pa.array(words, pa.string_view()), pa.array(words, pa.large_binary()), pa.array(range(10))],
        [pa.array(rows, pa.list_(pa.float32(), 2)), pa.array(words, pa.large_string())],
        [pa.array(rows), pa.array([{"x": number, "y": ["z"]} for number in numbers])],
    ]
    return [pa.table(arrays, list("abc")[: len(arrays)]) for arrays in columns]


def parquet_seeds():
    import pyarrow as pa
    import pyarrow.parquet as pq

    def seed(table, **options):
        options = {"compression": "none", "store_schema": False, **options}
        return written("x.parquet", lambda path: pq.write_table(table, path, **options))

    tables = arrow_tables()
    for table in tables:
        yield seed(table, use_deprecated_int96_timestamps=True)
        yield seed(table, use_dictionary=False, data_page_version="2.0", data_page_size=1, write_batch_size=6)
    for compression in ["snappy", "zstd", "gzip", "lz4", "brotli"]:
        yield seed(tables[0], compression=compression, row_group_size=6, write_statistics=False)
    for strings in ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]:
        encodings = {"a": "DELTA_BINARY_PACKED", "b": "BYTE_STREAM_SPLIT", "c": strings}
        yield seed(tables[0], use_dictionary=False, column_encoding=encodings)
    yield seed(tables[2], store_decimal_as_integer=True, write_page_checksum=True)
    yield seed(tables[3], store_schema=True)
    yield seed(tables[6], store_schema=True)
    yield seed(pa.Table.from_pandas(tables[1].to_pandas().set_index("b")))
    vector = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0]}
    vectors = pa.table({"features": [vector, {"type": 0, "size": 2, "indices": [1], "values": [3.0]}]})
    yield written("x.parquet", lambda path: pq.write_table(vectors, path), "columns=features.values")


def arrow_seeds():
    import pyarrow as pa

    def seed(table, start, compression=None):
        sink = io.BytesIO()
        with start(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table, 6)
        return given({"x.arrow": sink.getvalue()})

    for table, compression in zip(arrow_tables(), ["lz4", "zstd"] * 4, strict=True):
        yield seed(table, pa.ipc.new_stream)
        yield seed(table, pa.ipc.new_file, compression)


def csv_seeds():
    yield from text_seeds()
    text = 'a,b,c,d\n1,2.50,2024-02-29,true\n-7,NA,1999-12-31 23:59:59.5,\n,"1e3",2000-01-01T00:00+01:00,"x,""y"\n'
    yield given({"x.csv": text})
    yield given({"x.tbl": "1|2020-01-01|0.10|\n2|2020-01-02|7.25|\n"}, "header=0;names=x,y;nulls=-,2;comment=//")
    yield given({"1.csv": "a,b\n1,\n", "2.csv": "b,a\nx,1.5\n", "3.csv": ""})
    for types in ["a:int8,b:decimal,c:instant,d:string", "a:uint64,b:float32,c:seconds", "a:duration,c:local"]:
        yield given({"x.csv": text}, f"types={types}")


def edges_seeds():
    yield given({"x.txt": "# From To\n0\t1\n1\t2\n"})
    yield given({"x.csv": "src,dst,weight\n5,70,0.5\n70,-9,2\n"}, "directed=0;header=1")
    yield given({"x.txt": "a b 1\nb c 2\nc a 3\n"})
    yield given({"x.txt": "1501.0010 1501.0020\n1501.0020 7.5\n"})
    yield given({"x.mtx": "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"})


def words_seeds():
    for path in sorted(ROOT.glob("crates/girih-ir/tests/files/*.ir")):
        parameters, *cases = path.read_text().split("\n## ")
        for case in cases:
            for body in case.partition("\n")[2].split("# becomes:"):
                yield given({"program": f"{parameters}\n{body}"})
    for subscripts, shapes in [("ij,jk->ik", "23,32"), ("...ii", "122"), ("a...,b...,ab->...b", "231,23,22")]:
        yield given({"subscripts": subscripts}, f"shapes={shapes}")
    texts = {"memory": "1.5 GiB", "threads": "4", "device": "cpu+cuda:1", "tier": "quick", "interval": "-1y2mo3d4ns"}
    texts |= {"decimal": "-12.3456", "int8": "+12", "bool": "True", "float32": "1e-3", "date": "2024-02-29"}
    texts |= {"instant": "2024-02-29T12:30:00.5+01:00", "local": "2024-03-31 02:30", "density_threshold": "0.5"}
    for name, text in texts.items():
        yield given({name: text})
    yield given({"local": "31/03/2024 02:30 +0100", "date": "1/2/2003 00:00 +0000"}, "format=%d/%m/%Y %H:%M %z")


C_LOOPS = [
    "for (int i = 1; i < n; i++) x[i] += x[i - 1] * 0x10 + 1.5e3f;",
    "double s = 0; for (int i = n - 1; i >= 0; i -= 2) { if (x[i] > s) s = x[i]; else continue; } *x = s;",
    "for (int i = 0; i < n; ++i) for (int j = 0; j <= i; j++) a[i][j] = sqrt(a[j][i]) + x[i * n + j];",
    "int k = 0; while (k < n) { p->count[(int) x[k] % 4]++; k++; } do { *x++ = k ? 'a' : -k; } while (--k);",
    "for (double *q = x; q != x + n; q++) switch (n) { case RED: g(q); break; default: goto end; } end: return;",
]


def advisor_seeds():
    for name in ["catalogue", "samples"]:
        for function in re.findall(r"^def .*\n(?:(?: .*)?\n)+", (ROOT / f"tests/loops/{name}.py").read_text(), re.M):
            yield given({"x.py": "import math\nimport numpy as np\n" + function})
    start = "typedef struct { int count[4]; } P; enum { RED = 2 }; static void g(double *q) { q[0] = sizeof(P); }\n"
    for loops in C_LOOPS:
        yield given({"x.c": f"{start}void f(int n, double *restrict x, float a[n][8], P *p) {{ {loops} }}\n"})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    target, folder = sys.argv[1:]
    seeds = list(globals()[f"{target}_seeds"]())
    Path(folder).mkdir(parents=True)
    for number, seed in enumerate(seeds):
        Path(folder, str(number)).write_bytes(seed)
