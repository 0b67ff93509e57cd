//! Nodes whose method is chosen when they are lowered, since it depends on the call that computes them.

use std::sync::Arc;

use girih_tile::{DType, Result};

use super::{Kind, Term, Type};

/// What is known of a node only when it is lowered.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// The limit.
    pub memory: usize,
    /// Whether no pattern is around it.
    pub top_level: bool,
    /// Whether the work is for a cluster, whose data should not pass through the driver.
    pub has_cluster: bool,
    /// Whether a sparse file has turned out to repeat an entry.
    pub adds_repeats: bool,
    /// Whether the program will be run. Only then may a method compute anything.
    pub is_run: bool,
}

/// Builds a node's results from its operands. It must hold no term of its own, which a drop would recurse into.
pub type Method = Arc<dyn Fn(&[Term], Site) -> Result<Vec<Term>> + Send + Sync>;

impl Term {
    /// The results that `method` will build. Each is of no use until it is given its [type](Self::with_type).
    pub fn deferred<const RESULTS: usize>(
        operands: Vec<Self>,
        method: impl Fn(&[Self], Site) -> Result<[Self; RESULTS]> + Send + Sync + 'static,
    ) -> [Self; RESULTS] {
        let listed = move |operands: &[Self], site| method(operands, site).map(Vec::from);
        let mut results = Self::deferred_list(operands, RESULTS, listed).into_iter();
        std::array::from_fn(|_| results.next().expect("a node has a result for each type"))
    }

    /// The same, for so many results.
    pub fn deferred_list(
        operands: Vec<Self>,
        count: usize,
        method: impl Fn(&[Self], Site) -> Result<Vec<Self>> + Send + Sync + 'static,
    ) -> Vec<Self> {
        Self::several(Kind::Deferred(Arc::new(method)), operands, vec![Type::scalar(DType::I64); count])
    }

    /// The same value, which must turn out to have this type.
    pub fn with_type(&self, ty: Type) -> Self {
        Self::new(Kind::Gate, vec![self.clone()], ty)
    }
}
