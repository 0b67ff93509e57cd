"""Commands that are killed, and what the next one makes of what they left."""

import fcntl
import json
import os
import shutil
import signal
import time

import numpy as np
import pytest
import scipy.sparse
import zarr

import girih as gr
from helpers import COMMAND, finish, normal, start


def girih(*arguments, status=0):
    return finish(start(COMMAND, *arguments), status)


def wait_for(job, folder, pattern, is_ready=bool):
    """Whether it came before the job ended."""
    while not any(map(is_ready, folder.glob(pattern))) and job.poll() is None:
        time.sleep(0.002)
    return job.poll() is None


def stop(arguments, checkpoint, pattern="stage-?", by=signal.SIGKILL, is_ready=bool):
    """Ends a command once it has saved something. On a busy machine it may finish first, and is then tried again."""
    for _ in range(10):
        job = start(COMMAND, *arguments, "--resume", "--threads", 1)
        if wait_for(job, checkpoint, f"plans/*/{pattern}", is_ready):
            job.send_signal(by)
        errors = job.communicate()[1]
        if job.returncode == -by and any(checkpoint.glob(f"plans/*/{pattern}")):
            return
    pytest.fail(f"it never left {pattern}: {errors}")


def contents(path):
    return {own.name: own.read_bytes() for own in path.iterdir()} if path.is_dir() else path.read_bytes()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shapes = {"wide": (1500, 9000), "tall": (30_000, 700), "points": (120_000, 32), "rows": (20_000, 128)}
    for name, shape in shapes.items():
        np.save(folder / f"{name}.npy", normal(*shape).astype("f4"))
    scipy.sparse.save_npz(
        folder / "sparse.npz", scipy.sparse.random_array((60_000, 3000), density=0.01, format="csr", rng=0), False
    )
    yield folder
    for path in folder.iterdir():
        path.unlink()


@pytest.mark.parametrize(
    ("words", "output", "saved"),
    [
        ("gram wide.npy --rows --memory 8MB", "g.npy", "stage-?"),
        ("gram wide.npy --rows --memory 24MB", "g.csv", "stage-?"),
        ("gram tall.npy --memory 24MB", "g.npy", "stage-?"),
        ("pca tall.npy -k 40 --memory 64MB", "result", "node-*"),
        ("svd sparse.npz -k 4 --method randomized --max-passes 6 --memory 32MB", "result", "stage-?"),
        ("kmeans points.npy -k 200 --max-iter 80 --tol 0", "result", "loop-*[0-9]"),
        ("pairs rows.npy --top-k 3 --memory 32MB", "p.parquet", "stage-?"),
        ("pairs rows.npy --threshold 0.33 --memory 32MB", "p.csv", "stage-?"),
    ],
)
def test_a_killed_command_goes_on_to_the_same_bytes(files, tmp_path, words, output, saved):
    command, name, *options = words.split()
    whole, rest, report = tmp_path / f"whole-{output}", tmp_path / output, tmp_path / "report.json"
    checkpoint = tmp_path / f"{output}.checkpoint" if "." in output else rest / "girih.checkpoint"
    arguments = [command, files / name, *options, "--report", report, "-o"]
    girih(*arguments, whole)
    tiles = json.loads(report.read_text())["tiles"]["cpu"]
    stop([*arguments, rest], checkpoint, saved)
    assert checkpoint.stat().st_mode & 0o077 == 0
    assert "resuming from" in girih(*arguments, rest, "--resume", "--threads", 3)[1]
    run = json.loads(report.read_text())
    assert run["tiles"]["cpu"] < tiles and run["resumed_tiles"] + run["resumed_rounds"] > 0
    assert contents(rest) == contents(whole)
    assert not checkpoint.exists()


@pytest.fixture
def job(tmp_path):
    """A command that Ctrl-C has stopped: its arguments, its input's values, and its checkpoint."""
    X = normal(2000, 9000).astype("f4")
    np.save(tmp_path / "x.npy", X)
    arguments, checkpoint = (
        ["gram", tmp_path / "x.npy", "--rows", "--memory", "6MB", "-o", tmp_path / "g.npy"],
        tmp_path / "g.npy.checkpoint",
    )
    stop(arguments, checkpoint, by=signal.SIGINT)
    return arguments, X, checkpoint


def check_finished(folder, X):
    np.testing.assert_allclose(np.load(folder / "g.npy"), X @ X.T, atol=0.1)
    assert sorted(path.name for path in folder.iterdir()) == ["g.npy", "x.npy"]


def test_a_changed_input_is_refused_until_the_job_starts_again(job, tmp_path):
    arguments, X, checkpoint = job
    np.save(tmp_path / "x.npy", X[::-1])
    errors = girih(*arguments, "--resume", status=1)[1]
    assert f"x.npy: this has changed since the checkpoint was made; remove {checkpoint}" in errors
    assert checkpoint.exists()
    girih(*arguments)
    check_finished(tmp_path, X[::-1])


