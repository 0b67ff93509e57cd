//! The immutable graph behind every [`Array`](crate::Array).
//!
//! Its few kinds of node mirror the IR, but it has no blocks. A pattern or a loop binds a [`Scope`], and each node
//! knows which scopes it depends on; `lower` puts it in the block of the innermost. So an operation is built in the
//! same way inside a body and outside, and whatever does not depend on a body is computed outside it, unless
//! that would raise its `failures` needlessly.
//!
//! It is public for Girih's own front ends alone, and may change in any release.

mod control;
mod deferred;
mod domain;
mod extent;
mod failures;
mod lower;
mod places;
mod scalar;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use girih_ir::{BinaryOp, Named, Sparse, UnaryOp};
use girih_runtime::Stored;
use girih_tile::{DType, Scalar, Tile};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use control::{branch, repeat, serially};
pub use deferred::Site;
pub use domain::{Domain, Groups, Monoid, elementwise, scaling, tabulate};
pub use extent::{Extent, Shape, broadcast_shapes, describe, known_shape, unified_shapes, volume};
pub use lower::lower;
pub use scalar::Number;

use crate::run::FileIdentity;

/// One result of a node.
#[derive(Clone)]
pub struct Term {
    node: Arc<Node>,
    output: usize,
}

struct Node {
    kind: Kind,
    operands: Vec<Term>,
    types: SmallVec<[Type; 1]>,
    /// The scopes whose parameters it depends on, outermost first.
    free: SmallVec<[Scope; 2]>,
    /// The scope that was next to be opened when the latest step behind it that can fail was built.
    latest_failure: Scope,
    /// Its body, or its first arm, holds the failures that were built since this scope was opened.
    holds: Option<Scope>,
}

#[derive(Clone, PartialEq)]
pub struct Type {
    pub dtype: DType,
    pub shape: Shape,
    /// The lengths, up to the first that is open.
    known: Box<[usize]>,
}

pub enum Kind {
    Input(Box<Input>),
    /// A number from the host language, which takes the type of the arrays that it meets.
    Number(Number),
    /// A scalar that may change without changing the program.
    Argument(Scalar),
    /// A scalar that is part of the program.
    Constant(Scalar),
    /// The length of an axis, as a value.
    Extent(usize),
    /// Takes a length that the program computes, and marks it as that of an axis.
    Size,
    /// The memory limit, in bytes.
    Memory,
    /// A parameter of its scope's block. A pattern's index has an extent.
    Parameter {
        position: usize,
        extent: Option<Extent>,
    },
    /// Its operand, as an arm of a branch sees it, or under another name for its type.
    Gate,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Select,
    Cast,
    Reinterpret,
    /// Takes a start, an end and a limit, and gives the length between the first two.
    Segment,
    /// Takes a condition, a scalar to give if it holds, and the details of this complaint.
    Require(Arc<str>),
    /// Takes an index and an extent.
    CheckIndex,
    /// Takes an array and an index for each axis.
    Read,
    /// Takes an element of each result. The results have the domain's shape.
    Write(Scope),
    /// Takes what a body with a single index gives, arrays too.
    Whole {
        body: Scope,
        is_long: bool,
    },
    /// Takes a record's fields and any guard; their identities and combined values, if it combines; and then a fold's
    /// key, or a scatter's target and position.
    Pattern(Box<Closing>),
    /// Takes offsets and values. It stands for their rows, and can only be indexed.
    Segments,
    Matmul {
        left_transposed: bool,
        right_transposed: bool,
    },
    Named(Named),
    Sparse(Sparse),
    /// Takes the vectors of a sparse matrix, and stands for all its elements.
    Matrix(Box<crate::sparse::Form>),
    Deferred(deferred::Method),
    /// Takes parts that are not known to be empty, and puts them end to end along this axis.
    Join(usize),
    /// Takes a condition and the carried values, first as they start and then as the body leaves them.
    While(Scope),
    /// Takes a condition, the results if it holds, and those if it does not.
    If([Scope; 2]),
}

pub struct Input {
    pub stored: Stored,
    pub(crate) file: Option<FileIdentity>,
}

/// A pattern with one sink other than a write.
pub struct Closing {
    body: Scope,
    domain: Shape,
    sink: Sink,
    is_guarded: bool,
    combine: Option<Scope>,
    commutative: bool,
}

impl Closing {
    /// Those of its domain, if all are known.
    pub(crate) fn lengths(&self) -> Option<SmallVec<[usize; 4]>> {
        self.domain.iter().map(Extent::known).collect()
    }
}

