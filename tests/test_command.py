"""The `girih` command as the wheel installs it. The command's own tests are in crates/girih-cli."""

import json
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import girih as gr
from helpers import COMMAND, check_near, finish, normal, start


def test_both_ways_to_start_it():
    for command in ([COMMAND], [sys.executable, "-m", "girih"]):
        assert finish(start(*command, "--version"))[0].split() == ["girih", gr.__version__]


def test_it_agrees_with_the_package(tmp_path):
    values = normal(200, 6) * np.arange(1, 7)
    gr.save(tmp_path / "table.csv", values)
    finish(start(COMMAND, "pca", tmp_path / "table.csv", "-k", 2, "-o", tmp_path / "out"))
    check_near(np.load(tmp_path / "out" / "scores.npy"), gr.ml.PCA(2).fit_transform(values), 1e-10)


def test_exit_statuses(tmp_path):
    errors = finish(start(COMMAND, "info", tmp_path / "absent.npy"), status=1)[1]
    assert "absent.npy" in errors and "Traceback" not in errors
    finish(start(COMMAND, "gram"), status=2)


def test_ctrl_c_ends_it_without_a_traceback(write, tmp_path):
    path = write(normal(200_000, 8))
    process = start(COMMAND, "kmeans", path, "-k", 50, "--n-init", 10**6, "--progress", "true", "-o", tmp_path / "out")
    try:
        # The first sign of progress shows that Python has handed over to the command.
        assert select.select([process.stderr], [], [], 120)[0] and process.stderr.read(1)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert "Traceback" not in finish(process, status=-signal.SIGINT)[1]
        assert time.monotonic() - sent < 3
    finally:
        process.kill()
    assert not list(tmp_path.glob("out/*"))


def test_an_output_is_not_read_as_a_shard(tmp_path):
    np.save(tmp_path / "0.npy", np.eye(2))
    command = [sys.executable, "-m", "girih", "convert", tmp_path, tmp_path / "all.npy"]
    first, second = (subprocess.run(command, capture_output=True, text=True, check=False) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 1) and "as a shard" in second.stderr
    assert np.load(tmp_path / "all.npy").shape == (2, 2)


def labelled_table(tmp_path, values):
    rows, columns = (
        [f"{kind}-{number}" for number in range(count)] for kind, count in zip("rc", values.shape, strict=True)
    )
    gr.save(tmp_path / "table.parquet", values, rows={"id": rows, "team": np.arange(len(rows)) % 2}, columns=columns)
    return tmp_path / "table.parquet"


def test_svd_prints_and_draws_the_spectrum(tmp_path):
    values, out = normal(90, 3) @ normal(3, 20), tmp_path / "out"
    flags = ["--tol", 1e-8, "--method", "quic", "-o", out, "--format", "csv", "--report", tmp_path / "run.html"]
    printed = finish(start(COMMAND, "svd", labelled_table(tmp_path, values), *flags))[0]
    U, S, Vh = (pd.read_csv(out / f"{name}.csv", index_col=0) for name in ("U", "S", "Vh"))
    assert (U.index[5], U.columns[2], S.index[0], Vh.columns[19]) == ("r-5", "SV3", "SV1", "c-19")
    check_near(U.to_numpy() * S.to_numpy().T @ Vh.to_numpy(), values, 1e-9)
    assert "rank 3" in printed and "nodes" in printed and "100.00%" in printed
    assert (tmp_path / "run.html").read_text().count("<circle") == 3
    finish(start(COMMAND, "svd", tmp_path / "table.parquet", "-k", 2, "--tol", 0.1), status=2)


def test_pairs_are_written_with_names(tmp_path):
    path = labelled_table(tmp_path, np.array([[0.0, 0], [0, 1], [0, 3], [4, 1]]))
    flags = ["--top-k", 1, "--metric", "euclidean"]
    finish(start(COMMAND, "pairs", path, *flags, "--groups", "team", "--upper", "-o", tmp_path / "pairs.csv"))
    assert pd.read_csv(tmp_path / "pairs.csv").to_numpy().tolist() == [["r-0", "r-2", 3], ["r-1", "r-3", 4]]
    assert finish(start(COMMAND, "pairs", path, *flags))[0].startswith("4 pairs among 4 x 4")
    finish(start(COMMAND, "pairs", path), status=2)


def test_pca_takes_missing_values_and_reports_its_spectrum(write, tmp_path):
    values = normal(50, 5)
    values[3, 1] = np.nan
    flags = ["-k", 2, "--missing", "mean", "--scale", "std", "-o", tmp_path, "--report", tmp_path / "run.json"]
    finish(start(COMMAND, "pca", write(values), *flags))
    model = gr.ml.PCA(2, missing="mean", scale="std").fit(values)
    check_near(np.load(tmp_path / "scores.npy"), model.transform(values))
    check_near(json.loads((tmp_path / "run.json").read_text())["spectrum"], model.singular_values_)


def test_completions_know_the_commands_and_their_flags(tmp_path):
    (tmp_path / "girih.bash").write_text(finish(start(COMMAND, "completions", "bash"))[0])
    script = 'source girih.bash; COMP_WORDS=(girih svd --met); COMP_CWORD=2; _girih girih --met svd; echo "$COMPREPLY"'
    assert finish(start("bash", "-c", script, cwd=tmp_path))[0] == "--method\n"
