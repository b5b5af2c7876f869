//! Whether a kernel's values are better stored or computed again.

use mercer_kernels::{Kernel, Real};

/// Values that take this much in all stay in the processor's caches.
const CACHED_BYTES: u64 = 32 << 20;

/// How computing a kernel's value compares with writing it to main memory and reading it back.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KernelCost {
    /// Computing it is as quick.
    Cheap,
    /// Computing it is slower, or may be.
    Dear,
    /// Nearly all the values are 0, and the others are held already.
    Sparse,
}

impl KernelCost {
    /// On up to so many columns, a kernel of the distance is cheap.
    pub const MOST_CHEAP_COLUMNS: usize = 24;

    /// That of a kernel on so many columns.
    pub fn of<F: Real>(kernel: &dyn Kernel<F>, columns: usize) -> Self {
        if kernel.metric().is_some() && columns <= Self::MOST_CHEAP_COLUMNS {
            Self::Cheap
        } else {
            Self::Dear
        }
    }

    /// Whether to store values that take so many bytes, if each is used a few times.
    pub fn is_worth_storing(self, bytes: u64) -> bool {
        match self {
            Self::Cheap => bytes <= CACHED_BYTES,
            Self::Dear => true,
            Self::Sparse => false,
        }
    }
}
