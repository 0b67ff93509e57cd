//! Replaces each gang by vector code, in the manner of Pharr and Mark's ispc.
//!
//! Each variable of a gang is [uniform, linear or varying](values::Value), and only the last kind takes vector
//! registers: as many as its lanes fill. The class of an offset decides how [`memory`] is reached. A loop or a branch on
//! which the lanes agree stays as it is; any other is [masked](control), or run by the lanes [in turn](turns).
//!
//! Whether a gang pays was decided by the schedule. Any gang is translated correctly, however slow the result.

mod casts;
mod control;
mod guards;
mod memory;
mod mostly;
mod operators;
mod turns;
mod values;

use girih_ir::BinaryOp;
use girih_tile::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use self::values::Value;
use crate::Target;
use crate::loops::{Buffer, BufferId, Expression, Function, Loop, Operand, Statement, Storage, Variable};

pub(crate) fn vectorise(function: &mut Function, target: &Target) {
    let mut vectoriser = Vectoriser {
        target,
        buffers: &mut function.signature.buffers,
        variables: &mut function.variables,
        assigned: Statement::assigned(&function.body),
        statements: Vec::new(),
        lanes: 1,
        values: FxHashMap::default(),
    };
    vectoriser.replace_gangs(&mut function.body);
}

struct Vectoriser<'a> {
    target: &'a Target,
    buffers: &'a mut Vec<Buffer>,
    variables: &'a mut u32,
    assigned: FxHashSet<Variable>,
    /// The innermost list that is being written.
    statements: Vec<Statement>,
    /// Those of the innermost gang.
    lanes: u8,
    /// What stands for the variables of that gang. Any other is uniform, and stands for itself.
    values: FxHashMap<Variable, Value>,
}

impl Vectoriser<'_> {
    /// Changes the gangs within scalar code.
    fn replace_gangs(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            if let Statement::Gang { lanes, body } = statement {
                let outer = (std::mem::replace(&mut self.lanes, lanes), std::mem::take(&mut self.values));
                statements.append(&mut self.collect(|this| this.together(&body)));
                (self.lanes, self.values) = outer;
            } else {
                statement.bodies_mut().for_each(|body| self.replace_gangs(body));
                statements.push(statement);
            }
        }
    }

    /// Runs `statements` in all lanes at once.
    fn together(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(variable, ref expression) => {
                let mut value = self.expression(expression);
                if self.assigned.contains(&variable) {
                    let parts = self.parts(&value, self.lane_type(&value));
                    value = Value::of(variable.dtype, self.copies(&parts));
                }
                self.values.insert(variable, value);
            }
            Statement::Assign(variable, operand) => self.assign(variable, &self.value(operand)),
            Statement::Store { buffer, offset, value } => self.store(buffer, &self.value(offset), &self.value(value)),
            Statement::Prefetch { buffer, offset } => {
                let offset = self.lane(&self.value(offset), 0);
                self.statements.push(Statement::Prefetch { buffer, offset });
            }
            Statement::For(Loop { index, start, end, step, ref body }) => match [start, end].map(|at| self.value(at)) {
                [Value::Uniform(start), Value::Uniform(end)] => {
                    let body = self.collect(|this| this.round(body));
                    self.statements.push(Statement::For(Loop { index, start, end, step, body }));
                }
                _ => self.all_in_turn(statement),
            },
            Statement::If { .. } | Statement::While { .. } => self.decide(statement, None),
            Statement::InTurn { count, ref body } => {
                let count = self.lane(&self.value(count), 0);
                self.planned_turns(count, body);
            }
            Statement::Fail { fault, ref details } => {
                let details = details.iter().map(|&detail| self.lane(&self.value(detail), 0)).collect();
                self.statements.push(Statement::Fail { fault, details });
            }
            Statement::Ask { .. } | Statement::Gang { .. } => unreachable!("the schedule runs these in turn"),
            Statement::Barrier | Statement::Fence => unreachable!("a GPU has no gangs"),
        }
    }

    fn assign(&mut self, variable: Variable, value: &Value) {
        let held = self.value(variable.into());
        let targets = held.vectors().expect("a variable from outside the gang is assigned only in turn");
        let parts = self.parts(value, targets[0].dtype);
        self.assign_parts(targets, &parts);
    }

    fn assign_parts(&mut self, targets: &[Variable], parts: &[Variable]) {
        let assignments = targets.iter().zip(parts).map(|(&target, &part)| Statement::Assign(target, part.into()));
        self.statements.extend(assignments);
    }

    fn copies(&mut self, parts: &[Variable]) -> Vec<Variable> {
        parts.iter().map(|&part| self.define(part.dtype, part.lanes, Expression::Copy(part.into()))).collect()
    }

    fn variable(&mut self, dtype: DType, lanes: u8) -> Variable {
        *self.variables += 1;
        Variable { number: *self.variables - 1, dtype, lanes }
    }

    fn define(&mut self, dtype: DType, lanes: u8, expression: Expression) -> Variable {
        let variable = self.variable(dtype, lanes);
        self.statements.push(Statement::Let(variable, expression));
        variable
    }

    fn scalar(&mut self, expression: Expression) -> Operand {
        expression.folded().unwrap_or_else(|| self.define(expression.dtype(self.buffers), 1, expression).into())
    }

    fn binary(&mut self, op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
        self.scalar(Expression::Binary(op, left.into(), right.into()))
    }

    /// Room for an element in each lane.
    fn local(&mut self, dtype: DType) -> BufferId {
        self.buffers.push(Buffer { dtype, storage: Storage::Local(self.lanes.into()) });
        BufferId(self.buffers.len() - 1)
    }

    /// The statements that `fill` appends.
    fn collect(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.statements);
        fill(self);
        std::mem::replace(&mut self.statements, outer)
    }

    /// A loop over the first `count` lanes, whose body `fill` appends given a lane's number.
    fn for_lanes(&mut self, count: Operand, fill: impl FnOnce(&mut Self, Operand)) {
        self.for_lanes_by(1, [0.into(), count], fill);
    }

    /// The same for the first of each `step` lanes between two bounds.
    fn for_lanes_by(&mut self, step: i64, [start, end]: [Operand; 2], fill: impl FnOnce(&mut Self, Operand)) {
        let index = self.variable(DType::I64, 1);
        let body = self.collect(|this| fill(this, index.into()));
        self.statements.push(Statement::For(Loop { index, start, end, step, body }));
    }

    /// `rare` where the condition holds, and `usual` elsewhere.
    fn rarely(&mut self, condition: Operand, rare: impl FnOnce(&mut Self), usual: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.collect(rare), self.collect(usual));
        self.statements.push(Statement::If { condition, then, otherwise, is_rare: true });
    }
}
