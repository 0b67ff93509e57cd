// Takes each tile through STAGES. If they overlap, a stage may be ahead of a later one by a tile for each stage from
// the one to the other, which is the number of slots in the buffers between them. Otherwise they run in turn.
// The units of one stage start together, and it is `working` from the next cycle until the last of them has ended.
module girih_metapipeline #(
    parameter int STAGES = 1,
    parameter int OVERLAPS = 1
) (
    input logic clock, reset, start,
    input logic [STAGES-1:0] working, is_final,
    output logic [STAGES-1:0] starts, ends,
    output logic busy
);
  localparam int BITS = $clog2(STAGES + 2);
  logic [STAGES-1:0] has_more, running;
  wire [STAGES*BITS-1:0] counts;
  assign ends = running & ~working;
  assign busy = has_more != 0;
  always_ff @(posedge clock) begin
    running <= reset ? '0 : starts | running & working;
    has_more <= reset ? '0 : start ? '1 : has_more & ~(ends & is_final);
  end
  for (genvar own = 0; own < STAGES; own++) begin : stage
    logic [BITS-1:0] count;
    wire [STAGES-1:0] allows;
    assign counts[own*BITS+:BITS] = count;
    always_ff @(posedge clock)
      if (start) count <= '0;
      else if (ends[own]) count <= count + 1'b1;
    for (genvar other = 0; other < STAGES; other++) begin : beside
      localparam int SLOTS = OVERLAPS != 0 && other > own ? other - own + 1 : 1;
      wire [BITS-1:0] lead = count - counts[other*BITS+:BITS];
      assign allows[other] = other > own ? lead < BITS'(SLOTS) : other != own - 1 || lead != 0;
    end
    assign starts[own] = has_more[own] && !running[own] && &allows;
  end
endmodule
