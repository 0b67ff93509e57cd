//! The named nodes on tuned kernels: what each costs, and how it is run.

use girih_ir::{Named, NamedNodes, Plain};
use girih_kernels::Context;
use girih_tile::{Budget, DType, Error, Region, Result, Tile, TileMut};

/// For the user, as in "... of a matrix".
pub(crate) fn title(named: Named) -> &'static str {
    match named {
        Named::Eigh => "the eigendecomposition",
        other => other.name(),
    }
}

/// Roughly the work of one problem, counted in additions. `core` is the shape of its first operand.
pub(crate) fn operations(_named: Named, core: &[usize]) -> f64 {
    let side = core.iter().copied().min().unwrap_or(1) as f64;
    10.0 * side * core.iter().map(|&extent| extent as f64).product::<f64>()
}

/// The most that [`solve`] leases at once, its results included.
pub(crate) fn bytes(_named: Named, dtype: DType, core: &[usize]) -> usize {
    girih_kernels::eigh_bytes(dtype, core[0])
}

/// The results of one problem of a node that is no sort, as row-major tiles.
pub(crate) fn solve(named: Named, operands: &[Tile], budget: &Budget) -> Result<Vec<Tile>> {
    match named {
        Named::Eigh => girih_kernels::eigh(&operands[0], budget).map(|(values, vectors)| vec![values, vectors]),
        Named::Sort | Named::SortDescending | Named::FirstInBlock => {
            Err(Error::Internal(format!("`{}` has no single problem", named.name())))
        }
    }
}

/// Runs named nodes on whole batches.
pub(crate) struct Tuned<'a>(pub Context<'a>);

impl NamedNodes for Tuned<'_> {
    /// The front end writes a product within a pattern as patterns.
    fn matmul(&self, left: &Tile, right: &Tile, dtype: DType) -> Result<Tile> {
        Plain.matmul(left, right, dtype)
    }

    fn apply(&self, named: Named, operands: &[Tile], outputs: &mut [TileMut]) -> Result<()> {
        match named {
            Named::Sort | Named::SortDescending => {
                return girih_kernels::sort(operands, outputs, named == Named::SortDescending, &self.0);
            }
            Named::FirstInBlock => return Plain.apply(named, operands, outputs),
            _ => {}
        }
        let region = operands[0].region();
        let batch: Region = region.iter().take(region.len() - named.core_rank()).copied().collect();
        batch.try_for_each_index(|index| {
            self.0.cancellation.check()?;
            let items: Vec<_> = operands.iter().map(|operand| operand.item(index)).collect();
            let results = solve(named, &items, self.0.pool.budget())?;
            outputs.iter_mut().zip(&results).for_each(|(output, result)| output.paste_item(index, result));
            Ok(())
        })
    }
}
