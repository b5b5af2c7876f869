//! How a target goes to the members, and how their outputs become one prediction.

use mercer_table::Spread;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::summary::EstimatedError;

/// A target that is never negative is fitted as its square root, if it is more skewed than this.
const MOST_SKEWNESS: f64 = 1.0;
/// The deviation of the prior on a member's weight, around equal weights. It decides where few rows
/// were held out.
const WEIGHT_DEVIATION: f64 = 0.25;
/// The deviation of the prior on a class's bias, around 0.
const BIAS_DEVIATION: f64 = 0.3;
/// The sweeps of Newton steps, one parameter at a time, that calibrate a classifier.
const SWEEPS: usize = 25;
/// σ(1.7 z) is within 0.01 of Φ(z), and has tails that do less harm when it is wrong.
const LOGIT_PER_PROBIT: f64 = 1.7;
/// A least-squares estimate of a probability is kept positive over this share of the class's deviation.
const SOFTNESS: f64 = 0.2;

/// The outputs of the two kinds of member, each with a row for each record.
pub(super) type Outputs = [Array2<f64>; 2];

/// The blend of a regression.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct QuantityBlend {
    pub(super) fits_root: bool,
    centre: f64,
    unit: f64,
    /// The weight of the first kind of member. The second has the rest.
    first_weight: f64,
    /// The factor on a squared root that gives predictions the right mean.
    correction: f64,
}

impl QuantityBlend {
    /// Equal weights, and the transformation that suits these targets.
    pub(super) fn new(targets: &[f64], weights: &[f64]) -> Self {
        let spread = Spread::weighted(targets, weights);
        let cubes = targets
            .iter()
            .zip(weights)
            .map(|(y, weight)| weight * ((y - spread.mean) / spread.deviation).powi(3));
        let skewness = cubes.sum::<f64>() / spread.weight;
        let fits_root = skewness > MOST_SKEWNESS && targets.iter().all(|&y| y >= 0.0);

        let fitted = if fits_root {
            Spread::weighted(
                &targets.iter().map(|y| y.sqrt()).collect::<Vec<_>>(),
                weights,
            )
        } else {
            spread
        };
        Self {
            fits_root,
            centre: fitted.mean,
            unit: fitted.deviation,
            first_weight: 0.5,
            correction: 1.0,
        }
    }

    pub(super) fn weights(&self) -> [f64; 2] {
        [self.first_weight, 1.0 - self.first_weight]
    }

    /// The same blend with all its weight on the first kind of member.
    pub(super) fn of_first_alone(&self) -> Self {
        Self {
            first_weight: 1.0,
            ..self.clone()
        }
    }

    /// A target as the members fit it.
    pub(super) fn standardised(&self, target: f64) -> f64 {
        let value = if self.fits_root {
            target.sqrt()
        } else {
            target
        };
        if self.unit > 0.0 {
            (value - self.centre) / self.unit
        } else {
            0.0
        }
    }

    /// Sets the weights from the members' `outputs` at rows that they did not see.
    pub(super) fn calibrate(
        &mut self,
        outputs: &Outputs,
        standardised: ArrayView1<f64>,
        weights: ArrayView1<f64>,
    ) {
        let gaps = &outputs[0].column(0) - &outputs[1].column(0);
        let errors = &standardised - self.blended(outputs);
        let precision = weighted_mean(&errors.pow2(), weights) / WEIGHT_DEVIATION.powi(2);
        let step = weights.dot(&(&gaps * errors))
            / (weights.dot(&gaps.pow2()) + precision + f64::MIN_POSITIVE);
        self.first_weight = (self.first_weight + step).clamp(0.0, 1.0);

        if self.fits_root {
            // The mean of a square is the square of the mean plus the variance.
            let blended = self.blended(outputs);
            let variance = weighted_mean(&(&standardised - &blended).pow2(), weights);
            self.correction = 1.0
                + variance / weighted_mean(&(blended + self.centre / self.unit).pow2(), weights);
        }
    }

