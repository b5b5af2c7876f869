//! The builder of an automatic fit.

use crate::event::AutoEvent;
use crate::model::decision::Decision;
use mercer_compose::ThresholdRule;
use mercer_core::{ClassWeights, Observer};
use mercer_estimator::Options;
use mercer_kernels::Budget;
use mercer_table::{Scale, Selection, Source, Table};

use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::fit::run::run;
use crate::job::{Job, ModelKind, Task};
use crate::kernel::KernelChoice;
use crate::model::fitted::Model;
use crate::team::{Alone, Team};

/// Fits a model to a table, and tunes whatever is not given. It is what `mercer fit` does.
///
/// ```no_run
/// use mercer_auto::{Auto, ModelKind};
/// use mercer_table::Table;
///
/// let auto = Auto::target("species").model(ModelKind::Svm).ignore(["id"]).bootstrap(200);
/// auto.fit(&Table::read("train.csv")?)?.save("species.mercer")?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
///
/// `Auto::default()` has no target's name, and fits a linfa `Dataset`.
///
/// | option | default |
/// |---|---|
/// | [`model`](Self::model) | `auto`, or ridge where [an option of ridge is given](Job::model) |
/// | [`effort`](Self::effort) | 1 |
/// | [`task`](Self::task) | by the model, or else by the target |
/// | [`features`](Self::features), [`ignore`](Self::ignore) | every other named column |
/// | [`categorical`](Self::categorical) | by what each column holds |
/// | [`scale`](Self::scale) | standardised |
/// | [`weights`](Self::weights), [`class_weights`](Self::class_weights) | equal |
/// | [`groups`](Self::groups), [`time`](Self::time), [`block`](Self::block) | the rows are independent |
/// | [`kernel`](Self::kernel), [`basis`](Self::basis) | RBF, or `linear + matern32` for a Gaussian process; exact where time and memory allow |
/// | [`sigma`](Self::sigma), [`degree`](Self::degree), [`lambda`](Self::lambda), [`c`](Self::c), [`neighbors`](Self::neighbors) | tuned |
/// | [`epsilon`](Self::epsilon) | a tenth of the target's deviation |
/// | [`quantile`](Self::quantile), [`nu`](Self::nu) | 0.5, 0.05 |
/// | [`epochs`](Self::epochs) | 10 |
/// | [`no_intercept`](Self::no_intercept), [`learn_metric`](Self::learn_metric), [`bootstrap`](Self::bootstrap), [`intervals`](Self::intervals), [`calibrate`](Self::calibrate), [`threshold`](Self::threshold) | off |
/// | [`seed`](Self::seed) | 0 |
/// | [`memory`](Self::memory) | three quarters of what is free |
/// | [`observer`](Self::observer) | none |
#[derive(Debug, Clone, Default)]
pub struct Auto {
    pub(crate) job: Job,
    pub(crate) options: Options,
}

/// What [`Auto::fit`] takes: a [`Table`], a [`SparseTable`](mercer_table::SparseTable), or a linfa `Dataset` of `f64` records.
pub trait TrainingData {
    /// The fitted model.
    type Model;

    /// Fits the model that `auto` describes.
    fn fit_with(&self, auto: &Auto) -> Result<Self::Model, AutoError>;
}

impl TrainingData for Table {
    type Model = Model;

    fn fit_with(&self, auto: &Auto) -> Result<Model, AutoError> {
        auto.fit_source(Source::from(self.clone()))
    }
}

impl From<Job> for Auto {
    fn from(job: Job) -> Self {
        Self {
            job,
            options: Options::default(),
        }
    }
}

impl Auto {
    /// Predicts one column from the others.
    pub fn target(name: impl Into<String>) -> Self {
        Self::targets([name])
    }

    /// Predicts several numeric columns at once, which only ridge regression and a Gaussian process can.
    pub fn targets(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::from(Job {
            columns: Selection::targets(names),
            ..Job::default()
        })
    }

    /// The description of the fit, which can be saved and turned back with `Auto::from`.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Fits a [`Table`], which gives a [`Model`], or a linfa `Dataset`.
    pub fn fit<D: TrainingData>(&self, data: &D) -> Result<D::Model, AutoError> {
        data.fit_with(self)
    }

