//! `max` below load `low`, `min` above load `high`, and `min + (max - min) * (1 - load)` between.

use super::controller::{Bounds, ControlInput, ControlRule, ControllerKind, Observations};
use rlsim_base::settings::{Settings, Share};

pub const KIND: ControllerKind = ControllerKind {
    name: "load",
    keys: Options::KEYS,
    input: ControlInput::Load,
    default_range: [0.5, 2.0],
    build: |table, &bounds| {
        let options = Options::pick(table)?;
        if options.low.0 > options.high.0 {
            return Err(table.error_at("low", "`low` is above `high`"));
        }
        Ok(Box::new(ByLoad { options, bounds }))
    },
};

settings! {
    struct Options {
        /// Below this load the limit is `max`. Default: 0.3.
        low: Share = Share(0.3),
        /// Above this load the limit is `min`. Default: 0.8.
        high: Share = Share(0.8),
    }
}

#[derive(Clone, Debug)]
struct ByLoad {
    options: Options,
    bounds: Bounds,
}

impl ControlRule for ByLoad {
    fn next(&mut self, _: f64, &Observations { load, .. }: &Observations) -> f64 {
        let Bounds { min, max, .. } = self.bounds;
        match load {
            _ if load < self.options.low.0 => max,
            _ if load > self.options.high.0 => min,
            _ => min + (max - min) * (1.0 - load),
        }
    }
}
