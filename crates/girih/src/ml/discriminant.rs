//! Linear discriminant analysis.
//!
//! The rows are whitened by the covariance within the classes. Each class is then a round cloud about its mean, and the
//! principal axes of those means are the directions that part the classes best.

use super::classes::Classes;
use super::samples::Samples;
use super::{LinearModel, Projection, check_not_negative, computed, persisted};
use crate::linalg::{diagonal, eigh, gram, signs_of_largest_entries, svd, trace};
use crate::run::Rehearsal;
use crate::{Array, DType, Error, HostArray, Result};

/// A classifier that takes the classes to be normal, with one covariance. It takes two passes. The smaller Gram matrix of
/// the data must fit in memory a few times over, and with shrinkage that of its columns.
///
/// ```
/// use girih::{Array, ml::Lda};
///
/// let data = Array::from_vec(vec![0.0, 1.0, 8.0, 9.0], &[4, 1]);
/// let labels = Array::from_vec(vec![0, 0, 1, 1], &[4]);
/// let model = Lda::new().fit(&data, &labels)?;
/// assert_eq!(model.transform(&data).round().compute()?.to_vec::<f64>(), [-9.0, -7.0, 7.0, 9.0]);
/// assert_eq!(model.fit.linear().classify(&data).likeliest().compute()?.to_vec::<i64>(), [0, 0, 1, 1]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lda {
    components: Option<usize>,
    priors: Option<Vec<f64>>,
    shrinkage: Option<f64>,
    tol: f64,
    keeps_covariance: bool,
}

/// A fitted [`Lda`]. Its statistics are float32 for float32 or float16 data, and float64 otherwise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LdaModel {
    /// The distinct labels, ascending.
    pub classes: HostArray,
    /// It has a score for each class, or only one for two classes.
    pub fit: LinearModel,
    /// The probability of each class before a row is seen.
    pub priors: HostArray,
    /// A row for each class.
    pub means: HostArray,
    /// The mean of those, weighted by the priors.
    pub mean: HostArray,
    /// The directions that part the classes best, as rows. Along each, a class has a variance of 1.
    pub directions: HostArray,
    /// Each direction's share of the variance between the classes.
    pub explained_variance_ratio: HostArray,
    /// Within the classes, if it was asked for.
    pub covariance: Option<HostArray>,
}

impl Default for Lda {
    fn default() -> Self {
        Self { components: None, priors: None, shrinkage: None, tol: 1e-4, keeps_covariance: false }
    }
}

impl Lda {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most directions to keep, which are fewer than the classes. Predictions use all.
    pub fn components(self, count: usize) -> Self {
        Self { components: Some(count), ..self }
    }

    /// The probability of each class, in ascending order of their labels. By default it is its share of the rows.
    pub fn priors(self, priors: &[f64]) -> Self {
        Self { priors: Some(priors.to_vec()), ..self }
    }

    /// Moves the covariance by this share towards a multiple of the identity. The classes' own covariances are then
    /// weighted by the priors, and not by their rows.
    pub fn shrinkage(self, share: f64) -> Self {
        Self { shrinkage: Some(share), ..self }
    }

    /// Directions in which standardised rows deviate by no more than this are ignored. The default is 1e-4.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// Whether the model has the covariance.
    pub fn keep_covariance(self, keeps_covariance: bool) -> Self {
        Self { keeps_covariance, ..self }
    }

    /// Fits finite `data` to a whole number for each row.
    pub fn fit(&self, data: &Array, labels: &Array) -> Result<LdaModel> {
        check_not_negative("tol", self.tol)?;
        if let Some(share) = self.shrinkage.filter(|share| !(0.0..=1.0).contains(share)) {
            return Err(Error::Value(format!("the shrinkage must be from 0 to 1, not {share}")));
        }
        crate::as_one_call(|| {
            let samples = Samples::new(data, None)?;
            Rehearsal::of("discriminant analysis", |rehearsal| self.rehearse(&samples, rehearsal))?;
            let classes = Classes::of(labels, &samples)?;
            let (most, priors) =
                (self.most_components(&samples, classes.count)?, classes.priors(self.priors.as_deref(), &samples)?);
            data.term()?.expect_passes();
            let means = samples.group_means(data, &classes.codes, classes.count)?.persist()?;
            samples.check("discriminant analysis", &means)?;
            let within = data.astype(DType::F64) - means.take(&classes.codes, 0);
            let shares = (&priors / samples.group_weights(&classes.codes, classes.count)).sqrt();
            let by_priors = &within * shares.take(&classes.codes, 0).expand_dims(1);
            let deviations = if self.shrinkage.is_some() { by_priors.clone() } else { within / samples.total.sqrt() };
            let whitening = self.whitening(&samples, &deviations)?;

            let mean = priors.matmul(&means);
            let white_means = (&means - &mean).matmul(&whitening).persist()?;
            let (_, values, axes) = svd(&(&white_means * priors.sqrt().expand_dims(1)));
            let [values, directions] = persisted([values, axes.matmul(whitening.transpose())])?;
            let spreads = values.compute()?.to_vec::<f64>();
            let kept = spreads.iter().take(most).take_while(|&&spread| spread > self.tol * spreads[0]).count();
            let directions = (&directions * signs_of_largest_entries(&directions).expand_dims(1)).at(..kept);

            let mut scores =
                [white_means.matmul(whitening.transpose()), priors.log() - white_means.square().sum(1) / 2.0];
            if classes.count == 2 {
                scores = scores.map(|each| each.at(1..) - each.at(..1));
            }
            let fit = LinearModel::through(&scores[0], &mean, &scores[1], samples.dtype)?;
            let shares = values.at(..kept).square() / values.square().sum(..);
            let [priors, means, mean, directions, explained_variance_ratio] =
                computed([priors, means, mean, directions, shares].map(|array| array.astype(samples.dtype)))?;
            let covariance = self
                .keeps_covariance
                .then(|| self.covariance(&by_priors)?.astype(samples.dtype).compute())
                .transpose()?;
            Ok(LdaModel {
                classes: classes.values,
                fit,
                priors,
                means,
                mean,
                directions,
                explained_variance_ratio,
                covariance,
            })
        })
    }

