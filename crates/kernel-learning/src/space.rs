//! The variables that an optimiser moves, and the parameters that they give.
//!
//! A free parameter is, on its unconstrained scale, its centre plus a variable of its own plus the
//! variables that it shares with others. Each variable has its own normal prior, or none.

use std::ops::RangeInclusive;

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_kernels::parametric::{Parameter, Scale};
use ndarray::Array1;

use crate::rules::{Prior, Rule, Which};

/// A positive parameter stays within this factor of its centre, so that every kernel stays in range.
const REACH: f64 = 1e8;

/// A kernel's parameters and λ, with the rules applied to them.
pub(crate) struct Ruled {
    pub(crate) parameters: Vec<Parameter>,
    priors: Vec<Option<Prior>>,
    shared_terms: Vec<SharedTerm>,
}

struct SharedTerm {
    positions: Vec<usize>,
    deviation: f64,
}

impl Ruled {
    pub(crate) fn new(
        mut parameters: Vec<Parameter>,
        rules: &[(Which, Rule)],
    ) -> Result<Self, EstimatorError> {
        let mut priors = vec![None; parameters.len()];
        let mut shared_terms = Vec::new();
        for (which, rule) in rules {
            let positions = which.among(&parameters)?;
            for &position in &positions {
                let parameter = &mut parameters[position];
                match rule {
                    Rule::Fix => parameter.is_fixed = true,
                    Rule::Free => parameter.is_fixed = false,
                    Rule::Bound(bounds) => parameter.bounds = bounds.clone(),
                    Rule::Prior(prior) => priors[position] = Some(*prior),
                    Rule::Share(_) => {}
                }
            }
            if let Rule::Share(deviation) = *rule {
                shared_terms.push(SharedTerm {
                    positions,
                    deviation,
                });
            }
        }
        Ok(Self {
            parameters,
            priors,
            shared_terms,
        })
    }

    /// Moves each free parameter whose prior has a median to that median.
    pub(crate) fn start_at_medians(&self, values: &mut [f64]) {
        for ((value, parameter), prior) in values.iter_mut().zip(&self.parameters).zip(&self.priors)
        {
            if let Some(median) = prior
                .and_then(|prior| prior.median)
                .filter(|_| !parameter.is_fixed)
            {
                *value = median;
            }
        }
    }
}

struct Variable {
    /// The positions of the parameters that it is added to.
    positions: Vec<usize>,
    /// How far a unit of it moves them. Under a narrow prior it is that prior's deviation, so that one
    /// rate suits all the variables.
    unit: f64,
    /// The inverse variance of its prior, which is around 0.
    precision: f64,
}

/// The map from variables to the values of the parameters.
pub(crate) struct Space {
    pub(crate) parameters: Vec<Parameter>,
    /// Each parameter on its unconstrained scale, where all variables are 0.
    centres: Vec<f64>,
    /// The range of each parameter on its unconstrained scale.
    ranges: Vec<RangeInclusive<f64>>,
    /// First those of the free parameters, in order, and then the shared ones.
    variables: Vec<Variable>,
    own_variables: usize,
}

impl Space {
    /// The space around `starts`, which has a value for each parameter.
    pub(crate) fn new(ruled: Ruled, starts: &[f64]) -> Result<Self, EstimatorError> {
        let Ruled {
            parameters,
            priors,
            shared_terms,
        } = ruled;
        let variable = |positions: Vec<usize>, deviation: f64| {
            let unit = deviation.min(1.0);
            Variable {
                positions,
                unit,
                precision: (unit / deviation).powi(2),
            }
        };

        let mut centres = Vec::new();
        let mut ranges = Vec::new();
        let mut variables = Vec::new();
        for (position, parameter) in parameters.iter().enumerate() {
            let value = starts[position];
            let centre = parameter.scale.unconstrained(value);
            let range = range_of(parameter, centre);
            if !parameter.is_fixed {
                let requirement = "finite, and positive for a positive parameter";
                CoreError::require(
                    centre.is_finite(),
                    "a start or a prior's median",
                    value,
                    requirement,
                )?;
                let upper = *parameter.bounds.end();
                let is_reachable =
                    *range.start() < f64::INFINITY && *range.end() > f64::NEG_INFINITY;
                CoreError::require(is_reachable, "a parameter's bound", upper, requirement)?;
                let deviation = priors[position].map_or(f64::INFINITY, |prior| prior.deviation);
                variables.push(variable(vec![position], deviation));
            }
            centres.push(centre);
            ranges.push(range);
        }

        let own_variables = variables.len();
        for SharedTerm {
            mut positions,
            deviation,
        } in shared_terms
        {
            positions.retain(|&position| !parameters[position].is_fixed);
            variables.push(variable(positions, deviation));
        }
        Ok(Self {
            parameters,
            centres,
            ranges,
            variables,
            own_variables,
        })
    }

