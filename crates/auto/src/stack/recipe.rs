//! Fits kernels and a blend that were learned before to other rows.

use linfa::dataset::DatasetView;
use mercer_core::{ClassWeights, Classes};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::AnyKernel;
use ndarray::Ix1;

use super::blend::{ClassBlend, QuantityBlend};
use super::member::{Learned, Member};
use super::model::{Members, StackClassifier, StackRegressor};
use super::plan::Plan;
use super::rows::Rows;

/// Everything that was learned but the coefficients. A bootstrap fits it to each resample.
#[derive(Debug, Clone)]
pub(crate) struct Recipe<B> {
    pub(super) pairs: Vec<[Learned; 2]>,
    pub(super) blend: B,
    pub(super) plan: Plan,
    pub(super) seed: u64,
}

/// The blend of a classifier, with its labels and their weights.
#[derive(Debug, Clone)]
pub(crate) struct LabelledBlend {
    pub(super) blend: ClassBlend,
    pub(super) classes: Classes<String>,
    pub(super) class_weights: ClassWeights<String>,
}

impl<B> Recipe<B> {
    fn members(&self, rows: [&Rows; 2], options: &Options) -> Result<Members, EstimatorError> {
        let mut members = Members::fit(&self.pairs, rows, &self.plan, self.seed, options)?;
        members
            .pairs
            .iter_mut()
            .flatten()
            .for_each(Member::make_replicate);
        Ok(members)
    }

    /// The kernel of the first member, which the likelihood learned.
    pub(crate) fn first_kernel(&self) -> &AnyKernel {
        &self.pairs[0][0].kernel
    }
}

impl Recipe<QuantityBlend> {
    pub(crate) fn refit(
        &self,
        data: &DatasetView<f64, f64, Ix1>,
        options: &Options,
    ) -> Result<StackRegressor, EstimatorError> {
        let rows = Rows::of_quantities(data, &self.blend, options.budget)?;
        Ok(StackRegressor {
            members: self.members(rows.each_ref(), options)?,
            blend: self.blend.clone(),
        })
    }
}

impl Recipe<LabelledBlend> {
    pub(crate) fn refit(
        &self,
        data: &DatasetView<f64, String, Ix1>,
        options: &Options,
    ) -> Result<StackClassifier, EstimatorError> {
        let LabelledBlend {
            blend,
            classes,
            class_weights,
        } = &self.blend;
        let labelled = classes.number(data, class_weights)?;
        let rows = Rows::of_classes(data.records.view(), &labelled, blend, options.budget)?;
        Ok(StackClassifier {
            members: self.members([&rows, &rows], options)?,
            blend: blend.clone(),
            classes: classes.clone(),
        })
    }
}
