"""`gr.fpga` as users meet it, and its designs in outside tools."""

import re
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest

import girih as gr
from helpers import check_near, check_same, needs, normal

X, C = normal(300, 8).astype("f4"), normal(4, 8).astype("f4")
COUNTS = np.arange(1024, dtype="i4") * 7919 % 1000 - 300


def centre_sums(X, C):
    nearest = gr.map(lambda x: gr.argmin(gr.map(lambda c: gr.sum((x - c) ** 2), C)), X)
    return gr.group_by(nearest, X, size=len(C)).sum()


@needs("fpga")
def test_one_design_sums_any_number_of_integers():
    design = gr.fpga.build(gr.sum, COUNTS[:512])
    run = design.simulate(COUNTS[512:])
    assert (run.result, type(run.result)) == (COUNTS[512:].sum(), np.int64)
    # The latency and 32 beats are the floor, and Delite's design took 368.
    assert 132 < run.cycles <= 368
    assert design.any_rows == [0]
    for values in [COUNTS[:0], COUNTS[:1], COUNTS[::3], np.tile(COUNTS, 9)]:
        run = design.simulate(values)
        assert run.result == values.sum()
        assert design.predict(values) == pytest.approx(run.cycles, rel=0.2, abs=5)
    slow = gr.fpga.Memory(latency=300, bytes_per_cycle=8)
    assert design.simulate(COUNTS[:512], memory=slow).cycles > 300 + 2048 / 8


@needs("fpga")
def test_tiling_and_metapipelining_each_pay_as_the_model_says():
    A, cycles = normal(40, 40).astype("f4"), []
    for tiling, metapipelining in [(False, False), (True, False), (True, True)]:
        design = gr.fpga.build(gr.matmul, A, A, tiling=tiling, metapipelining=metapipelining, lanes=8, on_chip="8KiB")
        run = design.simulate(A, A.T)
        check_near(run.result, A @ A.T, 1e-6)
        assert design.predict(A, A) == pytest.approx(run.cycles, rel=0.2)
        assert design.on_chip <= 8192
        cycles.append(run.cycles)
    assert cycles[0] > 3 * cycles[1] > 3 * 1.1 * cycles[2]


@needs("fpga")
def test_closed_over_arrays_scalars_and_faults():
    table = np.array([5, -2, 9], "i4")
    design = gr.fpga.build(lambda x, by: (gr.asarray(table)[x] * by, gr.max(x)), COUNTS % 3, np.int32(1), lanes=2)
    scaled, greatest = design.simulate(COUNTS % 3 - 1, np.int32(-4)).result
    check_same(scaled, table[COUNTS % 3 - 1] * np.int32(-4))
    assert greatest == 1
    with pytest.raises(IndexError, match="out of range for an axis of size 3"):
        design.simulate(COUNTS % 4, np.int32(1))


def test_write_gives_sources_a_register_map_and_a_diagram(tmp_path):
    gr.fpga.build(lambda x: gr.sqrt(x), X).write(tmp_path / "new" / "design")
    folder, design = tmp_path / "new" / "design", gr.fpga.build(centre_sums, X, C)
    (folder / "mine.sv").write_text("// kept")
    design.write(folder)
    names = {path.name for path in folder.iterdir()}
    assert {"girih_design.sv", "mine.sv", "registers.md", "diagram.svg"} <= names
    assert "girih_float_sqrt.sv" not in names
    assert "the address of argument 0: float32 [rows, 8]" in (folder / "registers.md").read_text()
    drawn = " ".join(ElementTree.parse(folder / "diagram.svg").getroot().itertext())
    for word in ["metapipeline", "load argument 0", "reduction", "keyed store", "store result 0"]:
        assert word in drawn and word in repr(design)


@pytest.mark.parametrize(
    ("f", "example", "options", "error", "message"),
    [
        (gr.exp, X, {}, TypeError, "no hardware template for `exp`"),
        (gr.sort, COUNTS, {}, TypeError, "no hardware template for `sort`"),
        (gr.sum, X.astype("f8"), {}, TypeError, "float64; designs compute in float32"),
        (gr.sum, X.astype("f2"), {}, TypeError, "float16"),
        (lambda x: gr.until_converged(lambda y: y / 2, x), X, {}, TypeError, "`while` loop"),
        (lambda x: gr.group_by(x, x, size=10**6).sum(), COUNTS, {}, gr.MemoryLimitError, "its budget is 131072"),
        (lambda x: x if gr.sum(x) > 0 else -x, X, {}, TypeError, "no values while it is built"),
        (lambda x: x.persist() + 1, X, {}, TypeError, "no values while it is built"),
        (lambda x: gr.group_by(x, x).sum(), COUNTS, {}, TypeError, "groups without a `size`"),
        (gr.sum, X, {"any_rows": [1]}, ValueError, "positions of arrays"),
        (gr.sum, X, {"memory": "1GB"}, TypeError, "must be a gr.fpga.Memory"),
        (gr.sum, X, {"memory": gr.fpga.Memory(latency=-1)}, ValueError, "latency cannot be negative"),
        (gr.sum, X, {"lanes": 0}, ValueError, "lanes must be from 1 to 256"),
        (gr.sum, X, {"bus_bytes": 48}, ValueError, "the bus must have"),
        (gr.sum, X, {"on_chip": "plenty"}, ValueError, "a size, such as"),
        (gr.sum, X, {"memory": gr.fpga.Memory(stalls=1)}, ValueError, "chance of a stall"),
    ],
)
def test_what_cannot_be_built_is_named(f, example, options, error, message):
    with pytest.raises(error, match=message):
        gr.fpga.build(f, example, **options)


