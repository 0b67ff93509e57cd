//! Logistic regression, binary and multinomial.

use super::classes::Classes;
use super::descent::Descent;
use super::samples::Samples;
use super::{Evidence, LinearModel, vector};
use crate::{Array, DType, Error, HostArray, Result};

/// How much the rows of each class count.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum ClassWeights {
    /// All alike.
    #[default]
    Equal,
    /// So that every class has the same weight in all.
    Balanced,
    /// Some labels with their weights. Any other has 1.
    Given(Vec<(f64, f64)>),
}

/// Logistic regression with an L2 penalty, by L-BFGS. Each step is a pass over the data, which need not fit in memory.
///
/// ```
/// use girih::{Array, ml::LogisticRegression};
///
/// let data = Array::from_vec(vec![0.0, 1.0, 8.0, 9.0], &[4, 1]);
/// let labels = Array::from_vec(vec![0, 0, 1, 1], &[4]);
/// let model = LogisticRegression::new().c(10.0).fit(&data, &labels)?;
/// let evidence = model.fit.linear().classify(&Array::from_vec(vec![7.0, 2.0], &[2, 1]));
/// assert_eq!(evidence.likeliest().compute()?.to_vec::<i64>(), [1, 0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LogisticRegression {
    c: f64,
    has_intercept: bool,
    tol: f64,
    max_iter: usize,
    class_weights: ClassWeights,
    weights: Option<Array>,
}

/// A fitted [`LogisticRegression`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogisticModel {
    /// The distinct labels, ascending.
    pub classes: HostArray,
    /// It has a score for each class, or only one for two classes.
    pub fit: LinearModel,
}

impl Default for LogisticRegression {
    fn default() -> Self {
        Self {
            c: 1.0,
            has_intercept: true,
            tol: 1e-4,
            max_iter: 100,
            class_weights: ClassWeights::Equal,
            weights: None,
        }
    }
}

impl LogisticRegression {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// It minimises `c` times the sum of the losses, plus half the squared coefficients. The default is 1, and infinity
    /// leaves out the penalty.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Whether the scores have intercepts, as they do by default. Those are not penalised.
    pub fn intercept(self, has_intercept: bool) -> Self {
        Self { has_intercept, ..self }
    }

    /// Stops once no slope of the mean loss exceeds this, for standardised columns. The default is 1e-4.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// The most steps. The default is 100.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// A weight for each class.
    pub fn class_weights(self, class_weights: ClassWeights) -> Self {
        Self { class_weights, ..self }
    }

    /// A weight for each row.
    pub fn weights(self, weights: impl Into<Array>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Fits finite `data` to a whole number for each row.
    pub fn fit(&self, data: &Array, labels: &Array) -> Result<LogisticModel> {
        if self.c.is_nan() || self.c <= 0.0 {
            return Err(Error::Value(format!("C must be more than zero, not {}", self.c)));
        }
        crate::as_one_call(|| {
            let samples = Samples::new(data, self.weights.as_ref())?;
            let classes = Classes::of(labels, &samples)?;
            if classes.count < 2 {
                return Err(Error::Value(
                    "logistic regression needs at least 2 classes, but the data has 1 class".into(),
                ));
            }
            let (samples, scores) =
                (self.weighted(samples, &classes)?, if classes.count == 2 { 1 } else { classes.count });
            let truth = classes.codes.expand_dims(1).equal(Array::arange(
                (classes.count - scores) as u64,
                classes.count as u64,
                1,
            ));
            let loss = |values: &Array| match scores {
                1 => {
                    let against = truth.select(-values, values);
                    let (faint, is_wrong) = ((-against.abs()).exp(), against.greater(0));
                    let error = is_wrong.select(1.0, &faint) / (&faint + 1.0);
                    ((against.maximum(0.0) + faint.log1p()).sum(1), truth.select(-&error, &error))
                }
                _ => {
                    let logarithms = Evidence::new(values.clone(), false).log_probabilities();
                    (-truth.select(&logarithms, 0.0).sum(1), logarithms.exp() - truth.astype(DType::F64))
                }
            };
            let descent = Descent {
                estimator: "logistic regression",
                samples: &samples,
                loss: &loss,
                curvature: 0.25,
                penalties: vec![self.c.recip(); scores],
                has_intercept: self.has_intercept,
                tolerance: self.tol,
                most_steps: self.max_iter,
            };
            Ok(LogisticModel { fit: descent.run()?, classes: classes.values })
        })
    }

    fn weighted(&self, samples: Samples, classes: &Classes) -> Result<Samples> {
        let each = match &self.class_weights {
            ClassWeights::Equal => return Ok(samples),
            ClassWeights::Balanced => {
                let priors = classes.priors(None, &samples)?;
                priors.equal(0).select(0.0, 1.0 / (&priors * classes.count)).persist()?
            }
            ClassWeights::Given(given) => {
                let weight = |label: f64| given.iter().find(|pair| pair.0 == label).map_or(1.0, |pair| pair.1);
                vector(classes.values.to_vec().into_iter().map(weight).collect())
            }
        };
        samples.times(&each.take(&classes.codes, 0))
    }
}
