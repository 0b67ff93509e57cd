//! The top level of a program as the planner sees it: arrays of known shape, and the nodes between them.
//!
//! Nodes and arrays are numbered so that producers come before consumers, and a loop's body just before the loop.

mod build;
mod named;
mod pattern;
mod sparse;

use std::borrow::Cow;
use std::ops::{Index, Range};
use std::sync::Arc;

use girih_ir::{IndexClass, IndexUse, Kernel, Named, Op, SinkKind, Sparse, Storage};
use girih_tile::{DType, Region, Scalar, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(crate) use self::sparse::Ragged;
use crate::request::{Axes, Form, Wish};

pub(crate) type Shape = SmallVec<[usize; 4]>;
/// The scalar arguments of some nodes.
pub(crate) type Scalars = FxHashMap<NodeId, Vec<Scalar>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ArrayId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    /// The positions of the inputs that it reads at will from where they are stored, and not a tile at a time.
    pub direct: Vec<usize>,
    /// The memory through which it reads each of those that is in a file.
    pub page_bytes: usize,
    /// The sparse matrices among the inputs.
    pub ragged: Vec<Ragged>,
    pub scalars: Vec<ArrayId>,
    pub outputs: Vec<ArrayId>,
    /// The space that a tiled node runs over. A pattern's is its domain and then its *windows*: the axes of its results
    /// along which the data decides where a record goes. On a part of a window, it drops the records that lie outside.
    pub extents: Shape,
    /// The axes of that space that its outputs have first; it reduces over the rest.
    pub kept: Axes,
    pub granule: Option<Granule>,
    /// Whether any result depends on it.
    pub is_needed: bool,
    /// Whether it may not be computed anew by each of its consumers.
    pub must_be_stored: bool,
    /// The number of loops around it.
    pub depth: usize,
}

pub(crate) enum Work {
    Argument(Form),
    /// A value that a loop carries, as its body sees it.
    Carried,
    /// An operation on the node's scalars, which stand for its operands in order.
    Scalar(Op),
    Pattern(Box<Pattern>),
    /// A pattern that gives its values [whole](SinkKind::Whole). It is one launch, on arrays that are in memory.
    Serial(Arc<Kernel>),
    /// Runs over rows, columns and the inner dimension.
    Product(Product),
    /// Output axis `i` is the start of input axis `axes[i]`. It costs nothing unless it is stored.
    View(Axes),
    /// Its inputs end to end.
    Join(Join),
    /// A copy that must be stored.
    Store(Purpose),
    /// A named node other than a sort, which runs over its batch. Without a batch it is not tiled.
    Named(Named),
    /// Sorts each granule, or marks the first of each value in it.
    Runs(Named),
    Merge(Merge),
    /// Keeps the greatest or the least few of each row. Its partial results are heaps, which can be merged in any order.
    Best {
        greatest: bool,
    },
    /// Appends the elements at which a mask is true to files, tile by tile. Its last output is their number.
    Collect,
    /// Finds the line of each entry, or densifies.
    Sparse(Sparse),
    /// A pass of a product whose result is sparse, and has so many columns.
    Rows(Sparse, usize),
    /// Stores a sparse matrix the other way round, in one step and in memory.
    Turn,
    Loop(Box<Loop>),
}

/// An axis that is cut into blocks, none of which can be begun in its middle.
#[derive(Clone, Copy)]
pub(crate) struct Granule {
    pub axis: usize,
    pub length: usize,
}

pub(crate) struct Pattern {
    pub kernel: Arc<Kernel>,
    /// The node's inputs are the kernel's arrays, and then the [ends](girih_ir::Blocks) of its blocks, if it has several.
    pub array_count: usize,
    pub domain: Shape,
    /// The position of a scatter's target among the inputs.
    pub target: Option<usize>,
    /// For a fold by lines, the positions of the scalars between which it takes entries.
    pub entry_window: Option<[usize; 2]>,
}

/// Makes one sorted run of every `fan` runs along the last axis.
#[derive(Clone, Copy)]
pub(crate) struct Merge {
    pub run_length: usize,
    pub fan: usize,
    pub descending: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub factors: [Storage; 2],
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
    /// An operand that must be in memory whole.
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

    /// Whether `array` lies in the memory of an argument that a serial loop has changed.
    pub fn is_changed_argument(&self, array: ArrayId) -> bool {
        let node = self.producer(array);
        match &node.work {
            Work::Store(Purpose::Result(_, Wish::Kept)) => self.is_changed_argument(node.inputs[0]),
            Work::Serial(kernel) => kernel.changed_input(array.0 - node.outputs[0].0).is_some(),
            _ => false,
        }
    }

