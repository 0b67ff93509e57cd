"""The promise of memory, measured by the kernel in a fresh process."""

import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import girih as gr
from helpers import check_near, finish, normal, run_within, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="resident memory is read from /proc")


def test_a_standardised_gram_matrix(large_file, tmp_path):
    path, values = large_file
    work = """
        X = gr.open(arguments[0])
        np.save(arguments[1], gr.linalg.gram((X - X.mean(0)) / X.std(0)) / len(X))
    """
    run_within(24, work, path, tmp_path / "out.npy")
    check_near(np.load(tmp_path / "out.npy"), np.corrcoef(values, rowvar=False), 1e-10)


def test_pca_and_its_scores(large_file, tmp_path, write):
    path, values = large_file
    work = "gr.save(arguments[1], gr.ml.PCA(30).fit_transform(gr.open(arguments[0])))"
    run_within(24, work, path, tmp_path / "scores.npy")
    variances = np.linalg.eigvalsh(np.cov(values, rowvar=False))[::-1]
    check_near(np.load(tmp_path / "scores.npy").var(axis=0, ddof=1), variances[:30], 1e-9)


def test_qr_of_a_tall_file(large_file, tmp_path):
    path, values = large_file
    work = """
        Q, R = gr.linalg.qr(gr.open(arguments[0]))
        np.save(arguments[2], R)
        assert gr.last_run().to_dict()["bytes_read"] < 1.1 * Q.size * 8
        gr.save(arguments[1], Q)
    """
    run_within(24, work, path, tmp_path / "q.npy", tmp_path / "r.npy")
    q, r = np.load(tmp_path / "q.npy", mmap_mode="r"), np.load(tmp_path / "r.npy")
    check_near(q.T @ q, np.eye(48), 1e-13)
    check_near(q[::97] @ r, values[::97], 1e-13)


def test_least_squares_and_singular_values_of_a_tall_file(large_file, tmp_path):
    path, values = large_file
    work = """
        X = gr.open(arguments[0])
        fit = gr.linalg.lstsq(X, X @ np.arange(48.0))
        np.save(arguments[1], [fit.solution.compute(), gr.linalg.svdvals(X.T).compute()])
        assert np.allclose(gr.linalg.pinv(X) @ X, np.eye(48))
    """
    run_within(24, work, path, tmp_path / "out.npy")
    solution, singular_values = np.load(tmp_path / "out.npy")
    check_near(solution, np.arange(48.0), 1e-10)
    check_near(singular_values**2, np.linalg.eigvalsh(values.T @ values)[::-1])


def test_a_result_larger_than_memory(write, tmp_path):
    values = normal(5003, 70)
    work = "gr.save(arguments[1], gr.linalg.gram(gr.open(arguments[0]), rows=True))"
    run_within(24, work, write(values), tmp_path / "out.npy")
    check_near(np.load(tmp_path / "out.npy", mmap_mode="r")[::97], values[::97] @ values.T)


def test_a_result_that_cannot_fit_is_refused_with_the_way_out():
    with gr.options(memory="24MB"), pytest.raises(gr.MemoryLimitError, match=r"200 MB.*save"):
        gr.ones((5000, 5000)).compute()


def test_operands_and_result_all_larger_than_memory(write, tmp_path):
    left, right = normal(3001, 3203), normal(3203, 2999)
    work = "gr.save(arguments[2], gr.open(arguments[0]) @ gr.open(arguments[1]))"
    run_within(16, work, write(left, "left.npy"), write(right, "right.npy"), tmp_path / "out.npy")
    check_near(np.load(tmp_path / "out.npy", mmap_mode="r")[::83], left[::83] @ right)


def test_a_transpose_saved_over_its_input(write):
    values = np.arange(2e7).reshape(-1, 2500)
    path = write(values)
    run_within(16, "gr.save(arguments[0], gr.open(arguments[0]).T)", path)
    assert np.array_equal(np.load(path, mmap_mode="r"), values.T)


