// First in, first out. DEPTH is a power of two, and at least 2.
module girih_queue #(
    parameter int WIDTH = 32,
    parameter int DEPTH = 2
) (
    input logic clock, reset, push, pop,
    input logic [WIDTH-1:0] newest,
    output logic [WIDTH-1:0] oldest,
    output logic is_empty, is_full
);
  localparam int BITS = $clog2(DEPTH);
  logic [WIDTH-1:0] items[0:DEPTH-1];
  logic [BITS:0] head, tail;
  assign oldest = items[head[BITS-1:0]];
  assign is_empty = head == tail;
  assign is_full = head == {!tail[BITS], tail[BITS-1:0]};
  always_ff @(posedge clock) begin
    if (push) items[tail[BITS-1:0]] <= newest;
    if (reset) {head, tail} <= '0;
    else begin
      if (push) tail <= tail + 1'b1;
      if (pop) head <= head + 1'b1;
    end
  end
endmodule
