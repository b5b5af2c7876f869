//! From a table to a tuned model of any kind: everything that the `mercer` command does.
//!
//! ```
//! use mercer_auto::Auto;
//! use mercer_table::{Column, Table};
//!
//! let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 8.0).collect();
//! let y = x.iter().map(|x| x.sin());
//! let table = Table::from_columns([("y", Column::numbers(y)), ("x", Column::numbers(x.clone()))])?;
//!
//! let model = Auto::target("y").fit(&table)?;
//! let predictions = model.predict(&table)?.into_values()?;
//! assert!((predictions[8] - 1.0_f64.sin()).abs() < 1e-3);
//! # Ok::<(), mercer_auto::AutoError>(())
//! ```
//!
//! | the command | in Rust |
//! |---|---|
//! | `mercer fit` | [`Auto`], which gives a [`Model`] |
//! | `mercer predict` | [`Model::predict`], or a [`Predictor`] for bands and large files |
//! | `mercer score` | [`Model::score`], or [`Scoring`] for intervals and comparisons |
//! | `mercer validate` | [`Scoring::validate`] |
//! | `mercer explain` | [`Scoring::importances`], [`Model::effect`] |
//! | `mercer interval` | [`IntervalJob`] |
//! | `mercer test` | [`TestJob`] |
//! | `mercer embed`, `mercer cluster` | [`EmbedJob`], [`ClusterJob`] |
//!
//! What the command prints as notes comes to an `Observer` as [`AutoEvent`]s and `TableEvent`s.

mod auto;
mod basis;
mod dataset;
mod dependence;
mod error;
mod event;
mod explore;
mod fit;
mod held_out;
mod job;
mod judge;
mod kernel;
mod kernel_options;
mod learner;
mod model;
mod settings;
mod sparse;
mod stack;
mod team;
mod written;

pub use auto::{Auto, TrainingData};
pub use basis::BasisChoice;
pub use dataset::{AutoClassifier, AutoRegressor, AutoTarget};
pub use error::AutoError;
pub use event::{AutoEvent, ValidationError};
pub use explore::cluster::{ClusterJob, ClusterMethod, Clustering};
pub use explore::embed::{EmbedJob, Embedding};
pub use explore::interval::{Arms, Ends, IntervalJob, IntervalOutcome, Resampling};
pub use explore::plane::Plane;
pub use explore::statistic::ColumnStatistic;
pub use explore::test::{Difference, TestJob};
pub use job::{Job, ModelKind, Task};
pub use judge::{Effect, Importances, MetricValue, Report, Scoring, Validation};
pub use kernel::{KernelChoice, KernelKind};
pub use kernel_options::KernelOptions;
pub use mercer_conformal::Coverage;
pub use mercer_estimator::Options;
pub use model::error_bars::BandKind;
pub use model::fitted::Model;
pub use model::predictions::{Bounds, Predictions};
pub use model::predictor::Predictor;
pub use settings::{Hyperparameters, Settings};
pub use stack::summary::{EstimatedError, MemberSummary, Summary};
pub use team::{Alone, Team};
