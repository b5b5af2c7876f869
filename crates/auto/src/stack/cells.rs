//! A weighted ridge fit on one cell or on many, with the cavities of the held-out sites.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mercer_core::in_workers;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_learning::propagation::Normal;
use mercer_kernels::{
    AnyKernel, GramOperator, LinalgError, RecomputedGram, Tiled, diagonal, points,
};
use mercer_linalg::{add_product, product};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::landmarks::Landmarks;

/// The noise is at least this many roundings of a typical entry of the matrix, times √n.
const LEAST_NOISE: f64 = 8.0;
/// The times that the noise is raised tenfold to make a matrix positive definite.
const MAX_RAISES: i32 = 6;

/// Noisy values of some functions at every site, less the constants that they are around.
pub(super) struct Observed {
    /// A column for each function.
    pub(super) values: Array2<f64>,
    /// The variance of the noise at each site.
    pub(super) noise: Array1<f64>,
}

/// The sites of one exact fit.
pub(super) struct Cell {
    /// Those whose cavities are wanted come last, where the factor gives them at little cost.
    pub(super) sites: Vec<usize>,
    /// The number of sites whose cavities are wanted.
    pub(super) wanted: usize,
}

pub(super) struct CellFit {
    /// A row for each landmark and then for each of the cell's sites, and a column for each function.
    pub(super) coefficients: Array2<f32>,
    /// What the other sites say of each function at each wanted site.
    pub(super) cavities: Array2<Normal>,
}

pub(super) struct Fitter<'a> {
    pub(super) kernel: &'a AnyKernel,
    pub(super) points: ArrayView2<'a, f32>,
    pub(super) options: &'a Options,
}

/// The landmarks with the weights of their features.
pub(super) struct Shared<'a> {
    pub(super) landmarks: &'a Landmarks<'a>,
    pub(super) weights: Array2<f32>,
}

impl Fitter<'_> {
    /// Fits each cell. As many run at once as the budget holds, at `cell_bytes` each.
    pub(super) fn fit_all(
        &self,
        cells: &[Cell],
        observed: &Observed,
        shared: Option<&Shared>,
        cell_bytes: u64,
    ) -> Result<Vec<CellFit>, EstimatorError> {
        let failures = AtomicUsize::new(0);
        let at_once = (self.options.budget.limit() / 2 / cell_bytes.max(1)) as usize;
        let fit = |number: usize| {
            let outcome = self.fit(&cells[number], observed, shared).and_then(|fit| {
                self.options
                    .observer
                    .report("fitting the cells", number, Some(cells.len()))?;
                Ok(fit)
            });
            failures.fetch_add(outcome.is_err().into(), Relaxed);
            outcome
        };
        in_workers(0..cells.len(), at_once, || failures.load(Relaxed) > 0, fit)
            .into_iter()
            .collect()
    }

    pub(super) fn fit(
        &self,
        cell: &Cell,
        observed: &Observed,
        shared: Option<&Shared>,
    ) -> Result<CellFit, EstimatorError> {
        let points = points::select(self.points, &cell.sites);
        let values = points::select(observed.values.view(), &cell.sites);
        let mut residuals = values.mapv(|value| value as f32);
        let mut features = Array2::zeros((cell.sites.len(), 0));
        if let Some(shared) = shared {
            features = shared
                .landmarks
                .features(points.view(), self.options.budget)?;
            residuals -= &product(features.view(), shared.weights.view());
        }

        let (factor, noise) = self.factorise(
            points.view(),
            features.view(),
            observed.noise.select(Axis(0), &cell.sites),
        )?;
        let mut coefficients = factor.solve(residuals);
        let first = cell.sites.len() - cell.wanted;
        let inverse_diagonal = factor.inverse_diagonal_from(first);
        let cavities = Array2::from_shape_fn((cell.wanted, values.ncols()), |(place, function)| {
            let at = [first + place, function];
            let observed = Normal {
                mean: values[at],
                variance: noise[first + place],
            };
            Normal::cavity(
                observed,
                coefficients[at].into(),
                inverse_diagonal[place].into(),
            )
        });

        if let Some(shared) = shared {
            // The remainder is the kernel less the features' part, which goes to the landmarks.
            let weights = &shared.weights - product(features.t(), coefficients.view());
            coefficients = concatenate![
                Axis(0),
                shared.landmarks.coefficients(weights),
                coefficients
            ];
        }
        Ok(CellFit {
            coefficients,
            cavities,
        })
    }

    /// The factor of the Gram matrix less the features' part and plus the noise, and that noise. It is
    /// more than was given where `f32` cannot resolve so little.
    fn factorise(
        &self,
        points: ArrayView2<f32>,
        features: ArrayView2<f32>,
        noise: Array1<f64>,
    ) -> Result<(mercer_kernels::Cholesky<f32>, Array1<f64>), LinalgError> {
        let order = points.nrows();
        let gram = RecomputedGram::new(self.kernel, points.view());
        let entries = gram.tiles();
        let remainder = Tiled::new(order, order, |rows, columns, mut out| {
            entries.fill_block(rows.clone(), columns.clone(), out.view_mut());
            if features.ncols() > 0 {
                add_product(
                    out,
                    -1.0,
                    features.slice(s![rows, ..]),
                    features.slice(s![columns, ..]).t(),
                );
            }
        });
        let probe = points.slice(s![..;order.div_ceil(100), ..]);
        let typical_entry = diagonal(self.kernel, probe).mean().unwrap_or(1.0);
        let least_noise =
            LEAST_NOISE * f64::from(f32::EPSILON * typical_entry) * (order as f64).sqrt();
        let watch = |done, total| self.options.observer.report("fitting", done, Some(total));

        for raises in 0..=MAX_RAISES {
            let noise = noise.mapv(|noise| noise.max(least_noise * 10_f64.powi(raises)).min(1e30));
            let mut matrix = remainder.to_symmetric(self.options.budget)?;
            matrix.add_diagonal(|i| noise[i] as f32);
            match matrix.cholesky(&watch) {
                Err(LinalgError::NotPositiveDefinite) => {}
                outcome => return Ok((outcome?, noise)),
            }
        }
        Err(LinalgError::NotPositiveDefinite)
    }
}
