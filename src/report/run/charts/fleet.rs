//! Charts of shared stores, replicas and adaptive limits.

use itertools::{Itertools, chain};

use super::bars::SUCCESS;
use super::peaks::{against_limit, peak_finding};
use super::timeline::{CountSeries, Resampler};
use super::view::{ChartView, Drawing, SUCCESS_NOTE};
use crate::report::run::Setup;
use crate::report::{colors, phrases as p};
use rlsim_base::display::words::{number, percent};
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::{Axis, BarPanel, Color, Panel, Panels, Reference, Series, Style};
use rlsim_model::metrics::{CountKind, LayerStats, Metric, StoreUsage, TimelineRow};
use rlsim_scenario::{KeyRule, Layer, Position, RateRule};

type LayerAndStats<'a> = (&'a Layer, &'a LayerStats);

/// The most instances of `layer` that one key can meet.
fn instance_count(setup: Setup, layer: &Layer) -> u64 {
    let system = &setup.plan.system;
    match layer.at {
        Position::Client if layer.selector.key == KeyRule::Client => 1,
        Position::Client => setup.plan.clients().into(),
        Position::Gateway => u64::from(system.gateways) * system.regions.len() as u64,
        Position::Server => setup.value(&Metric::MaxReplicas).map_or(1, |most| most as u64),
    }
}

