//! A loop's degree of parallelism, arithmetic intensity and divergence. Sizes that the source does not tell are typical ones.

use std::collections::{BTreeMap, BTreeSet};

use girih_ir::{BinaryOp, UnaryOp};
use serde::Serialize;

use crate::analysis::{Analysis, Pattern};
use crate::model::{Expression, Loop, LoopId, Mentions, Operator, Statement, VariableId, loops_of};

/// For a loop whose rounds depend on the data.
pub const ASSUMED_ROUNDS: f64 = 16.0;
/// A branch with fewer operations than this becomes a choice between values, in which no thread waits.
const SHORT_BRANCH: f64 = 24.0;

/// How well a loop would use a device.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// How many iterations can run at once, with those of the loops inside, as a formula.
    pub parallelism: String,
    /// Operations for each byte, if each element is moved once and unknown sizes are 1,000.
    pub intensity: f64,
    /// Whether larger sizes give more operations for each byte.
    pub intensity_grows: bool,
    /// How much its iterations differ in what they do.
    pub divergence: Divergence,
    /// The line of the branch or the loop in which they differ most.
    pub divergence_line: Option<usize>,
    #[serde(skip)]
    pub(super) known_degree: Option<f64>,
}

/// How much of their time the threads of a device would spend waiting for one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Divergence {
    /// All iterations take the same steps.
    None,
    /// They differ in short branches, or by their position alone.
    Low,
    /// The data decides most of what each does.
    High,
}

impl Measures {
    pub(super) fn new(analysis: &Analysis, repeat: &Loop) -> Self {
        let [now, doubled] = [0, 1].map(|scale| {
            let meter = Meter { analysis, scale };
            meter.rounds(repeat.id) * meter.operations(&repeat.body) / meter.bytes(repeat).max(1.0)
        });
        let (factors, meter) = (parallel_loops(analysis, repeat), Meter { analysis, scale: 0 });
        let counts = || factors.iter().map(|&own| analysis.trace.loops[own].count.as_ref());
        let known_degree = counts().map(|count| Some(count?.as_constant()?.max(0) as f64)).product::<Option<f64>>();
        let spell = |count: Option<_>| {
            count.map_or("…".into(), |count| analysis.trace.symbols.spell(count, factors.len() > 1))
        };
        let parallelism = known_degree
            .map_or_else(|| counts().map(spell).collect::<Vec<_>>().join(" * "), |degree| degree.to_string());
        let mut sway = Sway {
            meter: &meter,
            moving: repeat.range().map(|range| range.index).into_iter().collect(),
            ..Sway::new(&meter)
        };
        sway.block(&repeat.body, 1.0);
        let (divergence, divergence_line) = match sway.worst {
            None => (Divergence::None, None),
            Some((_, line)) if sway.decided >= SHORT_BRANCH.max(meter.operations(&repeat.body) / 2.0) => {
                (Divergence::High, Some(line))
            }
            Some((_, line)) => (Divergence::Low, Some(line)),
        };
        let intensity = format!("{now:.2e}").parse().ok().filter(|own: &f64| own.is_finite()).unwrap_or(f64::MAX);
        Self { parallelism, intensity, intensity_grows: doubled > 1.2 * now, divergence, divergence_line, known_degree }
    }
}

/// The loop if it is parallel, and the longest chain of independent loops within it.
fn parallel_loops(analysis: &Analysis, repeat: &Loop) -> Vec<LoopId> {
    fn inner(analysis: &Analysis, block: &[Statement]) -> Vec<LoopId> {
        let chain = |statement: &Statement| match statement {
            Statement::Loop(own) if analysis.verdicts[own.id].pattern <= Pattern::Stencil => {
                [vec![own.id], inner(analysis, &own.body)].concat()
            }
            Statement::Loop(_) => Vec::new(),
            _ => statement
                .blocks()
                .into_iter()
                .map(|block| inner(analysis, block))
                .max_by_key(Vec::len)
                .unwrap_or_default(),
        };
        block.iter().map(chain).max_by_key(Vec::len).unwrap_or_default()
    }
    if analysis.verdicts[repeat.id].is_parallel() {
        [vec![repeat.id], inner(analysis, &repeat.body)].concat()
    } else {
        Vec::new()
    }
}

/// In additions. Subscripts are free.
pub fn cost(value: &Expression) -> f64 {
    let own = match value {
        Expression::Apply(Operator::Math(name) | Operator::NumPy(name), _) => {
            let unary = UnaryOp::ALL.iter().find(|op| op.name() == *name).map(|op| op.cost());
            unary.or(BinaryOp::ALL.iter().find(|op| op.name().starts_with(name)).map(|op| op.cost())).unwrap_or(1)
        }
        Expression::Apply(Operator::Power, operands) if operands[1].as_integer().is_none() => BinaryOp::Power.cost(),
        Expression::Apply(Operator::AsElement | Operator::ToFloat | Operator::Cast(_), _) => 0,
        Expression::Apply(..) | Expression::Opaque(_) => 1,
        _ => return 0.0,
    };
    f64::from(own) + value.operands().iter().map(cost).sum::<f64>()
}

