"""Any program on real executors, with shared storage and without."""

import gc
import os
import re
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import girih as gr
from girih.spark._exchange import gather, scatter


@contextmanager
def configured(spark, **settings):
    for name, value in settings.items():
        spark.conf.set(f"spark.girih.{name}", str(value))
    try:
        yield spark
    finally:
        for name in settings:
            spark.conf.unset(f"spark.girih.{name}")


@pytest.fixture(params=["true", "false"], ids=["shared", "shuffled"])
def cluster(request, spark):
    with configured(spark, shared_storage=request.param, local_bytes="256k"):
        yield spark


def is_shared(cluster):
    return cluster.conf.get("spark.girih.shared_storage") == "true"


def measured():
    return gr.last_run().to_dict()["cluster"]


def in_file(path, values):
    np.save(path, values)
    return gr.open(path)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def descendants():
    """The command of each process that this one has started, directly or not."""
    parents, commands = {}, {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            parents[int(folder.name)] = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            commands[int(folder.name)] = (folder / "cmdline").read_bytes()
        except OSError:
            continue

    def is_ours(process):
        return process == os.getpid() or (process in parents and is_ours(parents[process]))

    return {process: command for process, command in commands.items() if is_ours(process)}


def test_arrays_and_patterns(cluster, tmp_path):
    a = normal(30_000, 40)
    x = in_file(tmp_path / "a.npy", a)
    with gr.options(cluster=cluster, memory="16MB"):
        keys = gr.argmax(x[:, :5], axis=1)
        results = gr.compute(
            gr.var(gr.tanh(x), axis=0),
            x.T @ x,
            gr.group_by(keys, x, size=5).mean(),
            gr.sum(gr.cumulative_sum(x[:, 0]) ** 2),
            gr.sort(x[x[:, 0] > 1][:, 1]),
        )
    means = [a[a[:, :5].argmax(1) == key].mean(0) for key in range(5)]
    wanted = [np.tanh(a).var(0), a.T @ a, means, (a[:, 0].cumsum() ** 2).sum(), np.sort(a[a[:, 0] > 1, 1])]
    for result, want in zip(results, wanted, strict=True):
        assert_allclose(result, want, rtol=1e-9, atol=1e-9)
    assert measured()["tasks"] > measured()["jobs"] > 0
    assert gr.last_run().to_dict()["peak_memory"] <= 17e6


def test_a_product_of_ten_times_the_result_limit_stays_off_the_driver(cluster, tmp_path):
    a = normal(4600, 60)
    x = in_file(tmp_path / "a.npy", a)
    with gr.options(cluster=cluster, memory="64MB"):
        outer = (x @ x.T).persist()
        assert measured()["bytes_collected"] < 1e6
        gr.save(tmp_path / "out.npy", outer @ outer[:, :300])
    assert outer.size * 8 > 10 * 16 * 2**20
    assert measured()["bytes_collected"] < 1e6
    assert (measured()["bytes_shuffled"] == 0) == is_shared(cluster)
    assert_allclose(np.load(tmp_path / "out.npy"), a @ (a.T @ a) @ a[:300].T, rtol=1e-9, atol=1e-7)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "out.npy"]


def test_a_result_beyond_the_result_limit_can_be_returned(cluster, tmp_path):
    with gr.options(cluster=cluster):
        squares = (in_file(tmp_path / "a.npy", np.arange(2_500_000)) ** 2).compute()
    assert_array_equal(squares, np.arange(2_500_000) ** 2)
    assert measured()["bytes_collected"] >= squares.nbytes > 16 * 2**20


def test_executors_open_the_shards_that_the_driver_found(spark, tmp_path, monkeypatch):
    (tmp_path / "run[1]").mkdir()
    monkeypatch.chdir(tmp_path / "run[1]")
    for name in ("p1", "p2"):
        np.save(name, np.ones((10, 3)))
    x, gone = gr.open("p*.npy"), in_file("q.npy", np.ones(3))
    np.save("p3", np.ones((10, 3)))
    os.remove("q.npy")
    with gr.options(cluster=spark):
        assert float(gr.sum(x)) == 60
        with pytest.raises(FileNotFoundError, match="was removed"):
            gr.sum(gone).compute()


