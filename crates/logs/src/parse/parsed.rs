//! What the parser finds in one block, before any of it is interned or counted.

use crate::text::defect::LineError;
use crate::text::scan::TextSpan;
use rlsim_base::label::TextKey;
use rlsim_base::units::{Cost, Nanos};

/// The requests of a block, column by column, and its other lines. Texts stay in the block, and
/// line numbers count from 1 at its start.
#[derive(Clone, Default)]
pub struct ParsedBlock {
    /// When each request began, and the line on which it starts.
    pub times: Vec<Nanos>,
    pub lines: Vec<u32>,
    /// One for each request, or none if the file logs no costs.
    pub costs: Vec<Cost>,
    /// One for each request, or none if the file logs no durations.
    pub timings: Vec<Timing>,
    /// The amounts of each request, one request after another.
    pub amounts: Vec<Option<u32>>,
    /// A column for each of [`FieldMapping::texts`](crate::mapping::FieldMapping::texts).
    pub texts: Vec<TextColumn>,
    /// How many seconds the zone of the first request's stamp is ahead of UTC.
    pub utc_offset: Option<i32>,
    /// Whether some request has each field.
    pub has_field: Vec<bool>,
    /// The lines that cannot be read, in order.
    pub bad_lines: Vec<BadSpan>,
    /// How many lines hold the server's own messages.
    pub messages: u64,
    /// How many lines were read, where the rest of the block starts, and why it was not read.
    pub line_count: u32,
    pub end: usize,
    pub stop: Stop,
}

impl ParsedBlock {
    /// Empties the lists and the counts, but keeps their memory.
    pub fn clear(&mut self) {
        self.times.clear();
        self.lines.clear();
        self.costs.clear();
        self.timings.clear();
        self.amounts.clear();
        for TextColumn { spans, keys, fingerprints } in &mut self.texts {
            spans.clear();
            keys.clear();
            fingerprints.clear();
        }
        self.has_field.fill(false);
        self.bad_lines.clear();
        (self.utc_offset, self.messages) = (None, 0);
    }
}

/// One text of each request.
#[derive(Clone, Default)]
pub struct TextColumn {
    pub spans: Vec<TextSpan>,
    /// The interner's key for each, if the texts are the values of a label.
    pub keys: Vec<TextKey>,
    /// The fingerprint of each, if the texts are the paths for the report.
    pub fingerprints: Vec<u64>,
}

/// What a line says about when its request ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The time as it was logged.
    pub stamp: Nanos,
    /// How long the request was served.
    pub service: Option<Nanos>,
}

#[derive(Clone, Copy)]
pub struct BadSpan {
    pub number: u32,
    pub line: TextSpan,
    pub fault: LineError,
}

/// Where the parser stopped in a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    End,
    /// At its end, after a last line that lacks its line end.
    Unterminated,
    /// At a row of a table that continues in the next block.
    OpenRow,
    /// At a W3C directive that declares other fields.
    NewFields,
    LongLine,
}
