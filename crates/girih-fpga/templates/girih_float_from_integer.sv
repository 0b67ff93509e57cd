// Four cycles.
module girih_float_from_integer #(
    parameter int WIDTH = 32,
    parameter int IS_SIGNED = 1
) (
    input logic clock, enable,
    input logic [WIDTH-1:0] value,
    output logic [31:0] result
);
  localparam int WIDE = WIDTH > 32 ? WIDTH : 32;
  wire is_negative = IS_SIGNED != 0 && value[WIDTH-1];
  logic [WIDTH-1:0] magnitude;
  logic sign;
  always_ff @(posedge clock) if (enable) {sign, magnitude} <= {is_negative, is_negative ? -value : value};
  girih_float_pack #(WIDE) pack (clock, enable, sign, 1'b0, 1'b0, 10'(126 + WIDE), WIDE'(magnitude), result);
endmodule
