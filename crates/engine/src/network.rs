//! What lies between the clients and the gateways: regions, latency and the gateways' balancers.

use super::balancer::Balancer;
use super::context::Context;
use super::observe::Notice;
use super::outcome::Outcome;
use super::pipeline::{Pipeline, Stage};
use super::queue::Action;
use rlsim_base::error::Error;
use rlsim_base::hint::unlikely;
use rlsim_base::random::{RandomDuration, Seed};
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_scenario::{Balance, Label, Plan, Position};

/// Carries attempts to the gateways of their regions, and answers back.
#[derive(Debug)]
pub struct Network {
    has_latency: bool,
    sends_at_once: bool,
    region_label: Option<Label>,
    /// By region.
    gateways: Vec<Balancer>,
    /// An attempt beyond this stage counts as in flight at its gateway.
    counted_after: u16,
}

impl Network {
    pub fn new(plan: &Plan, pipeline: &Pipeline) -> Self {
        let (count, balance) = (plan.system.gateways, plan.system.gateway_balance);
        let balancer = |region| Balancer::new(balance, region * count..(region + 1) * count);
        let stage = pipeline.position(&Stage::Balance(Position::Gateway));
        Self {
            has_latency: plan.system.latency != RandomDuration::ZERO,
            sends_at_once: pipeline.position(&Stage::Send).is_none(),
            region_label: plan.label("region").filter(|_| !plan.system.regions[0].name.is_empty()),
            gateways: (0..plan.system.regions.len() as u32).map(balancer).collect(),
            counted_after: stage.filter(|_| balance == Balance::LeastBusy).unwrap_or(u16::MAX),
        }
    }

    /// Whether attempts and answers take time to cross it.
    #[inline]
    pub fn has_latency(&self) -> bool {
        self.has_latency
    }

    /// Whether every attempt is sent as it starts, so that the pipeline has no stage for that.
    pub fn sends_at_once(&self) -> bool {
        self.sends_at_once
    }

    /// Prepares `attempts` that start.
    #[inline(always)]
    pub fn start(&self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if unlikely(!self.sends_at_once) {
            attempts.iter_mut().for_each(|attempt| attempt.flags.remove(Flags::SENT));
        }
        if let Some(label) = self.region_label {
            attempts.iter_mut().for_each(|attempt| set_region(attempt, label, cx));
        }
    }

    /// `attempts` leave their clients. Tells whether they reach the gateways at once.
    pub fn send(&self, attempts: &mut [Attempt], cx: &mut Context<'_>) -> bool {
        cx.emit(Notice::Sent, attempts);
        for attempt in attempts {
            attempt.flags.insert(Flags::SENT);
            if self.has_latency {
                travel(attempt, cx.class(attempt).seeds.outward, Action::ReachGateway, cx);
            }
        }
        !self.has_latency
    }

    /// Sends the answer to `attempt` back to its client.
    pub fn send_answer(&self, attempt: &mut Attempt, outcome: Outcome, cx: &mut Context<'_>) {
        travel(attempt, cx.class(attempt).seeds.homeward, Action::Answer(outcome), cx);
    }

    /// Picks a gateway for each of `attempts`.
    pub fn balance(&mut self, attempts: &mut [Attempt], cx: &Context<'_>) {
        for attempt in attempts {
            let (class, balancer) =
                (cx.class(attempt), &mut self.gateways[usize::from(attempt.region)]);
            attempt.gateway = balancer.pick(attempt, class.seeds.gateways, class.is_periodic);
        }
    }

    /// `attempt` is no longer in flight at its gateway.
    #[inline]
    pub fn release(&mut self, attempt: &Attempt) {
        if unlikely(attempt.stage > self.counted_after) {
            self.gateways[usize::from(attempt.region)].release(attempt.gateway);
        }
    }
}

fn travel(attempt: &mut Attempt, seed: Seed, action: Action, cx: &mut Context<'_>) {
    let latency = cx.plan.system.latency.draw(&mut attempt.rng(seed));
    cx.wait(attempt, cx.now + latency, action);
}

fn set_region(attempt: &mut Attempt, label: Label, cx: &mut Context<'_>) {
    let (regions, value) = (&cx.plan.system.regions, cx.slab.label(attempt.id, label));
    match regions.iter().position(|region| region.symbol == value) {
        Some(region) => attempt.region = region as u16,
        None => {
            let name = cx.plan.symbols.text(value);
            let message = format!("a logged request goes to `{name}`, but there is no such region");
            cx.fail(Error::new(message).suggest(&name, regions.iter().map(|it| &it.name)));
        }
    }
}
