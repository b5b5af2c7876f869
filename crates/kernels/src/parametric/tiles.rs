//! Contractions, tile by tile, of kernels that are functions of a distance or an inner product.

use std::ops::Range;

use mercer_linalg::{Aligned, Real, Tiled, set_product, simd};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::parametric::contraction::{Contraction, Wanted};
use crate::points;

/// The side of a tile. Two of them, one of weights and one of values, stay in the L2 cache.
const SIDE: usize = 192;
/// So many tiles keep many threads busy, and their parts of the result take little memory.
const TILES_AT_ONCE: usize = 64;

/// A function f of one number, applied to many at once. `profile(arguments, values, slopes)`
/// overwrites `values` with f at the arguments and `slopes` with f′. Both start as the arguments.
pub type Profile<'a, F> = dyn Fn(&[F], &mut [F], &mut [F]) + Sync + 'a;

/// The contraction of a kernel k(x, x') = f(|x - x'|²), whose one parameter is a bandwidth that
/// divides the distance. `profile` gives f and f′ at squared distances.
pub fn contract_radial<F: Real>(
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    wanted: Wanted,
    profile: &Profile<F>,
) -> Contraction<F> {
    // Σⱼ Cᵢⱼ (xᵢ - xⱼ) is taken as a difference of two products, which cancel less about the mean.
    let centred = &points - &points::mean(points).mapv(F::cast);
    let mut with_ones = Array2::ones((points.nrows(), points.ncols() + 1));
    with_ones.slice_mut(s![.., ..-1]).assign(&centred);

    let sums = sum_tiles(
        points,
        weights,
        profile,
        &squared_distances,
        wanted,
        &|others, _, slopes| {
            let mut products = Array2::zeros((slopes.ncols(), with_ones.ncols()));
            set_product(
                products.view_mut(),
                slopes.t(),
                with_ones.slice(s![others, ..]),
            );
            products
        },
    );
    let by_points = sums.by_points.map(|products| {
        let (of_points, totals) = products.view().split_at(Axis(1), points.ncols());
        (centred * totals - of_points) * F::cast(4)
    });
    Contraction {
        sum: sums.value,
        parameters: vec![-2.0 * sums.moment],
        points: by_points,
    }
}

/// The contraction of a kernel k(x, x') = f(γ x·x' + c), with the derivatives by log γ and by c.
/// `profile` gives the kernel and its slope as functions of x·x'.
pub(crate) fn contract_affine<F: Real>(
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    wanted: Wanted,
    gamma: f64,
    profile: &Profile<F>,
) -> Contraction<F> {
    let inner_products =
        |x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>| set_product(out, x, y.t());
    let sums = sum_tiles(
        points,
        weights,
        profile,
        &inner_products,
        wanted,
        &|others, _, slopes| {
            let mut products = Array2::zeros((slopes.ncols(), points.ncols()));
            set_product(
                products.view_mut(),
                slopes.t(),
                points.slice(s![others, ..]),
            );
            products
        },
    );
    Contraction {
        sum: sums.value,
        parameters: vec![sums.moment, sums.slope / gamma],
        points: sums.by_points.map(|products| products * F::cast(2)),
    }
}

/// The contraction of a kernel k(x, x') = exp(-Σₖ term(xₖ, x'ₖ) / σ), with the derivative by log σ.
/// `weighted_slope(c, x, y)` is c times the derivative of the term by y.
#[inline(always)]
pub(crate) fn contract_additive<F: Real>(
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    wanted: Wanted,
    sigma: f64,
    term: impl Fn(F, F) -> F + Copy + Sync,
    weighted_slope: impl Fn(F, F, F) -> F + Copy + Sync,
) -> Contraction<F> {
    let distances = |x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>| {
        simd::pairwise_sums(x, y, out, term, |_| ());
    };
    let profile = exponential(-sigma.recip());
    let sums = sum_tiles(
        points,
        weights,
        &profile,
        &distances,
        wanted,
        &|others, own, slopes| {
            let others = points.slice(s![others, ..]);
            simd::weighted_column_sums(others, points.slice(s![own, ..]), slopes, weighted_slope)
        },
    );
    Contraction {
        sum: sums.value,
        parameters: vec![-sums.moment],
        points: sums.by_points.map(|sums| sums * F::cast(2)),
    }
}

/// The profile of f(t) = exp(`rate` · t).
pub(crate) fn exponential<F: Real>(rate: f64) -> impl Fn(&[F], &mut [F], &mut [F]) + Sync {
    let rate = F::cast(rate);
    move |_, values, slopes| {
        simd::exp(values, rate);
        combine(
            slopes,
            values,
            #[inline(always)]
            move |_, value| rate * value,
        );
    }
}

/// Replaces each x of `values` by `function(x, y)`, where y is its counterpart in `others`.
#[inline(always)]
pub(crate) fn combine<F: Real>(
    values: &mut [F],
    others: &[F],
    function: impl Fn(F, F) -> F + Copy,
) {
    simd::widest(
        #[inline(always)]
        || {
            for (value, &other) in values.iter_mut().zip(others) {
                *value = function(*value, other);
            }
        },
    );
}

/// The entries of `matrix`, each times its weight.
pub(crate) fn weighted<'a, F: Real>(
    matrix: Tiled<'a, F>,
    weights: ArrayView2<'a, F>,
) -> Tiled<'a, F> {
    Tiled::new(
        weights.nrows(),
        weights.ncols(),
        move |rows, columns, mut out| {
            matrix.fill_block(rows.clone(), columns.clone(), out.view_mut());
            out *= &weights.slice(s![rows, columns]);
        },
    )
}

