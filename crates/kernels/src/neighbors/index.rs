//! The index that chooses how to search, and checks what it is asked.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use mercer_core::dataset::check_records;
use mercer_linalg::{Budget, Real};
use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

use crate::error::KernelError;
use crate::gram::matrices::diagonal;
use crate::kernel::{Kernel, Metric};
use crate::neighbors::all_pairs::AllPairs;
use crate::neighbors::found::Found;
use crate::neighbors::neighborhood::{Neighbor, Neighborhood};
use crate::neighbors::screen::Screen;
use crate::neighbors::tree::Tree;
use crate::points;

/// A tree prunes well if the number of points is at least this to the power of the columns.
const POINTS_PER_DIMENSION: f64 = 3.5;
/// Real columns are often so correlated that a tree prunes well all the same. It is tried on up to so
/// many columns, if there are so many points.
const MOST_COLUMNS_TO_TRY: usize = 100;
const FEWEST_POINTS_TO_TRY: usize = 1000;
/// A tree is faster than a scan if a search measures at most this share of its leaves.
const MOST_SHARE_MEASURED: f64 = 0.25;
/// The queries from which the size of a search by radius is foreseen.
const TRIAL_QUERIES: usize = 1024;
/// The trial queries that are searched before the budget is consulted again.
const TRIAL_BATCH: usize = 32;
/// The memory that a search among the points takes for each neighbour, with its heaps' slack.
const BYTES_PER_NEIGHBOR: u64 = 4 * size_of::<Neighbor>() as u64;
/// Fewer queries than this are not worth a task of their own to sort their results.
const MIN_TASK_QUERIES: usize = 256;

/// Points arranged for finding those nearest to a query under a kernel.
///
/// The distance is the kernel's [`metric`](Kernel::metric) if it has one, and otherwise
/// √(k(x, x) - 2k(x, x') + k(x', x')), which takes a pass over all pairs. The two rank alike, but
/// the first still tells points apart where the kernel has fallen to 0. An indefinite kernel has no
/// distance, and the Euclidean one stands in.
#[derive(Debug)]
pub struct NeighbourIndex<F, K> {
    /// The kernel whose distance is used, or `None` for the plain Euclidean distance.
    kernel: Option<K>,
    columns: usize,
    method: Method<F>,
}

/// How the points are searched. `coordinates` are the points as the kernel's metric sees them.
#[derive(Debug)]
enum Method<F> {
    Tree {
        coordinates: Array2<f64>,
        tree: Tree,
    },
    EuclideanScan {
        coordinates: Array2<f64>,
        screen: Screen,
    },
    ManhattanScan {
        coordinates: Array2<f64>,
    },
    KernelScan {
        points: Array2<F>,
        diagonal: Array1<F>,
    },
}

impl<F> Method<F> {
    fn for_metric(metric: Metric, coordinates: Array2<f64>) -> Self {
        let (count, columns) = coordinates.dim();
        let must_prune = count as f64 >= POINTS_PER_DIMENSION.powi(columns as i32);
        if must_prune || (columns <= MOST_COLUMNS_TO_TRY && count >= FEWEST_POINTS_TO_TRY) {
            let tree = Tree::new(coordinates.view(), metric);
            if must_prune || tree.share_measured(coordinates.view()) <= MOST_SHARE_MEASURED {
                return Self::Tree { coordinates, tree };
            }
        }
        match metric {
            Metric::Euclidean => {
                let screen = Screen::new(coordinates.view());
                Self::EuclideanScan {
                    coordinates,
                    screen,
                }
            }
            Metric::Manhattan => Self::ManhattanScan { coordinates },
        }
    }

    fn point_count(&self) -> usize {
        match self {
            Self::Tree { coordinates, .. }
            | Self::EuclideanScan { coordinates, .. }
            | Self::ManhattanScan { coordinates } => coordinates.nrows(),
            Self::KernelScan { points, .. } => points.nrows(),
        }
    }

    /// Whether the lengths that a search compares are squared distances, and not distances.
    fn has_squared_lengths(&self) -> bool {
        match self {
            Self::Tree { tree, .. } => tree.metric == Metric::Euclidean,
            Self::ManhattanScan { .. } => false,
            Self::EuclideanScan { .. } | Self::KernelScan { .. } => true,
        }
    }
}

