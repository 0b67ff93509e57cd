use faer::Mat;
use girih_tile::{Budget, Cancellation, Order, Region, TilePool};

use super::Factorisation::*;
use super::*;
use crate::random::Random;

const SIDES: [usize; 9] = [0, 1, 2, 3, 8, 9, 37, 128, 203];

fn random(rows: usize, columns: usize) -> Mat<f64> {
    let mut random = Random::new((rows * 1000 + columns) as u64);
    Mat::from_fn(rows, columns, |_, _| random.signed_unit())
}

fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let element = |row, column| (0..left.ncols()).map(|at| left[(row, at)] * right[(at, column)]).sum();
    Mat::from_fn(left.nrows(), right.ncols(), element)
}

/// Runs under a budget of exactly the stated bytes, into results that start as NaN.
fn run(kind: Factorisation, operands: &[&Mat<f64>], shapes: &[(usize, usize)]) -> Result<Vec<Mat<f64>>> {
    let tile = |matrix: &&Mat<f64>| {
        let elements = matrix.row_iter().flat_map(|row| row.iter().copied()).collect();
        Tile::from_vec::<f64>(elements, &[matrix.nrows(), matrix.ncols()]).unwrap()
    };
    let output = |&(rows, columns): &(usize, usize)| {
        let tile = TileMut::zeros(DType::F64, Region::whole(&[rows, columns]), Order::RowMajor, &Budget::unlimited());
        let mut tile = tile.unwrap();
        tile.fill(f64::NAN.into());
        tile
    };
    let ((rows, columns), right_columns) = (operands[0].shape(), operands.get(1).map_or(0, |right| right.ncols()));
    let pool = &TilePool::new(&Budget::new(factorise_bytes(kind, Sizes { rows, columns, right_columns })), 0);
    let context = Context { pool, cancellation: &Cancellation::default(), threads: 1 };
    let mut outputs: Vec<_> = shapes.iter().map(output).collect();
    factorise(kind, &operands.iter().map(tile).collect::<Vec<_>>(), &mut outputs, &context)?;
    let matrix = |tile: &TileMut| Mat::from_fn(tile.shape()[0], tile.shape()[1], |i, j| tile.get(&[i, j]).as_f64());
    Ok(outputs.iter().map(matrix).collect())
}

/// Within `tolerance` of the largest element expected.
#[track_caller]
fn assert_near(got: &Mat<f64>, expected: &Mat<f64>, tolerance: f64) {
    let elements = |matrix: &Mat<f64>| matrix.col_iter().flat_map(|column| column.iter().copied()).collect::<Vec<_>>();
    let bound = tolerance * elements(expected).iter().fold(0.0, |largest, value| value.abs().max(largest));
    for (value, wanted) in elements(got).into_iter().zip(elements(expected)) {
        assert!((value - wanted).abs() <= bound, "{value:e} is not {wanted:e} in {:?}", got.shape());
    }
}

#[track_caller]
fn assert_orthonormal(columns: MatRef<f64>) {
    assert_near(&product(columns.transpose(), columns), &Mat::identity(columns.ncols(), columns.ncols()), 1e-12);
}

/// Random, degenerate, graded, nearly dependent and extreme matrices.
fn hard_cases(rows: usize, columns: usize) -> Vec<Mat<f64>> {
    let noise = random(rows, columns);
    let elements: [&dyn Fn(usize, usize) -> f64; 9] = [
        &|i, j| noise[(i, j)],
        &|_, _| 0.0,
        &|_, _| 1.0,
        &|i, j| f64::from(i == j),
        &|i, j| f64::from(i % 3 == 0 && j % 3 == 0),
        &|i, j| noise[(i, j)] * 0.8f64.powi((i + j) as i32),
        &|i, j| noise[(i, 0)] + 1e-12 * noise[(i, j)],
        &|i, j| noise[(i, j)] * 1e-300,
        &|i, j| noise[(i, j)] * 1e300,
    ];
    elements.map(|element| Mat::from_fn(rows, columns, element)).into()
}

fn scaled_columns(matrix: &Mat<f64>, factors: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)] * factors[(j, 0)])
}

fn with_nan_above(matrix: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| if j <= i { matrix[(i, j)] } else { f64::NAN })
}

#[test]
fn qr_is_backward_stable() {
    for (rows, columns) in SIDES.map(|side| (side, side)).into_iter().chain([(5, 0), (40, 1), (3001, 19), (411, 90)]) {
        for matrix in hard_cases(rows, columns) {
            let triangle = run(Triangle, &[&matrix], &[(columns, columns)]).unwrap().remove(0);
            let basis = run(Reflect, &[&matrix, &Mat::identity(columns, columns)], &[(rows, columns)]).unwrap();
            assert!((0..columns).all(|i| (0..i).all(|j| triangle[(i, j)] == 0.0)));
            assert_orthonormal(basis[0].as_ref());
            assert_near(&product(basis[0].as_ref(), triangle.as_ref()), &matrix, 5e-14 * (rows as f64).sqrt());
        }
    }
    assert_orthonormal(run(Reflect, &[&random(90, 11), &Mat::identity(90, 90)], &[(90, 90)]).unwrap()[0].as_ref());
}

