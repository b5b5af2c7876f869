//! The choice of σ and λ by leave-one-out error.

use std::f64::consts::TAU;
use std::ops::{ControlFlow, Range};

use mercer::kernels::parametric::parameters_of;
use mercer::ndarray::{Array1, array, s};
use mercer::prelude::*;
use mercer::ridge::{RidgeTuner, Trial};

use crate::conformance::reloaded;
use crate::support::*;

fn tuned() -> RidgeTuner<f64, Rbf> {
    KernelRidge::params(Rbf::default()).tuned()
}

fn best_trial(table: &Table) -> Trial {
    tuned().fit(table).unwrap().choice().best
}

#[test]
fn does_as_well_as_a_fine_grid() {
    let table = wave(120, 2, 0.3, 1);
    let best = best_trial(&table);
    let path = |sigma, lambdas: &[f64]| {
        KernelRidge::params(Rbf::with_sigma(sigma))
            .leave_one_out(&table, lambdas)
            .unwrap()
    };
    assert_close(
        &path(best.sigma.unwrap(), &[best.lambda]),
        &array![best.error],
        1e-12,
    );

    let lambdas = Array1::logspace(10.0, -7.0, 2.0, 60).to_vec();
    let on_grid = Array1::logspace(10.0, -1.5, 1.5, 40)
        .into_iter()
        .flat_map(|sigma| path(sigma, &lambdas));
    assert!(best.error < 1.005 * on_grid.fold(f64::INFINITY, f64::min));
}

#[test]
fn widens_past_the_edge_of_its_first_range() {
    // A plane is fitted best by the widest kernel.
    let table = wave(80, 5, 0.0, 1);
    let plane =
        table.records.dot(&array![1.0, 2.0, 3.0, 4.0, 5.0]) + &uniform(80, 1, 9).column(0) * 0.01;
    let sigma = best_trial(&table.clone().with_targets(plane))
        .sigma
        .unwrap();
    assert!(
        sigma > 8.0 * median_distance(table.records()).unwrap(),
        "σ is {sigma}"
    );
}

#[test]
fn finds_structure_inside_clumps_far_apart() {
    let mut table = wave(160, 1, 0.1, 1);
    table
        .records
        .slice_mut(s![..;2, ..])
        .mapv_inplace(|x| x + 1.7e9);
    let error = best_trial(&table).error;
    assert!(
        error.sqrt() < 0.08,
        "the noise alone is 0.058, and the error {}",
        error.sqrt()
    );
}

#[test]
fn follows_the_units_of_x() {
    let table = wave(60, 2, 0.3, 1);
    let rescaled = Dataset::new(&table.records * 2_f64.powi(40), table.targets.clone());
    let plain = best_trial(&table);
    let rescaled = best_trial(&rescaled);
    assert_eq!(
        rescaled.sigma.unwrap(),
        plain.sigma.unwrap() * 2_f64.powi(40)
    );
    assert_eq!(rescaled.lambda, plain.lambda);
}

#[test]
fn ignores_the_units_of_y() {
    let choose = |unit: f64| {
        let table = wave(60, 2, 0.3, 1).map_targets(|y| y * unit);
        let (_, choice) = tuned().choose(&table).unwrap();
        choice.best
    };
    let plain = choose(1.0);
    for unit in [1e-200, 1e200] {
        let scaled = choose(unit);
        assert_eq!(scaled.sigma, plain.sigma);
        assert_eq!(scaled.lambda, plain.lambda);
    }
}

#[test]
fn on_features_it_measures_the_model_that_will_be_fitted() {
    let table = wave(1700, 2, 0.3, 1);
    let (ridge, choice) = KernelRidge::params(Rbf::default())
        .basis(Fourier::new(12))
        .tuned()
        .choose(&table)
        .unwrap();
    assert_eq!(choice.trials[0].rows, 1500);
    assert_eq!(choice.best.rows, 1700);
    assert_close(
        &ridge.leave_one_out(&table, &[choice.best.lambda]).unwrap(),
        &array![choice.best.error],
        1e-8,
    );
}

#[test]
fn is_not_fooled_by_copied_rows() {
    let table = wave(60, 2, 0.5, 1);
    let tripled = copies(&table.clone().with_weights(Array1::from_elem(60, 3.0)));
    let plain = best_trial(&table).error;
    let tripled = best_trial(&tripled).error;
    assert!(
        (tripled / plain - 1.0).abs() < 0.02,
        "{tripled} against {plain}"
    );
}

