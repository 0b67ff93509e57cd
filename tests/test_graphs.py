"""Graphs against NetworkX and SciPy."""

import gzip
import re
import signal
import time
from collections import Counter

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

import girih as gr
from helpers import finish, needs, run_within, start_script

both_kinds = pytest.mark.parametrize("directed", [True, False], ids=["directed", "undirected"])


def random_edges(size, count, seed=0):
    """Skewed degrees, with repeats, loops, weights of zero and vertices that have no edge."""
    random = np.random.default_rng([seed, size])
    src, dst = random.permutation(size)[(random.random((2, count)) ** 2 * 0.95 * size).astype(int)]
    return src, dst, random.integers(0, 20, count) / 4


def grid_edges(height, width, seed=0):
    """Numbered at random, so that no order of the vertices helps."""
    random = np.random.default_rng(seed)
    at = random.permutation(height * width).reshape(height, width)
    src, dst = np.r_[at[:-1].ravel(), at[:, :-1].ravel()], np.r_[at[1:].ravel(), at[:, 1:].ravel()]
    return src, dst, random.random(len(src)) + 0.01


def both(edges, size, directed):
    G = nx.empty_graph(size, nx.DiGraph if directed else nx.Graph)
    # The last weight stays, which is then the least.
    G.add_weighted_edges_from(sorted(zip(*(field.tolist() for field in edges), strict=True), key=lambda edge: -edge[2]))
    return gr.graph.from_edges(*edges, size=size, directed=directed), G


def by_vertex(G, values, absent=None):
    return [values.get(vertex, absent) for vertex in G]


def components(G):
    parts = map(sorted, nx.connected_components(nx.Graph(G)))
    return by_vertex(G, {vertex: part[0] for part in parts for vertex in part})


def propagated(G, rounds):
    labels = list(G)
    for _ in range(rounds):
        votes = [Counter(labels[other] for other in nx.all_neighbors(G, vertex)) for vertex in G]
        labels = [max(sorted(own), key=own.get, default=label) for own, label in zip(votes, labels, strict=True)]
    return labels


def clustering(G):
    around = [set(nx.all_neighbors(G, vertex)) - {vertex} for vertex in G]
    edges = [sum(len(own & set(G[other]) - {other}) for other in own) for own in around]
    return [count / max(1, len(own) * (len(own) - 1)) for count, own in zip(edges, around, strict=True)]


def busiest(G):
    return max(G, key=G.degree)


