//! The replicas of every region, their load, and the autoscalers that change their number.

use std::collections::VecDeque;

use crate::balancer::Balancer;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::AttemptId;
use rlsim_model::control::autoscale::Autoscaler;
use rlsim_model::metrics::ReplicaStats;
use rlsim_scenario::SystemConfig;

/// A level that changes now and then, and its integral over time.
#[derive(Clone, Copy, Debug, Default)]
struct Integral {
    level: i64,
    /// The integral is the level times the time, less this offset.
    offset: i128,
}

impl Integral {
    fn until(&self, now: Nanos) -> u128 {
        (i128::from(self.level) * i128::from(now.0) - self.offset).unsigned_abs()
    }

    #[inline]
    fn change(&mut self, now: Nanos, by: i64) {
        self.level += by;
        self.offset += i128::from(by) * i128::from(now.0);
    }
}

/// Busy and total worker time from the start of the run to some instant.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkerTime {
    busy: u128,
    total: u128,
}

impl WorkerTime {
    /// The load between this reading and a `later` one. This reading then becomes the later one.
    pub fn load_until(&mut self, later: Self) -> f64 {
        let earlier = std::mem::replace(self, later);
        // A replica that was removed still finishes its work, so the share can pass 1.
        ((later.busy - earlier.busy) as f64 / (later.total - earlier.total).max(1) as f64).min(1.0)
    }
}

/// One server. Its index is never used again, so a new one starts with fresh layer state.
#[derive(Clone, Debug, Default)]
pub struct Replica {
    region: usize,
    /// The workers that serve attempts.
    pub busy: u32,
    /// The workers that a `busy` fault has taken.
    pub lost: u32,
    /// The waiting attempts of each priority, from the lowest.
    pub queues: Vec<VecDeque<AttemptId>>,
    pub queued: u64,
    /// Whether the autoscaler has removed it. It still finishes its work.
    pub is_retired: bool,
    pub stats: ReplicaStats,
}

#[derive(Debug)]
struct Region {
    balancer: Balancer,
    /// The workers that are busy or lost, and all workers.
    busy: Integral,
    workers: Integral,
    /// Its autoscaler, and the worker time when that last decided.
    autoscaler: Option<(Autoscaler, WorkerTime)>,
    /// When each replica that is starting will be ready.
    starting: VecDeque<Nanos>,
}

impl Region {
    fn worker_time(&self, now: Nanos) -> WorkerTime {
        WorkerTime { busy: self.busy.until(now), total: self.workers.until(now) }
    }
}

/// The servers of all regions.
#[derive(Debug)]
pub struct Fleet {
    regions: Vec<Region>,
    pub(super) replicas: Vec<Replica>,
    /// The workers of each replica; [`u32::MAX`] if they are unlimited.
    pub(super) workers: u32,
    max_ready: u32,
}

impl Fleet {
    pub(super) fn new(system: &SystemConfig) -> Self {
        let workers = system.backend.workers.map_or(u32::MAX, |count| count.0 as u32);
        let mut fleet = Self { regions: Vec::new(), replicas: Vec::new(), workers, max_ready: 0 };
        for (index, region) in system.regions.iter().enumerate() {
            let policy = system.backend.autoscale.as_ref();
            let autoscaler = policy.map(|it| Autoscaler::new(it.value.clone(), region.replicas));
            fleet.regions.push(Region {
                balancer: Balancer::new(system.backend.balance, std::iter::empty()),
                busy: Integral::default(),
                workers: Integral::default(),
                autoscaler: autoscaler.map(|it| (it, WorkerTime::default())),
                starting: vec![Nanos::ZERO; region.replicas as usize].into(),
            });
            fleet.add_replicas(Nanos::ZERO, index);
        }
        fleet.max_ready = fleet.ready();
        fleet
    }

    fn add_replicas(&mut self, now: Nanos, index: usize) {
        let region = &mut self.regions[index];
        while region.starting.pop_front_if(|ready_at| *ready_at <= now).is_some() {
            region.balancer.add(self.replicas.len() as u32);
            region.workers.change(now, self.workers.into());
            self.replicas.push(Replica { region: index, ..Replica::default() });
        }
    }

    /// Puts the replicas that have finished starting to work.
    pub(super) fn add_ready_replicas(&mut self, now: Nanos) {
        (0..self.regions.len()).for_each(|region| self.add_replicas(now, region));
        self.max_ready = self.max_ready.max(self.ready());
    }

    pub(super) fn balancer(&mut self, region: u16) -> &mut Balancer {
        &mut self.regions[usize::from(region)].balancer
    }

    /// Changes how many workers of `server` are busy and lost.
    #[inline]
    pub(super) fn occupy(&mut self, now: Nanos, server: u32, busy: i32, lost: i32) {
        let replica = &mut self.replicas[server as usize];
        replica.busy = replica.busy.wrapping_add_signed(busy);
        replica.lost = replica.lost.wrapping_add_signed(lost);
        self.regions[replica.region].busy.change(now, (busy + lost).into());
    }

    pub(super) fn has_limited_workers(&self) -> bool {
        self.workers != u32::MAX
    }

    /// The replicas that take new attempts.
    pub fn ready_replicas(&self) -> impl Iterator<Item = u32> {
        self.regions.iter().flat_map(|region| region.balancer.ready().iter().copied())
    }

    pub fn ready(&self) -> u32 {
        self.regions.iter().map(|region| region.balancer.ready().len() as u32).sum()
    }

    /// The most replicas that were ready at once.
    pub(super) fn max_ready(&self) -> u32 {
        self.max_ready
    }

    /// The worker time of all regions until `now`.
    pub fn worker_time(&self, now: Nanos) -> WorkerTime {
        let each = self.regions.iter().map(|region| region.worker_time(now));
        each.fold(WorkerTime::default(), |sum, it| WorkerTime {
            busy: sum.busy + it.busy,
            total: sum.total + it.total,
        })
    }

    /// Lets each region's autoscaler decide. New replicas are ready at `ready_at`.
    pub(super) fn autoscale(&mut self, now: Nanos, ready_at: Nanos) {
        for region in &mut self.regions {
            let (time, ready) = (region.worker_time(now), region.balancer.ready().len());
            let Some((autoscaler, before)) = &mut region.autoscaler else { continue };
            // A replica that has just become ready counts as idle for the time before.
            let busy = time.busy - std::mem::replace(before, time).busy;
            let capacity = ready as f64 * f64::from(self.workers) * autoscaler.every().0 as f64;
            let (starting, load) =
                (region.starting.len() as u32, (busy as f64 / capacity).min(1.0));
            let wanted = autoscaler.decide(now, ready as u32, starting, load) as usize;
            region.starting.resize(wanted.saturating_sub(ready), ready_at);
            while let Some(replica) = region.balancer.remove_beyond(wanted) {
                self.replicas[replica as usize].is_retired = true;
                region.workers.change(now, -i64::from(self.workers));
            }
        }
    }
}
