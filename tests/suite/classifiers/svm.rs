//! Support vector classification and regression, against their conditions of optimality.

use mercer::features::PolynomialFeatures;
use mercer::kernels::testing::catalogue;
use mercer::ndarray::{Array1, Array2, Axis, array};
use mercer::prelude::*;
use proptest::prelude::*;

use super::*;

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_classifier_meets_the_kkt_conditions(
        kernel in catalogue(),
        rows in prop_oneof![8..40_usize, Just(700)],
        c in decades(-2.0, 2.0),
        intercept: bool,
        seed: u64,
    ) {
        let weights = uniform(rows, 1, !seed).column(0).mapv(|w| w as f32 + 1.5);
        let mut data = bands(rows, 2, 2, 0.7, seed).with_weights(weights);
        data.targets[0] = 0;
        data.targets[1] = 1;
        // So small a budget forces rows out of the cache.
        let model = KernelSvm::params(opaque(kernel))
            .c(c)
            .intercept(intercept)
            .memory(Budget::bytes(500_000))
            .fit(&data)
            .unwrap();

        let coefficients = &model.function().coefficients;
        assert_eq!(coefficients.nrows(), model.support().len());
        let mut betas = Array1::zeros(rows);
        for (&row, &beta) in model.support().iter().zip(coefficients) {
            betas[row] = beta;
        }
        assert!(!intercept || betas.sum().abs() < 1e-10 * c * rows as f64);
        assert_kkt(&data, c, &betas, &model.margins(data.records.view()).unwrap());
    }

    #[test]
    fn a_regression_closes_the_duality_gap(
        rows in prop_oneof![3..40_usize, Just(400)],
        c in decades(-2.0, 1.5),
        epsilon in 0.0..0.4,
        seed: u64,
    ) {
        let table = wave(rows, 2, 0.5, seed);
        let kernel = Rbf::with_sigma(0.5);
        let params = KernelSvr::params(kernel).c(c).epsilon(epsilon).tolerance(1e-8);
        let model = params.fit(&table).unwrap();
        let betas = model.function().coefficients.column(0);
        let support = model.support();
        prop_assume!(!support.is_empty());

        // For βs that are feasible, a duality gap of 0 is the KKT conditions.
        assert!(betas.sum().abs() < 1e-10);
        assert!(betas.iter().all(|beta| beta.abs() <= c));
        let among_support = gram(&kernel, &table.records.select(Axis(0), support)).unwrap();
        let penalty = betas.dot(&among_support.dot(&betas)) / 2.0;
        let errors = model.predict(&table) - table.targets();
        let loss = errors.mapv(|error| (error.abs() - epsilon).max(0.0)).sum();
        let targets = table.targets.select(Axis(0), support);
        let primal = penalty + c * loss;
        let dual = targets.dot(&betas) - epsilon * betas.abs().sum() - penalty;
        assert!((primal - dual).abs() < 1e-8 * c * rows as f64);
    }

    #[test]
    fn a_fit_on_features_equals_the_fit_on_their_kernel(
        data in labelled(3),
        c in decades(-1.5, 1.0),
        intercept: bool,
    ) {
        let kernel = Polynomial::up_to_degree(2);
        let on_features = KernelSvm::params(kernel).basis(PolynomialFeatures);
        let on_features = on_features.c(c).intercept(intercept).tolerance(1e-7);
        let on_gram = KernelSvm::params(opaque(kernel)).c(c).intercept(intercept).tolerance(1e-7);
        let found = on_features.fit(&data).unwrap().margins(data.records.view()).unwrap();
        let expected = on_gram.fit(&data).unwrap().margins(data.records.view()).unwrap();
        // The function is unique, though the intercept need not be.
        assert_close(&(&found - &found.row(0)), &(&expected - &expected.row(0)), 1e-4);
    }
}

/// A row inside the margin has α at its bound, and one outside has α = 0, to the default tolerance.
fn assert_kkt(data: &Labelled, c: f64, betas: &Array1<f64>, margins: &Array2<f64>) {
    const TOLERANCE: f64 = 1.001e-3;
    for (row, &class) in data.targets.iter().enumerate() {
        let bound = c * f64::from(data.weights[row]);
        let alpha = sign_of(class) * betas[row];
        let margin = sign_of(class) * margins[[row, 0]];
        assert!((0.0..=bound).contains(&alpha));
        assert!(
            alpha == bound || margin >= 1.0 - TOLERANCE,
            "α {alpha} of {bound} at {margin}"
        );
        assert!(
            alpha == 0.0 || margin <= 1.0 + TOLERANCE,
            "α {alpha} at {margin}"
        );
    }
}

#[test]
fn zero_weights_and_a_far_origin_change_no_line() {
    for origin in [0.0, 1.7e9] {
        let x = [50.0, 0.0, 1.0, 3.0, 4.0].map(|x| x + origin);
        let data = on_a_line(&x, &[0, 0, 0, 1, 1]).with_weights(array![0.0, 1.0, 1.0, 1.0, 1.0]);
        let model = KernelSvm::params(Linear::new()).fit(&data).unwrap();
        let margins = model.margins(column(&x[1..]).view()).unwrap();
        assert_close(&margins, &column(&[-2.0, -1.0, 1.0, 2.0]), 2e-3);
        assert_eq!(model.support(), [2, 3]);
    }
}

