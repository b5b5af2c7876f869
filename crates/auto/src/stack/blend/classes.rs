//! How the members' outputs become the probabilities of classes.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::common::{Outputs, WEIGHT_DEVIATION, Weighing};
use crate::stack::summary::EstimatedError;

/// The deviation of the prior on a class's bias, around 0.
const BIAS_DEVIATION: f64 = 0.3;
/// The sweeps of Newton steps, one parameter at a time, that calibrate a classifier.
const SWEEPS: usize = 25;
/// σ(1.7 z) is within 0.01 of Φ(z), and has tails that do less harm when it is wrong.
const LOGIT_PER_PROBIT: f64 = 1.7;
/// A least-squares estimate of a probability is kept positive over this share of the class's deviation.
const SOFTNESS: f64 = 0.2;

/// How one kind of member's output becomes the logarithm of a probability.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(in crate::stack) enum Link {
    /// The output estimates the probability itself, and may stray past 0 or 1.
    LeastSquares,
    /// The output is a latent mean, with a deviation of about this size beside that of the probit.
    Probit { spread: f64 },
}

/// The blend of a classifier: a softmax of the members' weighted log probabilities, plus biases.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ClassBlend {
    pub(in crate::stack) links: [Link; 2],
    /// The share of the training weight that each class has.
    rates: Array1<f64>,
    pub(in crate::stack) weights: [f64; 2],
    biases: Array1<f64>,
}

impl ClassBlend {
    /// Equal weights and no biases.
    pub(in crate::stack) fn new(rates: Array1<f64>) -> Self {
        Self {
            links: [Link::LeastSquares; 2],
            weights: [0.5; 2],
            biases: Array1::zeros(rates.len()),
            rates,
        }
    }

    pub(in crate::stack) fn class_count(&self) -> usize {
        self.rates.len()
    }

    /// The number of a member's outputs. Two classes have one, which is that of the second.
    pub(in crate::stack) fn output_count(&self) -> usize {
        if self.class_count() == 2 {
            1
        } else {
            self.class_count()
        }
    }

    /// Sets the weights and the biases to minimise the log loss at rows that the members did not see.
    pub(in crate::stack) fn calibrate(
        &mut self,
        outputs: &Outputs,
        classes: &[usize],
        weights: ArrayView1<f64>,
    ) {
        let evidence = self.evidence(outputs);
        let mut indicators = Array2::zeros(evidence[0].dim());
        for (row, &class) in classes.iter().enumerate() {
            indicators[[row, class]] = 1.0;
        }

        for _ in 0..SWEEPS {
            for (kind, own) in evidence.iter().enumerate() {
                let probabilities = self.log_softmax(&evidence).exp();
                let centred = own
                    - &(own * &probabilities)
                        .sum_axis(Axis(1))
                        .insert_axis(Axis(1));
                let slope = -weights.dot(&(&centred * &indicators)).sum();
                let curvature = weights.dot(&(centred.pow2() * probabilities)).sum();
                let step =
                    newton_step(slope, curvature, self.weights[kind] - 0.5, WEIGHT_DEVIATION);
                self.weights[kind] = (self.weights[kind] + step).max(0.0);
            }

            let probabilities = self.log_softmax(&evidence).exp();
            let slopes = weights.dot(&(&probabilities - &indicators));
            // All the biases move at once, and twice the curvature bounds what they do together.
            let curvatures = 2.0 * weights.dot(&(&probabilities * (1.0 - &probabilities)));
            for (class, bias) in self.biases.iter_mut().enumerate() {
                *bias += newton_step(slopes[class], curvatures[class], *bias, BIAS_DEVIATION);
            }
        }
    }

    /// The logarithm of each class's probability.
    pub(in crate::stack) fn log_probabilities(&self, outputs: &Outputs) -> Array2<f64> {
        self.log_softmax(&self.evidence(outputs))
    }

    pub(in crate::stack) fn errors(
        &self,
        outputs: &Outputs,
        classes: &[usize],
        weighing: &Weighing,
    ) -> Vec<EstimatedError> {
        let log_probabilities = self.log_probabilities(outputs);
        let surprises: Array1<f64> = classes
            .iter()
            .enumerate()
            .map(|(row, &class)| -log_probabilities[[row, class]])
            .collect();
        let is_wrong = |(row, surprise): (ArrayView1<f64>, &f64)| {
            if row.iter().any(|&other| other > -surprise) {
                1.0
            } else {
                0.0
            }
        };
        let mistakes = log_probabilities
            .outer_iter()
            .zip(&surprises)
            .map(is_wrong)
            .collect();
        vec![
            weighing.estimate("error", &mistakes),
            weighing.estimate("log_loss", &surprises),
        ]
    }

    pub(in crate::stack) fn is_sound(&self) -> bool {
        let is_sound_link = |link: &Link| match *link {
            Link::LeastSquares => true,
            Link::Probit { spread } => spread.is_finite() && spread >= 1.0,
        };
        self.biases.len() == self.rates.len()
            && self.rates.iter().all(|rate| (0.0..=1.0).contains(rate))
            && self
                .biases
                .iter()
                .chain(&self.weights)
                .all(|number| number.is_finite())
            && self.links.iter().all(is_sound_link)
    }

    /// Each kind of member's own log probabilities, up to a constant in each row.
    fn evidence(&self, outputs: &Outputs) -> Outputs {
        [0, 1].map(|kind| self.evidence_of(self.links[kind], outputs[kind].view()))
    }

    fn evidence_of(&self, link: Link, outputs: ArrayView2<f64>) -> Array2<f64> {
        Array2::from_shape_fn((outputs.nrows(), self.class_count()), |(row, class)| {
            let is_complement = outputs.ncols() == 1 && class == 0;
            let output = outputs[[row, class.min(outputs.ncols() - 1)]];
            match link {
                Link::LeastSquares => {
                    let estimate = if is_complement { 1.0 - output } else { output };
                    let rate = self.rates[class].clamp(1e-6, 1.0 - 1e-6);
                    let softness = SOFTNESS * (rate * (1.0 - rate)).sqrt();
                    // The logarithm of (e + √(e² + s²)) / 2, which is e where that is well above s.
                    (estimate / softness).asinh() + (softness / 2.0).ln()
                }
                Link::Probit { spread } => {
                    let latent = if is_complement { -output } else { output };
                    let logit = LOGIT_PER_PROBIT * latent / spread;
                    logit.min(0.0) - (-logit.abs()).exp().ln_1p()
                }
            }
        })
    }

    fn log_softmax(&self, evidence: &Outputs) -> Array2<f64> {
        let mut scores =
            &evidence[0] * self.weights[0] + &evidence[1] * self.weights[1] + &self.biases;
        for mut row in scores.rows_mut() {
            row -= row.fold(f64::NEG_INFINITY, |greatest, &score| greatest.max(score));
            row -= row.fold(0.0, |sum, score| sum + score.exp()).ln();
        }
        scores
    }
}

/// Newton's step for a parameter that lies `offset` from the centre of its prior, kept short.
fn newton_step(slope: f64, curvature: f64, offset: f64, deviation: f64) -> f64 {
    let precision = deviation.powi(-2);
    (-(slope + precision * offset) / (curvature + precision)).clamp(-deviation, deviation)
}
