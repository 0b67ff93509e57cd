//! Assignment, searching, sets, statistics and random arrays.

use girih::random::Generator;
use girih::statistics::{self, Bins, Interpolation};
use girih::{Array, DType, Error, Index, Options, Side};

use crate::support::*;

/// For an array whose length depends on the data.
#[track_caller]
fn check_values(array: Array, expected: &[f64]) {
    assert_close(&girih::internal::interpret(&[&array]).unwrap()[0].to_vec(), expected, 1e-13);
    assert_close(&array.compute().unwrap().to_vec(), expected, 1e-13);
}

#[test]
fn parts_are_replaced() {
    let x = counting(&[2, 3]);
    check(x.replace((.., Index::every(-2)), vector(&[7, 8])), &[2, 3], &[8, 1, 7, 8, 4, 7]);
    check(x.replace(x.greater(3), -1), &[2, 3], &[0, 1, 2, 3, -1, -1]);
    check(x.replace((&x % 2).equal(1), vector(&[7, 8, 9])), &[2, 3], &[0, 7, 2, 8, 4, 9]);
    check(x.replace((vector(&[0, 0]), 1), vector(&[7, 8])), &[2, 3], &[0, 8, 2, 3, 4, 5]);
    refused(x.replace(0, vector(&[1, 2])), Error::Value, "cannot replace");
}

#[test]
fn items_are_rearranged() {
    let x = counting(&[2, 2]);
    check(x.roll(-3, 1), &[2, 2], &[1, 0, 3, 2]);
    check(x.tile(&[2]), &[2, 4], &[0, 1, 0, 1, 2, 3, 2, 3]);
    check(x.repeat(2, 0).diff(0), &[3, 2], &[0, 0, 2, 2, 0, 0]);
    check_values(x.repeat(vector(&[0, 2]), 1), &[1.0, 1.0, 3.0, 3.0]);
    check(Array::linspace(0, 1, 3, true), &[3], &[0.0, 0.5, 1.0]);
}

#[test]
fn distinct_elements_are_found() {
    let x = vector(&[2.0, NAN, -1.0, 2.0, NAN]);
    let unique = x.unique(false);
    check_values(unique.values(), &[-1.0, 2.0, NAN, NAN]);
    check_values(unique.indices(), &[2.0, 0.0, 1.0, 4.0]);
    check_values(unique.inverse(), &[1.0, 2.0, 0.0, 1.0, 3.0]);
    check_values(x.unique(true).counts(), &[1.0, 2.0, 2.0]);
    check(x.isin(&x), &[5], &[1, 0, 1, 1, 0]);
}

#[test]
fn random_reads_give_the_same_whether_or_not_their_array_fits_in_memory() {
    let counter = Array::arange(0, 300_000, 1);
    let (table, scrambled) = (counter.floor_divide(3), &counter * 7919 % 100_000);
    let results = [8_000_000, 100_000_000].map(|memory| {
        let wrong = table.search_sorted(&scrambled, Side::Left).not_equal(&scrambled * 3)
            | table.search_sorted(&scrambled, Side::Right).not_equal(&scrambled * 3 + 3)
            | table.take_along_axis(&scrambled, 0).not_equal(scrambled.floor_divide(3));
        let shuffled = Generator::new(1).shuffled(&counter.reshape(&[-1, 3])).at(..9);
        let computed = |array: Array| Options::new().memory(memory).scope(|| array.compute()).unwrap().to_vec::<i64>();
        assert_eq!(computed(wrong.sum(..)), [0]);
        computed(shuffled)
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn statistics_have_their_definitions() {
    let x = vector(&[4.0, 1.0, NAN, 3.0, 0.0]);
    check(x.nanvar(.., 0.0), &[], &[2.5]);
    check(x.top_k(2, 0, false).1, &[2], &[4, 1]);
    check(statistics::nanquantiles(&x, &[0.5, 1.0], .., Interpolation::Linear), &[2], &[2, 4]);
    check_exact(statistics::histogram(&x, Bins::Range(2, 0.0, 3.0), None).counts, &[2i64, 1]);
    check_values(statistics::bincount(&vector(&[2, 0, 2]), None, 0), &[1.0, 0.0, 2.0]);
    check(statistics::covariance(&(counting(&[3, 2]) + 1e12), 0, 1.0), &[2, 2], &[4; 4]);
}

#[test]
fn a_generator_repeats_itself_and_can_skip() {
    let draw =
        |generator: &mut Generator| generator.integers(0..=999, &[6], DType::I32).compute().unwrap().to_vec::<i32>();
    let mut generator = Generator::new(5);
    let (first, second) = (draw(&mut generator), draw(&mut generator));
    assert_ne!(first, second);
    assert_eq!(draw(&mut Generator::new(5).skip(1)), second);
    check(generator.shuffled(&counting(&[4])).sort(0, false), &[4], &[0, 1, 2, 3]);
}
