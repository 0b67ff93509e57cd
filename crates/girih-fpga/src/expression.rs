//! Scalar expressions, as one graph in which equal ones are the same node and each follows its operands.

use std::collections::{BTreeMap, BTreeSet};

use girih_ir::{BinaryOp, UnaryOp, evaluate_binary, evaluate_unary};
use girih_tile::{DType, Scalar};
use rustc_hash::FxHashMap;

pub type Id = usize;
pub type Axis = usize;
pub type ArrayId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Scalar),
    Register(usize),
    Count(Axis, Counter),
    /// An operand of a fold's combine.
    Field {
        is_later: bool,
        position: usize,
    },
    Unary(UnaryOp, Id),
    Binary(BinaryOp, [Id; 2]),
    Select([Id; 3]),
    Cast(Id),
    Reinterpret(Id),
    Read(ArrayId, Vec<Id>),
    /// The second operand. Where the first holds, the run has the fault with this number.
    Checked(usize, [Id; 2]),
}

/// What a stage knows of each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// Where its tile starts.
    Origin,
    /// How long that tile is.
    Length,
    /// The index within the tile.
    Index,
}

pub type Factors = BTreeMap<(Axis, Counter), i64>;

/// A steady offset, plus multiples of counters.
#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    pub offset: Id,
    pub factors: Factors,
}

pub struct Entry {
    pub node: Node,
    pub dtype: DType,
    /// Those along which it changes within a tile.
    pub axes: BTreeSet<Axis>,
    /// Whether it follows from registers alone, and so stays the same throughout a step.
    pub is_steady: bool,
    pub affine: Option<Affine>,
}

