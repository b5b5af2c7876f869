//! Variances, covariances, intervals and samples, in the units and the shape of the targets.

use linfa::dataset::TargetDim;
use mercer_core::{CoreError, TryPredict};
use mercer_estimator::{EstimatorError, as_columns};
use mercer_kernels::{Basis, Budget, Kernel, Real};
use mercer_linalg::{Eigen, product};
use ndarray::{Array, Array2, ArrayBase, ArrayView2, Axis, Data, Dimension, Ix1, Ix2, aview1};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::model::GaussianProcess;

/// The samples that are drawn with one matrix product.
const SAMPLES_AT_ONCE: usize = 768;

/// What a variance, an interval or a sample is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    /// The underlying function, with its intercept and without noise.
    Function,
    /// A new observation of weight 1, which is the function plus the model's
    /// [`noise`](GaussianProcess::noise).
    Observation,
}

/// The posterior mean with a central interval at each row, all shaped like the predictions.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CredibleBand<F, I: Dimension = Ix1> {
    /// The posterior mean.
    pub estimate: Array<F, I>,
    /// The lower end of each interval.
    pub lower: Array<F, I>,
    /// The upper end of each interval.
    pub upper: Array<F, I>,
}

impl<F: Real, K: Kernel<F>, B: Basis<F, K>, I: TargetDim> GaussianProcess<F, K, B, I> {
    /// The posterior variance at each row, shaped like the predictions. It is never negative.
    ///
    /// A variance too large for the float type is an error. Its
    /// [`standard_deviation`](Self::standard_deviation) may still be in range.
    pub fn variance(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        quantity: Quantity,
    ) -> Result<Array<F, I>, EstimatorError> {
        let variances = self.unit_variances(records.view(), quantity)?;
        self.tabulate(records.nrows(), |row, target| {
            variances[[row, target]] * self.amplitudes[target] * self.amplitudes[target]
        })
    }

    /// The posterior standard deviation at each row, shaped like the predictions.
    pub fn standard_deviation(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        quantity: Quantity,
    ) -> Result<Array<F, I>, EstimatorError> {
        let deviations = self.unit_variances(records.view(), quantity)?.sqrt();
        self.tabulate(records.nrows(), |row, target| {
            deviations[[row, target]] * self.amplitudes[target]
        })
    }

    /// The central interval that holds the `quantity` with the posterior probability `level`, such
    /// as 0.9, at each row on its own.
    pub fn band(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        level: f64,
        quantity: Quantity,
    ) -> Result<CredibleBand<F, I>, EstimatorError> {
        let is_valid = level > 0.0 && level < 1.0;
        CoreError::require(is_valid, "the level", level, "between 0 and 1")?;
        // The lower tail keeps its digits when the level is near 1.
        let quantile = -Normal::standard().inverse_cdf((1.0 - level) / 2.0);

        let deviations = self.unit_variances(records.view(), quantity)?.sqrt();
        let estimate = self.try_predict(records)?;
        let means = as_columns(estimate.view());
        let curve = |multiple: f64| {
            self.tabulate(records.nrows(), |row, target| {
                means[[row, target]].widen()
                    + multiple * deviations[[row, target]] * self.amplitudes[target]
            })
        };
        Ok(CredibleBand {
            lower: curve(-quantile)?,
            upper: curve(quantile)?,
            estimate,
        })
    }

    /// The posterior covariance between the rows. Its shape is rows × rows, with a last axis for
    /// the targets if those are a matrix.
    pub fn covariance(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        quantity: Quantity,
    ) -> Result<Array<F, I::Larger>, EstimatorError> {
        let covariance = self.unit_covariance(records.view(), quantity)?;
        let errors = self.unit_errors(records.view())?;
        let rows = records.nrows();
        let targets = self.amplitudes.len();

        let mut scaled = self.budget.zeros(rows * rows, targets)?;
        for ((pair, target), entry) in scaled.indexed_iter_mut() {
            let row = pair / rows;
            let amplitude = self.amplitudes[target];
            let other = pair % rows;
            let unit_entry =
                covariance[[row, other]] + errors[[row, target]] * errors[[other, target]];
            *entry = narrow(unit_entry * amplitude * amplitude, row)?;
        }
        Ok(reshape(scaled, &[rows, rows, targets])?)
    }

