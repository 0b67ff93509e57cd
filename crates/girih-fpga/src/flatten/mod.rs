//! From the pattern IR, with its strips and copies, to [`Nests`].
//!
//! A nested pattern is split from the one around it, and takes on the outer axes that it depends on. Its result is then a
//! buffer with an element for each index of a tile, and every nest is perfect, so that no pipeline drains within a tile.

mod patterns;
mod scalars;

use girih_ir::{BlockId, NodeId, Op, Part, Program, Stripped, Value};
use girih_tile::{DType, Error, Result};

use crate::Parameter;
use crate::expression::{ArrayId, Id, Node};
use crate::nests::{Array, Home, Nests, Pipe, Port, Register, Side, Sink, Source};

/// No chip has room for so many, and the tools would take hours.
const MOST_NODES: usize = 20_000;

pub fn flatten(stripped: &Stripped, parameters: &[Parameter]) -> Result<Nests> {
    let (program, mut nests) = (&stripped.program, Nests::default());
    let (meanings, condition) = (vec![None; program.value_count()], nests.graph.constant(true));
    let mut flattener = Flattener { program, stripped, nests, meanings, pipes: Vec::new(), depth: 0, condition };
    // The type of an array may name a value of the root block, which then comes first.
    let root = &program[Program::ROOT];
    let mut arrays = Vec::new();
    for (&value, parameter) in root.parameters.iter().zip(parameters) {
        let input = flattener.parameter(value, parameter)?;
        arrays.extend((!program.type_of(value).is_scalar()).then_some((value, parameter, input)));
    }
    let mut nodes = root.nodes.iter();
    for (value, parameter, input) in arrays {
        while program.type_of(value).shape.iter().any(|extent| flattener.meanings[extent.index()].is_none()) {
            flattener.node(*nodes.next().expect("an extent is defined before its use"))?;
        }
        flattener.array_parameter(value, parameter, input)?;
    }
    nodes.try_for_each(|&node| flattener.node(node))?;
    flattener.nests.results = root.yields.iter().map(|&value| flattener.result(value)).collect();
    Ok(flattener.nests)
}

pub fn no_template(what: impl std::fmt::Display) -> Error {
    Error::Type(format!("there is no hardware template for {what}"))
}

#[derive(Clone)]
enum Meaning {
    Scalar(Id),
    /// With the indices of the outer axes that it has taken on. Only a key comes before those.
    Array(ArrayId, Vec<Id>),
}

struct Flattener<'a> {
    program: &'a Program,
    stripped: &'a Stripped,
    nests: Nests,
    meanings: Vec<Option<Meaning>>,
    /// Those of the nested patterns so far.
    pipes: Vec<Pipe>,
    /// The number of patterns around.
    depth: usize,
    /// Both arms of a branch are computed, but an arm can fail only where this holds.
    condition: Id,
}

/// Sums of float32 are made in float64 elsewhere, and here in float32.
fn narrowed(dtype: DType) -> Result<DType> {
    match dtype {
        DType::F16 => Err(no_template("float16; use float32")),
        DType::F64 => Ok(DType::F32),
        _ => Ok(dtype),
    }
}

