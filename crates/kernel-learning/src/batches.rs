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
/// A random batch takes a group's sites in runs of so many, so that it shows how alike they are and
/// still has several groups.
const SITES_PER_RUN: usize = 16;

pub(crate) struct Batches<'a, F> {
    points: ArrayView2<'a, F>,
    /// The group of each site, if groups are left out whole.
    groups: Option<&'a [usize]>,
    generator: ChaCha8Rng,
    /// All the sites in a random order, which is drawn anew when they run out.
    order: Vec<usize>,
    taken: usize,
    pool: Vec<usize>,
    coordinates: Array2<F>,
    neighborhoods: usize,
}

impl<'a, F: Real> Batches<'a, F> {
    pub(crate) fn new(points: ArrayView2<'a, F>, groups: Option<&'a [usize]>, seed: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let mut order: Vec<_> = (0..points.nrows()).collect();
        order.shuffle(&mut generator);
        let mut batches = Self {
            points,
            groups,
            generator,
            pool: order[..order.len().min(POOL_SITES)].to_vec(),
            order,
            taken: 0,
            coordinates: Array2::zeros((0, 0)),
            neighborhoods: 0,
        };
        batches.gather_groups();
        batches
    }

    /// Turns the random order of the sites into a random order of runs, each from one group.
    fn gather_groups(&mut self) {
        let Some(groups) = self.groups else { return };
        self.order.sort_by_key(|&site| groups[site]);
        let whole_groups = self
            .order
            .chunk_by(|&first, &second| groups[first] == groups[second]);
        let mut runs: Vec<_> = whole_groups
            .flat_map(|group| group.chunks(SITES_PER_RUN))
            .collect();
        runs.shuffle(&mut self.generator);
        self.order = runs.concat();
    }

    /// Whether most of these sites are in one group, which then has too few others to be predicted from.
    fn is_one_group(&self, sites: &[usize]) -> bool {
        let Some(groups) = self.groups else {
            return false;
        };
        let mut own: Vec<_> = sites.iter().map(|&site| groups[site]).collect();
        own.sort_unstable();
        own.chunk_by(PartialEq::eq)
            .any(|group| 2 * group.len() > sites.len())
    }

    /// So many random sites. Every site is taken once before any is taken twice.
    pub(crate) fn random(&mut self, size: usize) -> Vec<usize> {
        let size = size.min(self.order.len());
        if self.taken + size > self.order.len() {
            self.order.shuffle(&mut self.generator);
            self.gather_groups();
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
        let sites: Vec<_> = nearest[..size].iter().map(|&(_, &site)| site).collect();
        if self.is_one_group(&sites) {
            return self.random(size);
        }
        sites
    }
}
