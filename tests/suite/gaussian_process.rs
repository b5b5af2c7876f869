//! Gaussian processes at fixed parameters, against ridge, scikit-learn and the textbook formulas.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use mercer::estimator::EstimatorError;
use mercer::gaussian_process::Quantity::{Function, Observation};
use mercer::ndarray::{Array1, Array2, Axis, array, s, stack};
use mercer::prelude::*;
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::conformance::reloaded;
use crate::naive;
use crate::support::*;

/// The types that the command holds. Most tests use them, so that they compile once.
type AnyProcess = GaussianProcess<f64, AnyKernel, AnyBasis>;

fn fitted(kernel: impl Into<AnyKernel>, basis: impl Into<AnyBasis>, table: &Table) -> AnyProcess {
    let params = GaussianProcess::params(kernel.into()).basis(basis.into());
    params.noise(0.1).fit(table).unwrap()
}

/// A model with each form of posterior.
fn one_of_each(table: &Table) -> Vec<AnyProcess> {
    let rbf = Rbf::with_sigma(0.7);
    vec![
        fitted(rbf, Exact, table),
        fitted(Polynomial::up_to_degree(2), Exact, table),
        fitted(rbf, Nystroem::new(6), table),
        fitted(rbf, Fourier::new(6), table),
    ]
}

/// What `tests/oracles/gaussian_process.py` wrote.
#[derive(Deserialize)]
struct Oracle {
    constant: f64,
    length_scales: Vec<f64>,
    noise: f64,
    records: Vec<[f64; 3]>,
    targets: Vec<f64>,
    row_noise: Vec<f64>,
    queries: Vec<[f64; 3]>,
    plain: OracleFit,
    with_row_noise: OracleFit,
}

#[derive(Deserialize)]
struct OracleFit {
    mean: Vec<f64>,
    deviation: Vec<f64>,
    covariance: Vec<[f64; 6]>,
    log_likelihood: f64,
}

#[test]
fn equals_scikit_learn() {
    let oracle: Oracle =
        serde_json::from_str(include_str!("../oracles/gaussian_process.json")).unwrap();
    let table = Dataset::new(Array2::from(oracle.records), Array1::from(oracle.targets));
    let queries = Array2::from(oracle.queries);
    let matern = Matern::three_halves(1.0).with_length_scales(&oracle.length_scales);
    let plain = GaussianProcess::params(AnyKernel::from(matern * oracle.constant))
        .basis(AnyBasis::Exact)
        .noise(oracle.noise)
        .intercept(false);
    let with_row_noise = plain.clone().row_noise(&oracle.row_noise);

    for (params, expected) in [
        (plain, oracle.plain),
        (with_row_noise, oracle.with_row_noise),
    ] {
        let model = params.fit(&table).unwrap();
        assert_close(
            &model.predict(&queries),
            &Array1::from(expected.mean),
            1e-11,
        );

        let deviation = Array1::from(expected.deviation);
        let found = model.standard_deviation(&queries, Observation).unwrap();
        assert_close(&found, &deviation, 1e-11);
        let found = model.variance(&queries, Function).unwrap();
        assert_close(&found, &(deviation.pow2() - oracle.noise), 1e-11);

        let found = model.covariance(&queries, Observation).unwrap();
        assert_close(&found, &Array2::from(expected.covariance), 1e-11);
        assert!((model.log_marginal_likelihood() - expected.log_likelihood).abs() < 1e-10);
    }
}

/// The textbook posterior, with no merging of rows.
struct Dense {
    covariance: Array2<f64>,
    log_likelihood: f64,
}