def test_rows_stay_open_unless_the_program_fixes_them():
    square = X[:8]
    assert gr.fpga.build(lambda X, v: X.T @ v, X, X[:, 0]).any_rows == [0, 1]
    assert gr.fpga.build(gr.matmul, square, square).any_rows == [0]
    assert gr.fpga.build(lambda X: X + X.T, square).any_rows == []
    assert gr.fpga.build(lambda X: gr.sum(X) / len(X), X).any_rows == []
    assert gr.fpga.build(lambda a, w, X: a * (X @ w), 2.0, X[0], X).any_rows == [2]
    assert gr.fpga.build(gr.sum, X, any_rows=[]).any_rows == []
    with pytest.raises(TypeError, match="the number of rows is not known"):
        gr.fpga.build(lambda X: gr.sum(X) / len(X), X, any_rows=[0])


def test_the_register_map_tells_how_much_room_each_array_needs(tmp_path):
    gr.fpga.build(lambda x: (x, gr.concat([x, x]), x[x > 0]), COUNTS).write(tmp_path)
    text = (tmp_path / "registers.md").read_text()
    assert "the address of argument 0 and result 0: int32 [rows]" in text
    for result, formula in [(1, "add(rows, rows)"), (2, "rows")]:
        length = re.search(rf"the address of result {result}: int32 \[(\w+)\]", text)[1]
        assert f"{length} = {formula}\n" in text


@needs("fpga")
def test_slow_combines_and_caches_are_small_and_predicted(tmp_path):
    values, picks = normal(1000, 8).astype("f4") + 100, np.abs(COUNTS[:1000]) * 31 % 1000
    gr.fpga.build(gr.var, values, lanes=1).write(tmp_path)
    assert (tmp_path / "girih_design.sv").read_text().count("girih_float_divide ") < 12
    for f in [lambda X, k: gr.var(X, axis=0), lambda X, k: X[k], lambda X, k: gr.reshape(X, (-1,))]:
        design = gr.fpga.build(f, values, picks, lanes=1)
        run = design.simulate(values, picks)
        check_near(run.result, f(gr.asarray(values), gr.asarray(picks)).compute(), 1e-4)
        assert design.predict(values, picks) == pytest.approx(run.cycles, rel=0.2)


def test_wrong_arguments_are_refused():
    design = gr.fpga.build(centre_sums, X, C)
    with pytest.raises(TypeError, match="takes 2 argument"):
        design.simulate(X)
    with pytest.raises(TypeError, match="argument 1 is float64"):
        design.simulate(X, C.astype("f8"))
    with pytest.raises(ValueError, match=r"argument 0 has the shape \[300, 7\]"):
        design.simulate(X[:, :7], C)
    with pytest.raises(ValueError, match="4 GiB"):
        design.predict(gr.zeros((10**9, 8), dtype=gr.float32), C)


def test_a_missing_tool_is_named(monkeypatch, tmp_path):
    design = gr.fpga.build(gr.sum, COUNTS)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(gr.DeviceError, match="`verilator` was not found"):
        design.simulate(COUNTS)
    with pytest.raises(gr.DeviceError, match="`yosys` was not found"):
        design.synthesize()


@needs("fpga")
def test_yosys_finds_no_loop_and_no_wire_driven_twice_or_never(tmp_path):
    def much(X, C):
        return centre_sums(X, C), X[gr.sqrt(X[:, 0]) / 3 < 1], gr.cumulative_sum(gr.astype(X, gr.int32) // 3, axis=0)

    gr.fpga.build(much, X, C, lanes=2).write(tmp_path)
    script = "hierarchy -check -auto-top; proc; check -assert"
    subprocess.run(["yosys", "-q", "-p", script, *tmp_path.glob("*.sv")], check=True)


@needs("fpga")
def test_a_small_design_is_placed_and_routed():
    resources = gr.fpga.build(gr.max, COUNTS.astype("i2"), lanes=1, bus_bytes=8).synthesize()
    assert 100 < resources.luts < 5000 and resources.flip_flops > 100 and resources.multipliers == 0
    assert 30 < resources.megahertz < 400


@needs("fpga")
def test_against_an_independent_memory(tmp_path, monkeypatch):
    from cocotb_tools.runner import get_results, get_runner

    def program(X, v):
        return gr.sum(X, axis=1) * gr.astype(v, gr.float32), v[v > 0]

    gr.fpga.build(program, X[:, :5], COUNTS[:300], lanes=4, bus_bytes=16, on_chip=5000).write(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    icarus, top = get_runner("icarus"), {"hdl_toplevel": "girih_design", "build_dir": tmp_path / "built"}
    icarus.build(sources=list(tmp_path.glob("*.sv")), timescale=("1ns", "1ns"), **top)
    results = icarus.test("axi_bench", extra_env={"DESIGN": str(tmp_path), "COCOTB_LOG_LEVEL": "WARNING"}, **top)
    assert get_results(results) == (1, 0)
