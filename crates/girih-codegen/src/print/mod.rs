//! Prints the loop IR in a language of the C family. All that differs between those is in a [`Dialect`].
//!
//! The text holds only numbers and names made here, never anything that a user wrote.

mod c;
mod dialect;
mod gpu;
mod literal;
mod vectors;

use girih_tile::{DType, Scalar};

pub use self::c::C;
pub use self::dialect::Dialect;
use self::dialect::expand;
pub(crate) use self::dialect::type_name;
pub use self::gpu::{CUDA, OPENCL};
use crate::loops::{
    BufferId, Expression, Fault, Function, Loop, Operand, Signature, Statement, Storage, TileId, Variable,
};

/// The symbol of the printed function. In [`C`] its type is
/// `int (void *const *buffers, const int64_t *words, int64_t *details, const uint8_t *cancelled, Host *host)`, where
/// the first two follow the function's `Signature`, and the result and the details are those of a `Fault`. A `Host`
/// starts with the function `void *ask(Host *, int64_t buffer, int64_t value)`, which gives null for a refusal.
pub const ENTRY_POINT: &str = "girih_kernel";

/// A source file that needs no header.
pub fn print(function: &Function, dialect: &Dialect) -> String {
    let mut printer = Printer::new(function, dialect);
    printer.function(function);
    with_prelude(printer.vector_definitions() + &printer.text, dialect)
}

/// The same, with a kernel of each name. Its parameters are the passed buffers and then the words, as `int64`.
pub(crate) fn print_for_gpu<'a>(
    kernels: impl Iterator<Item = (&'a String, &'a Function)>,
    dialect: &Dialect,
) -> String {
    let texts = kernels.map(|(name, function)| {
        let mut printer = Printer::new(function, dialect);
        printer.kernel(name, function);
        printer.text
    });
    with_prelude(texts.collect::<Vec<_>>().join("\n"), dialect)
}

pub(crate) fn with_prelude(mut text: String, dialect: &Dialect) -> String {
    // A helper calls only those before it.
    for (name, definition) in dialect.helpers.iter().rev() {
        if text.contains(&format!("{name}(")) {
            text = format!("{definition}\n\n{text}");
        }
    }
    format!("{}\n\n{}", dialect.prelude, text.replace(C.builtin, dialect.builtin))
}