impl Dense {
    fn new(
        kernel: &impl Kernel<f64>,
        table: &Table,
        noise: f64,
        intercept: bool,
        at: &Array2<f64>,
    ) -> Self {
        let rows = table.nsamples();
        let mut matrix = naive::gram(kernel, &table.records, &table.records);
        for row in 0..rows {
            matrix[[row, row]] += noise / f64::from(table.weight_for(row));
        }
        let solve = |rhs: Array1<f64>| naive::solve(matrix.clone(), rhs);

        let cross = naive::gram(kernel, at, &table.records);
        let mut covariance = naive::gram(kernel, at, at);
        for (mut column, values) in covariance.columns_mut().into_iter().zip(cross.rows()) {
            column -= &cross.dot(&solve(values.to_owned()));
        }
        let alpha = solve(table.targets.clone());
        let mut deviance =
            table.targets.dot(&alpha) + log_determinant(matrix.clone()) + rows as f64 * TAU.ln();

        if intercept {
            let of_ones = solve(Array1::ones(rows));
            let precision = of_ones.sum();
            let lacking = (1.0 - cross.dot(&of_ones)).insert_axis(Axis(1));
            covariance += &(lacking.dot(&lacking.t()) / precision);
            deviance += precision.ln() - alpha.sum().powi(2) / precision - TAU.ln();
        }
        Self {
            covariance,
            log_likelihood: -deviance / 2.0,
        }
    }
}

fn log_determinant(mut matrix: Array2<f64>) -> f64 {
    let mut sum = 0.0;
    for k in 0..matrix.nrows() {
        let pivot_row = matrix.row(k).to_owned();
        sum += pivot_row[k].ln();
        for mut row in matrix.rows_mut().into_iter().skip(k + 1) {
            row.scaled_add(-row[k] / pivot_row[k], &pivot_row);
        }
    }
    sum
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_mean_equals_ridge(table in tables(), noise in decades(-3.0, 1.0), intercept: bool) {
        let at = uniform(5, table.nfeatures(), 3);
        let kernel = AnyKernel::from(Rbf::default());
        let bases: [AnyBasis; 4] = [
            Exact.into(),
            Nystroem::new(5).into(),
            Fourier::new(16).into(),
            Fourier::new(400).into(),
        ];
        for basis in bases {
            let ridge = KernelRidge::params(kernel.clone()).basis(basis.clone()).lambda(noise);
            let process = GaussianProcess::params(kernel.clone()).basis(basis).noise(noise);
            let expected = ridge.intercept(intercept).fit(&table).unwrap().predict(&at);
            let found = process.intercept(intercept).fit(&table).unwrap().predict(&at);
            assert_close(&found, &expected, 1e-12);
        }
    }

    /// Monomials, a kernel whose origin moves, and a landmark at every row are all exact.
    #[test]
    fn equals_the_dense_formulas(table in tables(), noise in decades(-2.0, 1.0), intercept: bool) {
        let at = uniform(5, table.nfeatures(), 3) * 2.0;
        let matern = Matern::three_halves(0.8);
        let cases: [(AnyKernel, AnyBasis); 5] = [
            (matern.into(), Exact.into()),
            (Linear::new().into(), Exact.into()),
            (Polynomial::up_to_degree(2).into(), Exact.into()),
            ((matern + Linear::new()).into(), Exact.into()),
            ((matern + Linear::new()).into(), Nystroem::new(30).into()),
        ];
        for (kernel, basis) in cases {
            let expected = Dense::new(&kernel, &table, noise, intercept, &at);
            let params = GaussianProcess::params(kernel).basis(basis);
            let model = params.noise(noise).intercept(intercept).fit(&table).unwrap();
            assert_close(&model.covariance(&at, Function).unwrap(), &expected.covariance, 1e-8);
            assert_close(&model.variance(&at, Function).unwrap(), &expected.covariance.diag(), 1e-8);
            assert!((model.log_marginal_likelihood() - expected.log_likelihood).abs() < 1e-8);
        }
    }
}

#[test]
fn the_likelihood_on_fourier_features_is_that_of_their_inner_product() {
    let table = wave(40, 2, 0.2, 1);
    for count in [16, 400] {
        let basis = Fourier::new(count);
        let map = FeatureMap::params(Rbf::default(), basis)
            .fit(&table)
            .unwrap();
        let features = map.transform(table.records());
        let mapped = Dataset::new(features.clone(), table.targets.clone());
        let expected = Dense::new(&Linear::new(), &mapped, 0.1, true, &features);
        let found = fitted(Rbf::default(), basis, &table).log_marginal_likelihood();
        assert!((found - expected.log_likelihood).abs() < 1e-8, "{count}");
    }
}

