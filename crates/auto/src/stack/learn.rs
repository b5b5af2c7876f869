//! Learns the members' kernels, fits the members, and weighs them on the rows that were held out.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_core::{ClassWeights, Classes, Coding, CoreError};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_learning::{Objective, TargetUnits};
use mercer_kernels::points;
use ndarray::{Array1, Array2, Axis, Ix1};
use rayon::prelude::*;

use super::blend::{ClassBlend, Link, Outputs, QuantityBlend};
use super::kernel::{Template, parts, variance_over};
use super::member::Learned;
use super::model::{Members, StackClassifier, StackRegressor};
use super::plan::{Information, Plan};
use super::recipe::{LabelledBlend, Recipe};
use super::rows::Rows;
use super::summary::{EstimatedError, MemberSummary, Summary};

/// The most sites that one pair of members holds out.
const MOST_HELD_OUT_SITES: usize = 3000;
/// The most held-out rows that weigh the members, times the number of outputs.
const MOST_HELD_OUT_VALUES: usize = 200_000;
/// The most rows that a kernel is learned from.
const MOST_LEARNING_ROWS: usize = 200_000;
/// The most sites that the knots of the warps are taken from.
const TEMPLATE_SITES: usize = 10_000;
/// A probit member is a fit for each class, so it is used up to so many classes.
const MOST_PROBIT_CLASSES: usize = 8;

/// What the `auto` model is told besides the rows.
pub(crate) struct StackParams<'a> {
    /// The number of columns that encode each feature.
    pub(crate) feature_widths: Vec<usize>,
    pub(crate) effort: f64,
    pub(crate) seed: u64,
    pub(crate) options: &'a Options,
}

/// A fitted model, and what can fit others like it.
pub(crate) struct Outcome<M, B> {
    pub(crate) model: M,
    pub(crate) recipe: Recipe<B>,
    pub(crate) summary: Summary,
}

/// The members, before they are weighed.
struct Unweighed {
    learned: Vec<[Learned; 2]>,
    members: Members,
    plan: Plan,
    /// The held-out rows of all the pairs.
    held_out: Vec<usize>,
    /// The outputs there of the pair that held each out, with that row left out of its fit.
    outputs: Outputs,
    /// The mean variance of those outputs, for each kind of member.
    variances: [f64; 2],
    is_weighted: bool,
}