#[derive(Default)]
pub struct Graph {
    entries: Vec<Entry>,
    known: FxHashMap<(Node, DType), Id>,
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Unary(_, operand) | Self::Cast(operand) | Self::Reinterpret(operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) | Self::Checked(_, operands) => operands,
            Self::Select(operands) => operands,
            Self::Read(_, index) => index,
            _ => &[],
        }
    }

    fn evaluate(&self, dtype: DType, get: impl Fn(Id) -> Option<Scalar>) -> Option<Scalar> {
        Some(match *self {
            Self::Constant(value) => value,
            Self::Unary(op, operand) => evaluate_unary(op, get(operand)?),
            Self::Binary(op, [left, right]) => evaluate_binary(op, get(left)?, get(right)?),
            Self::Select([condition, then, otherwise]) => {
                get(if get(condition)?.is_true() { then } else { otherwise })?
            }
            Self::Cast(operand) => get(operand)?.cast(dtype),
            Self::Reinterpret(operand) => Scalar::from_bits(dtype, get(operand)?.bits()),
            _ => return None,
        })
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Entry;

    fn index(&self, id: Id) -> &Entry {
        &self.entries[id]
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn add(&mut self, node: Node, dtype: DType) -> Id {
        let node = node.evaluate(dtype, |id| self.constant_of(id)).map_or(node, Node::Constant);
        if let Some(same) = self.operand_that_it_is(&node, dtype).or(self.known.get(&(node.clone(), dtype)).copied()) {
            return same;
        }
        let (id, operands) = (self.entries.len(), || node.operands().iter().map(|&operand| &self[operand]));
        let mut axes: BTreeSet<_> = operands().flat_map(|operand| &operand.axes).copied().collect();
        axes.extend(if let Node::Count(axis, Counter::Index) = node { Some(axis) } else { None });
        let varies = matches!(node, Node::Count(..) | Node::Field { .. } | Node::Read(..) | Node::Checked(..));
        let is_steady = !varies && operands().all(|operand| operand.is_steady);
        self.known.insert((node.clone(), dtype), id);
        self.entries.push(Entry { node, dtype, axes, is_steady, affine: None });
        self.entries[id].affine = if dtype == DType::I64 { self.find_affine(id) } else { None };
        id
    }

    fn operand_that_it_is(&self, node: &Node, dtype: DType) -> Option<Id> {
        use BinaryOp::*;
        let is =
            |id: Id, value: i128| !dtype.is_float() && self.constant_of(id) == Some(Scalar::from_integer(dtype, value));
        match *node {
            Node::Cast(operand) | Node::Reinterpret(operand) if self[operand].dtype == dtype => Some(operand),
            Node::Select([_, then, otherwise]) if then == otherwise => Some(then),
            Node::Select([condition, then, otherwise]) => {
                self.constant_of(condition).map(|holds| if holds.is_true() { then } else { otherwise })
            }
            Node::Binary(Add | Or, [own, other] | [other, own]) | Node::Binary(Subtract, [own, other])
                if is(other, 0) =>
            {
                Some(own)
            }
            Node::Binary(Multiply, [own, other] | [other, own]) if is(other, 1) => Some(own),
            Node::Binary(And, [own, other] | [other, own]) if is(other, -1) => Some(own),
            Node::Binary(And | Multiply, [_, other] | [other, _]) if is(other, 0) => Some(other),
            Node::Checked(_, [fails, value]) if self.constant_of(fails) == Some(false.into()) => Some(value),
            _ => None,
        }
    }

    fn find_affine(&mut self, id: Id) -> Option<Affine> {
        // A greater factor would suit no buffer, and might overflow.
        let small = |factor: i64| Some(factor).filter(|factor| factor.unsigned_abs() < 1 << 20);
        let parts = match self[id].node {
            _ if self[id].is_steady => return Some(Affine { offset: id, factors: BTreeMap::new() }),
            Node::Count(axis, counter) => {
                return Some(Affine { offset: self.integer(0), factors: [((axis, counter), 1)].into() });
            }
            Node::Unary(UnaryOp::Negate, operand) => vec![(operand, -1)],
            Node::Binary(BinaryOp::Add, [left, right]) => vec![(left, 1), (right, 1)],
            Node::Binary(BinaryOp::Subtract, [left, right]) => vec![(left, 1), (right, -1)],
            Node::Binary(BinaryOp::Multiply, [own, by] | [by, own]) if let Some(factor) = self.fixed(by) => {
                vec![(own, small(factor)?)]
            }
            _ => return None,
        };
        let mut sum = Affine { offset: self.integer(0), factors: BTreeMap::new() };
        for (part, factor) in parts {
            let (own, scale) = (self[part].affine.clone()?, self.integer(factor));
            let offset = self.binary(BinaryOp::Multiply, own.offset, scale);
            sum.offset = self.binary(BinaryOp::Add, sum.offset, offset);
            for (counter, own) in own.factors {
                let total = sum.factors.entry(counter).or_default();
                *total = small(*total + own * factor)?;
            }
        }
        sum.factors.retain(|_, factor| *factor != 0);
        Some(sum)
    }

    pub fn constant(&mut self, value: impl Into<Scalar>) -> Id {
        let value = value.into();
        self.add(Node::Constant(value), value.dtype())
    }

    pub fn integer(&mut self, value: i64) -> Id {
        self.constant(value)
    }

    pub fn count(&mut self, axis: Axis, counter: Counter) -> Id {
        self.add(Node::Count(axis, counter), DType::I64)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Id) -> Id {
        self.add(Node::Unary(op, operand), op.result_dtype(self[operand].dtype))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Id, right: Id) -> Id {
        self.add(Node::Binary(op, [left, right]), op.result_dtype(self[left].dtype))
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.add(Node::Select([condition, then, otherwise]), self[then].dtype)
    }

    pub fn product(&mut self, factors: &[Id]) -> Id {
        let one = self.integer(1);
        factors.iter().fold(one, |all, &factor| self.binary(BinaryOp::Multiply, all, factor))
    }

    pub fn constant_of(&self, id: Id) -> Option<Scalar> {
        if let Node::Constant(value) = self[id].node { Some(value) } else { None }
    }

    /// The value of an integer that is a constant.
    pub fn fixed(&self, id: Id) -> Option<i64> {
        self.constant_of(id).map(|value| value.as_integer() as i64)
    }

    /// The roots and all that they use, with each after its operands.
    pub fn reached(&self, roots: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
        self.reached_by(roots, |id| self[id].node.operands().to_vec())
    }

    pub fn reached_by(&self, roots: impl IntoIterator<Item = Id>, uses: impl Fn(Id) -> Vec<Id>) -> BTreeSet<Id> {
        let (mut pending, mut found): (Vec<_>, _) = (roots.into_iter().collect(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(uses(id));
            }
        }
        found
    }

    /// `None` unless it is steady.
    pub fn evaluate(&self, root: Id, registers: &[Scalar]) -> Option<Scalar> {
        self.evaluate_with(root, &|node| {
            if let Node::Register(number) = node { Some(registers[*number]) } else { None }
        })
    }

    /// `None` unless `leaf` knows all that it follows from.
    pub fn evaluate_with(&self, root: Id, leaf: &dyn Fn(&Node) -> Option<Scalar>) -> Option<Scalar> {
        let mut values = FxHashMap::default();
        for id in self.reached([root]) {
            let Entry { node, dtype, .. } = &self[id];
            let value = match node {
                Node::Checked(_, [_, value]) => values[value],
                _ => leaf(node).or_else(|| node.evaluate(*dtype, |operand| values.get(&operand).copied()))?,
            };
            values.insert(id, value);
        }
        Some(values[&root])
    }

    /// The value of a steady extent.
    pub fn length(&self, extent: Id, registers: &[Scalar]) -> i64 {
        self.evaluate(extent, registers).map_or(0, |length| (length.as_integer() as i64).max(0))
    }
}
