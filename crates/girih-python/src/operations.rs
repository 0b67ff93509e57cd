//! The operations that are one call of the Rust API each.

use pyo3::prelude::*;

use crate::error::Result;
use crate::node::Node;

macro_rules! operations {
    ($($name:ident($($parameter:ident: $kind:ty),*) => $build:expr;)*) => {
        $(
            #[pyfunction]
            fn $name($($parameter: $kind),*) -> Result<Node> {
                Node::build(|| $build)
            }
        )*

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            Ok(())
        }
    };
}

operations! {
    sort(x: &Node, axis: isize, descending: bool) => x.0.sort(axis, descending);
    argsort(x: &Node, axis: isize, descending: bool) => x.0.argsort(axis, descending);
    cumulative_sum(x: &Node, axis: isize) => x.0.cumulative_sum(axis);
    cumulative_prod(x: &Node, axis: isize) => x.0.cumulative_prod(axis);
}
