"""Calls of lifted functions: types, arguments, errors, memory and devices."""

import itertools
import math
import os
import pickle
import signal
import time
import types

import catalogue
import numpy as np
import pandas as pd
import pytest
import samples

import girih as gr
from helpers import DTYPES, check_near, check_same, finish, needs, normal, run_within, sample, start_script

pytestmark = pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value", "ignore:divide by zero")
FACTOR = 2


def both(function, *arguments):
    """The lifted function's result and arguments, and the plain one's."""
    ours, theirs = ([np.copy(own) if isinstance(own, np.ndarray) else own for own in arguments] for _ in range(2))
    return (gr.parallel(function)(*ours), *ours), (function(*theirs), *theirs)


@gr.parallel
def scaled(a, out, factor=None):
    """Its own words."""
    for i in range(len(a)):
        out[i] = a[i] * FACTOR


def test_it_stands_in_for_the_function(monkeypatch):
    out = np.zeros(3)
    assert scaled(out=out, a=[1, 2, 3]) is None and list(out) == [2, 4, 6]
    monkeypatch.setitem(globals(), "FACTOR", 0.5)
    scaled(range(3), out)
    assert list(out) == [0, 0.5, 1]
    assert (scaled.__name__, scaled.__doc__, pickle.loads(pickle.dumps(scaled))) == ("scaled", "Its own words.", scaled)
    assert "map" in scaled.explain() and "ran in parallel" in scaled.explain() and scaled.py_func(out, out) is None
    with pytest.raises(TypeError, match="missing"):
        scaled(out)


def test_methods_closures_and_redefined_helpers():
    def helper(x):
        return x + settings.shift

    class Grid:
        cells = np.arange(4.0)

        @gr.parallel
        def total(self):
            total = 0.0
            for cell in self.cells:
                total += helper(cell)
            return total

    settings = types.SimpleNamespace(shift=1)
    assert Grid().total() == 10

    def helper(x):  # noqa: F811
        return -x

    assert Grid().total() == -6


@pytest.mark.parametrize("dtype", DTYPES)
def test_numbers_have_numpys_types(dtype):
    def mixed(a, out):
        for i in range(len(a)):
            out[i] = a[i] * 2 + a[i] // 3 + (a[i] > 1) * i % 5
        return (
            a[1] + 1,
            a[1] / 2,
            a[2] * 0.5,
            abs(a[3]),
            -len(a) // 2,
            math.floor(a[1]),
            a[0] < 300,
            np.sqrt(a[1] * a[1]),
        )

    ours, theirs = both(mixed, sample(dtype, 50), np.zeros(50, dtype))
    assert [type(own) for own in ours[0]] == [type(own) for own in theirs[0]]
    for pair in zip([*ours[0], ours[2]], [*theirs[0], theirs[2]], strict=True):
        check_same(*pair)


def test_a_variable_is_wide_enough_for_all_its_values():
    def statistics(a):
        total, most = 0, -1
        for x in a:
            total += x
            most = max(most, x)
        return total, most

    assert gr.parallel(statistics)(np.full(1000, 200, np.uint8)) == (200_000, 200)
    total, _ = gr.parallel(statistics)(np.ones(2**24 + 2**20, np.float32))
    assert (total, type(total)) == (2**24 + 2**20, np.float32)


def test_a_first_value_outside_the_range_of_the_later_ones_is_kept():
    def greatest(a, first):
        best = first
        for i in range(len(a)):
            best = max(best, a[i])
        return best

    def stepped(a, first):
        value = first
        for i in range(len(a)):
            if a[i] > 5:
                value = a[i] - value
        return value

    assert gr.parallel(greatest)(np.array([1, 2, 3], "u8"), -1) == 3
    assert gr.parallel(greatest)(np.ones(3, "f4"), 1e300) == gr.parallel(stepped)(np.ones(3, "f4"), 1e300) == 1e300
    assert gr.parallel(greatest)(np.ones(3, "f2"), 1e9) == 1e9


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u4", "i8"])
def test_a_bound_that_is_read_costs_only_its_own_rounds(dtype):
    def ragged(A, lengths, out):
        for i in range(len(A)):
            for j in range(lengths[i]):
                out[j] += A[i, j]

    def transposed_product(starts, columns, x, out):
        for i in range(len(x)):
            for j in range(starts[i], starts[i + 1]):
                out[columns[j]] += x[i]

    counts = np.array([0, 2, 3, 3], dtype)
    for ours, theirs in (
        both(ragged, np.ones((4, 3)), counts, np.zeros(3)),
        both(transposed_product, counts, np.array([1, 0, 1], dtype), np.arange(1.0, 4), np.zeros(3)),
    ):
        check_same(ours[-1], theirs[-1])


