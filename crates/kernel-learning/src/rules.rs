//! What a user says about single parameters: which are fixed or bounded, and their priors.

use std::ops::{Range, RangeInclusive};

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_kernels::parametric::Parameter;

/// Some parameters of a kernel. Pass a name, a range of positions or a list of them.
///
/// A name may stop before a dot or a bracket, and then means every parameter that starts so:
/// `"periodic"` is `periodic.period` and `periodic.sigma`, and `"rise[2]"` is the whole warp of column
/// 2. Positions count in the order of `parameters_of`. After the kernel's own comes `"lambda"`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Which {
    /// Every parameter with this name, or whose name starts with these whole words.
    Named(String),
    /// The parameters at these positions.
    At(Vec<usize>),
}

impl From<&str> for Which {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

impl From<String> for Which {
    fn from(name: String) -> Self {
        Self::Named(name)
    }
}

impl From<Range<usize>> for Which {
    fn from(positions: Range<usize>) -> Self {
        Self::At(positions.collect())
    }
}

impl From<Vec<usize>> for Which {
    fn from(positions: Vec<usize>) -> Self {
        Self::At(positions)
    }
}

impl Which {
    /// The positions that are meant. A name or a position that matches nothing is an error.
    pub(crate) fn among(&self, parameters: &[Parameter]) -> Result<Vec<usize>, EstimatorError> {
        match self {
            Self::Named(name) => {
                let is_meant = |&position: &usize| {
                    let rest = parameters[position].name.strip_prefix(name.as_str());
                    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
                };
                let positions: Vec<_> = (0..parameters.len()).filter(is_meant).collect();
                if positions.is_empty() {
                    return Err(unknown(format!("{name:?}"), parameters));
                }
                Ok(positions)
            }
            Self::At(positions) => match positions
                .iter()
                .find(|&&position| position >= parameters.len())
            {
                Some(position) => Err(unknown(format!("at position {position}"), parameters)),
                None => Ok(positions.clone()),
            },
        }
    }
}

fn unknown(name: String, parameters: &[Parameter]) -> EstimatorError {
    let mut known: Vec<String> = parameters
        .iter()
        .filter_map(|parameter| parameter.name.split('[').next())
        .map(String::from)
        .collect();
    known.sort();
    known.dedup();
    EstimatorError::UnknownParameter { name, known }
}

/// A normal prior on a parameter's unconstrained scale. For a positive parameter it is log-normal, and
/// a deviation of 1 is a factor of e.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prior {
    pub(crate) median: Option<f64>,
    pub(crate) deviation: f64,
}

impl Prior {
    /// The prior with this median, in the parameter's own units.
    pub fn around(median: f64, deviation: f64) -> Self {
        Self {
            median: Some(median),
            deviation,
        }
    }

    /// The prior whose median is the parameter's starting value.
    pub fn around_start(deviation: f64) -> Self {
        Self {
            median: None,
            deviation,
        }
    }
}

/// One thing that was said about some parameters. Later rules override earlier ones.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Rule {
    Fix,
    Free,
    Bound(RangeInclusive<f64>),
    Prior(Prior),
    /// They move together by one more term, whose prior has this deviation.
    Share(f64),
}

impl Rule {
    pub(crate) fn check(&self) -> Result<(), CoreError> {
        match *self {
            Self::Fix | Self::Free => Ok(()),
            Self::Bound(ref bounds) => CoreError::require(
                bounds.start() <= bounds.end(),
                "a parameter's upper bound",
                *bounds.end(),
                "at least its lower bound",
            ),
            Self::Prior(Prior { deviation, .. }) | Self::Share(deviation) => CoreError::require(
                deviation > 0.0 && deviation.powi(2).is_normal(),
                "a prior's deviation",
                deviation,
                "positive and finite",
            ),
        }
    }
}
