"""Passes over the data, repeatability, explanations and reports."""

import json
import re

import numpy as np
import pytest

import girih as gr
from helpers import check_near, normal, run_script


def passes_over(path):
    return gr.last_run().to_dict()["bytes_read"] / path.stat().st_size


def test_all_readers_of_a_file_share_one_pass(large_file):
    path, values = large_file
    X = gr.open(path)
    with gr.options(memory="32MB"):
        gram, deviations, least, sums = gr.compute(X.T @ X, X.std(axis=0), X.min(), X.sum(axis=1))
    assert passes_over(path) == pytest.approx(1, abs=0.02)
    check_near(gram, values.T @ values)
    check_near(deviations, values.std(axis=0), 1e-10)
    check_near(sums, values.sum(axis=1))
    assert least == values.min()


def test_work_around_a_product_adds_no_pass(large_file):
    path, values = large_file
    weights = normal(48, 40)

    def formula(xp, X):
        return xp.sum(xp.maximum(xp.abs(X - 20) @ weights, 1), axis=0)

    with gr.options(memory="32MB"):
        actual = formula(gr, gr.open(path)).compute()
    assert passes_over(path) == pytest.approx(1, abs=0.02)
    assert gr.last_run().to_dict()["bytes_spilled"] == 0
    check_near(actual, formula(np, values), 1e-10)


def test_a_persisted_array_is_not_read_again(write):
    path = write(normal(1000, 8))
    kept = (gr.open(path) * 2).persist()
    check_near(kept.sum(), 2 * normal(1000, 8).sum())
    assert passes_over(path) == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_threads_do_not_change_a_bit(dtype):
    X = gr.asarray(normal(150_001, 24).astype(dtype))

    def bits(threads):
        with gr.options(threads=threads, memory="64MB"):
            results = gr.compute(X.T @ X, X.var(axis=0), gr.sum(X * X), X[:700] @ X[:900].T)
            return [result.tobytes() for result in (*results, gr.ml.PCA(3).fit(X).components_)]

    assert bits(1) == bits(3) == bits(8)


def test_explain_runs_nothing(large_file):
    path, _ = large_file
    X = gr.open(path)
    float(gr.ones(()))
    with gr.options(memory="32MB"):
        plan = gr.explain(X.T @ X)
    assert passes_over(path) == 0
    assert plan.loops >= 1 and 0 < plan.peak_memory <= 32e6 and plan.flops > X.size
    assert plan.bytes_read == pytest.approx(path.stat().st_size, rel=0.02)
    assert "\n" in str(plan)


def test_the_report(write):
    gr.linalg.gram(gr.open(write(normal(2000, 30)))).compute()
    report = gr.last_run()
    run = report.to_dict()
    assert run == json.loads(report.to_json())
    assert run["seconds"] > 0 and run["peak_memory"] > 0 and run["tiles"]["cpu"] > 0 and run["products"]["dense"] > 0
    for stage in run["stages"]:
        assert {"seconds", "read_seconds", "compute_seconds", "write_seconds"} <= stage.keys()
        assert stage["name"] in repr(report)
    assert "<html" in report.to_html()


def test_kernels_are_cached_and_a_damaged_cache_is_rebuilt(tmp_path):
    script = """
        with gr.options(cache_dir=arguments[0], tier="native"):
            assert int(gr.sum(gr.arange(3000) % 3)) == 3000
        print(gr.last_run().to_dict()["compilations"])
    """
    compilations = int(run_script(script, tmp_path))
    assert compilations > 0 and run_script(script, tmp_path) == "0"
    for damage in (lambda content: content[:200], lambda content: content[:1000] + bytes(len(content[1000:]))):
        for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
            path.write_bytes(damage(path.read_bytes()))
        assert int(run_script(script, tmp_path)) == compilations


@pytest.mark.parametrize("tier", ["quick", "auto"])
def test_new_inner_sizes_compile_nothing(tier):
    script = """
        def nearest(X):
            return gr.map(lambda x: gr.min(gr.map(lambda m: gr.sum((x - m - 1) ** 2), X[:71])), X)

        compiled = []
        for width in [*range(1, 71), 2000]:
            X = gr.asarray(np.ones((72 if width > 70 else 30_000 // width, width)))
            with gr.options(tier=arguments[0]):
                distances, doubled = gr.compute(nearest(X), X * 2 + X[0])
            assert (distances == width).all() and (doubled == 3).all()
            compiled += [width] * (gr.last_run().to_dict()["compilations"] > 0)
        print(compiled)
    """
    # An axis of one element is broadcast, which makes another program.
    assert run_script(script, tier) == "[1, 2]"