def test_the_wider_namespace_streams(large_file, tmp_path):
    path, values = large_file
    steps = """
        X[::2, 1:] = 0
        X[X > 40] = -X[X > 40]
        X[[5, -1]] = 1
        Y = xp.diff(xp.roll(xp.repeat(X, 2, axis=0), 5, axis=0), axis=0)
        result = xp.concat([xp.nanstd(Y, 0), xp.histogram(X)[0], xp.unique_counts(xp.round(X[:, 0]))[1]])
    """
    work = f"X, xp = gr.open(arguments[0]), gr\n{textwrap.dedent(steps)}\nnp.save(arguments[1], result)"
    run_within(24, work, path, tmp_path / "out.npy")
    exec(textwrap.dedent(steps), expected := {"X": np.array(values), "xp": np})
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected["result"], rtol=1e-9)


def test_persist_spills_and_cleans_up(large_file, tmp_path):
    path, values = large_file
    work = f"""
        with gr.options(spill_dir=arguments[1]):
            kept = (-gr.open(arguments[0])).persist()
        assert gr.last_run().to_dict()["bytes_spilled"] >= {values.nbytes}
        assert float(kept.max()) == {-values.min()}
    """
    run_within(24, work, path, tmp_path)
    assert not list(tmp_path.iterdir())


def test_indices_that_wrap_around_still_stream(write):
    values = normal(3, 4_000_000)
    work = f"""
        X = gr.open(arguments[0])
        assert float(X.reshape(-1).max()) == {values.max()}
        x, n = X[0], X.shape[1]
        turned = gr.tabulate((n,), lambda i: x[(i + n // 3) % n] * x[i])
        around = gr.tabulate((n,), lambda i: x[i - 1] * x[(i + 1) % n])
        wanted = {float(np.roll(values[0], -(4_000_000 // 3)) @ values[0]), float(np.roll(values[0], 2) @ values[0])}
        assert np.allclose(gr.compute(turned.sum(), around.sum()), wanted)
    """
    run_within(8, work, write(values))


def test_a_cheap_broadcast_that_a_body_reuses_is_not_stored():
    v, widths = normal(3000), np.array([0.5, 1, 2])
    x = gr.asarray(v)
    with gr.options(memory="8MB"):
        sums = gr.map(lambda h: gr.sum(gr.exp(-((x[:, None] - x[None, :]) ** 2) / h)), gr.asarray(widths)).compute()
    check_near(sums, [np.exp(-((v[:, None] - v) ** 2) / h).sum() for h in widths])


def test_a_table_of_mixed_columns_is_not_copied():
    setup = """
        import pandas as pd
        types = ["float32", "int64", "bool", "Int32"] * 5
        columns = {f"c{n}": pd.Series(np.arange(1_000_000) % (n + 2), dtype=t) for n, t in enumerate(types)}
        table = pd.DataFrame(columns, copy=False)
    """
    run_within(16, "gr.ml.PCA(2).fit(table)", setup=setup)


@pytest.mark.parametrize("step", ["head(99)", "filter(gr.col('c1') > 7).select(t.columns[::2])", "sort('c0')"])
def test_a_table_of_thousands_of_columns(step, tmp_path):
    columns = {f"c{n}": np.arange(50.0) + n for n in range(4000)}
    pq.write_table(pa.table(columns), tmp_path / "wide.parquet")
    work = f"t = gr.table.open(arguments[0]); t.{step}.save(arguments[1])"
    run_within(16, work, tmp_path / "wide.parquet", tmp_path / "out.parquet", setup="import pyarrow")
    saved, first = pq.read_table(tmp_path / "out.parquet"), 7 if "filter" in step else 0
    assert saved.num_columns == (2000 if first else 4000)
    assert all(np.array_equal(saved[name], columns[name][first:]) for name in saved.column_names)


