// Passes on the requests of READERS, the first first. A reader's number is its AXI ID.
module girih_arbiter #(
    parameter int READERS = 1
) (
    input logic clock, reset,
    input logic [READERS-1:0] valids,
    output logic [READERS-1:0] readies,
    input logic [40*READERS-1:0] requests,
    output logic valid,
    input logic ready,
    output logic [39:0] request,
    output logic [7:0] id
);
  wire is_free = !valid || ready;
  wire [READERS-1:0] chosen = valids & -valids;
  assign readies = is_free ? chosen : '0;
  always_ff @(posedge clock) begin
    for (int reader = 0; reader < READERS; reader++)
      if (readies[reader]) {request, id} <= {requests[40*reader+:40], 8'(reader)};
    if (reset) valid <= 0;
    else if (is_free) valid <= valids != 0;
  end
endmodule
