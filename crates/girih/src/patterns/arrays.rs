//! One array or a tuple of them, to and from the lists on which the patterns work.

use girih_tile::Result;

use crate::Array;

/// Whatever converts into one [`Array`], or a tuple of up to six such things. It cannot be implemented elsewhere.
pub trait Arrays: Sized {
    /// The same structure with an [`Array`] in each place.
    type Owned;

    #[doc(hidden)]
    fn push_to(self, list: &mut List);

    #[doc(hidden)]
    fn take_from(next: &mut dyn FnMut() -> Array) -> Self::Owned;
}

/// Seals [`Arrays`], since no other crate can name it.
pub struct List(Vec<Array>);

pub(crate) fn flatten(arrays: impl Arrays) -> Vec<Array> {
    let mut list = List(Vec::new());
    arrays.push_to(&mut list);
    list.0
}

pub(crate) fn owned<T: Arrays>(arrays: T) -> T::Owned {
    rebuild::<T>(&flatten(arrays))
}

pub(super) fn rebuild<T: Arrays>(arrays: &[Array]) -> T::Owned {
    let mut arrays = arrays.iter();
    T::take_from(&mut || arrays.next().expect("a pattern keeps the number of arrays").clone())
}

pub(crate) fn rebuild_or_fail<T: Arrays>(arrays: Result<Vec<Array>>) -> T::Owned {
    match arrays {
        Ok(arrays) => rebuild::<T>(&arrays),
        Err(error) => T::take_from(&mut || error.clone().into()),
    }
}

impl<T: Into<Array>> Arrays for T {
    type Owned = Array;

    fn push_to(self, list: &mut List) {
        list.0.push(self.into());
    }

    fn take_from(next: &mut dyn FnMut() -> Array) -> Array {
        next()
    }
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<$($item: Arrays),*> Arrays for ($($item),*) {
            type Owned = ($($item::Owned),*);

            fn push_to(self, list: &mut List) {
                $(self.$position.push_to(list);)*
            }

            fn take_from(next: &mut dyn FnMut() -> Array) -> Self::Owned {
                ($($item::take_from(next)),*)
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
