//! Writes one limit in the parameters of each product, for `rlsim compare`.

use super::declaration::Product;
use rlsim_base::units::{Nanos, Rate};

/// A product's layer at a given limit. Parameters that the limit does not need keep their defaults.
#[derive(Clone, Debug)]
pub struct Example {
    /// The product's type, and the mode if it has several.
    pub name: String,
    /// The layer as a SPEC. The product may refuse it, if it cannot state such a limit.
    pub spec: String,
}

impl Product {
    /// An example for each of the product's modes, at `limit`.
    pub fn examples_at(&self, limit: Rate) -> impl Iterator<Item = Example> {
        let (count, period) = (limit.count(), limit.period());
        let units = [
            (Nanos::SECOND, "second"),
            (Nanos::MINUTE, "minute"),
            (Nanos::HOUR, "hour"),
            (Nanos::DAY, "day"),
        ];
        let unit = units.iter().find(|unit| unit.0 == period);
        let unit = unit.map_or(period.to_string(), |unit| unit.1.to_owned());
        let per_second = Rate::nearest(limit.over(Nanos::SECOND), Nanos::SECOND);
        let values = [
            ("{rate}", limit.to_string()),
            ("{count}", count.to_string()),
            ("{period}", period.to_string()),
            ("{seconds}", period.exact_seconds()),
            ("{millis}", period.as_millis().to_string()),
            ("{u}", unit[..1].to_owned()),
            ("{unit}", unit),
            ("{per_second}", per_second.count().to_string()),
            ("{count*seconds}", (count * period.as_seconds()).to_string()),
        ];
        self.profile.examples.iter().map(move |(mode, template)| {
            let fill = |text: String, (name, value): &(_, String)| text.replace(name, value);
            let spec = values.iter().fold(format!("{} {template}", self.name), fill);
            Example { name: format!("{} {mode}", self.name).trim_end().to_owned(), spec }
        })
    }
}
