//! Expressions over a table's columns.

mod binding;
mod methods;
pub(super) mod op;
mod strings;
mod times;

use std::fmt;

use girih_tile::{Error, Result};

pub(super) use self::binding::{Named, bind};
use self::op::{Arithmetic, Logic, Math, Op, Summary};
pub use self::strings::StringFunctions;
pub use self::times::TimeFunctions;
use super::Value;
use super::rows::Aggregation;
use super::tree::Tree;

/// A column that is computed from others, which are found by name when a table is given it. Cloning is cheap.
///
/// Wherever an expression is wanted, a string is a [`col`] and any other constant a [`lit`]. A function of a null is null
/// unless it says otherwise. An expression is called after its leftmost column, or by its [`alias`](Self::alias). One with a
/// wrong argument fails the query that uses it.
///
/// ```
/// use girih::table::{Table, Value, col, when};
///
/// let stock = Table::from_values([("count", [Value::from(2), Value::Null, Value::from(9)])])?;
/// let order = when(col("count").fill_null(0).lt(5), 10, 0).alias("order");
/// assert_eq!(stock.with_columns([order])?.to_vector("order", None)?.compute()?.to_vec::<i64>(), [10, 10, 0]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until a table is given it"]
pub struct Expr(pub(super) Tree<Op>);

/// The column with this name.
pub fn col(name: impl Into<String>) -> Expr {
    Expr::new(Op::Column(name.into()), [])
}

/// Stands for each of these columns in turn, so that the expression around it gives as many.
pub fn cols(names: impl IntoIterator<Item = impl Into<String>>) -> Expr {
    Expr::new(Op::Columns(Some(names.into_iter().map(Into::into).collect())), [])
}

/// [`cols`] for all the columns, but for the keys of a `group_by`.
pub fn all() -> Expr {
    Expr::new(Op::Columns(None), [])
}

/// A constant.
pub fn lit(value: impl Into<Value>) -> Expr {
    Expr::new(Op::Literal(value.into()), [])
}

/// The number of rows, which is called `len`.
pub fn len() -> Expr {
    lit(true).summary(Summary::Fold(Aggregation::Rows)).alias("len")
}

/// `then` where `condition` is true, and `otherwise` where it is false or null.
pub fn when(condition: impl Into<Expr>, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
    Expr::new(Op::Choose, [then.into(), otherwise.into(), condition.into()])
}

/// The first of these that is not null.
pub fn coalesce(choices: impl IntoIterator<Item = impl Into<Expr>>) -> Expr {
    let first = |first: Expr, second| Expr::new(Op::Coalesce, [first, second]);
    choices.into_iter().map(Into::into).reduce(first).unwrap_or_else(|| lit(Value::Null))
}

/// The parts as text, with `separator` between them. With `ignore_nulls`, a null is left out and does not spoil the rest.
pub fn concat_str(parts: impl IntoIterator<Item = impl Into<Expr>>, separator: &str, ignore_nulls: bool) -> Expr {
    let joined = |left: Expr, right: Expr| {
        let both = Expr::new(Op::Concatenate(separator.into()), [left.clone(), right.clone()]);
        if ignore_nulls { coalesce([both, left, right]) } else { both }
    };
    let all = parts.into_iter().map(|part| part.into().cast(super::DataType::String)).reduce(joined);
    all.map_or_else(|| lit(""), |all| if ignore_nulls { all.fill_null(lit("")) } else { all })
}

/// The date with these integer parts, which is called `date`. One that does not exist is an error.
pub fn date(year: impl Into<Expr>, month: impl Into<Expr>, day: impl Into<Expr>) -> Expr {
    Expr::new(Op::Date, [year.into(), month.into(), day.into()]).alias("date")
}

impl Expr {
    pub(super) fn new(op: Op, operands: impl IntoIterator<Item = Self>) -> Self {
        Self(Tree::new(op, operands.into_iter().map(|operand| operand.0).collect()))
    }

    pub(super) fn field(position: usize) -> Self {
        Self::new(Op::Field(position), [])
    }

    pub(super) fn apply(&self, op: Op) -> Self {
        Self::new(op, [self.clone()])
    }

