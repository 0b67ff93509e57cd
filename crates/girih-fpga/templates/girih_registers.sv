// The AXI4-Lite words: control, fault and two of cycles, then the INPUTS that the host writes, and then the OUTPUTS.
module girih_registers #(
    parameter int INPUTS = 1,
    parameter int OUTPUTS = 1
) (
    input logic clock, reset, busy,
    output logic start,
    input logic [31:0] fault,
    output logic [32*INPUTS-1:0] inputs,
    input logic [32*OUTPUTS-1:0] outputs,
    input logic [11:0] s_axil_awaddr, s_axil_araddr,
    input logic [31:0] s_axil_wdata,
    input logic [3:0] s_axil_wstrb,
    input logic s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    output logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid,
    output logic [31:0] s_axil_rdata,
    output logic [1:0] s_axil_bresp, s_axil_rresp
);
  localparam int WORDS = 4 + INPUTS + OUTPUTS;
  logic [63:0] cycles;
  logic has_run, writes;
  wire [32*WORDS-1:0] words = {outputs, inputs, cycles, fault, 30'd0, has_run && !busy, busy};
  assign {s_axil_awready, s_axil_wready, s_axil_arready} = {writes, writes, !s_axil_rvalid};
  assign {s_axil_bresp, s_axil_rresp} = '0;
  assign start = writes && !busy && s_axil_awaddr[11:2] == 0 && s_axil_wstrb[0] && s_axil_wdata[0];
  always_ff @(posedge clock) begin
    for (int at = 0; at < 4 * INPUTS; at++)
      if (writes && !busy && s_axil_awaddr[11:2] == 10'(4 + at / 4) && s_axil_wstrb[at%4])
        inputs[8*at+:8] <= s_axil_wdata[8*(at%4)+:8];
    if (s_axil_arready) begin
      s_axil_rdata <= '0;
      for (int word = 0; word < WORDS; word++)
        if (s_axil_araddr[11:2] == 10'(word)) s_axil_rdata <= words[32*word+:32];
    end
    writes <= !reset && s_axil_awvalid && s_axil_wvalid && !writes && !s_axil_bvalid;
    s_axil_bvalid <= !reset && (writes || s_axil_bvalid && !s_axil_bready);
    s_axil_rvalid <= !reset && (s_axil_rvalid ? !s_axil_rready : s_axil_arvalid);
    has_run <= !reset && (has_run || start);
    if (reset || start) cycles <= '0;
    else if (busy) cycles <= cycles + 1;
    if (reset) inputs <= '0;
  end
endmodule
