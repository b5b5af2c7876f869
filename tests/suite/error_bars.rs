//! Confidence bands, leave-one-out residuals, streamed replicates, and what dependent rows need.

use mercer::bootstrap::{Blocks, Rows};
use mercer::ndarray::{Array1, Array2, Axis, array, s};
use mercer::prelude::*;
use mercer::ridge::ConfidenceBands;
use proptest::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::support::{
    Table, assert_close, assert_refused, column, rows_of, seeded, tables, uniform, wave,
};

fn normal(count: usize, seed: u64) -> Array1<f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    Array1::from_shape_simple_fn(count, || generator.sample(StandardNormal))
}

fn widths(band: &Band<f64>) -> Array1<f64> {
    &band.upper - &band.lower
}

/// A row's target less its prediction by a fit to the rows that `is_kept` picks.
fn error_without(
    ridge: &mercer::ridge::KernelRidgeParams<f64, Rbf, impl mercer::kernels::Basis<f64, Rbf>>,
    table: &Table,
    row: usize,
    is_kept: impl Fn(usize) -> bool,
) -> f64 {
    let others: Vec<_> = (0..table.nsamples())
        .filter(|&other| is_kept(other))
        .collect();
    let model = ridge.fit(&rows_of(table, &others)).unwrap();
    table.targets[row] - model.predict(&table.records.slice(s![row..=row, ..]))[0]
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn rows_left_out_of_a_fit_equal_fits_without_them(table in tables(), intercept: bool) {
        let rows = [6, 0, 3];
        for solver in [Solver::Direct, Solver::MixedPrecision] {
            let ridge = KernelRidge::params(Rbf::default()).lambda(0.3).intercept(intercept).solver(solver);
            let (model, left_out) = ridge.fit_leaving_out(&table, &rows).unwrap();
            assert_close(&model.predict(&table), &ridge.fit(&table).unwrap().predict(&table), 1e-7);
            let expected = Array1::from(rows.map(|row| error_without(&ridge, &table, row, |other| other != row)).to_vec());
            assert_close(&left_out.unwrap().residuals.column(0), &expected, 1e-4);
        }
    }

    #[test]
    fn rows_left_out_of_sums_equal_fits_without_them(table in tables(), intercept: bool) {
        let landmarks = Nystroem::at(&table.records.slice(s![..4, ..]));
        let ridge = KernelRidge::params(Rbf::default()).lambda(0.3).intercept(intercept).basis(landmarks);
        let mut equations = ridge.normal_equations(&table).unwrap();
        equations.add(&table).unwrap();
        let expected: Array1<f64> = (0..table.nsamples()).map(|row| error_without(&ridge, &table, row, |other| other != row)).collect();
        assert_close(&equations.left_out(&table).unwrap().residuals.column(0), &expected, 1e-8);
    }
}

#[test]
fn learning_by_groups_has_the_error_of_fits_without_them_and_its_gradient() {
    let table = wave(40, 2, 0.3, 1);
    let evaluate = |sigma: f64, lambda: f64| {
        let params = LearnedKernel::params(Rbf::with_sigma(sigma)).lambda(lambda);
        params
            .groups((0..40).map(|row| row % 7))
            .evaluate(&table)
            .unwrap()
    };
    let ridge = KernelRidge::params(Rbf::with_sigma(0.7)).lambda(0.2);
    let errors: Array1<f64> = (0..40)
        .map(|row| error_without(&ridge, &table, row, |other| other % 7 != row % 7))
        .collect();
    let variance = errors.pow2().mean().unwrap();
    let found = evaluate(0.7, 0.2);
    assert!(
        (found.log_likelihood + 20.0 * ((std::f64::consts::TAU * variance).ln() + 1.0)).abs()
            < 1e-8
    );

    let step = 1e-5_f64;
    let slope = |up: f64, down: f64| (up - down) / (2.0 * step);
    let by_sigma = slope(
        evaluate(0.7 * step.exp(), 0.2).log_likelihood,
        evaluate(0.7 / step.exp(), 0.2).log_likelihood,
    );
    let by_lambda = slope(
        evaluate(0.7, 0.2 * step.exp()).log_likelihood,
        evaluate(0.7, 0.2 / step.exp()).log_likelihood,
    );
    assert_close(
        &Array1::from(found.gradient),
        &array![by_sigma, by_lambda],
        1e-5,
    );

    let params = LearnedKernel::params(Rbf::default());
    assert_refused(params.clone().groups([0; 40]).fit(&table), "one group");
    assert_refused(params.groups([0, 1]).fit(&table), "groups");
}

