//! The regression problem as the solvers see it: merged rows, and targets of unit size.

use mercer_core::CoreError;
use mercer_core::dataset::take;
use mercer_estimator::{EstimatorError, Points};
use mercer_kernels::{GramOperator, Kernel, KernelError, Real, RecomputedGram, points};
use mercer_linalg::{Budget, LinalgError};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::arrays::{largest_magnitude, weighted_mean};
use crate::settings::Settings;
use crate::solution::Solution;
use crate::training_set::TrainingSet;

/// The regression problem for some rows of a training set, with one equation for each site.
///
/// The rows at one site act exactly as a single row with their total weight and their mean target.
/// Merging them shrinks the matrix, and removes the singularity that duplicates cause at λ = 0.
pub(crate) struct System<'a, F: Real> {
    /// Where each equation's site first appears in the dataset, for messages.
    first_rows: Vec<usize>,
    /// The site of each equation, in rising order.
    pub(crate) sites: Vec<usize>,
    pub(crate) points: Points<'a, F>,
    pub(crate) weights: Array1<f64>,
    /// The mean targets less `offset` and over `scale`, so that no solver meets extreme values.
    pub(crate) targets: Array2<f64>,
    pub(crate) offset: Array1<f64>,
    pub(crate) scale: Array1<f64>,
    pub(crate) has_intercept: bool,
    /// A solver that factorises the Gram matrix also gives the leverages of so many equations at the end.
    pub(crate) wanted_leverages: usize,
}

/// A row of a training set, and a factor on its weight.
#[derive(Clone, Copy)]
pub(crate) struct WeightedRow {
    pub(crate) row: usize,
    pub(crate) factor: f64,
}

impl WeightedRow {
    pub(crate) fn once(row: usize) -> Self {
        Self { row, factor: 1.0 }
    }
}

impl<'a, F: Real> System<'a, F> {
    /// The problem for all the rows.
    pub(crate) fn new(training: &'a TrainingSet<F>, settings: &Settings) -> Self {
        Self::with_targets(training, training.targets.view(), settings)
    }

    /// The problem for these rows, which may repeat.
    pub(crate) fn of_rows(
        training: &'a TrainingSet<F>,
        rows: &[usize],
        settings: &Settings,
    ) -> Self {
        let rows = rows.iter().copied().map(WeightedRow::once);
        Self::weighted(training, rows, training.targets.view(), settings)
    }

    /// The problem for all the rows, with other targets in place of their own.
    pub(crate) fn with_targets(
        training: &'a TrainingSet<F>,
        targets: ArrayView2<F>,
        settings: &Settings,
    ) -> Self {
        let rows = (0..training.row_count()).map(WeightedRow::once);
        Self::weighted(training, rows, targets, settings)
    }

    /// The problem for any reweighting of the rows. `targets` has a row for each training row.
    pub(crate) fn weighted(
        training: &'a TrainingSet<F>,
        rows: impl Iterator<Item = WeightedRow>,
        targets: ArrayView2<F>,
        settings: &Settings,
    ) -> Self {
        let mut weights = Array1::zeros(training.site_count());
        let mut means = Array2::<f64>::zeros((weights.len(), targets.ncols()));
        for WeightedRow { row, factor } in rows.filter(|row| row.factor > 0.0) {
            let site = training.rows.sites[row];
            let weight = factor * training.rows.weights[row];
            weights[site] += weight;
            let share = weight / weights[site];
            // A running mean leaves equal targets exactly as they are.
            means
                .row_mut(site)
                .zip_mut_with(&targets.row(row), |mean, target| {
                    *mean += (target.widen() - *mean) * share;
                });
        }

        let sites: Vec<_> = (0..weights.len())
            .filter(|&site| weights[site] > 0.0)
            .collect();
        let weights = take(weights.view(), &sites);
        let means = points::select(means.view(), &sites);

        let offset = if settings.intercept {
            weighted_mean(means.view(), weights.view())
        } else {
            Array1::zeros(means.ncols())
        };
        let centred = means - &offset;
        let scale = centred.map_axis(Axis(0), |targets| {
            largest_magnitude(targets).max(f64::MIN_POSITIVE)
        });

        Self {
            first_rows: sites
                .iter()
                .map(|&site| training.rows.first_rows[site])
                .collect(),
            points: Points::select(training.points(), &sites),
            sites,
            weights,
            targets: centred / &scale,
            offset,
            scale,
            has_intercept: settings.intercept,
            wanted_leverages: 0,
        }
    }