#[test]
fn approximate_variances_return_to_the_prior() {
    let table = wave(1500, 1, 0.2, 1);
    let kernel = Rbf::with_sigma(0.15) * 2.0;
    let at = column(&[0.0, 0.9, 1.1, 1.2, 1.3, 1.5, 2.0, 10.0, 1e4]);
    let deviations = |basis: AnyBasis| {
        let model = fitted(kernel, basis, &table);
        model.standard_deviation(&at, Function).unwrap()
    };
    let exact = deviations(Exact.into());
    assert!(exact[0] < 0.05 && exact[8] > 2_f64.sqrt());
    let on_landmarks = deviations(Nystroem::pivoted(40).into());
    assert_close(&(on_landmarks / &exact), &Array1::ones(9), 0.05);

    // The variance on random features is the mean squared error of their own mean.
    let errors = fitted(kernel, Fourier::new(40), &table).predict(&at)
        - fitted(kernel, Exact, &table).predict(&at);
    let expected = (exact.pow2() + errors.pow2()).sqrt();
    assert_close(
        &(deviations(Fourier::new(40).into()) / &expected),
        &Array1::ones(9),
        0.05,
    );

    // Too few features to fit the data still do not make the model sure of far rows.
    for basis in [Fourier::new(4).into(), Nystroem::new(4).into()] {
        let far = deviations(basis).slice_move(s![6..]);
        assert!(far.iter().all(|&deviation| deviation >= 1.414), "{far}");
    }
}

#[test]
fn amplitudes_are_the_units_of_each_target() {
    let mut table = wave(30, 2, 0.2, 1);
    table.records.row_mut(0).fill(0.5);
    table.records.row_mut(1).fill(0.5);
    let at = uniform(4, 2, 2);
    let amplitudes = array![1.0, 1e-170, 1e160];
    let targets = &table.targets.view().insert_axis(Axis(1)) * &amplitudes;
    let scaled = Dataset::new(table.records.clone(), targets);

    for basis in [AnyBasis::Exact, Nystroem::new(8).into()] {
        let unit = fitted(Rbf::default(), basis.clone(), &table);
        let params = GaussianProcess::params(AnyKernel::from(Rbf::default())).basis(basis);
        let model = params
            .noise(0.1)
            .amplitudes(&amplitudes)
            .fit(&scaled)
            .unwrap();

        let deviations = model.standard_deviation(&at, Observation).unwrap() / &amplitudes;
        let upper = model.band(&at, 0.9, Function).unwrap().upper / &amplitudes;
        let samples = model.sample(&at, 2, 0, Function).unwrap() / &amplitudes;
        assert_eq!(samples.dim(), (2, 4, 3));
        assert!(samples.iter().all(|sample| sample.abs() < 5.0));
        for (target, amplitude) in amplitudes.iter().enumerate() {
            let expected = unit.standard_deviation(&at, Observation).unwrap();
            assert_close(&deviations.column(target), &expected, 1e-12);
            let expected = unit.band(&at, 0.9, Function).unwrap().upper;
            assert_close(&upper.column(target), &expected, 1e-10);
            let expected = unit.log_marginal_likelihood() - 29.0 * amplitude.ln();
            assert!((model.log_marginal_likelihoods()[target] - expected).abs() < 1e-8);
        }
        assert_refused(model.variance(&at, Function), "infinity at row 0");
    }
}

#[test]
fn several_targets_have_a_covariance_each() {
    let table = wave(20, 2, 0.2, 1);
    let at = uniform(3, 2, 2);
    let targets = stack![Axis(1), table.targets, -&table.targets];
    let params = GaussianProcess::params(AnyKernel::from(Rbf::default())).basis(AnyBasis::Exact);
    let params = params.noise(0.1).amplitudes([1.0, 3.0]);
    let model = params
        .fit(&Dataset::new(table.records.clone(), targets))
        .unwrap();

    let unit = Dense::new(&Rbf::default(), &table, 0.1, true, &at).covariance;
    let expected = stack![Axis(2), unit, &unit * 9.0];
    assert_close(&model.covariance(&at, Function).unwrap(), &expected, 1e-11);
}

