//! The loop IR: structured loops over typed scalars, vectors and flat buffers.
//!
//! Every choice that can change a result, such as the order in which a fold combines, has been made by the time that a
//! [`Function`] exists. Its back ends only spell it, so they agree with each other. Operators and casts mean what they
//! do in the pattern IR, and are defined for all operands.
//!
//! A vector is a [`Variable`] of several lanes, no larger than one of the [target's](crate::Target) registers and
//! perhaps smaller. An operation works on each lane alone; its variables all have as many lanes as its result, and a
//! constant stands for every lane. There are no vectors of bool. A *mask* takes their place: signed integers, each with
//! all of its bits set or none. Comparing vectors gives a mask whose lanes are as wide as theirs.
//!
//! Lowering writes no vectors. It marks a [`Statement::Gang`] around scalar code, and the vectoriser replaces that. So
//! a back end never meets a gang, or the statements and expressions that have a meaning only within one.

mod fold;
mod visit;

use girih_ir::{BinaryOp, Complaint, UnaryOp};
use girih_tile::{DType, Kind, Scalar};

/// What one thread does of a box of a kernel's domain: all of it on a CPU, and its own share on a GPU.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub signature: Signature,
    pub body: Vec<Statement>,
    /// All variables have numbers below this.
    pub variables: u32,
}

/// What a caller must pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// Indexed by [`BufferId`]. The caller passes an address for each that is not local or growing, in this order. One that is
    /// written overlaps no other.
    pub buffers: Vec<Buffer>,
    /// The caller passes the bits of each in an `int64`.
    pub words: Vec<(Variable, Word)>,
    /// What each [`Fault::Complaint`] means.
    pub complaints: Vec<Complaint>,
    /// Whether vectors should be stored to the outputs past the cache, which saves reading what they replace.
    pub streams_outputs: bool,
}

/// Elements of one type, addressed by one offset.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub dtype: DType,
    pub storage: Storage,
}

/// A position in [`Signature::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// Offset zero is the element at the tile's first index.
    Tile(TileId),
    /// Memory that the caller lends for the product of these extents; on a GPU, for each thread of the launch.
    Scratch(Vec<Extent>),
    /// So many elements on the stack, or in registers.
    Local(usize),
    /// Memory that is not passed, but [asked for](Statement::Ask) before each use.
    Growing,
    /// The slots of the [`Pages`](girih_tile::Pages) of the input at this position. Asking changes them.
    Pages(usize),
    /// The page that each of those slots holds.
    Tags(usize),
    /// On a GPU: so many elements of local memory, which the threads of a group share.
    Shared(usize),
    /// On a GPU: the [temporary](crate::gpu::Temporary) at this position.
    Temporary(usize),
    /// On a GPU: a flag for each sweep, which a thread sets when it fails.
    Faults,
}

/// One of a launch's tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileId {
    Input(usize),
    Output(usize),
}

/// An extent that is known before a launch starts. A negative one counts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Constant(i64),
    /// The kernel's scalar parameter at this position.
    Scalar(usize),
}

/// The meaning of a scalar argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// The first index of the box on this axis.
    Start(usize),
    /// One past the last.
    End(usize),
    /// The kernel's scalar parameter at this position.
    Scalar(usize),
    /// The offset that the array's index zero would have, were the stride of `unit_axis` 1.
    Origin {
        tile: TileId,
        unit_axis: Option<usize>,
    },
    /// In elements.
    Stride {
        tile: TileId,
        axis: usize,
    },
    /// The first index that an output's tile has on an axis.
    WindowStart {
        output: usize,
        axis: usize,
    },
    /// One past the last.
    WindowEnd {
        output: usize,
        axis: usize,
    },
    /// The position of the first item that the kernel appends.
    First,
    /// The number of slots in an input's pages, which is a power of two.
    Slots(usize),
    Grid(GridWord),
}

/// How a sweep is spread over the threads of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridWord {
    /// The number of groups that earlier launches of the sweep have run.
    FirstGroup,
    /// The threads in this launch.
    Threads,
    /// The logarithm of the number of threads in a team.
    LaneShift,
    /// The parts into which a fold's records are dealt.
    Parts,
    /// The records that each thread of a fold takes, not counting the one more that some do.
    Rounds,
}