ALGORITHMS = {
    "pagerank": (
        lambda g, G: gr.graph.pagerank(g, tol=1e-13, max_iter=300),
        lambda G: by_vertex(G, nx.pagerank(G, weight=None, tol=1e-13 / len(G), max_iter=1000)),
    ),
    "bfs": (
        lambda g, G: gr.graph.bfs(g, busiest(G)),
        lambda G: by_vertex(G, nx.single_source_shortest_path_length(G, busiest(G)), -1),
    ),
    "shortest_paths": (
        lambda g, G: gr.graph.shortest_paths(g, busiest(G)),
        lambda G: by_vertex(G, nx.single_source_dijkstra_path_length(G, busiest(G)), np.inf),
    ),
    "connected_components": (lambda g, G: gr.graph.connected_components(g), components),
    "label_propagation": (lambda g, G: gr.graph.label_propagation(g, 3), lambda G: propagated(G, 3)),
    "clustering": (lambda g, G: gr.graph.clustering(g), clustering),
    "triangle_count": (lambda g, G: gr.graph.triangle_count(g), lambda G: sum(nx.triangles(nx.Graph(G)).values()) // 3),
    "betweenness": (
        lambda g, G: gr.graph.betweenness(g),
        lambda G: by_vertex(G, nx.betweenness_centrality(G, normalized=False)),
    ),
}
SCALABLE = [name for name in ALGORITHMS if name != "betweenness"]


def check(name, g, G):
    ours, theirs = ALGORITHMS[name]
    assert_allclose(ours(g, G), theirs(G), rtol=1e-9, atol=1e-12, err_msg=name)


@both_kinds
@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize(("size", "count"), [(12, 30), (300, 330), (500, 4000)])
def test_algorithms_agree_with_networkx(name, size, count, directed):
    check(name, *both(random_edges(size, count), size, directed))


@both_kinds
def test_algorithms_work_when_not_even_the_vertices_fit(directed):
    with gr.options(memory="3MB"):
        g, G = both(random_edges(50_000, 130_000), 50_000, directed)
        assert gr.last_run().to_dict()["bytes_spilled"] > 0
        for name in SCALABLE:
            check(name, g, G)


def test_betweenness_reads_edges_that_do_not_fit():
    edges, sources = random_edges(900, 200_000), [5, 17, 600]
    with gr.options(memory="600kB"):
        g, G = both(edges, 900, True)
        expected = nx.betweenness_centrality_subset(G, sources, list(G))
        assert_allclose(gr.graph.betweenness(g, sources), by_vertex(G, expected), rtol=1e-9)


def test_betweenness_is_refused_if_one_search_does_not_fit():
    g = gr.graph.from_edges([0], [1], size=1_000_000)
    with gr.options(memory="16MB"), pytest.raises(gr.MemoryLimitError, match="raise the `memory` option"):
        gr.graph.betweenness(g, [0]).compute()


@needs("opencl")
def test_algorithms_run_on_a_device():
    with gr.options(device="opencl"):
        g, G = both(random_edges(400, 3000), 400, True)
        for name in ["pagerank", "label_propagation"]:
            check(name, g, G)
            assert gr.last_run().to_dict()["tiles"]["opencl"] > 0
        for name in ["shortest_paths", "connected_components", "triangle_count", "clustering", "betweenness"]:
            check(name, g, G)


@both_kinds
@pytest.mark.parametrize(
    ("src", "dst", "size"), [([], [], 1), ([], [], 3), ([0], [0], 1), ([1], [0], 2), ([0, 1], [1, 1], 4)]
)
def test_the_smallest_graphs(src, dst, size, directed):
    g, G = both((np.array(src, int), np.array(dst, int), np.ones(len(src))), size, directed)
    assert (g.size, g.edge_count) == (size, G.number_of_edges())
    for name in ALGORITHMS:
        check(name, g, G)


@both_kinds
def test_a_graph_of_no_vertices(directed):
    for g in gr.graph.from_edges([], [], directed=directed), gr.graph.from_adjacency(np.zeros((0, 0)), directed):
        assert (g.size, g.edge_count, int(gr.graph.triangle_count(g))) == (0, 0, 0)
        for name in ["pagerank", "connected_components", "label_propagation", "clustering", "betweenness"]:
            assert getattr(gr.graph, name)(g).compute().shape == (0,)


@pytest.mark.parametrize(("height", "width", "memory"), [(1, 200_000, None), (300, 400, None), (20, 2000, "1MB")])
def test_a_long_thin_graph_takes_few_passes(height, width, memory):
    src, dst, weights = grid_edges(height, width)
    A = sp.csr_array((weights, (src, dst)), shape=(height * width,) * 2)
    with gr.options(memory=memory):
        g = gr.graph.from_adjacency(A, directed=False)
        for compute, expected in [
            (lambda: gr.graph.bfs(g, src[0]), csgraph.dijkstra(A, False, src[0], unweighted=True)),
            (lambda: gr.graph.shortest_paths(g, src[0]), csgraph.dijkstra(A, False, src[0])),
            (lambda: gr.graph.connected_components(g), np.zeros(g.size)),
        ]:
            result = compute()
            assert sum(stage["runs"] for stage in gr.last_run().to_dict()["stages"]) < (height + width) / 2
            assert_allclose(result, expected, rtol=1e-12)


def test_betweenness_along_a_long_path():
    at = np.arange(1_000_000)
    g = gr.graph.from_edges(at[:-1], at[1:])
    assert_array_equal(gr.graph.betweenness(g, [0]), np.where(at > 0, at[::-1], 0))


def test_a_hub_costs_no_more_than_its_edges():
    """A wheel, whose hub has 10¹¹ pairs of neighbours."""
    rim = np.arange(1, 500_001)
    g = gr.graph.from_edges(np.r_[0 * rim, rim], np.r_[rim, np.roll(rim, 1)], directed=False)
    assert int(gr.graph.triangle_count(g)) == len(rim)
    assert_allclose(gr.graph.clustering(g), np.r_[2 / (len(rim) - 1), np.full(len(rim), 2 / 3)])
    assert_array_equal(gr.graph.bfs(g, 2)[:6], [1, 1, 0, 1, 2, 2])


def test_results_do_not_depend_on_the_threads():
    g, results = gr.graph.from_edges(*random_edges(20_000, 300_000)), []
    for threads in 1, 3:
        with gr.options(threads=threads):
            results.append(gr.compute(gr.graph.pagerank(g), gr.graph.betweenness(g, np.arange(20))))
    assert_array_equal(*results)


def test_a_repeated_edge_keeps_its_least_weight():
    src, dst, weights = [0, 0, 1, 1, 2], [1, 1, 0, 2, 2], [5, 3, 2, 0, 7]
    assert_array_equal(gr.graph.from_edges(src, dst, weights).edges(), [[0, 1, 1, 2], [1, 0, 2, 2], [3, 2, 0, 7]])
    for g in (
        gr.graph.from_edges(src, dst, weights, directed=False),
        gr.graph.from_edges(src, dst, weights).to_undirected(),
    ):
        assert_array_equal(g.edges(), [[0, 1, 2], [1, 2, 2], [2, 0, 7]])
        assert_array_equal(g.degrees("in"), [1, 2, 2])
    assert_array_equal(gr.graph.from_edges(src, dst).adjacency(), [[0, 1, 0], [1, 0, 1], [0, 0, 1]])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint64", "float32"])
def test_vertices_and_weights_of_any_type(dtype):
    src, dst, weights = np.array([[0, 200], [200, 255], [200, 100]], dtype)
    g = gr.graph.from_edges(src, dst, weights)
    assert_array_equal(gr.graph.shortest_paths(g, 0)[[0, 200, 255]], [0, 200, 300])


def test_edges_whose_number_depends_on_the_data():
    src, dst, weights = (gr.asarray(field) for field in random_edges(50, 400))
    g = gr.graph.from_edges(src[weights > 2], dst[weights > 2], size=50)
    expected = np.zeros((50, 50))
    expected[np.asarray(src[weights > 2]), np.asarray(dst[weights > 2])] = 1
    assert_array_equal(g.adjacency(), expected)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.csc_array, sp.coo_array, lambda A: gr.asarray(A) * 1])
