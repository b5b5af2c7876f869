//! The automatic learner, on tables and on plain datasets.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use mercer::auto::{
    Auto, AutoClassifier, AutoError, AutoEvent, Hyperparameters, Job, KernelKind, Model, ModelKind,
};
use mercer::core::FileError;
use mercer::ndarray::{Array1, Array2, Axis, Ix1, array};
use mercer::prelude::*;
use mercer::table::{Column, Selection, Table};

fn wave_at(x: f64) -> f64 {
    (x / 4.0).sin()
}

/// A wave on 60 points, with a little noise.
fn wave() -> Dataset<f64, f64, Ix1> {
    let x = Array1::range(0.0, 30.0, 0.5);
    let y = x.mapv(|x| wave_at(x) + 0.02 * (x * x).cos());
    Dataset::new(x.insert_axis(Axis(1)), y)
}

fn as_table(data: &Dataset<f64, f64, Ix1>) -> Table {
    let x = Column::numbers(data.records.iter().copied());
    let y = Column::numbers(data.targets.iter().copied());
    Table::from_columns([("x", x), ("y", y)]).unwrap()
}

fn between_rows() -> Array2<f64> {
    array![[3.2], [11.7], [20.3]]
}

#[track_caller]
fn assert_follows_wave(predictions: &Array1<f64>) {
    let gaps = predictions - &between_rows().column(0).mapv(wave_at);
    assert!(gaps.iter().all(|gap| gap.abs() < 0.05), "{gaps}");
}

#[test]
fn a_table_is_fitted_saved_loaded_and_predicted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wave.mercer");
    Auto::target("y")
        .fit(&as_table(&wave()))
        .unwrap()
        .save(&path)
        .unwrap();

    let new = Table::from_columns([("x", Column::numbers(between_rows()))]).unwrap();
    let predictions = Model::load(&path).unwrap().predict(&new).unwrap();
    assert!(predictions.clone().into_labels().is_err());
    assert_follows_wave(&predictions.into_values().unwrap());
}

#[test]
fn the_reported_settings_give_the_same_fit_by_hand() {
    let heard = Arc::new(Mutex::new(None));
    let listener = Arc::clone(&heard);
    let observer = Observer::default().on(move |event: &AutoEvent| {
        if let AutoEvent::Chose { settings, .. } = event {
            *listener.lock().unwrap() = Some(settings.clone());
        }
    });
    let table = as_table(&wave());
    let model = Auto::target("y")
        .model(ModelKind::Ridge)
        .observer(observer)
        .fit(&table)
        .unwrap();

    let settings = heard.lock().unwrap().take().unwrap();
    let Hyperparameters::Ridge { lambda } = settings.hyperparameters else {
        panic!("the default is ridge")
    };
    let (dataset, _) = table.regression(&Selection::target("y")).unwrap();
    let by_hand = KernelRidge::params(settings.kernel)
        .lambda(lambda)
        .fit(&dataset)
        .unwrap();
    let gaps =
        model.predict(&table).unwrap().into_values().unwrap() - by_hand.predict(&dataset.records);
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-9), "{gaps}");
}

#[test]
fn a_saved_job_gives_the_same_model() {
    let auto = Auto::target("y")
        .model(ModelKind::Svr)
        .kernel(KernelKind::Matern32)
        .seed(5);
    let job: Job = serde_json::from_str(&serde_json::to_string(auto.job()).unwrap()).unwrap();
    let table = as_table(&wave());
    let predict = |auto: Auto| auto.fit(&table).unwrap().predict(&table).unwrap();
    assert_eq!(predict(Auto::from(job)), predict(auto));
}

#[test]
fn it_is_bootstrapped_searched_and_piped_like_any_estimator() {
    let data = wave();
    assert_follows_wave(&Auto::default().fit(&data).unwrap().predict(&between_rows()));

    let replicates = Bootstrap::params(Auto::default())
        .replicates(20)
        .fit(&data)
        .unwrap();
    let band = replicates.band(&between_rows(), 0.8).unwrap();
    assert_follows_wave(&band.lower);
    assert!((&band.upper - &band.lower).iter().all(|&width| width > 0.0));

    let candidates = [KernelKind::Linear, KernelKind::Rbf].map(|kind| Auto::default().kernel(kind));
    let (winner, _) = Search::params(candidates, squared_error)
        .choose(&data)
        .unwrap();
    assert_eq!(winner.job().kernel.kind, Some(KernelKind::Rbf));

    let features = FeatureMap::params(Rbf::with_sigma(6.0), Nystroem::new(10));
    let pipeline = Pipeline::params(features, Auto::default().kernel(KernelKind::Linear));
    assert_follows_wave(&pipeline.fit(&data).unwrap().predict(&between_rows()));
}

#[test]
fn a_dataset_keeps_the_type_of_its_labels() {
    let data = wave().map_targets(|&y| if y > 0.0 { 10_usize } else { 2 });
    let model = Auto::default()
        .model(ModelKind::Logistic)
        .fit(&data)
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sign.mercer");
    model.save(&path).unwrap();

    let model = AutoClassifier::<usize>::load(&path).unwrap();
    assert_eq!(model.predict(&array![[6.2], [19.1]]), array![10, 2]);
    assert!(model.class_scores(&array![[6.2]]).unwrap()[[0, 1]] > 0.5);
    assert!(matches!(
        Model::load(&path),
        Err(FileError::OtherType { .. })
    ));
}

#[test]
fn an_error_names_its_row_and_a_fit_can_be_cancelled() {
    let mut data = wave();
    let model = Auto::default()
        .kernel(KernelKind::Polynomial)
        .degree(3)
        .fit(&data)
        .unwrap();
    assert_eq!(
        model
            .try_predict(&array![[1.0], [1e200]])
            .unwrap_err()
            .row(),
        Some(1)
    );

    let cancelling = Auto::default().observer(Observer::new(|_| ControlFlow::Break(())));
    assert!(cancelling.fit(&data).unwrap_err().is_cancelled());
    assert!(matches!(
        Auto::default().c(1.0).fit(&data),
        Err(AutoError::Inapplicable { option: "c", .. })
    ));

    data.records[[7, 0]] = f64::NAN;
    assert_eq!(Auto::default().fit(&data).unwrap_err().row(), Some(7));
}
