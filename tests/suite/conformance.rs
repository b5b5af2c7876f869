//! What every estimator must do. A new one joins with one line at the bottom.

use mercer::ndarray::{Array1, Array2, ShapeBuilder, array, s};
use mercer::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::*;

fn table() -> Table {
    wave(40, 3, 0.2, 1)
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

/// The model after a round trip through JSON.
pub fn reloaded<M: Serialize + DeserializeOwned>(model: &M) -> M {
    serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap()
}

/// The tests of a regression. If it cannot be fitted to one row, `one_row` has words of its refusal.
///
/// A macro, since each storage and float type makes its own types of `$params` and of the model.
macro_rules! conforms {
    ($name:ident, $params:expr) => {
        conforms!($name, $params, None);
    };
    ($name:ident, $params:expr, one_row: $words:literal) => {
        conforms!($name, $params, Some($words));
    };
    ($name:ident, $params:expr, $refusal:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn learns() {
                let test = wave(50, 3, 0.0, 2);
                let model = $params.fit(&wave(200, 3, 0.2, 1)).unwrap();
                let error = rmse(&model.predict(&test), test.targets());
                assert!(error < 0.25, "the error is {error}, and a constant's is 0.7");
            }

            #[test]
            fn refuses_nan_and_infinity() {
                for bad in [f64::NAN, f64::INFINITY] {
                    let mut bad_record = table();
                    bad_record.records[[7, 2]] = bad;
                    assert_refused($params.fit(&bad_record), "row 7, column 2");
                    let model = $params.fit(&table()).unwrap();
                    assert_refused(model.try_predict(bad_record.records()), "row 7, column 2");

                    let mut bad_target = table();
                    bad_target.targets[7] = bad;
                    assert_refused($params.fit(&bad_target), "row 7, column 0 of the targets");

                    let mut bad_weight = table().with_weights(Array1::ones(40));
                    bad_weight.weights[7] = bad as f32;
                    assert_refused($params.fit(&bad_weight), "weight of row 7");
                }
            }

            #[test]
            fn refuses_empty_and_unequal_parts() {
                assert_refused($params.fit(&wave(0, 3, 0.0, 1)), "no rows");
                let weightless = table().with_weights(Array1::zeros(40));
                assert_refused($params.fit(&weightless), "no rows");
                let no_columns = table().with_records(Array2::zeros((40, 0)));
                assert_refused($params.fit(&no_columns), "no columns");
                let too_few_targets = table().with_targets(Array1::zeros(39));
                assert_refused($params.fit(&too_few_targets), "40 rows of records but 39");
                let too_few_weights = table().with_weights(array![1.0]);
                assert_refused($params.fit(&too_few_weights), "but 1 weights");
                let negative_weights = table().with_weights(-Array1::<f32>::ones(40));
                assert_refused($params.fit(&negative_weights), "not negative");
            }

            #[test]
            fn handles_one_row() {
                let fitted = $params.fit(&line(&[1.0], &[5.0]));
                let refusal: Option<&str> = $refusal;
                if let Some(words) = refusal {
                    assert_refused(fitted, words);
                } else {
                    let predictions = fitted.unwrap().predict(&column(&[1.0, 9.0]));
                    assert_eq!(predictions, array![5.0, 5.0]);
                }
            }

            #[test]
            fn predicts_no_rows_and_refuses_the_wrong_width() {
                let model = $params.fit(&table()).unwrap();
                assert_eq!(model.predict(&uniform(0, 3, 0)).len(), 0);
                assert_refused(model.try_predict(&uniform(5, 1, 0)), "1 columns where 3");
            }

            #[test]
            #[should_panic(expected = "1 columns where 3")]
            fn predict_panics_with_the_same_message() {
                $params.fit(&table()).unwrap().predict(&uniform(5, 1, 0));
            }

            #[test]
            fn takes_any_layout() {
                let table = table();
                let expected = $params.fit(&table).unwrap().predict(&table);
                let mut by_column = Array2::zeros((40, 3).f());
                let mut padded = Array2::zeros((80, 6));
                let mut y = Array1::zeros(80);
                by_column.assign(&table.records);
                padded.slice_mut(s![..;-2, ..;2]).assign(&table.records);
                y.slice_mut(s![..;2]).assign(&table.targets);
                for x in [by_column.view(), padded.slice(s![..;-2, ..;2])] {
                    let model = $params.fit(&DatasetBase::new(x, y.slice(s![..;2]))).unwrap();
                    assert_close(&model.predict(&x), &expected, 1e-9);
                }
            }

            #[test]
            fn weight_zero_is_deletion() {
                let weights = Array1::from_shape_fn(40, |row| if row < 5 { 0.0 } else { 1.0 });
                let mut table = table().with_weights(weights);
                table.targets[0] = 1e6;
                let kept: Vec<_> = (5..40).collect();
                let weighted = $params.fit(&table).unwrap();
                let without = $params.fit(&rows_of(&table, &kept)).unwrap();
                assert_eq!(weighted.predict(&table), without.predict(&table));
            }

            #[test]
            fn works_in_f32() {
                // Noisy enough that tuning ends at a λ within reach of both types.
                let table = wave(40, 3, 0.8, 1);
                let expected = $params.fit(&table).unwrap().predict(&table);
                let records = table.records.mapv(|x| x as f32);
                let narrow = Dataset::new(records, table.targets.mapv(|y| y as f32));
                let predictions = $params.fit(&narrow).unwrap().predict(&narrow);
                assert_close(&predictions.mapv(f64::from), &expected, 1e-3);
            }

            #[test]
            fn is_shared_between_threads() {
                let params = $params;
                let table = table();
                let model = on_another_thread(|| params.fit(&table)).unwrap();
                let there = on_another_thread(|| model.predict(&table));
                assert_eq!(there, model.predict(&table));
            }

            #[test]
            fn survives_saving() {
                let model = $params.fit(&table()).unwrap();
                assert_eq!(reloaded(&model).predict(&table()), model.predict(&table()));
            }
        }
    };
}

