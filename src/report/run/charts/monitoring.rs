//! Charts of what monitoring sees, which knows nothing of bots: alerts, and rejections by label.

use std::cmp::Reverse;

use itertools::Itertools;

use super::timeline::Resampler;
use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::run::sort::descending;
use crate::report::{colors, phrases as p};
use rlsim_base::display::format_value;
use rlsim_base::display::words::percent;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::{Bars, HeatMap, Marker, Panel, Panels, Reference, Series, Span, Style};
use rlsim_model::metrics::{AttemptCounts, Breakdown, CountKind, Firing, Metric};

const MAX_VALUES: usize = 15;

fn firings(setup: Setup<'_>) -> impl Iterator<Item = &Firing> {
    setup.results.firings.iter().flatten()
}

/// A panel for each alert of each setup. All times to alert are measured from the earliest attack
/// that any alert detects.
pub fn alerts(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::of(view);
    let found = view.setups().flat_map(firings).filter_map(|it| Some((it.attack_began?, it)));
    let attack = found.min_by_key(|&(began, _)| began);
    let marker = attack.map(|(began, firing)| {
        let phrase = if firing.value.is_empty() { p::ATTACK_BEGINS } else { p::ATTACK_BEGINS_ON };
        Marker::new(began.as_seconds(), view.fill(phrase, &[&firing.value]), colors::BOTS)
    });
    let mut panels = Vec::new();
    for setup in view.setups() {
        for ((name, rule), watched) in setup.plan.alerts.iter().zip(&setup.results.alerts) {
            let own = Vec::from_iter(firings(setup).filter(|firing| firing.alert == *name));
            let shares = time.highest(setup, watched.shares.iter().copied());
            let title = view.part_name(setup, name, setup.plan.alerts.len());
            let threshold = view.fill(p::FIRES_ABOVE, &[&percent(rule.above.0)]);
            let delay = attack.and_then(|attack| delay(&own, attack, rule.window.0));
            let note = match delay.map(|it| format_value(it.as_seconds(), Unit::Seconds)) {
                Some(delay) => view.fill(p::FIRES_AFTER, &[&delay]),
                None if own.is_empty() => view.text(p::NEVER_FIRES),
                None if attack.is_some() => view.text(p::MISSES_THE_ATTACK),
                None => view.text(p::ONLY_FALSE_ALARMS),
            };
            let panel = Panel {
                note,
                references: vec![Reference::new(rule.above.0, threshold)],
                markers: Vec::from_iter(marker.clone()),
                spans: firing_spans(view, setup, &own),
                ..Panel::new(title, [Series::new("", colors::REJECTED, Style::Steps, shares)])
            };
            panels.push(time.marked(setup, panel));
        }
    }
    let y = view.axis(p::ATTEMPTS_REJECTED, Unit::Share);
    Some(Drawing::new(Panels::new(time.axis(), y, panels)))
}

/// The time from when an attack `began` to the first of `firings` that detects this attack. `first`
/// is the earliest firing of any alert for the attack. A firing on the same label must have the
/// same value. A firing on another label must be for an attack that began at most `window` later.
fn delay(firings: &[&Firing], (began, first): (Nanos, &Firing), window: Nanos) -> Option<Nanos> {
    let is_for_it = |firing: &Firing| match firing.attack_began {
        Some(_) if firing.label == first.label => firing.value == first.value,
        other => other.is_some_and(|other| other <= began + window),
    };
    Some(firings.iter().find(|it| is_for_it(it))?.fired - began)
}

/// The periods in which an alert fires for any value. Real alarms and false ones are kept apart.
fn firing_spans(view: &ChartView, setup: Setup, firings: &[&Firing]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for firing in firings {
        let (label, color) = match firing.attack_began {
            Some(_) => (p::FIRES, colors::BOTS),
            None => (p::FALSE_ALARM, colors::PEOPLE),
        };
        let to = firing.cleared.unwrap_or(setup.results.end).max(firing.fired);
        let [from, to] = [firing.fired, to].map(Nanos::as_seconds);
        match spans.iter_mut().rfind(|span| span.color == color).filter(|span| span.to >= from) {
            Some(open) => open.to = open.to.max(to),
            None => spans.push(Span::new(from, to, view.text(label), color)),
        }
    }
    spans
}

/// The positions of the values that a chart shows: the most rejected, and then the busiest.
fn top_values(breakdown: &Breakdown) -> Vec<usize> {
    let hits = |at: usize| breakdown.values[at].1;
    let rank = |&at: &usize| (Reverse((hits(at).rejected, hits(at).attempts)), at);
    (0..breakdown.values.len()).k_smallest_by_key(MAX_VALUES, rank).collect()
}

