use std::ops::Range;

use crate::PlotError;

/// Larger values overflow when an axis is laid out.
const LARGEST: f64 = 1e300;

/// An axis around some values. They are drawn in units of a power of ten, because
/// plotters rounds its ticks to a fixed precision.
pub(crate) struct Axis {
    pub(crate) range: Range<f64>,
    unit: f64,
}

impl Axis {
    pub(crate) fn around<'a>(values: impl IntoIterator<Item = &'a f64>) -> Result<Self, PlotError> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values {
            if value.is_nan() || value.abs() > LARGEST {
                return Err(PlotError::Value(value));
            }
            (low, high) = (low.min(value), high.max(value));
        }
        let size = low.abs().max(high.abs());
        let unit = if size.is_normal() { 10_f64.powi(size.log10().floor() as i32) } else { 1.0 };
        let (low, high) = (low / unit, high / unit);
        let margin = if high - low > 1e-12 { 0.03 * (high - low) } else { 0.5 };
        Ok(Self { range: low - margin..high + margin, unit })
    }

    pub(crate) fn place(&self, value: f64) -> f64 {
        value / self.unit
    }

    /// The value at a tick, with no more digits than tell ticks apart.
    pub(crate) fn label(&self, tick: f64) -> String {
        let decimals = (2.0 - (self.range.end - self.range.start).log10()).ceil().max(0.0) as usize;
        let digits = format!("{tick:.decimals$}e{}", self.unit.log10().round());
        match digits.parse::<f64>().expect("formatted as a number") {
            0.0 => "0".into(),
            value if (1e-4..1e10).contains(&value.abs()) => value.to_string(),
            value => format!("{value:e}"),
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
            let axis = Axis::around(&ends).unwrap();
            assert_eq!(axis.label(axis.place(value)), label);
        }
    }
}
