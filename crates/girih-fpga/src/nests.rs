//! A program as steps, each a few perfect loop nests that pass their results on within the chip.

use girih_tile::{DType, Error, Scalar, Tile};

use crate::expression::{ArrayId, Axis, Counter, Factors, Graph, Id, Node};

#[derive(Default)]
pub struct Nests {
    pub graph: Graph,
    /// The steady extent of each axis.
    pub extents: Vec<Id>,
    pub arrays: Vec<Array>,
    pub registers: Vec<Register>,
    pub steps: Vec<Step>,
    /// What the host gives, in order, by name.
    pub inputs: Vec<(String, Port)>,
    pub results: Vec<Port>,
    pub faults: Vec<Fault>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy)]
pub enum Port {
    /// Steady.
    Scalar(Id),
    Array(ArrayId),
}

pub struct Array {
    pub dtype: DType,
    pub home: Home,
}

pub enum Home {
    /// Off the chip, by rows without gaps, with the steady extent and stride of each axis.
    Memory {
        shape: Vec<Id>,
        strides: Vec<Id>,
        contents: Option<Tile>,
    },
    /// In buffers, a tile at a time.
    Chip,
    /// The same, for a box of an array that is off the chip.
    Copy(ArrayId, Vec<Side>),
    Register(usize),
}

/// One side of a box. It starts at `offset` plus multiples of counters, and its length is `constant` plus such multiples.
#[derive(Clone, Default, PartialEq)]
pub struct Side {
    pub offset: Option<Id>,
    pub start: Factors,
    pub constant: i64,
    pub length: Factors,
}

pub struct Register {
    pub dtype: DType,
    pub source: Source,
}

pub enum Source {
    /// With the value that the design is tuned for.
    Host(Scalar),
    /// A step sets it. A count has a steady bound.
    Step(Option<Id>),
}

/// Why a run may fail. Each `{}` in the text stands for a detail.
pub struct Fault {
    pub error: fn(String) -> Error,
    pub text: String,
    pub details: Vec<Id>,
}

/// A steady condition that must not hold.
pub struct Check {
    pub before_step: usize,
    pub fails: Id,
    pub fault: usize,
}

/// One pass over memory. Its last pipe gives its results, and has the axes that are cut into tiles.
pub struct Step {
    pub pipes: Vec<Pipe>,
}

/// A pattern with no pattern inside. It runs with the reduced axes outermost.
#[derive(Clone)]
pub struct Pipe {
    pub reduced: Vec<Axis>,
    pub kept: Vec<Axis>,
    pub sink: Sink,
    pub values: Vec<Id>,
    /// One for each value.
    pub targets: Vec<ArrayId>,
    /// The axes of the targets, after that of a key or of the items of an append.
    pub layout: Vec<Axis>,
    pub reads: Vec<Id>,
}

#[derive(Clone)]
pub enum Sink {
    Write,
    Fold(Combine),
    Keyed { combine: Combine, key: Id, size: i64 },
    Scan(Combine),
    Append { guard: Id },
}

#[derive(Clone, Default)]
pub struct Combine {
    pub identity: Vec<Id>,
    /// In terms of [`Node::Field`].
    pub results: Vec<Id>,
    pub is_ordered: bool,
}

impl Side {
    pub fn along(axis: Axis) -> Self {
        let [start, length] = [Counter::Origin, Counter::Length].map(|counter| [((axis, counter), 1)].into());
        Self { start, length, ..Self::default() }
    }

    pub fn whole(length: i64) -> Self {
        Self { constant: length.max(1), ..Self::default() }
    }

    /// Those with whose tiles it moves.
    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        self.length.keys().map(|(axis, _)| *axis)
    }

    /// For these lengths of a tile.
    pub fn length_at(&self, of: impl Fn(Axis) -> f64) -> f64 {
        self.length
            .iter()
            .fold(self.constant as f64, |sum, (&(axis, _), &factor)| sum + factor as f64 * of(axis).max(1.0))
    }
}

impl Step {
    pub fn last(&self) -> &Pipe {
        self.pipes.last().expect("a step has a pipe")
    }
}

impl Pipe {
    /// The slowest first.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = Axis> + Clone {
        self.reduced.iter().chain(&self.kept).copied()
    }

    /// All that it computes at each index.
    pub fn roots(&self) -> impl Iterator<Item = Id> + Clone {
        let own = match self.sink {
            Sink::Keyed { key: own, .. } | Sink::Append { guard: own } => Some(own),
            _ => None,
        };
        self.values.iter().copied().chain(own)
    }

    pub fn combine(&self) -> Option<&Combine> {
        match &self.sink {
            Sink::Fold(combine) | Sink::Keyed { combine, .. } | Sink::Scan(combine) => Some(combine),
            Sink::Write | Sink::Append { .. } => None,
        }
    }

    /// Whether its reduced axes must be gone through in order.
    pub fn is_ordered(&self) -> bool {
        self.combine().is_none_or(|combine| combine.is_ordered)
    }

    /// The number of totals at each kept index.
    pub fn keys(&self) -> i64 {
        if let Sink::Keyed { size, .. } = self.sink { size } else { 1 }
    }

    pub fn template(&self) -> &'static str {
        match self.sink {
            Sink::Write => "vector unit",
            Sink::Fold(_) => "reduction",
            Sink::Keyed { .. } => "keyed store",
            Sink::Scan(_) => "scan",
            Sink::Append { .. } => "parallel FIFO",
        }
    }
}

impl Nests {
    pub fn fixed_extent(&self, axis: Axis) -> Option<i64> {
        self.graph.fixed(self.extents[axis])
    }

    pub fn read(&self, read: Id) -> (ArrayId, &[Id]) {
        let Node::Read(array, index) = &self.graph[read].node else { unreachable!("it is a read") };
        (*array, index)
    }

    /// The reads of a pipe that go to no buffer.
    pub fn cached(&self, pipe: &Pipe) -> impl Iterator<Item = Id> {
        pipe.reads.iter().copied().filter(|&read| self.in_memory(self.read(read).0).is_some())
    }

    /// The shape and the strides of an array that is off the chip.
    pub fn in_memory(&self, array: ArrayId) -> Option<(&[Id], &[Id])> {
        if let Home::Memory { shape, strides, .. } = &self.arrays[array].home { Some((shape, strides)) } else { None }
    }

    /// Whether a steady value follows from what the host gives.
    pub fn is_known_to_host(&self, value: Id) -> bool {
        let is_computed = |&id: &Id| matches!(self.graph[id].node, Node::Register(own) if matches!(self.registers[own].source, Source::Step(_)));
        !self.graph.reached([value]).iter().any(is_computed)
    }

    /// The registers before a run, with each count at its bound. `given` replaces what the design is tuned for.
    pub fn estimates(&self, given: impl Fn(usize) -> Option<Scalar>) -> Vec<Scalar> {
        let mut values = Vec::new();
        for (number, register) in self.registers.iter().enumerate() {
            values.push(match register.source {
                Source::Host(example) => given(number).unwrap_or(example),
                Source::Step(Some(bound)) => self.graph.length(bound, &values).into(),
                Source::Step(None) => Scalar::from_bits(register.dtype, 0),
            });
        }
        values
    }
}
