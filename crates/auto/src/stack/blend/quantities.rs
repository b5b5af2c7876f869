//! How a numeric target goes to the members, and how their outputs become one prediction.

use mercer_table::Spread;
use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

use super::common::{Outputs, WEIGHT_DEVIATION, Weighing, weighted_mean};
use crate::stack::summary::EstimatedError;

/// The second member fits the square root of a target that is more skewed than this.
const MOST_SKEWNESS: f64 = 1.0;
/// That is unless the roots vary by more than this share of their mean, as counts and claims that are
/// often 0 do. The square of a mean root then says too little of the mean.
const MOST_VARIATION_OF_ROOTS: f64 = 0.65;

/// A target as one kind of member fits it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(in crate::stack) struct Scaling {
    pub(in crate::stack) is_root: bool,
    centre: f64,
    pub(in crate::stack) unit: f64,
    /// The factor on a squared root that gives predictions the right mean.
    correction: f64,
}

impl Scaling {
    fn new(fitted: Spread) -> Self {
        Self {
            is_root: false,
            centre: fitted.mean,
            unit: fitted.deviation,
            correction: 1.0,
        }
    }

    pub(in crate::stack) fn standardised(self, target: f64) -> f64 {
        let value = if self.is_root { target.sqrt() } else { target };
        if self.unit > 0.0 {
            (value - self.centre) / self.unit
        } else {
            0.0
        }
    }

    fn restored(self, output: f64) -> f64 {
        let value = output * self.unit + self.centre;
        if self.is_root {
            value.max(0.0).powi(2) * self.correction
        } else {
            value
        }
    }

    /// Sets the correction: the mean of a square is the square of the mean plus the variance.
    fn calibrate(
        &mut self,
        outputs: ArrayView1<f64>,
        targets: ArrayView1<f64>,
        weights: ArrayView1<f64>,
    ) {
        if self.is_root {
            let errors = targets.mapv(|target| self.standardised(target)) - outputs;
            let roots = &outputs + self.centre / self.unit;
            self.correction = 1.0
                + weighted_mean(&errors.pow2(), weights) / weighted_mean(&roots.pow2(), weights);
        }
    }
}

/// The blend of a regression, which is a weighted mean in the target's own units.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct QuantityBlend {
    /// The first kind of member always fits the target itself, so that a line stays a line.
    pub(in crate::stack) scalings: [Scaling; 2],
    /// The weight of the first kind of member. The second has the rest.
    first_weight: f64,
}

impl QuantityBlend {
    /// Equal weights, and the scalings that suit these targets.
    pub(in crate::stack) fn new(targets: &[f64], weights: &[f64]) -> Self {
        let spread = Spread::weighted(targets, weights);
        let mut scalings = [Scaling::new(spread); 2];

        let cube = |(target, weight): (&f64, &f64)| {
            weight * ((target - spread.mean) / spread.deviation).powi(3)
        };
        let skewness = targets.iter().zip(weights).map(cube).sum::<f64>() / spread.weight;
        if skewness > MOST_SKEWNESS && targets.iter().all(|&target| target >= 0.0) {
            let roots: Vec<_> = targets.iter().map(|target| target.sqrt()).collect();
            let roots = Spread::weighted(&roots, weights);
            if roots.deviation <= MOST_VARIATION_OF_ROOTS * roots.mean {
                scalings[1] = Scaling {
                    is_root: true,
                    ..Scaling::new(roots)
                };
            }
        }
        Self {
            scalings,
            first_weight: 0.5,
        }
    }

    pub(in crate::stack) fn weights(&self) -> [f64; 2] {
        [self.first_weight, 1.0 - self.first_weight]
    }

    /// Sets the weights from the members' `outputs` at rows that they did not see.
    pub(in crate::stack) fn calibrate(
        &mut self,
        outputs: &Outputs,
        targets: ArrayView1<f64>,
        weights: ArrayView1<f64>,
    ) {
        self.scalings[1].calibrate(outputs[1].column(0), targets, weights);

        let unit = self.scalings[0].unit.max(f64::MIN_POSITIVE);
        let gaps = (self.restored(outputs, 0) - self.restored(outputs, 1)) / unit;
        let errors = (&targets - self.predictions(outputs)) / unit;
        let precision = weighted_mean(&errors.pow2(), weights) / WEIGHT_DEVIATION.powi(2);
        let step = weights.dot(&(&gaps * errors))
            / (weights.dot(&gaps.pow2()) + precision + f64::MIN_POSITIVE);
        self.first_weight = (self.first_weight + step).clamp(0.0, 1.0);
    }

    pub(in crate::stack) fn predictions(&self, outputs: &Outputs) -> Array1<f64> {
        self.restored(outputs, 0) * self.first_weight
            + self.restored(outputs, 1) * (1.0 - self.first_weight)
    }

    pub(in crate::stack) fn errors(
        &self,
        outputs: &Outputs,
        targets: ArrayView1<f64>,
        weighing: &Weighing,
    ) -> Vec<EstimatedError> {
        let errors = self.predictions(outputs) - targets;
        let unit = errors.fold(f64::MIN_POSITIVE, |largest, error| largest.max(error.abs()));
        let squares = weighing.estimate("rmse", &(errors / unit).pow2());
        let root = squares.value.sqrt();
        vec![EstimatedError {
            value: unit * root,
            standard_error: unit * squares.standard_error / (2.0 * root).max(f64::MIN_POSITIVE),
            ..squares
        }]
    }

    pub(in crate::stack) fn is_sound(&self) -> bool {
        let is_finite = |scaling: &Scaling| {
            scaling.centre.is_finite() && scaling.unit.is_finite() && scaling.correction.is_finite()
        };
        self.scalings.iter().all(is_finite) && (0.0..=1.0).contains(&self.first_weight)
    }

    fn restored(&self, outputs: &Outputs, kind: usize) -> Array1<f64> {
        outputs[kind]
            .column(0)
            .mapv(|output| self.scalings[kind].restored(output))
    }
}
