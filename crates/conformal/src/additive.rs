//! Sums of piecewise linear curves, one for each input, fitted by backfitting under a penalty on their
//! slopes. Source: Hastie and Tibshirani (1990), "Generalized Additive Models", chapter 6.

use serde::{Deserialize, Serialize};

/// The most knots of a curve.
const KNOTS: usize = 10;
/// The knots are quantiles of about so many rows.
const ROWS_FOR_KNOTS: usize = 500;
/// A slight penalty on a curve's values, which decides among curves that could each hold a constant.
const LEVEL_PENALTY: f64 = 0.01;

/// A number that is known for every row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    Prediction,
    /// The model's own deviation.
    Deviation,
    Column(usize),
}

/// A function of one input, which is linear between its knots and constant past the ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Curve {
    pub(crate) input: Input,
    knots: Vec<f64>,
    values: Vec<f64>,
}

/// Where a value lies among some knots.
#[derive(Clone, Copy)]
struct Place {
    /// The knot at its left.
    knot: usize,
    /// How far it is towards the next, from 0 to 1.
    share: f64,
}

impl Place {
    fn among(knots: &[f64], value: f64) -> Self {
        let knot = knots[1..knots.len() - 1].partition_point(|&knot| knot <= value);
        // Halved, so that no difference overflows.
        let share = (value / 2.0 - knots[knot] / 2.0)
            / (knots[knot + 1] / 2.0 - knots[knot] / 2.0).max(f64::MIN_POSITIVE);
        Self {
            knot,
            share: share.clamp(0.0, 1.0),
        }
    }

    fn of(self, values: &[f64]) -> f64 {
        values[self.knot] + self.share * (values[self.knot + 1] - values[self.knot])
    }
}

impl Curve {
    pub(crate) fn at(&self, value: f64) -> f64 {
        Place::among(&self.knots, value).of(&self.values)
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.knots.len() >= 2
            && self.knots.len() == self.values.len()
            && self.knots.is_sorted_by(|first, second| first < second)
            && self
                .knots
                .iter()
                .chain(&self.values)
                .all(|number| number.is_finite())
    }
}

/// One input of some rows, placed among its knots.
pub(crate) struct Term {
    pub(crate) input: Input,
    knots: Vec<f64>,
    places: Vec<Place>,
}

/// The rows at evenly spaced quantiles of some values, in rising order of their values.
pub(crate) fn rows_of_knots(values: &[f64]) -> Vec<usize> {
    let stride = values.len().div_ceil(ROWS_FOR_KNOTS);
    let mut sample: Vec<_> = (0..values.len()).step_by(stride).collect();
    sample.sort_by(|&first, &second| values[first].total_cmp(&values[second]));
    (0..KNOTS)
        .map(|knot| sample[knot * (sample.len() - 1) / (KNOTS - 1)])
        .collect()
}

impl Term {
    /// The `knots` must be sorted. It is `None` if they are all equal.
    pub(crate) fn new(input: Input, values: &[f64], mut knots: Vec<f64>) -> Option<Self> {
        knots.dedup();
        if knots.len() < 2 {
            return None;
        }
        Some(Self {
            input,
            places: values
                .iter()
                .map(|&value| Place::among(&knots, value))
                .collect(),
            knots,
        })
    }
}

/// A log likelihood to climb, as a function of the sum of the curves at each of some rows.
pub(crate) struct Objective<'a, S> {
    pub(crate) rows: &'a [usize],
    /// Its derivative, given a row and the sum there.
    pub(crate) slope: S,
    /// Its typical second derivative for one row, without the sign.
    pub(crate) curvature: f64,
}

impl<S: Fn(usize, f64) -> f64> Objective<'_, S> {
    /// A curve for each term, which comes with the penalty on its squared slope.
    pub(crate) fn fit(&self, terms: &[(&Term, f64)], sweeps: usize) -> Vec<Curve> {
        let mut curves: Vec<_> = terms
            .iter()
            .map(|(term, _)| Curve {
                input: term.input,
                knots: term.knots.clone(),
                values: vec![0.0; term.knots.len()],
            })
            .collect();
        let mut sums = vec![0.0; self.rows.len()];
        for _ in 0..sweeps {
            for (&(term, penalty), curve) in terms.iter().zip(&mut curves) {
                let step = self.equations(term, penalty, &curve.values, &sums).solve();
                for (sum, &row) in sums.iter_mut().zip(self.rows) {
                    *sum += term.places[row].of(&step);
                }
                for (value, step) in curve.values.iter_mut().zip(step) {
                    *value += step;
                }
            }
        }
        curves
    }

    /// What the first step along a term alone would gain.
    pub(crate) fn gain(&self, term: &Term, penalty: f64) -> f64 {
        let equations = self.equations(
            term,
            penalty,
            &vec![0.0; term.knots.len()],
            &vec![0.0; self.rows.len()],
        );
        let slopes = equations.right_side.clone();
        equations
            .solve()
            .iter()
            .zip(slopes)
            .map(|(step, slope)| step * slope)
            .sum()
    }

    /// The equations of Newton's step for one curve, which now has these `values`.
    fn equations(&self, term: &Term, penalty: f64, values: &[f64], sums: &[f64]) -> Tridiagonal {
        let pieces = values.len() - 1;
        let stiffness = penalty * pieces as f64;
        let mut system = Tridiagonal {
            diagonal: vec![LEVEL_PENALTY; values.len()],
            beside: vec![-stiffness; pieces],
            right_side: values.iter().map(|value| -LEVEL_PENALTY * value).collect(),
        };
        for piece in 0..pieces {
            let pull = stiffness * (values[piece + 1] - values[piece]);
            system.diagonal[piece] += stiffness;
            system.diagonal[piece + 1] += stiffness;
            system.right_side[piece] += pull;
            system.right_side[piece + 1] -= pull;
        }
        for (&row, &sum) in self.rows.iter().zip(sums) {
            let Place { knot, share } = term.places[row];
            let slope = (self.slope)(row, sum);
            system.right_side[knot] += (1.0 - share) * slope;
            system.right_side[knot + 1] += share * slope;
            system.diagonal[knot] += self.curvature * (1.0 - share) * (1.0 - share);
            system.diagonal[knot + 1] += self.curvature * share * share;
            system.beside[knot] += self.curvature * share * (1.0 - share);
        }
        system
    }
}

/// Equations whose matrix is positive definite, and is 0 but for three diagonals.
struct Tridiagonal {
    diagonal: Vec<f64>,
    beside: Vec<f64>,
    right_side: Vec<f64>,
}

impl Tridiagonal {
    fn solve(mut self) -> Vec<f64> {
        for (row, beside) in self.beside.iter().enumerate() {
            let factor = beside / self.diagonal[row];
            self.diagonal[row + 1] -= factor * beside;
            self.right_side[row + 1] -= factor * self.right_side[row];
        }
        let mut solution = self.right_side;
        for row in (0..solution.len()).rev() {
            if let Some(beside) = self.beside.get(row) {
                solution[row] -= beside * solution[row + 1];
            }
            solution[row] /= self.diagonal[row];
        }
        solution
    }
}
