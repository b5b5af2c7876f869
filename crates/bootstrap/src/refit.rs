//! Fitting the replicates: one by one for any estimator, or together for a [`SharedFit`].

use std::error::Error;

use linfa::dataset::{AsTargets, DatasetBase};
use linfa::traits::Fit;
use linfa::{Float, ParamGuard};
use ndarray::{Array, Array2, ArrayBase, Data, Ix2};

use crate::rows::{population, select, weighted_rows};
use crate::{Bootstrap, BootstrapError, BootstrapParams, BootstrapValidParams, Draws, SharedFit};

impl<F, D, T, P, E> Fit<ArrayBase<D, Ix2>, T, BootstrapError<E>> for BootstrapValidParams<P>
where
    F: Float,
    D: Data<Elem = F>,
    T: AsTargets<Elem: Clone + Sync>,
    P: Fit<Array2<F>, Array<T::Elem, T::Ix>, E, Object: Send> + Sync,
    E: Error + From<linfa::Error> + Send + 'static,
{
    type Object = Bootstrap<Vec<P::Object>>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, BootstrapError<E>> {
        let population = population(dataset)?;

        let draws = Draws::new(self, population.records.nrows());
        let models =
            draws.fit_each(usize::MAX, |rows| self.estimator.fit(&select(&population, rows)))?;
        Ok(Bootstrap::new(models, population.records.ncols()))
    }
}

type Shared<P, I> = Bootstrap<<P as SharedFit>::Ensemble<I>>;

impl<P: SharedFit> BootstrapParams<P> {
    /// Fits replicates that share their basis. It stands in for [`Fit::fit`] wherever the estimator
    /// allows: the draws are the same, but the result is smaller and predicts faster.
    pub fn fit<D, T>(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Shared<P, T::Ix>, BootstrapError<P::Error>>
    where
        D: Data<Elem = P::Float>,
        T: AsTargets<Elem = P::Float>,
    {
        let params = self.check_ref()?;
        let draws = Draws::new(params, weighted_rows(dataset)?.len());
        Ok(Bootstrap::new(params.estimator.fit_shared(dataset, &draws)?, dataset.records.ncols()))
    }
}
