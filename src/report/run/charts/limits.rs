//! Charts of what the limits let through.

use itertools::Itertools;

use super::bars::{BarMetric, LATENCY, SUCCESS, share};
use super::fleet::state_matters;
use super::peaks::{against_limit, ceiling, has_effect, peak_finding, peaks_matter};
use super::timeline::{CountSeries, Resampler};
use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::{colors, phrases as p};
use rlsim_base::table::Unit;
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_chart::{BarPanel, Bars, Color, Marker, Panel, Panels, Reference, Series, Span, Style};
use rlsim_model::metrics::{CountKind, Counts, Metric};
use rlsim_scenario::Position;

const STOPPED: &[CountKind] =
    &[CountKind::StoppedAtClient, CountKind::StoppedAtGateway, CountKind::StoppedAtServer];

/// The running totals of admitted, waiting and rejected attempts in `steps`, each of which has its
/// start time. Rejections are pale, so that the admitted attempts stand out.
fn totals(view: &ChartView, steps: impl Iterator<Item = (Nanos, Counts)>) -> Vec<Series> {
    let sums = Vec::from_iter(steps.scan(Counts::default(), |sum, (time, counts)| {
        *sum += counts;
        let (admitted, rejected) = (sum[CountKind::Admitted], sum.rejected_attempts());
        let waiting = sum[CountKind::Attempts].saturating_sub(sum.decided());
        Some((time.as_seconds(), [admitted, waiting, rejected]))
    }));
    let parts = [
        (p::ADMITTED, colors::ADMITTED),
        (p::WAITING, colors::DELAYED),
        (p::REJECTED, colors::REJECTED_PALE),
    ];
    let series = parts.into_iter().enumerate().map(|(at, (name, color))| {
        let points = sums.iter().map(|(time, sums)| (*time, sums[at] as f64));
        Series::new(view.text(name), color, Style::Stacked, points)
    });
    series.filter(|it| it.points.iter().any(|point| point.1 > 0.0)).collect()
}

/// Whether each setup's attempts all arrive within a tenth of the run, so that their rate would be
/// one thin spike. Over several seeds the bursts may lie apart.
pub fn is_one_burst(view: &ChartView) -> bool {
    let is_brief = |setup: Setup| {
        let steps = &setup.results.timeline;
        let busy = steps.iter().positions(|step| step.counts[CountKind::Attempts] > 0);
        busy.minmax().into_option().is_some_and(|(from, to)| (to - from + 1) * 10 <= steps.len())
    };
    view.run.repeats.is_none() && view.setups().all(is_brief)
}

/// Whether the timeline adds anything to the charts `boundary` and `keys`.
pub fn timeline_matters(view: &ChartView) -> bool {
    !(has_boundary(view) && is_one_burst(view)) && (has_effect(view) || !state_matters(view))
}

/// The rate at which the number of waiting attempts grows. Stacked on the rates of admitted and
/// rejected attempts, it reaches the offered rate.
fn queueing(view: &ChartView, time: Resampler, setup: Setup) -> Series {
    let counts = setup.results.timeline.iter().map(|step| &step.counts);
    let growth = counts.map(|it| it[CountKind::Attempts] as f64 - it.decided() as f64);
    let points = time.rate(setup, growth).into_iter().map(|(at, it)| (at, it.clamp(0.0, f64::MAX)));
    Series::new(view.text(p::QUEUE_GROWTH), colors::DELAYED, Style::Stacked, points)
}

