//! The tables of figures by setup, class, layer, step and phase.

use super::definition::{RowWriter, TableDefinition, table};
use crate::metrics::{
    Agreement, ClientChange, ClientStats, CountKind, Counts, Firing, Latency, LayerStats, Metric,
    Recovery, Results, StateSize, StoreUsage,
};
use rlsim_base::units::Nanos;

pub const SUMMARY: TableDefinition = table("summary", |run, row| {
    row.counts(&run.counts);
    row.rates(&run.counts, run.end);
    row.latency(&run.latency, &run.counts);
    row.peaks(run.most_exceeded());
    row.clients(&run.clients);
    let Results { people, bots, .. } = run;
    row.share(Metric::PeopleRejectedShare, people.rejected_attempts(), people[CountKind::Attempts]);
    row.share(Metric::BotAdmittedShare, bots[CountKind::Admitted], bots[CountKind::Attempts]);
    row.system(run);
    row.alerts(run.firings.as_deref());
    row.put(Metric::TooLarge, run.too_large());
    let bunched = run.by_spacing().find(|end| end.is_bunched);
    row.put(Metric::RejectedBunched, bunched.map(|it| it.counts[CountKind::Rejected]));
    row.put(Metric::ClientsLimitedBunched, bunched.map(|it| it.clients.limited));
    row.put(Metric::PeopleLimitedBunched, bunched.map(|it| it.clients.people_limited));
    row.comparisons(run);
    row.end();
});

/// A row for each class of traffic.
pub const TRAFFIC: TableDefinition = table("traffic", |run, row| {
    for class in &run.classes {
        row.text("traffic", &*class.name);
        row.counts(&class.counts);
        row.rates(&class.counts, run.end);
        row.latency(&class.latency, &class.counts);
        row.clients(&class.clients);
        row.end();
    }
});

pub const LAYERS: TableDefinition = table("layers", |run, row| {
    for layer in &run.layers {
        let seen = layer.allowed + layer.rejected();
        row.text("layer", &*layer.name);
        row.text("type", layer.kind);
        row.put(Metric::Seen, seen);
        row.put(Metric::Skipped, layer.skipped);
        row.put(Metric::Allowed, layer.allowed);
        row.put(Metric::Delayed, layer.delayed);
        row.put(Metric::Rejected, layer.rejected());
        row.share(Metric::RejectedShare, layer.rejected(), seen);
        row.put(Metric::PeopleRejected, layer.people_rejected);
        row.put(Metric::BotsRejected, layer.bots_rejected);
        row.put(Metric::TooLarge, layer.too_large);
        row.put(Metric::Bans, layer.bans);
        row.mean_millis(Metric::MeanDelay, layer.total_delay, layer.allowed);
        row.millis(Metric::MaxDelay, layer.longest_delay);
        row.put(Metric::Keys, layer.keys);
        row.state_size(layer.max_state_size());
        row.put(Metric::HighestLimit, layer.highest_limit);
        row.peaks(Some(layer));
        row.end();
    }
});

/// A row for each step.
pub const TIMELINE: TableDefinition = table("timeline", |run, row| {
    for (step, index) in run.timeline.iter().zip(0..) {
        row.put(Metric::Time, run.step * index);
        row.counts(&step.counts);
        row.millis(Metric::P50, step.p50);
        row.millis(Metric::P99, step.p99);
        row.put(Metric::Queue, u64::from(step.gauges.queue));
        row.put(Metric::Waiting, u64::from(step.gauges.waiting));
        row.put(Metric::Replicas, u64::from(step.gauges.replicas));
        row.put(Metric::Load, step.gauges.load);
        row.store(step.gauges.store);
        row.end();
    }
});

pub const PHASES: TableDefinition = table("phases", |run, row| {
    for phase in &run.phases {
        row.text("phase", &*phase.name);
        row.put(Metric::Start, phase.span.start);
        row.counts(&phase.counts);
        row.rates(&phase.counts, phase.span.end - phase.span.start);
        row.latency(&phase.latency, &phase.counts);
        row.end();
    }
})
.only_if(|run| !run.phases.is_empty());

