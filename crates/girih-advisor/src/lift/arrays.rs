//! Arrays, and the reading and storing of their elements.

use girih::terms::{Extent, Term, branch, tabulate};
use girih_ir::{BinaryOp, check_index};
use girih_tile::{Canvas, DType, Error, promote};

use super::linear::Linear;
use super::machine::{Failure, Flow, Machine, Stop};
use super::number::{Number, both, cast, negated};
use super::patch::Patch;
use super::tally::{identity, operator_of, working};
use crate::analysis::{Fold, Nan, Update};
use crate::model::{Allocation, Element, ElementId, ElementType, Expression, Operator};

pub type ArrayId = usize;

/// As in NumPy.
const MOST_AXES: usize = 64;

#[derive(Clone)]
pub struct Array {
    /// Its elements, but for the patches.
    pub base: Term,
    pub lengths: Vec<Linear>,
    pub patches: Vec<Patch>,
    /// How many of those come from before the innermost parallel loop.
    pub sealed: usize,
    /// Its memory, if it has any that may be written. The base then reads that.
    pub canvas: Option<Canvas>,
    /// Its position among the inputs, if it is one.
    pub input: Option<usize>,
    /// The same for all arrays that may share memory.
    pub family: ArrayId,
    /// The number of parallel loops around the place where its base can be replaced, if it is made or carried in a loop.
    pub level: Option<usize>,
    pub detour: Option<Detour>,
    /// Whether another array can have its place.
    pub is_free: bool,
}

/// Where an array's elements are while a serial loop runs.
#[derive(Clone)]
pub enum Detour {
    /// Those at the given positions on some axes are an array of their own.
    Slice(ArrayId, Vec<Option<Linear>>),
    /// They lie, from this position on and with these strides, in a vector that other arrays share.
    Flat(ArrayId, i64, Vec<i64>),
}

impl Detour {
    fn within(&self, position: &[Linear]) -> (ArrayId, Vec<Linear>) {
        match self {
            Self::Slice(slice, fixed) => (
                *slice,
                position.iter().zip(fixed).filter(|(_, fixed)| fixed.is_none()).map(|(at, _)| at.clone()).collect(),
            ),
            Self::Flat(vector, first, strides) => (
                *vector,
                vec![
                    position
                        .iter()
                        .zip(strides)
                        .fold(Linear::from(*first), |sum, (at, &stride)| sum.plus(&at.times(stride))),
                ],
            ),
        }
    }
}

/// The length of an axis as a sum.
pub fn length_of(extent: &Extent) -> Linear {
    extent
        .known()
        .map_or_else(|| Linear::atom(extent.value(), [0, i64::MAX.into()], false), |length| (length as i64).into())
}

