//! NumPy's `.npy` format: a short header, then plain elements.

mod header;
mod literal;
mod sink;
mod source;

pub use header::MAGIC;
pub use sink::NpySink;
pub use source::NpySource;
