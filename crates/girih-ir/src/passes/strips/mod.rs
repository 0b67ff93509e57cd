//! Tiling for a circuit, which has no cache to fall back on: every axis of each top-level pattern is strip-mined, and every
//! read that can be is sent to a copy of the box that a tile needs.
//!
//! ```text
//! pattern [n] (i) {                     pattern [n] (i) {
//!   a = read x[i]                         within = i % size;  origin = i - within;  length = min(size, n - origin)
//!   b = read x[i + 1]             =>      tile = copy x[origin] size [length + 1]
//!   fold [m] (j) f(a, b, y[j])            all = copy y[0] size [m]
//! }                                       fold [m] (j) f(tile[within], tile[within + 1], all[j])
//!                                       }
//! ```
//!
//! The copies leave all nested loops, and depend on the strips alone, so each is made once for a tile. The strips' sizes are
//! new parameters: the result is the same for any, and the back end picks them with its own model.

mod expand;
mod linear;
mod spans;

use girih_tile::{DType, Result, Scalar};
use rustc_hash::FxHashMap;

use self::linear::{Linear, Linears};
use self::spans::{Plan, Span};
use super::rebuild::{Rebuilder, Rewrite};
use super::survey::{Parameters, Survey, read_parts};
use super::{checked, fuse, tidy};
use crate::{BinaryOp, BlockId, NodeId, Op, Part, Pattern, Program, Type, Value, Values};

/// A program in which products and joins are patterns, and reads go to copies.
pub struct Stripped {
    /// After its old parameters, it has the size of each strip.
    pub program: Program,
    /// By the body of each top-level pattern, one for each axis.
    pub strips: FxHashMap<BlockId, Vec<Strip>>,
}

/// The values in a body that say where on one axis it is.
#[derive(Clone, Copy)]
pub struct Strip {
    /// The first index of the strip.
    pub origin: Value,
    /// Its size, or less at the end of the axis.
    pub length: Value,
    /// The index less the origin.
    pub within: Value,
}

/// What may be copied whole although little of it is read.
#[derive(Clone, Copy)]
pub struct Wholes {
    /// An array that is read at positions which are not affine.
    pub array_bytes: usize,
    /// An array's last axes, which cost no more to fetch than one element.
    pub row_bytes: usize,
}

/// `known` has the value of each parameter that is a scalar and never changes.
pub fn cut_into_strips(program: &Program, known: &[Option<Scalar>], wholes: Wholes) -> Result<Stripped> {
    let mut program = tidy("expanding", expand::expand(program, known), Parameters::MayBeZero)?;
    if let Some(inlined) = fuse::inline_small_maps(&Survey::new(&program)) {
        program = tidy("inlining small maps", inlined, Parameters::MayBeZero)?;
    }
    let (survey, rebuilder) = (Survey::new(&program), Rebuilder::new(&program));
    let (linears, reads, strips) = (Linears::new(&survey), FxHashMap::default(), FxHashMap::default());
    let mut cutter = Cutter { survey: &survey, linears, wholes, rebuilder, reads, strips };
    cutter.block(Program::ROOT, Program::ROOT);
    Ok(Stripped { program: checked("cutting into strips", cutter.rebuilder.target)?, strips: cutter.strips })
}

struct Cutter<'a> {
    survey: &'a Survey<'a>,
    linears: Linears,
    wholes: Wholes,
    rebuilder: Rebuilder<'a>,
    /// For each read that goes to a copy: the copy, and for each axis where the tile's own indices lead in it.
    reads: FxHashMap<NodeId, (Value, Vec<Place>)>,
    strips: FxHashMap<BlockId, Vec<Strip>>,
}

/// A position in a copy: `start`, of the new program, plus `rest`, which is in the old one's terms.
#[derive(Clone)]
struct Place {
    start: Value,
    rest: Linear,
}

impl<'a> Rewrite<'a> for Cutter<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let own = &self.survey.program[node];
        match own.op {
            Op::Pattern(ref pattern) if self.survey.is_top_level(own.block) => {
                let results = self.cut(pattern, into);
                self.rebuilder.bind(&own.results, &results);
            }
            Op::CheckIndex { index, .. } if self.linears.is_needless_check(own.results[0]) => {
                self.rebuilder.alias(&own.results, &[index])
            }
            Op::Read { .. } if let Some((array, places)) = self.reads.remove(&node) => {
                let position = |place: &Place| {
                    let terms: Vec<_> = place.rest.terms().map(|(own, by)| (self.rebuilder.get(own), by)).collect();
                    self.sum([(place.start, 1)].into_iter().chain(terms), place.rest.constant, into)
                };
                let index = places.iter().map(position).collect();
                self.rebuilder.define(&own.results, Op::Read { array, index }, into);
            }
            _ => self.copy_node(node, into),
        }
    }
}

