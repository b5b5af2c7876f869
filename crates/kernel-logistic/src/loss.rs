//! The negative log likelihood and its derivatives.
//!
//! With two classes there is one margin, and the first class's is taken to be 0. With more, each
//! class has one. `counts` always has the weight of each class at each site.

use std::hint::select_unpredictable;
use std::ops::Range;

use mercer_estimator::LossTerms;
use mercer_linalg::simd;
use ndarray::{Array2, ArrayView2, Axis, s};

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
    pub(crate) fn loss(&self, counts: &Array2<f64>) -> f64 {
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

fn by_site(counts: &Array2<f64>) -> impl Iterator<Item = &[f64]> {
    counts
        .as_slice()
        .expect("standard layout")
        .chunks_exact(counts.ncols())
}

/// The negative log likelihood of some rows, where `counts` has the weight of each class at each.
#[doc(hidden)]
pub fn log_loss_terms(margins: ArrayView2<f64>, counts: &Array2<f64>) -> LossTerms {
    let softmax = Softmax::of(margins, counts.ncols());
    let Derivatives {
        gradient,
        curvature,
        ..
    } = Derivatives::at(&softmax, counts);
    LossTerms {
        loss: softmax.loss(counts),
        gradient,
        curvature,
    }
}

/// The derivatives of the loss in the margins at each site.
pub(crate) struct Derivatives {
    pub(crate) gradient: Array2<f64>,
    /// The diagonal of the Hessian.
    pub(crate) curvature: Array2<f64>,
    probabilities: Array2<f64>,
    /// The total weight at each site, as one column.
    totals: Array2<f64>,
}

impl Derivatives {
    pub(crate) fn at(softmax: &Softmax, counts: &Array2<f64>) -> Self {
        let shape = (counts.nrows(), softmax.classes - softmax.first_margin);
        let mut gradient = Array2::zeros(shape);
        let mut curvature = Array2::zeros(shape);
        let mut probabilities = Array2::zeros(shape);
        let mut totals = Array2::zeros((counts.nrows(), 1));
        for (site, counts) in by_site(counts).enumerate() {
            let total: f64 = counts.iter().sum();
            let others = softmax.others[site];
            let share = (1.0 + others).recip();
            totals[[site, 0]] = total;
            for (margin, class) in (softmax.first_margin..softmax.classes).enumerate() {
                let odds = softmax.odds[site * softmax.classes + class];
                let is_likeliest = class == softmax.likeliest[site];
                let probability = share * odds;
                let complement =
                    share * select_unpredictable(is_likeliest, others, 1.0 + others - odds);

                // This is total × p - count, in a form that does not cancel where p is near 1.
                gradient[[site, margin]] =
                    (total - counts[class]) * probability - counts[class] * complement;
                curvature[[site, margin]] = total * probability * complement;
                probabilities[[site, margin]] = probability;
            }
        }
        Self {
            gradient,
            curvature,
            probabilities,
            totals,
        }
    }

    /// The Hessian at some sites times a change in their margins.
    pub(crate) fn hessian_times(&self, sites: Range<usize>, change: Array2<f64>) -> Array2<f64> {
        let sites = s![sites, ..];
        if change.ncols() == 1 {
            return change * self.curvature.slice(sites);
        }
        let probabilities = self.probabilities.slice(sites);
        let mean = (&change * &probabilities)
            .sum_axis(Axis(1))
            .insert_axis(Axis(1));
        (change - mean) * probabilities * self.totals.slice(sites)
    }
}
