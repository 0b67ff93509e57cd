//! Finds the parallel patterns in serial loops of Python and C.
//!
//! ```
//! use girih_advisor::{Pattern, advise};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("total.c");
//! std::fs::write(&path, "void total(int n, double *x) { for (int i = 1; i < n; i++) x[i] += x[i - 1]; }")?;
//! assert_eq!(advise(&path)?.loops()[0].pattern, Pattern::Scan);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The front ends, `python` and `c`, build one `model`, which is brought into a `normal` form. The `analysis` gives each
//! loop its verdict, `advice` puts that in words, and `lift` runs a Python function as the patterns that it was found to be.

#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod advice;
mod analysis;
mod c;
mod files;
#[doc(hidden)]
pub mod lift;
mod model;
mod normal;
mod python;
mod syntax;

pub use advice::{
    Access, Advice, Dependence, Divergence, LoopAdvice, Measures, Pipeline, Placement, Transformation,
    TransformationKind,
};
pub use analysis::Pattern;
pub use files::{Advisor, advise};
#[doc(no_inline)]
pub use girih::{Error, Result};
