//! The part of a field that a label takes: a path from a request line, an address from a socket.

use crate::text::scan::TextSpan;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldPart {
    pub cell: usize,
    pub component: Component,
}

/// Which part of a field to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    Whole,
    /// An address without any port, or one of a list of them.
    Address,
    /// The address of `ADDRESS:PORT`, where IPv6 may lack its brackets.
    Socket,
    /// A whole number that a spreadsheet may have written as `200.0`.
    Code,
    /// A path or URL, without its scheme, host and query.
    Path,
    /// A path or URL, without its scheme and host.
    Target,
    UrlHost,
    /// The parts of a request line such as `GET /a?b HTTP/1.1`. A malformed one has none.
    RequestMethod,
    RequestPath,
    RequestTarget,
    RequestHost,
}

impl Component {
    /// Fills `parts` with this component of each of `fields`.
    pub fn apply_to_all(
        self,
        block: &[u8],
        fields: &[TextSpan],
        parts: &mut [TextSpan],
        mut choose: impl FnMut(TextSpan) -> TextSpan,
    ) {
        let pairs = parts.iter_mut().zip(fields);
        // The common components get loops of their own, which keeps the `match` out of the loop.
        macro_rules! each {
            ($component:expr) => {
                pairs.for_each(|(part, &field)| *part = $component.apply(block, field, &mut choose))
            };
        }
        match self {
            Self::Address => each!(Self::Address),
            Self::Code => each!(Self::Code),
            Self::RequestPath => each!(Self::RequestPath),
            _ => each!(self),
        }
    }

    /// This component of `field`. A dash stands for an absent value. From a list of addresses,
    /// `choose` takes one.
    #[inline(always)]
    pub fn apply(
        self,
        block: &[u8],
        field: TextSpan,
        choose: impl FnOnce(TextSpan) -> TextSpan,
    ) -> TextSpan {
        if field.len() <= 1 && matches!(block[field], [] | [b'-']) {
            return TextSpan::ABSENT;
        }
        match self {
            Self::Whole => field,
            Self::Code => {
                field.take(block[field].strip_suffix(b".0").map_or(field.len(), <[u8]>::len))
            }
            Self::Address if field.find_by::<3, 16>(block, *b":,{") == field.end() => field,
            Self::Address => {
                // HAProxy writes captured headers as `{a|b}`.
                let list = field.skip(usize::from(block[field.start()] == b'{'));
                let list = list.before(block, *b"|}");
                if list.find(block, *b",") < list.end() {
                    choose(list)
                } else {
                    address(block, list)
                }
            }
            Self::Socket => match block[field].iter().rposition(|&byte| byte == b':') {
                Some(colon) => address(block, field.take(colon)),
                None => field,
            },
            Self::Path if block[field.start()] == b'/' => field.before(block, *b"?"),
            Self::Path => url(block, field).map_or(field, |(_, path)| path).before(block, *b"?"),
            Self::RequestMethod => method(block, field),
            Self::Target => url(block, field).map_or(field, |(_, path)| path),
            Self::UrlHost => {
                url(block, field).map_or(TextSpan::ABSENT, |(host, _)| address(block, host))
            }
            Self::RequestPath => local_target(block, field).before(block, *b"? \""),
            Self::RequestTarget => local_target(block, field).before(block, *b" \""),
            Self::RequestHost => url(block, target(block, field))
                .map_or(TextSpan::ABSENT, |(host, _)| address(block, host)),
        }
    }
}

fn method(block: &[u8], request: TextSpan) -> TextSpan {
    let word = request.before(block, *b" ");
    let is_method = block[word].iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'-');
    if is_method && word != request { word } else { TextSpan::ABSENT }
}

/// What follows the method, if there is one.
#[inline(always)]
fn target(block: &[u8], request: TextSpan) -> TextSpan {
    if block[request.start()] == b'/' {
        return request;
    }
    TextSpan::new((request.find_by::<1, 16>(block, *b" ") + 1).min(request.end()), request.end())
}

/// What follows the method, from the path on.
#[inline(always)]
fn local_target(block: &[u8], request: TextSpan) -> TextSpan {
    let target = target(block, request);
    match block[target] {
        [b'/' | b'*', ..] => target,
        _ => unusual_target(block, target),
    }
}