    /// Fits a file without holding its text, in two readings. A ridge regression on features, or with
    /// a linear kernel, holds none of its rows either, so that file may be larger than memory. Nor does a
    /// ridge, logistic or SVM classifier on those, once its rows outgrow the budget.
    pub fn fit_source(&self, source: Source) -> Result<Model, AutoError> {
        let model = self.fit_on(&Alone, source)?;
        Ok(model.expect("a process alone is process 0"))
    }

    /// Fits with other processes, each of which makes this call. The model comes on process 0, and
    /// `None` on the others.
    ///
    /// For ridge, logistic regression or an SVM on features, each process gives its own shard of the rows. For any
    /// [bootstrap](Self::bootstrap), each may instead give the whole table, and fits some of the replicates.
    pub fn fit_on(&self, team: &impl Team, source: Source) -> Result<Option<Model>, AutoError> {
        let model = run(&self.job, &self.options, team, source)?;
        if let Some(model) = &model {
            if self.job.has_decision() && model.error_bars.decision == Decision::default() {
                return Err(AutoError::unsuited(
                    "`calibrate` and `threshold` need a fit without some rows of each class, and the rows or the `memory` did not allow one",
                ));
            }
            if let Some((label, probability)) = model.threshold() {
                self.options.observer.emit(AutoEvent::Threshold {
                    label: label.into(),
                    probability,
                });
            }
        }
        Ok(model)
    }

    /// Sets the family of the estimator.
    pub fn model(mut self, model: ModelKind) -> Self {
        self.job.model = Some(model);
        self
    }

    /// Trades time for accuracy in the `auto` model. It is from 0.01 to 100, and the time is about in
    /// proportion to it.
    pub fn effort(mut self, effort: f64) -> Self {
        self.job.effort = Some(effort);
        self
    }

    /// Says whether the target is a class or a quantity.
    pub fn task(mut self, task: Task) -> Self {
        self.job.task = Some(task);
        self
    }

    /// Uses only these columns as features.
    pub fn features(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.job.columns = self.job.columns.features(names);
        self
    }

    /// Leaves these columns out of the features.
    pub fn ignore(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.job.columns = self.job.columns.ignore(names);
        self
    }

    /// Reads these features as categories, whatever they look like.
    pub fn categorical(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.job.columns = self.job.columns.categorical(names);
        self
    }

    /// Sets the units of the numeric features.
    pub fn scale(mut self, scale: Scale) -> Self {
        self.job.columns.scale = scale;
        self
    }

    /// Weighs each row by this column. A weight of k counts as k copies, and 0 leaves the row out.
    pub fn weights(mut self, name: impl Into<String>) -> Self {
        self.job.columns = self.job.columns.weights(name);
        self
    }

    /// Says that rows with the same value in this column belong together, and that new rows will come from
    /// new groups. Tuning, the estimated error, calibration and the bootstrap then keep each group whole.
    /// The column is no feature, unless [`features`](Self::features) names it.
    pub fn groups(mut self, name: impl Into<String>) -> Self {
        self.job.columns.groups = Some(name.into());
        self
    }

    /// Says that the rows are a series in the order of this column, and that new rows will come later.
    /// Tuning, the estimated error and calibration then predict later rows from earlier ones, and the
    /// bootstrap draws blocks. The column stays a feature, unless it is [ignored](Self::ignore).
    pub fn time(mut self, name: impl Into<String>) -> Self {
        self.job.columns.time = Some(name.into());
        self
    }

    /// Sets the mean length of the blocks that the bootstrap of a series draws.
    pub fn block(mut self, length: usize) -> Self {
        self.job.block = Some(length);
        self
    }

    /// Gives the model prediction intervals even if nothing is tuned, and a regression confidence bands
    /// even without a bootstrap.
    pub fn intervals(mut self) -> Self {
        self.job.intervals = true;
        self
    }

    /// Turns any classifier's scores into probabilities, by a sigmoid that is fitted on held-out rows.
    pub fn calibrate(mut self) -> Self {
        self.job.calibrate = true;
        self
    }

