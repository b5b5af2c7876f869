//! From checked parameters and a dataset to a learned kernel.

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::CoreError;
use mercer_core::dataset::check_length;
use mercer_estimator::{EstimatorError, TrainingRows, check_for_kernel};
use mercer_kernels::parametric::{Parameter, Role, parameters_of};
use mercer_kernels::{Kernel, Real, points};
use ndarray::{Array1, ArrayBase, Data, Ix2};

use crate::adam::{Schedule, descend};
use crate::batches::Batches;
use crate::loss::batch::{Batch, Order};
use crate::loss::criterion::Criterion;
use crate::model::LearnedKernel;
use crate::objective::Objective;
use crate::params::{KernelLearningParams, KernelLearningValidParams, Start};
use crate::problem::{Problem, with_values};
use crate::sites::Sites;
use crate::space::{Ruled, Space};
use crate::start::{height, match_variance, scan, suited_values, total};
use mercer_estimator::lbfgs::{Curvature, Descent, Lbfgs, Minimum};

/// The sites on which starting values are measured and compared.
const SCAN_SITES: usize = 384;
/// Where the scan saw every site, L-BFGS is run from so many of its best points.
const STARTS: usize = 4;
/// Before L-BFGS takes all the sites, it takes samples that grow by this factor.
const GROWTH: usize = 3;
/// On those samples each variable has a further prior of this deviation. Otherwise a column that only
/// more rows show to matter would be lost where its gradient vanishes.
const SAMPLE_DEVIATION: f64 = 1.0;
/// L-BFGS ends when a step gains less log likelihood than this.
const TOLERANCE: f64 = 1e-3;
/// The tolerance on a sample, where only a rough answer is of use.
const SAMPLE_TOLERANCE: f64 = 0.05;
/// After learning on batches, the amplitude is the mean over so many more.
const AMPLITUDE_BATCHES: usize = 6;
/// The most square matrices that a gradient holds at once, with a product or two in the kernel.
const MATRICES: u64 = 4;
/// The least λ, as a share of a typical entry of the matrix times √n. In `f32` it is greater.
const MIN_RELATIVE_LAMBDA: f64 = 1e-10;
/// The times that λ is raised tenfold to make a first matrix positive definite.
const MAX_RAISES: usize = 12;

/// An objective at the parameters as they were given.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The log marginal likelihood or, for leave-one-out, that of normal errors of the size found.
    /// Priors are not in it.
    pub log_likelihood: f64,
    /// Its derivative by each of the kernel's parameters and then by λ, on their unconstrained scales.
    pub gradient: Vec<f64>,
}

impl<F: Real, K: Kernel<F> + Clone> KernelLearningParams<F, K> {
    /// The objective and its gradient on all the rows, at the kernel and the λ that were given.
    pub fn evaluate(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<Evaluation, EstimatorError> {
        let params = self.check_ref()?;
        if params.objective() == Objective::Probit {
            return Err(CoreError::Unsuited(
                "the probit objective has no value outside of learning",
            )
            .into());
        }
        let criterion = params.criterion(dataset)?;
        let sites = &criterion.sites;
        params.memory().allow(bytes_for::<F>(sites.count()))?;
        let all: Vec<_> = (0..sites.count()).collect();
        let loss = criterion.loss(
            params.kernel(),
            params.lambda(),
            Batch::alone(&all),
            Order::Gradient,
        )?;
        Ok(Evaluation {
            log_likelihood: -loss.value - loss.terms * sites.units.ln().mean().unwrap_or(0.0),
            gradient: loss.gradient.iter().map(|slope| -slope).collect(),
        })
    }
}

impl<F, K, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for KernelLearningValidParams<F, K>
where
    F: Real,
    K: Kernel<F> + Clone,
    D: Data<Elem = F>,
    T: AsTargets<Elem = F>,
{
    type Object = LearnedKernel<K>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<LearnedKernel<K>, EstimatorError> {
        self.learn(self.criterion(dataset)?)
    }
}

impl<F: Real, K: Kernel<F> + Clone> KernelLearningValidParams<F, K> {
    /// Whether the rules keep λ at its given value.
    #[doc(hidden)]
    pub fn fixes_lambda(&self) -> Result<bool, EstimatorError> {
        Ok(self
            .ruled()?
            .parameters
            .last()
            .is_some_and(|lambda| lambda.is_fixed))
    }

    /// The kernel's parameters and then λ, with the rules applied.
    fn ruled(&self) -> Result<Ruled, EstimatorError> {
        let mut parameters = parameters_of(self.kernel());
        parameters.push(Parameter::positive("lambda", Role::Shape, self.lambda()));
        Ruled::new(parameters, &self.rules)
    }

