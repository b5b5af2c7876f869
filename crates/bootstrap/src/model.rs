use std::ops::Deref;

use linfa::Float;
use linfa::traits::PredictInplace;
use ndarray::{Array, ArrayBase, ArrayView2, Data, Dimension, Ix2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::rows::check_finite;
use crate::{BootstrapParams, Distribution, Ensemble, InputError, PredictEnsemble};

/// A model fitted to the data, and again to each of many resamples of it.
///
/// It predicts as the original fit does. [`band`](Self::band) and
/// [`distribution`](Self::distribution) say how far that fit can be trusted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bootstrap<E> {
    pub(crate) models: E,
    columns: usize,
}

impl Bootstrap<()> {
    /// A bootstrap around `estimator`, which is anything that implements linfa's `Fit`.
    pub fn params<P>(estimator: P) -> BootstrapParams<P> {
        BootstrapParams::new(estimator)
    }
}

impl<E> Bootstrap<E> {
    pub(crate) fn new(models: E, columns: usize) -> Self {
        Self { models, columns }
    }
}

impl<E: Ensemble> Bootstrap<E> {
    /// The fit to the original data.
    pub fn estimate(&self) -> impl Deref<Target = E::Model> {
        self.models.member(0)
    }

    /// The fits to the resamples, in the order drawn.
    pub fn replicates(&self) -> impl ExactSizeIterator<Item = impl Deref<Target = E::Model>> {
        (1..self.models.members()).map(|index| self.models.member(index))
    }

    /// The original fit's predictions, or an error where `predict` would panic. An estimator
    /// without a [`SharedFit`](crate::SharedFit) can still panic for reasons of its own.
    pub fn try_predict<F: Float, Y, I: Dimension>(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array<Y, I>, InputError>
    where
        E: PredictEnsemble<F, Y, I>,
    {
        self.check_records(records.view())?;
        self.models.predict_estimate(&records.as_standard_layout().into_owned())
    }

    pub(crate) fn check_records<F: Float>(&self, records: ArrayView2<F>) -> Result<(), InputError> {
        if self.models.members() < 2 {
            return Err(InputError::Damaged("it has no replicates".into()));
        }
        if records.ncols() != self.columns {
            return Err(InputError::Width { expected: self.columns, found: records.ncols() });
        }
        check_finite(records)
    }

    /// The bootstrap distribution of any number that is computed from a fitted model.
    pub fn distribution<Y: Float>(
        &self,
        statistic: impl Fn(&E::Model) -> Y + Sync,
    ) -> Result<Distribution<Y>, InputError> {
        let members = (0..self.models.members()).into_par_iter();
        Distribution::new(members.map(|index| statistic(&self.models.member(index))).collect())
    }
}

impl<D, Y, E> PredictInplace<ArrayBase<D, Ix2>, Y> for Bootstrap<E>
where
    D: Data<Elem: Float>,
    E: Ensemble<Model: PredictInplace<ArrayBase<D, Ix2>, Y>>,
{
    fn predict_inplace(&self, records: &ArrayBase<D, Ix2>, targets: &mut Y) {
        if let Err(error) = self.check_records(records.view()) {
            panic!("{error}");
        }
        self.estimate().predict_inplace(records, targets);
    }

    fn default_target(&self, records: &ArrayBase<D, Ix2>) -> Y {
        self.estimate().default_target(records)
    }
}