/// The rows whose neighbours are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Queries<'a, F> {
    /// The indexed points themselves, none of which is its own neighbour.
    Indexed,
    /// Other rows.
    New(ArrayView2<'a, F>),
}

impl<F: Real, K: Kernel<F>> NeighbourIndex<F, K> {
    /// Indexes `points` under the kernel's distance.
    pub fn new(kernel: K, points: ArrayView2<F>) -> Result<Self, KernelError> {
        points::check_for(&kernel, points, None)?;
        let kernel = kernel.centred_on(points).unwrap_or(kernel);
        if kernel.is_psd() == Some(false) {
            return Self::build(None, points);
        }
        Self::build(Some(kernel), points)
    }

    /// The index in `cell`, which `build` makes when it is first needed.
    #[doc(hidden)]
    pub fn cached(
        cell: &OnceLock<Arc<Self>>,
        build: impl FnOnce() -> Result<Self, KernelError>,
    ) -> Result<&Self, KernelError> {
        // Not inside `get_or_init`: the work is parallel, and a stolen task could come back here.
        if let Some(index) = cell.get() {
            return Ok(index);
        }
        let fresh = build()?;
        Ok(cell.get_or_init(|| Arc::new(fresh)))
    }

    /// Indexes `points` under the Euclidean distance.
    pub fn euclidean(points: ArrayView2<F>) -> Result<Self, KernelError> {
        check_records(points, None)?;
        Self::build(None, points)
    }

    fn build(kernel: Option<K>, points: ArrayView2<F>) -> Result<Self, KernelError> {
        points::require_some(points)?;
        let method = match &kernel {
            None => Method::for_metric(Metric::Euclidean, widened(points)),
            Some(kernel) => match kernel.metric() {
                Some(metric) => {
                    Method::for_metric(metric, widened(kernel.coordinates(points).view()))
                }
                None => Method::KernelScan {
                    points: points.as_standard_layout().into_owned(),
                    diagonal: diagonal(kernel, points),
                },
            },
        };
        Ok(Self {
            kernel,
            columns: points.ncols(),
            method,
        })
    }

    /// Finds the neighbours of each query, nearest first.
    pub fn search(
        &self,
        queries: ArrayView2<F>,
        neighborhood: Neighborhood,
    ) -> Result<Vec<Vec<Neighbor>>, KernelError> {
        match &self.kernel {
            Some(kernel) => points::check_for(kernel, queries, Some(self.columns))?,
            None => check_records(queries, Some(self.columns))?,
        }
        self.check_memory(
            queries,
            neighborhood,
            size_of::<Neighbor>(),
            Budget::default(),
        )?;
        self.find(Queries::New(queries), neighborhood)
    }

    /// Finds, for each indexed point, the `count` nearest of the other points, nearest first.
    pub fn among_themselves(
        &self,
        count: usize,
        budget: Budget,
    ) -> Result<Vec<Vec<Neighbor>>, KernelError> {
        let neighborhood = Neighborhood::Nearest(count);
        neighborhood.check()?;
        let point_count = self.method.point_count();
        budget.allow(BYTES_PER_NEIGHBOR * count.min(point_count) as u64 * point_count as u64)?;
        self.find(Queries::Indexed, neighborhood)
    }

    /// Refuses a search whose results would exceed the budget, at `bytes_each` for a neighbour.
    ///
    /// For a radius, their number is foreseen from a sample of the queries.
    pub(crate) fn check_memory(
        &self,
        queries: ArrayView2<F>,
        neighborhood: Neighborhood,
        bytes_each: usize,
        budget: Budget,
    ) -> Result<(), KernelError> {
        neighborhood.check()?;
        let point_count = self.method.point_count();
        let allow = |neighbors_per_query: f64| {
            let bytes = neighbors_per_query * bytes_each as f64 * queries.nrows() as f64;
            budget.allow(bytes as u64)
        };
        if let Neighborhood::Nearest(count) = neighborhood {
            return Ok(allow(count.min(point_count) as f64)?);
        }
        if allow(point_count as f64).is_ok() {
            return Ok(());
        }

        let trial = points::sample(queries.nrows(), TRIAL_QUERIES, 0);
        let mut total = 0;
        for rows in trial.chunks(TRIAL_BATCH) {
            let batch = points::select(queries, rows);
            let found = self
                .find(Queries::New(batch.view()), neighborhood)
                .map_err(|error| error.map_row(|row| rows[row]))?;
            total += found.iter().map(Vec::len).sum::<usize>();
            allow(total as f64 / trial.len() as f64)?;
        }
        Ok(())
    }

