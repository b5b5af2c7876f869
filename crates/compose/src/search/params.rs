//! The settings of a search.

use std::fmt;

use linfa::ParamGuard;
use mercer_core::{CoreError, Observer};

use super::model::Search;
use crate::folds::Folds;

/// The settings of a search, from [`Search::params`].
///
/// | name | default | range |
/// |---|---|---|
/// | [`folds`](Self::folds) | five, shuffled | 2 or more |
/// | [`halving`](Self::halving) | off: every candidate gets every row | |
/// | [`prefer_earlier`](Self::prefer_earlier) | off: the least loss wins | |
/// | [`max_rows`](Self::max_rows) | all | 2 or more |
/// | [`at_once`](Self::at_once) | one fit for each thread | any; 0 counts as 1 |
/// | [`observer`](Self::observer) | none | |
#[derive(Clone)]
pub struct SearchParams<P, C>(SearchValidParams<P, C>);

/// [`SearchParams`] that have been checked. Each candidate is checked when it is fitted.
#[derive(Clone)]
pub struct SearchValidParams<P, C> {
    candidates: Vec<P>,
    loss: C,
    folds: Folds,
    is_halving: bool,
    prefers_earlier: bool,
    max_rows: usize,
    at_once: usize,
    observer: Observer,
}

impl Search<()> {
    /// A search among `candidates` for the least mean [`Loss`](crate::Loss), which is a function
    /// `loss(prediction, target)` or a [`ScoreLoss`](crate::ScoreLoss).
    ///
    /// If several candidates tie, the first of them wins.
    pub fn params<P, C>(candidates: impl IntoIterator<Item = P>, loss: C) -> SearchParams<P, C> {
        SearchParams(SearchValidParams {
            candidates: candidates.into_iter().collect(),
            loss,
            folds: Folds::shuffled(5),
            is_halving: false,
            prefers_earlier: false,
            max_rows: usize::MAX,
            at_once: usize::MAX,
            observer: Observer::default(),
        })
    }
}

impl<P, C> SearchParams<P, C> {
    /// Sets how the rows are shared out for cross-validation.
    pub fn folds(mut self, folds: Folds) -> Self {
        self.0.folds = folds;
        self
    }

    /// Turns on successive halving. The first round has a subsample of 500 rows or more. Each later
    /// round keeps the best third of the candidates, and gives them three times the rows.
    ///
    /// See Jamieson and Talwalkar (2016), "Non-stochastic best arm identification and
    /// hyperparameter optimization".
    pub fn halving(mut self) -> Self {
        self.0.is_halving = true;
        self
    }

    /// Chooses the first candidate whose loss is within noise of the least. List the candidates from
    /// the smoothest to the roughest.
    ///
    /// This is the one-standard-error rule of Breiman, Friedman, Olshen and Stone (1984),
    /// "Classification and regression trees", with the standard error of the two candidates'
    /// differences on the same rows.
    pub fn prefer_earlier(mut self) -> Self {
        self.0.prefers_earlier = true;
        self
    }

    /// Sets the most rows to cross-validate on. The final fit uses all the rows.
    pub fn max_rows(mut self, max_rows: usize) -> Self {
        self.0.max_rows = max_rows;
        self
    }

    /// Sets the most fits to run at a time. Each may use its own memory budget.
    pub fn at_once(mut self, at_once: usize) -> Self {
        self.0.at_once = at_once;
        self
    }

    /// Sets an observer, which hears of each finished fit and can cancel the search.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.0.observer = observer;
        self
    }

    /// The candidates, in the order given.
    pub fn candidates(&self) -> &[P] {
        &self.0.candidates
    }
}

impl<P, C> SearchValidParams<P, C> {
    /// The candidates, in the order given.
    pub fn candidates(&self) -> &[P] {
        &self.candidates
    }

    /// The loss that the candidates are ranked by.
    pub fn loss(&self) -> &C {
        &self.loss
    }

    /// How the rows are shared out for cross-validation.
    pub fn folds(&self) -> &Folds {
        &self.folds
    }

    /// Whether the search uses successive halving.
    pub fn is_halving(&self) -> bool {
        self.is_halving
    }

    /// Whether the first candidate within noise of the least loss wins.
    pub fn prefers_earlier(&self) -> bool {
        self.prefers_earlier
    }

    /// The most rows to cross-validate on.
    pub fn max_rows(&self) -> usize {
        self.max_rows
    }

    /// The most fits to run at a time.
    pub fn at_once(&self) -> usize {
        self.at_once
    }

    /// The observer that hears of each finished fit.
    pub fn observer(&self) -> &Observer {
        &self.observer
    }
}

impl<P, C> ParamGuard for SearchParams<P, C> {
    type Checked = SearchValidParams<P, C>;
    type Error = CoreError;

    fn check_ref(&self) -> Result<&Self::Checked, CoreError> {
        let candidates = self.0.candidates.len();
        CoreError::require(
            candidates >= 1,
            "the number of candidates",
            candidates as f64,
            "at least 1",
        )?;
        let max_rows = self.0.max_rows;
        CoreError::require(max_rows >= 2, "max_rows", max_rows as f64, "at least 2")?;
        self.0.folds.check()?;
        Ok(&self.0)
    }

    fn check(self) -> Result<Self::Checked, CoreError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

impl<P: fmt::Debug, C> fmt::Debug for SearchParams<P, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("SearchParams")
            .field(&self.0)
            .finish()
    }
}

/// A function has no `Debug` of its own, so the loss is shown by the name of its type.
impl<P: fmt::Debug, C> fmt::Debug for SearchValidParams<P, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SearchValidParams")
            .field("candidates", &self.candidates)
            .field("loss", &std::any::type_name::<C>())
            .field("folds", &self.folds)
            .field("is_halving", &self.is_halving)
            .field("prefers_earlier", &self.prefers_earlier)
            .field("max_rows", &self.max_rows)
            .finish_non_exhaustive()
    }
}
