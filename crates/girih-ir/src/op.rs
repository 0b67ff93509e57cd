//! The operations of the IR, and what each means.

use std::sync::Arc;

use girih_tile::{DType, Error, Scalar};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{BinaryOp, BlockId, Named, Program, Sparse, UnaryOp, Value, Values};

/// What a node does. float16 is for storage: it can be cast, selected, read and written, and nothing more.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Constant(Scalar),
    Unary(UnaryOp, Value),
    /// Both operands have one type.
    Binary(BinaryOp, Value, Value),
    /// One of two scalars, both of which have been computed.
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    /// Converts as [`Scalar::cast`] does.
    Cast(DType, Value),
    /// The number with the same bits in another type of the same size. Neither is bool.
    Reinterpret(DType, Value),
    /// One element, by an `int64` for each axis. Interval arithmetic must be able to show that the index is in range;
    /// any other index passes through [`CheckIndex`](Self::CheckIndex) first. Never in the root block.
    Read {
        array: Value,
        index: Values,
    },
    /// The position that `index` means on an axis of this extent, counting from the end if it is negative. Out of
    /// range, the whole run fails with an index error.
    CheckIndex {
        index: Value,
        extent: Value,
    },
    /// The length of `start..end`, which must lie within `0..limit` or the run fails. `start` plus an index below this
    /// length is then in range: it reads one row of offsets-plus-values data, or a slice whose bounds are computed.
    Segment {
        start: Value,
        end: Value,
        limit: Value,
    },
    /// The scalar `value`, if the condition holds. Otherwise the whole run fails.
    Require {
        condition: Value,
        value: Value,
        complaint: Box<Complaint>,
    },
    /// Part of an array, as an array of its own in the nearest memory: the cache, a GPU's local memory or an FPGA's
    /// buffers. Each axis is checked as a segment is. Never in the root block.
    Copy(Box<Part>),
    Pattern(Box<Pattern>),
    /// The yields of one of two blocks; the other is not run.
    If {
        condition: Value,
        then: BlockId,
        otherwise: BlockId,
    },
    /// Runs `body` while the condition holds, and gives the carried values. The body takes them as parameters, and
    /// yields the next condition followed by their next values, whose types stay the same.
    While {
        condition: Value,
        initial: Values,
        body: BlockId,
    },
    Matmul(Matmul),
    Named(Named, Values),
    Sparse(Sparse, Values),
    /// The parts end to end along `axis`, whose lengths there add up to `extent`. Their other extents are equal.
    Join {
        axis: usize,
        extent: Value,
        parts: Vec<Value>,
    },
}

/// Runs `body` at each index of `domain`, the last axis fastest, and feeds each sink. The results are the sinks'
/// results, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// An extent for each axis. With no axes the body runs once.
    pub domain: Values,
    /// Has an `int64` parameter for each axis, and yields nothing: the sinks name what they take from it.
    pub body: BlockId,
    pub sinks: Vec<Sink>,
}

/// Takes some scalars at each index of a pattern, and builds an array from each. Several scalars make a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sink {
    pub kind: SinkKind,
    pub values: Values,
    /// Where this is false the sink takes nothing. A write has no guard.
    pub guard: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SinkKind {
    /// Map: each result has the domain's shape.
    Write,
    /// Combines over all axes but the ascending `kept`, which give each result's shape.
    Fold { kept: Vec<usize>, fold: Fold },
    /// A fold for each `int64` key, which is the results' first axis. A key outside `0..size` fails the run with an
    /// index error.
    KeyedFold { key: Value, size: Value, kept: Vec<usize>, fold: Fold },
    /// Filter and flat map. Each index of the first `leading` axes adds items to the results' first axis, in order: one
    /// if the values are scalars, and one for each element if they are vectors, all of one length. The domain's other
    /// axes are kept, and change neither the guard nor that length. The items must number `size`.
    Append { size: Value, leading: usize, blocks: Option<Blocks> },
    /// The inclusive prefixes along `axis`; each result has the domain's shape. A false guard repeats the prefix.
    Scan { axis: usize, fold: Fold, blocks: Option<Blocks> },
    /// A copy of `target` in which the one value replaces the element at `index`, or is combined with it by a block of
    /// two parameters. The index is in range as a read's is.
    Scatter { target: Value, index: Values, combine: Option<BlockId> },
    /// The values as they are, arrays too. It is the only sink of a top-level pattern with one index, which thus runs a
    /// serial loop as one kernel. `is_long` says that the loop repays a slow compiler, which its code does not tell.
    Whole { is_long: bool },
}

/// Where a scan stands at the end of each whole block of its axis, or an append at the end of each whole block of its
/// first axis. It changes no result, but lets any block be computed without those before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blocks {
    pub length: Value,
    /// For a scan, an array for each field. For an append, one vector: the number of items so far.
    pub ends: Values,
}

