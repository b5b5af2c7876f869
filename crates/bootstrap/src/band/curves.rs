//! The three curves of a band, and the count of the replicates that they leave out.

use linfa::Float;
use mercer_core::CoreError;
use ndarray::{Array, Dimension, Ix1};

use crate::error::InputError;
use crate::predictions::{Piece, Shape};
use crate::run::Run;

/// An estimate with a lower and an upper curve, each shaped like the model's predictions.
///
/// What the band covers depends on the method that made it:
///
/// | method | covers |
/// |---|---|
/// | [`band`](crate::Bootstrap::band) | the fitted function, at each row on its own |
/// | [`simultaneous_band`](crate::Bootstrap::simultaneous_band) | the fitted function, at all the rows at once |
/// | [`class_band`](crate::Bootstrap::class_band), [`score_band`](crate::Bootstrap::score_band) | a classifier's scores, at each row on its own |
/// | [`prediction_band`](crate::Bootstrap::prediction_band) | a new observation, with its noise |
///
/// A band for a fitted function or a score does not cover the bias of a model that smooths too much.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Band<F, I: Dimension = Ix1> {
    /// The predictions of the fit to the original data.
    pub estimate: Array<F, I>,
    /// The lower curve.
    pub lower: Array<F, I>,
    /// The upper curve.
    pub upper: Array<F, I>,
    /// The number of replicates left out: those whose fit failed, plus the most that had no finite
    /// value at any one row.
    pub failed: usize,
}

/// The three curves of a band at one point.
#[derive(Clone, Copy)]
pub(crate) struct BandPoint {
    pub(crate) estimate: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
}

impl BandPoint {
    fn is_finite_as<F: Float>(&self) -> bool {
        let is_finite = |value: f64| F::from(value).is_some_and(F::is_finite);
        is_finite(self.estimate) && is_finite(self.lower) && is_finite(self.upper)
    }
}

impl<F: Float, I: Dimension> Band<F, I> {
    /// A band that was made without any replicates.
    #[doc(hidden)]
    pub fn of_curves(estimate: Array<F, I>, lower: Array<F, I>, upper: Array<F, I>) -> Self {
        Self {
            estimate,
            lower,
            upper,
            failed: 0,
        }
    }

    /// The band through these points, unless one of its curves overflows.
    pub(crate) fn new(
        shape: &Shape<I>,
        points: &[BandPoint],
        failed: usize,
    ) -> Result<Self, InputError> {
        if let Some(point) = points.iter().position(|point| !point.is_finite_as::<F>()) {
            let row = shape.row_of(point);
            return Err(CoreError::Overflow { row }.into());
        }
        let curve = |value: fn(&BandPoint) -> f64| {
            shape.fill(points.iter().map(|point| F::cast(value(point))).collect())
        };
        Ok(Self {
            estimate: curve(|point| point.estimate),
            lower: curve(|point| point.lower),
            upper: curve(|point| point.upper),
            failed,
        })
    }
}

/// The most replicates that are missing at any point of a piece, whether their fit failed or their
/// value is not finite. It is an error if that is more than are tolerated.
pub(super) fn most_missing<Y: Float>(run: &Run, piece: &Piece<Y>) -> Result<usize, InputError> {
    let mut most = run.failures.len();
    for (point, values) in piece.values.outer_iter().enumerate() {
        let undefined = values.fold(0, |count, value| count + usize::from(!value.is_finite()));
        let missing = run.failures.len() + undefined;
        let is_too_many = undefined > 0 && missing > run.most_failures();
        if is_too_many || !values[0].is_finite() {
            return Err(piece.overflow(point));
        }
        most = most.max(missing);
    }
    Ok(most)
}
