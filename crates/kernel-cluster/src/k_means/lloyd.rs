//! Lloyd's iteration. It measures only the sites that the means may have come near enough to move, and
//! updates the means only for the sites that did move.
//!
//! - Lloyd, 1982, "Least squares quantization in PCM".
//! - Hamerly, 2010, "Making k-means even faster".

use mercer_estimator::{EstimatorError, FunctionSpace, Options};
use mercer_kernels::{Budget, Real};
use ndarray::Array1;
use rayon::prelude::*;

use super::sums::{Means, Move, Sums};

/// Weighted sites in feature space, to be put into clusters.
pub(super) struct Lloyd<'a, F: Real> {
    pub(super) space: FunctionSpace<'a, F>,
    /// k(x, x) at each site.
    pub(super) diagonal: Array1<f64>,
    pub(super) weights: Array1<f64>,
    pub(super) clusters: usize,
}

/// The progress of one restart.
pub(super) struct Run {
    pub(super) labels: Vec<usize>,
    /// The objective at each iteration so far.
    pub(super) objectives: Vec<f64>,
    pub(super) converged: bool,
}

/// A restart that is under way.
struct Progress {
    run: Run,
    sums: Sums,
    means: Means,
    /// For each site, at least how much nearer its own mean is than any other.
    leads: Vec<f64>,
}

impl<'a, F: Real> Lloyd<'a, F> {
    pub(super) fn new(
        space: FunctionSpace<'a, F>,
        weights: Array1<f64>,
        clusters: usize,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        Ok(Self {
            diagonal: space.diagonal(budget)?,
            space,
            weights,
            clusters,
        })
    }

    /// The means of the clusters of a labelling.
    pub(super) fn means(&self, labels: &[usize]) -> Means {
        Sums::of(labels, &self.space, &self.weights, self.clusters).means()
    }

    /// Iterates from each labelling in `starts` until it stops changing.
    pub(super) fn iterate(
        &self,
        starts: Vec<Vec<usize>>,
        max_iterations: usize,
        options: &Options,
    ) -> Result<Vec<Run>, EstimatorError> {
        let labellings: Vec<_> = starts.iter().map(Vec::as_slice).collect();
        let all_sums = Sums::of_each(&labellings, &self.space, &self.weights, self.clusters);
        let total_square = self.weights.dot(&self.diagonal);

        let finish = |(labels, sums): (Vec<usize>, Sums)| {
            let mut progress = Progress {
                leads: vec![0.0; labels.len()],
                run: Run {
                    labels,
                    objectives: Vec::new(),
                    converged: false,
                },
                means: sums.means(),
                sums,
            };
            for iteration in 1..=max_iterations {
                let explained = progress.sums.weights.dot(&progress.means.squared_norms);
                progress
                    .run
                    .objectives
                    .push((total_square - explained).max(0.0));
                let moves = self.reassign(&mut progress);
                progress.run.converged = moves.is_empty();
                options.report(iteration, None)?;
                // A run ends with the labels whose objective is known.
                if moves.is_empty() || iteration == max_iterations {
                    break;
                }
                self.apply(&moves, &mut progress);
            }
            Ok(progress.run)
        };
        starts
            .into_par_iter()
            .zip(all_sums)
            .with_max_len(1)
            .map(finish)
            .collect()
    }

    /// The moves that take each site to the nearest mean. It renews the leads of the sites that it measures.
    fn reassign(&self, progress: &mut Progress) -> Vec<Move> {
        let Progress {
            run, means, leads, ..
        } = progress;
        let doubtful: Vec<_> = (0..leads.len())
            .filter(|&site| leads[site] <= 0.0)
            .collect();
        let values = self.space.values_at(&doubtful, &means.image);
        let values = values.as_slice().expect("standard layout");
        let squared_norms = means.squared_norms.as_slice().expect("standard layout");

        let mut moves = Vec::new();
        for (&site, values) in doubtful.iter().zip(values.chunks_exact(self.clusters)) {
            // This is the squared distance less k(x, x).
            let cost_of = |cluster: usize| squared_norms[cluster] - 2.0 * values[cluster];
            let (least, second) = two_least((0..self.clusters).map(cost_of));
            let distance_at = |cost: f64| (self.diagonal[site] + cost).max(0.0).sqrt();

            // A gain within rounding is none, or a row could go back and forth for ever.
            let rounding = 4.0 * F::epsilon().widen() * self.diagonal[site];
            leads[site] = distance_at(second - rounding) - distance_at(least + rounding);
            let from = run.labels[site];
            if least < cost_of(from) - rounding {
                let to = (0..self.clusters).position(|cluster| cost_of(cluster) == least);
                moves.push(Move {
                    site,
                    from,
                    to: to.expect("one has the least"),
                });
            }
        }
        moves
    }

