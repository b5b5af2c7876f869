//! What a plot is made of, and how each kind of layer is drawn.

use std::collections::HashMap;

use plotters::prelude::*;

use crate::axis::Axis;
use crate::error::{PlotError, from_plotters};

pub(crate) type Chart<'a, B> = ChartContext<'a, B, Cartesian2d<Axis, Axis>>;

/// An x and a y, as plotters takes them.
type Point = (f64, f64);

/// The first seven colours are told apart with any kind of colour vision.
const PALETTE: [RGBColor; 10] = [
    RGBColor(0x1f, 0x5f, 0xa8),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x99, 0x99, 0x99),
];
pub(crate) const BLACK_IN_PALETTE: usize = 6;
const GREY: RGBColor = RGBColor(0x44, 0x44, 0x44);

// Sizes are in pixels.
const THICK_STROKE: u32 = 4;
pub(crate) const THIN_STROKE: u32 = 2;
pub(crate) const DOT_RADIUS: i32 = 5;
const CROWDED_DOT_RADIUS: i32 = 3;
pub(crate) const RING_RADIUS: i32 = 11;

const DOT_OPACITY: f64 = 0.6;
const CROWDED_DOT_OPACITY: f64 = 0.25;
pub(crate) const SHADE_OPACITY: f64 = 0.2;
const BAND_EDGE_OPACITY: f64 = 0.6;
const BAR_OPACITY: f64 = 0.25;
const CELL_OPACITY: f64 = 0.15;

/// With more dots than this, a layer is crowded.
const MAX_UNCROWDED_DOTS: usize = 1000;
/// With more than this, its dots are thinned within squares of this side.
const MAX_UNTHINNED_DOTS: usize = 10_000;
const THINNING_SIDE: i32 = 8;
const THINNED_DOT_OPACITY: f64 = 0.2;

/// The shape that a layer gives its values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Line,
    Points,
    Band,
    Bars,
    Rules,
    Rings,
    /// Rectangles, each given by two corners in turn.
    Cells,
    /// Straight lines, each given by its two ends in turn.
    Spans,
    Guide,
}

#[derive(Debug, Clone)]
pub(crate) struct Layer {
    pub(crate) mark: Mark,
    /// An empty label makes no entry in the legend.
    pub(crate) label: String,
    /// An index into the palette, or `None` for grey.
    pub(crate) colour: Option<usize>,
    pub(crate) x: Vec<f64>,
    /// The series of y values: none for rules, the lower and the upper for a band or bars, and
    /// otherwise one.
    pub(crate) y: Vec<Vec<f64>>,
}

impl Layer {
    pub(crate) fn check_lengths(&self) -> Result<(), PlotError> {
        for series in &self.y {
            if series.len() != self.x.len() {
                return Err(PlotError::Length {
                    series: self.label.clone(),
                    expected: self.x.len(),
                    found: series.len(),
                });
            }
        }
        Ok(())
    }

    pub(crate) fn rgb(&self) -> RGBColor {
        self.colour
            .map_or(GREY, |index| PALETTE[index % PALETTE.len()])
    }

