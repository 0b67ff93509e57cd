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
%6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16 = pattern [%0] (%17) {
  %18, %19 = segment %3, %17, %0
  %20 = check_index %18, %0
  %21 = read %3[%20]
  %22 = cast float32 %21
  %23 = sqrt %22
  %24 = select %5, %22, %23
  write %24
  append %24 if %5
  fold %24 kept [0] from [%4] commutative (%25: float32, %26: float32) {
    %27 = add %25, %26
    yield %27
  }
  keyed_fold %24 key %19 size %0 kept [] from [%4] (%28: float32, %29: float32) {
    yield %29
  }
  keyed_fold %24 key %19 kept [] from [%4] (%30: float32, %31: float32) {
    yield %30
  }
  scan %24 axis 0 from [%4] (%32: float32, %33: float32) {
    yield %33
  }
  scatter %21 into %3[%17]
  scatter %21 into %3[%17] combining (%34: int32, %35: int32) {
    yield %34
  }
}
%36 = matmul float64 %2 transposed, %2 symmetric
%37, %38 = eigh %36
%39 = while %5 from [%6] (%40: float32[%0]) {
  %41 = if %5 {
    yield %40
  } else {
    yield %9
  }
  yield %5, %41
}
%42 = add %0, %0
%43 = join [%39, %6] axis 0 size %42
yield %43, %37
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
        ("%a, %b = eigh %n", "expected a matrix, found `%n`"),
        ("%a = pattern [%n] (%i) { fold %i kept [1]", "expected an axis of the domain, found `1`"),
        ("%a = pattern [%n] (%i) { write %i", "expected a sink or `}`, found the end of the text"),
        ("}", "expected the end of the text, found `}`"),
    ] {
        assert_eq!(parse(&format!("parameter %n\n\n{text}")).unwrap_err().to_string(), format!("line 3: {message}"));
    }
}
