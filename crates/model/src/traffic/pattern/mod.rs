//! When synthetic requests arrive. A pattern is a file here and a line in [`PATTERNS`].

mod boundary;
mod burst;
mod curve;
mod graph;
mod interface;
mod on_off;
mod poisson;
mod sessions;
mod steady;
mod times;
mod workers;

use std::sync::Arc;

pub use graph::GraphCurve;
pub use interface::{Arrival, Extent, Focus, Generator, Pattern, Workers};

use super::picker::Picker;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Key, Settings};

/// The name of the pattern that may also come from a file, as a [`GraphCurve`].
pub const CURVE: &str = "curve";

/// Every synthetic pattern.
pub const PATTERNS: &[PatternKind] = &[
    PatternKind::of::<steady::Steady>("steady"),
    PatternKind::of::<poisson::Poisson>("poisson"),
    PatternKind::of::<burst::Burst>("burst"),
    PatternKind::of::<boundary::Boundary>("boundary"),
    PatternKind::of::<on_off::OnOff>("on-off"),
    PatternKind::of::<curve::Curve>(CURVE),
    PatternKind::of::<sessions::Sessions>("sessions"),
    PatternKind::of::<times::Times>("times"),
    PatternKind::of::<Workers>("workers"),
];

/// A value of `pattern`.
#[derive(Clone, Copy, Debug)]
pub struct PatternKind {
    pub name: &'static str,
    pub keys: &'static [Key],
    /// Reads it from a class's table.
    pub read: fn(&ConfigTable) -> Result<Arc<dyn Pattern>>,
}

impl PatternKind {
    const fn of<P: Pattern + Settings + 'static>(name: &'static str) -> Self {
        Self { name, keys: P::KEYS, read: |table| Ok(Arc::new(P::pick(table)?)) }
    }
}
