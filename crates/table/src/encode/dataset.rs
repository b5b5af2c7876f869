//! A table as a linfa `Dataset`.

use linfa::Dataset;
use mercer_core::bottom_k::BottomK;
use mercer_core::{CoreError, Observer};
use mercer_linalg::Budget;
use ndarray::{Array1, Array2, Axis, Ix1, Ix2};

use super::encoder::Encoder;
use super::encoding::Encoding;
use super::examples::{ExampleReader, Examples, TargetKind};
use super::learn::{BlankCells, Learning, Origin};
use super::look::TargetLook;
use super::selection::Selection;
use super::survey::{SAMPLE_ROWS, Survey};
use crate::error::TableError;
use crate::read::source::Source;
use crate::table::Table;

/// A table's usable rows, encoded.
pub struct Encoded {
    /// How the features were encoded.
    pub encoding: Encoding,
    /// The encoded features of each row.
    pub records: Array2<f64>,
    /// The rows, with their targets and weights.
    pub examples: Examples,
    /// The table's own spelling of the targets' names.
    pub targets: Vec<String>,
}

impl Encoded {
    /// Learns an encoding from a table in memory, and applies it.
    pub fn of(
        table: &Table,
        selection: &Selection,
        kind: TargetKind,
        budget: Budget,
        observer: &Observer,
    ) -> Result<Self, TableError> {
        let mut source = Source::from(table.clone());
        let survey = Survey::of(&mut source, selection, kind, SAMPLE_ROWS, 0, observer)?;
        let share = BottomK::pool(std::slice::from_ref(survey.sample())).remove(0);
        let (findings, _) = survey.finish(&share)?;
        findings
            .left_out
            .report(findings.rows, &findings.table, &findings.targets, observer)?;

        let learning = Learning {
            scale: selection.scale,
            origin: Origin::Mean,
            blank_cells: if findings.targets.is_empty() {
                BlankCells::Filled
            } else {
                BlankCells::Flagged
            },
            held_rows: findings.rows,
            budget,
        };
        let encoding = learning.learn(&findings, observer)?;
        let examples = ExampleReader::new(table, selection, kind)?.read(table)?;
        let mut encoder = Encoder::new(&encoding).memory(budget);
        let records = encoder.encode(&examples.rows)?;
        encoder.report_cells(observer);
        Ok(Self {
            encoding,
            records,
            examples,
            targets: findings.targets,
        })
    }

    fn quietly(table: &Table, selection: &Selection, kind: TargetKind) -> Result<Self, TableError> {
        Self::of(
            table,
            selection,
            kind,
            Budget::default(),
            &Observer::default(),
        )
    }

    fn into_dataset<T, I: linfa::dataset::TargetDim>(
        self,
        targets: ndarray::Array<T, I>,
    ) -> (Dataset<f64, T, I>, Encoding) {
        let dataset = Dataset::new(self.records, targets)
            .with_weights(self.examples.dataset_weights())
            .with_feature_names(self.encoding.column_names())
            .with_target_names(self.targets);
        (dataset, self.encoding)
    }
}

impl Table {
    /// The table as a dataset with one numeric target, and the encoding for later tables.
    ///
    /// The dataset has the weights, and the names of its columns. Rows with a blank target or a weight
    /// of 0 are left out.
    pub fn regression(
        &self,
        selection: &Selection,
    ) -> Result<(Dataset<f64, f64, Ix1>, Encoding), TableError> {
        let encoded = Encoded::quietly(self, selection, TargetKind::Quantities)?;
        if encoded.targets.len() != 1 {
            return Err(CoreError::Unsuited(
                "regression takes one target; use multi_regression for several",
            )
            .into());
        }
        let targets = encoded
            .examples
            .quantities
            .index_axis(Axis(1), 0)
            .to_owned();
        Ok(encoded.into_dataset(targets))
    }

    /// The table as a dataset with a column for each numeric target, and the encoding for later tables.
    ///
    /// Rows in which any target is blank, or whose weight is 0, are left out.
    pub fn multi_regression(
        &self,
        selection: &Selection,
    ) -> Result<(Dataset<f64, f64, Ix2>, Encoding), TableError> {
        let encoded = Encoded::quietly(self, selection, TargetKind::Quantities)?;
        let targets = encoded.examples.quantities.clone();
        Ok(encoded.into_dataset(targets))
    }

    /// The table as a dataset whose target is a label, and the encoding for later tables.
    ///
    /// Rows with a blank target or a weight of 0 are left out.
    pub fn classification(
        &self,
        selection: &Selection,
    ) -> Result<(Dataset<f64, String, Ix1>, Encoding), TableError> {
        let kind = TargetLook::of(self, selection)?.as_labels();
        let mut encoded = Encoded::quietly(self, selection, kind)?;
        let labels = Array1::from(std::mem::take(&mut encoded.examples.labels));
        Ok(encoded.into_dataset(labels))
    }

    /// The table as a dataset with no target, for clustering or PCA, and the encoding for later tables.
    pub fn unlabelled(
        &self,
        selection: &Selection,
    ) -> Result<(Dataset<f64, (), Ix1>, Encoding), TableError> {
        let encoded = Encoded::quietly(self, selection, TargetKind::Quantities)?;
        let no_targets = Array1::default(encoded.records.nrows());
        Ok(encoded.into_dataset(no_targets))
    }
}