#[test]
fn confidence_bands_cover_a_curve_that_the_refits_miss() {
    let curve = |x: f64| (4.5 * x).sin() + 1.5 * (-(x - 0.2).powi(2) / 0.04).exp();
    let grid = Array1::linspace(-0.96, 0.96, 40);
    let truth = grid.mapv(curve);
    let grid = grid.insert_axis(Axis(1));
    let share_held = |band: Band<f64>| {
        (0..40)
            .filter(|&i| (band.lower[i]..band.upper[i]).contains(&truth[i]))
            .count() as f64
            / 40.0
    };

    let mut totals = Array1::zeros(3);
    for seed in 0..100 {
        let x = uniform(100, 1, seed);
        let y = x.column(0).mapv(curve) + normal(100, seed + 1000) * (0.35 + 0.15 * &x.column(0));
        let data = Dataset::new(x, y);
        let (ridge, _) = KernelRidge::params(Rbf::default())
            .tuned()
            .choose(&data)
            .unwrap();
        let bands = ridge.confidence_bands(&data).unwrap();
        let refits = Bootstrap::params(ridge).replicates(59).fit(&data).unwrap();
        totals += &array![
            share_held(bands.pointwise(&grid, 0.9).unwrap()),
            share_held(bands.simultaneous(&grid, 0.9).unwrap()).floor(),
            share_held(refits.simultaneous_band(&grid, 0.9).unwrap()).floor(),
        ];
    }
    assert!(
        (88.0..96.0).contains(&totals[0]) && totals[1] >= 85.0 && totals[2] < 80.0,
        "{totals}"
    );
}

#[test]
fn the_band_of_a_line_is_that_of_least_squares_in_any_unit() {
    let x = uniform(2000, 1, 1);
    let y = &x.column(0) * 3.0 + normal(2000, 2) * 0.5;
    let at = column(&[0.0, 3.0]);
    // The variance of x is 1/3.
    let expected = array![1.0, 28.0_f64.sqrt()] * 2.0 * 1.645 * 0.5 / 2000_f64.sqrt();
    for unit in [1.0, 1e-170, 1e160] {
        let bands = KernelRidge::params(Linear::new())
            .confidence_bands(&Dataset::new(x.clone(), &y * unit))
            .unwrap();
        assert_close(
            &(widths(&bands.pointwise(&at, 0.9).unwrap()) / unit / &expected),
            &array![1.0, 1.0],
            0.12,
        );
    }
}

#[test]
fn confidence_bands_merge_widen_away_from_the_rows_and_are_saved() {
    let table = wave(600, 1, 0.3, 1);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.5));
    let at = column(&[0.0, 0.5, 4.0]);
    let whole = ridge
        .confidence_bands(&table)
        .unwrap()
        .pointwise(&at, 0.9)
        .unwrap();
    assert!(widths(&whole)[2] > 10.0 * widths(&whole)[0]);

    let mut first = ridge.confidence_sums(&table).unwrap();
    let mut second = first.clone();
    first
        .add(&rows_of(&table, &(0..200).collect::<Vec<_>>()))
        .unwrap();
    second
        .add(&rows_of(&table, &(200..600).collect::<Vec<_>>()))
        .unwrap();
    first.merge(&second).unwrap();
    let folder = tempfile::tempdir().unwrap();
    first
        .bands()
        .unwrap()
        .save(folder.path().join("bands"))
        .unwrap();
    let loaded = ConfidenceBands::<f64, Rbf>::load(folder.path().join("bands")).unwrap();
    let merged = loaded.pointwise(&at, 0.9).unwrap();
    assert_close(&merged.estimate, &whole.estimate, 1e-6);
    assert_close(&(widths(&merged) / widths(&whole)), &Array1::ones(3), 0.15);

    assert_refused(loaded.pointwise(&at, 1.0), "between 0 and 1");
    assert_refused(loaded.simultaneous(&at, 0.9999), "at most");
    assert_refused(loaded.pointwise(&column(&[f64::NAN]), 0.9), "NaN");
    assert_refused(ridge.confidence_bands(&wave(3, 1, 0.3, 1)), "at least 5");
}

