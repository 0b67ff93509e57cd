//! Small arrays, and checks of what is computed from them.

use girih::internal::interpret;
use girih::{Array, DType, Element, Error, HostArray};

pub const NAN: f64 = f64::NAN;
pub const INFINITY: f64 = f64::INFINITY;

pub fn vector<T: Element>(values: &[T]) -> Array {
    Array::from_vec(values.to_vec(), &[values.len()])
}

/// 0, 1, 2 and so on, as float64 in memory.
pub fn counting(shape: &[usize]) -> Array {
    Array::from_vec((0..shape.iter().product()).map(|value: usize| value as f64).collect(), shape)
}

/// Repeatable values between -1 and 1.
pub fn random(count: usize, seed: u64) -> Vec<f64> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    };
    (0..count).map(|_| next()).collect()
}

/// The array by the plain interpreter and by the engine, each with the shape and the type that it was built with.
#[track_caller]
fn both_ways(array: &Array) -> [HostArray; 2] {
    let results = [interpret(&[array]).unwrap().remove(0), array.compute().unwrap()];
    for result in &results {
        assert_eq!((result.shape(), result.dtype()), (array.shape().unwrap(), array.dtype().unwrap()));
    }
    results
}

/// Each value is right to within rounding in the array's type.
#[track_caller]
pub fn check(array: Array, shape: &[usize], expected: &[impl Into<f64> + Copy]) {
    let expected: Vec<f64> = expected.iter().map(|&value| value.into()).collect();
    for result in both_ways(&array) {
        assert_eq!(result.shape(), shape);
        assert_close(&result.to_vec(), &expected, if result.dtype() == DType::F64 { 1e-13 } else { 1e-6 });
    }
}

/// The type and the values of a vector, exactly.
#[track_caller]
pub fn check_exact<T: Element + PartialEq + std::fmt::Debug>(array: Array, expected: &[T]) {
    for result in both_ways(&array) {
        assert_eq!(result.as_slice::<T>().unwrap(), expected);
    }
}

/// Within `tolerance` of the largest finite value expected. NaN matches NaN.
#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().filter(|value| value.is_finite()).fold(0.0, |scale, value| value.abs().max(scale));
    let agree = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * scale;
    assert!(got.len() == expected.len() && got.iter().zip(expected).all(agree), "got {got:?}, expected {expected:?}");
}

/// The error is of this variant, and its message has this in it.
#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(result: girih::Result<T>, kind: fn(String) -> Error, part: &str) {
    let error = result.unwrap_err();
    assert_eq!(std::mem::discriminant(&error), std::mem::discriminant(&kind(String::new())), "{error:?}");
    assert!(error.to_string().contains(part), "{error:?} lacks {part:?}");
}

/// The array fails as it is built.
#[track_caller]
pub fn refused(array: Array, kind: fn(String) -> Error, part: &str) {
    assert_error(array.check(), kind, part);
}

/// The array is built, and fails when it is computed.
#[track_caller]
pub fn fails_when_computed(array: Array, kind: fn(String) -> Error, part: &str) {
    assert_error(interpret(&[array.check().unwrap()]), kind, part);
    assert_error(array.compute(), kind, part);
}
