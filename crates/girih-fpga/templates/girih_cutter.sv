// Cuts runs of bytes at each multiple of STEP: into bursts, or into beats. A run is never empty.
module girih_cutter #(
    parameter int STEP = 64
) (
    input logic clock, reset, run_valid,
    output logic run_ready,
    input logic [31:0] run_start, run_end,
    output logic valid,
    input logic ready,
    output logic [31:0] first, last,
    output logic ends_run
);
  logic [31:0] stop;
  wire [31:0] before_cut = first | STEP - 1;
  assign ends_run = stop <= before_cut;
  assign last = ends_run ? stop : before_cut;
  assign run_ready = !valid || ready && ends_run;
  always_ff @(posedge clock) begin
    if (run_ready) {valid, first, stop} <= {run_valid, run_start, run_end - 1'b1};
    else if (ready) first <= before_cut + 1;
    if (reset) valid <= 0;
  end
endmodule
