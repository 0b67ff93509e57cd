//! Strip-mining for circuits keeps every result, whatever the strips' sizes.

use girih_ir::{Hints, Op, Program, Stripped, Wholes, cut_into_strips, optimise};
use girih_tile::{DType, Tile};

use crate::generator::generate;
use crate::{array, bits, program, size};

fn with_sizes(stripped: &Stripped, arguments: &[Tile], seed: u64) -> Vec<Tile> {
    let sizes = (seed..).map(|turn| size(1 + (turn * turn / 3 % 3) as i64));
    arguments.iter().cloned().chain(sizes).take(stripped.program[Program::ROOT].parameters.len()).collect()
}

/// The copies, and the reads that go to none.
fn count(program: &Program) -> [usize; 2] {
    let mut counts = [0, 0];
    program.walk(Program::ROOT, &mut |node| match program[node].op {
        Op::Copy(_) => counts[0] += 1,
        Op::Read { array, .. } => counts[1] += usize::from(program.block_of(array) == Program::ROOT),
        _ => {}
    });
    counts
}

#[test]
fn random_programs_keep_their_results() {
    let mut copies = 0;
    for seed in 0..1000 {
        let (before, arguments) = generate(seed, DType::I64, true);
        let Ok(expected) = bits(&before, &arguments) else { continue };
        let before = optimise(before, true, &Hints::default(), &Default::default()).unwrap().program;
        // The first three are sizes, of which more and more are built in.
        let is_known = |at: usize| at < seed as usize % 4;
        let known: Vec<_> = arguments.iter().enumerate().map(|(at, own)| is_known(at).then(|| own.get(&[]))).collect();
        let wholes = Wholes { array_bytes: seed as usize % 5 * 32, row_bytes: seed as usize % 3 * 8 };
        let after = cut_into_strips(&before, &known, wholes).unwrap();
        let found = bits(&after.program, &with_sizes(&after, &arguments, seed));
        assert_eq!(found.as_ref(), Ok(&expected), "seed {seed}\n{before}\n{}", after.program);
        copies += count(&after.program)[0];
    }
    assert!(copies > 1000, "only {copies} copies were made");
}

#[test]
fn near_reads_share_a_copy_and_gathers_get_none() {
    let cases = [
        ("%j = add %i, %one %k = check_index %j, %n %a = read %x[%i, %one] %b = read %x[%k, %two]", [1, 0]),
        ("%j = subtract %m, %i %a = read %x[%i, %one] %b = read %x[%j, %one]", [2, 0]),
        ("%a = read %x[%i, %one] %k = check_index %a, %n %b = read %x[%k, %one]", [1, 1]),
        ("%a = read %x[%i, %one] %b = pattern [%d] (%j) { %e = read %x[%i, %j] fold %e kept [] SUM }", [1, 0]),
    ];
    let arguments = [size(5), array(&(0..60i64).map(|at| at % 5).collect::<Vec<_>>(), &[5, 12])];
    for (reads, expected) in cases {
        let reads = reads.replace("SUM", "from [%none] commutative (%p, %q) { %r = add %p, %q yield %r }");
        let before = program(&format!(
            "parameter %n %d = constant int64 12 parameter %x: int64[%n, %d]
            %none = constant int64 0 %one = constant int64 1 %two = constant int64 2 %m = subtract %n, %one
            %y = pattern [%m] (%i) {{ {reads} %c = multiply %a, %b write %c }} yield %y"
        ));
        let after = cut_into_strips(&before, &[None, None], Wholes { array_bytes: 0, row_bytes: 0 }).unwrap();
        assert_eq!(count(&after.program), expected, "{}", after.program);
        assert_eq!(bits(&after.program, &with_sizes(&after, &arguments, 2)), bits(&before, &arguments));
    }
}
