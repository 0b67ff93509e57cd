//! Reductions and scans whose items are combined as whole arrays, as in a chain of matrix products.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::combine::{combined, narrowed, result_dtypes};
use super::dynamic::{Combine, arrays, tabulate_terms};
use crate::Array;
use crate::array::folding_dtype;
use crate::terms::{Extent, Term, repeat};

/// The items that one run of a body combines.
const BLOCK: usize = 1024;

/// Loops over the items of each block, and then over the blocks.
pub(super) fn reduce<E: From<Error>>(
    inputs: &[Term],
    identity: &[Term],
    length: &Extent,
    combine: Combine<'_, E>,
) -> Result<Vec<Array>, E> {
    let (dtypes, inputs) = widened(inputs, identity, length)?;
    let item = |(identity, input): (&Term, &Term)| identity.converted(input.dtype())?.broadcast(&input.shape()[1..]);
    let identity = identity.iter().zip(&inputs).map(item).collect::<Result<Vec<_>>>()?;
    let (block, zero) = (Extent::from(BLOCK), Term::zero(DType::I64));
    let blocks = length.plus(&(BLOCK - 1).into()).combined(BinaryOp::FloorDivide, &block);
    let totals = tabulate_terms::<E>(std::slice::from_ref(&blocks), &mut |index| {
        let start = index[0].times(&block.value());
        let end = start.plus(&block.value()).binary(BinaryOp::Minimum, &length.value());
        in_turn(&inputs, &identity, [&start, &end], combine)
    })?;
    // In a pattern of one index, the last loop is compiled like the others.
    let total = tabulate_terms::<E>(&[1.into()], &mut |index| {
        in_turn(&totals, &identity, [&index[0], &blocks.value()], combine)
    })?;
    Ok(narrowed(&items_at(&total, &zero)?, &dtypes)?)
}

/// In each round, every item takes in the one that lies twice as far before it as in the last.
pub(super) fn scan<E: From<Error>>(
    inputs: &[Term],
    identity: &[Term],
    length: &Extent,
    combine: Combine<'_, E>,
) -> Result<Vec<Array>, E> {
    let (dtypes, inputs) = widened(inputs, identity, length)?;
    let step = &mut |state: &[Term]| {
        let (distance, prefixes) = (&state[0], &state[1..]);
        let next = tabulate_terms::<E>(std::slice::from_ref(length), &mut |index| {
            let before = index[0].minus(distance).binary(BinaryOp::Maximum, &Term::zero(DType::I64));
            let (own, is_done) =
                (items_at(prefixes, &index[0])?, Array::new(index[0].binary(BinaryOp::Less, distance)));
            let both = combined(combine, &items_at(prefixes, &before)?, &own)?;
            let chosen = arrays(&own).into_iter().zip(arrays(&both)).map(|(own, both)| is_done.select(own, both));
            Ok(Array::terms(&chosen.collect::<Vec<_>>())?)
        })?;
        Ok::<_, E>([vec![distance.plus(distance)], next].concat())
    };
    let initial = [vec![Term::one(DType::I64)], inputs].concat();
    let last = repeat(&initial, &mut |state| Ok(state[0].binary(BinaryOp::Less, &length.value())), step)?;
    Ok(narrowed(&last[1..], &dtypes)?)
}

/// The items from a start to an end, combined one after another.
fn in_turn<E: From<Error>>(
    inputs: &[Term],
    identity: &[Term],
    [start, end]: [&Term; 2],
    combine: Combine<'_, E>,
) -> Result<Vec<Term>, E> {
    let step = &mut |state: &[Term]| {
        let total = combined(combine, &state[1..], &items_at(inputs, &state[0])?)?;
        Ok::<_, E>([vec![state[0].plus(&Term::one(DType::I64))], total].concat())
    };
    let initial = [std::slice::from_ref(start), identity].concat();
    Ok(repeat(&initial, &mut |state| Ok(state[0].binary(BinaryOp::Less, end)), step)?.split_off(1))
}

fn items_at(inputs: &[Term], position: &Term) -> Result<Vec<Term>> {
    Array::terms(&arrays(inputs).iter().map(|input| input.at(Array::new(position.clone()))).collect::<Vec<_>>())
}

/// The results' types, and the inputs in the types in which they are combined.
fn widened(inputs: &[Term], identity: &[Term], length: &Extent) -> Result<(Vec<DType>, Vec<Term>)> {
    let dtypes = result_dtypes(inputs, identity)?;
    let widen = |(input, &dtype): (&Term, &DType)| input.with_length(length)?.converted(folding_dtype(dtype));
    let inputs = inputs.iter().zip(&dtypes).map(widen).collect::<Result<_>>()?;
    Ok((dtypes, inputs))
}
