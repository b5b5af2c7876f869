//! A k-d tree whose leaves are measured a vector at a time.
//!
//! Source: Friedman, Bentley and Finkel (1977), *An Algorithm for Finding Best Matches in
//! Logarithmic Expected Time*.

use mercer_linalg::simd;
use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::kernel::Metric;
use crate::neighbors::found::{Candidate, Found};

/// The points in a leaf. Each has one bit of a `u64` mask.
const LEAF: usize = 64;
/// A subtree of fewer points is built on one thread.
const MIN_PARALLEL_POINTS: usize = 1 << 13;
/// Fewer queries than this are not worth a task of their own.
const MIN_TASK_QUERIES: usize = 16;
/// Leaves of this size in all stay in cache, in whatever order they are read.
const CACHED_BYTES: usize = 1 << 20;
/// How well a tree prunes is judged by so many searches, for so many neighbours.
const TRIAL_QUERIES: usize = 32;
const TRIAL_NEIGHBORS: usize = 10;

/// A k-d tree that needs no pointers.
///
/// A range of leaves always splits at its middle. Nodes are stored in the order root, left, right,
/// and a subtree of m leaves has 2m - 1 of them, so the place of each child follows.
#[derive(Debug)]
pub(super) struct Tree {
    pub(super) metric: Metric,
    columns: usize,
    /// The points' indices, leaf by leaf.
    pub(super) order: Vec<usize>,
    /// For each leaf, its columns one after another. The last leaf is padded with NaN.
    leaves: Vec<[f64; LEAF]>,
    /// For each node, the extent of each column, which together make its bounding box.
    boxes: Vec<Extent>,
    /// For each node, its least index, which settles ties without a visit.
    least_indices: Vec<usize>,
}

/// The least and the greatest value of a column within a node.
#[derive(Debug, Clone, Copy)]
struct Extent {
    low: f64,
    high: f64,
}

impl Extent {
    const EMPTY: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };

    fn width(self) -> f64 {
        self.high - self.low
    }

    /// How far `x` lies outside, with a sign.
    #[inline(always)]
    fn gap(self, x: f64) -> f64 {
        let raised = if x < self.low { self.low } else { x };
        let nearest = if raised > self.high {
            self.high
        } else {
            raised
        };
        x - nearest
    }
}

/// A node that a search has yet to visit.
#[derive(Clone, Copy)]
struct Visit {
    /// No point in the node comes before this.
    best_possible: Candidate,
    node: usize,
    first_leaf: usize,
    end_leaf: usize,
}

impl Tree {
    /// Builds the tree of at least one point.
    pub(super) fn new(points: ArrayView2<f64>, metric: Metric) -> Self {
        let (count, columns) = points.dim();
        let leaf_count = count.div_ceil(LEAF);
        let mut order: Vec<_> = (0..count).collect();
        let mut boxes = vec![Extent::EMPTY; node_count(leaf_count) * columns];
        let mut least_indices = vec![0; node_count(leaf_count)];
        build(points, &mut order, &mut boxes, &mut least_indices);

        let mut leaves = Vec::with_capacity(leaf_count * columns);
        for members in order.chunks(LEAF) {
            for column in 0..columns {
                let mut values = [f64::NAN; LEAF];
                for (value, &member) in values.iter_mut().zip(members) {
                    *value = points[[member, column]];
                }
                leaves.push(values);
            }
        }
        Self {
            metric,
            columns,
            order,
            leaves,
            boxes,
            least_indices,
        }
    }

    /// The share of the leaves that a typical search measures, among the tree's own `points`.
    pub(super) fn share_measured(&self, points: ArrayView2<f64>) -> f64 {
        let rows = self
            .order
            .iter()
            .step_by(self.order.len().div_ceil(TRIAL_QUERIES));
        let leaves_for = |&row: &usize| {
            let mut found = Found::new(TRIAL_NEIGHBORS, f64::INFINITY, Some(row));
            self.search_one(row_of(&points, row), &mut found, &mut Vec::new())
        };
        let possible = rows.len() * self.root().end_leaf;
        rows.map(leaves_for).sum::<usize>() as f64 / possible as f64
    }

