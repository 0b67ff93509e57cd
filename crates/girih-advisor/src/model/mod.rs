//! The loop-nest model, which both front ends build and all the rest reads.
//!
//! Expressions have no effects of their own: a front end moves those into statements. Whatever it cannot express is
//! [`Opaque`], which the analysis treats with caution and the lifter refuses.

mod builder;
mod visit;

use girih_tile::DType;

pub use self::builder::{Builder, Draft, MOST_DEPTH, MOST_VARIABLES};
pub use self::visit::{Mentions, loops_of, walk, walk_mut};

pub type VariableId = usize;
pub type LoopId = usize;
/// Tells one mention of an element from all others.
pub type ElementId = usize;
/// A position in [`Function::exits`].
pub type Label = usize;
pub type Block = Vec<Statement>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    C,
}

/// Lines count from 1, and columns from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// A position in [`Function::files`].
    pub file: usize,
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub language: Language,
    pub files: Vec<String>,
    pub variables: Vec<Variable>,
    pub exits: Vec<Exit>,
    pub body: Block,
    pub loop_count: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub name: String,
    pub origin: Origin,
    /// Whether the source names it.
    pub is_in_source: bool,
    pub is_array: bool,
    /// Whether it, or each of its elements, is known to be an integer.
    pub is_integer: bool,
    /// The size of an element, where the source tells.
    pub bytes: Option<usize>,
    /// Whether the language promises that no other name reaches its elements.
    pub is_exclusive: bool,
    /// Whether it holds pointers that are followed.
    pub is_indirect: bool,
    /// In Python, whether it is given what a subscript selects, which may be a row rather than a number.
    pub may_be_row: bool,
    /// Whether an operator then changes it in place, as it would that row.
    pub is_assumed_number: bool,
    /// Whether other code may see its last value.
    pub outlives: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Local,
    /// A parameter, or an attribute of one.
    Parameter,
    /// A name from around the function with this number: 0 for the function itself, and then the ones that it calls.
    Outer(usize),
}

/// What leaving by a label means.
#[derive(Clone, Debug)]
pub enum Exit {
    /// The end of a [`Statement::Scope`], by this keyword.
    Scope(&'static str),
    Return(Returned),
    /// The exception's name as the function with this number spells it, and its message.
    Raise {
        function: usize,
        name: String,
        message: String,
    },
}

#[derive(Clone, Debug)]
pub enum Returned {
    Nothing,
    Variable(VariableId),
    /// An array, and the start and the end of a slice of its first axis.
    Slice([VariableId; 3]),
    Tuple(Vec<Returned>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// To an array variable, this gives another array, and changes no element.
    Assign {
        variable: VariableId,
        value: Expression,
        place: Place,
    },
    Store {
        element: Element,
        value: Expression,
    },
    Allocate {
        array: VariableId,
        allocation: Allocation,
        place: Place,
    },
    If {
        condition: Expression,
        then: Block,
        otherwise: Block,
        place: Place,
    },
    Loop(Loop),
    Scope {
        label: Label,
        body: Block,
    },
    Exit {
        label: Label,
        place: Place,
    },
    /// An opaque expression, for its effects.
    Evaluate(Expression),
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub id: LoopId,
    pub place: Place,
    pub header: Header,
    pub body: Block,
    /// Whether it belongs to a function that is called here, and is reported there.
    pub is_inlined: bool,
}

#[derive(Clone, Debug)]
pub enum Header {
    Counted(Range),
    While(Expression),
}

/// As Python's `range`: the bounds are computed once, and each round sets the index anew.
#[derive(Clone, Debug)]
pub struct Range {
    pub index: VariableId,
    pub start: Expression,
    pub end: Expression,
    pub step: Expression,
}

/// A new array.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// The lengths, one array that holds them, or one whose shape it `is_like`.
    pub shape: Vec<Expression>,
    pub is_like: bool,
    pub dtype: ElementType,
    /// A number, or an array to copy.
    pub contents: Expression,
}

#[derive(Clone, Copy, Debug)]
pub enum ElementType {
    Named(DType),
    As(VariableId),
    OfContents,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub id: ElementId,
    pub array: VariableId,
    /// With fewer subscripts than the array has axes, it stands for all the rest.
    pub index: Vec<Expression>,
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Integer(i64),
    Float(f64),
    Bool(bool),
    Variable(VariableId),
    Element(Box<Element>),
    Measure(VariableId, Measure),
    Apply(Operator, Vec<Expression>),
    Opaque(Box<Opaque>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    /// A negative axis counts from the last.
    Length(i64),
    Size,
    Rank,
}

#[derive(Clone, Debug)]
pub struct Opaque {
    /// A noun phrase.
    pub what: String,
    /// What to write in its place, for the lifter's refusal.
    pub instead: &'static str,
    /// All that it reads.
    pub parts: Vec<Expression>,
    pub has_effects: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    /// C's `/` on integers.
    TruncatedDivide,
    /// C's `%`.
    TruncatedRemainder,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    /// These two compute their second operand only if it is the result.
    And,
    Or,
    /// Takes a condition, and computes one of two values.
    Choose,
    Negate,
    Not,
    Invert,
    Abs,
    /// The second operand if it is less than the first, and else the first.
    Least,
    Greatest,
    /// Python's `int`, `float`, `bool` and `round`.
    ToInteger,
    ToFloat,
    ToBool,
    Round,
    /// A function of Python's `math`, or of C's library.
    Math(&'static str),
    /// A NumPy function, by its name in the Array API.
    NumPy(&'static str),
    Cast(DType),
    /// Takes a number and an array, and gives what storing the one in the other would leave there.
    AsElement,
    SameShape,
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.array == other.array && self.index == other.index
    }
}

/// Nothing is known of two such values, even if they are spelled alike.
impl PartialEq for Opaque {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

impl Operator {
    pub fn of<const N: usize>(self, operands: [Expression; N]) -> Expression {
        Expression::Apply(self, operands.into())
    }

