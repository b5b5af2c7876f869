//! From the training rows to the simulated errors of the second fit.

use linfa::ParamGuard;
use linfa::dataset::{AsSingleTargets, Dataset, DatasetBase};
use mercer_bootstrap::Generator;
use mercer_conformal::{HeldOut, NoiseModel, Predicted};
use mercer_core::{CoreError, TryPredict};
use mercer_estimator::{EstimatorError, TrainingRows, check_for_kernel};
use mercer_kernels::{Basis, FittedBasis, Kernel, Real, Scaled, Sum, points};
use mercer_random_features::Nystroem;
use ndarray::{Array1, Array2, ArrayBase, Axis, Data, Ix1, Ix2};
use rand::{Rng, SeedableRng};
use rand_distr::{ChiSquared, StandardNormal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bands::{ConfidenceBands, SecondFit, WithDetail};
use super::likelihood::likeliest_lambda;
use crate::batches::NormalEquations;
use crate::batches::response::NoiseSums;
use crate::model::KernelRidge;
use crate::params::KernelRidgeParams;

/// The finer part of the kernel has a bandwidth this many times narrower, and this share of the variance.
const NARROWING: f64 = 3.0;
const DETAIL: f64 = 0.08;
/// The most landmarks of the second fit. What they miss of the kernel widens the bands.
const LANDMARKS: usize = 768;
/// The number of simulated errors.
const DRAWS: usize = 400;
/// The most rows that choose the landmarks and λ, and that show how the noise varies.
const PILOT_ROWS: usize = 5000;
/// The noise at one place is known about as well as from one in so many of those rows.
const ROWS_PER_FREEDOM: f64 = 5.0;
const LEAST_FREEDOM: f64 = 2.0;
const FEWEST_ROWS: usize = 5;

/// What [`ConfidenceBands`] need of the training rows, in memory that does not grow with them.
///
/// Start with [`KernelRidgeParams::confidence_sums`], add every row in any batches or shards, and finish
/// with [`bands`](Self::bands).
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "K: Serialize", deserialize = "K: DeserializeOwned"))]
pub struct ConfidenceSums<F: Real, K: Kernel<F> + Clone> {
    kernel: WithDetail<K>,
    equations: NormalEquations<F, WithDetail<K>, Nystroem>,
    /// The second fit to the pilot rows alone, on whose predictions the noise may depend.
    pilot: SecondFit<F, K>,
    noise: NoiseModel,
    /// The standard deviation of the noise, as a multiple of its modelled size.
    deviation_per_size: f64,
    /// The standard deviation of the Gaussian process where its kernel is 1. The sums are in this unit.
    amplitude: f64,
    freedom: f64,
    sums: NoiseSums,
}

/// Rows that have weight, as a model of the noise takes them.
///
/// Copies of a row share its noise, so they become one row with their whole weight.
struct Batch<F> {
    dataset: Dataset<F, F, Ix1>,
    records: Array2<f64>,
    weights: Array1<f64>,
    /// The deviation that each row's weight stands for. Copies do not lessen it.
    deviations: Array1<f64>,
}

impl<F: Real> Batch<F> {
    fn of(
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = F>>,
        kernel: &impl Kernel<F>,
        most_rows: usize,
    ) -> Result<Self, EstimatorError> {
        let (given, targets) = TrainingRows::regression(dataset, check_for_kernel(kernel))?;
        let are_copies = given.copied_sites(targets.view());
        let site_weights = given.site_weights();
        let stands_alone = |&place: &usize| {
            let site = given.sites[place];
            !are_copies[site] || given.first_rows[site] == given.rows[place]
        };
        let whole_weight = |&place: &usize| match given.sites[place] {
            site if are_copies[site] => site_weights[site],
            _ => given.weights[place],
        };

        let originals: Vec<_> = (0..given.rows.len()).filter(stands_alone).collect();
        let chosen = points::sample(originals.len(), most_rows, 0);
        let mut places: Vec<_> = chosen.into_iter().map(|index| originals[index]).collect();
        places.sort_unstable();
        let rows: Vec<_> = places.iter().map(|&place| given.rows[place]).collect();
        let records = points::select(dataset.records.view(), &rows);
        let weights: Array1<f64> = places.iter().map(whole_weight).collect();
        Ok(Self {
            records: records.mapv(F::widen),
            dataset: Dataset::new(records, targets.column(0).select(Axis(0), &places))
                .with_weights(weights.mapv(|weight| weight as f32)),
            deviations: places
                .iter()
                .map(|&place| given.weights[place].sqrt().recip())
                .collect(),
            weights,
        })
    }

