//! Read regions: which box of each array a kernel reads when it runs on a box of its domain.
//!
//! The index arithmetic is evaluated on intervals of the launch's concrete ranges. Nothing is symbolic, so slices,
//! stencils, reversals and reshapes need no cases of their own. The same intervals bound nested loops, which gives the
//! launch's cost.

mod interval;

use girih_tile::{DType, Region, Scalar, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::interval::Interval;
use crate::{BinaryOp, BlockId, Definition, Op, Part, Pattern, Program, SinkKind, UnaryOp, Value, Values};

/// The rounds assumed for a loop in a body, whose real number depends on the data.
const ASSUMED_ROUNDS: f64 = 16.0;

/// A few rows need not span all of their values, and must not be refused as if they did.
const LONGEST_TYPICAL_ROW: i64 = 1 << 16;

/// The additions that it takes to fetch one element of a copy from afar.
const COPY_COST: f64 = 8.0;

/// How far an index can be told from the domain alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IndexClass {
    /// Arithmetic on the patterns' indices: a small box of the domain reads a small range.
    Affine,
    /// A position within a segment whose bounds depend on the data. It is taken to be the whole axis.
    Segment,
    /// It depends on the data, so that any position may be read.
    Unknown,
}

/// How one axis of an array is indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexUse {
    pub class: IndexClass,
    /// A bit for each axis of the kernel's domain that moves the index.
    pub axes: u64,
}

/// What a launch reads and costs.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// For each array parameter, a box within the array that holds all that is read of it.
    pub regions: Vec<Region>,
    /// For each array parameter, a bit for each axis of the domain along which one of its indices wraps around within
    /// this launch. Its box then spans that whole axis, however little is read.
    pub wraps: SmallVec<[u64; 4]>,
    /// Whether every index was shown to be in range.
    pub in_range: bool,
    /// The work, counted in additions.
    pub operations: f64,
    /// The size of the arrays that nested nodes make.
    pub nested_bytes: f64,
}

/// A way to get one interval from earlier ones, which are named by their positions.
#[derive(Clone, Debug)]
enum Rule {
    Known(Interval),
    Scalar(usize),
    Axis(usize),
    /// From zero to just under an extent.
    Below(usize),
    Binary(BinaryOp, usize, usize),
    Either(usize, usize),
    /// The third if the first is less than the second, and otherwise the fourth.
    IfLess([usize; 4]),
    Check(usize, usize),
    /// The positions in a segment, from its start, its end and its limit.
    Within([usize; 3]),
    /// A segment's length. If it is a row of offsets, `rows` is the extent of the kernel's first axis.
    Length {
        within: usize,
        limit: usize,
        rows: Option<usize>,
    },
}

/// The rules for one kernel's indices and extents.
#[derive(Clone, Debug, Default)]
pub(crate) struct Analysis {
    rules: Vec<Rule>,
    /// For each axis of each array parameter: its index, and its extent.
    reads: Vec<Vec<(usize, usize)>>,
    pub uses: Vec<Vec<IndexUse>>,
    /// Operations, the domain axes for which they repeat, and the extents of the nested loops around them.
    work: Vec<(f64, u64, Vec<usize>)>,
    /// The element size and the extents of each nested array.
    nested: Vec<(usize, Vec<usize>)>,
}

impl Analysis {
    pub fn new(program: &Program, scalar_count: usize) -> Self {
        let root = &program[Program::ROOT];
        let mut analyser = Analyser {
            program,
            scalar_count,
            analysis: Self::default(),
            formulas: FxHashMap::default(),
            wanted: vec![false; program.value_count()],
            axes: vec![0; program.value_count()],
            extents: FxHashMap::default(),
            segments: FxHashMap::default(),
            rows: None,
        };
        analyser.mark_wanted();
        for (position, &scalar) in root.parameters[..scalar_count].iter().enumerate() {
            analyser.define(scalar, |_| (Rule::Scalar(position), IndexClass::Affine));
        }
        // An array that is used other than by a read is needed whole.
        for &array in &root.parameters[scalar_count..] {
            analyser.analysis.reads.push(Vec::new());
            let unknown = IndexUse { class: IndexClass::Unknown, axes: 0 };
            analyser.analysis.uses.push(vec![unknown; program.type_of(array).shape.len()]);
        }
        analyser.block(Program::ROOT, &Loops { axes: 0, extents: Vec::new(), rounds: 1.0 });
        for (position, &array) in root.parameters[scalar_count..].iter().enumerate() {
            if analyser.analysis.reads[position].is_empty() {
                let extents = analyser.rules_of(&program.type_of(array).shape);
                let whole = extents.into_iter().map(|extent| (analyser.add(Rule::Below(extent)), extent)).collect();
                analyser.analysis.reads[position] = whole;
            }
        }
        analyser.analysis
    }

