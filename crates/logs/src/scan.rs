//! Spans of a block of text, and a SIMD search that suits short fields.

use std::ops::{Index, Range};

use wide::u8x16;

/// Bytes that every block has after its text, so that a search may look past the end of a line.
pub const PADDING: usize = 64;
/// Lines are parsed in groups of this size, one field at a time. Within a line each search depends
/// on the one before, but the processor can overlap the searches in different lines.
pub const GROUP: usize = 128;

/// One field of each line in a group.
pub type Spans = [TextSpan; GROUP];

/// A stretch of a block. An empty one stands for a value that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextSpan {
    start: u32,
    end: u32,
}

impl TextSpan {
    pub const ABSENT: Self = Self { start: 0, end: 0 };

    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    #[inline]
    pub fn len(self) -> usize {
        self.end() - self.start()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// All but the first `count` bytes.
    #[inline]
    pub fn skip(self, count: usize) -> Self {
        Self::new(self.start() + count, self.end())
    }

    /// The first `count` bytes.
    #[inline]
    pub fn take(self, count: usize) -> Self {
        Self::new(self.start(), self.start() + count)
    }

    /// The place in `block` of the first of `needles`, or else the span's end.
    /// Inlined and without a branch for each byte, it beats `memchr` over short distances.
    #[inline(always)]
    pub fn find<const N: usize>(self, block: &[u8], needles: [u8; N]) -> usize {
        self.find_by::<N, 32>(block, needles)
    }

    /// As [`Self::find`], looking at `STRIDE` bytes at once: 16, 32 or 64.
    #[inline(always)]
    pub fn find_by<const N: usize, const STRIDE: usize>(
        self,
        block: &[u8],
        needles: [u8; N],
    ) -> usize {
        let mut at = self.start();
        loop {
            let found = hits(&block[at..at + STRIDE], needles);
            if found != 0 {
                return (at + found.trailing_zeros() as usize).min(self.end());
            }
            at += STRIDE;
            if at >= self.end() {
                return self.end();
            }
        }
    }

    /// What comes before the first of `needles`.
    #[inline(always)]
    pub fn before<const N: usize>(self, block: &[u8], needles: [u8; N]) -> Self {
        Self::new(self.start(), self.find(block, needles))
    }

    /// Without white space at either end.
    #[inline]
    pub fn trim(self, block: &[u8]) -> Self {
        let rest = block[self].trim_ascii_start();
        self.skip(self.len() - rest.len()).take(rest.trim_ascii_end().len())
    }

    /// Overwrites the span with `text`, which is no longer, and returns the span of that.
    pub fn replace(self, block: &mut [u8], text: &[u8]) -> Self {
        let span = self.take(text.len());
        block[span.range()].copy_from_slice(text);
        span
    }
}

/// A bit for each byte of `window` that is one of `needles`.
#[inline(always)]
fn hits<const N: usize>(window: &[u8], needles: [u8; N]) -> u64 {
    let mut found = 0;
    for (index, &lane) in window.as_chunks().0.iter().enumerate() {
        let lane = u8x16::from_array(lane);
        let equal =
            needles.iter().fold(u8x16::splat(0), |any, &it| any | lane.simd_eq(u8x16::splat(it)));
        found |= u64::from(equal.to_bitmask()) << (16 * index);
    }
    found
}

impl Index<TextSpan> for [u8] {
    type Output = [u8];

    #[inline]
    fn index(&self, span: TextSpan) -> &[u8] {
        &self[span.range()]
    }
}

/// Replaces `ends` with the place of each `newline` in `text`, and then the end of `text`.
pub fn find_line_ends(block: &[u8], text: TextSpan, newline: u8, ends: &mut Vec<u32>) {
    ends.clear();
    for start in text.range().step_by(PADDING * PADDING) {
        // Windows with a line end are gathered first, because a branch on that would often be
        // mispredicted.
        let (mut found, mut count) = ([(0, 0); PADDING], 0);
        for at in (start..text.end().min(start + PADDING * PADDING)).step_by(PADDING) {
            let hits = hits(&block[at..at + PADDING], [newline]);
            found[count % PADDING] = (at as u32, hits);
            count += usize::from(hits != 0);
        }
        for &(at, mut hits) in &found[..count] {
            while hits != 0 {
                ends.push(at + hits.trailing_zeros());
                hits &= hits - 1;
            }
        }
    }
    ends.truncate(ends.partition_point(|&end| end < text.end));
    ends.push(text.end);
}

/// `column`, with each span that is absent in its first `rows` taken from `fallback`.
#[inline]
pub fn or_else(mut column: Spans, fallback: &Spans, rows: usize) -> Spans {
    let pairs = column[..rows].iter_mut().zip(fallback);
    pairs.filter(|(span, _)| span.is_empty()).for_each(|(span, other)| *span = *other);
    column
}

/// `text` as a block.
pub fn padded(text: &[u8]) -> Vec<u8> {
    [text, &[0; PADDING]].concat()
}

/// The lines of `text` that are not blank, without their line ends.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.trim_ascii().is_empty())
}

/// Whether `text` starts like `shape`, in which `0` stands for any digit and `?` for any byte.
pub fn has_shape(text: &[u8], shape: &str) -> bool {
    let fits = |(byte, mark): (&u8, u8)| match mark {
        b'0' => byte.is_ascii_digit(),
        _ => mark == b'?' || *byte == mark,
    };
    text.len() >= shape.len() && text.iter().zip(shape.bytes()).all(fits)
}

/// Whether a quote that follows `value` is escaped by a backslash.
pub fn is_escaped(value: &[u8]) -> bool {
    value.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
