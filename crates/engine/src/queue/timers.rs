//! What happens on a schedule: faults, autoscaling, controllers and `sync`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_scenario::{MAX_TICKS, Plan};

/// The timers, in the order in which they fire at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// A fault starts or stops.
    Faults,
    /// Replicas that the autoscaler added have started.
    ReplicasReady,
    Autoscale,
    /// The controller of the layer with this index acts.
    Adapt(usize),
    /// The instances of the layer with this index exchange their counts.
    Sync(usize),
}

impl Timer {
    /// The time between two firings, if it repeats in this `plan`.
    fn interval(self, plan: &Plan) -> Option<Nanos> {
        match self {
            Self::Faults | Self::ReplicasReady => None,
            Self::Autoscale => Some(plan.system.backend.autoscale.as_ref()?.every.0),
            Self::Adapt(layer) => plan.layers[layer].controller.as_ref()?.every(),
            Self::Sync(layer) => plan.layers[layer].rate()?.sync,
        }
    }
}

/// The timers that are set.
#[derive(Debug)]
pub struct Timers {
    due: BinaryHeap<Reverse<(Nanos, Timer)>>,
    /// How often timers have fired since arrivals stopped.
    fired_in_drain: u64,
}

impl Timers {
    pub fn new(plan: &Plan) -> Self {
        let changes = plan.system.faults.iter().flat_map(|it| [it.span.start, it.span.end]);
        let faults = changes.chain([Nanos::ZERO]).map(|time| (time, Timer::Faults));
        let of_layers = (0..plan.layers.len()).flat_map(|it| [Timer::Adapt(it), Timer::Sync(it)]);
        let periodic = of_layers.chain([Timer::Autoscale]);
        let periodic = periodic.filter_map(|timer| Some((timer.interval(plan)?, timer)));
        Self { due: faults.chain(periodic).map(Reverse).collect(), fired_in_drain: 0 }
    }

    /// When the next timer fires, or [`Nanos::NEVER`].
    pub fn next(&self) -> Nanos {
        self.due.peek().map_or(Nanos::NEVER, |first| first.0.0)
    }

    pub fn set(&mut self, time: Nanos, timer: Timer) {
        self.due.push(Reverse((time, timer)));
    }

    /// Takes the next timer that is due `now`, and sets it again if it repeats.
    pub fn pop(&mut self, plan: &Plan, now: Nanos) -> Result<Option<Timer>> {
        let due = (self.next() <= now).then(|| self.due.pop()).flatten();
        let Some(Reverse((_, timer))) = due else { return Ok(None) };
        self.due.extend(timer.interval(plan).map(|interval| Reverse((now + interval, timer))));
        self.fired_in_drain += u64::from(now > plan.layout.end);
        if self.fired_in_drain > MAX_TICKS {
            return Err(Error::new(format!(
                "the setup `{}` still drains at {now}, and its controllers have acted too often",
                plan.name
            )));
        }
        Ok(Some(timer))
    }
}