impl Machine<'_> {
    pub fn add_array(&mut self, base: Term) -> ArrayId {
        let (lengths, level) =
            (base.shape().iter().map(length_of).collect(), (!self.is_at_host()).then_some(self.site.verdicts.len()));
        let family = self.arrays.iter().position(|array| array.is_free && level.is_none()).unwrap_or(self.arrays.len());
        let (patches, sealed, canvas, input, detour) = Default::default();
        let array = Array { base, lengths, patches, sealed, canvas, input, family, level, detour, is_free: false };
        self.arrays.splice(family..self.arrays.len().min(family + 1), [array]);
        family
    }

    pub fn allocate(&mut self, allocation: &Allocation) -> Flow<ArrayId> {
        let only = if let [only] = &allocation.shape[..] { only.as_variable() } else { None };
        let array = only.and_then(|own| self.bindings[own]);
        let (like, mut given) = (array.filter(|_| allocation.is_like), allocation.shape.clone());
        if let (Some(variable), Some(array), false) = (only, array, allocation.is_like) {
            let Some(&[rank @ ..=MOST_AXES]) = self.arrays[array].base.lengths() else {
                return Err(self.refusal("this shape", "give an integer, or a tuple of them"));
            };
            let (place, text) = (self.place, self.analysis.function.name_of(variable));
            let index = |axis: usize| vec![Expression::Integer(axis as i64)];
            let length =
                |axis| Element { id: ElementId::MAX, array: variable, index: index(axis), place, text: text.into() };
            given = (0..rank).map(|axis| length(axis).into()).collect();
        }
        let (mut shape, mut lengths) = like
            .map(|own| (self.arrays[own].base.shape().to_vec(), self.arrays[own].lengths.clone()))
            .unwrap_or_default();
        for length in given.iter().filter(|_| like.is_none()) {
            let length = Number::of_sum(self.integer(length, "length")?, true);
            let is_valid = self.compare(Operator::GreaterEqual, &length, &Number::written(0i64))?;
            let valid = self.required(length.clone(), &is_valid.term, Failure::Negative)?;
            let open = || Extent::open(&valid.term.binary(BinaryOp::Maximum, &Term::zero(DType::I64)));
            shape.push(valid.known().map_or_else(open, |length| (length.as_integer() as usize).into()));
            lengths.push(length.sum());
        }
        let original = allocation.contents.as_variable().and_then(|own| self.bindings[own]);
        let value = if original.is_none() { Some(self.number(&allocation.contents)?.term) } else { None };
        let dtype = match (allocation.dtype, &value) {
            (ElementType::Named(dtype), _) => dtype,
            (ElementType::As(array), _) => self.arrays[self.array(array)?].base.dtype(),
            (ElementType::OfContents, Some(value)) => value.dtype(),
            _ => return Err(self.refusal("filling an array with an array", "write a loop over the elements")),
        };
        let base = match (original, value) {
            (Some(original), _) if like == Some(original) => self.gathered(original, &vec![None; shape.len()])?,
            (_, Some(value)) if !shape.is_empty() => tabulate(&shape, |_| cast(&value, dtype))?,
            _ => {
                return Err(
                    self.refusal("an array without axes, or filled with another,", "use a number, or write a loop")
                );
            }
        };
        let array = self.add_array(base);
        self.arrays[array].lengths = lengths;
        Ok(array)
    }

    /// The elements that an array now has at the given positions on some axes.
    pub fn gathered(&mut self, array: ArrayId, fixed: &[Option<Linear>]) -> Flow<Term> {
        let free = self.arrays[array].base.shape().iter().zip(fixed).filter(|(_, fixed)| fixed.is_none());
        let shape: Vec<_> = free.map(|(extent, _)| extent.clone()).collect();
        let domain = girih::terms::Domain::new(&shape)?;
        let mut index =
            domain.index().iter().zip(&shape).map(|(at, extent)| super::rounds::index_below(at, &length_of(extent)));
        let position: Vec<_> =
            fixed.iter().map(|own| own.clone().or_else(|| index.next()).expect("there is an index for each")).collect();
        let is_empty = shape.contains(&0.into());
        let anchor = domain.index().first().map(|first| self.anchored(first)).or(self.site.anchor.clone());
        let outer = std::mem::replace(&mut self.site.anchor, anchor);
        let element =
            if is_empty { Ok(Term::zero(self.arrays[array].base.dtype())) } else { self.read(array, &position) };
        self.site.anchor = outer;
        Ok(domain.write(vec![element?]).remove(0))
    }

    /// Each is valid where the guard holds, unless it need not be `checked` yet.
    fn position(&mut self, element: &Element, checked: bool) -> Flow<(ArrayId, Vec<Linear>)> {
        let (array, mut position) = (self.array(element.array)?, Vec::new());
        let (lengths, shape) = (self.arrays[array].lengths.clone(), self.arrays[array].base.shape().to_vec());
        if element.index.len() != lengths.len() {
            let (name, text) = (self.analysis.function.name_of(element.array), &element.text);
            let what = format!(
                "`{text}`, with {} subscript(s) for the {} axes of `{name}`,",
                element.index.len(),
                lengths.len()
            );
            return Err(self.refusal(&what, "give one subscript for each axis, in a loop of its own if need be"));
        }
        for (axis, ((subscript, length), extent)) in element.index.iter().zip(&lengths).zip(&shape).enumerate() {
            let at = self.integer(subscript, "subscript")?;
            let is_doubtful =
                self.site.verdicts.iter().any(|verdict| verdict.unwrapped.contains(&(element.array, axis)))
                    && !self.site.verdicts.iter().any(|verdict| verdict.compactions.contains_key(&element.id));
            if is_doubtful && at.span_given(&self.state.facts)[0] < 0 {
                return Err(Stop::Unfit("a subscript may be negative"));
            }
            position.push(
                match (
                    at.known().zip(length.known()),
                    [at.clone(), at.plus(length)].into_iter().find(|own| self.is_within(own, length)),
                ) {
                    (_, Some(valid)) => valid,
                    (Some((at, length)), _) if self.is_at_host() => {
                        check_index(at, length).map_err(|error| self.explained(error))?.into()
                    }
                    _ if !checked => at,
                    _ => {
                        let term = self.guarded(&mut |anchor| at.term().anchored(anchor).checked(extent))?;
                        Linear::atom(
                            term,
                            [0, (length.span()[1] - 1).max(0)],
                            self.state.guard.0.is_empty() && extent.known() > Some(0),
                        )
                    }
                },
            );
        }
        Ok((array, position))
    }

    pub fn is_within(&self, at: &Linear, length: &Linear) -> bool {
        let ([least, most], facts) = (at.span_given(&self.state.facts), &self.state.facts);
        least >= 0
            && (most < length.span()[0] || at.span() != super::linear::ANY && length.minus(at).span_given(facts)[0] > 0)
    }

    /// What `build` gives where the guard holds, and zero elsewhere. It must use the anchor that it gets.
    fn guarded(&self, build: &mut dyn FnMut(&Term) -> Term) -> Flow<Term> {
        let anchor = self.anchored(&Term::constant(true));
        if self.state.guard.0.is_empty() {
            return Ok(build(&anchor));
        }
        let mut dtype = DType::Bool;
        let arm = &mut |holds: bool, gated: &[Term]| {
            let value = if holds { build(&gated[0]) } else { Term::zero(dtype) };
            dtype = value.dtype();
            Ok::<_, Error>(vec![value])
        };
        Ok(branch(&self.anchored(&self.state.guard.since(0)), &[anchor], arm)?.remove(0))
    }

    /// An element of a term. A position that the compiler cannot see to be valid is checked.
    pub fn fetch(&mut self, whole: &Term, position: &[Linear]) -> Flow<Term> {
        if whole.shape().contains(&0.into()) {
            return Ok(self
                .required(Number::new(Term::zero(whole.dtype()), false), &Term::constant(false), Failure::Empty)?
                .term);
        }
        let axes = || position.iter().zip(whole.shape());
        let is_safe = |(at, extent): (&Linear, &Extent)| {
            at.span()[0] >= 0 && extent.known().is_some_and(|length| at.span()[1] < length as i128)
        };
        let mut read = None;
        let build = &mut |anchor: &Term| {
            let index = |axis: (&Linear, &Extent)| {
                if is_safe(axis) && axis.0.is_visible() {
                    axis.0.term()
                } else {
                    axis.0.term().anchored(anchor).checked(axis.1)
                }
            };
            read.insert(whole.read(&axes().map(index).collect::<Vec<_>>())).clone()
        };
        let element =
            if axes().all(is_safe) { build(&self.anchored(&Term::constant(true))) } else { self.guarded(build)? };
        self.reads
            .extend(read.filter(|_| whole.tile().is_some()).map(|read| (read.address(), (read, position.to_vec()))));
        Ok(element)
    }

    pub fn load(&mut self, element: &Element) -> Flow<Number> {
        let own = &self.arrays[self.array(element.array)?];
        let (array, position) = self.position(element, !own.patches.is_empty() || own.detour.is_some())?;
        Ok(Number::new(
            if self.is_at_host() { self.look_up(array, &position)? } else { self.read(array, &position)? },
            false,
        ))
    }

    fn read(&mut self, array: ArrayId, position: &[Linear]) -> Flow<Term> {
        let Some(detour) = self.arrays[array].detour.clone() else { return self.read_patched(array, position) };
        let ((inner, within), mut is_inside) = (detour.within(position), Term::constant(true));
        if let Detour::Slice(_, fixed) = &detour {
            for (at, fixed) in position.iter().zip(fixed).filter_map(|(at, fixed)| Some((at, fixed.as_ref()?))) {
                is_inside = both(&is_inside, &self.is_zero(&at.minus(fixed)));
            }
        }
        let dtype = self.arrays[array].base.dtype();
        Ok(match is_inside.known_value() {
            Some(holds) if holds.is_true() => self.read(inner, &within)?.reinterpreted(dtype),
            Some(_) => self.read_patched(array, position)?,
            None => is_inside.select(&self.read(inner, &within)?, &self.read_patched(array, position)?),
        })
    }

    pub fn is_zero(&self, value: &Linear) -> Term {
        match value.span_given(&self.state.facts) {
            [least, most] if least > 0 || most < 0 || value.skips(&[]) => Term::constant(false),
            [0, 0] => Term::constant(true),
            _ => value.term().binary(BinaryOp::Equal, &Term::zero(DType::I64)),
        }
    }

    pub fn store(&mut self, element: &Element, value: &Number) -> Flow<()> {
        let array = self.writable(element)?;
        self.put(element, cast(&value.term, self.arrays[array].base.dtype()), None)
    }

    fn writable(&self, element: &Element) -> Flow<ArrayId> {
        let (array, function) = (self.array(element.array)?, &self.analysis.function);
        if self.arrays[array].input.is_some() && self.arrays[array].canvas.is_none() {
            let cause = format!(
                "`{}` is read-only, or is not a NumPy array; pass one that can be written",
                function.name_of(element.array)
            );
            return Err(Error::Value(format!("{}: {cause}", function.locate(element.place))).into());
        }
        Ok(array)
    }

    fn put(&mut self, element: &Element, mut value: Term, op: Option<BinaryOp>) -> Flow<()> {
        let (mut array, mut position) = self.position(element, true)?;
        if self.is_at_host() {
            return self.put_now(array, &position, &value);
        }
        while let Some(detour) = &self.arrays[array].detour {
            let dtype = self.arrays[array].base.dtype();
            (array, position) = detour.within(&position);
            if self.arrays[array].base.dtype() != dtype {
                value = Some(value.reinterpreted(self.arrays[array].base.dtype()))
                    .filter(|_| op.is_none())
                    .ok_or(Stop::Unfit("its arrays overlap"))?;
            }
        }
        self.add_patch(array, Patch::at(position, value, op, self.state.guard.clone(), element.id))
    }

    /// An update of an element that other iterations update too.
    pub fn accumulate(&mut self, element: &Element, update: &Update<'_>) -> Flow<()> {
        let (dtype, entry) = (self.arrays[self.writable(element)?].base.dtype(), self.state.clone());
        let (op, wide) = (operator_of(update.fold, working(dtype))?, working(dtype));
        for condition in &update.conditions {
            let condition = self.number(condition)?;
            self.state.assume(&condition, true);
        }
        let mut total: Option<Term> = None;
        for &(is_negated, term) in &update.terms {
            let value = self.number(term)?;
            let met = super::number::Kind { dtype, is_python: false }.meeting(value.kind());
            let wraps_alike = matches!(update.fold, Fold::Of(_)) && met.is_integer() && dtype.is_integer();
            let is_exact = dtype.is_float() || wraps_alike || promote(dtype, value.term.dtype()) == dtype;
            if !is_exact || dtype.is_float() && matches!(update.fold, Fold::Extreme { nan: Nan::Restarts, .. }) {
                return Err(Stop::Unfit("the order of the updates matters for these types"));
            }
            let mut value = cast(&value.term, wide);
            if is_negated {
                value = negated(&value)?;
            } else if let (Fold::Extreme { nan: Nan::Ignored, .. }, true) = (update.fold, dtype.is_float()) {
                value = value.is_nan().select(&identity(op, wide), &value);
            }
            total = Some(total.map_or(value.clone(), |total| total.binary(op, &value)));
        }
        self.put(element, total.expect("an update has a term"), Some(op))?;
        self.state = entry;
        Ok(())
    }
}
