use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{BootstrapError, BootstrapValidParams, Observer};

/// The rows of one replicate: `rows` draws from `0..rows`, with replacement.
///
/// Each replicate has its own stream of the generator, so it does not depend on the others. Rows
/// of weight 0 are removed before the rest are numbered.
pub fn draw_rows(rows: usize, seed: u64, replicate: usize) -> Vec<usize> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(replicate as u64);
    // Drawn as u64, since a usize would use the generator differently on 32-bit targets.
    (0..rows).map(|_| generator.gen_range(0..rows as u64) as usize).collect()
}

/// The resamples of one bootstrap, as a [`SharedFit`](crate::SharedFit) estimator receives them.
#[derive(Debug)]
pub struct Draws<'a> {
    rows: usize,
    replicates: usize,
    seed: u64,
    observer: &'a Observer,
}

impl<'a> Draws<'a> {
    pub(crate) fn new<P>(params: &'a BootstrapValidParams<P>, rows: usize) -> Self {
        Self { rows, replicates: params.replicates, seed: params.seed, observer: &params.observer }
    }

    /// The number of replicates.
    pub fn replicates(&self) -> usize {
        self.replicates
    }

    /// Calls `fit` on all the rows, and then on each replicate's, at most `at_once` at a time.
    /// The results come in that order.
    pub fn fit_each<T: Send, E: Send>(
        &self,
        at_once: usize,
        fit: impl Fn(&[usize]) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, BootstrapError<E>> {
        // First and alone, so that bad parameters fail once.
        let original = fit(&Vec::from_iter(0..self.rows)).map_err(BootstrapError::Fit)?;

        // A fixed number of workers bounds the memory. Plain work stealing would start a new
        // replicate whenever one waits for its own parallel parts.
        let (next, done, stop) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicBool::new(false));
        let worker = |_| {
            let mut results = Vec::new();
            while !stop.load(Relaxed) {
                let index = next.fetch_add(1, Relaxed);
                if index >= self.replicates {
                    break;
                }
                let mut result = fit(&draw_rows(self.rows, self.seed, index))
                    .map_err(|cause| BootstrapError::Replicate { index, cause });
                let done = done.fetch_add(1, Relaxed) + 1;
                if self.observer.report("bootstrap", done, Some(self.replicates)).is_break() {
                    result = Err(BootstrapError::Cancelled);
                }
                stop.fetch_or(result.is_err(), Relaxed);
                results.push((index, result));
            }
            results
        };
        let workers = at_once.clamp(1, rayon::current_num_threads());
        let mut results: Vec<_> = (0..workers).into_par_iter().flat_map_iter(worker).collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        std::iter::once(Ok(original)).chain(results.into_iter().map(|(_, result)| result)).collect()
    }
}