def test_any_matrix_is_a_graph(form):
    A = np.array([[0, 2, 0], [1, 0, 0], [0, 4, 3]])
    g = gr.graph.from_adjacency(form(A))
    assert (g.size, g.edge_count, g.directed, g.ids) == (3, 4, True, None)
    assert_array_equal(g.adjacency(), A)
    assert_array_equal([g.degrees("out"), g.degrees("in")], [[1, 1, 2], [1, 2, 1]])
    assert_array_equal(gr.graph.from_adjacency(form(A), directed=False).adjacency(), [[0, 1, 0], [1, 0, 4], [0, 4, 3]])
    assert_array_equal(gr.graph.shortest_paths(gr.graph.from_adjacency(form(A > 0)), 2), [2, 1, 0])


def test_a_stored_zero_is_an_edge():
    A = sp.csr_array(([0.0], [1], [0, 1, 1]), shape=(2, 2))
    assert_array_equal(gr.graph.shortest_paths(gr.graph.from_adjacency(A), 0), [0, 0])


def test_files(tmp_path):
    A = sp.random_array((40, 40), density=0.1, format="csr", rng=np.random.default_rng(0))
    scipy.io.mmwrite(tmp_path / "a.mtx", A + A.T, symmetry="symmetric")
    assert_allclose(gr.graph.open(tmp_path / "a.mtx", directed=False).adjacency(), (A + A.T).toarray())
    sp.save_npz(tmp_path / "a.npz", A)
    assert_array_equal(gr.graph.open(tmp_path / "a.npz").adjacency(), A.toarray())
    gr.save(tmp_path / "a.h5ad", A)
    assert_array_equal(gr.graph.open(tmp_path / "a.h5ad", key="X").adjacency(), A.toarray())