    pub(crate) fn dimension(&self) -> usize {
        self.variables.len()
    }

    /// The variables at which the free parameters have these values, or the nearest in their bounds.
    pub(crate) fn variables_for(&self, values: &[f64]) -> Array1<f64> {
        let mut point = Array1::zeros(self.dimension());
        for (x, variable) in point.iter_mut().zip(&self.variables[..self.own_variables]) {
            let position = variable.positions[0];
            let unconstrained = self.parameters[position]
                .scale
                .unconstrained(values[position]);
            *x = (self.clamp(position, unconstrained) - self.centres[position]) / variable.unit;
        }
        point
    }

    /// Moves the parameters' own variables so that the parameters are within their bounds.
    pub(crate) fn project(&self, point: &mut Array1<f64>) {
        let sums = self.sums(point);
        for (x, variable) in point.iter_mut().zip(&self.variables[..self.own_variables]) {
            let position = variable.positions[0];
            *x += (self.clamp(position, sums[position]) - sums[position]) / variable.unit;
        }
    }

    /// The value of each parameter. A fixed one is exactly as it was given.
    pub(crate) fn values(&self, point: &Array1<f64>) -> Vec<f64> {
        let value_of = |(parameter, sum): (&Parameter, f64)| {
            if parameter.is_fixed {
                return parameter.value;
            }
            parameter
                .scale
                .value(sum)
                .max(*parameter.bounds.start())
                .min(*parameter.bounds.end())
        };
        self.parameters
            .iter()
            .zip(self.sums(point))
            .map(value_of)
            .collect()
    }

    /// The derivative of a loss by each variable, given that by each parameter. A parameter that a
    /// step downhill would take out of its bounds counts for nothing.
    pub(crate) fn pull_back(&self, point: &Array1<f64>, by_parameters: &[f64]) -> Array1<f64> {
        const AT_BOUND: f64 = 1e-9;

        let sums = self.sums(point);
        let usable = |&position: &usize| {
            let slope = by_parameters[position];
            let range = &self.ranges[position];
            let room = if slope > 0.0 {
                sums[position] - range.start()
            } else {
                range.end() - sums[position]
            };
            if room > AT_BOUND { slope } else { 0.0 }
        };
        self.variables
            .iter()
            .map(|variable| variable.unit * variable.positions.iter().map(usable).sum::<f64>())
            .collect()
    }

    /// The inverse variance of each variable's prior, which is 0 where there is none.
    pub(crate) fn precisions(&self) -> Array1<f64> {
        self.variables
            .iter()
            .map(|variable| variable.precision)
            .collect()
    }

    fn sums(&self, point: &Array1<f64>) -> Vec<f64> {
        let mut sums = self.centres.clone();
        for (variable, x) in self.variables.iter().zip(point) {
            for &position in &variable.positions {
                sums[position] += variable.unit * x;
            }
        }
        sums
    }

    fn clamp(&self, position: usize, unconstrained: f64) -> f64 {
        let range = &self.ranges[position];
        unconstrained.max(*range.start()).min(*range.end())
    }
}

/// The bounds of a parameter on its unconstrained scale.
fn range_of(parameter: &Parameter, centre: f64) -> RangeInclusive<f64> {
    if parameter.scale == Scale::Linear {
        return parameter.bounds.clone();
    }
    let mut lower = parameter.bounds.start().max(0.0).ln();
    let mut upper = parameter.bounds.end().max(0.0).ln();
    if lower == f64::NEG_INFINITY {
        lower = centre.min(upper) - REACH.ln();
    }
    if upper == f64::INFINITY {
        upper = centre.max(lower) + REACH.ln();
    }
    lower..=upper
}
