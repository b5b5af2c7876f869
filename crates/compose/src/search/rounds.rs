//! The rounds of a search, in each of which the remaining candidates are cross-validated.

use std::error::Error;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use linfa::Float;
use linfa::dataset::{AsTargets, DatasetBase, DatasetView};
use linfa::traits::Fit;
use mercer_core::dataset::{check_finite, owned, select, weighted_rows};
use mercer_core::{CoreError, in_workers};
use ndarray::{Array, Array2, ArrayBase, Data, Ix2};

use super::loss::{Loss, Outcome};
use super::params::SearchValidParams;
use super::score::{Score, SearchChoice};
use crate::error::ComposeError;

/// Each round of halving has this many times the rows, and keeps one candidate in as many.
const GROWTH: usize = 3;
/// Halving starts on no fewer rows than this, below which the ranking would be noise.
const FEWEST_ROWS: usize = 500;

const LOSS_NOT_FINITE: &str =
    "the loss is NaN or overflows; if the targets are huge, scale them down";
const LOSS_UNDERFLOWS: &str =
    "the loss underflows to 0 for wrong predictions; scale the targets up";

type Targets<T> = Array<<T as AsTargets>::Elem, <T as AsTargets>::Ix>;

/// Runs every round of a search, and gives the scores.
pub(super) fn compare_candidates<F, T, P, C, E>(
    params: &SearchValidParams<P, C>,
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
) -> Result<SearchChoice, ComposeError<E>>
where
    F: Float,
    T: AsTargets<Elem: Clone + PartialEq + Sync>,
    P: Fit<Array2<F>, Targets<T>, E> + Sync,
    C: Loss<F, P::Object, T::Elem, T::Ix> + Sync,
    E: Error + From<linfa::Error>,
{
    let data = checked_view(dataset)?;
    let placements = params.folds().assign(&data)?;
    let fits_done = AtomicUsize::new(0);

    let mut remaining: Vec<_> = (0..params.candidates().len()).collect();
    let mut scores = Vec::new();
    let mut best = None;
    for rows in round_sizes(params, placements.len()) {
        let splits = params.folds().splits_of(&placements[..rows]);
        if splits.is_empty() {
            return Err(CoreError::Unsuited(
                "the rows of a round are all in one fold, so none can be held out",
            )
            .into());
        }
        let fold_outcomes = run_fits(params, remaining.len() * splits.len(), &fits_done, |task| {
            let candidate = &params.candidates()[remaining[task / splits.len()]];
            let split = &splits[task % splits.len()];
            let model = candidate
                .fit(&select(&data, &split.train))
                .map_err(|error| error.to_string())?;
            params
                .loss()
                .judge(&model, &select(&data, &split.held_out), &split.held_out)
        })?;

        let by_candidate: Vec<_> = fold_outcomes.chunks(splits.len()).collect();
        let mut round = Vec::new();
        for (&candidate, folds) in remaining.iter().zip(&by_candidate) {
            let sum = add_folds(folds);
            if sum.as_ref().is_ok_and(LossSum::has_vanished) && params.loss().is_blind(&data) {
                return Err(CoreError::Unsuited(LOSS_UNDERFLOWS).into());
            }
            let error_rate = match &sum {
                Ok(sum) if C::HAS_ERROR_RATE => Some(sum.missed_weight / sum.weight),
                _ => None,
            };
            round.push(Score {
                candidate,
                rows,
                loss: sum.map(|sum| sum.mean()),
                error_rate,
            });
        }

        let mut ranked = rank(&round);
        if params.prefers_earlier() {
            promote_earliest_within_noise(&mut ranked, &round, &by_candidate);
        }
        best = ranked.first().map(|&place| round[place].clone());
        // If all fail on a subsample, all try again on the next.
        if best.is_some() {
            let survivors = ranked.iter().take(remaining.len().div_ceil(GROWTH));
            remaining = survivors.map(|&place| round[place].candidate).collect();
        }
        scores.extend(round);
    }

    let Some(best) = best else {
        let first_cause = scores.into_iter().find_map(|score| score.loss.err());
        return Err(match first_cause {
            Some(cause) if cause == LOSS_NOT_FINITE => CoreError::Unsuited(LOSS_NOT_FINITE).into(),
            // A fold's error counts the fold's rows, so a fault of the data is sought in all of it.
            cause => match params.candidates()[0].fit(&owned(dataset)?) {
                Err(error) => ComposeError::Fit(error),
                Ok(_) => ComposeError::AllFailed(cause.unwrap_or_default()),
            },
        });
    };
    Ok(SearchChoice { best, scores })
}

/// A view that threads can share, once the dataset's lengths, weights and records are checked.
fn checked_view<F: Float, T: AsTargets>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
) -> Result<DatasetView<'_, F, T::Elem, T::Ix>, CoreError> {
    weighted_rows(dataset)?;
    check_finite("records", dataset.records.view())?;
    let view = DatasetBase::new(dataset.records.view(), dataset.targets.as_targets())
        .with_weights(dataset.weights.clone())
        .with_feature_names(dataset.feature_names().to_vec())
        .with_target_names(dataset.target_names().to_vec());
    Ok(view)
}

