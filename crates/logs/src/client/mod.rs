//! Who made a request: its address behind any proxies, and the field that tells clients apart.

mod forwarded;
mod source;

pub use forwarded::{ForwardedTotals, Forwarding};
pub use source::{ClientSource, names_a_client};