pub fn timeline(view: &ChartView) -> Option<Drawing> {
    let (time, is_total) = (Resampler::of(view), is_one_burst(view));
    // A stack has no room for the bands of several seeds.
    let is_repeated = view.run.repeats.is_some();
    let style = if is_repeated { Style::Line } else { Style::Stacked };
    let all_series: [CountSeries; 3] = [
        (&[CountKind::Attempts], p::OFFERED, colors::OFFERED, style),
        (&[CountKind::Admitted], p::ADMITTED, colors::ADMITTED, style),
        (STOPPED, p::REJECTED, colors::REJECTED, style),
    ];
    // The top of a stack already shows the offered rate.
    let all_series = &all_series[usize::from(!is_repeated)..];
    let note = (p::SHARE_REJECTED, &Metric::RejectedShare);
    let y = match is_total {
        true => view.axis(p::ATTEMPTS_ADDED_UP, Unit::Count),
        false => time.rate_axis(p::ATTEMPTS),
    };
    let plot = time.per_setup(y, &|setup| {
        let steps = setup.results.timeline.iter().zip(0..);
        let steps = steps.map(|(step, index)| (setup.results.step * index, step.counts));
        let mut series = if is_total { totals(view, steps) } else { time.rates(setup, all_series) };
        if !is_total && !is_repeated && setup.results.counts[CountKind::Delayed] > 0 {
            series.insert(series.len().min(1), queueing(view, time, setup));
        }
        let limit = overall_limit(setup).filter(|_| !is_total).map(|limit| {
            let label = view.fill(p::LIMIT_OF, &[&limit]);
            Reference::new(time.scaled(limit.over(Nanos::SECOND)), label)
        });
        Some(Panel {
            references: Vec::from_iter(limit),
            markers: time.window_edges(setup),
            ..view.panel_about_people(setup, note, series)
        })
    });
    let delays = view.happens(CountKind::Delayed).then(|| view.text(p::DELAYED_COUNTS_LATER));
    Some(Drawing::new(plot).remark(delays))
}

/// The lowest fixed limit that holds for all attempts together.
fn overall_limit(setup: Setup) -> Option<Rate> {
    let limits = setup.layers().filter_map(|(layer, stats)| {
        let rate = layer.rate().filter(|_| layer.controller.is_none() && !layer.shadow)?;
        let is_for_all = stats.keys == 1 && stats.skipped == 0 && !setup.has_costs();
        let is_one = layer.at != Position::Client || setup.plan.clients() == 1 || rate.split;
        (is_for_all && is_one).then_some(rate.limit)
    });
    limits.min_by(|a, b| a.over(Nanos::SECOND).total_cmp(&b.over(Nanos::SECOND)))
}

/// Whether traffic arrives in a burst around a window's edge.
pub fn has_boundary(view: &ChartView) -> bool {
    view.any(|it| it.results.zoom.as_ref().is_some_and(|it| it.within[CountKind::Attempts] > 0))
}

pub fn boundary<'a>(view: &ChartView<'a>) -> Option<Drawing> {
    let zoom = |setup: Setup<'a>| setup.results.zoom.as_ref();
    let focus =
        view.setups().filter_map(zoom).find(|it| it.within[CountKind::Attempts] > 0)?.focus.clone();
    let (span, length) = (&focus.span, focus.span.end - focus.span.start);
    let zoom = |setup| zoom(setup).filter(|zoom| zoom.focus == focus);
    let panel = |setup| {
        let zoom = zoom(setup)?;
        let steps = zoom.steps.iter().zip(0..).map(|(&counts, index)| {
            let start = zoom.start + zoom.step * index;
            let is_within = start + zoom.step > span.start && start < span.end;
            (start, if is_within { counts } else { Counts::default() })
        });
        let label = view.fill(p::PASS_IN, &[&thousands(zoom.within[CountKind::Admitted]), &length]);
        let [from, to, edge] = [span.start, span.end, focus.edge].map(Nanos::as_seconds);
        Some(Panel {
            references: Vec::from_iter(allowance(view, setup, length)),
            markers: vec![Marker::new(edge, view.text(p::WINDOW_EDGE), Color::Neutral)],
            callout: Some(Span::new(from, to, label, colors::LIMIT)),
            ..Panel::new("", totals(view, steps))
        })
    };
    let margin = length.scaled(0.25);
    let [from, to] = [span.start - margin, span.end + margin].map(Nanos::as_seconds);
    let plot = Resampler::of(view).per_setup(view.axis(p::ATTEMPTS_ADDED_UP, Unit::Count), &panel);
    let plot = Panels { columns: Some(5), x: plot.x.range(from, to), ..plot };
    let zoomed = view.setups().filter_map(|it| Some((it, zoom(it)?.within[CountKind::Admitted])));
    let ratio = |(setup, passed)| Some(passed as f64 / allowance(view, setup, length)?.value);
    let ratios: Option<Vec<_>> = zoomed.map(ratio).collect();
    let finding = ratios.and_then(|ratios| peak_finding(view, ratios.into_iter()));
    Some(Drawing::new(plot).about(length).finding(finding))
}