    /// The rows of some queries, sorted by their nearest leaves. Searches in that order read the same
    /// leaves one after another, which are then in cache.
    pub(super) fn in_order_of_leaves(&self, queries: ArrayView2<f64>) -> Vec<usize> {
        let leaf_of = |row: usize| {
            let mut visit = self.root();
            while visit.end_leaf - visit.first_leaf > 1 {
                let (left, right) = self.children(visit, row_of(&queries, row), f64::abs);
                let is_right = right.best_possible.is_better_than(left.best_possible);
                visit = if is_right { right } else { left };
            }
            visit.first_leaf
        };
        let mut rows: Vec<_> = (0..queries.nrows()).collect();
        if size_of_val(self.leaves.as_slice()) > CACHED_BYTES && rows.len() > self.root().end_leaf {
            rows.par_sort_by_cached_key(|&row| leaf_of(row));
        }
        rows
    }

    /// Searches for each query in this `order`, beginning with the candidates `start(row)`.
    pub(super) fn search(
        &self,
        queries: ArrayView2<f64>,
        order: &[usize],
        start: impl Fn(usize) -> Found + Sync,
    ) -> Vec<Found> {
        let mut results: Vec<_> = order
            .par_iter()
            .with_min_len(MIN_TASK_QUERIES)
            .map_init(Vec::new, |stack, &row| {
                let mut found = start(row);
                self.search_one(row_of(&queries, row), &mut found, stack);
                (row, found)
            })
            .collect();
        results.sort_unstable_by_key(|(row, _)| *row);
        results.into_iter().map(|(_, found)| found).collect()
    }

    /// Returns the number of leaves that it measured.
    fn search_one(&self, query: &[f64], found: &mut Found, stack: &mut Vec<Visit>) -> usize {
        simd::widest(
            #[inline(always)]
            || match self.metric {
                Metric::Euclidean => self.descend(
                    query,
                    found,
                    stack,
                    #[inline(always)]
                    |gap| gap * gap,
                ),
                Metric::Manhattan => self.descend(query, found, stack, f64::abs),
            },
        )
    }

    fn root(&self) -> Visit {
        Visit {
            best_possible: Candidate {
                length: 0.0,
                index: 0,
            },
            node: 0,
            first_leaf: 0,
            end_leaf: self.order.len().div_ceil(LEAF),
        }
    }

    /// Visits every node that could hold a neighbour, and counts the leaves among them. A length is the
    /// sum of `term` over the gaps in each column.
    #[inline(always)]
    fn descend(
        &self,
        query: &[f64],
        found: &mut Found,
        stack: &mut Vec<Visit>,
        term: impl Fn(f64) -> f64 + Copy,
    ) -> usize {
        let mut measured = 0;
        stack.push(self.root());
        while let Some(visit) = stack.pop() {
            if visit.best_possible.is_ruled_out_by(found.limit) {
                continue;
            }
            if visit.end_leaf - visit.first_leaf == 1 {
                self.measure_leaf(visit.first_leaf, query, found, term);
                measured += 1;
                continue;
            }

            let (left, right) = self.children(visit, query, term);
            let mut push = |child: Visit| {
                if child.best_possible.length <= found.limit.length {
                    stack.push(child);
                }
            };
            // The nearer is pushed last, so that it is visited first.
            if right.best_possible.is_better_than(left.best_possible) {
                push(left);
                push(right);
            } else {
                push(right);
                push(left);
            }
        }
        measured
    }

