//! The automatic learner on a plain linfa `Dataset`, so that it can be searched, bootstrapped and put
//! in a pipeline. The records become a table of numbers, and are fitted as any table is.

use std::fmt::Display;

use linfa::Label;
use linfa::dataset::{AsSingleTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::dataset::{check_finite, check_records, weighted_rows};
use mercer_core::{ClassWeights, Classes, Classifier, Coding, CoreError, Persist, TryPredict};
use mercer_table::{Column, Selection, Table};
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, ArrayView2, Axis, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::auto::{Auto, TrainingData};
use crate::error::AutoError;
use crate::job::Task;
use crate::model::fitted::Model;

const TARGET: &str = "(target)";
const WEIGHT: &str = "(weight)";

/// A type of target that [`Auto`] can fit in a dataset: `f64` to regress, or a label to classify.
pub trait AutoTarget: Sized {
    /// [`AutoRegressor`] or [`AutoClassifier`].
    type Model;

    #[doc(hidden)]
    fn fit_rows(auto: &Auto, rows: DatasetRows<Self>) -> Result<Self::Model, AutoError>;
}

/// A checked dataset.
#[doc(hidden)]
pub struct DatasetRows<'a, T> {
    records: ArrayView2<'a, f64>,
    targets: ArrayView1<'a, T>,
    weights: Vec<f64>,
    names: Vec<String>,
}

impl<D: Data<Elem = f64>, T: AsSingleTargets<Elem: AutoTarget>> TrainingData
    for DatasetBase<ArrayBase<D, Ix2>, T>
{
    type Model = <T::Elem as AutoTarget>::Model;

    /// The features go by the dataset's names or, if it has none, by their numbers from 0.
    fn fit_with(&self, auto: &Auto) -> Result<Self::Model, AutoError> {
        weighted_rows(self)?;
        check_records(self.records.view(), None)?;
        let columns = self.records.ncols();
        let mut names = self.feature_names().to_vec();
        if names.len() != columns {
            names = (0..columns).map(|column| column.to_string()).collect();
        }
        let rows = DatasetRows {
            records: self.records.view(),
            targets: self.targets.as_single_targets(),
            weights: (0..self.records.nrows())
                .map(|row| self.weight_for(row).into())
                .collect(),
            names,
        };
        AutoTarget::fit_rows(auto, rows)
    }
}

impl<D: Data<Elem = f64>, T: AsSingleTargets<Elem: AutoTarget>> Fit<ArrayBase<D, Ix2>, T, AutoError>
    for Auto
{
    type Object = <T::Elem as AutoTarget>::Model;

    fn fit(&self, dataset: &DatasetBase<ArrayBase<D, Ix2>, T>) -> Result<Self::Object, AutoError> {
        dataset.fit_with(self)
    }
}

impl<T> DatasetRows<'_, T> {
    fn fit(self, auto: &Auto, task: Task, target: Column) -> Result<OnRecords, AutoError> {
        let asked = auto.job.task.or(auto.job.model().task());
        if asked.is_some_and(|asked| asked != task) {
            return Err(AutoError::unsuited(
                "a dataset's targets decide the task: f64 to regress, and labels to classify; choose a `model` that suits them",
            ));
        }
        if auto.job.columns.weights.is_some() {
            return Err(AutoError::unsuited(
                "`weights` names a column of a table; give a dataset its weights with with_weights",
            ));
        }
        let mut auto = auto.clone().task(task);
        auto.job.columns = Selection {
            targets: vec![TARGET.into()],
            weights: Some(WEIGHT.into()),
            ..auto.job.columns
        };
        let others = [(TARGET, target), (WEIGHT, Column::numbers(self.weights))];
        let table = Table::from_columns(feature_columns(&self.names, self.records).chain(others))?;
        Ok(OnRecords {
            model: auto.fit(&table)?,
            names: self.names,
        })
    }
}

fn feature_columns<'a>(
    names: &'a [String],
    records: ArrayView2<f64>,
) -> impl Iterator<Item = (&'a str, Column)> + use<'a> {
    let columns: Vec<_> = records
        .columns()
        .into_iter()
        .map(|values| Column::numbers(values.iter().copied()))
        .collect();
    names.iter().map(String::as_str).zip(columns)
}

/// A model, with the name that it knows each column of the records by.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct OnRecords {
    model: Model,
    names: Vec<String>,
}

impl OnRecords {
    fn table_of(&self, records: ArrayView2<f64>) -> Result<Table, AutoError> {
        check_records(records, Some(self.names.len()))?;
        Ok(Table::from_columns(feature_columns(&self.names, records))?)
    }

    /// What `compute` makes of the records as the estimator takes them. An error keeps its row as
    /// a shared cause, so that pipelines and bootstraps can pass it on.
    fn apply<T>(
        &self,
        records: ArrayView2<f64>,
        compute: impl FnOnce(&Array2<f64>) -> Result<T, AutoError>,
    ) -> Result<T, AutoError> {
        let encoded = self
            .model
            .encoding()
            .encode(&self.table_of(records)?)
            .map_err(|error| match mercer_core::ErrorExt::row(&error) {
                Some(row) => AutoError::from(CoreError::Overflow { row }),
                None => error.into(),
            })?;
        compute(&self.model.mapped(encoded)?)
    }
}

