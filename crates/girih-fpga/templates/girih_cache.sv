// Reads elements of SIZE bytes at any address in two cycles, through LINES direct-mapped lines of one beat each. A
// miss fetches an aligned burst of FETCHED lines. Until then it is not `ready`, and its pipe stands still.
module girih_cache #(
    parameter int BUS_BYTES = 64,
    parameter int SIZE = 4,
    parameter int LINES = 64,
    parameter int FETCHED = 8
) (
    input logic clock, reset, clear, enable, valid,
    input logic [31:0] address,
    output logic [8*SIZE-1:0] data,
    output logic ready,
    output logic request_valid,
    input logic request_ready,
    output logic [39:0] request,
    input logic response_valid,
    input logic [8*BUS_BYTES-1:0] response
);
  localparam int LOW = $clog2(BUS_BYTES), BITS = $clog2(LINES), HIGH = LOW + BITS;
  logic [8*BUS_BYTES-1:0] lines[0:LINES-1];
  logic [31:HIGH] tags[0:LINES-1];
  logic [LINES-1:0] filled;
  logic [8*BUS_BYTES-1:0] line, fetched;
  logic [31:HIGH] tag;
  logic [31:0] held;
  logic is_wanted, is_filled, has_asked, has_arrived;
  logic [$clog2(FETCHED)-1:0] beat;
  wire [BITS-1:0] arriving = held[LOW+:BITS] & BITS'(-FETCHED) | BITS'(beat);
  wire [8*BUS_BYTES-1:0] shifted = (has_arrived ? fetched : line) >> 8 * (held & BUS_BYTES - SIZE);
  assign ready = !is_wanted || has_arrived || is_filled && tag == held[31:HIGH];
  assign request_valid = !ready && !has_asked;
  assign request = {held & 32'(-BUS_BYTES * FETCHED), 8'(FETCHED - 1)};
  always_ff @(posedge clock) begin
    if (enable) begin
      line <= lines[address[LOW+:BITS]];
      tag <= tags[address[LOW+:BITS]];
      {is_wanted, held, is_filled, data} <= {valid, address, filled[address[LOW+:BITS]], shifted[8*SIZE-1:0]};
      {has_asked, has_arrived, beat} <= '0;
    end
    if (request_valid && request_ready) has_asked <= 1;
    if (response_valid) begin
      lines[arriving] <= response;
      tags[arriving] <= held[31:HIGH];
      filled[arriving] <= 1;
      if (arriving == held[LOW+:BITS]) fetched <= response;
      {beat, has_arrived} <= {beat + 1'b1, &beat};
    end
    if (clear) filled <= '0;
    if (reset) is_wanted <= 0;
  end
endmodule
