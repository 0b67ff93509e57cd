//! Everything that is added up for each group, as the fields of one fold.

use girih_ir::BinaryOp;
use girih_tile::{DType, Error, Result};

use super::steps::{MOST_CARRIED, constant, counting};
use super::{Frame, Steps};
use crate::Array;
use crate::array::{Aggregate, compress, merged_moments};
use crate::patterns::Grouping;
use crate::terms::{Domain, Monoid, Scope, Term};

/// Among few groups, a row would often wait for the total that the one before it has changed. So each group has copies, two to
/// the power of this, which the rows take in turn.
const COPY_BITS: usize = 2;
const FEW_GROUPS: usize = 64;
const MANY_ROWS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Combine {
    By(Aggregate),
    /// The least or the greatest float that is not NaN.
    PassingOverNan(Aggregate),
    /// A count, a mean and a sum of squared deviations.
    Moments,
    /// The fields of the record whose first is the least or the greatest.
    Best(Aggregate),
}

/// The first field of a total.
pub type Handle = usize;

#[derive(Default)]
pub struct Totals {
    fields: Vec<Term>,
    /// With the first field and the number of fields.
    folds: Vec<(Combine, Handle, usize)>,
}

impl Totals {
    /// Each array has a field's value in each row. A total that is wanted twice is made once.
    pub fn add(&mut self, combine: Combine, arrays: &[Array]) -> Result<Handle> {
        let (fields, start) = (Array::terms(arrays)?, self.fields.len());
        let is_same = |&&(own, start, count): &&(Combine, usize, usize)| {
            own == combine
                && self.fields[start..][..count].iter().map(Term::address).eq(fields.iter().map(Term::address))
        };
        if let Some(&(_, known, _)) = self.folds.iter().find(is_same) {
            return Ok(known);
        }
        self.folds.push((combine, start, fields.len()));
        self.fields.extend(fields);
        Ok(start)
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// The same totals in order, a few at a time.
    fn parts(&self) -> Vec<Self> {
        let mut parts = vec![Self::default()];
        for &(combine, start, length) in &self.folds {
            if parts[parts.len() - 1].len() + length > MOST_CARRIED {
                parts.push(Self::default());
            }
            let part = parts.last_mut().expect("there is one");
            part.folds.push((combine, part.fields.len(), length));
            part.fields.extend_from_slice(&self.fields[start..][..length]);
        }
        parts
    }

    /// Vectors of one element, for all the rows that count.
    pub fn of_all(&self, frame: &Frame, steps: &Steps) -> Result<Vec<Array>> {
        let mut totals = Vec::new();
        for part in self.parts().iter().filter(|part| part.len() > 0) {
            let domain = Domain::new(&[frame.rows.into()])?;
            let record = part.fields.iter().map(|field| field.read(domain.index())).collect();
            let guard = Array::terms(&frame.mask)?.pop().map(|mask| mask.read(domain.index()));
            totals.extend(guard.into_iter().fold(domain, Domain::only_where).fold(
                Vec::new(),
                record,
                part.monoid(),
                None,
            )?);
        }
        steps.keep(&totals.into_iter().map(|total| Array::new(total).reshape(&[1])).collect::<Vec<_>>())
    }

    /// Vectors with an element for each value of `word` in `0..range`.
    pub fn by_position(&self, frame: &Frame, word: &Array, range: usize, steps: &Steps) -> Result<Vec<Array>> {
        // The rows that do not count go to one more group, which saves a branch.
        let (keys, count) = (frame.masked(&word.astype(DType::I64), range), range + 1);
        let groupings = if count <= FEW_GROUPS && frame.rows >= MANY_ROWS {
            let (copies, bits) = (count << COPY_BITS, constant(COPY_BITS as i64));
            let copy = counting(frame.rows) & constant((1i64 << COPY_BITS) - 1);
            vec![
                Grouping::dense(keys << &bits | copy, &copies.into()),
                Grouping::dense(counting(copies) >> bits, &count.into()),
            ]
        } else {
            vec![Grouping::dense(keys, &count.into())]
        };
        let fold = |part: Self| {
            let once = |vectors: Vec<Term>, grouping| Array::terms(&part.folded(grouping, &vectors)?);
            Ok(groupings.iter().try_fold(part.vectors(frame)?, once)?.into_iter().map(Array::new).collect::<Vec<_>>())
        };
        let totals = self.parts().into_iter().map(fold).collect::<Result<Vec<_>>>()?.concat();
        Ok(steps.keep(&totals)?.iter().map(|total| total.at(..range)).collect())
    }

    /// The distinct values of `word` in ascending order, and vectors with an element for each.
    pub fn by_value(&self, frame: &Frame, word: &Array, steps: &Steps) -> Result<(Array, Vec<Array>)> {
        let (parts, mut word, mut all) = (self.parts(), frame.vector(word), Vec::new());
        if parts.len() > 1 {
            word = steps.keep_one(word)?;
        }
        for part in parts {
            let mut vectors = [vec![word.term()?.clone()], part.vectors(frame)?].concat();
            if let Some(mask) = &frame.mask {
                vectors = compress(&vectors, frame.vector(mask).term()?)?;
            }
            let mut grouping = Grouping::hashed(Array::new(vectors[0].clone()));
            let groups = all.first().cloned().inspect(|known: &Array| grouping.groups = known.clone());
            let lazy = groups
                .is_none()
                .then(|| grouping.groups.clone())
                .into_iter()
                .chain(part.folded(&grouping, &vectors[1..])?);
            all.extend(steps.keep_about(&lazy.collect::<Vec<_>>(), frame.rows)?);
        }
        Ok((all.remove(0), all))
    }

    fn vectors(&self, frame: &Frame) -> Result<Vec<Term>> {
        self.fields.iter().map(|field| frame.vector(&Array::new(field.clone())).term().cloned()).collect()
    }

    fn folded(&self, grouping: &Grouping, vectors: &[Term]) -> Result<Vec<Array>> {
        if vectors.is_empty() {
            return Ok(Vec::new());
        }
        Ok(grouping.fold::<Error>(vectors, &mut || Ok(self.monoid()))?.into_iter().map(Array::new).collect())
    }

    fn monoid(&self) -> Monoid {
        let (scope, count) = (Scope::new(), self.fields.len());
        let parameter = |at: usize| scope.parameter(at, crate::terms::Type::scalar(self.fields[at % count].dtype()));
        let parameters: Vec<_> = (0..2 * count).map(parameter).collect();
        let (mut identity, mut combined) = (Vec::new(), Vec::new());
        for &(combine, start, length) in &self.folds {
            let (earlier, later) = (&parameters[start..][..length], &parameters[count + start..][..length]);
            identity.extend(earlier.iter().enumerate().map(|(at, field)| combine.identity(at, field.dtype())));
            combined.extend(combine.apply(earlier, later));
        }
        Monoid { scope, identity, combined, commutative: true }
    }
}

impl Combine {
    fn identity(self, field: usize, dtype: DType) -> Term {
        match self {
            Self::By(aggregate) | Self::Best(aggregate) if field == 0 => aggregate.identity(dtype),
            Self::PassingOverNan(_) => Term::constant(f64::NAN).cast(dtype),
            _ => Term::zero(dtype),
        }
    }

    /// What a null must be in the first field, in order to change nothing.
    pub fn neutral(self, dtype: DType) -> Array {
        constant(self.identity(0, dtype).known_value().expect("an identity is a constant"))
    }

    fn apply(self, earlier: &[Term], later: &[Term]) -> Vec<Term> {
        let (own, other) = (&earlier[0], &later[0]);
        match self {
            Self::By(aggregate) => vec![Monoid::step(aggregate.operator(), own, other)],
            Self::PassingOverNan(aggregate) => {
                vec![own.is_nan().select(other, &other.is_nan().select(own, &own.binary(aggregate.operator(), other)))]
            }
            Self::Moments => {
                let [earlier, later] =
                    [earlier, later].map(|record| std::array::from_fn(|field| record[field].clone()));
                merged_moments(earlier, later).into()
            }
            Self::Best(aggregate) => {
                let (lesser, greater) = if aggregate == Aggregate::Least { (other, own) } else { (own, other) };
                let wins = lesser.binary(BinaryOp::Less, greater);
                earlier.iter().zip(later).map(|(own, other)| wins.select(other, own)).collect()
            }
        }
    }
}