def test_what_was_sent_or_exported_leaves_no_files(cluster, tmp_path):
    def size():
        folders = (tmp_path, Path(cluster.sparkContext._temp_dir))
        return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())

    before = size()
    with gr.options(cluster=cluster, spill_dir=tmp_path):
        rdd = scatter(
            cluster, {"x": gr.asarray(np.ones(100_000))}, [[("x", ())]], lambda _, read: [read("x", ()).sum()]
        )
        assert rdd.collect() == [100_000]
        assert size() >= 800_000
        del rdd
        for _ in range(20):
            gc.collect()
            cluster._jvm.System.gc()
            gr.sum(gr.asarray(np.ones(1000))).compute()
            if size() < before + 100_000:
                break
    assert size() < before + 100_000


def test_large_partial_results_merge_on_the_executors(cluster, tmp_path):
    a = normal(12_000, 200)
    x = in_file(tmp_path / "a.npy", a)
    with configured(cluster, tasks=9, local_bytes="16k"), gr.options(cluster=cluster):
        assert_allclose((x.T @ x).compute(), a.T @ a, atol=1e-9)
    assert measured()["bytes_collected"] < 3 * 200 * 200 * 8


def test_an_iteration_moves_its_data_once(cluster):
    a = normal(40_000, 16) + 8 * np.eye(16)[np.arange(40_000) % 4]
    alone = gr.ml.KMeans(4, init=a[:4] + 3, max_iter=4, tol=0).fit(a)

    def step(state):
        nearest = gr.argmin(gr.sum((x[:, None] - state[1]) ** 2, axis=2), axis=1)
        return state[0] + 1, gr.group_by(nearest, x, size=4).mean()

    with gr.options(cluster=cluster):
        x = gr.asarray(a).persist()
        assert measured()["bytes_sent"] == a.nbytes
        _, means = gr.while_loop(lambda state: state[0] < 4, step, (0, gr.asarray(a[:4] + 3)))
        assert_allclose(means.compute(), alone.cluster_centers_, atol=1e-9)
    assert (measured()["jobs"], measured()["bytes_sent"]) == (4, 0)
    assert measured()["bytes_shuffled"] == (0 if is_shared(cluster) else a.nbytes)


def test_decompositions_and_estimators(cluster, tmp_path):
    a = normal(6000, 5) @ normal(5, 90)
    x, labels = in_file(tmp_path / "a.npy", a), a[:, 0] > a[:, 1]

    def fits():
        return [
            gr.linalg.truncated_svd(x, tol=1e-7, method="quic").S.compute(),
            gr.ml.PCA(3).fit(x).components_,
            gr.ml.Ridge().fit(x, labels * 1.0).coef_,
        ]

    with gr.options(cluster=cluster):
        spread = fits()
    for got, want in zip(spread, fits(), strict=True):
        assert_allclose(got, want, rtol=1e-6, atol=1e-8)


def test_sparse_files_and_pairs(cluster, tmp_path):
    a = scipy.sparse.random_array((20_000, 300), density=0.02, rng=1, format="csr")
    scipy.sparse.save_npz(tmp_path / "a.npz", a)
    x = gr.open(tmp_path / "a.npz")

    def work():
        near = [gr.linalg.pairs(x[:2000], **choice) for choice in ({"threshold": 0.5}, {"top_k": 2})]
        return [gr.sum(x * x, axis=1).compute(), *(pairs.compute().toarray() for pairs in near)]

    with gr.options(cluster=cluster, density_threshold=0.5):
        gram = (x.T @ x).compute()
        assert gr.last_run().to_dict()["products"]["sparse"] > 0
        spread = work()
    assert_allclose(gram.toarray() if scipy.sparse.issparse(gram) else gram, (a.T @ a).toarray())
    for got, want in zip(spread, work(), strict=True):
        assert_allclose(got, want)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_text_is_read_and_any_format_is_written(cluster, tmp_path, suffix):
    a = normal(8000, 30)
    np.savetxt(tmp_path / "a.txt", a)
    x, names = gr.open(tmp_path / "a.txt"), [f"c{column}" for column in range(30)]
    with gr.options(cluster=cluster):
        gr.save(tmp_path / f"out.{suffix}", 2 * x, columns=names)
    assert (measured()["bytes_collected"] < 1e5) == (suffix == "csv")
    saved = gr.open(tmp_path / f"out.{suffix}")
    assert_array_equal(saved.compute(), 2 * a)
    assert saved.labels(1).column(0).to_pylist() == names


