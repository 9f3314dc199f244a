//! What holds for every algorithm and option, on seeded random traffic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::attempt::Attempt;
use rlsim_model::decision::Decision;
use rlsim_model::limiter::{ALGORITHMS, KeyedLimiter, LimiterConfig, Mode, Verdict};

use super::model::Model;
use super::{VARIANTS, algorithm, build, limit, peak, table};

const NANO: Nanos = Nanos(1);

pub struct Case {
    pub spec: String,
    pub attempts: Vec<Attempt>,
}

/// Each variant at small limits. Time moves in steps that often hit an edge or just miss one.
/// Periods of a few nanoseconds bring out rounding, but mean nothing to nginx and Guava.
pub fn cases() -> impl Iterator<Item = Case> {
    VARIANTS.iter().flat_map(|variant| (0..12).map(move |seed| case(variant, seed)))
}

fn case(variant: &str, seed: u64) -> Case {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let is_fine = seed.is_multiple_of(2) && algorithm(variant).in_all;
    let (unit, zeros) = if is_fine { (1, "ns") } else { (100_000_000, "00ms") };
    let (count, period) = (random.random_range(1..8), random.random_range(4..25));
    let epoch = random.random_range(0..3) * 7;
    let spec = format!("{variant} limit={count}/{period}# epoch={epoch}#").replace('#', zeros);
    let mut step = 0;
    let mut attempts: Vec<_> = (0..120)
        .map(|_| {
            let longest = [0, 0, 0, 1, 1, 2, 4, period * 2][random.random_range(0..8)];
            step += random.random_range(0..=longest);
            let now = Nanos(step * unit + [0, 1, 1, 2][random.random_range(0..4)]) - NANO;
            let cost = Cost([1, 1, 1, 1, 1, 2, 3, 8][random.random_range(0..8)]);
            Attempt { arrived: now, cost, ..Attempt::default() }
        })
        .collect();
    attempts.sort_by_key(|attempt| attempt.arrived);
    Case { spec, attempts }
}

/// Calls `inspect` after each decision of each case. Where it can, the limit moves now and then,
/// and some attempts overdraw the key.
pub fn after_each_decision(inspect: impl Fn(&dyn KeyedLimiter, Attempt, Verdict, &str)) {
    for Case { spec, attempts } in cases() {
        let (mut limiter, period) = (build(&spec), limit(&spec).period());
        let is_adjustable = super::is_adjustable(&spec);
        for (index, &attempt) in attempts.iter().enumerate() {
            if index > 60 && index % 20 == 0 && is_adjustable {
                let moved = Rate::nearest((attempt.arrived.0 % 23 + 3) as f64 / 2.0, period);
                limiter.set_limit(attempt.arrived, moved, index as u32 / 20 - 2);
            }
            if index % 31 == 30 {
                limiter.commit(0, attempt.arrived, Cost(9));
            }
            let verdict = limiter.decide(0, attempt.arrived, attempt.cost);
            inspect(
                &*limiter,
                attempt,
                verdict,
                &format!("{spec}, attempt {index} at {}", attempt.arrived),
            );
        }
    }
}

/// How many attempts of cost 1 pass at `now`, one after another. On a window, they may not wait.
fn passing(limiter: &dyn KeyedLimiter, spec: &str, now: Nanos) -> u64 {
    let (mut copy, may_wait) = (limiter.fork(0), !super::is_window(spec));
    let passes = |verdict| matches!(verdict, Verdict::Allow(wait) if may_wait || wait.0 == 0);
    (0..).take_while(|_| passes(copy.decide(0, now, Cost::ONE))).count() as u64
}

#[test]
fn every_algorithm_and_key_has_a_variant() {
    for algorithm in ALGORITHMS {
        let own = || VARIANTS.iter().map(|spec| (super::algorithm(spec).name, table(spec)));
        let own = || own().filter(|(name, _)| *name == algorithm.name);
        assert!(own().next().is_some(), "add {} to VARIANTS", algorithm.name);
        for key in algorithm.keys.iter().map(|key| key.name()) {
            assert!(own().any(|(_, table)| table.get(key).is_some()), "{} {key}", algorithm.name);
        }
    }
}

#[test]
fn decisions_match_a_naive_model() {
    for Case { spec, attempts } in cases() {
        let (mut limiter, mut model) = (build(&spec), Model::new(&spec));
        // The model's warm-up curve keeps fractions of a nanosecond, so stay clear of its edges.
        let is_curved = spec.contains("warmup=16");
        for Attempt { arrived: now, cost, .. } in attempts {
            let wait = limiter.retry_after(0, now - Nanos(50), cost).map(|retry| retry.exact);
            if is_curved && wait.is_some_and(|wait| (1..100).contains(&wait.0)) {
                continue;
            }
            match (limiter.decide(0, now, cost), model.decide(now, cost.0)) {
                (Verdict::Allow(ours), Verdict::Allow(naive)) if is_curved => {
                    assert!(ours.0.abs_diff(naive.0) < 20, "{spec} at {now}: {ours} or {naive}");
                }
                (ours, naive) => assert_eq!(ours, naive, "{spec} at {now}"),
            }
        }
    }
}

