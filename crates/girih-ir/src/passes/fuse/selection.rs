//! Tells which filters keep the same items, as `x[mask]` and `y[mask]` do.

use rustc_hash::FxHashMap;

use super::MOST_NODES;
use crate::passes::simplify::Key;
use crate::passes::survey::{Survey, slice};
use crate::{NodeId, Pattern, Program, Sink, SinkKind, Value, Values};

/// A pattern whose one sink is an append.
#[derive(Clone, Copy)]
pub(super) struct Appender<'a> {
    pub pattern: &'a Pattern,
    pub sink: &'a Sink,
    pub size: Value,
    /// The extents of the axes along which items are taken.
    pub leading: &'a [Value],
}

impl<'a> Appender<'a> {
    pub fn of(program: &'a Program, node: NodeId) -> Option<Self> {
        let pattern = program[node].op.as_pattern()?;
        let [sink @ Sink { kind: SinkKind::Append { size, leading, blocks: None }, .. }] = &pattern.sinks[..] else {
            return None;
        };
        Some(Self { pattern, sink, size: *size, leading: &pattern.domain[..*leading] })
    }

    /// Whether an index adds at most one item.
    pub fn is_filter(self, program: &Program) -> bool {
        program.type_of(self.sink.values[0]).is_scalar()
    }
}

/// Numbers each choice of items: a size, the extents that are walked, and a guard.
#[derive(Default)]
pub(super) struct Selections(FxHashMap<(Value, Values, Key), usize>);

impl Selections {
    /// The number of the choice that `node` makes, if it is a filter.
    pub fn of(&mut self, survey: &Survey<'_>, node: NodeId) -> Option<usize> {
        let program = survey.program;
        let Appender { pattern, sink, size, leading } =
            Appender::of(program, node).filter(|it| it.is_filter(program))?;
        let (guard, (index, kept)) = (sink.guard.as_slice(), program[pattern.body].parameters.split_at(leading.len()));
        if survey.nests().of_all(guard) & survey.nests().of_all(kept) != 0 {
            return None;
        }
        let guard =
            Key::of_function(program, index, &slice(program, pattern.body, guard, MOST_NODES, |_| false)?, guard);
        let count = self.0.len();
        Some(*self.0.entry((size, leading.into(), guard)).or_insert(count))
    }
}
