//! A fitted estimator of any kind, with or without replicates, on encoded rows.

use mercer_bootstrap::{Band, Bootstrap, BootstrapOf, Calibration, InputError, PredictEnsemble};
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_gaussian_process::{GaussianProcess, Quantity};
use mercer_kernel_ridge::{KernelRidge, RidgeBootstrap};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::{Array2, Axis, Dimension, Ix2};
use serde::{Deserialize, Serialize};

use super::any::{AnyClassifier, AnyRegressor};
use super::predictions::Bounds;
use crate::error::AutoError;

const NO_REPLICATES: &str =
    "`level` needs a model with replicates; fit it again with `bootstrap` 1000";

/// What a band around predictions covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BandKind {
    /// The fitted function, at each row on its own.
    #[default]
    Pointwise,
    /// The fitted function, at all the rows at once.
    Simultaneous,
    /// A new observation, with its noise.
    Prediction,
}

/// A ridge regression with a column for each target.
pub(crate) type AnyRidge = KernelRidge<f64, AnyKernel, AnyBasis, Ix2>;

/// The variants' names are those of the model file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Estimator {
    Ridge(AnyRidge),
    BootstrappedRidge(
        RidgeBootstrap<f64, AnyKernel, AnyBasis, Ix2>,
        Box<Calibration>,
    ),
    Regressor(AnyRegressor),
    BootstrappedRegressor(BootstrapOf<AnyRegressor>, Box<Calibration>),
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

    /// The band around each target's prediction, or around each class's score.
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
            Self::BootstrappedClassifier(replicates) if kind == BandKind::Pointwise => {
                let band = replicates.score_band(records, level)?;
                Bounds {
                    lower: band.lower,
                    upper: band.upper,
                }
            }
            Self::BootstrappedClassifier(_) => {
                return Err(AutoError::unsuited(
                    "a classifier has only `band` pointwise",
                ));
            }
            Self::GaussianProcess(model) => {
                let band = model.band(records, level, quantity_of(kind)?)?;
                Bounds {
                    lower: band.lower,
                    upper: band.upper,
                }
            }
            _ => return Err(AutoError::unsuited(NO_REPLICATES)),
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
                calibration.validate()
            }
            Self::BootstrappedRegressor(replicates, calibration) => {
                replicates.validate()?;
                replicates.models().iter().try_for_each(Persist::validate)?;
                calibration.validate()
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
            "a Gaussian process has only `band` prediction and pointwise",
        )),
    }
}

fn regression_band<I: Dimension>(
    replicates: &Bootstrap<impl PredictEnsemble<f64, f64, I>>,
    calibration: &Calibration,
    records: &Array2<f64>,
    kind: BandKind,
    level: f64,
) -> Result<Band<f64, I>, InputError> {
    match kind {
        BandKind::Pointwise => replicates.band(records, level),
        BandKind::Simultaneous => replicates.simultaneous_band(records, level),
        BandKind::Prediction => replicates.prediction_band(calibration, records, level),
    }
}
