//! The charts of a run.
//!
//! Every chart is an entry of the [`registry`]. [`chart`] makes any of them by name, and a report
//! has those that apply to its run. A title says what is plotted. It adds a finding only where one
//! rule gives a true one for every run, and it never ranks setups.

mod abuse;
mod backend;
mod bars;
pub mod column;
mod fleet;
mod limits;
mod logs;
mod monitoring;
mod peaks;
pub mod registry;
mod system;
mod timeline;
mod view;

use std::collections::HashSet;
use std::iter::once;

use self::registry::{CHARTS, ChartDefinition};
pub use self::view::ChartOptions;
use self::view::ChartView;
use super::RunReport;
use crate::report::spacing::{self, BySpacing};
use crate::report::{file_name, phrases as p};
use rlsim_chart::Chart;
use rlsim_model::metrics::{Metric, Results};
use rlsim_model::traffic::Spacing;

/// Stands for each label of `by` in the name of an entry.
const LABEL: &str = "LABEL";

/// The chart called `name`, such as `goodput`, whether or not a report would have it.
/// Returns nothing if there is no such chart, or the chosen setups give it nothing to draw.
pub fn chart(run: &RunReport, name: &str, options: &ChartOptions) -> Option<Chart> {
    let view = ChartView::new(run, options)?;
    let mut all = CHARTS.iter().flat_map(|entry| expand_by_label(entry, &view));
    let (entry, _, view) = all.find(|(_, own, _)| own == name)?;
    let chart = make(entry, &view)?;
    let is_bunched = view.any(|it| it.results.is_bunched);
    let has_coarse_stamps = is_bunched || view.any(|it| it.results.bunched.is_some());
    let shown = if is_bunched { Spacing::Bunched } else { Spacing::Spread };
    Some(if has_coarse_stamps { spacing::titled(chart, shown) } else { chart })
}

/// The charts of a report, each with its file's name. If a log's spread and bunched replays
/// have different outcomes, each chart is followed by its bunched version.
pub(super) fn of_report(run: &RunReport) -> Vec<(String, Chart)> {
    let differs =
        |it: &Results| it.bunched.as_ref().is_some_and(|replay| replay.counts != it.counts);
    let other =
        |replay| if run.runs.iter().any(differs) { of_one_spacing(replay) } else { Vec::new() };
    BySpacing { spread: of_one_spacing(run), bunched: run.bunched.as_deref().map(other) }.charts()
}

fn of_one_spacing(run: &RunReport) -> Vec<(String, Chart)> {
    let options = ChartOptions { words: run.scenario.words.clone(), ..ChartOptions::default() };
    let Some(view) = ChartView::new(run, &options) else { return Vec::new() };
    let entries = applicable(&view);
    let is_covered =
        |entry: &ChartDefinition| entries.iter().any(|it| entry.covered_by.contains(&it.name));
    let mut taken = HashSet::new();
    let filed = |(entry, name, view): (&ChartDefinition, String, ChartView)| {
        let chart = make(entry, &view)?;
        // Two labels may give names that differ only in letter case.
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name = once(name.clone()).chain(numbered).find(|it| taken.insert(it.to_lowercase()))?;
        Some((format!("{name}.svg"), chart))
    };
    let shown = entries.iter().filter(|entry| !is_covered(entry));
    shown.flat_map(|entry| expand_by_label(entry, &view)).filter_map(filed).collect()
}

/// The summary's metrics that go with the charts that apply to `run`, in the charts' order.
pub(super) fn metrics(run: &RunReport) -> Vec<Metric> {
    let entries = ChartView::new(run, &ChartOptions::default()).map(|view| applicable(&view));
    entries.into_iter().flatten().flat_map(|entry| entry.metrics).cloned().collect()
}

fn applicable(view: &ChartView) -> Vec<&'static ChartDefinition> {
    CHARTS.iter().filter(|entry| (entry.applies)(view)).collect()
}

/// The charts that `entry` stands for, each with its name: one, or one for each label of `by`.
fn expand_by_label<'a>(
    entry: &'a ChartDefinition,
    view: &ChartView<'a>,
) -> Vec<(&'a ChartDefinition, String, ChartView<'a>)> {
    let Some(prefix) = entry.name.strip_suffix(LABEL) else {
        return vec![(entry, entry.name.to_owned(), view.clone())];
    };
    let labels = view.first().results.breakdowns.iter().map(|it| it.label.as_str());
    let of_label = |label| ChartView { label, ..view.clone() };
    labels.map(|it| (entry, format!("{prefix}{}", file_name(it)), of_label(it))).collect()
}

/// Draws `entry`, and gives it its text and its span of time.
fn make(entry: &ChartDefinition, view: &ChartView) -> Option<Chart> {
    let ChartOptions { span, words, .. } = view.options;
    let mut drawing = (entry.draw)(view).filter(|drawing| !drawing.plot.is_empty())?;
    let fill = |phrase| words.fill(phrase, &[&drawing.subject]);
    let mut title = fill(entry.title);
    // A finding describes the whole run, so a chart of a part of the run has none.
    if let Some(finding) = drawing.finding.filter(|_| span.is_none()) {
        title = words.fill(p::TITLE_WITH_FINDING, &[&title, &finding]);
    }
    let seeds = view.run.repeats.map(|repeats| words.fill(entry.seeds, &[&repeats.seeds()]));
    let sentences = [fill(entry.subtitle)].into_iter().chain(drawing.remarks).chain(seeds);
    let subtitle = Vec::from_iter(sentences).join(" ");

    if let (Some(span), [Some(axis), _]) = (span, drawing.plot.axes_mut())
        && axis.is_time()
    {
        *axis = axis.clone().range(span.start.as_seconds(), span.end.as_seconds());
    }
    Some(Chart { words: words.clone(), ..Chart::new(title, drawing.plot).subtitle(subtitle) })
}