    /// Finds the neighbours of each query, nearest first, with no check of the queries or of
    /// memory.
    pub(crate) fn find(
        &self,
        queries: Queries<F>,
        neighborhood: Neighborhood,
    ) -> Result<Vec<Vec<Neighbor>>, KernelError> {
        let is_squared = self.method.has_squared_lengths();
        let start = |row: usize| {
            let own_index = match queries {
                Queries::Indexed => Some(row),
                Queries::New(_) => None,
            };
            match neighborhood {
                Neighborhood::Nearest(count) => Found::new(count, f64::INFINITY, own_index),
                Neighborhood::Within(radius) => {
                    let max_length = if is_squared { radius * radius } else { radius };
                    Found::new(usize::MAX, max_length, own_index)
                }
            }
        };
        let found = self.candidates(queries, start)?;

        let to_distance = if is_squared { f64::sqrt } else { f64::abs };
        Ok(found
            .into_par_iter()
            .with_min_len(MIN_TASK_QUERIES)
            .map(|found| found.finish(to_distance))
            .collect())
    }

    /// Runs the search, in which each query begins with the candidates `start(row)`.
    fn candidates(
        &self,
        queries: Queries<F>,
        start: impl Fn(usize) -> Found + Sync,
    ) -> Result<Vec<Found>, KernelError> {
        let is_symmetric = matches!(queries, Queries::Indexed);
        let start_all = |count: usize| -> Vec<Found> { (0..count).map(&start).collect() };
        match &self.method {
            Method::Tree { coordinates, tree } => {
                let queries = self.coordinates_of(queries, coordinates);
                let order = if is_symmetric {
                    Cow::Borrowed(&tree.order)
                } else {
                    Cow::Owned(tree.in_order_of_leaves(queries.view()))
                };
                Ok(tree.search(queries.view(), &order, &start))
            }
            Method::EuclideanScan {
                coordinates,
                screen,
            } => {
                let queries = self.coordinates_of(queries, coordinates);
                let mut found = start_all(queries.nrows());
                let pairs = AllPairs {
                    queries: queries.view(),
                    points: coordinates.view(),
                    is_symmetric,
                };
                pairs.scan_euclidean(screen, &mut found);
                Ok(found)
            }
            Method::ManhattanScan { coordinates } => {
                let queries = self.coordinates_of(queries, coordinates);
                let mut found = start_all(queries.nrows());
                let pairs = AllPairs {
                    queries: queries.view(),
                    points: coordinates.view(),
                    is_symmetric,
                };
                pairs.scan_manhattan(&mut found);
                Ok(found)
            }
            Method::KernelScan { points, diagonal } => {
                let kernel = self.kernel.as_ref().expect("this method has a kernel");
                let queries = match &queries {
                    Queries::Indexed => points.view(),
                    Queries::New(rows) => rows.view(),
                };
                let mut found = start_all(queries.nrows());
                let pairs = AllPairs {
                    queries,
                    points: points.view(),
                    is_symmetric,
                };
                pairs.scan_by_kernel(kernel, diagonal, &mut found)?;
                Ok(found)
            }
        }
    }

    /// The coordinates of the queries, given those of the `indexed` points.
    fn coordinates_of<'a>(
        &self,
        queries: Queries<F>,
        indexed: &'a Array2<f64>,
    ) -> Cow<'a, Array2<f64>> {
        match (queries, &self.kernel) {
            (Queries::Indexed, _) => Cow::Borrowed(indexed),
            (Queries::New(rows), None) => Cow::Owned(widened(rows)),
            (Queries::New(rows), Some(kernel)) => {
                Cow::Owned(widened(kernel.coordinates(rows).view()))
            }
        }
    }
}

/// A copy in `f64` and in standard layout.
fn widened<F: Real>(points: ArrayView2<F>) -> Array2<f64> {
    points.as_standard_layout().mapv(F::widen)
}
