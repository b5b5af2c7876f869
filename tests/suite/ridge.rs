//! Ridge regression against textbook solutions, and on awkward data.

use std::ops::ControlFlow;

use mercer::features::PolynomialFeatures;
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis, array, concatenate, stack};
use mercer::prelude::*;
use mercer::ridge::{
    EstimatorError, NormalEquations, RidgeBootstrap, RidgeClassifier, RidgeEnsemble, TunedRidge,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::kernels::psd_kernels;
use crate::leave_one_out::by_refits;
use crate::naive;
use crate::support::*;

/// The features whose inner product is (1 + x·x')².
pub fn quadratic_features(x: ArrayView1<f64>) -> Vec<f64> {
    let with_one = || x.iter().copied().chain([1.0]);
    with_one()
        .flat_map(|a| with_one().map(move |b| a * b))
        .collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn equals_the_textbook_solution(
        kernel in psd_kernels(),
        table in tables(),
        lambda in decades(-3.0, 2.0),
        intercept: bool,
    ) {
        let at = uniform(9, table.nfeatures(), 3);
        let expected = naive::kernel_ridge(&kernel, &table, lambda, intercept, &at);
        let model = KernelRidge::params(kernel)
            .lambda(lambda)
            .intercept(intercept)
            .fit(&table)
            .unwrap();
        assert_close(&model.predict(&at), &expected, 1e-8);
    }

    #[test]
    fn equals_ridge_on_explicit_features(
        table in tables(),
        lambda in decades(-3.0, 2.0),
        intercept: bool,
    ) {
        let at = uniform(9, table.nfeatures(), 3);
        let expected = naive::feature_ridge(quadratic_features, &table, lambda, intercept, &at);
        let kernel = Polynomial::up_to_degree(2);

        let by_gram = KernelRidge::params(opaque(kernel))
            .lambda(lambda)
            .intercept(intercept);
        assert_close(&by_gram.fit(&table).unwrap().predict(&at), &expected, 1e-8);

        let by_monomials = KernelRidge::params(kernel)
            .lambda(lambda)
            .intercept(intercept);
        assert_close(
            &by_monomials.fit(&table).unwrap().predict(&at),
            &expected,
            1e-8,
        );
    }

    #[test]
    fn a_vanishing_penalty_gives_least_squares(
        lambda in prop_oneof![Just(0.0), decades(-20.0, -8.0)],
        intercept: bool,
        seed: u64,
    ) {
        let table = wave(40, 3, 0.5, seed);
        let at = uniform(9, 3, 3);
        let expected = naive::feature_ridge(|x| x.to_vec(), &table, lambda, intercept, &at);
        let by_gram = KernelRidge::params(opaque(Linear::new()))
            .lambda(lambda)
            .intercept(intercept);
        assert_close(&by_gram.fit(&table).unwrap().predict(&at), &expected, 1e-5);
        let by_monomials = KernelRidge::params(Linear::new())
            .lambda(lambda)
            .intercept(intercept);
        assert_close(
            &by_monomials.fit(&table).unwrap().predict(&at),
            &expected,
            1e-12,
        );
    }

    #[test]
    fn solves_indefinite_systems(
        table in tables(),
        lambda in decades(-3.0, -1.0),
        intercept: bool,
    ) {
        let kernel = Sigmoid::with_gamma(3.0).with_offset(-0.5);
        let at = uniform(9, table.nfeatures(), 3);
        let model = KernelRidge::params(kernel)
            .lambda(lambda)
            .intercept(intercept)
            .fit(&table)
            .unwrap();
        let expected = naive::kernel_ridge(&kernel, &table, lambda, intercept, &at);
        assert_close(&model.predict(&at), &expected, 1e-7);
    }

    #[test]
    fn weight_k_equals_k_copies(
        kernel in psd_kernels(),
        mut table in tables(),
        lambda in decades(-3.0, 2.0),
    ) {
        table.weights[1] = 0.0;
        let ridge = KernelRidge::params(kernel).lambda(lambda);
        let at = uniform(9, table.nfeatures(), 3);
        let weighted = ridge.fit(&table).unwrap();
        let copied = ridge.fit(&copies(&table)).unwrap();
        assert_close(&weighted.predict(&at), &copied.predict(&at), 1e-9);
    }

    #[test]
    fn shifting_x_changes_no_prediction(
        mut table in tables(),
        shift in decades(0.0, 9.5),
        linear: bool,
    ) {
        // On a grid, so that the shift itself rounds nothing.
        let snap = |x: f64| (x * 1024.0).round() / 1024.0;
        table.records.mapv_inplace(snap);
        let shift = shift.round();
        let at = uniform(9, table.nfeatures(), 3).mapv(snap);
        let kernel: AnyKernel = if linear {
            Linear::new().into()
        } else {
            Rbf::with_sigma(0.7).into()
        };
        let ridge = KernelRidge::params(kernel).lambda(0.01);
        let here = ridge.fit(&table).unwrap().predict(&at);
        table.records += shift;
        let there = ridge.fit(&table).unwrap().predict(&(at + shift));
        assert_close(&there, &here, 1e-10);
    }

    #[test]
    fn predictions_follow_the_units_of_y(table in tables(), scale in decades(-200.0, 200.0)) {
        let ridge = KernelRidge::params(Rbf::default()).lambda(0.01);
        let at = uniform(9, table.nfeatures(), 3);
        let expected = ridge.fit(&table).unwrap().predict(&at);
        let rescaled = table.map_targets(|y| (y + 1000.0) * scale);
        let predictions = ridge.fit(&rescaled).unwrap().predict(&at);
        assert_close(&(predictions / scale - 1000.0), &expected, 1e-10);
    }

    #[test]
    fn several_targets_equal_separate_fits(table in tables()) {
        let ridge = KernelRidge::params(Rbf::default());
        let other = table.clone().map_targets(|y| y * y + 5.0);
        let both = table
            .clone()
            .with_targets(stack![Axis(1), table.targets, other.targets]);
        let first = ridge.fit(&table).unwrap().predict(&table);
        let second = ridge.fit(&other).unwrap().predict(&other);
        let together = ridge.fit(&both).unwrap().predict(&both);
        assert_close(&together, &stack![Axis(1), first, second], 1e-12);
    }
}

#[test]
fn a_closure_fits_across_many_tiles() {
    let laplacian =
        |x: ArrayView1<f64>, y: ArrayView1<f64>| (-(x[0] - y[0]).abs() - (x[1] - y[1]).abs()).exp();
    let table = wave(330, 2, 0.2, 1);
    let at = uniform(9, 2, 3);
    let model = KernelRidge::params(laplacian)
        .lambda(0.1)
        .fit(&table)
        .unwrap();
    assert_close(
        &model.predict(&at),
        &naive::kernel_ridge(&laplacian, &table, 0.1, true, &at),
        1e-11,
    );
}

#[test]
fn the_intercept_is_not_penalised() {
    let model = KernelRidge::params(Rbf::with_gamma(1.0))
        .fit(&line(&[0.0, 1.0, 2.0], &[100.0; 3]))
        .unwrap();
    assert_eq!(
        model.predict(&column(&[0.0, 1.0, 2.0, 10.0])),
        Array1::from_elem(4, 100.0)
    );
}

#[test]
fn duplicate_rows_are_averaged_without_a_penalty() {
    for (lambda, intercept) in [(0.0, true), (0.0, false), (1e-15, true), (1e-15, false)] {
        let ridge = KernelRidge::params(Rbf::with_gamma(1.0))
            .lambda(lambda)
            .intercept(intercept);
        let model = ridge
            .fit(&line(&[0.0, -0.0, 1.0], &[1.0, 3.0, 5.0]))
            .unwrap();
        assert_eq!(model.coefficients().nrows(), 2);
        assert_close(
            &model.predict(&column(&[0.0, 1.0])),
            &array![2.0, 5.0],
            1e-14,
        );
    }
}

#[test]
fn an_indefinite_kernel_interpolates_or_names_the_singular_penalty() {
    let table = line(&[1.0, 2.0, 3.0], &[1.0, -1.0, 2.0]);
    let model = KernelRidge::params(Sigmoid::default())
        .lambda(0.0)
        .intercept(false)
        .fit(&table)
        .unwrap();
    assert_close(&model.predict(&table), table.targets(), 1e-10);

    // The Gram matrix of |x - x'| on two points a unit apart has the eigenvalue -1.
    let distance = |x: ArrayView1<f64>, y: ArrayView1<f64>| (x[0] - y[0]).abs();
    let singular = KernelRidge::params(distance)
        .lambda(1.0)
        .fit(&line(&[0.0, 1.0], &[0.0, 1.0]));
    assert!(matches!(singular, Err(EstimatorError::Singular(1.0))));
}

#[test]
fn a_numerically_singular_rbf_matrix_still_fits() {
    let table = wave(200, 1, 0.0, 1);
    let ridge = KernelRidge::params(Rbf::default()).lambda(0.0);
    assert_close(
        &ridge.fit(&table).unwrap().predict(&table),
        table.targets(),
        1e-4,
    );
}

#[test]
fn bad_settings_are_named() {
    let ridge = KernelRidge::params(Rbf::default());
    let table = wave(400, 2, 0.1, 1);
    for lambda in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(ridge.clone().lambda(lambda).fit(&table), "lambda");
    }
    assert_refused(
        KernelRidge::params(Rbf::with_gamma(-2.0)).fit(&table),
        "gamma is -2;",
    );
    assert_refused(
        ridge.clone().memory(Budget::bytes(1000)).fit(&table),
        "budget is 1.0 kB",
    );
    assert_refused(
        KernelRidge::params(Polynomial::of_degree(9)).fit(&line(&[1.0, 1.0, 1e20], &[0.0; 3])),
        "at row 2",
    );
    let cancelled = ridge
        .observer(Observer::new(|_| ControlFlow::Break(())))
        .fit(&table);
    assert!(cancelled.is_err_and(|error| error.is_cancelled()));
}

