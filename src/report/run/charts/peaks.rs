//! Charts of the most that one key got through, against its limit.

use itertools::Itertools;

use super::timeline::Resampler;
use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::{colors, phrases as p};
use rlsim_base::display::words::{number, times};
use rlsim_base::table::Unit;
use rlsim_chart::{BarPanel, Panel, Reference, Series, Style};
use rlsim_model::metrics::Metric;

/// A line for a limit. Data above the line changes colour.
pub fn ceiling(view: &ChartView, value: f64, label: String) -> Reference {
    Reference::ceiling(value, label, view.text(p::OVER_THE_LIMIT))
}

/// Adds the line of the limit to bars that show peaks as multiples of it.
pub fn against_limit(view: &ChartView, peaks: BarPanel) -> BarPanel {
    BarPanel { reference: Some(ceiling(view, 1.0, view.text(p::LIMIT))), ..peaks }
}

/// States the highest of `ratios`, each of which is a peak divided by its limit.
pub fn peak_finding(view: &ChartView, ratios: impl Iterator<Item = f64>) -> Option<String> {
    let highest = ratios.filter(|ratio| ratio.is_finite()).reduce(f64::max)?;
    Some(view.fill(if highest > 1.0 { p::UP_TO } else { p::WITHIN_THE_LIMIT }, &[&times(highest)]))
}

/// Whether any layer rejects or delays anything.
pub fn has_effect(view: &ChartView) -> bool {
    view.any(|it| it.layers().any(|(_, it)| it.rejected() + it.delayed > 0))
}

/// Whether all setups that have a rate limit have the same, so that their peaks compare.
fn has_one_limit(view: &ChartView) -> bool {
    view.setups().filter_map(|setup| Some(setup.main_limit()?.1.limit)).all_equal()
}

/// Whether peaks are worth a chart. They are if there is one setup, if the setups' peaks differ
/// clearly, or if several algorithms enforce the same limit. A peak says little about an adaptive
/// limit or one that differs by key, and a peak below 4 only flickers between a few whole numbers.
pub fn peaks_matter(view: &ChartView) -> bool {
    let Some((least, most)) = view.range(&Metric::PeakRatio) else { return false };
    let limits = || view.setups().filter_map(Setup::main_limit);
    let mut algorithms = limits().map(|(_, rate, _)| std::mem::discriminant(&rate.options));
    let compares = !algorithms.all_equal() && has_one_limit(view) && has_effect(view);
    limits().all(|(layer, ..)| layer.controller.is_none() && layer.key_limits.limit.is_none())
        && view.max(&Metric::Peak) >= 4.0
        && (view.count() == 1 || most >= 1.1 * least.max(1.0) || compares)
}

pub fn trailing(view: &ChartView) -> Option<Drawing> {
    let limits = || view.setups().filter_map(Setup::main_limit);
    let (time, in_counts) = (Resampler::of(view), has_one_limit(view));
    let period = match in_counts {
        true => limits().next()?.1.limit.period().to_string(),
        false => view.text(p::PERIOD),
    };
    let y = match in_counts {
        true if view.any(Setup::has_costs) => view.axis(p::COST, Unit::Count),
        true => view.axis(p::REQUESTS, Unit::Count),
        false => view.axis(p::MULTIPLE_OF_LIMIT, Unit::Ratio),
    };
    let plot = time.per_setup(y, &|setup| {
        let (layer, rate, stats) = setup.main_limit()?;
        let scale = if in_counts { 1.0 } else { stats.highest_limit?.recip() };
        let passed = stats.timeline.iter().map(|step| Some(step.trailing? as f64 * scale));
        let passed = time.highest(setup, passed);
        let peak = view.fill(p::PEAK_OF, &[&number(stats.peaks.first()?.cost as f64)]);
        let label = view.fill(p::LIMIT_OF, &[&rate.limit]);
        let note =
            if setup.plan.layers.len() > 1 { format!("{}: {peak}", layer.name) } else { peak };
        let series = Series::new(view.text(p::PASSED), colors::ADMITTED, Style::Area, passed);
        Some(Panel {
            note,
            references: vec![ceiling(view, rate.limit.count() * scale, label)],
            markers: time.window_edges(setup),
            ..Panel::new("", [series])
        })
    });
    let finding = peak_finding(view, limits().filter_map(|it| it.2.peak_ratio()));
    Some(Drawing::new(plot).about(period).finding(finding).remark(view.estimate_remark()))
}