#[test]
fn a_far_origin_changes_no_rbf_fit() {
    let data = bands(200, 6, 3, 0.3, 1);
    let params = KernelSvm::params(Rbf::default()).tolerance(1e-8);
    let margins_on = |records: &Array2<f64>| {
        let model = params
            .fit(&data.clone().with_records(records.clone()))
            .unwrap();
        model.margins(records.view()).unwrap()
    };
    let far = &data.records + 1e9;
    assert_close(&margins_on(&far), &margins_on(&(&far - 1e9)), 1e-6);
}

#[test]
fn a_class_with_no_weight_is_absent() {
    let data = on_a_line(&[0.0, 1.0, 5.0, 6.0, 10.0, 11.0], &[0, 0, 1, 1, 2, 2])
        .with_weights(array![0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
    let model = KernelSvm::params(Linear::new()).fit(&data).unwrap();
    assert_eq!(model.predict(&column(&[5.0, 11.0])), array![1, 2]);
}

#[test]
fn many_classes_are_each_pair_fitted_alone() {
    // With five, some pairs are solved at once.
    let data = bands(1500, 2, 5, 0.5, 1);
    let params = KernelSvm::params(Rbf::default()).tolerance(1e-8);
    let together = params
        .fit(&data)
        .unwrap()
        .margins(data.records.view())
        .unwrap();

    let pairs = (0..5).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
    for (problem, pair) in pairs.enumerate() {
        let others = (0..5).filter(|class| !pair.contains(class));
        let without_others = ClassWeights::Given(others.map(|class| (class, 0.0)).collect());
        let model = params
            .clone()
            .class_weights(without_others)
            .fit(&data)
            .unwrap();
        let alone = model.margins(data.records.view()).unwrap();
        assert_close(&together.column(problem), &alone.column(0), 1e-5);
    }
}

#[test]
fn margins_have_the_order_and_the_sign_that_the_manual_states() {
    // Between one point at a and another at b, the margin is (2x - a - b) / (b - a).
    let places = [0.0, 1.0, 3.0, 7.0];
    let params = KernelSvm::params(Linear::new()).c(100.0).tolerance(1e-9);
    let model = params.fit(&on_a_line(&places, &[0, 1, 2, 3])).unwrap();
    let x = 10.0;
    let margins = model
        .margins(column(&[x]).view())
        .unwrap()
        .remove_axis(Axis(0));
    let towards_second = |pair: [usize; 2]| {
        let first = places[pair[0]];
        let second = places[pair[1]];
        (2.0 * x - first - second) / (second - first)
    };

    let our_pairs = [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]];
    assert_close(
        &margins,
        &Array1::from(our_pairs.map(towards_second).to_vec()),
        1e-6,
    );

    let scikit_learns_pairs = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
    for pair @ [i, j] in scikit_learns_pairs {
        assert!((margins[j * (j - 1) / 2 + i] - towards_second(pair)).abs() < 1e-6);
    }
}

#[test]
fn calibrated_probabilities_are_true_and_agree_with_the_label() {
    let two_rows = on_a_line(&[0.0, 3.0], &[0, 1]);
    let model = Calibrated::params(KernelSvm::params(Rbf::default()))
        .fit(&two_rows)
        .unwrap();
    let expected = array![[2.0, 1.0], [1.0, 2.0]] / 3.0;
    assert_close(
        &model.probabilities(two_rows.records()).unwrap(),
        &expected,
        1e-6,
    );
    assert_eq!(model.predict(&two_rows), array![0, 1]);

    // Under uniform noise of 1, the second class has the probability (1 + x) / 2.
    let noisy = bands(3000, 1, 2, 1.0, 1);
    let model = Calibrated::params(KernelSvm::params(Linear::new()))
        .fit(&noisy)
        .unwrap();
    let probabilities = model.probabilities(&column(&[-0.6, 0.0, 0.6])).unwrap();
    assert_close(&probabilities.column(1), &array![0.2, 0.5, 0.8], 0.04);
}

#[test]
fn calibration_does_not_invert_a_weak_classifier() {
    let data = on_a_line(&[0.0, 0.1, 0.2, 5.0, 5.1, 5.2], &[0, 0, 0, 1, 1, 1]);
    let weak = KernelSvm::params(Rbf::with_sigma(1.0)).c(0.1);
    let calibrated = Calibrated::params(weak).fit(&data).unwrap();
    assert_eq!(calibrated.predict(&data), data.targets);
}

#[test]
fn a_long_problem_meets_the_kkt_conditions_whether_its_rows_are_cached_or_not() {
    fn check(kernel: impl Kernel<f64> + Clone, intercept: bool) {
        let data = bands(2600, 3, 2, 0.7, 1).with_weights(Array1::ones(2600));
        let model = KernelSvm::params(kernel)
            .c(50.0)
            .intercept(intercept)
            .fit(&data)
            .unwrap();
        let mut betas = Array1::zeros(2600);
        for (&row, &beta) in model.support().iter().zip(&model.function().coefficients) {
            betas[row] = beta;
        }
        assert_kkt(
            &data,
            50.0,
            &betas,
            &model.margins(data.records.view()).unwrap(),
        );
    }
    check(Rbf::with_sigma(0.4), true);
    check(Rbf::with_sigma(0.4), false);
    check(opaque(Rbf::with_sigma(0.4)), true);
}
