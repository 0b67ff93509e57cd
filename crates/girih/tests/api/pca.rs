//! PCA against a plain reference.

use girih::linalg::gram_rows;
use girih::ml::{Components, Pca, PcaModel};
use girih::{Array, DType, Error, last_run};

use crate::support::*;

/// Rows of mixed random columns whose scales fall by half.
fn samples(rows: usize, columns: usize) -> Vec<Vec<f64>> {
    let mixing = random(columns * columns, 1);
    let mixed = |row: &[f64]| -> Vec<f64> {
        let term = |from: usize, to: usize| row[from] * 0.5f64.powi(from as i32) * mixing[from * columns + to];
        (0..columns).map(|to| (0..columns).map(|from| term(from, to)).sum()).collect()
    };
    random(rows * columns, 2).chunks(columns).map(mixed).collect()
}

fn matrix(rows: &[Vec<f64>]) -> Array {
    Array::from_vec(rows.concat(), &[rows.len(), rows[0].len()])
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The leading variances and components, by power iteration on centred rows from which each is then removed.
fn reference(rows: &[Vec<f64>], count: usize) -> (Vec<f64>, Vec<f64>) {
    let columns = 0..rows[0].len();
    let combined = |rows: &[Vec<f64>], weight: &dyn Fn(&[f64]) -> f64| -> Vec<f64> {
        let weights: Vec<_> = rows.iter().map(|row| weight(row)).collect();
        columns
            .clone()
            .map(|column| rows.iter().zip(&weights).map(|(row, weight)| row[column] * weight).sum())
            .collect()
    };
    let less = |row: &[f64], scale: f64, other: &[f64]| row.iter().zip(other).map(|(a, b)| a - scale * b).collect();
    let mean = combined(rows, &|_| 1.0 / rows.len() as f64);
    let mut rest: Vec<Vec<f64>> = rows.iter().map(|row| less(row, 1.0, &mean)).collect();
    let (mut variances, mut components) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let (mut direction, mut length) = (random(columns.len(), 3), 0.0);
        for _ in 0..300 {
            direction = combined(&rest, &|row| dot(row, &direction));
            length = dot(&direction, &direction).sqrt();
            let largest = direction.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap();
            direction.iter_mut().for_each(|entry| *entry /= length.copysign(largest));
        }
        rest = rest.iter().map(|row| less(row, dot(row, &direction), &direction)).collect();
        variances.push(length / (rows.len() - 1) as f64);
        components.extend(direction);
    }
    (variances, components)
}

#[track_caller]
fn check_fit(data: &Array, rows: &[Vec<f64>], tolerance: f64) -> PcaModel {
    let (model, (variances, components)) = (Pca::new(2).fit(data).unwrap(), reference(rows, 2));
    assert_close(&model.explained_variance().to_vec(), &variances, tolerance);
    assert_close(&model.components().to_vec(), &components, tolerance);
    model
}

fn values(array: Array) -> Vec<f64> {
    array.compute().unwrap().to_vec()
}

#[test]
fn tall_and_wide_data_match_the_reference_at_any_offset() {
    for rows in [samples(700, 5), samples(6, 20)] {
        let x = matrix(&rows);
        check_fit(&x, &rows, 1e-10);
        let far = check_fit(&(&x + 1e9), &rows, 1e-6);
        assert_close(&far.mean().to_vec(), &values(x.mean(0) + 1e9), 1e-15);
        let single = check_fit(&(x + 3).astype(DType::F32), &rows, 1e-4);
        assert_eq!([single.components().dtype(), single.singular_values().dtype()], [DType::F32; 2]);
    }
}

#[test]
fn the_attributes_agree_with_one_another() {
    let x = matrix(&samples(300, 4));
    let (all, two) = (Pca::default().fit(&x).unwrap(), Pca::new(2).fit(&x).unwrap());
    let (variances, total) = (all.explained_variance().to_vec::<f64>(), values(x.var(0, 1.0).sum(..))[0]);
    assert_close(&two.explained_variance_ratio().to_vec(), &[variances[0] / total, variances[1] / total], 1e-12);
    assert_close(&two.singular_values().to_vec(), &values(two.transform(&x).square().sum(0).sqrt()), 1e-12);
    assert_close(&[two.noise_variance(), all.noise_variance()], &[(variances[2] + variances[3]) / 2.0, 0.0], 1e-12);

    let kept = |share| Pca::new(Components::VarianceFraction(share)).fit(&x).unwrap().components().shape()[0];
    assert_eq!([kept(variances[0] / total - 1e-6), kept(variances[0] / total + 1e-6)], [1, 2]);

    let white = Pca::default().whiten(true).fit(&x).unwrap();
    assert_close(&values(white.transform(&x).var(0, 1.0)), &[1.0; 4], 1e-9);
    assert_close(&values(white.inverse_transform(&white.transform(&x))), &values(x), 1e-12);
}

#[test]
fn components_beyond_the_rank_are_still_orthonormal() {
    let wide = matrix(&samples(3, 9));
    for x in [Array::concat(&[&wide, &wide], 0), Array::ones(&[6, 9], DType::F64), Array::ones(&[9, 6], DType::I8)] {
        let model = Pca::default().fit(&x).unwrap();
        assert_close(&values(gram_rows(&model.components().into())), &values(Array::eye(6, 6, 0, DType::F64)), 1e-10);
        assert_close(&values(model.inverse_transform(&model.transform(&x))), &values(x), 1e-10);
    }
}

#[test]
fn a_file_is_read_again_only_if_its_first_rows_mislead() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    let mut rows = samples(40_000, 3);
    rows.iter_mut().for_each(|row| row.push(0.1));
    for passes in [1.0, 2.0] {
        girih::save(&path, &matrix(&rows)).unwrap();
        let limited = girih::Options::new().memory(1_000_000);
        limited.scope(|| check_fit(&girih::open(&path).unwrap(), &rows, 1e-9));
        assert_close(&[last_run().unwrap().bytes_read() as f64 / 1_280_000.0], &[passes], 0.05);
        rows[..256].iter_mut().for_each(|row| row[0] += 30.0);
    }
}

#[test]
fn very_wide_data_needs_no_matrix_of_columns_by_columns() {
    let x = counting(&[6, 1]) * (Array::arange(0, 70_000, 1) % 69_999).equal(0);
    let model = girih::Options::new().memory(16_000_000).scope(|| Pca::new(1).fit(&x)).unwrap();
    assert_close(&model.explained_variance().to_vec(), &[7.0], 1e-12);
}

#[test]
fn bad_input_is_refused() {
    let x = counting(&[4, 3]);
    for bad in [NAN, INFINITY] {
        let spoiled = x.equal(7).select(bad, &x);
        assert_error(Pca::new(1).fit(&spoiled), Error::Value, "NaN");
        assert_error(Pca::new(1).fit(&spoiled.transpose()), Error::Value, "NaN");
    }
    assert_error(Pca::new(0).fit(&x), Error::Value, "from 1 to 3");
    assert_error(Pca::new(4).fit(&x), Error::Value, "not 4");
    assert_error(Pca::new(Components::VarianceFraction(1.0)).fit(&x), Error::Value, "between 0 and 1");
    assert_error(Pca::new(1).fit(&x.at(..1)), Error::Value, "2 rows");
    assert_error(Pca::new(1).fit(&x.at(0)), Error::Value, "matrix");
    refused(Pca::new(1).fit(&x).unwrap().transform(&x.at((.., ..1))), Error::Value, "needs 3");
}
