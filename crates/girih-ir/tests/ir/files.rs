//! The passes on the programs in `tests/files`.
//!
//! A file starts with lines that all of its cases share, and each case starts with `## its title`. Comments say what
//! to expect: `# nest:` gives the loops, `# refusal:` parts of the refusals, and `# becomes:` starts the whole result.
//! `# sizes:` hints at the first parameters, and `# blocks: on` cuts the result into blocks. Every case must also
//! compute what it did before, and be left as it is by a second run of the passes.
//!
//! `SUM` and `MAX` abbreviate the end of a fold, and `COUNT` that of an integer sum.

use girih_ir::{BlockId, Hints, Op, Program, cut_into_blocks, optimise};
use girih_tile::DType;

use crate::{agrees, array, bits, program, size};

const MEMORY_BYTES: usize = 1 << 30;
const TILE_BYTES: usize = 1 << 18;
const ABBREVIATIONS: [(&str, &str); 3] = [
    ("SUM", "from [%zero] commutative (%_a: float64, %_b: float64) { %_c = add %_a, %_b yield %_c }"),
    ("MAX", "from [%zero] commutative (%_a: float64, %_b: float64) { %_c = maximum %_a, %_b yield %_c }"),
    ("COUNT", "from [%none] commutative (%_a, %_b) { %_c = add %_a, %_b yield %_c }"),
];

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("../files/", stringify!($name), ".ir")));
        }
    )*};
}

files!(simplify, motion, algebra, inline, merge, filters, rows, products, lift, tile, blocks, formulas);

fn check(file: &str) {
    let file = ABBREVIATIONS.iter().fold(file.to_owned(), |text, (short, long)| text.replace(short, long));
    let mut parts = file.split("\n## ");
    let shared = parts.next().unwrap();
    let leaves = shared.lines().filter(|line| line.starts_with("parameter") || line.contains(" = constant "));
    let leaves = leaves.collect::<Vec<_>>().join("\n");
    let mut failures = Vec::new();
    for case in parts {
        let (title, case) = case.split_once('\n').unwrap();
        let (input, expected) = case.split_once("# becomes:").map_or((case, None), |(a, b)| (a, Some(b)));
        let directive = |name: &str| case.lines().find_map(|line| line.strip_prefix(name));
        let before = program(&format!("{shared}{input}"));
        let sizes = directive("# sizes: ").into_iter().flat_map(|sizes| sizes.split(' '));
        let hints = Hints::new(sizes.map(|size| size.parse().ok()), MEMORY_BYTES, TILE_BYTES);
        let fusion = ![shared, case].iter().any(|text| text.contains("# fusion: off"));
        let mut optimised = optimise(before.clone(), fusion, &hints, &Default::default()).unwrap();
        let later_rules = optimise(optimised.program.clone(), fusion, &hints, &Default::default()).unwrap().rules;
        if shared.contains("# blocks: on") {
            optimised.program = cut_into_blocks(optimised.program).unwrap();
        }
        let (after, refusals) = (&optimised.program, &optimised.refusals);
        let parts: Vec<_> = directive("# refusal: ").into_iter().flat_map(|parts| parts.split("; ")).collect();
        let has_form = match expected {
            Some(text) => canonical(after) == canonical(&program(&format!("{leaves}{text}"))),
            None => Some(nest(after, Program::ROOT).as_str()) == directive("# nest: "),
        };
        let has_refusals = parts.iter().all(|part| refusals.iter().any(|refusal| refusal.contains(part)))
            && refusals.iter().all(|refusal| parts.iter().any(|part| refusal.contains(part)));
        let arguments = arguments(&before);
        let is_right = agrees(&optimised, &arguments, &bits(&before, &arguments).unwrap());
        if !(has_form && has_refusals && is_right && later_rules.is_empty()) {
            let nest = nest(after, Program::ROOT);
            println!("## {title}\n{after}nest: {nest}\n{refusals:?}\nright: {is_right}, and then: {later_rules:?}\n");
            failures.push(title);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// The text with each constant's value in place of its name and the other values renumbered, so that it does not matter
/// where constants are defined.
fn canonical(program: &Program) -> String {
    let text = program.to_string();
    let constants: Vec<_> = text.lines().filter_map(|line| line.split_once(" = constant ")).collect();
    let mut names = Vec::new();
    let mut rename = |word: &str| {
        let (name, rest) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
        if let Some((_, value)) = constants.iter().find(|(constant, _)| constant[1..] == *name) {
            return format!("<{value}>{rest}");
        }
        names.extend((!names.iter().any(|known| known == name)).then(|| name.to_owned()));
        format!("%{}{rest}", names.iter().position(|known| known == name).unwrap())
    };
    let lines: Vec<_> = text.lines().filter(|line| !line.contains(" = constant ")).collect();
    lines.join("\n").split('%').enumerate().map(|(at, word)| if at == 0 { word.into() } else { rename(word) }).collect()
}

/// The loops, branches, copies and named nodes of `block`, such as `fold+fold write(fold)`.
fn nest(program: &Program, block: BlockId) -> String {
    let describe = |op: &Op| {
        let name = match op {
            Op::Pattern(pattern) => pattern.sinks.iter().map(|sink| sink.kind.name()).collect::<Vec<_>>().join("+"),
            Op::If { .. } => "if".into(),
            Op::While { .. } => "while".into(),
            Op::Matmul(product) => if product.symmetric { "symmetric" } else { "matmul" }.into(),
            Op::Named(named, _) => named.name().into(),
            Op::Copy(_) => "copy".into(),
            _ => return None,
        };
        let blocks = op.blocks().into_iter().map(|block| nest(program, block));
        let inner = blocks.filter(|inner| !inner.is_empty()).collect::<Vec<_>>().join(" | ");
        Some(if inner.is_empty() { name } else { format!("{name}({inner})") })
    };
    program[block].nodes.iter().filter_map(|&node| describe(&program[node].op)).collect::<Vec<_>>().join(" ")
}

/// Sizes from 4 downwards, ascending integers, and floats between -2 and 2.
fn arguments(program: &Program) -> Vec<girih_tile::Tile> {
    let parameters = &program[Program::ROOT].parameters;
    let extent = |value| 4 - parameters.iter().position(|&parameter| parameter == value).unwrap() % 3;
    let argument = |&parameter| {
        let ty = program.type_of(parameter);
        let shape: Vec<_> = ty.shape.iter().map(|&value| extent(value)).collect();
        let positions = 0..shape.iter().product::<usize>() as i64;
        match ty.dtype {
            DType::I64 if shape.is_empty() => size(extent(parameter) as i64),
            DType::I64 => array(&positions.collect::<Vec<_>>(), &shape),
            _ => array(&positions.map(|at| 2.0 * (at as f64 - 1.0).sin()).collect::<Vec<_>>(), &shape),
        }
    };
    parameters.iter().map(argument).collect()
}