impl Flattener<'_> {
    /// Gives a scalar its meaning, and says which input the parameter is.
    fn parameter(&mut self, value: Value, parameter: &Parameter) -> Result<Option<usize>> {
        let (ty, nests) = (self.program.type_of(value), &mut self.nests);
        let (dtype, is_given) = (narrowed(ty.dtype)?, matches!(parameter, Parameter::Given(..)));
        if dtype != ty.dtype && (is_given || !ty.is_scalar()) {
            return Err(no_template("float64; designs compute in float32, so convert the arrays to that"));
        }
        let scalar = match parameter {
            _ if !ty.is_scalar() => None,
            Parameter::Fixed(tile) => Some(nests.graph.constant(tile.get(&[]).cast(dtype))),
            Parameter::Given(_, example) => {
                nests.registers.push(Register { dtype, source: Source::Host(example.get(&[])) });
                Some(nests.graph.add(Node::Register(nests.registers.len() - 1), dtype))
            }
        };
        self.meanings[value.index()] = scalar.map(Meaning::Scalar);
        let Parameter::Given(name, _) = parameter else { return Ok(None) };
        nests.inputs.push((name.clone(), Port::Scalar(scalar.unwrap_or_default())));
        Ok(Some(nests.inputs.len() - 1))
    }

    fn array_parameter(&mut self, value: Value, parameter: &Parameter, input: Option<usize>) -> Result<()> {
        let (ty, contents) = (
            self.program.type_of(value),
            if let Parameter::Fixed(tile) = parameter { Some(tile.clone()) } else { None },
        );
        let home = self.memory(self.scalars(&ty.shape), contents);
        let array = self.add_array(ty.dtype, home);
        input.into_iter().for_each(|input| self.nests.inputs[input].1 = Port::Array(array));
        self.meanings[value.index()] = Some(Meaning::Array(array, Vec::new()));
        Ok(())
    }

    fn memory(&mut self, shape: Vec<Id>, contents: Option<girih_tile::Tile>) -> Home {
        let strides = (0..shape.len()).map(|axis| self.nests.graph.product(&shape[axis + 1..])).collect();
        Home::Memory { shape, strides, contents }
    }

    fn add_array(&mut self, dtype: DType, home: Home) -> ArrayId {
        self.nests.arrays.push(Array { dtype, home });
        self.nests.arrays.len() - 1
    }

    fn result(&self, value: Value) -> Port {
        match self.meaning(value) {
            Meaning::Scalar(id) => Port::Scalar(id),
            Meaning::Array(array, _) => Port::Array(array),
        }
    }

    fn meaning(&self, value: Value) -> Meaning {
        self.meanings[value.index()].clone().expect("a value is defined before its use")
    }

    fn scalar(&self, value: Value) -> Id {
        let Meaning::Scalar(id) = self.meaning(value) else {
            unreachable!("the verifier has seen that it is a scalar")
        };
        id
    }

    fn scalars(&self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    fn bind(&mut self, values: &[Value], meanings: impl IntoIterator<Item = Meaning>) {
        values.iter().zip(meanings).for_each(|(value, meaning)| self.meanings[value.index()] = Some(meaning));
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        self.program[block].nodes.iter().try_for_each(|&node| self.node(node))
    }

    fn node(&mut self, node: NodeId) -> Result<()> {
        if self.nests.graph.size() > MOST_NODES {
            return Err(Error::Value(format!("a design may have {MOST_NODES} operations, and this program has more")));
        }
        let (op, results) = (&self.program[node].op, &self.program[node].results);
        let meanings = match op {
            // The counters stand for the arithmetic of strips.
            _ if results.iter().any(|result| self.meanings[result.index()].is_some()) => return Ok(()),
            Op::Pattern(pattern) => self.pattern(pattern)?,
            Op::Copy(part) => vec![self.copy(part)?],
            &Op::If { condition, then, otherwise }
                if results.iter().all(|&own| self.program.type_of(own).is_scalar()) =>
            {
                self.branch(self.scalar(condition), [then, otherwise])?.into_iter().map(Meaning::Scalar).collect()
            }
            Op::If { .. } => return Err(no_template("a branch that gives an array")),
            Op::While { .. } => {
                return Err(no_template(
                    "a `while` loop, which a search or a fold of arrays runs too; repeat one round from the host",
                ));
            }
            Op::Named(named, _) => {
                return Err(no_template(format!(
                    "`{}`: designs have no sorts, factorisations, or groups without a `size`",
                    named.name()
                )));
            }
            Op::Sparse(..) => return Err(no_template("sparse arrays")),
            _ => vec![Meaning::Scalar(self.operation(op, narrowed(self.program.dtype(results[0]))?)?)],
        };
        self.bind(results, meanings);
        Ok(())
    }

    fn copy(&mut self, part: &Part) -> Result<Meaning> {
        let (Meaning::Array(array, _), graph) = (self.meaning(part.array), &self.nests.graph) else {
            unreachable!("the verifier has seen that it is an array")
        };
        let side = |(&start, &length): (&Value, &Value)| {
            let [start, length] = [start, length].map(|value| graph[self.scalar(value)].affine.clone());
            let (start, length) = start.zip(length)?;
            let constant = graph.fixed(length.offset)?;
            Some(Side { offset: Some(start.offset), start: start.factors, constant, length: length.factors })
        };
        let sides = part.start.iter().zip(&part.shape).map(side).collect::<Option<_>>();
        let home = Home::Copy(array, sides.ok_or_else(|| no_template("a copy that was cut for another chip"))?);
        Ok(Meaning::Array(self.add_array(self.nests.arrays[array].dtype, home), Vec::new()))
    }

    fn element(&mut self, array: Value, index: &[Id]) -> Id {
        match self.meaning(array) {
            Meaning::Scalar(id) => id,
            Meaning::Array(array, outer) => {
                let is_keyed = self
                    .pipes
                    .iter()
                    .any(|pipe| pipe.targets.contains(&array) && matches!(pipe.sink, Sink::Keyed { .. }));
                let (key, rest) = index.split_at(is_keyed.into());
                self.nests.graph.add(Node::Read(array, [key, &outer, rest].concat()), self.nests.arrays[array].dtype)
            }
        }
    }
}