#[test]
fn is_not_fooled_by_discrete_data() {
    // Three doses, at which 10%, 50% and 90% of 100 subjects respond.
    let doses: Vec<_> = (0..300).map(|row| f64::from(row / 100)).collect();
    let responses: Vec<_> = (0..300)
        .map(|row| {
            let responders = 10 + 40 * (row / 100);
            if row % 100 < responders { 1.0 } else { 0.0 }
        })
        .collect();
    let model = tuned().fit(&line(&doses, &responses)).unwrap();
    assert_close(
        &model.predict(&column(&[0.0, 1.0, 2.0])),
        &array![0.1, 0.5, 0.9],
        0.02,
    );

    // A price list: every row of a plan is the same.
    for (plans, rows) in [(3, 9), (30, 600)] {
        let plan: Vec<_> = (0..rows).map(|row| f64::from(row % plans)).collect();
        let prices: Vec<_> = plan.iter().map(|plan| (plan * plan * 7.0) % 11.0).collect();
        let table = line(&plan, &prices);
        assert_close(
            &tuned().fit(&table).unwrap().predict(&table),
            table.targets(),
            1e-3,
        );
    }
}

#[test]
fn keeps_what_it_is_told_to() {
    let ridge = KernelRidge::params(Rbf::with_sigma(0.3)).lambda(0.123);
    let table = wave(60, 2, 0.3, 1);
    let model = ridge.clone().tuned().keep_sigma().fit(&table).unwrap();
    assert_eq!(model.choice().best.sigma, None);
    let chosen = ridge.clone().lambda(model.choice().best.lambda);
    assert_eq!(
        model.predict(&table),
        chosen.fit(&table).unwrap().predict(&table)
    );
    assert_ne!(model.choice().best.lambda, 0.123);

    let model = ridge.tuned().keep_lambda().fit(&table).unwrap();
    assert_eq!(model.choice().best.lambda, 0.123);
    let chosen =
        KernelRidge::params(Rbf::with_sigma(model.choice().best.sigma.unwrap())).lambda(0.123);
    assert_eq!(
        model.predict(&table),
        chosen.fit(&table).unwrap().predict(&table)
    );
    assert_ne!(model.choice().best.sigma, Some(0.3));
}

#[test]
fn refines_on_more_rows_than_it_scans_and_fits_on_all() {
    // The budget stops the eigendecomposition at a few hundred rows, but not Cholesky.
    let table =
        wave(700, 2, 0.3, 1).with_weights(Array1::from_shape_fn(700, |row| 1.0 + (row % 3) as f32));
    let small = KernelRidge::params(Rbf::default())
        .memory(Budget::bytes(3_000_000))
        .tuned();
    let (ridge, choice) = small.choose(&table).unwrap();
    assert!(choice.trials[0].rows < 400 && choice.best.rows == 700);
    let on_all_rows = ridge
        .memory(Budget::default())
        .leave_one_out(&table, &[choice.best.lambda; 4])
        .unwrap();
    // Four values of λ take the eigendecomposition, which is independent of the tuner's Cholesky.
    assert_close(&on_all_rows, &Array1::from_elem(4, choice.best.error), 1e-9);

    let model = tuned().max_rows(100).fit(&table).unwrap();
    let test = wave(200, 2, 0.0, 2);
    assert_eq!(model.choice().best.rows, 100);
    assert_eq!(model.model().coefficients().nrows(), 700);
    assert!(rmse(&model.predict(&test), test.targets()) < 0.05);
}

