//! Checks for figures that meet a goal and yet mislead: lost requests, a backlog, a small sample.

use crate::lab::metric::ScopedMetric;
use rlsim_base::settings::ConfigTable;
use rlsim_base::units::Nanos;
use rlsim_model::metrics::{
    ClientStats, CountKind, Counts, Latency, Metric, MetricScope, MetricSubject, Results,
    TimelineRow,
};
use rlsim_model::traffic::Spacing;
use rlsim_scenario::Plan;

/// Whether one seed is enough for `plan`: it has rate limits alone, on scheduled or exactly
/// logged arrivals. Any setting that is not named here counts as random.
pub fn is_deterministic(plan: &Plan) -> bool {
    const TOP: &str = "duration seed step phases by alert traffic layer";
    const CLASS: &str = "pattern start stop bot clients rate size every spread window \
                         file format fields speed stamps bots";
    let has_only = |table: &ConfigTable, keys: &str| {
        table.entries.iter().all(|entry| keys.split(' ').any(|key| key == entry.key))
    };
    let mut tables =
        plan.settings.inner("traffic").into_iter().flat_map(|classes| &classes.entries);
    has_only(&plan.settings, TOP)
        && tables.all(|class| class.node.table().is_ok_and(|table| has_only(table, CLASS)))
        && plan.layers.iter().all(|layer| layer.rate().is_some())
        && plan.classes.iter().all(|class| {
            class.replay().is_some_and(|replay| replay.spacing == Some(Spacing::Bunched))
                || class.pattern().is_some_and(|pattern| pattern.in_turn())
        })
}

/// The counts and latencies of `scope`; a layer has none of its own.
fn requests<'a>(results: &'a Results, scope: &MetricScope) -> Option<(&'a Counts, &'a Latency)> {
    match scope {
        MetricScope::Setup => Some((&results.counts, &results.latency)),
        MetricScope::Traffic(name) => {
            results.classes.iter().find(|it| it.name == *name).map(|it| (&it.counts, &it.latency))
        }
        MetricScope::Phase(name) => {
            results.phases.iter().find(|it| it.name == *name).map(|it| (&it.counts, &it.latency))
        }
        MetricScope::Layer(_) => None,
    }
}

/// The percentile in milliseconds when lost requests count as infinitely slow, and the share of
/// them. Returns `None` if none was lost. A request is lost if it timed out or the backend dropped
/// it. Rejections and errors after service do not count, since they do not single out slow
/// requests, unless they end the retry of a lost attempt.
pub fn with_lost(results: &Results, scope: &MetricScope, percent: f64) -> Option<(f64, f64)> {
    let (counts, latency) = requests(results, scope)?;
    let succeeded = counts[CountKind::Succeeded];
    let given_up = counts[CountKind::TimedOut].max(counts[CountKind::Wasted]);
    let lost = (given_up + counts[CountKind::StoppedAtBackend]).min(counts.ended() - succeeded);
    let all = (succeeded + lost) as f64;
    let of_successes = Some(percent * all / succeeded as f64).filter(|&percent| percent <= 100.0);
    let time = of_successes.and_then(|percent| latency.percentile(percent, succeeded));
    (lost > 0).then(|| (time.map_or(f64::INFINITY, Nanos::as_millis), lost as f64 / all))
}

/// Whether work is still piling up when arrivals stop, or when the phase ends: the backend's queue
/// rises, or both the attempts that wait anywhere and their latency do.
pub fn backlog_grows(results: &Results, scope: &MetricScope) -> bool {
    let phase = results.phases.iter().find(|it| *scope == MetricScope::Phase(it.name.clone()));
    let span = phase.map_or(Nanos::ZERO..results.end, |phase| phase.span.clone());
    let (from, to) = (span.start.0.div_ceil(results.step.0), span.end.0 / results.step.0);
    let steps = results.timeline.get(from as usize..to as usize).unwrap_or_default();
    let rising =
        |of: fn(&TimelineRow) -> Option<u64>| rises(&Vec::from_iter(steps.iter().filter_map(of)));
    rising(|it| Some(it.gauges.queue.into()))
        || rising(|it| Some(it.gauges.waiting.into())) && rising(|it| it.p50.map(|time| time.0))
}

/// Whether `series` ends in a steady climb to a new maximum, over its whole length or its last
/// quarter. The minimum of each part is used, since a stable queue keeps emptying.
fn rises(series: &[u64]) -> bool {
    [series.len() / 4, series.len() / 16].into_iter().filter(|&part| part > 0).any(|part| {
        let (before, climb) = series.split_at(series.len() - 3 * part);
        let floors = Vec::from_iter(climb.chunks(part).map(|part| part.iter().min()));
        floors.is_sorted_by(|a, b| a < b) && floors[2] > before.iter().max()
    })
}

/// How many requests, attempts or clients a share or a percentile was taken over, in one run.
#[derive(Clone, Copy, Debug)]
pub struct SampleSize {
    pub size: u64,
    pub noun: &'static str,
}

impl SampleSize {
    pub fn of(results: &Results, ScopedMetric { scope, metric }: &ScopedMetric) -> Option<Self> {
        let Some((counts, _)) = requests(results, scope) else {
            let layer =
                results.layers.iter().find(|it| *scope == MetricScope::Layer(it.name.clone()))?;
            let size = layer.allowed + layer.rejected();
            return (*metric == Metric::RejectedShare).then_some(Self { size, noun: "attempts" });
        };
        let class =
            results.classes.iter().find(|it| *scope == MetricScope::Traffic(it.name.clone()));
        let ClientStats { clients, people, .. } = class.map_or(results.clients, |it| it.clients);
        let attempts = |counts: &Counts| counts[CountKind::Attempts];
        let (size, noun) = match (metric, metric.subject()) {
            (Metric::Load | Metric::Overshoot, _) => return None,
            (Metric::PeopleRejectedShare, _) => (attempts(&results.people), "attempts by people"),
            (Metric::BotAdmittedShare, _) => (attempts(&results.bots), "attempts by bots"),
            (Metric::SuccessRate | Metric::AnsweredRate, _) => (counts.ended(), "requests"),
            (_, MetricSubject::Latency) => (counts[CountKind::Succeeded], "successes"),
            (_, MetricSubject::People) => (people, "people"),
            (_, MetricSubject::Clients) => (clients, "clients"),
            _ => (attempts(counts), "attempts"),
        };
        Some(Self { size, noun })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_climb_that_lasts_to_the_end_rises() {
        type Series = fn(u64) -> u64;
        let shapes: [(&str, Series, bool); 6] = [
            ("steady overload", |step| step / 10 + step % 3, true),
            ("late overload", |step| step.saturating_sub(260), true),
            ("a queue that has filled", |step| step.min(100), false),
            ("bursts that drain", |step| step % 50, false),
            ("a spike that passed", |step| 100u64.saturating_sub(step.abs_diff(150)), false),
            ("no queue", |_| 0, false),
        ];
        for (name, shape, expected) in shapes {
            assert_eq!(rises(&Vec::from_iter((0..300).map(shape))), expected, "{name}");
        }
    }
}
