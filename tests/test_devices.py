"""The hybrid pipeline on OpenCL: placement, sharing, residency and failures. PoCL will do."""

import json
import os
import signal
import time

import numpy as np
import pytest
import scipy.sparse as sp

import girih as gr
from helpers import COMMAND, check_near, finish, needs, normal, run_script, start, start_script

pytestmark = needs("opencl")

A = normal(3001, 37)
KEYS = np.arange(3001) * 7 % 11
S = sp.random_array((3001, 500), density=0.02, format="csr", rng=np.random.default_rng(0))
B = normal(500, 20)

PROGRAMS = {
    "map": (lambda X: gr.exp(X) * 2, np.exp(A) * 2),
    "stencil": (lambda X: X[2:] - 2 * X[1:-1] + X[:-2], A[2:] - 2 * A[1:-1] + A[:-2]),
    "transpose": (lambda X: X.T + 1, A.T + 1),
    "row sums": (lambda X: X.sum(1), A.sum(1)),
    "column variances": (lambda X: (X + 1e6).var(0), (A + 1e6).var(0)),
    "groups": (
        lambda X: gr.group_by(gr.asarray(KEYS), X, size=11).sum(),
        np.stack([A[key == KEYS].sum(0) for key in range(11)]),
    ),
    "filter": (lambda X: X[X[:, 0] > 1], A[A[:, 0] > 1]),
    "Gram of rows": (lambda X: X[:700] @ X[:700].T, A[:700] @ A[:700].T),
    "product between maps": (lambda X: gr.tanh((X - 1) @ X[:50].T).max(1), np.tanh((A - 1) @ A[:50].T).max(1)),
    "stack of products": (
        lambda X: X[:3000].reshape(4, 25, 30, 37) @ X[1:].reshape(4, 25, 30, 37).mT,
        A[:3000].reshape(4, 25, 30, 37) @ A[1:].reshape(4, 25, 30, 37).swapaxes(2, 3),
    ),
    "sparse rows": (lambda X: (gr.asarray(S) ** 2).sum(1), (S**2).sum(1)),
    "sparse product": (lambda X: gr.asarray(S) @ gr.asarray(B), S @ B),
}


def report():
    return gr.last_run().to_dict()


def simulated(words, script, *arguments, devices=1):
    """What a script prints as JSON, in a process whose devices are simulated so."""
    environment = os.environ | {"GIRIH_SIMULATE_DEVICE": words, "POCL_DEVICES": " ".join(["pthread"] * devices)}
    return json.loads(run_script(script, *arguments, env=environment))


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("device_memory", [300_000, 100_000_000])
def test_programs_run_on_the_device_within_its_memory(name, device_memory):
    program, expected = PROGRAMS[name]
    with gr.options(device="opencl", device_memory=device_memory):
        check_near(program(gr.asarray(A)), expected, 1e-9)
    assert report()["tiles"]["opencl"] > 0
    assert report()["warnings"] == []
    assert 0 < report()["devices"][0]["peak_memory"] <= device_memory


def test_what_the_device_makes_and_uses_never_crosses():
    X = gr.asarray(A)
    with gr.options(device="opencl"):
        check_near(gr.exp(X).T @ gr.exp(X), np.exp(A).T @ np.exp(A))
    [device] = report()["devices"]
    assert device["bytes_uploaded"] == A.nbytes
    assert device["bytes_downloaded"] == device["tiles"] * 37 * 37 * 8


def test_a_loop_uploads_its_data_once_and_reads_its_file_once(write):
    for X in (gr.asarray(A), gr.open(write(A))):
        with gr.options(device="opencl"):
            step = lambda w, X=X: gr.tanh(X @ w) @ X / len(A)  # noqa: E731
            found = gr.until_converged(step, gr.ones(37), tol=0.0, max_iter=30).compute()
        expected = np.ones(37)
        for _ in range(30):
            expected = np.tanh(A @ expected) @ A / len(A)
        check_near(found, expected, 1e-10)
        assert A.nbytes <= report()["devices"][0]["bytes_uploaded"] < 1.2 * A.nbytes
        assert report()["bytes_read"] < 1.2 * A.nbytes


