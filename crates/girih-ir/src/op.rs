//! The operations of the IR, and what each means.

use girih_tile::{DType, Scalar};
use smallvec::SmallVec;

use crate::{BinaryOp, BlockId, UnaryOp, Value, Values};

/// What a node does. float16 is for storage: it can be cast, selected, read and written, and nothing more.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// The start and the length of `offsets[row]..offsets[row + 1]`, which must lie within `0..limit` or the run
    /// fails. A pattern over that length reads one row of offsets-plus-values data. Never in the root block.
    Segment {
        offsets: Value,
        row: Value,
        limit: Value,
    },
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
    /// The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns. Reads the lower triangle.
    Eigh(Value),
    /// The parts end to end along `axis`, whose lengths there add up to `extent`. Their other extents are equal.
    Join {
        axis: usize,
        extent: Value,
        parts: Vec<Value>,
    },
}

/// Runs `body` at each index of `domain`, the last axis fastest, and feeds each sink. The results are the sinks'
/// results, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// An extent for each axis. With no axes the body runs once.
    pub domain: Values,
    /// Has an `int64` parameter for each axis, and yields nothing: the sinks name what they take from it.
    pub body: BlockId,
    pub sinks: Vec<Sink>,
}

/// Takes some scalars at each index of a pattern, and builds an array from each. Several scalars make a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sink {
    pub kind: SinkKind,
    pub values: Values,
    /// Where this is false the sink takes nothing. A write has no guard.
    pub guard: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SinkKind {
    /// Map: each result has the domain's shape.
    Write,
    /// Combines over all axes but the ascending `kept`, which give each result's shape.
    Fold { kept: Vec<usize>, fold: Fold },
    /// A fold for each `int64` key, which is the results' first axis. With a `size`, a key outside `0..size` fails the
    /// run with an index error. Without, two results come first: the number of distinct keys, and those keys, sorted.
    KeyedFold { key: Value, size: Option<Value>, kept: Vec<usize>, fold: Fold },
    /// Flat map: the values taken, in order. Their number is a result that comes first.
    Append,
    /// The inclusive prefixes along `axis`; each result has the domain's shape. A false guard repeats the prefix.
    Scan { axis: usize, fold: Fold },
    /// A copy of `target` in which the one value replaces the element at `index`, or is combined with it by a block of
    /// two parameters. The index is in range as a read's is.
    Scatter { target: Value, index: Values, combine: Option<BlockId> },
}

/// An associative way to combine records, which lets any split of the work give the same answer up to rounding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The sink that gives the result at `position`, and which of its values, unless the result is a count or keys.
    pub fn sink_of(&self, mut position: usize) -> (&Sink, Option<usize>) {
        for sink in &self.sinks {
            if position < sink.result_count() {
                return (sink, position.checked_sub(sink.result_count() - sink.values.len()));
            }
            position -= sink.result_count();
        }
        panic!("the pattern has no such result")
    }
}

impl SinkKind {
    /// The sink's name in the text form.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Fold { .. } => "fold",
            Self::KeyedFold { .. } => "keyed_fold",
            Self::Append => "append",
            Self::Scan { .. } => "scan",
            Self::Scatter { .. } => "scatter",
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
            SinkKind::Write | SinkKind::Append | SinkKind::Scatter { .. } => None,
        }
    }

    /// The block that combines two records, for a fold or a scatter.
    pub fn combine(&self) -> Option<BlockId> {
        match self.kind {
            SinkKind::Scatter { combine, .. } => combine,
            _ => self.fold().map(|fold| fold.combine),
        }
    }

    /// How many of its pattern's results are this sink's.
    pub fn result_count(&self) -> usize {
        match self.kind {
            SinkKind::KeyedFold { size: None, .. } => self.values.len() + 2,
            SinkKind::Append => self.values.len() + 1,
            _ => self.values.len(),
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
                Self::Unary(_, operand) | Self::Cast(_, operand) | Self::Eigh(operand) => value(operand),
                Self::Binary(_, left, right)
                | Self::CheckIndex { index: left, extent: right }
                | Self::Matmul(Matmul { left, right, .. }) => [left, right].into_iter().for_each(value),
                Self::Select { condition: first, then: second, otherwise: third }
                | Self::Segment { offsets: first, row: second, limit: third } => {
                    [first, second, third].into_iter().for_each(value)
                }
                Self::Read { array, index } => [array].into_iter().chain(index).for_each(value),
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
                        let Fold { identity, combine, .. } = match kind {
                            SinkKind::Write | SinkKind::Append => continue,
                            SinkKind::Fold { fold, .. } | SinkKind::Scan { fold, .. } => fold,
                            SinkKind::KeyedFold { key, size, fold, .. } => {
                                [key].into_iter().chain(size).for_each(&mut value);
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
