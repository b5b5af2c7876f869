//! Normal equations that are summed batch by batch, and solved when they are asked for a model.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase, TargetDim};

use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Budget, Features, FittedBasis, Form, Kernel, Real, points};
use ndarray::{Array, Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix1, Ix2, s};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::compatibility::{Centring, Fingerprint, OTHER_KERNEL};
use super::conditioning::check_rank_is_clear;
use super::gcv;
use super::response::Response;
use super::units::{TargetUnits, scale_targets};
use crate::arrays::{is_near, largest_magnitude};
use crate::model::{INVALID_BASIS, KernelRidge, suits_dimension};
use crate::params::{KernelRidgeParams, KernelRidgeValidParams};
use crate::polynomial;
use crate::primal::moments::{DesignRows, Moments, Whitening};
use crate::primal::normal::NormalSystem;
use crate::settings::{Settings, check_lambda};
use crate::solution::Solution;
use crate::system::System;
use crate::training_set::TrainingSet;

/// The most training rows at which two bases are compared.
const PROBE_ROWS: usize = 16;
/// The relative distance from each of those rows to a second one beside it.
const PROBE_NUDGE: f64 = 1e-3;

const OUT_OF_RANGE: CoreError = CoreError::Damaged("its sums are out of range");
const MISMATCHED: CoreError = CoreError::Damaged("its sums do not match its basis");

/// The sums that a ridge on features needs of its rows, in memory that does not grow with them.
///
/// Rows can be added in any batches, and sums from other threads or machines can be merged. The
/// result is that of one fit to all the rows. It predicts as that fit does, and solves the equations
/// when it is first asked.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct NormalEquations<F: Real, K, B: Basis<F, K>, I = Ix1> {
    basis: Arc<B::Fitted>,
    /// The rows at which two bases are compared.
    probe: Array2<F>,
    moments: Moments,
    settings: Settings,
    #[serde(default)]
    target_units: TargetUnits,
    /// How the kernel and the basis of other parameters are checked, unless it was not saved.
    #[serde(default)]
    fingerprint: Option<Fingerprint>,
    #[serde(default)]
    centring: Centring,
    #[serde(skip)]
    model: OnceLock<KernelRidge<F, K, B, I>>,
}

