//! The sample of all the shards, on which a streamed fit chooses its settings.

use mercer_core::bottom_k::Sampled;
use mercer_table::Encoding;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::reading::Shard;
use super::targets::{Targets, Training};
use crate::dependence::Dependence;
use crate::error::AutoError;

/// A sampled row, encoded.
#[derive(Serialize, Deserialize)]
pub(super) struct SampledRow {
    member: Sampled,
    record: Vec<f64>,
    targets: Vec<f64>,
    /// It is `None` for a regression.
    label: Option<String>,
    weight: f32,
}

pub(super) fn sampled_rows(
    shard: Option<&Shard>,
    encoding: &Encoding,
) -> Result<Vec<SampledRow>, AutoError> {
    let Some(Shard { sample, .. }) = shard else {
        return Ok(Vec::new());
    };
    let records = encoding.encode(&sample.examples.rows)?;
    let row_of = |(row, &member): (usize, &Sampled)| SampledRow {
        member,
        record: records.row(row).to_vec(),
        targets: if sample.examples.labels.is_empty() {
            sample.examples.quantities.row(row).to_vec()
        } else {
            Vec::new()
        },
        label: sample.examples.labels.get(row).cloned(),
        weight: sample.examples.weights[row] as f32,
    };
    Ok(sample.members.iter().enumerate().map(row_of).collect())
}

/// The sample in the order of its hashes, which no sharding changes, with a repeated row as often as
/// there is room for. Also gives the place of each among the shares, taken one after another.
pub(super) fn assemble(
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
    let labels: Option<Array1<String>> = order
        .iter()
        .map(|&index| rows[index].label.clone())
        .collect();
    let sample = Training {
        records: matrix_of(|row| &row.record),
        targets: labels.map_or_else(
            || Targets::Quantities(matrix_of(|row| &row.targets)),
            Targets::Labels,
        ),
        weights: order
            .iter()
            .map(|&index| rows[index].weight)
            .collect::<Array1<_>>(),
        dependence: Dependence::Independent,
    };
    (sample, order)
}
