//! Tells the observer about a finished fit.

use mercer_bootstrap::Failure;
use mercer_core::Observer;
use mercer_random_features::AnyFitted;
use mercer_table::wild_values;
use ndarray::Array2;

use crate::event::AutoEvent;
use crate::model::any::AnyClassifier;
use crate::model::estimator::{AnyRidge, Estimator};

pub(super) fn ridge(model: &AnyRidge, observer: &Observer) {
    if let AnyFitted::Nystroem(landmarks) = model.basis() {
        observer.emit(AutoEvent::LandmarkRank(landmarks.rank()));
    }
    if let Some(solved) = model.solved()
        && solved.iterations > 0
    {
        observer.emit(AutoEvent::Iterations(solved.iterations));
    }
}

pub(super) fn estimator(estimator: &Estimator, observer: &Observer) {
    match estimator {
        Estimator::Ridge(model) => ridge(model, observer),
        Estimator::GaussianProcess(model) => ridge(model.ridge(), observer),
        Estimator::Classifier(model) => classifier(model, observer),
        _ => {}
    }
}

fn classifier(model: &AnyClassifier, observer: &Observer) {
    match model {
        AnyClassifier::Svm(svm) => observer.emit(AutoEvent::SupportVectors(svm.support().len())),
        AnyClassifier::Perceptron(perceptron) => {
            observer.emit(AutoEvent::Mistakes(perceptron.mistakes().to_vec()))
        }
        _ => {}
    }
}

pub(crate) fn failures(failures: &[Failure], observer: &Observer) {
    if let Some(first) = failures.first() {
        observer.emit(AutoEvent::FailedReplicates {
            count: failures.len(),
            cause: first.cause.clone(),
        });
    }
}

pub(super) fn wild_targets(names: &[String], values: &Array2<f64>, observer: &Observer) {
    for (name, column) in names.iter().zip(values.columns()) {
        let values = wild_values(&column.to_vec());
        if !values.is_empty() {
            observer.emit(AutoEvent::WildTargets {
                target: name.clone(),
                values,
            });
        }
    }
}
