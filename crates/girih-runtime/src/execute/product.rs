//! A product on one box, and the float64 accumulators in which boxes are summed.

use girih_kernels::{Context, Update};
use girih_tile::{Region, Result, Tile, TileMut};

use crate::graph::Product;

/// A box on the diagonal of a symmetric product gets only its upper triangle.
pub(super) fn multiply(
    product: Product,
    domain: &Region,
    operands: &[Tile],
    out: &mut TileMut,
    update: Update,
    context: &Context<'_>,
) -> Result<()> {
    let oriented = |tile: &Tile, transposed: bool| if transposed { tile.transposed() } else { tile.clone() };
    let left = oriented(&operands[0], product.left_transposed);
    match product.symmetric && domain[0] == domain[1] {
        true => girih_kernels::multiply_symmetric(out, &left, update, context),
        false => {
            girih_kernels::multiply(out, &left, &oriented(&operands[1], product.right_transposed), update, context)
        }
    }
}

pub(super) fn clear(accumulator: &mut TileMut) {
    elements(accumulator).fill(0.0);
}

pub(super) fn add(total: &mut TileMut, partial: &mut TileMut) {
    elements(total).iter_mut().zip(elements(partial)).for_each(|(total, partial)| *total += *partial);
}

/// Rounds an accumulator into a float32 box of the same shape.
pub(super) fn narrow(out: &mut TileMut, accumulator: &mut TileMut) {
    let width = accumulator.shape()[1].max(1);
    for (row, wide) in elements(accumulator).chunks(width).enumerate() {
        out.row_mut::<f32>(row).iter_mut().zip(wide).for_each(|(narrow, &wide)| *narrow = wide as f32);
    }
}

fn elements(accumulator: &mut TileMut) -> &mut [f64] {
    accumulator.as_mut_slice().expect("an accumulator is dense float64")
}