def test_executors_use_their_devices(spark, tmp_path):
    if "opencl" in os.environ.get("GIRIH_TEST_WITHOUT", ""):
        pytest.skip("OpenCL is not installed")
    a = normal(20_000, 20)
    x = in_file(tmp_path / "a.npy", a)
    with configured(spark, device="opencl", device_memory="8MB"), gr.options(cluster=spark):
        assert_allclose(gr.sum(gr.exp(x), axis=0).compute(), np.exp(a).sum(0))
    assert gr.last_run().to_dict()["tiles"]["opencl"] > 0


def test_work_on_a_gathered_array_goes_to_its_cluster(cluster):
    def convert(numbers):
        for number in numbers:
            yield {"rows": np.full((number * 3000, 20), float(number)), "counts": np.array([number])}

    arrays = gather(cluster.sparkContext.parallelize([3, 0, 1, 2], 5), convert)
    assert arrays["counts"].compute().tolist() == [3, 0, 1, 2]
    assert float(gr.sum(arrays["rows"])) == 60_000 * (9 + 1 + 4)
    assert measured()["bytes_collected"] < 1e4
    needs = [[("x", (slice(start, start + 2), slice(3, 4)))] for start in (8999, 11_999)]
    rdd = scatter(cluster, {"x": -arrays["rows"]}, needs, lambda part, read: read(*needs[part][0]).ravel().tolist())
    assert rdd.collect() == [-3, -1, -1, -2]
    with pytest.raises(ValueError, match="differ"):
        gather(cluster.sparkContext.parallelize([1, 2], 2), lambda widths: [{"x": np.ones((1, next(widths)))}])


