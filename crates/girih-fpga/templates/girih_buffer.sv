// Holds ELEMENTS in banks, so that neighbours from any position can be written, and others read, in each cycle. A read
// takes two cycles. A double buffer is one of twice the size, whose users add the start of their slot.
module girih_buffer #(
    parameter int WIDTH = 32,
    parameter int ELEMENTS = 16,
    parameter int WRITE_LANES = 1,
    parameter int READ_LANES = 1
) (
    input logic clock, enable,
    input logic [WRITE_LANES-1:0] write_mask,
    input logic [31:0] write_position, read_position,
    input logic [WRITE_LANES*WIDTH-1:0] write_data,
    output logic [READ_LANES*WIDTH-1:0] read_data
);
  localparam int BANKS = WRITE_LANES > READ_LANES ? WRITE_LANES : READ_LANES;
  localparam int ROWS = ELEMENTS > 2 * BANKS ? (ELEMENTS + BANKS - 1) / BANKS : 2;
  localparam int BITS = $clog2(ROWS), BANK_BITS = $clog2(BANKS), ALL = BANKS * WIDTH;
  wire [31:0] turn = -write_position & BANKS - 1;
  wire [2*BANKS-1:0] turned_mask = {2{BANKS'(write_mask)}} >> turn;
  wire [2*ALL-1:0] turned_data = {2{ALL'(write_data)}} >> turn * WIDTH;
  wire [ALL-1:0] found;
  logic [BANKS-1:0] mask;
  logic [ALL-1:0] data;
  logic [31:0] position, first_bank;
  wire [2*ALL-1:0] ordered = {2{found}} >> first_bank * WIDTH;
  always_ff @(posedge clock) begin
    {mask, data, position} <= {turned_mask[BANKS-1:0], turned_data[ALL-1:0], write_position};
    if (enable) {first_bank, read_data} <= {read_position & 32'(BANKS - 1), ordered[READ_LANES*WIDTH-1:0]};
  end
  for (genvar number = 0; number < BANKS; number++) begin : bank
    (* no_rw_check *) logic [WIDTH-1:0] rows[0:ROWS-1];
    logic [WIDTH-1:0] element;
    // The banks before the one that holds the first element have their elements in the next row.
    wire [31:0] write_row = position + (BANKS - 1 - number), read_row = read_position + (BANKS - 1 - number);
    assign found[number*WIDTH+:WIDTH] = element;
    always_ff @(posedge clock) begin
      if (mask[number]) rows[write_row[BANK_BITS+:BITS]] <= data[number*WIDTH+:WIDTH];
      if (enable) element <= rows[read_row[BANK_BITS+:BITS]];
    end
  end
endmodule
