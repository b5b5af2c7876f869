//! Learns the members' kernels, fits the members, and weighs them on the rows that were held out.

use linfa::dataset::DatasetView;
use linfa::traits::Fit;
use mercer_core::{ClassWeights, Classes, Coding, CoreError};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_learning::{Objective, TargetUnits};
use mercer_kernels::points;
use ndarray::{Array1, Axis, Ix1};
use rayon::prelude::*;

use super::blend::{ClassBlend, Link, QuantityBlend, Weighing};
use super::folds;
use super::kernel::{LAMBDA, Template, parts, variance_over};
use super::leave_out::{FittedMembers, Fitting};
use super::member::Learned;
use super::model::{StackClassifier, StackRegressor};
use super::plan::{Information, Plan};
use super::posterior::Posterior;
use super::recipe::{LabelledBlend, Recipe};
use super::rows::{Rows, sample_of};
use super::summary::{EstimatedError, MemberSummary, Summary};
use crate::dependence::Dependence;
use crate::held_out::HeldOutRows;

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
    pub(crate) dependence: &'a Dependence,
    pub(crate) effort: f64,
    pub(crate) seed: u64,
    pub(crate) options: &'a Options,
}

/// A fitted model, and what can fit others like it.
pub(crate) struct Outcome<M, B> {
    pub(crate) model: M,
    pub(crate) recipe: Recipe<B>,
    pub(crate) summary: Summary,
    pub(crate) held_out: HeldOutRows,
    /// What gives new rows the deviations that the held-out ones have, if they have any.
    pub(crate) posterior: Option<Posterior>,
}

/// The members, before they are weighed.
struct Unweighed {
    learned: Vec<[Learned; 2]>,
    fitted: FittedMembers,
    plan: Plan,
    /// The weight of each held-out row, and the set of rows that it varies with.
    weighing: Weighing,
    is_weighted: bool,
}

