//! Folds by key.

use girih_tile::{DType, Error, Result};

use super::arrays::{flatten, rebuild_or_fail};
use super::{Arrays, dynamic, on_slices};
use crate::Array;
use crate::array::{Aggregate, float_result};
use crate::graph::{Domain, Groups, Shape, Term, describe, elementwise};

/// Sorts the items along the first axis of `values` into the groups `0..size`, by the integer vector `keys`. Each
/// method of the result gives one item for each group. A key out of range is an [`Error::Index`] when it is computed.
pub fn group_by<Values: Arrays>(keys: impl Into<Array>, values: Values, size: usize) -> GroupBy<Values::Owned> {
    GroupBy { keys: keys.into(), values: rebuild_or_fail::<Values>(Ok(flatten(values))), size }
}

/// Items and their groups, from [`group_by`].
#[derive(Clone, Debug)]
#[must_use]
pub struct GroupBy<Values = Array> {
    keys: Array,
    values: Values,
    size: usize,
}

impl<Values: Arrays<Owned = Values> + Clone> GroupBy<Values> {
    /// The number of items in each group, as an int64 vector.
    pub fn count(&self) -> Array {
        Array::attempt(|| {
            let values = Array::terms(&flatten(self.values.clone()))?;
            let domain = Domain::new(self.keys.shape()?)?;
            let groups = self.in_domain(&domain, values[0].shape())?;
            let monoid = Aggregate::Sum.monoid(DType::I64);
            Ok(domain.fold(Vec::new(), vec![Term::one(DType::I64)], monoid, Some(groups))?.remove(0))
        })
    }

    /// Each group's items combined in order, as by [`reduce`](super::reduce). An empty group gives the identity.
    pub fn reduce<Out: Arrays<Owned = Values>>(
        &self,
        identity: impl Arrays<Owned = Values>,
        combine: impl FnMut(Values, Values) -> Out,
    ) -> Values {
        let (values, identity, mut combine) =
            (flatten(self.values.clone()), flatten(identity), on_slices::<Values, _>(combine));
        rebuild_or_fail::<Values>(dynamic::reduce_groups(&self.keys, &values, self.size, &identity, &mut combine))
    }

    /// The key at the index of a domain whose first axis runs over values of this shape.
    pub(super) fn in_domain(&self, domain: &Domain, values: &[usize]) -> Result<Groups> {
        let keys = self.keys.term()?;
        if keys.dtype().is_float() {
            return Err(Error::Type(format!("the keys of group_by must be integers, not {}", keys.dtype())));
        }
        if keys.rank() != 1 || keys.shape().first() != values.first() {
            let shapes = format!("the keys have shape {} and the values {}", describe(keys.shape()), describe(values));
            return Err(Error::Value(format!("group_by needs a vector with one key for each item, but {shapes}")));
        }
        Ok(Groups { key: keys.read(&domain.index()[..1]).to_index(), count: self.size })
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
            let (sums, dtype) = (self.fold(Aggregate::Sum, DType::F64)?, float_result(self.values.dtype()?));
            let mut column = Shape::from_elem(1, sums.rank());
            column[0] = self.size;
            let counts = self.count().term()?.reshaped(&column)?;
            elementwise([&sums, &counts], |[sum, count]| sum.over(&count.cast(DType::F64)).cast(dtype))
        })
    }

    fn aggregate(&self, aggregate: Aggregate) -> Array {
        Array::attempt(|| {
            let (working, result) = aggregate.dtypes(self.values.dtype()?);
            self.fold(aggregate, working)?.converted(result)
        })
    }

    fn fold(&self, aggregate: Aggregate, working: DType) -> Result<Term> {
        let values = self.values.term()?;
        let domain = Domain::new(values.shape())?;
        let (groups, record) =
            (self.in_domain(&domain, values.shape())?, vec![values.read(domain.index()).cast(working)]);
        Ok(domain.fold((1..values.rank()).collect(), record, aggregate.monoid(working), Some(groups))?.remove(0))
    }
}
