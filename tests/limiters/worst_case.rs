//! The search for the worst case, against known figures and against trying everything.

use std::collections::BTreeMap;

use rlsim::lab::worst_case::{WorstCase, search};
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::limiter::{KeyedLimiter, Snapshot, Verdict};

use super::{VARIANTS, algorithm, build, limit, peak};

/// Searches, and checks that the witness gives the figure through round-robin replicas.
fn proven(spec: &str, span: Nanos, replicas: u32) -> u64 {
    let found: WorstCase = search(&*build(spec), limit(spec), span, replicas).unwrap();
    let mut instances: Vec<_> = (0..replicas).map(|_| build(spec)).collect();
    let replay = |(index, (now, cost)): (usize, (Nanos, Cost))| match instances
        [index % replicas as usize]
        .decide(0, now, cost)
    {
        Verdict::Allow(delay) => (now + delay, cost.count()),
        Verdict::Reject if index == 0 => (now, 0),
        Verdict::Reject => panic!("{spec}: the witness is rejected at {now}"),
    };
    let departures: Vec<_> = found.witness().enumerate().map(replay).collect();
    assert!(found.witness().is_sorted(), "{spec}");
    assert_eq!(peak(&departures, span), found.peak, "{spec} in {span}");
    let inside = departures.iter().filter(|(at, _)| (found.from..found.from + span).contains(at));
    assert_eq!(inside.map(|(_, cost)| cost).sum::<u64>(), found.peak, "{spec} in {span}");
    found.peak
}

#[test]
fn figures_at_100_a_minute() {
    for (variant, in_two_seconds, in_a_minute) in [
        ("fixed-window", 200, 200),
        ("fixed-window anchor=first", 199, 199),
        ("sliding-log", 100, 100),
        ("sliding-counter", 104, 200),
        ("sliding-buckets", 100, 200),
        ("token-bucket", 103, 199),
        ("token-bucket initial=empty max_wait=forever", 103, 199),
        ("token-bucket refill=tick", 200, 200),
        ("gcra", 103, 199),
        ("leaky-bucket", 4, 100),
        ("nginx", 4, 100),
        ("nginx burst=99 nodelay=true", 103, 199),
        ("guava", 5, 102),
        ("guava warmup=5m", 4, 100),
        ("guava warmup=5m max_wait=forever", 4, 100),
    ] {
        let spec = format!("{variant} limit=100/m");
        let found = [Nanos::seconds(2), Nanos::MINUTE].map(|span| proven(&spec, span, 1));
        assert_eq!(found, [in_two_seconds, in_a_minute], "{spec}");
    }
}

#[test]
fn replicas_multiply_the_figure() {
    assert_eq!(proven("fixed-window limit=10/m anchor=first", Nanos::SECOND, 3), 57);
    assert_eq!(proven("leaky-bucket limit=10/s", Nanos::SECOND, 4), 40);
}

