//! The top level of a program as the planner sees it: arrays of known shape, and the nodes between them.
//!
//! Nodes and arrays are numbered so that producers come before consumers, and a loop's body just before the loop.

mod build;

use std::ops::{Index, Range};
use std::sync::Arc;

use girih_ir::{Kernel, Op, SinkKind};
use girih_tile::{DType, Region, Scalar, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::request::{Axes, Form, Wish};

pub(crate) type Shape = SmallVec<[usize; 4]>;
/// The scalar arguments of some nodes.
pub(crate) type Scalars = FxHashMap<NodeId, Vec<Scalar>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ArrayId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub usize);

#[derive(Default)]
pub(crate) struct Graph {
    pub arrays: Vec<Array>,
    pub nodes: Vec<Node>,
    pub arguments: Vec<ArrayId>,
    pub results: Vec<ArrayId>,
}

/// A scalar is an array of rank 0.
pub(crate) struct Array {
    pub dtype: DType,
    pub shape: Shape,
    pub producer: NodeId,
    /// A scalar's value, if it is known when planning.
    pub known: Option<Scalar>,
}

pub(crate) struct Node {
    pub work: Work,
    /// The arrays that it takes, a tile at a time if it is tiled.
    pub inputs: Vec<ArrayId>,
    pub scalars: Vec<ArrayId>,
    pub outputs: Vec<ArrayId>,
    /// The space that a tiled node runs over.
    pub extents: Shape,
    /// The axes of that space that its outputs have; it reduces over the rest.
    pub kept: Axes,
    /// The number of loops around it.
    pub depth: usize,
}

pub(crate) enum Work {
    Argument(Form),
    /// A value that a loop carries, as its body sees it.
    Carried,
    /// An operation on the node's scalars, which stand for its operands in order.
    Scalar(Op),
    Pattern(Arc<Kernel>),
    /// Runs over rows, columns and the inner dimension.
    Product(Product),
    /// Output axis `i` is the start of input axis `axes[i]`. It costs nothing unless it is stored.
    View(Axes),
    /// Its inputs end to end.
    Join(Join),
    /// A copy that must be stored.
    Store(Purpose),
    Eigh,
    Loop(Box<Loop>),
}

#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub left_transposed: bool,
    pub right_transposed: bool,
    pub symmetric: bool,
}

pub(crate) struct Join {
    pub axis: usize,
    /// Where each part starts, and where the last one ends.
    pub bounds: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The result at this position.
    Result(usize, Wish),
    /// The operand of a node that is not tiled.
    Operand,
    /// The first or the next value of this carried array.
    Carry(ArrayId),
}

/// The node's one scalar is the first condition, and its inputs are the first values.
pub(crate) struct Loop {
    pub body: Range<usize>,
    pub carried: Vec<ArrayId>,
    pub next_condition: ArrayId,
    pub next: Vec<ArrayId>,
}

impl Graph {
    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    pub fn producer(&self, array: ArrayId) -> &Node {
        &self[self[array].producer]
    }

    pub fn output_bytes(&self, node: NodeId) -> usize {
        self[node].outputs.iter().fold(0, |bytes, &array| bytes.saturating_add(self[array].bytes()))
    }

    /// The scalar arguments of `nodes`, given each scalar's value.
    pub fn scalars(&self, nodes: &[NodeId], value: impl Fn(ArrayId) -> Scalar) -> Scalars {
        nodes.iter().map(|&node| (node, self[node].scalars.iter().map(|&scalar| value(scalar)).collect())).collect()
    }

    /// The scalar arguments for planning. An index that is not yet known counts as 0, which gives a read region of the
    /// right size in the wrong place.
    pub fn assumed_scalars(&self, nodes: &[NodeId]) -> Scalars {
        self.scalars(nodes, |scalar| self[scalar].known.unwrap_or(Scalar::from_bits(self[scalar].dtype, 0)))
    }

    /// The type in which `array` is summed across tiles.
    pub fn accumulator_dtype(&self, array: ArrayId) -> DType {
        if matches!(self.producer(array).work, Work::Product(_)) { DType::F64 } else { self[array].dtype }
    }

    pub fn accumulator_bytes(&self, node: NodeId) -> usize {
        let bytes = |&array: &ArrayId| self[array].volume().saturating_mul(self.accumulator_dtype(array).size());
        self[node].outputs.iter().map(bytes).fold(0, usize::saturating_add)
    }
}

impl Array {
    pub fn volume(&self) -> usize {
        self.whole().volume()
    }

    pub fn bytes(&self) -> usize {
        self.volume().saturating_mul(self.dtype.size())
    }

    pub fn whole(&self) -> Region {
        Region::whole(&self.shape)
    }
}

