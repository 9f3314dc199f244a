//! The one parser for line formats: fields, each ended by the text that follows it.

use crate::formats::format_string::{Piece, sample_time};
use crate::names::{self, Role};
use crate::text::date::DateOrder;
use crate::text::defect::{Defect, LineError};
use crate::text::scan::{GROUP, Spans, TextSpan, is_escaped};

/// Fields whose values may hold the text that ends other fields, such as spaces.
const FREE_TEXT: [&str; 2] = ["captures", "request"];
/// Fields that become lists, such as `a, b`, when a request passes several servers.
const LISTS: [&str; 3] = ["upstream_", "http_x_forwarded_for", "proxy_add_x_forwarded_for"];

/// How many bytes are searched at once for the end of a field in quotes.
const QUOTED: usize = 64;

/// A line format. Any text after the last field is ignored, because servers add fields over time.
#[derive(Clone, Debug)]
pub struct LineTemplate {
    pub names: Vec<String>,
    /// The order of day and month, if the format says.
    pub order: Option<DateOrder>,
    lead: Literal,
    steps: Vec<FieldStep>,
    /// A line is a request if it has this many fields, whichever labels are needed.
    required: usize,
    parsed: usize,
    status: Option<usize>,
}

/// A field and the text after it.
#[derive(Clone, Debug)]
struct FieldStep {
    /// The byte that ends the field.
    until: u8,
    after: Literal,
    kind: Terminator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Terminator {
    /// Ends at the first `until`.
    First,
    /// A word, or text in quotes.
    Quotable,
    /// Ends where all of the text after it is found. In quotes, it ends at the closing one.
    Free,
    /// Ends at a space that does not join the items of a list.
    List,
    /// Ends after passing `until` this many times.
    Skipping(usize),
    /// The format's last field: ends at `until` or with the line.
    Last,
}

/// Fixed text, of which the first eight bytes are compared at once.
#[derive(Clone, Debug, Default)]
struct Literal {
    text: Vec<u8>,
    head: u64,
    mask: u64,
}

impl Literal {
    fn new(text: &str) -> Self {
        let (mut head, mut mask) = ([0; 8], [0; 8]);
        for (index, byte) in text.bytes().take(8).enumerate() {
            (head[index], mask[index]) = (byte, 0xff);
        }
        Self { text: text.into(), head: u64::from_le_bytes(head), mask: u64::from_le_bytes(mask) }
    }

    /// Whether the line that ends at `end` has this text at `at`.
    #[inline(always)]
    fn is_at(&self, block: &[u8], at: usize, end: usize) -> bool {
        eight_bytes(block, at) & self.mask == self.head
            && at + self.text.len() <= end
            && (self.text.len() <= 8 || block[at..].starts_with(&self.text))
    }
}

impl LineTemplate {
    pub fn new(pieces: &[Piece]) -> Self {
        let (mut names, mut steps, mut order) = (Vec::new(), Vec::new(), None);
        let (lead, mut rest) = take_text(pieces);
        let mut before = lead.clone();
        while let [piece, tail @ ..] = rest {
            let (after, tail) = take_text(skip_attached(tail));
            let (name, sample) = match piece {
                Piece::Time { name, pattern } => {
                    let (sample, written) = sample_time(pattern);
                    order = order.or(written);
                    (*name, sample)
                }
                Piece::Field(name) | Piece::Text(name) => (name.as_str(), String::new()),
            };
            let until = match after.bytes().next() {
                Some(byte) => byte,
                None if !tail.is_empty() => b'/',
                None if name == "request" || name.starts_with("http_") => b'\n',
                None => before.bytes().last().filter(|&byte| byte == b'\t').unwrap_or(b' '),
            };
            let kind = match sample.bytes().filter(|&byte| byte == until).count() {
                0 if after.is_empty() && tail.is_empty() => Terminator::Last,
                0 if until == b' ' && LISTS.iter().any(|list| name.starts_with(list)) => {
                    Terminator::List
                }
                0 if until == b'"' || FREE_TEXT.contains(&name) => Terminator::Free,
                // A user's name may hold spaces. Requiring the dash keeps other formats from
                // matching.
                0 if name == "remote_user" && before.ends_with(" - ") => Terminator::Free,
                0 => Terminator::First,
                count => Terminator::Skipping(count),
            };
            // An unquoted request line holds two spaces.
            let kind =
                if name == "request" && until == b' ' { Terminator::Skipping(2) } else { kind };
            names.push(name.to_owned());
            steps.push(FieldStep { until, after: Literal::new(&after), kind });
            (before, rest) = (after, tail);
        }
        let find = |role| names::find(&names, role);
        let status = find(Role::Status);
        let needed = [find(Role::Time), find(Role::Ip).min(status), find(Role::Path), status];
        let required = needed.into_iter().flatten().max().map_or(0, |last| last + 1);
        let parsed = steps.len();
        Self { names, order, lead: Literal::new(&lead), steps, required, parsed, status }
    }

