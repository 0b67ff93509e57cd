"""The promise of memory, measured by the kernel in a fresh process."""

import sys
import textwrap

import numpy as np
import pytest

import girih as gr
from helpers import MEGABYTE, check_near, normal, run_script

ALLOWANCE = 64 * MEGABYTE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="resident memory is read from /proc")


def run_within(megabytes, work, *arguments):
    script = f"""
        import pathlib, re
        def resident(field):
            return 1024 * int(re.search(field + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
        start = resident("VmRSS")
        with gr.options(memory="{megabytes}MB"):
            exec({textwrap.dedent(work)!r})
        print(resident("VmHWM") - start)
    """
    assert int(run_script(script, *arguments)) <= megabytes * MEGABYTE + ALLOWANCE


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


def test_a_result_reaches_numpy_without_a_copy():
    run_within(170, "assert np.asarray(gr.arange(2e7))[-1] == 2e7 - 1")
