//! The limit on the state of algorithms that keep a list for each key, such as a sliding log.

use crate::{KeyRule, Plan};
use rlsim_base::error::Result;
use rlsim_base::units::thousands;

/// The most entries that one layer holds at once. Each takes 16 bytes.
const MAX_ENTRIES: f64 = 2e8;

/// Refuses a layer whose lists would probably not fit into memory. There can be no more entries
/// than requests in one period, and no more than the keys have room for.
pub(crate) fn check(plan: &Plan) -> Result<()> {
    for layer in &plan.layers {
        let Some(rate) = layer.rate() else { continue };
        let keys = match &layer.selector.key {
            KeyRule::Global => 1.0,
            KeyRule::Client => f64::from(plan.clients()),
            KeyRule::Labels(parts) => (plan.symbols.bound() as f64).powi(parts.len() as i32),
        };
        let instances = if rate.store.is_some() { 1 } else { plan.instances(layer.at) };
        let room = keys * f64::from(instances) * rate.limiter.max_entries() as f64;
        let requests = plan.classes.iter().map(|class| {
            let length = class.extent.stop - class.extent.start;
            class.expected() * (rate.limit.period().0 as f64 / length.0 as f64).min(1.0)
        });
        let entries = room.min(requests.sum());
        if entries > MAX_ENTRIES {
            let message = format!(
                "this {} would hold about {} entries at once, over the limit of {}",
                layer.kind,
                thousands(entries as u64),
                thousands(MAX_ENTRIES as u64)
            );
            let help = "use `sliding-counter`, or `sliding-buckets` with few `buckets`, or scale \
                        the traffic and the limit down together";
            return Err(layer.table.error_at("limit", message).help(help));
        }
    }
    Ok(())
}
