//! Principal component analysis.

use super::spectrum::Spectrum;
use super::{Gaussian, Projection, matrix_shape, model_dtype};
use crate::run::Rehearsal;
use crate::{Array, DType, Error, Explanation, HostArray, Options, Result, Settings};

/// How many components to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Components {
    /// As many as the data has rows or columns, whichever is fewer.
    #[default]
    All,
    /// This many.
    Count(usize),
    /// The fewest that explain more than this share of the variance, which is between 0 and 1.
    VarianceFraction(f64),
}

impl From<usize> for Components {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

/// Principal component analysis, by the eigenvectors of the smaller of the data's two Gram matrices.
///
/// With at least as many rows as columns it reads the data once, or twice if the first rows are far from typical.
/// The smaller Gram matrix must fit in memory a few times over; the data need not fit at all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Pca {
    components: Components,
    whiten: bool,
}

/// A fitted [`Pca`]. Its arrays are float32 for float32 or float16 data, and float64 otherwise.
#[derive(Clone, Debug)]
pub struct PcaModel {
    mean: HostArray,
    components: HostArray,
    explained_variance: HostArray,
    explained_variance_ratio: HostArray,
    singular_values: HostArray,
    noise_variance: f64,
    samples: usize,
    projection: Projection,
}

impl Pca {
    /// An analysis that keeps these components: a count, or one of [`Components`].
    pub fn new(components: impl Into<Components>) -> Self {
        Self { components: components.into(), whiten: false }
    }

    /// Whether `transform` scales each component's scores to unit variance.
    pub fn whiten(self, whiten: bool) -> Self {
        Self { whiten, ..self }
    }

    /// Finds the components of `data`, which must be finite and have at least 2 rows.
    pub fn fit(&self, data: &Array) -> Result<PcaModel> {
        let most = self.most_components(data)?;
        Rehearsal::of("PCA", |rehearsal| self.rehearse(data, rehearsal).map(drop))?;
        crate::measure(|| self.finish(data, &Spectrum::of(data, most)?)).0
    }

    /// Plans a fit, and gives a stand-in for its projection.
    #[doc(hidden)]
    pub fn rehearse(&self, data: &Array, rehearsal: &mut Rehearsal) -> Result<Projection> {
        let (most, is_share) =
            (self.most_components(data)?, matches!(self.components, Components::VarianceFraction(_)));
        let spectrum = Spectrum::rehearse(data, most, rehearsal)?;
        let attributes = attributes(data, &spectrum, if is_share { 1 } else { most })?;
        rehearse_model(&spectrum, &attributes, rehearsal)?;
        if is_share {
            rehearsal.note("the number of components depends on the data; from here on, the plans are for one");
        }
        let stand_in = |array: &Array| Ok::<_, Error>(Rehearsal::stand_in(array.shape()?, array.dtype()?));
        Ok(self.projection(stand_in(&attributes[0])?, stand_in(&attributes[1])?, stand_in(&attributes[2])?))
    }

    fn projection<T: Into<Array>>(&self, mean: T, components: T, variances: T) -> Projection {
        let projection = Projection::new(mean, components);
        if self.whiten { projection.whitened(variances) } else { projection }
    }

    /// The plan by which [`fit`](Self::fit) would find the variances, which is the bulk of its work.
    pub fn explain(&self, data: &Array) -> Result<Explanation> {
        Spectrum::explain(data, self.most_components(data)?)
    }

    fn most_components(&self, data: &Array) -> Result<usize> {
        let (rows, columns) = matrix_shape("the data", data)?;
        let most = rows.min(columns);
        match self.components {
            _ if rows < 2 => Err(Error::Value(format!("PCA needs at least 2 rows, but the data has {rows} sample(s)"))),
            Components::Count(count) if (1..=most).contains(&count) => Ok(count),
            Components::Count(count) => Err(Error::Value(format!(
                "the number of components must be from 1 to {most} for {rows} rows and {columns} columns, not {count}"
            ))),
            Components::VarianceFraction(share) if !(share > 0.0 && share < 1.0) => {
                Err(Error::Value(format!("the share of the variance to keep must be between 0 and 1, not {share}")))
            }
            Components::All | Components::VarianceFraction(_) => Ok(most),
        }
    }