@pytest.mark.parametrize("name", ["edges.txt", "edges.txt.gz", "edges.csv", "edges.parquet"])
@pytest.mark.parametrize("spell", [lambda vertex: (vertex - 20) * 10**15, "page {}".format], ids=["numbers", "strings"])
def test_lists_of_edges_with_any_ids(tmp_path, name, spell):
    random, path = np.random.default_rng(0), tmp_path / name
    pairs = sorted({(spell(int(a)), spell(int(b))) for a, b in random.integers(0, 60, (200, 2))})
    rows = [(*pair, float(weight)) for pair, weight in zip(pairs, random.integers(1, 9, len(pairs)), strict=True)]
    if "txt" in name:
        text = "# A comment\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows)
        path.write_bytes((gzip.compress if "gz" in name else bytes)(text.encode()))
    else:
        gr.table.from_arrow(dict(zip(["from", "to", "weight"], zip(*rows, strict=True), strict=True))).save(path)
    g, reference = gr.graph.open(path), nx.DiGraph()
    reference.add_weighted_edges_from(rows)
    found = g.ids.with_columns(far=gr.graph.shortest_paths(g, g.vertex(spell(7)))).compute().to_pydict()
    assert found["id"] == sorted(reference)
    distances = nx.single_source_dijkstra_path_length(reference, spell(7))
    assert found["far"] == [distances.get(vertex, np.inf) for vertex in found["id"]]


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        ("a.org\tb.org\nb.org\tc.org\n", {}, [("a.org", "b.org", 1), ("b.org", "c.org", 1)]),
        ("a,b\nc,d\n", {"has_header": False}, [("a", "b", 1), ("c", "d", 1)]),
        (",Target,Source\n0,5,6\n1,7,8\n", {}, [(6, 5, 1), (8, 7, 1)]),
        ("% asym posweighted\n1 2 5 1000\n2 3 6 2000\n", {}, [(1, 2, 5), (2, 3, 6)]),
        ("1 2 5\n2 3 6\n", {"weight": None}, [(1, 2, 1), (2, 3, 1)]),
        ("1 2 2020-01-01\n2 3 2020-01-02\n", {}, [(1, 2, 1), (2, 3, 1)]),
        ("from,to\n1501.0010,1501.001\n", {}, [("1501.0010", "1501.001", 1)]),
        (f"{2**64 - 2} 1\n{2**64 - 1} 2\n", {}, [(2**64 - 2, 1, 1), (2**64 - 1, 2, 1)]),
    ],
)
def test_lists_of_edges_as_people_have_them(tmp_path, text, options, edges):
    (tmp_path / "edges.tsv").write_text(text)
    g = gr.graph.open([tmp_path / "edges.tsv"], **options)
    ids = g.ids.compute()["id"].to_pylist()
    assert [(ids[a], ids[b], weight) for a, b, weight in zip(*gr.compute(*g.edges()), strict=True)] == edges


def test_a_stored_false_is_no_edge():
    assert gr.graph.from_adjacency(gr.asarray(sp.csr_array([[0, 0.1], [0.9, 0]])) > 0.5).edge_count == 1


def test_a_frontier_that_stays_wide_goes_to_the_heap():
    later = np.arange(1, 5000)
    g = gr.graph.from_edges(np.r_[later - 1, 0 * later], np.r_[later, later], np.r_[np.ones(4999), 2.0 * later])
    distances = gr.graph.shortest_paths(g, 0)
    assert gr.last_run().to_dict()["tiles"]["cpu"] < 1000
    assert_array_equal(distances, np.arange(5000))


@both_kinds
def test_folds_over_a_graph_beyond_the_cache(directed):
    size, random = 300_000, np.random.default_rng(0)
    g, values = (
        gr.graph.from_edges(*random.integers(0, size, (2, 900_000)), size=size, directed=directed),
        random.random(size),
    )
    A = g.adjacency().compute()
    assert_allclose(g.neighbours(values, "in").sum(), values @ A)
    assert_allclose(g.neighbours(values, "out").sum(), A @ values)
    assert_array_equal(g.neighbours(values, "in").count(), A.sum(0))
    assert_array_equal(g.neighbours(values).reduce(gr.maximum, 0.0), (A * values).max(axis=1).toarray())
    with gr.options(memory="24MB"):
        by_rows = gr.graph.pagerank(g, max_iter=3).compute()
    assert_allclose(gr.graph.pagerank(g, max_iter=3), by_rows, rtol=1e-12)


def test_tables_of_edges_are_checked(tmp_path):
    (tmp_path / "a.csv").write_text("when,a,b\n1,7,x\n2,8,7\n3,,x\n")
    with pytest.raises(ValueError, match='edge 2 has null as its "a" or "b"'):
        gr.graph.open(tmp_path / "a.csv", source="a", target="b")
    g = gr.graph.from_table(gr.table.open(tmp_path / "a.csv").drop_nulls(), "a", "b", directed=False)
    assert (g.ids.compute()["id"].to_pylist(), g.edge_count) == (["7", "8", "x"], 2)
    with pytest.raises(ValueError, match='no vertex has the id "y"'):
        g.vertex("y")
    with pytest.raises(ValueError, match="the edge from 10 to 20 has the weight -1"):
        gr.graph.shortest_paths(gr.graph.from_table({"a": [10], "b": [20], "w": [-1]}, "a", "b", "w"), 0)
    with pytest.raises(TypeError, match="are floats"):
        gr.graph.from_table({"a": [1.0], "b": [2**60]}, "a", "b")


