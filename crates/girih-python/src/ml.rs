//! The estimators. A fit gives plain arrays and numbers, from which a model is put together again for each use, so a
//! Python estimator is nothing but its attributes.

use girih::internal::Rehearsal;
use girih::ml::{Centers, Components, Gaussian, Init, KMeans, Pca, Projection};
use pyo3::prelude::*;

use crate::error::{Result, unknown};
use crate::memory::Computed;
use crate::node::Node;
use crate::work::perform;

/// The way out when a result for each row does not fit.
const STAY_LAZY: Option<&str> = Some("pass gr.asarray(X), whose results are lazy");

#[pyfunction]
pub fn check_finite(py: Python<'_>, estimator: String, data: Node) -> Result<()> {
    perform(py, move || girih::internal::check_finite(&estimator, &data.0))
}

/// The mean, components, explained variance, its ratio and singular values; then the noise variance. With
/// `will_transform`, it is refused unless the data's scores fit too.
#[pyfunction]
pub fn fit_pca(
    py: Python<'_>,
    data: Node,
    count: Option<usize>,
    share: Option<f64>,
    will_transform: bool,
) -> Result<([Computed; 5], f64)> {
    let components = count.map(Components::Count).or(share.map(Components::VarianceFraction)).unwrap_or_default();
    let model = perform(py, move || {
        let (analysis, data) = (Pca::new(components), &data.0);
        if will_transform {
            Rehearsal::of("PCA", |rehearsal| {
                // Whitening or not, the scores then have room.
                let scores = analysis.clone().whiten(true).rehearse(data, rehearsal)?.transform(data);
                rehearsal.compute("the scores", STAY_LAZY, &[scores, data.isfinite().all(..)])
            })?;
        }
        analysis.fit(data)
    })?;
    let arrays = [
        model.mean(),
        model.components(),
        model.explained_variance(),
        model.explained_variance_ratio(),
        model.singular_values(),
    ];
    Ok((arrays.map(|array| Computed(array.clone())), model.noise_variance()))
}

/// With `variances`, the scores are whitened.
#[pyfunction]
pub fn apply_projection(
    name: &str,
    data: &Node,
    mean: Node,
    components: Node,
    variances: Option<Node>,
) -> Result<Node> {
    Node::build(|| {
        let plain = Projection::new(mean.0, components.0);
        let projection = variances.into_iter().fold(plain, |projection, variances| projection.whitened(variances.0));
        match name {
            "transform" => projection.transform(&data.0),
            "inverse_transform" => projection.inverse_transform(&data.0),
            _ => unknown(name).into(),
        }
    })
}

/// The matrices need no `data`.
#[pyfunction]
pub fn apply_gaussian(
    name: &str,
    data: Option<Node>,
    mean: Node,
    components: Node,
    variances: Vec<f64>,
    noise_variance: f64,
) -> Result<Node> {
    let gaussian = Gaussian::new(mean.0, components.0, &variances, noise_variance);
    Node::build(|| match (name, data) {
        ("covariance", None) => gaussian.covariance(),
        ("precision", None) => gaussian.precision(),
        ("score_samples", Some(data)) => gaussian.log_likelihood(&data.0),
        ("score", Some(data)) => gaussian.log_likelihood(&data.0).mean(..),
        _ => unknown(name).into(),
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct KMeansParameters {
    clusters: usize,
    centers: Option<Node>,
    random: bool,
    n_init: Option<usize>,
    max_iter: usize,
    tol: f64,
    seed: u64,
}

/// The centres, inertia and rounds; and the labels if they are wanted, so that one report covers all. With
/// `will_transform`, it is refused unless the data's distances fit too.
#[pyfunction]
pub fn fit_kmeans(
    py: Python<'_>,
    data: Node,
    parameters: KMeansParameters,
    with_labels: bool,
    will_transform: bool,
) -> Result<(Computed, f64, usize, Option<Computed>)> {
    let KMeansParameters { clusters, centers, random, n_init, max_iter, tol, seed } = parameters;
    let init = centers.map_or(if random { Init::Random } else { Init::Auto }, |centers| Init::Centers(centers.0));
    let search = KMeans::new(clusters).init(init).max_iter(max_iter).tol(tol).seed(seed);
    let search = n_init.into_iter().fold(search, KMeans::n_init);
    perform(py, move || {
        let data = &data.0;
        if with_labels {
            Rehearsal::of("k-means", |rehearsal| {
                let centers = Centers::new(search.rehearse(data, rehearsal)?);
                rehearsal.compute("the labels", STAY_LAZY, &[centers.predict(data)])?;
                if will_transform {
                    rehearsal.compute(
                        "the distances",
                        STAY_LAZY,
                        &[centers.transform(data), data.isfinite().all(..)],
                    )?;
                }
                Ok(())
            })?;
        }
        let model = search.fit(data)?;
        let labels = with_labels.then(|| model.labels().compute()).transpose()?;
        Ok((Computed(model.centers().clone()), model.inertia(), model.iterations(), labels.map(Computed)))
    })
}

#[pyfunction]
pub fn apply_centers(name: &str, data: &Node, centers: Node) -> Result<Node> {
    let centers = Centers::new(centers.0);
    Node::build(|| match name {
        "predict" => centers.predict(&data.0),
        "transform" => centers.transform(&data.0),
        "inertia" => centers.inertia(&data.0),
        _ => unknown(name).into(),
    })
}
