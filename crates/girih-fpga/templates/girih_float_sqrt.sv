// Thirty cycles: a bit of the root in each of 26, for two of the radicand.
module girih_float_sqrt (
    input logic clock, enable,
    input logic [31:0] value,
    output logic [31:0] result
);
  wire [23:0] own_mantissa;
  wire [9:0] own_exponent, exponent;
  wire own_zero, own_infinite, own_nan, sign, is_infinite, is_nan;
  girih_float_unpack #(1) unpack (value, own_mantissa, own_exponent, own_zero, own_infinite, own_nan);
  logic [25:0] radicand;
  always_ff @(posedge clock) if (enable) radicand <= own_exponent[0] ? {1'b0, own_mantissa, 1'b0} : {own_mantissa, 2'b0};
  for (genvar number = 0; number < 26; number++) begin : step
    wire [25:0] digits, root;
    wire [27:0] rest;
    logic [25:0] next_digits, next_root;
    logic [27:0] next_rest;
    if (number == 0) begin : first
      assign {digits, root, rest} = {radicand, 54'b0};
    end else begin : later
      assign {digits, root, rest} = {step[number-1].next_digits, step[number-1].next_root, step[number-1].next_rest};
    end
    wire [27:0] longer = {rest[25:0], digits[25:24]};
    wire [28:0] less = {1'b0, longer} - {1'b0, root, 2'b01};
    always_ff @(posedge clock)
      if (enable) {next_digits, next_root, next_rest} <= {digits << 2, root[24:0], !less[28], less[28] ? longer : less[27:0]};
  end
  wire [9:0] halved = own_exponent + 10'd127 >> 1;
  girih_delay #(13, 27) beside (
      clock, enable, {halved, value[31], own_infinite, own_nan || value[31] && !own_zero},
      {exponent, sign, is_infinite, is_nan});
  wire [26:0] mantissa = {step[25].next_root, step[25].next_rest != 0};
  girih_float_pack #(27) pack (.*);
endmodule