struct Printer<'a> {
    dialect: &'a Dialect,
    signature: &'a Signature,
    text: String,
    depth: usize,
    /// The vector types and functions that the text uses, by name.
    definitions: Vec<(String, String)>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function, dialect: &'a Dialect) -> Self {
        Self { dialect, signature: &function.signature, text: String::new(), depth: 0, definitions: Vec::new() }
    }

    fn function(&mut self, function: &Function) {
        let mut parameters = self.pointers();
        let mut arguments: Vec<_> = (0..parameters.len()).map(|position| format!("buffers[{position}]")).collect();
        for (position, &(variable, _)) in self.signature.words.iter().enumerate() {
            parameters.push(format!("{} {}", type_name(variable.dtype), name(variable)));
            arguments.push(self.of_word(variable, format!("words[{position}]")));
        }
        let list = |items: Vec<String>| items.iter().map(|item| format!("{item}, ")).collect::<String>();
        self.line(&expand(c::HEADER, DType::I32, &[list(parameters)]));
        self.body(function);
        if self.signature.streams_outputs {
            let fence = self.fence();
            self.line(&format!("  {fence}();"));
        }
        self.line(&expand(c::FOOTER, DType::I32, &[ENTRY_POINT.into(), list(arguments)]));
    }

    fn kernel(&mut self, kernel_name: &str, function: &Function) {
        let words = (0..self.signature.words.len()).map(|position| format!("i64 word{position}"));
        let parameters: Vec<_> = self.pointers().into_iter().chain(words).collect();
        self.line(&format!("KERNEL {kernel_name}({}) {{", parameters.join(", ")));
        for (position, &(variable, meaning)) in self.signature.words.iter().enumerate() {
            let value = self.of_word(variable, format!("word{position}"));
            self.line(&format!("  {} {} = {value}; // {meaning:?}", type_name(variable.dtype), name(variable)));
        }
        self.body(function);
        self.line("}");
    }

    /// The parameters for the passed buffers.
    fn pointers(&self) -> Vec<String> {
        let parameters = self.signature.passed_buffers().map(|(id, buffer)| {
            let access = if matches!(buffer.storage, Storage::Tile(TileId::Input(_))) { "const " } else { "" };
            let is_hosts = matches!(buffer.storage, Storage::Pages(_) | Storage::Tags(_));
            let pointer = expand(if is_hosts { "$T *" } else { self.dialect.pointer }, stored(buffer.dtype), &[]);
            format!("{access}{pointer} {}", self.buffer(id))
        });
        parameters.collect()
    }

    fn of_word(&self, variable: Variable, word: String) -> String {
        expand((self.dialect.from_bits)(variable.dtype), variable.dtype, &[word])
    }

    fn body(&mut self, function: &Function) {
        self.depth += 1;
        for (position, buffer) in self.signature.buffers.iter().enumerate() {
            let (element, name) = (type_name(stored(buffer.dtype)), self.buffer(BufferId(position)));
            match buffer.storage {
                Storage::Local(length) if self.dialect.is_for_gpu => self.line(&format!("{element} {name}[{length}];")),
                Storage::Local(length) => {
                    self.line(&format!("{element} {name}[{length}] __attribute__((aligned(64)));"))
                }
                Storage::Shared(length) => self.line(&format!("SHARED {element} {name}[{length}];")),
                Storage::Growing => self.line(&format!("{element} *{name};")),
                _ => {}
            }
        }
        function.body.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(variable, expression) if variable.lanes > 1 => {
                let (ty, value) =
                    (self.vector_type(variable.dtype, variable.lanes), self.vector(expression, *variable));
                self.line(&format!("{ty} {} = {value};", name(*variable)));
            }
            Statement::Let(variable, expression) => {
                let value = self.expression(expression);
                self.line(&format!("{} {} = {value};", type_name(variable.dtype), name(*variable)));
            }
            Statement::Assign(variable, value) => {
                let value = self.in_lanes(*value, variable.lanes);
                self.line(&format!("{} = {value};", name(*variable)))
            }
            Statement::Store { buffer, offset, value } => {
                let place = self.elements(*buffer, *offset, value.dtype(), value.lanes());
                let is_output = matches!(self.signature.buffers[buffer.0].storage, Storage::Tile(TileId::Output(_)));
                let streamed =
                    (self.signature.streams_outputs && is_output).then(|| self.stream(value.dtype(), value.lanes()));
                match (streamed.flatten(), self.operand(*value)) {
                    (Some(function), value) => self.line(&format!("{function}(&{place}, {value});")),
                    (None, value) => self.line(&format!("{place} = {value};")),
                }
            }
            Statement::Prefetch { buffer, offset } => {
                self.line(&format!("__builtin_prefetch(&{});", self.element(*buffer, *offset)))
            }
            Statement::For(repeated @ Loop { index, start, end, step, body }) => {
                if self.dialect.is_for_gpu {
                    gpu::unrolling(repeated).into_iter().for_each(|pragma| self.line(pragma));
                }
                let [index, start, end] = [(*index).into(), *start, *end].map(|operand| self.operand(operand));
                self.block(&format!("for (i64 {index} = {start}; {index} < {end}; {index} += {step})"), body);
            }
            Statement::If { condition, then, otherwise, is_rare } => {
                let template = if *is_rare { self.dialect.rarely } else { "$0" };
                self.block(&format!("if ({})", expand(template, DType::Bool, &[self.operand(*condition)])), then);
                if !otherwise.is_empty() {
                    self.block("else", otherwise);
                }
            }
            Statement::Gang { .. } | Statement::InTurn { .. } => unreachable!("the vectoriser leaves no gangs"),
            Statement::While { condition, body } => self.block(&format!("while ({})", name(*condition)), body),
            Statement::Ask { buffer, value } => {
                let address =
                    format!("{} = host->ask(host, {}, {})", self.buffer(*buffer), buffer.0, self.operand(*value));
                self.line(&format!("if (!({address})) return {};", Fault::Refused as i32));
            }
            Statement::Barrier => self.line("BARRIER;"),
            Statement::Fence => self.line("FENCE;"),
            Statement::Fail { fault, .. } if self.dialect.is_for_gpu => self.line(&format!("return; // {fault:?}")),
            Statement::Fail { fault, details } => {
                for (position, &detail) in details.iter().enumerate() {
                    self.line(&format!("details[{position}] = {};", self.operand(detail)));
                }
                self.line(&format!("return {}; // {fault:?}", *fault as i32));
            }
        }
    }

    fn expression(&mut self, expression: &Expression) -> String {
        let apply = |template: &str, operands: &[Operand]| {
            let texts: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
            expand(template, operands[0].dtype(), &texts)
        };
        match *expression {
            Expression::Copy(operand) => self.operand(operand),
            Expression::Unary(op, operand) => apply(&(self.dialect.unary)(op, operand.dtype()), &[operand]),
            Expression::Binary(op, left, right) => apply((self.dialect.binary)(op, left.dtype()), &[left, right]),
            Expression::Select { condition, then, otherwise } => apply("$0 ? $1 : $2", &[condition, then, otherwise]),
            Expression::Cast(dtype, operand) => self.cast(self.operand(operand), operand.dtype(), dtype),
            Expression::Reinterpret(dtype, operand) => {
                expand(self.dialect.reinterpret, dtype, &[self.operand(operand), type_name(operand.dtype())])
            }
            Expression::Load { buffer, offset } => match self.signature.buffers[buffer.0].dtype {
                DType::Bool => format!("{} != 0", self.element(buffer, offset)),
                _ => self.element(buffer, offset),
            },
            Expression::MultiplyAdd(left, right, addend) => {
                apply("__builtin_fma$F($0, $1, $2)", &[left, right, addend])
            }
            Expression::Lane(vector, lane) => format!("{}[{lane}]", name(vector)),
            Expression::Any(mask) => self.any(mask),
            Expression::Address(buffer) => format!("(i64){}", self.buffer(buffer)),
            Expression::IsCancelled => "__atomic_load_n(cancelled, __ATOMIC_RELAXED)".into(),
            Expression::Thread => "THREAD".into(),
            Expression::Group => "GROUP".into(),
            _ => unreachable!("{expression:?} gives no scalar"),
        }
    }

    fn cast(&self, value: String, from: DType, to: DType) -> String {
        match (from, to) {
            _ if from == to => value,
            (_, DType::Bool) => format!("{value} != 0"),
            _ => match to.integer_range().filter(|_| from.is_float()) {
                Some((least, greatest)) => {
                    // Both limits are exact in either float type, which the greatest value itself is not.
                    let limits = [(from, least), (from, greatest + 1), (to, least), (to, greatest)];
                    let limits = limits.map(|(dtype, limit)| self.literal(Scalar::from_integer(dtype, limit)));
                    let operands: Vec<_> = [value].into_iter().chain(limits).collect();
                    expand("$0 != $0 ? 0 : $0 <= $1 ? $3 : $0 >= $2 ? $4 : ($T)$0", to, &operands)
                }
                None => expand("($T)$0", to, &[value]),
            },
        }
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Variable(variable) => name(variable),
            Operand::Constant(value) => self.literal(value),
        }
    }

    fn element(&self, buffer: BufferId, offset: Operand) -> String {
        format!("{}[{}]", self.buffer(buffer), self.operand(offset))
    }

    fn buffer(&self, buffer: BufferId) -> String {
        match self.signature.buffers[buffer.0].storage {
            Storage::Tile(TileId::Input(position)) => format!("input{position}"),
            Storage::Tile(TileId::Output(position)) => format!("output{position}"),
            Storage::Scratch(_) | Storage::Growing => format!("scratch{}", buffer.0),
            Storage::Pages(position) => format!("pages{position}"),
            Storage::Tags(position) => format!("tags{position}"),
            Storage::Local(_) => format!("local{}", buffer.0),
            Storage::Shared(_) => format!("shared{}", buffer.0),
            Storage::Temporary(position) => format!("temporary{position}"),
            Storage::Faults => "faults".into(),
        }
    }

    fn block(&mut self, opening: &str, body: &[Statement]) {
        self.line(&format!("{opening} {{"));
        self.depth += 1;
        body.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
        self.line("}");
    }

    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }
}

fn name(variable: Variable) -> String {
    format!("v{}", variable.number)
}

/// A bool in memory is a byte that may hold any value.
fn stored(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::U8 } else { dtype }
}
