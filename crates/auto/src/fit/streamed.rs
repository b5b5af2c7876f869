//! Ridge regression on features, from a table that may be sharded or larger than memory.
//!
//! The settings and the basis are chosen on the survey's sample. The second reading then adds each
//! block to the normal equations, and process 0 adds up those of all the shards.

use linfa::dataset::{Dataset, DatasetBase};
use mercer_core::bottom_k::Sampled;
use mercer_kernel_ridge::{NormalEquations, Sums};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use mercer_table::{Encoder, Encoding};
use ndarray::{Array1, Array2, Ix2};
use serde::{Deserialize, Serialize};

use super::reading::{Reading, Shard, Surveyed};
use super::report;
use super::targets::{Targets, Training};
use super::tuning::{Tuned, tune};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::learner::Common;
use crate::model::estimator::Estimator;
use crate::model::fitted::{Model, mapped};
use crate::team::Team;

type Equations = NormalEquations<f64, AnyKernel, AnyBasis, Ix2>;

/// What every process starts its sums from.
#[derive(Serialize, Deserialize)]
struct Start {
    tuned: Tuned,
    lambda: f64,
    /// The sums of no rows, with their basis.
    empty: Equations,
}

/// The model on process 0, and `None` on the others.
pub(super) fn fit(
    reading: &mut Reading,
    team: &impl Team,
    surveyed: &Surveyed,
    common: &Common,
) -> Result<Option<Model>, AutoError> {
    let Reading { job, options, .. } = *reading;
    let observer = &options.observer;
    let table = &surveyed.table;
    let mut encoding = table.encoding.clone();
    encoding.round();

    let own_rows = sampled_rows(surveyed.shard.as_ref(), &encoding)?;
    let start = team.decide(own_rows, |shares| {
        let (sample, origins) = assemble(shares, table.rows, reading.sample_rows());
        let key = (job, common.basis, &sample);
        let (start, was_kept) = team
            .kept(&key, || choose_start(job, common, &encoding, &sample))
            .map_err(|error| {
                // Only its own rows can process 0 find in a file.
                error.located(|row| {
                    surveyed
                        .shard
                        .as_ref()?
                        .sample
                        .examples
                        .rows
                        .place(origins[row])
                })
            })?;
        if was_kept {
            observer.emit(AutoEvent::ReusedSettings);
        }
        Ok(start)
    })?;

    // The blocks are reported, and not the progress within each.
    let ridge = common
        .ridge(&start.tuned.settings.kernel, start.lambda)
        .observer(Default::default());
    let mut equations = start.empty.clone().under(&ridge)?;
    let mut own_sums = None;
    if let Some(shard) = &surveyed.shard {
        let key = (shard.digest, &table.targets, &encoding, &start);
        let (sums, was_kept) = team.kept(&key, || {
            sum_shard(reading, shard, &encoding, &start.tuned, equations.clone())
        })?;
        if was_kept {
            observer.emit(AutoEvent::ReusedSums(reading.source.name().into()));
        }
        own_sums = Some(sums);
    }
    let Some(all_sums) = team.gather(own_sums)? else {
        return Ok(None);
    };
    for sums in all_sums {
        if let Some(sums) = sums? {
            equations.add_sums(&sums)?;
        }
    }

    // Cross-validation from the sums takes weights for copies, and would follow the largest target.
    let can_tune_on_sums = table.targets.len() == 1 && job.columns.weights.is_none();
    if job.lambda.is_none() && table.rows > reading.sample_rows() && can_tune_on_sums {
        observer.emit(AutoEvent::LambdaOnAllRows(equations.tune_lambda()?));
    }
    let model = equations.model()?.clone();
    report::ridge(&model, observer);
    Ok(Some(Model {
        targets: table.targets.clone(),
        encoding,
        metric: start.tuned.metric,
        estimator: Estimator::Ridge(model),
    }))
}

