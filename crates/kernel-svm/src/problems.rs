//! What the estimators hand to the solvers, and what they get back.

use std::ops::Range;

use ndarray::{Array1, Array2};

use crate::dual::Dual;

/// Rows with one record and one target, which act as one row of their total weight.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Case {
    pub(crate) site: usize,
    /// The target of a regression, or the number of a class.
    pub(crate) target: f64,
    pub(crate) weight: f64,
}

/// Merges equal rows into cases, which are sorted by target so that those of a class lie together.
pub(crate) fn merge(mut rows: Vec<Case>) -> Vec<Case> {
    rows.sort_by(|a, b| a.target.total_cmp(&b.target).then(a.site.cmp(&b.site)));
    rows.chunk_by(|a, b| a.site == b.site && a.target == b.target)
        .map(|equal| Case {
            weight: equal.iter().map(|row| row.weight).sum(),
            ..equal[0]
        })
        .collect()
}

/// Numbered problems over the same cases: one for a regression, or one for each pair of classes.
pub(crate) struct Problems<'a> {
    pub(crate) cases: &'a [Case],
    /// The cases of each class. A regression has one segment.
    pub(crate) segments: Vec<Range<usize>>,
    /// The problems, in groups whose members share no segment and so can be solved at once.
    pub(crate) rounds: Vec<Vec<usize>>,
    /// Makes the problem with a given number. All of them together may not fit in memory.
    pub(crate) dual: &'a (dyn Fn(usize) -> Dual + Sync),
}

impl Problems<'_> {
    pub(crate) fn count(&self) -> usize {
        self.rounds.iter().map(Vec::len).sum()
    }
}

/// The answer to some [`Problems`].
pub(crate) struct Solution {
    /// A row for each function of the basis, and a column for each problem.
    pub(crate) coefficients: Array2<f64>,
    pub(crate) intercept: Array1<f64>,
    /// For each site, whether it is a support vector of any problem.
    pub(crate) is_support: Vec<bool>,
    /// For each site, the sum of its βs over all the problems.
    pub(crate) site_betas: Vec<f64>,
}

impl Solution {
    /// The rows of the dataset that are support vectors, given the first row of each site.
    pub(crate) fn support(&self, first_rows: &[usize]) -> Vec<usize> {
        (0..first_rows.len())
            .filter(|&site| self.is_support[site])
            .map(|site| first_rows[site])
            .collect()
    }
}
