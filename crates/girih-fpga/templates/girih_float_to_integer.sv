// In two cycles, the nearest integer towards zero that the type has, or zero for NaN.
module girih_float_to_integer #(
    parameter int WIDTH = 32,
    parameter int IS_SIGNED = 1
) (
    input logic clock, enable,
    input logic [31:0] value,
    output logic [WIDTH-1:0] result
);
  localparam int BITS = WIDTH - IS_SIGNED;
  wire [WIDTH-1:0] greatest = {WIDTH{1'b1}} >> IS_SIGNED;
  wire [WIDTH+22:0] shifted = (WIDTH + 23)'({1'b1, value[22:0]}) << value[30:23] - 8'd127;
  logic [WIDTH-1:0] magnitude;
  logic sign, is_zero, is_huge;
  always_ff @(posedge clock)
    if (enable) begin
      {sign, magnitude, is_huge} <= {value[31], shifted[23+:WIDTH], value[30:23] >= 8'(127 + BITS)};
      is_zero <= value[30:23] < 127 || value[30:0] > 31'h7f800000 || value[31] && IS_SIGNED == 0;
      if (is_zero) result <= '0;
      else if (is_huge) result <= sign ? ~greatest : greatest;
      else result <= sign ? -magnitude : magnitude;
    end
endmodule