    pub(crate) fn draw<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        chart: &mut Chart<B>,
    ) -> Result<(), PlotError> {
        let colour = self.rgb();
        let drawn = match self.mark {
            Mark::Line => {
                let style = colour.stroke_width(THICK_STROKE);
                chart.draw_series(segments(self.sorted_points(0), style))
            }
            Mark::Points if self.x.len() > MAX_UNTHINNED_DOTS => {
                let style = colour.mix(THINNED_DOT_OPACITY).filled();
                let dots = self
                    .thinned(chart)
                    .into_iter()
                    .map(|centre| Circle::new(centre, CROWDED_DOT_RADIUS, style));
                chart.draw_series(dots)
            }
            Mark::Points if self.x.len() > MAX_UNCROWDED_DOTS => {
                let style = colour.mix(CROWDED_DOT_OPACITY).filled();
                chart.draw_series(self.circles(CROWDED_DOT_RADIUS, style))
            }
            Mark::Points => {
                let style = colour.mix(DOT_OPACITY).filled();
                chart.draw_series(self.circles(DOT_RADIUS, style))
            }
            Mark::Rings => {
                let style = colour.stroke_width(THIN_STROKE);
                chart.draw_series(self.circles(RING_RADIUS, style))
            }
            Mark::Band => {
                let lower = self.sorted_points(0);
                let upper = self.sorted_points(1);
                let outline: Vec<_> = lower.iter().chain(upper.iter().rev()).copied().collect();

                let style = colour.mix(BAND_EDGE_OPACITY).stroke_width(THIN_STROKE);
                let edges = segments(lower, style).chain(segments(upper, style));
                chart.draw_series(edges).map_err(from_plotters)?;
                chart.draw_series([Polygon::new(outline, colour.mix(SHADE_OPACITY).filled())])
            }
            Mark::Bars => {
                let style = colour.mix(BAR_OPACITY).stroke_width(THIN_STROKE);
                let ends = self.sorted_points(0).into_iter().zip(self.sorted_points(1));
                chart
                    .draw_series(ends.map(|(lower, upper)| PathElement::new([lower, upper], style)))
            }
            Mark::Rules => {
                let style = colour.stroke_width(THICK_STROKE);
                let y = chart.y_range();
                let rule = |&x: &f64| PathElement::new([(x, y.start), (x, y.end)], style);
                chart.draw_series(self.x.iter().map(rule))
            }
            Mark::Guide => chart.draw_series(segments(
                self.sorted_points(0),
                colour.mix(DOT_OPACITY).stroke_width(THIN_STROKE),
            )),
            Mark::Spans => {
                let style = colour.stroke_width(THICK_STROKE);
                let ends = self.x.chunks(2).zip(self.y[0].chunks(2));
                chart.draw_series(
                    ends.map(|(x, y)| PathElement::new([(x[0], y[0]), (x[1], y[1])], style)),
                )
            }
            Mark::Cells => {
                let style = colour.mix(CELL_OPACITY).filled();
                let corners = self.x.chunks(2).zip(self.y[0].chunks(2));
                let cells =
                    corners.map(|(x, y)| Rectangle::new([(x[0], y[0]), (x[1], y[1])], style));
                chart.draw_series(cells)
            }
        };
        drawn.map_err(from_plotters)?;
        Ok(())
    }

    /// The points of one series, from left to right.
    fn sorted_points(&self, series: usize) -> Vec<Point> {
        let y = self.y[series].iter().copied();
        let mut points: Vec<_> = self.x.iter().copied().zip(y).collect();
        points.sort_by(|(x, _), (other_x, _)| x.total_cmp(other_x));
        points
    }

    /// The points that each square of the picture has room for. A lone point is always kept, and a crowd keeps the
    /// logarithm of its number, so that the shade still shows where most of them are.
    fn thinned<B: DrawingBackend>(&self, chart: &Chart<B>) -> Vec<Point> {
        let mut counts = HashMap::<_, usize>::new();
        let is_kept = |point: &Point| {
            let (x, y) = chart.backend_coord(point);
            let count = counts
                .entry((x / THINNING_SIDE, y / THINNING_SIDE))
                .or_default();
            *count += 1;
            count.is_power_of_two()
        };
        self.x
            .iter()
            .copied()
            .zip(self.y[0].iter().copied())
            .filter(is_kept)
            .collect()
    }

    fn circles(&self, radius: i32, style: ShapeStyle) -> impl Iterator<Item = Circle<Point, i32>> {
        let centres = self.sorted_points(0).into_iter();
        centres.map(move |centre| Circle::new(centre, radius, style))
    }
}

/// A line in separate pieces, since plotters draws long spikes at the sharp corners of a wide one.
fn segments(points: Vec<Point>, style: ShapeStyle) -> impl Iterator<Item = PathElement<Point>> {
    (1..points.len()).map(move |i| PathElement::new([points[i - 1], points[i]], style))
}
