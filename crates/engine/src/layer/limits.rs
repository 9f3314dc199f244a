//! A limit for each key. Each value of the labels that choose the limit has a limiter that holds
//! only settings, which are copied to the layer's limiter before a decision.

use super::access::Placement;
use rlsim_base::dense::{Dense, DenseIndex};
use rlsim_base::error::Result;
use rlsim_base::label::Symbol;
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::control::adapt::LimitValue;
use rlsim_model::limiter::{KeyedLimiter, with_caller_clock};
use rlsim_scenario::{KeyLimits, Label, RateRule};

#[derive(Debug)]
pub struct OwnLimit {
    pub rate: Rate,
    whole: Box<dyn KeyedLimiter>,
    /// With `split`, one instance's part.
    share: Option<Box<dyn KeyedLimiter>>,
}

impl OwnLimit {
    /// The limiter that enforces it in `placement`.
    pub fn limiter(&self, placement: Placement) -> &dyn KeyedLimiter {
        self.share.as_deref().filter(|_| placement == Placement::Local).unwrap_or(&*self.whole)
    }

    fn lowest_max_cost(&self) -> u64 {
        self.whole.max_cost().min(self.limiter(Placement::Local).max_cost())
    }
}

/// The limits of the keys that one layer has seen so far.
#[derive(Debug)]
pub struct OwnLimits<'a> {
    rule: &'a RateRule,
    written: &'a KeyLimits,
    labels: [Label; 2],
    epoch: Nanos,
    takes_any_time: bool,
    /// Into how many parts a limit with `split` is divided.
    shares: u32,
    /// Numbers the pairs of values that the labels have had.
    values: DenseIndex,
    limits: Vec<OwnLimit>,
    /// By key, the index of its limit.
    by_key: Dense<Option<u32>>,
    /// No limit has ever had a lower maximum cost.
    lowest_max_cost: u64,
}

impl<'a> OwnLimits<'a> {
    /// `None` unless `written` names a label. If it `takes_any_time`, time may run backward.
    pub fn new(
        rule: &'a RateRule,
        written: &'a KeyLimits,
        epoch: Nanos,
        takes_any_time: bool,
    ) -> Option<Self> {
        Some(Self {
            rule,
            written,
            labels: written.labels()?,
            epoch,
            takes_any_time,
            shares: 1,
            values: DenseIndex::sparse(),
            limits: Vec::new(),
            by_key: Dense::default(),
            lowest_max_cost: u64::MAX,
        })
    }

    /// Finds the limit of `key` in the `labels` of one of its attempts, unless it is known.
    #[inline]
    pub fn learn(&mut self, key: u32, labels: &[Symbol]) -> Result<()> {
        if self.by_key.get(key).is_none() {
            let [first, second] = self.labels.map(|label| labels[label.0].0);
            let index = self.values.pair(first, second);
            if index as usize >= self.limits.len() {
                let limit = self.build(labels)?;
                self.lowest_max_cost = self.lowest_max_cost.min(limit.lowest_max_cost());
                self.limits.push(limit);
            }
            *self.by_key.at(key) = Some(index);
        }
        Ok(())
    }

    /// The limit of `key`, if it has been learnt.
    pub fn of(&self, key: u32) -> Option<&OwnLimit> {
        self.limits.get(self.by_key.get(key)? as usize)
    }

    /// A cost that every limit so far can pass.
    pub fn lowest_max_cost(&self) -> u64 {
        self.lowest_max_cost
    }

    fn build(&self, labels: &[Symbol]) -> Result<OwnLimit> {
        let (mut config, KeyLimits { limit, size }) = (self.rule.config.clone(), self.written);
        if let Some(LimitValue::Rate(rate)) = limit.as_ref().and_then(|it| it.of(labels)) {
            config.limit = rate;
        }
        if let Some(size) = size.as_ref().and_then(|it| it.of(labels)) {
            config.set_size(size)?;
        }
        let built = config.build(self.epoch)?;
        let whole = if self.takes_any_time { with_caller_clock(built) } else { built };
        let mut share = self.rule.split.then(|| whole.boxed_clone());
        share.iter_mut().for_each(|it| it.set_limit(Nanos::ZERO, config.limit, self.shares));
        Ok(OwnLimit { rate: config.limit, whole, share })
    }

    /// From `now` on, a limit with `split` is divided by `shares`.
    pub fn set_shares(&mut self, now: Nanos, shares: u32) {
        if std::mem::replace(&mut self.shares, shares) != shares {
            for limit in &mut self.limits {
                limit.share.iter_mut().for_each(|it| it.set_limit(now, limit.rate, shares));
                self.lowest_max_cost = self.lowest_max_cost.min(limit.lowest_max_cost());
            }
        }
    }
}
