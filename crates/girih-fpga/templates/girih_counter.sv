// Counts by STEP below an extent, and then starts again. It takes one step even if the extent is zero.
module girih_counter #(
    parameter int BITS = 32,
    parameter int STEP = 1
) (
    input logic clock, clear, advance,
    input logic [31:0] extent,
    output logic [31:0] value,
    output logic last
);
  logic [BITS-1:0] count;
  wire [31:0] next = value + STEP;
  assign value = 32'(count);
  assign last = next >= extent;
  always_ff @(posedge clock)
    if (clear) count <= '0;
    else if (advance) count <= last ? '0 : next[BITS-1:0];
endmodule
