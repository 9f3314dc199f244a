//! The parts of a configuration that bear on limits, typed and with inheritance applied.

mod block;
mod exported;
mod http;
mod limits;
mod lookup;
mod script;
mod server;
mod settings;
mod template;

pub use block::{Block, Location, LocationKind};
pub use http::{Config, Definition};
pub use limits::{Limit, LimitKind, Limits, Zone};
pub use lookup::{Geo, Map};
pub use script::{Check, FileCheck, Flag, Rewrite, Step};
pub use server::{Listen, Server, host_precedence};
pub use settings::{Root, Settings};
pub use template::{Piece, Template, read_range};
