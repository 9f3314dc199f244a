//! Parses arguments: text with variables, regular expressions and address ranges.

use ipnet::IpNet;

use crate::import::labels::Expression;
use crate::import::syntax::{Word, has_placeholder};
use rlsim_base::error::Result;
use rlsim_base::label::address_range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Text(String),
    /// A variable's name, in lower case.
    Variable(String),
    /// One of `$1` to `$9`.
    Capture(usize),
    /// A template's placeholder, which is an error wherever its value matters.
    Placeholder,
}

/// Text with variables, which nginx calls a complex value and evaluates for each request.
#[derive(Clone, Debug)]
pub struct ComplexValue {
    pub pieces: Vec<Segment>,
    /// The argument that holds the text.
    pub word: Word,
}

impl ComplexValue {
    pub fn new(word: &Word) -> Self {
        Self::of_part(word, &word.text)
    }

    /// Whether this is `$binary_remote_addr` alone, which is raw bytes and not an address as text.
    pub fn is_binary_address(&self) -> bool {
        matches!(&self.pieces[..], [Segment::Variable(name)] if name == "binary_remote_addr")
    }

    /// Parses `text`, which is a part of `word`.
    pub fn of_part(word: &Word, text: &str) -> Self {
        // A name in capitals may be a placeholder too, but only if no such variable is defined.
        if has_placeholder(&text.replace('$', "")) {
            return Self { pieces: vec![Segment::Placeholder], word: word.clone() };
        }
        let mut parts = text.split('$');
        let mut pieces = Vec::from_iter(parts.next().map(|text| Segment::Text(text.to_owned())));
        for part in parts {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, rest) = braced.unwrap_or_else(|| match part.as_bytes() {
                [b'1'..=b'9', ..] => part.split_at(1),
                _ => part.split_at(part.find(|c| !is_name(c)).unwrap_or(part.len())),
            });
            pieces.push(match name.as_bytes() {
                &[digit @ b'1'..=b'9'] => Segment::Capture(usize::from(digit - b'0')),
                _ => Segment::Variable(name.to_ascii_lowercase()),
            });
            pieces.push(Segment::Text(rest.to_owned()));
        }
        pieces.retain(|piece| !matches!(piece, Segment::Text(text) if text.is_empty()));
        Self { pieces, word: word.clone() }
    }
}

/// Compiles `source`, which is `word` or the end of it.
pub fn expression(word: &Word, source: &str, ignores_case: bool) -> Result<Expression> {
    if has_placeholder(source) {
        return Err(word.placeholder_error());
    }
    Expression::new(source, ignores_case).map_err(|error| error.at(&word.place))
}

/// The text of `word`, which must not be a placeholder.
pub fn literal(word: &Word) -> Result<&str> {
    if has_placeholder(&word.text) { Err(word.placeholder_error()) } else { Ok(&word.text) }
}

/// The name of the variable that `word` defines.
pub fn variable_name(word: &Word) -> Result<String> {
    let name = word.text.strip_prefix('$').ok_or_else(|| word.unexpected("a `$variable`"))?;
    Ok(name.to_ascii_lowercase())
}

/// An address, or a network such as `10.0.0.0/8`.
pub fn read_range(word: &Word) -> Result<IpNet> {
    address_range(&word.text).map_err(|_| word.unexpected("an address or a range like 10.0.0.0/8"))
}
