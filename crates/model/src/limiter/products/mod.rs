//! Rules that are one product's own. Products expand into them, and a scenario cannot name them.

pub mod django_window;
pub mod dotnet_bucket;
pub mod flexible_window;
mod rule;
pub mod sentinel_pacer;
pub mod sentinel_warm_up;
pub mod symfony_window;
pub mod upstash;