    fn count(&self, variances: &[f64]) -> usize {
        let total: f64 = variances.iter().sum();
        match self.components {
            Components::All => variances.len(),
            Components::Count(count) => count,
            Components::VarianceFraction(share) => {
                let explained = variances.iter().scan(0.0, |sum, variance| {
                    *sum += variance;
                    Some(*sum)
                });
                (1 + explained.take_while(|&sum| sum <= share * total).count()).min(variances.len())
            }
        }
    }

    fn finish(&self, data: &Array, spectrum: &Spectrum) -> Result<PcaModel> {
        let (samples, count) = (data.shape()?[0], self.count(&spectrum.variances));
        let rest = &spectrum.variances[count..];
        let attributes = attributes(data, spectrum, count)?;
        // The count, and the work that faint components need, are known only now.
        Rehearsal::of("PCA", |rehearsal| rehearse_model(spectrum, &attributes, rehearsal))?;
        let results = beside(spectrum, || crate::compute(&attributes))?;
        let [mean, components, explained_variance, explained_variance_ratio, singular_values] =
            std::array::from_fn(|position| results[position].clone());
        Ok(PcaModel {
            projection: self.projection(&mean, &components, &explained_variance),
            mean,
            components,
            explained_variance,
            explained_variance_ratio,
            singular_values,
            noise_variance: rest.iter().fold(0.0, |sum, variance| sum + variance) / rest.len().max(1) as f64,
            samples,
        })
    }
}

/// The lazy mean, components, variances, their shares, and singular values.
fn attributes(data: &Array, spectrum: &Spectrum, count: usize) -> Result<[Array; 5]> {
    let (samples, dtype, total) = (data.shape()?[0], model_dtype(data)?, spectrum.variances.iter().sum::<f64>());
    let kept = Array::from_vec(spectrum.variances[..count].to_vec(), &[count]);
    let attributes = [
        spectrum.mean.clone(),
        with_largest_entries_positive(&spectrum.components(count)?),
        kept.clone(),
        &kept / if total > 0.0 { total } else { 1.0 },
        (&kept * (samples - 1)).sqrt(),
    ];
    Ok(attributes.map(|attribute| attribute.astype(dtype)))
}

/// What the spectrum holds counts against the same limit. No more than half the limit is ever kept in memory.
fn beside<T>(spectrum: &Spectrum, work: impl FnOnce() -> Result<T>) -> Result<T> {
    Options::new().reserve(spectrum.held_bytes().min(Settings::current()?.memory() / 2)).scope(work)
}

fn rehearse_model(spectrum: &Spectrum, attributes: &[Array], rehearsal: &mut Rehearsal) -> Result<()> {
    beside(spectrum, || rehearsal.compute("the model", Some("keep fewer components"), attributes))
}

/// scikit-learn's choice of sign for each row, in which the first entry wins a tie.
fn with_largest_entries_positive(rows: &Array) -> Array {
    let (highest, lowest) = (rows.max(1), -rows.min(1));
    let is_right = highest.equal(&lowest).select(rows.argmax(1).less_equal(rows.argmin(1)), highest.greater(&lowest));
    // Adding zero turns a negative zero into a plain one.
    is_right.expand_dims(1).select(rows, -rows) + Array::zeros(&[], DType::F64)
}

impl PcaModel {
    /// The mean of each column.
    pub fn mean(&self) -> &HostArray {
        &self.mean
    }

    /// The components, as orthonormal rows in order of falling variance. Each has its largest entry positive.
    pub fn components(&self) -> &HostArray {
        &self.components
    }

    /// The sample variance along each component.
    pub fn explained_variance(&self) -> &HostArray {
        &self.explained_variance
    }

    /// Each component's share of the data's whole variance.
    pub fn explained_variance_ratio(&self) -> &HostArray {
        &self.explained_variance_ratio
    }

    /// The singular values of the centred data that belong to the components.
    pub fn singular_values(&self) -> &HostArray {
        &self.singular_values
    }

    /// The mean variance along the components that were not kept.
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    /// The number of rows that were fitted.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The distribution that probabilistic PCA gives to rows.
    pub fn gaussian(&self) -> Gaussian {
        Gaussian::new(&self.mean, &self.components, &self.explained_variance.to_vec(), self.noise_variance)
    }

    /// The lazy scores of each row of `data`.
    pub fn transform(&self, data: &Array) -> Array {
        self.projection.transform(data)
    }

    /// The lazy rows that have these scores.
    pub fn inverse_transform(&self, scores: &Array) -> Array {
        self.projection.inverse_transform(scores)
    }
}
