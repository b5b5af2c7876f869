//! Fits to sparse rows, which become a table of their kernel's features.

use mercer_core::dataset::check_length;
use mercer_random_features::{SparseFeatureMap, SparseFeatures, SparseKernel};
use mercer_table::{Column, Scale, Selection, SparseTable, Table};

use crate::auto::{Auto, TrainingData};
use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::kernel::{DEFAULT_DEGREE, KernelKind};
use crate::kernel_options::KernelOptions;
use crate::model::fitted::Model;

/// The name of the target of sparse rows.
const TARGET: &str = "label";
const DEFAULT_LANDMARKS: usize = 500;
/// The rows whose features are held at a time, beside the table.
const ROWS_AT_ONCE: usize = 8192;

/// The rows are mapped to 500 Nyström features, or to those that the basis names. The model is then linear in those, and
/// is ridge unless another is named. The kernel may be `rbf`, `linear`, `polynomial` or `cosine`.
impl TrainingData for SparseTable {
    type Model = Model;

    fn fit_with(&self, auto: &Auto) -> Result<Model, AutoError> {
        let job = auto.job();
        if job.columns != Selection::default() || job.model == Some(ModelKind::Auto) {
            return Err(AutoError::unsuited(
                "sparse rows have no named columns, and take neither `target`, `features` nor the like, nor `model` auto",
            ));
        }
        let mut on_features = Job {
            kernel: KernelOptions {
                kind: Some(KernelKind::Linear),
                ..KernelOptions::default()
            },
            ..job.clone()
        };
        on_features.columns.scale = Scale::AsGiven;
        if job.model != Some(ModelKind::OneClass) {
            on_features.columns.targets = vec![TARGET.into()];
        }
        on_features.check()?;
        job.kernel.check()?;

        let kernel = sparse_kernel(&job.kernel)?;
        let features = match job.kernel.basis {
            BasisChoice::Auto => SparseFeatures::nystroem(kernel, DEFAULT_LANDMARKS),
            BasisChoice::Nystroem(landmarks) => SparseFeatures::nystroem(kernel, landmarks),
            BasisChoice::Fourier(features) => SparseFeatures::fourier(kernel, features),
            _ => {
                return Err(AutoError::unsuited(
                    "sparse rows take `basis` nystroem or fourier",
                ));
            }
        };
        let map = features
            .seed(job.seed)
            .memory(auto.options.budget)
            .fit(self.rows.view())?;
        auto.options.observer.emit(AutoEvent::SparseRows {
            kernel: map.kernel(),
            features: map.size(),
        });
        auto.options
            .budget
            .allow((size_of::<f64>() * map.size()) as u64 * self.labels.len() as u64)?;

        let table = table_of(&map, self, &on_features.columns.targets)?;
        let model = Auto {
            job: on_features,
            options: auto.options.clone(),
        }
        .fit(&table)?;
        Ok(Model {
            sparse: Some(map),
            ..model
        })
    }
}

impl Model {
    /// Whether it was fitted to sparse rows, so that new ones must go through [`table_of`](Self::table_of).
    pub fn takes_sparse_rows(&self) -> bool {
        self.sparse.is_some()
    }

    /// The table that a model of sparse rows reads: their features, and their labels in the column `label`.
    pub fn table_of(&self, rows: &SparseTable) -> Result<Table, AutoError> {
        let map = self.sparse.as_ref().ok_or(AutoError::unsuited(
            "this model was fitted to a table, and not to sparse rows",
        ))?;
        table_of(map, rows, &self.targets)
    }
}

fn sparse_kernel(options: &KernelOptions) -> Result<SparseKernel, AutoError> {
    let refusal =
        AutoError::unsuited("sparse rows take `kernel` rbf, linear, polynomial or cosine");
    match (&options.expression, options.family()) {
        (Some(expression), _) if expression.to_string() == "cosine" => Ok(SparseKernel::Cosine),
        (None, KernelKind::Rbf) => Ok(SparseKernel::Rbf {
            sigma: options.sigma,
        }),
        (None, KernelKind::Linear) => Ok(SparseKernel::Linear),
        (None, KernelKind::Polynomial) => Ok(SparseKernel::Polynomial {
            degree: options.degree.unwrap_or(DEFAULT_DEGREE),
        }),
        _ => Err(refusal),
    }
}

/// A column for each feature, and the labels under the name of the one target, if there is one.
fn table_of(
    map: &SparseFeatureMap,
    sparse: &SparseTable,
    targets: &[String],
) -> Result<Table, AutoError> {
    let count = sparse.rows.rows();
    check_length(count, "labels", sparse.labels.len())?;
    let by_rows;
    let rows = if sparse.rows.is_csr() {
        &sparse.rows
    } else {
        by_rows = sparse.rows.to_csr();
        &by_rows
    };

    let mut features: Vec<Vec<f64>> = (0..map.size()).map(|_| Vec::with_capacity(count)).collect();
    for start in (0..count).step_by(ROWS_AT_ONCE) {
        let block =
            map.transform_any_width(rows.slice_outer(start..count.min(start + ROWS_AT_ONCE)));
        let block = block.map_err(|error| error.map_row(|row| start + row))?;
        for (feature, values) in features.iter_mut().zip(block.columns()) {
            feature.extend(values);
        }
    }
    let labels = || {
        Column::text(
            sparse
                .labels
                .iter()
                .map(|label| label.map_or(String::new(), |label| label.to_string())),
        )
    };
    let named = features
        .into_iter()
        .enumerate()
        .map(|(number, values)| (format!("feature {}", number + 1), Column::numbers(values)));
    Ok(Table::from_columns(named.chain(
        targets.iter().map(|target| (target.clone(), labels())),
    ))?)
}
