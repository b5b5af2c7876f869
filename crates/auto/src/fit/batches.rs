//! A shard's rows as encoded batches.

use std::ops::Range;

use linfa::Dataset;
use mercer_kernel_ridge::{LearnedMetric, NormalEquations};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use mercer_table::Examples;
use mercer_table::{Encoder, Encoding};
use ndarray::Array2;
use ndarray::{Ix2, s};

use super::reading::Reading;
use super::targets::Quantities;
use crate::error::AutoError;
use crate::model::fitted::mapped;

pub(super) type Equations = NormalEquations<f64, AnyKernel, AnyBasis, Ix2>;

pub(super) struct Batches<'a> {
    /// The number of rows that the shard should have.
    pub(super) rows: usize,
    pub(super) encoding: &'a Encoding,
    pub(super) metric: Option<&'a LearnedMetric>,
}

impl<'a> Batches<'a> {
    /// Reads the shard again, and calls `add` on each batch. The encoder knows what it met in the cells.
    pub(super) fn for_each(
        &self,
        reading: &mut Reading,
        stage: &'static str,
        mut add: impl FnMut(&Quantities) -> Result<(), AutoError> + Send,
    ) -> Result<Encoder<'a>, AutoError> {
        self.for_each_piece(reading, stage, |records, examples, rows| {
            let targets = examples.quantities.slice(s![rows.clone(), ..]).to_owned();
            let weights = examples.weights[rows]
                .iter()
                .map(|&weight| weight as f32)
                .collect();
            add(&Dataset::new(records, targets).with_weights(weights))
        })
    }

    /// Reads the shard again. `add` is given some encoded records, a block of examples, and their rows in it.
    pub(super) fn for_each_piece(
        &self,
        reading: &mut Reading,
        stage: &'static str,
        mut add: impl FnMut(Array2<f64>, &Examples, Range<usize>) -> Result<(), AutoError> + Send,
    ) -> Result<Encoder<'a>, AutoError> {
        let mut encoder = Encoder::new(self.encoding);
        if self.rows == 0 {
            return Ok(encoder);
        }
        reading.for_each_block(stage, self.rows, |examples| {
            let mut first = 0;
            for piece in examples.rows.pieces(self.encoding.rows_at_once()) {
                let rows = first..first + piece.len();
                first = rows.end;
                mapped(self.metric, encoder.encode(&piece)?)
                    .and_then(|records| add(records, &examples, rows))
                    .map_err(|error| error.located(|row| piece.place(row)))?;
            }
            Ok(())
        })?;
        Ok(encoder)
    }
}
