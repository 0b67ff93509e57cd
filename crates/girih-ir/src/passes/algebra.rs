//! Algebra: what can be gained from knowing that a node is a matrix product.

mod chains;
mod contraction;
mod products;
mod transposes;

pub(super) use self::chains::regroup_chains;
pub(super) use self::contraction::Contraction;
pub(super) use self::products::find_products;
pub(super) use self::transposes::fold_transposes;