def test_a_shape_may_be_passed_and_a_slice_returned():
    def positive(a, shape):
        found, count = np.zeros(len(a)), 0
        for i in range(len(a)):
            if a[i] > 0:
                found[count] = a[i]
                count += 1
        return found[:count], a[-count + 1 :], np.ones(shape)

    for shape in (3, (3, 4), np.array([2, 0, 1])):
        ours, theirs = both(positive, normal(9), shape)
        for own, other in zip(ours[0], theirs[0], strict=True):
            check_same(own, other)


def test_arrays_that_need_a_copy_lose_no_store():
    records = np.zeros(4, [("x", "f8"), ("k", "i1")])
    records["x"] = [1, 2, 3, 4]
    scaled(records["x"], records["x"])
    assert list(records["x"]) == [2, 4, 6, 8]
    with pytest.raises(TypeError, match="overlaps another"):
        scaled(records["x"][1:], records["x"][:-1])
    with pytest.raises(TypeError, match="Series"):
        scaled(pd.Series([1.0, 2.0], [1, 0]), np.zeros(2))


def test_the_functions_of_math():
    def many(a, out):
        for i in range(len(a)):
            x = a[i]
            out[i, 0] = math.atan2(x, 2) + math.hypot(x, 1, 2) + math.copysign(1, x) + math.fmod(x, 0.7) + math.tanh(x)
            out[i, 1] = math.log(abs(x), 3) + math.pow(abs(x), 0.3) + math.degrees(x) + math.expm1(x) + 2**x + math.pi
            out[i, 2] = round(x) + math.ceil(x) + int(x) + math.gcd(i, 12) + math.isnan(x) + (i << 2) + np.clip(x, 0, 1)
            out[i, 3], out[i, 4] = divmod(x, -0.3)

    ours, theirs = both(many, 3 * normal(500), np.zeros((500, 5)))
    check_near(ours[2], theirs[2], 1e-14)


@pytest.mark.parametrize("position", [0, 40, 99])
def test_a_nan_among_extremes_does_what_it_does_in_python(position):
    def extremes(a):
        first, second, third, fourth, at = 9.0, 9.0, 9.0, 9.0, -1
        for i in range(len(a)):
            for j in range(a.shape[1]):
                first, second, third = min(first, a[i, j]), min(a[i, j], second), np.minimum(third, a[i, j])
                if a[i, j] < fourth:
                    fourth, at = a[i, j], i
        return first, second, third, fourth, at

    values = normal(100)
    values[position] = np.nan
    ours, theirs = both(extremes, values.reshape(10, 10))
    np.testing.assert_array_equal(ours[0], theirs[0])


def test_arguments_come_back_as_themselves_and_new_arrays_are_new():
    def several(a):
        made, other = np.zeros(len(a)), np.zeros(len(a))
        return a, made, made, other

    a = normal(5)
    same, made, again, other = gr.parallel(several)(a)
    made += 1
    assert same is a and again is made and not other.any()


def difference(a, b):
    for i in range(min(len(a), len(b)) - 1):
        b[i] = a[i + 1] - a[i] + 1


