//! Completes the layers whose `limit`, `burst` or `queue` comes from a label.

use crate::bind::Binding;
use crate::layer::Rule;
use crate::layer::key_limits::parse_count;
use rlsim_base::error::Result;
use rlsim_base::units::Nanos;
use rlsim_model::control::adapt::LimitValue;
use rlsim_model::limiter::LimiterConfig;
use rlsim_model::traffic::Class;

impl Binding<'_> {
    /// Reads the values of each label that a limit names. The layer's rule gets the highest value.
    pub(super) fn bind_limits(&mut self) -> Result<()> {
        let has_costs = self.classes.iter().any(Class::has_costs);
        for index in 0..self.setup.layers.len() {
            self.bind_limit(index)?;
            self.bind_size(index)?;
            if let Rule::Rate(rate) = &mut self.setup.layers[index].rule {
                // A cost of 1 changes nothing if every request costs 1. Dropping it keeps the layer
                // on the engine's fastest path.
                rate.costs.cost.take_if(|it| it.is_one() && !has_costs);
            }
        }
        Ok(())
    }

    fn bind_limit(&mut self, index: usize) -> Result<()> {
        let layer = &self.setup.layers[index];
        let Some(limit) = &layer.key_limits.limit else { return Ok(()) };
        let values = self.parse_values(limit.label, |text| {
            let Some(rate) = layer.rate() else {
                return parse_count(text, "limit", 1).map(LimitValue::InFlight);
            };
            let limit = limit.parse_rate(text)?;
            LimiterConfig { limit, ..rate.config.clone() }.build(Nanos::ZERO)?;
            Ok(LimitValue::Rate(limit))
        })?;
        let size = |value| match value {
            LimitValue::Rate(rate) => rate.over(Nanos::SECOND),
            LimitValue::InFlight(count) => count as f64,
        };
        let layer = &mut self.setup.layers[index];
        let highest = layer.key_limits.limit.as_mut().and_then(|it| it.bind(values, size));
        match (&mut layer.rule, highest) {
            (Rule::Rate(rate), Some(LimitValue::Rate(limit))) => {
                rate.config.limit = limit;
                rate.limiter = rate.build(Nanos::ZERO)?;
            }
            (Rule::Concurrency(rule), Some(LimitValue::InFlight(count))) => rule.limit.0 = count,
            _ => {}
        }
        Ok(())
    }

    fn bind_size(&mut self, index: usize) -> Result<()> {
        let layer = &self.setup.layers[index];
        let Some(size) = &layer.key_limits.size else { return Ok(()) };
        let values = self.parse_values(size.label, |text| {
            let count = parse_count(text, size.key, 0)?;
            if let Some(mut config) = layer.rate().map(|rate| rate.config.clone()) {
                config.set_size(count)?;
                config.build(Nanos::ZERO)?;
            }
            Ok(count)
        })?;
        let layer = &mut self.setup.layers[index];
        let highest = layer.key_limits.size.as_mut().and_then(|it| it.bind(values, |n| n as f64));
        match (&mut layer.rule, highest) {
            (Rule::Rate(rate), Some(count)) => {
                rate.config.set_size(count)?;
                rate.limiter = rate.build(Nanos::ZERO)?;
            }
            (Rule::Concurrency(rule), Some(count)) => rule.queue.0 = count,
            _ => {}
        }
        Ok(())
    }
}
