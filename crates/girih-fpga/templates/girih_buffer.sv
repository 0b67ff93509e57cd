// Holds ELEMENTS in banks, so that neighbours from any position can be written, and others read, in each cycle. A read
// takes two cycles. A double buffer is one of twice the size, whose users add the start of their slot. Positions are
// multiples of their STEP, a power of two of at most the banks, which saves most of the logic.
module girih_buffer #(
    parameter int WIDTH = 32,
    parameter int ELEMENTS = 16,
    parameter int WRITE_LANES = 1,
    parameter int READ_LANES = 1,
    parameter int WRITE_STEP = 1,
    parameter int READ_STEP = 1
) (
    input logic clock, enable,
    input logic [WRITE_LANES-1:0] write_mask,
    input logic [31:0] write_position, read_position,
    input logic [WRITE_LANES*WIDTH-1:0] write_data,
    output logic [READ_LANES*WIDTH-1:0] read_data
);
  localparam int BANKS = WRITE_LANES > READ_LANES ? WRITE_LANES : READ_LANES;
  localparam int ROWS = ELEMENTS > 2 * BANKS ? (ELEMENTS + BANKS - 1) / BANKS : 2, BITS = $clog2(ROWS);
  wire [31:0] turn = -write_position;
  wire [BANKS-1:0] turned_mask;
  wire [WRITE_LANES*WIDTH-1:0] turned_data;
  wire [BANKS*WIDTH-1:0] found;
  wire [READ_LANES*WIDTH-1:0] ordered;
  logic [BANKS-1:0] mask;
  logic [WRITE_LANES*WIDTH-1:0] data;
  logic [31:0] position, first_bank;
  girih_rotate #(1, BANKS, BANKS, WRITE_STEP) for_mask (BANKS'(write_mask), turn, turned_mask);
  girih_rotate #(WIDTH, WRITE_LANES, WRITE_LANES, WRITE_STEP) for_write (write_data, turn, turned_data);
  girih_rotate #(WIDTH, BANKS, READ_LANES, READ_STEP) for_read (found, first_bank, ordered);
  always_ff @(posedge clock) begin
    {mask, data, position} <= {turned_mask, turned_data, write_position};
    if (enable) {first_bank, read_data} <= {read_position, ordered};
  end
  for (genvar number = 0; number < BANKS; number++) begin : bank
    (* no_rw_check *) logic [WIDTH-1:0] rows[0:ROWS-1];
    logic [WIDTH-1:0] element;
    // The banks before the one that holds the first element have their elements in the next row.
    wire [31:0] write_row = (position / WRITE_STEP + (BANKS - 1 - number) / WRITE_STEP) / (BANKS / WRITE_STEP);
    wire [31:0] read_row = (read_position / READ_STEP + (BANKS - 1 - number) / READ_STEP) / (BANKS / READ_STEP);
    assign found[number*WIDTH+:WIDTH] = element;
    always_ff @(posedge clock) begin
      if (mask[number]) rows[write_row[BITS-1:0]] <= data[number%WRITE_LANES*WIDTH+:WIDTH];
      if (enable) element <= rows[read_row[BITS-1:0]];
    end
  end
endmodule
