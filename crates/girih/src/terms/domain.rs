//! Patterns: a domain hands out indices, and is then closed by a sink that takes what was computed from them.

use girih_ir::BinaryOp;
use girih_tile::{DType, Result};

use super::failures::Holder;
use super::{Closing, Extent, Kind, Node, Scope, Shape, Sink, Term, Type, broadcast_shapes, volume};

/// A pattern whose body is being built.
pub struct Domain {
    scope: Scope,
    shape: Shape,
    index: Vec<Term>,
    guard: Option<Term>,
    holds_failures: bool,
}

/// How one sink combines its records. It serves that sink alone, since one node binds its scope.
pub struct Monoid {
    pub scope: Scope,
    pub identity: Vec<Term>,
    pub combined: Vec<Term>,
    pub commutative: bool,
}

/// Splits a fold by an `int64` key in `0..count`.
pub struct Groups {
    pub key: Term,
    pub count: Extent,
}

impl Domain {
    pub fn new(shape: &[Extent]) -> Result<Self> {
        let mut domain =
            Self { scope: Scope::new(), shape: Shape::new(), index: Vec::new(), guard: None, holds_failures: false };
        domain.extend(shape)?;
        Ok(domain)
    }

    /// A domain for a user's body, which [holds](super::failures) what is built from now on.
    pub fn holding(shape: &[Extent]) -> Result<Self> {
        Ok(Self { holds_failures: true, ..Self::new(shape)? })
    }

    /// Adds inner axes, whose lengths do not vary within the domain, and returns their indices.
    pub fn extend(&mut self, shape: &[Extent]) -> Result<&[Term]> {
        let first = self.shape.len();
        self.shape.extend_from_slice(shape);
        volume(&self.shape)?;
        for (position, extent) in (first..).zip(shape) {
            let kind = Kind::Parameter { position, extent: Some(extent.clone()) };
            self.index.push(self.scope.bind(kind, Vec::new(), Type::scalar(DType::I64)));
        }
        Ok(&self.index[first..])
    }