#[test]
fn a_damaged_model_gives_an_error() {
    let table = wave(10, 2, 0.1, 1);
    let saved =
        serde_json::to_value(KernelRidge::params(Rbf::default()).fit(&table).unwrap()).unwrap();
    let predict_with = |place: &str, value: Value| {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        let model: KernelRidge<f64, Rbf> = serde_json::from_value(damaged).unwrap();
        model.try_predict(table.records())
    };

    let two_intercepts = serde_json::to_value(array![1.0, 2.0]).unwrap();
    assert_refused(predict_with("/intercept", two_intercepts), "damaged");
    let one_coefficient = serde_json::to_value(column(&[1.0])).unwrap();
    assert_refused(predict_with("/coefficients", one_coefficient), "damaged");
    assert_refused(
        predict_with("/basis/Centres/kernel/Sigma", 0.0.into()),
        "sigma",
    );
}

#[test]
fn a_large_column_does_not_hide_a_small_one() {
    let x = Array2::from_shape_fn((200, 2), |(i, j)| {
        // A timestamp, and a fraction that the target follows.
        if j == 0 {
            1.7e9 + 2e5 * i as f64
        } else {
            (37 * i % 100) as f64 / 100.0
        }
    });
    let table = Dataset::new(x.clone(), &x.column(1) * 10.0);
    let ridge = KernelRidge::params(Linear::new());
    let expected = naive::feature_ridge(|x| vec![x[0] - 1.72e9, x[1]], &table, 1.0, true, &x);
    assert_close(&ridge.fit(&table).unwrap().predict(&x), &expected, 1e-9);
    assert_close(
        &ridge.tuned().fit(&table).unwrap().predict(&x),
        table.targets(),
        1e-4,
    );

    let single = Dataset::new(x.mapv(|x| x as f32), table.targets.mapv(|y| y as f32));
    let model = KernelRidge::params(Linear::new()).fit(&single).unwrap();
    assert_close(&model.predict(&single).mapv(f64::from), &expected, 1e-4);
}

