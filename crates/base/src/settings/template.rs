//! Text with placeholders in braces, such as `{success_rate setup=retries}`.

use super::document::ConfigTable;
use super::flag::spec;
use super::values::Located;
use crate::error::{Result, SourceSpan};

/// The help for any error in a placeholder's syntax.
pub const TEMPLATE_HELP: &str =
    "write a figure as {success_rate setup=NAME}; for a plain brace, write {{ or }}";

#[derive(Clone, Debug)]
pub enum Segment<P> {
    Text(String),
    Placeholder(P),
}

/// Splits `text` into plain text and placeholders, and reads the inside of each with `read`.
/// `{{` and `}}` stand for braces. `help` is shown if a brace has no partner.
pub fn segments<P>(
    text: &Located<String>,
    help: &str,
    mut read: impl FnMut(&str) -> Result<P>,
) -> Result<Vec<Segment<P>>> {
    let (mut segments, mut rest) = (Vec::new(), text.as_str());
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            segments.push(Segment::Text(rest[..=at].to_owned()));
            rest = after;
            continue;
        }
        let Some((inner, after)) = after.split_once('}').filter(|_| brace == "{") else {
            return Err(text.error(format!("a `{brace}` is unmatched")).help(help));
        };
        segments.extend([Segment::Text(rest[..at].to_owned()), Segment::Placeholder(read(inner)?)]);
        rest = after;
    }
    segments.push(Segment::Text(rest.to_owned()));
    Ok(segments)
}

/// Like [`segments`], for placeholders that are written as SPECs.
pub fn template<P>(
    text: &Located<String>,
    read: impl Fn(ConfigTable) -> Result<P>,
) -> Result<Vec<Segment<P>>> {
    segments(text, TEMPLATE_HELP, |inner| {
        read(spec(&locate(inner, &text.span)).map_err(|it| it.only_help(TEMPLATE_HELP))?)
    })
}

/// The span of a placeholder's `inner` text within `whole`. If the placeholder was written with
/// TOML escapes, its text is not found there, and becomes a source of its own.
fn locate(inner: &str, whole: &SourceSpan) -> SourceSpan {
    match whole.text().find(&format!("{{{inner}}}")) {
        Some(at) => whole.part(at + 1..at + 1 + inner.len()),
        None => SourceSpan::new(whole.source().kind, &whole.source().name, inner),
    }
}