    /// Lets any field be in quotes, as W3C's strings may be.
    pub fn allow_quotes(&mut self) {
        self.steps.iter_mut().for_each(|step| step.kind = Terminator::Quotable);
    }

    /// Parses no further than the fields in `used` need.
    pub fn select(&mut self, used: &[usize]) {
        self.parsed = used.iter().map(|index| index + 1).fold(self.required, usize::max);
    }

    /// Finds the fields of a group of `lines`, and gives how many each has. Those that a line
    /// lacks are absent.
    pub fn split(&self, block: &[u8], lines: &[TextSpan], columns: &mut [Spans]) -> [usize; GROUP] {
        let mut counts = [self.parsed; GROUP];
        let mut rests = [TextSpan::ABSENT; GROUP];
        for ((line, rest), count) in lines.iter().zip(&mut rests).zip(&mut counts) {
            if self.lead.text.is_empty() || self.lead.is_at(block, line.start(), line.end()) {
                *rest = line.skip(self.lead.text.len());
            } else {
                *count = 0;
            }
        }
        for (index, (step, column)) in self.steps[..self.parsed].iter().zip(columns).enumerate() {
            let rests = &mut rests[..lines.len()];
            let fail = |row: usize| counts[row] = counts[row].min(index);
            match step.until {
                b' ' => step.take::<16>(block, rests, column, fail),
                b'"' => step.take::<QUOTED>(block, rests, column, fail),
                _ => step.take::<32>(block, rests, column, fail),
            }
        }
        counts
    }

    /// Whether the line in `row`, which has `count` fields, is a request.
    #[inline(always)]
    pub fn check(
        &self,
        block: &[u8],
        columns: &[Spans],
        row: usize,
        count: usize,
    ) -> Result<(), LineError> {
        match self.status.map(|index| columns[index][row]) {
            _ if count < self.required => Err(Defect::NotTheFormat.at(TextSpan::ABSENT)),
            Some(status) if !is_status(&block[status]) => Err(Defect::BadStatus.at(status)),
            _ => Ok(()),
        }
    }
}

impl FieldStep {
    /// Moves this field from the start of each of `rests` to `column`. A line that lacks it has
    /// nothing left, and is reported to `fail`.
    fn take<const STRIDE: usize>(
        &self,
        block: &[u8],
        rests: &mut [TextSpan],
        column: &mut Spans,
        mut fail: impl FnMut(usize),
    ) {
        let mut row = 0;
        while row < rests.len() {
            if matches!(self.kind, Terminator::First | Terminator::Free) {
                row += self.take_plain::<STRIDE>(block, &mut rests[row..], &mut column[row..]);
            }
            let Some(rest) = rests.get_mut(row) else { return };
            (column[row], *rest) = self.divide(block, *rest).unwrap_or_else(|| {
                fail(row);
                (TextSpan::ABSENT, TextSpan::ABSENT)
            });
            row += 1;
        }
    }

