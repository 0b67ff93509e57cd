//! Integers as sums of multiples of unknowns, whose ranges tell which subscripts are valid and which elements are the same.

use girih::terms::Term;
use girih_tile::DType;

/// Larger numbers are not followed, so that no range can overflow.
const GREATEST: i64 = 1 << 48;
/// A factor up to this is part of the program, so that the code knows the stride.
const GREATEST_WRITTEN: i64 = 16;

/// From the least value to the greatest.
pub type Span = [i128; 2];

pub const ANY: Span = [i64::MIN as i128, i64::MAX as i128];

/// An `int64` that is not taken apart.
#[derive(Clone)]
pub struct Atom {
    pub term: Term,
    pub span: Span,
    /// Whether the compiler's own intervals find that span too, so that a read needs no check.
    pub is_visible: bool,
}

#[derive(Clone, Default)]
pub struct Linear {
    pub constant: i64,
    pub terms: Vec<(Atom, i64)>,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

impl PartialEq for Linear {
    fn eq(&self, other: &Self) -> bool {
        self.minus(other).known() == Some(0)
    }
}

impl Linear {
    pub fn atom(term: Term, span: Span, is_visible: bool) -> Self {
        Self { constant: 0, terms: vec![(Atom { term, span, is_visible }, 1)] }
    }

    pub fn known(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Like the machine's, this arithmetic wraps around.
    pub fn plus(&self, other: &Self) -> Self {
        let mut terms = self.terms.clone();
        for (atom, factor) in &other.terms {
            match terms.iter_mut().find(|(own, _)| own.term.address() == atom.term.address()) {
                Some((_, own)) => *own = own.wrapping_add(*factor),
                None => terms.push((atom.clone(), *factor)),
            }
        }
        terms.retain(|(_, factor)| *factor != 0);
        Self { constant: self.constant.wrapping_add(other.constant), terms }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(-1))
    }

    pub fn shifted(&self, distance: i64) -> Self {
        self.plus(&distance.into())
    }

    pub fn times(&self, factor: i64) -> Self {
        let terms = self.terms.iter().map(|(atom, own)| (atom.clone(), own.wrapping_mul(factor)));
        Self { constant: self.constant.wrapping_mul(factor), terms: terms.filter(|(_, own)| *own != 0).collect() }
    }

    /// `None` unless each part is a multiple.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let divide = |number: i64| (number.checked_rem(divisor)? == 0).then(|| number / divisor);
        let terms = self.terms.iter().map(|(atom, factor)| Some((atom.clone(), divide(*factor)?)));
        Some(Self { constant: divide(self.constant)?, terms: terms.collect::<Option<_>>()? })
    }

    pub fn factor_of(&self, other: &Self) -> i64 {
        let is_it = |atom: &Atom| other.terms.iter().any(|(own, _)| own.term.address() == atom.term.address());
        self.terms.iter().find(|(atom, _)| is_it(atom)).map_or(0, |(_, factor)| *factor)
    }

    /// Whether it is never a multiple of `steps` away from zero.
    pub fn skips(&self, steps: &[i64]) -> bool {
        let factors: Vec<_> =
            self.terms.iter().map(|(_, factor)| factor).chain(steps).map(|&own| i128::from(own)).collect();
        i128::from(self.constant).checked_rem(crate::analysis::gcd(&factors)).unwrap_or(self.constant.into()) != 0
    }

    pub fn span(&self) -> Span {
        let mut all = [i128::from(self.constant); 2];
        for (atom, factor) in &self.terms {
            let [first, last] = atom.span.map(|end| end * i128::from((*factor).clamp(-GREATEST, GREATEST)));
            all = [all[0] + first.min(last), all[1] + first.max(last)];
        }
        let is_followed = self.terms.iter().all(|(_, factor)| factor.unsigned_abs() <= GREATEST as u64);
        if is_followed && ANY[0] <= all[0] && all[1] <= ANY[1] { all } else { ANY }
    }

    /// Given some sums that are not negative.
    pub fn span_given(&self, facts: &[Self]) -> Span {
        let is_related = |fact: &&Self| self.factor_of(fact) != 0;
        let narrow = |[least, most]: Span, fact: &Self| {
            [least.max(self.minus(fact).span()[0]), most.min(self.plus(fact).span()[1])]
        };
        facts.iter().filter(is_related).fold(self.span(), narrow)
    }

    pub fn is_visible(&self) -> bool {
        self.terms.iter().all(|(atom, _)| atom.is_visible)
    }

    /// The constant is an argument, so that new sizes need no new code.
    pub fn term(&self) -> Term {
        let mut sum = (self.constant != 0).then(|| Term::argument(self.constant));
        for (atom, factor) in &self.terms {
            sum = Some(match (sum, *factor) {
                (Some(sum), -1) => sum.minus(&atom.term),
                (sum, factor) => {
                    let factor = if factor.unsigned_abs() <= GREATEST_WRITTEN as u64 {
                        Term::constant(factor)
                    } else {
                        Term::argument(factor)
                    };
                    let is_one = factor.known_value() == Some(1i64.into());
                    let part = if is_one { atom.term.clone() } else { atom.term.times(&factor) };
                    sum.map_or(part.clone(), |sum| sum.plus(&part))
                }
            });
        }
        sum.unwrap_or_else(|| Term::zero(DType::I64))
    }
}
