//! How finely a file is stamped.

use rlsim_base::units::Nanos;

/// A short trace with relative times was probably typed by hand, so its times are taken as exact. A
/// trace with at least this many requests and stamps, some of them shared, is taken as a recording.
const MIN_RECORDED_REQUESTS: u64 = 1000;
const MIN_RECORDED_STAMPS: u64 = 100;

/// The span of time that one stamp stands for, from the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resolution {
    /// An instant.
    Fine,
    /// The whole second that starts at the stamp.
    Second,
    /// The whole minute that starts at the stamp.
    Minute,
}

impl Resolution {
    pub fn span(self) -> Nanos {
        match self {
            Self::Fine => Nanos(1),
            Self::Second => Nanos::SECOND,
            Self::Minute => Nanos::MINUTE,
        }
    }
}

/// Statistics on a file's stamps, from which their resolution follows.
#[derive(Debug, Default)]
pub struct StampStatistics {
    requests: u64,
    /// How many differed from the one before, the first included.
    changes: u64,
    last: Option<Nanos>,
    has_fractions: bool,
    has_seconds: bool,
}

impl StampStatistics {
    pub fn add(&mut self, stamps: impl ExactSizeIterator<Item = Nanos>) {
        if self.has_fractions {
            return;
        }
        self.requests += stamps.len() as u64;
        for stamp in stamps {
            if self.last.replace(stamp) != Some(stamp) {
                self.changes += 1;
                self.has_fractions |= !stamp.0.is_multiple_of(Nanos::SECOND.0);
                self.has_seconds |= !stamp.0.is_multiple_of(Nanos::MINUTE.0);
            }
        }
    }

    /// `omits_seconds` says whether the dates are written without seconds.
    pub fn resolution(&self, is_dated: bool, omits_seconds: bool) -> Resolution {
        let Self { requests, changes, .. } = *self;
        let is_recorded =
            requests >= MIN_RECORDED_REQUESTS && (MIN_RECORDED_STAMPS..requests).contains(&changes);
        if self.has_fractions || !(is_dated || is_recorded) {
            Resolution::Fine
        } else if self.has_seconds || changes < 2 && !omits_seconds {
            // One stamp in 60 falls on a whole minute by chance, so a single stamp proves nothing.
            Resolution::Second
        } else {
            Resolution::Minute
        }
    }
}
