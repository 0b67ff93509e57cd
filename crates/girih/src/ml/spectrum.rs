//! The eigenvalues and eigenvectors of the data's covariance.
//!
//! `XᵀX - n μμᵀ` cancels if the mean μ is large, and finding μ first would cost a pass. So tall data is shifted by the
//! mean of its first rows, and the small mean that remains is corrected for. Wide data goes by its rows' Gram matrix.

use super::finite::not_finite;
use super::random::noise;
use super::{computed, epsilon, matrix_shape, model_dtype, number, persisted};
use crate::linalg::{Method, TruncatedSvd, eigh, gram_rows, leading_eigenpairs, nearest_orthonormal, trace};
use crate::patterns::tabulate;
use crate::run::Rehearsal;
use crate::{Array, DType, Explanation, Result};

/// The number of rows from which the mean is guessed.
const FIRST_ROWS: usize = 256;
/// The guess is too poor if correcting for it shrinks a column's sum of squares by more than this factor.
const MOST_CANCELLATION: f64 = 16.0;
/// Below this, the float32 products of the fainter columns underflow.
const LEAST_FLOAT32_VARIANCE: f64 = 1e-28;
/// Components of wide data with less than this share of the first one's variance come out visibly skew.
const FAINT: f64 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Request {
    /// The eigenvectors to keep.
    pub most: usize,
    /// Whether every eigenvalue is needed.
    pub needs_all: bool,
    pub seed: u64,
}

enum Route {
    /// All eigenvalues of the Gram matrix.
    Whole,
    /// Its leading ones, by iteration.
    Leading,
    /// Iteration on the data itself.
    Passes(TruncatedSvd),
}

pub(super) struct Spectrum {
    /// Of each column, in float64.
    pub mean: Array,
    /// Along the leading components or all of them, descending.
    pub variances: Vec<f64>,
    /// The sum of the others.
    pub beyond: f64,
    /// The leading eigenvectors of the Gram matrix, as rows.
    vectors: Array,
    /// Wide data less its mean, whose rows the eigenvectors combine into components.
    wide: Option<Array>,
}

/// The lazy Gram matrix of centred data.
struct Scatter {
    mean: Array,
    matrix: Array,
    /// Whether too many digits cancelled.
    is_inexact: Array,
}

impl Request {
    fn route(self, data: &Array) -> Result<Route> {
        let (rows, columns) = matrix_shape("the data", data)?;
        if self.needs_all {
            return Ok(Route::Whole);
        }
        let request = TruncatedSvd::to_rank(self.most).seed(self.seed);
        Ok(match request.suited_method(&stand_in_centred(data)?)? {
            Method::Randomized => Route::Passes(request.method(Method::Randomized)),
            _ if request.iterates_on_gram(rows.min(columns)) => Route::Leading,
            _ => Route::Whole,
        })
    }
}

fn stand_in_centred(data: &Array) -> Result<Array> {
    let dtype = model_dtype(data)?;
    Ok(data.astype(dtype) - Rehearsal::stand_in(&data.shape()?[1..], dtype))
}

