//! Unroll and jam: several rounds of a loop as one, in which they share the loops inside them.
//!
//! Each round is lowered as a copy of its own, and the copies are then zipped together. What they load alike is loaded
//! once, and their folds advance side by side in registers.

use girih_ir::{BinaryOp, Value};
use girih_tile::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use crate::loops::{Expression, Loop, Operand, Statement, Variable};

impl Lowerer<'_> {
    /// Calls `fill` with `count` copies of the round, in which `index` counts from `first`.
    pub fn jammed(
        &mut self,
        index: Value,
        first: Operand,
        count: i64,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        for offset in (0..count).rev() {
            // Not folded, since a constant index could give one copy fewer statements than the others.
            let position = self.define(Expression::Binary(BinaryOp::Add, first, offset.into()));
            self.scalars.insert(index, position.into());
            self.copies.splice(..0, (offset > 0).then(|| self.scalars.clone()));
        }
        fill(self)?;
        self.copies.clear();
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
        let lists = self.in_each_copy(|this| this.collect(&mut fill))?;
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
        for _ in 0..length {
            let mut row: Vec<_> = lists.iter_mut().flat_map(Iterator::next).collect();
            if row[1..].iter().all(|other| self.agree(&row[0], other)) {
                self.merge(&mut row);
            }
            zipped.append(&mut row);
        }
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

    /// Moves the bodies of all of `row` into the first.
    fn merge(&mut self, row: &mut Vec<Statement>) {
        let defined = |statement: &Statement| match *statement {
            Statement::Let(variable, _) | Statement::For(Loop { index: variable, .. }) => Some(variable),
            _ => None,
        };
        let mut aliases = Vec::new();
        for (variable, original) in row[1..].iter().filter_map(|other| defined(other).zip(defined(&row[0]))) {
            self.originals.insert(variable, original);
            aliases.push(Statement::Let(variable, Expression::Copy(original.into())));
        }
        let sides = row[0].bodies().count();
        for side in 0..sides {
            let bodies = row.iter_mut().filter_map(|statement| statement.bodies_mut().nth(side)).map(std::mem::take);
            let mut zipped = self.zip(bodies.collect());
            row[0].bodies_mut().nth(side).into_iter().for_each(|body| {
                body.append(&mut aliases);
                body.append(&mut zipped);
            });
        }
        row.truncate(1);
        row.append(&mut aliases);
    }
}
