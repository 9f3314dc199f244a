//! How finely a file is stamped.

use rlsim_base::units::Nanos;

/// Relative times are taken as written, since a short trace is typed by hand and means what it
/// says. One with this many requests and stamps, some of them shared, is a recording.
const MIN_RECORDED_REQUESTS: u64 = 1000;
const MIN_RECORDED_STAMPS: u64 = 100;

/// The span of time that one stamp stands for, from the finest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resolution {
    /// An instant.
    Fine,
    /// The second that it starts.
    Second,
    /// The minute that it starts.
    Minute,
}

impl Resolution {
    /// The length of the span.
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
pub struct Stamps {
    requests: u64,
    /// How many differed from the one before, the first included.
    changes: u64,
    last: Option<Nanos>,
    has_fractions: bool,
    has_seconds: bool,
    omits_seconds: bool,
}

impl Stamps {
    /// For a file whose dates may be written without seconds.
    pub fn new(omits_seconds: bool) -> Self {
        Self { omits_seconds, ..Self::default() }
    }

    #[inline]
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

    /// The resolution of the whole file.
    pub fn resolution(&self, is_dated: bool) -> Resolution {
        let Self { requests, changes, .. } = *self;
        let is_recorded =
            requests >= MIN_RECORDED_REQUESTS && (MIN_RECORDED_STAMPS..requests).contains(&changes);
        if self.has_fractions || !(is_dated || is_recorded) {
            Resolution::Fine
        } else if self.has_seconds || changes < 2 && !self.omits_seconds {
            // One stamp in 60 falls on a whole minute by chance, so a single one shows nothing.
            Resolution::Second
        } else {
            Resolution::Minute
        }
    }
}
