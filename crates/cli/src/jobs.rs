//! From the arguments to the library's descriptions of a job.

use std::path::Path;

use crate::args::RowArgs;
use mercer::auto::{
    Arms, BandKind, ClusterJob, ClusterMethod, Coverage, EmbedJob, Ends, IntervalJob, Job,
    KernelOptions, Model, ModelKind, Predictor, Resampling, Task,
};
use mercer::auto::{AutoError, Scoring};
use mercer::bootstrap::Method;
use mercer::core::CoreError;
use mercer::kernels::Budget;
use mercer::table::{ReadOptions, Scale, Selection, Source, TableError};
use mercer::table::{SparseTable, Table};

use crate::args::{
    BandName, BoundName, ClusterArgs, ClusterMethodName, EmbedArgs, InputArgs, IntervalArgs,
    JobArgs, KernelArgs, MethodName, ModelName, PredictArgs, ReadingArgs, TaskName,
};

impl ReadingArgs {
    pub fn open(&self, path: &Path) -> Result<Source, TableError> {
        if SparseTable::is_named_as_one(path) {
            return Err(CoreError::Unsuited("this needs a table; sparse rows are only for fit, and for predict and score with a model of sparse rows").into());
        }
        let mut options = ReadOptions::default().na(&self.na);
        if let Some(delimiter) = self.delimiter {
            options = options.delimiter(delimiter);
        }
        if let Some(mark) = self.decimal {
            options = options.decimal(mark);
        }
        if let Some(line) = self.header_row {
            options = options.header_row(line);
        }
        if let Some(label) = &self.encoding {
            options = options.encoding(label);
        }
        Ok(Source::open(path)?.options(options))
    }

    /// The whole of a file that a model is to read.
    pub fn read_for(&self, model: &Model, path: &Path) -> Result<Table, AutoError> {
        Ok(self
            .source_for(model, path)?
            .expecting(model.encoding().feature_names())
            .read()?)
    }

    /// A file that a model is to read. Sparse rows are turned into the model's features.
    pub fn source_for(&self, model: &Model, path: &Path) -> Result<Source, AutoError> {
        if model.takes_sparse_rows() {
            if !SparseTable::is_named_as_one(path) {
                return Err(CoreError::Unsuited("this model is of sparse rows, so it needs a file that ends in .svm, .libsvm or .svmlight").into());
            }
            return Ok(model.table_of(&SparseTable::read(path)?)?.into());
        }
        Ok(self.open(path)?)
    }
}

impl InputArgs {
    fn selection(&self) -> Selection {
        Selection {
            features: self.features.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            scale: if self.no_scale {
                Scale::AsGiven
            } else {
                Scale::Standardised
            },
            ..Selection::default()
        }
    }
}

impl KernelArgs {
    fn options(&self) -> KernelOptions {
        let mut options = KernelOptions {
            sigma: self.sigma,
            degree: self.degree,
            basis: self.basis,
            ..KernelOptions::default()
        };
        if let Some(kernel) = &self.kernel {
            options.set_kernel(kernel.clone());
        }
        options
    }

    pub fn budget(&self) -> Budget {
        self.memory
            .map_or_else(Budget::default, |size| Budget::bytes(size.as_u64()))
    }
}

impl RowArgs {
    pub fn applied_to(&self, scoring: Scoring) -> Scoring {
        Scoring {
            groups: self.groups.clone(),
            weights: self.weights.clone(),
            positive: self.positive.clone(),
            seed: self.seed,
            ..scoring
        }
    }
}

impl JobArgs {
    pub fn job(&self) -> Job {
        Job {
            columns: Selection {
                targets: self.target.clone(),
                weights: self.weights.clone(),
                groups: self.groups.clone(),
                time: self.time.clone(),
                ..self.input.selection()
            },
            model: self.model.map(Into::into),
            effort: self.effort,
            task: self.task.map(Into::into),
            kernel: self.kernel.options(),
            lambda: self.lambda,
            lambda_per_target: self.lambda_per_target,
            quantile: self.quantile,
            nu: self.nu,
            c: self.c,
            epsilon: self.epsilon,
            neighbors: self.neighbors,
            epochs: self.epochs,
            no_intercept: self.no_intercept,
            class_weights: self.class_weights.clone().unwrap_or_default(),
            bootstrap: self.bootstrap,
            block: self.block,
            intervals: self.intervals,
            calibrate: self.calibrate,
            threshold: self.threshold,
            positive: self.positive.clone(),
            learn_metric: self.learn_metric,
            seed: self.kernel.seed,
        }
    }
}

