//! Products.

use girih::internal::program;
use girih::linalg::{cross, eigh, einsum, gram, gram_rows, kron, tensordot, trace, vecdot};
use girih::patterns::{map, while_loop};
use girih::{Array, DType, Error};

use crate::support::*;

#[test]
fn matrices_are_multiplied_with_any_transposes() {
    let (x, y) = (counting(&[2, 3]), counting(&[3, 2]));
    check(x.matmul(&y), &[2, 2], &[10, 13, 28, 40]);
    check(y.transpose().matmul(x.transpose()), &[2, 2], &[10, 28, 13, 40]);
    check(gram(&y), &[2, 2], &[20, 26, 26, 35]);
    check(gram_rows(&x), &[2, 2], &[5, 14, 14, 50]);
    check(counting(&[2, 0]).matmul(counting(&[0, 1])), &[2, 1], &[0, 0]);
}

#[test]
fn vectors_batches_and_integers_are_multiplied() {
    let (x, v) = (counting(&[2, 3]), vector(&[1.0, 0.0, -2.0]));
    for product in [x.matmul(&v), v.matmul(x.transpose())] {
        check(product, &[2], &[-4, -7]);
    }
    check(x.transpose().matmul(counting(&[2])), &[3], &[3, 4, 5]);
    check(v.matmul(&v), &[], &[5]);
    check(counting(&[2, 1, 2]).matmul(counting(&[1, 2, 2])), &[2, 1, 2], &[2, 3, 6, 11]);
    check(v.matmul(counting(&[2, 3, 1])), &[2, 1], &[-4, -7]);
    check_exact(gram_rows(&x.astype(DType::I32)), &[5i32, 14, 14, 50]);
    check_exact(gram_rows(&x.greater(2)), &[0u8, 0, 0, 1]);
}

#[test]
fn products_have_the_promoted_type() {
    let of = |dtype| counting(&[1, 3]).astype(dtype);
    check_exact(gram_rows(&of(DType::F16)), &[5f32]);
    check_exact(of(DType::U8).matmul(of(DType::F32).transpose()), &[5f32]);
    check_exact(of(DType::F32).matmul_f64(of(DType::F32).transpose()), &[5f64]);
    check_exact(of(DType::I8).matmul_f64(vector(&[100i8; 3])), &[300f64]);
}

#[test]
fn a_product_is_a_named_node_only_outside_patterns() {
    let is_named = |array: &Array| program(&[array]).unwrap().to_string().contains("matmul");
    let (stack, x) = (counting(&[2, 2, 2]), counting(&[2, 2]));
    let squared_twice = |extra: &Array| {
        while_loop((&x, 0), |(_, round)| round.less(2), |(power, round)| (gram(&power) + extra, round + 1)).0
    };
    let (each, looped) = (map(&stack, |matrix| gram(&matrix)), map(vector(&[0.0]), |zero| squared_twice(&zero)));
    assert!(is_named(&squared_twice(&0.into())) && !is_named(&each) && !is_named(&looped));
    check(each, &[2, 2, 2], &[4, 6, 6, 10, 52, 62, 62, 74]);
    check(looped, &[1, 2, 2], &[52, 84, 84, 136]);
    check(squared_twice(&0.into()), &[2, 2], &[52, 84, 84, 136]);
}

#[test]
fn eigh_reads_the_lower_triangle() {
    let (values, vectors) = eigh(&Array::from_vec(vec![2, 99, 1, 2], &[2, 2]));
    check((&vectors * &values).matmul(vectors.transpose()), &[2, 2], &[2, 1, 1, 2]);
    check(values, &[2], &[1, 3]);
}

#[test]
fn wrong_shapes_are_refused() {
    let x = counting(&[3, 4]);
    refused(x.matmul(counting(&[5, 2])), Error::Value, "4 columns meet 5 rows");
    refused(x.matmul(2), Error::Value, "scalar");
    refused(counting(&[2, 1, 1]).matmul(counting(&[3, 1, 1])), Error::Value, "broadcast");
    refused(gram(&counting(&[3])), Error::Value, "(3,)");
    refused(eigh(&x).1, Error::LinAlg, "square");
    refused(einsum("ij,jk", &[&x, &x]), Error::Value, "4 meets 3");
    refused(tensordot(&x, &x, &[0, 0], &[0, 1]), Error::Value, "twice");
}

#[test]
fn labelled_axes_are_contracted() {
    let (x, y) = (counting(&[2, 3]), counting(&[3, 2]));
    check(einsum("ij,jk->ki", &[&x, &y]), &[2, 2], &[10, 28, 13, 40]);
    check(einsum("ij,jk,ki", &[&x, &y, &Array::eye(2, 2, 0, DType::I8)]), &[], &[50]);
    check(einsum("...ii->...i", &[counting(&[2, 2, 2])]), &[2, 2], &[0, 3, 4, 7]);
    check(tensordot(&x, &y, &[0, 1], &[1, 0]), &[], &[50]);
    check(vecdot(&x, &vector(&[1, 0, -1]), -1), &[2], &[-2, -2]);
    check(cross(&x, &vector(&[1, 0, 0]), -1), &[2, 3], &[0, 2, -1, 0, 5, -4]);
    check(kron(&vector(&[1, 10]), &counting(&[2, 2])), &[2, 4], &[0, 1, 0, 10, 2, 3, 20, 30]);
    check(trace(&x, 1), &[], &[6]);
}

#[test]
fn a_stack_of_larger_matrices_is_a_named_node() {
    let stack = counting(&[2, 16, 16]);
    let (product, by_fold) = (stack.matmul(&stack), stack.astype(DType::I64).matmul(stack.astype(DType::I64)));
    assert!(program(&[&product]).unwrap().to_string().contains("matmul_each"));
    check(product, &[2, 16, 16], &by_fold.compute().unwrap().to_vec::<f64>());
}
