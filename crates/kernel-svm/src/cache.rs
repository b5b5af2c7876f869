//! The cache of kernel rows over one range of cases.

use std::num::NonZeroUsize;
use std::ops::Range;

use lru::LruCache;
use mercer_kernels::{Budget, GramOperator, Indices, KernelError, Real};
use mercer_linalg::Aligned;
use ndarray::Array2;
use rayon::prelude::*;

use crate::kernel_rows::{TILE_SIDE, Term, add_multiples};

/// The most recently used rows over one range of columns. The range is cut into strips, each a task for a
/// thread.
pub(crate) struct Cache<F> {
    columns: Range<usize>,
    /// The slot that holds the row of each cached case.
    slots: LruCache<usize, usize>,
    /// A row for each strip, which has the strip's part of every slot in turn.
    values: Array2<F>,
}

/// Where the rows of some terms are cached, and which of them must first be computed.
#[derive(Default)]
struct Placement {
    slots: Vec<usize>,
    missing_cases: Vec<usize>,
    missing_slots: Vec<usize>,
}

impl<F: Real> Cache<F> {
    /// The memory that each cached row takes.
    pub(crate) fn row_bytes(columns: &Range<usize>) -> u64 {
        (strip_count(columns) * strip_width(columns) * size_of::<F>()) as u64
    }

    pub(crate) fn new(
        columns: Range<usize>,
        rows: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        Ok(Self {
            slots: LruCache::new(NonZeroUsize::new(rows).expect("a cache has some rows")),
            values: budget.zeros(strip_count(&columns), strip_width(&columns) * rows)?,
            columns,
        })
    }

    /// Adds `terms`, whose cases must differ, to `sums`. The cache's range is one of the `columns`.
    pub(crate) fn add_rows(
        &mut self,
        gram: &dyn GramOperator<F>,
        columns: Indices,
        terms: &[Term],
        sums: &mut [f64],
    ) {
        for terms in terms.chunks(self.slots.cap().get()) {
            self.add_batch(gram, columns, terms, sums);
        }
    }

    /// Finds a slot for each term, taking those that were least recently used for missing rows.
    fn place(&mut self, terms: &[Term]) -> Placement {
        // A row that is about to be used must not make room for another.
        for term in terms {
            self.slots.promote(&term.case);
        }
        let mut placement = Placement::default();
        for term in terms {
            if let Some(&slot) = self.slots.get(&term.case) {
                placement.slots.push(slot);
                continue;
            }
            let slot = self.free_slot();
            self.slots.put(term.case, slot);
            placement.slots.push(slot);
            placement.missing_cases.push(term.case);
            placement.missing_slots.push(slot);
        }
        placement
    }

    fn free_slot(&mut self) -> usize {
        if self.slots.len() < self.slots.cap().get() {
            return self.slots.len();
        }
        let (_, slot) = self.slots.pop_lru().expect("the cache is full");
        slot
    }

    /// Adds `terms`, which must be no more than the slots, to `sums`.
    fn add_batch(
        &mut self,
        gram: &dyn GramOperator<F>,
        columns: Indices,
        terms: &[Term],
        sums: &mut [f64],
    ) {
        let placement = self.place(terms);
        let missing = gram.submatrix(Indices::Only(&placement.missing_cases), columns);
        let tiles_down = placement.missing_cases.len().div_ceil(TILE_SIDE).max(1);
        let height = placement.missing_cases.len().div_ceil(tiles_down).max(1);
        let width = strip_width(&self.columns);
        let first_column = self.columns.start;

        let strips = self.values.outer_iter_mut().into_par_iter();
        strips
            .zip(sums.par_chunks_mut(width))
            .enumerate()
            .for_each_init(
                || Aligned::new(height * width),
                |scratch, (strip, (values, sums))| {
                    let values = values.into_slice().expect("standard layout");
                    let left = first_column + strip * width;
                    let columns = left..left + sums.len();

                    for (number, slots) in placement.missing_slots.chunks(height).enumerate() {
                        let top = number * height;
                        let mut tile = scratch.matrix(slots.len(), columns.len());
                        missing.fill_block(
                            top..top + slots.len(),
                            columns.clone(),
                            tile.view_mut(),
                        );
                        for (row, slot) in tile.outer_iter().zip(slots) {
                            let row = row.to_slice().expect("standard layout");
                            values[slot * width..][..row.len()].copy_from_slice(row);
                        }
                    }

                    let rows = placement.slots.iter().map(|slot| &values[slot * width..]);
                    add_multiples(sums, terms, rows);
                },
            );
    }
}

fn strip_count(columns: &Range<usize>) -> usize {
    columns.len().div_ceil(TILE_SIDE)
}

fn strip_width(columns: &Range<usize>) -> usize {
    columns.len().min(TILE_SIDE)
}