impl Cutter<'_> {
    fn cut(&mut self, pattern: &Pattern, into: BlockId) -> Values {
        let (source, domain) = (self.survey.program, self.rebuilder.get_all(&pattern.domain));
        let (body, index) = self.rebuilder.open(domain.len(), into);
        let strips: Vec<_> = index.iter().zip(&domain).map(|(&at, &extent)| self.strip(at, extent, body)).collect();
        let by_index = source[pattern.body].parameters.iter().copied().zip(strips.iter().copied()).collect();
        for plan in spans::plan_copies(self.survey, &self.linears, pattern, self.wholes) {
            self.add_copy(&plan, &by_index, body);
        }
        self.strips.insert(body, strips);
        self.body_at(pattern, &index, body);
        let sinks = self.translate_sinks(pattern, into);
        self.rebuilder.close(&domain, body, sinks)
    }

    fn strip(&mut self, index: Value, extent: Value, body: BlockId) -> Strip {
        let rebuilder = &mut self.rebuilder;
        let size = rebuilder.target.add_parameter(Program::ROOT, Type::scalar(DType::I64));
        let within = rebuilder.binary(BinaryOp::Remainder, index, size, body);
        let origin = rebuilder.binary(BinaryOp::Subtract, index, within, body);
        let rest = rebuilder.binary(BinaryOp::Subtract, extent, origin, body);
        Strip { origin, length: rebuilder.binary(BinaryOp::Minimum, size, rest, body), within }
    }

    fn add_copy(&mut self, plan: &Plan, strips: &FxHashMap<Value, Strip>, body: BlockId) {
        let sides: Vec<_> = plan.spans.iter().map(|span| self.side(span, strips, body)).collect();
        let [start, shape] = [0, 1].map(|at| sides.iter().map(|side| side[at]).collect());
        let part = Part { array: self.rebuilder.get(plan.array), start, shape };
        let copy = self.rebuilder.target.add_one(body, Op::Copy(Box::new(part)));
        for &read in &plan.reads {
            let place = |((&at, span), side): ((&Value, &Span), &[Value; 3])| Place {
                start: side[2],
                rest: self.linears.of(at).less(&span.moving, span.least),
            };
            let places = read_parts(self.survey.program, read).1.iter().zip(&plan.spans).zip(&sides).map(place);
            self.reads.insert(read, (copy, places.collect()));
        }
    }

    /// Where a side of a copy starts, its length, and the place in it to which the moving part of an index leads.
    fn side(&mut self, span: &Span, strips: &FxHashMap<Value, Strip>, body: BlockId) -> [Value; 3] {
        let mut sums = [span.least, span.most - span.least + 1, 0].map(|constant| (Vec::new(), constant));
        for (value, factor) in span.moving.terms() {
            let [start, length, place] = &mut sums;
            let Some(strip) = strips.get(&value) else {
                start.0.push((self.rebuilder.get(value), factor));
                continue;
            };
            start.0.push((strip.origin, factor));
            place.0.push((strip.within, factor));
            // An index that runs backwards starts from the far end of its side.
            for (sum, times_last) in [(length, factor.abs()), (start, factor.min(0)), (place, -factor.min(0))] {
                sum.0.push((strip.length, times_last));
                sum.1 -= times_last;
            }
        }
        sums.map(|(terms, constant)| self.sum(terms, constant, body))
    }

    fn sum(&mut self, terms: impl IntoIterator<Item = (Value, i64)>, constant: i64, into: BlockId) -> Value {
        let rebuilder = &mut self.rebuilder;
        terms.into_iter().filter(|(_, factor)| *factor != 0).fold(
            rebuilder.integer(constant),
            |sum, (value, factor)| {
                let factor = rebuilder.integer(factor);
                let term = rebuilder.binary(BinaryOp::Multiply, value, factor, into);
                rebuilder.binary(BinaryOp::Add, sum, term, into)
            },
        )
    }
}
