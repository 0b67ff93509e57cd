// In one cycle, a whole number. By MODE: towards zero, down, up, or the nearest and the even one at a tie.
module girih_float_round #(
    parameter int MODE = 0
) (
    input logic clock, enable,
    input logic [31:0] value,
    output logic [31:0] result
);
  wire [7:0] exponent = value[30:23];
  wire is_small = exponent < 127;
  wire [30:0] unit = exponent >= 150 ? 31'd1 : 31'd1 << 8'd150 - exponent;
  wire [30:0] fraction = is_small ? value[30:0] : value[30:0] & unit - 1'b1, half = is_small ? 31'h3f000000 : unit >> 1;
  wire is_odd = !is_small && (value[30:0] & unit) != 0;
  wire is_nearer = fraction > half || fraction == half && is_odd;
  wire grows = fraction != 0 && (MODE == 3 ? is_nearer : MODE == 2 ? !value[31] : MODE == 1 && value[31]);
  wire [30:0] truncated = value[30:0] ^ fraction, grown = is_small ? 31'h3f800000 : truncated + unit;
  always_ff @(posedge clock) if (enable) result <= {value[31], grows ? grown : truncated};
endmodule
