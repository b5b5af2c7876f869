//! The clusters of a table's rows.

use linfa::DatasetBase;
use linfa::traits::Fit;
use mercer_core::{TryPredict, TryTransform};
use mercer_estimator::Options;
use mercer_kernel_cluster::{KernelKMeans, SpectralClustering, SpectralParams};
use mercer_kernel_pca::KernelPca;
use mercer_kernels::{Kernel, Linear};
use mercer_table::{Encoded, Encoding, Selection, Table};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::plane::Plane;
use super::unlabelled;
use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::kernel::KernelKind;
use crate::kernel_options::KernelOptions;

/// The most clusters that the eigengap chooses among.
const MOST_SUGGESTED: usize = 12;

/// Past this many rows, a kernel's graph joins neighbours and not all pairs.
const MOST_DENSE_ROWS: usize = 5000;
const NEIGHBORS_OF_MANY: usize = 30;

/// How rows are clustered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClusterMethod {
    /// By cutting a graph of the rows where it is thin.
    #[default]
    Spectral,
    /// By k-means in the kernel's feature space.
    KMeans,
}

/// The clustering of a table. It is what `mercer cluster` does.
///
/// ```no_run
/// use mercer_auto::{ClusterJob, Options};
/// use mercer_table::Table;
///
/// let job = ClusterJob { clusters: Some(4), ..ClusterJob::default() };
/// let labels = job.run(&Table::read("cells.csv")?, &Options::default())?.labels;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterJob {
    /// The features. The default is every named column.
    pub columns: Selection,
    /// The kernel and its basis. By default, spectral clustering has a bandwidth for each row.
    pub kernel: KernelOptions,
    /// The method. The default is spectral.
    pub method: ClusterMethod,
    /// The number of clusters. Without it, spectral clustering chooses up to 12 by the eigengap.
    pub clusters: Option<usize>,
    /// The number of neighbours that spectral clustering joins each row to.
    pub neighbors: Option<usize>,
    /// The seed of every random choice.
    pub seed: u64,
}

/// The cluster of each row of a table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Clustering {
    /// The cluster of each row. Clusters are numbered from 0, in order of their first row.
    pub labels: Array1<usize>,
    encoding: Encoding,
    records: Array2<f64>,
}

impl Clustering {
    /// The number of rows in each cluster.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.labels.iter().max().map_or(0, |last| last + 1)];
        for &label in &self.labels {
            sizes[label] += 1;
        }
        sizes
    }

    /// The rows of the clustered `table` in a plane: on its features if they are two complete columns
    /// of numbers, and otherwise on its first two principal components.
    pub fn plane(&self, table: &Table) -> Result<Plane, AutoError> {
        let names: Vec<_> = self.encoding.feature_names().collect();
        if let [x_name, y_name] = names[..]
            && self.encoding.is_numeric()
        {
            let complete = |name| {
                table
                    .numbers(name)
                    .map(|cells| cells.into_iter().collect::<Option<Array1<f64>>>())
            };
            if let (Some(x), Some(y)) = (complete(x_name)?, complete(y_name)?) {
                return Ok(Plane {
                    x_name: x_name.into(),
                    y_name: y_name.into(),
                    x,
                    y,
                });
            }
        }
        let pca = KernelPca::params(Linear::new(), self.records.ncols().min(2))
            .fit(&DatasetBase::from(self.records.view()))?;
        Ok(Plane::of_components(
            pca.try_transform(&self.records)?.view(),
            "principal component",
        ))
    }
}

impl ClusterJob {
    /// Clusters the rows of the table.
    pub fn run(&self, table: &Table, options: &Options) -> Result<Clustering, AutoError> {
        self.kernel.check()?;
        let encoded = unlabelled::encode(table, &self.columns, options)?;
        let labels = match self.method {
            ClusterMethod::Spectral => self.spectral(&encoded, options),
            ClusterMethod::KMeans => self.k_means(&encoded, options),
        };
        let labels = labels.map_err(|error| error.located(|row| table.place(row)))?;
        Ok(Clustering {
            labels,
            encoding: encoded.encoding,
            records: encoded.records,
        })
    }

    fn k_means(&self, encoded: &Encoded, options: &Options) -> Result<Array1<usize>, AutoError> {
        let records = &encoded.records;
        if self.neighbors.is_some() {
            return Err(AutoError::unsuited(
                "`neighbors` applies only to `method` spectral",
            ));
        }
        let clusters = self
            .clusters
            .ok_or(AutoError::unsuited("`method` kmeans needs `clusters`"))?;
        let kernel = unlabelled::kernel(&self.kernel, encoded, &options.observer)?;
        let basis = unlabelled::basis(&self.kernel, &kernel, records, self.seed, options);
        let model = KernelKMeans::params(kernel, clusters)
            .basis(basis)
            .seed(self.seed)
            .memory(options.budget)
            .observer(options.observer.clone())
            .fit(&DatasetBase::from(records.view()))?;
        if !model.converged() {
            options.observer.emit(AutoEvent::StillMoving);
        }
        Ok(model.try_predict(records)?)
    }

    fn spectral(&self, encoded: &Encoded, options: &Options) -> Result<Array1<usize>, AutoError> {
        let records = &encoded.records;
        let mut neighbors = match self.kernel.basis {
            BasisChoice::Auto | BasisChoice::Exact => self.neighbors,
            BasisChoice::Knn(count) => self.neighbors.or(Some(count)),
            _ => {
                return Err(AutoError::unsuited(
                    "this `basis` applies only to `method` kmeans",
                ));
            }
        };
        let is_exact = self.kernel.basis == BasisChoice::Exact;
        let names_a_kernel = self.kernel.family() != KernelKind::Rbf
            || self.kernel.sigma.is_some()
            || self.kernel.expression.is_some();
        if !names_a_kernel && !is_exact {
            return self.cut_graph(SpectralClustering::params, neighbors, records, options);
        }

        let kernel = unlabelled::kernel(&self.kernel, encoded, &options.observer)?;
        if neighbors.is_none() && !is_exact && records.nrows() > MOST_DENSE_ROWS {
            options
                .observer
                .emit(AutoEvent::DefaultNeighbors(NEIGHBORS_OF_MANY));
            neighbors = Some(NEIGHBORS_OF_MANY);
        }
        let with_kernel = |clusters| SpectralClustering::params(clusters).kernel(kernel.clone());
        self.cut_graph(with_kernel, neighbors, records, options)
    }

    /// Spectral clustering on the graph that `graph_for` describes, given a number of clusters.
    fn cut_graph<K: Kernel<f64> + Clone>(
        &self,
        graph_for: impl Fn(usize) -> SpectralParams<K>,
        neighbors: Option<usize>,
        records: &Array2<f64>,
        options: &Options,
    ) -> Result<Array1<usize>, AutoError> {
        let data = DatasetBase::from(records.view());
        let params_for = |clusters| {
            let params = graph_for(clusters)
                .seed(self.seed)
                .memory(options.budget)
                .observer(options.observer.clone());
            match neighbors {
                Some(count) => params.neighbors(count),
                None => params,
            }
        };
        let clusters = match self.clusters {
            Some(clusters) => clusters,
            None => {
                let gap = params_for(MOST_SUGGESTED).eigengap(&data)?;
                options.observer.emit(AutoEvent::Eigengap {
                    eigenvalues: gap.eigenvalues,
                    clusters: gap.suggested,
                });
                gap.suggested
            }
        };
        Ok(params_for(clusters).fit(&data)?.try_predict(records)?)
    }
}