/// The model that [`Auto`] fits to a dataset whose targets are `f64`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AutoRegressor(OnRecords);

impl AutoRegressor {
    /// The model inside, which takes a table with the dataset's feature names.
    pub fn model(&self) -> &Model {
        &self.0.model
    }
}

impl AutoTarget for f64 {
    type Model = AutoRegressor;

    fn fit_rows(auto: &Auto, rows: DatasetRows<Self>) -> Result<AutoRegressor, AutoError> {
        check_finite("targets", rows.targets.insert_axis(Axis(1)))?;
        let target = Column::numbers(rows.targets.iter().copied());
        rows.fit(auto, Task::Regress, target).map(AutoRegressor)
    }
}

impl TryPredict<f64, Array1<f64>> for AutoRegressor {
    type Error = AutoError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array1<f64>, AutoError> {
        let values = self.0.apply(records.view(), |records| {
            self.0.model.estimator.values(records)
        })?;
        let damage = CoreError::Damaged("it has more than one target");
        Ok(values
            .into_shape_with_order(records.nrows())
            .map_err(|_| damage)?)
    }
}

mercer_core::predicts!([] AutoRegressor, f64 => Array1<f64>);

impl Persist for AutoRegressor {
    fn validate(&self) -> Result<(), CoreError> {
        self.0.model.validate()
    }
}

/// The model that [`Auto`] fits to a dataset whose targets are labels of type `L`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AutoClassifier<L> {
    inner: OnRecords,
    classes: Classes<L>,
}

macro_rules! labels {
    ($($label:ty),*) => {$(
        impl AutoTarget for $label {
            type Model = AutoClassifier<Self>;

            fn fit_rows(auto: &Auto, rows: DatasetRows<Self>) -> Result<Self::Model, AutoError> {
                fit_classifier(auto, rows)
            }
        }
    )*};
}

labels!(bool, usize, String, &str);

fn fit_classifier<L: Label + Display>(
    auto: &Auto,
    rows: DatasetRows<L>,
) -> Result<AutoClassifier<L>, AutoError> {
    let all = Classes::new(rows.targets.iter().cloned(), Coding::OneVsRest)?;
    // The table gets a code for each label, which sorts as the labels do and is never taken for a blank.
    let code_of = |label: &L| all.index_of(label).map(|index| format!("class {index:04}"));
    let codes: Vec<_> = rows.targets.iter().map(code_of).collect::<Result<_, _>>()?;

    let mut auto = auto.clone();
    if let ClassWeights::Given(given) = &auto.job.class_weights {
        let mut coded = Vec::new();
        let names: Vec<_> = all.labels().iter().map(L::to_string).collect();
        for (name, factor) in given {
            let Some(class) = names.iter().position(|other| other == name) else {
                return Err(AutoError::UnknownClass {
                    option: "class-weights",
                    label: name.clone(),
                    classes: names,
                });
            };
            coded.push((code_of(&all.labels()[class])?, *factor));
        }
        auto.job.class_weights = ClassWeights::Given(coded);
    }
    let inner = rows.fit(&auto, Task::Classify, Column::text(codes))?;

    let fitted = inner.model.estimator.classifier()?.classes();
    let is_fitted = |label: &&L| code_of(label).is_ok_and(|code| fitted.labels().contains(&code));
    let classes = Classes::new(
        all.labels().iter().filter(is_fitted).cloned(),
        fitted.coding(),
    )?;
    Ok(AutoClassifier { inner, classes })
}

impl<L: Label> Classifier<f64> for AutoClassifier<L> {
    type Label = L;
    type Error = AutoError;

    fn classes(&self) -> &Classes<L> {
        &self.classes
    }

    fn margins(&self, records: ArrayView2<f64>) -> Result<Array2<f64>, AutoError> {
        let classifier = self.inner.model.estimator.classifier()?;
        self.inner
            .apply(records, |records| Ok(classifier.margins(records.view())?))
    }

    fn decision_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, AutoError> {
        let classifier = self.inner.model.estimator.classifier()?;
        self.inner.apply(records.view(), |records| {
            Ok(classifier.decision_scores(records)?)
        })
    }

    fn class_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, AutoError> {
        let classifier = self.inner.model.estimator.classifier()?;
        self.inner.apply(records.view(), |records| {
            Ok(classifier.class_scores(records)?)
        })
    }
}

mercer_core::classifies!([L: Label] AutoClassifier<L>, f64 => L);

impl<L: Label + Serialize + DeserializeOwned> Persist for AutoClassifier<L> {
    fn validate(&self) -> Result<(), CoreError> {
        self.classes.check()?;
        self.inner.model.validate()
    }
}
