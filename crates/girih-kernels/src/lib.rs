//! Tuned dense and sparse tile products, sorts and small factorisations.
//!
//! `product` picks a strategy from a product's shape and strides, and cuts the product into register-sized blocks.
//! `micro` computes those blocks: it is written once for any vector width and element type, and `instructions`
//! chooses one of its instances at run time. The rest of a product sees bytes and function pointers.
//! `sparse` does the same for products with sparse factors, and chooses between its own kernels and the dense one.
//!
//! The order of each element's sum depends on shapes, strides and the instruction set, never on the number of
//! threads or on addresses.

mod collect;
mod factor;
mod instructions;
mod lines;
mod matrix;
mod micro;
mod mirror;
mod product;
#[cfg(test)]
mod random;
mod sort;
mod sparse;
mod stack;
mod strided;
mod vectors;
mod workers;

use girih_tile::{Cancellation, TilePool};

pub use collect::collect;
pub use factor::{Factorisation, Sizes, factorise, factorise_bytes};
pub use instructions::instruction_set;
pub use mirror::mirror_upper;
pub use product::{multiply, multiply_stacks, multiply_symmetric, workspace_bytes};
pub use sort::{Best, first_in_block, first_in_block_bytes, sort, sort_bytes};
pub use sparse::{
    Chosen, Factor, Outline, ProductOutline, Rates, Selector, count_product, dense_seconds, densify, fill_product,
    multiply_selected, sparse_product_bytes, turn,
};

/// What a kernel may use besides its operands.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The source of all workspace.
    pub pool: &'a TilePool,
    pub cancellation: &'a Cancellation,
    /// The most threads that may work on the call. With more than one, the caller must be running on a worker of the
    /// rayon pool that is to share the work; on any other thread the call works alone.
    pub threads: usize,
}

/// What a product does with the old content of its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Replaces it, without reading it.
    Overwrite,
    /// Adds to it.
    Add,
}