    fn with<'a>(&'a self, predictions: &'a Array1<f64>) -> Predicted<'a> {
        Predicted::new(self.records.view(), predictions.view())
            .with_deviations(self.deviations.view())
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> KernelRidgeParams<F, K, B> {
    /// Confidence bands for the function behind a dataset of independent rows.
    ///
    /// They use this ridge's kernel, which should have been [tuned](Self::tuned), and its intercept and
    /// budget. They choose their own λ and basis. The time is linear in the rows.
    ///
    /// ```
    /// use linfa::prelude::*;
    /// use mercer_kernel_ridge::KernelRidge;
    /// use mercer_kernels::Rbf;
    /// use ndarray::{Array1, Axis, array};
    ///
    /// let x = Array1::<f64>::linspace(0.0, 6.0, 100);
    /// let y = x.mapv(|x| x.sin() + 0.2 * (1e3 * x * x).cos());
    /// let data = Dataset::new(x.insert_axis(Axis(1)), y);
    ///
    /// let (ridge, _) = KernelRidge::params(Rbf::default()).tuned().choose(&data)?;
    /// let band = ridge.confidence_bands(&data)?.pointwise(&array![[2.0]], 0.95)?;
    /// assert!((band.lower[0]..band.upper[0]).contains(&2.0_f64.sin()));
    /// # Ok::<(), mercer_kernel_ridge::EstimatorError>(())
    /// ```
    pub fn confidence_bands(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = F>>,
    ) -> Result<ConfidenceBands<F, K>, EstimatorError> {
        let mut sums = self.confidence_sums(dataset)?;
        sums.add(dataset)?;
        sums.bands()
    }

    /// Empty sums for the [`confidence_bands`](Self::confidence_bands) of rows that come in batches. The
    /// `sample` should be a fair one of those rows, and is not added.
    pub fn confidence_sums(
        &self,
        sample: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = F>>,
    ) -> Result<ConfidenceSums<F, K>, EstimatorError> {
        let params = self.check_ref()?;
        let batch = Batch::of(sample, &params.kernel, PILOT_ROWS)?;
        let rows = batch.weights.len();
        CoreError::require(
            rows >= FEWEST_ROWS,
            "the number of rows",
            rows as f64,
            "at least 5 for a confidence band",
        )?;

        let given = params.centre_if_allowed(params.kernel.clone(), batch.dataset.records.view());
        let narrowed = given
            .bandwidth()
            .and_then(|sigma| given.with_bandwidth(sigma / NARROWING));
        let detail = Scaled {
            kernel: narrowed.unwrap_or_else(|| given.clone()),
            factor: DETAIL,
        };
        let kernel = Sum(given, detail);
        let ridge = KernelRidge::params(kernel.clone())
            .basis(Nystroem::pivoted(LANDMARKS))
            .intercept(params.intercept)
            .memory(params.memory());
        let empty = ridge.normal_equations(&batch.dataset)?;
        let mut pilot = empty.clone();
        pilot.add(&batch.dataset)?;

        let targets = batch.dataset.targets.mapv(F::widen);
        let mut scaled = &targets / pilot.units()[0];
        if params.intercept {
            scaled -= batch.weights.dot(&scaled) / batch.weights.sum();
        }
        let eigenbasis = pilot.normal_system()?.eigenbasis(params.memory())?;
        let freedom = (rows - usize::from(params.intercept)) as f64;
        let lambda = likeliest_lambda(&eigenbasis, batch.weights.dot(&scaled.pow2()), freedom);
        let pilot = pilot.with_lambda(lambda)?;

        // A residual over the root of its complement has about the variance of the noise.
        let left_out = pilot.left_out(&batch.dataset)?;
        let residuals = &left_out.residuals.column(0) * &left_out.complements.sqrt();
        let predictions = &targets - &left_out.residuals.column(0);
        let noise = NoiseModel::new(&HeldOut::new(batch.with(&predictions), residuals.view()))?;
        let sizes = Array1::from(noise.sizes(batch.with(&predictions))?)
            .mapv(|size| size.max(f64::MIN_POSITIVE));
        let deviation_per_size = root_mean_square(&(&residuals / &sizes));
        let amplitude =
            deviation_per_size * root_mean_square(&(sizes * batch.weights.sqrt())) / lambda.sqrt();

        let pilot = pilot.model()?.clone();
        Ok(ConfidenceSums {
            sums: NoiseSums::new(pilot.basis().size(), DRAWS, 0, params.memory())?,
            equations: empty.with_lambda(lambda)?,
            kernel,
            pilot,
            noise,
            deviation_per_size,
            amplitude: amplitude.max(f64::MIN_POSITIVE),
            freedom: (rows as f64 / ROWS_PER_FREEDOM).max(LEAST_FREEDOM),
        })
    }
}

impl<F: Real, K: Kernel<F> + Clone> ConfidenceSums<F, K> {
    /// Adds the rows of a batch, which may be empty.
    pub fn add(
        &mut self,
        batch: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = F>>,
    ) -> Result<(), EstimatorError> {
        let batch = match Batch::of(batch, &self.kernel, usize::MAX) {
            Err(EstimatorError::Core(CoreError::NoRows)) => return Ok(()),
            outcome => outcome?,
        };
        let predictions = self
            .pilot
            .try_predict(&batch.dataset.records)?
            .mapv(F::widen);
        let sizes = Array1::from(self.noise.sizes(batch.with(&predictions))?);
        let deviations = sizes / self.amplitude * self.deviation_per_size * &batch.weights;

        self.equations.add(&batch.dataset)?;
        let features = self.equations.checked_features()?;
        Ok(self.sums.add(
            &features,
            batch.dataset.records.view(),
            self.equations.budget(),
            |row, generator, mut out| {
                out.mapv_inplace(|_| deviations[row] * generator.sample::<f64, _>(StandardNormal));
            },
        )?)
    }

    /// Adds the sums of another shard, which began as a clone of these.
    pub fn merge(&mut self, other: &Self) -> Result<(), EstimatorError> {
        self.equations.merge(&other.equations)?;
        self.sums.merge(&other.sums)
    }

    /// The bands for the rows so far.
    pub fn bands(&self) -> Result<ConfidenceBands<F, K>, EstimatorError> {
        let fit = self.equations.model()?.clone();
        let size = fit.basis().size();
        let chi_squared = ChiSquared::new(self.freedom)
            .ok()
            .filter(|_| self.sums.has_shape(size, DRAWS));
        let chi_squared =
            chi_squared.ok_or(CoreError::Damaged("its sums do not match its basis"))?;

        // The penalty pulls the true weights towards 0, and they are taken to be standard normal.
        let mut generator = Generator::seed_from_u64(0);
        let lambda = self.equations.lambda();
        let pull = Array2::from_shape_simple_fn((size, DRAWS), || {
            lambda * generator.sample::<f64, _>(StandardNormal)
        });
        let errors = self.equations.response()?.to_noise(&self.sums, Some(pull));
        Ok(ConfidenceBands {
            fit,
            kernel: self.kernel.clone(),
            amplitude: self.amplitude,
            weight_errors: errors.coefficients.mapv(|error| error as f32),
            intercept_errors: errors.intercept,
            freedom: self.freedom,
            stretches: Array1::from_shape_simple_fn(DRAWS, || {
                (self.freedom / generator.sample(chi_squared)).sqrt()
            }),
        })
    }
}

fn root_mean_square(values: &Array1<f64>) -> f64 {
    let unit = crate::arrays::largest_magnitude(values).max(f64::MIN_POSITIVE);
    unit * (values / unit).pow2().mean().unwrap_or(0.0).sqrt()
}
