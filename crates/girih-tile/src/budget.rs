//! The memory limit, and leases on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

/// Counts the bytes in use against a limit. Clones share the count.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Counts>);

#[derive(Debug)]
struct Counts {
    limit: usize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// The right to hold some bytes, given back when dropped.
#[derive(Debug)]
pub struct Lease {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Counts { limit, used: AtomicUsize::new(0), peak: AtomicUsize::new(0) }))
    }

    pub fn unlimited() -> Self {
        Self::new(usize::MAX)
    }

    /// Takes `bytes` from the budget. It never waits: the planner has already made room for all that is in flight.
    pub fn lease(&self, bytes: usize) -> Result<Lease> {
        let Counts { limit, used, peak } = &*self.0;
        let grow = |used: usize| used.checked_add(bytes).filter(|total| total <= limit);
        match used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grow) {
            Ok(before) => {
                peak.fetch_max(before + bytes, Ordering::Relaxed);
                Ok(Lease { budget: self.clone(), bytes })
            }
            Err(before) => Err(Error::MemoryLimit(format!(
                "the work needs at least {} of memory, which is over the limit; raise the `memory` option",
                format_bytes(before.saturating_add(bytes) as u64),
            ))),
        }
    }

    /// The bytes leased now.
    #[cfg(test)]
    pub(crate) fn used(&self) -> usize {
        self.0.used.load(Ordering::Relaxed)
    }

    /// The most bytes that were leased at once.
    pub fn peak(&self) -> usize {
        self.0.peak.load(Ordering::Relaxed)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A size in decimal units, such as `1.25 GB`.
pub fn format_bytes(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let (mut value, mut unit) = (bytes as f64, 0);
    while value >= 999.5 {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let decimals = if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", UNITS[unit])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leases_are_counted_and_refused() {
        let budget = Budget::new(100);
        let first = budget.lease(70).unwrap();
        assert!(matches!(budget.lease(31), Err(Error::MemoryLimit(_))));
        drop(first);
        let _second = budget.lease(40).unwrap();
        assert_eq!((budget.used(), budget.peak()), (40, 70));
    }

    #[test]
    fn sizes_have_three_digits() {
        let texts = [999, 1250, 64_000_000, 999_700_000].map(format_bytes);
        assert_eq!(texts, ["999 B", "1.25 kB", "64.0 MB", "1.00 GB"]);
    }
}
