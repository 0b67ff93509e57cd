//! What the passes may know of sizes, which are arguments of a program and not part of it.
//!
//! A size is known only to the nearest power of two, and each look at one is noted. Two calls whose hints agree
//! wherever the first one looked get the same program. So one that no size could change is optimised once for all
//! sizes.

use std::collections::BTreeMap;

use girih_tile::DType;

use crate::{BinaryOp, Definition, Op, Pattern, Program, Value};

/// An extent that takes more steps of arithmetic than this to compute is unknown.
const MOST_STEPS: usize = 6;

/// Rough sizes. They steer choices, and never decide whether a program is right. By default none is known.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    classes: Vec<Option<u8>>,
    limits: Option<Limits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Limits {
    memory_class: u8,
    tile_bytes: usize,
}

/// The hints at which the passes looked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assumptions {
    classes: BTreeMap<usize, Option<u8>>,
    limits: Option<Option<Limits>>,
}

impl Hints {
    /// `arguments` has the value of each parameter that is an `int64` scalar. `tile_bytes` is the capacity of the
    /// memory on the chip, into which a tile is copied.
    pub fn new(arguments: impl IntoIterator<Item = Option<i64>>, memory_bytes: usize, tile_bytes: usize) -> Self {
        let class = |size: f64| size.max(1.0).log2().round() as u8;
        Self {
            classes: arguments.into_iter().map(|size| Some(class(size? as f64))).collect(),
            limits: Some(Limits { memory_class: class(memory_bytes as f64), tile_bytes }),
        }
    }

    fn class(&self, position: usize) -> Option<u8> {
        self.classes.get(position).copied().flatten()
    }
}

impl Assumptions {
    /// Whether these hints would lead to the same program.
    pub fn hold(&self, hints: &Hints) -> bool {
        self.limits.is_none_or(|limits| limits == hints.limits)
            && self.classes.iter().all(|(&position, &class)| hints.class(position) == class)
    }
}

/// The room that there is, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Room {
    memory: f64,
    pub tile: f64,
}

impl Room {
    /// What one step of a pattern may need for itself, since each thread takes a step of its own. One that needs many
    /// tiles on the chip is worth cutting however much memory there is.
    pub fn for_step(self) -> f64 {
        (self.memory / 64.0).min(self.tile * 16.0)
    }

    /// What all the steps may need in common.
    pub fn for_all(self) -> f64 {
        self.memory / 8.0
    }
}

/// The passes' one way to the hints.
pub(super) struct Sizes<'a> {
    hints: &'a Hints,
    assumptions: Assumptions,
}

impl<'a> Sizes<'a> {
    pub fn new(hints: &'a Hints) -> Self {
        Self { hints, assumptions: Assumptions::default() }
    }

    pub fn assumptions(self) -> Assumptions {
        self.assumptions
    }

    pub fn room(&mut self) -> Option<Room> {
        let Limits { memory_class, tile_bytes } = (*self.assumptions.limits.insert(self.hints.limits))?;
        Some(Room { memory: f64::from(memory_class).exp2(), tile: tile_bytes as f64 })
    }

    /// About how many elements have this shape. A filter is taken to keep every item, and nothing else is known of
    /// data.
    pub fn volume(&mut self, program: &Program, shape: &[Value]) -> Option<f64> {
        shape.iter().map(|&extent| self.estimate(program, extent, MOST_STEPS)).product()
    }

    pub fn bytes(&mut self, program: &Program, array: Value) -> Option<f64> {
        let ty = program.type_of(array);
        Some(self.volume(program, &ty.shape)? * ty.dtype.size() as f64)
    }

    fn estimate(&mut self, program: &Program, value: Value, steps: usize) -> Option<f64> {
        let (op, position) = match program.definition(value) {
            Definition::Parameter(Program::ROOT, position) => {
                let class = self.hints.class(position);
                self.assumptions.classes.insert(position, class);
                return Some(f64::from(class?).exp2());
            }
            Definition::Parameter(..) => return None,
            Definition::Result(node, position) => (&program[node].op, position),
        };
        let mut of = |operand| self.estimate(program, operand, steps.checked_sub(1)?);
        let size = match *op {
            Op::Constant(constant) => constant.as_integer() as f64,
            // The difference of two rough sizes means nothing, so the greater stands for it.
            Op::Require { value, .. } | Op::Binary(BinaryOp::Subtract, value, _) => of(value)?,
            Op::Binary(BinaryOp::Add, left, right) => of(left)? + of(right)?,
            Op::Binary(BinaryOp::Multiply, left, right) => of(left)? * of(right)?,
            Op::Binary(BinaryOp::FloorDivide, left, right) => of(left)? / of(right)?,
            Op::Binary(BinaryOp::Minimum, left, right) => of(left)?.min(of(right)?),
            Op::Binary(BinaryOp::Maximum, left, right) => of(left)?.max(of(right)?),
            Op::Pattern(ref pattern) if counts(program, pattern, position) => {
                pattern.domain.iter().copied().map(of).product::<Option<f64>>()?
            }
            _ => return None,
        };
        Some(size.max(1.0))
    }
}

/// Whether the result at `position` folds a bool for each index, as the size of a filter does.
fn counts(program: &Program, pattern: &Pattern, position: usize) -> bool {
    let (sink, field) = pattern.sink_of(position);
    matches!(program.op_of(sink.values[field]), Some(&Op::Cast(_, truth)) if program.dtype(truth) == DType::Bool)
}