#[test]
fn extreme_limits_and_spans_are_answered_or_refused() {
    assert_eq!(proven("fixed-window limit=1/100y", Nanos::MILLISECOND, 1), 2);
    assert_eq!(proven("gcra limit=1/100y max_wait=forever", Nanos::LONGEST, 1), 3);
    assert_eq!(proven("sliding-log limit=1/h", Nanos::DAY * 7, 1), 168);
    for (span, replicas, cause) in [
        (Nanos::DAY, 1, "20,000,000"),
        (Nanos::ZERO, 1, "above zero"),
        (Nanos(1), 0, "one replica"),
    ] {
        let spec = "gcra limit=1000000/s";
        let error = search(&*build(spec), limit(spec), span, replicas).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

/// The most that leaves in `[from, from + span)`, over every way to send any number of requests
/// at each of `instants`. Ways that lead to the same state are followed once.
fn exhaustive(spec: &str, instants: &[Nanos], from: Nanos, span: Nanos) -> u64 {
    let mut ways: Vec<(Box<dyn KeyedLimiter>, u64)> = vec![(build(spec), 0)];
    for &now in instants.iter().take_while(|&&now| now < from + span) {
        let mut next: BTreeMap<_, (Box<dyn KeyedLimiter>, u64)> = BTreeMap::new();
        for (mut limiter, mut count) in ways {
            let mut is_open = true;
            loop {
                let way =
                    next.entry(state(spec, &*limiter, now)).or_insert((limiter.boxed_clone(), 0));
                way.1 = way.1.max(count);
                if !is_open {
                    break;
                }
                match limiter.decide(0, now, Cost::ONE) {
                    Verdict::Allow(delay) => {
                        count += u64::from((from..from + span).contains(&(now + delay)));
                    }
                    Verdict::Reject => is_open = false,
                }
            }
        }
        ways = next.into_values().collect();
    }
    ways.iter().map(|way| way.1).max().unwrap()
}

/// Tells apart the states of a key that are not alike from `now` on. A window's is known by when
/// each unit stops counting, which leaves out the running totals that never repeat.
fn state(spec: &str, limiter: &dyn KeyedLimiter, now: Nanos) -> String {
    let retry = |cost| limiter.retry_after(0, now, Cost(cost)).map(|retry| retry.exact.0);
    if has_many_states(spec) {
        let mut drained = limiter.fork(0);
        drained.commit(0, now, Cost(9));
        let (phase, expires) = (drained.quota(0, now).reset, limiter.expires(0).max(now));
        let next = [1, 2, 3].map(|cost| (limiter.check(0, now, Cost(cost)), retry(cost)));
        // A log's snapshot shows only its oldest entry, so later snapshots reveal the others.
        let used = |ahead| match limiter.snapshot(0, now + Nanos(ahead)) {
            Snapshot::Log { used, .. } => char::from_digit(used as u32, 36),
            _ => None,
        };
        let later = String::from_iter((1..20).map_while(used));
        format!("{:?}{later}", (limiter.snapshot(0, now), phase, expires, next))
    } else if super::is_window(spec) {
        format!("{:?}", [1, 2, 3].map(retry))
    } else {
        format!("{limiter:?}")
    }
}

/// Whether a key also remembers a time of its own, or attempts that wait.
fn has_many_states(spec: &str) -> bool {
    let is_anchored = spec.starts_with("sliding") && spec.contains("anchor");
    let has_times = ["expire", "resolution"].iter().any(|key| spec.contains(key));
    is_anchored || has_times || super::keeps_phase(spec) || super::is_waiting_window(spec)
}

/// Every nanosecond is tried, and spans that start anywhere in a period.
#[test]
fn the_search_equals_exhaustive_search() {
    let instants: Vec<_> = (0..50).map(Nanos).collect();
    for variant in VARIANTS.iter().filter(|variant| algorithm(variant).in_all) {
        let (rates, is_large) = (["3/5ns", "1/4ns", "2/6ns"], has_many_states(variant));
        for rate in &rates[..if is_large { 1 } else { 3 }] {
            let spec = format!("{} limit={rate}", variant.replace('#', "ns"));
            let period = limit(&spec).period().0;
            let periods = [("empty", 5), ("initial", 2)].into_iter().find(|it| spec.contains(it.0));
            let rested = period * periods.map_or(1, |it| it.1);
            let spans = [2, period + 2, 1, period, 2 * period + 1].map(Nanos);
            for &span in &spans[..if is_large { 2 } else { 5 }] {
                let starts = (rested..rested + period).map(Nanos);
                let most = starts.map(|from| exhaustive(&spec, &instants, from, span)).max();
                assert_eq!(Some(proven(&spec, span, 1)), most, "{spec} in {span}");
            }
        }
    }
}

/// These count in seconds, so the first and last nanosecond of each quarter second are tried.
#[test]
fn the_search_equals_exhaustive_search_for_nginx_and_guava() {
    let quarter = |index: u64| Nanos::millis(250 * index);
    for variant in VARIANTS.iter().filter(|variant| !algorithm(variant).in_all) {
        let is_nginx = variant.starts_with("nginx");
        let offsets: &[u64] = if is_nginx { &[0, 999_999] } else { &[0] };
        let around = |index| offsets.iter().map(move |&offset| quarter(index) + Nanos(offset));
        let instants: Vec<_> = (0..20).flat_map(around).collect();
        for rate in ["1/s", "2/s"] {
            let spec =
                format!("{} limit={rate}", variant.replace("16#", "2s").replace('#', "00ms"));
            for span in [Nanos(1), quarter(1), quarter(4), quarter(4) + Nanos(1), quarter(7)] {
                let starts = (8..13).flat_map(around);
                let most = starts.map(|from| exhaustive(&spec, &instants, from, span)).max();
                assert_eq!(Some(proven(&spec, span, 1)), most, "{spec} in {span}");
            }
        }
    }
}
