//! Sums of kernel rows, which are cached where they are dear to compute. Each row is kept in parts, one for
//! each segment of the cases, so that all the problems of a class share that class's parts.

use std::ops::Range;

use mercer_estimator::KernelCost;
use mercer_kernels::{Budget, GramOperator, Indices, KernelError, Real};
use mercer_linalg::{Aligned, simd};
use ndarray::Array2;
use rayon::prelude::*;

use crate::cache::Cache;
use crate::dual::Dual;

/// The most rows and columns of the Gram matrix that are computed as one tile.
pub(crate) const TILE_SIDE: usize = 240;
/// A larger cache costs as much in page faults as it saves.
const MOST_BYTES: u64 = 2 << 30;

const FEWEST_ROWS: usize = 8;

/// A multiple of the kernel row of one case.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Term {
    pub(crate) case: usize,
    pub(crate) amount: f64,
}

/// The rows of the cases' Gram matrix.
pub(crate) struct KernelRows<'a, F> {
    gram: &'a dyn GramOperator<F>,
    /// The cases that a row has an entry for. A segment is a range of these.
    columns: Indices<'a>,
    segments: Vec<Segment<F>>,
    cost: KernelCost,
    budget: Budget,
}

/// The part of the [`KernelRows`] that one problem uses.
pub(crate) struct Share<'a, F> {
    /// The Gram matrix of all the cases.
    pub(crate) gram: &'a dyn GramOperator<F>,
    /// This problem's part of what the caches leave of the budget.
    pub(crate) spare_budget: Budget,
    columns: Indices<'a>,
    segments: Vec<&'a mut Segment<F>>,
    cost: KernelCost,
    /// Space for a sum of rows, with an entry for every case.
    sums: Vec<f64>,
}

struct Segment<F> {
    columns: Range<usize>,
    cache: Option<Cache<F>>,
}

impl<'a, F: Real> KernelRows<'a, F> {
    /// Its caches start empty, and take up to half of the budget.
    pub(crate) fn new(
        gram: &'a dyn GramOperator<F>,
        segments: &[Range<usize>],
        cost: KernelCost,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let order: usize = segments.iter().map(Range::len).sum();
        let row_bytes: u64 = segments.iter().map(Cache::<F>::row_bytes).sum();
        let affordable = match budget.allow(2 * row_bytes * order as u64) {
            Ok(()) => order,
            Err(_) => (budget.limit() / 2 / row_bytes) as usize,
        };
        let rows = affordable
            .min((MOST_BYTES / row_bytes) as usize)
            .max(FEWEST_ROWS);
        let is_cached = cost.is_worth_storing(row_bytes * order as u64);
        if is_cached {
            budget.allow(row_bytes * rows as u64)?;
        }

        let segment_of = |columns: &Range<usize>| {
            let cache = is_cached.then(|| Cache::new(columns.clone(), rows, budget));
            Ok(Segment {
                columns: columns.clone(),
                cache: cache.transpose()?,
            })
        };
        Ok(Self {
            gram,
            columns: Indices::All,
            segments: segments
                .iter()
                .map(segment_of)
                .collect::<Result<_, KernelError>>()?,
            cost,
            budget,
        })
    }

    /// A share for each of these problems, no two of which may have a segment in common.
    pub(crate) fn share(&mut self, duals: &[Dual]) -> Vec<Share<'_, F>> {
        let spare_budget = Budget::bytes(self.budget.limit() / 2 / duals.len().max(1) as u64);
        let mut unclaimed: Vec<_> = self.segments.iter_mut().map(Some).collect();
        let mut shares = Vec::new();
        for dual in duals {
            let claim = |&segment: &usize| unclaimed[segment].take().expect("disjoint problems");
            shares.push(Share {
                gram: self.gram,
                spare_budget,
                columns: self.columns,
                segments: dual.segments.iter().map(claim).collect(),
                cost: self.cost,
                sums: vec![0.0; self.gram.order()],
            });
        }
        shares
    }
}

impl<'a, F: Real> Share<'a, F> {
    /// The rows of these rising `cases` among themselves, as one segment.
    pub(crate) fn among<'b>(&self, cases: &'b [usize]) -> Result<KernelRows<'b, F>, KernelError>
    where
        'a: 'b,
    {
        let all = 0..cases.len();
        Ok(KernelRows {
            columns: Indices::Only(cases),
            ..KernelRows::new(self.gram, &[all], self.cost, self.spare_budget)?
        })
    }

    /// The sum of `terms`, whose cases must differ. Only the entries of this share's cases are set.
    pub(crate) fn sum_rows(&mut self, terms: &[Term]) -> &[f64] {
        if self.cost == KernelCost::Sparse {
            let cases: Vec<_> = terms.iter().map(|term| term.case).collect();
            let amounts = Array2::from_shape_fn((terms.len(), 1), |(term, _)| terms[term].amount);
            self.sums = self
                .gram
                .columns_times(&cases, &amounts)
                .into_iter()
                .collect();
            return &self.sums;
        }
        for Segment { columns, cache } in self.segments.iter_mut().map(|segment| &mut **segment) {
            let sums = &mut self.sums[columns.clone()];
            sums.fill(0.0);
            match cache {
                Some(cache) => cache.add_rows(self.gram, self.columns, terms, sums),
                None => add_fresh_rows(self.gram, self.columns, columns.start, terms, sums),
            }
        }
        if let Indices::Only(cases) = self.columns {
            // No case's number is less than its place, so going backwards overwrites nothing unread.
            for (place, &case) in cases.iter().enumerate().rev() {
                self.sums[case] = self.sums[place];
            }
        }
        &self.sums
    }
}

/// Computes the `terms` from the `first` of the `columns` on, and adds them to `sums`.
fn add_fresh_rows<F: Real>(
    gram: &dyn GramOperator<F>,
    columns: Indices,
    first: usize,
    terms: &[Term],
    sums: &mut [f64],
) {
    /// A tile of so many rows stays in the processor's nearest caches.
    const ROWS_AT_ONCE: usize = 96;

    let cases: Vec<_> = terms.iter().map(|term| term.case).collect();
    let rows = gram.submatrix(Indices::Only(&cases), columns);
    sums.par_chunks_mut(TILE_SIDE).enumerate().for_each_init(
        || Aligned::new(ROWS_AT_ONCE.min(terms.len()) * TILE_SIDE),
        |scratch, (strip, sums)| {
            let left = first + strip * TILE_SIDE;
            for (number, terms) in terms.chunks(ROWS_AT_ONCE).enumerate() {
                let top = number * ROWS_AT_ONCE;
                let mut tile = scratch.matrix(terms.len(), sums.len());
                rows.fill_block(
                    top..top + terms.len(),
                    left..left + sums.len(),
                    tile.view_mut(),
                );
                let entries = tile.as_slice().expect("standard layout");
                add_multiples(sums, terms, entries.chunks(tile.ncols()));
            }
        },
    );
}

/// Adds the start of each row to `sums`, times the amount of its term.
pub(crate) fn add_multiples<'a, F: Real>(
    sums: &mut [f64],
    terms: &[Term],
    rows: impl Iterator<Item = &'a [F]>,
) {
    simd::add_multiples(sums, terms.iter().map(|term| term.amount).zip(rows));
}