def test_other_content_with_the_same_size_and_time_is_refused(job, tmp_path):
    (arguments, X, _), path = job, tmp_path / "x.npy"
    modified = path.stat().st_mtime_ns
    np.save(path, X[::-1])
    os.utime(path, ns=(modified, modified))
    assert "x.npy: this has changed" in girih(*arguments, "--resume", status=1)[1]


def test_each_store_counts_whole_and_nothing_beside_them_does(tmp_path):
    stores = [tmp_path / f"{name}.zarr" for name in "ab"]
    arrays = [zarr.create_array(path, data=normal(700, 9000).astype("f4"), chunks=(100, 3000)) for path in stores]
    (stores[0] / "circle").symlink_to(".")
    arguments, checkpoint = (
        ["gram", *stores, "--rows", "--memory", "16MB", "-o", tmp_path / "g.npy"],
        tmp_path / "g.npy.checkpoint",
    )
    stop(arguments, checkpoint)
    (tmp_path / "job.log").write_text("killed")
    assert "resuming from" in girih(*arguments, "--resume")[1]
    stop(arguments, checkpoint)
    arrays[1][7, 7] = 7
    assert "b.zarr: this has changed" in girih(*arguments, "--resume", status=1)[1]


def test_text_in_one_spelling_is_not_taken_for_another(files, tmp_path):
    arguments = ["pca", files / "tall.npy", "-k", 60, "--memory", "64MB", "-o", tmp_path, "--format"]
    stop(
        [*arguments, "csv"],
        tmp_path / "girih.checkpoint",
        is_ready=lambda path: b'"U8"' in path.with_suffix(".log").read_bytes()[:200],
    )
    girih(*arguments, "tsv", "--resume")
    assert "," not in (tmp_path / "scores.tsv").read_text()


@pytest.mark.parametrize(
    ("pattern", "damage"), [("*.log", "flip"), ("*.log", "cut"), ("stage-?", "flip"), ("inputs.json", "cut")]
)
def test_a_damaged_checkpoint_costs_only_time(job, tmp_path, pattern, damage):
    arguments, X, checkpoint = job
    path = next(checkpoint.rglob(pattern))
    data = path.read_bytes()
    path.write_bytes(data[:20] if damage == "cut" else data[:-9].replace(data[40:41], b"?") + data[-9:])
    girih(*arguments, "--resume")
    check_finished(tmp_path, X)


def test_other_work_takes_nothing_from_it(job, tmp_path):
    arguments, X, _ = job
    np.save(tmp_path / "t.npy", X[:5].T)
    assert (
        "t.npy: this was no input"
        in girih("matmul", arguments[1], tmp_path / "t.npy", *arguments[3:], "--resume", status=1)[1]
    )
    (tmp_path / "t.npy").unlink()
    assert "give --memory 6000000 to use it all" in girih(*arguments[:4], "9MB", *arguments[5:], "--resume")[1]
    check_finished(tmp_path, X)


def pause(arguments, checkpoint):
    """A command that is held still while it uses its checkpoint. Like `stop`, it tries again if that finishes first."""
    for _ in range(10):
        shutil.rmtree(checkpoint, ignore_errors=True)
        job = start(COMMAND, *arguments, "--resume", "--threads", 1)
        wait_for(job, checkpoint, "plans/*/stage-?")
        job.send_signal(signal.SIGSTOP)
        if job.poll() is None and any(checkpoint.glob("plans/*/stage-?")):
            return job
        job.send_signal(signal.SIGCONT)
        finish(job)
    pytest.fail("it always finished first")


def test_a_checkpoint_is_for_one_job_and_takes_no_other_folder(job, tmp_path):
    arguments, X, checkpoint = job
    first = pause(arguments, checkpoint)
    errors = girih(*arguments, "--resume", status=1)[1]
    first.send_signal(signal.SIGCONT)
    finish(first)
    assert "another job is using it" in errors
    check_finished(tmp_path, X)
    checkpoint.mkdir()
    (checkpoint / "mine").write_text("precious")
    assert "it holds other files" in girih(*arguments, "--resume", status=1)[1]
    girih(*arguments)
    assert (checkpoint / "mine").read_text() == "precious"


def is_claimed(path):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def has_content(path):
    return any(path.iterdir()) if path.is_dir() else path.stat().st_size > 0


@pytest.mark.parametrize("is_ready", [is_claimed, has_content])
@pytest.mark.parametrize("name", ["g.zarr", "g.h5ad"])
def test_what_a_dead_writer_left_is_cleared_and_a_live_one_is_not(files, tmp_path, name, is_ready):
    job = start(
        COMMAND, "gram", files / "tall.npy", "--rows", "--memory", "64MB", "--threads", 1, "-o", tmp_path / name
    )
    try:
        assert wait_for(job, tmp_path, ".girih-*.partial", is_ready)
        job.send_signal(signal.SIGSTOP)
        gr.save(tmp_path / "other.npy", np.ones(3))
        assert len(list(tmp_path.glob(".girih-*.partial"))) == 1
    finally:
        job.kill()
        job.communicate()
    girih("convert", tmp_path / "other.npy", tmp_path / "other.csv")
    assert sorted(os.listdir(tmp_path)) == ["other.csv", "other.npy"]
