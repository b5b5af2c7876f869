//! The sum of each cluster in feature space, which follows the sites that move.

use mercer_estimator::FunctionSpace;
use mercer_kernels::Real;
use ndarray::{Array1, Array2, Axis, Zip, s};

/// Sums are made afresh once a cluster has under this share of the weight that has left it, since they
/// are then mostly what has cancelled.
const LEAST_SHARE_LEFT: f64 = 1e-3;

/// A site that changes its cluster.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) site: usize,
    pub(super) from: usize,
    pub(super) to: usize,
}

/// Σ w φ(x) over each cluster, with a column or an entry for each.
#[derive(Clone)]
pub(super) struct Sums {
    coefficients: Array2<f64>,
    image: Array2<f64>,
    pub(super) weights: Array1<f64>,
    /// The weight that has left each cluster since the sums were made.
    departed: Array1<f64>,
}

/// The means of some clusters in feature space, with a column or an entry for each.
pub(super) struct Means {
    pub(super) coefficients: Array2<f64>,
    /// The [image](FunctionSpace::image) of the coefficients.
    pub(super) image: Array2<f64>,
    pub(super) squared_norms: Array1<f64>,
}

impl Sums {
    pub(super) fn of<F: Real>(
        labels: &[usize],
        space: &FunctionSpace<F>,
        weights: &Array1<f64>,
        clusters: usize,
    ) -> Self {
        Self::of_each(&[labels], space, weights, clusters).remove(0)
    }

    /// Those of each labelling, from one pass over the kernel.
    pub(super) fn of_each<F: Real>(
        labellings: &[&[usize]],
        space: &FunctionSpace<F>,
        weights: &Array1<f64>,
        clusters: usize,
    ) -> Vec<Self> {
        let mut members = Array2::zeros((weights.len(), labellings.len() * clusters));
        for (site, mut members) in members.outer_iter_mut().enumerate() {
            for (run, labels) in labellings.iter().enumerate() {
                members[run * clusters + labels[site]] = weights[site];
            }
        }
        let totals = members.sum_axis(Axis(0));
        let coefficients = space.combine(&members);
        let image = space.image(&coefficients);

        let of_run = |run: usize| {
            let columns = run * clusters..(run + 1) * clusters;
            Self {
                coefficients: coefficients.slice(s![.., columns.clone()]).to_owned(),
                image: image.slice(s![.., columns.clone()]).to_owned(),
                weights: totals.slice(s![columns]).to_owned(),
                departed: Array1::zeros(clusters),
            }
        };
        (0..labellings.len()).map(of_run).collect()
    }

    /// Follows the `moves`, which led to these `labels`.
    pub(super) fn update<F: Real>(
        &mut self,
        moves: &[Move],
        labels: &[usize],
        space: &FunctionSpace<F>,
        weights: &Array1<f64>,
    ) {
        let clusters = self.weights.len();
        let mut changes = Array2::zeros((moves.len(), clusters));
        for (row, &Move { site, from, to }) in moves.iter().enumerate() {
            changes[[row, from]] = -weights[site];
            changes[[row, to]] = weights[site];
            self.weights[from] -= weights[site];
            self.weights[to] += weights[site];
            self.departed[from] += weights[site];
        }

        if Zip::from(&self.weights)
            .and(&self.departed)
            .all(|left, departed| *left > LEAST_SHARE_LEFT * departed)
        {
            let sites: Vec<_> = moves.iter().map(|moved| moved.site).collect();
            space.add_at(&sites, &changes, &mut self.coefficients, &mut self.image);
        } else {
            *self = Self::of(labels, space, weights, clusters);
        }
    }

    pub(super) fn means(&self) -> Means {
        let coefficients = &self.coefficients / &self.weights;
        let image = &self.image / &self.weights;
        Means {
            squared_norms: (&coefficients * &image).sum_axis(Axis(0)),
            coefficients,
            image,
        }
    }
}

impl Means {
    /// The distance from each mean to its cluster's in `others`.
    pub(super) fn distances_to(&self, others: &Self) -> Array1<f64> {
        let products = (&self.coefficients - &others.coefficients) * (&self.image - &others.image);
        products.sum_axis(Axis(0)).abs().sqrt()
    }
}
