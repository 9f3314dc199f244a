//! Charging the rest of a cost later, and giving a surplus back.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim_base::units::Cost;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::Verdict;

use super::build;
use super::model::Model;
use super::properties::{Case, cases};
use super::timelines::play;

#[test]
#[rustfmt::skip]
fn a_surplus_goes_back_to_where_it_was_taken_from() {
    play(&[
        ("fixed-window limit=10/10s", "1s 8 ok, 1s keep, 5s settle 8 3, 5s quota 10 7 5s"),
        // The window that held it has ended, and the next one gains nothing.
        ("fixed-window limit=10/10s", "9s 8 ok, 9s keep, 10s 10 ok, 11s settle 8 0, 11s 1 retry 9s"),
        ("fixed-window limit=10/10s anchor=first resolution=1s", "1s 8 ok, 1s keep, 21s 10 ok, 22s settle 8 0, 22s 1 retry 9s"),
        ("fixed-window limit=10/h expire=5s", "1s 8 ok, 1s keep, 9s 10 ok, 9s settle 8 0, 9s 1 retry 5s"),
        ("sliding-log limit=10/10s", "1s 2 ok, 2s 6 ok, 2s keep, 3s 2 ok, 4s settle 6 1, 4s 5 ok, 4s 3 retry 8s, 4s 4 retry 9s"),
        ("sliding-counter limit=10/10s", "9s 10 ok, 9s keep, 15s settle 10 4, 15s 8 ok, 15s 1 retry 1ns"),
        ("sliding-log limit=4/10s max_wait=forever", "0s 4 ok, 1s 4 waits 9s, 1s keep, 2s settle 4 1, 2s 3 waits 8s, 2s 1 waits 18s"),
        ("token-bucket limit=1/s burst=10", "0s 8 ok, 0s keep, 6s settle 8 1, 6s quota 10 10 0s, 6s 10 ok, 6s 1 retry 1s"),
        ("nginx limit=1/s", "0s 5 ok, 0s keep, 0s settle 5 0, 0s 1 ok, 0s 1 retry 1s"),
        ("guava limit=1/s warmup=4s", "0s 2 ok, 0s keep, 0s settle 2 1, 0s 1 retry 2.5s"),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_rest_is_charged_when_the_work_ends_even_if_that_overdraws() {
    play(&[
        ("fixed-window limit=10/10s", "9s 1 ok, 9s keep, 11s settle 1 50, 12s 1 retry 8s"),
        ("sliding-log limit=10/10s", "1s 1 ok, 1s keep, 4s settle 1 50, 5s 1 retry 9s"),
        ("token-bucket limit=1/s burst=10", "0s 1 ok, 0s keep, 5s settle 1 31, 5s 1 retry 21s"),
        // Those that wait keep their turns, and later attempts meet the charge.
        ("sliding-log limit=4/10s max_wait=forever", "0s 4 ok, 0s keep, 1s 1 waits 9s, 5s settle 4 7, 6s 1 waits 9s"),
    ]);
}

#[test]
fn settling_matches_a_naive_model() {
    // The model cannot undo what a charge did besides counting, such as opening a window.
    let others = ["nginx", "guava", "whole", "anchor=first", "closed", "expire"];
    let cases = cases().filter(|case| !others.iter().any(|it| case.spec.contains(it)));
    for (seed, Case { spec, attempts }) in (0..).zip(cases) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut limiter, mut model, mut open) = (build(&spec), Model::new(&spec), Vec::new());
        for Attempt { arrived: now, cost, .. } in attempts {
            let verdict = limiter.decide(0, now, cost);
            assert_eq!(verdict, model.decide(now, cost.0), "{spec} at {now}");
            if verdict != Verdict::Reject {
                open.push((limiter.receipt(0, now), model.history.len().saturating_sub(1), cost));
            }
            while !open.is_empty() && random.random_bool(0.2) {
                let (receipt, charge, reserved) = open.remove(random.random_range(0..open.len()));
                let cost = random.random_range(0..4);
                limiter.settle(0, now, receipt, reserved, Cost(cost));
                model.settle(now, charge, reserved.0, cost);
            }
        }
    }
}

#[test]
fn an_attempt_that_gets_all_back_at_once_leaves_no_trace() {
    // Any attempt drops a fraction of a token there, or starts or renews the key's own time.
    let others = ["whole", "warmup", "expire"];
    for Case { spec, attempts } in
        cases().filter(|it| !others.iter().any(|key| it.spec.contains(key)))
    {
        let (mut refunded, mut plain) = (build(&spec), build(&spec));
        for Attempt { arrived: now, cost, .. } in attempts {
            let verdict = refunded.check(0, now, Cost(2));
            if matches!(verdict, Verdict::Allow(delay) if delay.0 == 0 || !super::is_window(&spec))
            {
                refunded.commit(0, now, Cost(2));
                refunded.settle(0, now, refunded.receipt(0, now), Cost(2), Cost(0));
            }
            assert_eq!(
                refunded.decide(0, now, cost),
                plain.decide(0, now, cost),
                "{spec} at {now}"
            );
        }
    }
}
