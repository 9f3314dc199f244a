//! Charts of bots, and of which clients a defence stops.

use itertools::Itertools;

use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::run::sort::descending;
use crate::report::{colors, phrases as p};
use rlsim_base::display::words::percent;
use rlsim_base::table::Unit;
use rlsim_base::units::thousands;
use rlsim_chart::phrase::Phrase;
use rlsim_chart::{Axis, BarPanel, Bars, Color, HeatMap, NamedPoint, Scatter};
use rlsim_model::metrics::{CountKind, LayerStats, Metric};
use rlsim_scenario::{KeyRule, Layer, Rule};

const BOTS_AND_PEOPLE: [(Phrase, Color); 2] =
    [(p::BOTS, colors::BOTS), (p::PEOPLE, colors::PEOPLE)];

/// Whether there are bots, and a layer that tries to tell them from people.
pub fn defends(view: &ChartView) -> bool {
    let tells_apart = |layer: &Layer| {
        matches!(layer.rule, Rule::Risk(_) | Rule::Block(_))
            || matches!(layer.selector.key, KeyRule::Labels(_))
            || layer.ban.is_some()
    };
    let has_bots = |setup: Setup| setup.results.bots[CountKind::Attempts] > 0;
    view.any(|setup| has_bots(setup) && setup.plan.layers.iter().any(tells_apart))
}

/// Whether the setups differ in the share of people that they limit, and either that share or the
/// share of bots that they admit varies by more than three points.
pub fn has_trade_off(view: &ChartView) -> bool {
    let spread = |metric| view.range(metric).map(|(least, most)| most - least);
    let spreads = spread(&Metric::BotAdmittedShare).zip(spread(&Metric::PeopleLimitedShare));
    spreads.is_some_and(|(bots, people)| people > 0.0 && bots.max(people) > 0.03)
}

pub fn defence(view: &ChartView) -> Option<Drawing> {
    let point = |setup| {
        let share = |metric| Setup::value(setup, metric);
        let at = (share(&Metric::PeopleLimitedShare)?, 1.0 - share(&Metric::BotAdmittedShare)?);
        Some(NamedPoint::new(view.name(setup), at, colors::ADMITTED))
    };
    // A line joins the setups if each has all the layers of the previous one, and more.
    let joined = view.setups().map(|it| &it.plan.layers).tuple_windows().all(|(before, after)| {
        before.len() < after.len() && before.iter().all(|a| after.iter().any(|b| a.name == b.name))
    });
    let x = view.axis(p::PEOPLE_LIMITED, Unit::Share).range(0.0, 0.01);
    let y = view.axis(p::BOTS_ATTEMPTS_STOPPED, Unit::Share).range(0.0, 1.0);
    let challenged = Some(view.max(&Metric::PeopleChallengedShare)).filter(|&share| share > 0.0);
    let remark = challenged.map(|share| view.fill(p::CHALLENGED, &[&percent(share)]));
    let plot = Scatter { x, y, points: view.setups().filter_map(point).collect(), joined };
    Some(Drawing::new(plot).remark(remark))
}

pub fn has_several_kinds_of_bot(view: &ChartView) -> bool {
    let clients = view.first().results.classes.iter().map(|class| class.clients);
    clients.filter(|it| it.clients > 0 && it.people == 0).count() > 1
}

pub fn blocked(view: &ChartView) -> Option<Drawing> {
    let classes = view.first().results.classes.iter().filter(|class| class.clients.clients > 0);
    let bots_first = descending(classes, |class| f64::from(class.clients.people == 0));
    let rows = bots_first.into_iter().map(|class| {
        let share = |setup: Setup| {
            let counts = setup.results.classes.iter().find(|it| it.name == class.name)?.counts;
            Some(counts.rejected_attempts() as f64 / counts[CountKind::Attempts] as f64)
        };
        let kind = view.text(if class.clients.people > 0 { p::PEOPLE } else { p::BOTS });
        let shares = view.setups().map(|setup| share(setup).unwrap_or(f64::NAN));
        (format!("{} ({kind})", class.name), shares.collect())
    });
    let x = Axis::categories("", view.setups().map(|setup| view.name(setup)));
    let plot = HeatMap::new(x, view.text(p::ATTEMPTS_REJECTED), Unit::Share, rows);
    view.run.has_bots().then(|| Drawing::new(plot))
}