    pub(super) fn predictions(&self, outputs: &Outputs) -> Array1<f64> {
        let values = self.blended(outputs) * self.unit + self.centre;
        if self.fits_root {
            values.mapv(|root| root.max(0.0).powi(2) * self.correction)
        } else {
            values
        }
    }

    pub(super) fn errors(
        &self,
        outputs: &Outputs,
        targets: ArrayView1<f64>,
        weights: ArrayView1<f64>,
    ) -> Vec<EstimatedError> {
        let errors = self.predictions(outputs) - targets;
        let unit = errors.fold(f64::MIN_POSITIVE, |largest, error| largest.max(error.abs()));
        let squares = estimate("rmse", &(errors / unit).pow2(), weights);
        let root = squares.value.sqrt();
        vec![EstimatedError {
            value: unit * root,
            standard_error: unit * squares.standard_error / (2.0 * root).max(f64::MIN_POSITIVE),
            ..squares
        }]
    }

    pub(super) fn is_sound(&self) -> bool {
        [self.centre, self.unit, self.correction]
            .iter()
            .all(|number| number.is_finite())
            && (0.0..=1.0).contains(&self.first_weight)
    }

    fn blended(&self, outputs: &Outputs) -> Array1<f64> {
        &outputs[0].column(0) * self.first_weight
            + &outputs[1].column(0) * (1.0 - self.first_weight)
    }
}

/// How one kind of member's output becomes the logarithm of a probability.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Link {
    /// The output estimates the probability itself, and may stray past 0 or 1.
    LeastSquares,
    /// The output is a latent mean, with a deviation of about this size beside that of the probit.
    Probit { spread: f64 },
}

/// The blend of a classifier: a softmax of the members' weighted log probabilities, plus biases.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ClassBlend {
    pub(super) links: [Link; 2],
    /// The share of the training weight that each class has.
    rates: Array1<f64>,
    pub(super) weights: [f64; 2],
    biases: Array1<f64>,
}

impl ClassBlend {
    /// Equal weights and no biases.
    pub(super) fn new(rates: Array1<f64>) -> Self {
        Self {
            links: [Link::LeastSquares; 2],
            weights: [0.5; 2],
            biases: Array1::zeros(rates.len()),
            rates,
        }
    }

    pub(super) fn class_count(&self) -> usize {
        self.rates.len()
    }

    /// The number of a member's outputs. Two classes have one, which is that of the second.
    pub(super) fn output_count(&self) -> usize {
        if self.class_count() == 2 {
            1
        } else {
            self.class_count()
        }
    }

    /// Sets the weights and the biases to minimise the log loss at rows that the members did not see.
    pub(super) fn calibrate(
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
    pub(super) fn log_probabilities(&self, outputs: &Outputs) -> Array2<f64> {
        self.log_softmax(&self.evidence(outputs))
    }

    pub(super) fn errors(
        &self,
        outputs: &Outputs,
        classes: &[usize],
        weights: ArrayView1<f64>,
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
            estimate("error", &mistakes, weights),
            estimate("log_loss", &surprises, weights),
        ]
    }

    pub(super) fn is_sound(&self) -> bool {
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

fn weighted_mean(values: &Array1<f64>, weights: ArrayView1<f64>) -> f64 {
    weights.dot(values) / weights.sum()
}

/// The weighted mean of each row's loss, with its standard error.
fn estimate(name: &'static str, losses: &Array1<f64>, weights: ArrayView1<f64>) -> EstimatedError {
    let value = weighted_mean(losses, weights);
    let terms = (losses - value) * weights / weights.sum();
    let rows = losses.len() as f64;
    EstimatedError {
        name,
        value,
        standard_error: (terms.dot(&terms) * rows / (rows - 1.0).max(1.0)).sqrt(),
    }
}