    fn try_apply(&self, op: Result<Op>) -> Self {
        self.apply(op.unwrap_or_else(Op::Failed))
    }

    fn summary(&self, summary: Summary) -> Self {
        self.apply(Op::Aggregate(summary))
    }

    /// The expression itself, or the error of a wrong argument to its last operation.
    pub fn check(&self) -> Result<&Self> {
        if let Op::Failed(error) = self.op() { Err(Error::clone(error)) } else { Ok(self) }
    }

    pub(super) fn op(&self) -> &Op {
        self.0.value()
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = Self> {
        self.0.inputs().iter().cloned().map(Self)
    }

    pub(super) fn ops(&self) -> impl Iterator<Item = &Op> {
        Tree::nodes([&self.0], |_| true).into_iter().map(Tree::value)
    }

    pub(super) fn as_field(&self) -> Option<usize> {
        if let Op::Field(position) = *self.op() { Some(position) } else { None }
    }

    /// The positions of the columns that it reads.
    pub(super) fn fields(&self) -> impl Iterator<Item = usize> {
        self.ops().filter_map(|op| if let Op::Field(position) = *op { Some(position) } else { None })
    }

    /// Whether a row's value depends on nothing but that row.
    pub(super) fn is_row_wise(&self) -> bool {
        self.ops().all(|op| !op.is_summary() && !matches!(op, Op::Running(_)))
    }

    /// The same, with the nodes for which `replace` gives something replaced. It is shown a node, and its new operands.
    pub(super) fn rewritten(
        &self,
        entered: impl Fn(&Op) -> bool,
        mut replace: impl FnMut(&Self, &[Self]) -> Result<Option<Self>>,
    ) -> Result<Self> {
        let rebuilt = Tree::fold([&self.0], entered, |node, operands: Vec<Self>| {
            let own = Self(node.clone());
            let is_same = operands.iter().zip(node.inputs()).all(|(new, old)| new.0.address() == old.address());
            let replaced = replace(&own, &operands)?;
            Ok(replaced.unwrap_or_else(|| if is_same { own } else { Self::new(node.value().clone(), operands) }))
        });
        Ok(rebuilt?.remove(0))
    }

    /// The conditions that must all hold for it to.
    pub(super) fn conjuncts(&self) -> Vec<Self> {
        let is_and = |op: &Op| matches!(op, Op::Logic(Logic::And));
        Tree::nodes([&self.0], is_and).into_iter().filter(|node| !is_and(node.value())).cloned().map(Self).collect()
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "<an expression whose column is named {:?}>", binding::name_of(self))
    }
}

impl From<&Self> for Expr {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

macro_rules! conversions {
    ($function:ident: $($rust:ty),*) => {$(
        impl From<$rust> for Expr {
            fn from(value: $rust) -> Self {
                $function(value)
            }
        }
    )*};
}

conversions!(col: &str, String, &String);
conversions!(lit: Value, bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

macro_rules! operators {
    ($($operator:ident $function:ident => $op:expr,)*) => {$(
        operators!(@one $operator $function $op; Expr, &Expr);
    )*};
    (@one $operator:ident $function:ident $op:expr; $($left:ty),*) => {$(
        impl<Right: Into<Expr>> std::ops::$operator<Right> for $left {
            type Output = Expr;

            fn $function(self, right: Right) -> Expr {
                Expr::new($op, [Expr::from(self), right.into()])
            }
        }
    )*};
}

operators! {
    Add add => Op::Arithmetic(Arithmetic::Add),
    Sub sub => Op::Arithmetic(Arithmetic::Subtract),
    Mul mul => Op::Arithmetic(Arithmetic::Multiply),
    Div div => Op::Arithmetic(Arithmetic::Divide),
    Rem rem => Op::Arithmetic(Arithmetic::Remainder),
    BitAnd bitand => Op::Logic(Logic::And),
    BitOr bitor => Op::Logic(Logic::Or),
    BitXor bitxor => Op::Logic(Logic::Xor),
}

impl std::ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Op::Math(Math::Negate))
    }
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Op::Not)
    }
}
