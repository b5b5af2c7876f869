//! Seeded batches of sites: random ones, and neighbourhoods.
//!
//! A random batch shows how the target varies over the whole table. A neighbourhood is as dense as the
//! table itself, and so shows the fine structure that a fit to all the rows can use.
//!
//! Source: Chen, Zheng, Al Kontar and Raskutti (2022), *Gaussian Process Parameter Estimation Using
//! Mini-batch Stochastic Gradient Descent: Convergence Guarantees and Empirical Benefits*.

use mercer_kernels::{Kernel, Real, points};
use mercer_linalg::simd;
use ndarray::{Array2, ArrayView2};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Neighbours are sought among at most so many sites, so that a step's cost stops growing with n.
const POOL_SITES: usize = 50_000;
/// The kernel's coordinates change slowly, so they serve for so many neighbourhoods.
const USES_OF_COORDINATES: usize = 8;

pub(crate) struct Batches<'a, F> {
    points: ArrayView2<'a, F>,
    generator: ChaCha8Rng,
    /// All the sites in a random order, which is drawn anew when they run out.
    order: Vec<usize>,
    taken: usize,
    pool: Vec<usize>,
    coordinates: Array2<F>,
    neighborhoods: usize,
}

impl<'a, F: Real> Batches<'a, F> {
    pub(crate) fn new(points: ArrayView2<'a, F>, seed: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let mut order: Vec<_> = (0..points.nrows()).collect();
        order.shuffle(&mut generator);
        Self {
            points,
            generator,
            pool: order[..order.len().min(POOL_SITES)].to_vec(),
            order,
            taken: 0,
            coordinates: Array2::zeros((0, 0)),
            neighborhoods: 0,
        }
    }

    /// So many random sites. Every site is taken once before any is taken twice.
    pub(crate) fn random(&mut self, size: usize) -> Vec<usize> {
        let size = size.min(self.order.len());
        if self.taken + size > self.order.len() {
            self.order.shuffle(&mut self.generator);
            self.taken = 0;
        }
        self.taken += size;
        self.order[self.taken - size..self.taken].to_vec()
    }

    /// The sites that are nearest to a random one, in the kernel's own coordinates.
    pub(crate) fn neighborhood(&mut self, size: usize, kernel: &impl Kernel<F>) -> Vec<usize> {
        if size >= self.pool.len() {
            return self.random(size);
        }
        if self.neighborhoods.is_multiple_of(USES_OF_COORDINATES) {
            let pooled = points::select(self.points, &self.pool);
            self.coordinates = kernel.coordinates(pooled.view()).into_owned();
        }
        self.neighborhoods += 1;

        let centre = self
            .coordinates
            .row(self.generator.gen_range(0..self.pool.len()));
        let distances = self
            .coordinates
            .outer_iter()
            .map(|point| simd::squared_distance(centre, point).widen());
        let mut nearest: Vec<_> = distances.zip(&self.pool).collect();
        nearest.select_nth_unstable_by(size, |(first, _), (second, _)| first.total_cmp(second));
        nearest[..size].iter().map(|&(_, &site)| site).collect()
    }
}
