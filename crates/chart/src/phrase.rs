//! The fixed text that charts add themselves.

pub use super::words::{Phrase, Translations, UNITS};

/// Declares a [`Phrase`] constant for each `KEY = "text"`, and `ALL`, which lists them.
#[macro_export]
macro_rules! phrases {
    ($($key:ident = $english:literal,)+) => {
        $(#[doc = $english] pub const $key: Phrase = Phrase { english: $english };)+
        /// Every phrase of this module.
        pub const ALL: &[Phrase] = &[$($key),+];
    };
}

phrases! {
    TIME = "time",
    PERCENTILE = "percentile",
    CLOCK_AXIS = "{0} (UTC), from {1}",
    ZONED_AXIS = "{0} (UTC{2}), from {1}",
    LOG_AXIS = "{0} (log scale)",
    FROM_TO = "{0} to {1}",
    AND_MORE = "and {0} more",
    DAY_OF_MONTH = "%-d %b",
    DATE = "%-d %b %Y",
    NOTES_OF_WHOLE_RUN = "The numbers beside the panel titles cover the whole run.",
    ZERO_ON_LOG_AXIS = "A log scale cannot show zero, so zeros appear as gaps.",
    NO_DATA = "Nothing to show",
    TRUNCATED = "Showing the first {0} of {1} {2}.",
    PANELS = "panels",
    SERIES = "series",
    REFERENCES = "reference lines",
    LEGEND_ENTRIES = "legend entries",
    ROWS = "rows",
    BAR_PARTS = "parts of a bar",
    POINTS = "points",
    MARKS = "marks",
    JOINED_CELLS = "Each cell shows the highest of {0} columns.",
    MISSING_POINTS = "Points without a value, left out: {0}.",
    UNNAMED_POINTS = "Points with no room for their name: {0}.",
}