@pytest.mark.parametrize(
    ("views", "is_parallel"),
    [
        (lambda x: (x, x), False),
        (lambda x: (x[:-1], x[1:]), False),
        (lambda x: (x, x[::-1]), False),
        (lambda x: (x.view(np.float64), x[2:]), False),
        (lambda x: (x.view(np.int32)[3:], x), False),
        (lambda x: (x[:9].copy(), np.lib.stride_tricks.as_strided(x, (9,), (0,))), False),
        (lambda x: (x[::2], x[1::2]), True),
        (lambda x: (x[:50], x[50:]), True),
        (lambda x: (x[:50].astype(">i8"), x[50:].view(">i8")), True),
    ],
)
def test_overlapping_arguments_keep_their_serial_meaning(views, is_parallel):
    ours, theirs, lifted = np.arange(100) ** 2, np.arange(100) ** 2, gr.parallel(difference)
    lifted(*views(ours))
    difference(*views(theirs))
    np.testing.assert_array_equal(ours, theirs)
    assert ("ran in parallel" in lifted.explain()) == is_parallel


def test_one_array_twice_stays_parallel_where_it_can():
    a = np.arange(5.0)
    scaled(a, a)
    assert list(a) == [0, 2, 4, 6, 8] and "ran in parallel" in scaled.explain()


def test_an_assumption_is_checked_at_the_call():
    def counted(a, start):
        for i in range(start, len(a)):
            a[i] = 2 * a[i] + 1

    for start in (2, -3):
        ours, theirs = both(counted, np.arange(6), start)
        check_same(ours[1], theirs[1])


class Refused(Exception):
    pass


def checked(a, at, divisor):
    assert len(a) > 0, "no items"
    total = 0.0
    for i in range(len(a)):
        if a[i] > 100:
            raise Refused("too large")
        total += math.sqrt(a[i]) + a[at] + i // divisor
    return total


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([], 0, 1), AssertionError, "no items"),
        (([1.0, 200.0], 0, 1), Refused, "too large"),
        (([1.0, -1.0], 0, 1), ValueError, r"test_parallel.py, line \d+: math domain error"),
        (([1.0], 1, 1), IndexError, r"test_parallel.py, line \d+: index 1 is out of range"),
        (([1.0], 0, 0), ZeroDivisionError, r"test_parallel.py, line \d+"),
        (([1.0], 0.0, 1), TypeError, r"line \d+: a subscript .* float64 .* `int\(...\)`"),
        ((np.ones((2, 2)), 0, 1), TypeError, r"`a\[i\]`, with 1 subscript\(s\) for the 2 axes"),
        (([1.0], "0", 1), TypeError, "`at`, which is of type str"),
        ((np.ones(2, complex), 0, 1), TypeError, "complex"),
    ],
)
def test_errors_at_the_call(arguments, error, message):
    with pytest.raises(error, match=message):
        gr.parallel(checked)(*arguments)


def test_a_store_out_of_range_or_to_a_constant_is_refused():
    out = np.zeros(4)
    with pytest.raises(IndexError, match="index 2"):
        scaled(np.ones(3), out[:2])
    assert list(out) == [2, 2, 0, 0]
    out.flags.writeable = False
    for target in (out, [0, 0, 0, 0], gr.zeros(4)):
        with pytest.raises(ValueError, match="`out` is read-only, or is not a NumPy array"):
            scaled(np.ones(4), target)


def test_what_never_runs_never_fails():
    def guarded(a, k, empty, out):
        for i in range(len(a)):
            if k[i] < len(a) and a[k[i]] > 0:
                out[i] = math.log(a[k[i]])
            for j in range(len(empty)):
                out[i] += empty[j + 5] + a[99]
            if i > len(a):
                out[i + 99] = empty[0] / 0

    ours, theirs = both(guarded, normal(20), np.arange(20) * 3, np.empty(0), np.zeros(20))
    check_near(ours[4], theirs[4])


def prints(a):
    for x in a:
        print(x)


def slices(a):
    a[1:] = 0


def appends(a):
    kept = []
    for x in a:
        kept.append(x)


def sums(a):
    return np.sum(a)


def catches(a):
    try:
        a[0] = 1
    except IndexError:
        return


def recurses(a):
    return recurses(a)


def whole(a):
    a += 1


@pytest.mark.parametrize(
    ("function", "line", "instead"),
    [
        (prints, 2, "print them outside"),
        (slices, 1, "write a loop over the elements"),
        (appends, 1, "np.zeros"),
        (sums, 1, "write it as a loop"),
        (catches, 1, "test with `if`"),
        (recurses, 1, "`while` loop"),
        (whole, 1, "write a loop over its elements"),
        (lambda a: a, 0, "`def`"),
    ],
)
def test_what_cannot_be_lifted_is_named_with_what_to_write(function, line, instead):
    with pytest.raises(
        TypeError, match=f"test_parallel.py, line {function.__code__.co_firstlineno + line}: .*{instead}"
    ):
        gr.parallel(function)(np.ones(3))


