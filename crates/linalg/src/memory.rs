//! Working space and copies that suit the processor's caches and pages.

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::real::Real;

const CACHE_LINE_BYTES: usize = 64;

/// A matrix larger than this stays in no cache.
pub(crate) const CACHED_BYTES: usize = 64 << 20;

/// Zeroed working space that starts on a cache line, so that no vector load straddles two.
#[derive(Debug)]
pub struct Aligned<F> {
    entries: Vec<F>,
    /// The index of the first entry that lies on a cache line.
    start: usize,
}

impl<F: Real> Aligned<F> {
    /// The most entries that are lost to the alignment.
    pub(crate) const SLACK: usize = CACHE_LINE_BYTES / size_of::<F>();

    /// Allocates space for `len` entries.
    pub fn new(len: usize) -> Self {
        let mut entries = vec![F::zero(); len + Self::SLACK];
        prefer_huge_pages(bytemuck::cast_slice_mut(&mut entries));
        Self::within(entries)
    }

    /// Uses `entries`, of which up to [`Self::SLACK`] are lost to the alignment.
    pub(crate) fn within(entries: Vec<F>) -> Self {
        let offset = entries.as_ptr().align_offset(CACHE_LINE_BYTES);
        Self {
            entries,
            start: offset.min(Self::SLACK),
        }
    }

    pub(crate) fn entries(&self) -> &[F] {
        &self.entries[self.start..]
    }

    pub(crate) fn entries_mut(&mut self) -> &mut [F] {
        &mut self.entries[self.start..]
    }

    /// Views the start of the space as a matrix in standard layout.
    ///
    /// # Panics
    ///
    /// If the matrix is larger than the space.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> ArrayViewMut2<'_, F> {
        ArrayViewMut2::from_shape((rows, columns), self.entries_mut())
            .expect("the space was sized for it")
    }
}

/// Asks the allocator to keep freed matrices of a few megabytes, for a loop that needs new ones at
/// every step. Faulting their pages in again would take a tenth of its time.
///
/// glibc returns freed memory to the system above a threshold, which it raises to the size of the
/// largest block of up to 32 MB that it has seen freed. The block here is never touched.
pub fn keep_freed_memory() {
    const BLOCK_BYTES: usize = 24 << 20;

    let mut block = Vec::<u8>::new();
    if block.try_reserve_exact(BLOCK_BYTES).is_ok() {
        std::hint::black_box(&mut block);
    }
}

/// Copies contiguous rows without first reading the memory that they overwrite.
#[cfg(target_arch = "x86_64")]
pub(crate) fn copy_past_cache<F: Real>(from: ArrayView2<F>, mut to: ArrayViewMut2<F>) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    for (from, to) in from.outer_iter().zip(to.outer_iter_mut()) {
        let from: &[u8] = bytemuck::cast_slice(from.to_slice().expect("contiguous"));
        let to = to.into_slice().expect("contiguous");

        // Only whole, aligned vectors can be streamed. The two ends are copied in the usual way.
        let (to_head, to_vectors, to_tail) = bytemuck::pod_align_to_mut::<F, __m128i>(to);
        let (from_head, from_rest) = from.split_at(size_of_val(to_head));
        let (from_vectors, from_tail) = from_rest.as_chunks::<{ size_of::<__m128i>() }>();
        bytemuck::cast_slice_mut(to_head).copy_from_slice(from_head);
        bytemuck::cast_slice_mut(to_tail).copy_from_slice(from_tail);

        for (vector, &bytes) in to_vectors.iter_mut().zip(from_vectors) {
            // SAFETY: `vector` is aligned and ours, and the fence comes before any other access.
            unsafe { _mm_stream_si128(vector, bytemuck::cast(bytes)) };
        }
    }
    // SAFETY: every x86-64 processor has this instruction.
    unsafe { _mm_sfence() };
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn copy_past_cache<F: Real>(from: ArrayView2<F>, mut to: ArrayViewMut2<F>) {
    to.assign(&from);
}

/// Asks for huge pages, since faulting in a fresh matrix 4 kB at a time costs more than computing
/// its entries.
#[cfg(target_os = "linux")]
pub(crate) fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;

    let start = bytes.as_ptr().align_offset(HUGE_PAGE_BYTES);
    let Some(pages) = bytes.get_mut(start..) else {
        return;
    };
    let len = pages.len() - pages.len() % HUGE_PAGE_BYTES;
    if len > 0 {
        // SAFETY: the range is page-aligned and ours. The advice changes no contents, and a kernel
        // that declines it leaves ordinary pages.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn prefer_huge_pages(_bytes: &mut [u8]) {}
