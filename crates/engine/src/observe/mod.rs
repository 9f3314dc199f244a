//! How a run is measured. The parts of the engine emit typed notices, and observers turn them into
//! results. An observer only reads, so no figure depends on which observers there are.

mod comparison;
mod decisions;
mod notice;
mod observers;
mod origin;
mod selection;
mod spool;
mod state;

pub use decisions::DecisionLog;
pub(super) use notice::KeyNamer;
pub use notice::{Notice, Observer, View};
pub use observers::{MAX_DEFAULT_ROWS, Observers};
pub use origin::RequestOrigin;
pub use selection::{ClientFilter, Selection, Selector};
pub use state::{KeyState, Moment, StateId};
