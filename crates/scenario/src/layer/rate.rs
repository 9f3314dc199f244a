//! The settings of a layer that limits a rate.

use std::ops::Deref;

use crate::label::used::UsedLabels;
use crate::layer::cost::CostRule;
use crate::system::{StoreClock, StoreWrite, SystemConfig};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Located, OneOrMany, Positive, Settings};
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::limiter::{Algorithm, KeyedLimiter, LimiterConfig};
use rlsim_model::metrics::PeakSpan;

choice! {
    /// Which layers of a group are charged.
    pub enum GroupCharge {
        /// All layers are charged if all allow the attempt. Otherwise none is.
        AllOrNone = "all-or-none",
        /// Each layer that allows the attempt is charged, even if another rejects it.
        Each = "each",
    }
}

settings! {
    pub(crate) struct RateKeys {
        /// How many requests are allowed in what period, such as "100/m" or "17/30s".
        limit: Positive<Rate>,
        /// Also report the most that passed in any span of these lengths, such as ["2s"].
        peak_over: OneOrMany<Located<Positive<Nanos>>>,
        /// The name of a store, such as Redis, in which all instances of the layer share their
        /// counts.
        store: Option<Located<String>>,
        /// With `store`: each instance decides by itself, and exchanges its counts with the store
        /// at this interval.
        sync: Option<Positive<Nanos>>,
        /// Whether all instances share their counts, as through a store with no latency that never
        /// fails. Default: false.
        shared: bool = false,
        /// Whether to measure how many keys and bytes the limiter holds, which slows the run.
        /// Default: only in small runs.
        measure_state: Option<bool>,
        /// Neighbouring layers that name the same group decide together. By default, a request that
        /// one of them rejects is charged by none.
        group: Option<String>,
        /// Which layers of the group charge a request: all-or-none, or each layer that allows it.
        /// Default: all-or-none.
        group_charge: Option<GroupCharge>,
    }
}

settings! {
    pub(crate) struct SplitKeys {
        /// Whether each instance gets an equal share of the limit, instead of the whole limit.
        /// Default: false.
        split: bool = false,
    }
}

/// A rate limit. Most fields are those of `RateKeys`. It dereferences to its [`LimiterConfig`].
#[derive(Debug)]
pub struct RateRule {
    pub config: LimiterConfig,
    /// An empty limiter, built from `config`.
    pub limiter: Box<dyn KeyedLimiter>,
    pub costs: CostRule,
    pub peak_over: Vec<PeakSpan>,
    /// The index of the layer's store.
    pub store: Option<usize>,
    pub sync: Option<Nanos>,
    pub shared: bool,
    /// Whether the store uses the time that each caller sends, instead of its own clock.
    pub has_caller_clock: bool,
    /// Whether a write to the store erases the charges that others made since its read.
    pub overwrites: bool,
    pub split: bool,
    pub measure_state: Option<bool>,
    pub group: Option<String>,
    pub group_charge: Option<GroupCharge>,
}

impl Deref for RateRule {
    type Target = LimiterConfig;

    fn deref(&self) -> &LimiterConfig {
        &self.config
    }
}

impl RateRule {
    pub(crate) fn read(
        algorithm: &'static Algorithm,
        table: &ConfigTable,
        system: &SystemConfig,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let RateKeys { peak_over, store, sync, shared, measure_state, group, group_charge, .. } =
            RateKeys::pick(table)?;
        if sync.is_some() && store.is_none() {
            return Err(table.error_at("sync", "`sync` needs a `store` to exchange counts through"));
        }
        // These settings need each instance to have its own state.
        let own = ["store", "split", "zone", "max_keys"].into_iter().find(|key| table.has(key));
        let own = own.or((!system.clock_skews.is_empty()).then_some("clock_skew"));
        if let Some(key) = own.filter(|_| shared) {
            let error = table.error_at("shared", format!("a `shared` layer cannot have `{key}`"));
            return Err(error.help("share its state through a `store` instead"));
        }
        let span = |span: &Located<Positive<Nanos>>| {
            PeakSpan::new(span.0, span.span.text().trim_matches(['"', '\'']))
        };
        let config = LimiterConfig::read(algorithm, table)?;
        let store = store.map(|name| system.store(&name)).transpose()?;
        let stored_in = store.map(|store| &system.stores[store].1);
        let usual_write = if config.is_window() { StoreWrite::Add } else { StoreWrite::Overwrite };
        let write = stored_in
            .filter(|it| !it.atomic && sync.is_none())
            .map(|it| it.write.as_deref().copied());
        Ok(Self {
            limiter: config.build(Nanos::ZERO)?,
            config,
            costs: CostRule::read(algorithm, table, labels)?,
            peak_over: peak_over.iter().map(span).collect(),
            store,
            sync: sync.map(|Positive(every)| every),
            shared,
            has_caller_clock: stored_in.is_some_and(|it| it.clock == StoreClock::Caller),
            overwrites: write.is_some_and(|it| it.unwrap_or(usual_write) == StoreWrite::Overwrite),
            split: SplitKeys::pick(table)?.split,
            measure_state,
            group,
            group_charge,
        })
    }

    /// The index of the store, if each attempt waits for its answer.
    pub fn awaited_store(&self) -> Option<usize> {
        self.store.filter(|_| self.sync.is_none())
    }
}
