//! The two ways to run a search: to the winning settings, or on to their fitted model.

use std::error::Error;

use linfa::dataset::{AsTargets, DatasetBase};
use linfa::traits::Fit;
use linfa::{Float, ParamGuard};
use mercer_core::dataset::{select, weighted_rows};
use ndarray::{Array, Array2, ArrayBase, Data, Ix2};

use super::loss::Loss;
use super::model::Search;
use super::params::{SearchParams, SearchValidParams};
use super::rounds::compare_candidates;
use super::score::SearchChoice;
use crate::error::ComposeError;

type Targets<T> = Array<<T as AsTargets>::Elem, <T as AsTargets>::Ix>;

impl<P, C> SearchParams<P, C> {
    /// Searches without the final fit. It gives the winning candidate, ready to fit or to
    /// bootstrap, and the scores behind that choice.
    ///
    /// ```
    /// use linfa::prelude::*;
    /// use linfa_trees::DecisionTree;
    /// use mercer_compose::{Search, zero_one};
    ///
    /// let iris = linfa_datasets::iris();
    /// let trees = [1, 4].map(|depth| DecisionTree::params().max_depth(Some(depth)));
    /// let (tree, choice) = Search::params(trees, zero_one).choose(&iris)?;
    /// assert_eq!(choice.best.candidate, 1);
    /// let model = tree.fit(&iris)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn choose<F, T, E>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
    ) -> Result<(P, SearchChoice), ComposeError<E>>
    where
        F: Float,
        T: AsTargets<Elem: Clone + PartialEq + Sync>,
        P: Fit<Array2<F>, Targets<T>, E>,
        P: Clone + Sync,
        C: Loss<F, P::Object, T::Elem, T::Ix> + Sync,
        E: Error + From<linfa::Error>,
    {
        let choice = compare_candidates(self.check_ref()?, dataset)?;
        let winner = self.candidates()[choice.best.candidate].clone();
        Ok((winner, choice))
    }
}

impl<F, D, T, P, C, E> Fit<ArrayBase<D, Ix2>, T, ComposeError<E>> for SearchValidParams<P, C>
where
    F: Float,
    D: Data<Elem = F>,
    T: AsTargets<Elem: Clone + PartialEq + Sync>,
    P: Fit<Array2<F>, Targets<T>, E> + Sync,
    C: Loss<F, P::Object, T::Elem, T::Ix> + Sync,
    E: Error + From<linfa::Error> + 'static,
{
    type Object = Search<P::Object>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, ComposeError<E>> {
        let choice = compare_candidates(self, dataset)?;
        let winner = &self.candidates()[choice.best.candidate];

        // linfa's estimators ignore weights, so a row of weight 0 must not reach them.
        let counted = select(dataset, &weighted_rows(dataset)?);
        let model = winner.fit(&counted).map_err(ComposeError::Fit)?;
        Ok(Search::new(model, choice))
    }
}
