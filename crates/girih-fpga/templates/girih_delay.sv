// Gives its input CYCLES later.
module girih_delay #(
    parameter int WIDTH = 1,
    parameter int CYCLES = 1
) (
    input logic clock, enable,
    input logic [WIDTH-1:0] now,
    output logic [WIDTH-1:0] later
);
  logic [CYCLES*WIDTH-1:0] line;
  wire [(CYCLES+1)*WIDTH-1:0] all = {line, now};
  assign later = all[CYCLES*WIDTH+:WIDTH];
  always_ff @(posedge clock) if (enable) line <= all[CYCLES*WIDTH-1:0];
endmodule
