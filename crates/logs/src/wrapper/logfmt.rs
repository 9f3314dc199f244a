//! logfmt, the `key=value` pairs of Heroku's router and lograge, rewritten as a JSON object.

use crate::text::scan::is_escaped;

/// The object with the pairs of `line`, if that starts with one and has at least two.
pub fn to_json(line: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut object, mut pairs) = (line.trim_ascii(), Vec::new(), 0);
    while let Some((key, text)) = split_key(rest) {
        object.extend_from_slice(if pairs == 0 { b"{\"" } else { b",\"" });
        object.extend_from_slice(key);
        object.extend_from_slice(b"\":");
        let (quoted, unquoted) = text.split_at(quoted_length(text).unwrap_or(0));
        let (bare, tail) = split_before_key(unquoted);
        if quoted.is_empty() {
            serde_json::to_writer(&mut object, &String::from_utf8_lossy(bare.trim_ascii())).ok()?;
        }
        // The escapes of a quoted value are those of JSON.
        object.extend_from_slice(quoted);
        (rest, pairs) = (tail.trim_ascii_start(), pairs + 1);
    }
    object.push(b'}');
    (pairs > 1).then_some(object)
}

/// The key that starts `text`, and what follows its `=`.
fn split_key(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_in_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.@#".contains(byte);
    let (key, rest) = text.split_at(text.iter().take_while(is_in_key).count());
    Some((key, rest.strip_prefix(b"=")?)).filter(|_| !key.is_empty())
}

/// The length of the quoted string that starts `text`, including its quotes.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\"")?;
    memchr::memchr_iter(b'"', inside).find(|&end| !is_escaped(&inside[..end])).map(|end| end + 2)
}

/// A value without quotes runs to the next key, as lograge writes times with spaces in them.
fn split_before_key(text: &[u8]) -> (&[u8], &[u8]) {
    let mut spaces = memchr::memchr2_iter(b' ', b'\t', text);
    let end = spaces.find(|&space| split_key(&text[space + 1..]).is_some());
    text.split_at(end.unwrap_or(text.len()))
}
