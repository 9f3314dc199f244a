//! The largest and smallest values. Tests are built with overflow checks.

use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::limiter::{KeyedLimiter, Verdict};

use super::{VARIANTS, build, is_adjustable, is_waiting_window, limit, try_build};

const EXTREMES: &[&str] = &[
    "sliding-buckets buckets=1000000",
    "token-bucket burst=1000000000000 max_wait=forever",
    "token-bucket burst=1000000000000 initial=empty refill=whole max_wait=250y",
    "token-bucket burst=1000000000000 refill=tick max_wait=forever",
    "token-bucket initial=1000000000000 max_wait=forever max_queued=1000000000000 oversize=true",
    "sliding-log max_wait=forever",
    "sliding-counter anchor=first max_wait=forever expire=250y resolution=250y",
    "leaky-bucket queue=1000000000000",
    "nginx burst=1000000000000",
    "guava max_wait=forever",
    "guava warmup=250y max_wait=forever",
    "guava warmup=1ns max_wait=250y",
];

const LIMITS: &[&str] = &[
    "1/100y",
    "0.000001/250y",
    "1/1000s",
    "1/1ns",
    "1000000000/s",
    "1000000000000/s",
    "1000000000000/1ns",
    "1000000000000/250y",
];

/// Asks all that can be asked, and holds the answers against each other.
fn exercise(limiter: &mut dyn KeyedLimiter, now: Nanos, spec: &str) {
    for cost in [1, 0, u32::MAX, 1].map(Cost) {
        let quota = limiter.quota(0, now);
        let has_room = match limiter.check(0, now, Cost::ONE) {
            Verdict::Allow(delay) => delay == Nanos::ZERO || !is_waiting_window(spec),
            Verdict::Reject => false,
        };
        assert!(quota.remaining <= quota.limit, "{spec} at {now}");
        // The general window lets nothing leave at the end of time, 584 years in.
        let is_general = is_waiting_window(spec) || spec.contains("count_rejected");
        if now <= Nanos::LONGEST || !is_general {
            assert_eq!(quota.remaining > 0, has_room, "{spec} at {now}");
        }
        if limiter.decide(0, now, cost) == Verdict::Reject
            && let Some(retry) = limiter.retry_after(0, now, cost)
        {
            assert_ne!(
                limiter.check(0, now + retry.exact, cost),
                Verdict::Reject,
                "{spec} at {now}"
            );
        }
        assert!(limiter.expires(0) == Nanos::ZERO || limiter.bytes(0) > 0, "{spec} at {now}");
    }
    limiter.commit(0, now, Cost(u32::MAX));
    let receipt = limiter.receipt(0, now);
    limiter.settle(0, now, receipt, Cost(u32::MAX), Cost(0));
    limiter.settle(0, now, receipt, Cost(0), Cost(u32::MAX));
    assert!(limiter.max_cost() > 0, "{spec}");
}

#[test]
fn extreme_settings_times_and_costs_give_consistent_answers() {
    let times = [0, 1, Nanos::DAY.0, Nanos::LONGEST.0, u64::MAX - 1, u64::MAX].map(Nanos);
    let specs = VARIANTS.iter().chain(EXTREMES).flat_map(|variant| {
        let spec = move |limit| format!("{} limit={limit} epoch=230y", variant.replace('#', "s"));
        LIMITS.iter().map(spec)
    });
    for spec in specs {
        let Ok(fresh) = try_build(&spec) else {
            assert!(spec.starts_with("nginx") || !limit(&spec).is_whole(), "{spec}");
            continue;
        };
        let period = limit(&spec).period();
        let moves =
            [(Rate::new(Rate::MAX_COUNT, period), 3), (Rate::nearest(0.0, period), u32::MAX)];
        let (mut fixed, mut moving) = (fresh.boxed_clone(), fresh.boxed_clone());
        for (now, (rate, shares)) in times.into_iter().zip(moves.into_iter().cycle()) {
            exercise(&mut *fresh.boxed_clone(), now, &spec);
            exercise(&mut *fixed, now, &spec);
            if is_adjustable(&spec) {
                moving.set_limit(now, rate, shares);
                exercise(&mut *moving, now, &spec);
            }
        }
    }
}

#[test]
fn the_deepest_debt_is_never_paid() {
    for spec in ["gcra limit=1/250y max_wait=forever", "guava limit=1/250y warmup=1s"] {
        let mut limiter = build(spec);
        (0..20_000).for_each(|_| limiter.commit(0, Nanos::ZERO, Cost(u32::MAX)));
        assert_eq!(limiter.decide(0, Nanos::LONGEST, Cost::ONE), Verdict::Reject, "{spec}");
        assert_eq!(limiter.retry_after(0, Nanos::LONGEST, Cost::ONE), None, "{spec}");
    }
}

#[test]
fn a_flood_of_counted_rejections_keeps_exact_retry_times() {
    let mut log = build("sliding-log limit=3/d count_rejected=true");
    let allowed = (0..10_000).filter(|&at| log.decide(0, Nanos(at), Cost::ONE) != Verdict::Reject);
    assert_eq!(allowed.count(), 3);
    assert_eq!(log.retry_after(0, Nanos(9_999), Cost::ONE).unwrap().exact, Nanos::DAY - Nanos(2));
}

#[test]
fn a_limit_that_is_set_every_second_does_not_drift() {
    let mut bucket = build("token-bucket limit=10/s burst=1000000 initial=empty");
    for second in 0..3_600 {
        let (count, shares) = [(10, 3), (20, 6)][second as usize % 2];
        bucket.set_limit(Nanos::seconds(second), Rate::new(count, Nanos::SECOND), shares);
    }
    assert_eq!(bucket.quota(0, Nanos::HOUR).remaining, 12_000);
}
