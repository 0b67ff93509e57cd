"""Tables in files that pyarrow and Polars write, and files of ours that they read."""

import datetime as dt
import gzip
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import girih as gr
from helpers import run_within

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
WORDS = np.array(["", "a", 'say "hi", twice', "two\nlines", " é ", "NA", "a string that no view holds inline"])


def every_type(rows=30_000, nulls=0.2):
    random = np.random.default_rng(rows)

    def column(values, kind=None):
        array = pa.array(values, mask=random.random(rows) < nulls)
        return array.cast(kind) if kind else array

    def whole_range(name):
        return random.integers(np.iinfo(name).min, np.iinfo(name).max, rows, name, endpoint=True)

    def decimals(precision, scale):
        numbers = random.integers(1 - 10**precision, 10**precision, rows).tolist()
        return column([Decimal(number).scaleb(-scale) for number in numbers], pa.decimal128(precision, scale))

    times = random.integers(-(10**9), 10**9, rows)
    return pa.table(
        {name: column(whole_range(name)) for name in INTEGERS}
        | {
            "runs": column(np.arange(rows) // 700),
            "bool": column(random.random(rows) < 0.3),
            "float32": column(random.normal(size=rows).astype("float32")),
            "float64": column(random.normal(size=rows)),
            "word": column(random.choice(WORDS, rows)),
            "name": column([f"row {number}" for number in times]),
            "date": column((times // 50_000).astype("int32"), pa.date32()),
            "naive": column(times * 1001, pa.timestamp("us")),
            "zoned": column(times * 999_983, pa.timestamp("ns", "Europe/Oslo")),
            "duration": column(times, pa.duration("ms")),
            "cents": decimals(7, 2),
            "long": decimals(18, 5),
        }
    )


@pytest.fixture(scope="module", params=[0, 0.2], ids=["full", "nulls"])
def table(request):
    return every_type(nulls=request.param)


def check(actual, expected):
    assert actual.column_names == expected.column_names
    for name, found, wanted in zip(actual.column_names, actual.columns, expected.columns, strict=True):
        is_text = pa.types.is_string(wanted.type) or pa.types.is_string_view(wanted.type)
        assert found.equals(wanted.cast(pa.large_string()) if is_text else wanted), name


def read(path, **options):
    return gr.table.open(path, **options).compute()


def read_text(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read(tmp_path / name, **options).to_pydict()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "compression": "none"},
        {"data_page_version": "2.0", "compression": "zstd", "data_page_size": 1000, "row_group_size": 7001},
        {"data_page_version": "2.0", "use_dictionary": False, "compression": "lz4"},
        {"dictionary_pagesize_limit": 2000, "compression": "gzip", "write_page_checksum": True},
        {"write_statistics": False, "store_decimal_as_integer": True, "compression": "brotli"},
    ],
    ids=str,
)
def test_parquet_from_pyarrow(tmp_path, table, options):
    pq.write_table(table, tmp_path / "t.parquet", **options)
    check(read(tmp_path / "t.parquet"), table)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "columns"),
    [
        ("DELTA_BINARY_PACKED", [*INTEGERS, "runs", "date", "zoned"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["word", "name"]),
        ("DELTA_BYTE_ARRAY", ["word", "name", "long"]),
        ("BYTE_STREAM_SPLIT", ["float32", "float64", "int16", "uint64", "cents"]),
        ("RLE", ["bool"]),
    ],
)
def test_the_rarer_encodings(tmp_path, table, encoding, columns, version):
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
    pq.write_table(table.select(columns), tmp_path / "t.parquet", **options)
    check(read(tmp_path / "t.parquet"), table.select(columns))


