//! The text form.

use girih_ir::{Program, parse};

use crate::program;

const EVERY_FORM: &str = "\
parameter %0: int64
%1 = constant int64 1
parameter %2: float32[%0, %1]
parameter %3: int32[%0]
%4 = constant float32 0xffc00001
%5 = constant bool true
%6, %7, %8, %9, %10, %11, %12 = pattern [%0] (%13) {
  %14 = segment %1, %13, %0
  %15 = check_index %14, %0
  %16 = read %3[%15]
  %17 = cast float32 %16
  %18 = sqrt %17
  %19 = select %5, %17, %18
  %20 = reinterpret int32 %19
  %21 = require %5, %20, %0, %13 \"{} is not {}, # or so\"
  write %19
  append %19 if %5 size %0 leading 1
  fold %19 kept [0] from [%4] commutative (%22: float32, %23: float32) {
    %24 = add %22, %23
    yield %24
  }
  keyed_fold %19 key %14 size %0 kept [] from [%4] (%25: float32, %26: float32) {
    yield %26
  }
  scan %19 axis 0 from [%4] (%27: float32, %28: float32) {
    yield %28
  } blocks %1 ending [%3]
  scatter %21 into %3[%13]
  scatter %21 into %3[%13] combining (%29: int32, %30: int32) {
    yield %29
  }
}
%31 = matmul float64 %2 transposed, %2 symmetric
%32, %33 = eigh %31
%34 = while %5 from [%6] (%35: float32[%0]) {
  %36 = if %5 {
    yield %35
  } else {
    yield %8
  }
  yield %5, %36
}
%37 = add %0, %0
%38 = join [%34, %6] axis 0 size %37
%39, %40 = sort %6, %3
%41 = first_in_block %40, %0
%42, %43 = pattern [%1] (%44) {
  whole %34, %44 long
}
yield %38, %32
";

#[test]
fn every_form_prints_as_it_was_parsed() {
    assert_eq!(program(EVERY_FORM).to_string(), EVERY_FORM);
}

#[test]
fn names_and_layout_do_not_matter() {
    let text = "parameter %rows  # int64 by default\n%twice=add %rows,%rows yield %twice";
    assert_eq!(program(text).to_string(), "parameter %0: int64\n%1 = add %0, %0\nyield %1\n");
}

#[test]
fn constants_keep_their_bits() {
    for constant in
        ["float64 -0.0", "float64 1e-320", "float32 -inf", "float16 0.099975586", "uint64 18446744073709551615"]
    {
        let text = format!("%0 = constant {constant}\n");
        assert_eq!(program(&text).to_string(), text);
    }
}

#[test]
fn a_node_is_described_in_one_line() {
    let program = program("parameter %n %x = pattern [%n] (%i) { %j = negate %i write %j }");
    assert_eq!(program.describe(program[Program::ROOT].nodes[0]), "%3 = pattern [%0] (%1) { ... write %2 }");
}

#[test]
fn errors_give_the_line() {
    for (text, message) in [
        ("%a = negate %b", "expected a value that has been defined, found `%b`"),
        ("%a = frobnicate %n", "`frobnicate` is not an operation"),
        ("%a = add %n", "the operation takes 2 operands"),
        ("%a, %b = negate %n", "2 names for 1 results"),
        ("%a = constant int8 300", "expected a value of int8, found `300`"),
        ("%a, %b = eigh %n", "the first operand has too few axes"),
        ("%a = pattern [%n] (%i) { fold %i kept [1]", "expected an axis of the domain, found `1`"),
        ("%a = pattern [%n] (%i) { write %i", "expected a sink or `}`, found the end of the text"),
        (&"if %n { ".repeat(100_000), "blocks are nested more than 64 deep"),
        ("}", "expected the end of the text, found `}`"),
    ] {
        assert_eq!(parse(&format!("parameter %n\n\n{text}")).unwrap_err().to_string(), format!("line 3: {message}"));
    }
}
