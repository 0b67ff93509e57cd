// The requests for runs of bytes, each an address and AXI's length. None has over 256 beats, or crosses 4 KiB.
module girih_bursts #(
    parameter int BUS_BYTES = 64,
    parameter int BURST_BYTES = 4096
) (
    input logic clock, reset, run_valid,
    output logic run_ready,
    input logic [31:0] run_start, run_end,
    output logic valid,
    input logic ready,
    output logic [39:0] request
);
  localparam int LOW = $clog2(BUS_BYTES);
  wire [31:0] first, last;
  wire ends_run;
  girih_cutter #(BURST_BYTES) cutter (.*);
  assign request = {first & 32'(-BUS_BYTES), last[LOW+:8] - first[LOW+:8]};
endmodule
