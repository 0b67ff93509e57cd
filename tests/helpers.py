"""Data, comparisons and subprocesses for the tests."""

import os
import signal
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
import pytest

MEGABYTE = 1_000_000
ALLOWANCE = 64 * MEGABYTE
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
COMMAND = Path(sysconfig.get_path("scripts")) / "girih"
ABSENT_TOOLS = os.environ.get("GIRIH_TEST_WITHOUT", "").split(",")


def needs(tool):
    """Marks tests that use `opencl`, `spark`, `fpga` or `blas-testers`. They fail without it, unless scripts/test has
    found that it cannot be installed: that script then says so, and fails in CI."""
    return pytest.mark.skipif(tool in ABSENT_TOOLS, reason=f"GIRIH_TEST_WITHOUT lists {tool}")


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def sample(dtype, *shape, seed=0):
    """Small values that every function of this type has something to say about, zeros included."""
    values = np.round(3 * normal(*shape, seed=seed), 1)
    return (values > 0 if dtype == "bool" else np.abs(values) if dtype.startswith("u") else values).astype(dtype)


def check_same(actual, expected):
    """The type and shape are NumPy's, and so are the values, to a few roundings of each."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=8 * np.finfo(expected.dtype).eps)
    else:
        np.testing.assert_array_equal(actual, expected)


def check_near(actual, expected, tolerance=1e-12):
    """No error exceeds this share of the largest magnitude, which suits sums that may cancel."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=0)


def start(*command, **keywords):
    """A process that hears Ctrl-C even if the tests were started in the background, where it is ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([str(part) for part in command], text=True, **streams | keywords)
    finally:
        signal.signal(signal.SIGINT, previous)


def start_script(script, *arguments, **keywords):
    """Starts a script in a fresh interpreter, in which `gr`, `np` and the list `arguments` are defined."""
    preamble = "import sys\nimport girih as gr\nimport numpy as np\narguments = sys.argv[1:]\n"
    return start(sys.executable, "-c", preamble + textwrap.dedent(script), *arguments, **keywords)


def finish(process, status=0):
    """Waits for a process, checks its exit status, and gives its output and its errors."""
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors


def run_script(script, *arguments, **keywords):
    return finish(start_script(script, *arguments, **keywords))[0].strip()


def run_within(megabytes, work, *arguments, setup=""):
    script = f"""
        import pathlib, re
        def resident(field):
            return 1024 * int(re.search(field + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
        exec({textwrap.dedent(setup)!r})
        start = resident("VmRSS")
        with gr.options(memory="{megabytes}MB", device="cpu"):  # A GPU's driver is outside the limit.
            exec({textwrap.dedent(work)!r})
        print(resident("VmHWM") - start)
    """
    assert int(run_script(script, *arguments)) <= megabytes * MEGABYTE + ALLOWANCE
