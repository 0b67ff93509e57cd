//! The matrix under study: which way round it is, its type and scale, and the passes made over it.

use crate::{Array, DType, Error, Result};

/// Why a search ended without a result.
pub(super) enum Stop {
    Failed(Error),
    /// The sum of squares is not finite, or is too near the end of its type's range.
    OutOfRange,
    /// The wanted values are too faint for float32.
    Coarse,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) type Outcome<T> = Result<T, Stop>;

pub(super) struct Subject {
    given: Array,
    /// What products take: scaled, perhaps transposed, and of the working type.
    pub data: Array,
    pub shape: [usize; 2],
    pub is_transposed: bool,
    pub working: DType,
    /// The type of the factors.
    pub dtype: DType,
    /// A power of two by which the elements were divided, if their range has been looked at.
    pub unit: Option<f64>,
    /// The error that iteration aims at in a value, as a share of the largest. It is well below what is promised, since it is
    /// only estimated.
    pub accuracy: f64,
    /// The squared length of each row of `data`, if a pass has left them.
    pub lengths: Option<Array>,
    pub passes: usize,
    pub most_passes: usize,
}

impl Subject {
    pub fn new(given: &Array, shape: [usize; 2], [working, dtype]: [DType; 2], most_passes: usize) -> Self {
        let (given, data) = (given.clone(), given.astype(working));
        let accuracy = if dtype == DType::F32 { 1e-6 } else { 1e-8 };
        Self {
            given,
            data,
            shape,
            is_transposed: false,
            working,
            dtype,
            unit: None,
            accuracy,
            lengths: None,
            passes: 0,
            most_passes,
        }
    }

    /// Turns the matrix so that a basis of its rows has the shorter vectors, or else back to how it was given.
    pub fn turn(&mut self, to_tall: bool) {
        let given = if self.is_transposed { [self.shape[1], self.shape[0]] } else { self.shape };
        self.is_transposed = to_tall && given[0] < given[1];
        self.shape = if self.is_transposed { [given[1], given[0]] } else { given };
        self.refresh();
    }

    /// Lowers the aim to little more than the accuracy that is promised.
    pub fn settle_for_promise(&mut self) {
        self.accuracy = self.accuracy.max(if self.dtype == DType::F32 { 5e-5 } else { 5e-7 });
    }

    pub fn widen(&mut self) {
        self.working = DType::F64;
        self.refresh();
    }

    /// Brings the greatest magnitude near to 1. `locate` gives the error if it is not finite.
    pub fn rescale(&mut self, locate: impl FnOnce() -> Result<()>) -> Result<()> {
        let greatest = self.given.astype(DType::F64).abs().max(..).compute()?.item()?.as_f64();
        if !greatest.is_finite() || self.unit.is_some() {
            locate()?;
            return Err(Error::Value("the matrix changed while its SVD was being computed".into()));
        }
        self.unit = Some(if greatest > 0.0 { greatest.log2().floor().clamp(-1000.0, 1000.0).exp2() } else { 1.0 });
        // The passes so far found nothing, and do not count against the limit.
        self.passes += 1;
        self.most_passes = self.most_passes.saturating_add(self.passes);
        self.refresh();
        Ok(())
    }

    fn refresh(&mut self) {
        self.lengths = None;
        let scaled = self.unit.map_or_else(|| self.given.clone(), |unit| self.given.astype(DType::F64) / unit);
        self.data = if self.is_transposed { scaled.transpose() } else { scaled }.astype(self.working);
    }

    pub fn width(&self) -> usize {
        self.shape[1]
    }

    pub fn most_rank(&self) -> usize {
        self.shape[0].min(self.shape[1])
    }

    /// Whether `count` more passes would leave one for the extraction.
    pub fn can_spare(&self, count: usize) -> bool {
        self.passes + count < self.most_passes
    }

    /// The sum of all squares, if products of its size neither overflow nor underflow.
    pub fn checked(&self, total: f64) -> Outcome<f64> {
        match self.unit {
            None if total < self.range().recip() => Err(Stop::OutOfRange),
            _ => self.checked_part(total),
        }
    }

    /// The same for some rows, which may well be zero.
    pub fn checked_part(&self, total: f64) -> Outcome<f64> {
        if total <= self.range() { Ok(total) } else { Err(Stop::OutOfRange) }
    }

    fn range(&self) -> f64 {
        if self.working == DType::F32 { 1e24 } else { 1e120 }
    }
}
