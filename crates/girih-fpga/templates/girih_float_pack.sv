// In two cycles, the float32 nearest to a mantissa whose top bit is worth 2 ** (exponent - 127), and the even one at a
// tie. The exponent has a sign. WIDTH is at least 26.
module girih_float_pack #(
    parameter int WIDTH = 28
) (
    input logic clock, enable, sign, is_infinite, is_nan,
    input logic [9:0] exponent,
    input logic [WIDTH-1:0] mantissa,
    output logic [31:0] result
);
  wire [5:0] zeros;
  girih_leading_zeros #(WIDTH) leading (mantissa, zeros);
  wire [9:0] room = exponent - 1'b1, drop = -room, field = exponent - 10'(zeros);
  wire is_normal = mantissa != 0 && !room[9] && room >= 10'(zeros);
  wire [WIDTH-1:0] shifted = room[9] ? mantissa >> drop : mantissa << (is_normal ? zeros : room[5:0]);
  wire is_inexact = room[9] && (mantissa & ~({WIDTH{1'b1}} << drop)) != 0;
  logic [30:0] truncated;
  logic is_negative, is_huge, is_invalid, has_half, has_more;
  always_ff @(posedge clock)
    if (enable) begin
      truncated <= {is_normal ? field[7:0] : 8'd0, shifted[WIDTH-2-:23]};
      {has_half, has_more} <= {shifted[WIDTH-25], shifted[WIDTH-26:0] != 0 || is_inexact};
      {is_negative, is_huge, is_invalid} <= {sign, is_infinite || is_normal && field >= 255, is_nan};
      if (is_invalid) result <= 32'h7fc00000;
      else if (is_huge) result <= {is_negative, 31'h7f800000};
      else result <= {is_negative, truncated + 31'(has_half && (has_more || truncated[0]))};
    end
endmodule
