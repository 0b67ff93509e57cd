//! Rust's operators on arrays, references to arrays and numbers.

use std::ops;

use super::Array;

macro_rules! binary_operators {
    ($($operator:ident $function:ident => $method:ident,)*) => {$(
        binary_operators!(@array $operator $function $method: Array, &Array);
        // With one integer and one float type on the left, a literal there needs no suffix.
        binary_operators!(@number $operator $function $method: i64, Array; i64, &Array; f64, Array; f64, &Array);
    )*};
    (@array $operator:ident $function:ident $method:ident: $($left:ty),*) => {$(
        impl<Right: Into<Array>> ops::$operator<Right> for $left {
            type Output = Array;

            fn $function(self, right: Right) -> Array {
                Array::$method(&self, right)
            }
        }
    )*};
    (@number $operator:ident $function:ident $method:ident: $($left:ty, $right:ty);*) => {$(
        impl ops::$operator<$right> for $left {
            type Output = Array;

            fn $function(self, right: $right) -> Array {
                Array::$method(&self.into(), right)
            }
        }
    )*};
}

binary_operators! {
    Add add => add,
    Sub sub => subtract,
    Mul mul => multiply,
    Div div => divide,
    Rem rem => remainder,
    BitAnd bitand => bitwise_and,
    BitOr bitor => bitwise_or,
    BitXor bitxor => bitwise_xor,
    Shl shl => bitwise_left_shift,
    Shr shr => bitwise_right_shift,
}

macro_rules! unary_operator {
    ($operator:ident $function:ident => $method:ident: $($operand:ty),*) => {$(
        impl ops::$operator for $operand {
            type Output = Array;

            fn $function(self) -> Array {
                self.$method()
            }
        }
    )*};
}

unary_operator!(Neg neg => negative: Array, &Array);
unary_operator!(Not not => bitwise_invert: Array, &Array);
