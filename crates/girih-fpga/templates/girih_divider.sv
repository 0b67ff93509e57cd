// Long division, a bit a cycle for STEPS cycles. The dividend is `high`, which is below the divisor, and then `low`.
module girih_divider #(
    parameter int WIDTH = 32,
    parameter int STEPS = 32
) (
    input logic clock, enable,
    input logic [WIDTH-1:0] high, divisor,
    input logic [STEPS-1:0] low,
    output logic [STEPS-1:0] quotient,
    output logic [WIDTH-1:0] remainder
);
  for (genvar number = 0; number < STEPS; number++) begin : step
    wire [WIDTH-1:0] rest, by;
    wire [STEPS-1:0] digits;
    logic [WIDTH-1:0] next_rest, next_by;
    logic [STEPS-1:0] next_digits;
    if (number == 0) begin : first
      assign {rest, by, digits} = {high, divisor, low};
    end else begin : later
      assign {rest, by, digits} = {step[number-1].next_rest, step[number-1].next_by, step[number-1].next_digits};
    end
    wire [WIDTH:0] longer = {rest, digits[STEPS-1]};
    wire [WIDTH+1:0] less = {1'b0, longer} - {2'b0, by};
    always_ff @(posedge clock)
      if (enable) begin
        next_rest <= less[WIDTH+1] ? longer[WIDTH-1:0] : less[WIDTH-1:0];
        {next_by, next_digits} <= {by, digits[STEPS-2:0], !less[WIDTH+1]};
      end
  end
  assign {quotient, remainder} = {step[STEPS-1].next_digits, step[STEPS-1].next_rest};
endmodule