    /// Draws `count` joint samples from the posterior at the rows. The shape is `count` × rows,
    /// with a last axis for the targets if those are a matrix.
    ///
    /// The same `seed` gives the same samples. The time grows with the cube of the number of rows.
    pub fn sample(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        count: usize,
        seed: u64,
        quantity: Quantity,
    ) -> Result<Array<F, I::Larger>, EstimatorError> {
        let covariance = self.unit_covariance(records.view(), quantity)?;
        let root = square_root(covariance, self.budget)?;
        let feature_errors = self.unit_errors(records.view())?;
        let estimate = self.try_predict(records)?;
        let means = as_columns(estimate.view());
        let (rows, targets) = means.dim();

        let mut samples = self.budget.zeros(count, rows * targets)?;
        if samples.is_empty() {
            return Ok(reshape(samples, &[count, rows, targets])?);
        }
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        for first in (0..count).step_by(SAMPLES_AT_ONCE) {
            let batch = SAMPLES_AT_ONCE.min(count - first);
            for (target, amplitude) in self.amplitudes.iter().enumerate() {
                let mut normals = self.budget.zeros::<f64>(batch, rows)?;
                normals.mapv_inplace(|_| generator.sample(StandardNormal));
                let mut errors = product(normals.view(), root.t());
                if self.reference.is_some() {
                    for mut draw in errors.rows_mut() {
                        draw.scaled_add(
                            generator.sample(StandardNormal),
                            &feature_errors.column(target),
                        );
                    }
                }
                for ((draw, row), error) in errors.indexed_iter() {
                    let value = means[[row, target]].widen() + error * amplitude;
                    samples[[first + draw, row * targets + target]] = narrow(value, row)?;
                }
            }
        }
        Ok(reshape(samples, &[count, rows, targets])?)
    }

    /// The variances for an amplitude of 1.
    fn unit_variances(
        &self,
        records: ArrayView2<F>,
        quantity: Quantity,
    ) -> Result<Array2<f64>, EstimatorError> {
        let variances = self.projector(records)?.variances(records)? + self.noise_in(quantity);
        Ok(self.unit_errors(records)?.pow2() + variances.insert_axis(Axis(1)))
    }

    /// How far random features put the mean from where landmarks do, in each target's amplitude. It
    /// is 0 on any other basis.
    fn unit_errors(&self, records: ArrayView2<F>) -> Result<Array2<f64>, EstimatorError> {
        let Some(reference) = &self.reference else {
            return Ok(Array2::zeros((records.nrows(), self.amplitudes.len())));
        };
        let errors = reference.evaluate(records)? - as_columns(self.try_predict(&records)?.view());
        Ok(errors.mapv(F::widen) / aview1(&self.amplitudes))
    }

    /// The covariance for an amplitude of 1.
    fn unit_covariance(
        &self,
        records: ArrayView2<F>,
        quantity: Quantity,
    ) -> Result<Array2<f64>, EstimatorError> {
        let mut covariance = self.projector(records)?.covariance(records)?;
        let mut variances = covariance.diag_mut();
        variances += self.noise_in(quantity);
        Ok(covariance)
    }

    fn noise_in(&self, quantity: Quantity) -> f64 {
        match quantity {
            Quantity::Function => 0.0,
            Quantity::Observation => self.noise,
        }
    }

    /// The array, shaped like the predictions, whose entries are `value(row, target)`.
    fn tabulate(
        &self,
        rows: usize,
        value: impl Fn(usize, usize) -> f64,
    ) -> Result<Array<F, I>, EstimatorError> {
        let targets = self.amplitudes.len();
        let mut table = Array2::zeros((rows, targets));
        for ((row, target), entry) in table.indexed_iter_mut() {
            *entry = narrow(value(row, target), row)?;
        }
        Ok(reshape(table, &[rows, targets])?)
    }
}

/// A matrix R for which RRᵀ is `covariance`. Cholesky would fail on the singular covariance of
/// nearby rows, and a jitter would roughen smooth samples.
fn square_root(covariance: Array2<f64>, budget: Budget) -> Result<Array2<f64>, EstimatorError> {
    // The eigensolver squares the entries, so they are brought near 1.
    let unit = covariance.fold(f64::MIN_POSITIVE, |largest, entry| largest.max(entry.abs()));
    let eigen = Eigen::of((covariance / unit).view(), budget)?;
    let deviations = eigen
        .values
        .mapv(|value| value.max(0.0).sqrt() * unit.sqrt());
    Ok(eigen.vectors * deviations)
}

/// Converts a result at `row` to the model's float type, unless it overflows.
fn narrow<F: Real>(value: f64, row: usize) -> Result<F, CoreError> {
    let narrowed = F::cast(value);
    if narrowed.is_finite() {
        Ok(narrowed)
    } else {
        Err(CoreError::Overflow { row })
    }
}

/// Gives a matrix the first `lengths`, as many as `D` has axes. Any length left over must be 1.
fn reshape<F, D: Dimension>(
    matrix: Array2<F>,
    lengths: &[usize],
) -> Result<Array<F, D>, CoreError> {
    let mut shape = D::default();
    for axis in 0..shape.ndim() {
        shape[axis] = lengths[axis];
    }
    matrix
        .into_shape_with_order(shape)
        .map_err(|_| CoreError::Unsuited("the result has more entries than an array can index"))
}
