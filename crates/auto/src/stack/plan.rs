//! The sizes of the work, from those of the table and from the effort that was asked for.
//!
//! They are formulas and not timings, so that a fit is repeatable.

use mercer_kernel_learning::Objective;
use mercer_kernels::{Budget, Symmetric};

/// The sizes that suit the tiles of the matrices are multiples of this.
const TILE_STEP: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Plan {
    /// The sites are dealt into so many folds.
    pub(super) folds: usize,
    /// The number of folds that are held out, each from one pair of members.
    pub(super) pairs: usize,
    pub(super) steps: usize,
    pub(super) batch_rows: usize,
    /// The pieces of each warp, besides those in the tails.
    pub(super) pieces: usize,
    /// The passes of expectation propagation before a probit member is fitted.
    pub(super) propagation_passes: usize,
    /// Up to so many sites, a member is one exact fit.
    pub(super) exact_sites: usize,
    /// The sites of a cell's fit, of which half are its own and half its neighbours'.
    pub(super) cell_sites: usize,
    pub(super) landmarks: usize,
}

impl Plan {
    /// At an `effort` of 2, each stage takes about twice as long as at 1.
    pub(super) fn new(
        sites: usize,
        columns: usize,
        information: Information,
        effort: f64,
        budget: Budget,
    ) -> Self {
        let (folds, pairs) = turns(sites);
        let (steps, batch_rows) = match (sites, information) {
            (..2500, _) => (60, 432),
            (..12_000, _) => (110, 576),
            (..100_000, Information::Quantities) => (120, 768),
            _ => (150, 1104),
        };
        // Many rows fill a small cell as densely as fewer fill a large one.
        let (cell_sites, landmarks) = if sites < 100_000 {
            (3072, 1008)
        } else {
            (2016, 576)
        };
        // Past a few hundred columns it is they, and not the factorisation, that a step pays for.
        let narrowness = (500.0 / columns as f64).clamp(0.2, 1.0);
        let grown = |size: usize, power: f64| (size as f64 * effort.powf(power)) as usize;
        let in_tiles = |size: usize| size.next_multiple_of(TILE_STEP);

        let mut plan = Self {
            folds,
            pairs: if effort < 0.5 { 1 } else { pairs },
            steps: (grown(steps, 0.25) as f64 * narrowness).ceil() as usize,
            batch_rows: in_tiles(grown(batch_rows, 0.25)),
            pieces: if columns <= 1000 {
                (sites.isqrt() / 5).clamp(12, 48)
            } else {
                1
            },
            propagation_passes: if sites < 12_000 { 2 } else { 3 },
            exact_sites: grown(12_000, 1.0 / 3.0),
            cell_sites: in_tiles(grown(cell_sites, 0.5)),
            landmarks: in_tiles(grown(landmarks, 0.5)),
        };

        // Half the budget is left for the rows, and for fits that run side by side.
        let fits = |sites: usize| 2 * Symmetric::<f32>::bytes(sites) <= budget.limit();
        while plan.exact_sites > TILE_STEP && !fits(plan.exact_sites) {
            plan.exact_sites = plan.exact_sites * 9 / 10;
        }
        plan.cell_sites = plan.cell_sites.min(plan.exact_sites / 2);
        plan.landmarks = plan.landmarks.min(plan.cell_sites / 2);
        plan
    }

    /// The plan for rows in so many groups. Few groups take more turns, to be held out in any number.
    pub(super) fn for_groups(self, groups: usize, effort: f64) -> Self {
        if effort < 0.5 {
            return self;
        }
        let (folds, pairs) = turns(groups);
        Self {
            folds,
            pairs,
            ..self
        }
    }

    /// The bytes that fitting one cell takes.
    pub(super) fn cell_bytes(&self) -> u64 {
        Symmetric::<f32>::bytes(self.cell_sites)
            + (self.cell_sites * self.landmarks * size_of::<f32>()) as u64
    }
}

/// The folds that so many sites or groups are dealt into, and the number of those that are held out.
///
/// A held-out row is one fewer to learn from, so small tables take turns.
fn turns(units: usize) -> (usize, usize) {
    match units {
        ..100 => (4, 4),
        100..2500 => (7, 2),
        _ => (7, 1),
    }
}

/// What each row tells of the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Information {
    Quantities,
    /// A label tells much less than a number does.
    Labels,
}

impl Information {
    /// The factor on the deviations of the priors, for a table of so many sites.
    ///
    /// A leave-one-out error has no penalty on complexity, as a likelihood has, and small tables let it
    /// fit their noise. So its priors start tight, and loosen as the table grows.
    pub(super) fn freedom(self, objective: Objective, sites: usize) -> f64 {
        let size = sites as f64 / 10_000.0;
        match (self, objective) {
            (_, Objective::MarginalLikelihood) => 0.8,
            (Self::Quantities, _) => size.powf(0.4).min(1.0),
            (Self::Labels, _) => (0.8 * size.powf(0.6)).min(1.0),
        }
    }
}