#[test]
fn a_parabola_in_years_is_fitted_exactly() {
    let years = Array1::range(1990.0, 2025.0, 1.0);
    let parabola = line(&years.to_vec(), &(&years - 2007.0).pow2().to_vec());
    let model = KernelRidge::params(Polynomial::up_to_degree(2))
        .lambda(0.0)
        .fit(&parabola)
        .unwrap();
    assert_close(&model.predict(&parabola), parabola.targets(), 1e-6);
}

#[test]
fn collinear_columns_get_the_shortest_weights() {
    let x = array![[1.0, 1e4], [2.0, 2e4], [4.0, 4e4]];
    let table = Dataset::new(x.clone(), x.column(1).to_owned());
    let model = KernelRidge::params(Linear::new())
        .lambda(0.0)
        .fit(&table)
        .unwrap();
    assert_close(
        &model.coefficients().column(0),
        &(array![1.0, 1e4] * 1e4 / (1.0 + 1e8)),
        1e-10,
    );
}

/// The years from 1990 to 2020, with a target that is a power of their distance from 2005.
pub fn power_of_years(degree: i32) -> Table {
    let years = Array1::range(1990.0, 2021.0, 1.0);
    let targets = ((&years - 2005.0) / 15.0).powi(degree);
    Dataset::new(years.insert_axis(Axis(1)), targets)
}

