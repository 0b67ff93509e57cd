//! Products with a sparse result against a plain reference.

use std::collections::BTreeMap;

use super::*;

type Rows = Vec<Vec<(usize, f64)>>;

fn random_rows(count: usize, most: usize, width: usize, random: &mut Random) -> Rows {
    let mut row = || {
        // Some places come from a few, so that terms meet however wide the rows are.
        let place = |random: &mut Random| {
            (if chance(random, 0.3) { random.within(0, 6) * 977 } else { random.bits() as usize }) % width
        };
        let entries: BTreeMap<_, _> =
            (0..random.within(0, most)).map(|_| (place(random), random.within(0, 6) as f64 - 3.0)).collect();
        let mut entries = Vec::from_iter(entries);
        shuffle(&mut entries, random);
        entries
    };
    (0..count).map(|_| row()).collect()
}

fn reference(left: &Rows, right: &Rows) -> Rows {
    let row = |row: &Vec<(usize, f64)>| {
        let mut sums = BTreeMap::new();
        row.iter().for_each(|&(term, a)| {
            right[term].iter().for_each(|&(column, b)| *sums.entry(column).or_insert(0.0) += a * b)
        });
        Vec::from_iter(sums)
    };
    left.iter().map(row).collect()
}

#[test]
fn both_passes_agree_with_the_reference_in_any_window() {
    for seed in 0..400 {
        let random = &mut Random::new(seed);
        let (rows, depth, most) = random.pick(&[
            (0, 3, 2),
            (5, 1, 3),
            (20, 30, 4),
            (12, 40, 30),
            (4, 3000, 20),
            (700, 100, 12),
            (300, 300, 7),
            (200, 50, 19),
        ]);
        let columns = random.pick(&[1, 9, 300, 20_000, 40_000, 3_000_000_000]);
        let (left, right) = (random_rows(rows, most, depth, random), random_rows(depth, most, columns, random));
        let (dtype, threads) = (random.pick(&[DType::F32, DType::F64, DType::I64]), random.pick(&[1, 3]));
        let (want, band) =
            (reference(&left, &right), Span::new(random.within(0, rows / 3), random.within(rows - rows / 3, rows)));
        let (left, right) = (by_rows(dtype, &left, depth), by_rows(dtype, &right, columns));
        let (left, result) = (SparseTile { region: left.region.with(0, band), ..left }, by_rows(dtype, &want, columns));
        let bytes = sparse_product_bytes(columns, right.entries().len());
        let mut counts = zeros(DType::I64, [Span::new(0, rows)], Order::RowMajor);
        within(bytes, threads, |context| count_product(&mut counts, &left, &right, context)).unwrap();
        let lengths: Vec<_> =
            (0..rows).map(|row| if band.contains(row) { want[row].len() as f64 } else { 0.0 }).collect();
        assert_eq!(counts.freeze().to_f64_vec(), lengths, "seed {seed}");

        let total = result.entries().len();
        let window = Span::new(random.within(0, total / 2), random.within(total / 2, total));
        let [mut indices, mut values] =
            [result.indices.dtype(), dtype].map(|dtype| zeros(dtype, [window], Order::RowMajor));
        within(bytes, threads, |context| {
            fill_product(&mut indices, &mut values, &result.offsets, &left, &right, context)
        })
        .unwrap();
        let entries = want.iter().enumerate().flat_map(|(row, entries)| {
            entries.iter().map(move |&entry| if band.contains(row) { entry } else { (0, 0.0) })
        });
        let got =
            indices.freeze().to_f64_vec().into_iter().map(|index| index as usize).zip(values.freeze().to_f64_vec());
        assert!(got.eq(entries.skip(window.start).take(window.len())), "seed {seed}");
    }
}

