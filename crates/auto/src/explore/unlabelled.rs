//! What embedding and clustering share: rows without a target, and a kernel that cannot be tuned.

use mercer_core::Observer;
use mercer_estimator::Options;
use mercer_kernels::{AnyKernel, BandwidthRange};
use mercer_random_features::AnyBasis;
use mercer_table::{Encoded, Selection, Table, TargetKind};
use ndarray::Array2;

use crate::basis::{GramUse, Workload};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::kernel::{DEFAULT_DEGREE, KernelKind, with_sigma};
use crate::kernel_options::KernelOptions;
use crate::written::draft::{Bandwidths, Draft};
use crate::written::text::text_of;

/// Every row of a table, encoded.
pub(super) fn encode(
    table: &Table,
    columns: &Selection,
    options: &Options,
) -> Result<Encoded, AutoError> {
    if !columns.targets.is_empty() || columns.weights.is_some() {
        return Err(AutoError::unsuited(
            "embedding and clustering take no target and no weights",
        ));
    }
    if table.is_empty() {
        return Err(AutoError::unsuited("the table has no rows"));
    }
    let encoded = Encoded::of(
        table,
        columns,
        TargetKind::Quantities,
        options.budget,
        &options.observer,
    )?;
    options.observer.emit(AutoEvent::Read {
        rows: table.len(),
        features: encoded.encoding.feature_names().len(),
    });
    Ok(encoded)
}

/// The kernel as given, with the median distance for its bandwidth or 2 for its degree. In an
/// expression, each part of a sum also gets the factor that makes it 1 between equal rows.
pub(crate) fn kernel(
    given: &KernelOptions,
    encoded: &Encoded,
    observer: &Observer,
) -> Result<AnyKernel, AutoError> {
    let records = &encoded.records;
    if let Some(text) = &given.expression {
        let draft = Draft::new(text, &encoded.encoding, Bandwidths::Common)?;
        let kernel = draft.scaled_to(records.view())?;
        if !draft.open.is_empty() {
            observer.emit(AutoEvent::KernelChosen(text_of(&kernel, &encoded.encoding)));
        }
        return Ok(kernel);
    }
    if given.family() == KernelKind::Polynomial && given.degree.is_none() {
        observer.emit(AutoEvent::DefaultDegree(DEFAULT_DEGREE));
    }
    let kernel = given.family().kernel(
        given.sigma.unwrap_or(1.0),
        given.degree.unwrap_or(DEFAULT_DEGREE),
    );
    if !given.leaves_sigma_open() {
        return Ok(kernel);
    }
    let sigma = BandwidthRange::of(&kernel, records)?.median;
    observer.emit(AutoEvent::MedianBandwidth(sigma));
    Ok(with_sigma(&kernel, sigma))
}

/// The basis for a method that multiplies by the Gram matrix many times.
pub(super) fn basis(
    given: &KernelOptions,
    kernel: &AnyKernel,
    records: &Array2<f64>,
    seed: u64,
    options: &Options,
) -> AnyBasis {
    let workload = Workload {
        kernel,
        rows: records.nrows(),
        columns: records.ncols(),
        gram_use: GramUse::Iterate,
    };
    given.basis.resolve(&workload, options).basis(seed)
}
