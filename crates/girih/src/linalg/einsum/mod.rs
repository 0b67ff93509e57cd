//! Sums of products over labelled axes. Operands are contracted two at a time, and a pair that is a matrix product is
//! written as one.

mod order;
mod subscripts;

use std::borrow::Borrow;

use girih_tile::{DType, Error, Result};

use super::product::sum_of_products;
use crate::Array;
use crate::array::{common_dtype, folding_dtype, without_half};
use crate::terms::{Domain, Extent, Shape, Term, describe, tabulate};

/// A label is a number below 128, and a set of them has a bit for each.
type Labels = u128;

/// NumPy's `einsum`, such as `"ij,jk->ik"`: an axis whose letter is not in the output is summed over, and a letter that
/// is repeated within an operand takes a diagonal. `...` stands for other axes. Without `->`, the output is those axes
/// and then the letters that occur once, in alphabetical order. An axis of length 1 is broadcast.
///
/// The operands are taken in the order that needs the fewest multiplications, or, if they are many, in a good one.
///
/// ```
/// use girih::{Array, linalg};
///
/// let x = Array::from_vec(vec![1, 2, 3, 4], &[2, 2]);
/// assert_eq!(linalg::einsum("ij,ij->i", &[&x, &x]).compute()?.to_vec::<i32>(), [5, 25]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn einsum(subscripts: &str, operands: &[impl Borrow<Array>]) -> Array {
    Array::attempt(|| {
        let terms = Array::terms(operands.iter().map(Borrow::borrow))?;
        let (inputs, output) = subscripts::parse(subscripts, &terms.iter().map(Term::rank).collect::<Vec<_>>())?;
        contract(
            &terms.iter().zip(&inputs).map(|(term, labels)| Labelled::new(term, labels)).collect::<Vec<_>>(),
            &output,
        )
    })
}

/// An array with a label for each axis.
#[derive(Clone)]
pub(super) struct Labelled {
    term: Term,
    labels: Vec<usize>,
}

/// The product of at least one operand, summed over every label that is not in `output`.
pub(super) fn contract(operands: &[Labelled], output: &[usize]) -> Result<Term> {
    let (lengths, common) = (lengths(operands)?, common_dtype(operands.iter().map(|operand| &operand.term)));
    let mut pending = operands.iter().map(|operand| operand.distinct(&lengths, common)).collect::<Result<Vec<_>>>()?;
    let (dtype, wanted) = (without_half(common), set_of(output));
    let needed = |others: &[Labelled]| others.iter().fold(wanted, |all, other| all | other.set());
    for at in 0..pending.len() {
        let kept = needed(&pending[..at]) | needed(&pending[at + 1..]);
        if pending[at].set() & !kept != 0 {
            pending[at] = folded(&[&pending[at]], kept, dtype)?;
        }
    }
    let sizes: Vec<_> = lengths.iter().map(Extent::known).collect();
    for (first, second) in order::pairs(pending.iter().map(Labelled::set).collect(), wanted, &sizes) {
        let (right, left) = (pending.remove(second), pending.remove(first));
        pending.push(multiplied(&left, &right, needed(&pending), dtype)?);
    }
    pending[0].arranged(output)
}

