//! The kernel principal components of a table's rows.

use linfa::DatasetBase;
use linfa::traits::Fit;
use mercer_core::TryTransform;
use mercer_estimator::Options;
use mercer_kernel_pca::KernelPca;
use mercer_table::{Encoded, Selection, Table};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::plane::Plane;
use super::unlabelled;
use crate::error::AutoError;
use crate::kernel_options::KernelOptions;

/// Kernel PCA of a table. It is what `mercer embed` does.
///
/// ```no_run
/// use mercer_auto::{EmbedJob, Options};
/// use mercer_table::Table;
///
/// let job = EmbedJob { components: 3, ..EmbedJob::default() };
/// let embedding = job.run(&Table::read("cells.csv")?, &Options::default())?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EmbedJob {
    /// The features. The default is every named column.
    pub columns: Selection,
    /// The kernel and its basis. The default is RBF at the median distance.
    pub kernel: KernelOptions,
    /// The number of components. The default is 2.
    pub components: usize,
    /// The seed of the basis.
    pub seed: u64,
}

impl Default for EmbedJob {
    fn default() -> Self {
        Self {
            columns: Selection::default(),
            kernel: KernelOptions::default(),
            components: 2,
            seed: 0,
        }
    }
}

/// The principal components of each row of a table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Embedding {
    /// A row for each row of the table, and a column for each component.
    pub scores: Array2<f64>,
    /// Each component's share of all the variance in the kernel's feature space.
    pub variance_shares: Array1<f64>,
}

impl Embedding {
    /// The rows on their first two components.
    pub fn plane(&self) -> Plane {
        Plane::of_components(self.scores.view(), "component")
    }
}

impl EmbedJob {
    /// Finds the components of the table, and the score of each of its rows on them.
    pub fn run(&self, table: &Table, options: &Options) -> Result<Embedding, AutoError> {
        self.kernel.check()?;
        let encoded = unlabelled::encode(table, &self.columns, options)?;
        self.embed(&encoded, options)
            .map_err(|error| error.located(|row| table.place(row)))
    }

    fn embed(&self, encoded: &Encoded, options: &Options) -> Result<Embedding, AutoError> {
        let records = &encoded.records;
        let kernel = unlabelled::kernel(&self.kernel, encoded, &options.observer)?;
        let basis = unlabelled::basis(&self.kernel, &kernel, records, self.seed, options);
        let pca = KernelPca::params(kernel, self.components)
            .basis(basis)
            .memory(options.budget)
            .observer(options.observer.clone())
            .fit(&DatasetBase::from(records.view()))?;
        Ok(Embedding {
            scores: pca.try_transform(records)?,
            variance_shares: pca.explained_variance_ratio(),
        })
    }
}
