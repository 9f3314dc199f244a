//! Charts of clients, retries, and how requests end.

use itertools::Itertools;

use super::bars::{LATENCY, SUCCESS};
use super::fleet::moving;
use super::timeline::{CountSeries, Points, Resampler};
use super::view::{ChartView, Drawing, SUCCESS_NOTE};
use crate::report::run::Setup;
use crate::report::run::sort::descending;
use crate::report::{colors, phrases as p};
use rlsim_base::display::format_value;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::phrase::PERCENTILE;
use rlsim_chart::{Axis, Panel, Panels, Series, Span, Strips, Style};
use rlsim_model::control::guard::BreakerState;
use rlsim_model::metrics::{
    ClassStats, CountKind, LayerStats, Metric, PhaseStats, Recovery, TimelineRow,
};
use rlsim_scenario::Order;

pub fn has_backend_fault(setup: Setup) -> bool {
    setup.plan.system.faults.iter().any(|fault| fault.store.is_none())
}

/// Whether the backend wastes work, or has a fault that the chart of an adaptive limit does not
/// already show.
pub fn goodput_matters(view: &ChartView) -> bool {
    view.max(&Metric::WastedShare) >= 0.01
        || view.any(has_backend_fault) && !view.any(|setup| moving(setup).is_some())
}

/// Whether goodput lags behind the end of a fault.
fn is_slow_to_recover(setup: Setup) -> bool {
    setup.results.recovery > Some(Recovery::After(setup.results.step))
}

pub fn goodput(view: &ChartView) -> Option<Drawing> {
    const SERIES: [CountSeries; 4] = [
        (&[CountKind::Requests], p::NEW_REQUESTS, colors::OFFERED, Style::Area),
        (&[CountKind::Succeeded], p::GOODPUT, colors::ADMITTED, Style::Stacked),
        (&[CountKind::Wasted], p::WASTED, colors::TIMED_OUT, Style::Stacked),
        (&[CountKind::Degraded], p::DEGRADED, colors::DEGRADED, Style::Stacked),
    ];
    let (time, shows_recovery) = (Resampler::of(view), view.any(is_slow_to_recover));
    let plot = time.per_setup(time.rate_axis(p::REQUESTS), &|setup| {
        Some(Panel {
            callout: recovery(view, setup).filter(|_| shows_recovery),
            ..view.panel_about_people(setup, SUCCESS_NOTE, time.rates(setup, &SERIES))
        })
    });
    let stuck =
        Vec::from_iter(view.setups().filter(|it| it.value(&Metric::Recovered) == Some(0.0)));
    let finding = (!stuck.is_empty()).then(|| match view.count() {
        1 => view.text(p::NEVER_RECOVERS),
        _ => view.fill(p::NEVER_RECOVERS_IN, &[&view.names(&stuck)]),
    });
    let remark = shows_recovery.then(|| view.text(p::RECOVERY_MEANS));
    Some(Drawing::new(plot).finding(finding).remark(remark))
}

/// The time to recover, from the end of the fault. It is left out if there are several faults.
fn recovery(view: &ChartView, setup: Setup) -> Option<Span> {
    let ends = setup.plan.system.faults.iter().map(|fault| fault.span.end);
    let stop = ends.filter(|&stop| stop < setup.results.end).exactly_one().ok()?;
    let (until, label) = match setup.results.recovery.filter(|_| view.run.repeats.is_none())? {
        Recovery::Never => (setup.results.end, view.text(p::NEVER_RECOVERS)),
        Recovery::After(Nanos::ZERO) => (stop, view.text(p::RECOVERS_AT_ONCE)),
        Recovery::After(time) => (
            stop + time,
            view.fill(p::RECOVERS_IN, &[&format_value(time.as_seconds(), Unit::Seconds)]),
        ),
    };
    Some(Span::new(stop.as_seconds(), until.as_seconds(), label, colors::LIMIT))
}

const STOPS: [CountKind; 4] = [
    CountKind::StoppedAtClient,
    CountKind::StoppedAtGateway,
    CountKind::StoppedAtServer,
    CountKind::StoppedAtBackend,
];

pub fn stops_in_several_places(view: &ChartView) -> bool {
    STOPS.iter().filter(|&&place| view.happens(place)).count() > 1
}