#[test]
fn poisson_replicates_of_shards_spread_as_refits_do() {
    let mut table = wave(3000, 1, 0.0, 1);
    table.targets += &(normal(3000, 2) * (0.6 + 0.5 * &table.records.column(0)));
    let ridge = KernelRidge::params(Rbf::with_sigma(0.5))
        .lambda(0.1)
        .basis(Nystroem::new(12));
    let mut equations = ridge.normal_equations(&table).unwrap();
    equations.add(&table).unwrap();

    let mut first = equations.poisson_sums(1000, 3).unwrap();
    let mut second = first.clone();
    equations
        .add_to_replicates(&mut first, &rows_of(&table, &(0..1000).collect::<Vec<_>>()))
        .unwrap();
    assert_refused(equations.replicates(&first), "same rows");
    equations
        .add_to_replicates(
            &mut second,
            &rows_of(&table, &(1000..3000).collect::<Vec<_>>()),
        )
        .unwrap();
    first.merge(&second).unwrap();

    let at = column(&[-0.8, 0.0, 0.8]);
    let streamed = equations
        .replicates(&first)
        .unwrap()
        .band(&at, 0.9)
        .unwrap();
    let refitted = Bootstrap::params(ridge)
        .replicates(1000)
        .fit(&table)
        .unwrap()
        .band(&at, 0.9)
        .unwrap();
    assert_close(&streamed.estimate, &refitted.estimate, 1e-8);
    assert_close(
        &(widths(&streamed) / widths(&refitted)),
        &Array1::ones(3),
        0.12,
    );
    assert_refused(equations.poisson_sums(0, 0), "replicates");
}

#[test]
fn the_prediction_band_of_any_estimator_follows_the_noise_and_the_floor() {
    let draw = |rows: usize, seed: u64| {
        let x = uniform(rows, 1, seed) + 1.0;
        let y = (&x.column(0) + 0.02) * (normal(rows, seed + 100) * 0.5).exp();
        Dataset::new(x, y)
    };
    let train = draw(1500, 1);
    let replicates = Bootstrap::params(linfa_linear::LinearRegression::new())
        .replicates(60)
        .fit(&train)
        .unwrap();
    let calibration = replicates.calibrate(&train, &Rows).unwrap();
    let test = draw(6000, 2);
    let band = replicates
        .prediction_band(&calibration, test.records(), 0.9)
        .unwrap();
    for part in [0.0..0.5, 1.5..2.0] {
        let rows: Vec<_> = (0..6000)
            .filter(|&row| part.contains(&test.records[[row, 0]]))
            .collect();
        let held = rows
            .iter()
            .filter(|&&row| (band.lower[row]..=band.upper[row]).contains(&test.targets[row]))
            .count();
        assert!(
            (held as f64 / rows.len() as f64 - 0.9).abs() < 0.04,
            "{held} of {} in {part:?}",
            rows.len()
        );
    }
    assert!(band.lower.iter().all(|&lower| lower >= 0.0));
    let outside = widths(
        &replicates
            .prediction_band(&calibration, &column(&[2.0, 6.0]), 0.9)
            .unwrap(),
    );
    assert!(outside[1] > 2.0 * outside[0]);
}

