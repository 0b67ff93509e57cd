"""The races. Each takes a size scaler and a scratch folder, and returns (peers by name, Girih's run)."""

import datetime
import importlib.util
import itertools
import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import scipy.sparse as sp

import loops

if importlib.util.find_spec("girih"):
    import girih as gr


@dataclass
class Race:
    part: str
    name: str
    prepare: Callable
    bar: float
    goal: float
    tol: float = 1e-9


def normal(*shape, dtype="f8"):
    return np.random.default_rng(shape).standard_normal(shape, dtype=dtype)


def jitted(function, *arrays):
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled, held = jax.jit(partial(function, jax.numpy)), [jax.numpy.asarray(a) for a in arrays]
    return lambda: jax.block_until_ready(compiled(*held))


def in_girih(function, *arrays):
    def run():
        result = function(gr, *map(gr.asarray, arrays))
        return gr.compute(*result) if isinstance(result, tuple) else result.compute()

    return run


def against_numpy(function, *arrays, **more_peers):
    return {"numpy": partial(function, np, *arrays), **more_peers}, in_girih(function, *arrays)


def product(size, _):
    return against_numpy(lambda xp, A, B: A @ B, normal(size(4096), 4096), normal(4096, size(4095)))


def skinny_product(size, _):
    return against_numpy(lambda xp, X, W: X @ W, normal(524_288, size(128)), normal(size(128), 16))


def gram_square(size, _):
    return against_numpy(lambda xp, X: X @ X.T, normal(size(4873), size(4873)))


def gram_tall(size, _):
    return against_numpy(lambda xp, X: X.T @ X, normal(2_000_000, size(32)))


def pca_of_a_file(size, folder):
    """The peers may use all the memory that they like; Girih gets 256 MB."""
    import dask.array as da
    from sklearn.decomposition import PCA

    path = folder / "x.npy"
    np.save(path, normal(1_000_000, size(512), dtype="f4") * 0.98 ** np.arange(size(512), dtype="f4") + 3)

    def dask():
        X = da.from_array(np.load(path, mmap_mode="r"), chunks=(65_536, -1), name=False)
        Z = X - X.mean(0)
        return np.linalg.eigvalsh((Z.T @ Z).compute() / (len(X) - 1))[:-21:-1]

    def ours():
        with gr.options(memory="256MB"):
            return gr.ml.PCA(20).fit(gr.open(path)).explained_variance_

    return {"dask": dask, "sklearn": lambda: PCA(20).fit(np.load(path)).explained_variance_}, ours


def haversine(size, _):
    import numba

    def total(xp, a, b):
        h = xp.sin((a - 0.3) / 2) ** 2 + math.cos(0.3) * xp.cos(a) * xp.sin((b - 0.2) / 2) ** 2
        return xp.sum(xp.asin(xp.sqrt(h)))

    @numba.njit(parallel=True, fastmath=True)
    def loop(a, b):
        s = 0.0
        for i in numba.prange(len(a)):
            h = math.sin((a[i] - 0.3) / 2) ** 2 + math.cos(0.3) * math.cos(a[i]) * math.sin((b[i] - 0.2) / 2) ** 2
            s += math.asin(math.sqrt(h))
        return s

    a, b = np.tanh(normal(2, size(20_000_000)))
    return against_numpy(total, a, b, jax=jitted(total, a, b), numba=lambda: loop(a, b))