#[test]
fn row_noise_equals_inverse_weights_and_skips_rows_without_weight() {
    let variances = Array1::from_shape_fn(20, |row| 0.5_f64.powi(row as i32 % 5));
    let mut present = Array1::<f32>::ones(20);
    present[3] = 0.0;
    let inverses = &present / variances.mapv(|variance| variance as f32);

    let params = GaussianProcess::params(AnyKernel::from(Rbf::default())).basis(AnyBasis::Exact);
    let table = wave(20, 2, 0.2, 1);
    let by_weights = params.fit(&table.clone().with_weights(inverses)).unwrap();
    let known = params.noise(0.0).row_noise(&variances);
    let by_noise = known.fit(&table.with_weights(present)).unwrap();

    let at = uniform(4, 2, 2);
    assert_close(&by_noise.predict(&at), &by_weights.predict(&at), 1e-12);
    let expected = by_weights.variance(&at, Function).unwrap();
    assert_close(&by_noise.variance(&at, Function).unwrap(), &expected, 1e-12);
    let difference = by_noise.log_marginal_likelihood() - by_weights.log_marginal_likelihood();
    assert!(difference.abs() < 1e-10);
}

#[test]
fn samples_have_the_posteriors_moments() {
    const COUNT: usize = 40_000;

    let model = fitted(Rbf::default(), Exact, &wave(15, 1, 0.2, 1));
    // The repeated row makes the function's covariance singular.
    let at = column(&[0.0, 1.5, 2.0, 2.0]);
    for quantity in [Function, Observation] {
        let samples = model.sample(&at, COUNT, 7, quantity).unwrap();
        assert_eq!(samples, model.sample(&at, COUNT, 7, quantity).unwrap());
        assert_ne!(samples, model.sample(&at, COUNT, 8, quantity).unwrap());

        let errors = &samples - model.predict(&at);
        assert_close(&errors.mean_axis(Axis(0)).unwrap(), &Array1::zeros(4), 0.02);
        let covariance = errors.t().dot(&errors) / COUNT as f64;
        assert_close(&covariance, &model.covariance(&at, quantity).unwrap(), 0.03);
    }
}

#[test]
fn a_band_is_the_mean_with_a_normal_quantile() {
    let model = fitted(Rbf::default(), Exact, &wave(15, 1, 0.2, 1));
    let at = column(&[0.0, 3.0]);
    let band = model.band(&at, 0.95, Observation).unwrap();
    let half_width = model.standard_deviation(&at, Observation).unwrap() * 1.959963984540054;
    assert_eq!(band.estimate, model.predict(&at));
    assert_close(&band.lower, &(&band.estimate - &half_width), 1e-12);
    assert_close(&band.upper, &(&band.estimate + &half_width), 1e-12);
}

#[test]
fn variances_are_not_negative_where_rounding_exceeds_them() {
    let x = Array1::linspace(0.0_f32, 40.0, 30).insert_axis(Axis(1));
    let table = Dataset::new(x.clone(), x.column(0).sin());
    let params = GaussianProcess::params(Rbf::default()).noise(1e-12);
    let variances = params.fit(&table).unwrap().variance(&x, Function).unwrap();
    assert!(
        variances
            .iter()
            .all(|variance| (0.0..1e-5).contains(variance))
    );
}

/// The centred linear kernel is 0 at a single row, so it has no landmarks.
#[test]
fn one_row_leaves_the_slope_at_its_prior() {
    let at = column(&[1.0, 3.0]);
    for basis in [AnyBasis::Exact, Nystroem::new(4).into()] {
        let model = fitted(Linear::new(), basis, &line(&[1.0], &[5.0]));
        assert!(model.log_marginal_likelihood().abs() < 1e-12);
        for model in [reloaded(&model), model] {
            let expected = array![[0.1, 0.1], [0.1, 4.1]];
            assert_close(&model.covariance(&at, Function).unwrap(), &expected, 1e-12);
        }
    }
}