def test_a_function_without_source_is_refused():
    names = {}
    exec("def typed_in(a): pass", names)
    with pytest.raises(TypeError, match="define it in a file"):
        gr.parallel(names["typed_in"])


def stages():
    return [stage["name"] for stage in gr.last_run().to_dict()["stages"]]


def subtracted_in_place(A, C, n):
    for i in range(n):
        for j in range(n):
            for k in range(n):
                C[i, j] -= A[i, k] * A[j, k]


def subtracted_from_a_scalar(A, C, n):
    for i in range(n):
        for j in range(n):
            rest = C[i, j]
            for k in range(n):
                rest -= A[i, k] * A[j, k]
            C[i, j] = rest


@pytest.mark.parametrize("function", [subtracted_in_place, subtracted_from_a_scalar])
def test_a_product_that_is_subtracted_is_still_a_product(function):
    A, C = normal(200, 200), np.ones((200, 200))
    gr.parallel(function)(A, C, 200)
    assert gr.last_run().to_dict()["products"]["dense"] > 0
    check_near(C, 1 - A @ A.T)


@pytest.mark.parametrize("tier", ["quick", "native"])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_stores_that_are_aligned_miss_no_element_and_touch_no_other(tier, dtype):
    def copied(source, target):
        for i in range(len(source)):
            target[i] = source[i]

    source, lifted = (np.arange(5000) % 200 + 1).astype(dtype), gr.parallel(copied)
    for start, length in itertools.product(range(0, 66, 5), (127, 256, 2048, 4099)):
        memory = np.zeros(5000, dtype)
        with gr.options(tier=tier):
            lifted(source[:length], memory[start : start + length])
        assert np.array_equal(memory, np.pad(source[:length], (start, 5000 - start - length)))


def test_loops_join_the_compilers_road():
    n = 200
    A, B, C = normal(n, n), normal(n, n, seed=1), np.empty((n, n))
    gr.parallel(catalogue.product)(A, B, C, n)
    assert gr.last_run().to_dict()["products"]["dense"] > 0
    check_near(C, A @ B)

    def two_loops(a):
        squares = np.empty(len(a))
        for i in range(len(a)):
            squares[i] = a[i] ** 2
        total = 0.0
        for i in range(len(a)):
            total += squares[i]
        return total

    a, lifted = normal(1_000_000), gr.parallel(two_loops)
    check_near(lifted(a), a @ a)
    assert len(stages()) == 1 and gr.last_run().to_dict()["peak_memory"] < a.nbytes / 4
    lifted(a[:-7])
    assert gr.last_run().to_dict()["compilations"] == 0


def test_a_sequential_loop_keeps_its_inner_loops_parallel():
    lifted = gr.parallel(catalogue.jacobi)
    for n, course in [(20, "as a pattern within"), (1200, "ran in parallel")]:
        A, B = normal(n, n), np.zeros((n, n))
        expected = A.copy()
        for _ in range(3):
            expected[1:-1, 1:-1] = 0.25 * (
                expected[:-2, 1:-1] + expected[2:, 1:-1] + expected[1:-1, :-2] + expected[1:-1, 2:]
            )
        lifted(A, B, n)
        check_same(A, expected)
        assert course in lifted.explain() and (stages() == ["serial loop"]) == (n == 20)


LARGE = ["in_place", "swapped", "reversed_in_place", "edges", "ring", "summed_in_place", "offsets", "partitioned"]


