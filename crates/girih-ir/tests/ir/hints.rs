//! A program depends on no hint that the passes did not look at.

use girih_ir::{Hints, optimise};

use crate::program;

const START: &str = "parameter %n parameter %d parameter %x: float64[%n, %d] %zero = constant float64 0.0";
const SUM: &str = "kept [] from [%zero] commutative (%a: float64, %b: float64) { %c = add %a, %b yield %c }";

fn hints(rows: i64, columns: i64, memory: usize) -> Hints {
    Hints::new([Some(rows), Some(columns), None], memory, 1 << 18)
}

#[test]
fn a_flat_program_serves_all_sizes() {
    let text = format!("{START} %y = pattern [%n, %d] (%i, %j) {{ %e = read %x[%i, %j] fold %e {SUM} }} yield %y");
    let assumptions = optimise(program(&text), true, &hints(5, 5, 1 << 20), &Default::default()).unwrap().assumptions;
    assert!(assumptions.hold(&hints(1 << 40, 1 << 20, 1 << 40)) && assumptions.hold(&Hints::default()));
}

#[test]
fn a_nest_depends_on_its_inner_size_to_a_power_of_two() {
    let text = format!(
        "{START} %y = pattern [%n] (%i) {{
          %s = pattern [%d] (%j) {{ %e = read %x[%i, %j] fold %e {SUM} }} write %s
        }} yield %y"
    );
    let assumptions =
        optimise(program(&text), true, &hints(5, 1000, 1 << 30), &Default::default()).unwrap().assumptions;
    assert!(assumptions.hold(&hints(1 << 40, 1400, 1 << 30)));
    assert!(!assumptions.hold(&hints(5, 1500, 1 << 30)));
    assert!(!assumptions.hold(&hints(5, 1000, 1 << 20)));
}
