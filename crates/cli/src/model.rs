use anyhow::{Result, bail};
use mercer::bootstrap::{Calibration, InputError};
use mercer::features::AnyBasis;
use mercer::kernels::{AnyKernel, KernelError};
use mercer::ndarray::{Array1, Array2};
use mercer::prelude::*;
use mercer::ridge::{RidgeEnsemble, RidgeError};
use serde::{Deserialize, Serialize};

use crate::args::BandName;
use crate::encoding::Feature;
use crate::table::Table;

/// All that `predict` and `score` need. Its field names are the model file's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Model {
    pub target: String,
    pub features: Vec<Feature>,
    pub estimator: Estimator,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Estimator {
    Ridge(KernelRidge<f64, AnyKernel, AnyBasis>),
    BootstrappedRidge(Bootstrap<RidgeEnsemble<f64, AnyKernel, AnyBasis>>, Box<Calibration>),
}

impl Model {
    /// Whether the table has the target. A feature whose name differs only in case does not count.
    pub fn has_target(&self, table: &Table) -> bool {
        let is_feature = |column| {
            self.features
                .iter()
                .any(|feature| table.column(&feature.name).is_ok_and(|found| found == column))
        };
        table.has(&self.target) && !table.column(&self.target).is_ok_and(is_feature)
    }

    pub fn feature_names(&self) -> Vec<&str> {
        self.features.iter().map(|feature| feature.name.as_str()).collect()
    }
}

impl Estimator {
    pub fn predict(&self, records: &Array2<f64>) -> Result<Array1<f64>> {
        Ok(match self {
            Self::Ridge(ridge) => ridge.try_predict(records)?,
            Self::BootstrappedRidge(replicates, _) => replicates.try_predict(records)?,
        })
    }

    pub fn band(&self, records: &Array2<f64>, (kind, level): (BandName, f64)) -> Result<Band<f64>> {
        match self {
            Self::Ridge(_) => {
                bail!("--level needs a model with replicates; fit it again with --bootstrap 1000")
            }
            Self::BootstrappedRidge(replicates, calibration) => Ok(match kind {
                BandName::Pointwise => replicates.band(records, level),
                BandName::Simultaneous => replicates.simultaneous_band(records, level),
                BandName::Prediction => replicates.prediction_band(calibration, records, level),
            }?),
        }
    }
}

/// The library counts rows from 0; a user of files needs the line.
pub fn with_line(error: anyhow::Error, table: &Table) -> anyhow::Error {
    let ridge = error.downcast_ref().or_else(|| match error.downcast_ref() {
        Some(mercer::bootstrap::BootstrapError::Fit(error)) => Some(error),
        _ => None,
    });
    match (ridge, error.downcast_ref()) {
        (Some(&RidgeError::Kernel(KernelError::Overflow { row })), _)
        | (_, Some(&InputError::UndefinedPrediction { row })) => {
            anyhow::anyhow!(
                "{}: the kernel overflows on this row; check its values, or change the kernel",
                table.locate(row)
            )
        }
        _ => error,
    }
}
