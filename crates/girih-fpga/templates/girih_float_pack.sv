// In three cycles, the float32 nearest to a mantissa whose top bit is worth 2 ** (exponent - 127), and the even one at a
// tie. The exponent has a sign. WIDTH is at least 26.
module girih_float_pack #(
    parameter int WIDTH = 28
) (
    input logic clock, enable, sign, is_infinite, is_nan,
    input logic [9:0] exponent,
    input logic [WIDTH-1:0] mantissa,
    output logic [31:0] result
);
  wire [5:0] counted;
  girih_leading_zeros #(WIDTH) leading (mantissa, counted);
  logic [WIDTH-1:0] held;
  logic [9:0] room, drop;
  logic [5:0] zeros;
  logic [2:0] flags;
  logic is_zero;
  wire [9:0] spare = room - 10'(zeros);
  wire is_normal = !is_zero && !room[9] && !spare[9];
  wire [WIDTH-1:0] shifted = room[9] ? held >> drop : held << (room[8:6] == 0 && room[5:0] < zeros ? room[5:0] : zeros);
  wire is_inexact = room[9] && (held & ~({WIDTH{1'b1}} << drop)) != 0;
  logic [30:0] truncated;
  logic is_negative, is_huge, is_invalid, has_half, has_more;
  always_ff @(posedge clock)
    if (enable) begin
      {held, zeros, is_zero, flags} <= {mantissa, counted, mantissa == 0, sign, is_infinite, is_nan};
      {room, drop} <= {exponent - 10'd1, 10'd1 - exponent};
      truncated <= {is_normal ? spare[7:0] + 8'd1 : 8'd0, shifted[WIDTH-2-:23]};
      {has_half, has_more} <= {shifted[WIDTH-25], shifted[WIDTH-26:0] != 0 || is_inexact};
      {is_negative, is_huge, is_invalid} <= flags | {1'b0, is_normal && spare >= 254, 1'b0};
      if (is_invalid) result <= 32'h7fc00000;
      else if (is_huge) result <= {is_negative, 31'h7f800000};
      else result <= {is_negative, truncated + 31'(has_half && (has_more || truncated[0]))};
    end
endmodule
