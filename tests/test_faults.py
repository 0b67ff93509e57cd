"""Each kind of work meets each kind of fault, and ends in the right answer or a clear error, with nothing lost."""

import contextlib
import errno
import os
import resource
import shutil
import signal
import stat
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import girih as gr
from girih import col
from helpers import finish, normal, run_script, start

X = normal(3000, 8)
S = sp.csr_array(np.where(X > 1, X, 0))
COLUMNS = {"key": np.arange(3000) % 7, "value": X[:, 0], "name": [f"row {row}" for row in range(3000)]}
ARRAY_FORMATS = ["npy", "csv", "zarr", "h5ad", "mtx", "npz", "parquet"]
OUTPUTS = [
    *((kind, extension) for kind in ("dense", "sparse") for extension in ARRAY_FORMATS),
    *(("table", extension) for extension in ("csv", "parquet", "arrow")),
]


def save(kind, path, sign=1):
    if kind == "table":
        gr.table.from_arrow(COLUMNS).with_columns(sign * col("value")).save(path)
    elif kind == "entries":
        gr.save(path, S, entries=True)
    else:
        gr.save(path, sign * gr.asarray(S if kind == "sparse" else X))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextlib.contextmanager
def room_for(size):
    """Stands for a full disk: no file can grow beyond this size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextlib.contextmanager
def after_working(seconds, action):
    """Calls `action` in mid-run. It goes by processor time, so that a busy machine does not matter."""
    before = signal.signal(signal.SIGPROF, lambda *_: action())
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def noise(*shape):
    return gr.random.default_rng(0).random(shape)


@pytest.mark.parametrize(("kind", "extension"), [*OUTPUTS, ("entries", "csv")])
def test_a_disk_that_fills_leaves_the_older_output(tmp_path, kind, extension):
    path = tmp_path / f"out.{extension}"
    save(kind, path)
    before = contents(tmp_path)
    size = max(len(content) for content in before.values() if content)
    for room in (0, size // 2, size - 1):
        with pytest.raises(OSError) as caught, room_for(room):
            save(kind, path)
        assert caught.value.filename == str(path)
        assert contents(tmp_path) == before


def test_a_disk_that_fills_under_a_spool_names_the_output(tmp_path):
    path = tmp_path / "out.parquet"
    with pytest.raises(OSError) as caught, room_for(100_000):
        gr.save(path, noise(100_000, 20))
    assert caught.value.filename == str(path)
    assert contents(tmp_path) == {}


SPILLS = {
    "persist": lambda x: x.persist(),
    "sort": lambda x: gr.sort(x)[5].compute(),
    "table": lambda x: gr.table.from_array(x, "v").sort("v").persist(),
    "sparse": lambda x: x.reshape(-1, 100).to_sparse().persist(),
    "graph": lambda x: gr.graph.from_edges(gr.arange(len(x)) % 1000, gr.arange(len(x)) % 9973),
    "svd": lambda x: gr.linalg.truncated_svd(x.reshape(-1, 4), k=3),
}


@pytest.mark.parametrize("name", SPILLS)
def test_no_room_to_spill_names_the_option(tmp_path, name):
    options = gr.options(memory="8MB", spill_dir=tmp_path)
    with pytest.raises(OSError, match="spill_dir") as caught, options, room_for(1000):
        SPILLS[name](noise(3_000_000))
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path))
    assert contents(tmp_path) == {}


def test_a_command_writes_all_its_results_or_none(write, tmp_path):
    command = [sys.executable, "-m", "girih", "pca", write(X), "-o", tmp_path / "result", "-k"]
    finish(start(*command, 2))
    before = contents(tmp_path)
    # Only the scores are larger than this.
    with room_for(20_000):
        process = start(*command, 3)
    assert "scores.npy" in finish(process, status=1)[1]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("change", ["rewritten", "cut", "removed", "replaced"])
@pytest.mark.parametrize(("kind", "extension"), [own for own in OUTPUTS if own[0] != "sparse"] + [("sparse", "h5ad")])
def test_an_input_that_changes_is_refused_or_read_as_it_was(tmp_path, kind, extension, change):
    path, other = tmp_path / f"in.{extension}", tmp_path / f"other.{extension}"
    save(kind, path)
    save(kind, other, sign=-1)
    files = list(path.iterdir()) if path.is_dir() else [path]
    for file in files:
        # The clock of a file system is coarse.
        os.utime(file, (1e9, 1e9))
    total = (gr.table.open(path).to_vector("value") if kind == "table" else gr.open(path)).sum()
    expected = float(total)
    if change == "rewritten":
        for file in files:
            file.write_bytes((other / file.relative_to(path)).read_bytes())
    elif change == "cut":
        for file in files:
            os.truncate(file, 100)
    elif change == "removed":
        (shutil.rmtree if path.is_dir() else os.remove)(path)
    else:
        save(kind, path, sign=-1)
    # An open file outlives its name, but a store is many files.
    if change in ("removed", "replaced") and extension != "zarr":
        assert float(total) == expected
    else:
        with pytest.raises(gr.FormatError, match=r"in\.\w+.*changed after it was opened"):
            float(total)


def test_an_input_that_changes_in_mid_run_spoils_no_output(write, tmp_path):
    path = write(normal(400_000, 4))
    os.utime(path, (1e9, 1e9))
    x = gr.open(path)
    result = gr.while_loop(lambda s: s[0] < 10_000, lambda s: (s[0] + 1, gr.sin(x + s[1]).mean()), (0, 0.0))[1]

    def overwrite():
        with path.open("r+b") as file:
            file.seek(1000)
            file.write(bytes(8))

    with pytest.raises(gr.FormatError, match="changed"), gr.options(memory="8MB"), after_working(0.1, overwrite):
        gr.save(tmp_path / "out.npy", result)
    assert list(tmp_path.iterdir()) == [path]


@gr.parallel
def spin(a):
    while a[0] < 2:
        a[0] = np.cos(a[0])


def costly():
    return repeated(gr.sin, noise(3_000_000, 10), 20)


def numbers():
    return gr.table.from_array(gr.arange(30_000_000), "n")


LONG_WORK = {
    **{kind: lambda kind=kind: gr.save(f"out.{kind}", costly()) for kind in ARRAY_FORMATS[1:]},
    "table sort": lambda: numbers().sort(col("n") * 7919 % 10007).save("out.parquet"),
    "strings": lambda: numbers().select(col("n").cast("string").str.replace_all("1", "one")).save("out.csv"),
    "graph": lambda: gr.graph.betweenness(gr.graph.from_edges(gr.arange(50_000), gr.arange(1, 50_001))).compute(),
    "k-means": lambda: gr.ml.KMeans(100).fit(noise(3_000_000, 10)),
    "regression": lambda: gr.ml.LogisticRegression().fit(noise(3_000_000, 100), gr.arange(3_000_000) % 2),
    "pairs": lambda: gr.linalg.pairs(noise(200_000, 20), top_k=1).compute(),
    "svd": lambda: gr.linalg.truncated_svd(noise(200_000, 500), k=5),
    "loops": lambda: spin(np.zeros(1)),
}


class Interrupt(BaseException):
    """Stands for Ctrl-C, whose own exception would end the whole test run if it escaped."""


def seconds_to_stop(work):
    def interrupt():
        raise Interrupt

    start_time = time.process_time()
    with pytest.raises(Interrupt), after_working(0.15, interrupt):
        work()
    return time.process_time() - start_time - 0.15


@pytest.mark.parametrize("name", LONG_WORK)
def test_ctrl_c_stops_any_work_and_leaves_no_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with gr.options(memory="64MB", threads=2, spill_dir=tmp_path):
        # That is a second on each thread.
        assert seconds_to_stop(LONG_WORK[name]) < 2
    assert contents(tmp_path) == {}
    assert int(gr.arange(5).sum()) == 10


@pytest.fixture
def questions(tmp_path):
    """Makes functions that compute on files, a spill, a table, a graph and a model, each of which they share."""
    np.savez_compressed(tmp_path / "x.npz", X)
    for kind, name in [("dense", "x.zarr"), ("dense", "x.csv"), ("sparse", "x.h5ad"), ("table", "t.parquet")]:
        save(kind, tmp_path / name)

    def make():
        arrays = [gr.open(path) for path in sorted(tmp_path.glob("x.*"))]
        with gr.options(memory="8MB"):
            arrays.append(gr.arange(1.2e6).persist())
        groups = gr.table.open(tmp_path / "t.parquet").group_by("name").sum()
        graph, model = gr.graph.from_edges(np.arange(3000) % 101, np.arange(3000) % 97), gr.ml.PCA(2).fit(X)
        return [
            *(lambda x=x: float(x.max()) for x in arrays),
            lambda: groups.compute(),
            lambda: gr.graph.pagerank(graph).tolist(),
            lambda: int(gr.graph.triangle_count(graph)),
            lambda: model.transform(X).tolist(),
        ]

    return make


def test_threads_share_whatever_is_lazy_from_its_first_use(questions):
    expected = [question() for question in questions() for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        answers = [pool.submit(question) for question in questions() for _ in range(3)]
    assert [answer.result() for answer in answers] == expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_computes(questions):
    own, finished = questions(), threading.Event()
    expected = [question() for question in own]

    def keep_asking():
        while not finished.is_set():
            assert [question() for question in own] == expected

    def ask_in_child():
        if (child := os.fork()) == 0:
            try:
                signal.alarm(60)
                os._exit([question() for question in own] != expected)
            finally:
                os._exit(2)
        return os.waitpid(child, 0)[1]

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            assert [ask_in_child() for _ in range(4)] == [0] * 4
        finally:
            finished.set()
        asking.result()


@pytest.mark.parametrize("extension", ARRAY_FORMATS)
def test_writers_of_one_path_leave_one_whole_output(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: gr.save(path, gr.full((500, 9), float(value))), range(1, 9)))
    assert np.asarray(gr.open(path)).shape == (500, 9) and len(np.unique(np.asarray(gr.open(path)))) == 1
    assert list(tmp_path.iterdir()) == [path]


def test_a_store_may_appear_or_be_replaced_at_any_moment_of_another_save(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for number in range(100):
            path = tmp_path / f"{number}.zarr"
            list(pool.map(gr.save, [path] * 16, [np.full((5, 9), value) for value in range(16)]))
            assert len(np.unique(np.asarray(gr.open(path)))) == 1
    assert len(list(tmp_path.iterdir())) == 100


def repeated(step, start, times):
    return reduce(lambda value, _: step(value), range(times), start)


def small_table():
    return gr.table.from_arrow({"n": [1, 2], "text": ["a", "b"]})


# Each gives 1.
CHAINS = {
    "expression": lambda: small_table().select(repeated(lambda e: e + 1, col("n"), 10_000) - 10_000).to_vector("n")[0],
    "shared": lambda: small_table().select(repeated(lambda e: (e + e) // 2, col("n"), 200)).to_vector("n")[0],
    "filters": lambda: repeated(lambda t: t.filter(col("n") != 2), small_table(), 2000).height,
    "strings": lambda: small_table().filter(repeated(lambda e: e.str.to_uppercase(), col("text"), 5000) == "A").height,
    "sparse": lambda: repeated(lambda s: -abs(s), gr.eye(3).to_sparse(), 2000).min() * -1,
    "views": lambda: repeated(lambda x: x.T[::-1], gr.eye(2), 4000)[0, 0],
    "joins": lambda: repeated(lambda x: gr.concat([x, [0.0]]), gr.ones(1), 1000).sum(),
    "products": lambda: repeated(lambda x: x @ np.eye(3), gr.eye(3), 1000)[0, 0],
    "masks": lambda: repeated(lambda x: x[x > 0], gr.arange(2), 300).sum(),
    "body": lambda: gr.map(lambda x: repeated(lambda y: -y, x, 10_000), [1, 2])[0],
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_very_long_chain(name):
    assert float(CHAINS[name]()) == 1


def test_an_unusable_kernel_cache_costs_only_time():
    script = """
        import os, pathlib, tempfile
        # Root may write anywhere.
        if os.geteuid() == 0:
            os.setgid(65534)
            os.setuid(65534)
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            (folder / "file").write_text("mine")
            (folder / "locked").mkdir(0o500)
            for cache in ("file", "locked"):
                with gr.options(cache_dir=folder / cache, tier="native"):
                    print(int((gr.arange(1000) * 2).sum()))
            print((folder / "file").read_text(), *os.listdir(folder / "locked"))
    """
    assert run_script(script, env=os.environ | {"TMPDIR": "/tmp"}).split() == ["999000", "999000", "mine"]


def test_a_broken_compiler_is_an_error_only_where_it_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", shutil.which("false"))
    total = (gr.arange(100_000_000) ** 2 % 7).max()
    with gr.options(cache_dir=tmp_path):
        assert ", native" in repr(gr.explain(total))
        with pytest.warns(gr.DeviceWarning, match="C compiler"):
            assert int(total) == 4
        with gr.options(tier="native"), pytest.raises(gr.DeviceError, match="C compiler"):
            int(total)


@pytest.mark.parametrize(("named", "found", "count"), [("absent", False, 1), ("", True, 1), ("", False, 0)])
def test_only_a_compiler_that_should_work_is_warned_of(tmp_path, monkeypatch, named, found, count):
    if found:
        (tmp_path / "cc").write_text('#!/bin/sh\necho "$@" >&2\nexit 1\n')
        (tmp_path / "cc").chmod(0o700)
    monkeypatch.setenv("CC", named)
    monkeypatch.setenv("PATH", str(tmp_path))
    totals = [(gr.arange(100_000_000 + divisor) ** 2 % divisor).max() for divisor in (7, 11)]
    with gr.options(cache_dir=tmp_path / "cache", device="cpu"), warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert [int(total) for total in gr.compute(*totals)] == [4, 9]
    assert len(said) == len(gr.last_run().to_dict()["warnings"]) == count


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_the_kernel_cache_is_private_and_a_spill_has_no_name(tmp_path, no_umask):
    with gr.options(cache_dir=tmp_path / "cache", spill_dir=tmp_path, tier="native", memory="8MB"):
        kept = gr.arange(1.5e6).persist()
    assert gr.last_run().to_dict()["bytes_spilled"] >= kept.nbytes
    assert os.listdir(tmp_path) == ["cache"] and any(contents(tmp_path).values())
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o700, 0o600}


def test_names_reach_neither_source_nor_shell_nor_markup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "-zq \"<b>';$(touch ran)"
    np.save(f"{name}.npy", X)
    table = gr.table.from_arrow({name: [1.0, 2.0], "text": [name, "b"]}).filter(col("text") == name)
    for result in (gr.open(f"{name}.npy").sum(), table.to_matrix([name]).sum()):
        with gr.options(tier="native", cache_dir=name):
            plan = gr.explain(result, source=True)
            result.compute()
        assert plan.sources and not any("zq" in source for source in plan.sources)
        assert "<b>" not in plan._repr_html_() + gr.last_run().to_html()
    assert not list(Path().rglob("ran"))


def test_a_full_disk_is_an_os_error_while_labels_are_written_too(tmp_path):
    with pytest.raises(OSError), room_for(0):
        gr.save(tmp_path / "out.parquet", X[:2], rows=["a", "b"])


def test_a_limit_on_file_size_has_its_own_number(tmp_path):
    with pytest.raises(OSError) as caught, room_for(1000):
        save("dense", tmp_path / "out.npy")
    assert caught.value.errno == errno.EFBIG


def test_ctrl_c_stops_the_optimising_of_a_long_chain():
    chain = repeated(lambda x: x - x.mean(), gr.ones(10), 20_000)
    assert seconds_to_stop(chain.compute) < 1


def test_only_its_owner_may_read_a_spill(tmp_path, no_umask):
    with gr.options(spill_dir=tmp_path, memory="8MB"):
        kept = gr.arange(1.5e6).persist()
    spills = [link for link in Path("/proc/self/fd").iterdir() if link.resolve().parent == tmp_path]
    assert {stat.S_IMODE(link.stat().st_mode) for link in spills} == {0o600}
    del kept


def test_a_report_replaces_an_older_one_as_any_output_does(write, tmp_path):
    older, link = tmp_path / "older.json", tmp_path / "link.json"
    older.touch(0o600)
    link.symlink_to(older)
    finish(start(sys.executable, "-m", "girih", "gram", write(X), "--report", link))
    assert link.is_symlink() and "seconds" in older.read_text() and stat.S_IMODE(older.stat().st_mode) == 0o600
