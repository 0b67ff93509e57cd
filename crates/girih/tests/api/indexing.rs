//! Indexing, and the operations that rearrange elements.

use girih::{Array, DType, Error, Index};

use crate::support::*;

fn slice(start: impl Into<Option<isize>>, stop: impl Into<Option<isize>>, step: isize) -> Index {
    Index::Slice { start: start.into(), stop: stop.into(), step }
}

#[test]
fn integers_slices_and_new_axes() {
    let x = counting(&[3, 4]);
    check(x.at(-1), &[4], &[8, 9, 10, 11]);
    check(x.at((1, 2)), &[], &[6]);
    check(x.at((1.., ..2)), &[2, 2], &[4, 5, 8, 9]);
    check(x.at((Index::Ellipsis, 1, Index::NewAxis)), &[3, 1], &[1, 5, 9]);
    check(x.at((Index::NewAxis, Index::every(-2), 0)), &[1, 2], &[8, 0]);
    check(x.flip(..).at(0), &[4], &[11, 10, 9, 8]);
}

#[test]
fn slices_follow_python() {
    let x = counting(&[7]);
    check(x.at(slice(1, None, 3)), &[2], &[1, 4]);
    check(x.at(slice(-2, -100, -2)), &[3], &[5, 3, 1]);
    check(x.at(slice(100, 4, -1)), &[2], &[6, 5]);
    check(x.at(slice(isize::MIN, isize::MAX, isize::MAX)), &[1], &[0]);
    check(x.at(slice(None, None, isize::MIN)), &[1], &[6]);
    check(x.at(slice(5, 2, 1)), &[0], &[0; 0]);
    check(x.at(7..).flip(0), &[0], &[0; 0]);
}

#[test]
fn wrong_indices_are_refused() {
    let x = counting(&[3, 4]);
    refused(x.at((0, -5)), Error::Index, "-5");
    refused(x.at((0, 0, 0)), Error::Index, "too many");
    refused(x.at((Index::Ellipsis, Index::Ellipsis)), Error::Index, "ellipsis");
    refused(x.at(Index::every(0)), Error::Value, "zero");
    refused(x.at(1.0), Error::Type, "integer");
    refused(x.take(0, 2), Error::Value, "axis 2");
    fails_when_computed(x.at(vector(&[0, 3])), Error::Index, "3");
    fails_when_computed(x.at(Array::scalar(u64::MAX)), Error::Index, "out of range");
}

#[test]
fn positions_can_be_arrays() {
    let (x, positions) = (counting(&[2, 3, 2]), vector(&[-1i8, 0]));
    check(x.at(x.sum([1, 2]).argmax(..)).at(0), &[2], &[6, 7]);
    check(x.take(&positions, 1), &[2, 2, 2], &[4, 5, 0, 1, 10, 11, 6, 7]);
    check(x.at((.., &positions, &positions)), &[2, 2], &[5, 0, 11, 6]);
    // Positions with a slice between them put their axis first.
    check(x.at((0, .., &positions)), &[2, 3], &[1, 3, 5, 0, 2, 4]);
}

#[test]
fn axes_are_permuted() {
    let x = counting(&[2, 1, 3]);
    check(x.transpose(), &[3, 1, 2], &[0, 3, 1, 4, 2, 5]);
    check(x.permute_dims(&[-1, 0, 1]), &[3, 2, 1], &[0, 3, 1, 4, 2, 5]);
    check(x.matrix_transpose(), &[2, 3, 1], &[0, 1, 2, 3, 4, 5]);
    check(x.squeeze(..).transpose().transpose().expand_dims(-1), &[2, 3, 1], &[0, 1, 2, 3, 4, 5]);
    check(x.at((.., .., 1)).broadcast_to(&[1, 2, 2]), &[1, 2, 2], &[1, 1, 4, 4]);
    refused(x.permute_dims(&[0, 1]), Error::Value, "all 3");
    refused(x.permute_dims(&[0, 1, -2]), Error::Value, "twice");
    refused(x.squeeze(0), Error::Value, "length 2");
    refused(x.broadcast_to(&[2, 3]), Error::Value, "(2, 3)");
    refused(counting(&[2]).matrix_transpose(), Error::Value, "2 axes");
}

#[test]
fn every_reshape_keeps_the_order() {
    let shapes: [&[usize]; 7] = [&[24], &[4, 6], &[6, 4], &[2, 3, 4], &[2, 1, 12], &[1, 3, 2, 2, 2], &[4, 3, 2, 1]];
    for (from, to) in shapes.iter().flat_map(|from| shapes.map(|to| (from, to))) {
        let wanted: Vec<_> = to.iter().map(|&extent| extent as isize).collect();
        check(counting(from).reshape(&wanted), to, &(0..24).collect::<Vec<_>>());
    }
    check(counting(&[2, 2]).transpose().reshape(&[-1]), &[4], &[0, 2, 1, 3]);
    check(counting(&[0, 3]).reshape(&[3, -1]), &[3, 0], &[0; 0]);
    for wrong in [&[5, -1][..], &[-1, -1], &[0, -1], &[7]] {
        refused(counting(&[6]).reshape(wrong), Error::Value, "(6,)");
    }
    refused(counting(&[6]).reshape(&[-2, 3]), Error::Value, "-2");
}

#[test]
fn arrays_are_joined() {
    let (x, nothing, ones) = (counting(&[2, 2]), counting(&[2, 0]), Array::ones(&[2, 1], DType::I8));
    check(Array::concat(&[&nothing, &ones, &x, &nothing, &ones], -1), &[2, 4], &[1, 0, 1, 1, 1, 2, 3, 1]);
    check(Array::stack(&[&x, &-&x], 1), &[2, 2, 2], &[0, 1, 0, -1, 2, 3, -2, -3]);
    check_exact(Array::stack(&[Array::scalar(1f32), 2.into()], 0), &[1f32, 2.0]);
    refused(Array::concat(&[&x, &ones], 0), Error::Value, "(2, 1)");
    refused(Array::stack(&[&x, &ones], 0), Error::Value, "(2, 1)");
    refused(Array::concat(&[] as &[Array], 0), Error::Value, "no arrays");
}
