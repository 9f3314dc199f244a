//! The typed settings from which a limiter is built.

use super::algorithms::LimiterOptions;
use super::contract::{Algorithm, BuildContext, KeyStart, KeyedLimiter, ZoneNeeds};
use super::key_time::{self, TimeRules};
use super::retention::Retention;
use super::window::WindowAnchor;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{ConfigTable, Positive, Scalar, Settings};
use rlsim_base::units::{Nanos, Rate};

/// An algorithm with its limit and options. For the same limiter under another limit, change
/// `limit` and build again: an option that was left to follow the limit still does.
#[derive(Clone, Debug)]
pub struct LimiterConfig {
    pub algorithm: &'static Algorithm,
    /// The limit, which is above zero.
    pub limit: Rate,
    pub options: LimiterOptions,
    pub retention: Retention,
}

impl LimiterConfig {
    /// Reads `limit`, the keys of `algorithm` and those of [`Retention`] from a layer's table, and
    /// checks that a limiter can be built. It ignores unknown keys.
    pub fn read(algorithm: &'static Algorithm, table: &ConfigTable) -> Result<Self> {
        let Positive(limit) = table.read("limit")?;
        let (options, retention) =
            (LimiterOptions::read(algorithm, table)?, Retention::pick(table)?);
        let config = Self { algorithm, limit, options, retention };
        config.build(Nanos::ZERO).map_err(|error| table.locate(error))?;
        let moves = table.get("adapt").is_some() || table.read_or("split", Some(false))?;
        match config.options.key_start() {
            Some(KeyStart { key, .. }) if moves && !algorithm.is_window => {
                let message = format!(
                    "this `{key}` gives each bucket a clock of its own, which `adapt` and `split` \
                     cannot move"
                );
                Err(table.error_at(key, message))
            }
            _ => Ok(config),
        }
    }

    /// `algorithm` at `limit`, with every option at its default.
    pub fn with_defaults(algorithm: &'static Algorithm, limit: Rate) -> Result<Self> {
        let options = LimiterOptions::read(algorithm, &ConfigTable::empty(SourceSpan::of("", "")))?;
        Ok(Self { algorithm, limit, options, retention: Retention::default() })
    }

    /// A limiter that has seen no key, for a run that starts at the Unix time `epoch`. The cause of
    /// an error is the key at fault.
    pub fn build(&self, epoch: Nanos) -> Result<Box<dyn KeyedLimiter>> {
        self.build_in(ZoneNeeds::default(), epoch)
    }

    pub(super) fn build_in(&self, zone: ZoneNeeds, epoch: Nanos) -> Result<Box<dyn KeyedLimiter>> {
        let (limit, start) = (self.limit, self.key_start());
        self.retention.check(start.is_some_and(|start| !start.is_aligned))?;
        let rules = TimeRules::new(self.algorithm, limit.period(), start, self.retention, epoch);
        let mut options = self.options.clone();
        if let (LimiterOptions::FixedWindow(window), Some(_)) = (&mut options, start) {
            window.anchor = WindowAnchor::Clock;
        }
        let epoch = if start.is_some() { Nanos::ZERO } else { epoch };
        Ok(key_time::with_rules(options.build(BuildContext { limit, epoch, zone })?, rules))
    }

    /// A fixed window opens at a key's first request by itself, unless it has to round that time.
    fn key_start(&self) -> Option<KeyStart> {
        match self.options {
            LimiterOptions::FixedWindow(window) if self.retention.resolution.is_some() => {
                window.anchor.key_start()
            }
            _ => self.options.key_start(),
        }
    }

    /// Sets `burst` or `queue`, whichever the algorithm has.
    pub fn set_size(&mut self, size: u64) -> Result<()> {
        if size <= Rate::MAX_COUNT && self.options.set_size(size) {
            return Ok(());
        }
        Err(Error::new(format!("a {} cannot have a burst or queue of {size}", self.algorithm.name)))
    }

    pub fn is_window(&self) -> bool {
        self.algorithm.is_window
    }

    /// Whether its count starts afresh at each multiple of the period.
    pub fn has_clock_windows(&self) -> bool {
        matches!(self.options, LimiterOptions::FixedWindow(window) if window.anchor == WindowAnchor::Clock)
    }

    /// `limit` and each option with the value in force, defaults included.
    pub fn values(&self) -> Vec<(&'static str, Scalar)> {
        let limit = vec![("limit", self.limit.into())];
        [limit, self.options.values(self.limit), self.retention.values()].concat()
    }

    /// The options whose values differ from their defaults.
    pub fn changed_values(&self) -> Vec<(&'static str, Scalar)> {
        let defaults = Self::with_defaults(self.algorithm, self.limit).map(|it| it.values());
        let defaults = defaults.unwrap_or_default();
        self.values().into_iter().filter(|value| !defaults.contains(value)).collect()
    }
}