@pytest.mark.parametrize("name", [*LARGE, "cleared_while_summed", "through_a_temporary", "binned", "extremes"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cpu+opencl", marks=needs("opencl"))])
def test_many_tiles_in_place(name, device):
    function = getattr(catalogue, name)
    with gr.options(memory="2MB", device=device):
        samples.assert_same(*both(function, *samples.arguments(function, 150_001)))
    assert sum(gr.last_run().to_dict()["tiles"].values()) > (device == "cpu")


@pytest.mark.parametrize(("dtype", "columns"), [("float64", 2051), ("float32", 4096), ("int16", 8203)])
def test_a_result_larger_than_the_cache_is_written_whatever_its_alignment(dtype, columns, tmp_path, monkeypatch):
    def blend(A, B):
        for i in range(1, A.shape[0]):
            for j in range(1, A.shape[1] - 1):
                B[i, j] = A[i - 1, j] + A[i, j + 1]

    A = (np.arange(2200 * columns) % 1009).astype(dtype).reshape(2200, columns)
    B, expected = np.full_like(A, -1), np.full_like(A, -1)
    copying = f'for word; do case $word in *.c) cat "$word";; esac; done >> {tmp_path}/sources'
    (tmp_path / "cc").write_text(f'{copying}; exec {os.environ.get("CC") or "cc"} "$@"')
    monkeypatch.setenv("CC", f"sh {tmp_path}/cc")
    with gr.options(tier="native", cache_dir=tmp_path):
        gr.parallel(blend)(A, B)
    expected[1:, 1:-1] = A[:-1, 1:-1] + A[1:, 2:]
    assert np.array_equal(B, expected)
    assert "end_streams" in (tmp_path / "sources").read_text()


def binned(x, low, high, totals):
    for i in range(len(x)):
        if low <= x[i] < high:
            totals[int(x[i] * 8)] += i
    return totals


@pytest.mark.parametrize("tier", ["native", "quick"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_bins_are_right_whatever_share_of_the_values_is_dropped(tier, dtype):
    x = normal(5003).astype(dtype)
    x[[70, 2000, 2001, 5002]] = np.nan, np.inf, -1e30, 3e9
    # Negative values count from the end.
    for low, high in [(-7.0, 7.0), (0.0, 7.0), (-2.5, 2.5), (9.0, 10.0)]:
        with gr.options(tier=tier):
            totals = gr.parallel(binned)(x, low, high, np.zeros(60, np.int64))
        assert np.array_equal(totals, binned(x, low, high, np.zeros(60, np.int64)))
    for value, error in [(7.5, IndexError), (-7.7, IndexError), (3e9, IndexError), (-np.inf, ValueError)]:
        x = np.zeros(5003, dtype)
        x[1234] = value
        with gr.options(tier=tier), pytest.raises(error):
            gr.parallel(binned)(x, -np.inf, np.inf, np.zeros(60, np.int64))


def test_the_threads_change_no_bit():
    a = normal(300_000)
    results = set()
    for threads in (1, 2, 5):
        with gr.options(threads=threads):
            results.add(gr.parallel(catalogue.moments)(a))
    assert len(results) == 1


def test_arrays_are_changed_within_the_memory_limit(tmp_path, write):
    setup = f"""
        sys.path.insert(0, {str(catalogue.__file__).rpartition("/")[0]!r})
        import catalogue
        a, b = np.ones(20_000_000), np.ones(20_000_000)
    """
    work = """
        for name in ("in_place", "shifted_left", "summed_in_place"):
            gr.parallel(getattr(catalogue, name))(a, len(a))
        gr.parallel(catalogue.swapped)(a, b, len(a))
        assert b[0] == 2.25 * len(b) and a[-1] == 1
        assert gr.parallel(catalogue.moments)(gr.open(arguments[0]))[0] == 20_000_000
    """
    run_within(16, work, write(np.ones(20_000_000)), setup=setup)
    with gr.options(memory="1MB"), pytest.raises(gr.MemoryLimitError):
        gr.parallel(catalogue.flat_transpose)(np.ones((1000, 1000)), 1000)


def test_ctrl_c_stops_an_endless_loop(tmp_path):
    (tmp_path / "endless.py").write_text("def spin(a):\n    while a[0] < 2:\n        a[1] += 1\n")
    script = """
        sys.path.insert(0, arguments[0])
        from endless import spin
        try:
            print("ready", flush=True)
            gr.parallel(spin)(np.zeros(2))
        except KeyboardInterrupt:
            print("stopped")
    """
    process = start_script(script, tmp_path)
    assert process.stdout.readline() == "ready\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == "stopped\n"
