"""Between NumPy's arrays and Girih's."""

import array
import copy
import gc
import operator
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import girih as gr
from helpers import DTYPES, check_near, check_same, normal, run_script, sample

VIEWS = {
    "row-major": lambda base: base,
    "column-major": lambda base: base.T,
    "stepped": lambda base: base[1::3, ::2],
    "reversed": lambda base: base[::-1, ::-1],
    "broadcast": lambda base: np.broadcast_to(base[2], (50, 20)),
    "overlapping": lambda base: np.lib.stride_tricks.sliding_window_view(base[:, 0], 4),
    "one column": lambda base: base[:, 3:4],
}


@pytest.mark.parametrize("tier", ["native", "interpreter"])
@pytest.mark.parametrize("name", VIEWS)
def test_any_strides_are_shared(name, tier):
    base = np.zeros((30, 20))
    view = VIEWS[name](base)
    x = gr.asarray(view, copy=False)
    base[:] = normal(30, 20)
    with gr.options(tier=tier):
        same, doubled, gram = gr.compute(x, x * 2, x.T @ x)
    check_same(same, view)
    check_same(doubled, view * 2)
    check_near(gram, view.T @ view)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (2, 3)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_round_trip(dtype, shape):
    values = np.asarray(sample(dtype, *shape))
    x = gr.asarray(values)
    assert (x.shape, x.ndim, x.size, x.is_sparse) == (shape, len(shape), values.size, False)
    assert x.dtype == getattr(gr, dtype) == np.dtype(dtype)
    check_same(x.compute(), values)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(5, dtype=np.dtype("float64").newbyteorder()),
        np.frombuffer(b"\0" + np.arange(5.0).tobytes(), offset=1),
        np.array([(number, 0) for number in range(5)], "float64, uint8")["f0"],
    ],
    ids=["byte-swapped", "misaligned", "a field of packed records"],
)
def test_what_cannot_be_shared_is_copied(values):
    check_same(gr.asarray(values), np.arange(5.0))
    with pytest.raises(ValueError, match="copy=False"):
        gr.asarray(values, copy=False)


def test_a_copy_is_a_snapshot():
    values = np.ones(3)
    x = gr.asarray(values, copy=True)
    values[:] = 5
    check_same(x, np.ones(3))


def test_the_source_lives_exactly_as_long_as_what_is_built_on_it():
    values = np.ones(500_000)
    source, total = weakref.ref(values), gr.sum(gr.asarray(values))
    del values
    gc.collect()
    assert source() is not None and float(total) == 500_000
    del total
    # A release by a thread without the GIL takes effect in the next call.
    float(gr.ones(()))
    assert source() is None


def test_a_result_is_writable_and_shares_nothing():
    values = np.ones((4, 3))
    x = gr.asarray(values).persist()
    first, second = gr.compute(x, x)
    assert type(first) is np.ndarray and first.flags.writeable and first.flags.c_contiguous
    first[:] = 9
    gr.asarray(values).compute()[:] = 9
    for unchanged in (values, second, x):
        check_same(unchanged, np.ones((4, 3)))


class Viewable:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3)


@pytest.mark.parametrize(
    "value",
    [True, -3, 2**63, 2.5, np.float16(1.5), [], [[1, 2.5]], (1, 2), range(3), array.array("f", [1]), Viewable()],
)
def test_other_sources(value):
    check_same(gr.asarray(value), np.asarray(value))
    check_same(gr.asarray(value, dtype=gr.float32), np.asarray(value).astype("float32"))


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (np.ones(2, complex), TypeError, "complex"),
        (1j, TypeError, "complex"),
        (np.array([None]), TypeError, "object"),
        (2**70, TypeError, "64 bits"),
        ("data.npy", TypeError, "gr.open"),
        (np.zeros(2, "datetime64[s]"), TypeError, "datetime"),
        (np.ma.masked_array([1.0, 2.0], [True, False]), TypeError, "mask"),
        (scipy.sparse.coo_array(np.ones((2, 2, 2))), ValueError, "sparse"),
    ],
)
def test_what_is_refused(value, error, message):
    with pytest.raises(error, match=message):
        gr.asarray(value)


