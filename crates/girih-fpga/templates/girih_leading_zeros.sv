// For a value that is not zero, of at most 64 bits.
module girih_leading_zeros #(
    parameter int WIDTH = 32
) (
    input logic [WIDTH-1:0] value,
    output logic [5:0] count
);
  wire [63:0] all = 64'(value) << 64 - WIDTH;
  wire past32 = all[63:32] == 0;
  wire [31:0] of32 = past32 ? all[31:0] : all[63:32];
  wire past16 = of32[31:16] == 0;
  wire [15:0] of16 = past16 ? of32[15:0] : of32[31:16];
  wire past8 = of16[15:8] == 0;
  wire [7:0] of8 = past8 ? of16[7:0] : of16[15:8];
  wire past4 = of8[7:4] == 0;
  wire [3:0] of4 = past4 ? of8[3:0] : of8[7:4];
  wire past2 = of4[3:2] == 0;
  assign count = {past32, past16, past8, past4, past2, !(past2 ? of4[1] : of4[3])};
endmodule
