//! Random programs give the same bits before and after the passes, and whole or in tiles.

use std::collections::BTreeSet;

use girih_ir::{
    Hints, Kernel, Launch, NodeId, Op, Optimised, Plain, Program, Rule, cut_into_blocks, interpret, interpret_launch,
    optimise, verify,
};
use girih_tile::{Budget, Cancellation, DType, Error, Order, Region, Scalar, Span, Tile, TileMut, TilePool};

use crate::generator::generate;
use crate::{agrees, bits, elements};

/// `GIRIH_TEST_PROGRAMS` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("GIRIH_TEST_PROGRAMS").map_or(1000, |count| count.parse().unwrap())
}

/// Sizes far from the true ones, so that the rules for large data apply. The tile holds a few of the true rows.
fn hints(seed: u64) -> Hints {
    let (rows, columns, memory) =
        [(1, 1, 1 << 30), (256, 1, 1 << 30), (1 << 12, 32, 1 << 40), (8, 1 << 20, 1 << 20), (256, 1, 1 << 30)]
            [seed as usize % 5];
    Hints::new([Some(rows), Some(columns)], memory, 96)
}

#[test]
fn passes_keep_every_bit() {
    let (mut compared, mut reached, mut rules) = (0, BTreeSet::new(), BTreeSet::new());
    for seed in seeds() {
        let exact = seed % 3 > 0;
        let (before, arguments) = generate(seed, if seed % 4 == 0 { DType::I64 } else { DType::F64 }, exact);
        verify(&before).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(crate::program(&before.to_string()).to_string(), before.to_string(), "seed {seed}");
        let expected = bits(&before, &arguments);
        assert!(matches!(expected, Ok(_) | Err(Error::Index(_))), "seed {seed}: {expected:?}");
        compared += u64::from(expected.is_ok());
        for fusion in [false, true] {
            let optimised = optimise(before.clone(), fusion, &hints(seed), &Default::default())
                .and_then(|optimised| Ok(Optimised { program: cut_into_blocks(optimised.program)?, ..optimised }))
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{before}"));
            let after = &optimised.program;
            // A comparison can turn the least change in rounding into any other.
            if let Ok(expected) = &expected
                && (exact || !optimised.rules.iter().any(|rule| rule.regroups()))
            {
                assert!(
                    agrees(&optimised, &arguments, expected),
                    "seed {seed}: {:?}\n{before}\n{after}",
                    optimised.rules
                );
                rules.extend(&optimised.rules);
            }
            after.walk(Program::ROOT, &mut |node| reached.extend(kinds(&after[node].op)));
        }
    }
    assert!(compared > seeds().end * 2 / 3, "only {compared} programs ran to their end");
    let all = "append binary cast check constant copy fold if join keyed_fold matmul named read reinterpret require scan \
               scatter segment select symmetric unary while write";
    assert_eq!(reached, all.split(' ').collect());
    assert_eq!(rules.into_iter().collect::<Vec<Rule>>(), Rule::ALL);
}

fn kinds(op: &Op) -> Vec<&'static str> {
    vec![match op {
        Op::Pattern(pattern) => return pattern.sinks.iter().map(|sink| sink.kind.name()).collect(),
        Op::Binary(..) => "binary",
        Op::Cast(..) => "cast",
        Op::CheckIndex { .. } => "check",
        Op::Constant(_) => "constant",
        Op::Copy(_) => "copy",
        Op::If { .. } => "if",
        Op::Join { .. } => "join",
        Op::Matmul(product) if product.symmetric => "symmetric",
        Op::Matmul(_) => "matmul",
        Op::Named(..) | Op::Sparse(..) => "named",
        Op::Read { .. } => "read",
        Op::Reinterpret(..) => "reinterpret",
        Op::Require { .. } => "require",
        Op::Segment { .. } => "segment",
        Op::Select { .. } => "select",
        Op::Unary(..) => "unary",
        Op::While { .. } => "while",
    }]
}

/// Each launch gets only its footprint, so this also shows that the passes leave every index provably in range.
/// Integers make the order of a sum irrelevant.
#[test]
fn launches_on_boxes_add_up_to_the_whole() {
    for seed in seeds() {
        let (before, arguments) = generate(seed, DType::I64, true);
        let program =
            cut_into_blocks(optimise(before, true, &hints(seed), &Default::default()).unwrap().program).unwrap();
        for &node in &program[Program::ROOT].nodes {
            check_tiled(&program, node, &arguments, seed);
        }
    }
}