    fn criterion<'a>(
        &self,
        dataset: &'a DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<Criterion<'a, F>, EstimatorError> {
        let (rows, targets) = TrainingRows::regression(dataset, check_for_kernel(self.kernel()))?;
        if let Some(groups) = self.groups() {
            check_length(dataset.records.nrows(), "groups", groups.len())?;
            if self.objective() != Objective::LeaveOneOut {
                return Err(CoreError::Unsuited(
                    "only the leave-one-out objective can leave groups out",
                )
                .into());
            }
        }
        Ok(Criterion::new(
            Sites::new(rows, targets.view(), self)?,
            self,
        ))
    }

    fn learn(&self, criterion: Criterion<F>) -> Result<LearnedKernel<K>, EstimatorError> {
        mercer_linalg::keep_freed_memory();
        let count = criterion.sites.count();
        // The probit objective changes as its pseudo-observations settle, so its values cannot be compared.
        let is_steady = self.objective() != Objective::Probit;
        let takes_all = is_steady
            && count <= self.max_rows()
            && self.memory().allow(bytes_for::<F>(count)).is_ok();
        let size = if takes_all {
            count
        } else {
            self.affordable_batch(count)?
        };
        let (problem, suited) = self.problem(criterion, size)?;
        let sites = &problem.criterion.sites;
        let mut batches = Batches::new(sites.points(), sites.groups.as_deref(), self.seed());

        let mut point = problem.space.variables_for(&suited);
        if sites.varied_targets == 0 {
            return Ok(learned_at(&problem, &point, 1.0));
        }
        let mut starts = vec![point.clone()];
        if is_steady && self.start() == Start::FromData {
            let scan_size = size.min(SCAN_SITES);
            let mut samples = vec![batches.random(scan_size)];
            if scan_size < count {
                samples.push(batches.neighborhood(scan_size, &with_values(self.kernel(), &suited)));
            }
            let wanted = if scan_size == count { STARTS } else { 1 };
            let scanned = scan(&problem, &suited, &samples)?;
            starts = scanned
                .into_iter()
                .take(wanted)
                .map(|start| start.point)
                .collect();
        }

        let sample = batches.random(size);
        if takes_all {
            point = self.on_all_sites(&problem, starts, &sample)?;
        } else {
            let schedule = Schedule {
                steps: if problem.space.dimension() > 0 {
                    self.steps()
                } else {
                    0
                },
                batch_rows: size,
                rate: self.rate(),
            };
            let start = made_definite(&problem, starts.swap_remove(0), &sample)?;
            point = descend(&problem, &mut batches, &schedule, start.point)?;
        }
        let Defined {
            point,
            squared_amplitude,
        } = made_definite(&problem, point, &sample)?;

        let mut estimates = vec![squared_amplitude];
        if is_steady && size < count {
            for _ in 1..AMPLITUDE_BATCHES {
                let loss = problem.loss(&point, Batch::alone(&batches.random(size)), Order::Value);
                estimates.extend(loss.map(|loss| loss.squared_amplitude));
            }
        }
        Ok(learned_at(
            &problem,
            &point,
            estimates.iter().sum::<f64>() / estimates.len() as f64,
        ))
    }

    /// The rows of a batch, which are fewer than was asked if the budget requires it.
    fn affordable_batch(&self, count: usize) -> Result<usize, EstimatorError> {
        const FEWEST_ROWS: usize = 32;

        let mut size = self.batch_rows().min(count);
        while size > FEWEST_ROWS && self.memory().allow(bytes_for::<F>(size)).is_err() {
            size = size * 9 / 10;
        }
        self.memory().allow(bytes_for::<F>(size))?;
        Ok(size)
    }

    /// The function to minimise on batches of this `size`, and the values that the search is around.
    fn problem<'a>(
        &'a self,
        criterion: Criterion<'a, F>,
        size: usize,
    ) -> Result<(Problem<'a, F, K>, Vec<f64>), EstimatorError> {
        let sites = &criterion.sites;
        let mut ruled = self.ruled()?;

        let sample = points::select(
            sites.points(),
            &points::sample(sites.count(), SCAN_SITES, self.seed()),
        );
        let mut values = match self.start() {
            Start::FromData => suited_values(
                self.kernel(),
                &ruled.parameters,
                sample.view(),
                sites.mean_weight,
            ),
            Start::AsGiven => ruled
                .parameters
                .iter()
                .map(|parameter| parameter.value)
                .collect(),
        };

        if self.start() == Start::FromData && self.amplitude().is_some() {
            let variance = sites.means.pow2().mean().unwrap_or(1.0);
            match_variance(
                self.kernel(),
                &ruled.parameters,
                &mut values,
                sample.view(),
                variance,
            );
        }

        // Below this λ the loss is mostly rounding.
        let resolution = MIN_RELATIVE_LAMBDA.max(16.0 * F::epsilon().widen());
        let typical_entry =
            sites.mean_weight * height(&with_values(self.kernel(), &values), sample.view());
        let floor = resolution * typical_entry * (size as f64).sqrt();
        let last = values.len() - 1;
        let lambda = &mut ruled.parameters[last];
        if !lambda.is_fixed {
            lambda.bounds =
                lambda.bounds.start().max(floor).min(*lambda.bounds.end())..=*lambda.bounds.end();
            values[last] = values[last].max(floor);
        }
        ruled.start_at_medians(&mut values);

        let problem = Problem {
            space: Space::new(ruled, &values)?,
            criterion,
            kernel: self.kernel(),
            observer: self.observer(),
            steps: Default::default(),
        };
        Ok((problem, values))
    }

