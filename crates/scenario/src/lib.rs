//! Turns a scenario's TOML into validated plans, so that no later code meets a bad setting.
//!
//! 1. A [`Document`] holds the settings as written. Flags change it through overlays.
//! 2. [`UnresolvedScenario::read`] reads its setups, with their `traffic`, `label`, `layer` and
//!    `system` tables. It makes every check that needs no log.
//! 3. [`Inputs::load`] decodes the logs of any number of scenarios, each log once.
//! 4. [`UnresolvedScenario::bind`] completes each setup with what the logs hold. The result is a
//!    [`Scenario`], with a [`Plan`] for each setup.

#[macro_use]
extern crate rlsim_base;

#[macro_use]
mod tagged_union;

mod bind;
mod config;
mod document;
mod expect;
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
pub use document::Document;
pub use document::flag::Flag;
pub use input::Inputs;
pub use label::used::Label;
pub use layer::concurrency::ConcurrencyRule;
pub use layer::cost::CostRule;
pub use layer::key_limits::KeyLimits;
pub use layer::rate::{GroupCharge, RateRule};
pub use layer::risk::{Block, Risk, Signal, Test};
pub use layer::spec::Spec;
pub use layer::{Layer, Position, Rule};
pub use plan::{Baseline, Plan};
pub use resolved::Scenario;
pub use selector::{Condition, KeyRule, Selector};
pub use system::clock::ClockSkew;
pub use system::{Balance, Fault, OnFailure, Order, SystemConfig};
pub use traffic::RESERVED_LABELS;
pub use traffic::behaviour::ClientBehaviour;
pub use unresolved::UnresolvedScenario;
