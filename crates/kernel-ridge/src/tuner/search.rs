//! The search runs on integer grids: σ = median distance · 2^(s/4) and λ = 10^(l/4).

use std::collections::HashMap;
use std::iter::successors;

use mercer_bootstrap::Observer;
use mercer_kernels::{Basis, Kernel, Real, median_distance, neighbour_distance, points};
use mercer_linalg::{Eigen, Symmetric};

use super::descent::descend;
use crate::leave_one_out::Holdout;
use crate::params::Settings;
use crate::sample::Sample;
use crate::spectrum::Spectrum;
use crate::{Choice, RidgeError, RidgeValidTuner, Trial, direct};

/// The rows of the scan. An eigendecomposition of this size takes a fraction of a second.
const SCAN_ROWS: usize = 1500;
/// The most values of σ in the first pass.
const SCAN_POINTS: i32 = 12;
/// A smaller gain in error than this share is a tie, which goes to the smoother model.
const SCAN_GAIN: f64 = 1e-4;
/// Refining is dear, so a step must gain more.
const REFINE_GAIN: f64 = 2e-3;

pub(super) fn search<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>>(
    tuner: &RidgeValidTuner<F, K, B>,
    sample: &Sample<F>,
) -> Result<Choice, RidgeError> {
    let settings = &tuner.ridge.0.settings;
    let sites = sample.points.count();
    let order = points::sample(sites, tuner.max_rows, tuner.seed);
    let holdout = |most: usize, bytes: fn(usize) -> u64| {
        let mut counts =
            successors(Some(most.min(order.len())), |&count| (count > 2).then_some(count * 9 / 10));
        let count = counts
            .find(|&count| settings.budget.allow(bytes(count)).is_ok())
            .unwrap_or(order.len().min(2));
        let mut chosen = vec![false; sites];
        order[..count].iter().for_each(|&site| chosen[site] = true);
        let rows = (0..sample.sites.len()).filter(|&row| chosen[sample.sites[row]]).collect();
        Holdout::new(sample, rows, settings.intercept)
    };
    let small = holdout(SCAN_ROWS, Eigen::bytes)?;
    let large = holdout(usize::MAX, Symmetric::<F>::bytes)?;

    let has_sigma = tuner.tune_sigma && tuner.ridge.0.kernel.with_bandwidth(1.0).is_some();
    let median = has_sigma.then(|| median_distance(&small.system.points.view())).transpose()?;
    let mut search =
        Search { tuner, small, large, median, paths: HashMap::new(), steps: 0, trials: Vec::new() };
    let s = search.scan()?;
    let best = match search.refine(s)? {
        Some(refined) => refined,
        None => search.path(s)?.trial,
    };
    if !best.error.is_finite() {
        return Err(RidgeError::Overflow);
    }
    search.trials.retain(|trial| trial.error.is_finite());
    Ok(Choice { best, trials: search.trials })
}

/// The best λ for one σ.
#[derive(Clone, Copy)]
struct Best {
    l: i32,
    /// The least `l` that a fit to all the rows can resolve.
    floor: i32,
    trial: Trial,
}

