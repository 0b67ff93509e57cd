// Five cycles.
module girih_float_add (
    input logic clock, enable,
    input logic [31:0] left, right,
    output logic [31:0] result
);
  wire swaps = left[30:0] < right[30:0];
  wire [31:0] a = swaps ? right : left, b = swaps ? left : right;
  wire [23:0] a_mantissa, b_mantissa;
  wire [9:0] a_exponent, b_exponent, exponent;
  wire a_zero, a_infinite, a_nan, b_zero, b_infinite, b_nan, sign, is_infinite, is_nan;
  girih_float_unpack greater (a, a_mantissa, a_exponent, a_zero, a_infinite, a_nan);
  girih_float_unpack lesser (b, b_mantissa, b_exponent, b_zero, b_infinite, b_nan);
  wire differ = left[31] != right[31], cancel = differ && left[30:0] == right[30:0];
  logic [27:0] major, minor, sum;
  logic [9:0] gap;
  logic subtracts;
  // The last of three further bits says whether any that was shifted out was set.
  wire [27:0] aligned = minor >> gap | 28'((minor & ~({28{1'b1}} << gap)) != 0);
  always_ff @(posedge clock)
    if (enable) begin
      {major, minor} <= {1'b0, a_mantissa, 3'b0, 1'b0, b_mantissa, 3'b0};
      {gap, subtracts} <= {a_exponent - b_exponent, differ};
      sum <= subtracts ? major - aligned : major + aligned;
    end
  girih_delay #(13, 2) beside (
      clock, enable, {a_exponent + 1'b1, a[31] && !cancel, a_infinite, a_nan || a_infinite && cancel},
      {exponent, sign, is_infinite, is_nan});
  girih_float_pack #(28) pack (clock, enable, sign, is_infinite, is_nan, exponent, sum, result);
endmodule
