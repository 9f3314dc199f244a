//! The counts that every table of traffic shares.

use std::ops::{AddAssign, Index, IndexMut};

use super::Metric;

macro_rules! count_kinds {
    (
        $($(#[$doc:meta])+ $variant:ident),+;
        $($(#[$inner_doc:meta])+ $inner:ident,)+
    ) => {
        /// Something that happens to a request or an attempt.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum CountKind { $($(#[$doc])+ $variant,)+ $($(#[$inner_doc])+ $inner,)+ }

        impl CountKind {
            const COUNT: usize = [$(Self::$variant,)+ $(Self::$inner,)+].len();

            /// The kinds that have a column, each with its metric.
            pub const ALL: &[(Self, Metric)] = &[$((Self::$variant, Metric::$variant)),+];
        }
    };
}

count_kinds! {
    /// A request makes its first attempt.
    Requests,
    /// A request ends served.
    Succeeded,
    /// A request ends with a fallback's answer.
    Degraded,
    /// A request ends rejected by a layer.
    Rejected,
    /// A request ends with an error or at a full queue.
    Failed,
    /// A request ends with its client giving up.
    TimedOut,
    /// An attempt starts.
    Attempts,
    /// An attempt leaves the client.
    Sent,
    /// An attempt leaves the last layer.
    Admitted,
    /// An attempt is first held back by a layer.
    Delayed,
    /// A layer in the client rejects an attempt.
    StoppedAtClient,
    /// A layer in the gateway rejects an attempt.
    StoppedAtGateway,
    /// A layer in a server rejects an attempt.
    StoppedAtServer,
    /// The backend is down, or its queue has no room for an attempt.
    StoppedAtBackend,
    /// A client receives status 429.
    Status429,
    /// The backend has worked on an attempt whose client gave up.
    Wasted;
    /// A client learns that an attempt did not succeed, and will retry.
    Retried,
    /// An attempt ends without having left its client.
    EndedUnsent,
    /// An attempt is dropped because its client gave up before sending it.
    AbandonedUnsent,
}

impl CountKind {
    /// The ways in which a request can end.
    pub const OUTCOMES: [Self; 5] =
        [Self::Succeeded, Self::Degraded, Self::Rejected, Self::Failed, Self::TimedOut];
}

/// How often each [`CountKind`] happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; CountKind::COUNT]);

impl Counts {
    /// The requests that ended.
    pub fn ended(&self) -> u64 {
        CountKind::OUTCOMES.iter().map(|&outcome| self[outcome]).sum()
    }

    /// The attempts that were admitted, rejected or dropped. Each is counted at that instant, so
    /// the admitted and rejected attempts of any span of time are shares of this.
    pub fn decided(&self) -> u64 {
        self[CountKind::Admitted] + self.rejected_attempts() + self[CountKind::AbandonedUnsent]
    }

    /// The sent attempts that were answered or timed out. In any span of time, those that received
    /// status 429 are a share of this.
    pub fn sent_and_ended(&self) -> u64 {
        self.ended() + self[CountKind::Retried] - self[CountKind::EndedUnsent]
    }

    /// The attempts that a layer rejected.
    pub fn rejected_attempts(&self) -> u64 {
        self[CountKind::StoppedAtClient]
            + self[CountKind::StoppedAtGateway]
            + self[CountKind::StoppedAtServer]
    }
}

impl Index<CountKind> for Counts {
    type Output = u64;

    #[inline]
    fn index(&self, kind: CountKind) -> &u64 {
        &self.0[kind as usize]
    }
}

impl IndexMut<CountKind> for Counts {
    #[inline]
    fn index_mut(&mut self, kind: CountKind) -> &mut u64 {
        &mut self.0[kind as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
