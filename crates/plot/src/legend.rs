//! The legend of a plot: where it goes, and its entries.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::error::{PlotError, from_plotters};
use crate::font::{FAMILY, text_height, text_width};
use crate::layer::{Chart, DOT_RADIUS, Layer, Mark, RING_RADIUS, SHADE_OPACITY, THIN_STROKE};

const BACKGROUND_OPACITY: f64 = 0.8;

// Sizes are in pixels.
const LABEL_SIZE: f64 = 28.0;
const ENTRY_HEIGHT: i32 = 35;
const SYMBOL_WIDTH: i32 = 36;
const LINE_SYMBOL_HEIGHT: i32 = 4;
const SHADE_SYMBOL_HEIGHT: i32 = 20;
/// The space around the entries, and between a symbol and its label.
const PADDING: i32 = 16;
/// The space between the legend and the edge of the plot.
const INSET: i32 = 5;
/// A point this near to a corner counts as hidden by a legend there.
const USUAL_WIDTH: u32 = 360;
const USUAL_HEIGHT: u32 = 180;

#[derive(Clone, Copy)]
enum Corner {
    UpperLeft,
    UpperRight,
    LowerRight,
    LowerLeft,
}

impl Corner {
    const BY_PREFERENCE: [Self; 4] = [
        Self::UpperLeft,
        Self::UpperRight,
        Self::LowerRight,
        Self::LowerLeft,
    ];

    /// Picks the x coordinate on this corner's side.
    fn x(self, left: i32, right: i32) -> i32 {
        match self {
            Self::UpperLeft | Self::LowerLeft => left,
            Self::UpperRight | Self::LowerRight => right,
        }
    }

    /// Picks the y coordinate on this corner's side.
    fn y(self, top: i32, bottom: i32) -> i32 {
        match self {
            Self::UpperLeft | Self::UpperRight => top,
            Self::LowerLeft | Self::LowerRight => bottom,
        }
    }
}

/// Draws an entry for each layer that has a label.
pub(crate) fn draw_legend<B: DrawingBackend<ErrorType: 'static>>(
    layers: &[Layer],
    chart: &Chart<B>,
) -> Result<(), PlotError> {
    let entries: Vec<_> = layers
        .iter()
        .filter(|layer| !layer.label.is_empty())
        .collect();
    let label_widths = entries
        .iter()
        .map(|layer| text_width(&layer.label, LABEL_SIZE));
    let Some(label_width) = label_widths.max() else {
        return Ok(());
    };
    let label_height = text_height(LABEL_SIZE);
    let label_indent = PADDING + SYMBOL_WIDTH + PADDING;
    let width = label_indent + label_width + PADDING;
    let height = (entries.len() as i32 - 1) * ENTRY_HEIGHT + label_height + 2 * PADDING;

    let area = chart.plotting_area().strip_coord_spec();
    let (area_width, area_height) = area.dim_in_pixel();
    let corner = emptiest_corner(layers, chart);
    let left = corner.x(INSET, area_width as i32 - width - INSET);
    let top = corner.y(INSET, area_height as i32 - height - INSET);

    let background = WHITE.mix(BACKGROUND_OPACITY).filled();
    let corners = [(left, top), (left + width, top + height)];
    area.draw(&Rectangle::new(corners, background))
        .map_err(from_plotters)?;

    let entry_top = |index: usize| top + PADDING + index as i32 * ENTRY_HEIGHT;
    let style = TextStyle::from((FAMILY, LABEL_SIZE));
    for (index, layer) in entries.iter().enumerate() {
        area.draw_text(
            &layer.label,
            &style,
            (left + label_indent, entry_top(index)),
        )
        .map_err(from_plotters)?;
    }
    for (index, layer) in entries.iter().enumerate() {
        draw_symbol(
            layer,
            &area,
            left + PADDING,
            entry_top(index) + label_height / 2,
        )?;
    }
    Ok(())
}

/// Draws a sample of the layer's mark, from `left` and centred on the height `middle`.
fn draw_symbol<B: DrawingBackend<ErrorType: 'static>>(
    layer: &Layer,
    area: &DrawingArea<B, Shift>,
    left: i32,
    middle: i32,
) -> Result<(), PlotError> {
    let colour = layer.rgb();
    let centre = (left + SYMBOL_WIDTH / 2, middle);
    let swatch = |height: i32, style: ShapeStyle| {
        let upper_left = (left, middle - height / 2);
        let lower_right = (left + SYMBOL_WIDTH, middle + height / 2);
        area.draw(&Rectangle::new([upper_left, lower_right], style))
    };

    let drawn = match layer.mark {
        Mark::Line | Mark::Rules | Mark::Spans | Mark::Guide => {
            swatch(LINE_SYMBOL_HEIGHT, colour.filled())
        }
        Mark::Band | Mark::Bars | Mark::Cells => {
            swatch(SHADE_SYMBOL_HEIGHT, colour.mix(SHADE_OPACITY).filled())
        }
        Mark::Points => area.draw(&Circle::new(centre, DOT_RADIUS, colour.filled())),
        Mark::Rings => area.draw(&Circle::new(
            centre,
            RING_RADIUS,
            colour.stroke_width(THIN_STROKE),
        )),
    };
    drawn.map_err(from_plotters)
}

/// The corner where the legend hides the fewest points.
fn emptiest_corner<B: DrawingBackend>(layers: &[Layer], chart: &Chart<B>) -> Corner {
    let mut pixels = Vec::new();
    for layer in layers {
        for series in &layer.y {
            let points = layer.x.iter().zip(series);
            pixels.extend(points.map(|(&x, &y)| chart.backend_coord(&(x, y))));
        }
    }

    let (x_range, y_range) = chart.plotting_area().get_pixel_range();
    let hidden_points = |corner: &Corner| {
        let corner_x = corner.x(x_range.start, x_range.end);
        let corner_y = corner.y(y_range.start, y_range.end);
        pixels
            .iter()
            .filter(|(x, y)| {
                x.abs_diff(corner_x) < USUAL_WIDTH && y.abs_diff(corner_y) < USUAL_HEIGHT
            })
            .count()
    };
    Corner::BY_PREFERENCE
        .into_iter()
        .min_by_key(hidden_points)
        .expect("there are corners")
}