#[test]
fn a_quartic_in_years_is_fitted_and_bootstrapped() {
    let table = power_of_years(4);
    let ridge = KernelRidge::params(Polynomial::up_to_degree(4)).lambda(0.0);
    for intercept in [true, false] {
        let model = ridge.clone().intercept(intercept).fit(&table).unwrap();
        assert!(rmse(&model.predict(&table), table.targets()) < 1e-5);
    }

    let bootstrap = Bootstrap::params(ridge.clone())
        .replicates(20)
        .fit(&table)
        .unwrap();
    for replicate in bootstrap.replicates() {
        assert!(rmse(&replicate.predict(&table), table.targets()) < 1e-5);
    }

    let twice = concatenate![Axis(1), table.records, table.records];
    let duplicated = Dataset::new(twice, table.targets.clone());
    let model = ridge.fit(&duplicated).unwrap();
    assert!(rmse(&model.predict(&duplicated), table.targets()) < 1e-5);
}

/// The data set Filip, from NIST's Statistical Reference Datasets for linear least squares.
const FILIP_X: [f64; 82] = [
    -6.860120914,
    -4.324130045,
    -4.358625055,
    -4.358426747,
    -6.955852379,
    -6.661145254,
    -6.355462942,
    -6.118102026,
    -7.115148017,
    -6.815308569,
    -6.519993057,
    -6.204119983,
    -5.853871964,
    -6.109523091,
    -5.79832982,
    -5.482672118,
    -5.171791386,
    -4.851705903,
    -4.517126416,
    -4.143573228,
    -3.709075441,
    -3.499489089,
    -6.300769497,
    -5.953504836,
    -5.642065153,
    -5.031376979,
    -4.680685696,
    -4.329846955,
    -3.928486195,
    -8.56735134,
    -8.363211311,
    -8.107682739,
    -7.823908741,
    -7.522878745,
    -7.218819279,
    -6.920818754,
    -6.628932138,
    -6.323946875,
    -5.991399828,
    -8.781464495,
    -8.663140179,
    -8.473531488,
    -8.247337057,
    -7.971428747,
    -7.676129393,
    -7.352812702,
    -7.072065318,
    -6.774174009,
    -6.478861916,
    -6.159517513,
    -6.835647144,
    -6.53165267,
    -6.224098421,
    -5.910094889,
    -5.598599459,
    -5.290645224,
    -4.974284616,
    -4.64454848,
    -4.290560426,
    -3.885055584,
    -3.408378962,
    -3.13200249,
    -8.726767166,
    -8.66695597,
    -8.511026475,
    -8.165388579,
    -7.886056648,
    -7.588043762,
    -7.283412422,
    -6.995678626,
    -6.691862621,
    -6.392544977,
    -6.067374056,
    -6.684029655,
    -6.378719832,
    -6.065855188,
    -5.752272167,
    -5.132414673,
    -4.811352704,
    -4.098269308,
    -3.66174277,
    -3.2644011,
];
const FILIP_Y: [f64; 82] = [
    0.8116, 0.9072, 0.9052, 0.9039, 0.8053, 0.8377, 0.8667, 0.8809, 0.7975, 0.8162, 0.8515, 0.8766,
    0.8885, 0.8859, 0.8959, 0.8913, 0.8959, 0.8971, 0.9021, 0.909, 0.9139, 0.9199, 0.8692, 0.8872,
    0.89, 0.891, 0.8977, 0.9035, 0.9078, 0.7675, 0.7705, 0.7713, 0.7736, 0.7775, 0.7841, 0.7971,
    0.8329, 0.8641, 0.8804, 0.7668, 0.7633, 0.7678, 0.7697, 0.77, 0.7749, 0.7796, 0.7897, 0.8131,
    0.8498, 0.8741, 0.8061, 0.846, 0.8751, 0.8856, 0.8919, 0.8934, 0.894, 0.8957, 0.9047, 0.9129,
    0.9209, 0.9219, 0.7739, 0.7681, 0.7665, 0.7703, 0.7702, 0.7761, 0.7809, 0.7961, 0.8253, 0.8602,
    0.8809, 0.8301, 0.8664, 0.8834, 0.8898, 0.8964, 0.8963, 0.9074, 0.9119, 0.9228,
];

