//! Folds by key.

use girih_tile::{DType, Error, Result};

use super::arrays::{flatten, owned, rebuild_or_fail};
use super::grouping::{Grouping, Monoids};
use super::{Arrays, Routes, dynamic, on_slices};
use crate::Array;
use crate::array::{Aggregate, float_result};
use crate::sparse::Matrix;
use crate::terms::{Monoid, Term, elementwise, tabulate};

/// Sorts the items along the first axis of `values` into the groups `0..size`, by the integer vector `keys`. Each
/// method of the result gives one item for each group. A key out of range is an [`Error::Index`] when it is computed.
///
/// ```
/// use girih::{Array, patterns};
///
/// let groups = patterns::group_by(Array::from_vec(vec![2, 0, 2], &[3]), Array::from_vec(vec![1, 5, 3], &[3]), 3);
/// assert_eq!(groups.sum().compute()?.to_vec::<i64>(), [5, 0, 4]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn group_by<Values: Arrays>(
    keys: impl Into<Array>,
    values: Values,
    size: impl Into<Array>,
) -> GroupBy<Values::Owned> {
    GroupBy { grouping: Grouping::dense(keys.into(), &size.into()), routes: None, values: owned(values) }
}

/// [`group_by`] for keys of any type and range, with a group for each distinct key, in ascending order. All NaNs are one
/// key. The groups need not fit in memory.
///
/// ```
/// use girih::{Array, patterns};
///
/// let groups = patterns::group_by_hash(Array::from_vec(vec![2024, 1999, 2024], &[3]), Array::arange(1, 4, 1));
/// assert_eq!(groups.keys().compute()?.to_vec::<i32>(), [1999, 2024]);
/// assert_eq!(groups.max().compute()?.to_vec::<i64>(), [2, 3]);
/// # Ok::<(), girih::Error>(())
/// ```
pub fn group_by_hash<Values: Arrays>(keys: impl Into<Array>, values: Values) -> GroupBy<Values::Owned> {
    GroupBy { grouping: Grouping::hashed(keys.into()), routes: None, values: owned(values) }
}

/// Items and their groups, from [`group_by`] or [`group_by_hash`].
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBy<Values = Array> {
    grouping: Grouping,
    /// Without them, each item has the key at its own position.
    routes: Option<Routes>,
    values: Values,
}

impl<Values> GroupBy<Values> {
    /// Folds the items of arrays of one shape within each group, in order.
    pub(super) fn fold_records<E: From<Error>>(&self, arrays: &[Term], monoid: Monoids<'_, E>) -> Result<Vec<Term>, E> {
        match &self.routes {
            Some(routes) => routes.fold(&self.grouping, arrays, monoid),
            None => self.grouping.fold(arrays, monoid),
        }
    }
}

impl<Values: Arrays<Owned = Values> + Clone> GroupBy<Values> {
    /// The key of each group.
    pub fn keys(&self) -> Array {
        self.grouping.groups.clone()
    }

    /// As many groups as there are items, which go by `routes`. Each of those has one of the `keys`.
    pub(crate) fn routed(keys: Array, routes: Routes, values: Values) -> Self {
        Self { grouping: Grouping::dense(keys, &routes.items.into()), routes: Some(routes), values }
    }

    /// The same groups, of other items. Results of both are then known to have one length.
    pub fn of<Others: Arrays>(&self, values: Others) -> GroupBy<Others::Owned> {
        GroupBy { grouping: self.grouping.clone(), routes: self.routes.clone(), values: owned(values) }
    }

    /// The number of items in each group, as an int64 vector.
    pub fn count(&self) -> Array {
        Array::attempt(|| {
            let first = flatten(self.values.clone()).remove(0);
            let length = match &self.routes {
                Some(routes) => routes.length_with(first.term()?)?,
                None => self.grouping.length_with(first.term()?)?,
            };
            self.fold(&tabulate(&[length], |_| Term::one(DType::I64))?, Aggregate::Sum)
        })
    }

    fn fold(&self, values: &Term, aggregate: Aggregate) -> Result<Term> {
        if let (Some(matrix), Aggregate::Sum, None) = (Matrix::plain(values), aggregate, &self.routes)
            && let Some((keys, count)) = self.grouping.positions(values)?
        {
            return matrix.sums_by_key(&keys, &count);
        }
        let monoid = &mut || Ok(aggregate.monoid(values.dtype()));
        Ok(self.fold_records::<Error>(std::slice::from_ref(values), monoid)?.remove(0))
    }

    /// Each group's items combined in order, as by [`reduce`](super::reduce). An empty group gives the identity.
    pub fn reduce<Out: Arrays<Owned = Values>>(
        &self,
        identity: impl Arrays<Owned = Values>,
        combine: impl FnMut(Values, Values) -> Out,
    ) -> Values {
        let (values, identity, mut combine) =
            (flatten(self.values.clone()), flatten(identity), on_slices::<Values, _>(combine));
        rebuild_or_fail::<Values>(dynamic::reduce_groups(self, &values, &identity, &mut combine))
    }
}

impl GroupBy {
    /// Each group's sum, with the types of [`Array::sum`].
    pub fn sum(&self) -> Array {
        self.aggregate(Aggregate::Sum)
    }

    /// Each group's least elements. An empty group gives infinity, or the greatest integer of the type.
    pub fn min(&self) -> Array {
        self.aggregate(Aggregate::Least)
    }

    /// Each group's greatest elements. An empty group gives minus infinity, or the least integer of the type.
    pub fn max(&self) -> Array {
        self.aggregate(Aggregate::Greatest)
    }

    /// Each group's mean, with the types of [`Array::mean`]. An empty group gives NaN.
    pub fn mean(&self) -> Array {
        Array::attempt(|| {
            let (values, dtype) = (self.values.term()?.converted(DType::F64)?, float_result(self.values.dtype()?));
            let (sums, counts) = match values.rank() {
                // One fold of both finds each item's group once.
                1 => {
                    let ones = tabulate(values.shape(), |_| Term::one(DType::I64))?;
                    let zeros = || [DType::F64, DType::I64].map(Term::zero);
                    let both = &mut || Ok(Monoid::commutative(zeros(), |[a, m], [b, n]| [a.plus(&b), m.plus(&n)]));
                    let totals = self.fold_records::<Error>(&[values, ones], both)?;
                    (totals[0].clone(), totals[1].clone())
                }
                _ => {
                    let (sums, mut column) = (self.fold(&values, Aggregate::Sum)?, vec![1.into(); values.rank()]);
                    column[0] = sums.shape()[0].clone();
                    (sums, self.count().term()?.reshaped(&column)?)
                }
            };
            elementwise([&sums, &counts], |[sum, count]| sum.over(&count.cast(DType::F64)).cast(dtype))
        })
    }

    fn aggregate(&self, aggregate: Aggregate) -> Array {
        Array::attempt(|| {
            let (working, result) = aggregate.dtypes(self.values.dtype()?);
            self.fold(&self.values.term()?.converted(working)?, aggregate)?.converted(result)
        })
    }
}
