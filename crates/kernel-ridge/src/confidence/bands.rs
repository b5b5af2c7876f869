//! From the simulated errors of the second fit to its bands.

use std::fmt;

use mercer_bootstrap::{Band, Generator};
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Budget, Kernel, Real, Scaled, Sum, diagonal, points};
use mercer_linalg::product;
use mercer_random_features::Nystroem;
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix2};
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::model::KernelRidge;

/// The rows whose simulated errors are held at a time.
const ROWS_AT_ONCE: usize = 1536;

const DAMAGED: CoreError = CoreError::Damaged("its simulated errors do not match its fit");

/// A kernel, plus a share of itself at a finer scale.
pub(super) type WithDetail<K> = Sum<K, Scaled<K>>;
pub(super) type SecondFit<F, K> = KernelRidge<F, WithDetail<K>, Nystroem>;

/// Bands that hold the true function behind a regression, from
/// [`confidence_bands`](crate::KernelRidgeParams::confidence_bands).
///
/// Unlike the percentile curves of a bootstrap, they allow for the bias of a tuned fit. They are centred on
/// a fit with more detail than the ridge's own, which is their `estimate`. They can be saved if the kernel
/// can, and hold up to 768 training rows.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "K: Serialize", deserialize = "K: DeserializeOwned"))]
pub struct ConfidenceBands<F: Real, K: Kernel<F> + Clone> {
    pub(super) fit: SecondFit<F, K>,
    pub(super) kernel: WithDetail<K>,
    /// The unit of the errors.
    pub(super) amplitude: f64,
    /// The error of the weight of each feature, with a column for each draw.
    pub(super) weight_errors: Array2<f32>,
    pub(super) intercept_errors: Array1<f64>,
    /// The degrees of freedom with which the size of the noise is known.
    pub(super) freedom: f64,
    /// A factor on each draw for that uncertainty, which gives the errors Student's distribution.
    pub(super) stretches: Array1<f64>,
}

/// The errors of the fit at some rows.
struct Errors {
    /// The standard deviation at each row.
    deviations: Array1<f64>,
    /// For each draw, its largest error at any row, in that row's deviations.
    largest: Array1<f64>,
}

impl<F: Real, K: Kernel<F> + Clone> ConfidenceBands<F, K> {
    /// The band that holds the true function at each row on its own, at a `level` such as 0.9.
    pub fn pointwise(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        level: f64,
    ) -> Result<Band<F>, EstimatorError> {
        let multiple = self.pointwise_multiple(level)?;
        self.band(records.view(), &self.errors(records.view())?, multiple)
    }

    /// The band that holds the true function at all the rows at once, at a `level` up to 0.9975.
    pub fn simultaneous(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        level: f64,
    ) -> Result<Band<F>, EstimatorError> {
        let least = self.pointwise_multiple(level)?;
        let errors = self.errors(records.view())?;
        let mut largest = (&errors.largest * &self.stretches).to_vec();
        largest.sort_by(f64::total_cmp);
        let rank = (level * (largest.len() + 1) as f64).ceil() as usize;
        CoreError::require(
            rank <= largest.len(),
            "the level",
            level,
            "at most 0.9975 for a simultaneous band",
        )?;
        self.band(records.view(), &errors, largest[rank - 1].max(least))
    }

    fn pointwise_multiple(&self, level: f64) -> Result<f64, CoreError> {
        CoreError::require(
            level > 0.0 && level < 1.0,
            "the level",
            level,
            "strictly between 0 and 1, such as 0.9",
        )?;
        self.check()?;
        let student = StudentsT::new(0.0, 1.0, self.freedom).map_err(|_| DAMAGED)?;
        Ok(-student.inverse_cdf((1.0 - level) / 2.0))
    }

    fn errors(&self, records: ArrayView2<F>) -> Result<Errors, EstimatorError> {
        let features = self.fit.basis().features()?;
        points::check_for(
            &self.kernel,
            records,
            Some(self.fit.basis().landmarks().ncols()),
        )?;
        let weight_errors = self.weight_errors.mapv(f64::from);
        let mut generator = Generator::seed_from_u64(0);
        let mut deviations = Vec::with_capacity(records.nrows());
        let mut largest = Array1::zeros(self.stretches.len());
        for chunk in records.axis_chunks_iter(Axis(0), ROWS_AT_ONCE) {
            let first = deviations.len();
            let values = features
                .to_dense::<f64>(chunk, Budget::default())
                .map_err(|error| error.map_row(|row| first + row))?;
            let draws = product(values.view(), weight_errors.view()) + &self.intercept_errors;
            let heights = diagonal(&self.kernel, chunk);
            for (row, draws) in draws.outer_iter().enumerate() {
                // What the landmarks miss of the function is all error, and is most of it far from them.
                let missed =
                    (heights[row].widen() - values.row(row).dot(&values.row(row))).max(0.0);
                let deviation = (draws.dot(&draws) / draws.len() as f64 + missed).sqrt();
                largest.zip_mut_with(&draws, |largest: &mut f64, draw| {
                    let error = draw + missed.sqrt() * generator.sample::<f64, _>(StandardNormal);
                    *largest = largest.max(error.abs() / deviation);
                });
                deviations.push(deviation);
            }
        }
        Ok(Errors {
            deviations: deviations.into(),
            largest,
        })
    }

    fn band(
        &self,
        records: ArrayView2<F>,
        errors: &Errors,
        multiple: f64,
    ) -> Result<Band<F>, EstimatorError> {
        let estimate = self.fit.try_predict(&records)?;
        let half_widths = errors
            .deviations
            .mapv(|deviation| F::cast(multiple * deviation * self.amplitude));
        let lower = &estimate - &half_widths;
        let upper = &estimate + &half_widths;
        if let Some(row) =
            (0..records.nrows()).find(|&row| !(lower[row].is_finite() && upper[row].is_finite()))
        {
            return Err(CoreError::Overflow { row }.into());
        }
        Ok(Band::of_curves(estimate, lower, upper))
    }

    fn check(&self) -> Result<(), CoreError> {
        self.fit.check_parts()?;
        let draws = self.stretches.len();
        let is_sound = draws > 0
            && self.weight_errors.dim() == (self.fit.basis().rank(), draws)
            && self.intercept_errors.len() == draws
            && self.kernel.check().is_ok()
            && self.amplitude.is_finite()
            && self.amplitude > 0.0
            && (1.0..1e6).contains(&self.freedom);
        if is_sound { Ok(()) } else { Err(DAMAGED) }
    }
}

impl<F: Real, K: Kernel<F> + Clone + Serialize + DeserializeOwned> Persist
    for ConfidenceBands<F, K>
{
    fn validate(&self) -> Result<(), CoreError> {
        self.check()
    }
}

/// Leaves out the kernel, which may be a closure.
impl<F: Real, K: Kernel<F> + Clone> fmt::Debug for ConfidenceBands<F, K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ConfidenceBands")
            .field("fit", &self.fit)
            .field("amplitude", &self.amplitude)
            .finish_non_exhaustive()
    }
}
