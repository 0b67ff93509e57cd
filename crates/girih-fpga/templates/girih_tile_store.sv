// Copies runs of a buffer into memory. Its request and its beat are zero unless they are valid, so that those of
// stores that take turns can be joined by `or`. A beat is its data, its strobes, and whether it ends a burst.
module girih_tile_store #(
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
    output logic beat_valid,
    input logic beat_ready,
    output logic [9*BUS_BYTES:0] beat,
    output logic read_enable,
    output logic [31:0] read_position,
    input logic [8*BUS_BYTES-1:0] read_data,
    output logic busy
);
  localparam int LANES = BUS_BYTES / SIZE;
  wire can_ask, can_send, is_sending, ends_burst, is_last;
  wire [39:0] burst;
  wire [LANES-1:0] mask, late_mask;
  logic is_reading;
  assign run_ready = can_ask && can_send;
  assign request = request_valid ? burst : '0;
  assign read_enable = !beat_valid || beat_ready;
  assign busy = request_valid || is_sending || is_reading || beat_valid;
  girih_bursts #(BUS_BYTES, BURST_BYTES) bursts (
      clock, reset, run_valid && run_ready, can_ask, run_start, run_end, request_valid, request_ready, burst);
  girih_beats #(BUS_BYTES, BURST_BYTES, SIZE) beats (
      clock, reset, run_valid && run_ready, can_send, run_start, run_end, run_position, is_sending, read_enable, mask,
      read_position, ends_burst);
  girih_delay #(LANES + 1, 2) while_read (clock, read_enable, {mask, ends_burst}, {late_mask, is_last});
  always_ff @(posedge clock)
    if (reset) {is_reading, beat_valid} <= '0;
    else if (read_enable) {is_reading, beat_valid} <= {is_sending, is_reading};
  assign beat[0] = beat_valid && is_last;
  for (genvar number = 0; number < LANES; number++) begin : lane
    wire is_written = beat_valid && late_mask[number];
    assign beat[1+number*SIZE+:SIZE] = {SIZE{is_written}};
    assign beat[1+BUS_BYTES+8*number*SIZE+:8*SIZE] = is_written ? read_data[8*number*SIZE+:8*SIZE] : '0;
  end
endmodule
