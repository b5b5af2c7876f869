//! One member of the blend: a kernel model with a kernel of its own.

use std::collections::HashMap;
use std::sync::OnceLock;

use mercer_core::CoreError;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_learning::Objective;
use mercer_kernel_learning::propagation::{Labels, Normal};
use mercer_kernels::{
    AnyKernel, Basis, Budget, Exact, ExactFunctions, FittedBasis, Kernel, KernelError, Symmetric,
    points,
};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cells::{Cell, Fitter, Observed, Shared};
use super::landmarks::Landmarks;
use super::partition::{Membership, Partition};
use super::plan::Plan;
use super::rows::Rows;

/// A probit member's pseudo-observations are settled in random blocks of so many sites. They depend
/// little on the size of the block, so the whole fit is then a single solve.
const BLOCK_SITES: usize = 720;

/// A member of up to so many cells keeps their centres ready between predictions.
const MOST_CELLS_KEPT_READY: usize = 32;

/// What learning found for one member.
#[derive(Debug, Clone)]
pub(super) struct Learned {
    pub(super) objective: Objective,
    pub(super) kernel: AnyKernel,
    pub(super) lambda: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Member {
    #[serde(with = "mercer_core::pool::value")]
    pub(super) kernel: AnyKernel,
    /// The constant of each output.
    offsets: Array1<f64>,
    /// The sites that every cell has as its first centres.
    landmarks: Vec<usize>,
    partition: Partition,
    cells: Vec<FittedCell>,
    /// Whether its cells keep their centres ready between predictions, which takes several times the
    /// memory of the rows.
    keeps_centres: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct FittedCell {
    sites: Vec<usize>,
    /// A row for each landmark and then for each site, and a column for each output.
    coefficients: Array2<f32>,
    #[serde(skip)]
    basis: OnceLock<ExactFunctions<f64, AnyKernel>>,
}

/// A member, and its outputs at some training rows when each is left out.
pub(super) struct Fitted {
    pub(super) member: Member,
    pub(super) left_out: Array2<Normal>,
}

impl Learned {
    /// Fits all the rows, and leaves out each of the `held_out` ones in turn.
    pub(super) fn fit(
        &self,
        rows: &Rows,
        held_out: &[usize],
        plan: &Plan,
        seed: u64,
        options: &Options,
    ) -> Result<Fitted, EstimatorError> {
        let points = rows.points.view();
        let mut is_wanted = vec![false; rows.site_count()];
        for &row in held_out {
            is_wanted[rows.sites[row]] = true;
        }

        let mut landmarks = None;
        let (partition, memberships) = if rows.site_count() <= plan.exact_sites {
            Partition::whole(rows.site_count())
        } else {
            let sites = points::sample(rows.site_count(), plan.landmarks, seed);
            landmarks = Some(Landmarks::new(&self.kernel, points, sites, options.budget)?);
            Partition::new(&self.kernel, points, plan.cell_sites, seed)
        };
        let cells: Vec<_> = memberships
            .into_iter()
            .map(|membership| ordered(membership, &is_wanted))
            .collect();

        let outputs = rows.targets.ncols();
        let landmark_sites = landmarks
            .as_ref()
            .map_or(Vec::new(), |landmarks| landmarks.sites.clone());
        let mut member = Member::blank(
            &self.kernel,
            landmark_sites,
            partition,
            &cells,
            outputs,
            options.budget,
        )?;
        let mut cavities = HashMap::new();
        let fitter = Fitter {
            kernel: &self.kernel,
            points,
            options,
        };

        // Least squares has one matrix for all its outputs, and probit has one for each.
        let width = if self.objective == Objective::Probit {
            1
        } else {
            outputs
        };
        for first in (0..outputs).step_by(width) {
            let columns = first..first + width;
            let mut observed = self.observed(rows, first, &fitter, plan, seed)?;
            let offsets = centre(&mut observed);
            let fits = match &landmarks {
                None => vec![fitter.fit(&cells[0], &observed, None)?],
                Some(landmarks) => {
                    let others: Vec<_> = (0..rows.site_count())
                        .filter(|&site| !is_wanted[site])
                        .collect();
                    let weights = landmarks.fit(
                        points,
                        &others,
                        observed.values.view(),
                        observed.noise.view(),
                        options,
                    )?;
                    fitter.fit_all(
                        &cells,
                        &observed,
                        Some(&Shared { landmarks, weights }),
                        plan.cell_bytes(),
                    )?
                }
            };

            for ((cell, fitted), fit) in cells.iter().zip(&mut member.cells).zip(fits) {
                fitted
                    .coefficients
                    .slice_mut(s![.., columns.clone()])
                    .assign(&fit.coefficients);
                let wanted = &cell.sites[cell.sites.len() - cell.wanted..];
                for ((place, function), cavity) in fit.cavities.indexed_iter() {
                    let mean = cavity.mean + offsets[function];
                    cavities.insert(
                        (wanted[place], first + function),
                        Normal { mean, ..*cavity },
                    );
                }
            }
            member.offsets.slice_mut(s![columns]).assign(&offsets);
        }

        let left_out = Array2::from_shape_fn((held_out.len(), outputs), |(place, output)| {
            let row = held_out[place];
            self.without_row(rows, row, output, cavities[&(rows.sites[row], output)])
        });
        Ok(Fitted { member, left_out })
    }

    /// What a ridge must fit: all the targets or, under probit, the pseudo-observations of one class.
    fn observed(
        &self,
        rows: &Rows,
        class: usize,
        fitter: &Fitter,
        plan: &Plan,
        seed: u64,
    ) -> Result<Observed, EstimatorError> {
        if self.objective != Objective::Probit {
            return Ok(Observed {
                values: rows.site_targets.clone(),
                noise: self.lambda / &rows.site_weights,
            });
        }

        let labels_at = |site: usize| Labels {
            share: rows.site_targets[[site, class]],
            weight: rows.site_weights[site],
        };
        let count = rows.site_count();
        let rate =
            rows.site_weights.dot(&rows.site_targets.column(class)) / rows.site_weights.sum();
        let mut pseudo: Array1<Normal> = (0..count)
            .map(|site| labels_at(site).first_guess(rate))
            .collect();
        let as_observed = |pseudo: &Array1<Normal>| Observed {
            values: pseudo.map(|normal| normal.mean).insert_axis(Axis(1)),
            noise: pseudo.map(|normal| normal.variance),
        };

        let block_sites = BLOCK_SITES.min(plan.exact_sites);
        let order = points::sample(count, count, seed);
        let whole_block = |sites: &[usize]| Cell {
            sites: sites.to_vec(),
            wanted: sites.len(),
        };
        let blocks: Vec<_> = order
            .chunks(count.div_ceil(count.div_ceil(block_sites)))
            .map(whole_block)
            .collect();
        for _ in 0..plan.propagation_passes {
            let mut observed = as_observed(&pseudo);
            let offset = centre(&mut observed)[0];
            let block_bytes = Symmetric::<f32>::bytes(block_sites);
            for (block, fit) in
                blocks
                    .iter()
                    .zip(fitter.fit_all(&blocks, &observed, None, block_bytes)?)
            {
                for (&site, cavity) in block.sites.iter().zip(fit.cavities) {
                    let mean = cavity.mean + offset;
                    pseudo[site] = labels_at(site).updated(pseudo[site], Normal { mean, ..cavity });
                }
            }
        }
        Ok(as_observed(&pseudo))
    }

    /// An output at a row that is left out, from the `cavity` of its site and the other rows there.
    fn without_row(&self, rows: &Rows, row: usize, output: usize, cavity: Normal) -> Normal {
        let site = rows.sites[row];
        let site_weight = rows.site_weights[site];
        let weight = site_weight - rows.weights[row];
        if rows.are_copies[site] || weight <= 1e-9 * site_weight {
            return cavity;
        }
        let own = rows.weights[row] * f64::from(rows.targets[[row, output]]);
        let mean = (site_weight * rows.site_targets[[site, output]] - own) / weight;
        let others = match self.objective {
            Objective::Probit => {
                let share = mean.clamp(0.0, 1.0);
                Labels { share, weight }.observed_under(cavity)
            }
            _ => Normal {
                mean,
                variance: self.lambda / weight,
            },
        };
        cavity.times(others)
    }
}

/// The sites of a cell, with those of its own that are wanted at the end.
fn ordered(membership: Membership, is_wanted: &[bool]) -> Cell {
    let (wanted, others): (Vec<_>, Vec<_>) = membership
        .own
        .into_iter()
        .partition(|&site| is_wanted[site]);
    let nearby = membership.nearby.iter().map(|near| near.site);
    Cell {
        wanted: wanted.len(),
        sites: nearby.chain(others).chain(wanted).collect(),
    }
}

/// Subtracts from each function its mean, weighted by precision, and returns those means.
fn centre(observed: &mut Observed) -> Array1<f64> {
    let precisions = observed.noise.recip();
    let means = precisions.dot(&observed.values) / precisions.sum();
    observed.values -= &means;
    means
}

impl Member {
    /// A member on these cells whose coefficients are still 0.
    fn blank(
        kernel: &AnyKernel,
        landmarks: Vec<usize>,
        partition: Partition,
        cells: &[Cell],
        outputs: usize,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let centres = |cell: &Cell| landmarks.len() + cell.sites.len();
        budget.allow(
            (cells.iter().map(centres).sum::<usize>() * outputs * size_of::<f32>()) as u64,
        )?;
        let blank_cell = |cell: &Cell| FittedCell {
            sites: cell.sites.clone(),
            coefficients: Array2::zeros((centres(cell), outputs)),
            basis: OnceLock::new(),
        };
        Ok(Self {
            kernel: kernel.clone(),
            offsets: Array1::zeros(outputs),
            cells: cells.iter().map(blank_cell).collect(),
            landmarks,
            partition,
            keeps_centres: cells.len() <= MOST_CELLS_KEPT_READY,
        })
    }

    /// Makes the member one of many replicates, which are too many to keep their centres ready.
    pub(super) fn make_replicate(&mut self) {
        self.keeps_centres = false;
    }

    pub(super) fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// The outputs at each record. `points` are those of the sites that it was fitted to.
    pub(super) fn outputs(
        &self,
        points: ArrayView2<f32>,
        records: ArrayView2<f64>,
    ) -> Result<Array2<f64>, KernelError> {
        if self.cells.len() != self.partition.cell_count() {
            return Err(CoreError::Damaged("its cells do not match their tree").into());
        }
        if let [cell] = &self.cells[..] {
            return Ok(self.in_cell(cell, points, records)? + &self.offsets);
        }

        points::check_for(&self.kernel, records, Some(points.ncols()))?;
        let routed = self.partition.route(&self.kernel, records)?;
        let occupied: Vec<_> = self
            .cells
            .iter()
            .zip(&routed)
            .filter(|(_, rows)| !rows.is_empty())
            .collect();
        let in_cell = |&(cell, rows): &(&FittedCell, &Vec<usize>)| {
            let values = self.in_cell(cell, points, points::select(records, rows).view());
            values.map_err(|error| error.map_row(|place| rows[place]))
        };
        let by_cell: Vec<_> = occupied.par_iter().map(in_cell).collect();

        let mut outputs = Array2::zeros((records.nrows(), self.offsets.len()));
        for ((_, rows), values) in occupied.into_iter().zip(by_cell) {
            for (&row, values) in rows.iter().zip(values?.rows()) {
                outputs.row_mut(row).assign(&values);
            }
        }
        Ok(outputs + &self.offsets)
    }

    /// It is computed in `f64`, so that a row's prediction does not depend on the rows around it.
    fn in_cell(
        &self,
        cell: &FittedCell,
        points: ArrayView2<f32>,
        records: ArrayView2<f64>,
    ) -> Result<Array2<f64>, KernelError> {
        if cell.coefficients.ncols() != self.offsets.len() {
            return Err(CoreError::Damaged("its cells differ in their outputs").into());
        }
        let coefficients = cell.coefficients.mapv(f64::from);
        if let Some(basis) = cell.basis.get() {
            return basis.combine(records, coefficients.view());
        }

        let sites = [&self.landmarks[..], &cell.sites].concat();
        if sites.iter().any(|&site| site >= points.nrows()) {
            return Err(CoreError::Damaged("a cell has a row that it does not hold").into());
        }
        self.kernel_check()?;
        let centres = points::select(points, &sites).mapv(f64::from);
        let basis = Exact.fit(&self.kernel, centres.view(), Budget::default())?;
        if !self.keeps_centres {
            return basis.combine(records, coefficients.view());
        }
        cell.basis
            .get_or_init(|| basis)
            .combine(records, coefficients.view())
    }

    fn kernel_check(&self) -> Result<(), CoreError> {
        Kernel::<f64>::check(&self.kernel)
            .map_err(|_| CoreError::Damaged("a parameter of its kernel is out of range"))
    }

    /// Refuses a loaded member that does not go with so many sites, or whose numbers are not finite.
    pub(super) fn validate(&self, sites: usize) -> Result<(), CoreError> {
        self.kernel_check()?;
        let is_sound = |cell: &FittedCell| {
            cell.coefficients.dim() == (self.landmarks.len() + cell.sites.len(), self.offsets.len())
                && cell
                    .coefficients
                    .iter()
                    .all(|coefficient| coefficient.is_finite())
                && cell
                    .sites
                    .iter()
                    .chain(&self.landmarks)
                    .all(|&site| site < sites)
        };
        if !self.cells.iter().all(is_sound) || !self.partition.is_sound() {
            return Err(CoreError::Damaged("one of its cells is out of range"));
        }
        Ok(())
    }
}
