//! Reductions: their values, their types and their accuracy.

use girih::{Array, Axes, DType, Error, f16};

use crate::support::*;

#[test]
fn any_axes_can_be_reduced() {
    let x = counting(&[2, 3, 2]);
    check(x.sum(..), &[], &[66]);
    check(x.sum([0, -1]), &[3], &[14, 22, 30]);
    check(x.max(Axes::from(1).keep_dims(true)), &[2, 1, 2], &[4, 5, 10, 11]);
    check(x.min(Axes::ALL.keep_dims(true)), &[1, 1, 1], &[0]);
    check(x.mean([1, 2]), &[2], &[2.5, 8.5]);
    check(x.at(1).prod(0), &[2], &[480, 693]);
    check(x.at((0, 1)).sum([]), &[2], &[2, 3]);
    check(Array::scalar(3.0).var(.., 0.0), &[], &[0]);
    check(Array::stack(&[x.any([1, 2]), x.all([1, 2])], 0), &[2, 2], &[1, 1, 0, 1]);
    refused(x.sum(3), Error::Value, "axis 3");
    refused(x.sum([2, -1]), Error::Value, "twice");
}

#[test]
fn small_types_widen() {
    check_exact(vector(&[100i8; 3]).sum(..), &[300i64]);
    check_exact(vector(&[200u8; 2]).prod(..), &[40_000u64]);
    check_exact(Array::ones(&[3], DType::Bool).sum(..), &[3i64]);
    check_exact(vector(&[1i32, 2]).mean(..), &[1.5]);
    check_exact(vector(&[f16::MAX; 2]).sum(..), &[131_008f32]);
    check_exact(vector(&[f16::ONE]).max(..), &[1f32]);
}

#[test]
fn float32_sums_do_not_stall() {
    let mut values = vec![1f32; 1001];
    values[0] = 16_777_216.0;
    check_exact(vector(&values).sum(..), &[16_778_216f32]);
}

#[test]
fn variance_survives_an_offset() {
    let x = counting(&[5]);
    check(x.var(.., 1.0), &[], &[2.5]);
    check(x.std(0, 0.0), &[], &[2f64.sqrt()]);
    check((x + 1e9).var(.., 1.0).astype(DType::F32), &[], &[2.5]);
    check(vector(&[1e200; 3]).var(.., 0.0), &[], &[0]);
    check(vector(&[1.0]).var(.., 1.0), &[], &[NAN]);
}

#[test]
fn the_first_extreme_or_nan_wins() {
    let rows = [[3.0, 1.0, 1.0, 3.0], [2.0, NAN, -9.0, NAN], [INFINITY; 4]];
    let x = Array::from_vec(rows.concat(), &[3, 4]);
    check_exact(x.argmin(1), &[1i64, 1, 0]);
    check_exact(x.argmax(1), &[0i64, 1, 0]);
    check_exact(x.argmin(..), &[5i64]);
    check(x.min(1), &[3], &[1.0, NAN, INFINITY]);
    check_exact(vector(&[u8::MAX; 2]).argmin(0), &[0i64]);
    check_exact(vector(&[0, 1, 1]).greater(0).argmax(0), &[1i64]);
}

#[test]
fn an_empty_axis_has_a_sum_but_no_extreme() {
    let x = counting(&[0, 2]);
    check(Array::stack(&[x.sum(0), x.prod(0), x.mean(0), x.var(0, 0.0)], 1).at(0), &[4], &[0.0, 1.0, NAN, NAN]);
    check(x.max(1), &[0], &[0; 0]);
    for extreme in [x.min(0), x.max(..), x.argmin(0), x.argmax(..)] {
        refused(extreme, Error::Value, "empty");
    }
}
