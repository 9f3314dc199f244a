//! How well a replay agrees with the rejections that its log records.

use rlsim_base::units::Nanos;

/// The most mismatches that are listed for one setup. All are counted.
pub const MAX_MISMATCHES: usize = 10_000;

/// A request that the simulation and the real server decided differently.
#[derive(Clone, Debug, Default)]
pub struct Mismatch {
    /// When it arrived.
    pub time: Nanos,
    /// The same on the log's clock, if the log has dates.
    pub clock: Option<String>,
    pub client: String,
    /// Its path, if the log has one.
    pub path: String,
    /// The layer that rejected it in the simulation, or `None` if only the server rejected it.
    pub layer: Option<String>,
}

/// A log's requests, by who rejected them.
#[derive(Clone, Debug, Default)]
pub struct Agreement {
    pub by_neither: u64,
    pub by_server: u64,
    pub by_simulation: u64,
    pub by_both: u64,
    /// The first requests on which the two differ, in order of time.
    pub mismatches: Vec<Mismatch>,
}

impl Agreement {
    /// The requests that the log records as rejected.
    pub fn logged_rejected(&self) -> u64 {
        self.by_server + self.by_both
    }

    /// The share of the requests that the simulation decides as the server did.
    pub fn share(&self) -> f64 {
        let agreed = self.by_neither + self.by_both;
        agreed as f64 / (agreed + self.by_server + self.by_simulation) as f64
    }
}
