//! From TOML to validated plans. Nothing after this module meets bad settings.
//!
//! A [`Document`] takes overlays and is then read into an [`UnresolvedScenario`]. [`Inputs`] decodes
//! the logs that any number of those need, each once. Binding an unresolved scenario to its inputs
//! gives a [`Scenario`], which has a [`Plan`] for each setup.

#[macro_use]
extern crate rlsim_base;

#[macro_use]
mod tagged_union;

mod bind;
mod config;
mod document;
mod expect;
mod figure;
mod input;
mod label;
mod layer;
mod plan;
pub mod product;
mod resolved;
mod selector;
mod setup;
mod size;
mod system;
mod traffic;
mod unresolved;

pub use bind::timing::{MAX_ROWS, MAX_TICKS, default_step};
pub use config::schema;
pub use document::{Document, Flag};
pub use input::Inputs;
pub use layer::concurrency::ConcurrencyRule;
pub use layer::cost::CostRule;
pub use layer::key_limits::KeyLimits;
pub use layer::rate::{GroupCharge, RateRule};
pub use layer::risk::{Block, Risk, Signal, Test};
pub use layer::spec::Spec;
pub use layer::{Layer, Position, Rule};
pub use plan::{Baseline, Plan};
pub use resolved::Scenario;
pub use selector::{Condition, KeyRule, Label, Selector};
pub use system::clock::ClockSkew;
pub use system::{Balance, Fault, OnFailure, Order, SystemConfig};
pub use traffic::RESERVED_LABELS;
pub use traffic::behaviour::ClientBehaviour;
pub use unresolved::UnresolvedScenario;