pub fn stopped(view: &ChartView) -> Option<Drawing> {
    let parts = [
        (p::REJECTED_IN_CLIENT, colors::REJECTED_PALE),
        (p::REJECTED_AT_GATEWAY, colors::REJECTED),
        (p::REJECTED_AT_SERVER, colors::REJECTED_DARK),
        (p::BACKEND_FULL, colors::FAILED),
        (p::ERROR_OR_TIMEOUT, colors::TIMED_OUT),
        (p::SUCCEEDED, colors::ADMITTED),
    ];
    let rows = view.setups().map(|setup| {
        let counts = &setup.results.counts;
        let [client, gateway, server, backend] = STOPS.map(|place| counts[place]);
        let served = counts[CountKind::Succeeded];
        let known = counts.rejected_attempts() + backend + served;
        let failed = counts[CountKind::Attempts].saturating_sub(known);
        [client, gateway, server, backend, failed, served]
    });
    Some(Drawing::new(view.by_setup([view.stacked(p::ATTEMPTS, parts, rows)])))
}

pub fn amplification(view: &ChartView) -> Option<Drawing> {
    let measures =
        [(&Metric::Amplification, p::ATTEMPTS_PER_REQUEST, colors::RETRIED), SUCCESS, LATENCY];
    Some(Drawing::new(view.by_setup(measures.map(|measure| view.measure(measure)))))
}

pub fn retries(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::of(view);
    Some(Drawing::new(time.per_setup(time.rate_axis(p::ATTEMPTS), &|setup| {
        let first = |step: &TimelineRow| step.counts[CountKind::Requests];
        let later = |step: &TimelineRow| step.counts[CountKind::Attempts] - first(step);
        let series = [
            (p::FIRST_ATTEMPTS, colors::OFFERED, time.rate_of(setup, &first)),
            (p::RETRIES, colors::RETRIED, time.rate_of(setup, &later)),
        ];
        let series =
            series.map(|(name, color, it)| Series::new(view.text(name), color, Style::Stacked, it));
        let notes = [(p::TIMES_THE_LOAD, &Metric::Amplification), SUCCESS_NOTE];
        Some(view.panel(setup, &notes, series))
    })))
}

/// The highest latency of each point, in milliseconds. The steps after arrivals stop are left out
/// unless they make up half of the run, since only the slowest requests end in them.
fn latencies(time: Resampler, setup: Setup, of: fn(&TimelineRow) -> Option<Nanos>) -> Points {
    let (steps, arriving) = (&setup.results.timeline, setup.results.end.0 / setup.results.step.0);
    let kept = if arriving as usize * 2 > steps.len() { arriving as usize } else { steps.len() };
    time.highest(setup, steps.iter().take(kept).map(|step| of(step).map(Nanos::as_millis)))
}

/// Whether a queue, a fault or a limiter's delay triples the median latency at some time.
pub fn latency_swings(view: &ChartView, setup: Setup) -> bool {
    let has_cause = setup.value(&Metric::MaxQueue) > Some(1.0)
        || setup.results.counts[CountKind::Delayed] > 0
        || !setup.plan.system.faults.is_empty();
    let medians = latencies(Resampler::of(view), setup, |step| step.p50);
    let range = medians.iter().map(|it| it.1).filter(|it| it.is_finite()).minmax().into_option();
    setup.takes_time() && has_cause && range.is_some_and(|(low, high)| high > 3.0 * low)
}

pub fn latency(view: &ChartView) -> Option<Drawing> {
    let time = Resampler::of(view);
    Some(Drawing::new(time.per_setup(view.axis(p::LATENCY, Unit::Millis), &|setup| {
        let points = |of| latencies(time, setup, of);
        let p99 = Series::new(view.text(p::P99), colors::DELAYED, Style::Area, points(|it| it.p99));
        let median =
            Series::new(view.text(p::MEDIAN), colors::LIMIT, Style::Steps, points(|it| it.p50));
        Some(view.panel(setup, &[SUCCESS_NOTE], [p99, median]))
    })))
}

pub fn percentiles(view: &ChartView) -> Option<Drawing> {
    const POINTS_PER_NINE: u32 = 40;
    // The curves end at the highest quantile that has a few samples, but not before p99.
    let nines = (view.max(&Metric::Succeeded) as u64).max(1).ilog10().saturating_sub(1).clamp(2, 4);
    let curve = |setup: Setup| {
        let successes = setup.results.counts[CountKind::Succeeded];
        let point = |index| {
            let quantile = 1.0 - libm::pow(0.1, f64::from(index) / f64::from(POINTS_PER_NINE));
            let latency = setup.results.latency.percentile(quantile * 100.0, successes)?;
            Some((quantile, latency.as_millis()))
        };
        let points: Option<Points> = (0..=nines * POINTS_PER_NINE).map(point).collect();
        Some((view.note(setup, &[SUCCESS_NOTE]), points?))
    };
    let line = |(setups, (note, points)): (Vec<_>, (String, Points))| {
        let name = [view.names(&setups), note].iter().filter(|it| !it.is_empty()).join(": ");
        Series::new(name, setups[0].color(), Style::Line, points)
    };
    let panel = Panel::new("", view.grouped(&curve, PartialEq::eq).into_iter().map(line));
    let (mut x, y) = (Axis::percentile(), view.axis(p::LATENCY, Unit::Millis));
    x.title = view.text(PERCENTILE);
    (!panel.series.is_empty()).then(|| Drawing::new(Panels::new(x, y, [panel])))
}