#[test]
fn filip_has_its_certified_residual_deviation() {
    const CERTIFIED: f64 = 0.003_348_010_513_245_44;
    let table = line(&FILIP_X, &FILIP_Y);
    let deviation =
        |predictions: Array1<f64>| rmse(&predictions, table.targets()) * (82.0_f64 / 71.0).sqrt();

    let polynomial = KernelRidge::params(Polynomial::up_to_degree(10)).lambda(0.0);
    let predictions = polynomial.fit(&table).unwrap().predict(&table);
    assert!((deviation(predictions) - CERTIFIED).abs() < 1e-9);

    let powers = Array2::from_shape_fn((82, 10), |(i, j)| FILIP_X[i].powi(j as i32 + 1));
    let on_powers = Dataset::new(powers, table.targets.clone());
    let linear = KernelRidge::params(Linear::new()).lambda(0.0);
    let predictions = linear.fit(&on_powers).unwrap().predict(&on_powers);
    assert!((deviation(predictions) - CERTIFIED).abs() < 1e-9);

    let sums = polynomial.fit_with(None, &table).unwrap();
    assert_refused(sums.model(), "ill-conditioned");
    let sums = linear.fit_with(None, &on_powers).unwrap();
    assert_refused(sums.model(), "ill-conditioned");
}

#[test]
fn a_polynomial_beyond_the_float_type_is_refused() {
    for degree in [5, 6, 9, 40] {
        let table = power_of_years(degree.min(9));
        let ridge = KernelRidge::params(Polynomial::up_to_degree(degree as u32)).lambda(0.0);
        assert_refused(ridge.fit(&table), "ill-conditioned");
        assert_refused(ridge.leave_one_out(&table, &[0.0]), "ill-conditioned");
    }

    let table = power_of_years(4);
    let single = Dataset::new(
        table.records.mapv(|x| x as f32),
        table.targets.mapv(|y| y as f32),
    );
    let ridge = KernelRidge::params(Polynomial::up_to_degree(4)).lambda(0.0);
    assert_refused(ridge.fit(&single), "ill-conditioned");

    // The powers that are lost do no harm where the target has no use for them.
    let parabola = power_of_years(2);
    let ridge = KernelRidge::params(Polynomial::up_to_degree(6)).lambda(0.0);
    let model = ridge.fit(&parabola).unwrap();
    assert!(rmse(&model.predict(&parabola), parabola.targets()) < 1e-5);
}

