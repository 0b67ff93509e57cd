// At once. Nothing is less than NaN, or equal to it.
module girih_float_compare (
    input logic [31:0] left, right,
    output logic is_less, is_equal
);
  wire is_ordered = left[30:0] <= 31'h7f800000 && right[30:0] <= 31'h7f800000;
  wire is_same = left == right || (left[30:0] | right[30:0]) == 0;
  wire is_below = left[31] != right[31] ? left[31] : left[31] != left[30:0] < right[30:0];
  assign is_equal = is_ordered && is_same;
  assign is_less = is_ordered && !is_same && is_below;
endmodule
