//! A `block` layer: it rejects what it matches, or makes the client solve a captcha.

use std::ops::Range;
use std::slice;

use rand::RngExt;

use crate::context::Context;
use crate::observe::Notice;
use rlsim_base::dense::Dense;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::decision::Decision;
use rlsim_scenario::Block;

/// The state of one `block` layer.
#[derive(Debug)]
pub struct Blocker<'a> {
    config: &'a Block,
    is_shadow: bool,
    /// By slot, the time in which a solved captcha exempts the key.
    exemptions: Dense<Range<Nanos>>,
}

impl<'a> Blocker<'a> {
    pub fn new(config: &'a Block, is_shadow: bool) -> Self {
        Self { config, is_shadow, exemptions: Dense::default() }
    }

    /// Decides `attempt`. The time that its client takes to solve a captcha is a delay.
    pub fn decide(&mut self, attempt: &Attempt, seed: Seed, cx: &mut Context<'_>) -> Decision {
        if !self.config.challenge {
            return Decision::REJECT;
        }
        let (now, exemption) = (attempt.time(cx.now), self.exemptions.at(attempt.slot));
        if exemption.contains(&now) {
            return Decision::ALLOW;
        }
        if !self.is_shadow {
            cx.emit(Notice::Challenged, slice::from_ref(attempt));
        }
        let (captcha, mut rng) = (&cx.class(attempt).behaviour.captcha, attempt.rng(seed));
        let usual_skill = if attempt.cohort.is_bot() { 0.0 } else { 1.0 };
        if !rng.random_bool(captcha.solves.map_or(usual_skill, |share| share.0)) {
            return Decision::REJECT;
        }
        // Attempts that come while a captcha is being solved wait for that one.
        if exemption.start <= now {
            let solved = now + captcha.time.draw(&mut rng);
            *exemption = solved..solved + self.config.trust;
        }
        Decision::allow_after(exemption.start - now)
    }
}