/// A table of a number, its copy, a constant, and a category of three levels in one-hot columns.
pub fn rank_deficient(rows: usize) -> Table {
    let numbers = wave(rows, 1, 0.3, 1);
    let records = Array2::from_shape_fn((rows, 6), |(row, column)| match column {
        0 | 1 => numbers.records[[row, 0]],
        2 => 0.7,
        _ if row % 3 == column - 3 => 1.0,
        _ => 0.0,
    });
    Dataset::new(records, numbers.targets)
}

#[test]
fn dependent_features_get_the_fit_of_least_norm() {
    // Off the span of the rows, only the fit of least norm is the limit of small penalties.
    let at = uniform(9, 6, 3);
    for rows in [3, 60] {
        let table = rank_deficient(rows);
        for kernel in [Polynomial::of_degree(1), Polynomial::up_to_degree(2)] {
            for intercept in [true, false] {
                let features = |x: ArrayView1<f64>| {
                    if kernel.degree() == 1 {
                        x.to_vec()
                    } else {
                        quadratic_features(x)
                    }
                };
                let expected = naive::feature_ridge(features, &table, 1e-7, intercept, &at);
                let ridge = KernelRidge::params(kernel).lambda(0.0).intercept(intercept);
                assert_close(&ridge.fit(&table).unwrap().predict(&at), &expected, 1e-4);

                let ridge = ridge.basis(PolynomialFeatures);
                assert_close(&ridge.fit(&table).unwrap().predict(&at), &expected, 1e-4);
                assert_close(
                    &ridge.fit_with(None, &table).unwrap().predict(&at),
                    &expected,
                    1e-4,
                );
            }
        }
    }
}

/// Copies of `saved`, in each of which one number or one list is changed.
fn damaged_copies(saved: &Value) -> Vec<Value> {
    let mut copies = Vec::new();
    match saved {
        Value::Number(_) => {
            copies.extend([json!(0), json!(3), json!(-1), json!(u64::MAX), json!(1e308)])
        }
        Value::Bool(flag) => copies.push(json!(!flag)),
        Value::Array(items) => {
            copies.push(json!([]));
            for (index, item) in items.iter().enumerate().take(3) {
                for damaged in damaged_copies(item) {
                    let mut copy = saved.clone();
                    copy[index] = damaged;
                    copies.push(copy);
                }
            }
        }
        Value::Object(fields) => {
            if fields.contains_key("dim") {
                copies.push(json!({"v": 1, "dim": [0], "data": []}));
                copies.push(json!({"v": 1, "dim": [0, 2], "data": []}));
                copies.push(json!({"v": 1, "dim": [2, 0], "data": []}));
            }
            for (name, field) in fields {
                for damaged in damaged_copies(field) {
                    let mut copy = saved.clone();
                    copy[name] = damaged;
                    copies.push(copy);
                }
            }
        }
        _ => {}
    }
    copies
}

/// Checks that a model answers the same once it is saved and loaded, and that no damage to it gives a
/// panic or an answer that is not finite. `answer` gives `None` for an error.
fn check_persistence<M: Persist>(model: &M, answer: impl Fn(M) -> Option<Vec<f64>>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.mercer");
    model.save(&path).unwrap();
    let saved = serde_json::to_value(model).unwrap();
    let expected = answer(serde_json::from_value(saved.clone()).unwrap()).unwrap();
    assert_eq!(answer(M::load(&path).unwrap()), Some(expected));

    let mut refusals = 0;
    for copy in damaged_copies(&saved) {
        let Ok(damaged) = serde_json::from_value::<M>(copy) else {
            continue;
        };
        if let Err(error) = damaged.validate() {
            assert!(error.is_damaged());
            refusals += 1;
        }
        let answers = answer(damaged).unwrap_or_default();
        assert!(answers.iter().all(|value| value.is_finite()));
    }
    assert!(refusals > 0);
}

