//! Random programs give the same bits before and after the passes, and whole or in tiles.

use std::collections::BTreeSet;

use girih_ir::{Kernel, Launch, NodeId, Op, Plain, Program, interpret, interpret_launch, optimise, verify};
use girih_tile::{Budget, Cancellation, DType, Error, Order, Region, Scalar, Span, Tile, TileMut, TilePool};

use crate::generator::generate;
use crate::{bits, elements};

/// `GIRIH_TEST_PROGRAMS` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("GIRIH_TEST_PROGRAMS").map_or(1000, |count| count.parse().unwrap())
}

#[test]
fn passes_keep_every_bit() {
    let (mut compared, mut reached) = (0, BTreeSet::new());
    for seed in seeds() {
        let (before, arguments) = generate(seed, if seed % 4 == 0 { DType::I64 } else { DType::F64 });
        verify(&before).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(crate::program(&before.to_string()).to_string(), before.to_string(), "seed {seed}");
        let expected = bits(&before, &arguments);
        assert!(matches!(expected, Ok(_) | Err(Error::Index(_))), "seed {seed}: {expected:?}");
        compared += u64::from(expected.is_ok());
        for fusion in [false, true] {
            let after = optimise(before.clone(), fusion)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{before}"))
                .program;
            if expected.is_ok() {
                assert_eq!(bits(&after, &arguments), expected, "seed {seed}\n{before}\n{after}");
            }
            after.walk(Program::ROOT, &mut |node| reached.extend(kinds(&after[node].op)));
        }
    }
    assert!(compared > seeds().end * 3 / 4, "only {compared} programs ran to their end");
    let all = ["append", "fold", "if", "keyed_fold", "scan", "scatter", "segment", "symmetric", "while", "write"];
    assert_eq!(reached, all.into());
}

fn kinds(op: &Op) -> Vec<&'static str> {
    match op {
        Op::Pattern(pattern) => pattern.sinks.iter().map(|sink| sink.kind.name()).collect(),
        Op::If { .. } => vec!["if"],
        Op::While { .. } => vec!["while"],
        Op::Segment { .. } => vec!["segment"],
        Op::Matmul(product) if product.symmetric => vec!["symmetric"],
        _ => Vec::new(),
    }
}

/// Each launch gets only its footprint, so this also shows that the passes leave every index provably in range.
/// Integers make the order of a sum irrelevant.
#[test]
fn launches_on_boxes_add_up_to_the_whole() {
    for seed in seeds() {
        let (before, arguments) = generate(seed, DType::I64);
        let program = optimise(before.clone(), true).unwrap().program;
        for &node in &program[Program::ROOT].nodes {
            check_tiled(&program, node, &arguments, seed);
        }
    }
}

fn check_tiled(program: &Program, node: NodeId, arguments: &[Tile], seed: u64) {
    let Ok((kernel, bindings)) = Kernel::extract(program, node) else { return };
    verify(kernel.program()).unwrap();
    // These start each box from what earlier ones left, which is the runtime's part.
    if kernel.result_sinks().any(|sink| ["scan", "append", "scatter"].contains(&sink.kind.name())) {
        return;
    }
    let mut probe = program.clone();
    probe.set_yields(Program::ROOT, [&bindings.scalars, &bindings.arrays, &program[node].results[..]].concat());
    let Ok(mut arrays) = interpret(&probe, arguments, &Plain) else { return };
    let scalars: Vec<_> = arrays.drain(..bindings.scalars.len()).map(|tile| tile.get(&[])).collect();
    let expected = arrays.split_off(bindings.arrays.len());

    let fresh = || -> Vec<_> { expected.iter().zip(kernel.identities(&scalars)).map(output).collect() };
    let shape = |position: usize| &kernel.program().type_of(kernel.results()[position]).shape;
    let merges = kernel.result_sinks().enumerate().all(|(at, sink)| sink.fold().is_some() && shape(at) == shape(0));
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
