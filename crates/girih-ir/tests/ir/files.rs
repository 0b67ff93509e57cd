//! The passes on the programs in `tests/files`.
//!
//! A file starts with lines that all of its cases share, and each case starts with `## its title`. Comments say what
//! to expect: `# nest:` gives the loops, `# refusal:` part of the one refusal, and `# becomes:` starts the whole result.
//! Every case must also compute what it did before.

use girih_ir::{BlockId, Op, Program, optimise};
use girih_tile::DType;

use crate::{array, bits, program, size};

#[test]
fn simplify() {
    check(include_str!("../files/simplify.ir"));
}

#[test]
fn algebra() {
    check(include_str!("../files/algebra.ir"));
}

#[test]
fn inline() {
    check(include_str!("../files/inline.ir"));
}

#[test]
fn merge() {
    check(include_str!("../files/merge.ir"));
}

fn check(file: &str) {
    let mut parts = file.split("\n## ");
    let shared = parts.next().unwrap();
    for case in parts {
        let (title, case) = case.split_once('\n').unwrap();
        let (input, expected) = case.split_once("# becomes:").map_or((case, None), |(a, b)| (a, Some(b)));
        let directive = |name: &str| case.lines().find_map(|line| line.strip_prefix(name));
        let before = program(&format!("{shared}{input}"));
        let optimised = optimise(before.clone(), !shared.contains("# fusion: off")).unwrap();
        let (after, refusals) = (&optimised.program, &optimised.refusals);
        match expected {
            Some(text) => assert_eq!(canonical(after), canonical(&program(&format!("{shared}{text}"))), "{title}"),
            None => assert_eq!(Some(nest(after, Program::ROOT).as_str()), directive("# nest: "), "{title}\n{after}"),
        }
        let as_expected = match directive("# refusal: ") {
            Some(part) => refusals.len() == 1 && refusals[0].contains(part),
            None => refusals.is_empty(),
        };
        assert!(as_expected, "{title}: {refusals:?}");
        let arguments = arguments(&before);
        assert_eq!(bits(after, &arguments).unwrap(), bits(&before, &arguments).unwrap(), "{title}");
    }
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

/// The loops, branches and products of `block`, such as `fold+fold write(fold)`.
fn nest(program: &Program, block: BlockId) -> String {
    let describe = |op: &Op| {
        let name = match op {
            Op::Pattern(pattern) => pattern.sinks.iter().map(|sink| sink.kind.name()).collect::<Vec<_>>().join("+"),
            Op::If { .. } => "if".into(),
            Op::While { .. } => "while".into(),
            Op::Matmul(product) => if product.symmetric { "symmetric" } else { "matmul" }.into(),
            _ => return None,
        };
        let inner: String = op.blocks().into_iter().map(|block| nest(program, block)).collect();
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
