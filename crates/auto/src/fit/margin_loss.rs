//! The losses of the classifiers that can be streamed, as functions of their margins.

use std::f64::consts::PI;

use mercer_core::{Classes, Coding};
use mercer_estimator::LossTerms;
use mercer_kernel_logistic::{KernelLogistic, log_loss_terms};
use mercer_kernel_ridge::RidgeClassifier;
use mercer_kernel_svm::KernelSvm;
use mercer_kernels::{AnyKernel, Combination};
use mercer_random_features::AnyFitted;
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::model::any::AnyClassifier;
use crate::settings::Hyperparameters;

/// The hinge is rounded off within this distance of its kink at first, and within the second at last.
const FIRST_WIDTH: f64 = 0.5;
const LAST_WIDTH: f64 = 0.002;
/// A sample has few rows in a narrower window than this, and so cannot show the curvature there.
const LEAST_WINDOW: f64 = 0.1;

/// The class of a row, and its weight times its class's factor.
#[derive(Clone, Copy)]
pub(super) struct Example {
    pub(super) class: usize,
    pub(super) weight: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum MarginLoss {
    /// Half the squared distance from ±1, which is ridge's.
    Squared,
    /// The negative log likelihood of logistic regression.
    Log,
    /// The SVM's hinge, with a parabola within `width` of its kink, so that it has a gradient there.
    ///
    /// Source: Chapelle (2007), "Training a support vector machine in the primal".
    Hinge { width: f64 },
}

impl MarginLoss {
    /// The loss of a classifier and the λ of its penalty ½λ|f|², if it can be streamed.
    pub(super) fn of(hyperparameters: Hyperparameters) -> Option<(Self, f64)> {
        match hyperparameters {
            Hyperparameters::Ridge { lambda } => Some((Self::Squared, lambda)),
            Hyperparameters::Logistic { lambda } => Some((Self::Log, lambda)),
            Hyperparameters::Svm { c } => Some((Self::Hinge { width: FIRST_WIDTH }, c.recip())),
            _ => None,
        }
    }

    pub(super) fn coding(self) -> Coding {
        match self {
            Self::Squared | Self::Log => Coding::OneVsRest,
            Self::Hinge { .. } => Coding::OneVsOne,
        }
    }

    /// A loss that is nearer the true one, unless this is near enough.
    pub(super) fn sharper(self) -> Option<Self> {
        match self {
            Self::Hinge { width } if width > LAST_WIDTH => Some(Self::Hinge {
                width: LAST_WIDTH.max(width / 6.5),
            }),
            _ => None,
        }
    }

    /// A fit is finished when a step would gain less than this share of the objective.
    pub(super) fn tolerance(self) -> f64 {
        match self {
            Self::Squared | Self::Log => 1e-10,
            Self::Hinge { width } => 1e-4 * width,
        }
    }

    /// `margins` has a row for each example.
    pub(super) fn terms(
        self,
        margins: ArrayView2<f64>,
        examples: &[Example],
        classes: &Classes<String>,
    ) -> LossTerms {
        let at_signed_margin = |signed: f64| match self {
            Self::Hinge { width } => rounded_hinge(1.0 - signed, width),
            _ => Term {
                value: (1.0 - signed).powi(2) / 2.0,
                slope: signed - 1.0,
                curvature: 1.0,
            },
        };
        if self == Self::Log {
            let mut counts = Array2::zeros((examples.len(), classes.labels().len()));
            for (row, example) in examples.iter().enumerate() {
                counts[[row, example.class]] = example.weight;
            }
            return log_loss_terms(margins, &counts);
        }

        let problems = classes.problems();
        let curvatures = if self == Self::Squared {
            1
        } else {
            problems.len()
        };
        let mut terms = LossTerms {
            loss: 0.0,
            gradient: Array2::zeros(margins.dim()),
            curvature: Array2::zeros((examples.len(), curvatures)),
        };
        for ((row, problem), margin) in margins.indexed_iter() {
            let Example { class, weight } = examples[row];
            let sign = problems[problem].sign(class);
            if sign != 0.0 {
                let term = at_signed_margin(sign * margin);
                terms.loss += weight * term.value;
                terms.gradient[[row, problem]] = weight * sign * term.slope;
                terms.curvature[[row, problem % curvatures]] = weight * term.curvature;
            }
        }
        terms
    }

    /// The classifier whose margins are `function`.
    pub(super) fn classifier(
        self,
        classes: Classes<String>,
        function: Combination<f64, AnyFitted<f64, AnyKernel>>,
    ) -> AnyClassifier {
        match self {
            Self::Squared => {
                AnyClassifier::Ridge(RidgeClassifier::from_function(classes, function))
            }
            Self::Log => AnyClassifier::Logistic(KernelLogistic::from_function(classes, function)),
            Self::Hinge { .. } => AnyClassifier::Svm(KernelSvm::from_function(classes, function)),
        }
    }
}

/// One row's loss in one problem, and its derivatives in the margin times the row's sign.
struct Term {
    value: f64,
    slope: f64,
    curvature: f64,
}

/// `shortfall` is how far the signed margin is under 1.
///
/// The curvature is that of the kink spread out as a Cauchy density. Its tails keep a sample's Hessian from vanishing
/// when no row is near the kink, as at the start.
fn rounded_hinge(shortfall: f64, width: f64) -> Term {
    let inside = (shortfall + width).clamp(0.0, 2.0 * width);
    let window = width.max(LEAST_WINDOW);
    Term {
        value: inside * inside / (4.0 * width) + (shortfall - width).max(0.0),
        slope: -inside / (2.0 * width),
        curvature: window / (PI * (shortfall * shortfall + window * window)),
    }
}
