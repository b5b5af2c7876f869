//! A fitted estimator of any kind, with or without replicates, on encoded rows.

use mercer_bootstrap::{Band, Bootstrap, BootstrapOf, Calibration, PredictEnsemble};
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_gaussian_process::{GaussianProcess, Quantity};
use mercer_kernel_ridge::{KernelRidge, RidgeBootstrap};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::{Array2, Axis, Dimension, Ix2};
use serde::{Deserialize, Serialize};

use super::any::{AnyClassifier, AnyRegressor};
use super::error_bars::{BandKind, not_calibrated};
use super::predictions::Bounds;
use crate::error::AutoError;
use crate::stack::model::StackRegressor;

const NO_REPLICATES: &str =
    "this `band` needs a model with replicates; fit it again with `bootstrap` 200";

const NO_CONFIDENCE_BANDS: &str = "this `band` needs more than the fit kept; fit it again with `bootstrap` 200, or with `intervals` if it is a regression of the mean on independent rows";

/// The out-of-bag residuals from which a model of format 1 has its prediction intervals.
type OutOfBag = Option<Box<Calibration>>;

/// A ridge regression with a column for each target.
pub(crate) type AnyRidge = KernelRidge<f64, AnyKernel, AnyBasis, Ix2>;

/// The variants' names are those of the model file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Estimator {
    Ridge(AnyRidge),
    BootstrappedRidge(RidgeBootstrap<f64, AnyKernel, AnyBasis, Ix2>, OutOfBag),
    Regressor(AnyRegressor),
    BootstrappedRegressor(BootstrapOf<AnyRegressor>, OutOfBag),
    Classifier(AnyClassifier),
    BootstrappedClassifier(BootstrapOf<AnyClassifier>),
    GaussianProcess(Box<GaussianProcess<f64, AnyKernel, AnyBasis, Ix2>>),
}

impl Estimator {
    pub(crate) fn is_classifier(&self) -> bool {
        matches!(self, Self::Classifier(_) | Self::BootstrappedClassifier(_))
    }

    /// The classifier that was fitted to the original rows.
    pub(crate) fn classifier(&self) -> Result<&AnyClassifier, AutoError> {
        match self {
            Self::Classifier(model) => Ok(model),
            Self::BootstrappedClassifier(replicates) => Ok(replicates
                .models()
                .first()
                .ok_or(CoreError::Damaged("it has no replicates"))?),
            _ => Err(AutoError::unsuited(
                "this model is a regression, and has no labels or `scores`",
            )),
        }
    }

    /// The predictions of a regression, with a column for each target.
    pub(crate) fn values(&self, records: &Array2<f64>) -> Result<Array2<f64>, AutoError> {
        Ok(match self {
            Self::Ridge(model) => model.try_predict(records)?,
            Self::GaussianProcess(model) => model.try_predict(records)?,
            Self::BootstrappedRidge(replicates, _) => replicates.try_predict(records)?,
            Self::Regressor(model) => model.try_predict(records)?.insert_axis(Axis(1)),
            Self::BootstrappedRegressor(replicates, _) => {
                replicates.try_predict(records)?.insert_axis(Axis(1))
            }
            Self::Classifier(_) | Self::BootstrappedClassifier(_) => {
                return Err(AutoError::unsuited(
                    "this model is a classifier, and predicts no quantity",
                ));
            }
        })
    }

    /// The regression that was fitted to the original rows, unless it is a ridge or a Gaussian process.
    pub(crate) fn regressor(&self) -> Option<&AnyRegressor> {
        match self {
            Self::Regressor(model) => Some(model),
            Self::BootstrappedRegressor(replicates, _) => replicates.models().first(),
            _ => None,
        }
    }

    /// The `auto` regression that was fitted to the original rows, if that is what this is.
    pub(crate) fn blend(&self) -> Option<&StackRegressor> {
        match self.regressor()? {
            AnyRegressor::Auto(blend) => Some(blend),
            _ => None,
        }
    }

    /// The standard deviation of a new observation of each target, if this is a Gaussian process.
    pub(crate) fn deviations(
        &self,
        records: &Array2<f64>,
    ) -> Result<Option<Array2<f64>>, AutoError> {
        match self {
            Self::GaussianProcess(model) => Ok(Some(
                model.standard_deviation(records, Quantity::Observation)?,
            )),
            _ => Ok(None),
        }
    }