    pub fn shaping_scalars(&self) -> impl Iterator<Item = usize> {
        self.rules.iter().filter_map(|rule| if let Rule::Scalar(position) = rule { Some(*position) } else { None })
    }

    /// The interval of each rule. A `typical` one is no bound: it takes segments to share their values evenly, and
    /// numbers from the data to be small.
    fn intervals(&self, axis: impl Fn(usize) -> Interval, scalars: &[Scalar], typical: bool) -> Vec<Interval> {
        let mut known: Vec<Interval> = Vec::with_capacity(self.rules.len());
        for rule in &self.rules {
            known.push(match *rule {
                Rule::Known(Interval::ANY) if typical => Interval::TYPICAL,
                Rule::Known(interval) => interval,
                Rule::Scalar(position) => Interval::point(scalars[position].bits() as i64),
                Rule::Axis(position) => axis(position),
                Rule::Below(extent) => known[extent].below(),
                Rule::Binary(op, left, right) => known[left].binary(op, known[right]),
                Rule::Either(left, right) => known[left].hull(known[right]),
                Rule::IfLess(parts) => match parts.map(|part| known[part]) {
                    [left, right, then, otherwise] if left.is_empty() || right.is_empty() => then.hull(otherwise),
                    [left, right, then, _] if left.high < right.low => then,
                    [left, right, _, otherwise] if left.low >= right.high => otherwise,
                    [.., then, otherwise] => then.hull(otherwise),
                },
                Rule::Check(index, extent) => known[index].checked(known[extent]),
                Rule::Within([start, end, limit]) => Interval::within(known[start], known[end], known[limit]),
                Rule::Length { limit, rows: Some(rows), .. } if typical => Interval::point(
                    (known[limit].high / known[rows].high.max(1)).saturating_add(1).min(LONGEST_TYPICAL_ROW),
                ),
                // Bounds that are not known exactly lie far apart, however short the window is.
                Rule::Length { within, .. } if typical && !self.has_exact_ends(within, &known) => {
                    known[within].lengths().binary(BinaryOp::Minimum, Interval::TYPICAL)
                }
                Rule::Length { within, .. } => known[within].lengths(),
            });
        }
        known
    }

    fn has_exact_ends(&self, within: usize, known: &[Interval]) -> bool {
        matches!(self.rules[within], Rule::Within([start, end, _]) if [start, end].iter().all(|&at| known[at].low == known[at].high))
    }

    pub fn evaluate(&self, domain: &Region, scalars: &[Scalar]) -> Footprint {
        let spans = |axis: usize| Interval::new(domain[axis].start as i64, domain[axis].end as i64 - 1);
        let middle = |axis: usize| Interval::point(domain[axis].start.midpoint(domain[axis].end) as i64);
        let known = self.intervals(spans, scalars, false);
        // Work is priced at the middle of the box, since the bounds of a sliding window lie far apart over all of it.
        let follows_data =
            self.rules.iter().any(|rule| matches!(rule, Rule::Length { .. } | Rule::Known(Interval::ANY)));
        let typical = follows_data.then(|| self.intervals(middle, scalars, true));
        let typical = typical.as_ref().unwrap_or(&known);
        let wraps = self.wraps(&known);
        let mut in_range = true;
        let mut region = |axes: &Vec<(usize, usize)>| {
            if domain.volume() == 0 || axes.iter().any(|&(index, _)| known[index].is_empty()) {
                return axes.iter().map(|_| Span::new(0, 0)).collect();
            }
            let span = |&(index, extent): &(usize, usize)| {
                let (Interval { low, high }, extent) = (known[index], known[extent].high.max(0));
                in_range &= 0 <= low && high < extent;
                Span::new(low.clamp(0, extent) as usize, high.saturating_add(1).clamp(0, extent) as usize)
            };
            axes.iter().map(span).collect()
        };
        let regions = self.reads.iter().map(&mut region).collect();
        let volume =
            |extents: &[usize]| extents.iter().map(|&extent| typical[extent].typical_extent()).product::<f64>();
        let repeats = |axes: u64| {
            let lengths = domain.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1);
            lengths.map(|(_, span)| span.len() as f64).product::<f64>()
        };
        Footprint {
            regions,
            wraps,
            in_range,
            operations: self.work.iter().map(|(cost, axes, extents)| cost * repeats(*axes) * volume(extents)).sum(),
            nested_bytes: self.nested.iter().map(|(size, extents)| *size as f64 * volume(extents)).sum(),
        }
    }

    fn wraps(&self, known: &[Interval]) -> SmallVec<[u64; 4]> {
        let mut wraps = SmallVec::<[bool; 64]>::new();
        for rule in &self.rules {
            wraps.push(match *rule {
                Rule::Binary(BinaryOp::Remainder, left, right) if known[left].spans_periods(known[right]) => true,
                Rule::Check(index, _) => wraps[index] || known[index].low < 0 && known[index].high >= 0,
                Rule::Binary(_, left, right) | Rule::Either(left, right) | Rule::IfLess([.., left, right]) => {
                    wraps[left] || wraps[right]
                }
                _ => false,
            });
        }
        let axes = |(reads, uses): (&Vec<(usize, usize)>, &Vec<IndexUse>)| {
            reads.iter().zip(uses).filter(|((index, _), _)| wraps[*index]).fold(0, |all, (_, used)| all | used.axes)
        };
        self.reads.iter().zip(&self.uses).map(axes).collect()
    }
}

