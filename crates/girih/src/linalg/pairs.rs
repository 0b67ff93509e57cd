//! The pairs of rows that are most alike.
//!
//! All pairs are one product, and the ones to keep are picked from it by a mask or by `top_k`. The engine runs those on each
//! tile of the product as it is computed, and computes a tile and its mirror image once.

use std::str::FromStr;

use crate::array::epsilon;
use crate::ml::{model_dtype, squared_lengths, unit_rows};
use crate::patterns::{filter, map, tabulate};
use crate::sparse::index_dtype;
use crate::{Array, DType, Error, Result};

/// Rows from which the middle of the data is guessed.
const FIRST_ROWS: usize = 63;

/// How two rows are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// Their inner product.
    Dot,
    /// The cosine of their angle, or 0 if one is all zeros.
    #[default]
    Cosine,
    /// Pearson's correlation, or 0 if one is constant.
    Correlation,
    /// Their distance, which is the less the more they are alike. A float64 product finds the pairs, to about 1e-7
    /// of the rows' distance from the middle of the data. Those of dense rows are then measured by their differences.
    Euclidean,
}

/// A search for similar rows. Its memory follows the pairs that are kept, not those that are compared.
///
/// ```
/// use girih::Array;
/// use girih::linalg::{Metric, Pairs};
///
/// let points = Array::from_vec(vec![0.0, 1.0, 5.0], &[3, 1]);
/// let nearest = Pairs::new(Metric::Euclidean).top_k(1).of(&points).to_dense().compute()?;
/// assert_eq!(nearest.to_vec::<f64>(), [0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 4.0, 0.0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pairs {
    metric: Metric,
    threshold: Option<f64>,
    top_k: Option<usize>,
    groups: Option<[Array; 2]>,
    upper: bool,
}

impl Pairs {
    /// It still needs a [`threshold`](Self::threshold), a [`top_k`](Self::top_k) or both.
    pub fn new(metric: Metric) -> Self {
        Self { metric, threshold: None, top_k: None, groups: None, upper: false }
    }

    /// Keeps the pairs with at least this value, or with at most this distance.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Keeps each row's best `count` partners, or all if it has fewer. A tie goes to the lower index.
    pub fn top_k(self, count: usize) -> Self {
        Self { top_k: Some(count), ..self }
    }

    /// Keeps only pairs with equal labels. There is a vector of them for each set of rows; for one set, give its twice.
    pub fn groups(self, labels: &Array, other_labels: &Array) -> Self {
        Self { groups: Some([labels.clone(), other_labels.clone()]), ..self }
    }

    /// Of the pairs that would be kept, keeps only those whose row is less than their column.
    pub fn upper(self, upper: bool) -> Self {
        Self { upper, ..self }
    }

    /// The lazy sparse matrix of the pairs among the rows of `data`, without its diagonal. A pair whose value is zero is
    /// stored all the same. The values are float32 for float32 or float16 data, and float64 otherwise. Rows whose number
    /// depends on the data are computed at once.
    pub fn of(&self, data: &Array) -> Array {
        self.search(data, None).unwrap_or_else(Array::from)
    }

    /// The same, with a row for each of `data`'s and a column for each row of `others`.
    pub fn between(&self, data: &Array, others: &Array) -> Array {
        self.search(data, Some(others)).unwrap_or_else(Array::from)
    }

