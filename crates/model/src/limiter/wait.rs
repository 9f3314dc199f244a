//! How long, and behind how many others, an attempt may wait.

use serde_json::Value as Json;

use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{Count, Node, Scalar, Setting};
use rlsim_base::units::Nanos;

/// The longest delay that an attempt accepts: a duration, or `forever`.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxWait(pub Nanos);

impl From<MaxWait> for Scalar {
    fn from(wait: MaxWait) -> Self {
        Self::Duration(wait.0)
    }
}

impl Setting for MaxWait {
    fn read(node: &Node) -> Result<Self> {
        if node.text("a duration")?.trim().eq_ignore_ascii_case("forever") {
            return Ok(Self(Nanos::NEVER));
        }
        let wait = Nanos::read(node);
        wait.map(Self).map_err(|error| error.help(r#"or write "forever" to wait without bound"#))
    }

    fn schema() -> Json {
        Nanos::schema()
    }
}

impl MaxWait {
    /// Refuses `key`, if it `is_set`, on a limiter that does not wait.
    pub(super) fn require_for(self, key: &'static str, is_set: bool) -> Result<()> {
        if is_set && self.0 == Nanos::ZERO {
            let error =
                Error::of_key(key, format!("`{key}` has no effect unless attempts may wait"));
            return Err(error.help(r#"set `max_wait` to a duration or "forever""#));
        }
        Ok(())
    }

    /// The most cost that may wait for one key, if `max_queued` bounds it.
    pub(super) fn queue_bound(self, max_queued: Option<Count>) -> Result<Option<u64>> {
        self.require_for("max_queued", max_queued.is_some())?;
        Ok(max_queued.map(|Count(max)| max))
    }
}
