//! The negative log likelihood and its derivatives.
//!
//! With two classes there is one margin, and the first class's is taken to be 0. With more, each
//! class has one. `counts` always has the weight of each class at each site.

use std::hint::select_unpredictable;
use std::ops::Range;

use mercer_estimator::LossTerms;
use mercer_linalg::simd;
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

/// The work on so many pairs of a site and a class stays in cache.
const CELLS_PER_TASK: usize = 4096;

/// The probability of each class at some sites. Each vector has the classes of one site after another's.
///
/// The likeliest class is kept apart from the others, so that a near certainty keeps its digits.
pub(crate) struct Softmax {
    classes: usize,
    /// The first class that has a margin of its own.
    first_margin: usize,
    /// Each margin less the greatest of its site.
    gaps: Vec<f64>,
    /// The exponential of each gap, which is its class's odds against the likeliest.
    odds: Vec<f64>,
    /// For each site, its likeliest class.
    likeliest: Vec<usize>,
    /// For each site, the sum of the other classes' odds.
    others: Vec<f64>,
}

impl Softmax {
    pub(crate) fn of(margins: ArrayView2<f64>, classes: usize) -> Self {
        let first_margin = classes - margins.ncols();
        let mut gaps = Array2::zeros((margins.nrows(), classes));
        gaps.slice_mut(s![.., first_margin..]).assign(&margins);
        let (mut gaps, _) = gaps.into_raw_vec_and_offset();
        let likeliest: Vec<_> = gaps
            .chunks_exact_mut(classes)
            .map(subtract_greatest)
            .collect();

        let mut odds = gaps.clone();
        simd::exp(&mut odds, 1.0);
        let sum_of_others = |(odds, &likeliest): (&mut [f64], &usize)| {
            odds[likeliest] = 0.0;
            let sum = odds.iter().sum();
            odds[likeliest] = 1.0;
            sum
        };
        let others = odds
            .chunks_exact_mut(classes)
            .zip(&likeliest)
            .map(sum_of_others)
            .collect();
        Self {
            classes,
            first_margin,
            gaps,
            odds,
            likeliest,
            others,
        }
    }

    /// A row for each site, and a column for each class.
    pub(crate) fn probabilities(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.others.len(), self.classes), |(site, class)| {
            self.odds[site * self.classes + class] / (1.0 + self.others[site])
        })
    }

    /// The weighted negative log likelihood.
    fn loss(&self, counts: ArrayView2<f64>) -> f64 {
        let mut log_totals = self.others.clone();
        simd::ln_1p(&mut log_totals, 1.0);
        let at_site = |((counts, gaps), log_total): ((&[f64], &[f64]), f64)| -> f64 {
            counts
                .iter()
                .zip(gaps)
                .map(|(count, gap)| count * (log_total - gap))
                .sum()
        };
        let sites = by_site(counts).zip(self.gaps.chunks_exact(self.classes));
        sites.zip(log_totals).map(at_site).sum()
    }

    /// Writes the loss's gradient, the diagonal of its Hessian, and the probabilities, for each site and margin.
    fn differentiate(&self, counts: ArrayView2<f64>, outputs: [ArrayViewMut2<f64>; 3]) {
        let [gradient, curvature, probabilities] =
            outputs.map(|output| output.into_slice().expect("standard layout"));
        let mut place = 0;
        for (site, counts) in by_site(counts).enumerate() {
            let total: f64 = counts.iter().sum();
            let others = self.others[site];
            let share = (1.0 + others).recip();
            for (class, &count) in counts.iter().enumerate().skip(self.first_margin) {
                let odds = self.odds[site * self.classes + class];
                let is_likeliest = class == self.likeliest[site];
                let probability = share * odds;
                let complement =
                    share * select_unpredictable(is_likeliest, others, 1.0 + others - odds);
                // This is total × p - count, in a form that does not cancel where p is near 1.
                gradient[place] = (total - count) * probability - count * complement;
                curvature[place] = total * probability * complement;
                probabilities[place] = probability;
                place += 1;
            }
        }
    }
}

/// Subtracts the greatest value from all, and returns where it first is.
fn subtract_greatest(values: &mut [f64]) -> usize {
    let mut place = 0;
    let mut greatest = values[0];
    for (other, &value) in values.iter().enumerate().skip(1) {
        place = select_unpredictable(value > greatest, other, place);
        greatest = greatest.max(value);
    }
    for value in values {
        *value -= greatest;
    }
    place
}

fn by_site(counts: ArrayView2<'_, f64>) -> impl Iterator<Item = &[f64]> {
    counts
        .to_slice()
        .expect("standard layout")
        .chunks_exact(counts.ncols())
}

/// The negative log likelihood of some rows, where `counts` has the weight of each class at each.
#[doc(hidden)]
#[inline]
pub fn log_loss_terms(margins: ArrayView2<f64>, counts: &Array2<f64>) -> LossTerms {
    Derivatives::at(margins, counts).terms
}

/// The loss, with its derivatives in the margins at each site.
pub(crate) struct Derivatives {
    pub(crate) terms: LossTerms,
    probabilities: Array2<f64>,
}

impl Derivatives {
    #[inline]
    pub(crate) fn at(margins: ArrayView2<f64>, counts: &Array2<f64>) -> Self {
        let mut gradient = Array2::zeros(margins.dim());
        let mut curvature = Array2::zeros(margins.dim());
        let mut probabilities = Array2::zeros(margins.dim());

        let strip = CELLS_PER_TASK.div_ceil(counts.ncols());
        let strips = (
            margins.axis_chunks_iter(Axis(0), strip),
            counts.axis_chunks_iter(Axis(0), strip),
            gradient.axis_chunks_iter_mut(Axis(0), strip),
            curvature.axis_chunks_iter_mut(Axis(0), strip),
            probabilities.axis_chunks_iter_mut(Axis(0), strip),
        );
        let losses: Vec<_> = strips
            .into_par_iter()
            .map(|(margins, counts, gradient, curvature, probabilities)| {
                let softmax = Softmax::of(margins, counts.ncols());
                softmax.differentiate(counts, [gradient, curvature, probabilities]);
                softmax.loss(counts)
            })
            .collect();
        let loss = losses.iter().sum();
        Self {
            terms: LossTerms {
                loss,
                gradient,
                curvature,
            },
            probabilities,
        }
    }

    /// The Hessian at some sites times a change in their margins.
    pub(crate) fn hessian_times(
        &self,
        sites: Range<usize>,
        counts: &Array2<f64>,
        change: Array2<f64>,
    ) -> Array2<f64> {
        let sites = s![sites, ..];
        if change.ncols() == 1 {
            return change * self.terms.curvature.slice(sites);
        }
        let probabilities = self.probabilities.slice(sites);
        let mean = (&change * &probabilities)
            .sum_axis(Axis(1))
            .insert_axis(Axis(1));
        let totals = counts.slice(sites).sum_axis(Axis(1)).insert_axis(Axis(1));
        (change - mean) * probabilities * totals
    }
}
