//! Permutation importance: how much worse a model does once a column is shuffled.
//!
//! Source: Breiman (2001), "Random forests", section 10.

use super::effect::check_columns;
use linfa::dataset::AsSingleTargets;
use linfa::{DatasetBase, Float};
use mercer_core::CoreError;
use mercer_core::dataset::owned;
use ndarray::{Array2, ArrayBase, Data, Ix2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::metrics::{Estimate, Evaluation, Metric, Output, Prepared, Resampling};

/// By default a column is shuffled until about so many rows have been predicted, but no more than ten times.
const ROWS_PER_COLUMN: usize = 5000;
const MOST_DEFAULT_REPEATS: usize = 10;

/// The loss in a metric when each column in turn is shuffled among the rows, with its interval.
///
/// It shows what the model uses, and not what causes the target. Two columns that say the same can each seem to matter
/// little. Give it rows that the model was not fitted to.
///
/// | name | default |
/// |---|---|
/// | [`together`](Self::together) | each column alone |
/// | [`repeats`](Self::repeats) | from 10 on 500 rows or fewer, to 1 on 5,000 or more |
/// | [`resampling`](Self::resampling) | 95% intervals, by row |
/// | [`seed`](Self::seed) | 0 |
#[derive(Debug, Clone)]
pub struct PermutationImportance {
    metric: Metric,
    sets: Option<Vec<Vec<usize>>>,
    repeats: Option<usize>,
    resampling: Resampling,
    seed: u64,
}

impl PermutationImportance {
    /// Importances in the units of `metric`. They are positive for a column that helps, whichever way the metric runs.
    pub fn by(metric: Metric) -> Self {
        Self {
            metric,
            sets: None,
            repeats: None,
            resampling: Resampling::default(),
            seed: 0,
        }
    }

    /// Gives an importance for each of these sets of columns, which move together, as a category's levels should.
    pub fn together(mut self, sets: impl IntoIterator<Item: IntoIterator<Item = usize>>) -> Self {
        self.sets = Some(
            sets.into_iter()
                .map(|set| set.into_iter().collect())
                .collect(),
        );
        self
    }

    /// Sets the number of shuffles of each column, whose errors are pooled.
    pub fn repeats(mut self, repeats: usize) -> Self {
        self.repeats = Some(repeats);
        self
    }

    /// Sets how the intervals are made.
    pub fn resampling(mut self, resampling: Resampling) -> Self {
        self.resampling = resampling;
        self
    }

    /// Sets the seed of the shuffles.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// The importance of each column, or set of columns, to an output of any linfa model.
    pub fn of<F: Float, M, T: Clone>(
        &self,
        output: impl Output<F, M, T>,
        model: &M,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = T>>,
    ) -> Result<Vec<Estimate>, CoreError> {
        let data = owned(dataset)?;
        self.with(&data.records, |records| {
            Evaluation::at_records(output, model, records, &data)
        })
    }

    /// The importances where `evaluate` judges the predictions at the `records`, or at a shuffled copy of them.
    pub fn with<F: Copy, E: From<CoreError>>(
        &self,
        records: &Array2<F>,
        evaluate: impl Fn(&Array2<F>) -> Result<Evaluation, E>,
    ) -> Result<Vec<Estimate>, E> {
        let (rows, columns) = records.dim();
        let sets = self
            .sets
            .clone()
            .unwrap_or_else(|| (0..columns).map(|column| vec![column]).collect());
        check_columns(&sets.concat(), columns)?;
        let repeats = self.repeats.unwrap_or(
            ROWS_PER_COLUMN
                .div_ceil(rows.max(1))
                .min(MOST_DEFAULT_REPEATS),
        );
        CoreError::require(
            (1..=1000).contains(&repeats),
            "the number of repeats",
            repeats as f64,
            "from 1 to 1,000",
        )?;
        self.resampling.check()?;

        let evaluation = evaluate(records)?;
        evaluation.value(self.metric)?;
        let unshuffled = Prepared::of(&evaluation, self.metric)?;
        let mut generator = ChaCha8Rng::seed_from_u64(self.seed);
        let mut order: Vec<_> = (0..rows).collect();
        let mut shuffled = records.clone();
        let mut by_set = Vec::with_capacity(sets.len());
        for set in &sets {
            let mut shuffle_once = || -> Result<Prepared, E> {
                order.shuffle(&mut generator);
                for (row, &donor) in order.iter().enumerate() {
                    for &column in set {
                        shuffled[[row, column]] = records[[donor, column]];
                    }
                }
                Ok(Prepared::of(&evaluate(&shuffled)?, self.metric)?)
            };
            let mut pooled = shuffle_once()?;
            for count in 2..=repeats {
                pooled.pool(shuffle_once()?, count);
            }
            by_set.push(pooled);
            shuffled.assign(records);
        }

        let shortfall = |prepared: &Prepared, weights: &[f64]| {
            prepared
                .at(weights)
                .map(|value| prepared.metric().shortfall(value))
        };
        Ok(self.resampling.of_statistic(&evaluation, |weights| {
            let before = shortfall(&unshuffled, weights)?;
            by_set
                .iter()
                .map(|after| Ok(shortfall(after, weights)? - before))
                .collect()
        })?)
    }
}
