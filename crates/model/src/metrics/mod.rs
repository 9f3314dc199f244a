//! What a run measures, and the tables that show it.
//!
//! The engine feeds the meters here and gets [`Results`]. Each [`Metric`] is declared once,
//! and each [`TableDefinition`] lists those that it shows.

mod agreement;
mod alert;
mod changes;
mod clients;
mod counts;
mod deferred_peaks;
pub mod estimate;
mod expect;
mod label_counter;
mod latency;
mod meter;
mod metric;
mod peak;
mod recorder;
mod recovery;
mod results;
mod scope;
mod state_tracker;
pub mod tables;
mod timeline;
mod top;

pub use agreement::{Agreement, MAX_MISMATCHES, Mismatch};
pub use alert::{AlertMonitor, AlertRule, AlertSeries, Firing};
pub use changes::{Changes, ClientChange, LimitedClient};
pub use clients::{ClientMeter, ClientStats};
pub use counts::{CountKind, Counts};
pub use expect::{Expectation, ExpectationResult, Notation};
pub use label_counter::{Affected, AttemptCounts, Breakdown, LabelCounter};
pub use latency::Latency;
pub use meter::{LayerMeter, LayerStats, LayerTimelineRow, RejectedKey};
pub use metric::{Metric, MetricSubject};
pub use peak::{PeakSpan, PeakStats};
pub use recorder::Recorder;
pub use recovery::Recovery;
pub use results::{ClassStats, ReplicaStats, Results, SignalStats, StoreStats};
pub use scope::MetricScope;
pub use state_tracker::{StateSize, StateTracker, StateUpdate};
pub use tables::TableDefinition;
pub use timeline::{Gauges, LogClock, PhaseStats, StoreUsage, TimeLayout, TimelineRow, Zoom};
pub use top::TOP;
use top::highest;
