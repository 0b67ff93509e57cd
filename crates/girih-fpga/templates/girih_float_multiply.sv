// Four cycles.
module girih_float_multiply (
    input logic clock, enable,
    input logic [31:0] left, right,
    output logic [31:0] result
);
  wire [23:0] a_mantissa, b_mantissa;
  wire [9:0] a_exponent, b_exponent;
  wire a_zero, a_infinite, a_nan, b_zero, b_infinite, b_nan;
  girih_float_unpack first (left, a_mantissa, a_exponent, a_zero, a_infinite, a_nan);
  girih_float_unpack second (right, b_mantissa, b_exponent, b_zero, b_infinite, b_nan);
  logic [47:0] mantissa;
  logic [9:0] exponent;
  logic sign, is_infinite, is_nan;
  always_ff @(posedge clock)
    if (enable) begin
      mantissa <= a_mantissa * b_mantissa;
      exponent <= a_exponent + b_exponent - 10'd126;
      {sign, is_infinite} <= {left[31] != right[31], a_infinite || b_infinite};
      is_nan <= a_nan || b_nan || a_infinite && b_zero || a_zero && b_infinite;
    end
  girih_float_pack #(48) pack (.*);
endmodule