    /// The band that the replicates or the posterior give, around each target's prediction or each class's
    /// score.
    pub(crate) fn band(
        &self,
        records: &Array2<f64>,
        kind: BandKind,
        level: f64,
    ) -> Result<Bounds, AutoError> {
        Ok(match self {
            Self::BootstrappedRidge(replicates, calibration) => {
                let band = regression_band(replicates, calibration, records, kind, level)?;
                Bounds {
                    lower: band.lower,
                    upper: band.upper,
                }
            }
            Self::BootstrappedRegressor(replicates, calibration) => {
                let band = regression_band(replicates, calibration, records, kind, level)?;
                Bounds {
                    lower: band.lower.insert_axis(Axis(1)),
                    upper: band.upper.insert_axis(Axis(1)),
                }
            }
            Self::BootstrappedClassifier(replicates) if kind != BandKind::Simultaneous => {
                let band = replicates.score_band(records, level)?;
                Bounds {
                    lower: band.lower,
                    upper: band.upper,
                }
            }
            Self::Classifier(_) | Self::BootstrappedClassifier(_)
                if kind == BandKind::Simultaneous =>
            {
                return Err(AutoError::unsuited(
                    "a classifier has no `band` simultaneous",
                ));
            }
            Self::GaussianProcess(model) => {
                let band = model.band(records, level, quantity_of(kind)?)?;
                Bounds {
                    lower: band.lower,
                    upper: band.upper,
                }
            }
            _ if kind == BandKind::Prediction => return Err(not_calibrated()),
            _ if kind == BandKind::Percentile => return Err(AutoError::unsuited(NO_REPLICATES)),
            _ => return Err(AutoError::unsuited(NO_CONFIDENCE_BANDS)),
        })
    }

    /// Refuses a loaded estimator in which any part is out of range.
    pub(crate) fn validate(&self) -> Result<(), CoreError> {
        match self {
            Self::Ridge(model) => model.validate(),
            Self::GaussianProcess(model) => model.validate(),
            Self::Regressor(model) => model.validate(),
            Self::Classifier(model) => model.validate(),
            Self::BootstrappedRidge(replicates, calibration) => {
                replicates.validate()?;
                replicates.estimate().validate()?;
                calibration.as_deref().map_or(Ok(()), Persist::validate)
            }
            Self::BootstrappedRegressor(replicates, calibration) => {
                replicates.validate()?;
                replicates.models().iter().try_for_each(Persist::validate)?;
                calibration.as_deref().map_or(Ok(()), Persist::validate)
            }
            Self::BootstrappedClassifier(replicates) => {
                replicates.validate()?;
                replicates.models().iter().try_for_each(Persist::validate)
            }
        }
    }
}

/// What a Gaussian process's interval must be of, to be a band of this kind.
fn quantity_of(kind: BandKind) -> Result<Quantity, AutoError> {
    match kind {
        BandKind::Pointwise => Ok(Quantity::Function),
        BandKind::Prediction => Ok(Quantity::Observation),
        BandKind::Simultaneous => Err(AutoError::unsuited(
            "for `band` simultaneous, fit a Gaussian process to independent rows with `intervals`",
        )),
        BandKind::Percentile => Err(AutoError::unsuited(
            "a Gaussian process has no replicates, and so no `band` percentile",
        )),
    }
}

fn regression_band<I: Dimension>(
    replicates: &Bootstrap<impl PredictEnsemble<f64, f64, I>>,
    calibration: &OutOfBag,
    records: &Array2<f64>,
    kind: BandKind,
    level: f64,
) -> Result<Band<f64, I>, AutoError> {
    Ok(match (kind, calibration) {
        (BandKind::Pointwise | BandKind::Percentile, _) => replicates.band(records, level)?,
        (BandKind::Simultaneous, _) => replicates.simultaneous_band(records, level)?,
        (BandKind::Prediction, Some(calibration)) => {
            replicates.prediction_band(calibration, records, level)?
        }
        (BandKind::Prediction, None) => return Err(not_calibrated()),
    })
}
