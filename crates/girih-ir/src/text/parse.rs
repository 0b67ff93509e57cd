//! Parsing, by recursive descent.

use girih_tile::{DType, Result};
use rustc_hash::FxHashMap;

use super::parse_constant;
use super::tokens::Tokens;
use crate::{
    BinaryOp, BlockId, Blocks, Complaint, Fold, Matmul, Named, Op, Part, Pattern, Program, Sink, SinkKind, Sparse,
    Storage, Type, UnaryOp, Value, Values,
};

const SINKS: [&str; 7] = ["write", "fold", "keyed_fold", "append", "scan", "scatter", "whole"];
/// The descent recurses on blocks.
const MOST_DEPTH: usize = 64;

/// Reads the text that [`Program`] prints. A value may have any name after its `%`, and a name means its latest
/// definition. Scopes and types are left to [`verify`](crate::verify).
pub fn parse(text: &str) -> Result<Program> {
    let mut parser =
        Parser { tokens: Tokens::new(text), program: Program::default(), names: FxHashMap::default(), depth: 0 };
    parser.contents(Program::ROOT)?;
    parser.tokens.take("the end of the text", |token| token.is_empty().then_some(()))?;
    Ok(parser.program)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    program: Program,
    names: FxHashMap<&'a str, Value>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn name(&mut self) -> Result<&'a str> {
        self.tokens.take("a value's name", |token| token.starts_with('%').then_some(token))
    }

    fn value(&mut self) -> Result<Value> {
        self.tokens.take("a value that has been defined", |token| self.names.get(token).copied())
    }

    fn dtype(&mut self) -> Result<DType> {
        self.tokens.take("an element type", DType::from_name)
    }

    /// One item or more, with commas between them.
    fn several<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.tokens.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed<T>(&mut self, [open, close]: [&str; 2], item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.tokens.expect(open)?;
        let items = if self.tokens.peek() == close { Vec::new() } else { self.several(item)? };
        self.tokens.expect(close)?;
        Ok(items)
    }

    fn list(&mut self) -> Result<Values> {
        Ok(self.enclosed(["[", "]"], Self::value)?.into())
    }

    fn operands<const COUNT: usize>(&mut self) -> Result<[Value; COUNT]> {
        let operands = self.several(Self::value)?;
        operands.try_into().map_err(|_| self.tokens.error(format_args!("the operation takes {COUNT} operands")))
    }

    fn after(&mut self, word: &str) -> Result<&mut Self> {
        self.tokens.expect(word)?;
        Ok(self)
    }

    fn option(&mut self, word: &str) -> Result<Option<Value>> {
        self.tokens.accept(word).then(|| self.value()).transpose()
    }

    fn parameter(&mut self, block: BlockId) -> Result<()> {
        let name = self.name()?;
        let dtype = if self.tokens.accept(":") { self.dtype()? } else { DType::I64 };
        let shape = if self.tokens.peek() == "[" { self.list()? } else { Values::new() };
        self.names.insert(name, self.program.add_parameter(block, Type { dtype, shape }));
        Ok(())
    }

    /// A block's nodes and yields.
    fn contents(&mut self, block: BlockId) -> Result<()> {
        loop {
            if block == Program::ROOT && self.tokens.accept("parameter") {
                self.parameter(block)?;
            } else if self.tokens.accept("yield") {
                let yields = self.several(Self::value)?;
                self.program.set_yields(block, yields);
                return Ok(());
            } else if ["", "}"].iter().chain(&SINKS).any(|&end| end == self.tokens.peek()) {
                return Ok(());
            } else {
                self.node(block)?;
            }
        }
    }

    /// A block without its closing brace.
    fn open_block(&mut self, parent: BlockId) -> Result<BlockId> {
        let block = self.program.add_block(parent);
        if self.tokens.peek() == "(" {
            self.enclosed(["(", ")"], |parser| parser.parameter(block))?;
        }
        if self.depth == MOST_DEPTH {
            return Err(self.tokens.error(format_args!("blocks are nested more than {MOST_DEPTH} deep")));
        }
        self.depth += 1;
        self.after("{")?.contents(block)?;
        self.depth -= 1;
        Ok(block)
    }

    fn block(&mut self, parent: BlockId) -> Result<BlockId> {
        let block = self.open_block(parent)?;
        self.tokens.expect("}")?;
        Ok(block)
    }

    fn node(&mut self, block: BlockId) -> Result<()> {
        let mut names = Vec::new();
        if self.tokens.peek().starts_with('%') {
            names = self.several(Self::name)?;
            self.tokens.expect("=")?;
        }
        let op = self.op(block)?;
        let results = self.program.add(block, op);
        if results.len() != names.len() {
            return Err(self.tokens.error(format_args!("{} names for {} results", names.len(), results.len())));
        }
        self.names.extend(names.into_iter().zip(results));
        Ok(())
    }

    fn op(&mut self, block: BlockId) -> Result<Op> {
        let word = self.tokens.take("an operation", |token| Some(token).filter(|token| !token.is_empty()))?;
        if let Some(&op) = UnaryOp::ALL.iter().find(|op| op.name() == word) {
            return self.operands().map(|[operand]| Op::Unary(op, operand));
        }
        if let Some(&op) = BinaryOp::ALL.iter().find(|op| op.name() == word) {
            return self.operands().map(|[left, right]| Op::Binary(op, left, right));
        }
        if let Some(&named) = Named::ALL.iter().find(|named| named.name() == word) {
            let operands = self.several(Self::value)?;
            named.result_types(&self.program, &operands).map_err(|rule| self.tokens.error(rule))?;
            return Ok(Op::Named(named, operands.into()));
        }
        if let Some(sparse) = self.sparse(word)? {
            let operands = self.several(Self::value)?;
            sparse
                .result_types(&self.program, &operands)
                .ok_or_else(|| self.tokens.error("the operands do not fit"))?;
            return Ok(Op::Sparse(sparse, operands.into()));
        }
        Ok(match word {
            "constant" => {
                let dtype = self.dtype()?;
                Op::Constant(self.tokens.take(format_args!("a value of {dtype}"), |word| parse_constant(dtype, word))?)
            }
            "select" => {
                self.operands().map(|[condition, then, otherwise]| Op::Select { condition, then, otherwise })?
            }
            "cast" => Op::Cast(self.dtype()?, self.value()?),
            "read" => Op::Read { array: self.value()?, index: self.list()? },
            "copy" => Op::Copy(Box::new(Part {
                array: self.value()?,
                start: self.list()?,
                shape: self.after("size")?.list()?,
            })),
            "check_index" => self.operands().map(|[index, extent]| Op::CheckIndex { index, extent })?,
            "segment" => self.operands().map(|[start, end, limit]| Op::Segment { start, end, limit })?,
            "reinterpret" => Op::Reinterpret(self.dtype()?, self.value()?),
            "require" => {
                let (condition, operands) = (self.value()?, self.after(",")?.several(Self::value)?);
                let text = self.tokens.take("a quoted text", |token| token.strip_prefix('"')?.strip_suffix('"'))?;
                let complaint = Box::new(Complaint { text: text.into(), details: operands[1..].into() });
                Op::Require { condition, value: operands[0], complaint }
            }
            "pattern" => self.pattern(block)?.into(),
            "if" => Op::If {
                condition: self.value()?,
                then: self.block(block)?,
                otherwise: self.after("else")?.block(block)?,
            },
            "while" => {
                Op::While { condition: self.value()?, initial: self.after("from")?.list()?, body: self.block(block)? }
            }
            "matmul" => Op::Matmul(Matmul {
                dtype: self.dtype()?,
                left: self.matrix()?,
                left_transposed: self.tokens.accept("transposed"),
                right: self.after(",")?.matrix()?,
                right_transposed: self.tokens.accept("transposed"),
                symmetric: self.tokens.accept("symmetric"),
            }),
            "join" => {
                let parts = self.list()?.to_vec();
                let rank = parts.first().map_or(0, |&part| self.program.type_of(part).shape.len());
                Op::Join { axis: self.after("axis")?.axis(rank)?, extent: self.after("size")?.value()?, parts }
            }
            _ => return Err(self.tokens.error(format_args!("`{word}` is not an operation"))),
        })
    }

    fn sparse(&mut self, word: &str) -> Result<Option<Sparse>> {
        Ok(Some(match word {
            "lines" => Sparse::Lines,
            "densify" => Sparse::Densify(self.storage()?),
            "sparse_matmul" => Sparse::Product([self.storage()?, self.storage()?], self.dtype()?),
            "turn" => Sparse::Turned(self.dtype()?),
            "product_counts" => Sparse::Counts,
            "product_entries" => Sparse::Entries(self.dtype()?),
            _ => return Ok(None),
        }))
    }

    fn storage(&mut self) -> Result<Storage> {
        let named = |word: &str| Storage::NAMES.iter().find(|(name, _)| *name == word).map(|&(_, storage)| storage);
        self.tokens.take("a way to store a matrix", named)
    }

    fn axis(&mut self, rank: usize) -> Result<usize> {
        self.tokens.take("an axis of the domain", |token| token.parse().ok().filter(|&axis: &usize| axis < rank))
    }

    fn matrix(&mut self) -> Result<Value> {
        let is_matrix = |&value: &Value| self.program.type_of(value).shape.len() == 2;
        self.tokens.take("a matrix", |token| self.names.get(token).copied().filter(is_matrix))
    }

    fn pattern(&mut self, block: BlockId) -> Result<Pattern> {
        let mut pattern = Pattern { domain: self.list()?, body: self.open_block(block)?, sinks: Vec::new() };
        while !self.tokens.accept("}") {
            pattern.sinks.push(self.sink(block, pattern.domain.len())?);
        }
        Ok(pattern)
    }

    fn sink(&mut self, block: BlockId, rank: usize) -> Result<Sink> {
        let word = self.tokens.take("a sink or `}`", |token| SINKS.contains(&token).then_some(token))?;
        let (values, guard) = (self.several(Self::value)?.into(), self.option("if")?);
        let axis = |parser: &mut Self| parser.axis(rank);
        let kept = |parser: &mut Self| parser.after("kept")?.enclosed(["[", "]"], axis);
        let kind = match word {
            "write" => SinkKind::Write,
            "whole" => SinkKind::Whole { is_long: self.tokens.accept("long") },
            "append" => SinkKind::Append {
                size: self.after("size")?.value()?,
                leading: self.after("leading")?.axis(rank + 1)?,
                blocks: self.blocks()?,
            },
            "fold" => SinkKind::Fold { kept: kept(self)?, fold: self.fold(block)? },
            "keyed_fold" => SinkKind::KeyedFold {
                key: self.after("key")?.value()?,
                size: self.after("size")?.value()?,
                kept: kept(self)?,
                fold: self.fold(block)?,
            },
            "scan" => {
                SinkKind::Scan { axis: axis(self.after("axis")?)?, fold: self.fold(block)?, blocks: self.blocks()? }
            }
            _ => SinkKind::Scatter {
                target: self.after("into")?.value()?,
                index: self.list()?,
                combine: self.tokens.accept("combining").then(|| self.block(block)).transpose()?,
            },
        };
        Ok(Sink { kind, values, guard })
    }

    fn blocks(&mut self) -> Result<Option<Blocks>> {
        let Some(length) = self.option("blocks")? else { return Ok(None) };
        Ok(Some(Blocks { length, ends: self.after("ending")?.list()? }))
    }

    fn fold(&mut self, block: BlockId) -> Result<Fold> {
        let identity = self.after("from")?.list()?;
        Ok(Fold { identity, commutative: self.tokens.accept("commutative"), combine: self.block(block)? })
    }
}
