//! The fonts of a chart, and estimates of how wide their text is.

use unicode_width::UnicodeWidthChar;

use super::palette::Ink;
use rlsim_base::display::text;

#[derive(Clone, Copy, Debug)]
pub(super) struct Font {
    pub size: f64,
    pub bold: bool,
    pub ink: Ink,
    /// The fill that the text lies on, which decides its colour if a palette replaces that fill.
    pub fill: Option<Ink>,
}

impl Font {
    pub const TITLE: Self = Self::new(18.0, true, Ink::TEXT);
    pub const SUBTITLE: Self = Self::new(13.0, false, Ink::MUTED);
    pub const HEADING: Self = Self::new(12.5, true, Ink::TEXT);
    pub const LABEL: Self = Self::new(12.0, false, Ink::TEXT);
    pub const NOTE: Self = Self::new(11.5, false, Ink::MUTED);
    pub const TICK: Self = Self::new(11.0, false, Ink::MUTED);

    const fn new(size: f64, bold: bool, ink: Ink) -> Self {
        Self { size, bold, ink, fill: None }
    }

    /// In a colour that can be read on `fill`.
    pub fn on(self, fill: Ink) -> Self {
        Self { ink: fill.contrasting(), fill: Some(fill), ..self }
    }

    pub fn inked(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    pub fn line_height(self) -> f64 {
        (self.size * 1.3).round()
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|c| self.advance(c)).sum()
    }

    pub fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    pub fn shorten(self, text: &str, room: f64) -> String {
        text::shorten(text, room, |c| self.advance(c))
    }

    pub fn wrap(self, text: &str, room: f64, max: usize) -> Vec<String> {
        text::wrap(text, room, max, |c| self.advance(c))
    }

    /// An upper bound on the width of `c` in Helvetica and the fonts that share its metrics.
    fn advance(self, c: char) -> f64 {
        let (regular, bold) = match c {
            'i' | 'j' | 'l' | '\'' => (0.23, 0.28),
            ' ' | '.' | ',' | '/' | 'I' | '|' => (0.28, 0.28),
            'f' | 't' | ':' | ';' | '!' | '[' | ']' | '\\' => (0.28, 0.34),
            'r' | '-' | '(' | ')' | '·' => (0.34, 0.39),
            'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' => (0.5, 0.56),
            'a' | 'e' | '0'..='9' | '_' => (0.56, 0.56),
            'm' | 'M' | '%' => (0.89, 0.89),
            'W' | '@' | '…' | '—' | '→' => (1.02, 1.02),
            'w' | '&' | 'A'..='Z' => (0.74, 0.78),
            '!'..='~' | '×' | 'µ' | '−' | '–' => (0.58, 0.62),
            _ if c.is_control() || c == char::REPLACEMENT_CHARACTER => (1.1, 1.1),
            _ => [(0.0, 0.0), (0.74, 0.8), (1.03, 1.03)][c.width().unwrap_or(1).min(2)],
        };
        self.size * if self.bold { bold } else { regular }
    }
}
