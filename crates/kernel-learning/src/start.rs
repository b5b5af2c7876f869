//! Where the search starts: at the data's own scales, and then at the best of some multiples of them.

use mercer_estimator::EstimatorError;
use mercer_kernels::parametric::{Parameter, Role, suggestions_of};
use mercer_kernels::{Kernel, Real, diagonal, points};
use ndarray::{Array1, ArrayView2};
use rayon::prelude::*;

use crate::loss::batch::{Batch, Order};
use crate::problem::{Problem, with_values};
use mercer_estimator::lbfgs::Minimum;

/// A suggestion holds for the other parameters as they are, so each pass settles one more layer: the
/// length scales, the bandwidths under them, and the factors on those.
const PASSES: usize = 3;
/// The multiples of the lengths that are tried, from the smoothest kernel down.
const LENGTH_FACTORS: [f64; 6] = [3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
/// The multiples of one bandwidth or factor among several that are tried.
const PART_FACTORS: [f64; 4] = [100.0, 10.0, 0.1, 0.01];
/// The multiples of λ that are tried with each kernel.
const LAMBDA_FACTORS: [f64; 3] = [10.0, 0.3, 0.01];
/// With more bandwidths and factors than this, they are not tried one by one.
const MAX_PARTS: usize = 8;
/// λ starts at this share of the kernel's variance.
const NOISE_SHARE: f64 = 0.1;

/// The mean of k(x, x) over the points, or 1 if that is not positive.
pub(crate) fn height<F: Real>(kernel: &impl Kernel<F>, points: ArrayView2<F>) -> f64 {
    let mean = diagonal(kernel, points)
        .mapv(|value| value.widen().abs())
        .mean();
    mean.filter(|mean| mean.is_normal()).unwrap_or(1.0)
}

/// A value for each parameter, λ last, that suits a `sample` of the points. Fixed ones keep theirs.
pub(crate) fn suited_values<F: Real, K: Kernel<F> + Clone>(
    kernel: &K,
    parameters: &[Parameter],
    sample: ArrayView2<F>,
    mean_weight: f64,
) -> Vec<f64> {
    let mut values: Vec<f64> = parameters.iter().map(|parameter| parameter.value).collect();
    for _ in 0..PASSES {
        let mut next = values.clone();
        let suggestions = suggestions_of(&with_values(kernel, &values), sample);
        for ((value, parameter), suggestion) in next.iter_mut().zip(parameters).zip(suggestions) {
            if let Some(suggestion) = suggestion.filter(|_| !parameter.is_fixed) {
                *value = suggestion;
            }
        }
        if next == values || with_values(kernel, &next).check().is_err() {
            break;
        }
        values = next;
    }

    with_suited_lambda(kernel, parameters, values, sample, mean_weight)
}

/// Multiplies the free factors and λ so that the kernel's variance is that of the targets, which is
/// needed where the amplitude is fixed.
pub(crate) fn match_variance<F: Real, K: Kernel<F> + Clone>(
    kernel: &K,
    parameters: &[Parameter],
    values: &mut Vec<f64>,
    sample: ArrayView2<F>,
    variance: f64,
) {
    let is_free_factor = |&position: &usize| {
        !parameters[position].is_fixed && parameters[position].role == Role::Factor
    };
    let factors: Vec<_> = (0..parameters.len()).filter(is_free_factor).collect();
    let height_at = |values: &[f64]| height(&with_values(kernel, values), sample);

    // In a product, several factors multiply the same values.
    let before = height_at(values);
    let exponent = (height_at(&multiplied(values, &factors, 2.0)) / before)
        .log2()
        .max(1.0);
    let mut matched = multiplied(values, &factors, (variance / before).powf(exponent.recip()));
    let lambda = values.len() - 1;
    if !parameters[lambda].is_fixed {
        matched[lambda] *= variance / before;
    }
    if variance.is_normal() && with_values(kernel, &matched).check().is_ok() {
        *values = matched;
    }
}

/// The values with a λ that suits their kernel, unless λ is fixed.
fn with_suited_lambda<F: Real, K: Kernel<F> + Clone>(
    kernel: &K,
    parameters: &[Parameter],
    mut values: Vec<f64>,
    sample: ArrayView2<F>,
    mean_weight: f64,
) -> Vec<f64> {
    let lambda = values.len() - 1;
    if !parameters[lambda].is_fixed {
        values[lambda] = NOISE_SHARE * mean_weight * height(&with_values(kernel, &values), sample);
    }
    values
}

/// Points to start from, the best first. They are judged by the sum of the function on the `batches`.
pub(crate) fn scan<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    suited: &[f64],
    batches: &[Vec<usize>],
) -> Result<Vec<Minimum>, EstimatorError> {
    let parameters = &problem.space.parameters;
    let free_with = |roles: [Role; 2]| -> Vec<usize> {
        let is_chosen = |&position: &usize| {
            !parameters[position].is_fixed && roles.contains(&parameters[position].role)
        };
        (0..parameters.len()).filter(is_chosen).collect()
    };
    let lengths = free_with([Role::Bandwidth, Role::LengthScale]);
    let parts = free_with([Role::Bandwidth, Role::Factor]);

    let sites = &problem.criterion.sites;
    let given = parameters.iter().map(|parameter| parameter.value).collect();
    let sample = points::select(sites.points(), &batches[0]);
    let given = with_suited_lambda(
        problem.kernel,
        parameters,
        given,
        sample.view(),
        sites.mean_weight,
    );
    let mut candidates = vec![given];
    candidates.extend(LENGTH_FACTORS.map(|factor| multiplied(suited, &lengths, factor)));
    candidates.dedup();
    let mut starts = best_lambdas(problem, &candidates, batches)?;
    starts.sort_by(|first, second| first.value.total_cmp(&second.value));

    if parts.len() <= MAX_PARTS && parts != lengths[..lengths.len().min(1)] {
        for part in parts {
            let best = problem.space.values(&starts[0].point);
            let candidates = PART_FACTORS.map(|factor| multiplied(&best, &[part], factor));
            starts.extend(best_lambdas(problem, &candidates, batches)?);
            starts.sort_by(|first, second| first.value.total_cmp(&second.value));
        }
    }
    Ok(starts)
}

