//! All integration tests but those of the manual. One binary builds much faster than twenty.

mod abuse;
mod common;
mod compare;
mod conformance;
mod core;
mod explain;
mod export;
mod figures;
mod fleet;
mod import;
mod lab;
mod limiters;
mod log_formats;
mod presentation;
mod products;
mod replay;
mod report;
mod stored;
mod systems;
mod worst_case_command;
