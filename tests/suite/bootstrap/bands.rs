//! Simultaneous and prediction bands, bagging and error estimates, against their definitions.

use linfa_linear::LinearRegression;
use mercer::bootstrap::{Blocks, Rows, Wild, draw_rows};
use mercer::conformal::{HeldOut, NoiseModel, Predicted};
use mercer::ndarray::{Array1, Array2, ArrayView1, Axis, array};
use mercer::prelude::*;

use crate::support::*;

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

#[test]
fn a_simultaneous_band_holds_that_share_of_whole_curves() {
    let table = wave(60, 1, 0.3, 1);
    let at = uniform(40, 1, 2);
    let ridge = KernelRidge::params(Rbf::with_sigma(0.3));
    let bootstrap = Bootstrap::params(ridge)
        .replicates(199)
        .fit(&table)
        .unwrap();
    let curves: Vec<_> = bootstrap
        .replicates()
        .map(|model| model.predict(&at))
        .collect();

    let count_inside = |band: Band<f64>| {
        let lower = band.lower - 1e-12;
        let upper = band.upper + 1e-12;
        let is_inside = |curve: &&Array1<f64>| {
            (0..40).all(|row| (lower[row]..=upper[row]).contains(&curve[row]))
        };
        curves.iter().filter(is_inside).count()
    };
    assert_eq!(
        count_inside(bootstrap.simultaneous_band(&at, 0.9).unwrap()),
        180
    );
    assert!(count_inside(bootstrap.band(&at, 0.9).unwrap()) < 140);
}

#[test]
fn a_wild_band_corrects_for_shrinkage() {
    // The slope of 1 is shrunk to 3/4, and that again to 9/16.
    let table = line(&[-1.0, 1.0], &[-1.0, 1.0]);
    let at = column(&[1.0]);
    let ridge = KernelRidge::params(Linear::new()).lambda(2.0 / 3.0);
    let wild = Wild::around(ridge.fit(&table).unwrap().predict(&table));
    let band = Bootstrap::params(ridge)
        .scheme(wild)
        .fit(&table)
        .unwrap()
        .band(&at, 0.9)
        .unwrap();
    assert_close(
        &(&band.lower + &band.upper),
        &array![2.0 * (1.5 - 9.0 / 16.0)],
        1e-12,
    );
}

#[test]
fn out_of_bag_results_follow_their_definitions() {
    let table = wave(29, 2, 0.5, 1);
    let targets = table.targets();
    // Among the training rows, where an interval is not widened.
    let at = uniform(3, 2, 2) * 0.7;
    let ridge = KernelRidge::params(Rbf::with_sigma(0.3)).lambda(0.01);
    let bootstrap = Bootstrap::params(ridge).replicates(70).fit(&table).unwrap();

    // These have a row for each replicate, and a column for each record.
    let predictions_at = |records: &Array2<f64>| {
        let replicates = bootstrap.statistic(|model| model.predict(records)).unwrap();
        replicates.values().to_owned()
    };
    let on_train = predictions_at(table.records());
    let on_new = predictions_at(&at);
    let expected_mean = on_new.mean_axis(Axis(0)).unwrap();
    assert_close(&bootstrap.bagged_mean(&at).unwrap(), &expected_mean, 1e-12);

    // Of the replicates' values, those of the replicates that did not see a training row.
    let unseen = |values: ArrayView1<f64>, row: usize| {
        let lacks_row = |&replicate: &usize| !draw_rows(29, 0, replicate).contains(&row);
        let replicates: Vec<_> = (0..70).filter(lacks_row).collect();
        values.select(Axis(0), &replicates)
    };
    let errors_at = |row| unseen(on_train.column(row), row) - targets[row];

    let calibration = bootstrap.calibrate(&table, &Rows).unwrap();
    let band = bootstrap.prediction_band(&calibration, &at, 0.9).unwrap();
    let residuals = Array1::from_shape_fn(29, |row| -errors_at(row).mean().unwrap());
    let held_out_predictions = targets - &residuals;
    let held_out = Predicted::new(table.records.view(), held_out_predictions.view());
    let (noise, scores) =
        NoiseModel::with_scores(&HeldOut::new(held_out, residuals.view())).unwrap();
    let estimates = bootstrap.predict(&at);
    let sides = noise
        .sides(Predicted::new(at.view(), estimates.view()))
        .unwrap();
    for (point, sides) in sides.iter().enumerate() {
        let centre = |row| unseen(on_new.column(point), row).mean().unwrap();
        let lower_ends = sorted((0..29).map(|row| centre(row) - scores[row] * sides.below));
        let upper_ends = sorted((0..29).map(|row| centre(row) + scores[row] * sides.above));
        assert!((band.lower[point] - lower_ends[2]).abs() <= 1e-12);
        assert!((band.upper[point] - upper_ends[26]).abs() <= 1e-12);
    }

    let fitted = bootstrap.predict(&table);
    let apparent = rmse(&fitted, targets).powi(2);
    let row_losses = Array1::from_shape_fn(29, |row| errors_at(row).pow2().mean().unwrap());
    let out_of_bag = row_losses.mean().unwrap();
    let no_information = (&fitted.insert_axis(Axis(1)) - targets)
        .pow2()
        .mean()
        .unwrap();
    let overfitting = (out_of_bag - apparent) / (no_information - apparent);
    let weight = 0.632 / (1.0 - 0.368 * overfitting);
    let blend = (1.0 - weight) * apparent + weight * out_of_bag;

    let errors = bootstrap
        .error_estimates(&table, &Rows, squared_error)
        .unwrap();
    assert_close(
        &array![errors.apparent, errors.out_of_bag, errors.point_632_plus],
        &array![apparent, out_of_bag, blend],
        1e-12,
    );
}

#[test]
fn a_prediction_band_needs_enough_residuals_of_the_same_run() {
    let table = wave(8, 1, 0.5, 1);
    let replicates = Bootstrap::params(LinearRegression::new())
        .replicates(100)
        .fit(&table)
        .unwrap();
    let calibration = replicates.calibrate(&table, &Rows).unwrap();
    assert_refused(
        replicates.prediction_band(&calibration, table.records(), 0.95),
        "at least 19 out-of-bag residuals and there are 8",
    );
    assert_refused(
        replicates.calibrate(&wave(8, 1, 0.5, 2), &Rows),
        "not that of this bootstrap",
    );
    assert_refused(
        replicates.calibrate(&table, &Blocks::moving(2)),
        "not that of this bootstrap",
    );
}

#[test]
fn point_632_plus_is_a_half_on_noise_whose_labels_alternate() {
    let labels = Array1::from_shape_fn(2000, |row| row % 2);
    let noise = Dataset::new(uniform(2000, 2, 1), labels);
    let nearest = KernelNeighbors::params(Rbf::default()).neighbors(1);
    let bootstrap = Bootstrap::params(nearest)
        .replicates(10)
        .fit(&noise)
        .unwrap();

    let errors = bootstrap.error_estimates(&noise, &Rows, zero_one).unwrap();
    assert_eq!(errors.apparent, 0.0);
    assert!((errors.point_632_plus - 0.5).abs() < 0.04, "{errors:?}");
}
