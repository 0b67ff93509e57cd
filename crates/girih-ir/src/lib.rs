//! The pattern IR: a pure program of nested parallel patterns, with a few named nodes.
//!
//! A [`Program`] is a tree of blocks of nodes in single-assignment form. The one [`Pattern`] node runs a body at each
//! index of a domain and feeds its [`Sink`]s. Bodies compute scalars; arrays are made only by sinks and named nodes,
//! and are used only by explicit reads. A [`Kernel`] is one pattern cut out of its program, to be run on a tile.

#![forbid(unsafe_code)]

mod arithmetic;
mod copier;
mod interpreter;
mod kernel;
mod named;
mod op;
mod operator;
mod passes;
mod program;
mod regions;
mod reuse;
mod sparse;
mod text;
mod verify;

pub use arithmetic::{check_index, check_segment, evaluate_binary, evaluate_scalar, evaluate_unary};
pub use copier::excerpt;
pub use interpreter::{NamedNodes, Plain, interpret, interpret_launch};
pub use kernel::{Bindings, Kernel, Launch};
pub use named::Named;
pub use op::{Blocks, Complaint, Fold, Matmul, Op, Part, Pattern, Sink, SinkKind};
pub use operator::{BinaryOp, UnaryOp};
pub use passes::{
    Assumptions, Hints, LineFold, Optimised, Rule, Strip, Stripped, Wholes, cut_into_blocks, cut_into_strips,
    nest_line_folds, optimise,
};
pub use program::{Block, BlockId, Definition, Node, NodeId, Program, Type, Value, Values};
pub use regions::{Footprint, IndexClass, IndexUse};
pub use reuse::Reuse;
pub use sparse::{Sparse, Storage};
pub use text::parse;
pub use verify::verify;