def test_a_failure_of_the_callers_code_is_sparks_own_exception(spark):
    with pytest.raises(Exception, match="ZeroDivisionError") as stock:
        spark.sparkContext.parallelize([0], 1).map(lambda number: 1 // number).collect()
    with pytest.raises(stock.type, match="ZeroDivisionError"):
        gather(spark.sparkContext.parallelize([0], 1), lambda numbers: [{"x": np.ones(1 // next(numbers))}])


def test_a_killed_executor_changes_no_result(cluster, tmp_path):
    x = in_file(tmp_path / "a.npy", normal(3000, 400))

    def job(path):
        with gr.options(cluster=cluster, memory="32MB"):
            outer = gr.tanh(x @ x.T).persist()
            gr.save(path, outer @ outer[:, :900] + gr.sum(outer, axis=1)[:, None])
        return np.load(path)

    wanted, killed = job(tmp_path / "whole.npy"), []

    def kill_when_the_output_is_under_way():
        while not list(tmp_path.glob(".girih-*")):
            time.sleep(0.005)
        while not cluster.sparkContext.statusTracker().getActiveJobsIds():
            time.sleep(0.005)
        killed.append(next(process for process, command in descendants().items() if b"ExecutorBackend" in command))
        os.kill(killed[0], signal.SIGKILL)

    threading.Thread(target=kill_when_the_output_is_under_way, daemon=True).start()
    assert_array_equal(job(tmp_path / "out.npy"), wanted)
    assert killed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "out.npy", "whole.npy"]


def test_an_error_keeps_its_kind_and_leaves_the_old_output(cluster, tmp_path):
    lines = ["1,2,3"] * 200_000
    lines[150_000] = "1,x,3"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    (tmp_path / "out.npy").write_text("old")
    x = gr.open(tmp_path / "a.csv")
    with gr.options(cluster=cluster):
        with pytest.raises(gr.FormatError, match="line 150001"):
            gr.save(tmp_path / "out.npy", x)
        with pytest.raises(IndexError):
            gr.sum(x[:5][gr.astype(x[:100_000, 2] * 2, gr.int64)]).compute()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "out.npy"]
    assert (tmp_path / "out.npy").read_text() == "old"


def test_paths_that_only_the_driver_sees(spark, tmp_path, monkeypatch, caplog):
    a = normal(20_000, 20)
    x, private = in_file(tmp_path / "a.npy", a), Path("/proc/self/cwd/private")
    (tmp_path / "private").mkdir()
    monkeypatch.chdir(tmp_path)
    with gr.options(cluster=spark):
        with pytest.raises(FileNotFoundError, match="executor cannot see this path"):
            gr.sum(in_file(private / "a.npy", a)).compute()
        with gr.options(spill_dir=private):
            assert_allclose(gr.sum(gr.asarray(np.tile(a, 2))).compute(), 2 * a.sum())
            assert "cannot see" in caplog.text
        for name in ("out.npy", "out.csv"):
            with pytest.warns(RuntimeWarning, match="passes through the driver"):
                gr.save(private / name, -x)
            with gr.options(cluster=None):
                assert_array_equal(gr.open(private / name).compute(), -a)
    with configured(spark, shared_storage="true"), gr.options(cluster=spark, spill_dir=private):  # noqa: SIM117
        with pytest.raises(gr.ClusterError, match="cannot see"):
            gr.sum(x).compute()


def test_a_missing_wheel_is_named(spark, tmp_path, monkeypatch):
    (tmp_path / "girih.py").write_text("raise ModuleNotFoundError(\"No module named 'girih'\")")
    monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", str(tmp_path))
    with gr.options(cluster=spark), pytest.raises(gr.ClusterError, match="cannot import girih; install Girih's wheel"):
        gr.sum(gr.asarray(normal(1000, 10))).compute()


def test_spills_are_private_and_a_dead_drivers_are_cleared(spark, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    x = in_file(tmp_path / "x.npy", normal(40_000, 20))
    with configured(spark, shared_storage="true", local_bytes="256k"), gr.options(cluster=spark):
        with gr.options(spill_dir=first):
            kept = (x + 1).persist()
        assert {folder.stat().st_mode & 0o777 for folder in first.iterdir()} == {0o700}
        # A copy has no lock on it, as if its driver had been killed. A link leads to the folders that do.
        dead = list(shutil.copytree(first, second).iterdir())
        (tmp_path / "link").symlink_to(first)
        for folder in (second, tmp_path / "link"):
            with gr.options(spill_dir=folder):
                (x + 2).persist()
        assert dead and not any(folder.exists() for folder in dead)
        assert_array_equal(kept, normal(40_000, 20) + 1)


def test_ctrl_c_cancels_the_job_and_leaves_no_files(spark, tmp_path):
    endless = gr.tabulate(10**6, lambda i: gr.sum(gr.sin(gr.arange(10**7) + i)))
    threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with gr.options(cluster=spark, spill_dir=tmp_path), pytest.raises(KeyboardInterrupt):
        gr.save(tmp_path / "out.npy", endless)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    with gr.options(cluster=spark):
        assert float(gr.sum(gr.asarray(np.ones(10_000)))) == 10_000


def test_jobs_belong_to_the_callers_group_and_are_explained(spark, tmp_path):
    x = in_file(tmp_path / "a.npy", normal(40_000, 20))
    with gr.options(cluster=spark):
        assert re.search(r"on the cluster; a\d is split; a\d is broadcast", str(gr.explain(x @ np.ones((20, 30)))))
        spark.sparkContext.setJobGroup("mine", "")
        gr.sum(x).compute()
        with gr.options(cluster=None):
            gr.sum(x).compute()
            assert "cluster" not in gr.last_run().to_dict()
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("mine")) == 1


@pytest.mark.parametrize(
    ("name", "text"), [("memory", "much"), ("tasks", "0"), ("treshold", "1"), ("local_bytes", "x")]
)
def test_a_wrong_setting_is_named(spark, name, text):
    with configured(spark, **{name: text}), pytest.raises(ValueError, match=f"spark.girih.{name}"):
        gr.options(cluster=spark)


def test_only_a_session_is_a_cluster(spark):
    for wrong in ("local[2]", spark.sparkContext):
        with pytest.raises(TypeError, match="SparkSession"):
            gr.options(cluster=wrong)
