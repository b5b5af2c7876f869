//! Pictures of what judging a model on a table gave.

use super::evaluation::{Bar, classifier, ranked_bars, regression, with_bars};
use super::predictions::{band_label, named_ticks};
use crate::auto::{AutoError, Difference, Effect, Importances, MetricValue, Report};
use crate::plot::{Panels, Plot};

/// The pictures of [`regression`] for each target, or those of a [`classifier`].
pub fn report(report: &Report) -> Result<Panels, AutoError> {
    let mut plots = Vec::new();
    for (evaluation, target) in report.evaluations.iter().zip(&report.targets) {
        if report.classes.is_empty() {
            plots.extend(regression(evaluation, target)?);
        } else {
            plots.extend(classifier(evaluation, &report.classes)?);
        }
    }
    let columns = plots.len().min(2);
    Ok(Panels::new(plots, columns))
}

/// The 20 greatest importances of a table's columns, with their intervals.
pub fn table_importances(importances: &Importances) -> Plot {
    fn bar_of(column: &MetricValue) -> Bar<'_> {
        let (lower, upper) = column.interval.unwrap_or((column.value, column.value));
        Bar {
            name: &column.name,
            value: column.value,
            lower,
            upper,
        }
    }
    ranked_bars(
        importances.columns.iter().map(bar_of).collect(),
        importances.metric,
    )
}

/// The effect of a column: a curve along it, or a dot for each of its categories.
pub fn effect(effect: &Effect) -> Plot {
    // Of two classes, the other only mirrors the positive one.
    let shown = effect
        .positive
        .map_or(0..effect.outputs.len(), |class| class..class + 1);
    let measure = match &effect.outputs[shown.clone()] {
        [only] => format!("mean {} of {only}", effect.measure),
        _ => format!("mean {}", effect.measure),
    };
    let is_alone = shown.len() == 1;
    let label_of_band = effect
        .band
        .as_ref()
        .map_or(String::new(), |(kind, level, _)| band_label(*kind, *level));

    let mut plot = Plot::new().title(&format!("Effect of {}", effect.column));
    for (colour, output) in shown.enumerate() {
        let means = effect.means.column(output);
        let (lower, upper) = effect.band.as_ref().map_or((means, means), |(_, _, band)| {
            (band.lower.column(output), band.upper.column(output))
        });
        let label = if is_alone {
            ""
        } else {
            &effect.outputs[output]
        };
        let Some(positions) = &effect.positions else {
            let bar_at = |row: usize| Bar {
                name: if effect.values[row].is_empty() {
                    "(blank)"
                } else {
                    &effect.values[row]
                },
                value: means[row],
                lower: lower[row],
                upper: upper[row],
            };
            plot = with_bars(
                plot,
                label,
                colour,
                &(0..means.len()).map(bar_at).collect::<Vec<_>>(),
            );
            continue;
        };
        if effect.band.is_some() {
            plot = plot.band(
                if colour == 0 { &label_of_band } else { "" },
                positions,
                lower,
                upper,
            );
        }
        plot = plot
            .line(label, positions, means)
            .group("", colour, positions, means);
    }

    match &effect.positions {
        None if effect.band.is_some() => plot.axes(
            &format!("{measure}, with its {label_of_band}"),
            &effect.column,
        ),
        None => plot.axes(&measure, &effect.column),
        Some(_) if effect.is_numeric => plot.axes(&effect.column, &measure),
        Some(positions) => plot
            .axes(&effect.column, &measure)
            .x_ticks(named_ticks(positions, &effect.values)),
    }
}

/// The witness function of two tables with these names, along the column where it varies most.
pub fn witness(difference: &Difference, first: &str, second: &str) -> Plot {
    let mut plot = Plot::new()
        .title(&format!(
            "Where the samples differ, at p = {}",
            difference.p_value
        ))
        .axes(&difference.column, "witness function");
    for (colour, (name, sign)) in [(first, 1.0), (second, -1.0)].into_iter().enumerate() {
        let points = difference
            .positions
            .iter()
            .zip(&difference.witness)
            .filter(|&(_, witness)| sign * witness >= 0.0);
        let (x, y): (Vec<f64>, Vec<f64>) = points.unzip();
        plot = plot.group(&format!("more in {name}"), colour, &x, &y);
    }
    plot
}
