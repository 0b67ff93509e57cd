//! Patterns: a domain hands out indices, and is then closed by a write or a fold of what was computed from them.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::{Folding, Kind, Scope, Shape, Term, Type};

/// The planner keeps a set of axes in one word.
const MOST_AXES: usize = 64;

/// A pattern whose body is being built.
pub struct Domain {
    scope: Scope,
    shape: Shape,
    index: Vec<Term>,
}

/// How one fold combines its records.
pub struct Monoid {
    pub scope: Scope,
    pub identity: Vec<Term>,
    pub combined: Vec<Term>,
    pub commutative: bool,
}

/// Splits a fold by an `int64` key in `0..count`.
pub struct Groups {
    pub key: Term,
    pub count: usize,
}

impl Domain {
    pub fn new(shape: &[usize]) -> Result<Self> {
        let mut domain = Self { scope: Scope::new(), shape: Shape::new(), index: Vec::new() };
        domain.extend(shape)?;
        Ok(domain)
    }

    /// Adds inner axes, and returns their indices.
    pub fn extend(&mut self, shape: &[usize]) -> Result<&[Term]> {
        let first = self.shape.len();
        self.shape.extend_from_slice(shape);
        volume(&self.shape)?;
        for (position, &extent) in (first..).zip(shape) {
            let kind = Kind::Parameter { position, extent: Some(extent) };
            self.index.push(self.scope.bind(kind, Type::new(DType::I64, &[])));
        }
        Ok(&self.index[first..])
    }

    pub fn index(&self) -> &[Term] {
        &self.index
    }

    /// For each scalar, the array of its values.
    pub fn write(self, elements: Vec<Term>) -> Vec<Term> {
        if self.shape.is_empty() {
            return elements;
        }
        let types: Vec<_> = elements.iter().map(|element| Type::new(element.dtype(), &self.shape)).collect();
        Term::several(Kind::Write(self.scope), elements, types)
    }

    /// Combines `record` over all axes but the ascending `kept`, and returns an array for each field.
    pub fn fold(
        self,
        kept: Vec<usize>,
        record: Vec<Term>,
        monoid: Monoid,
        groups: Option<Groups>,
    ) -> Result<Vec<Term>> {
        let group_count = groups.as_ref().map(|groups| groups.count);
        let shape: Shape = group_count.into_iter().chain(kept.iter().map(|&axis| self.shape[axis])).collect();
        volume(&shape)?;
        let types: Vec<_> = record.iter().map(|field| Type::new(field.dtype(), &shape)).collect();
        let Monoid { scope: combine, identity, combined, commutative } = monoid;
        let operands = record.into_iter().chain(identity).chain(combined).chain(groups.map(|groups| groups.key));
        let folding = Folding { body: self.scope, combine, domain: self.shape, kept, group_count, commutative };
        Ok(Term::several(Kind::Fold(Box::new(folding)), operands.collect(), types))
    }
}

impl Monoid {
    pub fn commutative<const FIELDS: usize>(
        identity: [Term; FIELDS],
        combine: impl FnOnce([Term; FIELDS], [Term; FIELDS]) -> [Term; FIELDS],
    ) -> Self {
        let scope = Scope::new();
        let record = |first| std::array::from_fn(|field| scope.parameter(first + field, identity[field].ty().clone()));
        let combined = combine(record(0), record(FIELDS)).into();
        Self { scope, identity: identity.into(), combined, commutative: true }
    }

    /// One commutative operator on one field.
    pub fn of(op: BinaryOp, identity: Term) -> Self {
        Self::commutative([identity], |[earlier], [later]| [earlier.binary(op, &later)])
    }
}

pub fn tabulate(shape: &[usize], element: impl FnOnce(&[Term]) -> Term) -> Result<Term> {
    let domain = Domain::new(shape)?;
    let element = element(domain.index());
    Ok(domain.write(vec![element]).remove(0))
}

/// Broadcasts the operands against one another, and applies a function of scalars.
pub fn elementwise<const N: usize>(operands: [&Term; N], apply: impl FnOnce([Term; N]) -> Term) -> Result<Term> {
    let shape = broadcast_shapes(operands.map(Term::shape))?;
    tabulate(&shape, |index| apply(operands.map(|operand| operand.read_broadcast(index, &shape))))
}

pub fn broadcast_shapes<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Shape> {
    shapes.into_iter().try_fold(Shape::new(), |earlier, shape| {
        let (longer, shorter) = if shape.len() > earlier.len() { (shape, &*earlier) } else { (&*earlier, shape) };
        let mut common = Shape::from(longer);
        for (extent, &other) in common.iter_mut().rev().zip(shorter.iter().rev()) {
            if *extent == 1 {
                *extent = other;
            } else if other != 1 && other != *extent {
                let (earlier, shape) = (describe(&earlier), describe(shape));
                return Err(Error::Value(format!("the shapes {earlier} and {shape} cannot be broadcast together")));
            }
        }
        Ok(common)
    })
}

/// The number of elements. Fails unless `int64` arithmetic on indices of this shape is safe from overflow.
pub fn volume(shape: &[usize]) -> Result<usize> {
    if shape.len() > MOST_AXES {
        return Err(Error::Value(format!("an array can have at most {MOST_AXES} axes, not {}", shape.len())));
    }
    let grow = |volume: i64, &extent: &usize| volume.checked_mul(i64::try_from(extent.max(1)).ok()?);
    match shape.iter().try_fold(1, grow) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::Value(format!("the shape {} has too many elements", describe(shape)))),
    }
}

/// A shape as NumPy prints it.
pub fn describe(shape: &[impl ToString]) -> String {
    let extents: Vec<_> = shape.iter().map(ToString::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
