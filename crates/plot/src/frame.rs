//! The title and axes of a plot, around its layers.

use crate::axis::NamedTick;
use crate::font::text_width;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::axis::{Axis, Scale};
use crate::error::{PlotError, from_plotters};
use crate::font::{FAMILY, text_height};
use crate::layer::{Chart, Layer};
use crate::legend::draw_legend;

const GRID_COLOUR: RGBColor = RGBColor(0xe8, 0xe8, 0xe8);

// Sizes are in pixels.
const MARGIN: i32 = 36;
const TITLE_SIZE: f64 = 42.0;
const TITLE_PADDING: i32 = 5;
const AXIS_NAME_SIZE: f64 = 34.0;
const TICK_LABEL_SIZE: f64 = 28.0;
const X_LABELS_HEIGHT: i32 = 100;
const Y_LABELS_WIDTH: i32 = 170;
const Y_NAME_WIDTH: i32 = 70;

/// The x axis may have this many ticks, and one more for each [`WIDTH_PER_EXTRA_TICK`].
const BASE_TICKS: usize = 5;
const WIDTH_PER_EXTRA_TICK: usize = 400;

/// Everything that is drawn for one plot.
#[derive(Debug, Clone, Default)]
pub(crate) struct Frame {
    pub(crate) title: String,
    pub(crate) x_name: String,
    pub(crate) y_name: String,
    pub(crate) x_scale: Scale,
    pub(crate) y_scale: Scale,
    pub(crate) x_ticks: Vec<NamedTick>,
    pub(crate) y_ticks: Vec<NamedTick>,
    pub(crate) layers: Vec<Layer>,
}

impl Frame {
    pub(crate) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        panel: &DrawingArea<B, Shift>,
    ) -> Result<(), PlotError> {
        for layer in &self.layers {
            layer.check_lengths()?;
        }
        let x_values = self.layers.iter().flat_map(|layer| &layer.x);
        let y_values = self.layers.iter().flat_map(|layer| &layer.y).flatten();
        let x_axis = Axis::around(x_values, self.x_scale)?.with_named_ticks(&self.x_ticks);
        let y_axis = Axis::around(y_values, self.y_scale)?.with_named_ticks(&self.y_ticks);
        let widest_name = self
            .y_ticks
            .iter()
            .map(|(_, name)| text_width(name, TICK_LABEL_SIZE))
            .max();

        let (panel_width, _) = panel.dim_in_pixel();
        let most_x_ticks = BASE_TICKS + panel_width as usize / WIDTH_PER_EXTRA_TICK;
        // The label of a tick at the very end reaches half its width past the axis.
        let overhang = text_width(&x_axis.last_label(most_x_ticks), TICK_LABEL_SIZE) / 2;
        let inside_margin = panel.margin(MARGIN, MARGIN, MARGIN, MARGIN.max(overhang));
        let below_title = self.draw_title(inside_margin)?;
        let mut chart = ChartBuilder::on(&below_title)
            .x_label_area_size(X_LABELS_HEIGHT)
            .y_label_area_size(widest_name.map_or(Y_LABELS_WIDTH, |width| width + Y_NAME_WIDTH))
            .build_cartesian_2d(x_axis, y_axis)
            .map_err(from_plotters)?;

        self.draw_axes(&mut chart, most_x_ticks)?;
        for layer in &self.layers {
            layer.draw(&mut chart)?;
        }
        draw_legend(&self.layers, &chart)
    }

    /// Draws the title, if there is one, and returns the rest of the area.
    fn draw_title<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: DrawingArea<B, Shift>,
    ) -> Result<DrawingArea<B, Shift>, PlotError> {
        if self.title.is_empty() {
            return Ok(area);
        }
        let (width, _) = area.dim_in_pixel();
        let style = TextStyle::from((FAMILY, TITLE_SIZE)).pos(Pos::new(HPos::Center, VPos::Top));
        area.draw_text(&self.title, &style, (width as i32 / 2, TITLE_PADDING))
            .map_err(from_plotters)?;

        let height = text_height(TITLE_SIZE) + 2 * TITLE_PADDING;
        Ok(area.margin(height, 0, 0, 0))
    }

    fn draw_axes<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        chart: &mut Chart<B>,
        most_x_ticks: usize,
    ) -> Result<(), PlotError> {
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID_COLOUR.stroke_width(2))
            .x_labels(most_x_ticks)
            .label_style((FAMILY, TICK_LABEL_SIZE))
            .axis_desc_style((FAMILY, AXIS_NAME_SIZE))
            .x_desc(&self.x_name)
            .y_desc(&self.y_name)
            .draw()
            .map_err(from_plotters)
    }
}