fn multiplied(values: &[f64], positions: &[usize], factor: f64) -> Vec<f64> {
    let mut values = values.to_vec();
    for &position in positions {
        values[position] *= factor;
    }
    values
}

/// Each candidate at the best of some multiples of its λ.
fn best_lambdas<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    candidates: &[Vec<f64>],
    batches: &[Vec<usize>],
) -> Result<Vec<Minimum>, EstimatorError> {
    let best_lambda = |values: &Vec<f64>| {
        let given = problem.space.variables_for(values);
        let mut points: Vec<_> = LAMBDA_FACTORS
            .map(|factor| problem.with_lambda_times(&given, factor))
            .into();
        points.dedup();

        let mut best = Minimum {
            point: points[0].clone(),
            value: f64::INFINITY,
        };
        for point in points {
            let value = total(problem, &point, batches)?;
            if value < best.value {
                best = Minimum { point, value };
            }
        }
        Ok(best)
    };
    candidates.par_iter().map(best_lambda).collect()
}

/// The sum of the function on the batches, which is infinite where it is undefined.
pub(crate) fn total<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    point: &Array1<f64>,
    batches: &[Vec<usize>],
) -> Result<f64, EstimatorError> {
    let mut sum = 0.0;
    let mut earlier_variance = None;
    for sites in batches {
        let Some(measure) = problem.measure(
            point,
            Batch {
                sites,
                earlier_variance,
            },
            Order::Value,
        )?
        else {
            return Ok(f64::INFINITY);
        };
        sum += measure.value;
        earlier_variance = Some(measure.variance);
    }
    Ok(sum)
}