impl StackParams<'_> {
    pub(crate) fn regress(
        &self,
        data: &Dataset<f64, f64, Ix1>,
    ) -> Result<Outcome<StackRegressor, QuantityBlend>, EstimatorError> {
        let row_weights: Vec<f64> = (0..data.targets.len())
            .map(|row| data.weight_for(row).into())
            .collect();
        let mut blend = QuantityBlend::new(&data.targets.to_vec(), &row_weights);
        let rows = Rows::of_quantities(data, &blend, self.options.budget)?;
        let fit = self.members(
            rows.each_ref(),
            [Objective::MarginalLikelihood, Objective::LeaveOneOut],
            Information::Quantities,
        )?;
        let [rows, _] = &rows;

        let weights = rows.weights.select(Axis(0), &fit.held_out);
        let targets: Array1<f64> = fit
            .held_out
            .iter()
            .map(|&row| data.targets[rows.numbers[row]])
            .collect();
        blend.calibrate(&fit.outputs, targets.view(), weights.view());

        let errors = blend.errors(&fit.outputs, targets.view(), weights.view());
        let mut summary = fit.summary(blend.weights(), errors);
        summary.fits_root = blend.scalings[1].is_root;
        Ok(Outcome {
            recipe: fit.recipe(blend.clone(), self.seed),
            model: StackRegressor {
                members: fit.members,
                blend,
            },
            summary,
        })
    }

    pub(crate) fn classify(
        &self,
        data: &Dataset<f64, String, Ix1>,
        class_weights: &ClassWeights<String>,
    ) -> Result<Outcome<StackClassifier, LabelledBlend>, EstimatorError> {
        let (classes, labelled) = Classes::of(data, class_weights, Coding::OneVsRest)?;
        let mut totals = Array1::<f64>::zeros(classes.labels().len());
        for (&class, weight) in labelled.classes.iter().zip(&labelled.weights) {
            totals[class] += weight;
        }
        let mut blend = ClassBlend::new(&totals / totals.sum());
        let rows = Rows::of_classes(data.records.view(), &labelled, &blend, self.options.budget)?;
        let uses_probit = blend.class_count() <= MOST_PROBIT_CLASSES;
        let first = if uses_probit {
            Objective::Probit
        } else {
            Objective::LeaveOneOut
        };
        let fit = self.members(
            [&rows, &rows],
            [first, Objective::LeaveOneOut],
            Information::Labels,
        )?;

        if uses_probit {
            let spread = (1.0 + fit.variances[0]).sqrt();
            blend.links[0] = Link::Probit { spread };
        }
        let weights = rows.weights.select(Axis(0), &fit.held_out);
        let class_of = |&row: &usize| {
            labelled.classes[labelled
                .rows
                .partition_point(|&other| other < rows.numbers[row])]
        };
        let known: Vec<_> = fit.held_out.iter().map(class_of).collect();
        blend.calibrate(&fit.outputs, &known, weights.view());

        let summary = fit.summary(
            blend.weights,
            blend.errors(&fit.outputs, &known, weights.view()),
        );
        let labelled_blend = LabelledBlend {
            blend: blend.clone(),
            classes: classes.clone(),
            class_weights: class_weights.clone(),
        };
        Ok(Outcome {
            recipe: fit.recipe(labelled_blend, self.seed),
            model: StackClassifier {
                members: fit.members,
                blend,
                classes,
            },
            summary,
        })
    }

    /// `rows_by_kind` differ only in their targets.
    fn members(
        &self,
        rows_by_kind: [&Rows; 2],
        objectives: [Objective; 2],
        information: Information,
    ) -> Result<Unweighed, EstimatorError> {
        let rows = rows_by_kind[0];
        let count = rows.site_count();
        if count < 2 {
            return Err(CoreError::Unsuited(
                "all the rows have the same features, so there is nothing to learn from",
            )
            .into());
        }
        let plan = Plan::new(
            count,
            rows.points.ncols(),
            information,
            self.effort,
            self.options.budget,
        );
        let order = points::sample(count, count, self.seed);
        let fold_size = count.div_ceil(plan.folds).min(MOST_HELD_OUT_SITES);
        let is_in_fold = |fold: &[usize]| {
            let mut is_in = vec![false; count];
            for &site in fold {
                is_in[site] = true;
            }
            is_in
        };
        let folds: Vec<_> = order
            .chunks(fold_size)
            .take(plan.pairs)
            .map(is_in_fold)
            .collect();

        let sample = points::select(rows.points.view(), &order[..count.min(TEMPLATE_SITES)]);
        let template = Template::new(sample.view(), &self.feature_widths, plan.pieces);
        let learn = |number: usize| {
            let is_held_out = &folds[number / 2];
            let objective = objectives[number % 2];
            let seed = self.seed.wrapping_add(number as u64);
            // Two sites are the fewest to learn from, and there is then too little to learn to matter.
            let chosen = rows.sample_at(
                |site| count == 2 || !is_held_out[site],
                MOST_LEARNING_ROWS,
                seed,
            );
            let learned = template
                .learning(objective, information.freedom(objective, count))
                .target_units(TargetUnits::Common)
                .steps(plan.steps)
                .batch_rows(plan.batch_rows)
                .seed(seed)
                .memory(self.options.budget)
                .observer(self.options.observer.clone())
                .fit(&rows_by_kind[number % 2].dataset(&chosen))?;
            Ok(Learned {
                objective,
                lambda: learned.lambda(),
                kernel: learned.into_kernel(),
            })
        };

        let learned: Vec<_> = (0..2 * folds.len())
            .into_par_iter()
            .map(learn)
            .collect::<Result<_, EstimatorError>>()?;

        let (learned, _) = learned.as_chunks();
        self.fit_and_leave_out(rows_by_kind, learned.to_vec(), &folds, plan)
    }

    fn fit_and_leave_out(
        &self,
        [rows, second_rows]: [&Rows; 2],
        learned: Vec<[Learned; 2]>,
        folds: &[Vec<bool>],
        plan: Plan,
    ) -> Result<Unweighed, EstimatorError> {
        let width = rows.targets.ncols();
        let mut pairs = Vec::new();
        let mut held_out = Vec::new();
        let mut left_out = [Vec::new(), Vec::new()];
        for (pair, is_held_out) in learned.iter().zip(folds) {
            let own = rows.sample_at(
                |site| is_held_out[site],
                MOST_HELD_OUT_VALUES / width,
                self.seed,
            );
            let first = pair[0].fit(rows, &own, &plan, self.seed, self.options)?;
            let second = pair[1].fit(
                second_rows,
                &own,
                &plan,
                self.seed.wrapping_add(1),
                self.options,
            )?;
            left_out[0].extend(first.left_out);
            left_out[1].extend(second.left_out);
            pairs.push([first.member, second.member]);
            held_out.extend(own);
        }

        let shape = (held_out.len(), width);
        let outputs = [0, 1].map(|kind| {
            Array2::from_shape_fn(shape, |(row, output)| {
                left_out[kind][row * width + output].mean
            })
        });
        let variances = left_out.map(|normals| {
            normals.iter().map(|normal| normal.variance).sum::<f64>() / normals.len() as f64
        });
        Ok(Unweighed {
            learned,
            members: Members::new(rows.points.to_owned(), pairs),
            plan,
            held_out,
            outputs,
            variances,
            is_weighted: rows.weights.iter().any(|&weight| weight != rows.weights[0]),
        })
    }
}

impl Unweighed {
    fn recipe<B>(&self, blend: B, seed: u64) -> Recipe<B> {
        Recipe {
            pairs: self.learned.clone(),
            blend,
            plan: self.plan,
            seed,
        }
    }

    fn summary(&self, weights: [f64; 2], errors: Vec<EstimatedError>) -> Summary {
        let all = self.members.points.view();
        let sample = points::select(all, &points::sample(all.nrows(), 100, 0));
        let describe = |(learned, weight): (&Learned, f64)| {
            let variances: Vec<_> = parts(&learned.kernel)
                .into_iter()
                .map(|part| variance_over(part, sample.view()))
                .collect();
            let total = variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            MemberSummary {
                objective: learned.objective,
                weight: weight / (weights[0] + weights[1]).max(f64::MIN_POSITIVE),
                parts: variances.iter().map(|variance| variance / total).collect(),
            }
        };
        Summary {
            members: self.learned[0].iter().zip(weights).map(describe).collect(),
            repeats: self.learned.len(),
            cells: self.members.pairs[0][0].cell_count(),
            fits_root: false,
            is_weighted: self.is_weighted,
            errors,
            held_out_rows: self.held_out.len(),
        }
    }
}