#[cold]
fn unusual_target(block: &[u8], text: TextSpan) -> TextSpan {
    // API Gateway logs a route, which has a method of its own, as in `GET ANY /a`.
    let route = target(block, text);
    if !method(block, text).is_empty() && block[route].starts_with(b"/") {
        return route;
    }
    url(block, text).map_or(TextSpan::ABSENT, |(_, path)| path)
}

/// The host of an absolute URL, and all that follows it.
#[inline(never)]
fn url(block: &[u8], text: TextSpan) -> Option<(TextSpan, TextSpan)> {
    let scheme = text.before(block, *b": /");
    block[text.skip(scheme.len())].starts_with(b"://").then(|| {
        let rest = text.skip(scheme.len() + 3);
        let host = rest.before(block, *b"/? ");
        match rest.skip(host.len()) {
            path if block[path].starts_with(b"/") => (host, path),
            // A URL without a path asks for `/`.
            _ => (host, text.skip(scheme.len() + 1).take(1)),
        }
    })
}

/// The addresses in `list`, the last first.
pub fn entries_from_last(block: &[u8], list: TextSpan) -> impl Iterator<Item = TextSpan> {
    let mut end = list.end();
    block[list].rsplit(|&byte| byte == b',').map(move |text| {
        let entry = TextSpan::new(end - text.len(), end);
        end = entry.start().saturating_sub(1);
        // IIS and CloudFront escape the space after a comma.
        let space = ["+", "%20", "\\x20"].into_iter().find(|it| text.starts_with(it.as_bytes()));
        address(block, entry.skip(space.map_or(0, str::len)))
    })
}

#[inline(never)]
fn address(block: &[u8], field: TextSpan) -> TextSpan {
    let first = field.trim(block);
    let bare = match &block[first] {
        [b'[', ..] => first.skip(1).before(block, *b"]"),
        _ => {
            let host = first.before(block, *b":");
            let port = &block[first.skip(host.len())];
            if port.iter().skip(1).all(u8::is_ascii_digit) && !host.is_empty() {
                host
            } else {
                first
            }
        }
    };
    match block[bare].strip_prefix(b"::ffff:") {
        Some(mapped) if mapped.contains(&b'.') => bare.skip(bare.len() - mapped.len()),
        _ => bare,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::scan::padded;

    #[test]
    fn each_component_is_found() {
        for (component, field, part) in [
            (Component::Whole, "-", ""),
            (Component::Code, "200.0", "200"),
            (Component::Address, "192.0.2.1:443", "192.0.2.1"),
            (Component::Address, "10.0.0.1,%20192.0.2.1:80", "192.0.2.1"),
            (Component::Address, "2001:db8::1", "2001:db8::1"),
            (Component::Address, "[2001:db8::1]:443", "2001:db8::1"),
            (Component::Address, "::ffff:192.0.2.1", "192.0.2.1"),
            (Component::Address, "{192.0.2.1|example.com} {} ", "192.0.2.1"),
            (Component::Socket, "2001:db8::1:443", "2001:db8::1"),
            (Component::Socket, "[2001:db8::1]:443", "2001:db8::1"),
            (Component::Path, "/a b?c", "/a b"),
            (Component::Path, "login", "login"),
            (Component::Path, "https://example.com?q", "/"),
            (Component::RequestPath, "GET /a?next=http://b/c HTTP/1.1", "/a"),
            (Component::RequestPath, "GET https://example.com:443/a HTTP/2.0", "/a"),
            (Component::RequestPath, "GET ANY /a HTTP/1.1", "/a"),
            (Component::RequestTarget, "GET http://b/a?c HTTP/1.1", "/a?c"),
            (Component::RequestPath, "OPTIONS * HTTP/1.0", "*"),
            (Component::RequestPath, r"\x16\x03\x01", ""),
            (Component::RequestMethod, "POST /a HTTP/1.1", "POST"),
            (Component::RequestMethod, r"t3 12.1.2\n", ""),
            (Component::RequestHost, "GET https://example.com:443/a HTTP/2.0", "example.com"),
            (Component::RequestHost, "GET /a HTTP/1.1", ""),
        ] {
            let block = padded(field.as_bytes());
            let last = |list| entries_from_last(&block, list).next().unwrap();
            let found = component.apply(&block, TextSpan::new(0, field.len()), last);
            assert_eq!(&field[found.range()], part, "{component:?} of {field}");
        }
    }
}
