"""Operations on whole tables: their rows and their order, matrices, plans and the memory limit."""

import datetime as dt
from functools import partialmethod

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import girih as gr
from girih import col
from girih.table import from_arrow
from helpers import check_near, needs, run_within
from table_helpers import check_rows, mixed_table, rows_of


@pytest.fixture(scope="module")
def mixed():
    return mixed_table(500, seed=3)


@pytest.fixture(scope="module")
def large():
    return mixed_table(100_000, seed=3)


@pytest.mark.parametrize(
    "source",
    [
        "t.sort('word')",
        "t.sort(c('real') % 3, 'name', descending=[True, False], nulls_last=True)",
        "t.sort('day', descending=True).head(9)",
        "t.sort('word').slice(3, 4)",
        "t.filter('flag').tail(7)",
        "t.filter('flag').slice(-1000, 900)",
        "t.filter(c('real') > c('real').mean(), small=1).with_row_index('n', 5)",
        "t.unique(['small', 'word'], keep='first', maintain_order=True)",
        "t.unique('word', keep='last', maintain_order=True)",
        "t.unique('medium', keep='none', maintain_order=True)",
        "t.drop_nulls()",
        "t.drop_nulls(['small', 'word']).drop('day', 'price').rename({'small': 'word', 'word': 'small'})",
        "t.drop('price').fill_null(0)",
        "t.fill_null('?')",
        "t.cast({'small': f.Float32, 'flag': f.UInt8})",
        "t.select(f.len(), c('word').max(), c('day').min(), c('flag').any(), c('name').first(), one=1)",
        "t.head(0).select(c('small').sum(), c('real').mean(), c('word').min(), c('name').last(), f.len())",
        "t.group_by('word').last().sort('word')",
        "t.group_by(odd=c('medium') % 2).agg(((c('real') - c('real').mean()) ** 2).sum(), c('flag').all()).sort('odd')",
        "t.group_by('small').agg(c('real').var(), c('medium').std(0), c('name').null_count()).sort('small')",
        "t.select('small', 'medium', 'real', 'word').unpivot(['small', 'real'], index='word')",
        "t.select('small').head(4).join(t.select('small', 'word').head(3), how='cross')",
        "f.concat([t.select('small').head(9), t.select('word').tail(9)], how='horizontal')",
    ],
)
def test_as_in_polars(mixed, source, monkeypatch):
    # Polars keeps the order of ties only when it is asked to.
    monkeypatch.setattr(pl.DataFrame, "sort", partialmethod(pl.DataFrame.sort, maintain_order=True))
    expected = eval(source, {"t": pl.from_arrow(mixed), "f": pl, "c": pl.col})
    actual = eval(source, {"t": from_arrow(mixed), "f": gr.table, "c": col})
    assert actual.columns == expected.columns
    check_rows(actual, expected)


@pytest.mark.parametrize("memory", [None, "10MB"])
@pytest.mark.parametrize("keys", [["medium"], ["name"], ["wide", "flag", "real"]])
def test_the_order_of_joins_and_groups_depends_on_no_method(large, keys, memory):
    whole, few = large.select([*keys, "word", "day"]), large.select([*keys, "word"]).slice(5, 9000)
    for left, right, how in [(whole, whole, "left"), (few, whole, "inner"), (whole, few, "anti")]:
        expected = pl.from_arrow(left).join(pl.from_arrow(right), keys, how, maintain_order="left_right")
        with gr.options(memory=memory):
            batches = list(from_arrow(left).join(from_arrow(right), keys, how).iter_batches())
        assert pl.from_arrow(pa.Table.from_batches(batches)).equals(expected)
    with gr.options(memory=memory):
        batches = list(from_arrow(whole).group_by(keys).agg(col("word").first()).iter_batches())
    expected = pl.from_arrow(whole).group_by(keys).agg(pl.col("word").first()).sort(keys)
    assert pl.from_arrow(pa.Table.from_batches(batches)).equals(expected)


