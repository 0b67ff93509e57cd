//! Between entries and the lines that they lie in.

use girih_ir::{BinaryOp, Sparse};
use girih_tile::{DType, Result};

use super::{Matrix, array, term};
use crate::array::{Aggregate, Side, by_halves};
use crate::terms::{Domain, Extent, Groups, Kind, Monoid, Term, Type, tabulate};

/// The line of each entry. A fold with these keys becomes a loop over each line's own entries.
pub(super) fn of_entries(offsets: &Term, entries: &Extent) -> Term {
    let ty = Type::new(DType::I64, std::slice::from_ref(entries));
    Term::new(Kind::Sparse(Sparse::Lines), vec![offsets.clone(), entries.value()], ty)
}

/// The same for the inside of a pattern.
pub(crate) fn lines_by_search(offsets: &Term, entries: &[Extent]) -> Result<Term> {
    let positions = tabulate(entries, |entry| entry[0].clone())?;
    term(array(&by_halves(&offsets.converted(DType::I64)?, &positions, Side::Right)?) - 1)
}

/// The offsets of lines of these lengths, and the number of all their entries.
pub(super) fn offsets_of(lengths: &Term, lines: &Extent) -> Result<(Term, Extent)> {
    let ends = array(lengths).cumulative_sum(0).prepend(0, 0);
    let offsets = ends.term()?.conformed(&[lines.plus(&1.into())])?;
    Ok((offsets, Extent::open(array(lengths).sum(..).term()?)))
}

/// Where a line starts, and where it ends.
pub(super) fn bounds(offsets: &Term, line: &Term) -> [Term; 2] {
    [line.clone(), line.plus(&Term::one(DType::I64))].map(|at| offsets.read([&at]).cast(DType::I64))
}

/// Folds a record for each entry, within each of `count` groups.
pub(super) fn fold(
    keys: &Term,
    count: &Extent,
    monoid: Monoid,
    record: impl FnOnce(&Term) -> Vec<Term>,
) -> Result<Vec<Term>> {
    let domain = Domain::new(keys.shape())?;
    let (groups, record) =
        (Groups { key: keys.read(domain.index()), count: count.clone() }, record(&domain.index()[0]));
    domain.fold(Vec::new(), record, monoid, Some(groups))
}

/// The int64 sum of an integer for each entry, within each group.
pub(super) fn total(keys: &Term, count: &Extent, each: impl FnOnce(&Term) -> Term) -> Result<Term> {
    Ok(fold(keys, count, Aggregate::Sum.monoid(DType::I64), |entry| vec![each(entry).cast(DType::I64)])?.remove(0))
}

impl Matrix {
    /// The number of entries in each row or each column.
    pub(super) fn counts(&self, axis: usize) -> Result<Term> {
        if axis != self.line_axis() {
            return total(&self.places(axis)?, &self.shape[axis], |_| Term::one(DType::I64));
        }
        tabulate(&self.shape[axis..=axis], |line| {
            let [start, end] = bounds(&self.offsets, &line[0]);
            end.minus(&start)
        })
    }

    /// For each line, the least of the `ranks` that its absent places have, or their number if it has none. Without
    /// ranks, each index is its own. The answer is at most the line's length, so a flag for each entry finds it.
    pub(super) fn first_absent(&self, ranks: Option<&Term>) -> Result<Term> {
        let (axis, entries) = (self.line_axis(), self.entries());
        let (lines, lengths) = (self.places(axis)?, self.counts(axis)?);
        let line_of = |entry: &Term| bounds(&self.offsets, &lines.read([entry]).checked(&self.shape[axis]));

        let domain = Domain::new(self.indices.shape())?;
        let ([start, end], index) =
            (line_of(&domain.index()[0]), self.indices.read(domain.index()).checked(self.across()));
        let place = start.plus(&ranks.map_or(index.clone(), |ranks| ranks.read([&index])));
        let is_within = place.binary(BinaryOp::Less, &end);
        let place = is_within.select(&place, &start).checked(entries);
        let none = tabulate(self.indices.shape(), |_| Term::constant(false))?;
        let is_taken = domain.only_where(is_within).scatter(&none, vec![place], Term::constant(true), None);

        let least = fold(&lines, &self.shape[axis], Aggregate::Least.monoid(DType::I64), |entry| {
            vec![is_taken.read([entry]).select(&Term::constant(i64::MAX), &entry.minus(&line_of(entry)[0]))]
        })?;
        term(array(&least[0]).minimum(array(&lengths)))
    }
}