/// The layers of `setup` that can stop an attempt.
fn enforcing(setup: Setup<'_>) -> impl Iterator<Item = &LayerStats> {
    let enforces = |layer: &Layer| !layer.shadow && !matches!(layer.rule, Rule::Risk(_));
    setup.layers().filter(move |it| enforces(it.0)).map(|it| it.1)
}

pub fn several_layers_stop_bots(view: &ChartView) -> bool {
    enforcing(view.strictest()).filter(|layer| layer.bots_rejected > 0).count() > 1
}

pub fn funnel(view: &ChartView) -> Option<Drawing> {
    let setup = view.strictest();
    let attempts = Some(setup.results.bots[CountKind::Attempts]).filter(|&count| count > 0)?;
    let rows = Vec::from_iter(enforcing(setup).scan(attempts, |left, layer| {
        *left -= layer.bots_rejected;
        Some([*left, layer.bots_rejected])
    }));
    let left =
        |row: &[u64; 2]| view.fill(p::SHARE_LEFT, &[&percent(row[0] as f64 / attempts as f64)]);
    let parts = [(p::PASSED, colors::BOTS), (p::REJECTED, colors::REJECTED)];
    let labels = rows.iter().map(left).collect();
    let mut panels = vec![BarPanel { labels, ..view.stacked(p::BOTS_ATTEMPTS, parts, rows) }];
    if enforcing(setup).any(|layer| layer.people_rejected > 0) {
        let rejected = enforcing(setup).map(|layer| layer.people_rejected as f64);
        panels
            .push(view.bars((p::PEOPLES_ATTEMPTS_REJECTED, Unit::Count, colors::PEOPLE), rejected));
    }
    let plot = Bars::new(enforcing(setup).map(|layer| &layer.name), panels);
    Some(Drawing::new(plot).remark(view.showing(setup)))
}

pub fn signals(view: &ChartView) -> Option<Drawing> {
    let setup = view.setups().max_by_key(|setup| setup.results.signals.len())?;
    let signals = &setup.results.signals;
    let counts = signals.iter().map(|signal| [signal.bots, signal.people]);
    let label = |[bots, people]: [u64; 2]| {
        view.fill(p::BOTS_AND_PEOPLE, &[&thousands(bots), &thousands(people)])
    };
    let labels = counts.clone().map(label).collect();
    let panel = BarPanel { labels, ..view.stacked(p::CLIENTS, BOTS_AND_PEOPLE, counts) };
    let groups = signals.iter().map(|signal| signal.layer.clone());
    let groups = if groups.clone().all_equal() { Vec::new() } else { groups.collect() };
    let plot = Bars { groups, ..Bars::new(signals.iter().map(|signal| &signal.name), [panel]) };
    Some(Drawing::new(plot).remark(view.showing(setup)))
}

pub fn offenders(view: &ChartView) -> Option<Drawing> {
    const MAX_LAYERS: usize = 6;
    const MAX_ROWS: usize = 18;
    let setup = view.strictest();
    let keyed = setup.layers().filter(|it| it.0.selector.key != KeyRule::Global);
    let keyed = keyed.map(|(_, stats)| stats).filter(|layer| !layer.top.is_empty());
    let mut layers = descending(keyed, |layer| layer.top[0].rejected as f64);
    layers.truncate(MAX_LAYERS);
    let rows = layers.iter().flat_map(|layer| {
        layer.top.iter().take(MAX_ROWS / layers.len().max(2)).map(|key| (layer.name.clone(), key))
    });
    let (groups, keys): (Vec<_>, Vec<_>) = rows.unzip();
    let counts = keys.iter().map(|key| [key.bots_rejected, key.rejected - key.bots_rejected]);
    let panel = view.stacked(p::ATTEMPTS_REJECTED, BOTS_AND_PEOPLE, counts);
    let plot = Bars { groups, ..Bars::new(keys.iter().map(|key| &key.key), [panel]) };
    Some(Drawing::new(plot).remark(view.showing(setup)))
}