def test_many_strings_sort_by_their_bytes():
    random = np.random.default_rng(0)
    starts = np.array(["", "a", "a\0", "https://example.org/a/long/common/path/", "é" * 7, "x" * 500], object)
    texts = list(starts[random.integers(0, 6, 150_000)] + random.integers(0, 10**5, 150_000).astype(str).astype(object))
    table = from_arrow({"s": [*texts, *starts]})
    assert table.sort("s").compute()["s"].to_pylist() == sorted([*texts, *starts], key=str.encode)
    assert rows_of(table.select(low=col("s").min(), high=col("s").max())) == [("", max(texts, key=str.encode))]


def test_long_strings_sort_by_their_ends():
    texts = ["é" * 20_000 + str(number * 7 % 300) for number in range(300)] + ["é" * 20_000, "é" * 3473]
    assert from_arrow({"s": texts}).sort("s").compute()["s"].to_pylist() == sorted(texts)


def test_vectors_are_masks_and_never_lists_of_constants():
    table = from_arrow({"x": [3, 1, 2], "y": [1, None, 4]})
    for mask in ([True, False, True], pd.Series([True, False, True]), table.to_vector("x") > 1):
        assert rows_of(table.filter(mask, col("x") < 3)) == [(2, 4)]
    for values in (np.arange(3), [3, 2, 1]):
        with pytest.raises(TypeError, match=r"with_columns|not values"):
            table.sort(values)
    assert rows_of(table.select(pd.Index(["y"])).fill_null(strategy="mean")) == [(1,), (2.5,), (4,)]


def test_the_first_rows_of_a_vast_join():
    numbers = from_arrow({"n": np.arange(1_000_000)})
    assert rows_of(numbers.join(numbers.head(100_000), how="cross").with_row_index().head(2)) == [(0, 0, 0), (1, 0, 1)]


def test_wide_tables_and_many_categories_keep_to_the_limit():
    setup = """
        import pyarrow as pa
        values = np.arange(60_000.0) % 50_000
        wide = gr.table.from_arrow({f"c{n}": pa.array(values + n, mask=values == n) for n in range(60)})
        ids = gr.table.from_arrow({"id": np.arange(1_500_000)})
    """
    work = """
        assert wide.unique().height == wide.group_by("c0").mean().persist().height == 50_000
        assert ids.to_matrix(one_hot="id").shape[1] == 1_500_000
    """
    run_within(32, work, setup=setup)


def test_the_dictionaries_of_many_keys_keep_to_the_limit(tmp_path):
    texts = pa.array([f"{number % 12_000:0100d}" for number in range(12_500)])
    pq.write_table(pa.table({f"c{n}": texts for n in range(40)}), tmp_path / "t.parquet")
    run_within(32, 'assert gr.table.open(arguments[0] + "/t.parquet").unique().height == 12_000', tmp_path)


