// Runs STEPS one after another. Before each, and after the last, it waits for the writes to land and for the values
// that follow from registers to settle, and has those checked. A fault ends the run there.
module girih_sequence #(
    parameter int STEPS = 1,
    parameter int SETTLE = 0
) (
    input logic clock, reset, start, is_quiet, has_fault, is_working,
    output logic [STEPS:0] checks, starts,
    output logic busy
);
  localparam int BITS = $clog2(SETTLE + 2);
  logic [STEPS:0] step;
  logic [BITS-1:0] left;
  logic is_checked;
  wire is_settled = busy && !is_checked && !is_working && is_quiet && left == 0;
  assign checks = is_settled ? step : '0;
  assign starts = is_checked && !has_fault ? step : '0;
  always_ff @(posedge clock) begin
    is_checked <= !reset && is_settled;
    if (start || is_checked || is_working) left <= BITS'(SETTLE);
    else if (left != 0) left <= left - 1'b1;
    if (start) step <= 1;
    else if (is_checked) step <= step << 1;
    if (reset || is_checked && (has_fault || step[STEPS])) busy <= 0;
    else if (start) busy <= 1;
  end
endmodule
