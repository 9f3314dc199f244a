//! Spans of a block of text, and a SIMD search that suits short fields.

use std::ops::{Index, Range};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

/// Bytes that every block has after its text, so that a search may look past the end of a line.
pub const PADDING: usize = WINDOW;
/// The most bytes that are searched at once: one for each bit of a `u64`.
const WINDOW: usize = 64;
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

    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn len(self) -> usize {
        self.end() - self.start()
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// All but the first `count` bytes.
    pub fn skip(self, count: usize) -> Self {
        Self::new(self.start() + count, self.end())
    }

    /// The first `count` bytes.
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
        self.find_onwards::<N, STRIDE>(block, needles).min(self.end())
    }

    /// As [`Self::find_by`], but gives any place from the span's end on if the span has no needle.
    #[inline(always)]
    pub fn find_onwards<const N: usize, const STRIDE: usize>(
        self,
        block: &[u8],
        needles: [u8; N],
    ) -> usize {
        match hits(&block[self.start()..self.start() + STRIDE], needles) {
            0 if self.len() <= STRIDE => self.end(),
            0 => self.skip(STRIDE).find_far(block, needles),
            found => self.start() + found.trailing_zeros() as usize,
        }
    }

    #[inline(never)]
    fn find_far<const N: usize>(self, block: &[u8], needles: [u8; N]) -> usize {
        let mut starts = self.range().step_by(WINDOW);
        let found =
            starts.find_map(|at| Some(at + ones(hits(&block[at..at + WINDOW], needles)).next()?));
        found.unwrap_or(self.end())
    }

    /// What comes before the first of `needles`.
    #[inline(always)]
    pub fn before<const N: usize>(self, block: &[u8], needles: [u8; N]) -> Self {
        Self::new(self.start(), self.find(block, needles))
    }

    /// Without white space at either end.
    pub fn trim(self, block: &[u8]) -> Self {
        let rest = block[self].trim_ascii_start();
        self.skip(self.len() - rest.len()).take(rest.trim_ascii_end().len())
    }
}

/// A bit for each byte of `window` that is one of `needles`.
#[inline(always)]
fn hits<const N: usize>(window: &[u8], needles: [u8; N]) -> u64 {
    dispatch!(Level::baseline(), simd => {
        let mut found = 0;
        for (index, lane) in window.as_chunks::<16>().0.iter().enumerate() {
            let lane = u8x16::from_slice(simd, lane);
            let equal = needles[1..].iter().fold(lane.simd_eq(needles[0]), |any, &it| any | lane.simd_eq(it));
            found |= equal.to_bitmask() << (16 * index);
        }
        found
    })
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

impl Index<TextSpan> for [u8] {
    type Output = [u8];

    fn index(&self, span: TextSpan) -> &[u8] {
        &self[span.range()]
    }
}

impl Index<TextSpan> for Vec<u8> {
    type Output = [u8];

    fn index(&self, span: TextSpan) -> &[u8] {
        &self[span.range()]
    }
}

/// Lets `write` add a text to the end of `block`, which stays padded, and returns the text's span.
pub fn append(block: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> TextSpan {
    let start = block.len() - PADDING;
    block.truncate(start);
    write(block);
    let span = TextSpan::new(start, block.len());
    block.extend([0; PADDING]);
    span
}

/// Replaces `ends` with the place of each `newline` in `text`, and then the end of `text`.
pub fn find_line_ends(block: &[u8], text: TextSpan, newline: u8, ends: &mut Vec<u32>) {
    ends.clear();
    let mut found = [0; WINDOW];
    for start in text.range().step_by(WINDOW * WINDOW) {
        // All windows are searched first, because a branch on each would often be mispredicted.
        let length = (text.end() - start).min(WINDOW * WINDOW).next_multiple_of(WINDOW);
        let (windows, _) = block[start..start + length].as_chunks::<WINDOW>();
        let mut have_hits = 0;
        for (window, found) in windows.iter().zip(&mut found).rev() {
            *found = hits(window, [newline]);
            have_hits = have_hits << 1 | u64::from(*found != 0);
        }
        for window in ones(have_hits) {
            for at in ones(found[window]) {
                ends.push((start + window * WINDOW + at) as u32);
            }
        }
    }
    ends.truncate(ends.partition_point(|&end| end < text.end));
    ends.push(text.end);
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