    /// The same problem with other coordinates for its sites, which must be in standard layout.
    pub(crate) fn with_points<G: Real>(&self, points: Array2<G>) -> System<'static, G> {
        System {
            first_rows: self.first_rows.clone(),
            sites: self.sites.clone(),
            points: Points::owned(points),
            weights: self.weights.clone(),
            targets: self.targets.clone(),
            offset: self.offset.clone(),
            scale: self.scale.clone(),
            has_intercept: self.has_intercept,
            wanted_leverages: 0,
        }
    }

    /// Only these equations, given in rising order. Their targets are not centred or scaled anew.
    pub(crate) fn restricted(&self, equations: &[usize]) -> System<'_, F> {
        System {
            first_rows: equations.iter().map(|&i| self.first_rows[i]).collect(),
            sites: equations.iter().map(|&i| self.sites[i]).collect(),
            points: Points::select(self.points.view(), equations),
            weights: self.weights.select(Axis(0), equations),
            targets: points::select(self.targets.view(), equations),
            offset: self.offset.clone(),
            scale: self.scale.clone(),
            has_intercept: self.has_intercept,
            wanted_leverages: 0,
        }
    }

    /// The number of equations.
    pub(crate) fn order(&self) -> usize {
        self.sites.len()
    }

    pub(crate) fn target_count(&self) -> usize {
        self.targets.ncols()
    }

    /// The diagonal λ/w that the penalty adds to the Gram matrix.
    pub(crate) fn diagonal_shift(&self, lambda: f64) -> Array1<f64> {
        lambda / &self.weights
    }

    /// What turns a weighted sum into the mean that the intercept takes up. It is 0 without one.
    pub(crate) fn centring_factor(&self) -> f64 {
        if self.has_intercept {
            self.weights.sum().recip()
        } else {
            0.0
        }
    }

    /// The operator through which a solver reaches the Gram matrix of `kernel` at the sites.
    pub(crate) fn operator<'b>(&'b self, kernel: &'b dyn Kernel<F>) -> RecomputedGram<'b, F> {
        RecomputedGram::new(kernel, self.points.view())
    }

    /// All of `gram` in `f64`, for the decompositions that handle ill-conditioned matrices.
    pub(crate) fn dense_in_f64(
        &self,
        gram: &dyn GramOperator<F>,
        budget: Budget,
    ) -> Result<Array2<f64>, EstimatorError> {
        let dense = gram.tiles().cast().to_dense_symmetric(budget);
        dense.map_err(|error| self.blame_pair(error))
    }

    /// The best intercept for a function, whose `values` at the sites are computed only if needed.
    pub(crate) fn best_intercept(&self, values: impl FnOnce() -> Array2<f64>) -> Array1<f64> {
        if self.has_intercept {
            let residuals = &self.targets - values();
            weighted_mean(residuals.view(), self.weights.view())
        } else {
            Array1::zeros(self.target_count())
        }
    }

    /// Makes an error that names an equation name its row of the dataset instead.
    pub(crate) fn blame(&self, error: impl Into<KernelError>) -> EstimatorError {
        let first_row =
            |equation: usize| self.first_rows.get(equation).copied().unwrap_or(equation);
        error.into().map_row(first_row).into()
    }

    /// Of the two sites at a Gram entry that is not finite, blames the one further from the origin.
    pub(crate) fn blame_pair(&self, error: LinalgError) -> EstimatorError {
        let points = self.points.view();
        let size = |equation| {
            points
                .row(equation)
                .fold(F::zero(), |size, x| size.max(x.abs()))
        };
        match error {
            LinalgError::NotFinite { row, column } if size(column) > size(row) => {
                self.blame(CoreError::Overflow { row: column })
            }
            other => self.blame(other),
        }
    }

    /// Converts a solution back to the units and the float type of the dataset's targets.
    pub(crate) fn restore(&self, solution: Solution) -> Result<Solution<F>, EstimatorError> {
        let restored = Solution {
            coefficients: solution.coefficients * &self.scale,
            intercept: solution.intercept * &self.scale + &self.offset,
            ..solution
        };
        restored.cast()
    }
}
