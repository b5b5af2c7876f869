//! The one-class fit, which has no target and so nothing to tune by.

use linfa::DatasetBase;
use linfa::traits::Fit;
use mercer_estimator::Options;
use mercer_kernel_svm::OneClassSvm;
use mercer_kernels::BandwidthRange;
use mercer_table::{Encoded, Scale, Table, TargetKind};

use crate::basis::Workload;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::explore::unlabelled;
use crate::job::Job;
use crate::kernel::with_sigma;
use crate::model::any::AnyClassifier;
use crate::model::estimator::Estimator;
use crate::model::fitted::Model;
use crate::model::novelty::Novelty;

/// A kernel as wide as the median distance would join separate clumps of rows into one region.
const SHARE_OF_MEDIAN: f64 = 0.5;

pub(super) fn fit(job: &Job, options: &Options, table: &Table) -> Result<Model, AutoError> {
    // Such a kernel parts the rows from the origin, which standardising puts in their midst.
    if !job.kernel.family().has_bandwidth() && job.columns.scale == Scale::Standardised {
        return Err(AutoError::unsuited(
            "`model` one-class needs a `kernel` that falls with distance, such as rbf, unless you add `no-scale`",
        ));
    }
    let observer = &options.observer;
    let encoded = Encoded::of(
        table,
        &job.columns,
        TargetKind::Quantities,
        options.budget,
        observer,
    )?;
    let (rows, columns) = encoded.records.dim();
    observer.emit(AutoEvent::Read {
        rows,
        features: encoded.encoding.feature_names().len(),
    });

    let kernel = if job.kernel.leaves_sigma_open() {
        let family = job.kernel.candidates().remove(0);
        let sigma = SHARE_OF_MEDIAN * BandwidthRange::of(&family, &encoded.records)?.median;
        observer.emit(AutoEvent::HalfMedianBandwidth(sigma));
        with_sigma(&family, sigma)
    } else {
        unlabelled::kernel(&job.kernel, &encoded, observer)?
    };
    let workload = Workload {
        kernel: &kernel,
        rows,
        columns,
        gram_use: job.model().gram_use(),
    };
    let basis = job.kernel.basis.resolve(&workload, options).basis(job.seed);
    let mut params = OneClassSvm::params(kernel)
        .basis(basis)
        .memory(options.budget)
        .observer(observer.clone());
    if let Some(nu) = job.nu {
        params = params.nu(nu);
    }

    let data =
        DatasetBase::from(encoded.records.view()).with_weights(encoded.examples.dataset_weights());
    let svm = params
        .fit(&data)
        .map_err(|error| AutoError::from(error).located(|row| encoded.examples.rows.place(row)))?;
    observer.emit(AutoEvent::SupportVectors(svm.support().len()));
    Ok(Model {
        targets: Vec::new(),
        encoding: encoded.encoding,
        metric: None,
        estimator: Estimator::Classifier(AnyClassifier::OneClass(Novelty::new(svm))),
        error_bars: Default::default(),
        time: None,
        sparse: None,
    })
}
