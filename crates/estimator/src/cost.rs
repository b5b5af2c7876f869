//! Whether a kernel's values are better stored or computed again.

use mercer_kernels::{Kernel, Real};

/// On up to so many columns, a kernel of the distance is cheap.
const MOST_CHEAP_COLUMNS: usize = 24;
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
}

impl KernelCost {
    /// That of a kernel on so many columns.
    pub fn of<F: Real>(kernel: &dyn Kernel<F>, columns: usize) -> Self {
        if kernel.metric().is_some() && columns <= MOST_CHEAP_COLUMNS {
            Self::Cheap
        } else {
            Self::Dear
        }
    }

    /// Whether to store values that take so many bytes, if each is used a few times.
    pub fn is_worth_storing(self, bytes: u64) -> bool {
        self == Self::Dear || bytes <= CACHED_BYTES
    }
}
