//! L-BFGS within bounds, for a function that may be undefined at some points.
//!
//! Source: Nocedal and Wright (2006), *Numerical Optimization*, algorithms 7.4 and 7.5. Each trial
//! point is projected into the bounds, and a step is shortened until the function is defined and lower.

use std::collections::VecDeque;

use ndarray::Array1;

/// The number of steps whose curvature is remembered.
const MEMORY: usize = 40;
/// Under unknown curvature, no step moves a variable further than this. Much longer ones land where the kernel is flat.
const LONGEST_MOVE: f64 = 2.0;
/// The length of a step that no curvature guides.
const FIRST_MOVE: f64 = 0.5;
/// A step must gain this share of what its slope promises, which is Armijo's condition.
const SUFFICIENT_GAIN: f64 = 1e-4;
/// The most trials in a line search, where steps are kept short and where they are not.
const MAX_SHORTENINGS: usize = 8;
const MAX_SHORTENINGS_OF_FULL_STEP: usize = 100;

/// A step, and the change in the gradient over it.
struct Secant {
    step: Array1<f64>,
    change: Array1<f64>,
}

/// The curvature that was seen so far. It can carry over to a similar function.
#[derive(Default)]
pub struct Lbfgs {
    secants: VecDeque<Secant>,
}

/// The value of a function at a point, and its gradient there.
pub struct Evaluation {
    /// The value.
    pub value: f64,
    /// The derivative in each variable.
    pub gradient: Array1<f64>,
}

/// A function with its gradient, which gives `None` where it is undefined.
type Function<'a, E> = dyn Fn(&Array1<f64>) -> Result<Option<Evaluation>, E> + 'a;

/// What is known of a function's curvature before any step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Curvature {
    /// Nothing is, so steps are kept short.
    Unknown,
    /// The variables were changed to make the Hessian about the identity.
    Unit,
}

/// A function to minimise, and when to stop.
pub struct Descent<'a, E> {
    /// The function.
    pub measure: &'a Function<'a, E>,
    /// Moves a point into the bounds.
    pub project: &'a dyn Fn(&mut Array1<f64>),
    /// What is known of the function's curvature.
    pub curvature: Curvature,
    /// The search ends when a step would gain less than this.
    pub tolerance: f64,
    /// The most steps.
    pub max_iterations: usize,
}

/// A point, and the function there.
pub struct Minimum {
    /// The value of each variable.
    pub point: Array1<f64>,
    /// The value of the function.
    pub value: f64,
}

impl Lbfgs {
    /// Goes downhill from `point`. The value is infinite if the function is undefined there.
    pub fn minimise<E>(
        &mut self,
        descent: &Descent<E>,
        mut point: Array1<f64>,
    ) -> Result<Minimum, E> {
        let Some(mut here) = (descent.measure)(&point)? else {
            return Ok(Minimum {
                point,
                value: f64::INFINITY,
            });
        };
        let mut last_gain = f64::INFINITY;
        for _ in 0..descent.max_iterations {
            let direction = self.direction(&here.gradient, descent.curvature);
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
    fn direction(&self, gradient: &Array1<f64>, curvature: Curvature) -> Array1<f64> {
        let mut direction = -gradient;
        let mut amounts = Vec::new();
        for Secant { step, change } in self.secants.iter().rev() {
            let amount = step.dot(&direction) / step.dot(change);
            direction.scaled_add(-amount, change);
            amounts.push(amount);
        }
        direction *= match self.secants.back() {
            Some(Secant { step, change }) => step.dot(change) / change.dot(change),
            None if curvature == Curvature::Unit => 1.0,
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
        if curvature == Curvature::Unit {
            return direction;
        }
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

fn line_search<E>(
    descent: &Descent<E>,
    point: &Array1<f64>,
    here: &Evaluation,
    mut step: Array1<f64>,
) -> Result<Option<(Array1<f64>, Evaluation)>, E> {
    // A full step may be too long by any factor, and giving up on it would look like the minimum.
    let trials = match descent.curvature {
        Curvature::Unknown => MAX_SHORTENINGS,
        Curvature::Unit => MAX_SHORTENINGS_OF_FULL_STEP,
    };
    for _ in 0..trials {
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

    fn rosenbrock(point: &Array1<f64>) -> Evaluation {
        let x = point[0];
        let gap = point[1] - x * x;
        Evaluation {
            value: (1.0 - x).powi(2) + 100.0 * gap * gap,
            gradient: array![2.0 * (x - 1.0) - 400.0 * x * gap, 200.0 * gap],
        }
    }

    #[test]
    fn follows_a_curved_valley_past_points_where_the_function_is_undefined() {
        let descent = Descent::<()> {
            curvature: Curvature::Unknown,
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
