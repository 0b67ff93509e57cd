//! Patterns with closures as bodies.

use girih::patterns::{dynamic, group_by, map, reduce, tabulate, until_converged, while_loop};
use girih::{Array, DType, Error};

use crate::support::*;

#[test]
fn maps_nest_and_capture() {
    let (x, weights) = (counting(&[2, 3]), vector(&[1.0, -1.0]));
    check(map((&x, &weights), |(row, weight)| row * weight), &[2, 3], &[0, 1, 2, -3, -4, -5]);
    check(map(&x, |row| map(&x, |other| (&row * other).sum(..))), &[2, 2], &[5, 14, 14, 50]);
    check(map(&x, |row| &row - row.mean(..) + x.max(..)), &[2, 3], &[4, 5, 6, 4, 5, 6]);
    check(map(&x, |row| row.at(row.argmax(..))), &[2], &[2, 5]);
    check(map(&x, |_| &weights), &[2, 2], &[1, -1, 1, -1]);
    check(map(counting(&[0, 3]), |_| 1), &[0], &[0; 0]);
    refused(map((&x, counting(&[3])), |(row, _)| row), Error::Value, "(2, 3), (3,)");
    refused(map(1.0, |item| item), Error::Value, "first axes");
}

#[test]
fn a_body_can_return_arrays_of_several_shapes() {
    let (sums, flipped, greatest) = map(counting(&[2, 3]), |row| (row.sum(..), row.flip(0), row.max(..)));
    check(sums, &[2], &[3, 12]);
    check(flipped, &[2, 3], &[2, 1, 0, 5, 4, 3]);
    check(greatest, &[2], &[2, 5]);
}

#[test]
fn indices_read_captured_arrays() {
    let (x, positions) = (counting(&[4]).square(), vector(&[3, -4]));
    check(tabulate([2, 2], |[row, column]| row * 10 + column), &[2, 2], &[0, 1, 10, 11]);
    check(tabulate([2], |[i]| x.at(&i + 2) - x.at(i)), &[2], &[4, 8]);
    check(tabulate([2], |[i]| x.at(positions.at(i))), &[2], &[9, 0]);
    check(tabulate([0; 0], |[]| x.at(2..)), &[2], &[4, 9]);
    fails_when_computed(tabulate([5], |[i]| x.at(i)), Error::Index, "4");
    fails_when_computed(tabulate([4], |[i]| x.at(i + 1)), Error::Index, "4");
}

#[test]
fn reduce_keeps_the_order() {
    let (scales, shifts) = (vector(&[2.0, 3.0, 4.0]), vector(&[1, 5, 7]));
    let (scale, shift) = reduce((scales, shifts), (1, 0.0), |(a, b), (c, d)| (a * &c, b * c + d));
    check(Array::stack(&[scale, shift], 0), &[2], &[24, 39]);
    check(reduce(counting(&[0]), 7, |a, b| a.maximum(b)), &[], &[7]);
    check(map(counting(&[2, 3]), |row| reduce(&row, row.at(0), |a, b| a.maximum(b))), &[2], &[2, 5]);
}

#[test]
fn items_that_are_arrays_are_reduced() {
    let (x, cap) = (counting(&[3, 2]), counting(&[8]).max(..));
    check(reduce(&x, 0, |a, b| (a + b).minimum(&cap)), &[2], &[6, 7]);
    check(reduce(&x, 0, |a, b| a.sum(..).greater(b.sum(..)).select(a, b)), &[2], &[4, 5]);
    let steps = Array::from_vec([1.0, 1.0, 1.0, 0.0].repeat(10), &[10, 2, 2]);
    check(reduce(&steps, Array::eye(2, 2, 0, DType::F64), |a, b| a.matmul(b)), &[2, 2], &[89, 55, 55, 34]);
    refused(reduce(&x, counting(&[3]), |a, b| a + b), Error::Value, "(3,)");
    refused(reduce(vector(&[1]), 0, |a, b| a / b), Error::Type, "int32");
}