pub(super) struct Meter<'a> {
    pub analysis: &'a Analysis,
    pub scale: usize,
}

impl Meter<'_> {
    fn rounds(&self, repeat: LoopId) -> f64 {
        let (symbols, count) = (&self.analysis.trace.symbols, self.analysis.trace.loops[repeat].count.as_ref());
        count
            .filter(|count| !symbols.is_data(count))
            .map_or(ASSUMED_ROUNDS, |count| symbols.typical(count)[self.scale].abs().max(1.0))
    }

    pub fn operations(&self, block: &[Statement]) -> f64 {
        let of = |statement: &Statement| match statement {
            Statement::Loop(inner) => self.rounds(inner.id) * self.operations(&inner.body),
            Statement::If { condition, then, otherwise, .. } => {
                cost(condition) + self.operations(then).max(self.operations(otherwise))
            }
            Statement::Scope { body, .. } => self.operations(body),
            Statement::Assign { variable, .. } if self.only_counts(*variable) => 0.0,
            _ => statement.expressions().into_iter().take(1).map(cost).sum(),
        };
        block.iter().map(of).sum()
    }

    /// Whether it is the index of a loop, or one of the bounds that a count was given.
    fn only_counts(&self, variable: VariableId) -> bool {
        let ranges = loops_of(&self.analysis.function.body).into_iter().filter_map(Loop::range);
        ranges.into_iter().any(|range| range.index == variable || range.end.as_variable() == Some(variable))
    }

    /// Each array counts once for its reads and once for its writes, by the access that covers most of it.
    fn bytes(&self, repeat: &Loop) -> f64 {
        let (trace, mut most) = (&self.analysis.trace, BTreeMap::<_, f64>::new());
        for access in trace
            .accesses_of(repeat.id)
            .iter()
            .filter(|own| !self.analysis.verdicts[repeat.id].private_arrays.contains(&own.array))
        {
            let moves = |&&around: &&LoopId| access.subscripts.iter().any(|at| trace.symbols.moves_with(at, around));
            let elements: f64 = access.loops[trace.loops[repeat.id].depth..]
                .iter()
                .filter(moves)
                .map(|&own| self.rounds(own))
                .product();
            let (bytes, own) = (
                self.analysis.function.variables[access.array].bytes.unwrap_or(8),
                most.entry((access.array, access.is_write)).or_default(),
            );
            *own = own.max(elements * bytes as f64);
        }
        most.values().sum()
    }
}

/// Finds the branches and the loops in which iterations differ.
struct Sway<'a> {
    meter: &'a Meter<'a>,
    /// The variables that differ between iterations, and those of them that come from elements.
    moving: BTreeSet<VariableId>,
    data: BTreeSet<VariableId>,
    /// The operations of one iteration that the data decides on.
    decided: f64,
    worst: Option<(f64, usize)>,
}

impl<'a> Sway<'a> {
    fn new(meter: &'a Meter<'a>) -> Self {
        Self { meter, moving: BTreeSet::new(), data: BTreeSet::new(), decided: 0.0, worst: None }
    }

    fn moves(&self, value: &Expression) -> bool {
        value.variables().iter().any(|variable| self.moving.contains(variable))
    }

    fn is_data(&self, value: &Expression) -> bool {
        value.any(&|part| {
            part.as_element().is_some() && self.moves(part)
                || part.as_variable().is_some_and(|own| self.data.contains(&own))
        })
    }

    fn block(&mut self, block: &[Statement], repeats: f64) {
        for statement in block {
            let values = statement.expressions();
            let (mut moves, mut is_data) =
                (values.iter().any(|own| self.moves(own)), values.iter().any(|own| self.is_data(own)));
            self.moving.extend(statement.assigned().filter(|_| moves));
            self.data.extend(statement.assigned().filter(|_| is_data));
            let (decided, mut rounds) = (self.decided, 1.0);
            if let Statement::Loop(inner) = statement {
                let (trace, mentions) = (&self.meter.analysis.trace, Mentions::of(&inner.body));
                let count = trace.loops[inner.id].count.as_ref();
                // How long a loop runs that is not counted, or that can be left, is up to its body.
                let is_open = (count.is_none() || !mentions.exits.is_empty())
                    && mentions.used.iter().chain(&statement.uses()).any(|own| self.moving.contains(own));
                let is_even = count.is_some_and(|count| trace.symbols.of(count).all(|symbol| symbol.depth == 0));
                (moves, is_data, rounds) =
                    (moves && !is_even || is_open, is_data && !is_even || is_open, self.meter.rounds(inner.id));
            }
            statement.blocks().into_iter().for_each(|inner| self.block(inner, repeats * rounds));
            if moves && matches!(statement, Statement::If { .. } | Statement::Loop(_)) {
                let own = self.meter.operations(std::slice::from_ref(statement));
                let is_long = own >= SHORT_BRANCH || rounds > 1.0;
                self.decided = if is_data && is_long { decided + repeats * own } else { self.decided };
                let weight = repeats * own * if is_data { 2.0 } else { 1.0 };
                self.worst = self.worst.filter(|(most, _)| *most >= weight).or(Some((weight, statement.place().line)));
            }
        }
    }
}
