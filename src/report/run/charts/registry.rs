//! Every chart of a run, in the order of a report.

use super::view::{ChartView, Drawing};
use super::{abuse, backend, fleet, limits, logs, monitoring, peaks, system};
use crate::report::phrases::{ALL_SEEDS, FIRST_SEED, MIXED_SEEDS};
use crate::report::run::Setup;
use rlsim_chart::phrase::Phrase;
use rlsim_model::metrics::{CountKind, Metric};

#[derive(Debug)]
pub struct ChartDefinition {
    /// The name of its file, without `.svg`. `LABEL` stands for each label of `by`.
    pub name: &'static str,
    pub title: Phrase,
    /// Says how to read it.
    pub subtitle: Phrase,
    /// Whether a report should include the chart.
    pub(super) applies: fn(&ChartView) -> bool,
    /// A report leaves the chart out if one of these charts applies, since they show much the same.
    pub(super) covered_by: &'static [&'static str],
    /// Returns nothing if the run has no data for it.
    pub(super) draw: fn(&ChartView) -> Option<Drawing>,
    /// The sentence that says which seeds it shows, if there are several.
    pub(super) seeds: Phrase,
    /// The summary's metrics that go with it.
    pub(super) metrics: &'static [Metric],
}

macro_rules! charts {
    ($($name:literal {
        title: $title:literal,
        subtitle: $subtitle:literal,
        applies: $applies:expr,
        $(covered_by: [$($covered_by:literal),+],)?
        draw: $draw:expr, seeds: $seeds:ident,
        $(metrics: [$($metric:expr),+],)?
    })+) => {&[$(ChartDefinition {
        name: $name,
        title: Phrase { english: $title },
        subtitle: Phrase { english: $subtitle },
        applies: $applies,
        covered_by: &[$($($covered_by),+)?],
        draw: $draw,
        seeds: $seeds,
        metrics: &[$($($metric),+)?],
    }),+]};
}