    /// Offers the points of a leaf that are within the limit.
    #[inline(always)]
    fn measure_leaf(
        &self,
        leaf: usize,
        query: &[f64],
        found: &mut Found,
        term: impl Fn(f64) -> f64,
    ) {
        let mut lengths = [0.0; LEAF];
        for (&x, column) in query.iter().zip(&self.leaves[leaf * self.columns..]) {
            for (length, &y) in lengths.iter_mut().zip(column) {
                *length += term(x - y);
            }
        }

        // A mask keeps branches out of the comparisons, so that they vectorise.
        let mut within_limit = 0_u64;
        for (k, &length) in lengths.iter().enumerate() {
            within_limit |= u64::from(length <= found.limit.length) << k;
        }
        while within_limit != 0 {
            let k = within_limit.trailing_zeros() as usize;
            found.offer(lengths[k], self.order[leaf * LEAF + k]);
            within_limit &= within_limit - 1;
        }
    }

    /// The left and the right child of a node, each with the length from the query to its box.
    ///
    /// That is summed as a point's length is, so rounding cannot put it beyond any point inside.
    #[inline(always)]
    fn children(&self, parent: Visit, query: &[f64], term: impl Fn(f64) -> f64) -> (Visit, Visit) {
        let left_leaves = (parent.end_leaf - parent.first_leaf) / 2;
        let left_node = parent.node + 1;
        let right_node = left_node + node_count(left_leaves);

        let left_box = &self.boxes[left_node * self.columns..];
        let right_box = &self.boxes[right_node * self.columns..];
        let mut to_left = 0.0;
        let mut to_right = 0.0;
        for (&x, (left, right)) in query.iter().zip(left_box.iter().zip(right_box)) {
            to_left += term(left.gap(x));
            to_right += term(right.gap(x));
        }

        let middle = parent.first_leaf + left_leaves;
        let left = Visit {
            best_possible: Candidate {
                length: to_left,
                index: self.least_indices[left_node],
            },
            node: left_node,
            first_leaf: parent.first_leaf,
            end_leaf: middle,
        };
        let right = Visit {
            best_possible: Candidate {
                length: to_right,
                index: self.least_indices[right_node],
            },
            node: right_node,
            first_leaf: middle,
            end_leaf: parent.end_leaf,
        };
        (left, right)
    }
}

fn row_of<'a>(points: &'a ArrayView2<f64>, row: usize) -> &'a [f64] {
    points.row(row).to_slice().expect("standard layout")
}

#[inline(always)]
fn node_count(leaves: usize) -> usize {
    2 * leaves - 1
}

/// Fills in the nodes of the subtree that holds the points in `order`, and arranges those by leaf.
fn build(
    points: ArrayView2<f64>,
    order: &mut [usize],
    boxes: &mut [Extent],
    least_indices: &mut [usize],
) {
    let columns = points.ncols();
    let (own_box, boxes) = boxes.split_at_mut(columns);
    for &i in order.iter() {
        for (extent, &x) in own_box.iter_mut().zip(points.row(i)) {
            extent.low = extent.low.min(x);
            extent.high = extent.high.max(x);
        }
    }
    least_indices[0] = order.iter().copied().min().expect("no node is empty");

    let left_leaves = order.len().div_ceil(LEAF) / 2;
    if left_leaves == 0 {
        return;
    }
    let widest = (0..columns)
        .max_by(|&a, &b| own_box[a].width().total_cmp(&own_box[b].width()))
        .expect("there are columns");
    order.select_nth_unstable_by(left_leaves * LEAF, |&i, &j| {
        points[[i, widest]]
            .total_cmp(&points[[j, widest]])
            .then(i.cmp(&j))
    });

    let is_small = order.len() < MIN_PARALLEL_POINTS;
    let left_nodes = node_count(left_leaves);
    let (left_order, right_order) = order.split_at_mut(left_leaves * LEAF);
    let (left_boxes, right_boxes) = boxes.split_at_mut(left_nodes * columns);
    let (left_indices, right_indices) = least_indices[1..].split_at_mut(left_nodes);
    let mut build_left = || build(points, left_order, left_boxes, left_indices);
    let mut build_right = || build(points, right_order, right_boxes, right_indices);
    if is_small {
        build_left();
        build_right();
    } else {
        rayon::join(build_left, build_right);
    }
}
