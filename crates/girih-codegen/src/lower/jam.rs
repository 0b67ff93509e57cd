//! Unroll and jam: several rounds of a loop as one, in which they share the loops inside them.
//!
//! Each round is lowered as a copy of its own, and the copies are then zipped together. What they load alike is loaded
//! once, and their folds advance side by side in registers.

use girih_ir::{BinaryOp, Value};
use girih_tile::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use super::prefetch::Jam;
use crate::loops::{Expression, Loop, Operand, Statement, Variable};

/// The indices of the rounds that run as one.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    pub first: Operand,
    pub count: i64,
    pub spacing: Operand,
}

impl Rounds {
    pub fn adjacent(first: Operand, count: i64) -> Self {
        Self { first, count, spacing: 1.into() }
    }
}

impl Lowerer<'_> {
    /// Calls `fill` with a copy of the round for each of these values of `index`.
    pub fn jammed(
        &mut self,
        index: Value,
        Rounds { first, count, spacing }: Rounds,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        for copy in (0..count).rev() {
            let offset = self.binary(BinaryOp::Multiply, spacing, copy);
            // Not folded, since a constant index could give one copy fewer statements than the others.
            let position = self.define(Expression::Binary(BinaryOp::Add, first, offset));
            self.scalars.insert(index, position.into());
            self.copies.splice(..0, (copy > 0).then(|| self.scalars.clone()));
        }
        let outer = self.jam.replace(Jam { index, first, count });
        fill(self)?;
        self.copies.clear();
        self.jam = outer;
        Ok(())
    }

    /// What `each` gives in each copy of the round, in their order.
    pub fn in_each_copy<T>(&mut self, mut each: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut copies = std::mem::take(&mut self.copies);
        let mut results = vec![each(self)?];
        for scalars in &mut copies {
            std::mem::swap(&mut self.scalars, scalars);
            results.push(each(self)?);
            std::mem::swap(&mut self.scalars, scalars);
        }
        self.copies = copies;
        Ok(results)
    }

    /// Appends what `fill` does in each copy. No copy may touch what another writes.
    pub fn interleaved(&mut self, mut fill: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.copies.is_empty() {
            return fill(self);
        }
        let was_in_copy = std::mem::replace(&mut self.is_in_copy, true);
        let lists = self.in_each_copy(|this| this.collect(&mut fill))?;
        self.is_in_copy = was_in_copy;
        let assigned = lists.iter().flat_map(|list| Statement::assigned(list)).collect();
        self.statements.append(&mut Zipper { assigned, originals: FxHashMap::default() }.zip(lists));
        Ok(())
    }
}

struct Zipper {
    assigned: FxHashSet<Variable>,
    /// The first copy's variables, by the others that always equal them.
    originals: FxHashMap<Variable, Variable>,
}

impl Zipper {
    fn zip(&mut self, lists: Vec<Vec<Statement>>) -> Vec<Statement> {
        let length = lists[0].len();
        if lists.iter().any(|list| list.len() != length) {
            return lists.concat();
        }
        let (mut lists, mut zipped): (Vec<_>, _) = (lists.into_iter().map(Vec::into_iter).collect(), Vec::new());
        // Steps between loops stay with their copy, since fewer values are then live at once.
        let mut steps = vec![Vec::new(); lists.len()];
        for _ in 0..length {
            let row: Vec<_> = lists.iter_mut().flat_map(Iterator::next).collect();
            let agrees = row[1..].iter().all(|other| self.agree(&row[0], other));
            let aliases = if agrees { self.identify(&row) } else { Vec::new() };
            if agrees && row[0].bodies().next().is_some() {
                steps.iter_mut().for_each(|steps| zipped.append(steps));
                zipped.push(self.merge(row, aliases));
            } else {
                steps.iter_mut().zip(row).for_each(|(steps, statement)| steps.push(statement));
            }
        }
        zipped.extend(steps.into_iter().flatten());
        zipped
    }

    /// Whether the statements give one value, or would run their bodies alike.
    fn agree(&self, first: &Statement, other: &Statement) -> bool {
        use Statement::*;
        let original = |operand: Operand| {
            let found = operand.as_variable().and_then(|variable| self.originals.get(&variable));
            found.map_or(operand, |&variable| variable.into())
        };
        match (first, other) {
            (Let(variable, first), Let(_, other)) => !self.assigned.contains(variable) && *first == other.map(original),
            (For(first), For(other)) => {
                (first.start, first.end, first.step) == (original(other.start), original(other.end), other.step)
            }
            (If { condition: first, .. }, If { condition: other, .. }) => *first == original(*other),
            (Gang { lanes: first, .. }, Gang { lanes: other, .. }) => first == other,
            _ => false,
        }
    }

    /// Notes that what each of `row` defines equals what the first does, and gives statements that say so.
    fn identify(&mut self, row: &[Statement]) -> Vec<Statement> {
        let defined = |statement: &Statement| match *statement {
            Statement::Let(variable, _) | Statement::For(Loop { index: variable, .. }) => Some(variable),
            _ => None,
        };
        let pairs = row[1..].iter().filter_map(|other| defined(other).zip(defined(&row[0])));
        self.originals.extend(pairs.clone());
        pairs.map(|(variable, original)| Statement::Let(variable, Expression::Copy(original.into()))).collect()
    }

    /// The first of `row`, with the bodies of all. A loop's body starts with `aliases`.
    fn merge(&mut self, mut row: Vec<Statement>, mut aliases: Vec<Statement>) -> Statement {
        for side in 0..row[0].bodies().count() {
            let bodies = row.iter_mut().filter_map(|statement| statement.bodies_mut().nth(side)).map(std::mem::take);
            aliases.append(&mut self.zip(bodies.collect()));
            row[0].bodies_mut().nth(side).into_iter().for_each(|body| body.append(&mut aliases));
        }
        row.swap_remove(0)
    }
}