/// The value of a label as it is written. An absent label has an empty value.
pub fn value_name(view: &ChartView, value: &str) -> String {
    if value.is_empty() { view.text(p::ABSENT) } else { value.to_owned() }
}

/// Whether attempts are counted by a label, and some are rejected.
pub fn has_breakdowns(view: &ChartView) -> bool {
    view.any(|it| !it.results.breakdowns.is_empty() && it.results.counts.rejected_attempts() > 0)
}

/// Shows a setup in which an alert on the label fires, if there is one.
pub fn by_label(view: &ChartView) -> Option<Drawing> {
    let is_on_label = |firing: &Firing| firing.label.as_deref() == Some(view.label);
    let mut candidates = [view.strictest()].into_iter().chain(view.setups());
    let setup = candidates.find(|&it| firings(it).any(is_on_label)).unwrap_or(view.strictest());
    let breakdown = setup.results.breakdowns.iter().find(|it| it.label == view.label)?;
    let (time, values) = (Resampler::with_points(view, 60), top_values(breakdown));

    let shares = |steps: Vec<AttemptCounts>| {
        let parts = steps.iter().map(|it| (it.rejected as f64, it.attempts as f64));
        time.quotient(setup, parts).into_iter().map(|(_, share)| share).collect()
    };
    let rows = values.iter().map(|&value| {
        let mut steps = vec![AttemptCounts::default(); setup.results.timeline.len()];
        let own = breakdown.rows.iter().filter(|row| row.1 as usize == value);
        own.for_each(|&(step, _, hits)| steps[step as usize] = hits);
        (value_name(view, &breakdown.values[value].0), shares(steps))
    });
    let rows = rows.chain([(view.text(p::ALL_VALUES), shares(setup.results.hits()))]);
    let marks = firings(setup).filter_map(|firing| {
        let is_own = |&at: &usize| is_on_label(firing) && breakdown.values[at].0 == firing.value;
        let row =
            if firing.label.is_none() { values.len() } else { values.iter().position(is_own)? };
        Some((row, firing.fired.as_seconds()))
    });
    let plot = HeatMap {
        step: time.interval(setup).as_seconds(),
        marks: marks.collect(),
        marks_name: view.text(p::ALERT_FIRES),
        ..HeatMap::new(time.axis(), view.text(p::ATTEMPTS_REJECTED), Unit::Share, rows)
    };
    let all = breakdown.values.len();
    let cut = (all > MAX_VALUES).then(|| view.fill(p::TOP_VALUES_OF, &[&MAX_VALUES, &all]));
    Some(Drawing::new(plot).about(view.label).remark(cut).remark(view.showing(setup)))
}

pub fn triggers(view: &ChartView) -> Option<Drawing> {
    let setup = view.strictest();
    let rows = setup.results.breakdowns.iter().flat_map(|breakdown| {
        let values = top_values(breakdown).into_iter().map(|at| &breakdown.values[at]);
        let values = descending(values, |(_, hits)| hits.rejected_share()).into_iter();
        values.map(|(value, hits)| (breakdown.label.clone(), value_name(view, value), *hits))
    });
    let (groups, names, hits): (Vec<_>, Vec<_>, Vec<_>) = rows.multiunzip();
    let (shares, attempts) =
        (hits.iter().map(AttemptCounts::rejected_share), hits.iter().map(|it| it.attempts as f64));
    let panels = [
        view.bars((p::ATTEMPTS_REJECTED, Unit::Share, colors::REJECTED), shares),
        view.bars((p::ATTEMPTS, Unit::Count, colors::OFFERED), attempts),
    ];
    Some(Drawing::new(Bars { groups, ..Bars::new(names, panels) }).remark(view.showing(setup)))
}

pub fn status_429(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::with_points(view, 120);
    let plot = time.per_setup(view.axis(p::SHARE_OF_ANSWERS, Unit::Share), &|setup| {
        let steps = setup.results.timeline.iter().map(|step| &step.counts);
        let parts = steps.map(|it| (it[CountKind::Status429] as f64, it.sent_and_ended() as f64));
        let series = Series::new("", colors::REJECTED, Style::Area, time.quotient(setup, parts));
        Some(view.panel(setup, &[(p::MEAN_OF, &Metric::Status429Share)], [series]))
    });
    view.happens(CountKind::Status429).then(|| Drawing::new(plot))
}
