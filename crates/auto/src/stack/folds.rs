//! Which rows each pair of members learns from, and which it holds out.

use mercer_compose::Split;
use mercer_core::CoreError;

use super::plan::Plan;
use super::rows::Rows;
use crate::dependence::Dependence;

/// The most sites that one pair of members holds out.
const MOST_HELD_OUT_SITES: usize = 3000;
/// The later half of a series is cut into so many folds, of which the latest are held out.
const FORWARD_FOLDS: usize = 3;

/// A split of the `rows` for each pair. `order` has the sites in a random order.
pub(super) fn splits(
    rows: &Rows,
    order: &[usize],
    dependence: &Dependence,
    plan: &Plan,
    seed: u64,
) -> Result<Vec<Split>, CoreError> {
    let folds = match dependence {
        Dependence::Time(_) => FORWARD_FOLDS,
        _ => plan.folds,
    };
    if let Some(mut splits) = dependence.splits(folds, seed)? {
        return Ok(splits.split_off(splits.len().saturating_sub(plan.pairs)));
    }

    let split_at = |sites: &[usize]| {
        let mut is_held_out = vec![false; order.len()];
        for &site in sites {
            is_held_out[site] = true;
        }
        Split {
            // Two sites are the fewest to learn from, and there is then too little to learn to matter.
            train: rows.at_sites(|site| order.len() == 2 || !is_held_out[site]),
            held_out: rows.at_sites(|site| is_held_out[site]),
        }
    };
    let fold_size = order.len().div_ceil(folds).min(MOST_HELD_OUT_SITES);
    Ok(order
        .chunks(fold_size)
        .take(plan.pairs)
        .map(split_at)
        .collect())
}