    fn apply(&self, moves: &[Move], progress: &mut Progress) {
        let Progress {
            run,
            sums,
            means,
            leads,
        } = progress;
        for moved in moves {
            run.labels[moved.site] = moved.to;
        }
        if self.fill_empty_clusters(&mut run.labels, means) {
            *sums = Sums::of(&run.labels, &self.space, &self.weights, self.clusters);
            *means = sums.means();
            leads.fill(0.0);
            return;
        }
        sums.update(moves, &run.labels, &self.space, &self.weights);

        let earlier = std::mem::replace(means, sums.means());
        let shifts = means.distances_to(&earlier);
        let (greatest, second) = two_least(shifts.iter().map(|shift| -shift));
        let loss_of = |&shift: &f64| shift - if shift == -greatest { second } else { greatest };
        let losses: Vec<_> = shifts.iter().map(loss_of).collect();
        for (lead, &label) in leads.iter_mut().zip(&run.labels) {
            *lead -= losses[label];
        }
    }

    /// Gives each empty cluster the site that costs most, which can only lower the objective. Returns
    /// whether there was any.
    fn fill_empty_clusters(&self, labels: &mut [usize], means: &Means) -> bool {
        if (0..self.clusters).all(|cluster| labels.contains(&cluster)) {
            return false;
        }
        let values = self.space.values(&means.image);
        let mut sizes = vec![0; self.clusters];
        let mut costs = Vec::with_capacity(labels.len());
        for (site, &label) in labels.iter().enumerate() {
            sizes[label] += 1;
            let squared_distance =
                self.diagonal[site] - 2.0 * values[[site, label]] + means.squared_norms[label];
            costs.push(self.weights[site] * squared_distance);
        }
        while let Some(empty) = sizes.iter().position(|&size| size == 0) {
            let costliest = (0..labels.len())
                .filter(|&site| sizes[labels[site]] > 1)
                .max_by(|&a, &b| costs[a].total_cmp(&costs[b]))
                .expect("there are as many sites as clusters");
            sizes[labels[costliest]] -= 1;
            labels[costliest] = empty;
            sizes[empty] = 1;
        }
        true
    }
}

/// The least of some values and the next, found without branches.
fn two_least(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let mut least = f64::INFINITY;
    let mut second = f64::INFINITY;
    for value in values {
        let greater = if value > least { value } else { least };
        second = if greater < second { greater } else { second };
        least = if value < least { value } else { least };
    }
    (least, second)
}

#[cfg(test)]
mod tests {
    use mercer_kernels::{FeatureUse, Form, Linear};
    use ndarray::array;

    use super::*;

    #[test]
    fn an_emptied_cluster_takes_the_costliest_site() {
        let x = array![[0.0], [1.0], [11.0], [13.0]];
        let kernel = Linear::new();
        let options = Options::default();
        let space = FunctionSpace::new(
            Form::Dual(&kernel),
            x.view(),
            FeatureUse::Rows,
            options.budget,
        );
        let lloyd = Lloyd::new(space.unwrap(), Array1::ones(4), 3, options.budget).unwrap();

        // The first cluster has its mean at 6, and loses both of its sites.
        let runs = lloyd.iterate(vec![vec![1, 0, 0, 2]], 9, &options).unwrap();
        assert_eq!(runs[0].labels, [1, 1, 0, 2]);
        assert_eq!(runs[0].objectives, [50.0, 0.5]);
    }
}
