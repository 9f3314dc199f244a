//! The reasons for which a line cannot be read.

use crate::text::scan::TextSpan;
use rlsim_base::error::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    NotTheFormat,
    BadStatus,
    BadJson,
    FewCells,
    ManyCells,
    OpenQuote,
    StrayQuote,
    NoTime,
    BadTime,
    NoDate,
    UnknownZone,
    OutOfRange,
    Rounded,
    AmbiguousDate,
    AmbiguousNumber,
    MixedTimes,
    BadDuration,
    LongDuration,
    BadCost,
    BadAmount,
}

impl Defect {
    /// This defect, found in the text at `span`.
    pub fn at(self, span: TextSpan) -> LineError {
        LineError { defect: self, span }
    }

    /// The words that follow the faulty text in a message.
    pub fn wording(self) -> &'static str {
        match self {
            Self::NotTheFormat => "does not fit the format",
            Self::BadStatus => "is not an HTTP status, but the format expects one there",
            Self::BadJson => "is not a JSON object on one line",
            Self::FewCells => "has fewer cells than the header",
            Self::ManyCells => "has more cells than the header",
            Self::OpenQuote => "opens a quote that never closes",
            Self::StrayQuote => "opens a quote that closes in the middle of a cell",
            Self::NoTime => "has no time",
            Self::BadTime => {
                "is not a time: expected a date, or a number of seconds that is 0 or more"
            }
            Self::NoDate => {
                "is a time of day with no date; name the field that has the date with `--field date=SOURCE`"
            }
            Self::UnknownZone => {
                "has an unknown or ambiguous time zone; write an offset such as +01:00"
            }
            Self::OutOfRange => "is not between 1970 and 2200",
            Self::Rounded => {
                "is a Unix time that has lost its last digits; save it with all of them"
            }
            Self::AmbiguousDate => "is ambiguous: either the day or the month may come first",
            Self::AmbiguousNumber => {
                "is ambiguous: its `.` or `,` may be a decimal mark or a thousands separator"
            }
            Self::MixedTimes => "mixes dates with seconds from the start of the run",
            Self::BadDuration => "is not a duration",
            Self::LongDuration => "is too long a duration: the request would start before time 0",
            Self::BadCost => "is not a cost, which is a whole number from 0 to 4,294,967,295",
            Self::BadAmount => "is not an amount, which is a whole number from 0 to 4,294,967,295",
        }
    }
}

/// Why a line cannot be read, and the part of it that is to blame, if any is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineError {
    pub defect: Defect,
    pub span: TextSpan,
}

/// The start of `text`, fit for a terminal.
pub fn excerpt(text: &[u8]) -> String {
    const MAX_LENGTH: usize = 60;
    let start = String::from_utf8_lossy(&text[..text.len().min(MAX_LENGTH)]).replace('\t', " ");
    printable(&start) + if text.len() > MAX_LENGTH { "..." } else { "" }
}