def test_python_scalars():
    total = gr.sum(gr.arange(4))
    assert type(total.compute()) is np.int64
    assert (float(total), int(total), bool(total), operator.index(total)) == (6.0, 6, True, 6)
    assert np.asarray(total, "float32").dtype == "float32"
    with pytest.raises(ValueError, match="ambiguous"):
        bool(gr.ones(2))
    for convert, x in [(float, gr.ones(2)), (operator.index, gr.ones(())), (len, total), (iter, total), (hash, total)]:
        with pytest.raises(TypeError):
            convert(x)


def test_describing_an_array_computes_nothing():
    x = gr.ones((10**9, 10**9), dtype=gr.int8) + 1
    assert repr(x) == "girih.Array(shape=(1000000000, 1000000000), dtype=int8)"
    assert len(x) == 10**9 and copy.deepcopy(x).shape == x.shape
    with pytest.raises(TypeError, match="compute"):
        pickle.dumps(x)


def test_other_types_get_their_turn_in_operators():
    class Other:
        def __radd__(self, left):
            return "mine"

    assert gr.ones(1) + Other() == "mine"
    assert operator.eq(gr.ones(1), None) is False


def test_the_columns_of_a_table_are_shared():
    block = pd.DataFrame(np.arange(24, dtype="float32").reshape(3, 8))
    others = {"n": [1, 2, 3], "b": [True, False, True], "i": pd.array([4, None, 6]), "f": pd.array([None, True, False])}
    mixed = block.assign(**others)
    for table in (block, block.iloc[::2, ::-3], block[[0, 1, 5, 2]], block.iloc[:0], mixed, mixed["i"], mixed["n"]):
        np.testing.assert_array_equal(gr.asarray(table, copy=False), table.to_numpy(float, na_value=np.nan))
    check_same(gr.asarray(mixed[[0, "n", "b"]]), mixed[[0, "n", "b"]].to_numpy(float))
    assert (gr.asarray(block).dtype, gr.asarray(mixed).dtype) == (np.float32, np.float64)
    with pytest.raises(TypeError, match="column 'city'"):
        gr.asarray(mixed.assign(city="Oslo"))


def test_a_mapped_file_gives_the_values_of_its_mapping(write):
    values = np.arange(12.0).reshape(3, 4)
    path = write(values)
    mapped, private = np.load(path, mmap_mode="r"), np.load(path, mmap_mode="c")
    private[0] = -1
    turned = np.memmap(path, "float64", "r", mapped.offset, (3, 4), "F")
    for view in (mapped, mapped[::-1], mapped.T, private, turned, np.memmap(path, mode="r")):
        np.testing.assert_array_equal(gr.asarray(view), view)
    gr.save(path, -values)
    np.testing.assert_array_equal(gr.asarray(mapped), values)


def test_a_format_computes_a_single_value():
    x = gr.arange(4.0)
    assert f"{x.sum():.2f} {gr.argmax(x):03d} {x}" == f"6.00 003 {x!r}"
    with pytest.raises(TypeError, match="shape"):
        format(x, ".2f")


@pytest.mark.parametrize("body", [lambda i: np.eye(6)[i, 0], lambda i: np.ones(6)[i], lambda i: [1, 2][i]])
def test_a_traced_index_into_numpy_names_the_cure(body):
    with pytest.raises(TypeError, match=r"gr\.asarray\(A\)"):
        gr.tabulate(6, body)


def test_the_import_is_light_and_exports_what_it_lists():
    assert run_script("print({'scipy', 'sklearn', 'pandas', 'typing_extensions'} & set(sys.modules))") == "set()"
    assert run_script("print('pyspark' in sys.modules)") == "False"
    for module in (gr, gr.linalg, gr.ml):
        # `import *` must not replace a session that is called spark.
        public = {name for name in vars(module) if name[0] != "_"} - {"spark"}
        assert public == {name for name in module.__all__ if name[0] != "_"}


@pytest.mark.parametrize("value", [np.uint64(2**64 - 1), np.int8(-3), np.float16(0.1), np.float32(-2.5), np.True_])
def test_a_scalar_becomes_pythons_own_number(value):
    largest = gr.max(gr.asarray(np.array([value])))
    assert (int(largest), float(largest), bool(largest)) == (int(value), float(value), bool(value))