    pub fn output_bytes(&self, node: NodeId) -> usize {
        self[node].outputs.iter().fold(0, |bytes, &array| bytes.saturating_add(self[array].bytes()))
    }

    /// The scalar arguments of `nodes`, given each scalar's value.
    pub fn scalars(&self, nodes: &[NodeId], value: impl Fn(ArrayId) -> Scalar) -> Scalars {
        nodes.iter().map(|&node| (node, self[node].scalars.iter().map(|&scalar| value(scalar)).collect())).collect()
    }

    /// The scalar arguments for planning. An index that is not yet known counts as 0, which gives a read region of the
    /// right size in the wrong place: one that could change the size is known by then.
    pub fn assumed_scalars(&self, nodes: &[NodeId]) -> Scalars {
        self.scalars(nodes, |scalar| self[scalar].assumed())
    }

    /// The value of each of a node's scalars that is a known `int64`.
    pub fn known_sizes(&self, node: NodeId) -> Vec<Option<i64>> {
        let known = |&scalar: &ArrayId| self[scalar].known.filter(|known| known.dtype() == DType::I64);
        self[node].scalars.iter().map(|scalar| Some(known(scalar)?.bits() as i64)).collect()
    }

    /// The type in which `array` is summed across tiles.
    pub fn accumulator_dtype(&self, array: ArrayId) -> DType {
        if matches!(self.producer(array).work, Work::Product(_)) { DType::F64 } else { self[array].dtype }
    }

    pub fn accumulator_bytes(&self, node: NodeId) -> usize {
        if matches!(self[node].work, Work::Collect) {
            return 0;
        }
        let bytes = |&array: &ArrayId| self[array].volume().saturating_mul(self.accumulator_dtype(array).size());
        self[node].outputs.iter().map(bytes).fold(0, usize::saturating_add)
    }
}

impl Array {
    fn assumed(&self) -> Scalar {
        self.known.unwrap_or(Scalar::from_bits(self.dtype, 0))
    }

    pub fn volume(&self) -> usize {
        self.whole().volume()
    }

    pub fn bytes(&self) -> usize {
        self.volume().saturating_mul(self.dtype.size())
    }

    pub fn whole(&self) -> Region {
        Region::whole(&self.shape)
    }

    /// The box that has `region` along the first axes, and all of the others.
    pub fn widened(&self, region: &Region) -> Region {
        region.iter().copied().chain(self.shape[region.len()..].iter().map(|&extent| Span::new(0, extent))).collect()
    }
}

impl Pattern {
    pub fn sink(&self) -> &SinkKind {
        &self.kernel.pattern().sinks[0].kind
    }

    /// The scalar arguments of a call that takes these entries.
    pub fn scalars_on<'a>(&self, scalars: &'a [Scalar], entries: Span) -> Cow<'a, [Scalar]> {
        let mut scalars = Cow::from(scalars);
        for (position, bound) in self.entry_window.into_iter().flatten().zip([entries.start, entries.end]) {
            scalars.to_mut()[position] = (bound as i64).into();
        }
        scalars
    }

    /// The part of the pattern's own domain in a box of its node's extents.
    pub fn without_windows(&self, domain: &Region) -> Region {
        // A scatter's target may be longer than its domain along an axis that they share.
        let within = |(span, &extent): (&Span, &usize)| Span::new(span.start.min(extent), span.end.min(extent));
        domain.iter().zip(&self.domain).map(within).collect()
    }
}