/// The loops around a block of a nested node.
#[derive(Clone)]
struct Loops {
    /// The axes of the kernel's domain on which the outermost nested node depends.
    axes: u64,
    extents: Vec<usize>,
    rounds: f64,
}

struct Analyser<'a> {
    program: &'a Program,
    scalar_count: usize,
    analysis: Analysis,
    formulas: FxHashMap<Value, (usize, IndexClass)>,
    /// Whether a value feeds an index or an extent.
    wanted: Vec<bool>,
    /// The axes of the kernel's domain on which each value depends.
    axes: Vec<u64>,
    /// The extent of each nested pattern's index.
    extents: FxHashMap<Value, Value>,
    /// The positions in each segment, by its length.
    segments: FxHashMap<Value, (usize, IndexClass)>,
    rows: Option<usize>,
}

impl Analyser<'_> {
    fn mark_wanted(&mut self) {
        let program = self.program;
        let shapes =
            |values: &[Value]| values.iter().flat_map(|&v| program.type_of(v).shape.clone()).collect::<Values>();
        let mut pending = shapes(&program[Program::ROOT].parameters).to_vec();
        program.walk(Program::ROOT, &mut |node| {
            pending.extend(shapes(&program[node].results));
            match &program[node].op {
                Op::Read { index, .. } => pending.extend(index),
                Op::Segment { start, end, limit } => pending.extend([start, end, limit]),
                Op::Copy(part) => pending.extend(&part.start),
                Op::Pattern(pattern) => pending.extend(&pattern.domain),
                _ => {}
            }
        });
        while let Some(value) = pending.pop() {
            if program.dtype(value) == DType::I64 && !std::mem::replace(&mut self.wanted[value.index()], true) {
                let is_arithmetic = |op: &&Op| matches!(op, Op::Unary(..) | Op::Binary(..) | Op::CheckIndex { .. });
                match program.op_of(value) {
                    Some(Op::Require { value, .. }) => pending.push(*value),
                    Some(&Op::Select { condition, then, otherwise }) => {
                        pending.extend(self.sign_test(condition).into_iter().flatten().chain([then, otherwise]));
                    }
                    op => pending.extend(op.filter(is_arithmetic).into_iter().flat_map(Op::operands)),
                }
            }
        }
    }

    /// The operands of `position < constant`, as when a slice's bound may count from the end.
    fn sign_test(&self, condition: Value) -> Option<[Value; 2]> {
        let &Op::Binary(BinaryOp::Less, left, right) = self.program.op_of(condition)? else { return None };
        (self.program.constant(right)?.dtype() == DType::I64).then_some([left, right])
    }

    fn add(&mut self, rule: Rule) -> usize {
        self.analysis.rules.push(rule);
        self.analysis.rules.len() - 1
    }

    fn define(&mut self, value: Value, formula: impl FnOnce(&mut Self) -> (Rule, IndexClass)) {
        if self.wanted[value.index()] {
            let (rule, class) = formula(self);
            let rule = self.add(rule);
            self.formulas.insert(value, (rule, class));
        }
    }

    fn formula(&mut self, value: Value) -> (usize, IndexClass) {
        let known = self.formulas.get(&value).copied();
        known.unwrap_or_else(|| (self.add(Rule::Known(Interval::ANY)), IndexClass::Unknown))
    }

    fn rules_of(&mut self, values: &[Value]) -> Vec<usize> {
        values.iter().map(|&value| self.formula(value).0).collect()
    }

    fn block(&mut self, block: BlockId, loops: &Loops) {
        let program = self.program;
        let depth = program[block].depth;
        for &id in &program[block].nodes {
            let node = &program[id];
            let uses = if node.op.blocks().is_empty() { node.op.operands().to_vec() } else { program.free_values(id) };
            let axes = uses.iter().fold(0, |axes, value| axes | self.axes[value.index()]);
            node.results.iter().for_each(|result| self.axes[result.index()] = axes);
            let mut inner = Loops { axes: loops.axes | axes, ..loops.clone() };
            let cost = match &node.op {
                Op::Unary(op, _) => op.cost(),
                Op::Binary(op, ..) => op.cost(),
                op => u32::from(!matches!(op, Op::Constant(_))),
            };
            self.count(f64::from(cost), &inner);
            for &array in node.results.iter().filter(|&&value| depth > 0 && !program.type_of(value).is_scalar()) {
                let copies = if matches!(node.op, Op::While { .. } | Op::Named(..)) { 2 } else { 1 };
                let extents = self.rules_of(&program.type_of(array).shape);
                self.analysis.nested.push((copies * program.dtype(array).size(), extents));
            }
            match &node.op {
                Op::Pattern(pattern) => self.pattern(pattern, depth == 0, inner),
                Op::Copy(part) => self.copy(part, inner),
                Op::If { .. } | Op::While { .. } => {
                    inner.rounds *= if matches!(node.op, Op::While { .. }) { ASSUMED_ROUNDS } else { 1.0 };
                    node.op.blocks().into_iter().for_each(|block| self.block(block, &inner));
                }
                op => self.scalar(op, &node.results),
            }
        }
    }

    fn count(&mut self, cost: f64, loops: &Loops) {
        match self.analysis.work.iter_mut().find(|(_, axes, extents)| *axes == loops.axes && *extents == loops.extents)
        {
            Some((total, ..)) => *total += cost * loops.rounds,
            None => self.analysis.work.push((cost * loops.rounds, loops.axes, loops.extents.clone())),
        }
    }

    fn pattern(&mut self, pattern: &Pattern, outermost: bool, mut loops: Loops) {
        let indices = &self.program[pattern.body].parameters;
        for (axis, (&index, &extent)) in indices.iter().zip(&pattern.domain).enumerate() {
            if outermost {
                self.axes[index.index()] = 1 << axis;
                self.define(index, |_| (Rule::Axis(axis), IndexClass::Affine));
            } else {
                let (rule, class) = self.formula(extent);
                loops.extents.push(rule);
                self.extents.insert(index, extent);
                self.define(index, |_| (Rule::Below(rule), class));
            }
        }
        if outermost {
            self.rows = pattern.domain.first().map(|&extent| self.formula(extent).0);
            for sink in &pattern.sinks {
                let SinkKind::Scatter { target, index, .. } = &sink.kind else { continue };
                let nowhere = (self.add(Rule::Known(Interval::EMPTY)), IndexClass::Affine);
                self.read(*target, &index.iter().map(|index| (nowhere, self.axes[index.index()])).collect::<Vec<_>>());
            }
        }
        self.block(pattern.body, &loops);
        loops.axes |= indices.iter().fold(0, |axes, index| axes | self.axes[index.index()]);
        for sink in &pattern.sinks {
            self.count(sink.values.len() as f64, &loops);
            sink.fold().into_iter().for_each(|fold| self.block(fold.combine, &loops));
        }
    }

    fn copy(&mut self, part: &Part, mut loops: Loops) {
        let mut index = Vec::new();
        for (axis, &limit) in self.program.type_of(part.array).shape.iter().enumerate() {
            let (start, length) = (part.start[axis], part.shape[axis]);
            let [(first, class), (count, count_class), (limit, _)] = [start, length, limit].map(|at| self.formula(at));
            // A segment's own end is a closer bound than its latest start plus its greatest length.
            let end = match self.program.op_of(length) {
                Some(&Op::Segment { start: own, end, .. }) if own == start => self.formula(end).0,
                _ => self.add(Rule::Binary(BinaryOp::Add, first, count)),
            };
            let within = self.add(Rule::Within([first, end, limit]));
            index.push(((within, class.max(count_class)), self.axes[start.index()] | self.axes[length.index()]));
            loops.extents.push(count);
        }
        self.read(part.array, &index);
        self.count(COPY_COST, &loops);
    }

    fn scalar(&mut self, op: &Op, results: &[Value]) {
        let mut combine = |left: Value, right: Value, rule: &dyn Fn(usize, usize) -> Rule| {
            self.define(results[0], |this| {
                let (left, right) = (this.formula(left), this.formula(right));
                (rule(left.0, right.0), left.1.max(right.1))
            });
        };
        match *op {
            Op::Binary(op, left, right) => {
                combine(left, right, &|left, right| Rule::Binary(op, left, right));
                if let Some(positions) = self.segment_of(op, left, right).or(self.segment_of(op, right, left)) {
                    self.formulas.insert(results[0], positions);
                }
            }
            Op::Select { condition, then, otherwise } => {
                combine(then, otherwise, &Rule::Either);
                if let Some([left, right]) = self.sign_test(condition) {
                    self.define(results[0], |this| {
                        let parts = [left, right, then, otherwise].map(|part| this.formula(part));
                        (Rule::IfLess(parts.map(|part| part.0)), parts[2].1.max(parts[3].1))
                    });
                }
            }
            Op::CheckIndex { index, extent } => combine(index, extent, &Rule::Check),
            Op::Constant(value) => {
                self.define(results[0], |_| (Rule::Known(Interval::point(value.bits() as i64)), IndexClass::Affine));
            }
            Op::Unary(UnaryOp::Negate, operand) => self.define(results[0], |this| {
                let (zero, (operand, class)) = (this.add(Rule::Known(Interval::point(0))), this.formula(operand));
                (Rule::Binary(BinaryOp::Subtract, zero, operand), class)
            }),
            Op::Read { array, ref index } => {
                let index: Vec<_> =
                    index.iter().map(|&value| (self.formula(value), self.axes[value.index()])).collect();
                self.read(array, &index);
            }
            Op::Require { value, .. } => combine(value, value, &Rule::Either),
            Op::Segment { start, end, limit } => {
                // Rows of offsets share their values. A window whose end is computed says nothing of the others.
                let is_row = matches!(self.program.op_of(end), Some(Op::Read { .. } | Op::Cast(..)));
                let ((start, first), (end, last), (limit, _)) =
                    (self.formula(start), self.formula(end), self.formula(limit));
                let (within, class) =
                    (self.add(Rule::Within([start, end, limit])), first.max(last).min(IndexClass::Segment));
                self.segments.insert(results[0], (within, class));
                let rows = self.rows.filter(|_| is_row && class == IndexClass::Segment);
                self.define(results[0], |_| (Rule::Length { within, limit, rows }, class));
            }
            _ => {}
        }
    }

    /// The positions of a segment, if this is the sum of its start and of an index below its length.
    fn segment_of(&self, op: BinaryOp, start: Value, index: Value) -> Option<(usize, IndexClass)> {
        let length = match self.program.op_of(index) {
            Some(Op::CheckIndex { extent, .. }) => extent,
            _ => self.extents.get(&index)?,
        };
        let &Op::Segment { start: own, .. } = self.program.op_of(*length)? else { return None };
        self.segments.get(length).copied().filter(|_| op == BinaryOp::Add && own == start)
    }

    fn read(&mut self, array: Value, index: &[((usize, IndexClass), u64)]) {
        let Definition::Parameter(Program::ROOT, position) = self.program.definition(array) else { return };
        let extents = self.rules_of(&self.program.type_of(array).shape);
        let position = position - self.scalar_count;
        self.analysis.reads[position] = index.iter().map(|((rule, _), _)| *rule).zip(extents).collect();
        let usage = |&((_, class), axes): &(_, u64)| IndexUse {
            class,
            axes: if class == IndexClass::Affine { axes } else { 0 },
        };
        self.analysis.uses[position] = index.iter().map(usage).collect();
    }
}