struct Search<'a, F: Real, K, B> {
    tuner: &'a RidgeValidTuner<F, K, B>,
    small: Holdout<'a, F>,
    large: Holdout<'a, F>,
    median: Option<f64>,
    paths: HashMap<i32, Best>,

    steps: usize,
    trials: Vec<Trial>,
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> Search<'_, F, K, B> {
    /// The best `s` on the small sample.
    fn scan(&mut self) -> Result<i32, RidgeError> {
        let Some(median) = self.median else { return Ok(0) };
        // Starting at the neighbours' distance finds structure inside clumps that lie far apart.
        let narrowest = neighbour_distance(&self.small.system.points.view())? / 2.0;
        let (lowest, highest) = ((4.0 * (narrowest / median).log2()).floor() as i32, 8);
        let stride = ((highest - lowest) / SCAN_POINTS + 1).max(4);
        let (mut start, mut least) = (highest, f64::INFINITY);
        for s in (lowest..=highest).rev().step_by(stride as usize) {
            let error = self.path(s)?.trial.error;
            if error < least * (1.0 - SCAN_GAIN) {
                (start, least) = (s, error);
            }
        }
        let strides = successors(Some(stride), |&stride| (stride > 1).then_some((stride + 1) / 2));
        let error = |s| self.path(s).map(|best| best.trial.error);
        Ok(descend(start, strides, SCAN_GAIN, error)?.0)
    }

    /// The whole λ path at `s`, from the rounding floor to where the fit is a constant.
    fn path(&mut self, s: i32) -> Result<Best, RidgeError> {
        if let Some(&best) = self.paths.get(&s) {
            return Ok(best);
        }
        let (system, rows) = (&self.small.system, self.small.system.order());
        let mut best = Best {
            l: 0,
            floor: 0,
            trial: Trial {
                sigma: self.sigma(s),
                lambda: self.lambda(0),
                error: f64::INFINITY,
                rows,
            },
        };
        if let Some(kernel) = self.kernel(s) {
            let spectrum = Spectrum::new(system, &kernel, self.tuner.ridge.0.settings.budget)?;
            let entry = if spectrum.norm > 0.0 { spectrum.norm / rows as f64 } else { 1.0 };
            let sites = system.sample.points.count() as f64;
            let resolution = f64::max(1e-10, 128.0 * F::epsilon().widen()) * sites.sqrt();
            let grid = |share: f64| (4.0 * (entry.log10() + share.log10())).ceil() as i32;
            best.floor = grid(resolution);
            let ls: Vec<_> = if self.tuner.tune_lambda {
                (best.floor..=grid(1e4 * sites)).rev().collect()
            } else {
                vec![0]
            };
            let lambdas: Vec<_> = ls.iter().map(|&l| self.lambda(l)).collect();
            for ((&l, &lambda), influence) in
                ls.iter().zip(&lambdas).zip(spectrum.influences(&lambdas))
            {
                let error = self.small.error(&influence);
                if error < best.trial.error * (1.0 - SCAN_GAIN) && !spectrum.is_singular(lambda) {
                    best = Best { l, trial: Trial { lambda, error, ..best.trial }, ..best };
                }
            }
        }
        self.report()?;
        self.trials.push(best.trial);
        self.paths.insert(s, best);
        Ok(best)
    }

    /// The best settings near `start` on the large sample, if there is one and Cholesky serves.
    fn refine(&mut self, start: i32) -> Result<Option<Trial>, RidgeError> {
        if self.large.system.order() <= self.small.system.order() {
            return Ok(None);
        }
        let (mut shift, mut refined) = (0, HashMap::new());
        let strides = self.median.map(|_| 2);
        let (s, error) = descend(start, strides, REFINE_GAIN, |s| {
            // Good settings lie along a valley, whose course the small sample has shown.
            let guess = self.path(s)?;
            let best =
                self.refine_lambda(s, Best { l: guess.floor.max(guess.l + shift), ..guess })?;
            shift = best.l - guess.l;
            self.trials.push(best.trial);
            refined.insert(s, best.trial);
            Ok::<_, RidgeError>(best.trial.error)
        })?;
        Ok(error.is_finite().then(|| refined[&s]))
    }

    fn refine_lambda(&mut self, s: i32, guess: Best) -> Result<Best, RidgeError> {
        let strides = self.tuner.tune_lambda.then_some(2);
        let (l, error) = descend(guess.l, strides, REFINE_GAIN, |l| {
            if l < guess.floor { Ok(f64::INFINITY) } else { self.error_on_large(s, l) }
        })?;
        let trial =
            Trial { lambda: self.lambda(l), error, rows: self.large.system.order(), ..guess.trial };
        Ok(Best { l, trial, ..guess })
    }

    fn error_on_large(&mut self, s: i32, l: i32) -> Result<f64, RidgeError> {
        let Some(kernel) = self.kernel(s) else { return Ok(f64::INFINITY) };
        let settings = Settings {
            lambda: self.lambda(l),
            observer: Observer::default(),
            ..self.tuner.ridge.0.settings
        };
        let influence = direct::influence(&self.large.system, &kernel, &settings)?;
        self.report()?;
        let error = influence.map(|influence| self.large.error(&influence));
        Ok(error.filter(|error| error.is_finite()).unwrap_or(f64::INFINITY))
    }

    fn sigma(&self, s: i32) -> Option<f64> {
        self.median.map(|median| median * (f64::from(s) / 4.0).exp2())
    }

    fn lambda(&self, l: i32) -> f64 {
        if self.tuner.tune_lambda {
            10_f64.powf(f64::from(l) / 4.0)
        } else {
            self.tuner.ridge.0.settings.lambda
        }
    }

    /// `None` where σ leaves the range of the float type.
    fn kernel(&self, s: i32) -> Option<K> {
        let system = &self.small.system;
        let kernel =
            system.sample.working_kernel(&self.tuner.kernel_at(self.sigma(s)), system.intercept);
        kernel.check().is_ok().then_some(kernel)
    }

    fn report(&mut self) -> Result<(), RidgeError> {
        self.steps += 1;
        let answer = self.tuner.ridge.0.settings.observer.report("tuning", self.steps, None);
        if answer.is_break() { Err(RidgeError::Cancelled) } else { Ok(()) }
    }
}