/// The number of rows in each round, rising. Without halving there is one round.
fn round_sizes<P, C>(params: &SearchValidParams<P, C>, rows: usize) -> Vec<usize> {
    let mut sizes = vec![rows.min(params.max_rows())];
    while params.is_halving()
        && sizes[0] / GROWTH >= FEWEST_ROWS
        && GROWTH.pow(sizes.len() as u32) < params.candidates().len()
    {
        sizes.insert(0, sizes[0] / GROWTH);
    }
    sizes
}

/// Runs `count` fits in parallel, and tells the observer of each. The results come in order.
fn run_fits<P, C, R: Send>(
    params: &SearchValidParams<P, C>,
    count: usize,
    fits_done: &AtomicUsize,
    fit: impl Fn(usize) -> R + Sync,
) -> Result<Vec<R>, CoreError> {
    let observer = params.observer();
    let is_cancelled = AtomicBool::new(false);
    let should_stop = || is_cancelled.load(Relaxed);
    let results = in_workers(0..count, params.at_once(), should_stop, |task| {
        let result = fit(task);
        let done = fits_done.fetch_add(1, Relaxed) + 1;
        if observer.report("searching", done, None).is_err() {
            is_cancelled.store(true, Relaxed);
        }
        result
    });
    if should_stop() {
        return Err(CoreError::Cancelled);
    }
    Ok(results)
}

/// The weighted losses of some predictions, added up.
#[derive(Clone, Copy, Default)]
struct LossSum {
    loss: f64,
    weight: f64,
    /// The weight of the predictions that differed from their targets.
    missed_weight: f64,
}

impl LossSum {
    fn mean(&self) -> f64 {
        self.loss / self.weight
    }

    /// Whether the mean is 0, or has lost its precision, although some predictions were wrong.
    fn has_vanished(&self) -> bool {
        self.missed_weight > 0.0 && self.mean().abs() < f64::MIN_POSITIVE
    }
}

/// How a candidate did on each held-out target of a fold, or the reason why it failed there.
type FoldOutcomes = Result<Vec<Outcome>, String>;

/// One candidate's loss over all its folds, or the reason why it has none.
fn add_folds(folds: &[FoldOutcomes]) -> Result<LossSum, String> {
    let mut total = LossSum::default();
    for fold in folds {
        let mut sum = LossSum::default();
        for outcome in fold.as_ref()? {
            sum.loss += outcome.weight * outcome.loss;
            sum.weight += outcome.weight;
            if outcome.is_miss {
                sum.missed_weight += outcome.weight;
            }
        }
        total.loss += sum.loss;
        total.weight += sum.weight;
        total.missed_weight += sum.missed_weight;
    }
    if !total.mean().is_finite() {
        return Err(LOSS_NOT_FINITE.into());
    }
    Ok(total)
}

/// The places in a round of the candidates that did not fail, best first. Ties go to the earlier
/// candidate.
fn rank(round: &[Score]) -> Vec<usize> {
    let loss = |place: usize| *round[place].loss.as_ref().unwrap_or(&f64::INFINITY);
    let mut ranked: Vec<_> = (0..round.len())
        .filter(|&place| round[place].loss.is_ok())
        .collect();
    ranked.sort_by(|&first, &second| {
        let by_loss = loss(first).total_cmp(&loss(second));
        by_loss.then(round[first].candidate.cmp(&round[second].candidate))
    });
    ranked
}

/// Moves to the front of a ranking the earliest candidate that is within noise of the best.
fn promote_earliest_within_noise(
    ranked: &mut [usize],
    round: &[Score],
    outcomes: &[&[FoldOutcomes]],
) {
    let earliest = (0..ranked.len())
        .filter(|&rank| is_within_noise(outcomes[ranked[rank]], outcomes[ranked[0]]))
        .min_by_key(|&rank| round[ranked[rank]].candidate);
    if let Some(rank) = earliest {
        ranked[..=rank].rotate_right(1);
    }
}

/// Whether a candidate's mean loss exceeds the best one's by no more than the standard error of
/// their paired differences.
fn is_within_noise(candidate: &[FoldOutcomes], best: &[FoldOutcomes]) -> bool {
    let pairs = || {
        let own = candidate.iter().flatten().flatten();
        own.zip(best.iter().flatten().flatten())
    };
    let total_weight: f64 = pairs().map(|(own, _)| own.weight).sum();
    let mut excess = 0.0;
    for (own, best) in pairs() {
        excess += own.weight / total_weight * (own.loss - best.loss);
    }
    let mut standard_error = 0.0_f64;
    for (own, best) in pairs() {
        let deviation = own.weight / total_weight * (own.loss - best.loss - excess);
        standard_error = standard_error.hypot(deviation);
    }
    excess <= standard_error
}
