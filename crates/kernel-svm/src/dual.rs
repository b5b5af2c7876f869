//! The problem that classification and regression both become:
//!
//! > maximise Σ βₜ targetₜ - ½ |f|², where f = Σ βₜ k(·, xₜ), over βₜ within bounds, with Σβ = 0 if
//! > there is an intercept b.
//!
//! Its gradient in βₜ is targetₜ - f(xₜ). At the optimum that is at most b where βₜ can rise, and at
//! least b where it can fall. These are the KKT conditions.

use std::hint::select_unpredictable;

/// One unknown β of a [`Dual`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Variable {
    /// The number of the case whose kernel function β multiplies.
    pub(crate) case: usize,
    pub(crate) target: f64,
    /// β lies between 0 and this, which may have either sign.
    pub(crate) bound: f64,
    pub(crate) beta: f64,
    pub(crate) gradient: f64,
}

impl Variable {
    /// A variable at 0, with the gradient that it has when all the others are 0 too.
    pub(crate) fn new(case: usize, target: f64, bound: f64) -> Self {
        Self {
            case,
            target,
            bound,
            beta: 0.0,
            gradient: target,
        }
    }

    pub(crate) fn low(&self) -> f64 {
        self.bound.min(0.0)
    }

    pub(crate) fn high(&self) -> f64 {
        self.bound.max(0.0)
    }

    pub(crate) fn can_rise(&self) -> bool {
        self.beta < self.high()
    }

    pub(crate) fn can_fall(&self) -> bool {
        self.beta > self.low()
    }

    /// The rate at which moving β would gain, at this `intercept`. It is negative if a bound holds β.
    pub(crate) fn violation(&self, intercept: f64) -> f64 {
        (self.rising_gradient() - intercept).max(intercept - self.falling_gradient())
    }

    /// The gradient, or -∞ if β cannot rise. Which it is cannot be foreseen, so it takes no branch.
    fn rising_gradient(&self) -> f64 {
        select_unpredictable(self.can_rise(), self.gradient, f64::NEG_INFINITY)
    }

    /// The gradient, or ∞ if β cannot fall.
    fn falling_gradient(&self) -> f64 {
        select_unpredictable(self.can_fall(), self.gradient, f64::INFINITY)
    }

    /// Whether β lies strictly between its bounds.
    pub(crate) fn is_free(&self) -> bool {
        self.can_rise() & self.can_fall()
    }
}

/// One regression or one two-class problem, with the solver's progress on it.
#[derive(Clone)]
pub(crate) struct Dual {
    /// The variables, in the order of their cases. Their targets are of the order of 1.
    pub(crate) variables: Vec<Variable>,
    /// The numbers of the segments that the variables' cases belong to.
    pub(crate) segments: Vec<usize>,
    pub(crate) has_intercept: bool,
    /// The largest [`gap`](Self::gap) that a solution may have.
    pub(crate) tolerance: f64,
}

impl Dual {
    /// By how much the KKT conditions are broken.
    pub(crate) fn gap(&self) -> f64 {
        let least = self.least_intercept();
        let greatest = self.greatest_intercept();
        if self.has_intercept {
            least - greatest
        } else {
            least.max(-greatest)
        }
    }

    /// The mean gradient of the free variables or, with none, the middle of the intercept's range.
    pub(crate) fn intercept(&self) -> f64 {
        if !self.has_intercept {
            return 0.0;
        }
        let mut sum = 0.0;
        let mut free = 0;
        for variable in &self.variables {
            sum += select_unpredictable(variable.is_free(), variable.gradient, 0.0);
            free += usize::from(variable.is_free());
        }
        if free == 0 {
            return self.least_intercept().midpoint(self.greatest_intercept());
        }
        sum / free as f64
    }

    /// The value that is being maximised.
    pub(crate) fn objective(&self) -> f64 {
        let term = |variable: &Variable| variable.beta * (variable.target + variable.gradient);
        self.variables.iter().map(term).sum::<f64>() / 2.0
    }

    /// The cases that have a variable, rising.
    pub(crate) fn cases(&self) -> Vec<usize> {
        let mut cases: Vec<_> = self
            .variables
            .iter()
            .map(|variable| variable.case)
            .collect();
        cases.dedup();
        cases
    }

    /// The same problem with its [`cases`](Self::cases) numbered from 0, as one segment.
    pub(crate) fn renumbered(&self) -> Self {
        let mut renumbered = self.clone();
        renumbered.segments = vec![0];
        let by_case = renumbered.variables.chunk_by_mut(|a, b| a.case == b.case);
        for (number, variables) in by_case.enumerate() {
            for variable in variables {
                variable.case = number;
            }
        }
        renumbered
    }

    /// The least intercept that the KKT conditions allow.
    fn least_intercept(&self) -> f64 {
        self.variables
            .iter()
            .map(Variable::rising_gradient)
            .fold(f64::NEG_INFINITY, f64::max)
    }

    /// The greatest intercept that the KKT conditions allow.
    fn greatest_intercept(&self) -> f64 {
        self.variables
            .iter()
            .map(Variable::falling_gradient)
            .fold(f64::INFINITY, f64::min)
    }
}

/// How a solver that was given a limited number of steps ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Solved,
    OutOfSteps,
}
