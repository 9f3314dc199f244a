//! A snapshot tells what the limiter will decide.

use rlsim_base::units::{Cost, Nanos};
use rlsim_model::limiter::{KeyedLimiter, Snapshot, Verdict};

use super::properties::after_each_decision;
use super::{build, limit};

/// Whether `amount` is at most `bound`, or `None` if they differ only by rounding.
fn at_most(amount: f64, bound: f64) -> Option<bool> {
    (amount == bound || (amount - bound).abs() > 1e-6).then_some(amount <= bound)
}

/// Whether an attempt passes without delay, as far as its snapshot tells.
fn passes_at_once(snapshot: &Snapshot, now: Nanos, cost: u64) -> Option<bool> {
    match *snapshot {
        Snapshot::Tokens { level, capacity } => {
            assert!(level <= capacity);
            at_most(cost as f64, level)
        }
        Snapshot::Meter { level, capacity } => at_most(level + cost as f64, capacity),
        // nginx rounds a wait of under a millisecond down to none.
        Snapshot::Queue { length, undelayed, .. }
            if (0.0005..0.02).contains(&(length - undelayed)) =>
        {
            None
        }
        Snapshot::Queue { length, capacity, undelayed } => at_most(length, undelayed.min(capacity)),
        Snapshot::Permits { stored, capacity, next_free } => {
            assert!((0.0..=capacity).contains(&stored) && next_free >= now);
            Some(next_free == now)
        }
        Snapshot::Window { ref span, used, limit } => {
            assert!(span.as_ref().map_or(used == 0, |span| span.contains(&now)));
            Some(used + cost <= limit)
        }
        Snapshot::Log { start, oldest, used, limit } => {
            assert!(oldest.map_or(used == 0, |time| (start..=now).contains(&time)));
            Some(used + cost <= limit)
        }
        Snapshot::WeightedWindows { ref span, current, previous, weight, limit } => {
            assert!(span.contains(&now));
            Some((previous as f64 * weight + 1e-12) as u64 + current + cost <= limit)
        }
    }
}

#[test]
fn a_snapshot_agrees_with_the_next_decision() {
    after_each_decision(|limiter, attempt, _, case| {
        // Where a token takes a few nanoseconds, rounding a wait down is worth a part of a token.
        let spec = case.split(',').next().unwrap();
        let rounds = limit(spec).period().0 < 100;
        for later in [0, 1, 3, 150_000_000, 900_000_000] {
            let (now, cost) = (attempt.arrived + Nanos(later), attempt.cost);
            let (snapshot, verdict) = (limiter.snapshot(0, now), limiter.check(0, now, cost));
            let is_level = matches!(
                snapshot,
                Snapshot::Tokens { .. } | Snapshot::Meter { .. } | Snapshot::Queue { .. }
            );
            let has_waiters = super::is_waiting_window(spec)
                && limiter.check(0, now, Cost(0)) != Verdict::Allow(Nanos::ZERO);
            match passes_at_once(&snapshot, now, cost.count()) {
                // The snapshot does not show those that wait, whom a newcomer may not overtake.
                Some(true) if has_waiters => {}
                Some(false) if rounds && is_level => {}
                Some(passes) => {
                    assert_eq!(
                        verdict == Verdict::Allow(Nanos::ZERO),
                        passes,
                        "{case}: {snapshot:?}"
                    );
                }
                None => {}
            }
            if let Snapshot::Queue { length, capacity, .. } = snapshot
                && let Some(fits) = at_most(length, capacity).filter(|&fits| fits || !rounds)
            {
                assert_eq!(verdict != Verdict::Reject, fits, "{case}: {snapshot:?}");
            }
        }
    });
}

#[test]
fn each_algorithm_shows_its_own_mechanism() {
    let ms = Nanos::millis;
    let after_three = |limiter: &mut dyn KeyedLimiter| {
        for time in [3000, 3000, 3500] {
            limiter.decide(0, ms(time), Cost::ONE);
        }
        limiter.snapshot(0, ms(5000))
    };
    let log = |start, oldest| Snapshot::Log {
        start: ms(start),
        oldest: Some(ms(oldest)),
        used: 3,
        limit: 4,
    };
    let window =
        |start, used| Snapshot::Window { span: Some(ms(start)..ms(start + 4000)), used, limit: 4 };
    let (span, capacity) = (ms(4000)..ms(8000), 4.0);
    for (spec, wanted) in [
        ("fixed-window", window(4000, 0)),
        ("fixed-window anchor=first", window(3000, 3)),
        ("fixed-window anchor=created", window(3000, 3)),
        (
            "fixed-window anchor=created expire=1s",
            Snapshot::Window { span: None, used: 0, limit: 4 },
        ),
        ("sliding-buckets buckets=2 anchor=first", log(3000, 3000)),
        ("sliding-log", log(1000, 3000)),
        ("sliding-buckets buckets=2", log(2000, 2000)),
        (
            "sliding-counter",
            Snapshot::WeightedWindows { span, current: 0, previous: 3, weight: 0.75, limit: 4 },
        ),
        ("token-bucket", Snapshot::Tokens { level: 3.0, capacity }),
        ("gcra", Snapshot::Tokens { level: 3.0, capacity }),
        ("leaky-bucket mode=meter", Snapshot::Meter { level: 1.0, capacity }),
        ("leaky-bucket", Snapshot::Queue { length: 1.0, capacity, undelayed: 0.0 }),
        ("nginx burst=4 delay=2", Snapshot::Queue { length: 1.0, capacity, undelayed: 2.0 }),
        ("guava", Snapshot::Permits { stored: 1.0, capacity: 1.0, next_free: ms(5000) }),
        ("guava warmup=4s", Snapshot::Permits { stored: 3.0, capacity, next_free: ms(5500) }),
    ] {
        assert_eq!(after_three(&mut *build(&format!("{spec} limit=4/4s"))), wanted, "{spec}");
    }
}

#[test]
fn an_attempt_that_waits_shows_from_when_it_leaves() {
    let (mut limiter, s) = (build("sliding-log limit=2/4s max_wait=forever"), Nanos::seconds);
    (0..5).for_each(|_| _ = limiter.decide(0, s(5), Cost::ONE));
    for (now, oldest, used) in [(8, 5, 2), (9, 9, 2), (14, 13, 1)] {
        let wanted = Snapshot::Log { start: s(now - 4), oldest: Some(s(oldest)), used, limit: 2 };
        assert_eq!(limiter.snapshot(0, s(now)), wanted);
    }
}