def test_neither_plans_nor_row_groups_pile_up_over_many_batches(tmp_path):
    columns = {f"c{n}": np.arange(9000.0) % (n + 2) for n in range(500)}
    table = pa.table(
        columns | {"name": pa.array([None if n % 7 == 0 else f"row {n}" for n in range(9000)], pa.large_string())}
    )
    pq.write_table(table, tmp_path / "wide.parquet")
    work = "gr.table.open(arguments[0]).save(arguments[1])"
    run_within(16, work, tmp_path / "wide.parquet", tmp_path / "out.parquet", setup="import pyarrow")
    assert pq.read_table(tmp_path / "out.parquet").equals(table)
    assert pq.read_metadata(tmp_path / "out.parquet").num_row_groups < 8


def test_too_many_columns_are_refused(tmp_path):
    table = gr.table.from_arrow(pa.table({f"c{n}": np.zeros(10) for n in range(5000)}))
    with gr.options(memory="16MB"):
        with pytest.raises(gr.MemoryLimitError, match=r"5000 columns needs at least 32\.0 MB"):
            table.save(tmp_path / "out.arrow")
        assert table.select("c7").compute().num_rows == 10
    assert not list(tmp_path.iterdir())


def test_a_mapped_file_is_streamed(large_file):
    path, values = large_file
    run_within(16, f"assert float(gr.max(np.load(arguments[0], mmap_mode='r'))) == {values.max()}", path)


def test_a_long_program():
    work = """
        x = gr.asarray(np.arange(1000.0))
        for step in range(10_000):
            x = x * 0.5 + step
        assert np.allclose(x, 19_996)
    """
    run_within(24, work)


def test_a_result_reaches_numpy_without_a_copy():
    run_within(170, "assert np.asarray(gr.arange(2e7))[-1] == 2e7 - 1")


@pytest.mark.parametrize("index", [lambda i, s: i * s, lambda i, s: gr.minimum(i * 1000, s * 8000)])
def test_a_computed_stride_is_known_before_its_reads_are_planned(index, write):
    values = np.arange(4_000_000.0)
    x, stride = gr.open(write(values)), gr.asarray(np.array([100, 400])).sum()
    with gr.options(memory="4MB"):
        found = gr.tabulate((4000,), lambda i: x[index(i, stride)]).compute()
    assert gr.last_run().to_dict()["peak_memory"] <= 4_000_000
    np.testing.assert_array_equal(found, values[np.asarray(index(gr.arange(4000), 500))])


@pytest.mark.parametrize(
    ("shape", "cases"),
    [
        ("tall", "convert svd LogisticRegression LinearDiscriminantAnalysis"),
        ("wide", "gram PCA Ridge LinearDiscriminantAnalysis"),
        ("square", "matmul kmeans TruncatedSVD GaussianNB"),
        ("sparse", "info pca pairs KMeans"),
    ],
)
def test_a_part_of_the_sweep(shape, cases, tmp_path):
    """With one size, it judges only memory."""
    sweep = Path(__file__).parents[1] / "benchmarks" / "sweep.py"
    options = ["--megabytes", "12", "--factors", "10", "--shapes", shape, "--cases", *cases.split()]
    output, _ = finish(start(sys.executable, sweep, tmp_path, *options))
    refused = [line.split()[0] for line in output.splitlines() if "refused" in line]
    assert refused == ["LinearDiscriminantAnalysis"] * (shape == "wide")


@pytest.mark.parametrize("shape", [(2000, 1500), (1500, 2000)])
def test_discriminant_analysis_is_refused_before_it_reads(shape, write):
    X = gr.open(path := write(np.zeros(shape, "f4")))
    path.write_bytes(b"")
    with gr.options(memory="16MB"), pytest.raises(gr.MemoryLimitError, match=r"option to [\d.]+ [MG]B"):
        gr.ml.LinearDiscriminantAnalysis().fit(X, np.arange(len(X)) % 2)