#[test]
fn long_lines_among_short_ones_are_not_lost() {
    let random = &mut Random::new(0);
    let (mut left, mut right) = (random_rows(3000, 3, 500, random), random_rows(500, 4, 400, random));
    for (number, length) in [31, 32, 33, 64, 127, 128, 129, 400].into_iter().enumerate() {
        right[7 * number] = (0..length).map(|column| (column, 1.0)).collect();
        left[300 * number] = vec![(7 * number, 2.0)];
        left[300 * number + 1] = (0..length).map(|term| (term + 60, 1.0)).collect();
    }
    let want = by_rows(DType::F64, &reference(&left, &right), 400);
    let (left, right) = (by_rows(DType::F64, &left, 500), by_rows(DType::F64, &right, 400));
    let mut counts = zeros(DType::I64, [left.lines()], Order::RowMajor);
    within(usize::MAX, 1, |context| count_product(&mut counts, &left, &right, context)).unwrap();
    let lengths: Vec<_> = want.offsets.to_f64_vec().windows(2).map(|ends| ends[1] - ends[0]).collect();
    assert_eq!(counts.freeze().to_f64_vec(), lengths);
    let [mut indices, mut values] =
        [DType::I32, DType::F64].map(|dtype| zeros(dtype, [want.entries()], Order::RowMajor));
    within(usize::MAX, 1, |context| fill_product(&mut indices, &mut values, &want.offsets, &left, &right, context))
        .unwrap();
    assert_eq!(indices.freeze().to_f64_vec(), want.indices.to_f64_vec());
    assert_eq!(values.freeze().to_f64_vec(), want.values.to_f64_vec());
}

#[test]
fn a_matrix_is_turned_unless_an_entry_is_outside_it() {
    let rows = random_rows(40, 6, 30, &mut Random::new(1));
    let mut columns = vec![Vec::new(); 30];
    for (row, entries) in rows.iter().enumerate() {
        entries.iter().for_each(|&(column, value)| columns[column].push((row, value)));
    }
    for dtype in [DType::U8, DType::I16, DType::F32, DType::F64] {
        let turned = |width: usize| {
            let matrix = by_rows(dtype, &rows, width);
            let vectors =
                [(DType::I64, Span::new(0, width + 1)), (DType::I32, matrix.entries()), (dtype, matrix.entries())];
            let mut outputs = vectors.map(|(dtype, span)| zeros(dtype, [span], Order::RowMajor));
            turn(&matrix, &mut outputs).map(|()| outputs.map(|output| output.freeze().to_f64_vec()))
        };
        let want = by_rows(dtype, &columns, 40);
        assert_eq!(turned(30).unwrap(), [want.offsets, want.indices, want.values].map(|own| own.to_f64_vec()));
        assert!(matches!(turned(20), Err(Error::Value(_))));
    }
}

/// The one value of a row times a column, given that the offsets allow for `room` entries.
fn dot(dtype: DType, row: &[f64], column: &[f64], room: f64) -> Result<Scalar> {
    let left = by_rows(dtype, &[row.iter().copied().enumerate().collect()], row.len());
    let right = by_rows(dtype, &column.iter().map(|&value| vec![(0, value)]).collect::<Vec<_>>(), 1);
    let [mut indices, mut values] = [DType::I64, dtype].map(|dtype| zeros(dtype, [Span::new(0, 1)], Order::RowMajor));
    let offsets = vector(DType::I64, &[0.0, room], 0, 1);
    within(usize::MAX, 1, |context| fill_product(&mut indices, &mut values, &offsets, &left, &right, context))?;
    Ok(values.get(&[0]))
}

#[test]
fn float32_is_summed_in_float64_and_int64_wraps() {
    assert_eq!(dot(DType::F32, &[1e8, 1.0, -1e8], &[1.0; 3], 1.0).unwrap().as_f64(), 1.0);
    assert_eq!(dot(DType::I64, &[2f64.powi(62), 3.0], &[4.0, 5.0], 1.0).unwrap().as_f64(), 15.0);
}

#[test]
fn offsets_that_do_not_match_and_other_types_are_refused() {
    assert!(matches!(dot(DType::F64, &[1.0], &[1.0], 2.0), Err(Error::Value(_))));
    assert!(matches!(dot(DType::F64, &[1.0], &[1.0], -1.0), Err(Error::Value(_))));
    assert!(matches!(dot(DType::U8, &[1.0], &[1.0], 1.0), Err(Error::Type(_))));
}

#[test]
fn the_workspace_is_modest_for_few_entries_or_few_columns() {
    assert!(sparse_product_bytes(3_000_000_000, 100) < 1 << 16);
    assert!(sparse_product_bytes(5000, usize::MAX) < 2 << 20);
}
