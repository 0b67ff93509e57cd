//! A second form of a round that ends in guarded turns, for a full gang in which every lane passes the guard.
//!
//! Many guards drop only the odd record, such as a value outside a histogram. Without them, the steps on the way need no
//! masks, and the turns no tests.

use girih_ir::BinaryOp;

use super::Vectoriser;
use super::values::Value;
use crate::loops::{Operand, Statement, Variable};

/// More statements than this are not worth compiling twice, and would gain too small a share.
const MOST_REPEATED: usize = 96;

/// The turns that end a round.
struct Guarded {
    guard: Variable,
    count: Operand,
    /// The statements that come before both are known.
    shared: usize,
}

impl Vectoriser<'_> {
    /// Runs the body of a loop in all lanes at once.
    pub fn round(&mut self, body: &[Statement]) {
        let Some(Guarded { guard, count, shared }) = self.guarded(body) else { return self.together(body) };
        let (shared, rest) = body.split_at(shared);
        self.together(shared);
        let truths @ Value::Truths(_) = self.value(guard.into()) else { return self.together(rest) };
        let (untrue, lanes, turns) = (self.not(&truths), i64::from(self.lanes), self.lane(&self.value(count), 0));
        let (is_any_untrue, is_padded) = (self.any(&untrue), self.binary(BinaryOp::Less, turns, lanes));
        let is_partial = self.binary(BinaryOp::Or, is_any_untrue, is_padded);
        let usual = |this: &mut Self| {
            this.values.insert(guard, Value::Uniform(true.into()));
            this.values.extend(count.as_variable().map(|count| (count, Value::Uniform(lanes.into()))));
            this.together(rest);
        };
        let (then, otherwise) = (self.collect(|this| this.together(rest)), self.collect(usual));
        self.statements.push(Statement::If { condition: is_partial, then, otherwise, is_rare: false });
    }

    fn guarded(&self, body: &[Statement]) -> Option<Guarded> {
        let Statement::InTurn { count, body: turn } = body.last()? else { return None };
        let Statement::If { condition, otherwise, is_rare: false, .. } = turn.last()? else { return None };
        let guard = condition.as_variable().filter(|_| otherwise.is_empty())?;
        let after = |variable: Variable| {
            let defines = |statement: &Statement| matches!(statement, Statement::Let(own, _) if *own == variable);
            Some(body.iter().position(defines).filter(|_| !self.assigned.contains(&variable))? + 1)
        };
        let shared = after(guard)?.max(count.as_variable().map_or(Some(0), after)?);
        (Statement::count(&body[shared..]) <= MOST_REPEATED).then_some(Guarded { guard, count: *count, shared })
    }
}
