//! Kernel methods and the bootstrap for linfa.
//!
//! ```
//! use mercer::ndarray::{Array1, Axis, array};
//! use mercer::prelude::*;
//!
//! let x = Array1::linspace(0.0, 6.0, 60);
//! let train = Dataset::new(x.clone().insert_axis(Axis(1)), x.mapv(f64::sin));
//!
//! let ridge = KernelRidge::params(Rbf::with_sigma(1.5)).lambda(0.1);
//! let replicates = Bootstrap::params(ridge).replicates(200).seed(7).fit(&train)?;
//! let band = replicates.band(&array![[1.0], [2.0]], 0.90)?;
//! println!("{} lies between {} and {}", band.estimate, band.lower, band.upper);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To go from a CSV file to a tuned and saved model, as the `mercer` command does, start at [`auto`].
//! [`linfa`] and [`ndarray`] are re-exported at the versions that Mercer uses.
//!
//! | feature | what it adds | on by default |
//! |---|---|---|
//! | `auto` | the modules `auto` and `table`, which are slow to build | yes |
//! | `plot` | pictures | yes |
//! | `linfa-kernel` | conversions to and from linfa's kernels | yes |
//! | `gzip`, `parquet` | reading tables from those kinds of file | no |
//! | `distributed` | fitting on several machines | no |
//! | `testing` | checks for your own kernels | no |

#[cfg(feature = "plot")]
pub mod pictures;

pub use linfa;
#[cfg(feature = "auto")]
pub use mercer_auto as auto;
pub use mercer_bootstrap as bootstrap;
pub use mercer_compose as compose;
pub use mercer_conformal as conformal;
pub use mercer_core as core;
#[cfg(feature = "distributed")]
pub use mercer_distributed as distributed;
pub use mercer_estimator as estimator;
pub use mercer_gaussian_process as gaussian_process;
pub use mercer_kernel_cluster as cluster;
pub use mercer_kernel_learning as learning;
pub use mercer_kernel_logistic as logistic;
pub use mercer_kernel_neighbors as neighbors;
pub use mercer_kernel_pca as pca;
pub use mercer_kernel_perceptron as perceptron;
pub use mercer_kernel_ridge as ridge;
pub use mercer_kernel_svm as svm;
pub use mercer_kernel_tests as kernel_tests;
pub use mercer_kernels as kernels;
#[cfg(feature = "plot")]
pub use mercer_plot as plot;
pub use mercer_random_features as features;
#[cfg(feature = "auto")]
pub use mercer_table as table;
pub use ndarray;

/// What most programs need, linfa's traits and `Dataset` included.
pub mod prelude {
    pub use linfa::prelude::{
        AsTargets, Dataset, DatasetBase, DatasetView, Fit, FitWith, MultiTargetRegression,
        ParamGuard, Predict, PredictInplace, Records, SingleTargetRegression, Transformer,
    };

    pub use crate::bootstrap::{Band, Bootstrap, BootstrapOf, Method, Permutations};
    pub use crate::cluster::{KernelKMeans, SpectralClustering};
    pub use crate::compose::{
        Calibrated, EffectCurve, Evaluation, Folds, Metric, PermutationImportance, Pipeline,
        PredictedLabels, Resampling, Scores, Search, Values, cross_validate, pinball,
        squared_error, zero_one,
    };
    pub use crate::core::{
        ClassWeights, Classifier, ErrorExt, Observer, Persist, TryPredict, TryTransform,
    };
    pub use crate::features::{
        AnyBasis, FeatureMap, Fourier, Nystroem, SparseFeatures, SparseKernel,
    };
    pub use crate::gaussian_process::GaussianProcess;
    pub use crate::kernel_tests::{Hsic, Mmd};
    pub use crate::kernels::catalogue::*;
    pub use crate::kernels::{
        Algebra, AnyKernel, Budget, Custom, Exact, Kernel, Knn, Tapered, Threshold, Warp,
        cross_gram, gram, median_distance, sparse_gram,
    };
    pub use crate::learning::{LearnedKernel, Objective, Prior};
    pub use crate::logistic::KernelLogistic;
    pub use crate::neighbors::{KernelNeighbors, KernelNeighborsRegressor};
    pub use crate::pca::KernelPca;
    pub use crate::perceptron::{KernelPerceptron, Predictor};
    #[cfg(feature = "plot")]
    pub use crate::plot::{Panels, Plot};
    pub use crate::ridge::{KernelRidge, LearnedMetric, RidgeBootstrap, Solver};
    pub use crate::svm::{KernelQuantile, KernelSvm, KernelSvr, OneClassSvm};
}

/// The manual's code, compiled and run with the tests.
#[cfg(all(doctest, feature = "plot"))]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/tutorial.md")]
    mod tutorial {}
    #[doc = include_str!("../docs/judging.md")]
    mod judging {}
    #[doc = include_str!("../docs/outliers-and-quantiles.md")]
    mod outliers_and_quantiles {}
    #[doc = include_str!("../docs/tests.md")]
    mod tests {}
    #[doc = include_str!("../docs/sparse-rows.md")]
    mod sparse_rows {}
    #[doc = include_str!("../docs/auto.md")]
    mod auto {}
    #[doc = include_str!("../docs/default-fit.md")]
    mod default_fit {}
    #[doc = include_str!("../docs/error-bars.md")]
    mod error_bars {}
    #[doc = include_str!("../docs/tables.md")]
    mod tables {}
    #[doc = include_str!("../docs/model-format.md")]
    mod model_format {}
    #[doc = include_str!("../docs/kernels.md")]
    mod kernels {}
    #[doc = include_str!("../docs/kernel-learning.md")]
    mod kernel_learning {}
    #[doc = include_str!("../docs/ridge.md")]
    mod ridge {}
    #[doc = include_str!("../docs/gaussian-processes.md")]
    mod gaussian_processes {}
    #[doc = include_str!("../docs/large-data.md")]
    mod large_data {}
    #[doc = include_str!("../docs/classifiers.md")]
    mod classifiers {}
    #[doc = include_str!("../docs/unsupervised.md")]
    mod unsupervised {}
    #[doc = include_str!("../docs/neighbours.md")]
    mod neighbours {}
    #[doc = include_str!("../docs/bootstrap.md")]
    mod bootstrap {}
    #[doc = include_str!("../docs/intervals.md")]
    mod intervals {}
    #[doc = include_str!("../docs/composing.md")]
    mod composing {}
    #[doc = include_str!("../docs/choosing.md")]
    mod choosing {}
    #[doc = include_str!("../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../CONTRIBUTING.md")]
    mod contributing {}
    #[cfg(feature = "distributed")]
    #[doc = include_str!("../docs/distributed.md")]
    mod distributed {}
}
