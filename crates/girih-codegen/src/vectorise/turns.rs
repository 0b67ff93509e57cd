//! Scalar code within a gang. The vectors that it uses go to the stack, where a loop finds each lane's element.

use girih_ir::BinaryOp;
use rustc_hash::FxHashSet;

use super::Vectoriser;
use super::values::Value;
use crate::loops::{BufferId, Expression, Loop, Operand, Statement, Variable};

/// Up to so many statements, a turn costs little more than its loop does, and so many turns share a round.
const SHORT_TURN: usize = 20;
const SHORT_TURNS_IN_A_ROUND: i64 = 4;

/// A vector of the gang, on the stack.
struct Spill {
    variable: Variable,
    buffer: BufferId,
}

impl Vectoriser<'_> {
    pub fn all_in_turn(&mut self, statement: &Statement) {
        self.in_turn(1, i64::from(self.lanes).into(), std::slice::from_ref(statement));
    }

    /// Turns that are taken in every round.
    pub fn planned_turns(&mut self, count: Operand, body: &[Statement]) {
        let is_short = Statement::count(body) <= SHORT_TURN
            && !Statement::any(body, |own| matches!(own, Statement::For(_) | Statement::While { .. }));
        self.in_turn(if is_short { SHORT_TURNS_IN_A_ROUND } else { 1 }, count, body);
    }

    /// The scalar code keeps its variables, each of which is defined anew from its lane.
    fn in_turn(&mut self, step: i64, count: Operand, body: &[Statement]) {
        let (assigned, mut scalar_body) = (Statement::assigned(body), body.to_vec());
        let used = free_variables(body).into_iter().filter_map(|used| Some((used, self.values.get(&used)?.clone())));
        let used: Vec<_> = used.collect();
        self.replace_gangs(&mut scalar_body);
        if count == 1.into() && used.iter().all(|(variable, _)| !assigned.contains(variable)) {
            for (variable, value) in &used {
                let scalar = self.lane(value, 0);
                self.statements.push(Statement::Let(*variable, Expression::Copy(scalar)));
            }
            return self.statements.append(&mut scalar_body);
        }
        let spills: Vec<_> = used.iter().filter_map(|(variable, value)| self.spill(*variable, value)).collect();
        let changed = || spills.iter().filter(|spill| assigned.contains(&spill.variable));
        let round = |this: &mut Self, first: Operand, step: i64| {
            let lanes: Vec<_> = (0..step).map(|copy| this.binary(BinaryOp::Add, first, copy)).collect();
            // A load that follows a store by key may have to wait for that key, so all come first.
            let mut elements = |offset| -> Vec<_> {
                spills.iter().map(|&Spill { buffer, .. }| this.scalar(Expression::Load { buffer, offset })).collect()
            };
            let loaded: Vec<_> = lanes.iter().map(|&lane| elements(lane)).collect();
            for (lane, elements) in lanes.into_iter().zip(loaded) {
                for (variable, value) in used.iter().filter(|(_, value)| value.vectors().is_none()) {
                    let scalar = this.recomputed(value, lane);
                    this.statements.push(Statement::Let(*variable, Expression::Copy(scalar)));
                }
                for (&Spill { variable, .. }, element) in spills.iter().zip(elements) {
                    let scalar = this.scalar(Expression::Cast(variable.dtype, element));
                    this.statements.push(Statement::Let(variable, Expression::Copy(scalar)));
                }
                this.statements.extend_from_slice(&scalar_body);
                for &Spill { variable, buffer } in changed() {
                    let value = this.as_element(variable.into(), this.buffers[buffer.0].dtype);
                    this.statements.push(Statement::Store { buffer, offset: lane, value });
                }
            }
        };
        let in_rounds = if step > 1 { self.binary(BinaryOp::And, count, -step) } else { 0.into() };
        for (step, bounds) in [(step, [0.into(), in_rounds]), (1, [in_rounds, count])] {
            if bounds[0] != bounds[1] {
                self.for_lanes_by(step, bounds, |this, first| round(this, first, step));
            }
        }
        let last = self.binary(BinaryOp::Subtract, count, 1);
        let lanes = self.expression(&Expression::LaneNumber { last });
        for &Spill { variable, buffer } in changed() {
            let loaded = self.load(buffer, &lanes);
            let parts = self.parts(&loaded, loaded.dtype());
            self.assign(variable, &Value::of(variable.dtype, parts));
        }
    }

    fn spill(&mut self, variable: Variable, value: &Value) -> Option<Spill> {
        let parts = value.vectors()?;
        let buffer = self.local(parts[0].dtype);
        self.store_parts(buffer, 0.into(), parts);
        Some(Spill { variable, buffer })
    }
}

/// The variables that `statements` read or assign and do not define, in the order of their first use.
fn free_variables(statements: &[Statement]) -> Vec<Variable> {
    let (mut seen, mut free) = (FxHashSet::default(), Vec::new());
    Statement::walk(statements, &mut |statement| {
        let mut note = |variable| free.extend(seen.insert(variable).then_some(variable));
        statement.for_each_read(&mut note);
        match *statement {
            Statement::Assign(variable, _) => note(variable),
            Statement::Let(variable, _) | Statement::For(Loop { index: variable, .. }) => _ = seen.insert(variable),
            _ => {}
        }
    });
    free
}
