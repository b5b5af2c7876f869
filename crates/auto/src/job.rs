//! The description of a fit.

use linfa::ParamGuard;
use mercer_bootstrap::Bootstrap;
use mercer_compose::ThresholdRule;
use mercer_core::{ClassWeights, CoreError};
use mercer_table::{Scale, Selection, TargetKind, TargetLook};
use serde::{Deserialize, Serialize};

use crate::basis::{BasisChoice, GramUse};
use crate::error::AutoError;
use crate::kernel_options::KernelOptions;

const NO_CLASSES: &str = "`model` gp predicts numbers, and not classes; for probabilities of classes, use `model` logistic";

/// A family of estimators.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ModelKind {
    /// A blend of kernel models that each learn their own kernel, for regression or for classes with
    /// probabilities. It has no settings but its effort.
    Auto,
    /// Kernel ridge, which is a classifier if the target is text or has two values.
    Ridge,
    /// The averaged perceptron, a classifier.
    Perceptron,
    /// Logistic regression, a classifier with probabilities.
    Logistic,
    /// A support vector classifier.
    Svm,
    /// Support vector regression.
    Svr,
    /// Nearest neighbours, which classify text, two values or a few whole numbers.
    Knn,
    /// Gaussian process regression, which learns a length scale for each column and has intervals
    /// without a bootstrap.
    Gp,
    /// Quantile regression by the pinball loss.
    Quantile,
    /// The one-class SVM, which has no target, and labels each row `inlier` or `outlier`.
    OneClass,
}

impl ModelKind {
    /// The name of the family in lower case, such as `svm`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Ridge => "ridge",
            Self::Perceptron => "perceptron",
            Self::Logistic => "logistic",
            Self::Svm => "svm",
            Self::Svr => "svr",
            Self::Knn => "knn",
            Self::Gp => "gp",
            Self::Quantile => "quantile",
            Self::OneClass => "one-class",
        }
    }

    /// The one task that the family can do, unless it can do both.
    pub(crate) fn task(self) -> Option<Task> {
        match self {
            Self::Auto | Self::Ridge | Self::Knn => None,
            Self::Svr | Self::Gp | Self::Quantile => Some(Task::Regress),
            Self::Perceptron | Self::Logistic | Self::Svm | Self::OneClass => Some(Task::Classify),
        }
    }

    pub(crate) fn gram_use(self) -> GramUse {
        match self {
            Self::Ridge => GramUse::Solve,
            Self::Logistic => GramUse::Iterate,
            Self::Perceptron | Self::Svm | Self::Svr | Self::Quantile | Self::OneClass => {
                GramUse::Select
            }
            Self::Auto | Self::Knn => GramUse::Nothing,
            Self::Gp => GramUse::Factorise,
        }
    }
}

/// Whether the target is a class or a quantity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// Predict a label.
    Classify,
    /// Predict a number.
    Regress,
}