#[test]
fn strips_threads_and_saving_change_nothing() {
    let table = wave(320, 2, 0.2, 1);
    let at = uniform(800, 2, 2);
    let on_threads = |threads: usize, model: &AnyProcess| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        let work = || model.covariance(&at, Function).unwrap();
        pool.build().unwrap().install(work)
    };
    for model in one_of_each(&table) {
        let covariance = on_threads(1, &model);
        assert_eq!(covariance, on_threads(3, &reloaded(&model)));
        assert_eq!(covariance, covariance.t());
        assert_eq!(covariance.diag(), model.variance(&at, Function).unwrap());

        let few = [0, 400, 799];
        let expected = covariance.select(Axis(0), &few).select(Axis(1), &few);
        let found = model
            .covariance(&at.select(Axis(0), &few), Function)
            .unwrap();
        assert_close(&found, &expected, 1e-12);
    }
}

#[test]
fn the_factor_is_not_saved_and_the_mean_does_not_need_it() {
    let model = fitted(Rbf::default(), Exact, &wave(300, 1, 0.2, 1));
    assert!(serde_json::to_string(&model).unwrap().len() < 300 * 100);

    let at = column(&[0.5]);
    let loaded = reloaded(&model).with_memory(Budget::bytes(10_000));
    assert_eq!(loaded.predict(&at), model.predict(&at));
    assert_refused(loaded.variance(&at, Function), "budget");
}

#[test]
fn refuses_bad_parameters() {
    let table = wave(40, 1, 0.2, 1);
    let with_kernel = |kernel: AnyKernel| GaussianProcess::params(kernel).basis(AnyBasis::Exact);
    let params = || with_kernel(Rbf::default().into());
    for bad in [-1.0, 0.0, f64::NAN, f64::INFINITY] {
        assert_refused(params().noise(bad).fit(&table), "the noise is");
        assert_refused(params().amplitudes([bad]).fit(&table), "an amplitude is");
        let known = params().noise(0.0).row_noise([bad; 40]);
        assert_refused(known.fit(&table), "noise of a row is");
    }
    assert_refused(
        params().row_noise([1.0; 39]).fit(&table),
        "but 39 noise variances",
    );
    assert_refused(params().amplitudes([1.0; 2]).fit(&table), "amplitudes is 2");
    assert_refused(params().noise(1e-30).fit(&table), "raise the noise");
    assert_refused(
        params().basis(AnyBasis::from(Knn::new(3))).fit(&table),
        "sparse basis",
    );
    assert_refused(params().memory(Budget::bytes(1000)).fit(&table), "budget");
    let cancelling = Observer::new(|_| ControlFlow::Break(()));
    assert_refused(params().observer(cancelling).fit(&table), "cancelled");
}

#[test]
fn refuses_bad_queries() {
    for model in one_of_each(&wave(20, 2, 0.2, 1)) {
        let mut at = uniform(500, 2, 2);
        for level in [0.0, 1.0, f64::NAN] {
            assert_refused(model.band(&at, level, Function), "the level is");
        }
        assert_refused(
            model.sample(&uniform(2, 2, 0), usize::MAX, 0, Function),
            "budget",
        );
        assert_refused(
            model.variance(&uniform(2, 3, 0), Function),
            "3 columns where 2",
        );
        at[[450, 1]] = f64::NAN;
        assert_refused(model.covariance(&at, Function), "row 450, column 1");

        let no_rows = uniform(0, 2, 0);
        assert!(model.variance(&no_rows, Function).unwrap().is_empty());
        assert_eq!(
            model.sample(&no_rows, 3, 0, Function).unwrap().dim(),
            (3, 0)
        );
    }

    let quadratic = fitted(Polynomial::up_to_degree(2), Exact, &wave(20, 2, 0.2, 1));
    let mut at = uniform(500, 2, 2);
    at[[450, 1]] = 1e100;
    assert_refused(quadratic.variance(&at, Function), "at row 450");
}

