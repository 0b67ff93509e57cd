// A float32 is mantissa * 2 ** (exponent - 150). If it NORMALISES, the mantissa of a subnormal starts with a 1 too.
module girih_float_unpack #(
    parameter int NORMALISES = 0
) (
    input logic [31:0] value,
    output logic [23:0] mantissa,
    output logic [9:0] exponent,
    output logic is_zero, is_infinite, is_nan
);
  wire is_normal = value[30:23] != 0;
  wire [5:0] zeros;
  if (NORMALISES != 0) begin : counted
    girih_leading_zeros #(24) leading ({is_normal, value[22:0]}, zeros);
  end else begin : uncounted
    assign zeros = 0;
  end
  assign mantissa = {is_normal, value[22:0]} << zeros;
  assign exponent = (is_normal ? 10'(value[30:23]) : 10'd1) - 10'(zeros);
  assign is_zero = value[30:0] == 0;
  assign is_infinite = &value[30:23] && value[22:0] == 0;
  assign is_nan = &value[30:23] && value[22:0] != 0;
endmodule
