//! The two objectives against dense formulas on the rows as they are, unmerged.

use std::f64::consts::TAU;

use linfa::Dataset;
use mercer_kernel_learning::{LearnedKernel, Objective};
use mercer_kernels::{Algebra, Budget, Kernel, Linear, Matern, gram};
use mercer_linalg::Eigen;
use ndarray::{Array1, Array2, Axis, Ix2, s};
use proptest::prelude::*;

use crate::support::*;

/// Rows with two targets and uneven weights, of which the last four repeat the records of others.
fn table(rows: usize, seed: u64) -> Dataset<f64, f64, Ix2> {
    let mut x = uniform(rows, 2, seed);
    for (copy, original) in [0, 0, 1, 2].into_iter().enumerate() {
        let record = x.row(original).to_owned();
        x.row_mut(rows - 1 - copy).assign(&record);
    }
    let y = (&x * 3.0).sin() + uniform(rows, 2, !seed) * 0.3 + 2.0;
    let weights = uniform(rows, 1, seed ^ 1)
        .column(0)
        .mapv(|w| (1.5 + w) as f32);
    Dataset::new(x, y).with_weights(weights)
}

/// The kernel and λ at these values of the free parameters.
fn settings(values: &[f64]) -> (impl Kernel<f64> + Clone + use<>, f64) {
    let local = Matern::five_halves(values[3]).with_length_scales([values[1], values[2]]);
    (values[0] * local + Linear::new(), values[4])
}

fn textbook(
    data: &Dataset<f64, f64, Ix2>,
    values: &[f64],
    objective: Objective,
    intercept: bool,
) -> f64 {
    let (kernel, lambda) = settings(values);
    let weights = data.weights.mapv(f64::from);
    let matrix = gram(&kernel, &data.records).unwrap() + Array2::from_diag(&(lambda / &weights));
    let eigen = Eigen::of(matrix.view(), Budget::default()).unwrap();
    let mut inverse = (&eigen.vectors / &eigen.values).dot(&eigen.vectors.t());
    let mut log_determinant = eigen.values.ln().sum();
    let mut rows = weights.len() as f64;
    if intercept {
        let sums = inverse.sum_axis(Axis(1)).insert_axis(Axis(1));
        inverse -= &(sums.dot(&sums.t()) / sums.sum());
        log_determinant += sums.sum().ln();
        rows -= 1.0;
    }

    let coefficients = inverse.dot(&data.targets);
    if objective == Objective::MarginalLikelihood {
        return -(coefficients * &data.targets).sum() / 2.0 - log_determinant - rows * TAU.ln();
    }
    let errors = coefficients / inverse.diag().insert_axis(Axis(1));
    let mean_square = weights.dot(&errors.pow2()).sum() / weights.sum() / 2.0;
    -(weights.len() as f64) * ((TAU * mean_square).ln() + 1.0)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn values_and_gradients_are_those_of_the_unmerged_rows(
        rows in 9..40_usize,
        seed: u64,
        values in proptest::collection::vec(0.1..3.0, 5),
        objective in proptest::sample::select(&[Objective::MarginalLikelihood, Objective::LeaveOneOut]),
        intercept: bool,
    ) {
        let data = table(rows, seed);
        let (kernel, lambda) = settings(&values);
        let params = LearnedKernel::params(kernel).lambda(lambda).objective(objective).intercept(intercept);
        let found = params.clone().amplitude(1.0).evaluate(&data).unwrap();
        prop_assert!((found.log_likelihood - textbook(&data, &values, objective, intercept)).abs() < 1e-9);

        for (place, slope) in found.gradient.iter().enumerate() {
            let moved = |shift: f64| {
                let mut values = values.clone();
                values[place] *= shift.exp();
                textbook(&data, &values, objective, intercept)
            };
            prop_assert!((slope - (moved(1e-5) - moved(-1e-5)) / 2e-5).abs() < 1e-6);
        }

        // With a free amplitude, the gradient is still that of the value.
        let at = |shift: f64| params.clone().lambda(lambda * shift.exp()).evaluate(&data).unwrap();
        let by_lambda = (at(1e-5).log_likelihood - at(-1e-5).log_likelihood) / 2e-5;
        prop_assert!((at(0.0).gradient[4] - by_lambda).abs() < 1e-6);
    }
}

#[test]
fn a_free_amplitude_is_the_best_one() {
    let data = wave(40, 2, 0.2, 1).map_targets(|y| 50.0 * y);
    let params = LearnedKernel::params(Matern::three_halves(1.0)).fix(0..2);
    let likelihood_at = |amplitude: f64| {
        params
            .clone()
            .amplitude(amplitude)
            .evaluate(&data)
            .unwrap()
            .log_likelihood
    };
    let best = linfa::traits::Fit::fit(&params, &data)
        .unwrap()
        .amplitudes()[0];

    assert_within(
        params.evaluate(&data).unwrap().log_likelihood,
        likelihood_at(best),
        1e-12,
    );
    assert!(likelihood_at(best) > likelihood_at(1.01 * best).max(likelihood_at(0.99 * best)));
}

#[test]
fn exact_copies_count_as_one_row_of_their_weight() {
    let plain = wave(30, 2, 0.2, 1);
    let rows: Vec<_> = (0..30).chain(0..10).collect();
    let copied = Dataset::new(
        plain.records.select(Axis(0), &rows),
        plain.targets.select(Axis(0), &rows),
    );
    let mut weights = Array1::ones(30);
    weights.slice_mut(s![..10]).fill(2.0);
    let weighted = plain.with_weights(weights);

    for objective in [Objective::MarginalLikelihood, Objective::LeaveOneOut] {
        let params = LearnedKernel::params(Matern::three_halves(1.0)).objective(objective);
        let expected = params.evaluate(&weighted).unwrap().log_likelihood;
        assert_within(
            params.evaluate(&copied).unwrap().log_likelihood,
            expected,
            1e-12,
        );
    }
}
