//! Finds the value that spoiled a fit. That takes a pass, so it is done only after a result has shown that one exists.

use crate::shorthands::{number, whole_number};
use crate::{Array, Error, Result};

/// Fails with the place of the first NaN or infinity in the matrix `data`.
pub fn check_finite(estimator: &str, data: &Array) -> Result<()> {
    let spoiled_rows = data.isfinite().all(1).logical_not();
    let found = crate::compute(&[spoiled_rows.any(..), spoiled_rows.argmax(..)])?;
    if !found[0].item()?.is_true() {
        return Ok(());
    }
    let row = found[1].item()?.as_integer() as usize;
    let column = whole_number(&data.at(row).isfinite().argmin(..))?;
    let is_nan = number(&data.at((row, column)))?.is_nan();

    let file = data.file_info();
    let (first, nan, counting) = match &file {
        Some(file) if file.format == "csv" => (1, "empty or NaN", "from 1, without any header or row names"),
        _ => (0, "NaN", "from 0"),
    };
    let path = file.map_or_else(String::new, |file| format!("{}: ", file.path.display()));
    let (row, column, value) = (row + first, column + first, if is_nan { nan } else { "infinite" });
    Err(Error::Value(format!(
        "{path}{estimator} cannot take NaN or infinity, but row {row}, column {column} is {value} (counting {counting})"
    )))
}

/// The error for a fit that gave NaN or infinity.
pub(super) fn not_finite(estimator: &str, data: &Array) -> Error {
    check_finite(estimator, data).err().unwrap_or_else(|| too_large(estimator))
}

pub(super) fn too_large(estimator: &str) -> Error {
    Error::Value(format!("{estimator} met a value too large to square; scale the data down"))
}
