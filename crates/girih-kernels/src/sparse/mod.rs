//! Products with sparse factors, and the choice between the sparse kernels and the dense one.
//!
//! `select` measures the factors, and takes the cheapest way by the model in `cost`:
//!
//! - `panels` fills in the sparse factors a panel at a time, and calls the dense product.
//! - `streamed` reads a sparse and a dense factor in place.
//! - `blocked` regroups a sparse factor, and sweeps it past panels of the other that stay in cache.
//! - `paired` multiplies entries by entries.
//!
//! The last three take plain sparse factors. `shift` makes those of factors with a background, and `compress` of dense
//! ones. `structured` has the product whose result is sparse too.

mod accumulator;
mod blocked;
mod compress;
mod cost;
mod densify;
mod groups;
mod job;
mod outline;
mod paired;
mod panels;
mod rates;
mod select;
mod shift;
mod short;
mod streamed;
mod structured;
mod survey;
#[cfg(test)]
mod tests;
mod turn;

use girih_tile::{DType, Error, Result, SparseTile, Tile, TileMut};

use self::cost::{Problem, Side};
pub use self::densify::densify;
use self::job::{Job, Operand, Route};
pub use self::outline::{Outline, ProductOutline};
pub use self::rates::Rates;
pub use self::structured::{count_product, fill_product, sparse_product_bytes};
pub use self::turn::turn;
use crate::instructions::InstructionSet;
use crate::product::kernels_for;
use crate::{Context, Update};

/// A factor of a product, already oriented: a row of the left one meets a column of the right one.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there are two for each product")]
pub enum Factor {
    Dense(Tile),
    Sparse(SparseTile),
}

/// The kind of kernel that computed a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chosen {
    Dense,
    Sparse,
}

/// How a kernel is chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selector {
    /// The density of the sparser factor from which the dense kernel is used. Without it, the faster by `rates` is.
    pub threshold: Option<f64>,
    pub rates: Rates,
}

/// Computes `left * right`, or without `right` the upper triangle of `left * leftᵀ`, on the kernel that `selector`
/// picks.
///
/// The factors are addressed by their regions, whose inner spans must be equal. The result is the box of the left's
/// rows and the right's columns, which `out` must contain. Types and accuracy are as for [`multiply`](crate::multiply).
///
/// On any kernel, what a sparse factor without a background lacks stays zero against an infinity or NaN, and all else
/// follows IEEE 754. A threshold is overruled where it would break that rule, and where it would fill in an inner
/// dimension of millions that is thousands of times the entries.
pub fn multiply_selected(
    out: &mut TileMut,
    left: &Factor,
    right: Option<&Factor>,
    update: Update,
    selector: &Selector,
    context: &Context<'_>,
) -> Result<Chosen> {
    if let Some(threshold) = selector.threshold.filter(|threshold| threshold.is_nan() || *threshold < 0.0) {
        return Err(Error::Value(format!("{threshold} is not a density")));
    }
    let job = prepare(InstructionSet::chosen(), out, left, right, update)?;
    context.cancellation.check()?;
    let route = select::choose(&job, selector, context)?;
    route.run(job, context)?;
    Ok(route.chosen())
}

/// What one core would take for [`multiply_selected`] of dense factors, or `None` if it would skip their zeros. Nothing
/// is written.
pub fn dense_seconds(
    out: &mut TileMut,
    left: &Factor,
    right: Option<&Factor>,
    selector: &Selector,
    context: &Context<'_>,
) -> Result<Option<f64>> {
    let job = prepare(InstructionSet::chosen(), out, left, right, Update::Overwrite)?;
    let is_dense = select::choose(&job, selector, context)?.chosen() == Chosen::Dense;
    let [rows, columns, depth] = job.sizes().map(|size| size.max(1));
    let sides = [rows, columns].map(|extent| Side::dense(extent, depth, false));
    let problem = Problem::even(sides, depth, job.left.size(), right.is_none());
    let priced = selector.rates.cheapest(&problem, [Route::DENSE].into_iter());
    Ok(priced.filter(|_| is_dense).map(|(_, nanoseconds)| nanoseconds / 1e9))
}

/// Checks the arguments.
fn prepare<'a>(
    instructions: &'static InstructionSet,
    out: &'a mut TileMut,
    left: &'a Factor,
    right: Option<&'a Factor>,
    update: Update,
) -> Result<Job<'a>> {
    let kernels = kernels_for(instructions, [out.dtype(), left.dtype(), right.unwrap_or(left).dtype()])?;
    let first = Operand::new(left, 0)?;
    let (second, [columns, terms]) = right.map_or(Ok(first), |right| Operand::new(right, 1))?;
    let (left, [rows, inner]) = first;
    if inner != terms {
        return Err(Error::Value(format!("cannot multiply the columns {inner:?} by the rows {terms:?}")));
    }
    let out = densify::part_of(out, &[rows, columns].into())?;
    Ok(Job { out, left, right: second, update, diagonal: right.is_none().then_some(0), kernels, room: None })
}

impl Factor {
    fn dtype(&self) -> DType {
        match self {
            Self::Dense(tile) => tile.dtype(),
            Self::Sparse(tile) => tile.values.dtype(),
        }
    }
}