pub const CHARTS: &[ChartDefinition] = charts! {
    "boundary" {
        title: "A burst at the edge between two windows",
        subtitle: "A running total of the attempts in the {0} around the edge between two \
            windows.",
        applies: limits::has_boundary,
        draw: limits::boundary, seeds: FIRST_SEED,
        metrics: [Metric::PeakRatio],
    }
    "demand" {
        title: "Peak demand of each {0}",
        subtitle: "Each {0} is counted once, at its busiest, including rejected attempts. A burst \
            allowance or a queue may absorb a short peak.",
        applies: |view| view.strictest().layers().any(|(_, it)| it.keys > 1 && !it.demand.is_empty()),
        draw: logs::demand, seeds: FIRST_SEED,
    }
    "clients" {
        title: "The most rejected keys",
        subtitle: "The keys that the layer {0} rejects most often.",
        applies: |view| view.any(Setup::has_log),
        draw: logs::clients, seeds: FIRST_SEED,
    }
    "paths" {
        title: "The most rejected paths",
        subtitle: "Rejections by all layers together.",
        applies: |view| view.any(Setup::has_log),
        draw: logs::paths, seeds: FIRST_SEED,
    }
    "defence" {
        title: "Bots stopped against people affected",
        subtitle: "A point for each setup. Top left is best.",
        applies: |view| abuse::has_trade_off(view) && !view.fails_people(),
        draw: abuse::defence, seeds: ALL_SEEDS,
        metrics: [Metric::PeopleChallenged],
    }
    "blocked" {
        title: "Rejections by setup and traffic class",
        subtitle: "The share of each class's attempts that is rejected.",
        applies: |view| view.count() > 1
            && abuse::defends(view) && abuse::has_several_kinds_of_bot(view),
        draw: abuse::blocked, seeds: FIRST_SEED,
    }
    "funnel" {
        title: "What each layer stops",
        subtitle: "The layers are in the order in which they check an attempt.",
        applies: |view| abuse::defends(view) && abuse::several_layers_stop_bots(view),
        draw: abuse::funnel, seeds: FIRST_SEED,
    }
    "signals" {
        title: "Clients flagged by each risk signal",
        subtitle: "A client counts if it triggered the signal at least once.",
        applies: |view| {
            view.any(|it| it.results.signals.iter().any(|it| it.bots + it.people > 0))
        },
        draw: abuse::signals, seeds: FIRST_SEED,
    }
    "alerts" {
        title: "What each alert watches, and when it fires",
        subtitle: "The share of attempts rejected in the alert's window. An alert by label shows \
            the highest share among the label's values.",
        applies: |view| view.any(|setup| !setup.plan.alerts.is_empty()),
        draw: monitoring::alerts, seeds: FIRST_SEED,
        metrics: [Metric::Alerts, Metric::FalseAlerts, Metric::TimeToAlert],
    }
    "by-LABEL" {
        title: "Rejections by {0} over time",
        subtitle: "The share of attempts rejected, for each value of the label.",
        applies: monitoring::has_breakdowns,
        draw: monitoring::by_label, seeds: FIRST_SEED,
    }
    "triggers" {
        title: "Rejections by label value",
        subtitle: "All attempts of the run, grouped by the values of each label.",
        applies: monitoring::has_breakdowns,
        covered_by: ["blocked"],
        draw: monitoring::triggers, seeds: FIRST_SEED,
    }
    "status-429" {
        title: "Responses with status 429",
        subtitle: "A rate limit answers with 429, and a block with 403.",
        applies: |view| monitoring::has_breakdowns(view) && view.happens(CountKind::Status429),
        covered_by: ["funnel"],
        draw: monitoring::status_429, seeds: FIRST_SEED,
        metrics: [Metric::Status429Share],
    }
    "offenders" {
        title: "The most rejected keys of each layer",
        subtitle: "Bots and people may share one key.",
        applies: |view| abuse::defends(view) && !view.any(Setup::has_log),
        covered_by: ["blocked"],
        draw: abuse::offenders, seeds: FIRST_SEED,
    }
    "priority" {
        title: "Outcomes by priority",
        subtitle: "The traffic classes, from the highest priority to the lowest.",
        applies: |view| view.any(system::ranks_classes),
        draw: |view| view.any(system::ranks_classes).then(|| system::by_class(view)),
        seeds: FIRST_SEED,
        metrics: [Metric::P99],
    }
    "regions" {
        title: "Outcomes by region",
        subtitle: "The traffic classes, with a gateway and a backend in each region.",
        applies: |view| view.any(system::has_regions),
        draw: |view| view.any(system::has_regions).then(|| system::by_class(view)),
        seeds: FIRST_SEED,
        metrics: [Metric::P50, Metric::P99],
    }
    "replicas" {
        title: "Replicas and load under the autoscaler",
        subtitle: "The replicas that are ready, the requests that succeed, and the load that the \
            autoscaler sees.",
        applies: |view| view.any(|setup| setup.plan.system.backend.autoscale.is_some()),
        draw: fleet::replicas, seeds: FIRST_SEED,
        metrics: [Metric::MaxReplicas, Metric::SucceededPerSecond, Metric::Load],
    }
    "limit" {
        title: "The limit over time",
        subtitle: "The limit at each moment, the attempts that are offered, and the requests that \
            succeed.",
        applies: |view| view.any(|setup| fleet::moving(setup).is_some()),
        draw: fleet::limit, seeds: MIXED_SEEDS,
        metrics: [Metric::SucceededPerSecond],
    }
    "goodput" {
        title: "Goodput over time",
        subtitle: "Goodput counts requests that succeed in time.",
        applies: system::goodput_matters,
        draw: system::goodput, seeds: ALL_SEEDS,
        metrics: [Metric::WastedShare],
    }
    "store" {
        title: "Store calls and admitted attempts",
        subtitle: "The attempts that the layers admit, and how the shared store copes with their \
            calls.",
        applies: |view| view.any(fleet::has_strained_store),
        draw: fleet::store, seeds: FIRST_SEED,
        metrics: [Metric::SucceededPerSecond, Metric::StoreTimeouts],
    }
    "instances" {
        title: "What all instances let through together",
        subtitle: "The peak is the most that all instances together allowed one key in any one \
            period of the limit.",
        applies: fleet::instances_matter,
        draw: fleet::instances, seeds: FIRST_SEED,
        metrics: [Metric::PeakRatio, Metric::StoreCalls, Metric::StoreWait],
    }
    "keys" {
        title: "Keys in the limiters' memory",
        subtitle: "A key counts until its state has expired. The memory shown excludes the key's \
            name and the store's overhead.",
        applies: fleet::state_matters,
        draw: fleet::keys, seeds: FIRST_SEED,
        metrics: [Metric::KeysAlive, Metric::StateBytes],
    }
    "breaker" {
        title: "The state of each circuit breaker",
        subtitle: "An open breaker rejects everything, and a half-open one lets a few probes \
            through. With several instances or keys, the worst state is shown.",
        applies: |view| view.any(system::breaker_trips),
        draw: system::breaker, seeds: FIRST_SEED,
    }
    "amplification" {
        title: "What retries cost and what they gain",
        subtitle: "Latency counts only successes, so a setup that serves few requests can look \
            fast.",
        applies: |view| view.range(&Metric::Amplification).is_some_and(|(least, most)| most >= 1.1 * least),
        draw: system::amplification, seeds: ALL_SEEDS,
        metrics: [Metric::Amplification, Metric::P99],
    }
    "retries" {
        title: "First attempts and retries over time",
        subtitle: "The retries are stacked on the first attempts.",
        applies: |view| view.max(&Metric::Amplification) >= 1.01,
        draw: system::retries, seeds: FIRST_SEED,
        metrics: [Metric::Amplification],
    }
    "backend" {
        title: "What reaches the backend",
        subtitle: "The attempts that clients send and those that pass every layer, against the \
            backend's capacity.",
        applies: backend::is_overloaded,
        covered_by: ["balance"],
        draw: backend::backend, seeds: ALL_SEEDS,
        metrics: [Metric::Admitted, Metric::Failed],
    }
    "balance" {
        title: "What reaches each replica",
        subtitle: "The attempts that pass every layer, by the replica that gets them. A replica \
            drops an attempt when its queue is full.",
        applies: |view| view.any(backend::has_hot_replica),
        draw: backend::balance, seeds: FIRST_SEED,
    }
    "stopped" {
        title: "Where attempts end",
        subtitle: "The earlier an attempt is stopped, the less it costs.",
        applies: system::stops_in_several_places,
        covered_by: ["goodput", "limit"],
        draw: system::stopped, seeds: FIRST_SEED,
    }
    "phases" {
        title: "How requests end in each phase",
        subtitle: "A request counts in the phase in which its client gets the outcome.",
        applies: |view| {
            !view.run.has_bots()
                && view.any(|it| !it.results.phases.is_empty() && it.value(&Metric::SuccessRate) < Some(1.0))
        },
        draw: system::phases, seeds: FIRST_SEED,
    }
    "timeline" {
        title: "Attempts over time",
        subtitle: "What the layers do with the attempts that arrive.",
        applies: limits::timeline_matters,
        covered_by: ["goodput", "limit", "backend", "retries", "blocked", "by-LABEL"],
        draw: limits::timeline, seeds: ALL_SEEDS,
    }
    "trailing" {
        title: "What passed in the last {0}",
        subtitle: "At each moment, the most that the layer has allowed one key in the last {0}.",
        applies: peaks::peaks_matter,
        covered_by: ["stopped", "retries", "store", "demand"],
        draw: peaks::trailing, seeds: FIRST_SEED,
        metrics: [Metric::PeakRatio, Metric::Peak],
    }
    "classes" {
        title: "How the requests of each class end",
        subtitle: "The share of the requests with each outcome.",
        applies: |view| limits::classes_differ(view) || view.fails_people(),
        covered_by: ["blocked", "priority", "regions", "by-LABEL", "phases", "clients"],
        draw: limits::classes, seeds: FIRST_SEED,
    }
    "setups" {
        title: "The setups side by side",
        subtitle: "Each setup over the whole run.",
        applies: |view| limits::setups_differ(view)
            || peaks::peaks_matter(view) && view.varies(&Metric::PeakRatio) && !view.fails_people(),
        covered_by: ["amplification", "defence", "instances", "phases", "limit"],
        draw: limits::setups, seeds: ALL_SEEDS,
    }
    "latency" {
        title: "Latency of the requests that succeed",
        subtitle: "From the first attempt to the success. A gap means that nothing succeeded.",
        applies: |view| view.any(|setup| system::latency_swings(view, setup)),
        draw: system::latency, seeds: FIRST_SEED,
        metrics: [Metric::P99],
    }
    "load" {
        title: "The backend's load",
        subtitle: "The share of its workers that are busy.",
        applies: |view| {
            view.any(|setup| fleet::moving(setup).is_some() && setup.results.load.is_some())
        },
        covered_by: ["replicas", "latency"],
        draw: fleet::load, seeds: FIRST_SEED,
        metrics: [Metric::Load],
    }
    "queue" {
        title: "The backend's queue",
        subtitle: "The most attempts that wait for a worker at once, in all replicas together.",
        applies: |view| view.max(&Metric::MaxQueue) >= 10.0,
        covered_by: ["limit", "stopped", "backend"],
        draw: backend::queue, seeds: FIRST_SEED,
        metrics: [Metric::MaxQueue],
    }
    "percentiles" {
        title: "Latency of the requests that succeed, by percentile",
        subtitle: "Latency includes waits and retries. A setup that rejects slow requests looks \
            fast, so also compare the success rates.",
        applies: |view| {
            view.any(|it| !it.is_all_delay() && it.value(&Metric::P99) > it.value(&Metric::P50).map(|it| 1.2 * it))
        },
        covered_by: ["latency", "amplification", "stopped", "regions", "store"],
        draw: system::percentiles, seeds: FIRST_SEED,
    }
    "differences" {
        title: "Difference of each setup from {0}",
        subtitle: "Setups are compared on the same seeds. A difference is significant if its \
            error bar does not cross zero.",
        applies: |view| view.run.repeats.is_some() && limits::setups_differ(view),
        draw: limits::differences, seeds: ALL_SEEDS,
    }
};