pub fn breaker_trips(setup: Setup) -> bool {
    let mut steps = setup.results.layers.iter().flat_map(|layer| &layer.timeline);
    steps.any(|step| step.circuit.is_some_and(|state| state != BreakerState::Closed))
}

pub fn breaker(view: &ChartView) -> Option<Drawing> {
    let (time, mut rows, mut marks) = (Resampler::of(view), Vec::new(), None);
    for setup in view.setups() {
        let all = setup.results.layers.iter().map(|layer| (layer, states(view, setup, layer)));
        let breakers = Vec::from_iter(all.filter(|(_, states)| !states.is_empty()));
        let count = breakers.len();
        for (layer, states) in breakers {
            rows.push((view.part_name(setup, &layer.name, count), states));
            marks.get_or_insert_with(|| time.marked(setup, Panel::default()));
        }
    }
    let Panel { markers, spans, .. } = marks?;
    Some(Drawing::new(Strips { x: time.axis(), rows, markers, spans }))
}

/// The states of `layer` over time. There are none unless it is a breaker.
fn states(view: &ChartView, setup: Setup, layer: &LayerStats) -> Vec<Span> {
    let (mut spans, mut before) = (Vec::<Span>::new(), BreakerState::Closed);
    let end = setup.results.end.max(setup.results.last_answer);
    for (step, index) in layer.timeline.iter().zip(0..) {
        let Some(state) = step.circuit else { break };
        // A half-open period often ends within one step. It then shows only as attempts that
        // passed an open breaker.
        let has_probed = before != BreakerState::Closed && step.allowed > 0 && layer.keys == 1;
        let (label, color) = match state {
            BreakerState::Closed => (p::CLOSED, colors::ADMITTED),
            BreakerState::Open if !has_probed => (p::OPEN, colors::REJECTED),
            BreakerState::Open | BreakerState::HalfOpen => (p::HALF_OPEN, colors::REJECTED_PALE),
        };
        let [from, to] =
            [index, index + 1].map(|it| (setup.results.step * it).min(end).as_seconds());
        match spans.last_mut().filter(|last| last.color == color) {
            Some(last) => last.to = to,
            None => spans.push(Span::new(from, to, view.text(label), color)),
        }
        before = state;
    }
    spans
}

pub fn phases(view: &ChartView) -> Option<Drawing> {
    let part = |PhaseStats { name, span, counts, .. }: &PhaseStats| {
        let goodput = counts[CountKind::Succeeded] as f64 / (span.end - span.start).as_seconds();
        (name.clone(), (*counts, goodput))
    };
    let parts = |setup: Setup| setup.results.phases.iter().map(part).collect();
    let look = (p::GOODPUT_PER_S, Unit::Number, colors::ADMITTED);
    Some(Drawing::new(view.by_part(parts, |rows| view.outcomes_and(look, rows))))
}

/// Whether the queue of `setup` puts one class before another.
pub fn ranks_classes(setup: Setup) -> bool {
    setup.plan.system.backend.order == Order::Priority
        && !setup.plan.behaviours.iter().map(|class| class.priority).all_equal()
}

pub fn has_regions(setup: Setup) -> bool {
    setup.plan.system.regions.len() > 1 && setup.plan.classes.len() > 1
}

/// How the requests of each class end, and how long its successes take, by falling priority.
pub fn by_class(view: &ChartView) -> Drawing {
    let part = |ClassStats { name, counts, latency, .. }: &ClassStats| {
        let p99 = latency.percentile(99.0, counts[CountKind::Succeeded]);
        (name.clone(), (*counts, p99.map_or(f64::NAN, Nanos::as_millis)))
    };
    let parts = |setup: Setup| {
        let classes = setup.results.classes.iter().zip(&setup.plan.behaviours);
        let ranked = descending(classes, |(_, behaviour)| behaviour.priority as f64);
        ranked.iter().map(|(class, _)| part(class)).collect()
    };
    let look = (p::P99_OF_SUCCESSES, Unit::Millis, colors::DELAYED);
    Drawing::new(view.by_part(parts, |rows| view.outcomes_and(look, rows)))
}
