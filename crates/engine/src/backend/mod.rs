//! The backend: its replicas, their workers and queues, and the autoscaler.

mod fleet;
mod service;

pub use fleet::{Fleet, WorkerTime};
pub use service::Backend;
