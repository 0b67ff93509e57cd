//! The plainest implementation of the nodes on sparse matrices, by way of lists of entries.

use std::collections::BTreeMap;

use girih_tile::{DType, Scalar, Tile, TileMut};

use crate::{Sparse, Storage};

/// A row, a column and a value.
type Entry = (usize, usize, Scalar);

/// Fills `outputs`, which have the results' shapes.
pub(super) fn apply(sparse: Sparse, operands: &[Tile], outputs: &mut [TileMut]) {
    let (arrays, extents) = operands.split_at(sparse.operand_counts().0);
    let extents: Vec<_> = extents.iter().map(|extent| extent.get(&[]).as_integer() as usize).collect();
    outputs.iter_mut().for_each(|output| output.fill(Scalar::from_integer(output.dtype(), 0)));
    let dtype = outputs[0].dtype();
    match sparse {
        Sparse::Lines => {
            for (line, entry) in positions(&arrays[0]) {
                outputs[0].set(&[entry], (line as i64).into());
            }
        }
        Sparse::Densify(storage) => {
            for (row, column, value) in entries(storage, arrays, [extents[0], extents[1]]) {
                outputs[0].set(&[row, column], value);
            }
        }
        Sparse::Product([left, right], _) => {
            let (first, second) = arrays.split_at(left.array_count());
            let (left, right) =
                (entries(left, first, [extents[0], extents[2]]), entries(right, second, [extents[2], extents[1]]));
            for (place, sum) in product(&left, &right) {
                outputs[0].set(&place, sum.cast(dtype));
            }
        }
        Sparse::Counts => {
            let [left, right] = [0, 2].map(|at| {
                let arrays = [&arrays[at], &arrays[at + 1], &arrays[at + 1]].map(Tile::clone);
                entries(Storage::BY_ROWS, &arrays, [0; 2])
            });
            for [row, _] in product(&left, &right).into_keys() {
                let count = outputs[0].get(&[row]).as_integer() as i64;
                outputs[0].set(&[row], (count + 1).into());
            }
        }
        Sparse::Entries(_) => {
            let [left, right] = [0, 3].map(|at| entries(Storage::BY_ROWS, &arrays[at..], [0; 2]));
            for (entry, ([_, column], sum)) in product(&left, &right).into_iter().enumerate() {
                outputs[0].set(&[entry], Scalar::from_integer(dtype, column as i128));
                outputs[1].set(&[entry], sum.cast(arrays[2].dtype()));
            }
        }
        Sparse::Turned(index) => {
            let turned = entries(Storage::BY_ROWS.transposed(), arrays, [0; 2]);
            for column in 0..extents[0] {
                outputs[0].set(&[column], (turned.partition_point(|entry| entry.0 < column) as i64).into());
            }
            for (entry, (_, row, value)) in turned.into_iter().enumerate() {
                outputs[1].set(&[entry], Scalar::from_integer(index, row as i128));
                outputs[2].set(&[entry], value);
            }
        }
    }
}

/// The line and the position of each entry.
fn positions(offsets: &Tile) -> impl Iterator<Item = (usize, usize)> {
    let offset = |line: usize| offsets.get(&[line]).as_integer() as usize;
    (1..offsets.shape()[0]).flat_map(move |next| (offset(next - 1)..offset(next)).map(move |entry| (next - 1, entry)))
}

/// Every place that takes part in a product. Only a dense matrix or a background needs the `shape`.
fn entries(storage: Storage, arrays: &[Tile], shape: [usize; 2]) -> Vec<Entry> {
    let everywhere = || (0..shape[0]).flat_map(|row| (0..shape[1]).map(move |column| [row, column]));
    let mut places = BTreeMap::new();
    match storage {
        Storage::Dense { transposed } => {
            let matrix = if transposed { arrays[0].transposed() } else { arrays[0].clone() };
            places.extend(everywhere().map(|place| (place, matrix.get(&place))));
        }
        Storage::Sparse { by_columns, background } => {
            if let Some(axis) = background.map(usize::from) {
                places.extend(everywhere().map(|place| (place, arrays[3].get(&[place[axis]]))));
            }
            for (line, entry) in positions(&arrays[0]) {
                let index = arrays[1].get(&[entry]).as_integer() as usize;
                places.insert(if by_columns { [index, line] } else { [line, index] }, arrays[2].get(&[entry]));
            }
        }
    }
    places.into_iter().map(|([row, column], value)| (row, column, value)).collect()
}

/// In float64, or in int64 for integers. `right` is in the order of its rows.
fn product(left: &[Entry], right: &[Entry]) -> BTreeMap<[usize; 2], Scalar> {
    let mut sums = BTreeMap::new();
    for &(row, inner, factor) in left {
        let others = right[right.partition_point(|other| other.0 < inner)..].iter();
        for &(_, column, other) in others.take_while(|other| other.0 == inner) {
            let dtype = if factor.dtype().is_float() { DType::F64 } else { DType::I64 };
            let sum = sums.entry([row, column]).or_insert(Scalar::from_integer(dtype, 0));
            *sum = match dtype {
                DType::F64 => (sum.as_f64() + factor.as_f64() * other.as_f64()).into(),
                _ => Scalar::from_integer(dtype, sum.as_integer() + factor.as_integer() * other.as_integer()),
            };
        }
    }
    sums
}
