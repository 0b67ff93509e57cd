// Copies runs of memory into buffers, with up to 32 runs under way. It always takes a response at once.
module girih_tile_load #(
    parameter int BUS_BYTES = 64,
    parameter int BURST_BYTES = 4096,
    parameter int SIZE = 4
) (
    input logic clock, reset, run_valid,
    output logic run_ready,
    input logic [31:0] run_start, run_end, run_position,
    output logic request_valid,
    input logic request_ready,
    output logic [39:0] request,
    input logic response_valid,
    output logic [BUS_BYTES/SIZE-1:0] write_mask,
    output logic [31:0] write_position,
    output logic busy
);
  wire can_ask, is_empty, is_full, can_expect, is_expecting, ends_burst;
  wire [95:0] oldest;
  wire [BUS_BYTES/SIZE-1:0] mask;
  assign run_ready = can_ask && !is_full;
  assign write_mask = response_valid ? mask : '0;
  assign busy = !is_empty || is_expecting;
  girih_bursts #(BUS_BYTES, BURST_BYTES) bursts (
      clock, reset, run_valid && run_ready, can_ask, run_start, run_end, request_valid, request_ready, request);
  girih_queue #(96, 32) asked (
      clock, reset, run_valid && run_ready, can_expect && !is_empty, {run_start, run_end, run_position}, oldest,
      is_empty, is_full);
  girih_beats #(BUS_BYTES, BURST_BYTES, SIZE) beats (
      clock, reset, !is_empty, can_expect, oldest[95:64], oldest[63:32], oldest[31:0], is_expecting, response_valid,
      mask, write_position, ends_burst);
endmodule