    /// The best of the minima that L-BFGS finds from the `starts`. `all` is in a random order.
    fn on_all_sites(
        &self,
        problem: &Problem<F, K>,
        starts: Vec<Array1<f64>>,
        all: &[usize],
    ) -> Result<Array1<f64>, EstimatorError> {
        let mut best: Option<Minimum> = None;
        for start in starts {
            let mut optimiser = Lbfgs::default();
            let mut point = self.on_samples(problem, &mut optimiser, start.clone(), all)?;
            // A sample can be too sparse to show what the scan found in a neighbourhood.
            let whole = [all.to_vec()];
            if point != start && total(problem, &start, &whole)? < total(problem, &point, &whole)? {
                optimiser = Lbfgs::default();
                point = start;
            }

            let descent = Descent::<EstimatorError> {
                measure: &|point| {
                    Ok(problem
                        .measure(point, Batch::alone(all), Order::Gradient)?
                        .map(Into::into))
                },
                curvature: Curvature::Unknown,
                project: &|point| problem.space.project(point),
                tolerance: TOLERANCE / all.len() as f64,
                max_iterations: self.steps(),
            };
            let mut minimum = optimiser.minimise(&descent, point)?;
            if minimum.value.is_infinite() && best.is_none() {
                minimum = optimiser
                    .minimise(&descent, made_definite(problem, minimum.point, all)?.point)?;
            }
            if best
                .as_ref()
                .is_none_or(|best| minimum.value < best.value - descent.tolerance)
            {
                best = Some(minimum);
            }
        }
        Ok(best.expect("there is a start").point)
    }

    /// Comes near the minimum on growing samples, where steps are cheap, and learns its curvature.
    fn on_samples(
        &self,
        problem: &Problem<F, K>,
        optimiser: &mut Lbfgs,
        mut point: Array1<f64>,
        all: &[usize],
    ) -> Result<Array1<f64>, EstimatorError> {
        let shrinking = std::iter::successors(Some(all.len() / GROWTH), |size| Some(size / GROWTH));
        let sizes: Vec<_> = shrinking.take_while(|&size| size >= SCAN_SITES).collect();
        for &size in sizes.iter().rev() {
            let centre = point.clone();
            let precision = SAMPLE_DEVIATION.powi(-2) / size as f64;
            let measure = |point: &Array1<f64>| {
                let mut measure =
                    problem.measure(point, Batch::alone(&all[..size]), Order::Gradient)?;
                if let Some(measure) = &mut measure {
                    let offset = point - &centre;
                    measure.value += precision * offset.dot(&offset) / 2.0;
                    measure.gradient.scaled_add(precision, &offset);
                }
                Ok(measure)
            };
            let descent = Descent::<EstimatorError> {
                measure: &|point| measure(point).map(|found| found.map(Into::into)),
                curvature: Curvature::Unknown,
                project: &|point| problem.space.project(point),
                tolerance: SAMPLE_TOLERANCE / size as f64,
                max_iterations: self.steps(),
            };
            point = optimiser.minimise(&descent, point)?.point;
        }
        Ok(point)
    }
}

/// A point at which the loss is defined.
struct Defined {
    point: Array1<f64>,
    squared_amplitude: f64,
}

/// Raises λ until the loss on `batch` is defined or, where λ cannot rise, goes back towards the values
/// that the search is around. If the loss is never defined, the error says why.
fn made_definite<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    mut point: Array1<f64>,
    batch: &[usize],
) -> Result<Defined, EstimatorError> {
    let mut raises = 0;
    loop {
        let raised = problem.with_lambda_times(&point, 10.0);
        match problem.loss(&point, Batch::alone(batch), Order::Value) {
            Ok(loss) => {
                return Ok(Defined {
                    point,
                    squared_amplitude: loss.squared_amplitude,
                });
            }
            Err(error) if raises == MAX_RAISES => return Err(error),
            Err(_) if raised == point => {
                point *= 0.7;
                problem.space.project(&mut point);
            }
            Err(_) => point = raised,
        }
        raises += 1;
    }
}

fn learned_at<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    point: &Array1<f64>,
    squared_amplitude: f64,
) -> LearnedKernel<K> {
    let (kernel, lambda) = problem.settings_at(point);
    LearnedKernel {
        kernel,
        lambda,
        amplitudes: &problem.criterion.sites.units * squared_amplitude.sqrt(),
    }
}

fn bytes_for<F>(rows: usize) -> u64 {
    (rows as u64)
        .saturating_pow(2)
        .saturating_mul(MATRICES * size_of::<F>() as u64)
}