/// The sums of [`NormalEquations`] without their basis, which is all that must be sent to merge them.
///
/// Saved, they are little more than one triangle of a matrix.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sums {
    moments: Moments,
    /// Some rows, and the basis functions at them, by which the basis is recognised.
    probe: Array2<f64>,
    at_probe: Array2<f64>,
    #[serde(default)]
    target_units: TargetUnits,
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> NormalEquations<F, K, B, I> {
    pub(super) fn new(
        params: &KernelRidgeValidParams<F, K, B>,
        like: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<Self, EstimatorError>
    where
        K: Kernel<F> + Clone,
    {
        let training = TrainingSet::for_kernel(like, &params.kernel)?;
        let basis = params.fit_basis(&training)?;
        let whitening = Whitening::for_features(&features_of(&basis)?);
        let width = basis.size() + training.targets.ncols();
        let probe = choose_probe(&basis, training.points());
        Ok(Self {
            moments: Moments::empty(width, whitening, params.memory())?,
            fingerprint: Fingerprint::of(params, probe.view()),
            centring: Centring::Kept,
            basis: Arc::new(basis),
            probe,
            settings: params.settings(),
            target_units: TargetUnits::default(),
            model: OnceLock::new(),
        })
    }

    /// Adds the rows of a batch, which may be empty. After an error the sums are as they were.
    pub fn add(
        &mut self,
        batch: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F, Ix = I>>,
    ) -> Result<(), EstimatorError> {
        let features = self.checked_features()?;
        let training = match TrainingSet::new(batch, |records| self.basis.check_points(records)) {
            Ok(training) => training,
            Err(EstimatorError::Core(CoreError::NoRows)) => return Ok(()),
            Err(error) => return Err(error),
        };
        let expected = self.target_count();
        let found = training.targets.ncols();
        if expected != found {
            return Err(EstimatorError::Targets { expected, found });
        }

        // The moments keep the mean of the targets, so the system must not remove it.
        let uncentred = Settings {
            intercept: false,
            ..self.settings.clone()
        };
        let system = System::new(&training, &uncentred);
        let units = TargetUnits::for_sizes(system.scale.view());
        let targets = &system.targets * (&system.scale / units.to_array(found));
        let rows = DesignRows {
            system: &system,
            features,
            targets: targets.view(),
            whitening: self.moments.whitening(),
        };
        let more = Moments::sum::<F, f64>(rows, &self.settings)?;
        self.absorb(&more, &units)
    }

    /// Adds the rows that `other` has seen. It must have the same basis, as a clone does.
    pub fn merge(&mut self, other: &Self) -> Result<(), EstimatorError> {
        self.add_sums(&other.sums()?)
    }

    /// The sums without the basis, for another machine to pass to [`add_sums`](Self::add_sums).
    pub fn sums(&self) -> Result<Sums, EstimatorError> {
        let probe = self.probe.mapv(F::widen);
        Ok(Sums {
            moments: self.moments.clone(),
            at_probe: self.functions_at(&probe)?,
            probe,
            target_units: self.target_units.clone(),
        })
    }

    /// Adds the rows behind `sums`, which must be on the same basis.
    pub fn add_sums(&mut self, sums: &Sums) -> Result<(), EstimatorError> {
        if !sums.moments.is_valid() {
            return Err(OUT_OF_RANGE.into());
        }
        let has_same_shape = sums.probe.ncols() == self.probe.ncols()
            && sums.probe.nrows() > 0
            && sums.at_probe.dim() == (sums.probe.nrows(), self.basis.size())
            && sums.moments.mean.len() == self.moments.mean.len()
            && sums.moments.is_whitened == self.moments.is_whitened;
        if !has_same_shape {
            return Err(EstimatorError::OtherBasis);
        }

        let at_probe = self.functions_at(&sums.probe)?;
        if !is_near(
            at_probe.view(),
            sums.at_probe.view(),
            F::epsilon().widen().sqrt(),
        ) {
            return Err(EstimatorError::OtherBasis);
        }
        self.absorb(&sums.moments, &sums.target_units)
    }

    /// The same sums with the λ, the intercept, the budget and the observer of `params`.
    ///
    /// The kernel and the basis of `params` must be those with which the sums were made. They are
    /// compared by their values on a few rows, except for sums that release 0.1.0 saved.
    ///
    /// Dropping the intercept gives the fit without one. It is an error only where a kernel with a
    /// linear part was centred for landmarks, and that cannot be undone.
    pub fn under(self, params: &KernelRidgeParams<F, K, B>) -> Result<Self, EstimatorError>
    where
        K: Kernel<F>,
    {
        self.under_checked(params.check_ref()?)
    }

    pub(super) fn under_checked(
        mut self,
        params: &KernelRidgeValidParams<F, K, B>,
    ) -> Result<Self, EstimatorError>
    where
        K: Kernel<F>,
    {
        let features = self.checked_features()?;
        if let Some(ours) = &self.fingerprint {
            let theirs = Fingerprint::of(params, self.probe.view());
            if !theirs.is_some_and(|theirs| ours.matches::<F>(&theirs)) {
                return Err(OTHER_KERNEL.into());
            }
        }

        let is_already_settled = !self.settings.intercept && self.fingerprint.is_some();
        if params.intercept {
            self.centring = Centring::Kept;
        } else if !is_already_settled {
            self.centring =
                Centring::without_intercept(params, &features, self.probe.view(), &self.settings)?;
        }
        self.settings = params.settings();
        self.model.take();
        Ok(self)
    }

    /// The same sums with another penalty λ.
    pub fn with_lambda(mut self, lambda: f64) -> Result<Self, EstimatorError> {
        check_lambda::<F>(lambda)?;
        self.settings.lambda = lambda;
        self.model.take();
        Ok(self)
    }

    /// The same sums with another memory budget. Loaded sums have the default one.
    pub fn with_memory(mut self, budget: Budget) -> Self {
        self.settings.options.budget = budget;
        self
    }

    /// The penalty λ at which the sums are solved.
    pub fn lambda(&self) -> f64 {
        self.settings.lambda
    }

    /// Sets λ by generalised cross-validation, from the sums alone, and returns it.
    ///
    /// That is near the choice of leave-one-out where the rows far outnumber the features. A row of
    /// weight k counts as k rows.
    pub fn tune_lambda(&mut self) -> Result<f64, EstimatorError> {
        let mut rows = self.moments.weight;
        if self.settings.intercept {
            rows -= 1.0;
        }
        let normal = self.normal_system()?;
        let units = self.units();
        let relative_units = &units / largest_magnitude(&units);
        let lambda = gcv::best_lambda(&normal, rows, &relative_units, self.settings.budget())?;
        check_lambda::<F>(lambda)?;
        self.settings.lambda = lambda;
        self.model.take();
        Ok(lambda)
    }

    /// The total weight of the rows so far, which is their number if they had no weights.
    pub fn weight(&self) -> f64 {
        self.moments.weight
    }

    /// The model that fits the rows so far.
    ///
    /// Sums keep half as many digits as the rows. Where that is too few for a linear or polynomial
    /// model, this is an error, and a fit to all the rows at once may still succeed.
    pub fn model(&self) -> Result<&KernelRidge<F, K, B, I>, EstimatorError> {
        if let Some(model) = self.model.get() {
            return Ok(model);
        }
        let model = self.model_at(&self.normal_system()?, self.settings.lambda)?;
        Ok(self.model.get_or_init(|| model))
    }

    /// The model at each of `lambdas`, from one eigendecomposition and no further look at the rows.
    pub fn path(&self, lambdas: &[f64]) -> Result<Vec<KernelRidge<F, K, B, I>>, EstimatorError> {
        for &lambda in lambdas {
            check_lambda::<F>(lambda)?;
        }
        let normal = self.normal_system()?;
        if normal.is_graded() {
            return lambdas
                .iter()
                .map(|&lambda| self.model_at(&normal, lambda))
                .collect();
        }

        let features = self.checked_features()?;
        let eigenbasis = normal.eigenbasis(self.settings.budget())?;
        let is_polynomial = self.is_polynomial();
        let mut models = Vec::with_capacity(lambdas.len());
        for &lambda in lambdas {
            if is_polynomial && !normal.is_resolved(&eigenbasis, lambda) {
                models.push(self.model_at(&normal, lambda)?);
            } else {
                let solution = normal.solution(&features, eigenbasis.weights(lambda));
                models.push(self.model_of(solution)?);
            }
        }
        Ok(models)
    }

    /// The equations factorised at their λ.
    pub(crate) fn response(&self) -> Result<Response<'_, F>, EstimatorError> {
        if self.centring == Centring::Undone {
            return Err(CoreError::Unsuited(
                "these sums were made with an intercept; sum the rows again without one",
            )
            .into());
        }
        let intercept_share = if self.settings.intercept {
            self.weight().recip()
        } else {
            0.0
        };
        Response::new(
            &self.normal_system()?,
            self.checked_features()?,
            self.lambda(),
            intercept_share,
            self.budget(),
        )
    }

    pub(crate) fn budget(&self) -> Budget {
        self.settings.budget()
    }

    fn model_at(
        &self,
        normal: &NormalSystem,
        lambda: f64,
    ) -> Result<KernelRidge<F, K, B, I>, EstimatorError> {
        let budget = self.settings.budget();
        let weights = match normal.weights_by_cholesky(lambda, budget)? {
            Some(weights) => weights,
            None => {
                if !normal.is_masked_by(lambda) && self.is_polynomial() {
                    check_rank_is_clear(&self.moments, normal, budget)?;
                }
                normal.eigenbasis_at(lambda, budget)?.weights(0.0)
            }
        };
        self.model_of(normal.solution(&self.checked_features()?, weights))
    }

    fn is_polynomial(&self) -> bool {
        polynomial::degrees(&*self.basis).is_some()
    }

    fn model_of(&self, mut solution: Solution) -> Result<KernelRidge<F, K, B, I>, EstimatorError> {
        if self.centring == Centring::Undone {
            solution.intercept -= &self
                .functions_at_origin()?
                .row(0)
                .dot(&solution.coefficients);
        }
        let units = self.units();
        solution.coefficients *= &units;
        solution.intercept *= &units;
        Ok(KernelRidge::new(Arc::clone(&self.basis), solution.cast()?))
    }

    pub(crate) fn normal_system(&self) -> Result<NormalSystem, EstimatorError> {
        if !self.moments.is_valid() {
            return Err(OUT_OF_RANGE.into());
        }
        if self.moments.weight == 0.0 {
            return Err(CoreError::NoRows.into());
        }
        let features = self.checked_features()?;
        let mut moments = self.moments.clone();
        if self.centring == Centring::Undone {
            let mut at_origin = self.functions_at_origin()?;
            if moments.is_whitened {
                features.whiten(at_origin.view_mut());
            }
            let mut mean_features = moments.mean.slice_mut(s![..features.size()]);
            mean_features -= &at_origin.row(0);
        }
        NormalSystem::new(moments, &features, &self.settings)
    }

    fn absorb(&mut self, more: &Moments, their_units: &TargetUnits) -> Result<(), EstimatorError> {
        let mut squares = self
            .moments
            .scatter
            .diag()
            .into_iter()
            .zip(more.scatter.diag());
        if !squares.all(|(ours, theirs)| (ours + theirs).is_finite()) {
            return Err(EstimatorError::Overflow);
        }
        let targets = self.target_count();
        if !their_units.is_valid(targets) {
            return Err(MISMATCHED.into());
        }
        if more.weight == 0.0 {
            return Ok(());
        }
        if self.moments.weight == 0.0 {
            self.target_units = their_units.clone();
        }

        // Both sides move to the greater unit. What underflows there is below the other's rounding.
        let common_units = self.target_units.max(their_units, targets);
        let our_factors = self.units() / common_units.to_array(targets);
        let their_factors = their_units.to_array(targets) / common_units.to_array(targets);
        let mut more = Cow::Borrowed(more);
        if their_factors.iter().any(|&factor| factor != 1.0) {
            scale_targets(more.to_mut(), &their_factors);
        }
        scale_targets(&mut self.moments, &our_factors);

        self.moments.merge(&more);
        self.target_units = common_units;
        self.model.take();
        Ok(())
    }

    fn functions_at(&self, rows: &Array2<f64>) -> Result<Array2<f64>, EstimatorError> {
        let features = self.checked_features()?;
        let rows = rows.mapv(F::cast);
        self.basis.check_points(rows.view())?;
        let values = features
            .functions(rows.view())
            .to_dense(self.settings.budget())?;
        Ok(values)
    }

    /// What each target was divided by before it was summed.
    pub(crate) fn units(&self) -> Array1<f64> {
        self.target_units.to_array(self.target_count())
    }

    fn functions_at_origin(&self) -> Result<Array2<f64>, EstimatorError> {
        self.functions_at(&Array2::zeros((1, self.basis.columns())))
    }

    fn target_count(&self) -> usize {
        self.moments.mean.len().saturating_sub(self.basis.size())
    }

    /// The features of the basis, after a check of what loading could have broken.
    pub(crate) fn checked_features(&self) -> Result<Features<'_, F>, EstimatorError> {
        self.basis.check()?;
        check_lambda::<F>(self.settings.lambda)?;

        let is_consistent = suits_dimension::<I>(self.target_count())
            && self.moments.weight >= 0.0
            && self.probe.nrows() > 0
            && !(self.settings.intercept && self.centring == Centring::Undone)
            && self.target_units.is_valid(self.target_count())
            && self.basis.check_points(self.probe.view()).is_ok();
        if !is_consistent {
            return Err(MISMATCHED.into());
        }
        features_of(&*self.basis)
    }
}