    pub fn index(&self) -> &[Term] {
        &self.index
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether a length differs from one index of this domain to another.
    pub fn varies(&self, extent: &Extent) -> bool {
        matches!(extent, Extent::Open(length) if length.depends_on(self.scope))
    }

    /// Makes the sink skip the indices at which a bool is false. A write cannot.
    pub fn only_where(self, guard: Term) -> Self {
        Self { guard: Some(guard), ..self }
    }

    /// For each scalar, the array of its values.
    pub fn write(self, elements: Vec<Term>) -> Vec<Term> {
        if self.shape.is_empty() {
            return elements;
        }
        let types = elements.iter().map(|element| Type::new(element.dtype(), &self.shape)).collect();
        let dtypes: Vec<_> = elements.iter().map(Term::dtype).collect();
        let idle = || filled(&self.shape, dtypes.into_iter().map(Term::zero).collect());
        self.results(Node::new(Kind::Write(self.scope), elements, types), None, idle)
    }

    /// Combines `record` over all axes but the ascending `kept`, and returns an array for each field.
    pub fn fold(
        self,
        kept: Vec<usize>,
        record: Vec<Term>,
        monoid: Monoid,
        groups: Option<Groups>,
    ) -> Result<Vec<Term>> {
        let (key, count) = groups.map(|Groups { key, count }| (key, count)).unzip();
        let shape: Shape = count.into_iter().chain(kept.iter().map(|&axis| self.shape[axis].clone())).collect();
        volume(&shape)?;
        Ok(self.close(Sink::Fold { kept }, &shape, record, Some(monoid), key.into_iter().collect()))
    }

    /// The inclusive prefixes of `record` along `axis`.
    pub fn scan(self, axis: usize, record: Vec<Term>, monoid: Monoid) -> Vec<Term> {
        let shape = self.shape.clone();
        self.close(Sink::Scan { axis }, &shape, record, Some(monoid), Vec::new())
    }

    /// The scalars or vectors of each index of the first `leading` axes, end to end. They must number `size`.
    pub fn append(self, leading: usize, size: Extent, record: Vec<Term>) -> Vec<Term> {
        let shape = [&[size], &self.shape[leading..]].concat();
        self.close(Sink::Append { leading }, &shape, record, None, Vec::new())
    }

    /// `target` with `value` put at `position`, or combined with what is there. The monoid's identity is not used.
    pub fn scatter(self, target: &Term, position: Vec<Term>, value: Term, combine: Option<Monoid>) -> Term {
        let places = [vec![target.clone()], position].concat();
        self.close(Sink::Scatter, target.shape(), vec![value], combine, places).remove(0)
    }

    fn close(
        self,
        sink: Sink,
        shape: &[Extent],
        record: Vec<Term>,
        monoid: Option<Monoid>,
        places: Vec<Term>,
    ) -> Vec<Term> {
        let types = record.iter().map(|field| Type::new(field.dtype(), shape)).collect();
        let target = matches!(sink, Sink::Scatter).then(|| places[0].clone());
        let (combine, idle) = match &monoid {
            Some(monoid) => (Some(monoid.scope), monoid.identity.clone()),
            None => (None, record.iter().map(|field| Term::zero(field.dtype())).collect()),
        };
        let closing = Closing {
            body: self.scope,
            domain: self.shape.clone(),
            sink,
            is_guarded: self.guard.is_some(),
            combine,
            commutative: monoid.as_ref().is_some_and(|monoid| monoid.commutative),
        };
        let combining = monoid.into_iter().flat_map(|monoid| monoid.identity.into_iter().chain(monoid.combined));
        let operands = record.into_iter().chain(self.guard.clone()).chain(combining).chain(places).collect();
        let node = Node::new(Kind::Pattern(Box::new(closing)), operands, types);
        self.results(node, combine, || target.map_or_else(|| filled(shape, idle), |target| vec![target]))
    }

    /// The results of the pattern, which are `idle` if the domain is empty.
    fn results(&self, node: Node, combine: Option<Scope>, idle: impl FnOnce() -> Vec<Term>) -> Vec<Term> {
        let doubtful = self.shape.iter().filter(|extent| extent.known().is_none_or(|length| length == 0));
        if doubtful.clone().next().is_none() {
            return node.results();
        }
        Holder::new(node, self.holds_failures.then_some(self.scope), combine).results(|| {
            let least = doubtful.map(Extent::value).reduce(|least, extent| least.binary(BinaryOp::Minimum, &extent));
            (Term::zero(DType::I64).binary(BinaryOp::Less, &least.expect("an axis may be empty")), idle())
        })
    }
}

/// For each scalar, an array that repeats it.
fn filled(shape: &[Extent], scalars: Vec<Term>) -> Vec<Term> {
    let types: Vec<_> = scalars.iter().map(|scalar| Type::new(scalar.dtype(), shape)).collect();
    if shape.is_empty() { scalars } else { Term::several(Kind::Write(Scope::new()), scalars, types) }
}

impl Monoid {
    pub fn commutative<const FIELDS: usize>(
        identity: [Term; FIELDS],
        combine: impl FnOnce([Term; FIELDS], [Term; FIELDS]) -> [Term; FIELDS],
    ) -> Self {
        let scope = Scope::new();
        let record = |first| std::array::from_fn(|field| scope.parameter(first + field, identity[field].ty().clone()));
        let combined = combine(record(0), record(FIELDS)).into();
        Self { scope, identity: identity.into(), combined, commutative: true }
    }

    /// One commutative operator on one field.
    pub fn of(op: BinaryOp, identity: Term) -> Self {
        Self::commutative([identity], |[earlier], [later]| [Self::step(op, &earlier, &later)])
    }

    /// Applies such an operator to a total and an item.
    pub fn step(op: BinaryOp, earlier: &Term, later: &Term) -> Term {
        match op {
            // These test their left operand for NaN. Testing the item is off the chain of steps, and serves both extremes.
            BinaryOp::Minimum | BinaryOp::Maximum => later.binary(op, earlier),
            _ => earlier.binary(op, later),
        }
    }
}

pub fn tabulate(shape: &[Extent], element: impl FnOnce(&[Term]) -> Term) -> Result<Term> {
    let domain = Domain::new(shape)?;
    let element = element(domain.index());
    Ok(domain.write(vec![element]).remove(0))
}

/// Broadcasts the operands against one another, and applies a function of scalars.
pub fn elementwise<const N: usize>(operands: [&Term; N], apply: impl Fn([Term; N]) -> Term) -> Result<Term> {
    scaling(operands, [false; N], apply)
}

/// The same, where an entry that is absent from an operand that is `scaled` stays absent, whatever it meets.
pub fn scaling<const N: usize>(
    operands: [&Term; N],
    scaled: [bool; N],
    apply: impl Fn([Term; N]) -> Term,
) -> Result<Term> {
    let shape = broadcast_shapes(operands.map(Term::shape))?;
    let on_list = |elements: &[Term]| apply(std::array::from_fn(|position| elements[position].clone()));
    if let Some(result) = crate::sparse::map(&operands, &scaled, &shape, &on_list)? {
        return Ok(result);
    }
    tabulate(&shape, |index| apply(operands.map(|operand| operand.read_broadcast(index, &shape))))
}