def test_there_is_an_id_for_each_vertex():
    ids = gr.table.from_arrow(pa.table({"id": ["a", "b", "c"]}))
    g = gr.graph.from_edges([0], [2]).with_ids(ids)
    assert g.to_undirected().ids.compute().to_pydict() == {"id": ["a", "b", "c"]}
    with pytest.raises(ValueError, match="each of 3 vertices needs an id, but there are 2"):
        g.with_ids(ids.head(2))


def test_pagerank_in_a_dozen_lines():
    def pagerank(g, damping=0.85):
        degrees = g.degrees("out")

        def step(rank):
            followed = g.neighbours(rank / gr.maximum(degrees, 1), "in").sum()
            dangling = gr.sum(gr.where(degrees == 0, rank, 0))
            return (1 - damping) / g.size + damping * (followed + dangling / g.size)

        return gr.until_converged(step, gr.full(g.size, 1 / g.size), tol=1e-12)

    g, G = both(random_edges(300, 2000), 300, True)
    assert_allclose(pagerank(g), ALGORITHMS["pagerank"][1](G), rtol=1e-7)


@pytest.mark.parametrize("direction", ["in", "out"])
@pytest.mark.parametrize(("size", "memory"), [(200, None), (35_000, "2MB")])
def test_folds_over_neighbours(direction, size, memory):
    x = np.random.default_rng(0).random(size)
    with gr.options(memory=memory):
        g, G = both(random_edges(size, 2 * size), size, True)
        rows = [list((G.pred if direction == "in" else G.succ)[vertex].items()) for vertex in G]
        around = g.neighbours(x, direction)
        assert_array_equal(around.count(), [len(row) for row in rows])
        assert_allclose(around.sum(), [sum(x[other] for other, _ in row) for row in rows])
        assert_array_equal(around.max(), [max((x[other] for other, _ in row), default=-np.inf) for row in rows])

        slopes = [[(x[other] - x[own]) * edge["weight"] for other, edge in row] for own, row in enumerate(rows)]
        mapped = around.map(lambda own, other, weight: (other - own) * weight)
        assert_allclose(mapped.min(), [min(row, default=np.inf) for row in slopes])

        def smooth(values):
            return values + g.neighbours(values, direction).map(lambda own, other, _: other - own).sum() / 1000

        once = np.asarray(smooth(x))
        assert_allclose(gr.until_converged(smooth, x, tol=0, max_iter=2), smooth(once))

        def higher(a, b):
            return gr.maximum(a[0], b[0]), gr.where(a[0] < b[0], b[1], a[1])

        _, highest = g.neighbours((x, gr.arange(size)), direction).reduce(higher, (-1.0, -1))
        assert_array_equal(highest, [max((other for other, _ in row), key=x.item, default=-1) for row in rows])


def test_values_may_be_rows():
    g, X = gr.graph.from_edges(*random_edges(100, 900), size=100), np.random.default_rng(0).random((100, 5))
    A = g.adjacency().compute()
    assert_allclose(g.neighbours(X, "out").map(lambda _, other, weight: other * weight).sum(), A @ X)
    expected = [sum(X[own] @ X[other] for other in A[[own]].indices) for own in range(100)]
    assert_allclose(g.neighbours(X, "out").map(lambda own, other, _: own @ other).sum(), expected)


def test_maps_and_folds_over_vertices():
    g = gr.graph.from_edges([0, 0, 2], [1, 2, 1])
    assert_array_equal(g.map_vertices(lambda vertex, degree: 10 * vertex + degree, g.degrees()), [2, 10, 21])
    assert int(g.fold_vertices(gr.maximum, g.degrees("in"), 0)) == 2


