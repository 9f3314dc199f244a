//! What the declaration of a product is written with.

pub(super) use super::declaration::{Agreement, Defaults, Evidence, Part, Profile};
pub(super) use super::parameters::*;
pub(super) use crate::layer::rate::GroupCharge;
pub(super) use rlsim_base::error::{Error, Result};
pub(super) use rlsim_base::settings::{ConfigTable, Count, OneOrMany, Positive};
pub(super) use rlsim_base::units::{Nanos, Rate};