def test_instants_of_96_bits(tmp_path):
    instants = pa.table({"at": pa.array([dt.datetime(9999, 12, 31), None, dt.datetime(1600, 1, 2, 3, 4, 5, 6)])})
    pq.write_table(instants, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    check(read(tmp_path / "t.parquet"), instants)


@pytest.mark.parametrize("form", ["parquet", "feather", "memory"])
def test_types_that_are_converted(tmp_path, form):
    stored = pa.table(
        {
            "half": pa.array(np.array([1.5, 0, -2], "float16"), mask=np.array([False, True, False])),
            "wide": pa.array([Decimal("1.25"), None, Decimal(-(2**70))], pa.decimal128(38, 2)),
            "day": pa.array([dt.date(1960, 1, 2), None, dt.date(2024, 2, 29)], pa.date64()),
            "coded": pa.array(["b", None, "a"]).dictionary_encode(),
            "coded numbers": pa.array([7, None, 7]).dictionary_encode(),
            "no words": pa.array([None] * 3, pa.string()).dictionary_encode(),
            "nothing": pa.nulls(3),
        }
    )
    if form != "memory":
        {"parquet": pq.write_table, "feather": pa.feather.write_feather}[form](stored, tmp_path / "t")
    found = gr.table.from_arrow(stored).compute() if form == "memory" else read(tmp_path / "t")
    assert found.to_pydict() == stored.to_pydict() | {"wide": [1.25, None, -(2.0**70)]}
    assert found.schema.types[:3] == [pa.float32(), pa.float64(), pa.date32()]


@pytest.mark.parametrize("write", [pq.write_table, pa.feather.write_feather])
def test_nested_columns_can_be_left_out(tmp_path, write):
    nested = {"list": [[1, 2], []], "pair": [{"a": 1, "b": "x"}, None], "bytes": [b"\xff", b""]}
    write(pa.table({"n": [1, 2]} | nested | {"s": ["a", None]}), tmp_path / "t")
    assert gr.table.open(tmp_path / "t").select("s", "n").compute().to_pydict() == {"s": ["a", None], "n": [1, 2]}


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_feather_from_pyarrow(tmp_path, table, compression):
    pa.feather.write_feather(table, tmp_path / "t.feather", compression=compression, chunksize=17_001)
    check(read(tmp_path / "t.feather"), table)


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_whose_dictionary_changes(tmp_path, deltas):
    parts = [["a", "b", "a"], ["a", "b", "c", None], ["d"]]
    batches = [pa.record_batch({"s": pa.array(part).dictionary_encode()}) for part in parts]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=deltas)
    with pa.ipc.new_stream(tmp_path / "t.arrows", batches[0].schema, options=options) as stream:
        for batch in batches:
            stream.write(batch)
    assert read(tmp_path / "t.arrows")["s"].to_pylist() == [word for part in parts for word in part]


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_files_from_polars(tmp_path, table, method):
    getattr(pl.from_arrow(table), method)(tmp_path / "t", compression="zstd")
    check(read(tmp_path / "t"), table)


def test_slices_of_arrow_in_memory(table):
    stored = pa.concat_tables([table.slice(3, 1001), table.slice(9, 0), table.slice(20_005)])
    check(gr.table.from_arrow(stored).compute(), stored)


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.feather"])
def test_others_read_what_is_saved(tmp_path, table, name):
    gr.table.from_arrow(table).save(tmp_path / name)
    is_parquet = name.endswith("parquet")
    check((pq.read_table if is_parquet else pa.feather.read_table)(tmp_path / name), table)
    assert (pl.read_parquet if is_parquet else pl.read_ipc)(tmp_path / name).equals(pl.from_arrow(table))
    check(read(tmp_path / name), table)


def as_inferred(table):
    """The columns whose types text can tell."""
    plain = table.select(["int64", "uint64", "bool", "float64", "word", "name", "date", "naive"])
    return plain.append_column("zoned", table["zoned"].cast(pa.timestamp("ns", "UTC")))


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "polars, quoted", "ours"])
@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_text_keeps_values_and_types(tmp_path, table, writer, name):
    table, path, separator = as_inferred(table), tmp_path / name, "," if name == "t.csv" else "\t"
    if writer == "pyarrow":
        pa.csv.write_csv(table, path, pa.csv.WriteOptions(delimiter=separator))
    elif writer == "ours":
        gr.table.from_arrow(table).save(path)
        assert pl.read_csv(path, separator=separator, infer_schema=False)["word"].to_list() == table["word"].to_pylist()
    else:
        style = {"quote_style": "non_numeric", "line_terminator": "\r\n", "include_bom": True}
        pl.from_arrow(table).write_csv(path, separator=separator, **(style if "quoted" in writer else {}))
    check(read(path), table)


