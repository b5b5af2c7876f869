//! Overlapping cells of a learned metric, for more rows than one exact fit can take.
//!
//! A tree halves the rows along their principal direction until each cell is small. A cell's fit also
//! takes the rows that lie nearest outside it, so that it is as good at its edge as at its centre.
//!
//! Sources: Meister and Steinwart (2016), *Optimal Learning Rates for Localized SVMs*; Beaglehole,
//! Holzmüller, Radhakrishnan and Belkin (2025), *xRFM*.

use mercer_core::CoreError;
use mercer_kernels::{AnyKernel, Kernel, Real, points};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::kernel::{parts, variance_over};

/// The rows from which a direction or a scale is estimated.
const SAMPLE_ROWS: usize = 1000;
const POWER_ITERATIONS: usize = 12;

/// Sends any row to one cell.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Partition {
    /// The factor on the coordinates of each part of the kernel but the last, which is linear.
    scales: Vec<f64>,
    /// The tree in preorder. A node over c cells sends c/2 of them below its threshold.
    splits: Vec<Split>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Split {
    direction: Array1<f64>,
    threshold: f64,
}

/// The sites of one cell.
pub(super) struct Membership {
    /// Those that lie in it.
    pub(super) own: Vec<usize>,
    /// The nearest that lie outside it.
    pub(super) nearby: Vec<Nearby>,
}

#[derive(Clone, Copy)]
pub(super) struct Nearby {
    pub(super) site: usize,
    /// The sum of its squared distances from the splits that it is on the wrong side of.
    squared_distance: f32,
}

impl Partition {
    /// One cell of all the sites.
    pub(super) fn whole(sites: usize) -> (Self, Vec<Membership>) {
        let all = Membership {
            own: (0..sites).collect(),
            nearby: Vec::new(),
        };
        (Self::default(), vec![all])
    }

    /// Cells that each take `cell_sites` of the points, of which at most half are their own.
    pub(super) fn new(
        kernel: &AnyKernel,
        points: ArrayView2<f32>,
        cell_sites: usize,
        seed: u64,
    ) -> (Self, Vec<Membership>) {
        // Each part counts by how much of the function it explains.
        let sample = points::select(points, &points::sample(points.nrows(), SAMPLE_ROWS, seed));
        let mut local_parts = parts(kernel);
        local_parts.pop();
        let scale_of = |part: &AnyKernel| {
            let spread = f64::from(part.coordinates(sample.view()).var_axis(Axis(0), 0.0).sum());
            (variance_over(part, sample.view()) / spread.max(f64::MIN_POSITIVE)).sqrt()
        };
        let (mut partition, mut all) = Self::whole(points.nrows());
        partition.scales = local_parts.into_iter().map(scale_of).collect();

        let coordinates = partition.coordinates(kernel, points);
        let cells = (2 * points.nrows()).div_ceil(cell_sites);
        let (splits, memberships) = grow(coordinates.view(), all.remove(0), cells, cell_sites);
        partition.splits = splits;
        (partition, memberships)
    }

    pub(super) fn cell_count(&self) -> usize {
        self.splits.len() + 1
    }

    /// Whether its numbers are finite and its directions alike, as they may not be after loading.
    pub(super) fn is_sound(&self) -> bool {
        let is_sound = |split: &Split| {
            split.direction.len() == self.splits[0].direction.len()
                && split.direction.iter().all(|entry| entry.is_finite())
                && split.threshold.is_finite()
        };
        self.scales.iter().all(|scale| scale.is_finite()) && self.splits.iter().all(is_sound)
    }

    /// The rows of `records` that lie in each cell.
    pub(super) fn route(
        &self,
        kernel: &AnyKernel,
        records: ArrayView2<f64>,
    ) -> Result<Vec<Vec<usize>>, CoreError> {
        let coordinates = self.coordinates(kernel, records);
        let mut routed = vec![Vec::new(); self.cell_count()];
        for (row, point) in coordinates.outer_iter().enumerate() {
            let mut splits = &self.splits[..];
            let mut cell = 0;
            while let Some((split, rest)) = splits.split_first() {
                if split.direction.len() != point.len() {
                    return Err(CoreError::Damaged("its cells do not match its kernel"));
                }
                let cells = splits.len() + 1;
                let cells_below = cells / 2;
                let (below, above) = rest.split_at(cells_below - 1);
                if split.direction.dot(&point) < split.threshold {
                    splits = below;
                } else {
                    splits = above;
                    cell += cells_below;
                }
            }
            routed[cell].push(row);
        }
        Ok(routed)
    }

