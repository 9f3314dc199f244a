//! The directives that affect limits, as typed values with inheritance applied.

mod arguments;
mod block;
mod exported;
mod http;
mod inherited;
mod limits;
mod lookup;
mod script;
mod server;

pub use arguments::{ComplexValue, Segment, read_range};
pub use block::{ConfigBlock, Location, LocationKind, is_content_program};
pub use http::{Config, Definition};
pub use inherited::Root;
pub use limits::{LimitDirective, LimitKind, LimitSettings, Zone};
pub use lookup::{Geo, Map};
pub use script::{FileCheck, IfTest, Rewrite, RewriteFlag, Statement};
pub use server::{Listen, Server, host_precedence};
