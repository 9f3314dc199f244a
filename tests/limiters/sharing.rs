//! States that several limiters or callers use: zones, limits for each key, clocks and eviction.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim_base::error::Error;
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, RecentKeys, Verdict, build_zone, with_caller_clock};

use super::properties::{Case, cases};
use super::timelines::play;
use super::{build, config, table};

fn zone(specs: &[&str]) -> Result<Vec<Box<dyn KeyedLimiter>>, (usize, Error)> {
    let configs = Vec::from_iter(specs.iter().map(|spec| config(spec).unwrap()));
    let epoch = table(specs[0]).read_or("epoch", Some(Nanos::ZERO)).unwrap();
    build_zone(&Vec::from_iter(&configs), epoch)
}

#[test]
fn the_members_of_a_zone_share_what_is_used_and_keep_their_own_maximum() {
    for specs in [
        ["fixed-window limit=5/h", "fixed-window limit=3/h"],
        ["sliding-log limit=5/h max_wait=1s", "sliding-log limit=3/h"],
        ["sliding-counter limit=5/h expire=1d", "sliding-counter limit=3/h expire=1d"],
        ["token-bucket limit=1/h burst=5", "token-bucket limit=1/h burst=3 max_wait=1s"],
        ["gcra limit=1/h burst=5", "gcra limit=1/h burst=3"],
        ["leaky-bucket limit=1/h queue=4", "leaky-bucket limit=1/h queue=2"],
        ["nginx limit=1/m burst=4 nodelay=true", "nginx limit=1/m burst=2 delay=1"],
    ] {
        let members = zone(&specs).unwrap();
        let mut states = members[0].boxed_clone();
        let passes = [1, 0, 1, 1, 0, 0, 0].map(|member| {
            states.copy_limit(&*members[member]);
            states.decide(0, Nanos::SECOND, Cost::ONE) != Verdict::Reject
        });
        assert_eq!(passes, [true, true, true, false, true, true, false], "{specs:?}");
    }
}

#[test]
fn a_zone_refuses_members_to_which_its_state_means_something_else() {
    for (specs, cause) in [
        (["gcra limit=1/s", "token-bucket limit=1/s"], "same type"),
        (["sliding-log limit=1/s", "sliding-log limit=60/m"], "same period"),
        (["gcra limit=1/s", "gcra limit=2/s"], "same rate"),
        (["fixed-window limit=1/s", "fixed-window limit=1/s anchor=first"], "same `anchor`"),
        (["gcra limit=1/s", "gcra limit=1/s expire=1m"], "same `expire`"),
        (
            ["token-bucket limit=1/s initial=1", "token-bucket limit=1/s initial=1 burst=2"],
            "`burst`",
        ),
    ] {
        let (member, error) = zone(&specs).unwrap_err();
        assert!(member == 1 && error.message().contains(cause), "{specs:?}: {error}");
    }
}

#[test]
fn a_member_of_a_zone_decides_as_it_does_alone_while_the_others_are_idle() {
    for Case { spec, attempts } in cases().step_by(3) {
        let can_wait = super::algorithm(&spec).keys.iter().any(|key| key.name() == "max_wait");
        let wait = if can_wait && !spec.contains("max_wait") { " max_wait=1h" } else { "" };
        let mut members = zone(&[&spec, &format!("{spec}{wait}")]).unwrap();
        let (mut states, mut alone) = (members.pop().unwrap(), build(&spec));
        states.copy_limit(&*members[0]);
        for Attempt { arrived: now, cost, .. } in attempts {
            assert_eq!(states.decide(0, now, cost), alone.decide(0, now, cost), "{spec} at {now}");
        }
    }
}

#[test]
fn keys_with_their_own_limits_decide_as_limiters_of_their_own() {
    for Case { spec, attempts } in cases().step_by(3) {
        let limiters = [(1, 1), (2, 7), (3, 2)].map(|(factor, size)| {
            let mut config = config(&spec).unwrap();
            config.limit = config.limit.times(factor);
            let has_size = config.values().iter().any(|(key, _)| ["burst", "queue"].contains(key));
            assert_eq!(config.set_size(size).is_ok(), has_size, "{spec}");
            config.build(Nanos::ZERO).unwrap()
        });
        let (mut states, mut own) =
            (limiters[0].boxed_clone(), limiters.each_ref().map(|it| it.fork(0)));
        for (Attempt { arrived: now, cost, .. }, key) in attempts.into_iter().zip((0..3).cycle()) {
            states.copy_limit(&*limiters[key]);
            let verdict = states.decide(key as u32, now, cost);
            assert_eq!(verdict, own[key].decide(0, now, cost), "{spec} at {now}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn time_that_runs_backward() {
    play(&[
        // A level earns nothing then, and earns the same time again afterwards.
        ("token-bucket limit=1/s burst=5 clock=caller", "10s 5 ok, 7s 1 retry 1s, 10s 3 ok, 10s 1 retry 1s"),
        ("token-bucket limit=5/s refill=tick clock=caller", "10s 4 ok, 9s 1 ok, 9s 1 retry 1s, 10s 5 ok"),
        // A deadline only looks further off.
        ("gcra limit=1/s burst=5 clock=caller", "10s 3 ok, 7s 1 retry 2s, 10s 2 ok, 10s 1 retry 1s"),
        // Windows and nginx count the attempt at the key's latest time.
        ("fixed-window limit=2/10s clock=caller", "10s 1 ok, 9s 1 ok, 9s 1 retry 11s, 10s 1 retry 10s"),
        ("sliding-log limit=2/10s clock=caller", "10s 1 ok, 7s 1 ok, 17s 1 retry 3s"),
        ("sliding-counter limit=2/10s clock=caller", "10s 2 ok, 9s 1 retry 11.000000001s"),
        ("nginx limit=1/s burst=1 nodelay=true clock=caller", "10s 1 ok, 7s 1 ok, 10s 1 retry 1s"),
    ]);
}

#[test]
fn a_window_takes_times_in_any_order_as_if_each_were_the_latest() {
    for (seed, Case { spec, attempts }) in (0..).zip(cases()) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut skewed, mut ordered) = (with_caller_clock(build(&spec)), build(&spec));
        let (period, mut latest) = (super::limit(&spec).period(), Nanos::ZERO);
        for Attempt { arrived, cost, .. } in attempts {
            let now = arrived - period * random.random_range(0..3);
            latest = latest.max(now);
            let (verdict, quota) = (skewed.decide(0, now, cost), skewed.quota(0, now));
            assert!(quota.remaining <= quota.limit, "{spec} at {now}");
            if super::is_window(&spec) {
                assert_eq!(verdict, ordered.decide(0, latest, cost), "{spec} at {now}");
            }
            if let (Verdict::Reject, Some(retry)) = (verdict, skewed.retry_after(0, now, cost)) {
                let later = skewed.check(0, now + retry.exact, cost);
                assert_ne!(later, Verdict::Reject, "{spec} at {now}");
            }
        }
    }
}

#[test]
fn each_instance_evicts_its_least_recently_used_key() {
    for max_keys in 1..6 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(max_keys);
        let (mut recent, mut lists) = (RecentKeys::new(max_keys), [Vec::new(), Vec::new()]);
        for _ in 0..500 {
            let slot = random.random_range(0..14);
            let list = &mut lists[slot as usize % 2];
            list.retain(|&other| other != slot);
            list.push(slot);
            let evicted = (list.len() as u64 > max_keys).then(|| list.remove(0));
            assert_eq!(recent.touch(slot % 2, slot), evicted);
        }
    }
}
