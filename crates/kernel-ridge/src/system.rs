use mercer_kernels::{Kernel, KernelError, Real, points, tiles};
use mercer_linalg::{Budget, LinalgError, Tiled, first_non_finite};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::RidgeError;
use crate::sample::{Rows, Sample};

/// The regression problem for some rows of a sample, with one equation per site.
///
/// Rows at one site act exactly as a single row with their total weight and their mean target.
/// Merging them shrinks the matrix, and removes the singularity that duplicates cause at λ = 0.
pub(crate) struct System<'a, F: Real> {
    pub(crate) sample: &'a Sample<'a, F>,
    /// The sample's sites that occur, rising.
    pub(crate) sites: Vec<usize>,
    pub(crate) points: Rows<'a, F>,
    pub(crate) weights: Array1<f64>,
    /// The mean targets less `offset` and over `scale`, so that no solver meets extreme values.
    pub(crate) targets: Array2<f64>,
    pub(crate) offset: Array1<f64>,
    pub(crate) scale: Array1<f64>,
    pub(crate) intercept: bool,
}

/// Coefficients, a row per function and a column per target, and an intercept per target.
pub(crate) struct Solution<F = f64> {
    pub(crate) coefficients: Array2<F>,
    pub(crate) intercept: Array1<F>,
}

impl<'a, F: Real> System<'a, F> {
    /// `rows` may repeat.
    pub(crate) fn new(sample: &'a Sample<F>, rows: &[usize], intercept: bool) -> Self {
        let mut weights = Array1::zeros(sample.points.count());
        let mut means = Array2::zeros((weights.len(), sample.targets.ncols()));
        for &row in rows {
            let site = sample.sites[row];
            weights[site] += sample.weights[row];
            let share = sample.weights[row] / weights[site];
            // A running mean leaves equal targets exactly as they are.
            means.row_mut(site).zip_mut_with(&sample.targets.row(row), |mean: &mut f64, y| {
                *mean += (y.widen() - *mean) * share
            });
        }
        let sites: Vec<_> = (0..weights.len()).filter(|&site| weights[site] > 0.0).collect();
        let (weights, means) =
            (weights.select(Axis(0), &sites), points::select(means.view(), &sites));

        let offset = if intercept {
            weighted_mean(means.view(), weights.view())
        } else {
            Array1::zeros(means.ncols())
        };
        let centred = means - &offset;
        let scale =
            centred.fold_axis(Axis(0), f64::MIN_POSITIVE, |largest, y| largest.max(y.abs()));
        let points = Rows::select(sample.points.view(), &sites);
        Self { sample, sites, points, weights, targets: centred / &scale, offset, scale, intercept }
    }

    pub(crate) fn order(&self) -> usize {
        self.sites.len()
    }

    pub(crate) fn gram<'b>(&'b self, kernel: &'b dyn Kernel<F>) -> Tiled<'b, F> {
        tiles(kernel, self.points.view(), self.points.view())
    }

    /// The whole Gram matrix in `f64`, for the decompositions that handle ill-conditioned ones.
    pub(crate) fn wide_gram(
        &self,
        kernel: &dyn Kernel<F>,
        budget: Budget,
    ) -> Result<Array2<f64>, RidgeError> {
        let widened = Tiled::new(self.order(), self.order(), |rows, columns, mut out| {
            let mut block = Array2::zeros(out.dim());
            kernel.block(
                self.points.view().slice(s![rows, ..]),
                self.points.view().slice(s![columns, ..]),
                block.view_mut(),
            );
            out.zip_mut_with(&block, |out, value| *out = value.widen());
        });
        widened.to_dense_symmetric(budget).map_err(|error| self.blame(error))
    }

    /// Kα, in the precision that predictions will have.
    pub(crate) fn fitted(&self, kernel: &dyn Kernel<F>, coefficients: &Array2<f64>) -> Array2<f64> {
        self.gram(kernel).symmetric_times(coefficients.mapv(F::cast).view()).mapv(F::widen)
    }

    /// Names the dataset's row, not the equation, where the kernel is not finite.
    pub(crate) fn blame(&self, error: LinalgError) -> RidgeError {
        match error {
            LinalgError::NotFinite { row, column } => {
                KernelError::Overflow { row: self.sample.first_rows[self.sites[row.max(column)]] }
                    .into()
            }
            other => other.into(),
        }
    }

    /// A solution for the sites here as one for all of the sample's.
    pub(crate) fn spread(&self, solution: Solution) -> Solution {
        let mut coefficients = Array2::zeros((self.sample.points.count(), self.targets.ncols()));
        for (&site, row) in self.sites.iter().zip(solution.coefficients.rows()) {
            coefficients.row_mut(site).assign(&row);
        }
        Solution { coefficients, ..solution }
    }

    /// A solution in the units and the precision of the sample's targets.
    pub(crate) fn restore(&self, solution: Solution) -> Result<Solution<F>, RidgeError> {
        let coefficients = (solution.coefficients * &self.scale).mapv(F::cast);
        let intercept = (solution.intercept * &self.scale + &self.offset).mapv(F::cast);
        if first_non_finite(coefficients.view()).is_some()
            || !intercept.iter().all(|b| b.is_finite())
        {
            return Err(RidgeError::Overflow);
        }
        Ok(Solution { coefficients, intercept })
    }
}

pub(crate) fn weighted_mean(values: ArrayView2<f64>, weights: ArrayView1<f64>) -> Array1<f64> {
    // Measured from the first row, so that a constant column has exactly that mean.
    let first = values.row(0);
    (&weights / weights.sum()).dot(&(&values - &first)) + first
}

/// A vector as a one-column matrix, which broadcasts along rows.
pub(crate) fn column(vector: &Array1<f64>) -> ArrayView2<'_, f64> {
    vector.view().insert_axis(Axis(1))
}
