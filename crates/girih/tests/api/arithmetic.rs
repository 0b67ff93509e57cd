//! Creation, promotion and the element-wise functions.

use girih::DType::*;
use girih::internal::{BINARY_FUNCTIONS, UNARY_FUNCTIONS, interpret};
use girih::{Array, DType, Error, f16, result_type};

use crate::support::*;

#[test]
fn arrays_are_created_from_formulas() {
    check(Array::zeros(&[1, 2], I8), &[1, 2], &[0, 0]);
    check(Array::ones(&[], Bool), &[], &[1]);
    check(Array::full(&[3], 2.5, F16), &[3], &[2.5; 3]);
    check(Array::eye(2, 3, 1, F32), &[2, 3], &[0, 1, 0, 0, 0, 1]);
    check_exact(Array::arange(7, -2, -3), &[7i64, 4, 1]);
    check_exact(Array::arange(0, 1, 0.25), &[0.0, 0.25, 0.5, 0.75]);
    check_exact::<i64>(Array::arange(3, 0, 2), &[]);
    refused(Array::arange(0, 3, 0), Error::Value, "zero");
    refused(Array::arange(0, INFINITY, 1), Error::Value, "finite");
    refused(Array::full(&[1], 300, U8), Error::Value, "300");
    refused(Array::from_vec(vec![1.0; 5], &[2, 3]), Error::Value, "(2, 3)");
    refused(Array::zeros(&[1 << 40, 1 << 40], F32), Error::Value, "too many");
}

#[test]
fn operators_broadcast_and_take_numbers_on_either_side() {
    let (x, column) = (counting(&[2, 3]), Array::from_vec(vec![10.0, 20.0], &[2, 1]));
    check(&x + &column, &[2, 3], &[10, 11, 12, 23, 24, 25]);
    check(1.0 - 2 * &x / 4, &[2, 3], &[1.0, 0.5, 0.0, -0.5, -1.0, -1.5]);
    check(-vector(&[1.0, 2.0, 3.0]) * column, &[2, 3], &[-10, -20, -30, -20, -40, -60]);
    let k = vector(&[-7i32, 6]);
    check_exact(&k % 4, &[1, 2]);
    check_exact(k.floor_divide(4), &[-2, 1]);
    check_exact(((((&k << 2) >> 1) & 14) | 1) ^ !&k, &[3 ^ 6, 13 ^ -7]);
    check_exact(&k / 4, &[-1.75, 1.5]);
    check(Array::zeros(&[0, 3], F64) + counting(&[1, 3]), &[0, 3], &[0; 0]);
}

#[test]
fn an_error_passes_through_later_operations() {
    let failed = (counting(&[2, 3]) + counting(&[4])).exp().sum(0).at(0);
    assert_error(failed.shape(), Error::Value, "(2, 3) and (4,)");
    assert_error(failed.compute(), Error::Value, "broadcast");
    refused(vector(&[1.0]) & 1, Error::Type, "float64");
    refused(-vector(&[1.0]).less(2), Error::Type, "bool");
    refused(vector(&[2i32]).pow(-1), Error::Value, "negative");
}

#[test]
fn types_are_promoted_as_in_numpy() {
    let of = |dtype| Array::zeros(&[1], dtype);
    let pairs = [
        (Bool, I8, I8),
        (I8, U8, I16),
        (I32, U16, I32),
        (I8, U64, F64),
        (U8, F16, F16),
        (I16, F16, F32),
        (I32, F32, F64),
    ];
    for (left, right, expected) in pairs {
        assert_eq!([result_type(&[of(left), of(right)]), (of(right) * of(left)).dtype()], [Ok(expected), Ok(expected)]);
    }
    let with_numbers =
        [(of(F32) * 2.5, F32), (of(U8) + 1, U8), (of(I8) * 0.5, F64), (of(Bool) + 1, I64), (of(F16) + 1, F16)];
    let others =
        [(of(U8) / 300, F64), (of(F32) * Array::scalar(2.0), F64), (of(I16).sqrt(), F32), (of(I8).floor(), I8)];
    for (array, expected) in with_numbers.into_iter().chain(others) {
        assert_eq!(array.dtype(), Ok(expected));
    }
    refused(of(U8) + -1, Error::Value, "-1 is out of range for uint8");
}

