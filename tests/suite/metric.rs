//! Learning a metric by the gradient of a ridge's leave-one-out error.

use mercer::ndarray::{Array1, Array2, array};
use mercer::prelude::*;
use mercer::ridge::MetricShape;

use crate::conformance::reloaded;
use crate::support::*;

/// A table whose target varies along the direction (1, 1, 0, ..) alone.
fn slanted(rows: usize, seed: u64) -> Table {
    let x = uniform(rows, 8, seed);
    let along = &x.column(0) + &x.column(1);
    let noise = &uniform(rows, 1, !seed).column(0) * 0.05;
    let y = (along * 2.5).sin() + noise;
    Dataset::new(x, y)
}

#[test]
fn it_finds_the_one_direction_on_any_basis() {
    let train = slanted(400, 1);
    let test = slanted(200, 2);
    macro_rules! check {
        ($basis:expr) => {
            let tuner = KernelRidge::params(Rbf::default()).basis($basis).tuned();
            let model = Pipeline::params(LearnedMetric::params(tuner.clone()), tuner.clone())
                .fit(&train)
                .unwrap();
            let learned = rmse(&reloaded(&model).predict(&test), test.targets());
            let plain = rmse(&tuner.fit(&train).unwrap().predict(&test), test.targets());
            assert!(
                learned < 0.05 && learned < plain / 4.0,
                "{learned} against {plain}"
            );
            assert_close(
                &model.first().importances(),
                &array![0.5, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
                0.06,
            );
        };
    }
    check!(Exact);
    check!(Fourier::new(128));
    check!(Nystroem::new(100));
}

#[test]
fn a_linear_fit_has_the_importances_of_its_slopes() {
    let x = uniform(2000, 3, 1) * array![1.0, 1.0, 10.0] + 1.7e9;
    let data = Dataset::new(x.clone(), (x - 1.7e9).dot(&array![3.0, 0.0, 0.4]));
    let metric = LearnedMetric::params(KernelRidge::params(Linear::new()).tuned())
        .shape(MetricShape::Diagonal)
        .fit(&data)
        .unwrap();
    assert_close(&metric.importances(), &array![0.36, 0.0, 0.64], 0.02);
    assert_close(
        &metric.matrix(),
        &Array2::from_diag(&metric.matrix().diag()),
        1e-12,
    );
}

#[test]
fn a_long_tail_is_squashed_only_if_allowed() {
    let mut data = wave(300, 2, 0.05, 1);
    data.records.column_mut(0).mapv_inplace(|x| (4.0 * x).exp());
    let params = LearnedMetric::params(KernelRidge::params(Rbf::default()).tuned()).rounds(0);
    let with = params.clone().squash(true).fit(&data).unwrap().errors()[0];
    let without = params.squash(false).fit(&data).unwrap().errors()[0];
    assert!(with < without / 4.0, "{with} against {without}");
}

#[test]
fn constants_do_no_harm_and_bad_input_is_refused() {
    let params = LearnedMetric::params(KernelRidge::params(Rbf::default()).tuned());
    let mut flat = wave(40, 2, 0.0, 1).with_targets(Array1::from_elem(40, 7.0));
    flat.records.column_mut(1).fill(3.0);
    let metric = params.fit(&flat).unwrap();
    assert_eq!(metric.importances(), array![0.0, 0.0]);
    assert_refused(metric.try_transform(&uniform(1, 3, 0)), "3 columns where 2");
    assert_refused(params.fit(&wave(19, 2, 0.0, 1)), "at least 20");
}

#[test]
fn the_units_of_y_change_only_the_errors() {
    let table = slanted(120, 1);
    let params = LearnedMetric::params(KernelRidge::params(Rbf::default()).tuned()).rounds(2);
    let plain = params.fit(&table).unwrap();
    for unit in [1e-170, 1e160] {
        let scaled = reloaded(
            &params
                .fit(&table.clone().map_targets(|y| y * unit))
                .unwrap(),
        );
        assert_close(&scaled.matrix(), &plain.matrix(), 1e-6);
        let expected = Array1::from(plain.errors().to_vec()).sqrt();
        assert_close(&(Array1::from(scaled.rmse()) / unit), &expected, 1e-6);
    }
}

#[test]
fn batches_find_the_direction_that_length_scales_cannot() {
    let table = slanted(1500, 1);
    let params = LearnedMetric::params(KernelRidge::params(Rbf::default()).tuned()).rounds(2);
    let metric = params.fit(&table).unwrap();
    let errors = metric.errors();
    assert_eq!(errors.len(), 3);
    // The noise alone has a deviation of 0.029.
    assert!(
        errors[1] < errors[0] / 4.0 && errors[2].sqrt() < 0.033,
        "{errors:?}"
    );

    let stretch_of = |direction: Array1<f64>| direction.dot(&metric.matrix()).pow2().sum().sqrt();
    let along = stretch_of(array![1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    let across = stretch_of(array![1.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    assert!(across < along / 2.0, "{across} against {along}");
}