@pytest.mark.parametrize("threads", [2, 16])
def test_most_of_the_device_holds_data_however_many_threads_feed_it(threads):
    X = gr.asarray(normal(10_000, 200))
    with gr.options(device="opencl", device_memory="32MB", threads=threads):
        gr.until_converged(lambda w: gr.tanh(X @ w) @ X / len(X), gr.ones(200), tol=0.0, max_iter=5).compute()
    assert report()["devices"][0]["bytes_uploaded"] < 17_000_000


def test_a_table_that_every_task_reads_is_sent_once():
    table, positions = normal(400_000), np.arange(4_000_000, dtype="i4") * 31 % 400_000
    with gr.options(device="opencl", device_memory="12MB"):
        check_near(gr.asarray(table)[gr.asarray(positions)], table[positions], 0)
    assert report()["devices"][0]["bytes_uploaded"] == table.nbytes + positions.nbytes


def test_a_device_without_room_says_so():
    gathered = gr.asarray(normal(400_000))[gr.asarray(KEYS)]
    with gr.options(device="opencl", device_memory="1MB"), pytest.warns(gr.DeviceWarning, match="no tile fits"):
        check_near(gathered, normal(400_000)[KEYS], 0)
    with gr.options(device="opencl", device_memory=1000), pytest.raises(gr.DeviceError, match="at least"):
        gathered.compute()


def test_nothing_stays_on_the_device_from_one_call_to_the_next():
    values = A.copy()
    X = gr.asarray(values)
    with gr.options(device="opencl"):
        for _ in range(3):
            values += 1
            check_near(X.sum(0), values.sum(0))


def test_estimators_run_on_the_device():
    blobs = A + 20 * np.eye(37)[KEYS]
    estimators = [gr.ml.PCA(3), gr.ml.KMeans(11, init=blobs[:11], n_init=1)]
    for estimator, attribute in zip(estimators, ["explained_variance_", "cluster_centers_"], strict=True):
        expected = getattr(estimator.fit(blobs), attribute)
        with gr.options(device="opencl", device_memory="2MB"):
            check_near(getattr(estimator.fit(blobs), attribute), expected, 1e-9)
        assert report()["tiles"]["opencl"] >= 3


def test_float32_products_are_summed_in_float64():
    column = np.full((400_000, 2), 1 + 2**-10, "f4")
    with gr.options(device="opencl"):
        found = (gr.asarray(column).T @ gr.asarray(column)).compute()
    check_near(found, np.full((2, 2), 400_000 * (1 + 2**-10) ** 2), 1e-5)


def test_bad_data_gets_the_hosts_error_and_the_device_goes_on():
    X, rows = gr.asarray(A), np.arange(3001)
    rows[2000] = 5000
    with gr.options(device="opencl"):
        with pytest.raises(IndexError, match="5000"):
            X[gr.asarray(rows)].sum(1).compute()
        check_near(X[gr.asarray(rows % 3001)].sum(1), A[rows % 3001].sum(1))
    assert report()["tiles"]["opencl"] > 0


def test_explain_gives_each_choice_with_its_reason():
    X = gr.asarray(A)
    with gr.options(device="opencl"):
        plan = str(gr.explain(X.sum(0), gr.sort(gr.cumulative_sum(X.sum(1))), gr.asarray(S).T @ gr.asarray(S)))
        assert "on opencl: threads along the kept axis; the host merges" in plan
        assert "on opencl: teams of threads along the reduced axis" in plan
        assert all(f"on the host: {reason}" in plan for reason in ("a scan", "a sort", "this sparse work"))
        by_columns = gr.asarray(np.asfortranarray(A))
        assert "teams of threads along the reduced axis" in str(gr.explain(by_columns.sum(0)))


def test_auto_never_picks_a_software_device_and_weighs_a_real_one():
    script = """
        import json
        X = gr.asarray(np.broadcast_to(np.float32(1), (1_000_000, 2000)))
        with gr.options(threads=2):
            print(json.dumps([str(gr.explain(x)) for x in (X.T @ X, X.sum(0), X[:100].T @ X[:100])]))
    """
    rates = {"float32_flops": 2e13, "float64_flops": 1e13, "operations": 5e12, "memory_bytes": 1e12}
    rates |= {"link_bytes": 8e9, "launch_seconds": 1e-5}
    device = next(device for device in gr.devices() if device.name == "opencl:0")
    stored = {f"{device.model} (simulated), {device.driver}": rates}
    with open(os.path.join(os.environ["GIRIH_CACHE_DIR"], "devices-1.json"), "w") as file:
        json.dump(stored, file)
    assert not any("opencl" in plan for plan in simulated("fail_after=0", script))
    gram, sums, small = simulated("hardware", script)
    os.remove(file.name)
    assert "on opencl: a dense product" in gram
    assert "on the host: its transfers would outweigh its arithmetic" in sums
    assert "opencl" not in small