PATH = [0, 1], [1, 2]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda g: gr.graph.from_edges([0, -3], [1, 2]), ValueError, "source of edge 1 is -3"),
        (lambda g: gr.graph.from_edges([0, 1], [7, 2], size=7), ValueError, "target of edge 0 is 7"),
        (lambda g: gr.graph.from_edges([0, 1.5], [1, 2]), ValueError, r"is 1\.5"),
        (lambda g: gr.graph.from_edges([np.nan], [1]), ValueError, "(?i)is nan"),
        (lambda g: gr.graph.from_edges(np.array([2**64 - 1], "u8"), [1]), ValueError, str(2**64 - 1)),
        (lambda g: gr.graph.from_edges([True], [False]), TypeError, "not bool"),
        (lambda g: gr.graph.from_edges([0], [1], size=2**40), ValueError, str(2**40)),
        (lambda g: gr.graph.from_edges([0], [1], size=-1), ValueError, "-1"),
        (lambda g: gr.graph.from_edges([0, 1], [1]), ValueError, "one length"),
        (lambda g: gr.graph.from_edges(*PATH, weights=2.0), ValueError, "one length"),
        (lambda g: gr.graph.from_edges(*PATH, [1, np.nan]), ValueError, "(?i)from 1 to 2 has the weight nan"),
        (lambda g: gr.graph.from_adjacency([[0, np.nan], [0, 0]]), ValueError, "(?i)from 0 to 1 has the weight nan"),
        (lambda g: gr.graph.from_adjacency(np.ones((2, 3))), ValueError, "square"),
        (lambda g: gr.graph.shortest_paths(gr.graph.from_edges(*PATH, [1, -2.5]), 0), ValueError, r"weight -2\.5"),
        (lambda g: gr.graph.bfs(g, 3), IndexError, "source 3"),
        (lambda g: gr.graph.shortest_paths(g, -1), IndexError, "source -1"),
        (lambda g: gr.graph.bfs(g, 0.5), TypeError, r"0\.5"),
        (lambda g: gr.graph.betweenness(g, [0, 9]), ValueError, "source 1 is 9"),
        (lambda g: gr.graph.pagerank(g, damping=1.5), ValueError, r"1\.5"),
        (lambda g: gr.graph.pagerank(g, tol=-1), ValueError, "-1"),
        (lambda g: gr.graph.pagerank(np.eye(2)), TypeError, "from_adjacency"),
        (lambda g: g.neighbours(np.ones(4)), ValueError, "each of 3 vertices"),
        (lambda g: g.degrees("both"), ValueError, "'both'"),
        (lambda g: g.fold_vertices(gr.add, np.ones(4), 0), ValueError, "one length"),
    ],
)
def test_errors_name_what_is_wrong(call, error, words):
    with pytest.raises(error, match=words):
        call(gr.graph.from_edges(*PATH))


def test_a_graph_larger_than_the_limit(tmp_path):
    """Rings of 100 vertices that are far apart, each with edges to the next four. Its files take 128 MB."""
    edges = np.arange(8_000_000)
    src = edges // 4
    np.save(tmp_path / "src.npy", src)
    np.save(tmp_path / "dst.npy", (src + 20_000 * (1 + edges % 4)) % 2_000_000)
    work = """
        g = gr.graph.from_edges(*(gr.open(f"{arguments[0]}/{end}.npy") for end in ("src", "dst")))
        assert abs(float(gr.max(gr.graph.pagerank(g, max_iter=2))) * g.size - 1) < 1e-9
        assert int(gr.max(gr.graph.bfs(g, 0))) == float(gr.graph.shortest_paths(g, 0)[-20_000]) == 25
        assert int(gr.max(gr.graph.connected_components(g))) == 19_999
        assert int(gr.graph.label_propagation(g, 1)[20_000]) == 0
        assert int(gr.graph.triangle_count(g)) == 6 * g.size
        assert abs(float(gr.mean(gr.graph.clustering(g))) - 18 / 56) < 1e-9
    """
    run_within(32, work, tmp_path)


def test_ctrl_c_stops_a_search():
    script = """
        g = gr.graph.from_edges(gr.arange(1_000_000), gr.arange(1_000_000) + 1)
        try:
            print("started", flush=True)
            gr.graph.betweenness(g).compute()
        except KeyboardInterrupt:
            print("stopped", flush=True)
    """
    process = start_script(script)
    assert process.stdout.readline() == "started\n"
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    assert finish(process) == ("stopped\n", "")


@pytest.mark.parametrize("size", [870_318, 1_268_776])
def test_a_round_of_pagerank_is_cut_between_its_bands(size):
    """Two tiles that shared a band would each go through all its edges."""
    src, dst = np.random.default_rng(0).integers(0, size, (2, 4 * size))
    graph = gr.graph.from_edges(src, dst, size=size)
    ranks = gr.graph.pagerank(graph, tol=0, max_iter=20)
    count, length = map(int, re.search(r"x 32768\n +(\d+) tiles of (\d+)", str(gr.explain(ranks))).groups())
    assert count > 8
    assert length % 32768 == 0
