//! Several limiters that decide a batch together: each attempt is charged to all of them, or to
//! none.

use std::any::Any;
use std::hint::select_unpredictable;

use super::contract::{KeyedLimiter, Member};
use super::query::Verdict;

/// Decides the attempts of `members` in order, and sets each member's own decision of each.
///
/// For each attempt, `rejecters` gets the position of the first member that rejects it, or else the
/// number of members. If all limiters have the type `K`, their methods are inlined.
pub fn decide_all_or_none<K: KeyedLimiter>(members: &mut [Member<'_>], rejecters: &mut [u8]) {
    let typed = members.iter_mut().map(|Member { limiter, attempts }| {
        Some(Member { limiter: (*limiter as &mut dyn Any).downcast_mut::<K>()?, attempts })
    });
    let Some(typed) = typed.collect::<Option<Vec<_>>>() else {
        return decide_mixed(members, rejecters);
    };
    // A pair is by far the most common group, and has its loops unrolled.
    match <[_; 2]>::try_from(typed) {
        Ok(mut pair) => decide(&mut pair, rejecters),
        Err(mut typed) => decide(&mut typed, rejecters),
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
                let verdict = limiter.decide_tentatively(attempt);
                attempt.decision = verdict.into();
                first = first.min(select_unpredictable(verdict == Verdict::Reject, position, size));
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
