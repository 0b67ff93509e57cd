// Thirty-one cycles.
module girih_float_divide (
    input logic clock, enable,
    input logic [31:0] left, right,
    output logic [31:0] result
);
  wire [23:0] a_mantissa, b_mantissa, rest;
  wire [9:0] a_exponent, b_exponent, exponent;
  wire [26:0] quotient;
  wire a_zero, a_infinite, a_nan, b_zero, b_infinite, b_nan, sign, is_zero, is_infinite, is_nan;
  girih_float_unpack #(1) first (left, a_mantissa, a_exponent, a_zero, a_infinite, a_nan);
  girih_float_unpack #(1) second (right, b_mantissa, b_exponent, b_zero, b_infinite, b_nan);
  logic [23:0] dividend, divisor;
  always_ff @(posedge clock) if (enable) {dividend, divisor} <= {a_mantissa, b_mantissa};
  girih_divider #(24, 27) divider (clock, enable, dividend >> 1, divisor, {dividend[0], 26'b0}, quotient, rest);
  wire is_invalid = a_nan || b_nan || a_zero && b_zero || a_infinite && b_infinite;
  girih_delay #(14, 28) beside (
      clock, enable,
      {a_exponent - b_exponent + 10'd127, left[31] != right[31], b_infinite, a_infinite || b_zero, is_invalid},
      {exponent, sign, is_zero, is_infinite, is_nan});
  wire [27:0] mantissa = is_zero ? '0 : {quotient, rest != 0};
  girih_float_pack #(28) pack (.*);
endmodule
