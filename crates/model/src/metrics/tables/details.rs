//! The tables that only some scenarios produce.

use super::definition::{RowWriter, TableDefinition, table};
use crate::metrics::{AttemptCounts, Metric, RejectedKey};

/// A row for each layer and step.
pub const LAYER_TIMELINE: TableDefinition = table("layer-timeline", |run, row| {
    for layer in &run.layers {
        for (step, index) in layer.timeline.iter().zip(0..) {
            row.text("layer", &*layer.name);
            row.put(Metric::Time, run.step * index);
            row.put(Metric::Allowed, step.allowed);
            row.put(Metric::Rejected, step.rejected);
            row.put(Metric::Trailing, step.trailing);
            row.put(Metric::Limit, step.limit);
            row.text("breaker", step.circuit.map(|state| state.to_string()));
            row.state_size(step.state_size);
            row.end();
        }
    }
})
.only_if(|run| !run.layers.is_empty());

pub const STORES: TableDefinition = table("stores", |run, row| {
    for store in &run.stores {
        row.text("store", &*store.name);
        row.put(Metric::Calls, store.usage.calls);
        row.put(Metric::Timeouts, store.usage.timeouts);
        row.mean_millis(Metric::MeanWait, store.usage.total_wait, store.usage.awaited);
        row.millis(Metric::MaxWait, store.longest_wait);
        row.end();
    }
})
.only_if(|run| run.stores.iter().any(|store| store.usage.calls > 0));

/// A row for each replica of the backend, if its workers are limited.
pub const BALANCE: TableDefinition = table("balance", |run, row| {
    for (replica, number) in run.replicas.iter().zip(1_u64..) {
        row.text("replica", number);
        row.put(Metric::Admitted, replica.admitted);
        row.put(Metric::StoppedAtBackend, replica.shed);
        row.end();
    }
})
.only_if(|run| run.replicas.len() > 1);

/// A row for each step and each value of a `by` label that it saw.
pub const BREAKDOWN: TableDefinition = table("breakdown", |run, row| {
    for breakdown in &run.breakdowns {
        for &(step, value, hits) in &breakdown.rows {
            row.put(Metric::Time, run.step * step.into());
            row.label_value(&breakdown.label, &breakdown.values[value as usize].0, hits);
            row.end();
        }
    }
})
.only_if(|run| !run.breakdowns.is_empty());

/// A row for each of a layer's most rejected keys.
pub const TOP: TableDefinition = table("top", |run, row| {
    for layer in &run.layers {
        for RejectedKey { key, rejected, bots_rejected, demand } in &layer.top {
            row.text("layer", &*layer.name);
            row.text("key", &**key);
            row.put(Metric::Rejected, *rejected);
            row.put(Metric::BotsRejected, *bots_rejected);
            row.put(Metric::PeakDemand, *demand);
            row.end();
        }
    }
})
.only_if(|run| !run.layers.is_empty());

/// A row for each of the most rejected values of a `by` label, paths and hours.
pub const AFFECTED: TableDefinition = table("affected", |run, row| {
    for affected in &run.affected {
        row.label_value(&affected.label, &affected.value, affected.hits);
        row.end();
    }
})
.only_if(|run| !run.affected.is_empty());

/// A row for each peak of demand that a rate limit's keys had in a log.
pub const DEMAND: TableDefinition = table("demand", |run, row| {
    for layer in &run.layers {
        for &(peak, keys) in &layer.demand {
            row.text("layer", &*layer.name);
            row.put(Metric::PeakDemand, peak);
            row.put(Metric::Keys, keys);
            row.end();
        }
    }
})
.only_if(|run| run.layers.iter().any(|layer| !layer.demand.is_empty()));

pub const SIGNALS: TableDefinition = table("signals", |run, row| {
    for signal in &run.signals {
        row.text("layer", &*signal.layer);
        row.text("signal", &*signal.name);
        row.put(Metric::People, signal.people);
        row.put(Metric::Bots, signal.bots);
        row.end();
    }
})
.only_if(|run| !run.signals.is_empty());

/// A row for each time that an alert fired.
pub const ALERTS: TableDefinition = table("alerts", |run, row| {
    for firing in run.firings.iter().flatten() {
        row.text("alert", &*firing.alert);
        row.text("value", &*firing.value);
        row.put(Metric::Fired, firing.fired);
        row.put(Metric::Cleared, firing.cleared);
        row.put(Metric::RejectedShare, firing.hits.rejected_share());
        row.share(Metric::BotShare, firing.hits.by_bots, firing.hits.attempts);
        row.put(Metric::TimeToAlert, firing.time_to_alert());
        row.end();
    }
})
.only_if(|run| run.firings.is_some());

/// A row for each client whose rejections differ from those in the baseline.
pub const CHANGES: TableDefinition = table("changes", |run, row| {
    for change in run.changes.iter().flat_map(|changes| &changes.0) {
        row.text("client", &*change.client);
        row.put(Metric::Requests, change.requests);
        row.put(Metric::RejectedBefore, change.rejected_before);
        row.put(Metric::Rejected, change.rejected);
        row.end();
    }
})
.only_if(|run| run.changes.is_some());

/// A row for each request of a log that the simulation does not decide as the server did.
pub const MISMATCHES: TableDefinition = table("mismatches", |run, row| {
    for mismatch in run.agreement.iter().flat_map(|agreement| &agreement.mismatches) {
        row.put(Metric::Time, mismatch.time);
        row.text("clock", mismatch.clock.as_deref());
        row.text("client", &*mismatch.client);
        row.text("path", &*mismatch.path);
        let rejected_by = if mismatch.layer.is_some() { "simulation" } else { "server" };
        row.text("rejected_by", rejected_by);
        row.text("layer", mismatch.layer.as_deref());
        row.end();
    }
})
.only_if(|run| run.agreement.is_some());

impl RowWriter<'_> {
    fn label_value(&mut self, label: &str, value: &str, hits: AttemptCounts) {
        self.text("label", label);
        self.text("value", value);
        self.put(Metric::Attempts, hits.attempts);
        self.put(Metric::Rejected, hits.rejected);
        self.put(Metric::RejectedShare, hits.rejected_share());
    }
}