fn features_of<F: Real>(basis: &impl FittedBasis<F>) -> Result<Features<'_, F>, EstimatorError> {
    match basis.form()? {
        Form::Primal(features) => Ok(features),
        Form::Dual(_) => Err(EstimatorError::NeedsFeatures),
    }
}

/// Some of the `sites` and then, if the basis is defined there, a row beside each of them.
fn choose_probe<F: Real>(basis: &impl FittedBasis<F>, sites: ArrayView2<F>) -> Array2<F> {
    let chosen = points::sample(sites.nrows(), PROBE_ROWS, 0);
    let mut probe = points::select(sites, &chosen);
    // Fourier features of any frequencies agree at the mean, which a single row would be.
    let beside = probe.mapv(|x| x + F::cast(PROBE_NUDGE) * (x.abs() + F::one()));
    if basis.check_points(beside.view()).is_ok() {
        probe
            .append(Axis(0), beside.view())
            .expect("the widths agree");
    }
    probe
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> TryPredict<F, Array<F, I>>
    for NormalEquations<F, K, B, I>
{
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array<F, I>, EstimatorError> {
        self.model()?.try_predict(records)
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>, I: TargetDim] NormalEquations<F, K, B, I> => Array<F, I>);

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Persist for NormalEquations<F, K, B, I>
where
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        if self.basis.check().is_err() {
            return Err(INVALID_BASIS);
        }
        if check_lambda::<F>(self.settings.lambda).is_err() || !self.moments.is_valid() {
            return Err(OUT_OF_RANGE);
        }
        match self.checked_features() {
            Ok(_) => Ok(()),
            Err(_) => Err(MISMATCHED),
        }
    }
}

// These are written out because a derive would ask them of the kernel, which may be a closure.

impl<F: Real, K, B: Basis<F, K>, I> Clone for NormalEquations<F, K, B, I> {
    fn clone(&self) -> Self {
        Self {
            basis: Arc::clone(&self.basis),
            probe: self.probe.clone(),
            moments: self.moments.clone(),
            settings: self.settings.clone(),
            target_units: self.target_units.clone(),
            fingerprint: self.fingerprint.clone(),
            centring: self.centring,
            model: self.model.clone(),
        }
    }
}

impl<F: Real, K, B: Basis<F, K>, I> fmt::Debug for NormalEquations<F, K, B, I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("NormalEquations")
            .field("features", &self.basis.size())
            .field("weight", &self.moments.weight)
            .finish_non_exhaustive()
    }
}
