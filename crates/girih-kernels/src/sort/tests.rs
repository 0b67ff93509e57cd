use std::collections::HashSet;

use girih_tile::{Budget, Cancellation, DType, Order, Scalar, TilePool};

use super::*;
use crate::random::Random;

/// Kinds of data: any bits, a bell, a few values with both zeros and NaNs, near ties beside an outlier, sorted runs,
/// and two of them.
fn element(dtype: DType, kind: usize, position: usize, random: &mut Random) -> Scalar {
    let bits = random.bits();
    match kind {
        0 => Scalar::from_bits(dtype, bits),
        1 => {
            Scalar::from_float(dtype, (0..4).map(|_| (random.bits() >> 11) as f64 / 2f64.powi(47)).sum::<f64>() - 128.0)
        }
        2 => Scalar::from_float(dtype, [0.0, -0.0, f64::NAN, -f64::NAN, 0.1, -3.0, f64::INFINITY][bits as usize % 7]),
        3 => Scalar::from_bits(dtype, if position == 1 { 1 << 62 } else { bits % 300 }),
        4 => Scalar::from_integer(dtype, (position % 1000) as i128),
        _ => Scalar::from_integer(dtype, if position < 150 { position * 999 } else { (position - 150) * 37 } as i128),
    }
}

fn tile(dtype: DType, region: &Region, order: Order, mut element: impl FnMut(usize) -> Scalar) -> TileMut {
    let mut tile = TileMut::zeros(dtype, region.clone(), order, &Budget::unlimited()).unwrap();
    region.for_each_index(|index| tile.set(index, element(index[index.len() - 1])));
    tile
}

fn vectors(tile: &Tile, region: &Region) -> Vec<Vec<Scalar>> {
    let mut elements = Vec::new();
    region.for_each_index(|index| elements.push(tile.get(index)));
    elements.chunks(region[region.len() - 1].len().max(1)).map(<[_]>::to_vec).collect()
}

/// Calls `check` with keys of every kind, a region around theirs, and a context that has only `bytes` of their length.
fn for_all_keys(bytes: fn(usize) -> usize, check: impl Fn(Tile, &Region, &Context<'_>)) {
    let mut random = Random::new(7);
    let shapes: [&[usize]; 9] =
        [&[0], &[0, 4], &[1], &[700, 3], &[2, 5, 16], &[9, 2, 17], &[3, 300], &[2, 5000], &[70_000]];
    for (case, shape) in shapes.into_iter().enumerate() {
        let region: Region = shape.iter().map(|&extent| Span::new(1, 1 + extent)).collect();
        let around = region.iter().map(|span| Span::new(0, span.end + 1)).collect();
        let pool = TilePool::new(&Budget::new(bytes(shape[shape.len() - 1])), 0);
        let context = Context { pool: &pool, cancellation: &Cancellation::default(), threads: 1 };
        for (dtype, kind) in DType::ALL.into_iter().flat_map(|dtype| (0..6).map(move |kind| (dtype, kind))) {
            let order = if (case + kind) % 2 == 0 { Order::RowMajor } else { Order::ColumnMajor };
            check(tile(dtype, &region, order, |at| element(dtype, kind, at, &mut random)).freeze(), &around, &context);
        }
    }
}

#[test]
fn sorts_are_stable_in_both_directions() {
    for_all_keys(sort_bytes, |keys, around, context| {
        let region = keys.region().clone();
        let operands = [keys, tile(DType::I32, &region, Order::RowMajor, |at| (at as i32).into()).freeze()];
        let given = operands.each_ref().map(|operand| vectors(operand, &region));
        for (count, descending) in [(1, false), (1, true), (2, false), (2, true)] {
            let blank =
                |like: &Tile| TileMut::zeros(like.dtype(), around.clone(), Order::RowMajor, &Budget::unlimited());
            let mut outputs: Vec<_> = operands[..count].iter().map(|like| blank(like).unwrap()).collect();
            sort(&operands[..count], &mut outputs, descending, context).unwrap();
            for (output, values) in outputs.into_iter().zip(&given) {
                let expected = given[0].iter().zip(values).map(|(keys, values)| {
                    let mut pairs: Vec<_> = keys.iter().map(|key| key.sort_key()).zip(values).collect();
                    pairs.sort_by_key(|pair| if descending { !pair.0 } else { pair.0 });
                    pairs.into_iter().map(|pair| *pair.1).collect::<Vec<_>>()
                });
                assert!(expected.eq(vectors(&output.freeze(), &region)), "{:?}, {count}", operands[0]);
            }
        }
    });
}

#[test]
fn the_first_of_each_value_is_marked() {
    for_all_keys(first_in_block_bytes, |keys, around, context| {
        let mut output = tile(DType::Bool, around, Order::RowMajor, |at| (at % 2 == 0).into());
        first_in_block(&keys, &mut output, context).unwrap();
        let expected = vectors(&keys, keys.region()).into_iter().map(|vector| {
            let mut seen = HashSet::new();
            vector.into_iter().map(|key| seen.insert(key).into()).collect::<Vec<Scalar>>()
        });
        assert!(expected.eq(vectors(&output.freeze(), keys.region())), "{keys:?}");
    });
}

#[test]
fn wrong_and_cancelled_calls_fail() {
    let (pool, cancellation) = (TilePool::new(&Budget::unlimited(), 0), Cancellation::default());
    let context = Context { pool: &pool, cancellation: &cancellation, threads: 1 };
    let blank = |length| tile(DType::Bool, &Region::whole(&[length]), Order::RowMajor, |_| false.into());
    let keys = [blank(4).freeze()];
    assert!(matches!(sort(&keys, &mut [blank(3)], false, &context), Err(Error::Value(_))));
    assert!(matches!(first_in_block(&keys[0], &mut blank(3), &context), Err(Error::Value(_))));
    cancellation.cancel();
    assert_eq!(sort(&keys, &mut [blank(4)], false, &context), Err(Error::Cancelled));
    assert_eq!(first_in_block(&keys[0], &mut blank(4), &context), Err(Error::Cancelled));
}