fn squared_distances<F: Real>(x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
    simd::squared_distances(x, y, out, |_| ());
}

/// Fills a block with the argument t of the profile for each pair of rows.
type Arguments<'a, F> = dyn Fn(ArrayView2<F>, ArrayView2<F>, ArrayViewMut2<F>) + Sync + 'a;

/// `gather(others, own, slopes)` gives a row of sums for each of the `own` points, from a block of
/// Wᵢⱼ f′(tᵢⱼ) that has a row for each of the `others`.
type Gather<'a, F> = dyn Fn(Range<usize>, Range<usize>, ArrayView2<F>) -> Array2<F> + Sync + 'a;

/// Sums over all pairs of points.
#[derive(Default)]
struct Sums<F> {
    /// Σ W f(t).
    value: f64,
    /// Σ W f′(t).
    slope: f64,
    /// Σ W f′(t) t.
    moment: f64,
    /// What was gathered for each point, if that was wanted.
    by_points: Option<Array2<F>>,
}

/// What a tile on or above the diagonal adds to the sums.
struct TileSums<F> {
    /// Its `by_points` is for the points of the tile's columns.
    sums: Sums<F>,
    /// What the tile's mirror image gathers for the points of its rows.
    mirrored: Option<Array2<F>>,
}

/// Sums over the upper tiles, in an order that does not depend on the number of threads.
fn sum_tiles<F: Real>(
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    profile: &Profile<F>,
    arguments: &Arguments<F>,
    wanted: Wanted,
    gather: &Gather<F>,
) -> Sums<F> {
    let count = points.nrows();
    let span = |start: usize| start..count.min(start + SIDE);
    let mut tiles = Vec::new();
    for top in (0..count).step_by(SIDE) {
        tiles.extend(
            (top..count)
                .step_by(SIDE)
                .map(|left| (span(top), span(left))),
        );
    }

    let sum_tile = |space: &mut Aligned<F>, (rows, columns): &(Range<usize>, Range<usize>)| {
        let mut tile = space.matrix(rows.len(), columns.len());
        let x = points.slice(s![rows.clone(), ..]);
        let y = points.slice(s![columns.clone(), ..]);
        arguments(x, y, tile.view_mut());
        let tile_weights = weights.slice(s![rows.clone(), columns.clone()]);
        let mut sums = weigh_slopes(tile.view_mut(), tile_weights, profile);

        let mut mirrored = None;
        if wanted == Wanted::ParametersAndPoints {
            sums.by_points = Some(gather(rows.clone(), columns.clone(), tile.view()));
            if rows != columns {
                mirrored = Some(gather(columns.clone(), rows.clone(), tile.t()));
            }
        }
        TileSums { sums, mirrored }
    };

    let mut total = Sums::default();
    for group in tiles.chunks(TILES_AT_ONCE) {
        let new_space = || Aligned::new(SIDE.min(count).pow(2));
        let parts: Vec<_> = group.par_iter().map_init(new_space, sum_tile).collect();
        for ((rows, columns), part) in group.iter().zip(parts) {
            let copies = if rows == columns { 1.0 } else { 2.0 };
            total.value += copies * part.sums.value;
            total.slope += copies * part.sums.slope;
            total.moment += copies * part.sums.moment;
            for (own, gathered) in [(columns, part.sums.by_points), (rows, part.mirrored)] {
                if let Some(gathered) = gathered {
                    let all = total
                        .by_points
                        .get_or_insert_with(|| Array2::zeros((count, gathered.ncols())));
                    all.slice_mut(s![own.clone(), ..])
                        .scaled_add(F::one(), &gathered);
                }
            }
        }
    }
    total
}

/// Replaces each argument t of a tile by W f′(t), and returns the tile's sums.
fn weigh_slopes<F: Real>(
    tile: ArrayViewMut2<F>,
    weights: ArrayView2<F>,
    profile: &Profile<F>,
) -> Sums<F> {
    let width = tile.ncols();
    let mut values = [F::zero(); SIDE];
    let mut slopes = [F::zero(); SIDE];
    // Each column has sums of its own, so that no row ends in a sum across a vector.
    let mut value_sums = [F::zero(); SIDE];
    let mut slope_sums = [F::zero(); SIDE];
    let mut moment_sums = [F::zero(); SIDE];

    let mut weight_rows = weights.rows().into_iter();
    simd::for_each_row(tile, |row| {
        let weights = weight_rows.next().and_then(|row| row.to_slice());
        let weights = weights.expect("the weights are in standard layout");
        values[..width].copy_from_slice(row);
        slopes[..width].copy_from_slice(row);
        profile(row, &mut values[..width], &mut slopes[..width]);
        simd::widest(
            #[inline(always)]
            || {
                for (j, (argument, &weight)) in (0..SIDE).zip(row.iter_mut().zip(weights)) {
                    let slope = weight * slopes[j];
                    value_sums[j] += weight * values[j];
                    slope_sums[j] += slope;
                    moment_sums[j] += slope * *argument;
                    *argument = slope;
                }
            },
        );
    });

    let total = |sums: [F; SIDE]| sums.into_iter().map(F::widen).sum();
    Sums {
        value: total(value_sums),
        slope: total(slope_sums),
        moment: total(moment_sums),
        by_points: None,
    }
}