impl StackParams<'_> {
    pub(crate) fn regress(
        &self,
        data: &DatasetView<f64, f64, Ix1>,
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

        let FittedMembers { held_out, seen, .. } = &fit.fitted;
        let unit = blend.scalings[0].unit;
        let targets = data
            .targets
            .select(Axis(0), &rows.numbers_of(&held_out.rows))
            - &held_out.trends * unit;
        blend.calibrate(
            &held_out.outputs,
            targets.view(),
            fit.weighing.weights.view(),
        );

        let errors = blend.errors(&held_out.outputs, targets.view(), &fit.weighing);
        let mut summary = fit.summary(blend.weights(), errors);
        summary.fits_root = blend.scalings[1].is_root;

        let all = held_out.followed_by(seen);
        let predictions = blend.predictions(&all.outputs) + all.trends * unit;
        let lambda = fit.learned[0][0].lambda;
        let variances = fit.fitted.first_variances.as_ref();
        Ok(Outcome {
            posterior: variances.map(|_| Posterior::new(lambda, &rows.site_weights)),
            held_out: HeldOutRows {
                rows: rows.numbers_of(&all.rows),
                outputs: predictions.insert_axis(Axis(1)),
                deviations: variances.map(|variances| {
                    (variances.select(Axis(0), &all.rows) + lambda)
                        .sqrt()
                        .insert_axis(Axis(1))
                }),
                unseen: held_out.rows.len(),
            },
            recipe: fit.recipe(blend.clone(), self.seed),
            model: StackRegressor {
                members: fit.fitted.members,
                blend,
            },
            summary,
        })
    }

    pub(crate) fn classify(
        &self,
        data: &DatasetView<f64, String, Ix1>,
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

        let held_out = &fit.fitted.held_out;
        if fit.learned[0][0].objective == Objective::Probit {
            let spread = (1.0 + held_out.variances.mean().unwrap_or(0.0)).sqrt();
            blend.links[0] = Link::Probit { spread };
        }
        let numbers = rows.numbers_of(&held_out.rows);
        let class_of = |&number: &usize| {
            labelled.classes[labelled.rows.partition_point(|&other| other < number)]
        };
        let known: Vec<_> = numbers.iter().map(class_of).collect();
        blend.calibrate(&held_out.outputs, &known, fit.weighing.weights.view());

        let summary = fit.summary(
            blend.weights,
            blend.errors(&held_out.outputs, &known, &fit.weighing),
        );
        let labelled_blend = LabelledBlend {
            blend: blend.clone(),
            classes: classes.clone(),
            class_weights: class_weights.clone(),
        };
        Ok(Outcome {
            posterior: None,
            held_out: HeldOutRows {
                unseen: numbers.len(),
                rows: numbers,
                outputs: blend.log_probabilities(&held_out.outputs).exp(),
                deviations: None,
            },
            recipe: fit.recipe(labelled_blend, self.seed),
            model: StackClassifier {
                members: fit.fitted.members,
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
        let mut plan = Plan::new(
            count,
            rows.points.ncols(),
            information,
            self.effort,
            self.options.budget,
        );
        let dependence = self.dependence.select(&rows.numbers);
        if let Some(groups) = dependence.group_count() {
            plan = plan.for_groups(groups, self.effort);
        }
        let order = points::sample(count, count, self.seed);
        let splits = folds::splits(rows, &order, &dependence, &plan, self.seed)?;

        let sample = points::select(rows.points.view(), &order[..count.min(TEMPLATE_SITES)]);
        let template = Template::new(sample.view(), &self.feature_widths, plan.pieces);
        let learn = |number: usize| {
            let kind = number % 2;
            let seed = self.seed.wrapping_add(number as u64);
            let chosen = sample_of(&splits[number / 2].train, MOST_LEARNING_ROWS, seed);
            // What a likelihood learns from the neighbours in time is of use to a forecast. What it learns from
            // the rest of a row's group is of no use for a new group.
            let leaves_units_out = kind == 1 || matches!(dependence, Dependence::Groups(_));
            let units = dependence
                .units_to_leave_out(chosen.iter().copied())
                .filter(|_| leaves_units_out);
            let objective = if units.is_some() {
                Objective::LeaveOneOut
            } else {
                objectives[kind]
            };
            let informative = dependence.group_count().unwrap_or(count).min(count);
            let mut learning = template
                .learning(objective, information.freedom(objective, informative))
                .target_units(TargetUnits::Common)
                .steps(plan.steps)
                .batch_rows(plan.batch_rows)
                .seed(seed)
                .memory(self.options.budget)
                .observer(self.options.observer.clone());
            if let Some(units) = units {
                learning = learning.groups(units);
            }
            if let Some(groups) = dependence.group_count() {
                // The rows of a group may say no more together than one of them does.
                learning = learning.lambda(LAMBDA * rows.sites.len() as f64 / groups as f64);
            }
            let learned = learning.fit(&rows_by_kind[kind].dataset(&chosen))?;
            Ok(Learned {
                objective,
                lambda: learned.lambda(),
                kernel: learned.into_kernel(),
            })
        };

        let learned: Vec<_> = (0..2 * splits.len())
            .into_par_iter()
            .map(learn)
            .collect::<Result<_, EstimatorError>>()?;
        let (learned, _) = learned.as_chunks();

        let fitting = Fitting {
            rows_by_kind,
            information,
            plan: &plan,
            seed: self.seed,
            options: self.options,
        };
        let fitted = if dependence.is_independent() {
            fitting.leaving_rows_out(learned, &splits)?
        } else {
            fitting.leaving_folds_out(learned, &splits)?
        };
        let held_out = &fitted.held_out.rows;
        Ok(Unweighed {
            learned: learned.to_vec(),
            weighing: Weighing {
                weights: rows.weights.select(Axis(0), held_out),
                units: dependence.units_to_leave_out(held_out.iter().copied()),
            },
            fitted,
            plan,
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
        let all = self.fitted.members.points.view();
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
            cells: self.fitted.members.pairs[0][0].cell_count(),
            fits_root: false,
            is_weighted: self.is_weighted,
            errors,
            held_out_rows: self.fitted.held_out.rows.len(),
        }
    }
}