#[test]
fn the_block_length_of_an_autoregression_is_that_of_its_formula() {
    for phi in [0.3_f64, 0.8] {
        let mut series = normal(100_000, 1);
        series.accumulate_axis_inplace(Axis(0), |last, next| *next += phi * last);
        let expected = (100_000.0 * (2.0 * phi / (1.0 - phi * phi)).powi(2)).cbrt();
        let found = Blocks::suited_to(&(series * 1e160)).unwrap().length();
        assert!(
            (found as f64 / expected - 1.0).abs() < 0.2,
            "{found} for {expected}"
        );
    }
    assert!(Blocks::suited_to(&normal(1000, 1)).unwrap().length() <= 2);
    assert_eq!(
        Blocks::suited_to(&array![3.0, 3.0, 3.0]).unwrap().length(),
        1
    );
    assert_refused(Blocks::suited_to(&array![1.0, f64::NAN]), "NaN");
}

#[test]
fn forward_folds_train_only_on_earlier_rows() {
    let table = wave(12, 1, 0.1, 1);
    let times = [11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0, 0.0];
    let splits = Folds::forward(2, times).splits(&table).unwrap();
    assert_eq!(splits.len(), 2);
    assert_eq!(
        (&splits[0].held_out[..], &splits[0].train[..]),
        (&[3, 4, 5][..], &[6, 7, 8, 9, 10, 11][..])
    );
    assert_eq!(
        (&splits[1].held_out[..], splits[1].train.len()),
        (&[0, 1, 2][..], 9)
    );

    let mostly_late = times.map(|time| f64::from(time > 1.0));
    assert_eq!(
        Folds::forward(3, mostly_late).splits(&table).unwrap()[0].train,
        [10, 11]
    );
    assert_refused(Folds::forward(2, [5.0; 12]).split(&table), "one time");
}

#[test]
fn a_saved_bootstrap_holds_each_training_row_once() {
    let table = wave(200, 30, 0.3, 1);
    let narrow = Dataset::new(
        table.records.mapv(|x| x as f32),
        table.targets.mapv(|y| y as f32),
    );
    let replicates = Bootstrap::params(KernelSvr::params(Rbf::with_sigma(3.0)))
        .replicates(20)
        .fit(&narrow)
        .unwrap();
    let text = serde_json::to_string(&replicates).unwrap();
    let cell = serde_json::to_string(&f64::from(
        narrow.records[[replicates.estimate().support()[0], 5]],
    ))
    .unwrap();
    assert_eq!(text.matches(&cell).count(), 1);

    let loaded: BootstrapOf<KernelSvr<f32, Rbf>> = serde_json::from_str(&text).unwrap();
    let at = Array2::from_elem((1, 30), 0.1_f32);
    assert_eq!(
        loaded.band(&at, 0.9).unwrap(),
        replicates.band(&at, 0.9).unwrap()
    );
    let misnumbered = text.replacen("\"rows\":[0,", "\"rows\":[9,", 1);
    assert_refused(
        serde_json::from_str::<BootstrapOf<KernelSvr<f32, Rbf>>>(&misnumbered),
        "not saved before",
    );
}

#[test]
fn a_narrow_kernel_on_noise_gets_bands_of_the_size_of_the_noise() {
    for seed in 0..40 {
        let data = Dataset::new(uniform(100, 1, seed), normal(100, seed + 1000));
        let bands = KernelRidge::params(Rbf::with_sigma(0.017))
            .confidence_bands(&data)
            .unwrap();
        let widths = widths(&bands.pointwise(&uniform(50, 1, 99), 0.9).unwrap());
        assert!(
            widths.iter().all(|width| (0.2..6.0).contains(width)),
            "seed {seed}: {widths}"
        );
    }
}

#[test]
fn copies_of_the_rows_do_not_narrow_a_confidence_band() {
    let table = wave(60, 2, 0.3, 1);
    let copied = rows_of(&table, &(0..240).map(|row| row % 60).collect::<Vec<_>>());
    let band_of = |rows: &Table| {
        let bands = KernelRidge::params(Rbf::default())
            .confidence_bands(rows)
            .unwrap();
        bands.pointwise(&uniform(10, 2, 2), 0.9).unwrap()
    };
    assert_close(&widths(&band_of(&copied)), &widths(&band_of(&table)), 1e-6);
}
