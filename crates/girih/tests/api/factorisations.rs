//! Factorisations, and what is built on them, by the interpreter and by the engine.

use girih::linalg::*;
use girih::patterns::map;
use girih::{Array, DType, Error, Options};

use crate::support::*;

fn noise(shape: &[usize]) -> Array {
    Array::from_vec(random(shape.iter().product(), shape.len() as u64), shape)
}

fn square(values: [f64; 4]) -> Array {
    Array::from_vec(values.into(), &[2, 2])
}

#[track_caller]
fn check_equal(got: Array, expected: &Array) {
    check(got, expected.shape().unwrap(), &expected.compute().unwrap().to_vec::<f64>());
}

#[track_caller]
fn check_orthonormal(columns: &Array) {
    let products = columns.matrix_transpose().matmul(columns);
    let shape = products.shape().unwrap().to_vec();
    check_equal(
        products,
        &Array::eye(shape[shape.len() - 1], shape[shape.len() - 1], 0, DType::F64).broadcast_to(&shape),
    );
}

const SHAPES: [&[usize]; 7] = [&[4, 4], &[7, 3], &[3, 7], &[2, 3, 5, 2], &[0, 3, 2], &[3, 0], &[0, 3]];

#[test]
fn square_matrices_have_their_known_results() {
    let matrix = square([4.0, 2.0, 2.0, 10.0]);
    check(cholesky(&matrix), &[2, 2], &[2, 0, 1, 3]);
    check(inv(&matrix) * 36, &[2, 2], &[10, -2, -2, 4]);
    check(solve(&matrix, &vector(&[8, 22])), &[2], &[1, 2]);
    check(det(&matrix.flip(0)), &[], &[-36]);
    check(Array::stack(&<[Array; 2]>::from(slogdet(&matrix.flip(0))), 0), &[2], &[-1.0, 36f64.ln()]);
    check(det(&counting(&[2, 0, 0])), &[2], &[1, 1]);
    check(eigvalsh(&square([2.0, NAN, 1.0, 2.0])), &[2], &[1, 3]);
    check(matrix_power(&square([1.0, 1.0, 0.0, 1.0]), -13), &[2, 2], &[1, -13, 0, 1]);
    check_exact(matrix_power(&Array::from_vec(vec![1i64, 1, 1, 0], &[2, 2]), 90).at((0, 1)), &[2880067194370816120i64]);
}

#[test]
fn qr_rebuilds_any_shape() {
    for (matrix, factor) in SHAPES.map(noise).iter().flat_map(|matrix| [qr, qr_complete].map(|factor| (matrix, factor)))
    {
        let (basis, triangle) = factor(matrix);
        check_orthonormal(&basis);
        check_equal(basis.matmul(triangle), matrix);
    }
}

#[test]
fn svd_rebuilds_any_shape() {
    for matrix in SHAPES.map(noise).into_iter().chain([Array::ones(&[5, 3], DType::F64)]) {
        let ((left, values, right), (full_left, _, full_right)) = (svd(&matrix), svd_full(&matrix));
        [&left, &right.matrix_transpose(), &full_left, &full_right].into_iter().for_each(check_orthonormal);
        check_equal((left * values.expand_dims(-2)).matmul(right), &matrix);
        check_equal(svdvals(&matrix), &values);
        check_equal(matrix.matmul(pinv(&matrix, None)).matmul(&matrix), &matrix);
    }
}

#[test]
fn least_squares_gives_the_shortest_solution() {
    let fit = lstsq(&Array::ones(&[4, 2], DType::F64), &vector(&[1.0, 3.0, 1.0, 3.0]), None);
    check(fit.solution, &[2], &[1, 1]);
    check(fit.residuals, &[1], &[4]);
    check_exact(fit.rank, &[1i64]);
    check(fit.singular_values, &[2], &[8f64.sqrt(), 0.0]);
    check_exact(matrix_rank(&square([1.0, 0.0, 0.0, 1e-3]), Some(&vector(&[1e-2, 1e-4]))), &[1i64, 2]);
}

#[test]
fn a_tall_matrix_is_factored_in_blocks_under_a_small_limit() {
    let matrix = noise(&[200_003, 12]);
    let (basis, triangle) = qr(&matrix);
    let errors = [gram(&basis) - Array::eye(12, 12, 0, DType::F64), basis.matmul(triangle) - &matrix];
    let errors = Options::new().memory(16_000_000).scope(|| girih::compute(&errors.map(|error| error.abs().max(..))));
    assert!(errors.unwrap().iter().all(|error| error.to_vec::<f64>()[0] < 1e-12));
}

#[test]
fn a_body_may_factor_its_item() {
    let (stack, sides) = (noise(&[5, 3, 3]), noise(&[5, 3, 2]));
    check_equal(map((&stack, &sides), |(matrix, sides)| solve(&matrix, &sides)), &solve(&stack, &sides));
    check_equal(map(&stack, |matrix| det(&matrix)), &det(&stack));
    check_equal(map(&sides, |matrix| qr(&matrix).0), &qr(&sides).0);
    check_equal(map(&sides, |matrix| pinv(&matrix, None)), &pinv(&sides, None));
    check_equal(map(&stack, |matrix| eigh(&matrix).0), &eigvalsh(&stack));
}

#[test]
fn matrices_without_a_factorisation_are_errors() {
    let ones = Array::ones(&[3, 2, 2], DType::F64);
    fails_when_computed(inv(&ones), Error::LinAlg, "singular");
    fails_when_computed(cholesky(&ones), Error::LinAlg, "not positive definite");
    fails_when_computed(svdvals(&(&ones * NAN)), Error::LinAlg, "NaN");
    fails_when_computed(eigvalsh(&(&ones * INFINITY)), Error::LinAlg, "infinity");
    refused(det(&counting(&[2, 3])), Error::LinAlg, "square");
    refused(qr(&counting(&[3])).1, Error::LinAlg, "2 axes");
    refused(solve(&ones, &counting(&[3])), Error::Value, "3 rows");
}