JOB = """
    import json, warnings
    values = np.random.default_rng(0).standard_normal((60_000, 24))
    X, few = gr.asarray(values), values[:1500]
    with warnings.catch_warnings(record=True) as caught, gr.options(device=arguments[0], device_memory="8MB"):
        warnings.simplefilter("always")
        try:
            if arguments[1:]:
                found = gr.linalg.pairs(gr.asarray(few), "dot", top_k=4).compute().sum(1)
                expected = np.sort(few @ few.T - 1e9 * np.eye(1500), 1)[:, -4:].sum(1)
            else:
                found = np.concatenate([part.ravel() for part in gr.compute(X.T @ X, gr.sin(X))])
                expected = np.concatenate([(values.T @ values).ravel(), np.sin(values).ravel()])
            outcome = gr.last_run().to_dict() | {"is_right": bool(np.allclose(found, expected, atol=1e-8))}
        except gr.DeviceError as error:
            outcome = {"error": str(error)}
    print(json.dumps(outcome | {"warned": [str(warning.message) for warning in caught]}))
"""


def test_two_devices_share_a_job():
    outcome = simulated("", JOB, "opencl", devices=2)
    assert outcome["is_right"] and outcome["warned"] == []
    assert sorted(device["name"] for device in outcome["devices"] if device["tiles"] > 0) == ["opencl:0", "opencl:1"]
    assert {command["activity"] for command in outcome["commands"]} == {"upload", "kernel", "download"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [("fail_after=7", "a simulated failure"), ("memory=100000", "out of memory"), ("no_float64", "lacks float64")],
)
def test_a_failing_device_leaves_its_tiles_to_the_others(words, cause):
    for device, devices in [("cpu+opencl", 1), ("opencl", 2)]:
        outcome = simulated(f"only=0,{words}", JOB, device, devices=devices)
        [warning] = outcome["warned"]
        assert outcome["is_right"] and "opencl:0" in warning and cause in warning
    assert cause in simulated(words, JOB, "opencl")["error"]


def test_a_task_that_is_run_again_offers_no_pair_twice():
    for launches in (2, 5, 9):
        outcome = simulated(f"only=0,fail_after={launches}", JOB, "opencl", "pairs", devices=2)
        assert outcome["is_right"] and len(outcome["warned"]) == 1


def test_a_forked_child_gets_an_error_and_not_a_hang():
    script = """
        import os
        with gr.options(device="opencl"):
            (gr.arange(1000) * 2).compute()
            if os.fork() == 0:
                try:
                    (gr.arange(1000) * 2).compute()
                except gr.DeviceError as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()
    """
    assert "fork" in run_script(script)


def test_ctrl_c_stops_a_device():
    process = start_script("""
        X = gr.asarray(np.broadcast_to(1.0, (2_000_000, 1000)))
        with gr.options(device="opencl", device_memory="64MB"):
            try:
                print("started", flush=True)
                (X.T @ X).compute()
            except KeyboardInterrupt:
                print((gr.arange(4) * 2).compute().sum())
    """)
    assert process.stdout.readline() == "started\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == "12\n"


def test_the_command_tunes_a_device_and_draws_its_timeline(write, tmp_path):
    def girih(*arguments):
        return finish(start(COMMAND, *arguments, "--device", "opencl", "--cache-dir", tmp_path))[0]

    assert "opencl:0" in girih("tune")
    [rates] = json.loads((tmp_path / "devices-1.json").read_text()).values()
    assert all(rate > 0 for rate in rates.values())
    girih("gram", write(A), "--report", tmp_path / "run.html")
    assert all(word in (tmp_path / "run.html").read_text() for word in ("opencl:0", "upload", "download"))