def test_a_chain_of_twenty_thousand_operations():
    script = """
        x = gr.arange(10.0)
        for _ in range(6667):
            x = 1 - abs(x - 1)
        print(x.compute().tolist())
        del x
    """
    assert run_script(script) == str([0.0, 1.0, *(2.0 - value for value in range(2, 10))])


def test_loops_are_counted_after_fusion():
    X = gr.asarray(np.ones((50_000, 8)))

    def step(means):
        nearest = gr.map(lambda x: gr.argmin(gr.map(lambda m: gr.sum((x - m) ** 2), means)), X)
        return gr.group_by(nearest, X, size=4).mean()

    programs = [X.mean(0), gr.until_converged(step, X[:4]), X[X > 0].sum(), X - X.mean(0), X / X.sum()]
    assert [gr.explain(program).loops for program in programs] == [1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("tier", "word", "code"), [("native", "native", "for ("), ("interpreter", "interpreted", "fold")]
)
def test_a_plan_shows_its_tier_its_refusals_and_its_source(tier, word, code):
    y = gr.exp(gr.asarray(np.ones(1000)))
    with gr.options(tier=tier):
        plain, full = (gr.explain(gr.sum(y[1:] * y[:-1]), source=source) for source in (False, True))
    assert word in repr(plain) and "not fused" in repr(plain) and not plain.sources
    assert any(code in source for source in full.sources) and code in repr(full)


def test_work_of_unknown_size_is_compiled():
    assert "quick" in repr(gr.explain(gr.flat_map(lambda count: gr.arange(count), [3, 50_000_000]).sum()))


def test_a_plan_shows_the_tier_that_stands_in_for_a_missing_compiler(monkeypatch):
    large = gr.sum(gr.exp(gr.arange(1e9)))
    assert ", native" in repr(gr.explain(large))
    monkeypatch.setenv("CC", "no-such-compiler")
    assert ", quick" in repr(gr.explain(large)) and ", native" not in repr(gr.explain(large))


@pytest.mark.parametrize("shifts", [[(1, 0), (-1, 0), (1, 1), (-1, 1)], [(0, 0), (3, 1)]])
def test_a_chain_of_rolls_is_planned_a_few_steps_at_a_time(shifts):
    def smoothed(xp, x):
        for _ in range(200):
            x = sum(xp.roll(x, shift, axis=axis) for shift, axis in shifts) / len(shifts)
        return x

    values = normal(32, 32)
    check_near(smoothed(gr, gr.asarray(values)).compute(), smoothed(np, values))
    assert sum(stage["runs"] for stage in gr.last_run().to_dict()["stages"]) >= 200 / 6


@pytest.mark.parametrize("shape", [(20_000_000,), (2_000_000, 10)])
def test_a_few_items_of_a_large_array_are_gathered_in_one_tile(shape):
    gr.asarray(np.zeros(shape))[np.arange(0, 64_000, 1000)].compute()
    assert gr.last_run().to_dict()["tiles"] == {"cpu": 1}


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ["sort", "argsort", "cumulative_sum"])
def test_work_along_whole_lines_of_a_symmetric_product_is_done_once(name, axis):
    X = np.random.default_rng(0).integers(-9, 9, (1500, 16)).astype(float)
    own, copy = gr.asarray(X), gr.asarray(X.copy())
    symmetric, general = (getattr(gr, name)(own @ other.T, axis=axis) for other in (own, copy))
    assert gr.explain(symmetric).flops <= 1.5 * gr.explain(general).flops
    # Operations do not show a line that is sorted again, but tiles do. A scan down columns goes by blocks of 64 rows.
    length = int(re.findall(r"tiles? of (\d+) x (\d+) in", str(gr.explain(symmetric)))[-1][axis])
    assert length % (64 if (name, axis) == ("cumulative_sum", 0) else len(X)) == 0
    np.testing.assert_array_equal(symmetric.compute(), general.compute())


@pytest.mark.parametrize(
    "formula",
    [lambda xp, X: xp.sort(xp.sort(X, axis=0), axis=1), lambda xp, X: xp.sort(X, axis=0) - xp.sort(X, axis=1)],
    ids=["in turn", "side by side"],
)
def test_a_matrix_beyond_the_limit_is_sorted_along_both_axes(formula):
    values, weights = normal(1500, 1400), normal(1400)
    with gr.options(memory="8MB"):
        check_near(formula(gr, gr.asarray(values)) @ weights, formula(np, values) @ weights, 1e-10)