impl PredictArgs {
    /// The model with the error bars that were asked for.
    pub fn predictor<'a>(&self, model: &'a Model) -> Predictor<'a> {
        let mut predictor = model.predictor();
        if let Some(level) = self.level {
            predictor = predictor.level(level);
        }
        if let Some(band) = self.band {
            predictor = predictor.band(band.into());
        }
        if let Some(label) = &self.class {
            predictor = predictor.class(label);
        }
        if self.per_class {
            predictor = predictor.coverage(Coverage::PerClass);
        }
        predictor
    }
}

impl EmbedArgs {
    pub fn job(&self) -> EmbedJob {
        EmbedJob {
            columns: self.input.selection(),
            kernel: self.kernel.options(),
            components: self.components,
            seed: self.kernel.seed,
        }
    }
}

impl ClusterArgs {
    pub fn job(&self) -> ClusterJob {
        ClusterJob {
            columns: self.input.selection(),
            kernel: self.kernel.options(),
            method: self.method.into(),
            clusters: self.clusters,
            neighbors: self.neighbors,
            seed: self.kernel.seed,
        }
    }
}

impl IntervalArgs {
    pub fn job(&self) -> IntervalJob {
        IntervalJob {
            statistic: self.statistic,
            columns: self.column.clone(),
            arms: self.arms(),
            method: self.method.map(Into::into),
            level: self.level,
            ends: self.bound.map_or(Ends::Both, Into::into),
            replicates: self.replicates,
            resampling: self.resampling(),
            seed: self.seed,
        }
    }

    fn arms(&self) -> Arms {
        match &self.arms {
            Some(name) => Arms::Labelled(name.clone()),
            None if self.paired => Arms::Paired,
            None if self.unpaired => Arms::Unpaired,
            None => Arms::ByShape,
        }
    }

    /// Clap lets through the options of only one scheme.
    fn resampling(&self) -> Resampling {
        if let Some(name) = &self.strata {
            Resampling::Strata(name.clone())
        } else if let Some(name) = &self.groups {
            Resampling::Groups(name.clone())
        } else if self.block.is_some() || self.time.is_some() {
            Resampling::Blocks {
                length: self.block.flatten(),
                time: self.time.clone(),
            }
        } else {
            Resampling::Rows
        }
    }
}

impl From<ModelName> for ModelKind {
    fn from(name: ModelName) -> Self {
        match name {
            ModelName::Auto => Self::Auto,
            ModelName::Ridge => Self::Ridge,
            ModelName::Perceptron => Self::Perceptron,
            ModelName::Logistic => Self::Logistic,
            ModelName::Svm => Self::Svm,
            ModelName::Svr => Self::Svr,
            ModelName::Knn => Self::Knn,
            ModelName::Gp => Self::Gp,
            ModelName::Quantile => Self::Quantile,
            ModelName::OneClass => Self::OneClass,
        }
    }
}

impl From<TaskName> for Task {
    fn from(name: TaskName) -> Self {
        match name {
            TaskName::Classify => Self::Classify,
            TaskName::Regress => Self::Regress,
        }
    }
}

impl From<ClusterMethodName> for ClusterMethod {
    fn from(name: ClusterMethodName) -> Self {
        match name {
            ClusterMethodName::Spectral => Self::Spectral,
            ClusterMethodName::Kmeans => Self::KMeans,
        }
    }
}

impl From<BandName> for BandKind {
    fn from(name: BandName) -> Self {
        match name {
            BandName::Pointwise => Self::Pointwise,
            BandName::Simultaneous => Self::Simultaneous,
            BandName::Prediction => Self::Prediction,
            BandName::Percentile => Self::Percentile,
        }
    }
}

impl From<MethodName> for Method {
    fn from(name: MethodName) -> Self {
        match name {
            MethodName::Bca => Self::Bca,
            MethodName::Percentile => Self::Percentile,
            MethodName::Basic => Self::Basic,
            MethodName::Normal => Self::Normal,
            MethodName::Studentised => Self::Studentised,
        }
    }
}

impl From<BoundName> for Ends {
    fn from(name: BoundName) -> Self {
        match name {
            BoundName::Lower => Self::Lower,
            BoundName::Upper => Self::Upper,
        }
    }
}
