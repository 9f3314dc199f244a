//! Settings as they are typed on a command line: `KEY=VALUE`, and a layer's table on one line.

use std::ops::Range;

use super::{ConfigTable, Entry, Node, Value};
use crate::error::{Result, Source, SourceSpan};

/// Reads a value that needs no quotes. Commas make a list. A value that starts with a quote
/// or a bracket is read as TOML.
pub fn value(span: &SourceSpan) -> Result<Node> {
    let (whole, text) = (span.text(), span.text().trim());
    let start = whole.len() - whole.trim_start().len();
    let span = &span.part(start..start + text.len());
    let parts = split(text, |c| c == ',');
    if parts.len() > 1 {
        let items = parts.into_iter().map(|range| value(&span.part(range)));
        return Ok(Node { value: Value::List(items.collect::<Result<_>>()?), span: span.clone() });
    }
    let as_text = |text: &str| Ok(Node { value: Value::Text(text.to_owned()), span: span.clone() });
    // A regular expression in double quotes keeps its backslashes, unless it uses TOML's escapes.
    if let Some(inner) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
        && inner.starts_with('~')
        && ![r"\\", r"\u", "\""].iter().any(|escape| inner.contains(escape))
    {
        return as_text(inner);
    }
    // A name in braces, as in `{quota}` or `{rpm}/m`, is text and not a table.
    let braced = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    if braced.is_some_and(|(name, _)| !name.trim().is_empty()) && !text.contains('=') {
        return as_text(text);
    }
    match Node::parse(span) {
        Err(_) if !text.starts_with(['"', '\'', '[', '{']) => as_text(text),
        parsed => parsed.map_err(|error| error.help("if it is text, put all of it in quotes")),
    }
}

/// Reads `a.b.c=VALUE` as nested tables that hold this one value.
pub fn assignment(span: &SourceSpan) -> Result<ConfigTable> {
    let mut table = ConfigTable::empty(span.clone());
    assign(&mut table, span)?;
    Ok(table)
}

/// Reads a SPEC: a type, then `KEY=VALUE` pairs, with spaces between them. As in nginx's own
/// directives, a key alone means `KEY=true`.
pub fn spec(span: &SourceSpan) -> Result<ConfigTable> {
    let mut table = ConfigTable::empty(span.clone());
    for (index, word) in words(span.text()).into_iter().map(|range| span.part(range)).enumerate() {
        let text = word.text();
        if index == 0 && !text.contains('=') {
            table.set("type", value(&word)?);
        } else if text.chars().all(|c| c.is_ascii_alphabetic() || c == '_') {
            let Source { kind, name, .. } = span.source();
            assign(&mut table, &SourceSpan::new(*kind, name, format!("{text}=true")))?;
        } else {
            assign(&mut table, &word)?;
        }
    }
    Ok(table)
}

/// The words of a SPEC. A rate such as `100 per minute` counts as one word.
fn words(text: &str) -> Vec<Range<usize>> {
    let mut parts = split(text, char::is_whitespace).into_iter().filter(|range| !range.is_empty());
    let mut words: Vec<Range<usize>> = Vec::new();
    while let Some(part) = parts.next() {
        match words.last_mut() {
            Some(last) if text[part.clone()].eq_ignore_ascii_case("per") => {
                last.end = parts.next().unwrap_or(part).end;
            }
            _ => words.push(part),
        }
    }
    words
}

