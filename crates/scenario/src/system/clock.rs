//! The clock of a gateway replica, which may be ahead of the true time or behind it.

use rlsim_base::error::Result;
use rlsim_base::settings::{Node, Setting};
use rlsim_base::units::Nanos;

/// How far a clock is off: a duration, with a minus sign if the clock is behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockSkew {
    ahead: Nanos,
    behind: Nanos,
}

impl ClockSkew {
    /// What the clock shows at `time`. A clock that is behind shows zero until it has caught up
    /// with the start.
    pub fn apply(self, time: Nanos) -> Nanos {
        time + self.ahead - self.behind
    }
}

impl Setting for ClockSkew {
    fn read(node: &Node) -> Result<Self> {
        let text = node.text("a duration")?.trim();
        let offset = text.strip_prefix(['-', '+']).unwrap_or(text).parse()?;
        Ok(match text.starts_with('-') {
            true => Self { ahead: Nanos::ZERO, behind: offset },
            false => Self { ahead: offset, behind: Nanos::ZERO },
        })
    }

    fn schema() -> serde_json::Value {
        Nanos::schema()
    }
}
