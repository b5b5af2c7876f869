//! Rows after the work that depends on one row alone.
//!
//! A kernel such as `rbf.after_linear_map(&m)` maps each row before it compares two. Doing that
//! anew in every tile can cost more than the tile does, so a matrix maps its rows once.

use std::ops::Range;

use mercer_core::dataset::take;
use mercer_linalg::Real;
use ndarray::{ArcArray2, Array2, ArrayView2, s};

/// Some rows as each innermost kernel of an expression takes them, from left to right.
#[derive(Debug, Clone)]
pub struct Prepared<F> {
    /// `None` stands for the rows themselves.
    images: Vec<Option<ArcArray2<F>>>,
}

impl<F: Real> Prepared<F> {
    /// What a kernel with no parts and no map makes of any rows.
    pub(crate) fn unchanged() -> Self {
        Self { images: vec![None] }
    }

    /// Whether the kernel has no parts and no map.
    pub(crate) fn is_unchanged(&self) -> bool {
        matches!(self.images[..], [None])
    }

    /// Turns what a kernel made of `image` into what is made of the rows behind that image.
    pub(crate) fn of_image(mut self, image: Array2<F>) -> Self {
        let image = image.into_shared();
        for part in &mut self.images {
            part.get_or_insert_with(|| image.clone());
        }
        self
    }

    pub(crate) fn followed_by(mut self, other: Self) -> Self {
        self.images.extend(other.images);
        self
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let select = |image: &ArcArray2<F>| take(image.view(), rows).into_shared();
        Self {
            images: self
                .images
                .iter()
                .map(|image| image.as_ref().map(select))
                .collect(),
        }
    }

    /// One side of a block: some `rows` of the `points` that this was prepared from.
    pub(crate) fn side<'a>(&'a self, points: ArrayView2<'a, F>, rows: Range<usize>) -> Side<'a, F> {
        Side {
            images: self.images.iter(),
            points,
            rows,
        }
    }
}

/// The rows or the columns of a block, from which each innermost kernel takes its own in turn.
#[derive(Debug)]
pub struct Side<'a, F> {
    images: std::slice::Iter<'a, Option<ArcArray2<F>>>,
    points: ArrayView2<'a, F>,
    rows: Range<usize>,
}

impl<'a, F: Real> Side<'a, F> {
    pub(crate) fn take(&mut self) -> ArrayView2<'a, F> {
        let image = self
            .images
            .next()
            .expect("the same kernel prepared these rows");
        let all = image.as_ref().map_or(self.points, |image| image.view());
        all.slice_move(s![self.rows.clone(), ..])
    }
}
