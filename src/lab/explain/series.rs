//! The lines of one state in the chart, its window edges, and the times at which it rejects.

use std::ops::Range;

use itertools::Itertools;

use super::level::{Gauge, StateLevel};
use super::phrases::*;
use super::record::LayerStep;
use crate::report::colors;
use rlsim_base::units::{Nanos, Rate};
use rlsim_chart::phrase::{Phrase, Translations};
use rlsim_chart::{Color, LevelLine};
use rlsim_model::limiter::{LimiterOptions, WindowAnchor};
use rlsim_scenario::Layer;

/// More sub-windows than this could not be told apart in any figure.
const MAX_EDGES: usize = 1000;

/// The lines of a state's `levels`, and the line of its capacity.
pub(super) fn lines(
    levels: &[(Nanos, StateLevel)],
    limit: Option<Rate>,
    words: &Translations,
) -> (Vec<LevelLine>, Option<LevelLine>) {
    type LevelValue<'a> = &'a dyn Fn(Nanos, &StateLevel) -> f64;
    let Some((_, first)) = levels.first() else { return Default::default() };
    let line = |name, color, value: LevelValue<'_>| LevelLine {
        name: words.fill(name, &[]),
        color,
        points: levels.iter().map(|(time, it)| (time.as_seconds(), value(*time, it))).collect(),
    };
    let (name, bound) = match first.gauge {
        Gauge::Tokens => (LEVEL_TOKENS, LEVEL_FULL),
        Gauge::Meter => (LEVEL_FILLED, LEVEL_FULL),
        Gauge::Queue => (LEVEL_BACKLOG, LEVEL_FULL),
        Gauge::Permits { .. } => (LEVEL_PERMITS, LEVEL_FULL),
        Gauge::Window(_) | Gauge::Sliding { .. } | Gauge::Weighted { .. } => {
            (LEVEL_USED, LEVEL_LIMIT)
        }
        Gauge::InFlight => (LEVEL_IN_FLIGHT, LEVEL_LIMIT),
    };
    let carried = |_, it: &StateLevel| {
        if let Gauge::Weighted { carried, .. } = it.gauge { carried } else { 0.0 }
    };
    // A wait for earlier permits is drawn below zero, as the permits that accrue during the wait.
    let debt = |time, it: &StateLevel| match (&it.gauge, limit) {
        (&Gauge::Permits { next_free }, Some(limit)) => -limit.over(next_free - time),
        _ => 0.0,
    };
    let mut lines = vec![line(name, colors::ADMITTED, &|_, level| level.value)];
    for (name, value) in [(LEVEL_CARRIED, &carried as LevelValue<'_>), (LEVEL_DEBT, &debt)] {
        let is_drawn = levels.iter().any(|(time, level)| value(*time, level) != 0.0);
        lines.extend(is_drawn.then(|| line(name, Color::Neutral, value)));
    }
    (lines, Some(line(bound, colors::LIMIT, &|_, level| level.capacity)))
}

/// The part of the previous window's count that still counts, before it is rounded.
pub(super) fn weighted_share(levels: &[(Nanos, StateLevel)]) -> Option<LevelLine> {
    let points = levels.iter().map(|(time, level)| match level.gauge {
        Gauge::Weighted { previous, weight, .. } => {
            Some((time.as_seconds(), previous as f64 * weight))
        }
        _ => None,
    });
    let points =
        points.collect::<Option<Vec<_>>>().filter(|all| all.iter().any(|it| it.1 > 0.0))?;
    Some(LevelLine { name: String::new(), color: Color::Neutral, points })
}

/// The stretches in which the state, or a ban, would reject an attempt of cost 1.
pub(super) fn closed(
    levels: &[(Nanos, StateLevel)],
    steps: &[&LayerStep],
    layer: &Layer,
) -> Vec<Range<f64>> {
    let is_full = |it: &StateLevel| it.gauge == Gauge::InFlight && it.value >= it.capacity;
    let is_closed = |it: &StateLevel| it.is_closed || is_full(it) && !layer.has_queue();
    let closed = levels.array_windows().filter(|[left, _]| is_closed(&left.1));
    let full = closed.map(|[left, right]| (left.0, right.0));
    let banned = steps.iter().filter(|step| step.starts_ban || step.is_banned(layer));
    let banned = banned.filter_map(|step| Some((step.time, step.next_pass()?)));
    let stretches = full.chain(banned).sorted_unstable();
    stretches.map(|(from, to)| from.as_seconds()..to.as_seconds()).collect()
}

/// The sliding window at the first rejection, or else at the last attempt. The start of the run
/// cuts early windows short, so a window of full length is preferred.
pub(super) fn sliding_span(steps: &[&LayerStep]) -> Option<Range<f64>> {
    let spans = steps.iter().filter_map(|step| match step.before.as_ref()?.gauge {
        Gauge::Sliding { start, .. } => {
            Some((start > Nanos::ZERO, step.decision.is_rejection(), start, step.time))
        }
        _ => None,
    });
    let best = spans.max_by_key(|&(is_whole, is_rejected, _, time)| {
        (is_rejected, is_whole, if is_rejected { Nanos::NEVER - time } else { time })
    });
    best.map(|(.., start, time)| start.as_seconds()..time.as_seconds())
}

/// The edges of the windows or sub-windows of `levels`, and what they are called.
pub(super) fn edges(
    levels: &[(Nanos, StateLevel)],
    layer: &Layer,
    limit: Option<Rate>,
) -> (Phrase, Vec<Nanos>) {
    if let (Some(rate), Some(limit), [(first, _), .., (last, level)]) =
        (layer.rate(), limit, levels)
        && let (LimiterOptions::SlidingBuckets(options), &Gauge::Sliding { start, .. }) =
            (&rate.options, &level.gauge)
        && options.anchor == WindowAnchor::Clock
    {
        // The sliding window starts on an edge, and the other edges are whole sub-windows away.
        let length = limit.period().0 as f64 / options.buckets.0 as f64;
        let skipped = ((first.0 as f64 - start.0 as f64) / length).ceil();
        let edges = (0..)
            .map(|index| Nanos((start.0 as f64 + (skipped + f64::from(index)) * length) as u64));
        let edges = edges.take_while(|edge| edge <= last).take(MAX_EDGES);
        return (BUCKET_EDGE, edges.filter(|&edge| edge > Nanos::ZERO).collect());
    }
    let windows = levels.iter().filter_map(|(_, level)| level.window());
    let edges = windows.flat_map(|span| [span.start, span.end]).filter(|&edge| edge > Nanos::ZERO);
    (WINDOW_EDGE, edges.sorted_unstable().dedup().collect())
}
