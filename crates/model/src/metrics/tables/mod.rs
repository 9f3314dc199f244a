//! The output tables. Each lists its metrics, in order, where it computes their values.

mod definition;
mod details;
mod stats;

pub use definition::{TableDefinition, peak_spans};
pub use details::*;
pub use stats::*;

/// Every table but `decisions`, which streams while the run goes on.
pub const TABLES: &[TableDefinition] = &[
    SUMMARY,
    TRAFFIC,
    LAYERS,
    TIMELINE,
    LAYER_TIMELINE,
    PHASES,
    STORES,
    BALANCE,
    BREAKDOWN,
    TOP,
    AFFECTED,
    DEMAND,
    SIGNALS,
    ALERTS,
    CHANGES,
    MISMATCHES,
];
