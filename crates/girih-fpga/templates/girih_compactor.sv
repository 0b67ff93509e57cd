// The way into a parallel FIFO: two cycles later, the items that are kept fill the first lanes, in order.
module girih_compactor #(
    parameter int WIDTH = 32,
    parameter int LANES = 2
) (
    input logic clock, enable,
    input logic [LANES-1:0] keep,
    input logic [LANES*WIDTH-1:0] items,
    output logic [LANES*WIDTH-1:0] kept,
    output logic [31:0] count
);
  localparam int BITS = $clog2(LANES + 1);
  logic [(LANES+1)*BITS-1:0] ranks_now, ranks;
  logic [LANES-1:0] is_kept;
  logic [LANES*WIDTH-1:0] held, moved;
  always @* begin
    ranks_now = '0;
    for (int lane = 0; lane < LANES; lane++)
      ranks_now[(lane+1)*BITS+:BITS] = ranks_now[lane*BITS+:BITS] + BITS'(keep[lane]);
  end
  always @* begin
    moved = '0;
    for (int to = 0; to < LANES; to++)
      for (int from = to; from < LANES; from++)
        moved[to*WIDTH+:WIDTH] = moved[to*WIDTH+:WIDTH]
            | held[from*WIDTH+:WIDTH] & {WIDTH{is_kept[from] && ranks[from*BITS+:BITS] == BITS'(to)}};
  end
  always_ff @(posedge clock)
    if (enable) begin
      {ranks, is_kept, held} <= {ranks_now, keep, items};
      {kept, count} <= {moved, 32'(ranks[LANES*BITS+:BITS])};
    end
endmodule
