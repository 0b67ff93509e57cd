//! Why a rewrite was refused, in words for `explain`.

use crate::{BlockId, Named, Op, Program};

const MOST_SENTENCES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    NeededWhole,
    SeveralReaders,
    SeveralPositions,
    Recomputed,
    IndexFromData,
    InsideLoop,
    InputChanges,
    Unbounded,
    TooLarge,
    NeedsPositions,
    WorkOnDropped,
    Waits,
    MayNotRun,
    Varies,
    Controlled,
}

impl Reason {
    fn clause(self) -> &'static str {
        match self {
            Self::NeededWhole => "the whole array is needed as well",
            Self::SeveralReaders => "several loops read it",
            Self::SeveralPositions => "each step reads it at several positions",
            Self::Recomputed => "its elements would be computed more than once",
            Self::IndexFromData => "it is read at positions that depend on the data",
            Self::InsideLoop => "it would be computed again in each round of a loop",
            Self::InputChanges => "an array that it reads is changed in place meanwhile",
            Self::Unbounded => "its length varies, and its reads could no longer be shown to be in range",
            Self::TooLarge => "the fused loop would be too long to compile quickly",
            Self::NeedsPositions => "the reader needs the position of each item",
            Self::WorkOnDropped => "the reader's inner loops would run for the dropped items too",
            Self::Waits => "one must wait for an earlier result",
            Self::MayNotRun => "it can fail, and the pattern may have no steps",
            Self::Varies => "its sizes or its starting values change from step to step",
            Self::Controlled => "it lies in a branch, an iteration or a combining function",
        }
    }
}

/// Distinct refusals, in the order in which they were made.
#[derive(Default)]
pub(super) struct Refusals(Vec<Refusal>);

#[derive(PartialEq, Eq)]
enum Refusal {
    /// A map, known by its last operator.
    Map(Option<&'static str>, Reason),
    Apart(Reason),
    Filter(Reason),
    /// A named node, or a loop.
    Nested(Option<Named>, Reason),
}

impl Refusals {
    /// Notes that the map with this body stays an array.
    pub fn map(&mut self, program: &Program, body: BlockId, reason: Reason) {
        self.add(Refusal::Map(operators(program, body).last(), reason));
    }

    /// Notes that two patterns over one array are not merged.
    pub fn apart(&mut self, reason: Reason) {
        self.add(Refusal::Apart(reason));
    }

    /// Notes that the items of a filter are gathered before they are used.
    pub fn filter(&mut self, reason: Reason) {
        self.add(Refusal::Filter(reason));
    }

    /// Notes that a named node, or else a loop over much data, stays inside a pattern.
    pub fn nested(&mut self, named: Option<Named>, reason: Reason) {
        self.add(Refusal::Nested(named, reason));
    }

    fn add(&mut self, refusal: Refusal) {
        if self.0.len() < MOST_SENTENCES && !self.0.contains(&refusal) {
            self.0.push(refusal);
        }
    }

    pub fn sentences(self) -> Vec<String> {
        let sentence = |refusal| match refusal {
            Refusal::Map(operator, reason) => {
                let subject = operator.map_or("A map".into(), |name| format!("The result of `{name}`"));
                format!("{subject} is not fused into its reader, because {}.", reason.clause())
            }
            Refusal::Filter(reason) => format!("A filter is not fused with its reader, because {}.", reason.clause()),
            Refusal::Nested(named, reason) => {
                let subject = named.map_or("loop over a large array".into(), |named| format!("`{}`", named.name()));
                format!("A nested {subject} is not moved out of its pattern, because {}.", reason.clause())
            }
            Refusal::Apart(reason) => format!("Two loops over one array stay apart, because {}.", reason.clause()),
        };
        self.0.into_iter().map(sentence).collect()
    }
}

/// The names of the operators directly in `block`.
pub(super) fn operators(program: &Program, block: BlockId) -> impl Iterator<Item = &'static str> {
    program[block].nodes.iter().filter_map(|&node| match program[node].op {
        Op::Unary(op, _) => Some(op.name()),
        Op::Binary(op, ..) => Some(op.name()),
        _ => None,
    })
}