#[test]
fn groups_are_aggregated() {
    let groups = group_by(vector(&[2u8, 0, 2]), counting(&[3, 2]), 3);
    check(groups.sum(), &[3, 2], &[2, 3, 0, 0, 4, 6]);
    check(groups.mean(), &[3, 2], &[2.0, 3.0, NAN, NAN, 2.0, 3.0]);
    check(groups.min(), &[3, 2], &[2.0, 3.0, INFINITY, INFINITY, 0.0, 1.0]);
    check(groups.max().at(2), &[2], &[4, 5]);
    check_exact(groups.count(), &[1i64, 0, 2]);
    let last = groups.reduce(NAN, |earlier, later| later.isnan().select(earlier, &later));
    check(last, &[3, 2], &[2.0, 3.0, NAN, NAN, 4.0, 5.0]);

    let (keys, values) = (vector(&[1, 1]), vector(&[100i8, 101]));
    check_exact(group_by(&keys, &values, 2).sum(), &[0i64, 201]);
    let both = group_by(&keys, (&values, &keys), 2).reduce((0, 0), |(a, b), (c, d)| (a.maximum(c), b + d));
    check(Array::concat(&[both.0, both.1], 0), &[4], &[0, 101, 0, 2]);
    check(map(counting(&[2, 2]), |row| group_by(&keys, row, 2).sum()), &[2, 2], &[0, 1, 0, 5]);
}

#[test]
fn wrong_keys_are_errors() {
    let values = counting(&[2]);
    refused(group_by(&values, &values, 2).sum(), Error::Type, "integers");
    refused(group_by(vector(&[0]), &values, 2).count(), Error::Value, "one key for each");
    refused(group_by(0, 1.0, 2).mean(), Error::Value, "one key for each");
    fails_when_computed(group_by(vector(&[0, -1]), &values, 2).sum(), Error::Index, "-1");
}

#[test]
fn loops_run_at_top_level_and_in_bodies() {
    let collatz = |start: Array| {
        let next = |value: &Array| (value % 2).select(value * 3 + 1, value.floor_divide(2));
        while_loop((start, 0), |(value, _)| value.not_equal(1), |(value, steps)| (next(&value), steps + 1)).1
    };
    check(collatz(27.into()), &[], &[111]);
    check(map(vector(&[1, 6, 7]), collatz), &[3], &[0, 8, 16]);
    let doubled = while_loop(vector(&[1.0, 3.0]), |x| x.at(1).less(20), |x| x * 2);
    check(doubled, &[2], &[8, 24]);
}

#[test]
fn a_loop_must_keep_its_state() {
    let x = vector(&[1, 2]);
    refused(while_loop(&x, |x| x.less(9), |x| x * 2), Error::Value, "scalar");
    refused(while_loop(&x, |x| x.any(..), |x| x.at(1..)), Error::Value, "(1,)");
    refused(until_converged(&x, 0.0, 9, |x| x / 2), Error::Type, "astype");
    refused(until_converged(&x, -1.0, 9, |x| x), Error::Value, "tolerance");
}

#[test]
fn iteration_stops_when_nothing_moves() {
    let halved = |start: &[f64], tolerance, rounds| until_converged(vector(start), tolerance, rounds, |x| x / 2);
    check(halved(&[8.0, NAN, INFINITY], 1.0, 100), &[3], &[1.0, NAN, INFINITY]);
    check(halved(&[8.0], 0.0, 2), &[1], &[2]);
    check(halved(&[8.0], 0.0, 0), &[1], &[8]);
    let climbed = until_converged(Array::scalar(i64::MAX - 3), 0.0, 9, |x| x.minimum(i64::MAX - 1) + 1);
    check_exact(climbed, &[i64::MAX]);
}

#[test]
fn a_traced_value_stays_in_its_body() {
    let (x, mut escaped) = (counting(&[2]), Vec::new());
    let kept = map(&x, |item| {
        assert!(item.is_traced() && !x.is_traced());
        assert_error(item.greater(0).compute(), Error::Type, "where");
        escaped.push(item.clone());
        item
    });
    check(kept, &[2], &[0, 1]);
    fails_when_computed(map(&x, |item| item + &escaped[0]), Error::Type, "traced");
}

#[test]
fn a_body_can_fail() {
    let x = Array::zeros(&[2], DType::F32);
    refused(map(&x, |_| Error::Value("from the body".into())), Error::Value, "from the body");
    let own = dynamic::map::<Box<dyn std::error::Error>>(&[x], &mut |_| Err("its own".into()));
    assert_eq!(own.unwrap_err().to_string(), "its own");
    assert_error(dynamic::tabulate(&[2.into()], &mut |_| Ok(Vec::new())), Error::Value, "at least one");
}
