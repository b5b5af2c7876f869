//! Fits the members to all the rows, and finds their outputs at rows that they are fitted without.

use mercer_compose::Split;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_learning::propagation::Normal;
use mercer_kernels::points;
use ndarray::{Array1, Array2, Axis, concatenate};

use super::blend::Outputs;
use super::member::Learned;
use super::model::Members;
use super::plan::{Information, Plan};
use super::rows::{Rows, sample_of};

/// The most held-out rows that weigh the members, times the number of outputs.
const MOST_HELD_OUT_VALUES: usize = 200_000;
/// Rows that were not held out are left out too, up to about this many in all, to show how the noise varies.
const ROWS_TO_SHOW_NOISE: usize = 3000;

/// The members' outputs at some rows, each from fits without that row.
pub(super) struct LeftOut {
    pub(super) rows: Vec<usize>,
    pub(super) outputs: Outputs,
    /// The variance of the first kind of member's outputs, or 0 where it is not known.
    pub(super) variances: Array2<f64>,
    /// What a regression's trend adds to them.
    pub(super) trends: Array1<f64>,
}

impl LeftOut {
    fn none(width: usize) -> Self {
        let empty = || Array2::zeros((0, width));
        Self {
            rows: Vec::new(),
            outputs: [empty(), empty()],
            variances: empty(),
            trends: Array1::zeros(0),
        }
    }

    fn of_cavities(rows: Vec<usize>, cavities: [&Array2<Normal>; 2]) -> Self {
        Self {
            outputs: cavities.map(|normals| normals.map(|normal| normal.mean)),
            variances: cavities[0].map(|normal| normal.variance),
            trends: Array1::zeros(rows.len()),
            rows,
        }
    }

    fn select(&self, places: &[usize]) -> Self {
        Self {
            rows: places.iter().map(|&place| self.rows[place]).collect(),
            outputs: self
                .outputs
                .each_ref()
                .map(|outputs| points::select(outputs.view(), places)),
            variances: points::select(self.variances.view(), places),
            trends: self.trends.select(Axis(0), places),
        }
    }

    pub(super) fn followed_by(&self, more: &Self) -> Self {
        Self {
            rows: [&self.rows[..], &more.rows].concat(),
            outputs: [0, 1]
                .map(|kind| concatenate![Axis(0), self.outputs[kind], more.outputs[kind]]),
            variances: concatenate![Axis(0), self.variances, more.variances],
            trends: concatenate![Axis(0), self.trends, more.trends],
        }
    }
}

pub(super) struct FittedMembers {
    pub(super) members: Members,
    /// At the rows that shaped no kernel that predicted them.
    pub(super) held_out: LeftOut,
    /// At more rows of a regression, which did.
    pub(super) seen: LeftOut,
    /// The very first member's variance at each row, if every row was left out of it.
    pub(super) first_variances: Option<Array1<f64>>,
}

pub(super) struct Fitting<'a> {
    /// They differ only in their targets.
    pub(super) rows_by_kind: [&'a Rows; 2],
    pub(super) information: Information,
    pub(super) plan: &'a Plan,
    pub(super) seed: u64,
    pub(super) options: &'a Options,
}

impl Fitting<'_> {
    fn width(&self) -> usize {
        self.rows_by_kind[0].targets.ncols()
    }

    /// For independent rows, each of which is left out of the one fit in closed form.
    pub(super) fn leaving_rows_out(
        &self,
        learned: &[[Learned; 2]],
        splits: &[Split],
    ) -> Result<FittedMembers, EstimatorError> {
        let row_count = self.rows_by_kind[0].sites.len();
        let mut pairs = Vec::new();
        let mut held_out = LeftOut::none(self.width());
        let mut more = LeftOut::none(self.width());
        for (pair, split) in learned.iter().zip(splits) {
            let own = sample_of(
                &split.held_out,
                MOST_HELD_OUT_VALUES / self.width(),
                self.seed,
            );
            let others = if pairs.is_empty() {
                self.rows_to_show_noise(split)
            } else {
                Vec::new()
            };
            let wanted = [&own[..], &others].concat();
            let fit = |kind: usize| {
                let seed = self.seed.wrapping_add(kind as u64);
                pair[kind].fit(
                    self.rows_by_kind[kind],
                    &wanted,
                    self.plan,
                    seed,
                    self.options,
                )
            };
            let [first, second] = [fit(0)?, fit(1)?];

            let left_out = LeftOut::of_cavities(wanted, [&first.left_out, &second.left_out]);
            held_out = held_out.followed_by(&left_out.select(&(0..own.len()).collect::<Vec<_>>()));
            if pairs.is_empty() {
                more = left_out;
            }
            pairs.push([first.member, second.member]);
        }

        let mut is_held_out = vec![false; row_count];
        for &row in splits.iter().flat_map(|split| &split.held_out) {
            is_held_out[row] = true;
        }
        let mut places: Vec<_> = (0..more.rows.len()).collect();
        places.sort_by_key(|&place| more.rows[place]);
        let first_variances =
            (places.len() == row_count).then(|| more.variances.column(0).select(Axis(0), &places));
        places.retain(|&place| !is_held_out[more.rows[place]]);
        Ok(FittedMembers {
            members: Members::new(self.rows_by_kind[0].points.to_owned(), pairs),
            held_out,
            seen: more.select(&places),
            first_variances,
        })
    }

    fn rows_to_show_noise(&self, split: &Split) -> Vec<usize> {
        if self.information == Information::Labels
            || self.rows_by_kind[0].site_count() > self.plan.exact_sites
        {
            return Vec::new();
        }
        let others: Vec<_> = split
            .train
            .iter()
            .copied()
            .filter(|row| split.held_out.binary_search(row).is_err())
            .collect();
        sample_of(
            &others,
            ROWS_TO_SHOW_NOISE.saturating_sub(split.held_out.len()),
            self.seed,
        )
    }

    /// For dependent rows, where the rows beside one would give its target away. Each pair is fitted once
    /// more, without its whole fold.
    pub(super) fn leaving_folds_out(
        &self,
        learned: &[[Learned; 2]],
        splits: &[Split],
    ) -> Result<FittedMembers, EstimatorError> {
        let mut held_out = LeftOut::none(self.width());
        for (pair, split) in learned.iter().zip(splits) {
            let subset =
                |kind: usize| self.rows_by_kind[kind].subset(&split.train, self.options.budget);
            let members = self.members(std::slice::from_ref(pair), [&subset(0)?, &subset(1)?])?;

            let mut rows = sample_of(
                &split.held_out,
                MOST_HELD_OUT_VALUES / self.width(),
                self.seed,
            );
            rows.sort_unstable();
            let records = self.rows_by_kind[0].dataset(&rows).records.mapv(f64::from);
            let clamped = members.clamped(records.view())?;
            held_out = held_out.followed_by(&LeftOut {
                outputs: members.outputs(clamped.view(), self.width(), [1.0; 2])?,
                variances: Array2::zeros((rows.len(), self.width())),
                trends: match self.information {
                    Information::Quantities => members.trends(records.view(), clamped.view())?,
                    Information::Labels => Array1::zeros(rows.len()),
                },
                rows,
            });
        }
        Ok(FittedMembers {
            members: self.members(learned, self.rows_by_kind)?,
            held_out,
            seen: LeftOut::none(self.width()),
            first_variances: None,
        })
    }

    fn members(
        &self,
        learned: &[[Learned; 2]],
        rows: [&Rows; 2],
    ) -> Result<Members, EstimatorError> {
        Members::fit(learned, rows, self.plan, self.seed, self.options)
    }
}
