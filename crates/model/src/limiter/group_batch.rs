//! Several limiters that decide a batch together: each attempt is charged to all of them, or to
//! none.

use std::any::Any;
use std::hint::{black_box, select_unpredictable};

use itertools::izip;

use super::contract::{KeyedLimiter, Limiter, Member};
use crate::attempt::Attempt;

/// Decides the attempts of `members` in order, and sets each member's own decision of each.
///
/// For each attempt, `rejecters` gets the position of the first member that rejects it, or else the
/// number of members. If all limiters have the type `K`, their methods are inlined.
pub fn decide_all_or_none<K: KeyedLimiter>(members: &mut [Member<'_>], rejecters: &mut [u8]) {
    let typed = members.iter_mut().map(|Member { limiter, attempts }| {
        Some(Member { limiter: (*limiter as &mut dyn Any).downcast_mut::<K>()?, attempts })
    });
    match typed.collect::<Option<Vec<_>>>() {
        Some(mut typed) => decide(&mut typed, rejecters),
        None => decide_mixed(members, rejecters),
    }
}

/// As [`decide_all_or_none`], for the commonest group: two limiters of one type, whose small states
/// are worked on in registers. As separate arguments, the slices are known not to overlap.
#[inline(never)]
pub fn decide_pair<L: Limiter>(
    first: &L,
    first_states: &mut [L::State],
    at_first: &mut [Attempt],
    second: &L,
    second_states: &mut [L::State],
    at_second: &mut [Attempt],
    rejecters: &mut [u8],
) {
    // Writing a state here discards it. The compiler would branch if it saw that nothing reads it.
    let mut unread = L::State::default();
    let unread = black_box(&mut unread);
    for (one, other, rejecter) in izip!(at_first, at_second, rejecters) {
        let (now, cost) = (one.arrived, one.cost);
        let states =
            (first_states.get_mut(one.slot as usize), second_states.get_mut(other.slot as usize));
        match states {
            (Some(first_state), Some(second_state)) => {
                let (mut first_after, mut second_after) =
                    (first_state.clone(), second_state.clone());
                one.decision = first.decide(&mut first_after, now, cost);
                other.decision = second.decide(&mut second_after, now, cost);
                let (first_rejects, second_allows) =
                    (one.decision.is_rejection(), !other.decision.is_rejection());
                *select_unpredictable(first_rejects | second_allows, first_state, unread) =
                    first_after;
                *select_unpredictable(first_rejects, &mut *unread, second_state) = second_after;
            }
            (Some(state), None) => one.decision = first.decide(state, now, cost),
            (None, Some(state)) => other.decision = second.decide(state, now, cost),
            (None, None) => {}
        }
        let passes = |attempt: &Attempt| u8::from(!attempt.decision.is_rejection());
        *rejecter = passes(one) + (passes(one) & passes(other));
    }
}

#[inline(never)]
fn decide_mixed(members: &mut [Member<'_>], rejecters: &mut [u8]) {
    decide(members, rejecters);
}

#[inline(always)]
fn decide<K: KeyedLimiter + ?Sized>(members: &mut [Member<'_, K>], rejecters: &mut [u8]) {
    for Member { limiter, attempts } in &*members {
        assert_eq!(attempts.len(), rejecters.len());
        limiter.prefetch(attempts);
    }
    for (index, rejecter) in rejecters.iter_mut().enumerate() {
        let (size, mut first) = (members.len(), members.len());
        for (position, Member { limiter, attempts }) in members.iter_mut().enumerate() {
            let attempt = &mut attempts[index];
            if attempt.has_key() {
                attempt.decision = limiter.decide_tentatively(attempt);
                let is_rejected = attempt.decision.is_rejection();
                first = first.min(select_unpredictable(is_rejected, position, size));
            }
        }
        *rejecter = first as u8;
        for (position, Member { limiter, attempts }) in members.iter_mut().enumerate() {
            let attempt = &attempts[index];
            if attempt.has_key() {
                limiter.commit_or_roll_back(attempt, first == size, position.cmp(&first));
            }
        }
    }
}
