//! What PCA does about missing values, and about columns in different units.

use std::str::FromStr;

use super::finite::{check_finite, not_finite};
use super::{computed, model_dtype, vector};
use crate::{Array, DType, Error, HostArray, Result};

/// What is done about NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// It counts as the mean of the rest of its column.
    Mean,
    /// A column that has any is left out. Its mean is then NaN, and the components are zero there.
    DropColumns,
}

/// What each column is divided by, unless that is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// The standard deviation of its values, without Bessel's correction.
    Std,
    /// `sqrt(2 p (1 - p))`, where `p` is half of its mean: the deviation that counts of an allele are expected to have.
    Binomial,
}

/// The map from rows to what is analysed.
#[derive(Clone, Debug)]
pub(super) struct Standard {
    pub mean: Array,
    pub scale: Option<Array>,
    pub missing: Option<Missing>,
}

impl Standard {
    /// The lazy mean and scale of each column, and whether the data has a value that cannot be taken.
    pub fn statistics(data: &Array, missing: Option<Missing>, scale: Option<Scale>) -> Result<[Array; 3]> {
        let (wide, dtype) = (data.astype(DType::F64), model_dtype(data)?);
        let mean = if missing == Some(Missing::Mean) { wide.nanmean(0) } else { wide.mean(0) };
        let divisors = match scale {
            Some(Scale::Std) => wide.nanstd(0, 0.0),
            Some(Scale::Binomial) => (&mean * (1.0 - &mean / 2.0)).sqrt(),
            None => Array::ones(&data.shape()?[1..], dtype),
        };
        // The deviation of a constant column may be a rounding error, and the reciprocal of a subnormal one overflows.
        let least = if dtype == DType::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let is_constant = !divisors.greater((mean.abs() * (4.0 * f64::EPSILON)).maximum(least));
        let mut is_bad = if missing.is_some() { data.isinf() } else { !data.isfinite() }.any(..);
        if scale == Some(Scale::Binomial) {
            is_bad = is_bad | (mean.less(0) | mean.greater(2)).any(..);
        }
        Ok([mean.astype(dtype), is_constant.select(1.0, divisors).astype(dtype), is_bad])
    }

    /// Takes a pass. Also gives the mean and the scale as they were computed.
    pub fn of(
        data: &Array,
        missing: Option<Missing>,
        scale: Option<Scale>,
    ) -> Result<(Self, HostArray, Option<HostArray>)> {
        let [mean, divisors, is_bad] = computed(Self::statistics(data, missing, scale)?)?;
        if is_bad.item()?.is_true() {
            check_finite("PCA", &if missing.is_some() { data.isnan().select(0, data) } else { data.clone() })?;
            return Err(match scale {
                Some(Scale::Binomial) => Error::Value("a binomial scale is for counts from 0 to 2".into()),
                _ => not_finite("PCA", data),
            });
        }
        let divisors = scale.map(|_| divisors);
        Ok((Self { mean: (&mean).into(), scale: divisors.as_ref().map(Array::from), missing }, mean, divisors))
    }

    pub fn apply(&self, data: &Array) -> Array {
        let centred = data - &self.mean;
        let centred = match self.missing {
            Some(Missing::Mean) => centred.isnan().select(0, &centred),
            Some(Missing::DropColumns) => self.mean.isnan().select(0, centred),
            None => centred,
        };
        self.scale.iter().fold(centred, |centred, scale| centred / scale)
    }

    pub fn undo(&self, rows: Array) -> Array {
        self.scale.iter().fold(rows, |rows, scale| rows * scale) + &self.mean
    }
}

/// The columns whose mean is not NaN.
pub(super) struct Kept {
    pub positions: Array,
    /// For every column, its place among those, or -1.
    places: Array,
}

impl Kept {
    /// `None` if that is all of them.
    pub fn of(mean: &HostArray) -> Result<Option<Self>> {
        let mean = mean.to_vec::<f64>();
        let positions: Vec<_> = (0i64..).zip(&mean).filter(|(_, mean)| !mean.is_nan()).map(|(at, _)| at).collect();
        if positions.is_empty() {
            return Err(Error::Value("PCA has no column left, since every one has NaN".into()));
        }
        let mut places = vec![-1; mean.len()];
        (0i64..).zip(&positions).for_each(|(place, &at)| places[at as usize] = place);
        Ok((positions.len() < mean.len()).then(|| Self { positions: vector(positions), places: vector(places) }))
    }

    /// Rows with the kept columns, given all columns again.
    pub fn widened(&self, rows: &Array) -> Array {
        self.places.less(0).select(0, rows.take(self.places.maximum(0), 1))
    }
}

impl FromStr for Missing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.replace('-', "_") {
            "mean" => Ok(Self::Mean),
            "drop_columns" => Ok(Self::DropColumns),
            _ => Err(Error::Value(format!("missing must be mean or drop_columns, not {text:?}"))),
        }
    }
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "std" => Ok(Self::Std),
            "binomial" => Ok(Self::Binomial),
            _ => Err(Error::Value(format!("the scale must be std or binomial, not {text:?}"))),
        }
    }
}