/// The values that might take the place of this one in a damaged model.
fn replacements(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(number) if number.is_u64() => [0, 7, u64::MAX].map(Value::from).to_vec(),
        Value::Number(_) => [0.0, -1.0, 1e-320, f64::MAX].map(Value::from).to_vec(),
        Value::Bool(flag) => vec![json!(!flag)],
        Value::String(_) => vec![json!("Monomials"), json!("BasisLandmarks")],
        Value::Array(items) => vec![json!([]), json!([items.clone(), items.clone()].concat())],
        Value::Object(fields) if fields.contains_key("dim") => vec![
            json!({"v": 1, "dim": [0], "data": []}),
            json!({"v": 1, "dim": [0, 2], "data": []}),
            json!({"v": 1, "dim": [1_u64 << 40, 0], "data": []}),
            json!({"v": 1, "dim": [1], "data": [1.0]}),
            json!({"v": 1, "dim": [1, 1], "data": [1.0]}),
        ],
        _ => Vec::new(),
    }
}

/// The JSON pointers at and under `place`. Of a list, it visits the first item.
fn places(value: &Value, place: String) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(first) = value.get(0) {
        found.extend(places(first, format!("{place}/0")));
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        found.extend(places(field, format!("{place}/{name}")));
    }
    found.push(place);
    found
}

fn answers(model: &AnyProcess) -> Result<Vec<f64>, EstimatorError> {
    let at = uniform(3, 2, 9);
    let mut numbers = model.variance(&at, Observation)?.to_vec();
    assert!(numbers.iter().all(|&variance| variance >= 0.0));
    numbers.extend(model.band(&at, 0.9, Function)?.upper);
    numbers.extend(model.covariance(&at, Function)?);
    numbers.extend(model.sample(&at, 2, 0, Function)?);
    Ok(numbers)
}

#[test]
fn withstands_damage() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.mercer");
    for model in one_of_each(&wave(12, 2, 0.2, 1)) {
        model.save(&path).unwrap();
        assert_eq!(answers(&AnyProcess::load(&path).unwrap()), answers(&model));

        let saved = serde_json::to_value(&model).unwrap();
        for place in places(&saved, String::new()) {
            for replacement in replacements(saved.pointer(&place).unwrap()) {
                let mut changed = saved.clone();
                *changed.pointer_mut(&place).unwrap() = replacement;
                let Ok(damaged) = serde_json::from_value::<AnyProcess>(changed) else {
                    continue;
                };
                let is_valid = damaged.validate().is_ok();
                match answers(&damaged) {
                    Ok(numbers) => {
                        assert!(is_valid, "{place}");
                        assert!(numbers.iter().all(|number| number.is_finite()), "{place}");
                    }
                    Err(error) => assert_eq!(error.is_damaged(), !is_valid, "{place}: {error}"),
                }
            }
        }
    }
}

#[test]
fn noise_that_is_fixed_or_given_for_each_row_stays_known() {
    let table = wave(80, 1, 0.2, 1).map_targets(|y| 100.0 * y);
    let params = GaussianProcess::params(Rbf::default());
    let fixed = params
        .clone()
        .noise(130.0)
        .learned()
        .learning(|learning| learning.fix("lambda"));
    let fixed = fixed.fit(&table).unwrap();
    assert!((fixed.noise() * fixed.amplitudes()[0].powi(2) - 130.0).abs() < 1e-9);

    let by_row = params
        .clone()
        .row_noise([130.0; 80])
        .learned()
        .fit(&table)
        .unwrap();
    assert_close(&by_row.predict(&table), &fixed.predict(&table), 1e-3);

    let probit = params
        .learned()
        .learning(|learning| learning.objective(Objective::Probit));
    assert_refused(probit.fit(&table), "probit");
}
