//! L-BFGS within bounds, for a function that may be undefined at some points.
//!
//! Source: Nocedal and Wright (2006), *Numerical Optimization*, algorithms 7.4 and 7.5. Each trial
//! point is projected into the bounds, and a step is shortened until the function is defined and lower.

use std::collections::VecDeque;

use mercer_estimator::EstimatorError;
use ndarray::Array1;

use crate::problem::Measure;

/// The number of steps whose curvature is remembered.
const MEMORY: usize = 40;
/// No step moves a variable further than this. Much longer ones land where the kernel is flat.
const LONGEST_MOVE: f64 = 2.0;
/// The length of a step that no curvature guides.
const FIRST_MOVE: f64 = 0.5;
/// A step must gain this share of what its slope promises, which is Armijo's condition.
const SUFFICIENT_GAIN: f64 = 1e-4;
const MAX_SHORTENINGS: usize = 8;

/// A step, and the change in the gradient over it.
struct Secant {
    step: Array1<f64>,
    change: Array1<f64>,
}

/// The curvature that was seen so far. It can carry over to a similar function.
#[derive(Default)]
pub(crate) struct Lbfgs {
    secants: VecDeque<Secant>,
}

/// A function with its gradient, which gives `None` where it is undefined.
type Function<'a> = dyn Fn(&Array1<f64>) -> Result<Option<Measure>, EstimatorError> + 'a;

pub(crate) struct Descent<'a> {
    pub(crate) measure: &'a Function<'a>,
    pub(crate) project: &'a dyn Fn(&mut Array1<f64>),
    /// The search ends when a step would gain less than this.
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: usize,
}

/// A point, and the function there.
pub(crate) struct Minimum {
    pub(crate) point: Array1<f64>,
    pub(crate) value: f64,
}

impl Lbfgs {
    /// Goes downhill from `point`. The value is infinite if the function is undefined there.
    pub(crate) fn minimise(
        &mut self,
        descent: &Descent,
        mut point: Array1<f64>,
    ) -> Result<Minimum, EstimatorError> {
        let Some(mut here) = (descent.measure)(&point)? else {
            return Ok(Minimum {
                point,
                value: f64::INFINITY,
            });
        };
        let mut last_gain = f64::INFINITY;
        for _ in 0..descent.max_iterations {
            let direction = self.direction(&here.gradient);
            let promised = -direction.dot(&here.gradient);
            if promised <= 0.0 || promised.max(last_gain) < descent.tolerance {
                break;
            }
            let Some((next_point, next)) = line_search(descent, &point, &here, direction)? else {
                if self.secants.is_empty() || promised < descent.tolerance {
                    break;
                }
                self.secants.clear();
                continue;
            };
            self.remember(&next_point - &point, &next.gradient - &here.gradient);
            last_gain = here.value - next.value;
            point = next_point;
            here = next;
        }
        Ok(Minimum {
            point,
            value: here.value,
        })
    }

    /// The quasi-Newton step, by the two-loop recursion.
    fn direction(&self, gradient: &Array1<f64>) -> Array1<f64> {
        let mut direction = -gradient;
        let mut amounts = Vec::new();
        for Secant { step, change } in self.secants.iter().rev() {
            let amount = step.dot(&direction) / step.dot(change);
            direction.scaled_add(-amount, change);
            amounts.push(amount);
        }
        direction *= match self.secants.back() {
            Some(Secant { step, change }) => step.dot(change) / change.dot(change),
            None => FIRST_MOVE / largest(gradient).max(f64::MIN_POSITIVE),
        };
        for (Secant { step, change }, amount) in self.secants.iter().zip(amounts.into_iter().rev())
        {
            direction.scaled_add(amount - change.dot(&direction) / step.dot(change), step);
        }

        // A variable that is held at a bound has no gradient, and must not be dragged off it.
        direction.zip_mut_with(gradient, |step, &slope| {
            if slope == 0.0 {
                *step = 0.0;
            }
        });
        let excess = largest(&direction) / LONGEST_MOVE;
        direction / excess.max(1.0)
    }

    fn remember(&mut self, step: Array1<f64>, change: Array1<f64>) {
        let curves_up = step.dot(&change) > 1e-8 * (step.dot(&step) * change.dot(&change)).sqrt();
        if !curves_up {
            // The old curvature would keep the steps short all the way down a concave slope.
            self.secants.clear();
            return;
        }
        if self.secants.len() == MEMORY {
            self.secants.pop_front();
        }
        self.secants.push_back(Secant { step, change });
    }
}

fn line_search(
    descent: &Descent,
    point: &Array1<f64>,
    here: &Measure,
    mut step: Array1<f64>,
) -> Result<Option<(Array1<f64>, Measure)>, EstimatorError> {
    for _ in 0..MAX_SHORTENINGS {
        let mut trial = point + &step;
        (descent.project)(&mut trial);
        let promised = (point - &trial).dot(&here.gradient);
        let mut shortening = 0.25;
        if let Some(there) = (descent.measure)(&trial)? {
            let gain = here.value - there.value;
            if gain > 0.0 && gain >= SUFFICIENT_GAIN * promised {
                return Ok(Some((trial, there)));
            }
            if promised.abs() < descent.tolerance {
                break;
            }
            // The minimum of the parabola through both values and the first slope.
            shortening = (promised / (2.0 * (promised - gain))).clamp(0.1, 0.5);
        }
        step *= shortening;
    }
    Ok(None)
}

fn largest(vector: &Array1<f64>) -> f64 {
    vector.fold(0.0, |largest, x| x.abs().max(largest))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn rosenbrock(point: &Array1<f64>) -> Measure {
        let x = point[0];
        let gap = point[1] - x * x;
        Measure {
            value: (1.0 - x).powi(2) + 100.0 * gap * gap,
            gradient: array![2.0 * (x - 1.0) - 400.0 * x * gap, 200.0 * gap],
            variance: 1.0,
        }
    }

    #[test]
    fn follows_a_curved_valley_past_points_where_the_function_is_undefined() {
        let descent = Descent {
            measure: &|point| Ok((point[1] < 1.1 && point[1] > -0.05).then(|| rosenbrock(point))),
            project: &|_| (),
            tolerance: 1e-14,
            max_iterations: 200,
        };
        let minimum = Lbfgs::default()
            .minimise(&descent, array![-1.2, 1.0])
            .unwrap();
        assert!(largest(&(minimum.point - 1.0)) < 1e-5);
    }
}