/// A value that is visible from its definition to the end of the enclosing list of statements. Where it is not visible,
/// it may be defined again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub number: u32,
    pub dtype: DType,
    /// A power of two, which is 1 for a scalar.
    pub lanes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Variable(Variable),
    Constant(Scalar),
}

/// One step, which has no effect and cannot fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Copy(Operand),
    Unary(UnaryOp, Operand),
    Binary(BinaryOp, Operand, Operand),
    /// The product of the first two floats plus the third, rounded once.
    MultiplyAdd(Operand, Operand, Operand),
    /// Between vectors, the condition is a mask whose lanes are as wide as theirs.
    Select {
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    Cast(DType, Operand),
    /// A vector keeps its size, and so may change its number of lanes.
    Reinterpret(DType, Operand),
    /// Any byte but zero is a true bool. A vector takes neighbouring elements from a scalar offset that need not be
    /// aligned, and takes bools as `uint8`.
    Load {
        buffer: BufferId,
        offset: Operand,
    },
    /// Where a tile's buffer starts, as an `int64`. No result may depend on it.
    Address(BufferId),
    /// Whether the caller has asked the function to stop.
    IsCancelled,
    /// On a GPU: the `int64` number of the thread within its group.
    Thread,
    /// On a GPU: the `int64` number of the group within its launch.
    Group,
    /// A vector with this scalar in every lane.
    Splat(Operand),
    /// A vector of these scalars.
    Build(Vec<Operand>),
    /// The scalar in one lane of a vector.
    Lane(Variable, u8),
    /// A vector of the lanes at these positions in two vectors of one type, set end to end. It may have more lanes than
    /// they do, or fewer.
    Shuffle(Variable, Variable, Vec<u8>),
    /// Whether any lane of a mask is set, as a bool.
    Any(Variable),
    /// In a gang: the `int64` number of the lane, or `last` if that is less. All lanes must agree on `last`, which is
    /// not negative. The lanes beyond it then repeat the work of that one, and touch no memory of their own.
    LaneNumber {
        last: Operand,
    },
    /// In a gang, outside any branch: the operand in the lane whose number differs from this one's by this bit.
    Exchange(Operand, u8),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Let(Variable, Expression),
    Assign(Variable, Operand),
    /// A vector goes where a load would take it from. A constant is one element.
    Store {
        buffer: BufferId,
        offset: Operand,
        value: Operand,
    },
    For(Loop),
    If {
        condition: Operand,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
        /// Whether `then` is better kept out of a loop's way.
        is_rare: bool,
    },
    While {
        condition: Variable,
        body: Vec<Statement>,
    },
    /// Calls the host, which gives the buffer's address: to a growing one with room for `value` elements of any
    /// content, or to pages that hold the page numbered `value`. If it cannot, returns [`Fault::Refused`].
    Ask {
        buffer: BufferId,
        value: Operand,
    },
    /// Returns at once, with at most [`Fault::MOST_DETAILS`] `int64` details.
    Fail {
        fault: Fault,
        details: Vec<Operand>,
    },
    /// On a GPU, outside any branch: waits for the whole group, whose writes to shared memory are then seen.
    Barrier,
    /// On a GPU: a hint that the loads before it should not be put off until they are needed.
    Fence,
    /// A hint that the element will soon be read. It may lie outside the buffer. In a gang, only the first lane's counts.
    Prefetch {
        buffer: BufferId,
        offset: Operand,
    },
    /// Runs `body` in each of so many lanes, a power of two, which advance together or in any order. Each has its own
    /// copy of the variables that are defined within. Those from outside can be assigned only in turn.
    Gang {
        lanes: u8,
        body: Vec<Statement>,
    },
    /// In a gang, outside any branch: runs `body` in each of the first `count` lanes, one after the other. What the last
    /// assigns to the gang's variables goes to the other lanes too. The body may hold gangs of its own.
    InTurn {
        count: Operand,
        body: Vec<Statement>,
    },
}

/// Runs `body` for `index` in `start..end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub index: Variable,
    pub start: Operand,
    pub end: Operand,
    pub step: i64,
    pub body: Vec<Statement>,
}