#[test]
fn integers_of_any_types_compare_exactly() {
    let signed = vector(&[-1, i64::MAX, i64::MAX, 5]);
    let unsigned = vector(&[u64::MAX, i64::MAX as u64 + 1, i64::MAX as u64, 4]);
    check_exact(signed.less(&unsigned), &[1u8, 1, 0, 0]);
    check_exact(unsigned.less_equal(&signed), &[0u8, 0, 1, 1]);
    check_exact(signed.equal(&unsigned), &[0u8, 0, 1, 0]);
    check_exact(unsigned.not_equal(&signed), &[1u8, 1, 0, 1]);
    check_exact(unsigned.greater(-1) & unsigned.less(1i128 << 64) & signed.less(1u64 << 63), &[1u8; 4]);
    check_exact(vector(&[255u8]).less(300), &[1u8]);
}

#[test]
fn float16_is_rounded_after_each_operation() {
    let x = vector(&[f16::from_f32(2048.0)]);
    check_exact(&x + 1 + 1, &[f16::from_f32(2048.0)]);
    check_exact(x.sqrt(), &[f16::from_f32(2048f32.sqrt())]);
}

#[test]
fn each_function_has_its_value() {
    let x = 0.375f64;
    #[rustfmt::skip]
    let unary = [
        ("positive", x), ("negative", -x), ("abs", x), ("sign", 1.0), ("signbit", 0.0), ("square", x * x),
        ("reciprocal", 1.0 / x), ("sqrt", x.sqrt()), ("exp", x.exp()), ("expm1", x.exp_m1()), ("log", x.ln()),
        ("log1p", x.ln_1p()), ("log2", x.log2()), ("log10", x.log10()), ("sin", x.sin()), ("cos", x.cos()),
        ("tan", x.tan()), ("asin", x.asin()), ("acos", x.acos()), ("atan", x.atan()), ("sinh", x.sinh()),
        ("cosh", x.cosh()), ("tanh", x.tanh()), ("asinh", x.asinh()), ("acosh", NAN), ("atanh", x.atanh()),
    ];
    for (name, expected) in unary {
        let (_, function) = UNARY_FUNCTIONS.iter().find(|(known, _)| *known == name).unwrap();
        check(function(&vector(&[x])), &[1], &[expected]);
    }
    let halves = vector(&[-1.5, 2.5]);
    let rounded = [halves.floor(), halves.ceil(), halves.trunc(), halves.round()];
    check(Array::concat(&rounded, 0), &[8], &[-2, 2, -1, 3, -1, 2, -2, 2]);
    let pairs = [halves.atan2(2), halves.hypot(2), halves.copysign(-1), halves.minimum(NAN), halves.maximum(0)];
    let expected = [(-1.5f64).atan2(2.0), 2.5f64.atan2(2.0), 2.5, 10.25f64.sqrt(), -1.5, -2.5, NAN, NAN, 0.0, 2.5];
    check(Array::concat(&pairs, 0), &[10], &expected);
    let powers = [0.0, 1.0, 2.0, -1.0, 3.0].map(|exponent| vector(&[4.0]).pow(exponent));
    check(Array::concat(&powers, 0), &[5], &[1.0, 4.0, 16.0, 0.25, 64.0]);
}

#[test]
fn conditions_classify_and_choose() {
    let x = vector(&[0.0, NAN, -INFINITY, 3.0]);
    check(Array::stack(&[x.isnan(), x.isinf(), x.isfinite()], 0), &[3, 4], &[0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1]);
    check_exact(x.logical_not(), &[1u8, 0, 0, 0]);
    check_exact(x.logical_and(x.greater_equal(3)).logical_or(x.isnan()).logical_xor(true), &[1u8, 0, 1, 0]);
    check(x.isfinite().select(&x, -1), &[4], &[0, -1, -1, 3]);
    check(x.clip(1, 2), &[4], &[1.0, NAN, 1.0, 2.0]);
    check_exact(x.astype(I8), &[0i8, 0, -128, 3]);
}

#[test]
fn every_function_on_every_type_is_a_valid_program_or_a_type_error() {
    let operands = DType::ALL.map(|dtype| Array::ones(&[2], dtype));
    let numbers = [Array::from(true), 1.into(), 1.5.into()];
    let all = || operands.iter().chain(&numbers);
    let unary = UNARY_FUNCTIONS.iter().flat_map(|(name, function)| all().map(move |x| (name, function(x))));
    let pairs = || all().flat_map(|x| all().map(move |y| (x, y)));
    let binary = BINARY_FUNCTIONS.iter().flat_map(|(name, function)| pairs().map(move |(x, y)| (name, function(x, y))));
    for (name, result) in unary.chain(binary) {
        match interpret(&[&result]) {
            Ok(computed) => assert_eq!(Ok(computed[0].dtype()), result.dtype(), "{name}"),
            Err(error) => assert!(matches!(error, Error::Type(_)), "{name}: {error}"),
        }
    }
}
