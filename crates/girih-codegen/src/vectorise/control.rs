//! Branches and loops on which the lanes may disagree.
//!
//! Code that only computes is run by every lane, and a mask picks the lanes in which its assignments count. Code that
//! touches memory or can fail must not run where it was not meant to. It runs as vectors while the lanes agree, as they
//! do away from the edges of an array, and in turn otherwise.

use girih_ir::BinaryOp;

use super::Vectoriser;
use super::values::Value;
use crate::loops::{Expression, Statement, Variable};

impl Vectoriser<'_> {
    /// Runs a branch or a `while` in the lanes of `mask`, or in all. Under a mask it must [be maskable](is_maskable).
    pub fn decide(&mut self, statement: &Statement, mask: Option<&Value>) {
        match *statement {
            Statement::If { condition, ref then, ref otherwise, is_rare } => {
                let truths = self.value(condition);
                if let (Value::Uniform(condition), None) = (&truths, mask) {
                    let [then, otherwise] = [then, otherwise].map(|side| self.collect(|this| this.together(side)));
                    return self.statements.push(Statement::If { condition: *condition, then, otherwise, is_rare });
                }
                if is_rare && otherwise.is_empty() {
                    let taken = self.within(mask, &truths);
                    self.in_rare_lanes(taken, then);
                } else if is_maskable(statement) {
                    let untrue = self.not(&truths);
                    let masks = [truths, untrue].map(|truths| self.within(mask, &truths));
                    masks.iter().zip([then, otherwise]).for_each(|(mask, side)| self.masked(side, mask));
                } else {
                    self.while_lanes_agree(statement, &truths, [then, otherwise]);
                }
            }
            Statement::While { condition, ref body } if is_maskable(statement) => self.iterate(condition, body, mask),
            _ => self.all_in_turn(statement),
        }
    }

    fn masked(&mut self, statements: &[Statement], mask: &Value) {
        for statement in statements {
            match *statement {
                Statement::Assign(variable, value) => {
                    let chosen = self.select(mask, &self.value(value), &self.value(variable.into()));
                    self.assign(variable, &chosen);
                }
                Statement::If { .. } | Statement::While { .. } => self.decide(statement, Some(mask)),
                _ => self.statement(statement),
            }
        }
    }

    /// A lane that has finished keeps its false condition, since it assigns nothing more.
    fn iterate(&mut self, condition: Variable, body: &[Statement], mask: Option<&Value>) {
        let running = |this: &mut Self| {
            let now = this.expression(&Expression::Copy(condition.into()));
            this.within(mask, &now)
        };
        let first = running(self);
        let any = self.any(&first);
        let goes_on = self.define(any.dtype(), 1, Expression::Copy(any));
        let body = self.collect(|this| {
            let now = running(this);
            this.masked(body, &now);
            let next = running(this);
            let any = this.any(&next);
            this.statements.push(Statement::Assign(goes_on, any));
        });
        self.statements.push(Statement::While { condition: goes_on, body });
    }

    fn in_rare_lanes(&mut self, taken: Value, then: &[Statement]) {
        let is_any = match &taken {
            Value::Mostly(mostly) => {
                let usual = self.lane(&mostly.usual, 0);
                self.binary(BinaryOp::LessEqual, mostly.holds, usual)
            }
            _ => self.any(&taken),
        };
        let condition = self.variable(taken.dtype(), 1);
        self.values.insert(condition, taken);
        self.rarely(is_any, |this| this.all_in_turn(&Statement::only_if(condition, then.to_vec())), |_| {});
    }

    fn while_lanes_agree(&mut self, branch: &Statement, truths: &Value, sides: [&Vec<Statement>; 2]) {
        let (disagree, some_true) = if let Value::Mostly(mostly) = truths {
            (self.is_unusual(mostly), self.lane(&mostly.usual, 0))
        } else {
            let untrue = self.not(truths);
            let [some_true, some_false] = [truths, &untrue].map(|truths| self.any(truths));
            (self.binary(BinaryOp::And, some_true, some_false), some_true)
        };
        let agreed = |this: &mut Self| {
            let [then, otherwise] = sides.map(|side| this.collect(|this| this.together(side)));
            this.statements.push(Statement::If { condition: some_true, then, otherwise, is_rare: false });
        };
        self.rarely(disagree, |this| this.all_in_turn(branch), agreed);
    }

    fn within(&mut self, mask: Option<&Value>, truths: &Value) -> Value {
        mask.map_or_else(|| truths.clone(), |mask| self.logic(BinaryOp::And, mask, truths))
    }
}

/// Whether a lane that should have skipped `statement` can run it with no harm, and at no great cost.
fn is_maskable(statement: &Statement) -> bool {
    match statement {
        Statement::Let(_, Expression::Load { .. }) => false,
        Statement::Let(..) | Statement::Assign(..) => true,
        Statement::If { otherwise, is_rare: true, .. } => otherwise.is_empty(),
        Statement::If { .. } | Statement::While { .. } => statement.bodies().flatten().all(is_maskable),
        _ => false,
    }
}
