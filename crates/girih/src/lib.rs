//! Array code, linear algebra and learning on data larger than memory.
//!
//! An [`Array`] is lazy: operations on it only describe a computation. [`compute`] and [`save`] plan that computation
//! as passes over tiles that fit the memory limit of the [`Options`], and run it.
//!
//! ```
//! use girih::{Array, Options, linalg};
//!
//! // `girih::open("data.npy")?` gives the same kind of array, of any size.
//! let x = Array::from_vec(vec![1.0, 10.0, 2.0, 30.0, 3.0, 20.0], &[3, 2]);
//! let standardised = (&x - x.mean(0)) / x.std(0, 0.0);
//! let correlation = linalg::gram(&standardised) / 3;
//!
//! let result = Options::new().memory(64_000_000).scope(|| correlation.compute())?;
//! assert!((result.as_slice::<f64>()?[1] - 0.5).abs() < 1e-12);
//! # Ok::<(), girih::Error>(())
//! ```
//!
//! | for | see |
//! |---|---|
//! | NumPy's operations, on dense and [sparse](Array::from_csr) data | [`Array`], [`statistics`], [`random`] |
//! | whatever those do not cover | [`patterns`] |
//! | files, and the names of their rows and columns | [`open`], [`save`], [`Labels`] |
//! | memory, threads and devices | [`Options`] |
//! | what a call will cost, and what it did | [`explain`], [`Report`] |
//! | factorisations, the truncated SVD and similar pairs | [`linalg`] |
//! | PCA, clusters, regression and classifiers | [`ml`] |
//! | queries and graphs | [`table`], [`graph`] |
//! | hardware | [`fpga`] |
//!
//! The items that these pages show follow semantic versioning. Hidden ones serve Girih's own front ends, and may
//! change in any release.

#![forbid(unsafe_code)]
#![deny(missing_docs, rustdoc::broken_intra_doc_links)]

mod array;
pub mod fpga;
pub mod graph;
pub mod linalg;
pub mod ml;
mod options;
pub mod patterns;
pub mod random;
mod run;
mod shorthands;
mod sparse;
pub mod statistics;
pub mod table;
#[doc(hidden)]
pub mod terms;

pub use array::{Array, Axes, Index, Key, Padding, Side, Unique, result_type};
pub use girih_tile::{Cancellation, DType, Element, Error, Result, Scalar, f16};
pub use options::{Device, Options, OptionsGuard, Progress, Settings, Tier};
#[doc(hidden)]
pub use run::check_save_path;
pub use run::{
    DeviceCommand, DeviceInfo, DeviceRates, DeviceReport, Devices, Explanation, FileInfo, HostArray, Labels,
    OpenOptions, Report, Stage, Tuning, as_one_call, compute, devices, explain, explain_save, last_run, measure, open,
    persist, save, save_all, tune,
};

/// Has the manual's examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

/// What Girih's own bindings and tests need from the inside. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use girih_formats::{StagedFile, holds, is_shard_of, natural_order, stamps};
    pub use girih_runtime::Checkpoint;
    pub use girih_tile::leftovers::private_folder_in;
    pub use girih_tile::{Canvas, Kind, Layout, Order, Region, Tile, format_bytes};

    pub use crate::array::{BINARY_FUNCTIONS, UNARY_FUNCTIONS};
    pub use crate::ml::finite::check_finite;
    pub use crate::options::{runtime_settings, size_of_option};
    pub use crate::run::{
        Home, Rehearsal, cluster, compute_at, in_one_session, interpret, is_trifling, note_change, program,
    };
    pub use crate::sparse::{compressed_rows, from_valid_rows, stored_entries};
}
