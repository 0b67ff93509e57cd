// In WIDTH + 2 cycles, the quotient rounded down or else the remainder with the divisor's sign. A divisor of 0 gives 0.
module girih_integer_divide #(
    parameter int WIDTH = 32,
    parameter int IS_SIGNED = 1,
    parameter int GIVES_REMAINDER = 0
) (
    input logic clock, enable,
    input logic [WIDTH-1:0] left, right,
    output logic [WIDTH-1:0] result
);
  wire is_below = IS_SIGNED != 0 && left[WIDTH-1], by_below = IS_SIGNED != 0 && right[WIDTH-1];
  wire differ, is_turned, is_by_zero;
  wire [WIDTH-1:0] quotient, rest, by;
  logic [WIDTH-1:0] dividend, divisor;
  wire wraps = differ && rest != 0;
  wire [WIDTH-1:0] remainder = wraps ? by - rest : rest;
  girih_divider #(WIDTH, WIDTH) divider (clock, enable, {WIDTH{1'b0}}, divisor, dividend, quotient, rest);
  girih_delay #(WIDTH, WIDTH) divisors (clock, enable, divisor, by);
  girih_delay #(3, WIDTH + 1) signs (
      clock, enable, {is_below != by_below, by_below, right == 0}, {differ, is_turned, is_by_zero});
  always_ff @(posedge clock)
    if (enable) begin
      dividend <= is_below ? -left : left;
      divisor <= by_below ? -right : right;
      if (is_by_zero) result <= '0;
      else if (GIVES_REMAINDER != 0) result <= is_turned ? -remainder : remainder;
      else result <= wraps ? ~quotient : differ ? -quotient : quotient;
    end
endmodule