impl Spectrum {
    pub fn of(data: &Array, request: Request) -> Result<Self> {
        let ((rows, columns), dtype, route) =
            (matrix_shape("the data", data)?, model_dtype(data)?, request.route(data)?);
        if rows < columns || matches!(route, Route::Passes(_)) {
            data.term()?.expect_passes();
        }
        if let Route::Passes(search) = route {
            return Self::by_passes(data, &search);
        }
        let (mut scatter, mut is_last_try) = (Scatter::of(data)?, false);
        loop {
            let [mean, values, matrix, is_finite, is_inexact] = persisted(scatter.results(&route, request.most))?;
            let [values, is_finite, is_inexact] = computed([values, is_finite, is_inexact])?;
            if !is_finite.item()?.is_true() {
                return Err(not_finite("PCA", data));
            }
            let greatest = values.to_vec::<f64>()[0];
            if dtype == DType::F32 && rows >= columns && greatest < LEAST_FLOAT32_VARIANCE * rows as f64 {
                return Self::of(&data.astype(DType::F64), request);
            }
            if is_last_try || !is_inexact.item()?.is_true() {
                let (mut values, mut vectors, mut beyond) = (values.to_vec::<f64>(), matrix, 0.0);
                if let (Route::Leading, [total]) = (route, &values[..]) {
                    beyond = *total;
                    (values, vectors) = leading_eigenpairs(vectors, request.most, dtype, request.seed)?;
                    beyond = (beyond - values.iter().sum::<f64>()).max(0.0) / (rows - 1) as f64;
                }
                // Below this a Gram matrix of rows holds only rounding errors, which point nowhere in particular.
                let floor = if rows < columns { values[0] * f64::EPSILON * rows as f64 } else { 0.0 };
                let variance = |&value: &f64| if value > floor { value / (rows - 1) as f64 } else { 0.0 };
                let variances = values.iter().map(variance).collect();
                let wide = (rows < columns).then(|| data.astype(DType::F64) - &mean);
                return Ok(Self { mean, variances, beyond, vectors, wide });
            }
            (scatter, is_last_try) = (Scatter::of_columns(data, &mean.astype(dtype))?, true);
        }
    }

    fn by_passes(data: &Array, search: &TruncatedSvd) -> Result<Self> {
        let (dtype, degrees) = (model_dtype(data)?, (data.shape()?[0] - 1) as f64);
        let mean = data.astype(DType::F64).mean(0).persist()?;
        if !number(&mean.abs().max(..))?.is_finite() {
            return Err(not_finite("PCA", data));
        }
        let found = search.of(&(data.astype(dtype) - mean.astype(dtype)))?;
        let variances = found.values.compute()?.to_vec::<f64>().iter().map(|value| value * value / degrees).collect();
        let (beyond, vectors) = ((found.error * found.norm).powi(2) / degrees, found.right.astype(DType::F64));
        Ok(Self { mean, variances, beyond, vectors, wide: None })
    }

    /// Plans [`of`](Self::of), and gives a spectrum with the shapes of the real one, from which to plan what follows.
    pub fn rehearse(data: &Array, request: Request, rehearsal: &mut Rehearsal) -> Result<Self> {
        let (rows, columns) = matrix_shape("the data", data)?;
        let (mean, mut order) = (Rehearsal::stand_in(&[columns], DType::F64), rows.min(columns));
        match request.route(data)? {
            Route::Passes(search) => {
                search.rehearse(&stand_in_centred(data)?, rehearsal)?;
                order = columns;
            }
            route => {
                rehearsal.persist(
                    "the Gram matrix and its eigenvectors",
                    &Scatter::of(data)?.results(&route, request.most),
                )?;
                if rows >= columns {
                    rehearsal.note("this step runs a second time if the first rows are far from typical");
                }
                if let Route::Leading = route {
                    TruncatedSvd::to_rank(request.most).rehearse_on_gram(order, rehearsal)?;
                }
            }
        }
        let (wide, vectors) = (
            (order < columns).then(|| data.astype(DType::F64) - &mean),
            Rehearsal::stand_in(&[request.most, order], DType::F64),
        );
        Ok(Self { mean, variances: vec![1.0; request.most], beyond: 0.0, vectors, wide })
    }

    pub fn explain(data: &Array, request: Request) -> Result<Explanation> {
        match request.route(data)? {
            Route::Passes(_) => {
                let (centred, dtype) = (stand_in_centred(data)?, model_dtype(data)?);
                let block = Rehearsal::stand_in(&[data.shape()?[1], request.most], dtype);
                crate::explain(&[centred.transpose().matmul(centred.matmul(block))])
            }
            route => crate::explain(&Scatter::of(data)?.results(&route, request.most)),
        }
    }

