//! Lowers one node of a body.

use girih_ir::{BinaryOp, BlockId, Kernel, Named, NodeId, Op, Reuse, UnaryOp, Value};
use girih_tile::Result;

use super::Lowerer;
use super::arrays::{Destination, Taken, unsupported};
use super::emit::Place;
use super::nest::Bounds;
use crate::loops::{Expression, Fault, Operand, Statement};

impl Lowerer<'_> {
    pub fn node(&mut self, node: NodeId) -> Result<()> {
        self.node_in_place(node, &|_| None)
    }

    /// Runs the one index of a kernel that gives its values whole. Its loops change their arrays in the outputs.
    pub fn whole(&mut self, kernel: &Kernel, outputs: &[Destination]) -> Result<()> {
        let (program, pattern, mut changed) = (self.program, kernel.pattern(), Vec::new());
        self.scalars.insert(program[pattern.body].parameters[0], 0.into());
        for (position, output) in outputs.iter().enumerate() {
            let input = kernel.changed_input(position).map(|input| kernel.array_parameters()[input]);
            self.bind(input.as_slice(), std::slice::from_ref(output));
            changed.extend(input);
        }
        for &node in &program[pattern.body].nodes {
            let Op::While { initial, .. } = &program[node].op else {
                self.node(node)?;
                continue;
            };
            self.node_in_place(node, &|position| Some(initial[position]).filter(|array| changed.contains(array)))?;
        }
        self.copy_all(outputs, kernel.results(), &pattern.sinks[0].values)
    }

    fn node_in_place(&mut self, node: NodeId, taken: Taken<'_>) -> Result<()> {
        let (op, results) = (&self.program[node].op, &self.program[node].results);
        let result = match *op {
            Op::Constant(value) => Operand::Constant(value),
            Op::Unary(op, operand) => self.compute(Expression::Unary(op, self.scalar(operand))),
            Op::Binary(op, left, right) => self.binary(op, self.scalar(left), self.scalar(right)),
            Op::Select { condition, then, otherwise } => {
                self.select(self.scalar(condition), self.scalar(then), self.scalar(otherwise))
            }
            Op::Cast(dtype, operand) => self.compute(Expression::Cast(dtype, self.scalar(operand))),
            Op::Read { .. } if self.staged.contains_key(&node) => self.read_staged(&self.staged[&node].clone()),
            Op::Read { array, ref index } => {
                self.prefetch_stream(array, index);
                let index =
                    if self.facts.is_input(array) { self.scalars(index) } else { self.bounded_index(array, index) };
                self.load(array, &index)?
            }
            Op::Reinterpret(dtype, operand) => self.compute(Expression::Reinterpret(dtype, self.scalar(operand))),
            Op::CheckIndex { index, extent } => self.check_index(index, self.scalar(extent))?,
            Op::Segment { start, end, limit } => self.segment([start, end, limit].map(|bound| self.scalar(bound))),
            Op::Require { condition, value, ref complaint } => {
                let details = [vec![(self.signature.complaints.len() as i64).into()], self.scalars(&complaint.details)];
                self.signature.complaints.push((**complaint).clone());
                let fails = self.define(Expression::Unary(UnaryOp::Not, self.scalar(condition)));
                self.fail_if(fails.into(), Fault::Complaint, &details.concat());
                self.scalar(value)
            }
            Op::Pattern(ref pattern) => {
                self.prefetch_next_rows(pattern);
                let targets = self.start_results(pattern, results, taken)?;
                let bounds: Vec<_> = self.scalars(&pattern.domain).into_iter().map(Bounds::below).collect();
                self.nest(pattern, &bounds, &targets)?;
                self.bind(results, &targets);
                return Ok(());
            }
            Op::Copy(ref part) => return self.copy_part(part, results[0]),
            Op::If { condition, then, otherwise } => return self.branch(condition, [then, otherwise], results),
            Op::While { condition, ref initial, body } => {
                let carried = self.allocate_or_take(results, taken)?;
                self.copy_all(&carried, results, initial)?;
                self.iterate(condition, &carried, body)?;
                self.bind(results, &carried);
                return Ok(());
            }
            Op::Named(named @ (Named::Sort | Named::SortDescending), ref operands) => {
                return self.sort(operands, results, named == Named::SortDescending);
            }
            Op::Matmul(_) | Op::Named(..) | Op::Sparse(..) | Op::Join { .. } => {
                return Err(unsupported("a nested named node"));
            }
        };
        self.scalars.insert(results[0], result);
        Ok(())
    }

    pub fn load(&mut self, array: Value, index: &[Operand]) -> Result<Operand> {
        if index.is_empty() {
            return Ok(self.scalar(array));
        }
        match (self.element(&self.arrays[&array].clone(), index), self.pagings.get(&array)) {
            (Place::Element(buffer, offset), Some(&paging)) => self.load_paged(buffer, paging, offset),
            (element, _) => Ok(self.read(element)),
        }
    }

    fn check_index(&mut self, index: Value, extent: Operand) -> Result<Operand> {
        let is_from_float =
            matches!(self.program.op_of(index), Some(&Op::Cast(_, from)) if self.program.dtype(from).is_float());
        let index = self.scalar(index);
        let (is_unusual, from_end) = (self.is_outside(index, extent), self.binary(BinaryOp::Add, index, extent));
        // A read then waits for its index alone, and not for the test too. Threads must not part ways, and lanes would
        // forget that an index is linear, which one from a float never is.
        let is_changed_in_place = self.thread.is_none() && (self.lane.is_none() || is_from_float);
        let position = is_changed_in_place.then(|| self.define(Expression::Copy(index)));
        let check = self.collect(|this| {
            let outside = this.is_outside(from_end, extent);
            this.fail_if(outside, Fault::Index, &[index, extent]);
            position.into_iter().for_each(|position| this.write(Place::Variable(position), from_end));
            Ok(())
        })?;
        self.statements.push(Statement::rarely(is_unusual, check));
        Ok(match position {
            Some(position) => self.read(Place::Variable(position)),
            None => self.select(is_unusual, from_end, index),
        })
    }

    pub fn segment(&mut self, [start, end, limit]: [Operand; 3]) -> Operand {
        for (lower, upper) in [(0.into(), start), (start, end), (end, limit)] {
            let disordered = self.binary(BinaryOp::Less, upper, lower);
            self.fail_if(disordered, Fault::Segment, &[start, end, limit]);
        }
        self.binary(BinaryOp::Subtract, end, start)
    }

    fn branch(&mut self, condition: Value, blocks: [BlockId; 2], results: &[Value]) -> Result<()> {
        let targets = self.allocate_all(results)?;
        let [then, otherwise] = blocks.map(|block| {
            self.collect(|this| {
                this.program[block].nodes.iter().try_for_each(|&node| this.node(node))?;
                this.copy_all(&targets, results, &this.program[block].yields)
            })
        });
        let condition = self.scalar(condition);
        self.statements.push(Statement::If { condition, then: then?, otherwise: otherwise?, is_rare: false });
        self.bind(results, &targets);
        Ok(())
    }

    fn iterate(&mut self, condition: Value, carried: &[Destination], body: BlockId) -> Result<()> {
        let (program, reuse) = (self.program, Reuse::of(self.program, body));
        let (block, condition) = (&program[body], self.define(Expression::Copy(self.scalar(condition))));
        let body = self.collect(|this| {
            this.stop_if_cancelled();
            this.bind(&block.parameters, carried);
            for &node in &reuse.order {
                this.node_in_place(node, &|position| reuse.taken_by(program, node, position))?;
            }
            this.write(Place::Variable(condition), this.scalar(block.yields[0]));
            this.carry(carried, &block.parameters, &block.yields[1..])
        })?;
        self.statements.push(Statement::While { condition, body });
        Ok(())
    }

    /// Replaces a loop's carried values by the next ones, all at once.
    fn carry(&mut self, carried: &[Destination], parameters: &[Value], next: &[Value]) -> Result<()> {
        let is_changed = |&at: &usize| next[at] != parameters[at] && !self.holds(&carried[at], next[at]);
        let changed: Vec<_> = (0..carried.len()).filter(is_changed).collect();
        for value in changed.iter().map(|&at| next[at]) {
            // A carried array that moves to another position is saved before its own is overwritten.
            if carried.iter().any(|place| self.holds(place, value)) {
                let saved = self.allocate(value)?;
                self.copy(&saved, value, value)?;
                self.bind(&[value], &[saved]);
            }
        }
        changed.into_iter().try_for_each(|at| self.copy(&carried[at], parameters[at], next[at]))
    }

    pub fn copy_all(&mut self, targets: &[Destination], like: &[Value], sources: &[Value]) -> Result<()> {
        (0..targets.len()).try_for_each(|at| self.copy(&targets[at], like[at], sources[at]))
    }
}