    fn search(&self, data: &Array, others: Option<&Array>) -> Result<Array> {
        let known =
            |rows: &Array| if rows.rank()? == 2 && rows.shape().is_err() { rows.persist() } else { Ok(rows.clone()) };
        let (data, others) = (&known(data)?, others.map(known).transpose()?);
        let (others, second) = (others.as_ref(), others.as_ref().unwrap_or(data));
        let shape = match (data.shape()?, second.shape()?) {
            (&[rows, width], &[columns, other]) if width == other && width > 0 => [rows, columns],
            (own, other) => {
                let given =
                    if others.is_some() { format!("shapes {own:?} and {other:?}") } else { format!("shape {own:?}") };
                return Err(Error::Value(format!("pairs needs matrices whose rows have one length, not the {given}")));
            }
        };
        if self.threshold.is_some_and(f64::is_nan) || self.top_k == Some(0) {
            return Err(Error::Value("the threshold must be a number, and top_k at least 1".into()));
        }
        let dtype = if model_dtype(data)? == model_dtype(second)? { model_dtype(data)? } else { DType::F64 };
        let ([scores, doubts], least) = (self.scores(data, others, dtype)?, self.least_score(dtype, data.shape()?[1]));
        // Narrow indices are compared faster.
        let narrow = index_dtype(&shape[0].max(shape[1]).into());
        let [rows, columns] = shape.map(|length| Array::arange(0, length, 1).astype(narrow));
        let rows = rows.expand_dims(1);
        let mut is_allowed = Array::from(true);
        if let Some(labels) = &self.groups {
            if let Some((labels, length)) =
                labels.iter().zip(shape).find(|(labels, length)| labels.shape() != Ok(&[*length]))
            {
                let given = labels.shape()?;
                return Err(Error::Value(format!(
                    "groups needs a label for each of {length} rows, not shape {given:?}"
                )));
            }
            is_allowed = is_allowed & labels[0].expand_dims(1).equal(&labels[1]);
        }
        let is_wanted = |scores: &Array, rows: &Array, columns: &Array| {
            let is_near = least.map_or(true.into(), |least| scores.greater_equal(least));
            match (self.upper, others) {
                (true, _) => is_near & rows.less(columns),
                (false, None) => is_near & rows.not_equal(columns),
                (false, Some(_)) => is_near,
            }
        };
        let is_measured = self.metric == Metric::Euclidean && !data.is_sparse() && !second.is_sparse();
        let kept = |[rows, columns, mut scores]: [Array; 3]| {
            if is_measured {
                let square = |(row, column): (Array, Array)| {
                    (data.at(row).astype(DType::F64) - second.at(column)).square().sum(..)
                };
                scores = scores.equal(f64::NEG_INFINITY).select(&scores, -map((&rows, &columns), square));
            }
            let (scores, rows, columns) = filter((scores, rows, columns), |(score, row, column)| {
                score.greater(f64::NEG_INFINITY) & is_wanted(&score, &row, &column)
            });
            Array::from_coo(shape, &rows, &columns, &self.values(&scores))
        };
        let found = match (self.top_k, self.threshold) {
            (None, None) => return Err(Error::Value("pairs needs a threshold, or top_k".into())),
            (None, _) if is_measured => {
                kept(scores.entries_where(&(is_allowed & is_wanted(&(&scores + doubts), &rows, &columns))).entries())
            }
            (None, _) => self.values(&scores.entries_where(&(is_allowed & is_wanted(&scores, &rows, &columns)))),
            (Some(count), _) => {
                let allowed =
                    if self.groups.is_some() { is_allowed.select(&scores, f64::NEG_INFINITY) } else { scores };
                let count = count.min(shape[1]);
                let (best, columns) = if others.is_none() && count > 0 {
                    best_off_diagonal(&allowed, count)?
                } else {
                    allowed.top_k(count, 1, true)
                };
                kept([rows.broadcast_to(best.shape()?), columns, best].map(|array| array.flatten()))
            }
        };
        Ok(found.astype(dtype).with_labels(0, data.labels(0)?).with_labels(1, second.labels(0)?))
    }

    /// For every pair, a number that is the greater the more its rows are alike; and for distances, how wrong it may be.
    fn scores(&self, data: &Array, others: Option<&Array>, dtype: DType) -> Result<[Array; 2]> {
        let dtype = if self.seeks_parallels() { DType::F64 } else { dtype };
        let is_dense = !data.is_sparse() && !others.is_some_and(Array::is_sparse);
        let (origin, unit) = (middle(data), |rows: &Array| Ok(unit_rows(rows, &checked_lengths(rows)?, dtype)));
        let prepared = |rows: &Array| match self.metric {
            Metric::Dot => finite_rows(&rows.astype(dtype)),
            Metric::Cosine => unit(rows),
            // The mean of a constant row may be off by a rounding, which would give it a direction.
            Metric::Correlation => {
                let (wide, is_constant) = (rows.astype(DType::F64), rows.min(1).equal(rows.max(1)));
                unit(&(&wide - is_constant.select(wide.max(1), wide.mean(1)).expand_dims(1)))
            }
            Metric::Euclidean if is_dense => finite_rows(&(rows.astype(DType::F64) - &origin)),
            Metric::Euclidean => finite_rows(&rows.astype(DType::F64)),
        };
        let left = prepared(data)?;
        let right = others.map_or_else(|| Ok(left.clone()), prepared)?;
        let products = left.matmul_dense(&right.transpose());
        if self.metric != Metric::Euclidean {
            return Ok([products, 0.0.into()]);
        }
        let both = left.square().sum(1).expand_dims(1) + right.square().sum(1);
        let (scores, doubts) = (products * 2.0 - &both, both * rounding(data.shape()?[1]));
        Ok([scores.less(-&doubts).select(scores, 0.0), doubts])
    }

