//! Programs that the verifier must reject.

use girih_ir::{Op, Program, Type, parse, verify};
use girih_tile::{DType, Error};

const PARAMETERS: &str = "parameter %n parameter %m parameter %c: bool parameter %s: float64 parameter %h: float16
    parameter %x: float64[%n] parameter %y: float64[%m] parameter %a: float64[%n, %m] parameter %k: int64[%n, %n]";

fn rejection(program: &Program) -> String {
    match verify(program) {
        Err(Error::Internal(message)) => message,
        other => panic!("{other:?} for\n{program}"),
    }
}

fn check(cases: &[(&str, &str)], surround: impl Fn(&str) -> String) {
    for (text, rule) in cases {
        let message = rejection(&parse(&format!("{PARAMETERS} {}", surround(text))).unwrap());
        assert!(message.contains(rule), "{text}: {message}");
    }
}

#[test]
fn nodes_keep_their_rules() {
    let cases = [
        ("%r = pattern [%n] (%i) { write %i } yield %i", "the root block: %9 is not in scope"),
        ("%r = add %s, %n", "`%9 = add %3, %0`: each operand must be a scalar of float64"),
        ("%r = negate %h", "does not take this type"),
        ("%r = cast int64 %x", "an array is used as a scalar"),
        ("%r = select %n, %s, %s", "a condition must be"),
        ("%r = check_index %s, %n", "an index or an extent must be"),
        ("%r = read %x[%n]", "the root block cannot read"),
        ("%r = pattern [%s] (%i) { write %i }", "an extent must be"),
        ("%r = pattern [%n, %m] (%i) { write %i }", "an int64 for each axis"),
        ("%r = if %c { yield %x } else { yield %y }", "the same types"),
        ("%l = add %n, %n parameter %z: float64[%l]", "a parameter's extent"),
        (
            "%r = if %c { %l = negate %n %v = pattern [%l] (%i) { write %s } yield %v } else { yield %v }",
            "not in scope",
        ),
        ("%r = while %c from [%x] (%v: float64[%n]) { yield %c, %y }", "the carried types"),
        ("%r = while %c from [%s] (%v: int64) { yield %c, %s }", "parameters have the wrong"),
        ("%r = matmul float64 %k, %k", "a matrix of float32 or float64"),
        ("%r = matmul float32 %a transposed, %a", "the result must have"),
        ("%r = matmul float64 %a, %a symmetric", "a symmetric product"),
    ];
    check(&cases, str::to_owned);
}

#[test]
fn bodies_and_sinks_keep_their_rules() {
    let cases = [
        ("%e = read %a[%i] write %e", "an index for each of its axes"),
        ("%l = segment %s, %i, %n write %l", "a bound or a limit"),
        ("yield %i write %i", "yields nothing"),
        ("write %s if %c", "a write has no guard"),
        ("write %x", "an array is used as a scalar"),
        ("fold %s kept [1, 0] from [%s] (%p: float64, %q: float64) { yield %p }", "must ascend"),
        ("fold %i kept [] from [%j] (%p, %q) { yield %p }", "not in scope"),
        ("fold %i kept [] from [%n] (%p, %q) { yield %j }", "not in scope"),
        ("fold %i kept [] from [%s] (%p, %q) { yield %p }", "an identity must have"),
        ("fold %i kept [] from [%n] (%p) { yield %p }", "parameters have the wrong"),
        ("scan %i axis 0 from [%n] (%p, %q) { yield %s }", "a combine must yield"),
        ("keyed_fold %i key %s size %n kept [] from [%n] (%p, %q) { yield %p }", "a key must be"),
        ("scatter %i into %x[%i]", "of its target's type"),
    ];
    check(&cases, |body| format!("%r = pattern [%n, %m] (%i, %j) {{ {body} }}"));
}

#[test]
fn a_block_has_one_owner() {
    let mut program = Program::default();
    let condition = program.add_parameter(Program::ROOT, Type::scalar(DType::Bool));
    let block = program.add_block(Program::ROOT);
    program.add(Program::ROOT, Op::If { condition, then: block, otherwise: block });
    assert!(rejection(&program).contains("two owners"));
}
