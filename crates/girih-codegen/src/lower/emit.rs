//! Appends statements, folding away the index arithmetic and the branches that constants decide.

use girih_ir::BinaryOp;
use girih_tile::{DType, Result};

use super::Lowerer;
use super::nest::Bounds;
use crate::loops::{Buffer, BufferId, Expression, Fault, Loop, Operand, Statement, Storage, Variable};

/// Something that can be read and written.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Variable(Variable),
    Element(BufferId, Operand),
}

impl Lowerer<'_> {
    pub fn variable(&mut self, dtype: DType) -> Variable {
        self.variable_count += 1;
        Variable::scalar(self.variable_count - 1, dtype)
    }

    pub fn buffer(&mut self, dtype: DType, storage: Storage) -> BufferId {
        self.signature.buffers.push(Buffer { dtype, storage });
        BufferId(self.signature.buffers.len() - 1)
    }

    pub fn define(&mut self, expression: Expression) -> Variable {
        let variable = self.variable(expression.dtype(&self.signature.buffers));
        self.statements.push(Statement::Let(variable, expression));
        variable
    }

    /// The value of a step, which constants may decide.
    pub fn compute(&mut self, expression: Expression) -> Operand {
        expression.folded().unwrap_or_else(|| self.define(expression).into())
    }

    pub fn binary(&mut self, op: BinaryOp, left: impl Into<Operand>, right: impl Into<Operand>) -> Operand {
        self.compute(Expression::Binary(op, left.into(), right.into()))
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.compute(Expression::Select { condition, then, otherwise })
    }

    /// Whether `position` is not in `0..extent`. Without its sign, a negative one is too large.
    pub fn is_outside(&mut self, position: Operand, extent: Operand) -> Operand {
        let extent = self.binary(BinaryOp::Maximum, extent, 0);
        let [position, extent] = [position, extent].map(|at| self.compute(Expression::Reinterpret(DType::U64, at)));
        self.binary(BinaryOp::LessEqual, extent, position)
    }

    pub fn is_within(&mut self, position: Operand, Bounds { start, end }: Bounds) -> Operand {
        let (from, before) =
            (self.binary(BinaryOp::LessEqual, start, position), self.binary(BinaryOp::Less, position, end));
        self.binary(BinaryOp::And, from, before)
    }

    /// What `place` holds now; later writes do not change the result.
    pub fn read(&mut self, place: Place) -> Operand {
        self.read_to_variable(place).into()
    }

    pub fn read_to_variable(&mut self, place: Place) -> Variable {
        self.define(match place {
            Place::Variable(variable) => Expression::Copy(variable.into()),
            Place::Element(buffer, offset) => Expression::Load { buffer, offset },
        })
    }

    pub fn read_all(&mut self, places: &[Place]) -> Vec<Operand> {
        places.iter().map(|&place| self.read(place)).collect()
    }

    pub fn write(&mut self, place: Place, value: Operand) {
        self.statements.push(match place {
            Place::Variable(variable) => Statement::Assign(variable, value),
            Place::Element(buffer, offset) => Statement::Store { buffer, offset, value },
        });
    }

    pub fn write_all(&mut self, places: &[Place], values: &[Operand]) {
        places.iter().zip(values).for_each(|(&place, &value)| self.write(place, value));
    }

    /// Moves a counter on, and gives the positions that it passed.
    pub fn advance(&mut self, counter: Variable, count: Operand) -> Bounds {
        let start = self.read(Place::Variable(counter));
        let end = self.binary(BinaryOp::Add, start, count);
        self.write(Place::Variable(counter), end);
        Bounds { start, end }
    }

    pub fn transfer(&mut self, from: &[Place], to: &[Place]) {
        let record = self.read_all(from);
        self.write_all(to, &record);
    }

    /// The statements that `fill` appends.
    pub fn collect(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Statement>> {
        let outer = std::mem::take(&mut self.statements);
        fill(self)?;
        Ok(std::mem::replace(&mut self.statements, outer))
    }

    pub fn only_if(&mut self, condition: Operand, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match condition.as_bool() {
            Some(true) => fill(self)?,
            Some(false) => {}
            None => {
                let then = self.collect(fill)?;
                self.statements.push(Statement::only_if(condition, then));
            }
        }
        Ok(())
    }

    pub fn fail_if(&mut self, condition: Operand, fault: Fault, details: &[Operand]) {
        let then = vec![Statement::Fail { fault, details: details.to_vec() }];
        self.statements.push(Statement::rarely(condition, then));
    }

    pub fn stop_if_cancelled(&mut self) {
        let is_cancelled = self.define(Expression::IsCancelled);
        self.fail_if(is_cancelled.into(), Fault::Cancelled, &[]);
    }

    /// Loops over each index below `extents` that starts with `index`.
    pub fn for_each_index(
        &mut self,
        extents: &[Operand],
        index: Vec<Operand>,
        fill: &dyn Fn(&mut Self, &[Operand]) -> Result<()>,
    ) -> Result<()> {
        let Some(&extent) = extents.get(index.len()) else { return fill(self, &index) };
        self.repeat(Bounds::below(extent), 1, |this, at| this.for_each_index(extents, [index, vec![at]].concat(), fill))
    }

    /// A loop whose body `fill` appends, given the index.
    pub fn repeat(
        &mut self,
        Bounds { start, end }: Bounds,
        step: i64,
        fill: impl FnOnce(&mut Self, Operand) -> Result<()>,
    ) -> Result<()> {
        match start.as_index().zip(end.as_index()) {
            Some((start, end)) if end <= start => Ok(()),
            Some((first, end)) if end - first <= step => fill(self, start),
            _ => {
                let index = self.variable(DType::I64);
                let body = self.collect(|this| fill(this, index.into()))?;
                self.statements.push(Statement::For(Loop { index, start, end, step, body }));
                Ok(())
            }
        }
    }
}
