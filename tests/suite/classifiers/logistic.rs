//! Logistic regression, against its condition of optimality and against linfa's.

use linfa_logistic::LogisticRegression;
use mercer::estimator::EstimatorError;
use mercer::kernels::Basis;
use mercer::kernels::testing::catalogue;
use mercer::ndarray::{Array1, Array2, Axis, array, s};
use mercer::prelude::*;
use proptest::prelude::*;

use super::*;
use crate::naive;

/// At the optimum, λf = Σ w (y - p) k(·, x) and Σ w (y - p) = 0. `gram` is the kernel that the
/// model's basis stands for, on the rows of `data`.
#[track_caller]
fn assert_stationary<K, B: Basis<f64, K>>(
    model: &KernelLogistic<f64, K, usize, B>,
    gram: &Array2<f64>,
    data: &Labelled,
    lambda: f64,
) {
    const TOLERANCE: f64 = 1e-5;
    let probabilities = model.probabilities(data.records()).unwrap();
    let margins = model.margins(data.records.view()).unwrap();
    let totals = probabilities.sum_axis(Axis(1));
    assert!(totals.iter().all(|total| (total - 1.0).abs() < 1e-14));

    let residuals = Array2::from_shape_fn(probabilities.dim(), |(row, class)| {
        let observed = if data.targets[row] == class { 1.0 } else { 0.0 };
        f64::from(data.weight_for(row)) * (observed - probabilities[[row, class]])
    });
    // Of two classes, only the second has a margin.
    let residuals = residuals.slice(s![.., probabilities.ncols() - margins.ncols()..]);
    let sums = residuals.sum_axis(Axis(0));
    assert!(sums.iter().all(|sum| sum.abs() < TOLERANCE));

    // Differences from the first row leave the intercept out.
    let expected = gram.dot(&residuals);
    let found = (&margins - &margins.row(0)) * lambda;
    assert_close(&found, &(&expected - &expected.row(0)), TOLERANCE);
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_gradient_vanishes(
        kernel in catalogue(),
        data in prop_oneof![labelled(2), labelled(4)],
        lambda in decades(-3.0, 1.0),
    ) {
        let gram = naive::gram(&kernel, data.records(), data.records());
        let params = KernelLogistic::params(kernel).lambda(lambda).tolerance(1e-13);
        assert_stationary(&params.fit(&data).unwrap(), &gram, &data, lambda);
    }
}

#[test]
fn large_problems_converge_stored_or_not() {
    let data = bands(900, 6, 3, 0.5, 1);
    let kernel = Rbf::with_sigma(0.8);
    let lambda = 0.05;
    let exact_gram = naive::gram(&kernel, data.records(), data.records());
    let map = FeatureMap::params(kernel, Fourier::new(400))
        .fit(&data)
        .unwrap();
    let features = map.transform(data.records());
    let fourier_gram = features.dot(&features.t());

    for budget in [Budget::default(), Budget::bytes(3_000_000)] {
        let exact = KernelLogistic::params(kernel)
            .lambda(lambda)
            .tolerance(1e-12)
            .memory(budget);
        assert_stationary(&exact.fit(&data).unwrap(), &exact_gram, &data, lambda);
        let fourier = exact.basis(Fourier::new(400));
        assert_stationary(&fourier.fit(&data).unwrap(), &fourier_gram, &data, lambda);
    }
}

#[test]
fn the_linear_kernel_is_linfas_logistic_regression() {
    let data = bands(101, 3, 2, 0.8, 1);
    let theirs = LogisticRegression::default()
        .alpha(0.5)
        .gradient_tolerance(1e-9)
        .fit(&data)
        .unwrap();
    let expected = theirs.predict_probabilities(data.records());

    let far = data.clone().with_records(&data.records + 1e6);
    let ours = KernelLogistic::params(Linear::new())
        .lambda(0.5)
        .fit(&far)
        .unwrap();
    let probabilities = ours.probabilities(far.records()).unwrap();
    assert_close(
        &probabilities.column(theirs.labels().pos.class),
        &expected,
        1e-6,
    );
    assert_eq!(ours.class_scores(far.records()).unwrap(), probabilities);
}

#[test]
fn separable_data_and_wild_scales_stay_finite() {
    let check = |scale: f64, lambda: f64| {
        let data = on_a_line(&[-2.0, -1.0, 1.0, 2.0].map(|x| x * scale), &[0, 0, 1, 1]);
        let model = KernelLogistic::params(Linear::new())
            .lambda(lambda)
            .fit(&data)
            .unwrap();
        let probabilities = model.probabilities(&column(&[-1e100, 0.0, scale])).unwrap();
        assert_close(&probabilities.column(1), &array![0.0, 0.5, 1.0], 1e-3);
    };
    check(1.0, 1e-12);
    check(1e8, 1.0);
    check(1e-8, 1e-20);
}

#[test]
fn bad_parameters_are_refused() {
    let data = bands(30, 2, 2, 0.1, 1);
    assert_refused(
        KernelLogistic::params(Sigmoid::default()).fit(&data),
        "semidefinite",
    );
    assert_refused(
        KernelLogistic::params(Linear::new()).lambda(0.0).fit(&data),
        "lambda is 0",
    );
}

#[test]
fn a_small_budget_gives_no_wrong_fit_to_unscaled_columns() {
    let x = uniform(3000, 10, 1);
    let labels =
        (x.sum_axis(Axis(1)) + uniform(3000, 1, 2).column(0)).mapv(|sum| usize::from(sum > 0.0));
    let data = Dataset::new(x * Array1::logspace(10.0, 0.0, 7.0, 10), labels);
    let params = KernelLogistic::params(Linear::new()).lambda(0.01);
    let expected = params
        .fit(&data)
        .unwrap()
        .probabilities(data.records())
        .unwrap();
    for bytes in [1_000_000, 2_000_000, 3_000_000, 5_000_000] {
        match params.clone().memory(Budget::bytes(bytes)).fit(&data) {
            Ok(model) => assert_close(
                &model.probabilities(data.records()).unwrap(),
                &expected,
                1e-3,
            ),
            // Only the last budget has room to precondition every column.
            Err(error) => assert!(
                bytes < 5_000_000 && matches!(error, EstimatorError::NotConverged { .. }),
                "{error}"
            ),
        }
    }
}

#[test]
fn hundreds_of_columns_of_very_different_sizes_are_fitted() {
    let scales = Array1::from_shape_fn(400, |column| 10_f64.powi(column as i32 % 5));
    let unit = uniform(1500, 400, 5);
    let labels = unit.map_axis(Axis(1), |row| {
        row[0] + row[4] + row[7] > 3.0 * row[9] * row[10]
    });
    let x = unit * &scales;
    let model = KernelLogistic::params(Linear::new())
        .lambda(10.0)
        .fit(&Dataset::new(x.clone(), labels.clone()))
        .unwrap();

    // At the optimum, Xᵀ(y - p) = λw.
    let errors = labels.mapv(f64::from) - model.probabilities(&x).unwrap().column(1);
    let imbalance = x.t().dot(&errors) - &model.function().coefficients.column(0) * 10.0;
    assert!((imbalance / scales).iter().all(|slope| slope.abs() < 1e-2));
}
