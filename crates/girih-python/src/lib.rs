//! `girih._girih`, the private extension module of the Python package: tracing, conversion and errors.
//!
//! The names and signatures that users see are in `python/girih`, and `_girih.pyi` there describes this module. Two
//! rules hold here. Whatever builds an array goes through [`error::guarded`], and whatever can take long goes through
//! [`work::perform`], so that no panic reaches Python and every wait can be interrupted.

mod arrow;
mod cluster;
mod creation;
mod devices;
mod error;
mod executor;
mod expressions;
mod fpga;
mod graph;
mod helper;
mod labels;
mod linalg;
mod loops;
mod memory;
mod ml;
mod node;
mod operations;
mod options;
mod patterns;
mod progress;
mod run;
mod supervised;
mod tables;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _girih {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::cluster::{Cluster, Gathering, Scattering, spill_folder};
    #[pymodule_export]
    use crate::creation::{arange, concat, eye, number, ones, result_type, scalar, sparse, stack, zeros};
    #[pymodule_export]
    use crate::devices::devices;
    #[pymodule_export]
    use crate::error::{ClusterError, DeviceError, DeviceWarning, FormatError, MemoryLimitError};
    #[pymodule_export]
    use crate::executor::{Inbox, Outbox, Router};
    #[pymodule_export]
    use crate::expressions::Expression;
    #[pymodule_export]
    use crate::fpga::Hardware;
    #[pymodule_export]
    use crate::graph::{Graph, Neighbours};
    #[pymodule_export]
    use crate::labels::{Labels, with_labels};
    #[pymodule_export]
    use crate::linalg::{einsum, linear_algebra, lstsq, matrix_norm, pairs, tensordot, truncated_svd, vector_norm};
    #[pymodule_export]
    use crate::loops::{Input, Lifted, advise};
    #[pymodule_export]
    use crate::memory::{Computed, borrow};
    #[pymodule_export]
    use crate::ml::{
        apply_centers, apply_gaussian, apply_projection, check_finite, fit_kmeans, fit_pca, fit_truncated_svd,
    };
    #[pymodule_export]
    use crate::node::Node;
    #[pymodule_export]
    use crate::options::Options;
    #[pymodule_export]
    use crate::patterns::{
        Groups, filter, flat_map, lookup, map, reduce, scan, scatter, segments, tabulate, until_converged, while_loop,
    };
    #[pymodule_export]
    use crate::run::{
        Report, begin_last_run_with, command, compute, compute_item, explain, format_bytes, last_run, open, persist,
        save,
    };
    #[pymodule_export]
    use crate::supervised::{apply_linear, apply_normals, fit_lda, fit_logistic, fit_naive_bayes, fit_ridge, score};
    #[pymodule_export]
    use crate::tables::{Batches, Query, Rows};

    #[pymodule_init]
    fn initialise(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::operations::register(module)?;
        // NVIDIA's wheels may be installed in any of these.
        let folders = module.py().import("sys")?.getattr("path")?.try_iter()?;
        let folders: Vec<_> = folders.filter_map(|folder| folder.ok()?.extract().ok()).collect();
        girih_device::gpu::cuda::add_library_folders(folders);
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
