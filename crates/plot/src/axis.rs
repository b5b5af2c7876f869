//! An axis that fits some values: its range, its ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::error::PlotError;

/// Larger values overflow when an axis is laid out.
const MAX_MAGNITUDE: f64 = 1e300;
/// The space left at each end of an axis, as a share of the span of its values.
const MARGIN_SHARE: f64 = 0.03;
/// Values whose positions span no more than this are drawn as equal, with [`FLAT_MARGIN`] around.
const FLAT_SPAN: f64 = 1e-12;
const FLAT_MARGIN: f64 = 0.5;
/// Labels of these magnitudes are written without an exponent.
const PLAIN_MAGNITUDES: Range<f64> = 1e-4..1e10;

/// How an axis spaces its values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Scale {
    #[default]
    Linear,
    Logarithmic,
}

/// The map from values to positions along an axis. Positions are of moderate size whatever the
/// values are, because plotters rounds its ticks to a fixed precision.
#[derive(Clone, Copy)]
enum Transform {
    /// Division by a unit, which is a power of ten.
    Linear {
        unit: f64,
    },
    Logarithmic,
}

impl Transform {
    /// The transform for values up to this magnitude.
    fn new(scale: Scale, magnitude: f64) -> Self {
        match scale {
            Scale::Logarithmic => Self::Logarithmic,
            Scale::Linear if magnitude.is_normal() => Self::Linear {
                unit: 10_f64.powi(magnitude.log10().floor() as i32),
            },
            Scale::Linear => Self::Linear { unit: 1.0 },
        }
    }

    fn position(self, value: f64) -> f64 {
        match self {
            Self::Linear { unit } => value / unit,
            Self::Logarithmic => value.log10(),
        }
    }

