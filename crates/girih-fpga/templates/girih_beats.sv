// The beats of runs of bytes: which elements of each are wanted, and where its first lane belongs in a buffer.
module girih_beats #(
    parameter int BUS_BYTES = 64,
    parameter int BURST_BYTES = 4096,
    parameter int SIZE = 4
) (
    input logic clock, reset, run_valid,
    output logic run_ready,
    input logic [31:0] run_start, run_end, run_position,
    output logic valid,
    input logic ready,
    output logic [BUS_BYTES/SIZE-1:0] mask,
    output logic [31:0] position,
    output logic ends_burst
);
  localparam int LANES = BUS_BYTES / SIZE;
  wire [31:0] first, last;
  wire ends_run;
  girih_cutter #(BUS_BYTES) cutter (.*);
  assign mask = {LANES{1'b1}} << first % BUS_BYTES / SIZE & {LANES{1'b1}} >> ~last % BUS_BYTES / SIZE;
  assign ends_burst = ends_run || ~last % BURST_BYTES == 0;
  always_ff @(posedge clock)
    if (run_ready) position <= run_position - run_start % BUS_BYTES / SIZE;
    else if (ready) position <= position + LANES;
endmodule