impl RowWriter<'_> {
    fn counts(&mut self, counts: &Counts) {
        CountKind::ALL.iter().for_each(|(kind, metric)| self.put(metric.clone(), counts[*kind]));
    }

    fn rates(&mut self, counts: &Counts, duration: Nanos) {
        let (succeeded, attempts) = (counts[CountKind::Succeeded], counts[CountKind::Attempts]);
        self.share(Metric::SuccessRate, succeeded, counts.ended());
        self.share(Metric::AnsweredRate, succeeded + counts[CountKind::Degraded], counts.ended());
        // Requests that all arrive at the same instant have no rate.
        let per_second = (duration > Nanos(1)).then(|| succeeded as f64 / duration.as_seconds());
        self.put(Metric::SucceededPerSecond, per_second);
        self.share(Metric::AdmittedShare, counts[CountKind::Admitted], counts.decided());
        self.share(Metric::RejectedShare, counts.rejected_attempts(), counts.decided());
        self.share(Metric::Status429Share, counts[CountKind::Status429], counts.sent_and_ended());
        self.put(Metric::Amplification, attempts as f64 / counts[CountKind::Requests] as f64);
    }

    fn latency(&mut self, latency: &Latency, counts: &Counts) {
        self.millis(Metric::MeanLatency, latency.mean(counts[CountKind::Succeeded]));
        for metric in [Metric::P50, Metric::P90, Metric::P99, Metric::MaxLatency] {
            let at = |percent| latency.percentile(percent, counts[CountKind::Succeeded]);
            self.millis(metric.clone(), metric.percentile().and_then(at));
        }
    }

    fn peaks(&mut self, layer: Option<&LayerStats>) {
        let peaks = layer.map_or(&[][..], |layer| &layer.peaks);
        let ratio = layer.and_then(LayerStats::peak_ratio);
        self.put(Metric::Peak, peaks.first().map(|peak| peak.cost));
        self.put(Metric::PeakRatio, ratio);
        self.put(Metric::Overshoot, ratio.map(|ratio| (ratio - 1.0).max(0.0)));
        for span in self.spans {
            let peak = peaks.iter().find(|peak| peak.span == span.length);
            self.put(Metric::PeakOver(span.clone()), peak.map(|peak| peak.cost));
        }
    }

    fn clients(&mut self, clients: &ClientStats) {
        self.put(Metric::Clients, clients.clients);
        self.put(Metric::ClientsLimited, clients.limited);
        self.share(Metric::ClientsLimitedShare, clients.limited, clients.clients);
        self.put(Metric::People, clients.people);
        self.put(Metric::PeopleLimited, clients.people_limited);
        self.share(Metric::PeopleLimitedShare, clients.people_limited, clients.people);
        self.put(Metric::PeopleChallenged, clients.people_challenged);
        self.share(Metric::PeopleChallengedShare, clients.people_challenged, clients.people);
        self.put(Metric::Fairness, clients.fairness());
        self.put(Metric::FairnessOfSuccessRate, clients.fairness_of_success_rate());
    }

    fn comparisons(&mut self, run: &Results) {
        let count =
            |chosen: fn(&ClientChange) -> bool| run.changes.as_ref().map(|it| it.count(chosen));
        let people = count(|it| it.is_newly_limited() && !it.is_bot);
        self.put(Metric::NewlyLimited, count(ClientChange::is_newly_limited));
        self.put(Metric::NoLongerLimited, count(ClientChange::is_no_longer_limited));
        self.put(Metric::PeopleNewlyLimited, people);
        let share = people.map(|count| count as f64 / run.clients.people as f64);
        self.put(Metric::PeopleNewlyLimitedShare, share);
        self.put(Metric::LoggedRejected, run.agreement.as_ref().map(Agreement::logged_rejected));
        self.put(Metric::Agreement, run.agreement.as_ref().map(Agreement::share));
    }

    fn system(&mut self, run: &Results) {
        let gauges = || run.timeline.iter().map(|step| step.gauges);
        let worked_on = run.counts[CountKind::Admitted] - run.counts[CountKind::StoppedAtBackend];
        self.share(Metric::WastedShare, run.counts[CountKind::Wasted], worked_on);
        self.put(Metric::MaxQueue, gauges().map(|it| u64::from(it.queue)).max());
        self.put(Metric::MaxReplicas, u64::from(run.max_replicas));
        self.put(Metric::Load, run.load);
        self.put(Metric::Drain, run.last_answer - run.end);
        self.put(Metric::Recovered, run.recovery.map(|it| u64::from(it != Recovery::Never)));
        let time_to_recover = match run.recovery {
            Some(Recovery::After(time)) => Some(time),
            _ => None,
        };
        self.put(Metric::TimeToRecover, time_to_recover);
        self.store(run.stores.iter().map(|store| store.usage).sum());
        let state_sizes = run.layers.iter().filter_map(LayerStats::max_state_size);
        self.state_size(state_sizes.reduce(|a, b| a + b));
    }

    fn store(&mut self, usage: StoreUsage) {
        self.put(Metric::StoreCalls, usage.calls);
        self.put(Metric::StoreTimeouts, usage.timeouts);
        self.mean_millis(Metric::StoreWait, usage.total_wait, usage.awaited);
    }

    pub(super) fn state_size(&mut self, state_size: Option<StateSize>) {
        self.put(Metric::KeysAlive, state_size.map(|state_size| state_size.keys));
        self.put(Metric::StateBytes, state_size.map(|state_size| state_size.bytes));
    }

    fn alerts(&mut self, firings: Option<&[Firing]>) {
        let delays = || firings.into_iter().flatten().map(Firing::time_to_alert);
        self.put(Metric::Alerts, firings.map(|firings| firings.len() as u64));
        let false_alerts = delays().filter(Option::is_none).count() as u64;
        self.put(Metric::FalseAlerts, firings.map(|_| false_alerts));
        self.put(Metric::TimeToAlert, delays().flatten().next());
    }
}