#[test]
fn can_be_cancelled() {
    let stop = Observer::new(|progress| {
        if progress.done < 3 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let tuner = KernelRidge::params(Rbf::default()).observer(stop).tuned();
    assert!(tuner.fit(&wave(30, 1, 0.1, 1)).unwrap_err().is_cancelled());
}

#[test]
fn in_f32_it_keeps_to_penalties_that_f32_can_resolve() {
    // In f64 this table is best at λ = 3e-5, where f32 would lose the third digit.
    let table = wave(40, 3, 0.2, 1);
    let single = Dataset::new(
        table.records.mapv(|x| x as f32),
        table.targets.mapv(|y| y as f32),
    );
    let model = KernelRidge::params(Rbf::default())
        .tuned()
        .fit(&single)
        .unwrap();
    let best = model.choice().best;
    let double = KernelRidge::params(Rbf::with_sigma(best.sigma.unwrap())).lambda(best.lambda);
    assert_close(
        &model.predict(&single).mapv(f64::from),
        &double.fit(&table).unwrap().predict(&table),
        1e-3,
    );
}

#[test]
fn reports_and_saves_an_rmse_whose_square_is_out_of_range() {
    let table = wave(60, 2, 0.3, 1);
    let plain = tuned().fit(&table).unwrap();
    for unit in [1e-170, 1e160] {
        let scaled = tuned()
            .fit(&table.clone().map_targets(|y| y * unit))
            .unwrap();
        let scaled = reloaded(&scaled);
        scaled.validate().unwrap();
        assert_close(
            &(scaled.predict(&table) / unit),
            &plain.predict(&table),
            1e-9,
        );
        let ratio = scaled.choice().best.rmse() / unit / plain.choice().best.error.sqrt();
        assert!((ratio - 1.0).abs() < 1e-9);
    }
}

#[test]
fn the_chosen_parameters_can_be_read() {
    let (ridge, choice) = tuned().choose(&wave(40, 2, 0.3, 1)).unwrap();
    let chosen = ridge.check_ref().unwrap();
    assert_eq!(Some(chosen.kernel().sigma()), choice.best.sigma);
    assert_eq!(chosen.lambda(), choice.best.lambda);
}

/// A line with a cycle on it, at these times, with noise of deviation 1.
fn series(times: Range<usize>, slope: f64, period: f64, amplitude: f64) -> Table {
    let noise = uniform(times.end, 1, 7) * 3_f64.sqrt();
    let value_at = |time: usize| {
        let t = time as f64;
        40.0 + slope * t + amplitude * (TAU * t / period).sin() + noise[[time, 0]]
    };
    let values: Vec<_> = times.clone().map(value_at).collect();
    let times: Vec<_> = times.map(|time| time as f64).collect();
    line(&times, &values)
}

#[test]
fn a_seasonal_kernel_is_tuned_from_any_start() {
    let past = series(0..120, 0.25, 12.0, 9.0);
    let future = series(120..144, 0.25, 12.0, 9.0);
    for sigma in [0.01, 1.0, 60.0, 1e5] {
        let kernel = Periodic::with_period(12.0) * Rbf::with_sigma(sigma) + Linear::new();
        let model = KernelRidge::params(kernel).tuned().fit(&past).unwrap();
        let error = rmse(&model.predict(&future), future.targets());
        assert!(error < 1.5, "{error} from σ = {sigma}");
    }
}

#[test]
fn each_part_is_tuned_and_the_period_is_not() {
    let table = series(0..120, 0.25, 12.0, 9.0);
    let kernel = Periodic::with_period(12.0) + 1e-6 * Rbf::with_sigma(1.0);
    let given = parameters_of::<f64, _>(&kernel);
    let tuner = KernelRidge::params(kernel).tuned();

    let (ridge, choice) = tuner.choose(&table).unwrap();
    let tuned = parameters_of::<f64, _>(ridge.check_ref().unwrap().kernel());
    for (tuned, given) in tuned.iter().zip(&given) {
        assert_eq!(tuned.value == given.value, given.name == "periodic.period");
    }
    assert!(choice.best.rmse() < 1.2, "{:?}", choice.best);
    let error = ridge.leave_one_out(&table, &[choice.best.lambda]).unwrap();
    assert_close(&error, &array![choice.best.error], 1e-6);

    let (kept, _) = tuner.keep_sigma().choose(&table).unwrap();
    assert_eq!(
        parameters_of::<f64, _>(kept.check_ref().unwrap().kernel()),
        given
    );
}

#[test]
fn parts_are_tuned_on_features_by_their_own_error() {
    let table = series(0..120, 0.25, 12.0, 9.0);
    let kernel = Periodic::with_period(12.0) + 1e-6 * Rbf::with_sigma(1.0);
    let tuner = KernelRidge::params(kernel).basis(Nystroem::new(40)).tuned();
    let (ridge, choice) = tuner.choose(&table).unwrap();
    assert!(choice.best.rmse() < 1.2, "{:?}", choice.best);
    let error = ridge.leave_one_out(&table, &[choice.best.lambda]).unwrap();
    assert_close(&error, &array![choice.best.error], 1e-6);
}

#[test]
fn a_factor_on_the_whole_kernel_is_left_to_lambda() {
    let tuner = KernelRidge::params(2.0 * Rbf::default()).tuned();
    let (ridge, _) = tuner.choose(&wave(60, 2, 0.3, 1)).unwrap();
    assert_eq!(ridge.check_ref().unwrap().kernel().factor, 2.0);
}

#[test]
fn a_gain_within_noise_does_not_buy_a_wild_fit() {
    // The error hardly changes down a valley that ends at λ = 1e-9, where a forecast is off by thousands.
    let past = series(0..900, 0.1, 55.0, 3.0);
    let future = series(900..1080, 0.1, 55.0, 3.0);
    let model = tuned().fit(&past).unwrap();
    assert!(model.choice().best.rmse() < 1.06);

    let mean = Array1::from_elem(180, past.targets().mean().unwrap());
    let error = rmse(&model.predict(&future), future.targets());
    assert!(error < 1.5 * rmse(&mean, future.targets()), "{error}");
}

#[test]
fn the_gradient_does_as_well_as_a_grid_on_all_the_rows() {
    let table = wave(900, 2, 0.3, 1);
    let best = best_trial(&table);
    assert_eq!(best.rows, 900);

    let lambdas = Array1::logspace(10.0, -5.0, 1.0, 25).to_vec();
    for sigma in Array1::logspace(10.0, -0.5, 0.5, 7) {
        let ridge = KernelRidge::params(Rbf::with_sigma(sigma));
        let errors = ridge.leave_one_out(&table, &lambdas).unwrap();
        assert!(errors.iter().all(|error| best.error < 1.005 * error));
    }
}

#[test]
fn more_features_than_rows_do_not_make_rounding_pass_for_a_fit() {
    for seed in 0..10 {
        let table = wave(10, 3, 0.3, seed);
        let ridge = KernelRidge::params(Rbf::default()).basis(Fourier::new(100));
        let (chosen, choice) = ridge.tuned().choose(&table).unwrap();
        let error_without = |row: usize| {
            let others: Vec<_> = (0..10).filter(|&other| other != row).collect();
            let model = chosen.fit(&rows_of(&table, &others)).unwrap();
            model.predict(&table)[row] - table.targets[row]
        };
        let error = (0..10).map(|row| error_without(row).powi(2)).sum::<f64>() / 10.0;
        assert!(
            (choice.best.error / error - 1.0).abs() < 0.01,
            "seed {seed}: {error}, {:?}",
            choice.best
        );
    }
}

#[test]
fn each_target_can_have_its_own_lambda() {
    use mercer::ndarray::{Axis, stack};

    let table = wave(120, 1, 0.0, 0);
    let noise = uniform(120, 2, 1);
    let targets = stack![
        Axis(1),
        &table.targets + &noise.column(0) * 0.01,
        (&table.targets + &noise.column(1) * 2.0) * 1e6
    ];
    let both = Dataset::new(table.records.clone(), targets);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.3));
    let tuned = ridge
        .clone()
        .tuned()
        .keep_sigma()
        .lambda_per_target()
        .fit(&both)
        .unwrap();
    let lambdas = tuned.lambdas();
    assert!(lambdas[1] > 100.0 * lambdas[0], "{lambdas:?}");

    let at = uniform(9, 1, 2);
    for (target, &lambda) in lambdas.iter().enumerate() {
        let alone = Dataset::new(
            table.records.clone(),
            both.targets.column(target).to_owned(),
        );
        let errors = ridge
            .leave_one_out(
                &alone,
                &[lambda / 10_f64.sqrt(), lambda, lambda * 10_f64.sqrt()],
            )
            .unwrap();
        assert!(errors[1] <= errors[0].min(errors[2]));
        let expected = ridge
            .clone()
            .lambda(lambda)
            .fit(&alone)
            .unwrap()
            .predict(&at);
        assert_close(
            &(&tuned.predict(&at).column(target) / &expected),
            &Array1::ones(9),
            1e-6,
        );
    }
}
