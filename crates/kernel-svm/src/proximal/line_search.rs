//! The best length of a Newton step, along which the objective is convex and piecewise quadratic.

/// The search ends where the slope is at most this share of the first.
const SLOPE_SHARE: f64 = 0.01;
const MOST_TRIALS: usize = 100;

/// A variable whose β changes somewhere along the whole step.
pub(super) struct Mover {
    /// The value that β would have at the start, if it had no bounds.
    pub(super) unbounded: f64,
    /// The change in that over the whole step.
    pub(super) rate: f64,
    /// The change in the variable's gradient over the whole step.
    pub(super) gradient_change: f64,
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Mover {
    /// Whether β is free all along the step, as Newton's equations took it to be.
    pub(super) fn stays_free(&self) -> bool {
        self.is_free_at(0.0) && self.is_free_at(1.0)
    }

    fn is_free_at(&self, length: f64) -> bool {
        let unbounded = self.unbounded + length * self.rate;
        (self.low < unbounded) & (unbounded < self.high)
    }

    fn beta_at(&self, length: f64) -> f64 {
        (self.unbounded + length * self.rate)
            .max(self.low)
            .min(self.high)
    }
}

/// The length, up to 1, at which the objective is least. It falls with `first_slope` at the start, and
/// `curvature` is its second derivative apart from the `movers`.
pub(super) fn best_length(first_slope: f64, curvature: f64, movers: &[Mover]) -> f64 {
    let mut too_short = 0.0;
    let mut too_long = 1.0;
    let mut length = 1.0;
    for _ in 0..MOST_TRIALS {
        let mut slope = first_slope + length * curvature;
        let mut own_curvature = curvature;
        for mover in movers {
            slope += (mover.beta_at(length) - mover.beta_at(0.0)) * mover.gradient_change;
            own_curvature +=
                f64::from(mover.is_free_at(length)) * mover.rate * mover.gradient_change;
        }
        if slope.abs() <= SLOPE_SHARE * first_slope.abs() || (slope < 0.0 && length == 1.0) {
            return length;
        }

        if slope < 0.0 {
            too_short = length;
        } else {
            too_long = length;
        }
        length -= slope / own_curvature;
        if !(too_short < length && length < too_long) {
            length = too_short + (too_long - too_short) / if too_short == 0.0 { 4.0 } else { 2.0 };
        }
    }
    too_short
}