def test_many_columns_of_strings_are_sorted_within_the_limits_on_memory_and_files(tmp_path):
    texts = pa.array([f"{number:040d}" for number in np.random.default_rng(0).permutation(8000)])
    pq.write_table(pa.table({f"c{n}": texts for n in range(200)}), tmp_path / "t.parquet")
    setup = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    """
    work = 'gr.table.open(arguments[0] + "/t.parquet").sort("c0").save(arguments[0] + "/out.parquet")'
    run_within(48, work, tmp_path, setup=setup)
    expected = sorted(texts.to_pylist())
    assert all(column.to_pylist() == expected for column in pq.read_table(tmp_path / "out.parquet").columns[::19])


@pytest.mark.parametrize("layout", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("late", [[], ["A"], ["seventh+"]])
def test_few_groups_of_many_rows(layout, late):
    """The first rows have all the keys, or lack one that is short, or one that is a short one and a byte more."""
    random, rows = np.random.default_rng(0), 70_001
    keys = np.array(["", "a", "a\0", "ab", "é", "seventh"], object)[random.integers(6, size=rows)]
    keys[50_000 : 50_000 + len(late)] = late
    values = pa.array(random.normal(size=rows), mask=random.random(rows) < 0.1)
    data = pa.table({"k": pa.array(keys, layout), "v": values})

    def query(table, column):
        names = ["sum", "count", "min", "max", "var", "first", "last"]
        kept = table.filter((column("v") < 1).fill_null(True) | (column("k") != "a"))
        return kept.group_by("k").agg([getattr(column("v"), name)().alias(name) for name in names]).sort("k")

    check_rows(query(from_arrow(data), col), query(pl.from_arrow(data), pl.col))


def test_keys_at_the_ends_of_their_types():
    ends = [-(2**63), 2**63 - 1, None, 0]
    data = pa.table(
        {"a": [a for a in ends for _ in ends] * 2, "b": ends * 8, "u": pa.array([2**64 - 1, 0] * 16, pa.uint64())}
    )
    table, frame = from_arrow(data), pl.from_arrow(data)
    for keys in (["a"], ["u"], ["a", "b", "u"]):
        check_rows(table.group_by(keys).len(), frame.group_by(keys).len().sort(keys))
        check_rows(table.join(table, keys), frame.join(frame, keys, maintain_order="left_right"))
    with pytest.raises(TypeError, match=r'cannot join "a" \(int64\) with "u" \(uint64\)'):
        table.join(table, left_on="a", right_on="u")
    with pytest.raises(TypeError, match="cannot hold both int64 and uint64"):
        table.select("a").union(table.select(a="u"))


def test_results_do_not_depend_on_threads(large):
    query = from_arrow(large).group_by("word", "small").agg((col("real") / 7).sum(), (col("wide") / 3).var())
    with gr.options(threads=1):
        alone = query.compute()
    with gr.options(threads=5):
        assert query.compute().equals(alone)


def test_a_table_that_is_used_twice_is_computed_once():
    table = from_arrow({"k": [1, 1, 2], "v": [1.0, 3.0, 5.0]})
    for _ in range(25):
        table = table.with_columns(col("v") + col("v").min().over("k") * 0)
    assert rows_of(table) == [(1, 1.0), (1, 3.0), (2, 5.0)]


def test_wrangling():
    table = from_arrow({"id": [1, 2, 3], "who": ["Ash, Tree", "Elm", None], "code": ["a-12", "b", "c-7"]})
    split = table.split("who", ", ", ["first", "second"])
    assert split.compute().to_pydict() == {
        "id": [1, 2, 3],
        "first": ["Ash", "Elm", None],
        "second": ["Tree", None, None],
        "code": ["a-12", "b", "c-7"],
    }
    assert rows_of(split.merge(["second", "id"], "both", "/").select("both")) == [("Tree/1",), ("2",), ("3",)]
    extracted = table.extract("code", r"(?P<letter>\w)-(?P<number>\d+)").cast({"number": int})
    assert rows_of(extracted.select("letter", "number")) == [("a", 12), (None, None), ("c", 7)]
    with pytest.raises(ValueError, match="has 1 group"):
        table.extract("code", "(a)")


@pytest.mark.parametrize("how", ["sum", "mean", "first", "max"])
def test_pivot(mixed, how):
    data = mixed.select(["medium", "word", "real", "name"]).drop_null()
    values = "name" if how == "max" else "real"
    wide = from_arrow(data).pivot("word", index="medium", values=values, aggregate_function=how)
    expected = pl.from_arrow(data).pivot(
        "word", index="medium", values=values, aggregate_function=how, sort_columns=True
    )
    assert wide.columns == expected.columns
    # Polars has a sum of zero for a cell without rows.
    check_rows(wide.fill_null(0) if how == "sum" else wide, expected)


def test_pivot_undoes_unpivot():
    table = from_arrow({"k": ["x", None], "a": [1, 2], "b": [None, 4]})
    long = table.unpivot(index="k")
    assert long.pivot("variable", index="k").compute().to_pydict() == table.compute().to_pydict()
    chosen = long.pivot("variable", ["b", "c"], values="value", aggregate_function="max")
    assert chosen.compute().to_pydict() == {"k": ["x", None], "b": [None, 4], "c": [None, None]}
    with pytest.raises(ValueError, match="several rows have k = null and variable = a"):
        gr.table.concat([long, long]).pivot("variable", index="k")


def test_tables_come_from_and_go_to_other_libraries(mixed):
    assert pl.DataFrame(from_arrow(pl.from_arrow(mixed))).equals(pl.from_arrow(mixed))
    frame = pd.DataFrame({"a": [1.5, None], "t": pd.to_datetime(["2020-01-01", None]), "c": pd.Categorical(["x", "y"])})
    assert rows_of(from_arrow(frame).filter(col("t") >= pd.Timestamp("2020-01-01"))) == [
        (1.5, dt.datetime(2020, 1, 1), "x")
    ]
    assert rows_of(from_arrow(pl.DataFrame({"a": [1], "n": [None]}))) == [(1, None)]
    nested = from_arrow({"n": [1], "l": [[1]], "z": [None]})
    assert rows_of(nested.drop("l")) == [(1, None)]
    with pytest.raises(TypeError, match=r'"l" holds .*`drop` it'):
        nested.compute()


def test_matrices_and_back(mixed):
    table, frame = from_arrow(mixed).filter("flag"), pl.from_arrow(mixed).filter("flag")
    names = ["real", "small", "price"]
    matrix = table.to_matrix(names)
    assert matrix.shape == (None, 3)
    assert from_arrow(mixed).to_matrix(names, dtype=gr.float32).shape == (500, 3)
    np.testing.assert_array_equal(matrix, frame.select(pl.col(names).cast(float)).to_numpy())
    assert gr.table.from_array(matrix).columns == names
    doubled = table.with_columns(twice=2 * matrix[:, 0], real=np.zeros(frame.height)).fill_nan(None)
    check_rows(doubled, frame.with_columns(twice=2 * pl.col("real"), real=0.0))
    assert table.drop_nulls().to_vector("small").compute().dtype == np.int32
    with pytest.raises(ValueError, match='"n" has nulls'):
        from_arrow({"n": [1, None]}).to_vector("n").compute()
    with pytest.raises(TypeError, match='"word" holds string'):
        table.to_matrix(["real", "word"])
    with pytest.raises(ValueError, match="cannot be given columns of 3 rows"):
        table.with_columns(x=np.ones(3)).compute()


def test_one_hot():
    table = from_arrow({"x": [1.0, 2.0, 3.0, 4.0], "s": ["b", None, "a", "b"], "n": [7, 7, 9, 8]}).filter(col("x") > 1)
    matrix = table.to_matrix(["s", "x"], one_hot={"s": None, "n": [9, 7]})
    assert matrix.is_sparse
    assert matrix.labels(1)["name"].to_pylist() == ["s=a", "s=b", "x", "n=9", "n=7"]
    expected = np.array([[0, 0, 2, 0, 1], [1, 0, 3, 1, 0], [0, 1, 4, 0, 0]])
    np.testing.assert_array_equal(matrix.compute().toarray(), expected)
    np.testing.assert_array_equal(gr.sum(matrix, axis=0), expected.sum(0))
    with pytest.raises(TypeError, match=r"cannot hold 7\.5"):
        table.to_matrix(["x"], one_hot={"n": [7.5]})


def test_triples():
    table = from_arrow({"user": ["v", "u", "v", None], "item": [30, 10, 30, 2], "stars": [1, 2, 4, 5]})
    matrix = table.to_sparse("user", "item", "stars")
    assert matrix.compute().toarray().tolist() == [[2, 0], [0, 5]]
    assert [matrix.labels(axis).to_pydict() for axis in (0, 1)] == [{"user": ["u", "v"]}, {"item": [10, 30]}]
    assert table.to_sparse("stars", "item", shape=(6, 31)).compute().sum(0)[30] == 2
    with pytest.raises(IndexError, match="30"):
        table.to_sparse("stars", "item", shape=(6, 30)).compute()


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    path, random, rows = tmp_path_factory.mktemp("sales") / "sales.parquet", np.random.default_rng(0), 1_000_000
    columns = {
        "n": np.arange(rows),
        "shop": random.integers(0, 50, rows),
        "x": random.random(rows),
        "y": random.random(rows),
    }
    pq.write_table(pa.table(columns), path, row_group_size=100_000, compression="none", use_dictionary=False)
    return path, columns


def test_only_what_is_needed_is_read(sales):
    table = gr.table.open(sales[0])
    query = table.rename({"n": "m"}).filter(col("m").is_between(250_000, 399_999)).select(col("x").sum())
    assert f"read 200000 of 1000000 rows of {sales[0]}: n, x\n" in query.explain()
    check_near(rows_of(query)[0][0], sales[1]["x"][250_000:400_000].sum())
    assert gr.last_run().to_dict()["bytes_read"] < 1.1 * 200_000 * 16
    assert table.filter(col("x") > 0.5).head(3).compute().num_rows == 3
    assert gr.last_run().to_dict()["bytes_read"] < sales[0].stat().st_size / 3
    assert table.with_row_index().filter(col("n") >= 900_000).head(1).compute()["index"].to_pylist() == [900_000]


def test_a_filter_a_join_and_a_gram_matrix_take_one_pass(sales):
    path, columns = sales
    shops = from_arrow({"shop": np.arange(0, 50, 2), "size": np.arange(25.0)})
    X = gr.table.open(path).filter(col("x") < 0.5).join(shops, "shop").to_matrix(["x", "y", "size"])
    plan = gr.explain(X.T @ X)
    assert plan.loops == 1
    assert "inner join" in str(plan)
    kept = (columns["x"] < 0.5) & (columns["shop"] % 2 == 0)
    expected = np.column_stack([columns["x"], columns["y"], columns["shop"] / 2])[kept]
    with gr.options(memory="24MB"):
        check_near(X.T @ X, expected.T @ expected)
    report = gr.last_run().to_dict()
    assert report["bytes_spilled"] == 0
    # A page that two tasks share is read again if it has left the cache, which depends on their timing.
    assert 0.95 < report["bytes_read"] / 24e6 < 1.3


@needs("opencl")
def test_a_query_on_a_device(mixed):
    shops = from_arrow({"small": pa.array([1, 2], pa.int32()), "size": [0.5, 2.0]})
    query = (
        from_arrow(mixed)
        .filter(col("word") > "a")
        .join(shops, "small")
        .group_by("word")
        .agg((col("real") * col("size")).sum())
    )
    with gr.options(device="opencl"):
        on_device = query.compute()
    assert gr.last_run().to_dict()["tiles"]["opencl"] > 0
    check_rows(on_device, query)


def test_a_result_beyond_the_limit_is_refused(sales):
    with gr.options(memory="20MB"), pytest.raises(gr.MemoryLimitError, match=r"32\.0 MB.*`save`"):
        gr.table.open(sales[0]).compute()


def test_groups_joins_and_sorts_keep_to_the_limit(tmp_path):
    rows = 3_000_000
    keys = np.random.default_rng(0).permutation(rows) * 1_000_003
    texts = pa.array(keys).cast(pa.string())
    pq.write_table(pa.table({"k": keys, "s": texts, "v": np.ones(rows)}), tmp_path / "t.parquet")
    work = """
        t = gr.table.open(arguments[0] + "/t.parquet")
        halves = t.group_by(k=gr.col("k") // 2_000_006 * 2_000_006).agg(gr.col("v").sum())
        t.join(halves, "k", "left").sort("k", descending=True).save(arguments[0] + "/out.parquet")
        assert gr.last_run().to_dict()["bytes_spilled"] > 100_000_000
    """
    run_within(40, work, tmp_path)
    result = pq.read_table(tmp_path / "out.parquet")
    assert np.array_equal(result["k"], np.sort(keys)[::-1])
    assert result["s"].equals(result["k"].cast(pa.large_string()))
    assert np.array_equal(result["v_right"].fill_null(0), np.tile([0, 2], rows // 2))