@pytest.mark.parametrize("cells", [["007", "=1+1", "'-x", "", None, "#1", "true"], ["a\0b"], [None, 1, None, None], []])
def test_a_lone_column_comes_back_from_text(tmp_path, cells):
    gr.table.from_arrow(pa.table({"2020": pa.array(cells, None if cells else pa.string())})).save(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv").to_pydict() == {"2020": cells}


def test_options_for_text(tmp_path):
    options = {"separator": ":", "has_header": False, "null_values": ["-"], "comment_prefix": "//"}
    found = read_text(tmp_path, "// x\na:1\n-:NA\nb:-\n", new_columns=["key"], **options)
    assert found == {"key": ["a", None, "b"], "column_2": ["1", "NA", None]}
    assert read_text(tmp_path, "zip\n02134\n", schema_overrides={"zip": pa.int32()}) == {"zip": [2134]}
    with pytest.raises(gr.FormatError, match=r't.csv: line 3, column 2: "x" cannot be read as int32.*"b"'):
        read_text(tmp_path, "a,b\n1,2\n3,x\n", schema_overrides={"b": pa.int32()})


def test_a_list_of_edges(tmp_path):
    found = read_text(tmp_path, "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n", "web.txt")
    assert found == {"column_1": [0, 1], "column_2": [1, 2]}


def test_shards_of_text_share_their_types(tmp_path):
    (tmp_path / "part-9.csv.gz").write_bytes(gzip.compress(b"a,b\n1,2\n"))
    (tmp_path / "part-10.csv").write_text("b,a\nx,2.5\n")
    (tmp_path / "part-11.csv").write_text("a,b\n")
    (tmp_path / "part-12.csv").touch()
    assert read(tmp_path).to_pydict() == {"a": [1.0, 2.5], "b": ["2", "x"]}


def test_shards_must_agree(tmp_path):
    for number, values in enumerate([[None], ["x"], [None]]):
        pq.write_table(pa.table({"a": values}), tmp_path / f"{number}.parquet")
    assert read(tmp_path)["a"].to_pylist() == [None, "x", None]
    pq.write_table(pa.table({"a": [1]}), tmp_path / "3.parquet")
    with pytest.raises(gr.FormatError, match=r'3.parquet: the column "a" is int64 here, but string'):
        gr.table.open(tmp_path)


def test_a_filter_reads_only_the_row_groups_that_it_needs(tmp_path):
    path, rows = tmp_path / "t.parquet", 400_000
    stored = pa.table({"n": np.arange(rows), "x": np.random.default_rng(0).random(rows)})
    pq.write_table(stored, path, row_group_size=10_000)
    found = gr.table.open(path).filter((gr.col("n") >= 19_999) & (gr.col("n") < 20_002)).compute()
    check(found, stored.slice(19_999, 3))
    assert 0 < gr.last_run().to_dict()["bytes_read"] < path.stat().st_size / 5


@pytest.mark.parametrize("form", ["parquet", "feather", "csv"])
def test_one_large_row_group_is_read_within_the_limit(tmp_path, form):
    rows, path = 6_000_000, tmp_path / f"t.{form}"
    numbers = pa.array(np.arange(rows) * 7)
    stored = pa.table({"n": numbers, "s": numbers.cast(pa.string()), "x": np.ones(rows)})
    stored = stored.set_column(1, "s", pc.binary_join_element_wise("row", stored["s"], " "))
    match form:
        case "parquet":
            pq.write_table(stored, path, row_group_size=rows)
        case "feather":
            pa.feather.write_feather(stored, path, chunksize=rows)
        case "csv":
            pa.csv.write_csv(stored, path)
    work = "gr.table.open(arguments[0]).filter(gr.col('s').str.ends_with('7')).save(arguments[1])"
    run_within(64, work, path, tmp_path / "out.parquet", setup="import pyarrow")
    assert pq.read_table(tmp_path / "out.parquet")["n"].equals(stored["n"].take(np.arange(1, rows, 10)))
    path.unlink()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_threads_change_no_bit_where_decoded_blocks_barely_fit(tmp_path, suffix):
    random, path = np.random.default_rng(0), tmp_path / f"numbers.{suffix}"
    table = pa.table({name: random.standard_normal(600_000) * 10 ** random.uniform(0, 6, 600_000) for name in "abcd"})
    if suffix == "csv":
        pyarrow.csv.write_csv(table, path)
    else:
        pq.write_table(table, path, row_group_size=150_000)

    def totals(memory, threads):
        with gr.options(memory=memory, threads=threads):
            sums = (gr.col("a") * gr.col("b")).sum(), (gr.col("c") + gr.col("d")).sum()
            return gr.table.open(path).select(*sums).compute().to_pylist()

    for memory in ["16MB", "24MB", "48MB"]:
        assert totals(memory, 1) == totals(memory, 3) == totals(memory, 8)
