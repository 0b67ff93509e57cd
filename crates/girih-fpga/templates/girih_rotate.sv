// The first KEPT of COUNT items, once `by` of them have gone from the start to the end. The longest turn comes first, so
// that each level is no wider than the next one needs. `by` is a multiple of LEAST.
module girih_rotate #(
    parameter int WIDTH = 32,
    parameter int COUNT = 2,
    parameter int KEPT = 2,
    parameter int LEAST = 1
) (
    input logic [COUNT*WIDTH-1:0] items,
    input logic [31:0] by,
    output logic [KEPT*WIDTH-1:0] kept
);
  localparam int ALL = COUNT * WIDTH, LEVELS = LEAST < COUNT ? $clog2(COUNT / LEAST) : 0;
  for (genvar number = 0; number <= LEVELS; number++) begin : level
    localparam int TURN = COUNT >> number;
    wire [ALL-1:0] turned;
    if (number == 0) begin : first
      assign turned = items;
    end else begin : later
      wire [ALL-1:0] given = level[number-1].turned;
      assign turned = by[$clog2(TURN)] ? {given[TURN*WIDTH-1:0], given[ALL-1:TURN*WIDTH]} : given;
    end
  end
  assign kept = level[LEVELS].turned[KEPT*WIDTH-1:0];
endmodule