fn check_tiled(program: &Program, node: NodeId, arguments: &[Tile], seed: u64) {
    let Ok((kernel, bindings)) = Kernel::extract(program, node) else { return };
    verify(kernel.program()).unwrap();
    // These start each box from what earlier ones left, which is the runtime's part.
    if kernel.pattern().sinks.iter().any(|sink| ["scan", "append", "scatter"].contains(&sink.kind.name())) {
        return;
    }
    let mut probe = program.clone();
    probe.set_yields(Program::ROOT, [&bindings.scalars, &bindings.arrays, &program[node].results[..]].concat());
    let Ok(mut arrays) = interpret(&probe, arguments, &Plain) else { return };
    let scalars: Vec<_> = arrays.drain(..bindings.scalars.len()).map(|tile| tile.get(&[])).collect();
    let expected = arrays.split_off(bindings.arrays.len());

    let fresh = || -> Vec<_> { expected.iter().zip(kernel.identities(&scalars)).map(output).collect() };
    let shape = |position: usize| &kernel.program().type_of(kernel.results()[position]).shape;
    let merges =
        (0..kernel.results().len()).all(|at| kernel.pattern().sink_of(at).0.fold().is_some() && shape(at) == shape(0));
    let mut totals = fresh();
    for domain in boxes(&kernel, &scalars) {
        let regions = kernel.footprint(&domain, &scalars).regions;
        let tiles: Vec<_> = arrays.iter().zip(&regions).map(|(array, region)| array.slice(region)).collect();
        if !merges {
            launch(&kernel, &domain, &scalars, &tiles, &mut totals, seed);
            continue;
        }
        let mut partials = fresh();
        launch(&kernel, &domain, &scalars, &tiles, &mut partials, seed);
        let (whole, mut scalars) = (expected[0].region(), scalars.clone());
        let mut partials: Vec<_> = partials.into_iter().map(TileMut::freeze).collect();
        if whole.is_empty() {
            scalars.extend(partials.drain(..).map(|tile| tile.get(&[])));
        }
        launch(&kernel.merger(), whole, &scalars, &partials, &mut totals, seed);
    }
    let totals: Vec<_> = totals.into_iter().map(TileMut::freeze).collect();
    assert_eq!(elements(&totals), elements(&expected), "seed {seed}\n{}", kernel.program());
}

fn output((like, identity): (&Tile, Option<Scalar>)) -> TileMut {
    let mut tile = TileMut::zeros(like.dtype(), like.region().clone(), Order::RowMajor, &Budget::unlimited()).unwrap();
    identity.into_iter().for_each(|identity| tile.fill(identity));
    tile
}

/// Boxes of side 2, in order. If order matters, only the first axis is cut.
fn boxes(kernel: &Kernel, scalars: &[Scalar]) -> Vec<Region> {
    let ordered = kernel.pattern().sinks.iter().any(|sink| sink.fold().is_some_and(|fold| !fold.commutative));
    let mut boxes = vec![Vec::new()];
    for (axis, &extent) in kernel.pattern().domain.iter().enumerate() {
        let whole = Span::new(0, kernel.root_scalar(extent, scalars).as_integer() as usize);
        let side = if ordered && axis > 0 { whole.len().max(1) } else { 2 };
        boxes = boxes.iter().flat_map(|start| whole.chunks(side).map(|span| [&start[..], &[span]].concat())).collect();
    }
    boxes.into_iter().map(Region::from_iter).collect()
}

fn launch(kernel: &Kernel, domain: &Region, scalars: &[Scalar], arrays: &[Tile], outputs: &mut [TileMut], seed: u64) {
    let (pool, cancellation) = (&TilePool::new(&Budget::unlimited(), 1 << 16), &Cancellation::default());
    let outcome = interpret_launch(
        kernel,
        &mut Launch { domain, scalars, arrays, outputs, paged: &mut [], first: 0, pool, cancellation },
        &Plain,
    );
    outcome.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", kernel.program()));
}
