//! The estimators. A fit gives plain arrays and numbers, from which a model is put together again for each use, so a
//! Python estimator is nothing but its attributes.

use girih::ml::{Centers, Components, Init, KMeans, Pca, Projection};
use pyo3::prelude::*;

use crate::error::{Result, unknown};
use crate::memory::Computed;
use crate::node::Node;
use crate::work::perform;

/// The mean, components, explained variance, its ratio and singular values; then the noise variance.
#[pyfunction]
pub fn fit_pca(py: Python<'_>, data: Node, count: Option<usize>, share: Option<f64>) -> Result<([Computed; 5], f64)> {
    let components = count.map(Components::Count).or(share.map(Components::VarianceFraction)).unwrap_or_default();
    let model = perform(py, move || Pca::new(components).fit(&data.0))?;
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

/// The centres, inertia and rounds; and the labels if they are wanted, so that one report covers all.
#[pyfunction]
pub fn fit_kmeans(
    py: Python<'_>,
    data: Node,
    parameters: KMeansParameters,
    with_labels: bool,
) -> Result<(Computed, f64, usize, Option<Computed>)> {
    let KMeansParameters { clusters, centers, random, n_init, max_iter, tol, seed } = parameters;
    let init = centers.map_or(if random { Init::Random } else { Init::Auto }, |centers| Init::Centers(centers.0));
    let search = KMeans::new(clusters).init(init).max_iter(max_iter).tol(tol).seed(seed);
    let search = n_init.into_iter().fold(search, KMeans::n_init);
    perform(py, move || {
        let model = search.fit(&data.0)?;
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