/// The tests of an estimator without targets, whose `$output` method gives a result for each row.
macro_rules! conforms_unlabelled {
    ($name:ident, $params:expr, $output:ident) => {
        mod $name {
            use super::*;

            /// Two clumps.
            fn data() -> Table {
                let mut table = table();
                table
                    .records
                    .slice_mut(s![20.., 0])
                    .mapv_inplace(|x| x + 4.0);
                table
            }

            #[test]
            fn refuses_bad_input() {
                let mut bad = data();
                let model = $params.fit(&data()).unwrap();
                bad.records[[7, 2]] = f64::NAN;
                assert_refused($params.fit(&bad), "row 7, column 2");
                assert_refused(model.$output(bad.records()), "row 7, column 2");
                assert_refused(model.$output(&uniform(5, 1, 0)), "1 columns where 3");
                assert_refused($params.fit(&wave(0, 3, 0.0, 1)), "no rows");
                assert_refused(
                    $params.fit(&data().with_records(Array2::<f64>::zeros((40, 0)))),
                    "no columns",
                );
                assert_refused(
                    $params.fit(&data().with_weights(array![1.0])),
                    "but 1 weights",
                );
                assert!(model.$output(&uniform(0, 3, 0)).unwrap().is_empty());
            }

            #[test]
            fn weights_are_copies() {
                let weighted =
                    data().with_weights(Array1::from_shape_fn(40, |row| (row % 3) as f32));
                let output = |table: &Table| {
                    $params
                        .fit(table)
                        .unwrap()
                        .$output(data().records())
                        .unwrap()
                };
                assert_eq!(output(&weighted), output(&copies(&weighted)));
            }

            #[test]
            fn takes_any_layout_and_f32_on_another_thread_and_is_saved() {
                let expected = $params
                    .fit(&data())
                    .unwrap()
                    .$output(data().records())
                    .unwrap();
                let mut by_column = Array2::<f32>::zeros((40, 3).f());
                by_column.assign(&data().records.mapv(|x| x as f32));
                let params = $params;
                let narrow = DatasetBase::from(by_column.view());
                let model = on_another_thread(|| params.fit(&narrow)).unwrap();
                let output = reloaded(&model).$output(&by_column).unwrap();
                assert_close(
                    &output.mapv(|x| x as f64),
                    &expected.mapv(|x| x as f32 as f64),
                    1e-3,
                );
            }
        }
    };
}