/// Why a function stopped early. It returns this number, or else zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The details are the index and the extent.
    Index = 1,
    /// The details are the key and the number of keys.
    Key,
    /// The details are the segment's start, its end and the limit.
    Segment,
    /// An index that the program did not check is outside a nested array. The details are the index and the extent.
    Unchecked,
    Cancelled,
    /// The details are a position in [`Signature::complaints`], and that complaint's own.
    Complaint,
    /// The host knows why.
    Refused,
}

impl Fault {
    pub const MOST_DETAILS: usize = 4;

    pub fn from_status(status: i32) -> Option<Self> {
        let all =
            [Self::Index, Self::Key, Self::Segment, Self::Unchecked, Self::Cancelled, Self::Complaint, Self::Refused];
        all.into_iter().find(|&fault| fault as i32 == status)
    }
}

impl Signature {
    /// The buffers whose addresses the caller passes.
    pub fn passed_buffers(&self) -> impl Iterator<Item = (BufferId, &Buffer)> {
        let buffers = self.buffers.iter().enumerate().map(|(position, buffer)| (BufferId(position), buffer));
        buffers
            .filter(|(_, buffer)| !matches!(buffer.storage, Storage::Local(_) | Storage::Growing | Storage::Shared(_)))
    }
}

impl Variable {
    pub fn scalar(number: u32, dtype: DType) -> Self {
        Self { number, dtype, lanes: 1 }
    }
}

impl Statement {
    /// A branch with nothing on its other side.
    pub fn only_if(condition: impl Into<Operand>, then: Vec<Self>) -> Self {
        Self::If { condition: condition.into(), then, otherwise: Vec::new(), is_rare: false }
    }

    /// The same, for a condition that seldom holds.
    pub fn rarely(condition: impl Into<Operand>, then: Vec<Self>) -> Self {
        Self::If { condition: condition.into(), then, otherwise: Vec::new(), is_rare: true }
    }
}

impl Expression {
    /// Whether vectors may take this operator or cast. Any other is done on scalars.
    pub fn is_lanewise(&self) -> bool {
        use {BinaryOp::*, UnaryOp::*};
        match *self {
            Self::Unary(op, _) => matches!(op, Negate | Not | Abs | Sqrt | Floor | Ceil | Trunc | Round),
            Self::Binary(FloorDivide | Remainder | Power | Atan2 | Hypot, ..) => false,
            Self::Binary(Multiply, left, _) => left.dtype().size() > 1,
            Self::Binary(ShiftLeft | ShiftRight, left, count) => {
                let bits = 8 * left.dtype().size() as u64;
                matches!(count, Operand::Constant(count) if count.bits() < bits)
            }
            // A number is at most doubled in width, only floats are halved, and only signed integers become floats.
            // A float becomes a signed integer of its own width, which must be able to hold it.
            Self::Cast(to, operand) => {
                let from = operand.dtype();
                let kinds = match (from.kind(), to.kind()) {
                    (Kind::Float, Kind::Float) => from != DType::F16 && to != DType::F16,
                    (Kind::Float, Kind::Signed) => from != DType::F16 && from.size() == to.size(),
                    (Kind::Signed, Kind::Float) => from.size() >= 4 && to != DType::F16,
                    _ => from.is_integer() && to.is_integer() && from.size() <= to.size(),
                };
                kinds && from.size() <= 2 * to.size() && to.size() <= 2 * from.size()
            }
            _ => true,
        }
    }
}

impl Operand {
    pub fn lanes(self) -> u8 {
        match self {
            Self::Variable(variable) => variable.lanes,
            Self::Constant(_) => 1,
        }
    }

    pub fn dtype(self) -> DType {
        match self {
            Self::Variable(variable) => variable.dtype,
            Self::Constant(value) => value.dtype(),
        }
    }

    /// The value of an `int64` constant.
    pub fn as_index(self) -> Option<i64> {
        match self {
            Self::Constant(value) if value.dtype() == DType::I64 => Some(value.bits() as i64),
            _ => None,
        }
    }

    /// The value of a bool constant.
    pub fn as_bool(self) -> Option<bool> {
        match self {
            Self::Constant(value) if value.dtype() == DType::Bool => Some(value.is_true()),
            _ => None,
        }
    }
}

impl From<Variable> for Operand {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<i64> for Operand {
    fn from(index: i64) -> Self {
        Self::Constant(index.into())
    }
}

impl From<bool> for Operand {
    fn from(truth: bool) -> Self {
        Self::Constant(truth.into())
    }
}