def gradient(size, _):
    """Girih gets the one-line formula; Numba gets the loop fused by hand."""
    import numba

    @numba.njit(parallel=True, fastmath=True)
    def loop(X, y, w, parts):
        n, d = X.shape
        sums = np.zeros((parts, d))
        for part in numba.prange(parts):
            g = np.zeros(d)
            for i in range(part * n // parts, (part + 1) * n // parts):
                z = 0.0
                for j in range(d):
                    z += X[i, j] * w[j]
                error = 1 / (1 + math.exp(-z)) - y[i]
                for j in range(d):
                    g[j] += error * X[i, j]
            sums[part] = g
        return sums.sum(0)

    X, y, w = normal(2_000_000, size(32)), (normal(2_000_000) > 0) * 1.0, normal(size(32))
    by_hand = partial(loop, X, y, w, numba.get_num_threads())
    return against_numpy(lambda xp, X, y, w: X.T @ (1 / (1 + xp.exp(-(X @ w))) - y), X, y, w, numba=by_hand)


def column_statistics(size, _):
    def statistics(xp, X):
        return xp.mean(X, axis=0), xp.var(X, axis=0), xp.min(X, axis=0), xp.max(X, axis=0)

    X = normal(2_000_000, size(32))
    return against_numpy(statistics, X, jax=jitted(statistics, X))


def first_call(size, folder):
    """An expression that neither side has seen before, compilation included."""
    x = normal(size(1_000_000))

    def unseen():
        for steps in itertools.product(["sin", "cos", "tanh"], repeat=4):
            yield lambda xp, x, steps=steps: xp.sum(sum(getattr(xp, s)(x + i) for i, s in enumerate(steps)))

    for_jax, for_girih = unseen(), unseen()

    def ours():
        with gr.options(cache_dir=str(folder)):
            return in_girih(next(for_girih), x)()

    return {"jax": lambda: jitted(next(for_jax), x)()}, ours


def kmeans_in_patterns(size, _):
    from sklearn.cluster import KMeans

    points, k = normal(1_000_000, size(32)), 16

    def lloyd(gr, X):
        def step(means):
            nearest = gr.map(lambda x: gr.argmin(gr.map(lambda m: gr.sum((x - m) ** 2), means)), X)
            return gr.group_by(nearest, X, size=k).mean()

        return gr.until_converged(step, X[:k], tol=0, max_iter=10)

    peer = KMeans(k, init=points[:k], n_init=1, max_iter=10, tol=0)
    return {"sklearn": lambda: peer.fit(points).cluster_centers_}, in_girih(lloyd, points)


def sparse_gram(density, size, _):
    import graphblas

    S = sp.random_array((size(4873), size(4873)), density=density, format="csr", rng=0)
    G = graphblas.io.from_scipy_sparse(S)
    peers = {"numpy, dense": lambda: (D := S.toarray()) @ D.T}
    if density < 0.1:
        peers["scipy"] = lambda: S @ S.T
        peers["graphblas"] = lambda: graphblas.io.to_scipy_sparse(G.mxm(G.T).new())
    return peers, in_girih(lambda xp, X: X @ X.T, S)


def read_csv(size, folder):
    import polars as pl

    path = folder / "x.csv"
    pl.DataFrame(normal(200_000, size(100))).write_csv(path, float_precision=6)
    return {"polars": lambda: pl.read_csv(path).to_numpy()}, lambda: gr.open(path).compute()


def low_rank_svd(method, size, _):
    """The peers are told the rank; Girih has to find it, and to measure its error."""
    from scipy.sparse.linalg import svds
    from sklearn.utils.extmath import randomized_svd

    rank = size(100)
    A = normal(6000, rank) @ normal(rank, 6000)
    peers = {
        "auto": {"sklearn, tuned": lambda: randomized_svd(A, rank, n_iter=0)[1]},
        "quic": {"scipy svds": lambda: np.sort(svds(A, rank)[1])[::-1]},
    }[method]

    def ours():
        r = gr.linalg.truncated_svd(gr.asarray(A), tol=1e-6, method=method)
        return gr.compute(r.U, r.S, r.Vh)[1]

    return peers, ours


def sparse_pca(size, _):
    from sklearn.decomposition import PCA

    S = sp.random_array((size(100_000), 2000), density=0.08, format="csr", dtype="f4", rng=0)
    S.data *= (0.999**S.indices).astype("f4")
    peer = PCA(50, svd_solver="arpack")
    return {"sklearn": lambda: peer.fit(S).explained_variance_}, lambda: gr.ml.PCA(50).fit(S).explained_variance_


def kmeans(size, _):
    import faiss
    from sklearn.cluster import KMeans

    k = size(256)
    X = normal(500_000, 64, dtype="f4") + normal(1000, 64, dtype="f4")[np.arange(500_000) % 1000]
    start = X[:k]

    def with_faiss():
        model = faiss.Kmeans(64, k, niter=10, max_points_per_centroid=10**9)
        model.train(X, init_centroids=start)
        return model.centroids

    def fit(estimator):
        return estimator(k, init=start, n_init=1, max_iter=10, tol=0).fit(X).cluster_centers_

    return {"faiss": with_faiss, "sklearn": lambda: fit(KMeans)}, lambda: fit(gr.ml.KMeans)


def top_pairs(size, _):
    import faiss

    X = normal(size(30_000), 128, dtype="f4")

    def with_faiss():
        unit, index = X / np.linalg.norm(X, axis=1, keepdims=True), faiss.IndexFlatIP(128)
        index.add(unit)
        return index.search(unit, 11)[0][:, 1:].sum(1)

    return {"faiss": with_faiss}, lambda: gr.linalg.pairs(gr.asarray(X), top_k=10).compute().sum(1)


def pricing_summary(in_memory, size, folder):
    """TPC-H query 1, without its averages."""
    import duckdb
    import polars as pl
    import pyarrow.parquet as pq

    scale = str(size(1000) / 1000)
    subprocess.run(["tpchgen-cli", "parquet", "-s", scale, "--tables", "lineitem", "--output-dir", folder], check=True)
    path, db = folder / "lineitem.parquet", duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute(f"create {'table' if in_memory else 'view'} t as select * from '{path}'")
    arrow = pq.read_table(path) if in_memory else None
    frame = pl.from_arrow(arrow).lazy() if in_memory else pl.scan_parquet(path)
    sql = """select sum(l_quantity), sum(l_extendedprice * (1 - l_discount)),
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) from t where l_shipdate <= date '1998-09-02'
        group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus"""

    def query(table, c):
        net, keys = c("l_extendedprice") * (1 - c("l_discount")), ("l_returnflag", "l_linestatus")
        sums = c("l_quantity").sum().alias("q"), net.sum().alias("n"), (net * (1 + c("l_tax"))).sum().alias("t")
        kept = table.filter(c("l_shipdate") <= datetime.date(1998, 9, 2))
        return kept.group_by(*keys).agg(*sums).sort(*keys).select("q", "n", "t")

    def ours():
        table = gr.table.from_arrow(arrow) if in_memory else gr.table.open(path)
        return [list(row.values()) for row in query(table, gr.col).compute().to_pylist()]

    return {"duckdb": lambda: db.execute(sql).fetchall(), "polars": lambda: query(frame, pl.col).collect().rows()}, ours


def pagerank(size, _):
    import graphblas

    n, random = size(2**20), np.random.default_rng(0)
    src, dst = random.permutation(n)[(random.random((2, 16 * n)) ** 3 * n).astype(int)]
    A = sp.csr_array((np.ones(16 * n), (src, dst)), shape=(n, n)).sign()
    degree, pull = A.sum(1), A.T.tocsr()
    G, share = graphblas.io.from_scipy_sparse(pull), 1 / np.maximum(degree, 1)
    graph = []

    def iterate(spread):
        rank = np.full(n, 1 / n)
        for _ in range(20):
            rank = 0.15 / n + 0.85 * (spread(rank * share) + rank[degree == 0].sum() / n)
        return rank

    def with_graphblas(x):
        return G.mxv(graphblas.Vector.from_dense(x), graphblas.semiring.plus_second).new().to_dense(0.0)

    def ours():
        if not graph:
            graph.append(gr.graph.from_adjacency(gr.asarray(A)))
        return gr.graph.pagerank(graph[0], tol=0, max_iter=20).compute()

    return {"scipy": lambda: iterate(pull.dot), "graphblas": lambda: iterate(with_graphblas)}, ours


def against_prange(function, arguments):
    """Each contestant has its own arguments, which `arguments` makes."""
    theirs, peer, ours = arguments(), loops.with_prange()[function.__name__], arguments()
    lifted = cache(lambda: gr.parallel(function))
    return {"numba": lambda: peer(*theirs)}, lambda: lifted()(*ours)


def lifted_product(size, _):
    n = size(1500)
    return against_prange(loops.product, lambda: (normal(n, 1500), normal(1500, n + 1), np.empty((n, n + 1))))


def lifted_jacobi(size, _):
    return against_prange(loops.jacobi, lambda: (normal(size(3000), 3000), normal(size(3000), 3000), 20))


def lifted_histogram(size, _):
    values = normal(size(50_000_000))
    return against_prange(loops.histogram, lambda: (values, -4.0, 4.0, 256))


def lifted_distances(size, _):
    return against_prange(loops.distances, lambda: (normal(size(5000), 32), np.empty((size(5000), size(5000)))))


RACES = [
    Race("engine", "product", product, bar=0.9, goal=1.08),
    Race("engine", "gram-square", gram_square, bar=0.9, goal=1.08),
    Race("engine", "gram-tall", gram_tall, bar=2.5, goal=4.5),
    Race("engine", "skinny-product", skinny_product, bar=1.3, goal=2.5),
    Race("engine", "pca-of-a-file", pca_of_a_file, bar=1.1, goal=1.6, tol=1e-3),
    Race("compiler", "haversine", haversine, bar=4, goal=10),
    Race("compiler", "gradient", gradient, bar=1.0, goal=1.8),
    Race("compiler", "column-statistics", column_statistics, bar=2, goal=4),
    Race("compiler", "first-call", first_call, bar=1.5, goal=5),
    Race("compiler", "kmeans-in-patterns", kmeans_in_patterns, bar=2, goal=4, tol=1e-3),
    Race("sparse", "gram-at-0.001", partial(sparse_gram, 0.001), bar=0.8, goal=2),
    Race("sparse", "gram-at-0.01", partial(sparse_gram, 0.01), bar=1.3, goal=3),
    Race("sparse", "gram-at-0.05", partial(sparse_gram, 0.05), bar=3, goal=8),
    Race("sparse", "gram-at-0.5", partial(sparse_gram, 0.5), bar=0.9, goal=1.2),
    Race("sparse", "read-csv", read_csv, bar=1.0, goal=2.5),
    Race("svd", "svd-auto", partial(low_rank_svd, "auto"), bar=1.0, goal=2.2, tol=1e-6),
    Race("svd", "svd-quic", partial(low_rank_svd, "quic"), bar=6, goal=20, tol=1e-6),
    Race("svd", "sparse-pca", sparse_pca, bar=3, goal=10, tol=1e-3),
    Race("svd", "kmeans", kmeans, bar=1.2, goal=3, tol=2e-2),
    Race("svd", "top-pairs", top_pairs, bar=2, goal=4.5, tol=1e-4),
    Race("tables", "query-in-memory", partial(pricing_summary, True), bar=1.2, goal=3, tol=1e-6),
    Race("tables", "query-on-parquet", partial(pricing_summary, False), bar=0.7, goal=1.5, tol=1e-6),
    Race("tables", "pagerank", pagerank, bar=1.0, goal=2),
    Race("loops", "lifted-product", lifted_product, bar=0.9, goal=2),
    Race("loops", "lifted-jacobi", lifted_jacobi, bar=0.9, goal=2),
    Race("loops", "lifted-histogram", lifted_histogram, bar=0.9, goal=2),
    Race("loops", "lifted-distances", lifted_distances, bar=0.9, goal=2),
]
