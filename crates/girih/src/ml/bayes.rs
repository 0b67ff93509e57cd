//! Gaussian naive Bayes.

use std::f64::consts::TAU;

use super::classes::Classes;
use super::samples::Samples;
use super::{Evidence, check_not_negative, computed, matrix_shape, persisted, with_columns};
use crate::patterns::{group_by, map};
use crate::{Array, DType, HostArray, Result};

/// A classifier that takes the columns to be independent and normal within each class. It takes two passes.
///
/// ```
/// use girih::{Array, ml::GaussianNb};
///
/// let data = Array::from_vec(vec![0.0, 1.0, 8.0, 9.0], &[4, 1]);
/// let labels = Array::from_vec(vec![0, 0, 1, 1], &[4]);
/// let model = GaussianNb::new().fit(&data, &labels)?;
/// assert_eq!(model.means.to_vec::<f64>(), [0.5, 8.5]);
/// assert_eq!(model.normals().classify(&data).likeliest().compute()?.to_vec::<i64>(), [0, 0, 1, 1]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GaussianNb {
    priors: Option<Vec<f64>>,
    smoothing: f64,
    weights: Option<Array>,
}

/// A fitted [`GaussianNb`]. Its statistics are float32 for float32 or float16 data, and float64 otherwise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GaussianNbModel {
    /// The distinct labels, ascending.
    pub classes: HostArray,
    /// The number of rows in each class, or their weight.
    pub counts: HostArray,
    /// The probability of each class before a row is seen.
    pub priors: HostArray,
    /// A row for each class.
    pub means: HostArray,
    /// A row for each class, with `smoothing` added.
    pub variances: HostArray,
    /// What was added to every variance.
    pub smoothing: f64,
}

impl Default for GaussianNb {
    fn default() -> Self {
        Self { priors: None, smoothing: 1e-9, weights: None }
    }
}

impl GaussianNb {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The probability of each class, in ascending order of their labels. By default it is its share of the rows.
    pub fn priors(self, priors: &[f64]) -> Self {
        Self { priors: Some(priors.to_vec()), ..self }
    }

    /// The share of the columns' greatest variance that is added to every variance. The default is 1e-9.
    pub fn smoothing(self, smoothing: f64) -> Self {
        Self { smoothing, ..self }
    }

    /// A weight for each row.
    pub fn weights(self, weights: impl Into<Array>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Fits finite `data` to a whole number for each row.
    pub fn fit(&self, data: &Array, labels: &Array) -> Result<GaussianNbModel> {
        check_not_negative("var_smoothing", self.smoothing)?;
        crate::as_one_call(|| {
            let samples = Samples::new(data, self.weights.as_ref())?;
            let classes = Classes::of(labels, &samples)?;
            let (priors, data) = (classes.priors(self.priors.as_deref(), &samples)?, data.astype(DType::F64));
            samples.data.term()?.expect_passes();
            let class_means = |items: &Array| samples.group_means(items, &classes.codes, classes.count);
            let [means, greatest] = persisted([class_means(&data)?, data.var(0, 0.0).max(..)])?;
            samples.check("naive Bayes", &greatest)?;
            let variances = match data.is_sparse() {
                true => sparse_variances(&samples, &classes, &means)?,
                false => class_means(&(&data - means.take(&classes.codes, 0)).square())?,
            };
            let (smoothing, counts) = (greatest * self.smoothing, samples.group_weights(&classes.codes, classes.count));
            let [counts, priors, means, variances] =
                computed([counts, priors, means, variances + &smoothing].map(|array| array.astype(samples.dtype)))?;
            Ok(GaussianNbModel {
                classes: classes.values,
                counts,
                priors,
                means,
                variances,
                smoothing: super::number(&smoothing)?,
            })
        })
    }
}

/// The variance of each column in each class, from the stored entries and the weight of the absent ones.
fn sparse_variances(samples: &Samples, classes: &Classes, means: &Array) -> Result<Array> {
    let ([rows, columns, values], count) = (samples.data.entries(), classes.count);
    let cells = classes.codes.take(&rows, 0) * samples.columns + columns;
    let groups = group_by(&cells, &cells, count * samples.columns);
    let weights = samples
        .weights
        .as_ref()
        .map_or_else(|| rows.greater_equal(0).astype(DType::F64), |weights| weights.take(&rows, 0));
    let squares = (values.astype(DType::F64) - means.flatten().take(&cells, 0)).square() * &weights;
    let [stored, present, squares] = [groups.count(), groups.of(weights).sum(), groups.of(squares).sum()]
        .map(|sums| sums.reshape(&[count as isize, -1]));
    let totals = samples.group_weights(&classes.codes, count).expand_dims(1);
    // For a full column the difference of the weights would be a rounding error, times the mean's square.
    let is_full = stored.equal(group_by(&classes.codes, &classes.codes, count).count().expand_dims(1));
    let absent = is_full.select(0.0, (&totals - present).maximum(0.0));
    Ok((squares + absent * means.square()) / totals.equal(0).select(1.0, &totals))
}

impl GaussianNbModel {
    /// What applies it to data.
    pub fn normals(&self) -> Normals {
        Normals::new(&self.priors, &self.means, &self.variances)
    }
}

/// What a [`GaussianNbModel`] does to data, made from its arrays alone, such as after they were saved.
#[derive(Clone, Debug)]
pub struct Normals {
    priors: Array,
    means: Array,
    variances: Array,
}

impl Normals {
    /// `means` and `variances` have a row for each of the `priors`.
    pub fn new(priors: impl Into<Array>, means: impl Into<Array>, variances: impl Into<Array>) -> Self {
        Self { priors: priors.into(), means: means.into(), variances: variances.into() }
    }

    /// The lazy logarithm of the joint density of each row of `data` and each class.
    pub fn log_densities(&self, data: &Array) -> Array {
        self.try_log_densities(data).unwrap_or_else(Array::from)
    }

    /// The classes of the rows of `data`.
    pub fn classify(&self, data: &Array) -> Evidence {
        Evidence::new(self.log_densities(data), false)
    }

    fn try_log_densities(&self, data: &Array) -> Result<Array> {
        let data = with_columns("the data", data, matrix_shape("the means", &self.means)?.1);
        let dtype = crate::result_type(&[&data, &self.means])?;
        let [data, priors, means, variances] =
            [&data, &self.priors, &self.means, &self.variances].map(|array| array.astype(DType::F64));
        let precisions = 1.0 / &variances;
        let squares = match data.is_sparse() {
            true => {
                // About the middle of the classes, a column with a large offset does not cancel.
                let middle = means.mean(0);
                let (data, arms) = (&data - &middle, &means - &middle);
                let pulls = &arms * &precisions;
                data.square().matmul(precisions.transpose()) - data.matmul(pulls.transpose()) * 2.0
                    + (pulls * arms).sum(1)
            }
            false => map(&data, |row| {
                map((&means, &precisions), |(mean, precision)| ((&row - mean).square() * precision).sum(..))
            }),
        };
        Ok((priors.log() - ((variances * TAU).log().sum(1) + squares) / 2.0).astype(dtype))
    }
}
