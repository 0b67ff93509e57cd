//! Printing of programs and of single nodes.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::parse_constant;
use crate::{BlockId, Definition, Fold, NodeId, Op, Program, Sink, SinkKind, Value};

/// Values are numbered in order of appearance, so programs that differ only in their numbers print alike.
impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self, false);
        printer.root();
        writeln!(formatter, "{}", printer.text.trim_start())
    }
}

impl Program {
    /// One line about `node`, for messages. Its blocks are left out, and values keep their own numbers.
    pub fn describe(&self, node: NodeId) -> String {
        let mut printer = Printer::new(self, true);
        printer.node(node);
        printer.text.trim_start().to_owned()
    }
}

struct Printer<'a> {
    program: &'a Program,
    brief: bool,
    numbers: FxHashMap<Value, usize>,
    indent: usize,
    text: String,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, brief: bool) -> Self {
        Self { program, brief, numbers: FxHashMap::default(), indent: 0, text: String::new() }
    }

    fn put(&mut self, text: impl fmt::Display) -> &mut Self {
        write!(self.text, "{text}").expect("a string takes any text");
        self
    }

    fn line(&mut self) -> &mut Self {
        let width = 2 * self.indent;
        if self.brief { self.put(' ') } else { self.put(format_args!("\n{:width$}", "")) }
    }

    fn values(&mut self, values: &[Value]) -> &mut Self {
        for (position, &value) in values.iter().enumerate() {
            let next = if self.brief { value.index() } else { self.numbers.len() };
            let number = *self.numbers.entry(value).or_insert(next);
            self.put(if position == 0 { "%" } else { ", %" }).put(number);
        }
        self
    }

    fn list(&mut self, values: &[Value]) -> &mut Self {
        self.put('[').values(values).put(']')
    }

    fn typed(&mut self, value: Value) {
        let ty = self.program.type_of(value);
        self.values(&[value]).put(": ").put(ty.dtype);
        if !ty.is_scalar() {
            self.list(&ty.shape);
        }
    }

    fn root(&mut self) {
        let program = self.program;
        let root = &program[Program::ROOT];
        let mut nodes = root.nodes.iter().copied().peekable();
        for &parameter in &root.parameters {
            // A constant extent must be defined before the parameter whose type names it.
            for &extent in &program.type_of(parameter).shape {
                if let Definition::Result(last, _) = program.definition(extent) {
                    while let Some(node) = nodes.next_if(|&node| node <= last) {
                        self.node(node);
                    }
                }
            }
            self.line().put("parameter ").typed(parameter);
        }
        nodes.for_each(|node| self.node(node));
        self.yields(Program::ROOT);
    }

    fn yields(&mut self, block: BlockId) {
        let yields = &self.program[block].yields;
        if !yields.is_empty() {
            self.line().put("yield ").values(yields);
        }
    }

    fn node(&mut self, node: NodeId) {
        let node = &self.program[node];
        self.line().values(&node.results).put(if node.results.is_empty() { "" } else { " = " });
        let operands = node.op.operands();
        match &node.op {
            Op::Constant(value) => {
                self.put(format_args!("constant {} ", value.dtype()));
                // A NaN's sign and payload have no decimal form.
                match parse_constant(value.dtype(), &value.to_string()) == Some(*value) {
                    true => self.put(value),
                    false => self.put(format_args!("{:#x}", value.bits())),
                }
            }
            Op::Unary(op, _) => self.put(op.name()).put(' ').values(&operands),
            Op::Binary(op, ..) => self.put(op.name()).put(' ').values(&operands),
            Op::Select { .. } => self.put("select ").values(&operands),
            Op::Cast(dtype, _) => self.put(format_args!("cast {dtype} ")).values(&operands),
            Op::Read { array, index } => self.put("read ").values(&[*array]).list(index),
            Op::Copy(part) => self.put("copy ").values(&[part.array]).list(&part.start).put(" size ").list(&part.shape),
            Op::CheckIndex { .. } => self.put("check_index ").values(&operands),
            Op::Segment { .. } => self.put("segment ").values(&operands),
            Op::Reinterpret(dtype, _) => self.put(format_args!("reinterpret {dtype} ")).values(&operands),
            Op::Require { complaint, .. } => {
                self.put("require ").values(&operands).put(format_args!(" \"{}\"", complaint.text))
            }
            Op::Named(named, _) => self.put(named.name()).put(' ').values(&operands),
            Op::Sparse(sparse, _) => self.put(sparse.words()).put(' ').values(&operands),
            Op::Join { axis, extent, parts } => {
                self.put("join ").list(parts).put(format_args!(" axis {axis}")).option("size", Some(*extent))
            }
            Op::Pattern(pattern) => {
                self.put("pattern ").list(&pattern.domain).block(pattern.body, Some(&pattern.sinks))
            }
            Op::If { then, otherwise, .. } => {
                self.put("if ").values(&operands).block(*then, None).put(" else").block(*otherwise, None)
            }
            Op::While { condition, initial, body } => {
                self.put("while ").values(&[*condition]).put(" from ").list(initial).block(*body, None)
            }
            Op::Matmul(product) => {
                self.put(format_args!("matmul {} ", product.dtype));
                self.values(&[product.left]).flag(product.left_transposed, "transposed").put(", ");
                self.values(&[product.right]).flag(product.right_transposed, "transposed");
                self.flag(product.symmetric, "symmetric")
            }
        };
    }

    fn flag(&mut self, set: bool, word: &str) -> &mut Self {
        if set { self.put(' ').put(word) } else { self }
    }

    /// A pattern's body comes with its sinks.
    fn block(&mut self, id: BlockId, sinks: Option<&[Sink]>) -> &mut Self {
        let block = &self.program[id];
        if sinks.is_some() {
            self.put(" (").values(&block.parameters).put(')');
        } else if self.brief {
            return self.put(" { ... }");
        } else if !block.parameters.is_empty() {
            for (position, &parameter) in block.parameters.iter().enumerate() {
                self.put(if position == 0 { " (" } else { ", " }).typed(parameter);
            }
            self.put(')');
        }
        self.put(" {").indent += 1;
        if self.brief {
            self.put(" ...");
        } else {
            block.nodes.iter().for_each(|&node| self.node(node));
            self.yields(id);
        }
        sinks.into_iter().flatten().for_each(|sink| self.sink(sink));
        self.indent -= 1;
        self.line().put('}')
    }

    fn sink(&mut self, sink: &Sink) {
        self.line().put(sink.kind.name()).put(' ').values(&sink.values).option("if", sink.guard);
        match &sink.kind {
            SinkKind::Write | SinkKind::Whole { is_long: false } => {}
            SinkKind::Whole { is_long: true } => _ = self.put(" long"),
            SinkKind::Append { size, leading, .. } => {
                self.option("size", Some(*size)).put(format_args!(" leading {leading}"));
            }
            SinkKind::Fold { kept, fold } => self.put(format_args!(" kept {kept:?}")).fold(fold),
            SinkKind::KeyedFold { key, size, kept, fold } => {
                self.option("key", Some(*key))
                    .option("size", Some(*size))
                    .put(format_args!(" kept {kept:?}"))
                    .fold(fold);
            }
            SinkKind::Scan { axis, fold, .. } => self.put(format_args!(" axis {axis}")).fold(fold),
            SinkKind::Scatter { target, index, combine } => {
                self.option("into", Some(*target)).list(index);
                if let Some(combine) = combine {
                    self.put(" combining").block(*combine, None);
                }
            }
        }
        if let Some(blocks) = sink.blocks() {
            self.option("blocks", Some(blocks.length)).put(" ending ").list(&blocks.ends);
        }
    }

    fn option(&mut self, word: &str, value: Option<Value>) -> &mut Self {
        match value {
            Some(value) => self.put(format_args!(" {word} ")).values(&[value]),
            None => self,
        }
    }

    fn fold(&mut self, fold: &Fold) {
        self.put(" from ").list(&fold.identity).flag(fold.commutative, "commutative").block(fold.combine, None);
    }
}