    /// The usual case of [`Self::take`], in which the field ends at the first `until`. Returns the
    /// number of lines before the first for which that is not certain.
    #[inline(never)]
    fn take_plain<const STRIDE: usize>(
        &self,
        block: &[u8],
        rests: &mut [TextSpan],
        column: &mut [TextSpan],
    ) -> usize {
        let &Self { until, after: Literal { ref text, head, mask }, .. } = self;
        let (length, count) = (text.len(), rests.len());
        if length > 8 {
            return 0;
        }
        let mut lines = rests.iter_mut().zip(column);
        let unusual = lines.position(|(rest, cell)| {
            let (stop, end) = (rest.find_onwards::<1, STRIDE>(block, [until]), rest.end());
            if stop + length > end
                || eight_bytes(block, stop) & mask != head
                || STRIDE == QUOTED && block.get(stop.wrapping_sub(1)) == Some(&b'\\')
            {
                return true;
            }
            (*cell, *rest) = (TextSpan::new(rest.start(), stop), TextSpan::new(stop + length, end));
            false
        });
        unusual.unwrap_or(count)
    }

    /// The field that starts `rest`, and what follows the text after it. If that text is missing,
    /// the rest of the line is in some other format, and is dropped.
    #[inline(never)]
    fn divide(&self, block: &[u8], rest: TextSpan) -> Option<(TextSpan, TextSpan)> {
        let stop = self.search(block, rest)?;
        let mut field = TextSpan::new(rest.start(), stop);
        if self.kind == Terminator::Quotable && matches!(block[field], [b'"', .., b'"']) {
            field = field.skip(1).take(field.len() - 2);
        }
        let goes_on = self.after.is_at(block, stop, rest.end());
        let next = if goes_on { stop + self.after.text.len() } else { rest.end() };
        Some((field, TextSpan::new(next, rest.end())))
    }

    /// Where the field that starts `rest` ends.
    fn search(&self, block: &[u8], rest: TextSpan) -> Option<usize> {
        let end = rest.end();
        let mut from = rest.start();
        for passed in 0.. {
            let stop = TextSpan::new(from, end).find(block, [self.until]);
            let value = &block[rest.start()..stop];
            let fits = self.after.is_at(block, stop, end) || self.after.text.is_empty();
            let closes = self.until == b'"' && (stop + 1 >= end || block[stop + 1] == b' ');
            let fits = fits || closes;
            let passes = match self.kind {
                Terminator::First | Terminator::Last => false,
                Terminator::Quotable => {
                    value.starts_with(b"\"")
                        && value.iter().filter(|&&it| it == b'"').count() % 2 == 1
                }
                Terminator::Free => !fits || self.until == b'"' && is_escaped(value),
                Terminator::List => {
                    value.ends_with(b",")
                        || value.ends_with(b" :")
                        || block[stop..].starts_with(b" : ")
                }
                Terminator::Skipping(count) => passed < count && value != b"-",
            };
            if stop == end {
                // A line may end where the format has only a space before further fields.
                let may_end = self.after.text.is_empty() || matches!(self.until, b' ' | b'\t');
                return (may_end && !value.is_empty()).then_some(stop);
            }
            if !passes {
                return fits.then_some(stop);
            }
            from = stop + 1;
        }
        None
    }
}

#[inline(always)]
fn eight_bytes(block: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(block[at..at + 8].try_into().expect("the slice has eight bytes"))
}

/// Servers write `-`, `0` or `-1` where no response was sent.
fn is_status(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] | b"-" | b"0" | b"-1")
}

/// The text at the start of `pieces`, and the pieces after it.
fn take_text(mut pieces: &[Piece]) -> (String, &[Piece]) {
    let mut all = String::new();
    while let [Piece::Text(text), rest @ ..] = pieces {
        all += text;
        pieces = rest;
    }
    (all, pieces)
}

/// Skips the fields that follow another with nothing between, and so are read as part of it, as
/// in `$uri$is_args$args`. A path can be told from the field before it by its slash.
fn skip_attached(mut pieces: &[Piece]) -> &[Piece] {
    while let [Piece::Field(name), rest @ ..] = pieces
        && !name.ends_with("uri")
    {
        pieces = rest;
    }
    pieces
}