enum Sink {
    /// With a key, the results' first axis is that of the groups.
    Fold {
        kept: Vec<usize>,
    },
    Scan {
        axis: usize,
    },
    Append {
        leading: usize,
    },
    Scatter,
}

/// Names the parameters of one body. Exactly one node binds it. A body is opened after those around it, so of two
/// scopes that one node depends on, the greater is the inner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope(u64);

static NEXT_SCOPE: AtomicU64 = AtomicU64::new(0);

impl Scope {
    const FIRST: Self = Self(0);

    #[expect(clippy::new_without_default, reason = "each call gives another")]
    pub fn new() -> Self {
        Self(NEXT_SCOPE.fetch_add(1, Ordering::Relaxed))
    }

    /// Greater than all that have been opened, and than none that will be.
    fn next() -> Self {
        Self(NEXT_SCOPE.load(Ordering::Relaxed))
    }

    pub fn parameter(self, position: usize, ty: Type) -> Term {
        self.bind(Kind::Parameter { position, extent: None }, Vec::new(), ty)
    }

    /// A node that lies in this scope, whose operands are from outside it.
    fn bind(self, kind: Kind, operands: Vec<Term>, ty: Type) -> Term {
        let mut node = Node::new(kind, operands, [ty].into());
        node.free.push(self);
        Term { node: Arc::new(node), output: 0 }
    }
}

impl Type {
    pub fn new(dtype: DType, shape: &[Extent]) -> Self {
        Self { dtype, shape: shape.into(), known: shape.iter().map_while(Extent::known).collect() }
    }

    pub fn scalar(dtype: DType) -> Self {
        Self::new(dtype, &[])
    }
}

impl Term {
    pub fn new(kind: Kind, operands: Vec<Self>, ty: Type) -> Self {
        Self { node: Arc::new(Node::new(kind, operands, [ty].into())), output: 0 }
    }

    /// Each result of a new node.
    pub fn several(kind: Kind, operands: Vec<Self>, types: impl IntoIterator<Item = Type>) -> Vec<Self> {
        Node::new(kind, operands, types.into_iter().collect()).results()
    }

    pub(crate) fn input(stored: Stored, file: Option<FileIdentity>) -> Self {
        let ty = Type::new(stored.dtype(), &known_shape(&stored.shape()));
        Self::new(Kind::Input(Box::new(Input { stored, file })), Vec::new(), ty)
    }

    pub fn of_tile(tile: Tile) -> Self {
        Self::input(Stored::Memory(tile), None)
    }

    /// The elements of an input that is in memory.
    pub fn tile(&self) -> Option<&Tile> {
        let Kind::Input(input) = self.kind() else { return None };
        if let Stored::Memory(tile) = &input.stored { Some(tile) } else { None }
    }

    /// Stands for any array of this shape, whose lengths may be open. `identity` tells it among a program's arguments.
    pub(crate) fn stand_in(identity: Stored, shape: &[Extent]) -> Self {
        let ty = Type::new(identity.dtype(), shape);
        Self::new(Kind::Input(Box::new(Input { stored: identity, file: None })), Vec::new(), ty)
    }

    pub fn kind(&self) -> &Kind {
        &self.node.kind
    }

    pub fn operands(&self) -> &[Self] {
        &self.node.operands
    }

    pub fn ty(&self) -> &Type {
        &self.node.types[self.output]
    }

    pub fn dtype(&self) -> DType {
        self.ty().dtype
    }

    pub fn shape(&self) -> &[Extent] {
        &self.ty().shape
    }