/// The box of `array` that begins at `start` and has `shape`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub array: Value,
    pub start: Values,
    pub shape: Values,
}

/// Why a run fails, as a value error.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Complaint {
    /// One line with no double quote, and a `{}` for each detail.
    pub text: Arc<str>,
    /// At most three `int64` scalars.
    pub details: Values,
}

impl Complaint {
    pub fn error(&self, details: impl IntoIterator<Item = i64>) -> Error {
        let fill = |text: String, detail: i64| text.replacen("{}", &detail.to_string(), 1);
        Error::Value(details.into_iter().fold(self.text.to_string(), fill))
    }
}

/// An associative way to combine records, which lets any split of the work give the same answer up to rounding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fold {
    /// A scalar for each field, defined outside the pattern.
    pub identity: Values,
    /// Takes the earlier record's fields and then the later one's, and yields the combined record. It lies beside the
    /// pattern's body, whose values it cannot use.
    pub combine: BlockId,
    /// Whether records may also be combined out of order.
    pub commutative: bool,
}

/// The product of two matrices of one type, float32 or float64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Matmul {
    pub left: Value,
    pub right: Value,
    pub left_transposed: bool,
    pub right_transposed: bool,
    /// The result's type: the operands', or float64.
    pub dtype: DType,
    /// Set by the algebra pass where the operands are one array, transposed on one side only.
    pub symmetric: bool,
}

impl Pattern {
    pub fn is_whole(&self) -> bool {
        matches!(self.sinks[..], [Sink { kind: SinkKind::Whole { .. }, .. }])
    }

    /// The sink that gives the result at `position`, and which of its values.
    pub fn sink_of(&self, mut position: usize) -> (&Sink, usize) {
        for sink in &self.sinks {
            if position < sink.values.len() {
                return (sink, position);
            }
            position -= sink.values.len();
        }
        panic!("the pattern has no such result")
    }

    /// For each axis of a sink's results, the axis of the domain that runs along it. `None` is a *window* axis, along
    /// which the data decides where a record goes. `index` is the body's parameters.
    pub fn result_axes(&self, sink: &Sink, index: &[Value]) -> SmallVec<[Option<usize>; 4]> {
        let all = 0..self.domain.len();
        match &sink.kind {
            SinkKind::Whole { .. } => SmallVec::new(),
            SinkKind::Write | SinkKind::Scan { .. } => all.map(Some).collect(),
            SinkKind::Fold { kept, .. } => kept.iter().copied().map(Some).collect(),
            SinkKind::KeyedFold { kept, .. } => [None].into_iter().chain(kept.iter().copied().map(Some)).collect(),
            SinkKind::Append { leading, .. } => [None].into_iter().chain(all.skip(*leading).map(Some)).collect(),
            SinkKind::Scatter { index: at, .. } => {
                let own = |axis: usize| index.iter().position(|own| *own == at[axis] && !at[..axis].contains(own));
                (0..at.len()).map(own).collect()
            }
        }
    }
}

impl Fold {
    /// Whether it has one field, and combines by adding.
    pub fn adds(&self, program: &Program) -> bool {
        let combine = &program[self.combine];
        let (&[earlier, later], &[sum]) = (&combine.parameters[..], &combine.yields[..]) else { return false };
        let is_sum_of = |left, right| program.op_of(sum) == Some(&Op::Binary(BinaryOp::Add, left, right));
        is_sum_of(earlier, later) || is_sum_of(later, earlier)
    }
}

impl SinkKind {
    /// The sink's name in the text form.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Fold { .. } => "fold",
            Self::KeyedFold { .. } => "keyed_fold",
            Self::Append { .. } => "append",
            Self::Scan { .. } => "scan",
            Self::Scatter { .. } => "scatter",
            Self::Whole { .. } => "whole",
        }
    }
}

impl Sink {
    /// A sink with no guard.
    pub fn new(kind: SinkKind, values: &[Value]) -> Self {
        Self { kind, values: values.into(), guard: None }
    }

    pub fn fold(&self) -> Option<&Fold> {
        match &self.kind {
            SinkKind::Fold { fold, .. } | SinkKind::KeyedFold { fold, .. } | SinkKind::Scan { fold, .. } => Some(fold),
            SinkKind::Write | SinkKind::Append { .. } | SinkKind::Scatter { .. } | SinkKind::Whole { .. } => None,
        }
    }

    /// Whether it folds the whole domain into one record of scalars.
    pub(crate) fn is_total(&self) -> bool {
        matches!(&self.kind, SinkKind::Fold { kept, .. } if kept.is_empty())
    }

    /// The block that combines two records, for a fold or a scatter.
    pub fn combine(&self) -> Option<BlockId> {
        match self.kind {
            SinkKind::Scatter { combine, .. } => combine,
            _ => self.fold().map(|fold| fold.combine),
        }
    }

