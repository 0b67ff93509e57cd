"""The estimators, against scikit-learn."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import base, cluster, config_context, datasets, decomposition, pipeline, preprocessing

import girih as gr
from helpers import check_near, check_same, normal

PCA_ATTRIBUTES = "mean_ components_ explained_variance_ explained_variance_ratio_ singular_values_ noise_variance_"


def correlated(rows, columns):
    rotation = np.linalg.qr(normal(columns, columns, seed=1))[0]
    return normal(rows, columns) * np.geomspace(10, 0.5, columns) @ rotation + 3


def blobs(rows):
    return normal(rows, 3) + 12 * np.eye(4, 3)[np.arange(rows) % 4]


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("shape", "components"), [((5000, 20), 6), ((300, 8), None), ((300, 20), 0.9), ((15, 60), 5)])
def test_pca(shape, components, whiten):
    values = correlated(*shape)
    ours, theirs = (module.PCA(components, whiten=whiten, svd_solver="full") for module in (gr.ml, decomposition))
    scores = ours.fit_transform(values)
    check_near(scores, theirs.fit_transform(values), 1e-8)
    check_near(ours.inverse_transform(scores), theirs.inverse_transform(scores), 1e-8)
    for name in [*PCA_ATTRIBUTES.split(), "n_components_", "n_samples_", "n_features_in_"]:
        check_near(getattr(ours, name), getattr(theirs, name), 1e-8)


def test_pca_at_an_offset_of_a_billion():
    values = correlated(40_000, 12) + 1e9
    ours, theirs = gr.ml.PCA(4).fit(values), decomposition.PCA(4, svd_solver="full").fit(values - 1e9)
    check_near(ours.explained_variance_, theirs.explained_variance_, 1e-9)
    check_near(ours.components_, theirs.components_, 1e-7)
    check_near(ours.transform(values), theirs.transform(values - 1e9), 1e-6)


def test_pca_of_wide_float32_data_with_one_dominant_column():
    values = normal(50, 2000).astype("float32")
    values[:, 0] *= 5e4
    ours, theirs = gr.ml.PCA(10).fit(values), decomposition.PCA(10, svd_solver="full").fit(values.astype(float))
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-4)
    check_near(ours.components_ @ ours.components_.T, np.eye(10), 1e-5)


def test_a_model_that_cannot_fit_is_refused_before_any_work():
    endless = gr.tabulate((200, 10**9), lambda i, j: (i - j) / 7)
    with gr.options(memory="64MB"), pytest.raises(gr.MemoryLimitError, match="fewer components"):
        gr.ml.PCA(20).fit(endless)


@pytest.mark.parametrize(
    ("work", "shape", "cause"),
    [
        (gr.ml.PCA(2).fit, (8, 300_000), "the model"),
        (gr.ml.PCA(2).fit_transform, (300_000, 3), "the scores"),
        (gr.ml.KMeans(2, n_init=1, max_iter=2).fit, (4, 250_000), "the centres"),
        (gr.ml.KMeans(2, n_init=1, max_iter=2).fit, (600_000, 2), "the labels"),
        (gr.ml.KMeans(3, n_init=1, max_iter=2).fit_transform, (200_000, 2), "the distances"),
        (lambda values: gr.exp(values).compute(), (250_000, 3), "the result"),
    ],
)
def test_a_refusal_comes_first_and_names_a_limit_that_works(work, shape, cause):
    values = normal(*shape)
    gr.ones(1).compute()
    earlier = gr.last_run().to_json()
    with gr.options(memory="4MB"), pytest.raises(gr.MemoryLimitError, match=cause) as refusal:
        work(values)
    assert gr.last_run().to_json() == earlier
    assert ("save" in str(refusal.value)) == (cause == "the result")
    with gr.options(memory=re.search("option to (.*)", str(refusal.value))[1]):
        work(values)


@pytest.mark.parametrize(("shape", "components"), [((300, 8), 3), ((300, 8), None), ((15, 40), 5)])
def test_probabilistic_pca(shape, components):
    values, others = correlated(*shape), correlated(9, shape[1])
    ours, theirs = gr.ml.PCA(components, whiten=True), decomposition.PCA(components, svd_solver="full")
    ours.fit(values), theirs.fit(values)
    check_near(ours.get_covariance(), theirs.get_covariance(), 1e-9)
    check_near(ours.get_precision(), theirs.get_precision(), 1e-9)
    check_near(ours.score_samples(gr.asarray(others)), theirs.score_samples(others), 1e-9)
    assert ours.score(others) == pytest.approx(theirs.score(others))


def test_a_singular_model_has_no_likelihood():
    with pytest.raises(ValueError, match="no inverse"):
        gr.ml.PCA().fit(normal(4, 9)).score(normal(2, 9))


def test_fit_transform_is_reported_as_one_call():
    gr.ml.PCA(2).fit_transform(correlated(300, 8))
    assert any("eigh" in stage["name"] for stage in gr.last_run().to_dict()["stages"])


@pytest.mark.parametrize(("stored", "fitted"), [("float16", "float32"), ("float32", "float32"), ("int16", "float64")])
def test_pca_of_a_file_reads_it_about_once(write, stored, fitted):
    values = correlated(200_000, 16).astype(stored)
    model = gr.ml.PCA(3).fit(gr.open(write(values)))
    assert 1 <= gr.last_run().to_dict()["bytes_read"] / values.nbytes < 1.2
    assert type(model.components_) is np.ndarray and model.components_.dtype == fitted
    check_near(model.explained_variance_, decomposition.PCA(3).fit(values.astype(float)).explained_variance_, 1e-4)


def test_kmeans_from_given_centres():
    values = normal(4001, 3)
    ours, theirs = (module.KMeans(6, init=values[:6], n_init=1, tol=0).fit(values) for module in (gr.ml, cluster))
    check_near(ours.cluster_centers_, theirs.cluster_centers_, 1e-10)
    check_near(ours.transform(values[:50]), theirs.transform(values[:50]), 1e-7)
    assert np.array_equal(ours.labels_, theirs.labels_) and np.array_equal(ours.predict(values), theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_) == -ours.score(values)


def test_kmeans_relocates_empty_clusters():
    iris = datasets.load_iris().data
    start = np.array([iris[0], iris[0], iris[0] + 100])
    ours, theirs = (module.KMeans(3, init=start, n_init=1).fit(iris) for module in (gr.ml, cluster))
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-3)
    assert gr.ml.KMeans(3).fit(np.repeat([[0.0, 0], [10, 0], [0, 10]], [980, 10, 10], 0)).inertia_ == 0


def test_a_usual_round_of_kmeans_is_one_pass(write):
    values = normal(200_000, 4)
    X, passes = gr.open(write(values)), []
    for rounds in (2, 5):
        with gr.options(memory="2MB"):
            gr.ml.KMeans(3, init=values[:3], tol=0, max_iter=rounds).fit(X)
        passes.append(gr.last_run().to_dict()["bytes_read"] / values.nbytes)
    assert passes == pytest.approx([3, 6], rel=0.01)


def test_kmeans_finds_clusters_repeatably():
    first, second = (gr.ml.KMeans(4, init="random", random_state=5).fit(blobs(2000)) for _ in range(2))
    assert np.array_equal(first.cluster_centers_, second.cluster_centers_)
    assert np.bincount(first.labels_).tolist() == [500] * 4


def test_kmeans_by_default_does_not_depend_on_a_lucky_start():
    for seed in range(6):
        assert np.bincount(gr.ml.KMeans(4, random_state=seed).fit(blobs(400)).labels_).tolist() == [100] * 4


def test_the_labels_of_a_girih_array_wait_until_they_are_read():
    model = gr.ml.KMeans(4).fit(blobs(40))
    labels = model.fit_predict(gr.asarray(blobs(200)))
    assert isinstance(labels, gr.Array)
    with pytest.raises(AttributeError, match="predict"):
        _ = pickle.loads(pickle.dumps(model)).labels_
    check_same(model.labels_, labels)
    check_same(pickle.loads(pickle.dumps(model)).labels_, labels)


@pytest.mark.parametrize("estimator", [gr.ml.PCA, gr.ml.KMeans])
class TestEveryEstimator:
    def test_results_are_lazy_only_for_girih_arrays(self, estimator):
        model = pickle.loads(pickle.dumps(estimator(2).fit(blobs(100))))
        eager, lazy = model.transform(blobs(9)), model.transform(gr.asarray(blobs(9)))
        assert (type(eager), type(lazy)) == (np.ndarray, gr.Array)
        check_same(lazy, eager)

    def test_parameters(self, estimator):
        model = estimator(2).set_params(random_state=3)
        assert base.clone(model).get_params() == model.get_params()
        assert repr(model).endswith("=2, random_state=3)")
        with pytest.raises(ValueError, match="verbose"):
            model.set_params(verbose=1)
        with pytest.raises(TypeError, match="verbose"):
            estimator(verbose=1)

    def test_in_a_pipeline(self, estimator):
        steps = pipeline.make_pipeline(preprocessing.StandardScaler(), estimator(2))
        assert steps.fit(blobs(100)).transform(blobs(7)).shape == (7, 2)

    def test_columns_are_known_by_their_names(self, estimator):
        table = pd.DataFrame(blobs(40), columns=["a", "b", "c"])
        model = estimator(2).fit(table)
        assert model.feature_names_in_.tolist() == ["a", "b", "c"]
        check_near(model.transform(table), model.transform(table.to_numpy()))
        for changed, cause in [(table[["b", "a", "c"]], "order"), (table.rename(columns={"a": "z"}), "new: 'z'")]:
            for method in (model.transform, model.score):
                with pytest.raises(ValueError, match=cause):
                    method(changed)
        assert not hasattr(model.fit(blobs(40)), "feature_names_in_")

    def test_results_as_tables(self, estimator):
        table = pd.DataFrame(blobs(40), columns=["a", "b", "c"], index=range(100, 140))
        steps = pipeline.make_pipeline(preprocessing.StandardScaler(), estimator(2)).set_output(transform="pandas")
        result = base.clone(steps).fit_transform(table)
        names = [estimator.__name__.lower() + digit for digit in "01"]
        assert result.columns.tolist() == names == steps.fit(table).get_feature_names_out().tolist()
        assert result.index.equals(table.index)
        with config_context(transform_output="pandas"):
            assert isinstance(estimator(2).fit_transform(blobs(9)), pd.DataFrame)

    def test_the_first_value_that_is_not_finite_is_placed(self, estimator):
        values = blobs(100)
        values[41, 2], values[70, 0] = np.inf, np.nan
        for call in (estimator(2).fit, estimator(2).fit(blobs(9)).transform):
            with pytest.raises(ValueError, match="row 41, column 2 is infinite"):
                call(values)
        with pytest.raises(ValueError, match="too large"):
            estimator(2).fit(blobs(9) * 1e200)

    def test_bad_data(self, estimator):
        with_nan = np.where(blobs(100) > 13, np.nan, 1)
        with pytest.raises(ValueError, match="not fitted"):
            estimator(2).transform(blobs(5))
        fitted = estimator(2).fit(blobs(100))
        for call, data, message in [
            (estimator(2).fit, with_nan, "NaN"),
            (estimator(2).fit, np.ones(5), "matrix"),
            (estimator(9).fit, blobs(5), "9"),
            (estimator(-1).fit, blobs(5), "negative"),
            (fitted.transform, with_nan, "NaN"),
            (fitted.transform, np.ones((2, 7)), "7 features"),
        ]:
            with pytest.raises(ValueError, match=message):
                call(data)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("shape", "memory"), [((3000, 900), "1GB"), ((900, 3000), "1GB"), ((3000, 2500), "24MB")])
def test_a_few_components_of_much_data_by_iteration(shape, memory, store):
    X = sp.random_array(shape, density=0.05, rng=0).toarray() * (1 + 30 * 0.8 ** np.arange(shape[1]))
    with gr.options(memory=memory):
        ours = gr.ml.PCA(8).fit(store(X))
    peer = decomposition.PCA(8, svd_solver="arpack").fit(X)
    check_near(ours.components_, peer.components_, 1e-4)
    for name in ["explained_variance_", "explained_variance_ratio_", "singular_values_", "noise_variance_", "mean_"]:
        check_near(getattr(ours, name), getattr(peer, name), 1e-7)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
@pytest.mark.parametrize("scale", [None, "std", "binomial"])
@pytest.mark.parametrize("missing", [None, "mean", "drop_columns"])
def test_missing_values_and_scales(missing, scale, shape, store):
    X = np.random.default_rng(0).binomial(2, 0.3, shape).astype(float)
    X[:, 2] = 0
    if missing:
        X[::5, 4], X[3, 7] = np.nan, np.nan
    mean = X.mean(axis=0) if missing == "drop_columns" else np.nanmean(X, axis=0)
    divisors = {None: np.ones(shape[1]), "std": np.nanstd(X, axis=0), "binomial": np.sqrt(mean * (1 - mean / 2))}[scale]
    Z = np.nan_to_num((X - mean) / np.where(divisors > 0, divisors, 1))
    ours, peer = (
        gr.ml.PCA(3, missing=missing, scale=scale).fit(store(X)),
        decomposition.PCA(3, svd_solver="full").fit(Z),
    )
    check_same(ours.mean_, mean)
    check_near(ours.components_, peer.components_, 1e-9)
    check_near(ours.transform(store(X)), peer.transform(Z), 1e-9)
    restored = peer.inverse_transform(peer.transform(Z)) * np.where(divisors > 0, divisors, 1) + mean
    np.testing.assert_allclose(ours.inverse_transform(peer.transform(Z)), restored, atol=1e-9)


def test_missing_values_do_not_let_an_infinity_in():
    X = normal(30, 4)
    X[2, 1], X[9, 3] = np.nan, np.inf
    with pytest.raises(ValueError, match="row 9, column 3 is infinite"):
        gr.ml.PCA(2, missing="mean").fit(X)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_truncated_svd(store):
    X = np.maximum(normal(300, 40), 0)
    ours, peer = gr.ml.TruncatedSVD(5).fit(store(X)), decomposition.TruncatedSVD(5, algorithm="arpack").fit(X)
    for name in ["components_", "singular_values_", "explained_variance_", "explained_variance_ratio_"]:
        check_near(getattr(ours, name), getattr(peer, name), 1e-9)
    check_near(ours.inverse_transform(ours.transform(store(X))), peer.inverse_transform(peer.transform(X)), 1e-9)


@pytest.mark.parametrize("dominant", [1, 30])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_components_of_a_nearly_flat_spectrum(dtype, dominant):
    """Iteration on the Gram matrix needs its filter here, with or without a few far larger values."""
    rows, columns, count = 9000, 400, 8
    left, right = np.linalg.qr(normal(rows, columns) - normal(rows, columns).mean(0))[0], normal(columns, columns)
    values = 0.999 ** np.arange(columns) * np.where(np.arange(columns) < 2, dominant, 1)
    X = ((left * values) @ (right := np.linalg.qr(right)[0])).astype(dtype)
    model = gr.ml.PCA(count).fit(X)
    runs = {stage["name"]: stage["runs"] for stage in gr.last_run().to_dict()["stages"]}
    assert any("symmetric product of 9000" in name for name in runs)
    # A step decomposes the space once, and the new vectors twice.
    assert sum(count for name, count in runs.items() if name.startswith("eigh")) <= 3 * 12
    check_near(np.sqrt(model.explained_variance_ * (rows - 1)), values[:count], 1e-11 if dtype == "float64" else 1e-6)
    check_near(np.abs((model.components_ * right[:count]).sum(1)), np.ones(count), 1e-8 if dtype == "float64" else 0.01)


@pytest.mark.parametrize("shape", [(60, 6), (6, 60), (3000, 400)])
@pytest.mark.parametrize("scale", [1e-18, 1e-25])
def test_pca_of_float32_too_small_to_square(shape, scale):
    values = normal(*shape) * np.linspace(1, 3, shape[1]) ** 3
    tiny, plain = (gr.ml.PCA(2).fit((values * own).astype("f4")) for own in (scale, 1))
    np.testing.assert_allclose(tiny.singular_values_.astype(float) / scale, plain.singular_values_, rtol=1e-3)
    np.testing.assert_allclose(tiny.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=1e-3)


@pytest.mark.parametrize("shape", [(40, 600), (2000, 12)])
def test_variances_beyond_float32_are_refused(shape):
    with pytest.raises(ValueError, match="too large to square"):
        gr.ml.PCA(2, whiten=True).fit((np.random.default_rng(0).normal(size=shape) * 1e20).astype("f4"))


def test_a_subnormal_deviation_counts_as_none():
    data = np.random.default_rng(0).normal(size=(40, 3)).astype("f4")
    data[1:, 2], data[0, 2] = 0, 1e-45
    model = gr.ml.PCA(2, scale="std").fit(data)
    assert model.scale_[2] == 1
    assert np.isclose(model.explained_variance_.sum(), 2 * 40 / 39)


@pytest.mark.parametrize("first", [1, 20, 1000])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_flat_spectrum_keeps_its_digits_through_the_filter(first, unit):
    """Beside a far greater first value, the filter cannot work in float32."""
    data = np.random.default_rng(0).normal(size=(3000, 500)) * np.r_[first, np.ones(499)]
    expected = np.linalg.eigvalsh(np.cov(data.T))[::-1][:5]
    found = gr.ml.PCA(5).fit(data * unit).explained_variance_ / unit**2
    assert np.abs(found - expected).max() < 1e-13 * expected[0]