fn assign(mut table: &mut ConfigTable, pair: &SourceSpan) -> Result<()> {
    let text = pair.text();
    let Some(equals) = text.find('=').filter(|&at| at > 0) else {
        return Err(pair
            .error(format!("expected KEY=VALUE, found `{text}`"))
            .help(r#"put a value that has spaces in quotes, as in match.endpoint="POST /login""#));
    };
    let node = value(&pair.part(equals + 1..text.len()))?;
    let mut path = split(&text[..equals], |c| c == '.').into_iter().peekable();
    while let Some(span) = path.next().map(|range| pair.part(range)) {
        let key = span.text().trim().trim_matches(['"', '\'']);
        let twice = || span.error(format!("`{key}` is given twice"));
        match (table.has(key), path.peek()) {
            (true, None) => return Err(twice()),
            (false, None) => {
                table.insert(Entry { key: key.to_owned(), span: span.clone(), node });
                break;
            }
            (false, Some(_)) => table.set(key, ConfigTable::empty(span.clone()).into()),
            (true, Some(_)) => {}
        }
        table = table.inner_mut(key).ok_or_else(twice)?;
    }
    Ok(())
}

/// The parts of `text` between separators that stand outside quotes and brackets.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 0, 0usize, None);
    let mut resume = 0;
    for (at, c) in text.char_indices() {
        match (quote, c) {
            _ if at < resume => {}
            (Some('"'), '\\') => resume = at + 2,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '~') if depth == 0 && (at == 0 || text[..at].ends_with(['=', ','])) => {
                resume = at + expression_length(&text[at..], &is_separator);
            }
            // An apostrophe within a word, as in `Bob's`, does not open a quote.
            (None, '"' | '\'') if !text[..at].ends_with(char::is_alphanumeric) => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) if depth == 0 && is_separator(c) => {
                parts.push(start..at);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    parts.push(start..text.len());
    parts
}

/// The length of the regular expression at the start of `text`. The expression ends at the first
/// comma or separator that is neither escaped nor in brackets. Quotes are ordinary characters in
/// it.
fn expression_length(text: &str, is_separator: impl Fn(char) -> bool) -> usize {
    let (mut chars, mut depth, mut in_class) = (text.char_indices(), 0usize, false);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = c == '[',
            _ if in_class => {}
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && (c == ',' || is_separator(c)) => return at,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<serde_json::Value> {
        spec(&SourceSpan::of_layer(text)).map(|table| json!(table))
    }

    #[test]
    fn a_spec_is_a_table_on_one_line() {
        let text = r#"nginx,gcra limit=10/s burst=20 nodelay=true key=user|ip peak_over=2s,1m
            match.endpoint="POST /a, b" match.user= adapt={ by = "load" }"#;
        let table = json!({
            "type": ["nginx", "gcra"], "limit": "10/s", "burst": 20, "nodelay": true,
            "key": "user|ip", "peak_over": ["2s", "1m"],
            "match": { "endpoint": "POST /a, b", "user": "" }, "adapt": { "by": "load" },
        });
        assert_eq!(read(text).unwrap(), table);
    }

    #[test]
    fn flags_are_read_as_people_type_them() {
        let table =
            json!({ "type": "nginx", "limit": "9 per minute", "nodelay": true, "burst": 2 });
        assert_eq!(read("nginx limit=9 per minute nodelay burst=2").unwrap(), table);
        assert_eq!(read("block match.agent=Bob's key=ip").unwrap()["key"], "ip");
        let set = |text| assignment(&SourceSpan::of_set(text)).unwrap();
        assert_eq!(json!(set(" ip_prefix = 24, 64 ")), json!({ "ip_prefix": [24, 64] }));
        assert_eq!(
            set("title=Slow, then fast").read::<String>("title").unwrap(),
            "Slow, then fast"
        );
    }

    #[test]
    fn ranges_and_expressions_need_few_quotes() {
        for (written, value) in [
            ("10.0.0.0/8,2001:db8::/32", json!(["10.0.0.0/8", "2001:db8::/32"])),
            (r"~^/v\d{1,3}/(a,b|c d)[,(]$", json!(r"~^/v\d{1,3}/(a,b|c d)[,(]$")),
            (r#"~^/a\[="b'"#, json!(r#"~^/a\[="b'"#)),
            (r"/a,~^/b\,c,~*d=e", json!(["/a", r"~^/b\,c", "~*d=e"])),
            (r#""~\bPOST /v\d+, x""#, json!(r"~\bPOST /v\d+, x")),
            (r#""~\\d \" y""#, json!(r#"~\d " y"#)),
            (r"'~^POST /\d'", json!(r"~^POST /\d")),
        ] {
            let table = read(&format!("block match.x={written} key=ip")).unwrap();
            assert_eq!(table, json!({ "type": "block", "match": { "x": value }, "key": "ip" }));
        }
    }

    #[test]
    fn bad_specs_name_their_fault() {
        for (text, fault) in [
            ("gcra 10/s", "expected KEY=VALUE, found `10/s`"),
            ("gcra burst=1 burst=2", "`burst` is given twice"),
            ("gcra match=1 match.ip=2", "`match` is given twice"),
        ] {
            assert_eq!(read(text).unwrap_err().message(), fault);
        }
    }
}