    pub fn blocks(&self) -> Option<&Blocks> {
        match &self.kind {
            SinkKind::Append { blocks, .. } | SinkKind::Scan { blocks, .. } => blocks.as_ref(),
            _ => None,
        }
    }
}

/// The one list of where each operation keeps its values and blocks, for shared and for mutable references.
macro_rules! visitor {
    ($name:ident $(, $mutable:tt)?) => {
        /// Calls `value` with each value that the operation names, in its sinks too, and `block` with each block that
        /// it owns, a pattern's body first.
        pub fn $name(
            &$($mutable)? self,
            mut value: impl FnMut(&$($mutable)? Value),
            mut block: impl FnMut(&$($mutable)? BlockId),
        ) {
            match self {
                Self::Constant(_) => {}
                Self::Unary(_, operand) | Self::Cast(_, operand) | Self::Reinterpret(_, operand) => value(operand),
                Self::Named(_, operands) | Self::Sparse(_, operands) => operands.into_iter().for_each(value),
                Self::Require { condition, value: given, complaint } => {
                    [condition, given].into_iter().chain(&$($mutable)? complaint.details).for_each(value)
                }
                Self::Binary(_, left, right)
                | Self::CheckIndex { index: left, extent: right }
                | Self::Matmul(Matmul { left, right, .. }) => [left, right].into_iter().for_each(value),
                Self::Select { condition: first, then: second, otherwise: third }
                | Self::Segment { start: first, end: second, limit: third } => {
                    [first, second, third].into_iter().for_each(value)
                }
                Self::Read { array, index } => [array].into_iter().chain(index).for_each(value),
                Self::Copy(part) => {
                    let Part { array, start, shape } = &$($mutable)? **part;
                    [array].into_iter().chain(start).chain(shape).for_each(value)
                }
                Self::Join { extent, parts, .. } => [extent].into_iter().chain(parts).for_each(value),
                Self::If { condition, then, otherwise } => {
                    value(condition);
                    [then, otherwise].into_iter().for_each(block);
                }
                Self::While { condition, initial, body } => {
                    [condition].into_iter().chain(initial).for_each(value);
                    block(body);
                }
                Self::Pattern(pattern) => {
                    let Pattern { domain, body, sinks } = &$($mutable)? **pattern;
                    domain.into_iter().for_each(&mut value);
                    block(body);
                    for Sink { kind, values, guard } in sinks {
                        values.into_iter().chain(guard).for_each(&mut value);
                        if let SinkKind::Append { blocks: Some(blocks), .. }
                        | SinkKind::Scan { blocks: Some(blocks), .. } = kind
                        {
                            let Blocks { length, ends } = blocks;
                            [length].into_iter().chain(ends).for_each(&mut value);
                        }
                        let Fold { identity, combine, .. } = match kind {
                            SinkKind::Write | SinkKind::Whole { .. } => continue,
                            SinkKind::Append { size, .. } => {
                                value(size);
                                continue;
                            }
                            SinkKind::Fold { fold, .. } | SinkKind::Scan { fold, .. } => fold,
                            SinkKind::KeyedFold { key, size, fold, .. } => {
                                [key, size].into_iter().for_each(&mut value);
                                fold
                            }
                            SinkKind::Scatter { target, index, combine } => {
                                [target].into_iter().chain(index).for_each(&mut value);
                                combine.into_iter().for_each(&mut block);
                                continue;
                            }
                        };
                        identity.into_iter().for_each(&mut value);
                        block(combine);
                    }
                }
            }
        }
    };
}

impl Op {
    visitor!(visit);
    visitor!(visit_mut, mut);

    /// The values that the operation names. A pattern's include those that its sinks take from its body.
    pub fn operands(&self) -> Values {
        let mut operands = Values::new();
        self.visit(|&value| operands.push(value), |_| {});
        operands
    }

    /// The blocks that the operation owns.
    pub fn blocks(&self) -> SmallVec<[BlockId; 2]> {
        let mut blocks = SmallVec::new();
        self.visit(|_| {}, |&block| blocks.push(block));
        blocks
    }

    /// Whether it takes only scalars, owns no block, and gives one scalar.
    pub fn is_scalar(&self) -> bool {
        use Op::*;
        !(self.is_named() || matches!(self, Read { .. } | Copy(_) | Pattern(_) | If { .. } | While { .. }))
    }

    /// Whether it makes arrays of whole arrays, and has no body.
    pub fn is_named(&self) -> bool {
        matches!(self, Self::Matmul(_) | Self::Named(..) | Self::Sparse(..) | Self::Join { .. })
    }

    pub fn as_pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Pattern(pattern) => Some(pattern),
            _ => None,
        }
    }
}

impl From<Pattern> for Op {
    fn from(pattern: Pattern) -> Self {
        Self::Pattern(Box::new(pattern))
    }
}
