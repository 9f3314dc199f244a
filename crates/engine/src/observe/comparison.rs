//! Collects what a run is compared on: each client's rejections, for a baseline, and each request's
//! decision, for a log that records the real one.

use crate::client::ClientIndex;
use crate::queue::Slab;
use rlsim_base::dense::Dense;
use rlsim_base::label::{PATH, Symbol};
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::metrics::{
    Agreement, ClientMeter, LimitedClient, MAX_MISMATCHES, Mismatch, Results,
};
use rlsim_scenario::{Label, Plan};

/// A mismatch before its names are looked up. The first fields give the order in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RawMismatch {
    time: Nanos,
    class: usize,
    serial: u64,
    client: u32,
    path: u32,
    rejected_by: Option<u16>,
}

/// The counts of one run.
#[derive(Debug)]
pub struct Comparison<'a> {
    plan: &'a Plan,
    /// By client, its rejected attempts.
    rejections: Dense<u64>,
    /// By whether the server rejected a request, and then by whether the simulation did.
    decisions: [[u64; 2]; 2],
    mismatches: Vec<RawMismatch>,
    /// No mismatch from this time on is among the first.
    listed_until: Nanos,
    path: Option<Label>,
    /// By class, whether it replays a log.
    is_log: Vec<bool>,
}

impl<'a> Comparison<'a> {
    /// Returns `None` if `plan` is compared with nothing.
    pub fn new(plan: &'a Plan) -> Option<Self> {
        (plan.baseline.is_some() || !plan.logged_rejections.is_empty()).then(|| Self {
            plan,
            rejections: Dense::default(),
            decisions: Default::default(),
            mismatches: Vec::new(),
            listed_until: Nanos::NEVER,
            path: plan.label(PATH),
            is_log: plan.classes.iter().map(|class| class.replay().is_some()).collect(),
        })
    }

    /// The layers have finished with `attempts`, and have rejected all of them or none.
    pub fn add(&mut self, attempts: &[Attempt], is_rejected: bool, slab: &Slab) {
        if is_rejected && self.plan.baseline.is_some() {
            attempts.iter().for_each(|attempt| *self.rejections.at(attempt.client) += 1);
        }
        let marks = &self.plan.logged_rejections;
        if marks.is_empty() {
            return;
        }
        let (mut requests, mut marked) = (0, 0);
        for attempt in attempts {
            if attempt.number > 1 || !self.is_log[attempt.cohort.class()] {
                continue;
            }
            let is_marked = marks.iter().any(|&(label, it)| slab.label(attempt.id, label) == it);
            (requests, marked) = (requests + 1, marked + u64::from(is_marked));
            if is_marked != is_rejected && attempt.arrived <= self.listed_until {
                self.list(attempt, is_rejected, slab);
            }
        }
        self.decisions[0][usize::from(is_rejected)] += requests - marked;
        self.decisions[1][usize::from(is_rejected)] += marked;
    }

    #[inline(never)]
    fn list(&mut self, attempt: &Attempt, is_rejected: bool, slab: &Slab) {
        self.mismatches.push(RawMismatch {
            time: attempt.arrived,
            class: attempt.cohort.class(),
            serial: attempt.serial,
            client: attempt.client,
            path: self.path.map_or(Symbol::ABSENT, |path| slab.label(attempt.id, path)).0,
            rejected_by: is_rejected.then_some(attempt.layer),
        });
        if self.mismatches.len() == 2 * MAX_MISMATCHES {
            self.keep_the_first();
            self.listed_until = self.mismatches[MAX_MISMATCHES - 1].time;
        }
    }

    /// Requests are not finished in the order of their arrival, so the list has to be sorted.
    fn keep_the_first(&mut self) {
        self.mismatches.sort_unstable();
        self.mismatches.truncate(MAX_MISMATCHES);
    }

    /// Adds what it has collected to `results`.
    pub fn add_to(mut self, results: &mut Results, meter: &ClientMeter, clients: &ClientIndex<'_>) {
        let limited = self.rejections.iter().filter(|(_, rejected)| **rejected > 0);
        results.limited_clients =
            Vec::from_iter(limited.map(|(client, &rejected)| LimitedClient {
                name: clients.name(client),
                is_bot: clients.cohort(client).is_bot(),
                requests: meter.requests(client),
                rejected,
            }));
        let [[by_neither, by_simulation], [by_server, by_both]] = self.decisions;
        // A log without any rejection may come from a server that had no limit.
        if by_server + by_both == 0 {
            return;
        }
        self.keep_the_first();
        let plan = self.plan;
        let mismatch = |raw: &RawMismatch| Mismatch {
            time: raw.time,
            clock: plan.layout.clock.map(|clock| clock.rfc_3339(raw.time)),
            client: clients.name(raw.client),
            path: plan.symbols.text(Symbol(raw.path)).into_owned(),
            layer: raw.rejected_by.map(|layer| plan.layers[usize::from(layer)].name.clone()),
        };
        let mismatches = self.mismatches.iter().map(mismatch).collect();
        results.agreement =
            Some(Agreement { by_neither, by_server, by_simulation, by_both, mismatches });
    }
}
