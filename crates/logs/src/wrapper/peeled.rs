//! What is left of a line when one wrapper is taken off.

use std::borrow::Cow;

/// What one layer held.
#[derive(Default)]
pub struct Peeled<'a> {
    pub text: Cow<'a, [u8]>,
    /// When the wrapper saw the line. Empty if it does not say.
    pub stamp: Cow<'a, [u8]>,
    pub kind: LineKind,
    /// Standard error's partial lines are joined apart from standard output's.
    pub is_stderr: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LineKind {
    #[default]
    Line,
    /// The start of a line that the next record continues.
    Partial,
    /// A line from a source that logs no requests.
    Message,
}

impl<'a> Peeled<'a> {
    pub fn new(stamp: &'a [u8], text: &'a [u8]) -> Self {
        Self { text: text.into(), stamp: stamp.into(), ..Self::default() }
    }
}
