//! The fitted bootstrap of an estimator: its models, and the original fit's predictions.

use std::ops::Deref;

use linfa::Float;
use linfa::traits::PredictInplace;
use mercer_core::dataset::check_records;
use mercer_core::{CoreError, Persist, TryPredict, relay};
use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ensemble::Ensemble;
use crate::error::{BootstrapError, InputError};
use crate::replicates::Replicates;
use crate::run::{Failure, Run};
use crate::statistic::{Statistic, Undefined, finite_numbers, numbers_of_width};

/// A model fitted to the data, and again to each of many resamples of it.
///
/// It predicts as the original fit does. [`band`](Self::band) and
/// [`statistic`](Self::statistic) say how far that fit can be trusted. Start with
/// [`Bootstrap::params`].
///
/// # Loading
///
/// `E` is the [`Ensemble`] that holds the models, and [`Persist::load`] must be told which it is.
///
/// | the bootstrap is of | load it as |
/// |---|---|
/// | a kernel ridge regression, not wrapped in anything | `RidgeBootstrap<F, K, B>`, from the ridge's crate |
/// | any other estimator, whose fitted model is `M` | [`BootstrapOf<M>`] |
///
/// A ridge under the scheme [`Sampler`](crate::Sampler) counts as any other estimator. Loading a
/// file as the wrong type is an error that names the right one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bootstrap<E> {
    #[serde(
        with = "mercer_core::pool::scope",
        bound(serialize = "E: Serialize", deserialize = "E: Deserialize<'de>")
    )]
    pub(crate) models: E,
    columns: usize,
    #[serde(rename = "record")]
    pub(crate) run: Run,
}

/// The [`Bootstrap`] of an estimator whose fitted model is `M`, as in `BootstrapOf::<M>::load(path)`.
///
/// It holds each replicate whole, but saves the training rows of Mercer's models only once.
/// A [`SharedFit`](crate::SharedFit) estimator, such as the kernel
/// ridge regression, has a more compact type of its own.
pub type BootstrapOf<M> = Bootstrap<Vec<M>>;

impl<E> Bootstrap<E> {
    pub(crate) fn new(models: E, columns: usize, run: Run) -> Self {
        Self {
            models,
            columns,
            run,
        }
    }

    /// The replicates that could not be fitted, and are left out of every interval.
    pub fn failures(&self) -> &[Failure] {
        &self.run.failures
    }

    /// The number of the next replicate, for [`starting_at`](crate::BootstrapParams::starting_at).
    pub fn next_number(&self) -> usize {
        self.run.numbers.end
    }
}

impl<E: Ensemble> Bootstrap<E> {
    /// A bootstrap whose replicates were drawn elsewhere, from this seed, for records of so many columns.
    #[doc(hidden)]
    pub fn of_ensemble(models: E, columns: usize, seed: u64) -> Self {
        let run = Run {
            seed,
            numbers: 0..models.members().saturating_sub(1),
            failures: Vec::new(),
            tolerated: 0.0,
            root: None,
            digest: 0,
        };
        Self::new(models, columns, run)
    }

    /// The fit to the original data.
    pub fn estimate(&self) -> impl Deref<Target = E::Model> {
        self.models.member(0)
    }

    /// The fits to the resamples, in the order drawn.
    pub fn replicates(&self) -> impl ExactSizeIterator<Item = impl Deref<Target = E::Model>> {
        (1..self.models.members()).map(|index| self.models.member(index))
    }

    /// The number of replicates that were fitted.
    pub(crate) fn replicate_count(&self) -> usize {
        self.models.members().saturating_sub(1)
    }

    /// Refuses a loaded bootstrap whose models do not match its record.
    pub(crate) fn check(&self) -> Result<(), CoreError> {
        self.run.check(self.replicate_count())
    }

    /// Refuses a damaged bootstrap, and records that its models cannot take.
    pub(crate) fn check_records<F: Float>(&self, records: ArrayView2<F>) -> Result<(), CoreError> {
        self.check()?;
        check_records(records, Some(self.columns))
    }

    /// Appends more replicates of the same estimator, whose numbers must
    /// [follow on](Self::next_number) from these. The result is that of fitting them all at once.
    pub fn extend(&mut self, more: Self) -> Result<(), InputError> {
        self.check()?;
        more.check()?;
        let run = self.run.followed_by(&more.run)?;
        self.models.append(more.models)?;
        self.run = run;
        Ok(())
    }

    /// Computes `statistic` on the original fit and on each replicate. The result supports every
    /// [`Method`](crate::Method) but BCa, for which see
    /// [`fit_statistic`](crate::BootstrapParams::fit_statistic).
    pub fn statistic<T: Statistic>(
        &self,
        statistic: impl Fn(&E::Model) -> T + Sync,
    ) -> Result<Replicates, BootstrapError<Undefined>> {
        self.check()?;
        let value_of = |member| statistic(&self.models.member(member));
        let estimate = finite_numbers(value_of(0)).map_err(BootstrapError::Fit)?;
        let results: Vec<_> = (1..self.models.members())
            .into_par_iter()
            .map(|member| numbers_of_width(value_of(member), estimate.len()))
            .collect();

        let mut values = Vec::new();
        let mut run = self.run.clone();
        for (replicate, result) in self.run.successes().zip(results) {
            match result {
                Ok(numbers) => values.push(numbers),
                Err(Undefined(cause)) => run.failures.push(Failure { replicate, cause }),
            }
        }
        run.failures.sort_by_key(|failure| failure.replicate);
        run.refuse_failures(self.run.failures.len())?;
        Ok(Replicates::new::<T>(estimate, &values, run))
    }
}

impl<E: Ensemble + Serialize + DeserializeOwned> Persist for Bootstrap<E> {
    fn validate(&self) -> Result<(), CoreError> {
        self.check()
    }
}

/// A bootstrap predicts as its fit to the original data does.
impl<F, Y, E> TryPredict<F, Y> for Bootstrap<E>
where
    F: Float,
    E: Ensemble<Model: PredictInplace<Array2<F>, Y>>,
{
    type Error = InputError;

    fn try_predict(&self, records: &ArrayBase<impl Data<Elem = F>, Ix2>) -> Result<Y, InputError> {
        self.check_records(records.view())?;
        let records = records.as_standard_layout().into_owned();
        Ok(relay::predict(&*self.estimate(), &records)?)
    }
}

impl<D, Y, E> PredictInplace<ArrayBase<D, Ix2>, Y> for Bootstrap<E>
where
    D: Data<Elem: Float>,
    Y: Default,
    E: Ensemble<Model: PredictInplace<ArrayBase<D, Ix2>, Y>>,
{
    fn predict_inplace(&self, records: &ArrayBase<D, Ix2>, targets: &mut Y) {
        let attempt = || -> Result<Y, InputError> {
            self.check_records(records.view())?;
            Ok(relay::predict(&*self.estimate(), records)?)
        };
        if let Some(predictions) = relay::deliver(self, attempt) {
            *targets = predictions;
        }
    }

    fn default_target(&self, records: &ArrayBase<D, Ix2>) -> Y {
        // A damaged bootstrap may have no model to ask, and `predict_inplace` will say so.
        if self.models.members() == 0 {
            return Y::default();
        }
        self.estimate().default_target(records)
    }
}

impl<M> BootstrapOf<M> {
    /// The model of the original rows, followed by that of each replicate.
    pub fn models(&self) -> &[M] {
        &self.models
    }
}