/// Everything that decides which model a table gives. Whatever is `None` is tuned or has a default.
///
/// [`Auto`](crate::Auto) builds one. It can be saved with serde, and it is what the processes of a
/// cluster compare and what their kept work is filed under.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// The targets, the weights and the features.
    pub columns: Selection,
    /// The family of the estimator. [`Job::model`] says what it is by default.
    pub model: Option<ModelKind>,
    /// How much time the `auto` model spends, as a multiple of the usual.
    pub effort: Option<f64>,
    /// Whether to classify or regress. By default the model decides, or else the target.
    pub task: Option<Task>,
    /// The kernel and its basis.
    pub kernel: KernelOptions,
    /// The penalty λ of ridge or logistic regression, or the relative noise of a Gaussian process.
    pub lambda: Option<f64>,
    /// Whether each of a ridge's targets gets a λ of its own.
    pub lambda_per_target: bool,
    /// The quantile that `quantile` fits. The default is 0.5.
    pub quantile: Option<f64>,
    /// The most share of the training rows that `one-class` calls outliers. The default is 0.05.
    pub nu: Option<f64>,
    /// The cost C of an SVM, an SVR or a quantile regression.
    pub c: Option<f64>,
    /// The error ε that costs an SVR nothing. The default is a tenth of the target's deviation.
    pub epsilon: Option<f64>,
    /// The number of nearest neighbours.
    pub neighbors: Option<usize>,
    /// The most passes of the perceptron. The default is 10.
    pub epochs: Option<usize>,
    /// Whether the intercept is left out.
    pub no_intercept: bool,
    /// A factor on the weights of each class's rows.
    pub class_weights: ClassWeights<String>,
    /// The number of resamples to fit as well, so that predictions can have confidence bands.
    pub bootstrap: Option<usize>,
    /// The mean length of the blocks that a series is resampled in. By default it is chosen from the errors.
    pub block: Option<usize>,
    /// Whether error bars are wanted even where they would be skipped: prediction intervals when nothing is
    /// tuned, and confidence bands without a bootstrap.
    pub intervals: bool,
    /// Whether a classifier's scores are turned into probabilities, on held-out rows.
    pub calibrate: bool,
    /// How a classifier of two classes chooses the probability from which it predicts the positive one.
    pub threshold: Option<ThresholdRule>,
    /// The label that the threshold is for. The default is the later of the two in sorted order.
    pub positive: Option<String>,
    /// Whether to learn first which columns and directions matter.
    pub learn_metric: bool,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Job {
    /// The family of the estimator. If none is named it is `auto`, unless the job has several targets
    /// or an option that `auto` does not take, such as a kernel or a λ. It is then ridge, or `quantile` if a
    /// quantile is given.
    pub fn model(&self) -> ModelKind {
        if self.model.is_none() && self.quantile.is_some() {
            return ModelKind::Quantile;
        }
        let suits_auto = self.option_foreign_to_auto().is_none() && self.columns.targets.len() <= 1;
        self.model.unwrap_or(if suits_auto {
            ModelKind::Auto
        } else {
            ModelKind::Ridge
        })
    }

    /// The first option that is given and that `auto` chooses for itself.
    fn option_foreign_to_auto(&self) -> Option<&'static str> {
        let kernel = &self.kernel;
        let options = [
            (
                "kernel",
                kernel.kind.is_some() || kernel.expression.is_some(),
            ),
            ("sigma", kernel.sigma.is_some()),
            ("degree", kernel.degree.is_some()),
            ("basis", kernel.basis != BasisChoice::Auto),
            ("lambda", self.lambda.is_some()),
            ("lambda-per-target", self.lambda_per_target),
            ("no-intercept", self.no_intercept),
            ("no-scale", self.columns.scale != Scale::Standardised),
            ("learn-metric", self.learn_metric),
        ];
        options
            .into_iter()
            .find(|&(_, is_given)| is_given)
            .map(|(option, _)| option)
    }

    /// Refuses whatever can be refused without the table: options that the model would ignore, that
    /// contradict each other, or that are out of range.
    pub fn check(&self) -> Result<(), AutoError> {
        self.check_applicable()?;
        if self.model() == ModelKind::Gp {
            self.check_process()?;
        }
        if self.learn_metric && self.kernel.expression.is_some() {
            return Err(AutoError::unsuited(
                "`learn-metric` mixes the columns, so it takes only a `kernel` that is named, and no expression",
            ));
        }
        if let (Some(own), Some(asked)) = (self.model().task(), self.task)
            && own != asked
        {
            return Err(AutoError::unsuited("this `model` cannot do that `task`"));
        }
        self.check_dependence()?;
        self.check_decision()?;
        if self.model() == ModelKind::OneClass {
            self.check_one_class()?;
        }
        let needs_one_lambda =
            self.lambda.is_some() || self.bootstrap.is_some() || self.has_dependent_rows();
        if self.lambda_per_target && (needs_one_lambda || self.columns.targets.len() < 2) {
            return Err(AutoError::unsuited(
                "`lambda-per-target` needs several targets, and takes no `lambda`, `bootstrap`, `groups` or `time`",
            ));
        }
        if let Some(quantile) = self.quantile {
            CoreError::require(
                quantile > 0.0 && quantile < 1.0,
                "`quantile`",
                quantile,
                "between 0 and 1, such as 0.9",
            )?;
        }
        if let Some(replicates) = self.bootstrap {
            Bootstrap::params(()).replicates(replicates).check()?;
        }
        if let Some(lambda) = self.lambda {
            CoreError::require(
                (0.0..f64::INFINITY).contains(&lambda),
                "lambda",
                lambda,
                "finite and not negative",
            )?;
        }
        if let Some(effort) = self.effort {
            CoreError::require(
                (0.01..=100.0).contains(&effort),
                "effort",
                effort,
                "from 0.01 to 100",
            )?;
        }
        self.class_weights.check()?;
        Ok(self.kernel.check()?)
    }

    fn check_dependence(&self) -> Result<(), AutoError> {
        let Selection { groups, time, .. } = &self.columns;
        let refusal = if groups.is_some() && time.is_some() {
            "give `groups` if new rows will come from new groups, or `time` if they will come later, but not both"
        } else if self.learn_metric && self.has_dependent_rows() {
            "`learn-metric` needs independent rows; with `groups` or `time`, use `model` auto, which learns its own"
        } else if self.block.is_some() && (time.is_none() || self.bootstrap.is_none()) {
            "`block` applies only to a `bootstrap` with `time`"
        } else {
            return Ok(());
        };
        Err(AutoError::unsuited(refusal))
    }

    fn check_one_class(&self) -> Result<(), AutoError> {
        let needs_target = [
            ("target", !self.columns.targets.is_empty()),
            ("task", self.task.is_some()),
            ("class-weights", self.has_class_weights()),
            ("groups", self.columns.groups.is_some()),
            ("time", self.columns.time.is_some()),
            ("bootstrap", self.bootstrap.is_some()),
            ("intervals", self.intervals),
            ("calibrate", self.calibrate),
            ("threshold", self.threshold.is_some()),
            ("learn-metric", self.learn_metric),
        ];
        match needs_target.into_iter().find(|&(_, is_given)| is_given) {
            Some((option, _)) => Err(AutoError::Inapplicable {
                option,
                model: self.model().name(),
            }),
            None => Ok(()),
        }
    }

    fn check_decision(&self) -> Result<(), AutoError> {
        if let Some(ThresholdRule::At(probability)) = self.threshold {
            CoreError::require(
                probability > 0.0 && probability < 1.0,
                "`threshold`",
                probability,
                "a probability between 0 and 1",
            )?;
        }
        if self.positive.is_some() && self.threshold.is_none() {
            return Err(AutoError::unsuited(
                "`positive` applies only to a `threshold`",
            ));
        }
        if self.has_decision() && self.bootstrap.is_some() {
            return Err(AutoError::unsuited(
                "the replicates of a `bootstrap` keep their own scores, so it takes no `calibrate` or `threshold`",
            ));
        }
        Ok(())
    }

    /// Whether a classifier is asked for a calibration or a threshold.
    pub(crate) fn has_decision(&self) -> bool {
        self.calibrate || self.threshold.is_some()
    }

    pub(crate) fn has_dependent_rows(&self) -> bool {
        self.columns.groups.is_some() || self.columns.time.is_some()
    }

    /// Whether confidence bands are asked for.
    pub(crate) fn wants_bands(&self) -> bool {
        self.intervals || self.bootstrap.is_some()
    }

    /// Whether the fit is calibrated. One that tunes nothing is meant to be quick, and is so only if asked.
    pub(crate) fn is_calibrated(&self) -> bool {
        let is_estimator_open = match self.model() {
            ModelKind::Auto | ModelKind::Gp => true,
            ModelKind::Ridge | ModelKind::Logistic => self.lambda.is_none(),
            ModelKind::Svm | ModelKind::Svr | ModelKind::Quantile => self.c.is_none(),
            ModelKind::Knn => self.neighbors.is_none(),
            ModelKind::Perceptron | ModelKind::OneClass => false,
        };
        let is_kernel_open = self.kernel.expression.is_some()
            || self.kernel.leaves_sigma_open()
            || self.kernel.candidates().len() > 1;
        self.wants_bands()
            || self.has_decision()
            || self.learn_metric
            || is_estimator_open
            || (is_kernel_open && self.model() != ModelKind::Knn)
    }

    /// Refuses what a Gaussian process cannot do, and says what serves instead.
    fn check_process(&self) -> Result<(), AutoError> {
        let refusal = if self.task == Some(Task::Classify) {
            NO_CLASSES
        } else if self.bootstrap.is_some() {
            "`model` gp takes no `bootstrap`: it has intervals of its own, which predict gives with `level`"
        } else if self.learn_metric {
            "`model` gp takes no `learn-metric`: it learns a length scale for each column by itself"
        } else if matches!(self.kernel.basis, BasisChoice::Knn(_)) {
            "`model` gp has no variance on `basis` knn; choose exact, nystroem or fourier"
        } else if self.lambda == Some(0.0) {
            "`model` gp needs a `lambda` above 0; for exact observations, try 1e-10"
        } else {
            return Ok(());
        };
        Err(AutoError::unsuited(refusal))
    }

    fn check_applicable(&self) -> Result<(), AutoError> {
        use ModelKind::{Auto, Gp, Knn, Logistic, OneClass, Perceptron, Quantile, Ridge, Svm, Svr};

        let require = |option, is_given: bool, models: &[ModelKind]| {
            if is_given && !models.contains(&self.model()) {
                return Err(AutoError::Inapplicable {
                    option,
                    model: self.model().name(),
                });
            }
            Ok(())
        };
        let with_intercept = [Ridge, Perceptron, Logistic, Svm, Svr, Gp, Quantile];
        let has_features = !matches!(self.kernel.basis, BasisChoice::Auto | BasisChoice::Exact);
        if let (Auto, Some(option)) = (self.model(), self.option_foreign_to_auto()) {
            return require(option, true, &[]);
        }
        require("effort", self.effort.is_some(), &[Auto])?;
        require("lambda", self.lambda.is_some(), &[Ridge, Logistic, Gp])?;
        require("lambda-per-target", self.lambda_per_target, &[Ridge])?;
        require("c", self.c.is_some(), &[Svm, Svr, Quantile])?;
        require("quantile", self.quantile.is_some(), &[Quantile])?;
        require("nu", self.nu.is_some(), &[OneClass])?;
        require("epsilon", self.epsilon.is_some(), &[Svr])?;
        require("neighbors", self.neighbors.is_some(), &[Knn])?;
        require("epochs", self.epochs.is_some(), &[Perceptron])?;
        require(
            "basis",
            has_features && self.model() != OneClass,
            &with_intercept,
        )?;
        require("no-intercept", self.no_intercept, &with_intercept)
    }

    fn has_class_weights(&self) -> bool {
        self.class_weights != ClassWeights::Equal
    }

    /// Whether a few whole numbers that repeat are taken for classes.
    fn classifies_codes(&self) -> bool {
        self.model() == ModelKind::Knn || self.has_class_weights() || self.has_decision()
    }

    /// The task, if the model or the user has decided it.
    pub(crate) fn given_task(&self) -> Option<Task> {
        self.model().task().or(self.task)
    }

    /// Whether two numbers are taken for classes. A classifier has only one target.
    fn classifies_two_values(&self) -> bool {
        self.columns.targets.len() == 1
    }

    /// Whether the rows so far show how the target is read, so that the rest need not be looked at.
    pub(crate) fn is_settled_by(&self, look: &TargetLook) -> bool {
        let may_classify_numbers = match self.given_task() {
            Some(task) => task == Task::Classify,
            None => {
                self.classifies_codes()
                    || (look.may_be_two_values() && self.classifies_two_values())
            }
        };
        look.is_mostly_words() || !(look.is_empty() || may_classify_numbers)
    }

    /// How the target is read, given how it looks.
    pub(crate) fn target_kind(&self, look: &TargetLook) -> Result<TargetKind, AutoError> {
        if self.model() == ModelKind::Gp && look.is_mostly_words() {
            return Err(AutoError::unsuited(NO_CLASSES));
        }
        let has_classes = look.is_mostly_words()
            || (look.is_few_codes() && self.classifies_codes())
            || (look.is_two_values() && self.classifies_two_values());
        let by_look = if has_classes {
            Task::Classify
        } else {
            Task::Regress
        };
        match self.given_task().unwrap_or(by_look) {
            Task::Classify => Ok(look.as_labels()),
            Task::Regress if self.has_class_weights() => Err(AutoError::unsuited(
                "`class-weights` applies only to a classifier",
            )),
            Task::Regress if self.has_decision() => Err(AutoError::unsuited(
                "`calibrate` and `threshold` apply only to a classifier",
            )),
            Task::Regress => Ok(TargetKind::Quantities),
        }
    }
}