    /// The shape, if all of it is known.
    pub fn lengths(&self) -> Option<&[usize]> {
        Some(&*self.ty().known).filter(|known| known.len() == self.rank())
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The same value, in a form that keeps whatever uses it inside every body that `anchor` depends on.
    pub fn anchored(&self, anchor: &Self) -> Self {
        Self::new(Kind::Gate, vec![self.clone(), anchor.clone()], self.ty().clone())
    }

    /// Its operands, and the open lengths that it names.
    pub fn uses(&self) -> impl Iterator<Item = &Self> {
        self.node.operands.iter().chain(self.node.sizes())
    }

    pub fn of_array(array: &crate::Array) -> girih_tile::Result<Self> {
        array.term().cloned()
    }

    pub fn to_array(&self) -> crate::Array {
        crate::Array::new(self.clone())
    }

    /// Whether it has a value only inside some body.
    pub fn is_traced(&self) -> bool {
        !self.node.free.is_empty()
    }

    pub fn depends_on(&self, scope: Scope) -> bool {
        self.node.free.contains(&scope)
    }

    /// Whether it depends on a body inside that of `scope`.
    pub fn varies_inside(&self, scope: Scope) -> bool {
        self.node.free.last() > Some(&scope)
    }

    /// Equal for two live terms only if they are one.
    pub fn address(&self) -> (usize, usize) {
        (Arc::as_ptr(&self.node).addr(), self.output)
    }

    /// Tells the files behind it that they will be read more than once.
    pub fn expect_passes(&self) {
        let (mut pending, mut seen) = (vec![self], FxHashSet::default());
        while let Some(term) = pending.pop() {
            if let Kind::Input(input) = term.kind()
                && let Stored::Source(source) = &input.stored
            {
                source.expect_passes();
            }
            pending.extend(term.operands().iter().filter(|operand| seen.insert(Arc::as_ptr(&operand.node))));
        }
    }

    /// Whether it is the result of a loop whose step hands it on as it is.
    pub fn is_carried_unchanged(&self) -> bool {
        let next = || &self.operands()[self.operands().len() / 2 + 1 + self.output];
        matches!(self.kind(), Kind::While(_))
            && matches!(next().kind(), Kind::Parameter { position, .. } if *position == self.output)
    }

    /// The axis of a pattern's domain that this is the index of.
    pub fn axis(&self) -> Option<usize> {
        match *self.kind() {
            Kind::Parameter { position, extent: Some(_) } => Some(position),
            _ => None,
        }
    }

    /// The matrix whose transpose this is.
    pub fn untransposed(&self) -> Option<&Self> {
        let (&Kind::Write(scope), [rows, columns]) = (self.kind(), self.shape()) else { return None };
        let element = &self.operands()[self.output];
        let (Kind::Read, [matrix, row, column]) = (element.kind(), element.operands()) else { return None };
        let is_index = |term: &Self, axis| term.depends_on(scope) && term.axis() == Some(axis);
        let swapped = is_index(row, 1) && is_index(column, 0);
        (swapped && matrix.shape().iter().eq([columns, rows]) && !matrix.depends_on(scope)).then_some(matrix)
    }
}

impl Node {
    fn new(kind: Kind, operands: Vec<Term>, types: SmallVec<[Type; 1]>) -> Self {
        let is_bound = |scope: Scope| match &kind {
            Kind::Write(body) | Kind::While(body) | Kind::Whole { body, .. } => scope == *body,
            Kind::Pattern(closing) => scope == closing.body || Some(scope) == closing.combine,
            Kind::If(arms) => arms.contains(&scope),
            _ => false,
        };
        let mut free = SmallVec::<[Scope; 2]>::new();
        let uses = || operands.iter().chain(sizes(&kind, &types));
        for &scope in uses().flat_map(|term| &term.node.free).filter(|&&scope| !is_bound(scope)) {
            if let Err(position) = free.binary_search(&scope) {
                free.insert(position, scope);
            }
        }
        let latest_failure = match kind.can_fail(&types) {
            true => Scope::next(),
            false => uses().map(|term| term.node.latest_failure).max().unwrap_or(Scope::FIRST),
        };
        Self { kind, operands, types, free, latest_failure, holds: None }
    }

    fn results(self) -> Vec<Term> {
        let node = Arc::new(self);
        (0..node.types.len()).map(|output| Term { node: node.clone(), output }).collect()
    }

    fn sizes(&self) -> impl Iterator<Item = &Term> {
        sizes(&self.kind, &self.types)
    }

    /// Moves every term that it holds to `pending`.
    fn release(&mut self, pending: &mut Vec<Term>) {
        pending.append(&mut self.operands);
        pending.extend(self.sizes().cloned());
        self.kind = Kind::Gate;
        self.types.clear();
    }
}

/// The open lengths that a node names.
fn sizes<'a>(kind: &'a Kind, types: &'a [Type]) -> impl Iterator<Item = &'a Term> {
    let own = match kind {
        Kind::Pattern(closing) => &closing.domain[..],
        Kind::Parameter { extent, .. } => extent.as_slice(),
        _ => &[],
    };
    let extents = own.iter().chain(types.iter().flat_map(|ty| &ty.shape));
    extents.filter_map(|extent| if let Extent::Open(length) = extent { Some(length) } else { None })
}

impl Drop for Node {
    /// The derived drop would recurse once for each link of a chain.
    fn drop(&mut self) {
        let mut pending = Vec::new();
        self.release(&mut pending);
        while let Some(term) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(term.node) {
                node.release(&mut pending);
            }
        }
    }
}