conforms_unlabelled!(
    pca,
    KernelPca::params(Rbf::with_sigma(2.0), 3),
    try_transform
);
conforms_unlabelled!(
    fourier_pca,
    KernelPca::params(Rbf::with_sigma(2.0), 3).basis(Fourier::new(40)),
    try_transform
);
conforms_unlabelled!(
    k_means,
    KernelKMeans::params(Rbf::with_sigma(2.0), 2),
    try_predict
);
conforms_unlabelled!(
    one_class,
    OneClassSvm::params(Rbf::with_sigma(2.0)).nu(0.3),
    decision_scores
);
conforms_unlabelled!(
    fourier_one_class,
    OneClassSvm::params(Rbf::with_sigma(2.0))
        .nu(0.3)
        .basis(Fourier::new(40)),
    decision_scores
);
conforms!(
    quantile,
    KernelQuantile::params(Rbf::default())
        .quantile(0.73)
        .c(10.0)
        .tolerance(1e-6)
);
conforms_unlabelled!(spectral, SpectralClustering::params(2), try_predict);
conforms!(ridge, KernelRidge::params(Rbf::default()).lambda(0.1));
conforms!(
    polynomial_ridge,
    KernelRidge::params(Polynomial::up_to_degree(3))
);
conforms!(tuned_ridge, KernelRidge::params(Rbf::default()).tuned(), one_row: "2 distinct rows");
conforms!(
    bootstrapped_ridge,
    Bootstrap::params(KernelRidge::params(Rbf::default()).lambda(0.1)).replicates(5)
);
conforms!(
    bootstrapped_tuner,
    Bootstrap::params(KernelRidge::params(Rbf::default()).tuned().keep_sigma()).replicates(2),
    one_row: "2 distinct rows"
);
conforms!(
    fourier_ridge,
    KernelRidge::params(Rbf::default())
        .lambda(0.1)
        .basis(Fourier::new(64))
);
conforms!(
    nystroem_ridge,
    KernelRidge::params(Rbf::default())
        .lambda(0.1)
        .basis(Nystroem::new(30))
);
conforms!(
    bootstrapped_wide_fourier,
    Bootstrap::params(
        KernelRidge::params(Rbf::default())
            .lambda(0.1)
            .basis(Fourier::new(500))
    )
    .replicates(3)
);
conforms!(
    tuned_nystroem,
    KernelRidge::params(Rbf::default()).basis(Nystroem::pivoted(60)).tuned(),
    one_row: "2 distinct rows"
);
conforms!(
    knn_ridge,
    KernelRidge::params(Rbf::default())
        .lambda(0.3)
        .basis(Knn::new(6))
);
conforms!(
    tapered_ridge,
    KernelRidge::params(Matern::five_halves(2.0) + Linear::new())
        .lambda(0.1)
        .basis(Tapered::new(2.0))
);
conforms!(
    gaussian_process,
    GaussianProcess::params(Rbf::default()).noise(0.1)
);
conforms!(
    fourier_gaussian_process,
    GaussianProcess::params(Rbf::default())
        .noise(0.1)
        .basis(Fourier::new(64))
);
conforms!(
    nystroem_gaussian_process,
    GaussianProcess::params(Rbf::default())
        .noise(0.1)
        .basis(Nystroem::new(30))
);
conforms!(
    svr,
    KernelSvr::params(Rbf::default()).c(10.0).tolerance(1e-6)
);
conforms!(
    fourier_svr,
    KernelSvr::params(Rbf::default())
        .c(10.0)
        .tolerance(1e-5)
        .basis(Fourier::new(128))
);
conforms!(
    neighbors_regressor,
    KernelNeighborsRegressor::params(Rbf::default()),
    one_row: "neighbours is 5"
);
// Only the first column bears on the target, so this is the easier case.
conforms!(
    neighbors_regressor_on_one_column,
    KernelNeighborsRegressor::params(Rbf::default().on_columns([0])),
    one_row: "neighbours is 5"
);