#[test]
fn deciding_is_checking_then_committing_alone_or_in_a_batch() {
    for Case { spec, mut attempts } in cases() {
        attempts
            .iter_mut()
            .zip([0, 5, 0].into_iter().cycle())
            .for_each(|(attempt, slot)| attempt.slot = slot);
        let (mut batched, mut stepwise) = (build(&spec), build(&spec));
        batched.decide_each(&mut attempts, Nanos::ZERO, Mode::Decide);
        for Attempt { arrived: now, slot, cost, decision, .. } in attempts {
            let verdict = stepwise.check(slot, now, cost);
            assert_eq!(Decision::from(verdict), decision, "{spec} at {now}");
            match verdict {
                Verdict::Allow(delay) => {
                    assert!(delay == Nanos::ZERO || stepwise.delays(), "{spec}");
                    stepwise.commit(slot, now, cost);
                }
                Verdict::Reject => stepwise.record_rejection(slot, now, cost),
            }
        }
    }
}

/// The guarantee that the docs give: the most that leaves in `span`, at cost 1.
fn bound(spec: &str, span: Nanos) -> u64 {
    let (table, limit) = (table(spec), limit(spec));
    let (count, period) = (limit.floor(), limit.period().0);
    let number = |key, default: u64| table.read_or(key, Some(default as i64)).unwrap() as u64;
    let (periods, earned) = (span.0.div_ceil(period), (span.0 * count).div_ceil(period));
    match algorithm(spec).name {
        "sliding-log" => count * periods,
        "fixed-window" | "sliding-counter" | "sliding-buckets" => count * (periods + 1),
        "token-bucket" if spec.contains("tick") => number("burst", count) + count * periods,
        "token-bucket" | "gcra" => number("burst", count) + earned - 1,
        "leaky-bucket" if spec.contains("meter") => number("queue", count) + earned - 1,
        "leaky-bucket" => earned,
        "nginx" => {
            let at_once = if spec.contains("nodelay") { "burst" } else { "delay" };
            number(at_once, 0) + ((span.0 + 2_000_000) * count).div_ceil(period)
        }
        "guava" if spec.contains("warmup") => earned,
        "guava" => ((span + Nanos::SECOND).0 * count).div_ceil(period),
        other => panic!("{other} has no bound"),
    }
}

/// So a window that waits never passes more than one that rejects may. A key that is forgotten
/// early has no such bound, and one whose window is cut short has one more window in a span.
#[test]
fn each_bound_holds_in_any_span() {
    let has_bound =
        |case: &Case| !case.spec.contains("expire") && !case.spec.contains("resolution");
    for Case { spec, attempts } in cases().filter(has_bound) {
        let (mut limiter, period) = (build(&spec), limit(&spec).period());
        let times = attempts.iter().flat_map(|attempt| [attempt.arrived; 2]).take(160);
        let departures: Vec<_> = times
            .filter_map(|now| match limiter.decide(0, now, Cost::ONE) {
                Verdict::Allow(delay) => Some((now + delay, 1)),
                Verdict::Reject => None,
            })
            .collect();
        for span in [NANO, Nanos(period.0 / 3), period, period + NANO, period * 3] {
            assert!(peak(&departures, span) <= bound(&spec, span), "{spec} in {span}");
        }
    }
}

#[test]
fn a_window_that_rejects_passes_all_that_leaves_one_that_waits() {
    for Case { spec, attempts } in cases().filter(|case| super::is_waiting_window(&case.spec)) {
        let keeps = |option: &&str| !option.starts_with("max_") && !option.starts_with("count_");
        let rejecting = Vec::from_iter(spec.split(' ').filter(keeps)).join(" ");
        let (mut waiting, mut rejecting) = (build(&spec), build(&rejecting));
        rejecting.touch(0, attempts[0].arrived);
        let mut last = Nanos::ZERO;
        for Attempt { arrived: now, cost, .. } in attempts {
            let Verdict::Allow(delay) = waiting.decide(0, now, cost) else { continue };
            assert!(std::mem::replace(&mut last, now + delay) <= last, "{spec} at {now}");
            assert_eq!(
                rejecting.decide(0, last, cost),
                Verdict::Allow(Nanos::ZERO),
                "{spec} at {now}"
            );
        }
    }
}

