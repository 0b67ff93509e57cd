//! Which boxes a tile of a pattern copies, and which reads each serves.

use super::Wholes;
use super::linear::{Linear, Linears};
use crate::passes::survey::Survey;
use crate::{NodeId, Op, Pattern, Value};

/// Reads that are at most this far apart share a copy, as the points of a stencil do.
const WIDEST_GAP: i64 = 8;

pub(super) struct Plan {
    pub array: Value,
    pub spans: Vec<Span>,
    pub reads: Vec<NodeId>,
}

/// The positions on one axis of an array from `moving + least` to `moving + most`.
#[derive(Clone, PartialEq)]
pub(super) struct Span {
    /// Multiples of the pattern's own indices, and of values from outside it.
    pub moving: Linear,
    pub least: i64,
    pub most: i64,
    is_whole: bool,
}

impl Span {
    fn whole(extent: i64) -> Self {
        Self { moving: Linear::default(), least: 0, most: extent - 1, is_whole: true }
    }

    /// One that holds both, unless it would hold much else.
    fn joined(&self, other: &Self) -> Option<Self> {
        let is_near = self.least.max(other.least) - self.most.min(other.most) <= WIDEST_GAP;
        match [self, other].into_iter().find(|span| span.is_whole) {
            Some(whole) => Some(whole.clone()),
            None => (self.moving == other.moving && is_near).then(|| Self {
                least: self.least.min(other.least),
                most: self.most.max(other.most),
                ..self.clone()
            }),
        }
    }
}

impl Plan {
    /// The spans of a box that holds both. A whole axis takes in a moving one only if the box is then one of the two.
    fn joined(&self, other: &Self) -> Option<Vec<Span>> {
        let pairs = || self.spans.iter().zip(&other.spans);
        let spans = pairs().map(|(own, other)| own.joined(other)).collect::<Option<Vec<_>>>()?;
        let move_alike = pairs().all(|(own, other)| own.moving == other.moving);
        (move_alike || spans == self.spans || spans == other.spans).then_some(spans)
    }
}

pub(super) fn plan_copies(survey: &Survey<'_>, linears: &Linears, pattern: &Pattern, wholes: Wholes) -> Vec<Plan> {
    let (program, mut plans) = (survey.program, Vec::<Plan>::new());
    program.walk(pattern.body, &mut |read| {
        let Op::Read { array, ref index } = program[read].op else { return };
        let finder = Finder { survey, linears, pattern, wholes };
        let Some(spans) = finder.spans(array, index) else { return };
        let own = Plan { array, spans, reads: vec![read] };
        let mut others = plans.iter_mut().filter(|other| other.array == array);
        match others.find_map(|other| Some((other.joined(&own)?, other))) {
            Some((spans, other)) => {
                other.spans = spans;
                other.reads.push(read);
            }
            None => plans.push(own),
        }
    });
    plans
}

struct Finder<'a> {
    survey: &'a Survey<'a>,
    linears: &'a Linears,
    pattern: &'a Pattern,
    wholes: Wholes,
}

impl Finder<'_> {
    fn is_outside(&self, value: Value) -> bool {
        self.survey.is_top_level(self.survey.program.block_of(value))
    }

    fn fixed(&self, extent: Value) -> Option<i64> {
        self.linears.of(extent).as_constant().filter(|extent| *extent > 0)
    }

    fn spans(&self, array: Value, index: &[Value]) -> Option<Vec<Span>> {
        let ty = Some(self.survey.program.type_of(array)).filter(|_| self.is_outside(array))?;
        let fits = |from: usize, most: usize| {
            let times = |bytes: usize, &extent: &Value| bytes.checked_mul(self.fixed(extent)? as usize);
            ty.shape[from..].iter().try_fold(ty.dtype.size(), times).is_some_and(|bytes| bytes <= most)
        };
        let span = |(axis, &at): (usize, &Value)| {
            let whole = self.fixed(ty.shape[axis]).map(Span::whole);
            match self.affine(at) {
                _ if fits(axis, self.wholes.row_bytes) => whole,
                Some(own) => {
                    Some(whole.filter(|whole| Span { is_whole: true, ..own.clone() } == *whole).unwrap_or(own))
                }
                None => whole.filter(|_| fits(0, self.wholes.array_bytes)),
            }
        };
        index.iter().enumerate().map(span).collect()
    }

    /// Nested loops run in full within a tile, so their indices only widen the span.
    fn affine(&self, position: Value) -> Option<Span> {
        let (sum, own) = (self.linears.of(position), &self.survey.program[self.pattern.body].parameters);
        let moving = Linear::of_terms(sum.terms().filter(|(value, _)| own.contains(value) || self.is_outside(*value)));
        let nested = sum.less(&moving, 0);
        nested.terms().try_for_each(|(index, _)| self.fixed(self.survey.extent_of(index)?).map(drop))?;
        let [least, most] = self.linears.bounds(self.survey, &nested).map(|bound| bound.constant);
        Some(Span { moving, least, most, is_whole: false })
    }
}