#[test]
fn systems_are_solved() {
    for (side, count) in SIDES.into_iter().flat_map(|side| [(side, 1), (side, 21)]) {
        let (matrix, sides) = (random(side, side), random(side, count));
        let solution = run(Solve, &[&matrix, &sides], &[(side, count)]).unwrap().remove(0);
        assert_near(&product(matrix.as_ref(), solution.as_ref()), &sides, 1e-10);
    }
}

#[test]
fn cholesky_reads_the_lower_triangle() {
    for side in SIDES {
        let matrix = product(random(side, side + 5).as_ref(), random(side, side + 5).transpose());
        let lower = run(Cholesky, &[&with_nan_above(&matrix)], &[(side, side)]).unwrap().remove(0);
        assert_near(&product(lower.as_ref(), lower.transpose()), &matrix, 1e-14);
    }
}

#[test]
fn determinants_survive_partial_products_that_overflow() {
    let of = |matrix: &Mat<f64>| run(Determinant, &[matrix], &[(1, 1); 3]).unwrap().iter().map(|m| m[(0, 0)]).collect();
    let reversed = |values: &[f64]| -> Vec<f64> {
        of(&Mat::from_fn(values.len(), values.len(), |i, j| f64::from(i + j + 1 == values.len()) * values[i]))
    };
    let huge = 2f64.powi(900);
    assert_eq!(reversed(&[]), [1.0, 1.0, 0.0]);
    assert_eq!(reversed(&[2.0, 3.0]), [-6.0, -1.0, 6f64.ln()]);
    assert_eq!(reversed(&[2.0, 0.0]), [0.0, 0.0, f64::NEG_INFINITY]);
    assert_eq!(reversed(&[huge, huge, 1.0 / huge, 1.0 / huge]), [1.0, 1.0, 0.0]);
    assert_eq!(reversed(&[huge; 22]), [f64::NEG_INFINITY, -1.0, 19800.0 * 2f64.ln()]);
    assert!(reversed(&[0.0, f64::NAN]).iter().all(|value| value.is_nan()));
}

#[test]
fn eigenvectors_rebuild_the_lower_triangle() {
    for (side, matrix) in SIDES.into_iter().flat_map(|side| hard_cases(side, side).into_iter().map(move |m| (side, m)))
    {
        let (lower, symmetric) =
            (with_nan_above(&matrix), Mat::from_fn(side, side, |i, j| matrix[(i.max(j), i.min(j))]));
        let [values, vectors] = &run(Eigh, &[&lower], &[(side, 1), (side, side)]).unwrap()[..] else { panic!() };
        assert!(values.col(0).iter().is_sorted());
        assert_orthonormal(vectors.as_ref());
        assert_near(&product(scaled_columns(vectors, values).as_ref(), vectors.transpose()), &symmetric, 1e-12);
        assert_near(&run(Eigenvalues, &[&lower], &[(side, 1)]).unwrap()[0], values, 1e-13);
    }
}

#[test]
fn singular_vectors_rebuild_the_matrix() {
    for (side, matrix) in SIDES.into_iter().flat_map(|side| hard_cases(side, side).into_iter().map(move |m| (side, m)))
    {
        let shapes = [(side, side), (side, 1), (side, side)];
        let [left, values, right] = &run(Svd, &[&matrix], &shapes).unwrap()[..] else { panic!() };
        assert!(values.col(0).iter().rev().is_sorted());
        assert_orthonormal(left.as_ref());
        assert_orthonormal(right.as_ref());
        assert_near(&product(scaled_columns(left, values).as_ref(), right.as_ref()), &matrix, 1e-12);
        assert_near(&run(SingularValues, &[&matrix], &[(side, 1)]).unwrap()[0], values, 1e-13);
    }
}

#[test]
fn bad_matrices_are_errors_or_spread_nan() {
    let (square, ones) = ([(20, 20)], Mat::from_fn(20, 20, |_, _| 1.0));
    assert!(matches!(run(Solve, &[&ones, &ones], &square), Err(Error::LinAlg(_))));
    assert!(matches!(run(Cholesky, &[&ones], &square), Err(Error::LinAlg(_))));
    assert!(matches!(run(Cholesky, &[&random(20, 3)], &square), Err(Error::Value(_))));
    for bad in [f64::NAN, f64::INFINITY] {
        let matrix = Mat::from_fn(20, 20, |i, j| if (i, j) == (7, 2) { bad } else { f64::from(i == j) });
        for (kind, shape) in [(Cholesky, square), (Eigenvalues, [(20, 1)]), (SingularValues, [(20, 1)])] {
            assert!(matches!(run(kind, &[&matrix], &shape), Err(Error::LinAlg(_))));
        }
        assert!(run(Triangle, &[&matrix], &square).unwrap()[0][(19, 19)].is_nan());
    }
}
