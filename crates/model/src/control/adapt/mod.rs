//! Controllers that move a limit. A controller is a file here and a line in [`CONTROLLERS`].
//!
//! They work on the limit's count: attempts in flight, or cost per period of the written limit.

mod aimd;
mod controller;
mod demand;
mod forecast;
mod gradient;
mod load;
mod replicas;

pub use self::controller::{
    ControlInput, ControllerKeys, ControllerKind, LimitController, LimitValue, Observations,
};
pub use self::demand::DemandMeter;

/// Every value of `by`.
pub const CONTROLLERS: &[ControllerKind] =
    &[load::KIND, aimd::KIND, gradient::KIND, forecast::KIND, replicas::KIND];