    /// The operator that both languages spell like this.
    pub fn spelled(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "//" => Self::FloorDivide,
            "%" => Self::Remainder,
            "**" => Self::Power,
            "&" => Self::BitAnd,
            "|" => Self::BitOr,
            "^" => Self::BitXor,
            "<<" => Self::ShiftLeft,
            ">>" => Self::ShiftRight,
            "<" => Self::Less,
            "<=" => Self::LessEqual,
            ">" => Self::Greater,
            ">=" => Self::GreaterEqual,
            "==" => Self::Equal,
            "!=" => Self::NotEqual,
            "and" | "&&" => Self::And,
            "or" | "||" => Self::Or,
            _ => return None,
        })
    }

    /// For an order: whether it puts the lesser operand first, and whether it holds for equal ones.
    pub fn order(self) -> Option<(bool, bool)> {
        match self {
            Self::Less => Some((true, false)),
            Self::LessEqual => Some((true, true)),
            Self::Greater => Some((false, false)),
            Self::GreaterEqual => Some((false, true)),
            _ => None,
        }
    }
}

impl Element {
    /// False if the two differ in a subscript that is written out, such as a field.
    pub fn may_meet(&self, other: &Self) -> bool {
        let differ = |pair| matches!(pair, (&Expression::Integer(a @ 0..), &Expression::Integer(b @ 0..)) if a != b);
        !self.index.iter().zip(&other.index).any(differ)
    }
}

impl Expression {
    pub fn as_variable(&self) -> Option<VariableId> {
        if let Self::Variable(variable) = *self { Some(variable) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }

    pub fn as_element(&self) -> Option<&Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Integer(value) if value != i64::MIN => Self::Integer(-value),
            Self::Float(value) => Self::Float(-value),
            other => Operator::Negate.of([other]),
        }
    }

    /// The sum, without a term that is a written zero.
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(0), other) | (other, Self::Integer(0)) => other,
            (left, right) => Operator::Add.of([left, right]),
        }
    }

    /// The operands of a chain of `and`.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::Apply(Operator::And, operands) => operands.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }
}

impl From<Element> for Expression {
    fn from(element: Element) -> Self {
        Self::Element(Box::new(element))
    }
}

impl Range {
    /// The number of rounds, or a negative number where there are none.
    pub fn count(start: &Expression, end: &Expression, step: &Expression) -> Expression {
        let (back, on) = ([start.clone(), end.clone()], [end.clone(), start.clone()]);
        match step.as_integer() {
            Some(1) => Operator::Subtract.of(on),
            Some(-1) => Operator::Subtract.of(back),
            _ => Operator::FloorDivide.of([Operator::Subtract.of(back), step.clone()]).negated(),
        }
    }
}

impl Loop {
    pub fn range(&self) -> Option<&Range> {
        if let Header::Counted(range) = &self.header { Some(range) } else { None }
    }
}

impl Exit {
    /// Those that it returns.
    pub fn variables(&self) -> Vec<VariableId> {
        if let Self::Return(returned) = self { returned.variables() } else { Vec::new() }
    }
}

impl Returned {
    pub fn variables(&self) -> Vec<VariableId> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Variable(variable) => vec![*variable],
            Self::Slice(variables) => variables.to_vec(),
            Self::Tuple(items) => items.iter().flat_map(Self::variables).collect(),
        }
    }
}

impl Function {
    pub fn name_of(&self, variable: VariableId) -> &str {
        &self.variables[variable].name
    }

    pub fn is_array(&self, variable: VariableId) -> bool {
        self.variables[variable].is_array
    }

    /// The file and the line, as messages begin.
    pub fn locate(&self, place: Place) -> String {
        format!("{}, line {}", self.files[place.file], place.line)
    }

    pub fn add_variable(&mut self, variable: Variable) -> VariableId {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// A variable that the source does not have. The name is for messages.
    pub fn temporary(&mut self, name: &str) -> VariableId {
        self.add_variable(Variable { name: name.into(), ..Variable::default() })
    }

    pub fn add_exit(&mut self, exit: Exit) -> Label {
        self.exits.push(exit);
        self.exits.len() - 1
    }

    /// Gives each element a number of its own, once nothing more is copied.
    pub fn number_elements(&mut self) {
        let mut count = 0;
        walk_mut(&mut self.body, &mut |statement| {
            statement.elements_mut(&mut |element| (element.id, count) = (count, count + 1));
        });
    }
}