/// A line at the number of requests that the limit allows all keys together in a burst of this
/// `length`. There is none if that number is unknown.
fn allowance(view: &ChartView, setup: Setup, length: Nanos) -> Option<Reference> {
    let (layer, rate, stats) = setup.main_limit()?;
    let periods = length.0.div_ceil(rate.limit.period().0);
    let factors = [(stats.keys, p::TIMES_KEYS), (periods, p::TIMES_PERIODS)];
    let factors = factors.into_iter().filter(|&(count, _)| count > 1);
    let label = factors.fold(view.fill(p::LIMIT_OF, &[&rate.limit]), |label, (count, phrase)| {
        view.fill(phrase, &[&label, &thousands(count)])
    });
    // Keys of other traffic would raise the line far above what the burst's own keys may have.
    let is_known =
        layer.key_limits.limit.is_none() && (stats.keys == 1 || setup.plan.classes.len() == 1);
    (is_known && stats.skipped == 0 && !setup.has_costs() && layer.controller.is_none())
        .then(|| ceiling(view, rate.limit.count() * (periods * stats.keys) as f64, label))
}

/// The metrics by which setups are compared. Where there are bots, a higher success rate is not
/// always better.
fn compared(view: &ChartView) -> [BarMetric; 2] {
    match view.any(Setup::has_people_and_bots) {
        true => [
            (&Metric::PeopleRejectedShare, p::PEOPLES_ATTEMPTS_REJECTED, colors::PEOPLE),
            (&Metric::BotAdmittedShare, p::BOTS_ATTEMPTS_ADMITTED, colors::BOTS),
        ],
        false => [SUCCESS, LATENCY],
    }
}

/// Whether the setups differ in the compared metrics, and those metrics show how people fared.
pub fn setups_differ(view: &ChartView) -> bool {
    !view.fails_people() && compared(view).iter().any(|measure| view.varies(measure.0))
}

pub fn setups(view: &ChartView) -> Option<Drawing> {
    let peaks = view.measure((&Metric::PeakRatio, p::PEAK_AGAINST_LIMIT, colors::ADMITTED));
    let peaks = peaks_matter(view).then(|| against_limit(view, peaks));
    let remark = peaks.as_ref().map(|_| view.text(p::PEAK_MEANS));
    let panels = peaks.into_iter().chain(compared(view).map(|it| view.measure(it)));
    Some(Drawing::new(view.by_setup(panels)).remark(remark).remark(view.estimate_remark()))
}

/// The classes of `setup`, or the people and the bots of its only class if that has both.
fn class_counts(view: &ChartView, setup: Setup) -> Vec<(String, Counts)> {
    let results = setup.results;
    match &results.classes[..] {
        [_] if setup.has_people_and_bots() => {
            vec![(view.text(p::PEOPLE), results.people), (view.text(p::BOTS), results.bots)]
        }
        classes => classes.iter().map(|class| (class.name.clone(), class.counts)).collect(),
    }
}

/// Whether the success rates of two classes are at least five points apart in any setup.
pub fn classes_differ(view: &ChartView) -> bool {
    view.any(|setup| {
        let classes = class_counts(view, setup).into_iter();
        let rates =
            classes.map(|it| share(&it.1, CountKind::Succeeded)).filter(|it| it.is_finite());
        rates.minmax().into_option().is_some_and(|(least, most)| most - least >= 0.05)
    })
}

pub fn classes(view: &ChartView) -> Option<Drawing> {
    let panels = |rows: &[Counts]| vec![view.outcomes("", rows.iter().copied())];
    Some(Drawing::new(view.by_part(|setup| class_counts(view, setup), panels)))
}

pub fn differences(view: &ChartView) -> Option<Drawing> {
    let (repeats, others) = (view.run.repeats?, || view.setups().filter(|setup| setup.index > 0));
    let panel = |(metric, title, color): BarMetric| {
        let all = others().map(|setup| repeats.difference(setup.index, metric).unwrap_or_default());
        let intervals = all.clone().map(|it| it.interval().unwrap_or((f64::NAN, f64::NAN)));
        let (means, unit) = (all.map(|it| it.mean().unwrap_or(f64::NAN)), metric.unit());
        BarPanel { intervals: intervals.collect(), ..view.bars((title, unit, color), means) }
    };
    let [first, second] = compared(view);
    let panels = [first].into_iter().chain(view.varies(second.0).then_some(second)).map(panel);
    let plot = Bars::new(others().map(|setup| view.name(setup)), panels);
    Some(Drawing::new(plot).about(view.name(view.run.first())))
}