#[test]
fn every_model_is_saved_and_survives_damage() {
    let table = wave(24, 2, 0.1, 1);
    let at = uniform(3, 2, 2);
    let ridge = KernelRidge::params(Rbf::default());

    check_persistence(
        &ridge.fit(&table).unwrap(),
        |model: KernelRidge<f64, Rbf>| Some(model.try_predict(&at).ok()?.to_vec()),
    );
    check_persistence(
        &ridge.clone().tuned().fit(&table).unwrap(),
        |model: TunedRidge<f64, Rbf>| Some(model.try_predict(&at).ok()?.to_vec()),
    );

    let labelled = table.clone().map_targets(|&y| usize::from(y > 0.0));
    let classifier = ridge.clone().classifier().fit(&labelled).unwrap();
    check_persistence(&classifier, |model: RidgeClassifier<f64, Rbf, usize>| {
        model.try_predict(&at).ok()?;
        Some(model.decision_scores(&at).ok()?.into_iter().collect())
    });

    let metric = LearnedMetric::params(ridge.clone().tuned())
        .fit(&table)
        .unwrap();
    check_persistence(&metric, |metric: LearnedMetric| {
        Some(metric.try_transform(&at).ok()?.into_iter().collect())
    });

    let bootstrap: RidgeBootstrap<f64, Rbf> =
        Bootstrap::params(ridge).replicates(3).fit(&table).unwrap();
    let saved = serde_json::to_value(bootstrap).unwrap();
    let ensemble: RidgeEnsemble<f64, Rbf> =
        mercer::core::pool::scope::deserialize(&saved["models"]).unwrap();
    check_persistence(&ensemble, |mut ensemble| {
        use mercer::bootstrap::{Ensemble, PredictEnsemble};
        let original = ensemble.member(0).try_predict(&at);
        let members = ensemble.predict_members(&at);
        ensemble.append(ensemble.clone()).ok()?;
        Some(original.ok()?.into_iter().chain(members.ok()?).collect())
    });

    let linear = KernelRidge::params(Linear::new());
    let whole = linear.fit_with(None, &table).unwrap();
    check_persistence(&whole, |mut sums: NormalEquations<f64, Linear, Exact>| {
        // Each of these may fail, and none may panic.
        let _ = whole.clone().merge(&sums);
        let _ = sums.clone().add(&table);
        let _ = sums.clone().under(&linear.clone().intercept(false));
        let _ = sums.path(&[0.0, 1.0]);
        let _ = sums.tune_lambda();
        Some(sums.try_predict(&at).ok()?.to_vec())
    });
}

#[test]
fn a_quartic_in_years_is_tuned() {
    let table = power_of_years(4);
    let tuned = KernelRidge::params(Polynomial::up_to_degree(4))
        .tuned()
        .fit(&table)
        .unwrap();
    let best = tuned.choice().best;
    let ridge = KernelRidge::params(Polynomial::up_to_degree(4)).lambda(best.lambda);
    let refits = by_refits(&table, |rest, at| ridge.fit(rest).unwrap().predict(at));
    assert!(
        (best.error / refits - 1.0).abs() < 1e-3,
        "{best:?} against {refits}"
    );
}

#[test]
fn a_penalised_cubic_in_years_meets_the_conditions_for_a_minimum() {
    // At the minimum, the residuals are orthogonal to each feature but for λ times its weight.
    let table = power_of_years(3);
    let lambda = 1e-9;
    let model = KernelRidge::params(Polynomial::up_to_degree(3))
        .lambda(lambda)
        .fit(&table)
        .unwrap();
    let residuals = table.targets() - &model.predict(&table);
    let weights = model.coefficients();

    // Along the weights themselves, that says (fitted values)·(residuals) = λ|w|².
    let fitted = table.targets() - &residuals;
    let penalty = lambda * weights.pow2().sum();
    assert!((fitted.dot(&residuals) / penalty - 1.0).abs() < 1e-3);
}
