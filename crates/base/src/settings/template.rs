//! Text with placeholders in braces, such as `{success_rate setup=retries}`.

use super::document::ConfigTable;
use super::flag::spec;
use super::values::Located;
use crate::error::{Result, SourceSpan};

/// The help for any error in a placeholder's syntax.
pub const TEMPLATE_HELP: &str =
    "a figure is written as {success_rate setup=NAME}, and a brace itself as {{ or }}";

/// A part of a template.
#[derive(Clone, Debug)]
pub enum Segment<P> {
    /// Text that is shown as it is.
    Text(String),
    /// What to fill in.
    Placeholder(P),
}

/// Splits `text` into plain text and placeholders. Each placeholder is read as a SPEC, and then
/// by `read`.
pub fn template<P>(
    text: &Located<String>,
    read: impl Fn(ConfigTable) -> Result<P>,
) -> Result<Vec<Segment<P>>> {
    let (mut segments, mut rest) = (Vec::new(), text.as_str());
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = (&rest[at..=at], &rest[at + 1..]);
        if let Some(after) = after.strip_prefix(brace) {
            segments.push(Segment::Text(rest[..=at].to_owned()));
            rest = after;
            continue;
        }
        let Some((inner, after)) = after.split_once('}').filter(|_| brace == "{") else {
            return Err(text.span.error(format!("a `{brace}` is unmatched")).help(TEMPLATE_HELP));
        };
        let table = spec(&locate(inner, &text.span)).map_err(|it| it.only_help(TEMPLATE_HELP))?;
        segments.push(Segment::Text(rest[..at].to_owned()));
        segments.push(Segment::Placeholder(read(table)?));
        rest = after;
    }
    segments.push(Segment::Text(rest.to_owned()));
    Ok(segments)
}

/// The span of a placeholder's `inner` text within `whole`. One that was written with escapes is
/// not there as it reads, and gets a source of its own.
fn locate(inner: &str, whole: &SourceSpan) -> SourceSpan {
    match whole.text().find(&format!("{{{inner}}}")) {
        Some(at) => whole.part(at + 1..at + 1 + inner.len()),
        None => SourceSpan::new(whole.source().kind, &whole.source().name, inner),
    }
}
