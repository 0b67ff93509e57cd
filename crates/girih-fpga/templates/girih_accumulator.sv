// The totals of a fold, or of a fold by key. A cycle after a row is named, `earlier` is its total, and LATENCY cycles
// after that `updated` replaces it. So `earlier` lacks exactly the updates that began in the last LATENCY - 1 cycles.
module girih_accumulator #(
    parameter int WIDTH = 32,
    parameter int ROWS = 1,
    parameter int LATENCY = 1
) (
    input logic clock, reset, enable, valid,
    input logic [31:0] row,
    input logic [WIDTH-1:0] updated,
    output logic [WIDTH-1:0] earlier
);
  localparam int DEPTH = ROWS > 1 ? ROWS : 2, BITS = $clog2(DEPTH);
  (* no_rw_check *) logic [WIDTH-1:0] totals[0:DEPTH-1];
  logic [WIDTH-1:0] stored, recent;
  logic [LATENCY:0] valids;
  logic [BITS-1:0] entering;
  logic is_recent;
  wire [BITS-1:0] leaving;
  girih_delay #(BITS, LATENCY) under_way (clock, enable, entering, leaving);
  assign earlier = valids[LATENCY] && leaving == entering ? updated : is_recent ? recent : stored;
  always_ff @(posedge clock) begin
    if (reset) valids <= '0;
    else if (enable) valids <= {valids[LATENCY-1:0], valid};
    if (enable) begin
      if (valids[LATENCY]) totals[leaving] <= updated;
      stored <= totals[row[BITS-1:0]];
      {entering, recent, is_recent} <= {row[BITS-1:0], updated, valids[LATENCY] && leaving == row[BITS-1:0]};
    end
  end
endmodule