    /// Plans the decomposition, which needs the most memory, and would otherwise be refused only after two passes.
    fn rehearse(&self, samples: &Samples, rehearsal: &mut Rehearsal) -> Result<()> {
        let side = samples.columns;
        let (what, results) = match self.takes_covariance(samples) {
            true => ("the covariance's eigenvectors", eigh(&Rehearsal::stand_in(&[side, side], DType::F64))),
            false => {
                let (_, spreads, axes) = svd(&samples.data.astype(DType::F64).to_dense());
                ("the singular vectors", (spreads, axes))
            }
        };
        rehearsal.beside_kept(|rehearsal| rehearsal.persist(what, &<[_; 2]>::from(results)))
    }

    /// Or else the deviations themselves are decomposed, which has the shorter side.
    fn takes_covariance(&self, samples: &Samples) -> bool {
        samples.rows >= samples.columns || self.shrinkage.is_some_and(|share| share > 0.0)
    }

    fn most_components(&self, samples: &Samples, classes: usize) -> Result<usize> {
        let (most, rows) = (samples.columns.min(classes - 1), samples.rows);
        match self.components {
            _ if classes < 2 || rows <= classes => Err(Error::Value(format!(
                "discriminant analysis needs at least 2 classes and more rows than those, but the data has {rows} sample(s) in {classes} class(es)"
            ))),
            Some(count) if !(1..=most).contains(&count) => {
                Err(Error::Value(format!("the number of components must be from 1 to {most}, not {count}")))
            }
            count => Ok(count.unwrap_or(most)),
        }
    }

    fn covariance(&self, deviations: &Array) -> Result<Array> {
        let (plain, side, share) = (gram(deviations), deviations.shape()?[1], self.shrinkage.unwrap_or(0.0));
        Ok(&plain * (1.0 - share) + Array::eye(side, side, 0, DType::F64) * (trace(&plain, 0) * (share / side as f64)))
    }

    /// The computed matrix that turns the Gram matrix of `deviations` into the identity, or into zero where it is singular.
    fn whitening(&self, samples: &Samples, deviations: &Array) -> Result<Array> {
        let units = |variances: Array| variances.equal(0).select(1.0, 1.0 / variances.sqrt());
        let (units, spreads, axes) = match self.takes_covariance(samples) {
            true => {
                let covariance = self.covariance(deviations)?.persist()?;
                samples.check("discriminant analysis", &covariance)?;
                let units = units(diagonal(&covariance, 0));
                let (squares, axes) = eigh(&(covariance * &units * units.expand_dims(1)));
                (units, squares.flip(0).maximum(0.0).sqrt(), axes.flip(1))
            }
            false => {
                let units = units(deviations.square().sum(0)).persist()?;
                let (_, spreads, axes) = svd(&(deviations * &units));
                (units, spreads, axes.transpose())
            }
        };
        let [spreads, axes] = persisted([spreads, axes * units.expand_dims(1)])?;
        let rank = spreads.compute()?.to_vec::<f64>().into_iter().take_while(|&spread| spread > self.tol).count();
        (axes * spreads.greater(self.tol).select(1.0 / &spreads, 0.0)).at((.., ..rank.max(1))).persist()
    }
}

impl LdaModel {
    /// The lazy place of each row of `data` along each direction.
    pub fn transform(&self, data: &Array) -> Array {
        Projection::new(&self.mean, &self.directions).transform(data)
    }
}
