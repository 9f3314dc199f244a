//! Charts of what reaches the backend and its replicas.

use itertools::Itertools;

use super::system::has_backend_fault;
use super::timeline::{CountSeries, Resampler};
use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::run::sort::descending;
use crate::report::{colors, phrases as p};
use rlsim_base::display::words::{number, percent};
use rlsim_base::table::Unit;
use rlsim_base::units::{Nanos, thousands};
use rlsim_chart::{BarPanel, BarPart, Bars, Panel, Reference, Series, Style};
use rlsim_model::metrics::{CountKind, Metric};

/// The replicas of all regions, unless an autoscaler changes their number.
fn replicas(setup: Setup) -> Option<u64> {
    let system = &setup.plan.system;
    let all = system.regions.iter().map(|region| u64::from(region.replicas)).sum();
    system.backend.autoscale.is_none().then_some(all)
}

/// The attempts a second that the backend can serve, if that is one figure for the whole run.
fn capacity(setup: Setup) -> Option<f64> {
    let service =
        setup.plan.behaviours.iter().map(|it| it.service.mean()).all_equal_value().ok()?;
    let workers = setup.plan.system.backend.workers?.0 * replicas(setup)?;
    (service > Nanos::ZERO && !has_backend_fault(setup))
        .then(|| workers as f64 / service.as_seconds())
}

/// The share of the attempts that reach the backend and find its queue full.
fn dropped(setup: Setup) -> Option<f64> {
    Some(setup.value(&Metric::StoppedAtBackend)? / setup.value(&Metric::Admitted)?)
}

/// Whether a backend of known capacity drops at least 1% of the attempts that reach it.
pub fn is_overloaded(view: &ChartView) -> bool {
    view.setups().all(|it| capacity(it).is_some()) && view.any(|it| dropped(it) >= Some(0.01))
}

pub fn backend(view: &ChartView) -> Option<Drawing> {
    const SERIES: [CountSeries; 3] = [
        (&[CountKind::Sent], p::SENT, colors::OFFERED, Style::Area),
        (&[CountKind::Admitted], p::ADMITTED, colors::ADMITTED, Style::Area),
        (&[CountKind::StoppedAtBackend], p::DROPPED, colors::FAILED, Style::Steps),
    ];
    let time = Resampler::of(view);
    Some(Drawing::new(time.per_setup(time.rate_axis(p::ATTEMPTS), &|setup| {
        let (capacity, excess) = (capacity(setup)?, view.text(p::OVER_CAPACITY));
        let label = view.fill(p::CAPACITY_OF, &[&number(capacity)]);
        // One replica of several can be full while all together are below capacity.
        let shown = if replicas(setup) > Some(1) { 3 } else { 2 };
        Some(Panel {
            note: view.fill(p::SHARE_DROPPED, &[&percent(dropped(setup)?)]),
            references: vec![Reference::ceiling(time.scaled(capacity), label, excess)],
            ..Panel::new("", time.rates(setup, &SERIES[..shown]))
        })
    })))
}

/// Whether a replica drops at least 1% of its attempts, and gets a fifth more than another.
pub fn has_hot_replica(setup: Setup) -> bool {
    let all = setup.results.replicas.iter().minmax_by_key(|replica| replica.admitted);
    // Under an autoscaler, replicas also differ in how long they run.
    replicas(setup).is_some()
        && all.into_option().is_some_and(|(idlest, busiest)| {
            busiest.shed * 100 >= busiest.admitted && busiest.admitted * 5 > idlest.admitted * 6
        })
}

/// The load on the busiest replicas of each setup, against the capacity of one replica.
pub fn balance(view: &ChartView) -> Option<Drawing> {
    const MAX_REPLICAS: usize = 8;
    let rows = view.setups().flat_map(|setup| {
        let all = setup.results.replicas.iter().zip(1..);
        let ranked = descending(all.clone(), |(replica, _)| replica.admitted as f64);
        let busiest = Vec::from_iter(ranked.iter().take(MAX_REPLICAS).map(|&(_, number)| number));
        let seconds = setup.results.end.max(setup.results.step).as_seconds();
        all.filter(move |(_, number)| busiest.contains(number)).map(move |(replica, number)| {
            let rates = [replica.admitted - replica.shed, replica.shed];
            let name = view.fill(p::REPLICA_NUMBER, &[&number]);
            (view.names(&[setup]), name, rates.map(|count| count as f64 / seconds))
        })
    });
    let (mut groups, names, rates): (Vec<_>, Vec<_>, Vec<_>) = rows.multiunzip();
    groups.retain(|name| !name.is_empty());
    let parts = [(p::ACCEPTED, colors::ADMITTED), (p::DROPPED, colors::FAILED)];
    let parts = parts.into_iter().enumerate().map(|(at, (name, color))| {
        BarPart::new(&view.text(name), color, rates.iter().map(|row| row[at]))
    });
    let each = view.setups().map(|setup| Some(capacity(setup)? / replicas(setup)? as f64));
    let line = |capacity| Reference::new(capacity, view.fill(p::CAPACITY_OF, &[&number(capacity)]));
    let reference = each.dedup().exactly_one().ok().flatten().map(line);
    let title = view.fill(p::PER_SECOND, &[&view.text(p::ATTEMPTS)]);
    let panel = BarPanel { reference, ..BarPanel::stacked(&title, Unit::Number, parts) };
    let is_cut = view.any(|setup| setup.results.replicas.len() > MAX_REPLICAS);
    let remark = is_cut.then(|| view.fill(p::BUSIEST_REPLICAS, &[&MAX_REPLICAS]));
    Some(Drawing::new(Bars { groups, ..Bars::new(names, [panel]) }).remark(remark))
}

pub fn queue(view: &ChartView) -> Option<Drawing> {
    let (time, longest) = (Resampler::of(view), view.max(&Metric::MaxQueue));
    let plot = time.per_setup(view.axis(p::ATTEMPTS, Unit::Count), &|setup| {
        let lengths = setup.results.timeline.iter().map(|it| Some(f64::from(it.gauges.queue)));
        let series = Series::new("", colors::DELAYED, Style::Area, time.highest(setup, lengths));
        let room = replicas(setup).map(|it| it.saturating_mul(setup.plan.system.backend.queue.0));
        let line = |room| Reference::new(room as f64, view.fill(p::ROOM_FOR, &[&thousands(room)]));
        // A line far above all data would only flatten it.
        let references = Vec::from_iter(room.filter(|&it| it as f64 <= 2.0 * longest).map(line));
        Some(Panel { references, ..Panel::new("", [series]) })
    });
    (longest > 0.0).then(|| Drawing::new(plot))
}
