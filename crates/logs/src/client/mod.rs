//! Who made a request: its address behind any proxies, and the field that identifies clients.

mod forwarded;
mod source;

pub use forwarded::{ForwardedTotals, Forwarding};
pub use source::{ClientSource, names_a_client};