    pub fn held_bytes(&self) -> usize {
        let elements = |array: &Array| array.shape().map_or(0, |shape| shape.iter().product());
        (elements(&self.mean) + elements(&self.vectors)) * size_of::<f64>()
    }

    /// The first `count` components, as orthonormal float64 rows.
    pub fn components(&self, count: usize) -> Result<Array> {
        let Some(centred) = &self.wide else { return Ok(self.vectors.at(..count)) };
        let rank = self.variances[..count].iter().take_while(|&&variance| variance > 0.0).count();
        let directions = self.vectors.at(..rank).matmul(centred);
        let mut found = &directions / directions.square().sum(1).sqrt().expand_dims(1);
        if self.variances[..rank].last().is_some_and(|&least| least < FAINT * self.variances[0]) {
            found = nearest_orthonormal(&found);
        }
        if rank == count {
            return Ok(found);
        }
        let extra = orthonormal_to(&found, noise(count - rank, centred.shape()?[1]));
        Ok(Array::concat(&[found, extra], 0))
    }
}

/// Orthonormal rows that span what is left of `rows` outside the span of the orthonormal `basis`.
fn orthonormal_to(basis: &Array, rows: Array) -> Array {
    let outside = |rows: Array| &rows - rows.matmul(basis.transpose()).matmul(basis);
    // The second projection removes what rounding left of the first.
    nearest_orthonormal(&outside(outside(rows)))
}

impl Scatter {
    fn of(data: &Array) -> Result<Self> {
        match matrix_shape("the data", data)? {
            (rows, columns) if rows < columns => Self::of_rows(data),
            _ => Self::of_columns(data, &data.at(..FIRST_ROWS).mean(0)),
        }
    }

    /// `shift` is a guess at the mean, in the model's type, so that float32 data keeps to the float32 kernel.
    fn of_columns(data: &Array, shift: &Array) -> Result<Self> {
        let ((rows, columns), dtype) = (matrix_shape("the data", data)?, model_dtype(data)?);
        let shifted = data.astype(dtype) - shift;
        let (gram, remaining) = (shifted.transpose().matmul_f64(&shifted), shifted.astype(DType::F64).mean(0));
        let matrix = &gram - remaining.expand_dims(1) * &remaining * rows;

        let squares = tabulate([columns], |[column]| gram.at((&column, &column)));
        let cancels = ((&squares - remaining.square() * rows) * MOST_CANCELLATION).less(&squares);
        // A constant column always cancels, but no other shift would be nearer than the rounding of a mean.
        let rounding = epsilon(dtype).max(epsilon(DType::F64) * FIRST_ROWS as f64);
        let is_inexact = (cancels & remaining.abs().greater(shift.abs() * rounding)).any(..);
        Ok(Self { mean: shift + remaining, matrix, is_inexact })
    }

    fn of_rows(data: &Array) -> Result<Self> {
        // Every entry mixes all the columns, so in float32 one large column would drown the rest.
        let mean = data.astype(DType::F64).mean(0);
        let gram = gram_rows(&(data.astype(DType::F64) - &mean));
        // Centring the Gram matrix on both sides takes out what the rounding of the mean left in.
        let row_means = gram.mean(1);
        let matrix = gram - row_means.expand_dims(1) - &row_means + row_means.mean(..);
        Ok(Self { mean, matrix, is_inexact: false.into() })
    }

    /// The mean; the descending eigenvalues and `most` eigenvectors as rows, or else the trace and the matrix itself;
    /// whether all was finite; and `is_inexact`.
    fn results(&self, route: &Route, most: usize) -> [Array; 5] {
        let is_finite = self.matrix.isfinite();
        let (values, vectors) = eigh(&is_finite.select(&self.matrix, 0.0));
        let [values, matrix] = match route {
            Route::Whole => [values.flip(0), vectors.flip(1).at((.., ..most)).transpose()],
            _ => [trace(&self.matrix, 0), self.matrix.clone()],
        };
        [self.mean.clone(), values, matrix, is_finite.all(..), self.is_inexact.clone()]
    }
}