impl Product {
    /// The node's axes for the rows and the columns of each factor.
    pub const AXES: [[usize; 2]; 2] = [[0, 2], [2, 1]];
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
        match self.work {
            Work::Argument(_) | Work::Carried | Work::Scalar(_) | Work::Serial(_) | Work::Turn | Work::Loop(_) => false,
            Work::Named(_) => !self.extents.is_empty(),
            _ => true,
        }
    }

    pub fn pattern(&self) -> Option<&Pattern> {
        if let Work::Pattern(pattern) = &self.work { Some(pattern) } else { None }
    }

    pub fn sink(&self) -> Option<&SinkKind> {
        self.pattern().map(Pattern::sink)
    }

    /// Its extents without its windows.
    pub fn domain(&self) -> &[usize] {
        self.pattern().map_or(&self.extents, |pattern| &pattern.domain)
    }

    pub fn has_windows(&self) -> bool {
        self.extents.len() > self.domain().len()
    }

    pub fn volume(&self) -> usize {
        Region::whole(self.domain()).volume()
    }

    /// The array that a scatter changes.
    pub fn target(&self) -> Option<ArrayId> {
        Some(self.inputs[self.pattern()?.target?])
    }

    pub fn is_symmetric(&self) -> bool {
        matches!(self.work, Work::Product(Product { symmetric: true, .. }))
    }

    pub fn is_best(&self) -> bool {
        matches!(self.work, Work::Best { .. })
    }

    pub fn is_keyed(&self) -> bool {
        matches!(self.sink(), Some(SinkKind::KeyedFold { .. }))
    }

    /// Whether it folds the entries of each line of a sparse matrix.
    pub fn is_by_lines(&self) -> bool {
        self.pattern().is_some() && !self.ragged.is_empty()
    }

    pub fn is_append(&self) -> bool {
        matches!(self.sink(), Some(SinkKind::Append { .. }))
    }

    pub fn is_scan(&self) -> bool {
        matches!(self.sink(), Some(SinkKind::Scan { .. }))
    }

    /// Whether the results of two boxes of its reduced axes can be made apart, and combined.
    pub fn has_partial_results(&self) -> bool {
        self.reduced().next().is_some() && !self.is_append() && self.target().is_none()
    }

    /// Whether its boxes may be combined in any order.
    pub fn is_commutative(&self) -> bool {
        let mut sinks = self.pattern().into_iter().flat_map(|pattern| &pattern.kernel.pattern().sinks);
        sinks.all(|sink| sink.kind == SinkKind::Write || sink.fold().is_some_and(|fold| fold.commutative))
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
        let mixed = self.moves().into_iter().flatten().filter(|axes| !axes.is_power_of_two());
        let axes = mixed.fold(0, |all, axes| all | axes);
        self.kept.iter().copied().filter(move |axis| axes >> axis & 1 == 1)
    }

    /// The box of its extents that gives `region` of its outputs, and maybe more. A scan can stop within a block, but a
    /// box that `may_move` must allow for ending anywhere in it.
    pub fn domain_for(&self, region: &Region, may_move: bool) -> Region {
        let span = |axis| self.kept.iter().position(|&kept| kept == axis).map(|position| region[position]);
        let spans = (0..self.extents.len()).map(|axis| span(axis).unwrap_or(Span::new(0, self.extents[axis])));
        let mut domain: Region = spans.collect();
        if let Some(Granule { axis, length }) = self.granule {
            let Span { start, end } = domain[axis];
            let end =
                if self.is_scan() && !may_move { end } else { end.next_multiple_of(length).min(self.extents[axis]) };
            domain[axis] = Span::new(start - start % length, end);
        }
        domain
    }

    /// The length of which a cut of `axis` should be a multiple.
    pub fn granule_along(&self, axis: usize) -> usize {
        self.granule.filter(|granule| granule.axis == axis).map_or(1, |granule| granule.length)
    }

    /// For each axis of each input, a bit for each of the node's axes that moves along it. The last axes may be left out
    /// if none does.
    pub fn moves(&self) -> Vec<SmallVec<[u64; 4]>> {
        let bits = |axes: &[usize]| axes.iter().map(|axis| 1 << axis).collect();
        match &self.work {
            Work::Pattern(pattern) => {
                let uses = pattern.kernel.index_uses().iter();
                // The lines take their entries with them.
                let axes =
                    |index: &IndexUse| index.axes | u64::from(self.is_by_lines() && index.class == IndexClass::Segment);
                let mut moves: Vec<_> = uses.map(|uses| uses.iter().map(axes).collect()).collect();
                pattern.target.into_iter().for_each(|target| moves[target] = bits(&self.kept));
                moves.resize(self.inputs.len(), SmallVec::new());
                moves
            }
            _ => self.input_axes().iter().map(|axes| bits(axes)).collect(),
        }
    }

    /// For a tiled node other than a pattern: the node's axis for each of the first axes of each input.
    pub fn input_axes(&self) -> Vec<Axes> {
        match &self.work {
            Work::Product(Product { factors, .. }) => {
                factors.iter().zip(Product::AXES).flat_map(|(&factor, axes)| sparse::input_axes(factor, axes)).collect()
            }
            &Work::Sparse(Sparse::Densify(storage)) => sparse::input_axes(storage, [0, 1]),
            Work::Sparse(_) | Work::Rows(..) => vec![Axes::new(); self.inputs.len()],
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