/// The last rate limit that has a store or several instances. Earlier ones only reduce its load.
fn distributed(setup: Setup<'_>) -> Option<LayerAndStats<'_>> {
    let is_distributed = |layer: &Layer| {
        layer.rate().is_some_and(|rate| rate.store.is_some() || instance_count(setup, layer) > 1)
    };
    setup.layers().filter(|(layer, _)| is_distributed(layer)).last()
}

/// The first layer with an adaptive limit.
pub fn moving(setup: Setup<'_>) -> Option<LayerAndStats<'_>> {
    setup.layers().find(|(layer, _)| layer.controller.is_some())
}

/// The layer that `pick` finds in `setup`. If it finds none there, this is the layer with the same
/// name as the one that it finds in another setup.
fn counterpart<'a>(
    view: &ChartView<'a>,
    setup: Setup<'a>,
    pick: fn(Setup<'a>) -> Option<LayerAndStats<'a>>,
) -> Option<LayerAndStats<'a>> {
    pick(setup).or_else(|| {
        let (picked, _) = view.setups().find_map(pick)?;
        setup.layers().find(|(layer, _)| layer.name == picked.name)
    })
}

fn peak_ratios(view: &ChartView) -> Vec<f64> {
    let ratio = |setup| counterpart(view, setup, distributed)?.1.peak_ratio();
    view.setups().map(|setup| ratio(setup).unwrap_or(f64::NAN)).collect()
}

/// Whether several instances let at least 1.5 times the limit through, or setups differ in how
/// they use a store.
pub fn instances_matter(view: &ChartView) -> bool {
    peak_ratios(view).iter().any(|&ratio| ratio >= 1.5) || view.varies(&Metric::StoreCalls)
}

pub fn instances(view: &ChartView) -> Option<Drawing> {
    let ratios = peak_ratios(view);
    let finding = peak_finding(view, ratios.iter().copied())?;
    let peaks = view.bars((p::PEAK_AGAINST_LIMIT, Unit::Ratio, colors::ADMITTED), ratios);
    let peaks = against_limit(view, peaks);
    let per_attempt = |appearance, of: fn(&StoreUsage) -> f64| {
        let value = |setup: Setup| {
            let usage = setup.results.stores.iter().map(|store| store.usage).sum();
            of(&usage) / setup.results.counts[CountKind::Attempts] as f64
        };
        view.bars(appearance, view.setups().map(value))
    };
    let costs = [
        per_attempt((p::CALLS_PER_ATTEMPT, Unit::Number, Color::Neutral), |it| it.calls as f64),
        per_attempt((p::WAIT_PER_ATTEMPT, Unit::Millis, colors::DELAYED), |it| it.total_wait / 1e6),
    ];
    // A cost that all setups share does not help to choose one.
    let differs = |it: &BarPanel| view.count() == 1 || !it.parts[0].values.iter().all_equal();
    let plot =
        view.by_setup(chain([peaks, view.measure(SUCCESS)], costs.into_iter().filter(differs)));
    Some(Drawing::new(plot).finding(finding).remark(view.estimate_remark()))
}

/// Whether the setup's store failed, or could have. The chart of a healthy store has only flat
/// lines.
pub fn has_strained_store(setup: Setup) -> bool {
    let system = &setup.plan.system;
    let could_fail = system.stores.iter().any(|(_, store)| store.capacity.is_some())
        || system.faults.iter().any(|fault| fault.store.is_some());
    let mut stores = setup.results.stores.iter();
    stores.any(|store| store.usage.timeouts > 0 || could_fail && store.usage.calls > 0)
}

pub fn store(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::with_points(view, 120);
    let rate = |title, things, count: fn(&TimelineRow) -> u64| {
        time.overlay(title, time.rate_axis(things), &|setup| time.rate_of(setup, &count))
    };
    let admitted = rate(p::ADMITTED, p::ATTEMPTS, |step| step.counts[CountKind::Admitted]);
    let timeouts = rate(p::STORE_TIMEOUTS, p::CALLS, |step| step.gauges.store.timeouts);
    let mut calls = rate(p::STORE_CALLS, p::CALLS, |step| step.gauges.store.calls);
    let stores = view.setups().flat_map(|setup| &setup.plan.system.stores);
    let capacities = stores.filter_map(|(_, store)| Some(store.capacity?.0.over(Nanos::SECOND)));
    let line = |capacity| {
        Reference::new(time.scaled(capacity), view.fill(p::CAPACITY_OF, &[&number(capacity)]))
    };
    calls.references.extend(capacities.dedup().map(line));
    let wait = time.overlay(p::STORE_WAIT, Axis::linear("", Unit::Millis), &|setup| {
        let steps = setup.results.timeline.iter().map(|step| step.gauges.store);
        time.quotient(setup, steps.map(|usage| (usage.total_wait / 1e6, usage.awaited as f64)))
    });
    let plot = Panels::new(time.axis(), Axis::default(), [admitted, timeouts, calls, wait]);
    (view.max(&Metric::StoreCalls) > 0.0).then(|| time.without_drain(plot))
}

/// The limit in each step: a rate per second, or the number of attempts in flight.
fn levels((layer, stats): LayerAndStats<'_>) -> impl Iterator<Item = Option<f64>> {
    let period = layer.rate().map_or(1.0, |rate| rate.limit.period().as_seconds());
    stats.timeline.iter().map(move |step| Some(step.limit? / period))
}

/// Whether the limit is one rate for all attempts, and so can be drawn on their axis.
fn caps_all_traffic(setup: Setup, (layer, stats): LayerAndStats) -> bool {
    let is_one_count =
        |it: &RateRule| it.store.is_some() || it.split || instance_count(setup, layer) == 1;
    layer.rate().is_some_and(is_one_count) && stats.keys <= 1 && stats.skipped == 0
}

pub fn limit(view: &ChartView) -> Option<Drawing> {
    const SERIES: [CountSeries; 2] = [
        (&[CountKind::Attempts], p::OFFERED, colors::OFFERED, Style::Area),
        (&[CountKind::Succeeded], p::SUCCEEDED, colors::ADMITTED, Style::Stacked),
    ];
    view.setups().find_map(moving)?;
    let time = Resampler::of(view);
    let line = |points| Series::new(view.text(p::LIMIT), colors::LIMIT, Style::Dashed, points);
    let mut plot = time.per_setup(time.rate_axis(p::ATTEMPTS), &|setup| {
        let limit = counterpart(view, setup, moving).filter(|&it| caps_all_traffic(setup, it));
        let rates = limit.map(|limit| levels(limit).map(|level| Some(time.scaled(level?))));
        let mut series = time.rates(setup, &SERIES);
        series.extend(rates.map(|rates| line(time.mean(setup, rates))));
        Some(view.panel_about_people(setup, SUCCESS_NOTE, series))
    });
    for setup in view.setups() {
        let separate = moving(setup).filter(|&it| !caps_all_traffic(setup, it));
        let Some(limit) = separate else { continue };
        let unit = if limit.0.rate().is_some() { p::PER_SECOND_AND_KEY } else { p::IN_FLIGHT };
        let title = view.part_name(setup, &view.text(p::LIMIT), 2);
        let panel = Panel::new(title, [line(time.mean(setup, levels(limit)))]);
        let y = Some(view.axis(unit, Unit::Number));
        plot.panels.push(time.marked(setup, Panel { y, ..panel }));
    }
    Some(time.without_drain(plot))
}

fn loads(setup: Setup<'_>) -> impl Iterator<Item = Option<f64>> {
    setup.results.timeline.iter().map(|step| step.gauges.load)
}

pub fn load(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::of(view);
    let plot = time.per_setup(view.axis(p::WORKERS_BUSY, Unit::Share).range(0.0, 1.0), &|setup| {
        let series = Series::new("", Color::Neutral, Style::Area, time.mean(setup, loads(setup)));
        setup.results.load.map(|_| view.panel(setup, &[(p::MEAN_OF, &Metric::Load)], [series]))
    });
    Some(time.without_drain(plot))
}

pub fn replicas(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::with_points(view, 240);
    let ready = time.overlay(p::REPLICAS, Axis::linear("", Unit::Count), &|setup| {
        time.highest(setup, setup.results.timeline.iter().map(|it| Some(it.gauges.replicas.into())))
    });
    let served = time.overlay(p::SUCCEEDED, time.rate_axis(p::REQUESTS), &|setup| {
        time.rate_of(setup, &|step| step.counts[CountKind::Succeeded])
    });
    let share = Axis::linear("", Unit::Share).range(0.0, 1.0);
    let mut load = time.overlay(p::WORKERS_BUSY, share, &|setup| time.mean(setup, loads(setup)));
    let autoscale = view.setups().find_map(|setup| setup.plan.system.backend.autoscale.as_ref())?;
    let target = autoscale.target.0;
    load.references.push(Reference::new(target, view.fill(p::TARGET_OF, &[&percent(target)])));
    let plot = Panels::new(time.axis(), Axis::default(), [ready, served, load]);
    Some(time.without_drain(plot))
}

/// Whether there are enough keys to burden a limiter, or the scenario asks to measure them.
pub fn state_matters(view: &ChartView) -> bool {
    let mut rates = view.setups().flat_map(Setup::layers).filter_map(|(layer, _)| layer.rate());
    rates.any(|rate| rate.measure_state == Some(true)) || view.max(&Metric::KeysAlive) >= 10_000.0
}

pub fn keys(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::of(view);
    let plot = time.per_setup(view.axis(p::KEYS, Unit::Count), &|setup| {
        let keys = |step: usize| {
            let sizes = setup.results.layers.iter().filter_map(|it| it.timeline[step].state_size);
            sizes.reduce(|a, b| a + b).map(|size| size.keys as f64)
        };
        let keys = time.highest(setup, (0..setup.results.timeline.len()).map(keys));
        let notes = [(p::PEAK_OF, &Metric::KeysAlive), (p::STATE_OF, &Metric::StateBytes)];
        let series = Series::new("", Color::Neutral, Style::Area, keys);
        setup.value(&Metric::KeysAlive).map(|_| view.panel(setup, &notes, [series]))
    });
    Some(time.without_drain(plot))
}