#[test]
fn waiting_the_retry_time_succeeds_and_a_nanosecond_less_does_not() {
    after_each_decision(|limiter, Attempt { arrived: now, cost, .. }, verdict, case| {
        let passes = |wait| limiter.check(0, now + wait, cost) != Verdict::Reject;
        match limiter.retry_after(0, now, cost) {
            _ if verdict != Verdict::Reject => {}
            Some(retry) => {
                assert!(passes(retry.exact) && !passes(retry.exact - NANO), "{case}: {retry:?}");
                let overhang = Nanos(case.contains("closed").into());
                assert_eq!(retry.reported() + overhang, retry.exact, "{case}");
            }
            None => assert!(!passes(Nanos::DAY), "{case}"),
        }
    });
}

#[test]
fn the_quota_is_what_really_passes() {
    after_each_decision(|limiter, Attempt { arrived: now, .. }, _, case| {
        let quota = limiter.quota(0, now);
        assert_eq!(quota.remaining, passing(limiter, case, now), "{case}");
        assert!(quota.remaining <= quota.limit, "{case}");
        assert_eq!(quota.reset == Nanos::ZERO, quota.remaining == quota.limit, "{case}");
        // What a wait can borrow from coming ticks depends on how near they are.
        if quota.reset > Nanos::ZERO && !(case.contains("tick") && case.contains("max_wait")) {
            let restored = now + quota.reset;
            assert!(passing(limiter, case, restored) >= quota.limit, "{case}: {quota:?}");
            assert!(passing(limiter, case, restored - NANO) < quota.limit, "{case}: {quota:?}");
            if !case.contains("warmup") {
                assert_eq!(passing(limiter, case, now + Nanos::DAY), quota.limit, "{case}");
            }
        }
    });
}

/// All that a key shows from `now` on, when it is drained and tried again at intervals.
fn behaviour(limiter: &dyn KeyedLimiter, slot: u32, now: Nanos) -> Vec<(Verdict, Option<Nanos>)> {
    let mut copy = limiter.boxed_clone();
    let mut now = now;
    let mut attempt = || {
        let verdict = copy.decide(slot, now, Cost::ONE);
        let retry = copy.retry_after(slot, now, Cost::ONE).filter(|_| verdict == Verdict::Reject);
        now += retry.map_or(Nanos::ZERO, |retry| retry.exact);
        (verdict, retry.map(|retry| retry.exact))
    };
    (0..30).map(|_| attempt()).collect()
}

#[test]
fn a_key_is_like_a_new_one_from_when_it_expires() {
    after_each_decision(|limiter, Attempt { arrived: now, .. }, verdict, case| {
        let expiry = limiter.expires(0).max(now);
        if verdict == Verdict::Reject || expiry == Nanos::NEVER {
            assert!(verdict == Verdict::Reject || super::keeps_phase(case), "{case}");
            return;
        }
        assert_eq!(behaviour(limiter, 0, expiry), behaviour(limiter, 1, expiry), "{case}");
        // A nanosecond of warmth, or a fraction of one that a bucket earns, shows too rarely.
        let is_window = super::is_window(case);
        let before = expiry - NANO;
        // A key's own phase may happen to be that of a new key.
        let has_phase = case.contains("anchor=created") || case.contains("anchor=first");
        if is_window && !has_phase || case.contains("nginx") || case.contains("whole") {
            assert_ne!(behaviour(limiter, 0, before), behaviour(limiter, 1, before), "{case}");
        }
    });
}

#[test]
fn a_bucket_expires_as_it_fills() {
    for Case { spec, attempts } in cases().filter(|case| case.spec.starts_with("gcra burst")) {
        let (mut limiter, limit) = (build(&spec), limit(&spec));
        // When the bucket is full, times the count.
        let mut full = 0;
        for Attempt { arrived: now, cost, .. } in attempts {
            if limiter.decide(0, now, cost) != Verdict::Reject {
                full = full.max(now.0 * limit.floor()) + cost.count() * limit.period().0;
            }
            assert_eq!(limiter.expires(0).0, full.div_ceil(limit.floor()), "{spec} at {now}");
        }
    }
}

#[test]
fn resolved_keys_build_the_same_limiter() {
    for Case { spec, attempts } in cases().step_by(5) {
        let mut written = build(&spec);
        let config = LimiterConfig::read(algorithm(&spec), &table(&spec)).unwrap();
        let pairs =
            config.values().into_iter().skip(1).map(|(key, value)| format!("{key}={value} "));
        let basis = &spec[spec.find("limit=").unwrap()..];
        let mut resolved =
            build(&format!("{} {}{basis}", algorithm(&spec).name, pairs.collect::<String>()));
        for Attempt { arrived: now, cost, .. } in attempts {
            assert_eq!(written.decide(0, now, cost), resolved.decide(0, now, cost), "{spec}");
        }
    }
}
