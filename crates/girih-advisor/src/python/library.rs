//! What is known of Python's built-in functions, of `math` and of NumPy, by full name.

use std::f64::consts;

use girih::internal::{BINARY_FUNCTIONS, UNARY_FUNCTIONS};
use girih_tile::DType;

use crate::model::Operator;

const MATH_OF_ONE: &str = "sqrt cbrt exp exp2 expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh \
                           acosh atanh fabs floor ceil trunc isnan isinf isfinite degrees radians";
const MATH_OF_TWO: &str = "atan2 hypot copysign pow fmod log gcd lcm";
/// The functions that the translator writes out itself.
const SPECIAL: &str = "builtins.range builtins.len builtins.min builtins.max builtins.enumerate builtins.zip \
                       builtins.reversed builtins.divmod numpy.zeros numpy.ones numpy.empty numpy.full numpy.zeros_like \
                       numpy.ones_like numpy.empty_like numpy.full_like numpy.copy numpy.clip";
/// Functions and methods that are not modelled, but change nothing.
const HARMLESS: &str = "sum any all sorted str repr tuple list dict set isinstance ord chr complex round dot vdot inner outer \
                        matmul einsum mean std var median prod min max amin amax argmin argmax cumsum where array asarray \
                        arange linspace eye concatenate stack count_nonzero norm inv det solve reshape ravel flatten \
                        transpose astype item get keys values items tolist";
/// Those of them that go through whole arrays, and can store their result in a further argument.
const OVER_ARRAYS: &str = "sum any all dot vdot inner outer matmul mean std var median prod min max amin amax argmin argmax \
                           cumsum concatenate stack count_nonzero norm";
const VIEWS: &str = "T flat reshape ravel transpose view asarray swapaxes diagonal squeeze";
const NUMPY_SPELLINGS: [(&str, &str); 16] = [
    ("absolute", "abs"),
    ("fabs", "abs"),
    ("arcsin", "asin"),
    ("arccos", "acos"),
    ("arctan", "atan"),
    ("arcsinh", "asinh"),
    ("arccosh", "acosh"),
    ("arctanh", "atanh"),
    ("arctan2", "atan2"),
    ("power", "pow"),
    ("mod", "remainder"),
    ("true_divide", "divide"),
    ("rint", "round"),
    ("invert", "bitwise_invert"),
    ("left_shift", "bitwise_left_shift"),
    ("right_shift", "bitwise_right_shift"),
];

fn find(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_whitespace().find(|own| *own == name)
}

/// The operator that a call with so many arguments is.
pub fn operator(name: &str, count: usize) -> Option<Operator> {
    match (name.split_once('.')?, count) {
        (("builtins", "abs"), 1) => Some(Operator::Abs),
        (("builtins", "int"), 1) => Some(Operator::ToInteger),
        (("builtins", "float"), 1) => Some(Operator::ToFloat),
        (("builtins", "bool"), 1) => Some(Operator::ToBool),
        (("builtins", "round"), 1) => Some(Operator::Round),
        (("builtins", "pow"), 2) => Some(Operator::Power),
        (("math", name), 1) => find(MATH_OF_ONE, name).map(Operator::Math),
        (("math", name), 2) => find(MATH_OF_TWO, name).map(Operator::Math),
        (("numpy", own), 1 | 2) => {
            let standard = NUMPY_SPELLINGS.iter().find(|(spelling, _)| *spelling == own).map_or(own, |pair| pair.1);
            let found = match count {
                1 => UNARY_FUNCTIONS.iter().map(|pair| pair.0).find(|name| *name == standard),
                _ => BINARY_FUNCTIONS.iter().map(|pair| pair.0).find(|name| *name == standard),
            };
            found.map(Operator::NumPy).or(dtype(name).filter(|_| count == 1).map(Operator::Cast))
        }
        _ => None,
    }
}

pub fn constant(name: &str) -> Option<f64> {
    match name.strip_prefix("math.").or(name.strip_prefix("numpy."))? {
        "pi" => Some(consts::PI),
        "tau" => Some(consts::TAU),
        "e" => Some(consts::E),
        "inf" => Some(f64::INFINITY),
        "nan" => Some(f64::NAN),
        _ => None,
    }
}

pub fn dtype(name: &str) -> Option<DType> {
    match name.strip_prefix("builtins.").or(name.strip_prefix("numpy."))? {
        "int" | "intp" | "int_" => Some(DType::I64),
        "float" | "double" => Some(DType::F64),
        "bool_" => Some(DType::Bool),
        name => DType::from_name(name),
    }
}

pub fn is_harmless(name: &str) -> bool {
    let (module, own) = name.rsplit_once('.').unwrap_or(("", name));
    matches!(module, "math" | "cmath")
        || matches!(module, "" | "builtins" | "numpy" | "numpy.linalg") && find(HARMLESS, own).is_some()
}

pub fn is_known(name: &str) -> bool {
    find(SPECIAL, name).is_some()
        || (1..=2).any(|count| operator(name, count).is_some())
        || constant(name).is_some()
        || name.starts_with("builtins.") && is_harmless(name)
}

pub fn takes_arrays(name: &str) -> bool {
    find(OVER_ARRAYS, name.rsplit('.').next().unwrap_or(name)).is_some()
}

/// For an attribute, a method or a function of NumPy.
pub fn gives_view(name: &str) -> bool {
    find(VIEWS, name).is_some()
}