fn set_of(labels: &[usize]) -> Labels {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// The length of each label.
fn lengths(operands: &[Labelled]) -> Result<Shape> {
    let mut lengths = vec![Extent::from(1); Labels::BITS as usize];
    for operand in operands {
        for (&label, own) in operand.labels.iter().zip(operand.term.shape()).filter(|(_, own)| **own != 1) {
            let known = &lengths[label];
            lengths[label] = if *known == 1 { Some(own.clone()) } else { known.unified(own) }.ok_or_else(|| {
                let shapes: Vec<_> = operands.iter().map(|operand| describe(operand.term.shape())).collect();
                Error::Value(format!(
                    "the shapes {} do not fit together: a length of {known} meets {own}",
                    shapes.join(", ")
                ))
            })?;
        }
    }
    Ok(lengths)
}

impl Labelled {
    pub fn new(term: &Term, labels: &[usize]) -> Self {
        Self { term: term.clone(), labels: labels.into() }
    }

    fn set(&self) -> Labels {
        set_of(&self.labels)
    }

    fn axis_of(&self, label: usize) -> usize {
        self.labels.iter().position(|&own| own == label).expect("the array has the label")
    }

    fn among(&self, set: Labels) -> Vec<usize> {
        self.labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
    }

    fn shape_of(&self, labels: &[usize]) -> Shape {
        labels.iter().map(|&label| self.term.shape()[self.axis_of(label)].clone()).collect()
    }

    fn arranged(&self, labels: &[usize]) -> Result<Term> {
        self.term.permuted(&labels.iter().map(|&label| self.axis_of(label)).collect::<Vec<_>>())
    }

    /// With each label once and at its full length: diagonals are taken, and axes that are broadcast are dropped.
    fn distinct(&self, lengths: &[Extent], dtype: DType) -> Result<Self> {
        let (term, mut labels) = (self.term.typed(dtype)?, Vec::new());
        let is_broadcast = |label: usize, own: &Extent| *own == 1 && lengths[label] != 1;
        for (&label, own) in self.labels.iter().zip(term.shape()) {
            if (*own == 1) != (term.shape()[self.axis_of(label)] == 1) {
                return Err(Error::Value(format!("the shape {} has no such diagonal", describe(term.shape()))));
            }
            labels.extend((!labels.contains(&label) && !is_broadcast(label, own)).then_some(label));
        }
        let shape: Shape = labels.iter().map(|&label| lengths[label].clone()).collect();
        if shape == term.shape() {
            return Ok(Self { term, labels });
        }
        let term = tabulate(&shape, |index| {
            let position = |(label, own): (&usize, &Extent)| match labels.iter().position(|kept| kept == label) {
                Some(axis) => own.position(&index[axis], &shape[axis]),
                None => Term::position(0),
            };
            term.read(&self.labels.iter().zip(term.shape()).map(position).collect::<Vec<_>>())
        })?;
        Ok(Self { term, labels })
    }

    /// As a stack of matrices whose rows and columns are each several axes. They are merged in the order in which they
    /// are stored if that can be done, and a transpose is left to the product.
    fn as_matrices(&self, batch: &[usize], rows: &[usize], columns: &[usize]) -> Result<Array> {
        if self.axis_of(columns[0]) < self.axis_of(rows[0]) {
            return Ok(self.as_matrices(batch, columns, rows)?.matrix_transpose());
        }
        let core = [rows, columns].map(|labels| Extent::product(&self.shape_of(labels)));
        let arranged = self.arranged(&[batch, rows, columns].concat())?;
        arranged.reshaped(&[&self.shape_of(batch)[..], &core].concat()).map(Array::new)
    }
}

/// The product of two operands, each of whose labels is in the other or `kept`.
fn multiplied(left: &Labelled, right: &Labelled, kept: Labels, dtype: DType) -> Result<Labelled> {
    let (batch, terms) = (left.among(right.set() & kept), left.among(!kept));
    let (rows, columns) = (left.among(!right.set()), right.among(!left.set()));
    // Merged axes whose lengths are open would no longer be seen to agree.
    let is_open = |side: &Labelled, labels: &[usize]| {
        labels.len() > 1 && side.shape_of(labels).iter().any(|length| length.known().is_none())
    };
    let groups = [(left, &rows), (left, &terms), (right, &columns)];
    if !dtype.is_float() || groups.iter().any(|(side, labels)| labels.is_empty() || is_open(side, labels)) {
        return folded(&[left, right], kept, dtype);
    }
    let [first, second] = [left.as_matrices(&batch, &rows, &terms)?, right.as_matrices(&batch, &terms, &columns)?];
    // Two of the operands may be integers, where a third makes the result a float.
    let is_promoted = without_half(common_dtype([&left.term, &right.term])) == dtype;
    let product = if is_promoted { first.matmul(second) } else { first.astype(dtype).matmul(second.astype(dtype)) };
    let shape = [left.shape_of(&batch), left.shape_of(&rows), right.shape_of(&columns)].concat();
    Ok(Labelled { term: product.term()?.reshaped(&shape)?, labels: [batch, rows, columns].concat() })
}

/// One pattern over all the labels of one or two operands, which follows the layout of the one with more axes.
fn folded(operands: &[&Labelled], kept: Labels, dtype: DType) -> Result<Labelled> {
    let (mut by_rank, mut labels, mut shape) = (operands.to_vec(), Vec::new(), Shape::new());
    by_rank.sort_by_key(|operand| std::cmp::Reverse(operand.labels.len()));
    for operand in by_rank {
        let added = operand.among(!set_of(&labels));
        shape.extend(operand.shape_of(&added));
        labels.extend(added);
    }
    let domain = Domain::new(&shape)?;
    let factor = |operand: &&Labelled| {
        let axes = operand.labels.iter().filter_map(|label| labels.iter().position(|own| own == label));
        operand.term.read(axes.map(|axis| &domain.index()[axis])).cast(folding_dtype(dtype))
    };
    let factors: Vec<_> = operands.iter().map(factor).collect();
    let (axes, labels) = labels.into_iter().enumerate().filter(|(_, label)| kept >> label & 1 == 1).unzip();
    Ok(Labelled { term: sum_of_products(domain, &factors, axes)?.converted(dtype)?, labels })
}
