//! Walking downhill along a grid in one dimension.

use std::collections::HashSet;

/// No search moves further than this many grid points, whatever the errors do.
const MAX_DISTANCE: i32 = 160;

/// A point of a grid, and the error there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct GridPoint {
    pub(crate) index: i32,
    pub(crate) error: f64,
}

/// Walks downhill on the integers from `start`, and returns where it ends.
///
/// It takes each stride in turn, upwards first, for as long as a step lowers the error by more than
/// the share `min_gain`. With no strides it only measures `start`. No point is measured twice.
pub(super) fn descend<E>(
    start: i32,
    strides: &[i32],
    min_gain: f64,
    mut error_at: impl FnMut(i32) -> Result<f64, E>,
) -> Result<GridPoint, E> {
    let mut best = GridPoint {
        index: start,
        error: error_at(start)?,
    };
    let mut seen = HashSet::from([start]);
    for &stride in strides {
        for step in [stride, -stride] {
            loop {
                let index = best.index + step;
                if (index - start).abs() > MAX_DISTANCE || !seen.insert(index) {
                    break;
                }
                let error = error_at(index)?;
                if error >= best.error * (1.0 - min_gain) {
                    break;
                }
                best = GridPoint { index, error };
            }
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_minimum_on_either_side() {
        for bottom in [-37, 0, 5] {
            let bowl = |index: i32| Ok::<_, ()>(1.0 + f64::from(index - bottom).powi(2));
            let end = descend(0, &[4, 2, 1], 1e-4, bowl).unwrap();
            assert_eq!(end.index, bottom);
            assert_eq!(end.error, 1.0);
        }
    }

    #[test]
    fn stops_on_an_endless_slope() {
        let slope = |index: i32| Ok::<_, ()>(0.9_f64.powi(index));
        assert_eq!(descend(0, &[4], 1e-4, slope).unwrap().index, MAX_DISTANCE);
    }
}
