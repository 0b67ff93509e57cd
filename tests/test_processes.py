"""Ctrl-C, progress, threads and forks."""

import os
import pty
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import girih as gr
from helpers import check_near, finish, normal, run_script, start_script

ENDLESS = {
    "product": "X = gr.tabulate((1000, 10**8), lambda i, j: (i - j) / 7); result = X @ X.T",
    "fold": "result = gr.sum(gr.sin(gr.arange(1e14)))",
    "loop": "result = gr.while_loop(lambda x: x < 2, gr.cos, 0.0)",
    "loop in a body": "result = gr.map(lambda x: gr.while_loop(lambda y: y < 2, gr.cos, x), gr.zeros(100_000))",
    "fold in a body": "result = gr.map(lambda x: gr.sum(gr.sin(gr.arange(1e13) * x)), gr.arange(2.0))",
}
# Runs endless work until three seconds have passed.
TIMED_OUT = """
    import signal
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(3)
    gr.sum(gr.sin(gr.arange(1e14))).compute()
"""
AS_NOTEBOOK = """
    class Stream:
        __module__, write, flush = "ipykernel.iostream", sys.stdout.write, sys.stdout.flush
    sys.stderr = Stream()
"""


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_call_and_leaves_no_trace(tmp_path, name):
    output = tmp_path / "out.npy"
    output.write_text("old")
    script = f"""
        {ENDLESS[name]}
        try:
            print("started", flush=True)
            with gr.options(memory="32MB", spill_dir=arguments[1]):
                gr.save(arguments[0], result)
        except KeyboardInterrupt:
            print("stopped", flush=True)
        print(int(gr.sum(gr.arange(5))))
    """
    process = start_script(script, output, tmp_path)
    try:
        assert process.stdout.readline() == "started\n"
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        assert process.stdout.readline() == "stopped\n"
        # The promise is one second. The rest is for a busy machine.
        assert time.monotonic() - sent < 3
        assert process.stdout.readline() == "10\n"
        assert finish(process) == ("", "")
    finally:
        process.kill()
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"


def test_a_signal_handler_may_compute_while_its_thread_waits():
    script = """
        import signal
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(print(int(gr.sum(gr.arange(5))))))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        gr.while_loop(lambda x: x < 2, gr.cos, 0.0).compute()
    """
    assert run_script(script) == "10"


def first_output(script, at_terminal=False, **variables):
    """The start of what endless work shows. It waits for that, so a busy machine does not matter."""
    reader, writer = pty.openpty() if at_terminal else os.pipe()
    work = f"\n    {ENDLESS['fold']}; result.compute()"
    process = start_script(script + work, stdout=writer, stderr=writer, env=os.environ | variables)
    try:
        shown = b""
        while b"%" not in shown and select.select([reader], [], [], 30)[0]:
            shown += os.read(reader, 1000)
        return shown.decode(errors="replace")
    finally:
        process.kill()
        process.communicate()
        os.close(reader)
        os.close(writer)


def test_progress_is_shown_where_it_is_wanted():
    assert "%" in first_output("", at_terminal=True)
    assert "%" in first_output(AS_NOTEBOOK)
    assert "%" in first_output("", GIRIH_PROGRESS="true")


def test_progress_is_not_shown_elsewhere():
    in_pipe = start_script(TIMED_OUT)
    turned_off = start_script(AS_NOTEBOOK + TIMED_OUT, env=os.environ | {"GIRIH_PROGRESS": "false"})
    assert [finish(in_pipe), finish(turned_off)] == [("", "")] * 2


def test_many_threads_compute_at_once_and_each_has_its_report(write):
    def work(columns):
        values = normal(20_000, columns)
        X = gr.open(write(values, f"{columns}.npy"))
        with pytest.raises(RuntimeError, match="not computed"), ThreadPoolExecutor(1) as fresh:
            fresh.submit(gr.last_run).result()
        for _ in range(5):
            check_near(X.T @ X + gr.sum(X * X), values.T @ values + (values * values).sum())
            assert gr.last_run().to_dict()["bytes_read"] == values.nbytes

    with ThreadPoolExecutor(6) as pool:
        others = pool.map(work, range(3, 9))
        work(9)
        list(others)


def test_other_threads_run_during_a_call():
    script = """
        import threading, time
        threading.Thread(target=gr.while_loop(lambda x: x < 2, gr.cos, 0.0).compute, daemon=True).start()
        time.sleep(0.3)
        print(int(gr.sum(gr.arange(5))))
    """
    assert run_script(script) == "10"


def test_a_forked_child_computes_on_what_it_inherits():
    script = """
        import os, signal, threading
        total = gr.sum(gr.asarray(np.ones(3_000_000)) * 2)

        def fork():
            assert float(total) == 6e6
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if float(total) == 6e6 else 1)
            print(os.waitpid(child, 0)[1], end=" ", flush=True)

        fork()
        thread = threading.Thread(target=fork)
        thread.start()
        thread.join()
        fork()
    """
    assert run_script(script) == "0 0 0"
