//! One tile written by several threads, each in a part that it has claimed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Painter, Region, TileMut};

/// Lends disjoint parts of a tile as tiles of their own.
pub struct SharedTile(Arc<Shared>);

struct Shared {
    whole: TileMut,
    is_direct: bool,
    claimed: Mutex<Vec<Region>>,
}

struct Claim {
    shared: Arc<Shared>,
    region: Region,
}

impl Shared {
    fn claimed(&self) -> MutexGuard<'_, Vec<Region>> {
        self.claimed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SharedTile {
    pub fn new(whole: TileMut) -> Self {
        Self(Arc::new(Shared { whole, is_direct: true, claimed: Mutex::default() }))
    }

    pub fn over(painter: &Painter) -> Self {
        let (whole, is_direct) = (painter.canvas.lend(), painter.is_direct());
        Self(Arc::new(Shared { whole, is_direct, claimed: Mutex::default() }))
    }

    /// Whether a part may be computed where it lies. Otherwise it is copied there once it is complete.
    pub fn is_direct(&self) -> bool {
        self.0.is_direct
    }

    /// The part in `region`, until it and all that was frozen from it are dropped. Panics if it overlaps a part
    /// that is still lent.
    pub fn claim(&self, region: &Region) -> TileMut {
        let mut part = self.0.whole.0.slice(region);
        let mut claimed = self.0.claimed();
        assert!(!claimed.iter().any(|other| other.overlaps(region)), "{region:?} is already claimed");
        claimed.push(region.clone());
        part.owner = Arc::new(Claim { shared: self.0.clone(), region: region.clone() });
        TileMut(part)
    }

    /// The whole tile again. Panics if a part is still lent.
    pub fn into_inner(self) -> TileMut {
        Arc::into_inner(self.0).expect("a part of the tile is still lent").whole
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = self.shared.claimed();
        if let Some(position) = claimed.iter().position(|region| *region == self.region) {
            claimed.swap_remove(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    fn four_zeros() -> SharedTile {
        SharedTile::new(TileMut::zeros(DType::F64, Region::whole(&[4]), Order::RowMajor, &Budget::unlimited()).unwrap())
    }

    #[test]
    fn parts_are_written_in_place() {
        let shared = four_zeros();
        shared.claim(&[Span::new(1, 3)].into()).fill(7.0.into());
        shared.claim(&[Span::new(2, 4)].into()).set(&[3], 1.0.into());
        assert_eq!(shared.into_inner().freeze().to_f64_vec(), [0.0, 7.0, 7.0, 1.0]);
    }

    #[test]
    #[should_panic(expected = "already claimed")]
    fn a_frozen_part_stays_claimed() {
        let shared = four_zeros();
        let _part = shared.claim(&[Span::new(0, 2)].into()).freeze();
        shared.claim(&[Span::new(1, 4)].into());
    }
}