    /// Rounding takes the cosine of parallel rows to either side of 1, and in float32 by too much to allow for.
    fn seeks_parallels(&self) -> bool {
        matches!(self.metric, Metric::Cosine | Metric::Correlation) && self.threshold == Some(1.0)
    }

    /// The least score whose value meets the threshold.
    fn least_score(&self, dtype: DType, width: usize) -> Option<f64> {
        self.threshold.map(|threshold| match self.metric {
            Metric::Euclidean if threshold < 0.0 => f64::INFINITY,
            // The square of a root may fall just short of what it was the root of.
            Metric::Euclidean => -(threshold * threshold).next_up(),
            _ if self.seeks_parallels() => 1.0 - rounding(width) - epsilon(dtype).powi(2),
            Metric::Cosine | Metric::Correlation if threshold <= -1.0 => f64::NEG_INFINITY,
            _ => threshold,
        })
    }

    fn values(&self, scores: &Array) -> Array {
        match self.metric {
            Metric::Dot => scores.clone(),
            Metric::Euclidean => scores.abs().sqrt(),
            _ if self.seeks_parallels() => scores.sign(),
            _ => scores.clip(-1.0, 1.0),
        }
    }
}

/// Each row's greatest `count` scores off the diagonal, and their columns. Taking one more and dropping the row's own
/// costs less than masking every score.
fn best_off_diagonal(scores: &Array, count: usize) -> Result<(Array, Array)> {
    let side = scores.shape()?[0];
    let taken = (count + 1).min(side);
    let (best, columns) = scores.top_k(taken, 1, true);
    let [rows, places] = [side, taken].map(|length| Array::arange(0, length, 1));
    let own_place = columns.equal(rows.expand_dims(1)).select(&places, taken).min(1);
    let kept = |array: &Array| {
        places.at(..-1).less(own_place.expand_dims(1)).select(array.at((.., ..-1)), array.at((.., 1..)))
    };
    Ok((kept(&best), kept(&columns)))
}

/// The most that a float64 sum of so many terms can be wrong by, as a share. Equal terms are all rounded the same way.
fn rounding(terms: usize) -> f64 {
    (8 + terms / 2) as f64 * f64::EPSILON
}

/// A median, which no outlier moves. Taking it from whole numbers leaves their ties as they are.
fn middle(data: &Array) -> Array {
    let first = data.at(..FIRST_ROWS).astype(DType::F64).sort(0, false);
    let median = match first.shape() {
        Ok(&[count, _]) if count > 0 => first.at(count / 2),
        _ => 0.0.into(),
    };
    median.isfinite().select(median, 0.0)
}

fn finite_rows(rows: &Array) -> Result<Array> {
    Ok(rows * checked_lengths(rows)?.greater_equal(0).astype(rows.dtype()?).expand_dims(1))
}

/// The squared length of each row. Computing it fails at a row that is not finite.
fn checked_lengths(rows: &Array) -> Result<Array> {
    let lengths = squared_lengths(rows);
    Ok(tabulate([rows.shape()?[0]], |[row]| {
        let complaint =
            "pairs cannot take NaN, infinity or a value too large to square, but row {} has one (counting from 0)";
        let length = lengths.at(&row);
        Array::attempt(|| Ok(length.term()?.required(length.isfinite().term()?, complaint, &[row.term()?])))
    }))
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "dot" => Ok(Self::Dot),
            "cosine" => Ok(Self::Cosine),
            "correlation" => Ok(Self::Correlation),
            "euclidean" => Ok(Self::Euclidean),
            _ => Err(Error::Value(format!(
                "the metric must be one of dot, cosine, correlation, euclidean, not {text:?}"
            ))),
        }
    }
}