    fn value(self, position: f64) -> f64 {
        match self {
            Self::Linear { unit } => position * unit,
            Self::Logarithmic => 10_f64.powf(position),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Axis {
    transform: Transform,
    positions: Range<f64>,
    /// If there are any, they are the only ticks.
    named_ticks: Vec<NamedTick>,
}

/// A value on an axis, and the text that stands for it.
pub(crate) type NamedTick = (f64, String);

impl Axis {
    /// An axis that holds all of `values`, with a margin at each end.
    pub(crate) fn around<'a>(
        values: impl IntoIterator<Item = &'a f64>,
        scale: Scale,
    ) -> Result<Self, PlotError> {
        let mut low = f64::INFINITY;
        let mut high = f64::NEG_INFINITY;
        for &value in values {
            let lacks_logarithm = scale == Scale::Logarithmic && value <= 0.0;
            if value.is_nan() || value.abs() > MAX_MAGNITUDE || lacks_logarithm {
                return Err(PlotError::Value(value));
            }
            low = low.min(value);
            high = high.max(value);
        }
        if low > high {
            return Err(PlotError::Empty);
        }

        let transform = Transform::new(scale, low.abs().max(high.abs()));
        let start = transform.position(low);
        let end = transform.position(high);
        let margin = if end - start > FLAT_SPAN {
            MARGIN_SHARE * (end - start)
        } else {
            FLAT_MARGIN
        };
        Ok(Self {
            transform,
            positions: start - margin..end + margin,
            named_ticks: Vec::new(),
        })
    }

    pub(crate) fn with_named_ticks(mut self, ticks: &[NamedTick]) -> Self {
        self.named_ticks = ticks.to_vec();
        self
    }

    /// The label of the last of up to so many ticks.
    pub(crate) fn last_label(&self, max_ticks: usize) -> String {
        let ticks = self.key_points(max_ticks);
        ticks
            .last()
            .map_or(String::new(), |tick| self.format_ext(tick))
    }

    /// Round values on a logarithmic axis: the finest family of them that is few enough.
    fn logarithmic_ticks(&self, max_ticks: usize) -> Vec<f64> {
        let families: [&[f64]; 2] = [&[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0], &[1.0, 2.0, 5.0]];
        for mantissas in families {
            let ticks = self.ticks_in_each_decade(mantissas);
            if ticks.len() <= max_ticks {
                return ticks;
            }
        }

        let powers_of_ten = self.ticks_in_each_decade(&[1.0]);
        let step = powers_of_ten.len().div_ceil(max_ticks).max(1);
        powers_of_ten.into_iter().step_by(step).collect()
    }

    /// The values on the axis that are one of `mantissas` times a power of ten.
    fn ticks_in_each_decade(&self, mantissas: &[f64]) -> Vec<f64> {
        let first_decade = self.positions.start.floor() as i32;
        let last_decade = self.positions.end.ceil() as i32;
        let mut ticks = Vec::new();
        for decade in first_decade..=last_decade {
            for mantissa in mantissas {
                let tick = mantissa * 10_f64.powi(decade);
                if self.positions.contains(&self.transform.position(tick)) {
                    ticks.push(tick);
                }
            }
        }
        ticks
    }

    fn position_axis(&self) -> RangedCoordf64 {
        self.positions.clone().into()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        self.position_axis()
            .map(&self.transform.position(*value), pixels)
    }

    fn key_points<H: KeyPointHint>(&self, hint: H) -> Vec<f64> {
        let max_ticks = hint.max_num_points();
        if max_ticks == 0 {
            return Vec::new();
        }
        if !self.named_ticks.is_empty() {
            return self.named_ticks.iter().map(|&(value, _)| value).collect();
        }
        match self.transform {
            Transform::Logarithmic => self.logarithmic_ticks(max_ticks),
            Transform::Linear { .. } => {
                let positions = self.position_axis().key_points(hint).into_iter();
                positions
                    .map(|position| self.transform.value(position))
                    .collect()
            }
        }
    }

    fn range(&self) -> Range<f64> {
        self.transform.value(self.positions.start)..self.transform.value(self.positions.end)
    }
}

impl ValueFormatter<f64> for Axis {
    /// The value at a tick, with no more digits than tell ticks apart.
    fn format_ext(&self, tick: &f64) -> String {
        if let Some((_, name)) = self.named_ticks.iter().find(|(value, _)| value == tick) {
            return name.clone();
        }
        let rounded = match self.transform {
            Transform::Linear { unit } => {
                // These decimals resolve a hundredth of the axis.
                let span = self.positions.end - self.positions.start;
                let decimals = (2.0 - span.log10()).ceil().max(0.0) as usize;
                format!("{:.decimals$}e{}", tick / unit, unit.log10().round())
            }
            Transform::Logarithmic => format!("{tick:.1e}"),
        };

        // Reading the digits back drops their trailing zeros.
        let value = rounded.parse().unwrap_or(*tick);
        if value == 0.0 {
            "0".into()
        } else if PLAIN_MAGNITUDES.contains(&value.abs()) {
            value.to_string()
        } else {
            format!("{value:e}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_read_as_the_values() {
        for (ends, value, label) in [
            ([0.0, 1.0], 0.1 + 0.2, "0.3"),
            ([1.7e9, 1.7e9 + 4.0], 1.7e9 + 1.0, "1700000001"),
            ([0.0, 5e-30], 2e-30, "2e-30"),
        ] {
            assert_eq!(
                Axis::around(&ends, Scale::Linear)
                    .unwrap()
                    .format_ext(&value),
                label
            );
        }
    }

    #[test]
    fn logarithmic_ticks_are_round() {
        let axis = Axis::around(&[0.08, 6.0], Scale::Logarithmic).unwrap();
        let labels: Vec<_> = axis
            .key_points(8)
            .iter()
            .map(|tick| axis.format_ext(tick))
            .collect();
        assert_eq!(labels, ["0.1", "0.2", "0.5", "1", "2", "5"]);
    }
}
