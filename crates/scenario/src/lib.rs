//! From TOML to validated plans. Nothing after this module meets bad settings.
//!
//! A [`Document`] takes overlays and is then read into an [`UnresolvedScenario`]. [`Inputs`] decodes
//! the logs that any number of those need, each once. Binding an unresolved scenario to its inputs
//! gives a [`Scenario`], which has a [`Plan`] for each setup.

#[macro_use]
extern crate rlsim_base;

#[macro_use]
mod tagged_union;

mod amounts;
mod behaviour;
mod bind;
mod class;
mod comparison;
mod config;
mod decode;
mod document;
mod expect;
mod expect_keys;
mod figure;
mod files;
mod filters;
mod graph;
mod inputs;
mod label_bind;
mod label_keys;
mod label_reader;
mod label_table;
mod label_template;
mod label_values;
mod layer;
mod layer_binding;
mod layer_concurrency;
mod layer_cost;
mod layer_limits;
mod layer_links;
mod layer_product;
mod layer_rate;
mod link;
mod log_clients;
mod overlay;
mod pair;
mod plan;
pub mod product;
mod resolved;
mod risk;
mod selector;
mod service;
mod service_time;
mod setup;
mod size;
mod spec;
mod state_size;
mod system;
mod system_clock;
mod timing;
mod unresolved;

pub use behaviour::ClientBehaviour;
pub use class::RESERVED_LABELS;
pub use config::schema;
pub use document::{Document, Flag};
pub use inputs::Inputs;
pub use layer::{Layer, Position, Rule};
pub use layer_concurrency::ConcurrencyRule;
pub use layer_cost::CostRule;
pub use layer_limits::KeyLimits;
pub use layer_rate::{GroupCharge, RateRule};
pub use plan::{Baseline, Plan};
pub use resolved::Scenario;
pub use risk::{Block, Risk, Signal, Test};
pub use selector::{Condition, KeyRule, Label, Selector};
pub use spec::Spec;
pub use system::{Balance, Fault, OnFailure, Order, SystemConfig};
pub use system_clock::ClockSkew;
pub use timing::{MAX_ROWS, MAX_TICKS, default_step};
pub use unresolved::UnresolvedScenario;
