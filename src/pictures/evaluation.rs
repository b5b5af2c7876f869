//! Pictures of how well any model predicts, and of what it relies on.

use crate::compose::{CoreError, Estimate, Evaluation, Metric};
use crate::plot::Plot;

const RELIABILITY_BINS: usize = 10;
/// With more classes, the curves have no legend.
const MOST_IN_LEGEND: usize = 10;
/// More importances than this leave no room for their names.
const MOST_IMPORTANCES: usize = 20;
/// A curve is drawn through about so many of its points at most.
const MOST_CURVE_POINTS: usize = 1000;

/// The observed values of a `target` against the predicted ones, and then the residuals against those.
pub fn regression(evaluation: &Evaluation, target: &str) -> Result<[Plot; 2], CoreError> {
    let (predicted, observed) = evaluation
        .values()
        .ok_or(CoreError::Unsuited("these pictures are of a regression"))?;
    let ends = [
        predicted.fold(f64::MAX, |least, &value| least.min(value)),
        predicted.fold(f64::MIN, |most, &value| most.max(value)),
    ];
    let x_name = format!("predicted {target}");
    Ok([
        Plot::new()
            .points("", predicted, observed)
            .line("", &ends, &ends)
            .title("Observed against predicted")
            .axes(&x_name, &format!("observed {target}")),
        Plot::new()
            .points("", predicted, &(&observed - &predicted))
            .line("", &ends, &[0.0; 2])
            .title("Residuals")
            .axes(&x_name, "observed less predicted"),
    ])
}

/// The ROC curves of a classifier with these `labels` and, if it has probabilities, its reliability curves.
pub fn classifier(
    evaluation: &Evaluation,
    labels: &[impl AsRef<str>],
) -> Result<Vec<Plot>, CoreError> {
    let legend_of = |class: usize| {
        labels
            .get(class)
            .filter(|_| labels.len() <= MOST_IN_LEGEND)
            .map_or("", AsRef::as_ref)
    };
    let diagonal = [0.0, 1.0];

    let area = evaluation.value(Metric::Auc)?;
    let title = if labels.len() > 2 {
        format!("ROC curves, with a mean area of {area:.3}")
    } else {
        format!("ROC curve, with an area of {area:.3}")
    };
    let mut roc = Plot::new()
        .title(&title)
        .axes("false positive rate", "true positive rate");
    for curve in evaluation.roc_curves()? {
        roc = roc.line(
            legend_of(curve.class),
            &thinned(&curve.false_positive_rates),
            &thinned(&curve.true_positive_rates),
        );
    }
    let mut plots = vec![roc.guide(&diagonal, &diagonal)];

    if let Ok(curves) = evaluation.reliability_curves(RELIABILITY_BINS) {
        let mut reliability = Plot::new()
            .title("Reliability")
            .axes("predicted probability", "observed share");
        for (colour, curve) in curves.iter().enumerate() {
            reliability = reliability
                .line(legend_of(curve.class), &curve.predicted, &curve.observed)
                .group("", colour, &curve.predicted, &curve.observed);
        }
        plots.push(reliability.guide(&diagonal, &diagonal));
    }
    Ok(plots)
}

/// The 20 greatest importances under `metric`, with their intervals. There is a name for each.
pub fn importances(names: &[impl AsRef<str>], estimates: &[Estimate], metric: Metric) -> Plot {
    let bar_of = |(name, estimate): (_, &Estimate)| Bar {
        name: AsRef::<str>::as_ref(name),
        value: estimate.value,
        lower: estimate.lower,
        upper: estimate.upper,
    };
    ranked_bars(names.iter().zip(estimates).map(bar_of).collect(), metric)
}

/// A named value with its interval.
pub(super) struct Bar<'a> {
    pub(super) name: &'a str,
    pub(super) value: f64,
    pub(super) lower: f64,
    pub(super) upper: f64,
}

pub(super) fn ranked_bars(mut bars: Vec<Bar>, metric: Metric) -> Plot {
    bars.sort_by(|a, b| b.value.total_cmp(&a.value));
    bars.truncate(MOST_IMPORTANCES);
    let change = if metric.is_greater_better() {
        "fall"
    } else {
        "rise"
    };
    with_bars(Plot::new(), "", 0, &bars)
        .guide(&[0.0; 2], &[0.5, 0.5 - bars.len() as f64])
        .title("Permutation importance")
        .axes(
            &format!("{change} in {metric} when the column is shuffled"),
            "column",
        )
}

/// Adds a dot with a level line for each bar, from the top down, and names them on the y axis.
pub(super) fn with_bars(plot: Plot, label: &str, colour: usize, bars: &[Bar]) -> Plot {
    let heights: Vec<_> = (0..bars.len()).map(|place| -(place as f64)).collect();
    plot.spans(
        "",
        colour,
        &heights,
        bars.iter().map(|bar| &bar.lower),
        bars.iter().map(|bar| &bar.upper),
    )
    .group(label, colour, bars.iter().map(|bar| &bar.value), &heights)
    .y_ticks(heights.iter().copied().zip(bars.iter().map(|bar| bar.name)))
}

/// Evenly spaced members, with the last.
fn thinned(values: &[f64]) -> Vec<f64> {
    let step = values.len().div_ceil(MOST_CURVE_POINTS).max(1);
    values
        .iter()
        .step_by(step)
        .chain(values.last())
        .copied()
        .collect()
}
