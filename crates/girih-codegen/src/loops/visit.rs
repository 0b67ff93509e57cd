//! The one list of where statements keep their operands and their bodies.

use rustc_hash::FxHashSet;

use super::{Expression, Loop, Operand, Statement, Variable};

impl Expression {
    /// The same step on other operands. One that must be a variable has to stay one.
    pub(crate) fn map(&self, mut replace: impl FnMut(Operand) -> Operand) -> Self {
        let mut mapped = self.clone();
        let mut operands: Vec<&mut Operand> = Vec::new();
        let mut vectors: Vec<&mut Variable> = Vec::new();
        match &mut mapped {
            Self::Copy(operand)
            | Self::Unary(_, operand)
            | Self::Cast(_, operand)
            | Self::Reinterpret(_, operand)
            | Self::Load { offset: operand, .. }
            | Self::Splat(operand)
            | Self::LaneNumber { last: operand }
            | Self::Exchange(operand, _) => *operand = replace(*operand),
            Self::Binary(_, left, right) => (*left, *right) = (replace(*left), replace(*right)),
            Self::MultiplyAdd(first, second, third)
            | Self::Select { condition: first, then: second, otherwise: third } => {
                (*first, *second, *third) = (replace(*first), replace(*second), replace(*third));
            }
            Self::Build(scalars) => operands.extend(scalars),
            Self::Lane(vector, _) | Self::Any(vector) => vectors.push(vector),
            Self::Shuffle(first, second, _) => vectors.extend([first, second]),
            Self::Address(_) | Self::IsCancelled | Self::Thread | Self::Group => {}
        }
        operands.into_iter().for_each(|operand| *operand = replace(*operand));
        for vector in vectors {
            *vector = replace((*vector).into()).as_variable().expect("a vector is not a constant");
        }
        mapped
    }

    pub(crate) fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        self.map(|operand| {
            visit(operand);
            operand
        });
    }
}

impl Operand {
    pub(crate) fn as_variable(self) -> Option<Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::Constant(_) => None,
        }
    }
}

macro_rules! bodies {
    ($name:ident $(, $mutable:tt)?) => {
        /// The lists of statements directly within this one.
        pub fn $name(&$($mutable)? self) -> impl Iterator<Item = &$($mutable)? Vec<Self>> {
            let bodies = match self {
                Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
                Self::For(Loop { body, .. })
                | Self::While { body, .. }
                | Self::Gang { body, .. }
                | Self::InTurn { body, .. } => [Some(body), None],
                _ => [None, None],
            };
            bodies.into_iter().flatten()
        }
    };
}

impl Statement {
    bodies!(bodies);
    bodies!(bodies_mut, mut);

    /// Visits each of `statements` and all within them, in order.
    pub fn walk<'a>(statements: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for statement in statements {
            visit(statement);
            statement.bodies().for_each(|body| Self::walk(body, visit));
        }
    }

    /// Whether any of `statements`, or any within them, passes the test.
    pub fn any(statements: &[Self], test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        Self::walk(statements, &mut |statement| found |= test(statement));
        found
    }

    /// How many `statements` there are, with those within them.
    pub(crate) fn count(statements: &[Self]) -> usize {
        let mut count = 0;
        Self::walk(statements, &mut |_| count += 1);
        count
    }

    /// The variables that any of `statements` assigns.
    pub fn assigned(statements: &[Self]) -> FxHashSet<Variable> {
        let mut assigned = FxHashSet::default();
        Self::walk(statements, &mut |statement| {
            if let Self::Assign(variable, _) = statement {
                assigned.insert(*variable);
            }
        });
        assigned
    }

    /// Visits the variables that this statement itself reads.
    pub(crate) fn for_each_read(&self, mut visit: impl FnMut(Variable)) {
        let mut visit = |operand: Operand| operand.as_variable().into_iter().for_each(&mut visit);
        match *self {
            Self::Let(_, ref expression) => expression.for_each_operand(visit),
            Self::Assign(_, operand)
            | Self::If { condition: operand, .. }
            | Self::Ask { value: operand, .. }
            | Self::Prefetch { offset: operand, .. }
            | Self::InTurn { count: operand, .. } => visit(operand),
            Self::Store { offset: first, value: second, .. } | Self::For(Loop { start: first, end: second, .. }) => {
                [first, second].into_iter().for_each(visit)
            }
            Self::While { condition, .. } => visit(condition.into()),
            Self::Fail { ref details, .. } => details.iter().copied().for_each(visit),
            Self::Gang { .. } | Self::Barrier | Self::Fence => {}
        }
    }
}
