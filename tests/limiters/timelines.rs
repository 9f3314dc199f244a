//! Each option, step by step.

use rlsim_base::units::{Cost, Nanos};
use rlsim_model::limiter::{Receipt, Verdict, with_caller_clock};

use super::{build, try_build};

/// Plays steps of the form `TIME ACTION`, set apart by commas. The actions:
///
/// | Action | Meaning |
/// |---|---|
/// | `COST ok`, `COST waits D` | an attempt passes, at once or after D |
/// | `COST retry D`, `COST never` | it is rejected, and told to return in D or not at all |
/// | `COST charged` | it is committed unchecked |
/// | `keep`, `settle RESERVED COST` | the receipt of the last charge is kept, and used |
/// | `limit RATE SHARES` | the limit moves |
/// | `quota LIMIT REMAINING RESET`, `expires T`, `bytes N` | what the limiter reports |
///
/// A SPEC with `clock=caller` takes times in any order.
pub fn play(timelines: &[(&str, &str)]) {
    for (spec, steps) in timelines {
        let (mut limiter, mut receipt) = (build(spec), Receipt::default());
        if spec.contains("clock=caller") {
            limiter = with_caller_clock(limiter);
        }
        for step in steps.split(',').map(str::trim) {
            let (time, action) = step.split_once(' ').unwrap();
            let now: Nanos = time.parse().unwrap();
            let seen = match action.split(' ').collect::<Vec<_>>()[..] {
                ["limit", rate, shares] => {
                    limiter.set_limit(now, rate.parse().unwrap(), shares.parse().unwrap());
                    continue;
                }
                [cost, "charged"] => {
                    limiter.commit(0, now, Cost(cost.parse().unwrap()));
                    continue;
                }
                ["keep"] => {
                    receipt = limiter.receipt(0, now);
                    continue;
                }
                ["settle", reserved, cost] => {
                    let [reserved, cost] = [reserved, cost].map(|it| Cost(it.parse().unwrap()));
                    limiter.settle(0, now, receipt, reserved, cost);
                    continue;
                }
                ["quota", ..] => {
                    let quota = limiter.quota(0, now);
                    format!("quota {} {} {}", quota.limit, quota.remaining, quota.reset)
                }
                ["expires", _] => format!("expires {}", limiter.expires(0)),
                ["bytes", _] => format!("bytes {}", limiter.bytes(0)),
                [count, ..] => {
                    let cost = Cost(count.parse().unwrap());
                    match (limiter.decide(0, now, cost), limiter.retry_after(0, now, cost)) {
                        (Verdict::Allow(Nanos::ZERO), _) => format!("{count} ok"),
                        (Verdict::Allow(delay), _) => format!("{count} waits {delay}"),
                        (_, Some(retry)) => format!("{count} retry {}", retry.reported()),
                        (_, None) => format!("{count} never"),
                    }
                }
                [] => unreachable!(),
            };
            assert_eq!(seen, action, "{spec} at {time}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn windows() {
    play(&[
        ("fixed-window limit=3/10s", "9s 2 ok, 9s 2 retry 1s, 9s quota 3 1 1s, 9s 1 ok, 10s 3 ok, 10s 4 never, 15s bytes 16"),
        ("fixed-window limit=3/10s epoch=1004s", "5s 3 ok, 5s 1 retry 1s, 6s 3 ok, 6s expires 16s"),
        ("fixed-window limit=3/10s anchor=first", "1s 4 never, 4s 3 ok, 10s 1 retry 4s, 14s 3 ok"),
        ("fixed-window limit=3/10s anchor=first edge=closed", "4s 3 ok, 10s 1 retry 4s, 14s 1 retry 0s, 14s1ns 1 ok"),
        ("fixed-window limit=3/10s edge=closed", "4s 3 ok, 10s 1 retry 0s, 10s1ns 3 ok, 30s 3 ok, 31s 1 retry 9s"),
        ("fixed-window limit=3/10s count_rejected=true", "0s 2 ok, 1s 2 retry 9s, 2s 1 retry 8s, 10s 3 ok"),
        ("sliding-log limit=3/10s", "1s 1 ok, 4s 2 ok, 5s bytes 24, 5s 1 retry 6s, 5s 2 retry 9s, 11s 1 ok, 11s quota 3 0 10s"),
        ("sliding-log limit=3/10s edge=closed", "1s 3 ok, 11s 1 retry 0s, 11s1ns 3 ok"),
        ("sliding-log limit=2/10s count_rejected=true", "0s 2 ok, 5s 1 retry 5s, 6s 1 retry 9s, 10s 1 retry 6s, 16s 1 ok"),
        ("sliding-counter limit=4/10s", "9s 4 ok, 10s 1 retry 1ns, 15s quota 4 2 2.500000001s, 15s 2 ok, 15s 2 retry 2.500000001s, 30s 4 ok"),
        ("sliding-buckets limit=3/10s", "1.9s 1 ok, 2s 1 ok, 2.5s 1 ok, 3s bytes 32, 3s 1 retry 8s, 11s 1 ok, 11s 1 retry 1s"),
        ("sliding-buckets limit=1/s buckets=3", "0.5s 1 ok, 1s 1 retry 333.333334ms"),
    ]);
}

#[test]
#[rustfmt::skip]
fn buckets() {
    play(&[
        ("token-bucket limit=2/s", "0s 3 never, 0s 2 ok, 0s 1 retry 500ms, 0.75s quota 2 1 250ms, 0.75s 1 ok, 1s 1 ok, 1s expires 2s"),
        ("token-bucket limit=0.8/s", "0s 1 ok, 0s 1 retry 1.25s"),
        ("token-bucket limit=3/s burst=1", "0s 1 ok, 333333333ns 1 ok, 666666666ns 1 ok, 999999999ns 1 retry 1ns"),
        ("token-bucket limit=2/s initial=empty", "0s 1 retry 500ms, 0s quota 2 0 1s, 0s expires 0s, 5s 2 ok"),
        ("token-bucket limit=2/s max_wait=1s", "0s quota 4 4 0s, 0s 2 ok, 0s 1 waits 500ms, 0s 2 retry 500ms, 0s 1 waits 1s"),
        ("token-bucket limit=1/h max_wait=forever", "0s 1 ok, 0s 1 waits 1h, 0s 1 waits 2h, 0s 2 never"),
        ("token-bucket limit=2/s refill=whole", "0s 2 ok, 0.9s 1 ok, 1s 1 retry 400ms"),
        ("token-bucket limit=2/s refill=tick", "0.9s 2 ok, 0.9s 1 retry 100ms, 1s 2 ok, 1s expires 2s"),
        ("token-bucket limit=2/10s refill=tick max_wait=15s epoch=7s", "0s 2 ok, 0s 2 waits 3s, 0s 2 waits 13s, 0s 1 retry 8s, 0s quota 6 0 23s"),
        ("token-bucket limit=2.5/s refill=tick", "0s 3 ok, 1s 2 ok, 2s 3 ok"),
        ("gcra limit=2/s burst=3 max_wait=0.5s", "0s 3 ok, 0s 1 waits 500ms, 0s 1 retry 500ms, 0s bytes 8"),
        ("leaky-bucket limit=2/s", "0s quota 3 3 0s, 0s 1 ok, 0s 1 waits 500ms, 0s 9 waits 1s, 0s 1 retry 4.5s, 0s expires 5.5s"),
        ("leaky-bucket limit=2/s queue=0", "0s 1 ok, 0s 1 retry 500ms, 9s 1 ok, 9s 1 retry 500ms"),
        ("leaky-bucket limit=2/s queue=3 mode=meter", "0s 4 never, 0s 3 ok, 0s 1 retry 500ms"),
    ]);
}

#[test]
#[rustfmt::skip]
fn products() {
    play(&[
        ("nginx limit=1r/m", "0s 9 ok, 60s 1 retry 2.5s, 62.5s 1 ok"),
        ("nginx limit=10r/s", "999us 1 ok, 100ms 1 ok, 100ms expires 200ms"),
        ("nginx limit=2r/s burst=2", "0s 1 ok, 0s 1 waits 500ms, 0s quota 3 1 1s, 0s 1 waits 1s, 0s 1 retry 500ms"),
        ("nginx limit=2r/s burst=1 nodelay=true", "0s 1 ok, 0s 1 ok, 0s 1 retry 500ms"),
        ("nginx limit=2r/s burst=2 delay=1", "0s 1 ok, 0s 1 ok, 0s 1 waits 500ms"),
        ("guava limit=2/s", "0s 6 ok, 0s 1 retry 3s, 0s expires 4s, 9s quota 3 3 0s, 9s 2 ok, 9s 1 ok, 9s 1 retry 500ms"),
        ("guava limit=2/s max_wait=forever", "0s 100 ok, 0s 1 waits 50s"),
        ("guava limit=1/s warmup=4s max_wait=5s", "0s 1 ok, 0s 1 waits 2.5s, 0s 1 waits 4s, 0s 1 waits 5s, 0s 1 retry 1s, 0s expires 10s, 10s 1 ok, 10s 1 waits 2.5s"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_overdrawn_key_pays_it_back() {
    play(&[
        ("fixed-window limit=3/10s", "1s 50 charged, 1s quota 3 0 9s, 10s 3 ok"),
        ("sliding-log limit=3/10s", "1s 50 charged, 2s 1 charged, 3s 2 retry 8s, 3s 3 retry 9s"),
        ("sliding-counter limit=3/10s", "1s 30 charged, 1s 1 retry 18.000000001s"),
        ("token-bucket limit=2/s", "0s 10 charged, 0s 1 retry 4.5s"),
        ("nginx limit=2/s", "0s 1 charged, 0s 1 charged, 0s 1 retry 1s"),
    ]);
}

#[test]
#[rustfmt::skip]
fn limits_move_and_split() {
    play(&[
        // A window keeps what it has counted, and its share is rounded down, to at least 1.
        ("sliding-log limit=10/10s", "0s 8 ok, 1s limit 5.9/10s 1, 1s quota 5 0 9s, 2s limit 20/10s 2, 2s 2 ok, 3s limit 2/10s 3, 20s quota 1 1 0s"),
        // A bucket's rate divides exactly, and its burst to at least 1.
        ("token-bucket limit=10/s burst=7", "0s limit 10/s 3, 0s 2 ok, 0s 1 retry 300ms, 1d 2 ok, 1d 2 retry 600ms"),
        ("gcra limit=1/s burst=2", "0s limit 1/s 7, 0s 1 ok, 0s 1 retry 7s, 7s 1 ok"),
        ("leaky-bucket limit=4/s queue=0", "0s limit 4/s 2, 0s 1 ok, 0s 1 retry 500ms"),
        // A burst that was given stays; one that was not follows the limit.
        ("token-bucket limit=10/s burst=5", "1s limit 100/s 1, 1s quota 5 5 0s"),
        ("token-bucket limit=10/s", "0s 1 ok, 1m limit 100/s 1, 1m quota 100 100 0s, 2m limit 2.5/s 1, 2m quota 2 2 0s"),
        // A drained key is neither given tokens by a rise nor put in debt by a fall.
        ("token-bucket limit=10/s", "0s 10 ok, 0.1s limit 100/s 1, 0.1s quota 100 1 990ms"),
        ("token-bucket limit=500/s", "0s 500 ok, 0s limit 50/s 1, 0s 1 retry 20ms"),
        // Debt is in tokens, and is paid at the new rate.
        ("leaky-bucket limit=1/s queue=9", "0s 5 ok, 1s limit 2/s 1, 1s 1 waits 2s"),
        // A tick at the instant of the change brings the new count.
        ("token-bucket limit=2/s refill=tick burst=9 initial=empty", "0s limit 3/s 1, 0s 1 retry 1s, 2s limit 1/s 1, 2s quota 9 4 5s"),
    ]);
}

#[test]
#[rustfmt::skip]
fn attempts_wait_on_windows() {
    play(&[
        ("fixed-window limit=2/s max_wait=2s", "0.5s 2 ok, 0.5s 2 waits 500ms, 0.5s 1 waits 1.5s, 0.5s 2 retry 500ms, 0.5s 3 never, 0.5s quota 2 0 2.5s"),
        ("sliding-log limit=2/s max_wait=forever", "0.5s 2 ok, 0.6s 1 waits 900ms, 0.6s 2 waits 1.9s, 0.6s expires 3.5s"),
        // A small attempt that would fit does not overtake a large one.
        ("sliding-log limit=3/s max_wait=forever", "0s 2 ok, 0s 2 waits 1s, 0s 1 waits 1s"),
        ("sliding-buckets limit=2/s buckets=2 max_wait=1s", "0.7s 2 ok, 0.7s 1 waits 800ms"),
        ("sliding-counter limit=2/s max_wait=1s", "0.7s 2 ok, 0.7s 1 waits 300.000001ms"),
        ("fixed-window limit=2/s max_wait=forever max_queued=3", "0s 2 ok, 0s 2 waits 1s, 0s 2 retry 1s, 0s 1 waits 2s, 1s 2 waits 2s"),
    ]);
}

#[test]
#[rustfmt::skip]
fn keys_have_their_own_periods_and_lifetimes() {
    play(&[
        ("fixed-window limit=1/10s anchor=created", "3s 1 ok, 4s 1 retry 9s, 52s 1 ok, 52s 1 retry 1s"),
        ("fixed-window limit=1/10s anchor=first resolution=1s", "3.9s 1 ok, 4s 1 retry 9s, 15.5s 1 ok, 16s 1 retry 9s"),
        ("sliding-counter limit=2/10s anchor=first count_rejected=true", "3s 2 ok, 12s 1 retry 4.333333334s, 12s expires 23s, 24s 2 ok, 24s expires 44s"),
        ("token-bucket limit=2/10s refill=tick ticks_from=created", "3s 2 ok, 4s 1 retry 9s, 52s 2 ok, 52s 1 retry 1s"),
        ("token-bucket limit=1/s burst=5 initial=2", "1h 2 ok, 1h 1 retry 1s, 2h 5 ok"),
        ("token-bucket limit=4/s refill=tick max_wait=1s oversize=true", "0s 9 never, 0s 7 waits 1s"),
        // A rejected attempt renews the key, unless only a charge does.
        ("fixed-window limit=1/h expire=5s", "0s 1 ok, 4s 1 retry 5s, 8s 1 retry 5s, 8s quota 1 0 5s, 13s 1 ok"),
        ("fixed-window limit=1/h expire=5s expire_from=charge", "0s 1 ok, 4s 1 retry 1s, 5s 1 ok"),
        ("token-bucket limit=1/m burst=3 expire=2s resolution=1s", "0.9s 3 ok, 0.9s expires 2s, 2s 3 ok"),
        // Each attempt comes to a new key, which has nothing.
        ("token-bucket limit=1/m initial=0 expire=2s", "0s 1 never"),
    ]);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (spec, cause) in [
        ("fixed-window limit=0.8/s", "whole count"),
        ("sliding-log limit=2.5/s", "whole count"),
        ("sliding-counter limit=2.5/s", "whole count"),
        ("sliding-buckets limit=2.5/s", "whole count"),
        ("sliding-buckets limit=2/s buckets=0", "from 1"),
        ("token-bucket limit=2/s burst=0", "from 1"),
        ("token-bucket limit=2/s max_wait=always", "not a duration"),
        ("leaky-bucket limit=2/s mode=meter queue=0", "reject everything"),
        ("fixed-window limit=2/s max_queued=3", "unless attempts may wait"),
        ("token-bucket limit=2/s oversize=true", "unless attempts may wait"),
        ("token-bucket limit=2/s ticks_from=created", "needs `refill"),
        ("token-bucket limit=2/s initial=-1", "from 0"),
        ("token-bucket limit=2/s initial=1 split=true", "a clock of its own"),
        ("gcra limit=2/s expire_from=charge", "needs `expire`"),
        ("sliding-log limit=2/s resolution=1s", "has no effect on this layer"),
        ("gcra limit=2/s expire=1s resolution=2s", "before it starts"),
        ("nginx limit=3/h", "down to zero"),
        ("nginx limit=3/s burst=5 nodelay=true delay=2", "exclude each other"),
    ] {
        let error = try_build(spec).unwrap_err();
        assert!(error.message().contains(cause), "{spec}: {error}");
    }
}