/// A sampled row, encoded.
#[derive(Serialize, Deserialize)]
struct SampledRow {
    member: Sampled,
    record: Vec<f64>,
    targets: Vec<f64>,
    weight: f32,
}

fn sampled_rows(shard: Option<&Shard>, encoding: &Encoding) -> Result<Vec<SampledRow>, AutoError> {
    let Some(Shard { sample, .. }) = shard else {
        return Ok(Vec::new());
    };
    let records = encoding.encode(&sample.examples.rows)?;
    let row_of = |(row, &member): (usize, &Sampled)| SampledRow {
        member,
        record: records.row(row).to_vec(),
        targets: sample.examples.quantities.row(row).to_vec(),
        weight: sample.examples.weights[row] as f32,
    };
    Ok(sample.members.iter().enumerate().map(row_of).collect())
}

/// The sample in the order of its hashes, which no sharding changes, with a repeated row as often as
/// there is room for. Also gives the place of each among the shares, taken one after another.
fn assemble(
    shares: Vec<Vec<SampledRow>>,
    all_rows: usize,
    sample_rows: usize,
) -> (Training, Vec<usize>) {
    let rows: Vec<_> = shares.into_iter().flatten().collect();
    let mut by_hash: Vec<_> = (0..rows.len()).collect();
    by_hash.sort_unstable_by_key(|&index| rows[index].member.hash);
    let most_copies = if all_rows <= sample_rows {
        all_rows
    } else {
        sample_rows / rows.len()
    };
    let copies_of =
        |index: usize| std::iter::repeat_n(index, rows[index].member.count.min(most_copies));
    let order: Vec<_> = by_hash.into_iter().flat_map(copies_of).collect();

    let matrix_of = |part: fn(&SampledRow) -> &Vec<f64>| {
        Array2::from_shape_fn((order.len(), part(&rows[0]).len()), |(row, column)| {
            part(&rows[order[row]])[column]
        })
    };
    let sample = Training {
        records: matrix_of(|row| &row.record),
        targets: Targets::Quantities(matrix_of(|row| &row.targets)),
        weights: order
            .iter()
            .map(|&index| rows[index].weight)
            .collect::<Array1<_>>(),
    };
    (sample, order)
}

fn choose_start(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    sample: &Training,
) -> Result<Start, AutoError> {
    let tuned = tune(job, common, encoding, sample)?;
    let lambda = tuned.ridge_lambda().expect("only ridge is streamed");
    let records = mapped(tuned.metric.as_ref(), sample.records.clone())?;
    let Targets::Quantities(targets) = &sample.targets else {
        unreachable!("only regressions are streamed")
    };
    let empty = common
        .ridge(&tuned.settings.kernel, lambda)
        .normal_equations(&DatasetBase::new(records, targets.view()))?;
    Ok(Start {
        tuned,
        lambda,
        empty,
    })
}

fn sum_shard(
    reading: &mut Reading,
    shard: &Shard,
    encoding: &Encoding,
    tuned: &Tuned,
    mut equations: Equations,
) -> Result<Sums, AutoError> {
    let mut encoder = Encoder::new(encoding);
    reading.for_each_block("fitting", shard.rows, |examples| {
        let weights = examples.dataset_weights();
        let mut first = 0;
        for piece in examples.rows.pieces(encoding.rows_at_once()) {
            let rows = first..first + piece.len();
            first = rows.end;
            let targets = examples
                .quantities
                .slice(ndarray::s![rows.clone(), ..])
                .to_owned();
            let add = |records| -> Result<(), AutoError> {
                let batch = Dataset::new(mapped(tuned.metric.as_ref(), records)?, targets);
                Ok(equations
                    .add(&batch.with_weights(weights.slice(ndarray::s![rows]).to_owned()))?)
            };
            add(encoder.encode(&piece)?).map_err(|error| error.located(|row| piece.place(row)))?;
        }
        Ok(())
    })?;
    encoder.report_cells(&reading.options.observer);
    Ok(equations.sums()?)
}