    /// Chooses, on held-out rows, the probability from which one of two classes is predicted. A classifier
    /// that has no probabilities is [calibrated](Self::calibrate) first.
    pub fn threshold(mut self, rule: ThresholdRule) -> Self {
        self.job.threshold = Some(rule);
        self
    }

    /// Names the class that the [threshold](Self::threshold) is for. The default is the later in sorted order.
    pub fn positive(mut self, label: impl Into<String>) -> Self {
        self.job.positive = Some(label.into());
        self
    }

    /// Sets a factor on the weights of each class's rows.
    pub fn class_weights(mut self, class_weights: ClassWeights<String>) -> Self {
        self.job.class_weights = class_weights;
        self
    }

    /// Sets the kernel, as a [`KernelKind`](crate::KernelKind) or as an `Expression` in which whatever
    /// is left out is learned.
    pub fn kernel(mut self, kernel: impl Into<KernelChoice>) -> Self {
        self.job.kernel.set_kernel(kernel);
        self
    }

    /// Sets how the kernel is represented.
    pub fn basis(mut self, basis: BasisChoice) -> Self {
        self.job.kernel.basis = basis;
        self
    }

    /// Fixes the kernel's bandwidth σ, in the units of the [scaled](Self::scale) columns.
    pub fn sigma(mut self, sigma: f64) -> Self {
        self.job.kernel.sigma = Some(sigma);
        self
    }

    /// Fixes the degree of a polynomial kernel.
    pub fn degree(mut self, degree: u32) -> Self {
        self.job.kernel.degree = Some(degree);
        self
    }

    /// Fixes the penalty λ of ridge or logistic regression, or the noise of a Gaussian process as a
    /// share of its squared amplitude.
    pub fn lambda(mut self, lambda: f64) -> Self {
        self.job.lambda = Some(lambda);
        self
    }

    /// Gives each of a ridge's several targets a λ of its own.
    pub fn lambda_per_target(mut self) -> Self {
        self.job.lambda_per_target = true;
        self
    }

    /// Fits this quantile of the target, such as 0.9.
    pub fn quantile(mut self, quantile: f64) -> Self {
        self.job.quantile = Some(quantile);
        self
    }

    /// Sets the most share of the training rows that a one-class model calls outliers.
    pub fn nu(mut self, nu: f64) -> Self {
        self.job.nu = Some(nu);
        self
    }

    /// Fixes the cost C of an SVM, an SVR or a quantile regression.
    pub fn c(mut self, c: f64) -> Self {
        self.job.c = Some(c);
        self
    }

    /// Sets the error ε that costs an SVR nothing, in the units of the target.
    pub fn epsilon(mut self, epsilon: f64) -> Self {
        self.job.epsilon = Some(epsilon);
        self
    }

    /// Fixes the number of nearest neighbours.
    pub fn neighbors(mut self, neighbors: usize) -> Self {
        self.job.neighbors = Some(neighbors);
        self
    }

    /// Sets the most passes of the perceptron over the rows.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.job.epochs = Some(epochs);
        self
    }

    /// Fits no intercept. Numeric columns are then scaled but not centred.
    pub fn no_intercept(mut self) -> Self {
        self.job.no_intercept = true;
        self
    }

    /// Learns first which columns and directions matter, by ridge whatever the model. Unless a
    /// kernel is named, it also chooses between RBF and Matérn 1/2.
    pub fn learn_metric(mut self) -> Self {
        self.job.learn_metric = true;
        self
    }

    /// Also fits so many resamples at the chosen settings, so that predictions can have percentile
    /// bands. It implies [`intervals`](Self::intervals).
    pub fn bootstrap(mut self, replicates: usize) -> Self {
        self.job.bootstrap = Some(replicates);
        self
    }

    /// Fixes every random choice.
    pub fn seed(mut self, seed: u64) -> Self {
        self.job.seed = seed;
        self
    }

    /// Sets the most memory that the encoded rows and the fit's matrices may take.
    pub fn memory(mut self, budget: Budget) -> Self {
        self.options.budget = budget;
        self
    }

    /// Reports progress and events, and can cancel the fit.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.options.observer = observer;
        self
    }
}