    fn coordinates<F: Real>(&self, kernel: &AnyKernel, points: ArrayView2<F>) -> Array2<F> {
        let scaled: Vec<_> = parts(kernel)
            .into_iter()
            .zip(&self.scales)
            .map(|(part, &scale)| part.coordinates(points).into_owned() * F::cast(scale))
            .collect();
        let views: Vec<_> = scaled.iter().map(Array2::view).collect();
        match concatenate(Axis(1), &views) {
            Ok(joined) => joined.as_standard_layout().into_owned(),
            Err(_) => Array2::zeros((points.nrows(), 0)),
        }
    }
}

/// Splits a node into so many cells.
fn grow(
    coordinates: ArrayView2<f32>,
    mut node: Membership,
    cells: usize,
    cell_sites: usize,
) -> (Vec<Split>, Vec<Membership>) {
    // A large node keeps more neighbours than a cell needs, since each of its cells has its own.
    let most_nearby = if cells == 1 {
        cell_sites.saturating_sub(node.own.len())
    } else {
        cell_sites.max(node.own.len())
    };
    if node.nearby.len() > most_nearby {
        node.nearby
            .select_nth_unstable_by(most_nearby, |first, second| {
                first.squared_distance.total_cmp(&second.squared_distance)
            });
        node.nearby.truncate(most_nearby);
    }
    if cells == 1 {
        return (Vec::new(), vec![node]);
    }

    let direction = principal_direction(coordinates, &node.own);
    let position = |site: usize| coordinates.row(site).dot(&direction);
    let mut positions: Vec<_> = node
        .own
        .iter()
        .map(|&site| (position(site), site))
        .collect();
    let cells_below = cells / 2;
    let count_below = positions.len() * cells_below / cells;
    positions.select_nth_unstable_by(count_below, |(first, _), (second, _)| {
        first.total_cmp(second)
    });
    let (threshold, _) = positions[count_below];
    let (below, above) = positions.split_at(count_below);

    // `side` is 1 for the child above the threshold, and -1 for the one below.
    let child = |own: &[(f32, usize)], others: &[(f32, usize)], side: f32| {
        let further = |site: usize, position: f32, squared_distance: f32| Nearby {
            site,
            squared_distance: squared_distance + (side * (threshold - position)).max(0.0).powi(2),
        };
        let siblings = others
            .iter()
            .map(|&(position, site)| further(site, position, 0.0));
        let inherited = node
            .nearby
            .iter()
            .map(|near| further(near.site, position(near.site), near.squared_distance));
        Membership {
            own: own.iter().map(|&(_, site)| site).collect(),
            nearby: siblings.chain(inherited).collect(),
        }
    };
    let ((splits_below, mut memberships), (splits_above, memberships_above)) = rayon::join(
        || {
            grow(
                coordinates,
                child(below, above, -1.0),
                cells_below,
                cell_sites,
            )
        },
        || {
            grow(
                coordinates,
                child(above, below, 1.0),
                cells - cells_below,
                cell_sites,
            )
        },
    );

    let split = Split {
        direction: direction.mapv(f64::from),
        threshold: threshold.into(),
    };
    memberships.extend(memberships_above);
    (
        [vec![split], splits_below, splits_above].concat(),
        memberships,
    )
}

/// The unit direction in which these sites vary most, by power iteration on a sample of them.
fn principal_direction(coordinates: ArrayView2<f32>, sites: &[usize]) -> Array1<f32> {
    let chosen: Vec<_> = sites
        .iter()
        .copied()
        .step_by(sites.len().div_ceil(SAMPLE_ROWS))
        .collect();
    let mut sample = points::select(coordinates, &chosen).mapv(f64::from);
    sample -= &points::mean(sample.view());

    let mut direction = sample.pow2().sum_axis(Axis(0));
    for _ in 0..POWER_ITERATIONS {
        direction = sample.dot(&direction).dot(&sample);
        direction /= direction.dot(&direction).sqrt().max(f64::MIN_POSITIVE);
    }
    direction.mapv(|entry| entry as f32)
}