impl Join {
    /// The parts that `domain` overlaps.
    pub fn parts(&self, domain: &Region) -> Range<usize> {
        let Span { start, end } = domain[self.axis];
        self.bounds.partition_point(|&bound| bound <= start) - 1..self.bounds.partition_point(|&bound| bound < end)
    }

    /// The share of `domain` that comes from one part.
    pub fn piece(&self, part: usize, domain: &Region) -> Region {
        let (mut piece, Span { start, end }) = (domain.clone(), domain[self.axis]);
        piece[self.axis] = Span::new(start.max(self.bounds[part]), end.min(self.bounds[part + 1]));
        piece
    }

    /// The same, in the part's own indices.
    pub fn read(&self, part: usize, domain: &Region) -> Region {
        let mut read = self.piece(part, domain);
        read[self.axis] = Span::new(read[self.axis].start - self.bounds[part], read[self.axis].end - self.bounds[part]);
        read
    }
}

impl Node {
    /// Whether it can be run on a box of its extents.
    pub fn is_tiled(&self) -> bool {
        matches!(self.work, Work::Pattern(_) | Work::Product(_) | Work::Join(_) | Work::View(_) | Work::Store(_))
    }

    pub fn volume(&self) -> usize {
        Region::whole(&self.extents).volume()
    }

    pub fn is_symmetric(&self) -> bool {
        matches!(self.work, Work::Product(Product { symmetric: true, .. }))
    }

    pub fn is_keyed(&self) -> bool {
        matches!(&self.work, Work::Pattern(kernel) if matches!(kernel.pattern().sinks[0].kind, SinkKind::KeyedFold { .. }))
    }

    /// Whether its boxes may be combined in any order.
    pub fn is_commutative(&self) -> bool {
        let Work::Pattern(kernel) = &self.work else { return true };
        kernel.pattern().sinks.iter().filter_map(|sink| sink.fold()).all(|fold| fold.commutative)
    }

    pub fn reduced(&self) -> impl Iterator<Item = usize> {
        (0..self.extents.len()).filter(|axis| !self.kept.contains(axis))
    }

    /// The reduced axes that can be cut without changing the order in which an ordered fold meets its items.
    pub fn divisible(&self) -> impl Iterator<Item = usize> {
        self.reduced().take(if self.is_commutative() { usize::MAX } else { 1 })
    }

    /// The kept axes along which a box can read far more than it uses. A reshape is the common case: a few columns of
    /// several rows lie far apart in its input, and only one row at a time is a small box of that.
    pub fn spreading(&self) -> impl Iterator<Item = usize> {
        let but_the_last = |axes: u64| axes.checked_ilog2().map_or(0, |last| axes ^ 1 << last);
        let axes = self.moves().into_iter().flatten().fold(0, |all, axes| all | but_the_last(axes));
        self.kept.iter().copied().filter(move |axis| axes >> axis & 1 == 1)
    }

    /// The box of its extents that gives `region` of its outputs.
    pub fn domain_for(&self, region: &Region) -> Region {
        let span = |axis| self.kept.iter().position(|&kept| kept == axis).map(|position| region[position]);
        (0..self.extents.len()).map(|axis| span(axis).unwrap_or(Span::new(0, self.extents[axis]))).collect()
    }

    /// For each axis of each input, a bit for each of the node's axes that moves along it.
    pub fn moves(&self) -> Vec<SmallVec<[u64; 4]>> {
        let bits = |axes: &[usize]| axes.iter().map(|axis| 1 << axis).collect();
        match &self.work {
            Work::Pattern(kernel) => {
                kernel.index_uses().iter().map(|uses| uses.iter().map(|index| index.axes).collect()).collect()
            }
            _ => self.input_axes().iter().map(|axes| bits(axes)).collect(),
        }
    }

    /// For a tiled node other than a pattern: the node's axis for each axis of each input.
    pub fn input_axes(&self) -> Vec<Axes> {
        match &self.work {
            Work::Product(product) => {
                let left = if product.left_transposed { [2, 0] } else { [0, 2] };
                let right = if product.right_transposed { [1, 2] } else { [2, 1] };
                vec![Axes::from_slice(&left), Axes::from_slice(&right)]
            }
            Work::View(axes) => {
                vec![(0..axes.len()).filter_map(|input| axes.iter().position(|&axis| axis == input)).collect()]
            }
            _ => vec![(0..self.extents.len()).collect(); self.inputs.len()],
        }
    }
}

impl Index<ArrayId> for Graph {
    type Output = Array;

    fn index(&self, array: ArrayId) -> &Array {
        &self.arrays[array.0]
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.0]
    }
}
